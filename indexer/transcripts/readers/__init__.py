"""One reader for each agent's formats."""
