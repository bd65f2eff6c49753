"""Head starts that a command takes before it has imported the database driver."""

from contextlib import suppress
from pathlib import Path

import click

from pgrecall.config import load_settings


def guess_folder(path: str | None = None) -> None:
    """Start listing the folder that will probably be scanned, if git can do that on another core."""
    from pgrecall.projects.git import find_root

    from ..head_start import start_listing

    with suppress(OSError, RuntimeError, ValueError):  # the command reports a bad folder itself
        folder = Path(path).expanduser().resolve() if path else Path.cwd()
        root = find_root(folder)
        start_listing(root and (folder if path else root))


def guess_model() -> None:
    from pgrecall.providers.local import preload

    settings = load_settings(None, click.get_current_context().find_root().params["env_file"])
    if settings.embedder == "local":
        preload(settings.cache_dir)
