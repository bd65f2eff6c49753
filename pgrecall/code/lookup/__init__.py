"""`symbol`: the definitions that a target names, and how they connect."""
