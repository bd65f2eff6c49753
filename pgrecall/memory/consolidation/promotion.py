"""Which memories hold in every project, and which may never be made global, whoever proposes it."""

import re
from collections.abc import Iterable, Sequence

from pgrecall.base.redaction import REDACTED
from pgrecall.memory.citations.citing import path_mentions
from pgrecall.memory.consolidation.plan import PlannedStep, ReflectionPlan, is_protected
from pgrecall.memory.index.related import related_to
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import MemoryScope, own_scopes
from pgrecall.projects.context import Context
from pgrecall.statements.sameness import restatement_digest, restates
from pgrecall.statements.words import read_statement

_PROJECTS = r"(?:projects?|repos?|repositor(?:y|ies)|codebases?)"
_EVERYWHERE = re.compile(
    rf"\b(?:(?:all|every|any) (?:of )?(?:my |our )?{_PROJECTS}|across (?:my |our )?{_PROJECTS}"
    rf"|(?:regardless of|whatever) (?:the )?{_PROJECTS})(?=[,.:;!)]|$| (?:I|we|use|uses|must|should|gets?)\b)"
    r"|所有(?:项目|仓库)",
    re.IGNORECASE | re.MULTILINE,
)
_SECRET_LIKE = re.compile(
    r"(?<![a-z])(?:pass(?:word|wd|phrase)|secret|credential|token|(?:api|ssh|access|private|signing)[ _-]?key)"
    rf"s?(?![a-z])|密码|密钥|{re.escape(REDACTED)}",
    re.IGNORECASE,
)
_LOCAL = re.compile(
    rf"\b(?:this|the current) (?:{_PROJECTS}|monorepo|service|app|workspace)\b|(?:本|这个)(?:项目|仓库)"
    r"|://|\b\d{1,3}(?:\.\d{1,3}){3}\b|\w@\w|\.(?:internal|local|lan)\b",
    re.IGNORECASE,
)
_HABITS = ("preference", "convention")


def proposed_locally(context: Context, scope: MemoryScope, memories: Sequence[Memory]) -> list[PlannedStep]:
    """Those that say so, and habits that the user has also saved in other projects."""
    habits = {memory.id: restatement_digest(memory.content) for memory in memories if memory.category in _HABITS}
    held = context.db.rows("reflections.held_elsewhere", scope=scope.id, digests=[*habits.values()], now=context.now)
    proposals = []
    for memory in memories:
        alike = ((other, text) for digest, other, text in held if digest == habits.get(memory.id))
        holders = {other for other, text in alike if restates(text, memory.content)}
        if _speaks_of_all(memory.content):
            proposals.append(PlannedStep(memory, "it says that it holds in every project"))
        elif len(holders) >= (1 if memory.category == "preference" else 2):
            proposals.append(PlannedStep(memory, "you have saved the same in other projects"))
    return [proposal for proposal in proposals if not is_protected(proposal.memory)]


def permitted(context: Context, plan: ReflectionPlan, proposals: Iterable[PlannedStep]) -> tuple[PlannedStep, ...]:
    """A note gives the reason for each that is refused."""
    is_shared = any(memory.author != context.db.role for memory in plan.memories)
    global_scopes = [scope for scope in own_scopes(context) if not scope.project]
    allowed = []
    for proposal in proposals:
        memory = proposal.memory
        # Global memories are one person's.
        obstacle = "your teammates would lose it" if is_shared else _obstacle(memory, plan.project)
        if not obstacle and (related := related_to(context.db, global_scopes, memory, context.now)):
            obstacle = f"the global {related[0].memory.short_id} {related[0].relation.value}"
        if obstacle:
            context.notes.append(f"{memory.short_id} is not made global: {obstacle}.")
        else:
            allowed.append(proposal)
    return tuple(allowed)


def _speaks_of_all(text: str) -> bool:
    """Not in passing, far into a long note, and not as in "doesn't hold for all projects"."""
    if not (cue := _EVERYWHERE.search(text[:400])):
        return False
    clause = re.split(r"[,.;:\n]", text[: cue.start()])[-1]
    return not (read_statement(clause).negations and not re.match(r"\s*(?:never|do ?n.?t|avoid)", clause, re.I))


def _obstacle(memory: Memory, project: str) -> str | None:
    text = "\n".join((memory.content, *memory.wordings))
    if _SECRET_LIKE.search(text):
        return "it speaks of a secret"
    names_project = re.search(rf"(?<!\w){re.escape(project)}(?!\w)", text, re.IGNORECASE)
    if memory.citations or names_project or _LOCAL.search(text) or any("/" in path for path in path_mentions(text)):
        return "it names this project, its code or a host"
    return None
