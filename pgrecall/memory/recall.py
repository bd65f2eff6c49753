"""Memories as they are given back: checked against the code and the date, and below whatever has replaced them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from pgrecall.errors import DatabaseUnavailable, PgrecallError
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.citations.removals import removed_files
from pgrecall.memory.citations.working_tree import WorkingTree
from pgrecall.memory.index.postings import neighbours
from pgrecall.memory.index.related import relate_memories
from pgrecall.memory.inputs import MOST_LISTED, UnknownId
from pgrecall.memory.records import CATEGORIES, Memory, MemoryRequest, memory_from_json
from pgrecall.memory.scopes import MemoryScope, scopes_of
from pgrecall.memory.store import find_memory, memories_with_ids
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.context import Context
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import existing_project
from pgrecall.projects.nesting import NearbyProject
from pgrecall.statements.claims import claims_in, sentences_in
from pgrecall.statements.lapses import PassedDate, passed_date
from pgrecall.statements.relations import Relation
from pgrecall.statements.subjects import is_about_a_trial
from pgrecall.statements.words import read_statement

DOUBT = 0.5
"""What is left of the score of a memory that is superseded, has lapsed, or whose code has changed."""
TRIAL = 0.8
"""What is left of the score of a note on something temporary, unless the query is about that too."""
STANDING_SHARE = 0.1
"""How much of a search score importance and decay can take away. They break near ties, and hide nothing."""
MOST_EXPLAINED = 10
MOST_COMPARED = 40
LONGEST_COMPARED = 600
"""Characters. Every pair in a reply is compared, and a longer note is rarely outdated as a whole."""


@dataclass(frozen=True)
class CitedCode:
    """What a project's citations were checked against."""

    index: IndexedCode
    folder: Path | None
    encoding: str | None = None
    relative: NearbyProject | None = None
    """If it is not the asker's own project, but one of the same working tree."""


@dataclass(frozen=True)
class Recalled:
    memory: Memory
    score: float = 0
    checks: tuple[Check, ...] = ()
    contradicted_by: str | None = None
    """The id of a newer memory."""
    passed: PassedDate | None = None
    """A date that the text waits for."""
    removed: tuple[str, ...] = ()
    """The files that it names without citing them, and that have gone."""
    code: CitedCode | None = field(default=None, compare=False)

    @property
    def shown_checks(self) -> list[Check]:
        """With paths that open from where the asker is."""
        relative = self.code and self.code.relative
        return [check.with_paths(relative.shown) if relative else check for check in self.checks]

    @property
    def is_stale(self) -> bool:
        return bool(self.removed) or any(check.is_stale for check in self.checks)

    @property
    def has_lapsed(self) -> bool:
        return bool(self.passed and self.passed.ends_the_note)

    @property
    def is_doubted(self) -> bool:
        is_unverified = any(check.state == "unverified" for check in self.checks)
        return bool(self.is_stale or is_unverified or self.passed or self.contradicted_by)


def recall(context: Context, scored: Sequence[tuple[Memory, float]], everywhere: bool = False) -> list[Recalled]:
    """Check each one's citations and dates. Across all projects, only the caller's own is first brought up to date."""
    checks: dict[str, tuple[Check, ...]] = {}
    sources: dict[str | None, CitedCode] = {}
    for project in {memory.project for memory, _ in scored if memory.citations and memory.project}:
        if checkout := _checkout(context, project, refreshed=not everywhere or project == context.project()):
            citing = [memory for memory, _ in scored if memory.project == project]
            folder = _working_folder(context, project, checkout)
            tree = WorkingTree(context, checkout, folder) if folder else None
            code = tree or IndexedCode(context.db, checkout)
            code.read_ahead(citation.path for memory in citing for citation in memory.citations)
            check = tree.check if tree else partial(check_citation, code)
            checks |= {memory.id: tuple(map(check, memory.citations)) for memory in citing}
            sources[project] = CitedCode(code, folder, context.settings.encoding, context.relative(project))
    return [
        Recalled(m, score, checks.get(m.id, ()), passed=passed_date_of(m, context.now), code=sources.get(m.project))
        for m, score in scored
    ]


