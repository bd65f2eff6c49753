"""Passing a command to the resident process, which has done its imports already. See resident.py."""

import json
import os
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pgrecall.base.own_folders import data_folder
from pgrecall.base.processes import module_command, start_detached
from pgrecall.base.sockets import dial
from pgrecall.errors import PgrecallError

NAME = "resident"
IDLE_SECONDS = 180
GREETING_SECONDS = 0.1
"""After this, the resident is taken to be busy with another command."""
ANSWER_SECONDS = 10
_READING = frozenset({"search", "symbol", "summary", "map"})
_NEED_THE_TERMINAL = frozenset({"-", "-h", "--help"})
_PLAIN_INDEX = frozenset({"-q", "--quiet", "--json"})
_SET_BY_THE_SHELL = frozenset({"_", "PWD", "OLDPWD", "SHLVL"})


class Reply(NamedTuple):
    stdout: str
    stderr: str


def is_repeatable(arguments: Sequence[str]) -> bool:
    """Whether the command may be given up half way and run again."""
    command, *rest = arguments or [""]
    if command == "index":
        return all(word in _PLAIN_INDEX or not word.startswith("-") for word in rest)
    if command == "sessions":
        return (
            rest[:1] in (["search"], ["list"], ["show"], ["sync"])
            and _NEED_THE_TERMINAL.isdisjoint(rest)
            and "--dry-run" not in rest
        )
    return command in _READING and _NEED_THE_TERMINAL.isdisjoint(rest)


def ask_resident(arguments: Sequence[str]) -> Reply | None:
    """None if this process must run the command. When commands come in a row, that starts a resident for the next."""
    if not is_repeatable(arguments) or sys.platform == "win32" or os.environ.get("PGRECALL_DEBUG"):
        return None
    with suppress(PgrecallError, OSError, ValueError):  # running the command reports whatever matters
        data_dir, setup = data_folder(), _setup_digest()
        record = data_dir / "last-command"
        # Dialling makes a folder, and without a record no resident was ever started.
        if record.exists() and (connection := dial(data_dir, NAME, GREETING_SECONDS)):
            return _exchange(connection, {"setup": setup, "cwd": os.getcwd(), "arguments": arguments})
        if is_turned_on() and _follows_another(record, setup):
            start_detached(module_command("pgrecall.indexer.resident", setup))
    return None


def is_turned_on() -> bool:
    """A running resident asks this itself, which spares each command the import."""
    from pgrecall.config import load_settings

    with suppress(PgrecallError):
        return load_settings().watch
    return False


def _setup_digest() -> str:
    """A resident has the environment of the command that started it, and serves only commands with the same."""
    variables = sorted(item for item in os.environ.items() if item[0] not in _SET_BY_THE_SHELL)
    return sha256(ascii((sys.executable, __file__, variables)).encode()).hexdigest()


def _exchange(connection: socket.socket, request: dict[str, object]) -> Reply | None:
    with connection, connection.makefile("rb") as lines:
        connection.sendall(json.dumps(request).encode() + b"\n")
        lines.readline()
        connection.settimeout(ANSWER_SECONDS)
        answer = lines.readline()
    return Reply(*json.loads(answer)) if answer else None


def _follows_another(record: Path, setup: str) -> bool:
    follows = record.exists() and time.time() - record.stat().st_mtime < IDLE_SECONDS and record.read_text() == setup
    record.write_text(setup)
    return follows
