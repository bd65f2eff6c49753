"""What a command needs around its one call: an operation's answer, or for work of its own a context."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgrecall.base.environment import environment, existing_folder
from pgrecall.errors import NotFound, PgrecallError
from pgrecall.ops.requests import Answer, Call, Request

from ..service.client import ask, perform_here
from .output import TerminalProgress, echo, print_json, print_notes

if TYPE_CHECKING:
    from pgrecall.config import Settings
    from pgrecall.projects.context import Context


def run(request: Request, as_json: bool, yes: bool = False) -> None:
    """Ask for it, and print the answer."""
    show(answer_to(call_of(request, as_json), yes=yes))


def call_of(request: Request, as_json: bool = False, folder: Path | None = None) -> Call:
    return Call(request, str(folder or current_folder()), environment(), given_env_file(), "cli", as_json)


def answer_to(call: Call, quiet: bool = False, yes: bool = False) -> Answer:
    progress = TerminalProgress(quiet)
    try:
        return ask(call, progress, lambda: perform_here(call, progress, confirming(progress, yes)))
    finally:
        progress.clear()


def show(answer: Answer, quiet: bool = False) -> None:
    if answer.fields is not None:
        print_json(answer.fields)
    elif not quiet:
        echo(answer.text)
    print_notes(answer.notes)
    if answer.failure:
        raise PgrecallError(answer.failure)
    if answer.failure is not None:
        sys.exit(1)


def confirming(progress: TerminalProgress, yes: bool) -> Callable[[str], bool]:
    """With no terminal, the answer to a question is no."""

    def confirm(question: str) -> bool:
        progress.clear()
        return yes or (sys.stdin.isatty() and click.confirm(question, err=True))

    return confirm


@contextmanager
def open_context(project: str | None = None, yes: bool = False, frees_space: bool = False) -> Iterator["Context"]:
    """For what only the command line does, in its own process."""
    from pgrecall.db.connect import connect
    from pgrecall.projects.context import Context

    from ..service.updating import LocalUpdater

    folder, progress = current_folder(), TerminalProgress()
    settings = settings_for(folder)
    try:
        with connect(settings, progress, frees_space=frees_space) as db:
            progress.clear()
            confirm = confirming(progress, yes)
            yield Context(db, settings, folder, project, "cli", LocalUpdater(), progress=progress, confirm=confirm)
    finally:
        progress.clear()


def reply(context: "Context", fields: Mapping[str, object], text: str, as_json: bool) -> None:
    context.progress.stage("")
    notes = list(dict.fromkeys(context.notes))
    show(Answer(fields={**fields, "notes": notes}) if as_json else Answer(text, notes=notes))


def settings_for(folder: Path | None, quiet: bool = False) -> "Settings":
    from pgrecall.config import load_settings

    settings = load_settings(folder, given_env_file())
    print_notes([] if quiet else settings.warnings)
    return settings


def given_env_file() -> Path | None:
    given: Path | None = click.get_current_context().find_root().params["env_file"]
    return given and given.absolute()


def current_folder() -> Path:
    try:
        return existing_folder(os.getcwd())
    except FileNotFoundError:
        raise NotFound("The current folder no longer exists. Change to one that does.") from None


def text_of(words: tuple[str, ...], most_bytes: int = 1 << 20) -> str:
    """A lone `-` reads stdin. Of a longer text than the limit, the two ends are kept."""
    if words != ("-",):
        return " ".join(words)
    from collections import deque

    from pgrecall.base.decoding import decode

    # Whole blocks go, so UTF-16 and UTF-32 stay aligned.
    blocks = iter(lambda: sys.stdin.buffer.read(most_bytes), b"")
    return decode(next(blocks, b"") + b"".join(deque(blocks, maxlen=2)))
