"""What a consolidation would do. A tier names only what changes, so a memory that it overlooks stays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from pgrecall.memory import inputs
from pgrecall.memory.citing import without_repeats
from pgrecall.memory.records import Memory
from pgrecall.memory.summary import Source, still_said
from pgrecall.statements.words import named_entities


@dataclass(frozen=True)
class Merge:
    kept: Memory
    absorbed: tuple[Memory, ...]
    content: str

    @property
    def members(self) -> tuple[Memory, ...]:
        return (self.kept, *self.absorbed)

    @property
    def result(self) -> Memory:
        members = self.members
        texts = dict.fromkeys(text for memory in members for text in (memory.content, *memory.wordings))
        expiries: list[datetime] = [memory.expires_at for memory in members if memory.expires_at]
        return replace(
            self.kept,
            content=self.content,
            wordings=tuple(text for text in texts if text != self.content),
            importance=max(memory.importance for memory in members),
            tags=inputs.merged(*(memory.tags for memory in members)),
            entities=inputs.merged(*(memory.entities for memory in members), named_entities(self.content)),
            citations=tuple(without_repeats(citation for memory in members for citation in memory.citations)),
            times_saved=sum(memory.times_saved for memory in members),
            affirmed_at=max(memory.affirmed_at for memory in members),
            expires_at=max(expiries) if len(expiries) == len(members) else None,
        )


@dataclass(frozen=True)
class Verdict:
    memory: Memory
    reason: str


@dataclass(frozen=True)
class Plan:
    project: str
    tier: str
    memories: tuple[Memory, ...]
    """All the project's current ones, as they were read."""
    merges: tuple[Merge, ...] = ()
    prunes: tuple[Verdict, ...] = ()
    promotions: tuple[Verdict, ...] = ()
    summary: str = ""

    @property
    def removed(self) -> int:
        return len(self.prunes) + sum(len(merge.absorbed) for merge in self.merges)

    @property
    def survivors(self) -> list[Memory]:
        """As they will be, the promoted ones included."""
        results = {merge.kept.id: merge.result for merge in self.merges}
        gone = {memory.id for merge in self.merges for memory in merge.absorbed}
        gone |= {verdict.memory.id for verdict in self.prunes}
        return [results.get(memory.id, memory) for memory in self.memories if memory.id not in gone]


def is_protected(memory: Memory) -> bool:
    return memory.pinned or memory.decision is not None


def without_removed(plan: Plan, others: Iterable[Memory] = ()) -> str:
    """The plan's summary, without what came from the memories that it prunes or makes global, or from `others`."""
    gone = {memory.id: memory for memory in (*(v.memory for v in (*plan.prunes, *plan.promotions)), *others)}
    if not gone:
        return plan.summary
    staying = [memory for memory in plan.survivors if memory.id not in gone]
    return still_said(plan.summary, staying, [Source(memory.content) for memory in gone.values()])
