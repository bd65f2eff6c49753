"""Which project each part of a source goes to."""

import os
import re
from collections import Counter
from contextlib import suppress
from itertools import count

from pgrecall.base.text import is_plain, one_line
from pgrecall.memory.caller import Caller
from pgrecall.memory.tasks import tasks_of
from pgrecall.projects.git import GitError
from pgrecall.projects.identity import ensure_project_at, ensure_project_named, unused_name

from .incoming import HERE, Bundle, Destination, Source
from .traces import Traces


def choose_projects(caller: Caller, source: Source, traces: Traces, as_global: bool) -> dict[Destination, str | None]:
    """Makes those that are missing. None is the global scope."""
    chosen: dict[Destination, str | None] = {}
    task_homes = {}
    if any(bundle.tasks for bundle in source.bundles.values()):
        task_homes = {task.id: task.project for task in tasks_of(caller.db, None)[0]}
    # Folders that exist go first, so that their names are not taken by a guess.
    for destination in sorted(source.bundles, key=lambda place: not (place.folder and os.path.isdir(place.folder))):
        bundle = source.bundles[destination]
        if destination.is_global or as_global:
            chosen[destination] = None
        elif caller.named or destination == HERE:
            chosen[destination] = caller.ensure_project()
        else:
            chosen[destination] = (
                _project_of_folder(caller, destination)
                or _earlier_project(destination, bundle, traces, task_homes)
                or _project_by_name(caller, destination, set(chosen.values()))
            )
    return chosen


def _project_of_folder(caller: Caller, destination: Destination) -> str | None:
    if (folder := destination.folder) and os.path.isdir(folder) and is_plain(str(folder)):
        with suppress(GitError, OSError):
            return ensure_project_at(caller.db, caller.settings, folder.resolve(), destination.name).name
    return None


def _earlier_project(
    destination: Destination, bundle: Bundle, traces: Traces, task_homes: dict[str, str]
) -> str | None:
    """Where an earlier run put it. The project may have been renamed since."""
    homes = Counter(trace.project for item in bundle.memories for trace in traces.of(item) if trace.project)
    homes.update(task_homes[task.id] for task in bundle.tasks if task.id in task_homes)
    return destination.name if destination.name in homes else max(homes, key=homes.__getitem__, default=None)


def _project_by_name(caller: Caller, destination: Destination, taken: set[str | None]) -> str:
    """Two projects of one source are never mixed, though they have one name."""
    given = destination.name or re.split(r"[\\/]", str(destination.folder))[-1]
    stem = one_line(given).replace(",", "-").strip().strip("*")[:190] or "project"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    # A folder's last name alone is no reason to join a project that has a folder of its own.
    free = (name for name in names if name not in taken and (destination.name or unused_name(caller.db, name) == name))
    return ensure_project_named(caller.db, next(free)).name
