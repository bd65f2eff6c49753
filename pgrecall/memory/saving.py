"""Saving a memory: it is added, or it strengthens the one that it restates, and the reply says what it contradicts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal

from pgrecall.db.together import together
from pgrecall.errors import DatabaseUnavailable, InputError, NotFound, PgrecallError, UsageError
from pgrecall.memory import inputs
from pgrecall.memory.citations.checks import cited_afresh, vouching_too
from pgrecall.memory.citations.citing import (
    cite,
    cite_unindexed,
    look_ahead,
    may_name_code,
    mentioned_in,
    path_mentions,
    split_citation,
    without_repeats,
)
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.citations.working_tree import as_on_disk
from pgrecall.memory.index.related import Related, candidates_for, related_among
from pgrecall.memory.inputs import MOST_LABELS
from pgrecall.memory.recall import folder_of, known_memory
from pgrecall.memory.records import Citation, Decision, Memory
from pgrecall.memory.scopes import MemoryScope, lock_scopes, read_scopes, scopes_of
from pgrecall.memory.store import add_first_memory, find_memory, restated_among, restated_by, restating, rewrite_memory
from pgrecall.projects.context import Context
from pgrecall.projects.nesting import NearbyProject
from pgrecall.statements.words import named_entities

STRENGTHENING = 0.2
"""The share of the way to 1 that importance moves with each restatement."""
MOST_RELATED = 3


@dataclass(frozen=True)
class MemoryDraft:
    content: str
    category: str | None = None
    importance: float | None = None
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    cite: tuple[str, ...] = ()
    pinned: bool = False
    is_global: bool = False
    supersedes: str | None = None
    expires: str | None = None
    context: str = ""
    """Where it came from, in the saver's words."""
    decision: Decision | None = None


@dataclass(frozen=True)
class Saved:
    memory: Memory
    outcome: Literal["created", "strengthened"]
    conflicts: list[Related]
    duplicates: list[Related]
    superseded: Memory | None
    cites: list[str]
    """With paths that open from where the saver is."""


def save_memory(context: Context, draft: MemoryDraft) -> Saved:
    memory = _checked(context, draft)
    # Before the write, so that a failure here can't leave a save that is stored but not acknowledged.
    with context.db.interlude():
        replaced = known_memory(context, draft.supersedes) if draft.supersedes else None
        project = None if draft.is_global else _home_of(context, memory.content, draft.cite) or context.ensure_project()
        memory = replace(memory, project=project, private=bool(replaced and replaced.private))
        memory, renewed, related = _placed(context, memory, draft.cite)

    with context.db.transaction():
        projects = project, replaced.project if replaced else project
        locked, (alike,) = lock_scopes(context.db, projects, restating(memory, context.now))
        if earlier := restated_among(alike, memory):
            added_since = tuple(citation for citation in earlier.citations if citation not in renewed)
            stronger = _strengthened(replace(earlier, citations=added_since), memory, draft)
            if memory.expires_at and stronger.expires_at != memory.expires_at:
                context.notes.append("It was saved before to last longer, and still does. Edit it to set the expiry.")
            memory = rewrite_memory(context.db, locked, stronger, "restated", context.now)
        else:
            memory = add_first_memory(context.db, locked[project], memory)
        if replaced:
            replaced = supersede(context, locked, replaced.id, memory)
    others = [item for item in related if item.memory.id not in (memory.id, replaced and replaced.id)]
    conflicts = [item for item in others if item.relation.is_conflict][:MOST_RELATED]
    duplicates = [item for item in others if not item.relation.is_conflict][:MOST_RELATED]
    relative = context.relative(project)
    cites = [str(replace(cited, path=relative.shown(cited.path)) if relative else cited) for cited in memory.citations]
    return Saved(memory, "strengthened" if earlier else "created", conflicts, duplicates, replaced, cites)


def _placed(
    context: Context, memory: Memory, given: Sequence[str]
) -> tuple[Memory, tuple[Citation, ...], list[Related]]:
    """With its citations; those of the memory that it restates, and so confirms; and the memories that it bears on."""
    db, project = context.db, memory.project
    near = [scope.project for scope in scopes_of(context) if scope.project]
    scopes = read_scopes(db, [*dict.fromkeys([project, *near])] if project else [])
    cited = _Citing(context, project, memory.content, given)
    known, candidates, citations = together(
        db,
        partial(restated_by, db, memory, context.now),
        partial(candidates_for, db, scopes, memory, context.now),
        cited,
    )
    if renewed := known.citations if known else ():
        citations = cited(renewed)
    memory = replace(memory, citations=citations)
    return memory, renewed, related_among(candidates, memory)


def _home_of(context: Context, text: str, given: Sequence[str]) -> str | None:
    """Where only sub-projects are indexed, the one that holds all the code that the memory is about."""
    if context.named or not (given or may_name_code(text)):
        return None
    homes = set()
    for part in context.subprojects():
        with suppress(NotFound, InputError):  # it is another's, or the save will say what is wrong with it
            code = IndexedCode(context.db, context.checkout(part.project))
            if [cite(code, each, context.cwd) for each in given] or mentioned_in(code, _paths_within(part, text)):
                homes.add(part.project)
    paths = [context.cwd / split_citation(each)[0] for each in given]
    home = context.relative(homes.pop()) if len(homes) == 1 else None
    return home.project if home and all(p.is_relative_to(home.folder) or not p.exists() for p in paths) else None


def _paths_within(part: NearbyProject, text: str) -> str:
    """Without the paths that are some other folder's files, though the sub-project may have one of that name."""
    for path in path_mentions(text):
        if (part.base / path).exists() and not (part.base / path).is_relative_to(part.folder):
            text = text.replace(path, "")
    return text


