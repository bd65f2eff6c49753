"""Memories tied to code: citing it, and telling whether it has changed."""
