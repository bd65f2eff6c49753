"""Results go to stdout; progress and notes for people go to stderr."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from pgrecall.base.progress import Progress
from pgrecall.base.text import one_line
from pgrecall.errors import PgrecallError

if TYPE_CHECKING:
    from rich.progress import Progress as Bars


def echo(text: str, err: bool = False, newline: bool = True) -> None:
    """A reader that has left, as `head` does, neither stops the work nor changes the exit status."""
    stream = sys.stderr if err else sys.stdout
    try:
        if stream:  # None when the command was started with it closed
            print(text, end="\n" if newline else "", file=stream, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def print_json(value: Mapping[str, object]) -> None:
    import json

    # JSON leaves these control characters as they are, and a terminal obeys some.
    echo(re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", json.dumps(value, ensure_ascii=False)))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        echo(one_line(note), err=True)


def print_answer(
    text: str | None, fields: Mapping[str, object] | None, notes: Sequence[str], failure: str | None
) -> None:
    if fields is not None:
        print_json(fields)
    elif text is not None:
        echo(text)
    print_notes(notes)
    if failure:
        raise PgrecallError(failure)
    if failure is not None:
        sys.exit(1)


class TerminalProgress(Progress):
    """A bar on a terminal, which leaves no trace. Elsewhere only notes and downloads are mentioned."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bars: Bars | None = None

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        self.clear()
        if self._quiet or total == 0 or not label:
            return
        if not sys.stderr.isatty():
            print_notes([f"{label}..."] if unit == "bytes" else [])
            return
        from rich import progress
        from rich.console import Console

        count = progress.DownloadColumn() if unit == "bytes" else progress.MofNCompleteColumn()
        measured = (count, "" if unit == "bytes" else unit, progress.TimeRemainingColumn()) if total else ()
        self._bars = progress.Progress(
            "{task.description}", progress.BarColumn(), *measured, console=Console(stderr=True), transient=True
        )
        self._bars.add_task(label, total=total)
        self._bars.start()

    def advance(self, amount: int = 1) -> None:
        if bars := self._bars:
            bars.advance(bars.task_ids[0], amount)

    def note(self, message: str) -> None:
        self.clear()
        print_notes([] if self._quiet else [message])

    def clear(self) -> None:
        bars, self._bars = self._bars, None
        if bars:
            bars.stop()
