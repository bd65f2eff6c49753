"""What a command needs around its one call: an operation's answer, or for work of its own a context."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pgrecall.base.environment import absolute_path, environment, existing_folder
from pgrecall.base.progress import SILENT, Progress
from pgrecall.errors import NotFound
from pgrecall.ops.requests import Answer, Call, Request

from ..service.client import ask, perform_here
from ..service.wire import WANTS_STDIN, Declined
from .forwarding import DECLINED, ends_of, own_stdin
from .output import TerminalProgress, print_answer, print_notes

if TYPE_CHECKING:
    from pgrecall.config import Settings
    from pgrecall.projects.context import Context


@dataclass
class Client:
    """As the parser's `obj`: this is the service, parsing a command line that was forwarded to it."""

    cwd: str
    stdin: str | None
    progress: Progress
    carry_out: Callable[[Call, Progress], Answer]
    shown: Answer | None = None


def _client() -> Client | None:
    return click.get_current_context().find_object(Client)


def run(request: Request, as_json: bool, yes: bool = False) -> None:
    """Ask for it, and print the answer."""
    show(answer_to(call_of(request, as_json), yes=yes))


def call_of(request: Request, as_json: bool = False, folder: Path | None = None) -> Call:
    return Call(request, str(folder or current_folder()), environment(), given_env_file(), "cli", as_json)


def answer_to(call: Call, quiet: bool = False, yes: bool = False) -> Answer:
    if client := _client():
        return client.carry_out(call, SILENT if quiet else client.progress)
    progress = TerminalProgress(quiet)
    here = partial(perform_here, call, progress, confirming(progress, yes))
    try:
        return here() if click.get_current_context().obj == DECLINED else ask(call, progress, here)
    finally:
        progress.clear()


def show(answer: Answer, quiet: bool = False) -> None:
    shown: dict[str, Any] = vars(answer) | ({"text": None} if quiet else {})
    if client := _client():
        client.shown = Answer(**shown)
    else:
        print_answer(**shown)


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
    return given and absolute_path(given)


def current_folder() -> Path:
    try:
        return existing_folder(client.cwd if (client := _client()) else os.getcwd())
    except FileNotFoundError:
        raise NotFound("The current folder no longer exists. Change to one that does.") from None


def text_of(words: tuple[str, ...], most_bytes: int = 1 << 20) -> str:
    """A lone `-` reads stdin. Of a longer text than the limit, the two ends are kept."""
    if words != ("-",):
        return " ".join(words)
    from pgrecall.base.decoding import decode

    if not (client := _client()):
        return decode(ends_of(own_stdin(), most_bytes))
    if client.stdin is None:
        raise Declined(WANTS_STDIN)
    return decode(ends_of(BytesIO(client.stdin.encode("latin-1")), most_bytes))
