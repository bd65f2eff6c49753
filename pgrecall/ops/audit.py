"""Checking memories against the code, the transcripts and each other, and acting on what is found."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pgrecall.audit import rendering
from pgrecall.audit.cleanup import (
    CleanupOutcome,
    apply_cleanup,
    choose,
    record_preview,
    refuse_strangers,
    restore_cleanup,
    undoable,
)
from pgrecall.audit.overview import quick_check
from pgrecall.audit.records import Report
from pgrecall.audit.wording import Wording, wording_for
from pgrecall.base.text import budget_for, framing, one_line, total_cost
from pgrecall.config import Settings
from pgrecall.memory.records import utc_now
from pgrecall.ops import requests
from pgrecall.ops.running import Reply, tokens_for
from pgrecall.ops.sessions import synced
from pgrecall.projects.context import Context

if TYPE_CHECKING:
    from pgrecall.audit.auditing import Spending


def overview(context: Context, request: requests.CountForAudit) -> Reply:
    say, found = _begin(context, request), quick_check(context)
    return Reply(lambda budget: rendering.render_overview(found, say, budget), lambda: rendering.overview_json(found))


def report(context: Context, request: requests.ReportAudit) -> Reply:
    say, made = _begin(context, request), _audit(context, may_call=True)
    return Reply(
        lambda budget: rendering.render_report(made, say, budget, request.verbose),
        lambda: rendering.report_json(made, say),
        holds_notes=True,
    )


def score(context: Context, request: requests.ScoreText) -> Reply:
    from pgrecall.audit.auditing import score_text

    say = _begin(context, request)
    _sync(context)
    made = score_text(context, request.text, request.kind, _spending(context, may_call=True), context.progress)
    return Reply(
        lambda budget: rendering.render_score(made, say, budget),
        lambda: rendering.verdict_json(made.verdicts[0], made, say) | {"model": made.model},
        holds_notes=True,
    )


def preview(context: Context, request: requests.PreviewCleanup) -> Reply:
    """What does not fit is not shown, and so can't be removed."""
    say, made = _begin(context, request), _audit(context)
    chosen = choose(made, request.names)
    subject, budget = made.subject or say("page.all_projects"), budget_for(tokens_for(context, request))
    room = budget - total_cost(framing(subject, context.notes, budget))
    refuse_strangers(context, made.subject, (verdict.item for verdict in chosen))
    shown, text = rendering.fit_preview(chosen, made, say, room, context.source)
    record_preview(context, made, shown, bool(request.names), request.channel)
    fields = {"preview": True, "memories": [rendering.verdict_json(verdict, made, say) for verdict in shown]}
    return Reply(lambda budget: text, lambda: fields, subject)


def apply(context: Context, request: requests.ApplyCleanup) -> Reply:
    say, outcome = _begin(context, request), apply_cleanup(context, request.names, request.channel)
    by_tool, by_command = f'memory_cleanup(restore="{outcome.stamp}")', f"pgrecall audit restore {outcome.stamp}"
    return _outcome(outcome, "removed", say, by_tool if context.source == "mcp" else by_command)


def restore(context: Context, request: requests.RestoreCleanup) -> Reply:
    return _outcome(restore_cleanup(context, request.stamp), "restored", _begin(context, request))


def cleanups(context: Context, request: requests.ListCleanups) -> Reply:
    say, known = _begin(context, request), [{"stamp": name, "count": n} for name, n in undoable(context).items()]
    lines = [say("cleanup.undoable", **entry) for entry in known] or [say("cleanup.none_undoable")]
    return Reply(lambda budget: "\n".join(lines), lambda: {"cleanups": known})


def dashboard(context: Context, request: requests.WriteDashboard) -> Reply:
    _begin(context, request)
    return dashboard_of(None if request.demo else _audit(context), context.settings, request)


def dashboard_of(made: Report | None, settings: Settings, request: requests.WriteDashboard) -> Reply:
    """With no report it shows example data, which needs no database."""
    from pgrecall.audit.dashboard import demo_report, open_in_browser, write_dashboard

    say = wording_for(settings)
    shown = made or demo_report(settings, say, utc_now())
    path = write_dashboard(shown, say, settings, Path(request.output) if request.output else None)
    if request.open_browser:
        open_in_browser(path)
    text = f"{one_line(say('page.written', path=path))}\n{rendering.summary(made, say) if made else say('page.demo')}"
    fields = {"path": str(path), "health": shown.health, "counts": shown.counts}
    return Reply(lambda budget: text, lambda: fields, holds_notes=True)


def _begin(context: Context, request: requests.AboutAudit) -> Wording:
    if not request.use_llm:
        context.settings = replace(context.settings, llm="none")
    return wording_for(context.settings)


def _sync(context: Context) -> None:
    if "sessions" not in context.settings.hidden_toolsets:
        with synced(context):
            pass


def _spending(context: Context, may_call: bool) -> "Spending":
    from pgrecall.audit.auditing import Spending

    return Spending(may_call, context.confirm if may_call else None)


def _audit(context: Context, may_call: bool = False) -> Report:
    from pgrecall.audit.auditing import audit

    _sync(context)
    return audit(context, _spending(context, may_call), context.progress)


def _outcome(outcome: CleanupOutcome, key: str, say: Wording, undo: str = "") -> Reply:
    fields = {"stamp": outcome.stamp, key: outcome.done, "left": [left._asdict() for left in outcome.left]}
    return Reply(
        lambda budget: rendering.render_outcome(outcome, key, say, budget, undo),
        lambda: fields,
        failure="" if outcome.has_failed else None,
    )
