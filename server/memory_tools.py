"""The memory toolset."""

from typing import Annotated

from pydantic import Field

from pgrecall.errors import InputError
from pgrecall.memory.records import CATEGORIES
from pgrecall.ops import requests

from .arguments import (
    DecisionStatus,
    DescribedTokens,
    Importance,
    Names,
    NewTaskStatus,
    Priority,
    Project,
    Prose,
    TaskStatus,
    Text,
    Texts,
    Tokens,
)
from .tools import REMOVES, SAVES, Toolset

Cite = Annotated[Names | None, Field(description="The code it is about: path or path:Symbol.")]
Supersedes = Annotated[Text, Field(description="Id of the one it replaces, which stays as history.")]
_MOST_MEMORIES = 500

TOOLSET = Toolset(
    "Memory lasts across conversations. Call project_context first unless a hook has shown it, and recall "
    "before working something out again.\n"
    "Call memory_save at once when the user corrects you or states a preference, or when you find a trap, a "
    "convention, a design insight or a dependency constraint. One fact in 1-3 sentences, with its reason; cite the "
    "code it is about. Importance: 1 for prohibitions and security, 0.8 architecture, 0.6 patterns, 0.4 minor. Don't "
    "save passing debug state, secrets, or what the code, git or CLAUDE.md already says.\n"
    "Use decision_record when options were weighed, and task_save for work left unfinished.\n"
    "If a save reports a conflict, supersede the outdated memory. If one is STALE, check the code, then confirm or "
    "edit it."
)


@TOOLSET.tool(loaded_first=True)
def recall(
    query: Annotated[Prose, Field(description="The task, bug or error, in words.")] = "",
    target: Annotated[Text, Field(description="Or code to explain: path, name or path:name.")] = "",
    project: Text = "",
    max_tokens: Tokens = 0,
) -> requests.Request:
    """What was decided earlier, from memories, past conversations and commits, which grep can't see. Use it before
    changing behaviour whose reason you don't know."""
    if bool(query.strip()) == bool(target.strip()):
        raise InputError("Give one of `query`, a task in words, and `target`, a file or definition.")
    if target.strip():
        return requests.Explain(target, project=project, max_tokens=max_tokens)
    return requests.Recall(query, project=project, max_tokens=max_tokens)


@TOOLSET.tool(SAVES, loaded_first=True)
def memory_save(
    content: Text = "",
    category: Annotated[Text, Field(description=f"{', '.join(CATEGORIES)}. Default fact.")] = "",
    importance: Annotated[Importance | None, Field(description="0 to 1. Default 0.7.")] = None,
    cite: Cite = None,
    tags: Names | None = None,
    entities: Names | None = None,
    pinned: Annotated[bool | None, Field(description="First in the context; never consolidated.")] = None,
    scope: Annotated[Text, Field(description="project (default), or global for all projects.")] = "",
    supersedes: Supersedes = "",
    expires: Annotated[Text, Field(description="30d, an ISO date, or never (default).")] = "",
    context: Annotated[Text, Field(description="Where it came from.")] = "",
    id: Annotated[Text, Field(description="Edit this memory: only what you give changes.")] = "",
    confirm: Annotated[bool, Field(description="With id: it still holds of the changed code.")] = False,
    project: Project = "",
) -> requests.Request:
    """Save a correction, trap or convention for later conversations. With id: edit, pin or confirm one."""
    if (scope := scope.strip().lower()) not in ("", "project", "global"):
        raise InputError(f"{scope[:60]!r} is not a scope. Use one of: project, global.")
    return requests.SaveMemory(
        content or None,
        id or None,
        category or None,
        importance,
        tags,
        entities,
        cite,
        pinned,
        is_global=scope == "global" if scope else None,
        supersedes=supersedes or None,
        expires=expires or None,
        context=context or None,
        confirm=confirm,
        project=project,
    )


@TOOLSET.tool()
def memory_search(
    query: Annotated[Prose, Field(description='Words, a "phrase", or an id for one whole. Empty: list.')] = "",
    project: Annotated[Text, Field(description="Default: the current one, with the globals. All: *.")] = "",
    category: Text = "",
    tags: Names = (),
    entities: Names = (),
    state: Annotated[Text, Field(description="To list: stale, superseded or forgotten.")] = "",
    limit: int = 10,
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """Find saved memories, decisions and tasks by keyword and meaning."""
    everywhere, filters = project.strip() == "*", (category or None, tags, entities, state or None)
    named = None if everywhere else project
    return requests.FindMemories(
        query, min(limit, _MOST_MEMORIES), everywhere, *filters, project=named, max_tokens=max_tokens
    )


@TOOLSET.tool(REMOVES)
def memory_forget(id: Text, reason: Prose = "", restore: bool = False, project: Project = "") -> requests.Request:
    """Hide a memory or decision, or with `restore` bring back a forgotten or superseded one."""
    return requests.ForgetMemory(id, reason, restore, project=project)


@TOOLSET.tool()
def project_context(project: Project = "", max_tokens: DescribedTokens = 0) -> requests.Request:
    """What to know before starting: top memories, the learned summary, open tasks, decisions and globals."""
    return requests.ShowContext(project=project, max_tokens=max_tokens)


@TOOLSET.tool(SAVES)
def task_save(
    title: Text = "",
    description: Prose | None = None,
    status: Annotated[NewTaskStatus, Field(description="pending, active, blocked or done.")] = "",
    priority: Annotated[Priority | None, Field(description="0 (urgent) to 4. Default 2.")] = None,
    notes: Annotated[Prose, Field(description="Added to the earlier notes.")] = "",
    id: Text = "",
    project: Project = "",
) -> requests.Request:
    """Add a task, or update one by id."""
    return requests.SaveTask(id, title or None, description, status or None, priority, notes or None, project=project)


@TOOLSET.tool()
def task_list(
    status: Annotated[TaskStatus, Field(description="A status, or all. Default: the open ones.")] = "",
    limit: int = 30,
    project: Project = "",
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """The project's tasks, by status and priority."""
    return requests.ListTasks(status, limit, project=project, max_tokens=max_tokens)


@TOOLSET.tool(SAVES)
def decision_record(
    title: Text,
    decision: Text,
    rationale: Prose = "",
    alternatives: Texts = (),
    cite: Cite = None,
    tags: Names = (),
    supersedes: Supersedes = "",
    project: Project = "",
) -> requests.Request:
    """Record a choice, why it was made, and what was turned down."""
    return requests.RecordDecision(
        title, decision, rationale, alternatives, tags, cite or (), supersedes or None, project=project
    )


@TOOLSET.tool()
def decision_list(
    status: Annotated[DecisionStatus, Field(description="active, revisit or superseded. Default: all.")] = "",
    limit: int = 20,
    project: Project = "",
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """Recorded decisions with their rationale, newest first."""
    return requests.ListDecisions(status, limit, project=project, max_tokens=max_tokens)
