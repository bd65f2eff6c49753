"""Paths as people type them. Every command imports this, so it stays light."""

import os
from pathlib import Path


def absolute_path(given: str | Path) -> Path:
    """With `~` expanded. Links are not followed."""
    return Path(os.path.abspath(os.path.expanduser(given)))
