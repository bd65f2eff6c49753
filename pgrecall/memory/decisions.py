"""A decision is a memory with a title, a rationale and alternatives, so it is found and superseded like one."""

from collections.abc import Sequence
from dataclasses import replace

from pgrecall.errors import InputError
from pgrecall.memory import inputs
from pgrecall.memory.editing import change_memory
from pgrecall.memory.finding import FoundMemories, viewpoint_of
from pgrecall.memory.recall import Recalled, ranked_page
from pgrecall.memory.records import DECISION_STATUSES, Decision, Memory, MemoryRequest
from pgrecall.memory.rendering import hit_as_json
from pgrecall.memory.saving import MemoryDraft, Saved, save_memory
from pgrecall.memory.scopes import scopes_of
from pgrecall.projects.context import Context

IMPORTANCE = 0.9


def record_decision(
    context: Context, given: Decision, tags: Sequence[str] = (), cite: Sequence[str] = (), supersedes: str | None = None
) -> Saved:
    decision = Decision(
        inputs.checked_text(given.title, "title", context.notes, longest=inputs.LONGEST_TITLE),
        inputs.checked_text(given.choice, "decision", context.notes),
        inputs.checked_text(given.rationale, "rationale", context.notes, required=False),
        inputs.checked_list(given.alternatives, "alternative", context.notes, longest=inputs.LONGEST_TEXT),
    )
    decision = inputs.cleaned_choice(decision, context.notes)
    draft = MemoryDraft(str(decision), "decision", IMPORTANCE, tuple(tags), cite=tuple(cite), supersedes=supersedes)
    return save_memory(context, replace(draft, decision=decision))


def list_decisions(context: Context, status: str | None, limit: int) -> FoundMemories:
    """Newest first. By default all of them, with the superseded ones last."""
    status = inputs.one_of(status or "all", "decision status", (*DECISION_STATUSES, "current", "all"))
    state = {"all": None, "superseded": "superseded"}.get(status, "current")
    request = MemoryRequest(limit=inputs.checked_limit(limit), state=state)
    page = ranked_page(context, scopes_of(context), request, True, {"active": False, "revisit": True}.get(status))
    return FoundMemories(page.hits, viewpoint_of(context), page.total)


def decision_as_json(hit: Recalled) -> dict[str, object]:
    decision = hit.memory.decision
    assert decision
    parts = {"title": decision.title, "decision": decision.choice, "rationale": decision.rationale}
    return hit_as_json(hit) | parts | {"alternatives": decision.alternatives, "status": hit.memory.decision_status}


def mark_decision(context: Context, given_id: str, status: str) -> Memory:
    status = inputs.one_of(status, "status to set", ("active", "revisit"))

    def marked(memory: Memory) -> Memory:
        if not memory.decision:
            raise InputError(f"{memory.short_id} is a memory, not a recorded decision. `decision list` shows those.")
        return replace(memory, superseded_by=None, decision=replace(memory.decision, revisit=status == "revisit"))

    return change_memory(context, given_id, marked, f"marked {status}")
