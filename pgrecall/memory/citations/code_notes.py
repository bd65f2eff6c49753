"""The gotchas and decisions that cite some code, for the replies that show it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pgrecall.db.database import Database
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.recall import Recalled, passed_date_of
from pgrecall.memory.records import memory_from_json, utc_now
from pgrecall.memory.rendering import Viewpoint, fit_entries
from pgrecall.projects.checkouts import Checkout

BUDGET_SHARE = 0.25
_HEADING = "Remembered about this code:"


class Shown(NamedTuple):
    project: str
    path: str
    start_line: int = 1
    end_line: int = 1 << 31


def memories_citing(db: Database, checkouts: Iterable[Checkout], shown: Sequence[Shown]) -> list[Recalled]:
    """Those about the very lines come first, then those about a whole file, each in the order of `shown`."""
    ranked: list[tuple[tuple[bool, bool, int], Recalled]] = []
    for checkout in checkouts:
        if not (paths := [place.path for place in shown if place.project == checkout.project]):
            continue
        code = IndexedCode(db, checkout)
        for (record,) in db.rows("memories.citing", **checkout.keys, paths=paths, now=utc_now()):
            memory = memory_from_json(record)
            checks = tuple(check_citation(code, citation) for citation in memory.citations)
            hit = Recalled(memory, checks=checks, passed=passed_date_of(memory, utc_now()))
            fits = [
                (hit.is_stale, not check.symbol, position)
                for check in hit.checks
                for position, place in enumerate(shown)
                if place.project == checkout.project and _is_about(code, check, place)
            ]
            ranked += [(min(fits), hit)] if fits else []
    return [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])]


def _is_about(code: IndexedCode, check: Check, place: Shown) -> bool:
    if check.path != place.path:
        return False
    file = code.file(place.path)
    definitions = file.definitions(check.symbol) if file and check.symbol else []
    return not definitions or any(
        d.start_line <= place.end_line and d.end_line >= place.start_line for d in definitions
    )


def note_lines(hits: Sequence[Recalled], budget: int) -> list[str]:
    """They take at most a quarter of a reply's budget."""
    if not hits:
        return []
    viewpoint = Viewpoint(hits[0].memory.project, is_dated=False)
    room = int(budget * BUDGET_SHARE) - len(_HEADING) - 1
    return [_HEADING, *fit_entries(hits, viewpoint, room, "… {} more; see memory_search")]
