"""The SessionStart hook. A conversation waits for it, so it loads no model, downloads nothing and never fails."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from pgrecall.base.text import one_line, shorten
from pgrecall.errors import PgrecallError

DEADLINE_SECONDS = 1.6
"""Of the two seconds promised, the rest is for starting Python."""
STDIN_SECONDS = 0.2


def print_context_and_exit(env_file: Path | None) -> NoReturn:
    output = [_notice("the database did not answer in time")]

    def work() -> None:
        try:
            output.append(_context(_folder(), env_file))
        except Exception as error:  # noqa: BLE001 - whatever it is, the conversation must start
            output.append(_notice(str(error) if isinstance(error, PgrecallError) else repr(error)))

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(DEADLINE_SECONDS)
    with suppress(OSError, ValueError, AttributeError):
        print(output[-1], flush=True)
    os._exit(0)  # the worker may be stuck in the driver; a Postgres that it has started goes on


def _notice(reason: str) -> str:
    return f"pgrecall has no context for now: {shorten(one_line(reason), 300).rstrip('.')}. Call project_context later."


def _folder() -> Path:
    """The host's `cwd` from stdin, which a person at a terminal won't type and a script may leave open."""
    received: list[bytes] = []

    def read() -> None:
        with suppress(OSError):
            while len(received) < 16 and (chunk := os.read(0, 65_536)):
                received.append(chunk)

    if sys.stdin and not sys.stdin.isatty():
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        reader.join(STDIN_SECONDS)
    with suppress(ValueError, TypeError, KeyError, OSError, RecursionError):
        if given := json.loads(b"".join(received))["cwd"]:
            return Path(given).resolve()
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve()


def _context(folder: Path, env_file: Path | None) -> str:
    from pgrecall.config import load_settings
    from pgrecall.db.connect import connect
    from pgrecall.db.embedded.server import EmbeddedServer
    from pgrecall.memory.caller import Caller
    from pgrecall.memory.context import hook_block

    settings = load_settings(folder, env_file)
    if not (settings.database_url or EmbeddedServer(settings).data_dir.is_dir()):
        return hook_block(None)
    with connect(settings) as db:
        return hook_block(Caller(db, settings, folder))