def with_changes(hits: Sequence[Recalled], most: int = MOST_EXPLAINED) -> list[Recalled]:
    """For those that a reply shows: what happened to their code. Each answer takes a few runs of git."""
    left = iter(range(most))

    def told(check: Check, source: CitedCode) -> Check:
        if not check.is_stale or next(left, None) is None:
            return check
        from pgrecall.memory.citations.explaining import explained

        return explained(check, source.index, source.folder, source.encoding)

    return [replace(h, checks=tuple(told(check, h.code) for check in h.checks)) if h.code else h for h in hits]


def stale_memories(context: Context, scopes: Sequence[MemoryScope], request: MemoryRequest) -> "MemoryPage":
    memories, _ = _top(context, scopes, replace(request, state="current", limit=MOST_LISTED), None, None)
    hits = recall(context, [(memory, memory.standing(context.now)) for memory in memories], request.everywhere)
    checked = (replace(hit, removed=removed) for hit, removed in zip(hits, _removed(context, hits), strict=True))
    stale = [hit for hit in checked if hit.is_stale]
    return MemoryPage(with_changes(stale[: request.limit], MOST_LISTED), len(stale))


def passed_date_of(memory: Memory, now: datetime) -> PassedDate | None:
    if not any(map(str.isdigit, memory.content)):
        return None
    return passed_date(
        claims_in(memory.content), memory.content, memory.affirmed_at.astimezone().date(), now.astimezone().date()
    )


def _checkout(context: Context, project: str, refreshed: bool) -> Checkout | None:
    """Any index of the project will do, since the files on disk are compared with it."""
    try:
        return context.checkout(project, refreshed)
    except DatabaseUnavailable:
        raise
    except PgrecallError as error:
        checkout = any_checkout(context, project)
        if not checkout:
            context.notes.append(f"Citations were not checked. {error}")
        return checkout


def any_checkout(context: Context, project: str) -> Checkout | None:
    found = [
        c for c in find_checkouts(context.db, machine_id(context.settings.data_dir), project=project) if c.complete
    ]
    return max(
        found, key=lambda c: (bool(c.folder and context.cwd.is_relative_to(c.folder)), c.indexed_at), default=None
    )


def folder_of(context: Context, project: str) -> Path | None:
    """Where the project's code is on this machine, indexed or not."""
    return _working_folder(context, project, any_checkout(context, project))


def _working_folder(context: Context, project: str, checkout: Checkout | None) -> Path | None:
    """The checkout's own, unless the caller is in another clone or worktree of the project."""
    if relative := context.relative(project):
        return relative.folder
    root, folder = git.find_root(context.cwd), checkout.folder if checkout else None
    if root and not (folder and folder.is_relative_to(root)):
        is_part = folder and root.is_relative_to(folder) and not git.is_linked_worktree(root)
        here = None if is_part else existing_project(context.db, context.settings, context.cwd, None)
        if here and here.name == project:
            folder = root / (checkout.options.subfolder if checkout else "")
    return folder if folder and folder.is_dir() else None


def in_order(context: Context, found: Sequence[Recalled], request: MemoryRequest) -> list[Recalled]:
    """Search hits, best first."""

    def weighed(hit: Recalled) -> Recalled:
        standing = 1 - STANDING_SHARE * (1 - hit.memory.standing(context.now))
        doubt = DOUBT if hit.is_stale or hit.has_lapsed or hit.memory.superseded_by else 1
        trial = TRIAL if is_about_a_trial(hit.memory.content) and not is_about_a_trial(request.query) else 1
        return replace(hit, score=round((hit.score or 0.01) * standing * doubt * trial, 4))

    ranked = sorted(map(weighed, found), key=lambda hit: (hit.score, hit.memory.affirmed_at), reverse=True)
    is_filtered = request.category or request.tags or request.entities
    ranked = ranked if is_filtered else _with_successors(context, ranked, request.limit)
    return newer_first(ranked, request.query, request.limit)


