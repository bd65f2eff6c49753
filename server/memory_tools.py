"""The memory toolset and its resources. Each tool's imports wait for its first call, to keep start-up short."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from pgrecall.errors import InputError
from pgrecall.memory.records import CATEGORIES, Decision, MemoryRequest

from .arguments import Cwd, Project, Tokens
from .calls import Calls
from .memory_calls import MemoryCalls, Render

if TYPE_CHECKING:
    from pgrecall.memory.caller import Caller

EMBEDDING_SECONDS = 1.0
"""The longest that a search spends on memories that have no vector yet."""

Cite = Annotated[list[str] | None, Field(description="The code it is about: path or path:Symbol.")]
Supersedes = Annotated[str | None, Field(description="Id of the one it replaces, which stays as history.")]

INSTRUCTIONS = (
    "Memory lasts across conversations. Call project_context first unless a hook has shown it, and memory_search "
    "before working something out again.\n"
    "Call memory_save at once when the user corrects you or states a preference, or when you find a trap, a "
    "convention, a design insight or a dependency constraint. One fact in 1-3 sentences, with its reason; cite the "
    "code it is about. Importance: 1 for prohibitions and security, 0.8 architecture, 0.6 patterns, 0.4 minor. Don't "
    "save passing debug state, secrets, or what the code, git or CLAUDE.md already says.\n"
    "Use decision_record when options were weighed, and task_save for work left unfinished.\n"
    "If a save reports a conflict, supersede the outdated memory. If one is STALE, check the code, then confirm or "
    "edit it."
)


def add_tools(server: MCPServer, calls: Calls) -> None:
    memory = MemoryCalls(calls)
    _add_memory_tools(server, memory)
    _add_plan_tools(server, memory)
    _add_resources(server, memory)


_TO_SUPERSEDE = 'memory_save(id="{}", supersedes=ID)'
_READS = ToolAnnotations(read_only_hint=True)
_SAVES = ToolAnnotations(read_only_hint=False, destructive_hint=False)


def _add_memory_tools(server: MCPServer, memory: MemoryCalls) -> None:
    @server.tool(structured_output=False, annotations=_SAVES)
    async def memory_save(
        content: str | None = None,
        category: Annotated[str | None, Field(description=f"{', '.join(CATEGORIES)}. Default fact.")] = None,
        importance: Annotated[float | None, Field(description="0 to 1. Default 0.7.")] = None,
        cite: Cite = None,
        tags: list[str] | None = None,
        entities: list[str] | None = None,
        pinned: Annotated[bool | None, Field(description="First in the context; never consolidated.")] = None,
        scope: Annotated[str | None, Field(description="project (default), or global for all projects.")] = None,
        supersedes: Supersedes = None,
        expires: Annotated[str | None, Field(description="30d, an ISO date, or never (default).")] = None,
        context: Annotated[str, Field(description="Where it came from.")] = "",
        id: Annotated[str, Field(description="Edit this memory: only what you give changes.")] = "",
        confirm: Annotated[bool, Field(description="With id: it still holds of the changed code.")] = False,
        project: Project = "",
        cwd: Cwd = "",
    ) -> str:
        """Save a lasting fact, or edit, pin or confirm one by id. Reports conflicts and likely duplicates."""

        def work(caller: "Caller") -> str:
            from pgrecall.memory.editing import Edit, edit_memory
            from pgrecall.memory.inputs import one_of
            from pgrecall.memory.rendering import render_change, render_saved
            from pgrecall.memory.saving import Draft, save_memory

            is_global = one_of(scope, "scope", ("project", "global")) == "global" if scope else None
            lists = {"tags": tags, "entities": entities, "cite": cite}
            texts = {"content": content, "category": category, "expires": expires, "supersedes": supersedes}
            texts |= {"context": context}
            switches = {"importance": importance, "pinned": pinned, "is_global": is_global}
            given: dict[str, Any] = (
                {name: tuple(items) for name, items in lists.items() if items is not None}
                | {name: text for name, text in texts.items() if text}
                | {name: value for name, value in switches.items() if value is not None}
            )
            if id:
                return render_change("Updated", edit_memory(caller, id, Edit(confirm=confirm, **given)))
            if not content or confirm:
                raise InputError("Give `content` to save a memory, or `id` to edit or confirm one.")
            return render_saved(save_memory(caller, Draft(**given)), _TO_SUPERSEDE)

        return await memory.write(cwd, project, work)

    @server.tool(structured_output=False, annotations=_READS)
    async def memory_search(
        query: Annotated[str, Field(description='Words, a "phrase", or an id for one whole. Empty: list.')] = "",
        project: Annotated[str, Field(description="Default: the current one, with the globals. All: *.")] = "",
        category: str | None = None,
        tags: list[str] | None = None,
        entities: list[str] | None = None,
        state: Annotated[str | None, Field(description="To list: current, superseded or forgotten.")] = None,
        limit: int = 10,
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """Find saved memories and decisions by keyword and meaning."""

        def work(caller: "Caller") -> Render:
            from pgrecall.memory.finding import find_memories
            from pgrecall.memory.index.vectors import Patience

            labels = tuple(tags or ()), tuple(entities or ())
            request = MemoryRequest(query, min(limit, 500), project.strip() == "*", category, *labels, state)
            return find_memories(caller, request, Patience(EMBEDDING_SECONDS)).render

        return await memory.read(cwd, project, max_tokens, work, searches=True)

    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
    async def memory_forget(
        id: str, reason: str = "", restore: bool = False, project: Project = "", cwd: Cwd = ""
    ) -> str:
        """Hide a memory or decision, or with `restore` bring back a forgotten or superseded one."""

        def work(caller: "Caller") -> str:
            from pgrecall.memory.editing import forget_memory, restore_memory
            from pgrecall.memory.rendering import render_change

            if restore:
                return render_change("Restored", restore_memory(caller, id))
            return render_change("Forgot", forget_memory(caller, id, reason))

        return await memory.write(cwd, project, work)

    @server.tool(structured_output=False, annotations=_READS)
    async def project_context(project: Project = "", max_tokens: Tokens = 0, cwd: Cwd = "") -> str:
        """What to know before starting: top memories, the learned summary, open tasks, decisions and globals."""
        return await memory.read(cwd, project, max_tokens, _context)


def _add_plan_tools(server: MCPServer, memory: MemoryCalls) -> None:
    @server.tool(structured_output=False, annotations=_SAVES)
    async def task_save(
        title: str | None = None,
        description: str | None = None,
        status: Annotated[str | None, Field(description="pending, active, blocked or done (final).")] = None,
        priority: Annotated[int | None, Field(description="0 (urgent) to 4. Default 2.")] = None,
        notes: Annotated[str | None, Field(description="Added to the earlier notes.")] = None,
        id: str = "",
        project: Project = "",
        cwd: Cwd = "",
    ) -> str:
        """Add a task, or update one by id."""

        def work(caller: "Caller") -> str:
            from pgrecall.memory.tasks import TaskChange, save_task, task_line

            change = TaskChange(title or None, description, status or None, priority, notes or None)
            return f"{'Updated' if id else 'Added'} {task_line(save_task(caller, id, change))}"

        return await memory.write(cwd, project, work)

    @server.tool(structured_output=False, annotations=_READS)
    async def task_list(
        status: Annotated[str, Field(description="A status, or all. Default: the open ones.")] = "",
        limit: int = 30,
        project: Project = "",
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """The project's tasks, by status and priority."""
        return await memory.read(cwd, project, max_tokens, lambda caller: _tasks(caller, status, limit))

    @server.tool(structured_output=False, annotations=_SAVES)
    async def decision_record(
        title: str,
        decision: str,
        rationale: str = "",
        alternatives: list[str] | None = None,
        cite: Cite = None,
        tags: list[str] | None = None,
        supersedes: Supersedes = None,
        project: Project = "",
        cwd: Cwd = "",
    ) -> str:
        """Record a choice, why it was made, and what was turned down."""

        def work(caller: "Caller") -> str:
            from pgrecall.memory.decisions import record_decision
            from pgrecall.memory.rendering import render_saved

            given = Decision(title, decision, rationale, tuple(alternatives or ()))
            return render_saved(record_decision(caller, given, tags or (), cite or (), supersedes), _TO_SUPERSEDE)

        return await memory.write(cwd, project, work)

    @server.tool(structured_output=False, annotations=_READS)
    async def decision_list(
        status: Annotated[str, Field(description="active, revisit or superseded. Default: all.")] = "",
        limit: int = 20,
        project: Project = "",
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """Recorded decisions with their rationale, newest first."""
        return await memory.read(cwd, project, max_tokens, lambda caller: _decisions(caller, status, limit))


def _add_resources(server: MCPServer, memory: MemoryCalls) -> None:
    async def read(project: str, work: "Callable[[Caller], Render]", heading: str = "") -> str:
        try:
            return await memory.read("", unquote(project), 0, work, heading=heading)
        except ToolError as error:
            raise ResourceError(str(error)) from None

    @server.resource("pgrecall://project/{project}/context", mime_type="text/plain")
    async def context(project: str) -> str:
        """A project's top memories, learned summary, open tasks and decisions."""
        return await read(project, _context)

    @server.resource("pgrecall://project/{project}/decisions", mime_type="text/plain")
    async def decisions(project: str) -> str:
        """A project's active decisions."""
        return await read(project, lambda caller: _decisions(caller, "current", 20))

    @server.resource("pgrecall://project/{project}/tasks", mime_type="text/plain")
    async def tasks(project: str) -> str:
        """A project's open tasks."""
        return await read(project, lambda caller: _tasks(caller, "open", 45))

    @server.resource("pgrecall://memories/global", mime_type="text/plain")
    async def global_memories() -> str:
        """The memories that hold in every project."""

        def work(caller: "Caller") -> Render:
            from pgrecall.memory.finding import global_memories

            return global_memories(caller).render

        return await read("", work, "global memories")


def _context(caller: "Caller") -> Render:
    from pgrecall.memory.context import read_context, render_context

    return partial(render_context, read_context(caller))


def _tasks(caller: "Caller", status: str, limit: int) -> Render:
    from pgrecall.memory.tasks import list_tasks, render_tasks

    return partial(render_tasks, *list_tasks(caller, status, limit))


def _decisions(caller: "Caller", status: str, limit: int) -> Render:
    from pgrecall.memory.decisions import list_decisions

    return partial(list_decisions(caller, status, limit).render, nothing="No decisions match.")
