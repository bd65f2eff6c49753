"""`hook session-start`. A conversation waits for it, so it loads no model, downloads nothing and never fails."""

import json
import os
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import NoReturn

import click

from pgrecall.base.environment import environment
from pgrecall.base.progress import SILENT
from pgrecall.base.text import one_line, shorten
from pgrecall.errors import NoDatabase, PgrecallError
from pgrecall.ops.requests import Call, StartConversation

from ..service.client import ask, perform_here
from .asking import given_env_file

DEADLINE_SECONDS = 1.6
"""Of the two seconds promised, the rest is for starting Python."""
SECOND_TRY_SECONDS = 0.8
"""With no answer by then, the context is read here too, against the index as it is."""
STDIN_SECONDS = 0.2


@click.group()
def hook() -> None:
    """What an agent's hooks run. `init` installs them."""


# A usage error would exit 2, which a host may take as an order to block.
@hook.command("session-start", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def session_start() -> NoReturn:
    """Print the project's context for a new conversation. Always exits 0, within two seconds."""
    began = time.monotonic()
    call = Call(StartConversation(), _folder(), environment(), given_env_file(), "hook", deadline=began)
    tries = [_attempt(call, through_service=True)]
    if not wait(tries, began + SECOND_TRY_SECONDS - time.monotonic()).done:
        tries.append(_attempt(replace(call, request=StartConversation(refreshes=False)), through_service=False))
    done = wait(tries, began + DEADLINE_SECONDS - time.monotonic(), FIRST_COMPLETED).done
    with suppress(OSError, ValueError, AttributeError):
        print(done.pop().result() if done else _notice("the database did not answer in time"), flush=True)
    os._exit(0)  # a thread may be stuck in the driver; a Postgres that it has started goes on


def _attempt(call: Call, through_service: bool) -> "Future[str]":
    text: Future[str] = Future()

    def work() -> None:
        try:
            text.set_result(_context(call, through_service))
        except Exception as error:  # noqa: BLE001 - whatever it is, the conversation must start
            text.set_result(_notice(str(error) if isinstance(error, PgrecallError) else repr(error)))

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return text


def _context(call: Call, through_service: bool) -> str:
    try:
        here = partial(perform_here, call, SILENT)
        return (ask(call, SILENT, here) if through_service else here()).text
    except NoDatabase:
        from pgrecall.memory.context import hook_block

        return hook_block(None)


def _notice(reason: str) -> str:
    return f"pgrecall has no context for now: {shorten(one_line(reason), 300).rstrip('.')}. Call project_context later."


def _folder() -> str:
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
    given = None
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        given = json.loads(b"".join(received))["cwd"]
    for folder in (given, environment().get("CLAUDE_PROJECT_DIR"), "."):
        with suppress(OSError, ValueError, TypeError):
            if folder and os.path.isdir(folder):
                return os.path.realpath(folder)
    return "/"


COMMANDS = (hook,)
