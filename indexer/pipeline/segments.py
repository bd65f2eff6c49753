"""Writing and merging the segments of a project's keyword index. Callers hold the project's lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from pgrecall.db.arrays import integer_array
from pgrecall.db.database import Database
from pgrecall.search.postings import Entries, TermArray, grouped, unpack

FULL_SEGMENT = 2_000_000
"""Entries. It bounds the indexer's memory, however large the repository."""
MERGE_WIDTH = 6
"""This many segments of like size become one, so an entry is rewritten only a few times in its life."""
MOST_DEAD = 0.1
"""A large segment takes a second or two to rewrite, so it waits until this share of its contents has been deleted."""
_SMALLEST_TIER = 10_000


@dataclass(frozen=True)
class Segment:
    id: int
    owner: str
    shared: bool
    entries: int
    content_ids: list[int]


def add_segment(
    db: Database, project: int, content_ids: Collection[int], terms: TermArray, entries: Entries, last_id: int
) -> None:
    """Of new contents, whose ids reach `last_id`."""
    sizes = [*_write(db, project, content_ids, terms, entries, last_id=last_id), len(entries)]
    if max(Counter(map(_tier, filter(_is_small, sizes))).values(), default=0) >= MERGE_WIDTH:
        _merge_small(db, project, _segments(db, project))


def _write(
    db: Database,
    project: int,
    content_ids: Collection[int],
    terms: TermArray,
    entries: Entries,
    *,
    owner: str | None = None,
    shared: bool = False,
    last_id: int = 0,
) -> list[int]:
    """Returns the sizes of this role's other private segments."""
    distinct, offsets, packed = grouped(terms, entries)
    arrays = {"terms": distinct, "starts": offsets[:-1] + 1, "sizes": np.diff(offsets)}
    sizes: list[int] = db.value(
        "contents.add_segment",
        project=project,
        owner=owner,
        shared=shared,
        last_id=last_id,
        content_ids=integer_array(sorted(content_ids)),
        packed=packed,
        **{name: integer_array(array.tolist()) for name, array in arrays.items()},
    )
    return sizes


def _is_small(entries: int) -> bool:
    return entries * MERGE_WIDTH <= FULL_SEGMENT


def _tier(entries: int) -> int:
    return int(log(max(entries / _SMALLEST_TIER, 1), MERGE_WIDTH))


def _merge_small(db: Database, project: int, stored: Sequence[Segment]) -> None:
    tiers: dict[tuple[str, bool, int], list[Segment]] = defaultdict(list)
    for segment in stored:
        if _is_small(segment.entries):
            tiers[segment.owner, segment.shared, _tier(segment.entries)].append(segment)
    for (owner, shared, _), segments in tiers.items():
        while len(segments) >= MERGE_WIDTH:
            merged, segments = segments[:MERGE_WIDTH], segments[MERGE_WIDTH:]
            content_ids = {content for segment in merged for content in segment.content_ids}
            _write(db, project, content_ids, *_take(db, project, merged), owner=owner, shared=shared)


def compact_segments(db: Database, project: int, thorough: bool = False) -> None:
    """Rewrite the segments that are small, or that hold many deleted contents, as few as possible and without them.

    If `thorough`, one deleted content is enough.
    """
    dead = set(db.value("upkeep.deleted_contents", project=project))
    batches: dict[tuple[str, bool], list[list[Segment]]] = defaultdict(lambda: [[]])

    def live_entries(segments: Sequence[Segment]) -> float:
        return sum(segment.entries * (1 - _dead_share(segment, dead)) for segment in segments)

    for segment in _segments(db, project):
        share = _dead_share(segment, dead)
        if _is_small(segment.entries) or share >= MOST_DEAD or (thorough and share):
            alike = batches[segment.owner, segment.shared]
            if live_entries([*alike[-1], segment]) > FULL_SEGMENT:
                alike.append([])
            alike[-1].append(segment)
    for (owner, shared), alike in batches.items():
        for batch in alike:
            content_ids = {content for segment in batch for content in segment.content_ids}
            if len(batch) > 1 or content_ids & dead:
                live = [_without(dead, *_take(db, project, [segment])) for segment in batch]
                terms, entries = map(np.concatenate, zip(*live, strict=True))
                if content_ids - dead:
                    _write(db, project, content_ids - dead, terms, entries, owner=owner, shared=shared)


def _dead_share(segment: Segment, dead: set[int]) -> float:
    return len(dead.intersection(segment.content_ids)) / max(len(segment.content_ids), 1)


def _without(contents: set[int], terms: TermArray, entries: Entries) -> tuple[TermArray, Entries]:
    kept = ~np.isin(entries["document"], list(contents))
    return terms[kept], entries[kept]


def share_segments(db: Database, project: int, published: set[int]) -> None:
    """Let the team read the postings of the published contents, and of no other, where a segment holds both."""
    stored = _segments(db, project)
    mixed = [segment for segment in stored if not (segment.shared or published.isdisjoint(segment.content_ids))]
    for segment in mixed:
        public = published.intersection(segment.content_ids)
        private = set(segment.content_ids) - public
        terms, entries = _take(db, project, [segment])
        is_public = np.isin(entries["document"], list(public))
        for content_ids, chosen, shared in ((public, is_public, True), (private, ~is_public, False)):
            _write(db, project, content_ids, terms[chosen], entries[chosen], owner=segment.owner, shared=shared)
    _merge_small(db, project, _segments(db, project) if mixed else stored)


def _segments(db: Database, project: int) -> list[Segment]:
    return [Segment(*row) for row in db.rows("contents.segments", project=project)]


def _take(db: Database, project: int, segments: Sequence[Segment]) -> tuple[TermArray, Entries]:
    ids = [segment.id for segment in segments]
    postings = unpack(db.rows("contents.segment_postings", project=project, segments=ids))
    db.rows("contents.delete_segments", project=project, segments=ids)
    return postings
