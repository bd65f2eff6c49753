"""What a consolidation would do, and what is kept of its preview so that `--apply` does what was shown.

A tier names only what changes, so a memory that it overlooks stays.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any

from pgrecall.base.text import shorten
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.config import Settings
from pgrecall.memory import inputs
from pgrecall.memory.citations.citing import without_repeats
from pgrecall.memory.records import SHORT_ID, Memory
from pgrecall.memory.summary import SourceText, still_said
from pgrecall.projects.context import Context
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.sameness import sameness_key
from pgrecall.statements.words import Statement, named_entities, overlap, read_statement

_RELATED_OVERLAP = 0.4
_MOST_PER_WORD = 40
_FEW = 3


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
class PlannedStep:
    memory: Memory
    reason: str


@dataclass(frozen=True)
class ReflectionPlan:
    project: str
    tier: str
    memories: tuple[Memory, ...]
    """All the project's current ones, as they were read."""
    merges: tuple[Merge, ...] = ()
    prunes: tuple[PlannedStep, ...] = ()
    promotions: tuple[PlannedStep, ...] = ()
    summary: str = ""

    @property
    def removed(self) -> int:
        return len(self.prunes) + sum(len(merge.absorbed) for merge in self.merges)

    @property
    def survivors(self) -> list[Memory]:
        """As they will be, the promoted ones included."""
        results = {merge.kept.id: merge.result for merge in self.merges}
        gone = {memory.id for merge in self.merges for memory in merge.absorbed}
        gone |= {step.memory.id for step in self.prunes}
        return [results.get(memory.id, memory) for memory in self.memories if memory.id not in gone]


def is_protected(memory: Memory) -> bool:
    return memory.pinned or memory.decision is not None


def without_removed(plan: ReflectionPlan, others: Iterable[Memory] = ()) -> str:
    """The plan's summary, without what came from the memories that it prunes or makes global, or from `others`."""
    gone = {memory.id: memory for memory in (*(v.memory for v in (*plan.prunes, *plan.promotions)), *others)}
    if not gone:
        return plan.summary
    staying = [memory for memory in plan.survivors if memory.id not in gone]
    return still_said(plan.summary, staying, [SourceText(memory.content) for memory in gone.values()])


class PreviewReplies:
    """The model's replies. One is reused only for the very same question."""

    def __init__(self, settings: Settings, project: str) -> None:
        self._path = settings.data_dir / f"reflect-preview-{_key(project)}.json"
        self._earlier: dict[str, dict[str, Any]] = read_json(self._path)
        self._latest: dict[str, dict[str, Any]] = {}

    def get(self, question: object) -> dict[str, Any] | None:
        return self._earlier.get(_key(question))

    def put(self, question: object, reply: dict[str, Any]) -> None:
        self._latest[_key(question)] = reply

    def save(self) -> None:
        if self._latest:
            write_json(self._path, self._latest)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def record_preview(context: Context, plan: ReflectionPlan) -> None:
    write_json(_shown_path(context, plan), {"steps": _steps(plan)})


def close_preview(context: Context, applied: ReflectionPlan) -> None:
    """A save since the preview, or a model that has come back, makes another plan."""
    done, path = _steps(applied), _shown_path(context, applied)
    previewed = read_json(path).get("steps", done)
    if unseen := [memory_id[:SHORT_ID] for memory_id, step in done.items() if previewed.get(memory_id) != step]:
        context.notes.append(f"The last preview did not show what was done to {shorten(', '.join(unseen), 200)}.")
    path.unlink(missing_ok=True)
    PreviewReplies(context.settings, applied.project).discard()


def _steps(plan: ReflectionPlan) -> dict[str, str]:
    """For each memory that leaves the project, where it goes."""
    steps = {memory.id: _key(merge.content) for merge in plan.merges for memory in merge.absorbed}
    steps |= {step.memory.id: "pruned" for step in plan.prunes}
    return steps | {step.memory.id: "global" for step in plan.promotions}


def _shown_path(context: Context, plan: ReflectionPlan) -> Path:
    return context.settings.data_dir / f"reflect-shown-{_key([context.db.label, plan.project])}.json"


def _key(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]


def find_merges(memories: Sequence[Memory]) -> list[Merge]:
    """The fullest wording survives, and of equals the oldest. Each that it absorbs repeats it directly."""
    alike: dict[tuple[str, ...], list[list[Memory]]] = defaultdict(list)
    for memory in sorted(memories, key=_fullest_first):
        groups = alike[sameness_key(memory.content)]
        if home := next((g for g in groups if relate(memory.content, g[0].content) is Relation.REPEATS), None):
            home.append(memory)
        else:
            groups.append([memory])
    return [Merge(kept, tuple(rest), kept.content) for kept, *rest in chain.from_iterable(alike.values()) if rest]


def _fullest_first(memory: Memory) -> tuple[int, bool, datetime]:
    return -len(read_statement(memory.content).content), memory.content.islower(), memory.created_at


def by_topic(memories: Sequence[Memory]) -> list[Memory]:
    """Ordered so that those alike are neighbours, and so come into one batch."""
    topics: list[int] = []
    for place, earlier in enumerate(_alike([read_statement(m.content) for m in memories])):
        topics.append(topics[earlier[0]] if earlier else place)
    return [memories[place] for place in sorted(range(len(memories)), key=topics.__getitem__)]


def _alike(statements: Sequence[Statement]) -> Iterator[list[int]]:
    """For each, the earlier ones with enough content words in common, closest first."""
    frequency = Counter(word for statement in statements for word in statement.content)
    holders: dict[str, list[int]] = defaultdict(list)
    for place, statement in enumerate(statements):
        words = statement.content
        # Two sets that overlap this much must share a few of their rarest words.
        needed = ceil(len(words) * _RELATED_OVERLAP / (2 - _RELATED_OVERLAP) - 1e-9)
        rarest = sorted(words, key=lambda word: (frequency[word], word))[: len(words) - needed + _FEW]
        hits = Counter(chain.from_iterable(holders[word][-_MOST_PER_WORD:] for word in rarest))
        least = min(needed, _FEW)
        candidates = [other for other, count in hits.items() if count >= least]
        shares = {other: overlap(statement, statements[other]) for other in sorted(candidates)}
        yield sorted((other for other in shares if shares[other] >= _RELATED_OVERLAP), key=lambda other: -shares[other])
        for word in rarest:
            holders[word].append(place)
