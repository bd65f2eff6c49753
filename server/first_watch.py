"""Watching the server's own checkout before any call has come, if it is already indexed."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from pgrecall.config import load_settings
from pgrecall.errors import PgrecallError

AFTER_HANDSHAKE_SECONDS = 1.0


def watch_soon(env_file: Path | None) -> None:
    timer = threading.Timer(AFTER_HANDSHAKE_SECONDS, _watch, [env_file])
    timer.daemon = True
    timer.start()


def _watch(env_file: Path | None) -> None:
    with suppress(PgrecallError, OSError):  # the first call reports it, where the agent will see it
        home = Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve()
        settings = load_settings(home, env_file)
        # No checkout has ever been locked on this machine, so there is none, and no reason to download Postgres.
        if not (settings.watch and (settings.data_dir / "locks").is_dir()) or "code" in settings.hidden_toolsets:
            return
        from pgrecall.db.connect import connect
        from pgrecall.projects.identity import locate

        from .watching import keep_watched

        with connect(settings) as db:
            target = locate(db, settings, home)
        if target.checkout and target.folder:
            keep_watched(settings, target.checkout)