def supersede(context: Context, locked: Mapping[str | None, MemoryScope], old_id: str, successor: Memory) -> Memory:
    old = find_memory(context.db, old_id)
    if old.id == successor.id:
        raise InputError(f"{old.short_id} can't supersede itself: the text says the same. Say what has changed.")
    if successor.superseded_by or successor.forgotten_at:
        raise InputError(f"{successor.short_id} is itself superseded or forgotten. Restore it first.")
    if successor.project and not old.project:
        raise InputError(
            f"{old.short_id} is global, and superseding it would hide it in every project. "
            "Keep both, or supersede it with a global memory."
        )
    is_near = all(
        name and (context.relative(name) or context.is_here(name)) for name in (old.project, successor.project)
    )
    if successor.project not in (old.project, None) and not is_near:
        raise InputError(f"{old.short_id} belongs to {old.project}. Supersede it from that project.")
    if (
        old.project
        and not old.private
        and old.author != context.db.role
        and (successor.private or not successor.project)
    ):
        raise InputError(
            f"{old.short_id} was saved by {old.author}, who can't read what would replace it. "
            "Supersede it with a memory that the project shares."
        )
    return rewrite_memory(context.db, locked, replace(old, superseded_by=successor.id), "superseded", context.now)


def _checked(context: Context, draft: MemoryDraft) -> Memory:
    notes, now = context.notes, context.now
    content = inputs.checked_text(draft.content, "memory", notes)
    origin = inputs.checked_text(draft.context, "context", notes, required=False)
    return Memory(
        content,
        project=None,
        category=inputs.checked_category(draft.category or Memory.category),
        importance=Memory.importance if draft.importance is None else inputs.checked_importance(draft.importance),
        tags=inputs.checked_list(draft.tags, "tag", notes),
        entities=inputs.merged(inputs.checked_list(draft.entities, "entity", notes), named_entities(content)),
        pinned=draft.pinned,
        decision=draft.decision,
        source=context.source,
        provenance={"context": origin} if origin else {},
        created_at=now,
        updated_at=now,
        affirmed_at=now,
        expires_at=inputs.parse_expiry(draft.expires, now) if draft.expires else None,
    )


def _strengthened(earlier: Memory, again: Memory, draft: MemoryDraft) -> Memory:
    importance = max(earlier.importance, draft.importance or 0)
    is_new_wording = again.content not in (earlier.content, *earlier.wordings)
    return replace(
        earlier,
        category=again.category if draft.category else earlier.category,
        importance=round(importance + STRENGTHENING * (1 - importance), 3),
        wordings=(*earlier.wordings, again.content) if is_new_wording else earlier.wordings,
        tags=inputs.merged(earlier.tags, again.tags),
        entities=inputs.merged(earlier.entities, again.entities),
        citations=tuple(without_repeats([*again.citations, *earlier.citations])),
        provenance={**earlier.provenance, **again.provenance},
        pinned=earlier.pinned or again.pinned,
        times_saved=earlier.times_saved + 1,
        affirmed_at=again.affirmed_at,
        expires_at=_later(earlier.expires_at, again.expires_at),
    )


def _later(one: datetime | None, other: datetime | None) -> datetime | None:
    """None is never."""
    return max(one, other) if one and other else None


def citations_for(
    context: Context, project: str | None, text: str, given: Sequence[str] = (), earlier: Sequence[Citation] = ()
) -> tuple[Citation, ...]:
    """What is given, what the text names, and the earlier ones, all as the code is now."""
    return _Citing(context, project, text, given)(earlier)


class _Citing:
    """The index is brought up to date and read once, though the earlier citations may be known only later."""

    def __init__(self, context: Context, project: str | None, text: str, given: Sequence[str]) -> None:
        if len(given) > MOST_LABELS:
            raise UsageError(f"There are {len(given):,} citations, and the limit is {MOST_LABELS}. Give fewer.")
        if project is None and given:
            raise UsageError("A global memory can't cite one project's code. Save it in the project, or cite nothing.")
        self._context, self._project, self._text, self._given = context, project, text, given
        self._code: IndexedCode | PgrecallError | None = None
        # A mere mention is no reason to index a repository.
        if project and (given or (may_name_code(text) and context.is_indexed(project))):
            self._code = self._index(project)

    def __call__(self, earlier: Sequence[Citation] = ()) -> tuple[Citation, ...]:
        context, given = self._context, self._given
        if self._project and earlier and not self._code:
            self._code = self._index(self._project)
        if not (self._project and (code := self._code)):
            return tuple(earlier)
        if isinstance(code, PgrecallError):
            if given or earlier:
                context.notes.append(f"Citations are kept as given, until the memory is confirmed. {code}")
            folder, cited = folder_of(context, self._project), map(cite_unindexed, given)
            fresh = [as_on_disk(each, folder, context.settings.encoding) if folder else each for each in cited]
            return tuple(without_repeats([*fresh, *earlier]))
        look_ahead(code, given, self._text, context.cwd)
        renewed = cited_afresh(code, earlier)
        explicit = still_vouching([cite(code, citation, context.cwd) for citation in given], renewed)
        return tuple(without_repeats([*explicit, *renewed, *mentioned_in(code, self._text)]))

    def _index(self, project: str) -> IndexedCode | PgrecallError:
        try:
            return IndexedCode(self._context.db, self._context.checkout(project))
        except DatabaseUnavailable:
            raise
        except PgrecallError as error:
            return error


def still_vouching(fresh: Sequence[Citation], earlier: Sequence[Citation]) -> tuple[Citation, ...]:
    """To cite a thing again takes back nothing that was said of its other versions."""
    known = {str(citation): citation for citation in earlier}
    return tuple(vouching_too(citation, known.get(str(citation), citation)) for citation in fresh)
