"""Writing and merging the segments of a project's keyword index. Callers hold the project's lock."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from pgrecall.db.database import Database
from pgrecall.search.postings import Entries, TermArray, pack, unpack

FULL_SEGMENT = 2_000_000
"""Entries. It bounds the indexer's memory, however large the repository."""
MERGE_WIDTH = 6
"""This many segments of like size become one, so an entry is rewritten only a few times in its life."""
MOST_DEAD = 0.1
"""A large segment takes a second or two to rewrite, so it waits until this share of its contents has been deleted."""
_SMALLEST_TIER = 10_000
_COLUMNS = {"project_id": "int4", "segment_id": "int8", "term": "int8", "entries": "bytea"}


@dataclass(frozen=True)
class Segment:
    id: int
    owner: str
    shared: bool
    entries: int
    content_ids: list[int]


def write_segment(
    db: Database,
    project: int,
    content_ids: Collection[int],
    terms: TermArray,
    entries: Entries,
    *,
    owner: str | None = None,
    shared: bool = False,
) -> None:
    segment = db.value(
        "contents.add_segment",
        project=project,
        owner=owner,
        shared=shared,
        entries=len(entries),
        content_ids=sorted(content_ids),
    )
    db.copy("postings", _COLUMNS, ((project, segment, term, packed) for term, packed in pack(terms, entries)))


def merge_small_segments(db: Database, project: int) -> None:
    tiers: dict[tuple[str, bool, int], list[Segment]] = defaultdict(list)
    for segment in _segments(db, project):
        if segment.entries * MERGE_WIDTH <= FULL_SEGMENT:
            tier = int(log(max(segment.entries / _SMALLEST_TIER, 1), MERGE_WIDTH))
            tiers[segment.owner, segment.shared, tier].append(segment)
    for (owner, shared, _), segments in tiers.items():
        while len(segments) >= MERGE_WIDTH:
            merged, segments = segments[:MERGE_WIDTH], segments[MERGE_WIDTH:]
            content_ids = {content for segment in merged for content in segment.content_ids}
            write_segment(db, project, content_ids, *_take(db, project, merged), owner=owner, shared=shared)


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
        if segment.entries * MERGE_WIDTH <= FULL_SEGMENT or share >= MOST_DEAD or (thorough and share):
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
                    write_segment(db, project, content_ids - dead, terms, entries, owner=owner, shared=shared)


def _dead_share(segment: Segment, dead: set[int]) -> float:
    return len(dead.intersection(segment.content_ids)) / max(len(segment.content_ids), 1)


def _without(contents: set[int], terms: TermArray, entries: Entries) -> tuple[TermArray, Entries]:
    kept = ~np.isin(entries["document"], list(contents))
    return terms[kept], entries[kept]


def share_segments(db: Database, project: int, published: set[int]) -> None:
    """Let the team read the postings of the published contents, and of no other."""
    for segment in _segments(db, project):
        public = published.intersection(segment.content_ids)
        private = set(segment.content_ids) - public
        if segment.shared or not public:
            continue
        if not private:
            db.rows("contents.share_segment", project=project, segment=segment.id)
            continue
        terms, entries = _take(db, project, [segment])
        is_public = np.isin(entries["document"], list(public))
        for content_ids, chosen, shared in ((public, is_public, True), (private, ~is_public, False)):
            write_segment(db, project, content_ids, terms[chosen], entries[chosen], owner=segment.owner, shared=shared)


def _segments(db: Database, project: int) -> list[Segment]:
    return [Segment(*row) for row in db.rows("contents.segments", project=project)]


def _take(db: Database, project: int, segments: Sequence[Segment]) -> tuple[TermArray, Entries]:
    ids = [segment.id for segment in segments]
    postings = unpack(db.rows("contents.segment_postings", project=project, segments=ids))
    db.rows("contents.delete_segments", project=project, segments=ids)
    return postings
