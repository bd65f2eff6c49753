"""The audit's replies as text within a budget, and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any

from pgrecall.audit.cleanup import CleanupOutcome
from pgrecall.audit.overview import Overview
from pgrecall.audit.records import AuditFinding, AuditItem, IndexUse, Pair, Report, Verdict
from pgrecall.audit.scoring import EFFECTS, Level
from pgrecall.audit.wording import Wording
from pgrecall.base.text import clip, cost, fit_lines, inert_line, total_cost
from pgrecall.memory.files.claude_files import INDEX_BYTES, INDEX_LINES

REASONS_SHOWN = 3
_LONGEST_QUOTE = 160
_PREVIEW_FRAME = 260


def render_overview(overview: Overview, say: Wording, budget: int) -> str:
    totals = {column: overview.total(column) for column in ("files", "stored", "stale", "stale_state", "unreadable")}
    head = [_title(overview.subject, say), say("overview.totals", total=totals["files"] + totals["stored"], **totals)]
    head += [say("overview.unreadable", **totals)] if totals["unreadable"] else []
    if oldest := overview.oldest:
        head.append(say("overview.oldest", name=_name(oldest, overview.subject), days=oldest.age(overview.at)))
    if model := overview.model:
        head.append(say("overview.cost", model=model, cost=model.describe(overview.usage)))
    else:
        head.append(say("overview.free"))
    projects = [say("overview.project", **asdict(t) | {"project": t.project or "global"}) for t in overview.tallies]
    indexes = [line for index in sorted(overview.indexes, key=lambda i: -i.share) for line in index_lines(index, say)]
    return _fitted(head, [projects if len(projects) > 1 else [], indexes], say, budget)


def overview_json(overview: Overview) -> dict[str, Any]:
    model, usage = overview.model, overview.usage
    return {
        "project": overview.subject,
        "total": overview.total("files") + overview.total("stored"),
        "stale": overview.total("stale"),
        "projects": [asdict(tally) for tally in overview.tallies],
        "indexes": [_index_json(index) for index in overview.indexes],
        "oldest_days": overview.oldest and overview.oldest.age(overview.at),
        "estimate": {"model": model and str(model), **asdict(usage), "dollars": model.dollars(usage) if model else 0},
    }


def render_report(report: Report, say: Wording, budget: int, verbose: bool = False) -> str:
    head = [_title(report.subject, say), summary(report, say), basis(report, say), conflict_summary(report, say)]
    head += fit_lines([clip(note, budget // 8) for note in report.notes], budget // 4, say("report.more", count="{}"))
    sections = [_verdict_lines(report, action, say) for action in ("delete", "review", *["keep"] * verbose)]
    conflicts = [_conflict_line(pair, report.subject, say) for pair in report.conflicts]
    sections.insert(1, [f"{say('page.conflicts')}:", *conflicts] if conflicts else [])
    sections.append([line for index in report.indexes if needs_care(index) for line in index_lines(index, say)])
    return _fitted(head, sections, say, budget)


def summary(report: Report, say: Wording) -> str:
    if not report.verdicts:
        return say("report.empty", places=clip(", ".join(report.looked_in), 400))
    counts = say("report.summary", total=len(report.verdicts), health=report.health, **report.counts)
    return f"{counts} {say('report.partial')}" if report.is_partial else counts


def basis(report: Report, say: Wording) -> str:
    if not report.model:
        return say("report.no_model")
    scored = sum(verdict.by_model for verdict in report.verdicts)
    return say("report.model", model=report.model, scored=scored, calls=report.calls)


def conflict_summary(report: Report, say: Wording) -> str:
    """A model that failed has not said that there are none."""
    counts = {"conflicts": len(report.conflicts), "duplicates": len(report.duplicates)}
    has_failed = any(finding.kind == "model_failed" for verdict in report.verdicts for finding in verdict.findings)
    key = "report.pairs_unjudged" if report.unjudged_pairs or has_failed else "report.pairs"
    return say(key, unjudged=report.unjudged_pairs, **counts)


def report_json(report: Report, say: Wording) -> dict[str, Any]:
    return {
        "project": report.subject,
        "health": report.health,
        "counts": report.counts,
        "model": report.model,
        "calls": report.calls,
        "basis": basis(report, say),
        "memories": [verdict_json(verdict, report, say) for verdict in report.verdicts],
        "conflicts": [_pair_json(p) | {"severity": p.severity, "reason": say.conflict(p)} for p in report.conflicts],
        "unjudged_pairs": report.unjudged_pairs,
        "duplicates": [_pair_json(pair) for pair in report.duplicates],
        "indexes": [_index_json(index) for index in report.indexes],
        "notes": list(report.notes),
        "complete": not report.is_partial,
    }


def verdict_json(verdict: Verdict, report: Report, say: Wording) -> dict[str, Any]:
    item = verdict.item
    return _item_json(item) | {
        "project": item.project,
        "type": item.type,
        "age_days": item.age(report.at),
        "action": verdict.action,
        "score": verdict.score,
        "scores": verdict.scores and verdict.scores._asdict(),
        "by_model": verdict.by_model,
        "reasons": reasons(verdict, report, say),
        "evidence": [{"kind": finding.kind, **finding.details} for finding in verdict.findings],
    }


def reasons(verdict: Verdict, report: Report, say: Wording) -> list[str]:
    nothing = "report.none_found" if report.is_partial else "report.no_findings"
    return [say.finding(finding) for finding in verdict.findings] or [say(nothing)]


def render_score(report: Report, say: Wording, budget: int) -> str:
    (verdict,) = report.verdicts
    assert verdict.scores
    scores = (
        say(f"page.{name}") + (f" {score:g}" if score else " –") for name, score in verdict.scores._asdict().items()
    )
    head = [f"{say(f'page.{verdict.action}')} {verdict.score:.2f}: {', '.join(scores)}", basis(report, say)]
    return _fitted(head, [[f"- {reason}" for reason in reasons(verdict, report, say)], report.notes], say, budget)


def fit_preview(
    chosen: Sequence[Verdict], report: Report, say: Wording, budget: int, front_end: str
) -> tuple[Sequence[Verdict], str]:
    """Those that fit, and their text. What is not shown must not be removed."""
    if not chosen:
        return [], say("cleanup.nothing")
    lines = [inert_line(_verdict_line(verdict, report, say)) for verdict in chosen]
    count = sum(total <= budget - _PREVIEW_FRAME for total in accumulate(cost(line) + 1 for line in lines)) or 1
    head = say("cleanup.preview", count=count, how=say(f"cleanup.how_{front_end}"))
    rest = [say("cleanup.not_shown", count=len(chosen) - count)] if count < len(chosen) else []
    return chosen[:count], "\n".join([head, *lines[:count], *rest])


def render_outcome(outcome: CleanupOutcome, key: str, say: Wording, budget: int, undo: str = "") -> str:
    head = [say(f"cleanup.{key}", count=len(outcome.done), stamp=outcome.stamp, undo=undo)]
    left = [f"- {say(f'left.{left.why}', name=left.label, problem=left.problem)}" for left in outcome.left]
    head = head if outcome.done else [say("cleanup.nothing_done")]
    return _fitted(head, [left, [f"- {name}" for name in outcome.done]], say, budget)


def needs_care(index: IndexUse) -> bool:
    return index.state != "fine" or bool(index.dangling)


def index_lines(index: IndexUse, say: Wording) -> list[str]:
    lines = [say(f"index.{index.state}", path=index.path, lines=index.lines, bytes=index.bytes, share=index.share)]
    return lines + ([say("index.dangling", names=clip(", ".join(index.dangling), 200))] if index.dangling else [])


def _fitted(head: Sequence[str], sections: Sequence[Sequence[str]], say: Wording, budget: int) -> str:
    """Each section gets an equal share of what is left, and passes on what it doesn't need."""
    lines, more = [inert_line(line) for line in head], say("report.more", count="{}")
    plain = [[inert_line(line) for line in section] for section in sections if section]
    room, fitted = budget - total_cost(lines), {}
    for place, number in enumerate(sorted(range(len(plain)), key=lambda number: total_cost(plain[number]))):
        fitted[number] = fit_lines(plain[number], room // (len(plain) - place), more)
        room -= total_cost(fitted[number])
    return "\n".join(lines + [line for number in sorted(fitted) for line in fitted[number]])


def _title(subject: str | None, say: Wording) -> str:
    return f"[{subject or say('page.all_projects')}]"


def _name(item: AuditItem, subject: str | None) -> str:
    return item.label if subject and item.project == subject else f"{item.project or 'global'}: {item.label}"


def _verdict_lines(report: Report, action: str, say: Wording) -> list[str]:
    lines = [_verdict_line(verdict, report, say) for verdict in report.verdicts if verdict.action == action]
    return [f"{say(f'page.{action}')}:", *lines] if lines else []


def _verdict_line(verdict: Verdict, report: Report, say: Wording) -> str:
    item = verdict.item
    told = [f for f in verdict.findings if EFFECTS[f.kind].level <= Level.DOUBT or f.kind.startswith("model")]
    said = _in_brief(told, say) or reasons(verdict, report, say)[:1]
    why = " ".join(clip(reason, 240) for reason in said[:REASONS_SHOWN])
    facts = (
        [say.term(item.type), say("page.days", days=item.age(report.at)), f"{verdict.score:.2f}"]
        if verdict.score
        else []
    )
    # An id says nothing, where a file's name does.
    opening = clip(" ".join(item.text.split()), 80)
    gist = "" if item.path else f' "{opening}"'
    bracket = f" [{', '.join(filter(None, facts))}]" if facts else ""
    return f"- {_name(item, report.subject)}{bracket}{gist} {why}"


def _in_brief(findings: Sequence[AuditFinding], say: Wording) -> list[str]:
    """A long note names much code, and one sentence can say which of it has changed."""
    changed = [f for f in findings if f.kind == "code_changed" and "change" not in f.details]
    if len(changed) < 2:
        return [*map(say.finding, findings)]
    together = say("report.all_changed", names=clip(", ".join(f.details["name"] for f in changed), 120))
    return [*dict.fromkeys(together if finding in changed else say.finding(finding) for finding in findings)]


def _conflict_line(pair: Pair, subject: str | None, say: Wording) -> str:
    sides = ((pair.older, pair.older_text), (pair.newer, pair.newer_text))
    older, newer = (f'{_name(item, subject)} "{clip(text, _LONGEST_QUOTE)}"' for item, text in sides)
    severity = say(f"page.{pair.severity}")
    return say("report.conflict", severity=severity, older=older, newer=newer, why=say.conflict(pair))


def _item_json(item: AuditItem) -> dict[str, Any]:
    return {"id": item.id, "path": item.path and str(item.path)}


def _pair_json(pair: Pair) -> dict[str, Any]:
    older, newer = (
        _item_json(pair.older) | {"text": pair.older_text},
        _item_json(pair.newer) | {"text": pair.newer_text},
    )
    return {"kind": pair.kind, "project": pair.older.project or pair.newer.project, "older": older, "newer": newer}


def _index_json(index: IndexUse) -> dict[str, Any]:
    limits = {"line_limit": INDEX_LINES, "byte_limit": INDEX_BYTES}
    return asdict(index) | limits | {"path": str(index.path), "state": index.state}
