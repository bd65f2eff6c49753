"""Turning "code like this location" into a query: the definition at that line, or failing that the lines around it."""

import re
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.text import plural
from pgrecall.code.excerpts import Wanted, fetch_excerpts
from pgrecall.code.fields import window_of
from pgrecall.code.given_paths import indexed_file
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.symbols import VALUE_KINDS
from pgrecall.db.database import Database
from pgrecall.errors import InputError, NotFound
from pgrecall.projects.checkouts import Checkout

_MOST_LINES = 60


@dataclass(frozen=True)
class Example:
    checkout: Checkout
    file: int
    text: str
    vector: str | None


def read_example(db: Database, checkouts: list[Checkout], location: str, cwd: Path | None) -> Example:
    """From the first of the checkouts that has the file."""
    place = re.fullmatch(r"(.*?)(?::(\d{1,9})(?:-(\d{1,9}))?(?: .*)?)?", location.strip(), re.DOTALL)
    assert place
    for checkout in checkouts:
        snapshot = snapshot_of(db, checkout)
        try:
            file = indexed_file(db, checkout, snapshot, place[1], cwd)
            break
        except NotFound:
            if checkout is checkouts[-1]:
                raise
    path, line, lines = snapshot.paths[file], int(place[2] or 1), int(snapshot.lines[file])
    if not 1 <= line <= lines:
        raise InputError(f"{path} has {plural(lines, 'line')}, so there is no line {line}. Give PATH:LINE.")
    count = int(snapshot.window_counts[snapshot.slot_of_file[file]])
    window = window_of(line, count)
    near = range(max(window - 1, 0), min(window + 2, count))
    (excerpt,) = fetch_excerpts(db, [Wanted(checkout.project_id, snapshot.content_of(file), near)])

    around = [s for s in excerpt.symbols if s.start_line <= line <= s.end_line and s.kind not in VALUE_KINDS]
    if place[3]:
        first, last = line, max(int(place[3]), line)
    elif around and place[2]:
        first, last = max(around[-1].start_line, line - _MOST_LINES // 2), around[-1].end_line
    else:
        first, last = max(line - 10, 1), line + (10 if place[2] else _MOST_LINES)
    text = "\n".join(excerpt.lines.get(number, "") for number in range(first, min(last, first + _MOST_LINES) + 1))
    vector = db.value("search.window_vector", **checkout.keys, path=path, model=checkout.model_id, number=window)
    return Example(checkout, file, text, vector)
