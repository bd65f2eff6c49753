"""Memories as files: Claude Code's, notes in Markdown, and exports."""
