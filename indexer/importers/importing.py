"""An import from start to end. Its memories are stored in one transaction, so a failure leaves none half done."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.memory.caller import Caller
from pgrecall.memory.claude_folders import MemoryFolder
from pgrecall.memory.scopes import writing
from pgrecall.projects.checkouts import find_checkouts, machine_id

from .cleaning import cleaned_source
from .destinations import choose_projects
from .folders import read_claude_folders
from .incoming import Bundle, Destination, Source
from .outcome import Counts, Outcome
from .planning import plan_import
from .storing import indexed_code, store
from .traces import Traces


def import_claude_folders(
    caller: Caller, folders: Iterable[MemoryFolder], dry_run: bool = False, progress: Progress = SILENT
) -> Outcome:
    """Each into the project of its own real folder, unless the caller names one. Remarks go to `caller.notes`."""
    return import_source(caller, read_claude_folders(folders, known_folders(caller)), dry_run, progress=progress)


def known_folders(caller: Caller) -> list[Path]:
    checkouts = find_checkouts(caller.db, machine_id(caller.settings.data_dir), everything=True)
    return [caller.cwd, *(checkout.folder for checkout in checkouts if checkout.folder)]


def import_source(
    caller: Caller, source: Source, dry_run: bool = False, as_global: bool = False, progress: Progress = SILENT
) -> Outcome:
    db = caller.db
    caller.notes += source.notes
    source = cleaned_source(source, caller.notes)
    items = [item for bundle in source.bundles.values() for item in bundle.memories]
    # A dry run makes the projects too, to learn their names, and then takes them back.
    with db.translated(), db.connection.transaction(force_rollback=True) if dry_run else nullcontext():
        traces = Traces(db, items)
        bundles = _by_project(source, choose_projects(replace(caller), source, traces, as_global))
        code = {project: None if dry_run else indexed_code(caller, project) for project in bundles}
        moved_to = {trace.project for item in items for trace in traces.of(item) if trace.was_global}
        with writing(db, None, *bundles, *moved_to) as locked:
            plans = plan_import(db, bundles, locked)
            ids = {given: stored for plan in plans for given, stored in plan.ids.items()}
            progress.stage("Importing", sum(len(plan.new) + len(plan.changed) for plan in plans), "memories")
            for plan in () if dry_run else plans:
                store(caller, plan, locked, ids | plan.ids, code[plan.project], progress)
    skipped = [*source.skipped, *(skipped for plan in plans for skipped in plan.skipped)]
    return Outcome(source.kind, dry_run, [Counts.of(plan) for plan in plans], skipped)


def _by_project(source: Source, projects: Mapping[Destination, str | None]) -> dict[str | None, Bundle]:
    bundles: dict[str | None, Bundle] = {}
    for destination, bundle in source.bundles.items():
        joined = bundles.setdefault(projects[destination], Bundle())
        joined.memories += bundle.memories
        joined.tasks += bundle.tasks
        joined.summary = "\n\n".join(filter(None, [joined.summary, bundle.summary]))
    return bundles
