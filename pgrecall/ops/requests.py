"""All that can be asked for, and the call that carries it. Front ends import only this, so it imports little.

A field holds what JSON can: text, a number, a switch, None, or a tuple of texts. The hooks name theirs in plain JSON.
"""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

from pgrecall.base.environment import acting_for, existing_folder

if TYPE_CHECKING:
    from pgrecall.config import Settings

UNLIMITED = 1 << 40
"""Tokens, for a person's listing."""
USUAL_HITS, MOST_HITS = 10, 100


@dataclass(frozen=True, kw_only=True)
class Request:
    OPERATION: ClassVar[str]
    """`module:function`, imported when it is first asked for."""
    WRITES: ClassVar[bool] = False
    """It runs in one transaction, which records its answer under the call's key. So it may be sent twice."""
    PREPARES: ClassVar[bool] = False
    """It writes, but reads much before it takes any lock, and so may read ahead."""
    READS_AHEAD: ClassVar[bool] = True
    """Not if it must look again at what others have done meanwhile."""
    IS_HEAVY: ClassVar[bool] = False
    """It computes for long, or changes files, so its work is never done in a process that serves others."""
    MAKES_DATABASE: ClassVar[bool] = True
    KINDS: ClassVar[dict[str, type["Request"]]] = {}

    project: str | None = None
    max_tokens: int | None = None
    """None is the setting's."""

    def __init_subclass__(
        cls, operation: str = "", writes: bool = False, heavy: bool = False, makes_database: bool = True
    ) -> None:
        cls.OPERATION = operation if operation.startswith("pgrecall.") else f"pgrecall.ops.{operation}"
        cls.WRITES, cls.IS_HEAVY, cls.MAKES_DATABASE = writes, heavy, makes_database
        Request.KINDS[cls.__name__] = cls

    def __new__(cls, *_: object, **__: object) -> Self:
        with _completing:
            if "__dataclass_fields__" not in vars(cls):
                dataclass(frozen=True)(cls)
        return super().__new__(cls)


_completing = threading.Lock()
R = TypeVar("R", bound=Request)


@dataclass_transform(frozen_default=True)
def declared(kind: type[R]) -> type[R]:
    """A frozen dataclass, which its first instance completes. Making them all took a third of a hook's time."""
    return kind


@dataclass(frozen=True)
class Call:
    request: Request
    cwd: str
    environ: Mapping[str, str] = field(repr=False)
    env_file: Path | None = None
    source: str = "cli"
    """cli, mcp, hook or job. An agent gets its notes inside the text, and hints in terms of tools."""
    as_json: bool = False
    deadline: float | None = None
    """See `Context.deadline`. Processes of one machine share that clock."""
    key: str = field(default_factory=lambda: os.urandom(16).hex())

    def settings(self) -> "Settings":
        """Read afresh each time."""
        from pgrecall.config import load_settings

        with acting_for(self.environ, self.cwd):
            return load_settings(existing_folder(self.cwd), self.env_file)

    def as_message(self) -> dict[str, Any]:
        fields = vars(self) | {"environ": dict(self.environ), "env_file": self.env_file and str(self.env_file)}
        return fields | {"request": [type(self.request).__name__, vars(self.request)]}

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> "Call":
        kind, fields = message["request"]
        given: dict[str, Any] = {k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()}
        env_file = message["env_file"] and Path(message["env_file"])
        return cls(**{**message, "request": Request.KINDS[kind](**given), "env_file": env_file})


@dataclass(frozen=True)
class Answer:
    """A reply, rendered as its call asked."""

    text: str = ""
    fields: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    """Those that are in neither of the above."""
    failure: str | None = None
    """Part of the work could not be done. It is empty if the text says why."""


# Code


@declared
class SearchCode(Request, operation="code:search"):
    query: str
    projects: tuple[str, ...] = ()
    """Each a name, names with commas between them, or `*`."""
    limit: int = USUAL_HITS
    include: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    like: str | None = None


@declared
class MatchLines(Request, operation="code:match_lines"):
    pattern: str
    projects: tuple[str, ...] = ()
    limit: int | None = None
    """None is as many as fit."""
    include: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    is_regex: bool = False
    ignore_case: bool = False
    offset: int = 0


@declared
class FindSymbol(Request, operation="references:symbol"):
    name: str
    projects: tuple[str, ...] = ()
    body: bool = False
    calls: bool = False
    limit: int | None = None
    offset: int = 0


@declared
class FindImpact(Request, operation="references:impact"):
    revision: str = ""
    """A commit or a range. Without one, what is uncommitted or else what is staged."""
    staged: bool = False
    offset: int = 0
    depth: int = 0
    """To which the text names callers and tests. 0 gives the nearest."""


@declared
class DrawMap(Request, operation="code:codebase_map"):
    folder: str = ""


@declared
class SummariseFile(Request, operation="code:file_summary"):
    path: str


@declared
class ListProjects(Request, operation="status:projects"):
    pass


@declared
class ShowStatus(Request, operation="status:status"):
    pass


@declared
class Refresh(Request, operation="status:refresh"):
    pass


# Memories, tasks and decisions


