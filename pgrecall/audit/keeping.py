"""What the last report found, kept for as long as all that it was found from stays the same."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from pgrecall import __version__
from pgrecall.audit.records import AuditItem, AuditShelf, audit_folder, digest
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.projects import git
from pgrecall.projects.context import Context
from pgrecall.projects.freshness import stamp_of


def kept(context: Context, shelf: AuditShelf, what: str, sources: object, find: Callable[[], tuple[Any, bool]]) -> Any:
    """`find` gives what JSON can hold, and whether that is complete. What failed is tried again next time."""
    name = digest(context.db.label, context.db.role, shelf.label, what)
    path, key = audit_folder(context.settings) / "findings" / f"{name}.json", digest(_recipe(), sources)
    if (stored := read_json(path)).get("key") == key:
        return stored["found"]
    found, is_complete = find()
    if is_complete:
        write_json(path, {"key": key, "found": found})
    return found


@cache
def _recipe() -> str:
    return digest(__version__, (files("pgrecall.statements") / "opposition.json").read_text("utf-8"))


def state_of(items: Sequence[AuditItem]) -> list[object]:
    return [(item.id, item.fingerprint, item.written_at.timestamp()) for item in items]


def state_of_repository(root: Path) -> object:
    """Its commits, and each file that differs from them. One that git can't tell of is never the same twice."""
    with suppress(git.GitError):
        if (filters_off := git.filters_off(root)) is not None:
            options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
            entries = os.fsdecode(git.run_git(root, "status", *options, config=filters_off).stdout).split("\0")[:-1]
            commits = git.run_git(root, "rev-parse", "--is-shallow-repository", "--all").stdout.decode()
            return git.head(root), commits, [(entry, _stamp(root / entry[3:])) for entry in entries]
    return os.urandom(16).hex()


def _stamp(path: Path) -> str:
    with suppress(OSError):
        return stamp_of(os.lstat(path))
    return ""
