"""Projects and their checkouts: which one a folder belongs to, what git knows of it, and whether it has changed."""
