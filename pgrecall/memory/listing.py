"""Memories without a query: pins first, then by importance after decay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgrecall.memory.caller import Caller
from pgrecall.memory.inputs import UnknownId
from pgrecall.memory.recall import DOUBT, MOST_COMPARED, Recalled, newer_first, recall
from pgrecall.memory.records import CATEGORIES, Memory, memory_from_json
from pgrecall.memory.request import MemoryRequest
from pgrecall.memory.scopes import Scope
from pgrecall.memory.store import find_memory


@dataclass(frozen=True)
class Page:
    hits: list[Recalled]
    total: int


def ranked_page(
    caller: Caller,
    scopes: Sequence[Scope],
    request: MemoryRequest,
    decisions: bool | None = None,
    revisit: bool | None = None,
) -> Page:
    """`decisions` takes only recorded decisions, newest first, or only the rest."""
    is_by_date = decisions or request.state == "forgotten"
    # More than the limit, since a stale or contradicted one will sink.
    wider = request if is_by_date else replace(request, limit=max(request.limit, MOST_COMPARED))
    memories, total = _top(caller, scopes, wider, decisions, revisit)
    hits = recall(caller, [(memory, memory.standing(caller.now)) for memory in memories], request.everywhere)
    if is_by_date:
        return Page(hits, total)

    def rank(hit: Recalled) -> tuple[bool, bool, float]:
        return (
            bool(hit.memory.superseded_by),
            not hit.memory.pinned,
            -round(hit.score * (DOUBT if hit.is_stale or hit.has_lapsed else 1), 3),
        )

    return Page(sorted(newer_first(sorted(hits, key=rank)), key=lambda hit: rank(hit)[:2])[: request.limit], total)


def known_memory(caller: Caller, given_id: str) -> Memory:
    """Like `find_memory`, but an unknown id gets some valid ones."""
    try:
        return find_memory(caller.db, given_id)
    except UnknownId as error:
        memories, total = _top(caller, caller.scopes(), MemoryRequest(limit=5), None, None)
        raise error.offering([(memory.short_id, memory.content) for memory in memories], total) from None


def _top(
    caller: Caller, scopes: Sequence[Scope], request: MemoryRequest, decisions: bool | None, revisit: bool | None
) -> tuple[list[Memory], int]:
    rows = caller.db.rows(
        "memories.ranked",
        scopes=[scope.id for scope in scopes],
        now=caller.now,
        categories=list(CATEGORIES),
        scales=[float(decay.halved_after_days) for decay in CATEGORIES.values()],
        floors=[float(decay.floor) for decay in CATEGORIES.values()],
        state=request.state or "kept",
        category=request.category,
        tags=list(request.tags),
        entities=list(request.entities),
        decisions=decisions,
        by_date=bool(decisions),
        revisit=revisit,
        limit=request.limit,
    )
    return [memory_from_json(record) for record, _ in rows], rows[0][1] if rows else 0
