"""A scope is a project's shared memories, the reader's private ones in that project, or the reader's global ones."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pgrecall.db.database import Database, Request, Row
from pgrecall.errors import NotFound
from pgrecall.projects.context import Context
from pgrecall.search.terms import TERMS_VERSION


@dataclass(frozen=True)
class MemoryScope:
    id: int
    project: str | None
    summary: str
    last_document: int
    documents: int
    terms: int
    is_shared: bool
    """Teammates can read it. Only such a scope has a summary, and is consolidated."""
    terms_version: int


def read_scopes(db: Database, projects: Iterable[str] = (), everywhere: bool = False) -> list[MemoryScope]:
    """Those that exist of the projects' scopes, by name and each shared one first, and then the global one."""
    return [MemoryScope(*row) for row in db.steady("memories.scopes", projects=list(projects), all=everywhere)]


def scopes_of(context: Context, everywhere: bool = False, beside: bool = False) -> list[MemoryScope]:
    """Those that a request reads: with the projects around and inside its own, and if it asks, those `beside` it."""
    if everywhere:
        return read_scopes(context.db, everywhere=True)
    project = context.project()
    is_from_here = not context.named or (context.relatives() and project and context.is_here(project))
    near = [r.project for r in context.relatives() if beside or not r.is_beside] if is_from_here else []
    return read_scopes(context.db, [project, *near] if project else near)


def own_scopes(context: Context, everywhere: bool = False) -> list[MemoryScope]:
    """Of the request's project alone, and the global one."""
    project = None if everywhere else context.project()
    return read_scopes(context.db, [project] if project else [], everywhere)


@contextmanager
def writing(db: Database, *projects: str | None) -> Iterator[dict[str | None, MemoryScope]]:
    """A transaction in which nobody else changes these projects' memories. It gives their shared scopes.

    None is the global one.
    """
    with db.transaction():
        yield lock_scopes(db, projects)[0]


def lock_scopes(
    db: Database, projects: Iterable[str | None], *then: Request
) -> tuple[dict[str | None, MemoryScope], list[list[Row]]]:
    """What `writing` gives, for a transaction under way, and the rows of some queries that run under the locks."""
    # One order for all writers, so that none waits for another in a circle.
    ordered = sorted(set(projects), key=lambda name: name or "")
    found = db.batch([*(("memories.lock_scope", {"project": name, "shared": bool(name)}) for name in ordered), *then])
    if not all(found[: len(ordered)]):  # a scope's first write
        return {name: _locked(db, name, shared=bool(name)) for name in ordered}, db.batch(then)
    scopes = {name: _with_todays_terms(db, rows[0]) for name, rows in zip(ordered, found, strict=False)}
    return scopes, found[len(ordered) :]


def private_scope(db: Database, locked: MemoryScope) -> MemoryScope:
    """The writer's own counterpart of a scope from `writing`."""
    return _locked(db, locked.project, shared=False) if locked.is_shared else locked


def _locked(db: Database, project: str | None, shared: bool) -> MemoryScope:
    if not (rows := db.rows("memories.lock_scope", project=project, shared=shared)):
        db.rows("memories.add_scope", project=project, shared=shared)
        if not (rows := db.rows("memories.lock_scope", project=project, shared=shared)):
            raise NotFound(f"The project {project!r} was renamed or removed in the meantime. Try again.")
    return _with_todays_terms(db, rows[0])


def _with_todays_terms(db: Database, row: Row) -> MemoryScope:
    if (scope := MemoryScope(*row)).terms_version >= TERMS_VERSION:
        return scope
    from pgrecall.memory.index.postings import rebuild_postings

    return rebuild_postings(db, scope)


def searchable(db: Database, scope: MemoryScope) -> MemoryScope:
    """The scope, with its keyword index rebuilt first if that was made with earlier terms."""
    if scope.terms_version >= TERMS_VERSION or not db.writable:
        return scope
    with db.transaction():
        return _locked(db, scope.project, scope.is_shared)


def set_summary(db: Database, scope: MemoryScope, summary: str) -> None:
    db.rows("memories.set_summary", scope=scope.id, summary=summary)
