"""Finding memories by their words and their meaning."""