def _with_successors(context: Context, ranked: list[Recalled], limit: int) -> list[Recalled]:
    """Who finds a superseded memory needs what replaced it, whether or not that matches the query."""
    seen = {hit.memory.id for hit in ranked}
    latest = [hit.memory for hit in ranked[:limit]]
    while wanted := {memory.superseded_by for memory in latest if memory.superseded_by} - seen:
        seen |= wanted
        latest = [*memories_with_ids(context.db, wanted).values()]
        visible = [memory for memory in latest if not (memory.forgotten_at or memory.has_expired(context.now))]
        ranked = ranked + recall(context, [(memory, 0) for memory in visible])
    return ranked


def newer_first(ranked: Sequence[Recalled], query: str = "", limit: int | None = None) -> list[Recalled]:
    """The same order, but a memory that replaces or contradicts another goes just above it."""
    asked = read_statement(query).content
    compared = {hit.memory.id: hit for hit in ranked[:MOST_COMPARED] if len(hit.memory.content) <= LONGEST_COMPARED}
    by_id = {hit.memory.id: hit for hit in ranked}
    placed: dict[str, Recalled] = {}
    visited: set[str] = set()

    def place(hit: Recalled, score: float) -> None:
        if hit.memory.id in visited:
            return
        visited.add(hit.memory.id)
        others = compared.values() if hit.memory.id in compared else ()
        rivals = [(other, kind) for other in others if (kind := contradiction(other, hit))]
        successor = by_id.get(hit.memory.superseded_by or "")
        leading = [
            other for other, kind in rivals if kind is not Relation.DIFFERS or not _singles_out(asked, hit, other)
        ]
        for other in [successor] if successor else leading:
            place(other, score)
        latest = max((other.memory for other, _ in rivals), key=lambda memory: memory.affirmed_at, default=None)
        placed[hit.memory.id] = replace(hit, score=score, contradicted_by=latest.id if latest else None)

    for hit in ranked:
        if limit is None or len(placed) < limit:
            place(hit, hit.score)
    return list(placed.values())[:limit]


def contradiction(newer: Recalled, older: Recalled) -> Relation | None:
    new, old = newer.memory, older.memory
    if new.affirmed_at <= old.affirmed_at or new.superseded_by or old.superseded_by or newer.is_stale:
        return None
    relation = relate_memories(new, old) if new.project == old.project else None
    return relation if relation and relation.is_conflict else None


def _singles_out(asked: frozenset[str], older: Recalled, newer: Recalled) -> bool:
    """Both may hold, so a query for the older one's own value gets the older one."""
    return bool(asked & read_statement(older.memory.content).content - read_statement(newer.memory.content).content)


@dataclass(frozen=True)
class MemoryPage:
    hits: list[Recalled]
    total: int


def ranked_page(
    context: Context,
    scopes: Sequence[MemoryScope],
    request: MemoryRequest,
    decisions: bool | None = None,
    revisit: bool | None = None,
) -> MemoryPage:
    """Without a query: pins first, then by importance after decay.

    `decisions` takes only recorded decisions, newest first, or only the rest.
    """
    is_by_date = decisions or request.state == "forgotten"
    # More than the limit, since a stale or contradicted one will sink.
    wider = request if is_by_date else replace(request, limit=max(request.limit, MOST_COMPARED))
    memories, total = _top(context, scopes, wider, decisions, revisit)
    hits = recall(context, [(memory, memory.standing(context.now)) for memory in memories], request.everywhere)
    if is_by_date:
        return MemoryPage(hits, total)

    def rank(hit: Recalled) -> tuple[bool, bool, float]:
        return (
            bool(hit.memory.superseded_by),
            not hit.memory.pinned,
            -round(hit.score * (DOUBT if hit.is_stale or hit.has_lapsed else 1), 3),
        )

    return MemoryPage(
        sorted(newer_first(sorted(hits, key=rank)), key=lambda hit: rank(hit)[:2])[: request.limit], total
    )


