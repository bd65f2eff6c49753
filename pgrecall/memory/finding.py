"""One entry for the three ways to ask: with no query, by id, or by words."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pgrecall.base.text import storable
from pgrecall.config import Settings
from pgrecall.errors import InputError
from pgrecall.gate import outgoing_query
from pgrecall.memory import inputs
from pgrecall.memory.caller import Caller
from pgrecall.memory.listing import known_memory, ranked_page
from pgrecall.memory.recall import Recalled, recall
from pgrecall.memory.records import SHORT_ID, Event
from pgrecall.memory.rendering import Viewpoint, render_hits, render_whole
from pgrecall.memory.request import STATES, MemoryRequest
from pgrecall.memory.scopes import read_scopes
from pgrecall.memory.store import events_of

if TYPE_CHECKING:
    from pgrecall.memory.vectors import Patience


@dataclass(frozen=True)
class Found:
    hits: list[Recalled]
    viewpoint: Viewpoint
    total: int = 0
    history: list[Event] | None = None
    """Only for one memory that was asked for by its id."""

    def render(self, budget: int, nothing: str = "No memories match.") -> str:
        if self.history is not None:
            return render_whole(self.hits[0], self.history, budget)
        return render_hits(self.hits, self.viewpoint, budget, self.total) or nothing


def find_memories(caller: Caller, request: MemoryRequest, patience: "Patience") -> Found:
    request = _checked(request, caller.settings)
    if re.fullmatch(f"[0-9a-f]{{{SHORT_ID},32}}", request.query):
        with suppress(inputs.UnknownId):  # it may be a commit that a memory names
            return show_memory(caller, request.query)
    viewpoint = viewpoint_of(caller, request.everywhere)
    if not request.query:
        page = ranked_page(caller, caller.scopes(request.everywhere), request)
        return Found(page.hits, viewpoint, page.total)
    from pgrecall.memory.search import search_memories

    return Found(search_memories(caller, request, patience), viewpoint)


def show_memory(caller: Caller, given_id: str) -> Found:
    memory = known_memory(caller, given_id)
    return Found(recall(caller, [(memory, 1)]), Viewpoint(""), history=events_of(caller.db, [memory.id]))


def global_memories(caller: Caller) -> Found:
    page = ranked_page(caller, read_scopes(caller.db), MemoryRequest(limit=50, state="current"))
    return Found(page.hits, Viewpoint(None), page.total)


def viewpoint_of(caller: Caller, everywhere: bool = False) -> Viewpoint:
    return Viewpoint("" if everywhere else caller.project() or "", caller.db.role)


def _checked(request: MemoryRequest, settings: Settings) -> MemoryRequest:
    def outgoing(text: str) -> str:
        return outgoing_query(settings, storable(text)).strip()

    query, state = outgoing(request.query), request.state and inputs.one_of(request.state, "state", STATES)
    if query and state:
        raise InputError("A search covers the current and superseded memories. Leave out the query to list by state.")
    return replace(
        request,
        query=query,
        limit=inputs.checked_limit(request.limit),
        category=request.category and inputs.checked_category(request.category),
        tags=inputs.merged(map(outgoing, request.tags)),
        entities=inputs.merged(map(outgoing, request.entities)),
        state=state,
    )
