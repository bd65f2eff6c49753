"""Memories from Markdown folders, other products' databases and our own exports.

`recognition.read_source` gives a `ImportSource`, and `importing.import_source` stores it. For Claude Code's folders,
`importing.import_claude_folders` does both.
"""