def known_memory(context: Context, given_id: str) -> Memory:
    """Like `find_memory`, but an unknown id gets some valid ones."""
    try:
        return find_memory(context.db, given_id)
    except UnknownId as error:
        memories, total = _top(context, scopes_of(context), MemoryRequest(limit=5), None, None)
        raise error.offering([(memory.short_id, memory.content) for memory in memories], total) from None


def _top(
    context: Context,
    scopes: Sequence[MemoryScope],
    request: MemoryRequest,
    decisions: bool | None,
    revisit: bool | None,
) -> tuple[list[Memory], int]:
    rows = context.db.rows(
        "memories.ranked",
        scopes=[scope.id for scope in scopes],
        now=context.now,
        categories=list(CATEGORIES),
        scales=[float(decay.halved_after_days) for decay in CATEGORIES.values()],
        floors=[float(decay.floor) for decay in CATEGORIES.values()],
        state=request.state or "kept",
        category=request.category,
        tags=list(request.tags),
        entities=list(request.entities),
        decisions=decisions,
        by_date=bool(decisions),
        revisit=revisit,
        limit=request.limit,
    )
    return [memory_from_json(record) for record, _ in rows], rows[0][1] if rows else 0


def with_all_doubts(context: Context, scopes: Sequence[MemoryScope], hits: Sequence[Recalled]) -> list[Recalled]:
    """For what is volunteered: adds what contradicts a hit from outside the reply, and the removed files it names."""
    compared = [gist(hit.memory) for hit in hits]
    near = neighbours(context.db, scopes, [memory.content if memory else "" for memory in compared], context.now)
    gists = {key: gist(other) for key, other in {other.id: other for found in near for other in found}.items()}
    rivals = [
        [m for m in others if older and (newer := gists[m.id]) and contradiction(Recalled(newer), Recalled(older))]
        for older, others in zip(compared, near, strict=True)
    ]
    # One whose own code has changed contradicts nothing.
    stale = {hit.memory.id for hit in recall(context, [(m, 0) for found in rivals for m in found]) if hit.is_stale}
    checked = []
    for hit, found, removed in zip(hits, rivals, _removed(context, hits), strict=True):
        _, latest = max(((m.affirmed_at, m.id) for m in found if m.id not in stale), default=(None, None))
        checked.append(replace(hit, contradicted_by=hit.contradicted_by or latest, removed=removed))
    return checked


def gist(memory: Memory) -> Memory | None:
    """What is compared of it. A long note is slow to compare, and stands or falls with its first sentence."""
    if len(memory.content) <= LONGEST_COMPARED:
        return memory
    lead = next(iter(sentences_in(memory.content[: 2 * LONGEST_COMPARED])), "")
    return replace(memory, content=lead) if 0 < len(lead) <= LONGEST_COMPARED // 2 else None


def _removed(context: Context, hits: Sequence[Recalled]) -> list[tuple[str, ...]]:
    removed: dict[str, tuple[str, ...]] = {}
    for project in {hit.memory.project for hit in hits}:
        own = [hit.memory for hit in hits if hit.memory.project == project]
        if not (folder := project and folder_of(context, project)):
            continue
        try:
            removed |= dict(zip((memory.id for memory in own), removed_files(folder, own, context.now), strict=True))
        except GitError as error:
            context.notes.append(f"The files that memories name were not checked. {error}")

    def is_cited(path: str, hit: Recalled) -> bool:
        """A citation follows its code, and so knows better."""
        return any(f"/{check.citation.path}".endswith(f"/{path}") for check in hit.checks)

    return [tuple(path for path in removed.get(hit.memory.id, ()) if not is_cited(path, hit)) for hit in hits]
