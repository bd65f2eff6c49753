"""What is there, how fresh it is, and bringing it up to date on request."""

from collections.abc import Callable, Iterable
from typing import Any

from pgrecall import __version__
from pgrecall.base.text import clip, fit_lines, inert_line, plural, total_cost
from pgrecall.code.commits import list_state
from pgrecall.errors import DatabaseUnavailable, NotReady, PgrecallError
from pgrecall.memory.finding import memory_statistics
from pgrecall.ops.requests import ListProjects, Refresh, ShowStatus
from pgrecall.ops.running import Reply
from pgrecall.projects.checkouts import Checkout, project_as_json, render_projects
from pgrecall.projects.context import Context, Depth
from pgrecall.projects.freshness import changed_on_disk
from pgrecall.projects.identity import list_projects, locate
from pgrecall.projects.models import mismatch
from pgrecall.recall.lately import recalled_lately, recalled_lines
from pgrecall.sessions.consent import refusal
from pgrecall.sessions.statuses import agent_statuses, render_statuses


def projects(context: Context, request: ListProjects) -> Reply:
    """The indexed ones, then those that have only memories or tasks."""
    checkouts = list_projects(context.db, context.settings, context.cwd)
    indexed = {checkout.project for checkout in checkouts}
    unindexed = [name for (name,) in context.db.rows("projects.with_records") if name not in indexed]

    def text(budget: int) -> str:
        names = inert_line(f"With memories or tasks, but no index: {', '.join(unindexed)}")
        others = [clip(names, budget // 3)] if unindexed else []
        if not checkouts and context.source == "mcp" and not context.settings.database_url:
            return "\n".join(["No project is indexed yet. The first search in a repository indexes it.", *others])
        return "\n".join([render_projects(checkouts, budget - total_cost(others)), *others])

    return Reply(text, lambda: {"projects": list(map(project_as_json, checkouts)), "unindexed": unindexed})


def status(context: Context, request: ShowStatus) -> Reply:
    """It starts no work."""
    db, settings = context.db, context.settings
    postgres, pgvector, size = db.rows("database.server_status")[0][:3]
    versions = f"Postgres {postgres.split()[0]}, pgvector {pgvector}, {size / 1e6:,.0f} MB"
    service = context.updater.describe(context, None) if context.updater else {"running": False}

    def code() -> list[str]:
        if not (checkout := locate(db, settings, context.cwd, request.project).checkout):
            return ["not indexed yet. The first search or `refresh` indexes it."]
        history = (state := list_state(db, checkout)) and f"history of {state}"
        return [_freshness(context, checkout), *filter(None, [mismatch(settings, checkout), history])]

    recalled: list[dict[str, Any]] = []

    def lately() -> list[str]:
        recalled.extend(recalled_lately(context))
        return recalled_lines(recalled, settings.recall)

    def transcripts() -> list[str]:
        return [reason] if (reason := refusal(settings)) else render_statuses(agent_statuses(db, settings))

    parts = _shown(
        context,
        code=code,
        memory=lambda: [*map(str, memory_statistics(context))] or ["nothing saved here yet."],
        sessions=transcripts,
        recall=lately,
    )
    opening = [f"pgrecall {__version__} on {db.label} ({versions}). Embedder: {settings.embedder}."]
    opening.append(f"Service: {describe_service(service, settings.watch)}")
    fields = {"version": __version__, "database": db.label, "embedder": settings.embedder, "service": service}
    return _reply(opening, parts, fields | {"recalled": recalled})


def refresh(context: Context, request: Refresh) -> Reply:
    def code() -> list[str]:
        return [_freshness(context, context.current(request.project, Depth.THOROUGH))]

    def transcripts() -> list[str]:
        assert context.updater
        return [refusal(context.settings) or f"{context.updater.sync_transcripts(context, ask_agents=True)}."]

    return _reply([], _shown(context, code=code, sessions=transcripts), {})


def describe_service(state: dict[str, Any], is_on: bool) -> str:
    if not state["running"]:
        return "not running; it starts on first use." if is_on else "off (PGRECALL_WATCH=false)."
    work = f"watching {plural(state['watching'], 'checkout')}, {plural(state['jobs'], 'job')} under way"
    return f"running as process {state['pid']} for {state['seconds'] / 60:,.0f} min, {work}."


def _freshness(context: Context, checkout: Checkout) -> str:
    facts = [plural(checkout.files, "file"), f"indexed {checkout.indexed_at.astimezone():%Y-%m-%d %H:%M}"]
    if not checkout.complete:
        facts.append("first index unfinished")
    if checkout.pending:
        facts.append(f"{plural(checkout.pending, 'vector')} pending")
    if checkout.folder:
        changed = len(changed_on_disk(context.db, checkout))
        facts.append(f"{changed:,} changed on disk since" if changed else "none changed on disk since")
        is_watched = context.updater and context.updater.describe(context, checkout)["is_watched"]
        facts.append("watched" if is_watched else "checked at each call")
    return f"{checkout.label}: {', '.join(facts)}"


def _shown(context: Context, **parts: Callable[[], Iterable[str]]) -> dict[str, list[str]]:
    """By toolset. One part that fails leaves the others to be told."""
    told = {}
    for toolset, describe in parts.items():
        try:
            told[toolset] = [] if toolset in context.settings.hidden_toolsets else [*describe()]
        except DatabaseUnavailable:
            raise
        except PgrecallError as error:
            told[toolset] = [f"Still under way: {error}." if isinstance(error, NotReady) else str(error)]
    return told


def _reply(opening: list[str], parts: dict[str, list[str]], fields: dict[str, Any]) -> Reply:
    labels = {"code": "Code", "memory": "Memory", "sessions": "Transcripts", "recall": "Recalled"}
    lines = [*opening, *(f"{labels[toolset]}: {line}" for toolset, told in parts.items() for line in told)]

    def text(budget: int) -> str:
        return "\n".join(fit_lines([clip(inert_line(line), budget // 4) for line in lines], budget, "… {} more lines"))

    return Reply(text, lambda: fields | parts)
