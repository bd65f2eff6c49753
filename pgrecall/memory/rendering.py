"""Memories as text and JSON. In a reply, every hit gets a summary before any gets its whole text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import TYPE_CHECKING

from pgrecall.base.text import clip, cost, fit_lines, inert, inert_line, plural, shorten, total_cost
from pgrecall.memory.recall import Recalled
from pgrecall.memory.records import SHORT_ID, Memory, MemoryEvent, as_json

if TYPE_CHECKING:
    from pgrecall.memory.index.related import Related
    from pgrecall.memory.saving import Saved

SUMMARY = 160
"""Characters."""
_SHOWN_CITATIONS = 3


@dataclass(frozen=True)
class Viewpoint:
    """What the reader knows already, and so need not be told, and how much they want."""

    project: str | None
    role: str = ""
    is_dated: bool = True
    summary: int = SUMMARY
    """How much of a text is sure to be shown. Of a pinned one, twice that."""


def where(memory: Memory) -> str:
    return f"in {memory.project}{', for you alone' * memory.private}" if memory.project else "as a global memory"


def summary_of(text: str, limit: int = SUMMARY) -> str:
    return inert(shorten(" ".join(text.split(maxsplit=limit)), limit))


def entry(hit: Recalled, viewpoint: Viewpoint, limit: int | None = None) -> str:
    """One line, or with no limit the whole text, its further lines indented so that none can pass for an entry."""
    text = summary_of(hit.memory.content, limit) if limit else inert(hit.memory.content).replace("\n", "\n  ")
    if remarks := inert_line(_remarks(hit)):
        text += f"\n {remarks}" if "\n" in text else remarks  # or they would seem to be about its last line
    return f"{hit.memory.short_id} [{inert_line(', '.join(_labels(hit, viewpoint)))}] {text}"


def _labels(hit: Recalled, viewpoint: Viewpoint) -> list[str]:
    memory = hit.memory
    labels = {
        memory.category: True,
        "to revisit": memory.decision_status == "revisit",
        memory.project or "global": memory.project != viewpoint.project,
        "private": memory.private and memory.project,
        "pinned": memory.pinned,
        "STALE": hit.is_stale,
        "LAPSED": hit.has_lapsed,
        "forgotten": memory.forgotten_at,
        f"by {memory.author}": viewpoint.role and memory.author != viewpoint.role,
        f"{memory.affirmed_at.astimezone():%Y-%m-%d}": viewpoint.is_dated,
        f"until {memory.expires_at and memory.expires_at.astimezone().date()}": memory.expires_at,
    }
    return [label for label, applies in labels.items() if applies]


def _remarks(hit: Recalled) -> str:
    remarks = []
    if successor := hit.memory.superseded_by:
        remarks.append(f"superseded by {successor[:SHORT_ID]}")
    elif hit.contradicted_by:
        remarks.append(f"the newer {hit.contradicted_by[:SHORT_ID]} seems to contradict this")
    if hit.passed:
        remarks.append(f"{hit.passed.day} has passed")
    # The text already names what it cites without being told to, but not as it opens from another project.
    is_foreign = hit.code and hit.code.relative
    news = [check for check in hit.shown_checks if check.state != "intact" or check.citation.explicit or is_foreign]
    gone = [f"{path} gone" for path in hit.removed]
    if cited := gone + [str(check) for check in sorted(news, key=lambda c: (not c.is_stale, c.state == "intact"))]:
        remarks.append("code: " + ", ".join(cited[:_SHOWN_CITATIONS]) + (", …" if cited[_SHOWN_CITATIONS:] else ""))
    return f" ({shorten('; '.join(remarks), 600)})" if remarks else ""


def fit_entries(hits: Sequence[Recalled], viewpoint: Viewpoint, budget: int, more: str, total: int = 0) -> list[str]:
    """As many summaries as fit, then `more`. What room is left goes to whole texts, best first."""
    longest = min(2 * viewpoint.summary, max(budget // 4, SUMMARY))
    limits = [longest if hit.memory.pinned else min(viewpoint.summary, longest) for hit in hits]
    lines = fit_lines([*map(entry, hits, repeat(viewpoint), limits)], budget, more, total)
    room = budget - total_cost(lines)
    for place, hit in enumerate(hits[: len(lines)]):
        whole = entry(hit, viewpoint)
        if lines[place].startswith(hit.memory.short_id) and (extra := cost(whole) - cost(lines[place])) <= room:
            lines[place], room = whole, room - extra
    return lines


def render_hits(hits: Sequence[Recalled], viewpoint: Viewpoint, budget: int, total: int = 0) -> str:
    footers = {
        "A text that ends in … is cut; search for its id to read it whole.": any(
            len(hit.memory.content) > SUMMARY for hit in hits
        ),
        "STALE: the cited code has changed. Confirm the memory if it still holds, or else edit it.": any(
            h.is_stale for h in hits
        ),
    }
    cut, stale = footers
    room = budget - total_cost(footer for footer, may_apply in footers.items() if may_apply)
    lines = fit_entries(hits, viewpoint, room, "… {} more; raise the limit or the token budget", total)
    shown = [(line, hit) for line, hit in zip(lines, hits, strict=False) if line.startswith(hit.memory.short_id)]
    is_cut = any(len(hit.memory.content) > SUMMARY and line != entry(hit, viewpoint) for line, hit in shown)
    return "\n".join(lines + [cut] * is_cut + [stale] * any(hit.is_stale for _, hit in shown))


def render_whole(hit: Recalled, events: Sequence[MemoryEvent], budget: int) -> str:
    memory = hit.memory
    facts = {
        "Importance": f"{memory.importance:g}, saved {plural(memory.times_saved, 'time')}",
        "Source": f"{memory.source}, by {memory.author}, {memory.created_at.astimezone():%Y-%m-%d %H:%M %Z}",
        "Provenance": ", ".join(f"{key}: {value}" for key, value in memory.provenance.items()),
        "Tags": ", ".join(memory.tags),
        "Entities": ", ".join(memory.entities),
        "Cites": ", ".join(map(str, hit.shown_checks or memory.citations)),
    }
    details = [f"{label}: {value}" for label, value in facts.items() if value]
    details += [f"Also put as: {wording}" for wording in memory.wordings] + [_event_line(event) for event in events]
    if cost(text := entry(hit, Viewpoint(""))) > budget - 100:
        return f"{clip(text, budget - 100)}\nCut: it takes {cost(text) // 4 + 100:,} tokens. Raise the token budget."
    return "\n".join([text, *fit_lines(list(map(inert_line, details)), budget - cost(text) - 1, "… {} more lines")])


def _event_line(event: MemoryEvent) -> str:
    shown = {name: value for name, value in event.before.items() if value not in (None, []) and name[-3:] != "_at"}
    if "citations" in shown:
        shown["citations"] = [":".join(filter(None, (c["path"], c["symbol"]))) for c in shown["citations"]]
    if event.action in ("pinned", "unpinned"):
        shown.pop("pinned", None)
    before = "; ".join(_former(name, value) for name, value in shown.items())
    heading = f"{event.at.astimezone():%Y-%m-%d %H:%M} {event.action} by {event.author}"
    return ". ".join(filter(None, (heading, event.reason, before)))


def _former(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"was {'' if value else 'not '}{name}"
    return f"{name} were {', '.join(map(str, value))}" if isinstance(value, list) else f"{name} was {value!r}"


def render_saved(saved: "Saved", to_supersede: str) -> str:
    """`to_supersede` is the front end's own way to do that, with a place for the new id."""
    memory = saved.memory
    if saved.outcome == "created":
        lines = [f"Saved {memory.short_id} ({memory.category}) {where(memory)}."]
    else:
        lines = [
            f"Strengthened {memory.short_id} {where(memory)}, which says the same. Importance {memory.importance:g}."
        ]
    lines += [f"Cites {shorten(', '.join(saved.cites), 400)}."] * bool(memory.citations)
    lines += [f"Supersedes {saved.superseded.short_id}."] if saved.superseded else []
    lines += [f"Seems to conflict with {_quoted(item)}" for item in saved.conflicts]
    lines += [f"Likely a duplicate of {_quoted(item)}" for item in saved.duplicates]
    lines += [f"If it replaces one: {to_supersede.format(memory.short_id)}"] * bool(saved.conflicts or saved.duplicates)
    return "\n".join(map(inert_line, lines))