@declared
class SaveMemory(Request, operation="memory:save", writes=True):
    """With `id`, it edits that memory, and None leaves a field as it is."""

    PREPARES = True
    content: str | None = None
    id: str | None = None
    category: str | None = None
    importance: float | None = None
    tags: tuple[str, ...] | None = None
    entities: tuple[str, ...] | None = None
    cite: tuple[str, ...] | None = None
    pinned: bool | None = None
    is_global: bool | None = None
    private: bool | None = None
    supersedes: str | None = None
    expires: str | None = None
    context: str | None = None
    confirm: bool = False
    done: str = "Updated"
    """The word that an edit's reply opens with."""


@declared
class ForgetMemory(Request, operation="memory:forget", writes=True):
    id: str
    reason: str = ""
    restore: bool = False


@declared
class FindMemories(Request, operation="memory:find"):
    query: str = ""
    limit: int = 10
    everywhere: bool = False
    category: str | None = None
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    state: str | None = None


@declared
class ShowMemory(Request, operation="memory:history"):
    id: str


@declared
class ListGlobalMemories(Request, operation="memory:globals_alone"):
    pass


@declared
class CountMemories(Request, operation="memory:statistics"):
    everywhere: bool = False


@declared
class ShowContext(Request, operation="memory:project_context"):
    pass


@declared
class StartConversation(Request, operation="memory:start_context", makes_database=False):
    refreshes: bool = True
    session_id: str = ""
    names_last: bool = True
    """Not for a conversation that is only going on."""


@declared
class SaveTask(Request, operation="memory:task_save", writes=True):
    id: str | None = None
    title: str | None = None
    description: str | None = None
    status: str | None = None
    priority: int | None = None
    note: str | None = None


@declared
class ShowTask(Request, operation="memory:task_show"):
    id: str


@declared
class ListTasks(Request, operation="memory:task_list"):
    status: str | None = None
    limit: int = 30


@declared
class RecordDecision(Request, operation="memory:decision_record", writes=True):
    PREPARES = True
    title: str
    choice: str
    rationale: str = ""
    alternatives: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cite: tuple[str, ...] = ()
    supersedes: str | None = None


@declared
class MarkDecision(Request, operation="memory:decision_mark", writes=True):
    id: str
    status: str


@declared
class ListDecisions(Request, operation="memory:decision_list"):
    status: str | None = None
    limit: int = 20


# Transcripts


@dataclass(frozen=True, kw_only=True)
class AboutSessions(Request):
    agents: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    file: str | None = None
    since: str | None = None
    roles: tuple[str, ...] = ()
    subagents: bool = True
    min_turns: int = 0
    limit: int = 10


@declared
class SearchSessions(AboutSessions, operation="sessions:search"):
    query: str


@declared
class ListSessions(AboutSessions, operation="sessions:listing"):
    offset: int = 0


@declared
class ShowSession(Request, operation="sessions:page"):
    session_id: str
    agent: str | None = None
    offset: int = 0
    limit: int | None = None
    roles: tuple[str, ...] = ()
    only_human: bool = False
    digest: bool = False
    tail: int | None = None


# What bears on the work, from memories, conversations and commits together


@declared
class Recall(Request, operation="recall:recall"):
    text: str


@declared
class Explain(Request, operation="recall:why"):
    target: str


@declared
class RecallForPrompt(Request, operation="recall:for_prompt", makes_database=False):
    prompt: str
    session_id: str


@declared
class RecallForFailure(Request, operation="recall:for_failure", makes_database=False):
    error: str
    session_id: str


@declared
class RecallForFile(Request, operation="recall:for_file", makes_database=False):
    name: str
    start_line: int
    end_line: int
    said: tuple[str, ...]
    """The ids of memories to leave out."""


@declared
class ShowInbox(Request, operation="recall:inbox"):
    pass


@declared
class AnswerInbox(Request, operation="recall:answer_inbox", writes=True):
    ids: tuple[str, ...]
    accepts: bool


# The audit. Its `project` may also be a folder, or `*`.


@dataclass(frozen=True, kw_only=True)
class AboutAudit(Request):
    use_llm: bool = True


@declared
class CountForAudit(AboutAudit, operation="audit:overview"):
    pass


@declared
class ReportAudit(AboutAudit, operation="audit:report", heavy=True):
    verbose: bool = False


@declared
class ScoreText(AboutAudit, operation="audit:score", heavy=True):
    text: str
    kind: str = ""


@declared
class PreviewCleanup(AboutAudit, operation="audit:preview", heavy=True):
    names: tuple[str, ...]
    channel: str
    """Tells askers apart, so that none applies the preview that another was shown."""


@declared
class ApplyCleanup(AboutAudit, operation="audit:apply", heavy=True):
    names: tuple[str, ...]
    channel: str


@declared
class RestoreCleanup(AboutAudit, operation="audit:restore", heavy=True):
    stamp: str | None = None


@declared
class ListCleanups(AboutAudit, operation="audit:cleanups"):
    pass


@declared
class WriteDashboard(AboutAudit, operation="audit:dashboard", heavy=True):
    output: str | None = None
    open_browser: bool = True
    demo: bool = False
