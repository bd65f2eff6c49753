"""Renaming a project, and folding one into another."""

from contextlib import suppress
from dataclasses import dataclass, replace

from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError, InputError, UsageError
from pgrecall.memory.records import utc_now
from pgrecall.memory.scopes import read_scopes, set_summary, writing
from pgrecall.memory.store import all_memories, rewrite_memory
from pgrecall.projects.checkouts import find_checkouts, machine_id
from pgrecall.projects.identity import Project, new_name, project_named, unknown_project

from .binding import rebind
from .garbage import collect_garbage


@dataclass(frozen=True)
class Merged:
    memories: int
    tasks: int
    remains: bool
    """Whether the source is still there, because other people have checkouts of it."""


def rename_project(db: Database, old: str, new: str) -> None:
    with db.transaction():
        db.rows("checkouts.lock_bindings")
        project = _existing(db, old)
        if project_named(db, new):
            raise InputError(f"There already is a project called {new.strip()!r}. To join them, use `project merge`.")
        db.rows("projects.rename", project=project.id, name=new_name(new))


def merge_projects(db: Database, settings: Settings, source_name: str, target_name: str) -> Merged:
    """What can't be rebuilt moves. The source's folders are bound to the target, and indexed on their next use."""
    source, target = _existing(db, source_name), _existing(db, target_name)
    if source.id == target.id:
        raise UsageError("A project can't be merged into itself. Name two different ones.")
    machine, now = machine_id(settings.data_dir), utc_now()
    with writing(db, source.name, target.name) as locked:
        db.rows("database.lift_statement_timeout")
        db.rows("checkouts.lock_bindings")
        memories = all_memories(db, [s for s in read_scopes(db, [source.name]) if s.project], forgotten=True)
        for memory in memories:
            rewrite_memory(db, locked, replace(memory, project=target.name), "moved", now, "The projects were merged.")
        db.rows("projects.hand_over_memories", source=source.id, target=target.id)
        summaries = (locked[project.name].summary for project in (target, source))
        set_summary(db, locked[target.name], "\n".join(dict.fromkeys(filter(None, summaries))))
        set_summary(db, locked[source.name], "")
        tasks = db.value("projects.hand_over", source=source.id, target=target.id)
        db.rows("checkouts.lock_project", project=target.id)
        db.rows("vectors.lock", project=target.id)
        db.rows("vectors.hand_over", source=source.id, target=target.id)
        for checkout in find_checkouts(db, machine, project=source.name):
            rebind(db, machine, checkout, target.id)
        db.rows("checkouts.delete_checkouts", project=source.id)
        with suppress(DatabaseError), db.transaction():  # the record of a consolidation may still need it
            db.rows("projects.drop_empty_scope", scope=locked[source.name].id)
    collect_garbage(db, source.id, None)
    return Merged(len(memories), tasks, project_named(db, source.name) is not None)


def _existing(db: Database, name: str) -> Project:
    if not (project := project_named(db, name)):
        raise unknown_project(db, name)
    return project