def render_change(done: str, memory: Memory) -> str:
    return f"{done} {entry(Recalled(memory), Viewpoint('', is_dated=False), SUMMARY)}"


def _quoted(item: "Related") -> str:
    return f"{item.memory.short_id}: {summary_of(item.memory.content)}"


def hit_as_json(hit: Recalled) -> dict[str, object]:
    checks = hit.shown_checks
    checked = [{"state": c.state, "now": c.place} | ({"change": asdict(c.change)} if c.change else {}) for c in checks]
    citations = [
        {"path": citation.path, "symbol": citation.symbol, "explicit": citation.explicit, **state}
        for citation, state in zip(
            [check.citation for check in checks] or hit.memory.citations,
            checked or [{"state": "unchecked", "now": None}] * len(hit.memory.citations),
            strict=True,
        )
    ]
    found = {"stale": hit.is_stale, "citations": citations, "score": hit.score, "contradicted_by": hit.contradicted_by}
    doubts = {"lapsed": hit.has_lapsed, "passed_date": hit.passed and str(hit.passed.day), "removed": hit.removed}
    return as_json(hit.memory) | found | doubts


def saved_as_json(saved: "Saved") -> dict[str, object]:
    def listed(items: Sequence["Related"]) -> list[dict[str, str]]:
        return [{"id": item.memory.id, "content": item.memory.content, "reason": item.relation.value} for item in items]

    return {
        "id": saved.memory.id,
        "project": saved.memory.project,
        "outcome": saved.outcome,
        "conflicts": listed(saved.conflicts),
        "duplicates": listed(saved.duplicates),
        "superseded": saved.superseded and saved.superseded.id,
        "citations": saved.cites,
    }
