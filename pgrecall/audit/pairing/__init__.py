"""Which memories repeat or contradict each other."""
