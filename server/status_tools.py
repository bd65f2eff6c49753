"""`status` and `refresh`, which no setting hides."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from pgrecall import __version__
from pgrecall.base.text import budget_for, clip, fit_lines, one_line
from pgrecall.errors import DatabaseUnavailable, PgrecallError

from .arguments import Cwd, Project
from .calls import Call, Calls, NotReady
from .syncing import refresh_transcripts

INSTRUCTIONS = ""


def add_tools(server: MCPServer, calls: Calls) -> None:
    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
    async def status(project: Project = "", cwd: Cwd = "") -> str:
        """Health, how fresh the index is, how much is remembered, and the agents whose history was found."""

        def work(call: Call) -> str:
            parts = {"code": _index, "memory": _memories, "sessions": _agents}
            shown = [part for toolset, part in parts.items() if toolset not in call.settings.hidden_toolsets]
            return _reply(call, [_database(call), *(line for part in shown for line in part(call, project or None))])

        return await calls.answer(cwd, work)

    annotations = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True)

    @server.tool(structured_output=False, annotations=annotations)
    async def refresh(project: Project = "", cwd: Cwd = "") -> str:
        """Update the code index, look for agents and sync their transcripts now. It also happens by itself."""

        def work(call: Call) -> str:
            hidden = call.settings.hidden_toolsets
            with ThreadPoolExecutor(1) as thread:
                synced = None if "sessions" in hidden else thread.submit(refresh_transcripts, call)
                lines = [] if "code" in hidden else _attempt("Code", lambda: [_refreshed(call, project or None)])
                return _reply(call, [*lines, *([f"Transcripts: {synced.result()}"] if synced else [])])

        return await calls.answer(cwd, work)


def _reply(call: Call, lines: Iterable[str]) -> str:
    budget = budget_for(call.settings.max_tokens)
    noted = [*lines, *(f"Note: {note}" for note in dict.fromkeys(call.notes))]
    return "\n".join(fit_lines([clip(one_line(line), budget // 4) for line in noted], budget, "… {} more lines"))


def _attempt(label: str, describe: Callable[[], Iterable[str]]) -> list[str]:
    """One part that fails leaves the others to be told."""
    try:
        return [f"{label}: {line}" for line in describe()]
    except DatabaseUnavailable:
        raise
    except (PgrecallError, NotReady) as error:
        return [f"{label}: {error}"]


def _database(call: Call) -> str:
    postgres, pgvector, size = call.db.rows("database.server_status")[0][:3]
    versions = f"Postgres {postgres.split()[0]}, pgvector {pgvector}, {size / 1e6:,.0f} MB"
    return f"pgrecall {__version__} on {call.db.label} ({versions}). Embedder: {call.settings.embedder}."


def _index(call: Call, project: str | None) -> list[str]:
    from pgrecall.projects.identity import locate
    from pgrecall.projects.models import mismatch

    from .freshness import describe

    def lines() -> list[str]:
        if not (checkout := locate(call.db, call.settings, call.cwd, project).checkout):
            return ["not indexed yet. The first search or `refresh` indexes it."]
        return [describe(call, checkout), *filter(None, [mismatch(call.settings, checkout)])]

    return _attempt("Code", lines)


def _refreshed(call: Call, project: str | None) -> str:
    from .freshness import describe, refresh

    return describe(call, refresh(call, project))


def _memories(call: Call, project: str | None) -> list[str]:
    from pgrecall.memory.caller import Caller
    from pgrecall.memory.finding import memory_statistics

    caller = Caller(call.db, call.settings, call.cwd, project)
    return _attempt("Memory", lambda: [*map(str, memory_statistics(caller))] or ["nothing saved here yet."])


def _agents(call: Call, project: str | None) -> list[str]:
    from pgrecall.sessions.consent import refusal
    from pgrecall.sessions.statuses import agent_statuses, render_statuses

    reason = refusal(call.settings)
    return _attempt(
        "Transcripts", lambda: [reason] if reason else render_statuses(agent_statuses(call.db, call.settings))
    )
