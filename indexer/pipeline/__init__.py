"""Updating a checkout: files, contents, postings, vectors, publishing; and deleting what is no longer used."""
