"""The code index as its readers see it: search, symbols, summaries and the map."""
