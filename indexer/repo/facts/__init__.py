"""What one file says about names, from its text alone. `captures.py` says how a language is added."""
