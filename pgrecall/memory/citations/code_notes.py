"""The memories that cite some code, for the replies that show it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from pgrecall.base.text import clip
from pgrecall.db.database import Database
from pgrecall.db.together import each_together, together
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.recall import CitedCode, Recalled, passed_date_of, with_changes
from pgrecall.memory.records import Citation, Memory, memory_from_json, utc_now
from pgrecall.memory.rendering import SUMMARY, Viewpoint, entry, fit_entries
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context
from pgrecall.projects.nesting import NearbyProject, relatives_at

BUDGET_SHARE = 0.25
_MOST_EXPLAINED = 2
_HEADING = "Remembered about this code:"


class Shown(NamedTuple):
    project: str
    path: str
    start_line: int = 1
    end_line: int = 1 << 31


def memories_citing(
    db: Database, checkouts: Iterable[Checkout], shown: Sequence[Shown], is_changing: bool = False
) -> list[Recalled]:
    """Those about the very lines come first, then those about a whole file, each in the order of `shown`.

    For code that `is_changing`, a citation of what has gone counts too.
    """
    ranked: dict[str, tuple[tuple[bool, bool, int], Recalled]] = {}
    for checkout in checkouts:
        if not (paths := [place.path for place in shown if place.project == checkout.project]):
            continue
        code = IndexedCode(db, checkout)
        for memory, checks in _checked(code, paths):
            passed = passed_date_of(memory, utc_now())
            hit = Recalled(memory, checks=checks, passed=passed, code=CitedCode(code, checkout.folder))
            fits = [
                (hit.is_stale, not (check.symbol or check.citation.line), position)
                for check in hit.checks
                for position, place in enumerate(shown)
                if place.project == checkout.project
                and (_is_about(code, check, place) or (is_changing and _was_in(check, place)))
            ]
            if fits:
                ranked.setdefault(memory.id, (min(fits), hit))
    return with_changes([hit for _, hit in sorted(ranked.values(), key=lambda pair: pair[0])], _MOST_EXPLAINED)


def _checked(code: IndexedCode, paths: list[str]) -> list[tuple[Memory, tuple[Check, ...]]]:
    db = code.db
    memories, _ = together(db, lambda: [*_citing(db, code.checkout, paths)], partial(code.read_ahead, paths))
    cited = [citation for memory in memories for citation in memory.citations]
    placed = {code.file(citation.path) for citation in cited if citation.symbol and citation.path in paths}
    together(
        db,
        partial(code.read_ahead, [citation.path for citation in cited]),
        lambda: each_together(db, attrgetter("symbols"), filter(None, placed)),
    )
    return [(memory, tuple(check_citation(code, citation) for citation in memory.citations)) for memory in memories]


def _citing(db: Database, checkout: Checkout, paths: list[str]) -> Iterator[Memory]:
    """Of its project, and of those around and inside it, whose citations are restated from this checkout's root."""
    asked = {**checkout.keys, "paths": paths, "now": utc_now()}
    for (record,) in db.rows("memories.citing", **asked, owner=checkout.project, cited=paths):
        yield memory_from_json(record)
    for other in relatives_at(db, checkout.machine, checkout.folder) if checkout.folder else ():
        if other.project == checkout.project or other.is_beside:
            continue
        theirs = [*map(replace(other, folder=other.base, base=other.folder).shown, paths)]
        for (record,) in db.rows("memories.citing", **asked, owner=other.project, cited=theirs):
            memory = memory_from_json(record)
            restated = (_restated(citation, other) for citation in memory.citations)
            yield replace(memory, citations=tuple(cited for cited in restated if not cited.path.startswith("../")))


def _restated(citation: Citation, owner: NearbyProject) -> Citation:
    earlier = tuple(_restated(version, owner) for version in citation.earlier)
    return replace(citation, path=owner.shown(citation.path), earlier=earlier)


def _was_in(check: Check, place: Shown) -> bool:
    return not check.path and check.citation.path == place.path


def _is_about(code: IndexedCode, check: Check, place: Shown) -> bool:
    if check.path != place.path:
        return False
    if line := check.line or check.citation.line:
        return line <= place.end_line and line + len(check.citation.excerpt) > place.start_line
    file = code.file(place.path)
    definitions = file.definitions(check.symbol) if file and check.symbol else []
    return not definitions or any(
        d.start_line <= place.end_line and d.end_line >= place.start_line for d in definitions
    )


def seen_from(context: Context, hits: Sequence[Recalled]) -> list[Recalled]:
    """With their citations' paths as the asker would open them."""
    return [
        replace(hit, code=replace(hit.code, relative=context.relative(hit.code.index.checkout.project)))
        if hit.code
        else hit
        for hit in hits
    ]


def note_lines(hits: Sequence[Recalled], budget: int) -> list[str]:
    """They take at most a quarter of a reply's budget."""
    if not hits:
        return []
    viewpoint = Viewpoint(hits[0].memory.project, is_dated=False)
    room = int(budget * BUDGET_SHARE) - len(_HEADING) - 1
    lines = fit_entries(hits, viewpoint, room, "… {} more; see memory_search")
    if not lines[0].startswith(hits[0].memory.short_id):  # the start of one says more than a count of them
        lines = [clip(entry(hits[0], viewpoint, SUMMARY), max(room - 1, len(lines[0])))]
    return [_HEADING, *lines]
