"""Editing other programs' files, so that only our entry changes and each edit can be undone."""
