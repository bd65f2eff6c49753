"""From a query to hits: its terms, the signals of each file, their order, and the passage to show from each."""
