"""Memories from Markdown folders, other products' databases and our own exports.

`recognition.read_source` gives an `ImportSource`, and `importing.import_source` stores it.
"""
