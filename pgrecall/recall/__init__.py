"""What was learned, said and done, brought back at the moment that it bears on the work."""
