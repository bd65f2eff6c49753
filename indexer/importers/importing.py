"""An import from start to end. Its memories are stored in one transaction, so a failure leaves none half done."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace

from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import one_line, plural
from pgrecall.errors import InputError, NotFound
from pgrecall.memory import inputs
from pgrecall.memory.citations.citing import cite, cite_unindexed, mentioned_in, without_repeats
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.files.note_files import Skipped
from pgrecall.memory.records import Citation, Memory
from pgrecall.memory.scopes import MemoryScope, set_summary, writing
from pgrecall.memory.store import add_events, add_memories, events_of, memories_with_ids, rewrite_memory
from pgrecall.memory.tasks import put_task
from pgrecall.projects.context import Context
from pgrecall.statements.words import named_entities

from .incoming import Bundle, Destination, ImportSource, Incoming, cleaned_source, digest_of
from .planning import REIMPORTED, ImportPlan, Traces, choose_projects, plan_import

_BATCH = 1_024
_TOTALS = ("imported", "updated", "unchanged", "tasks")


@dataclass(frozen=True)
class Counts:
    project: str | None
    """None for the global memories."""
    imported: int
    """New memories, with the decisions and forgotten ones among them."""
    decisions: int
    forgotten: int
    updated: int
    unchanged: int
    tasks: int
    summary: bool

    @classmethod
    def of(cls, plan: ImportPlan) -> "Counts":
        new = [item.memory for item in plan.new]
        return cls(
            plan.project,
            imported=len(new),
            decisions=sum(memory.decision is not None for memory in new),
            forgotten=sum(memory.forgotten_at is not None for memory in new),
            updated=len(plan.changed),
            unchanged=plan.unchanged,
            tasks=len(plan.tasks),
            summary=bool(plan.summary),
        )

    def __str__(self) -> str:
        among = {plural(self.decisions, "decision"): self.decisions, f"{self.forgotten:,} forgotten": self.forgotten}
        kinds = ", ".join(label for label, number in among.items() if number)
        parts = {
            f"{self.imported:,} new" + (f" ({kinds})" if kinds else ""): True,
            f"{self.updated:,} updated": self.updated,
            f"{self.unchanged:,} already there": self.unchanged,
            plural(self.tasks, "task"): self.tasks,
            "the learned summary": self.summary,
        }
        return f"{self.project or 'global'}: " + ", ".join(label for label, applies in parts.items() if applies)


@dataclass(frozen=True)
class ImportReport:
    source: str
    dry_run: bool
    projects: Sequence[Counts]
    skipped: Sequence[Skipped]

    @property
    def imported(self) -> int:
        return sum(counts.imported for counts in self.projects)

    def as_json(self) -> dict[str, object]:
        projects = [asdict(counts) for counts in self.projects]
        totals = {name: sum(counts[name] for counts in projects) for name in _TOTALS}
        skipped = [{"path": path, "reason": reason} for path, reason, _ in self.skipped]
        return {"source": self.source, "dry_run": self.dry_run, **totals, "projects": projects, "skipped": skipped}

    def __str__(self) -> str:
        done = "Would import" if self.dry_run else "Imported"
        memories = f"{self.imported:,} {'memory' if self.imported == 1 else 'memories'}"
        lines = [f"Skipped {path}: {reason}" for path, reason, _ in self.skipped]
        lines += [f"{done} {memories} ({self.source}).", *(f"  {counts}" for counts in self.projects)]
        return "\n".join(map(one_line, lines))


def import_source(
    context: Context, source: ImportSource, dry_run: bool = False, as_global: bool = False, progress: Progress = SILENT
) -> ImportReport:
    db = context.db
    context.notes += source.notes
    source = cleaned_source(source, context.notes)
    items = [item for bundle in source.bundles.values() for item in bundle.memories]
    # A dry run makes the projects too, to learn their names, and then takes them back.
    with db.translated(), db.connection.transaction(force_rollback=True) if dry_run else nullcontext():
        traces = Traces(db, items)
        bundles = _by_project(source, choose_projects(replace(context), source, traces, as_global))
        code = {project: None if dry_run else _indexed_code(context, project) for project in bundles}
        moved_to = {trace.project for item in items for trace in traces.of(item) if trace.was_global}
        with writing(db, None, *bundles, *moved_to) as locked:
            plans = plan_import(context, bundles, locked)
            ids = {given: stored for plan in plans for given, stored in plan.ids.items()}
            progress.stage("Importing", sum(len(plan.new) + len(plan.changed) for plan in plans), "memories")
            for plan in () if dry_run else plans:
                _store(context, plan, locked, ids | plan.ids, code[plan.project], progress)
    skipped = [*source.skipped, *(skipped for plan in plans for skipped in plan.skipped)]
    return ImportReport(source.kind, dry_run, [Counts.of(plan) for plan in plans], skipped)


def _by_project(source: ImportSource, projects: Mapping[Destination, str | None]) -> dict[str | None, Bundle]:
    bundles: dict[str | None, Bundle] = {}
    for destination, bundle in source.bundles.items():
        joined = bundles.setdefault(projects[destination], Bundle())
        joined.memories += bundle.memories
        joined.tasks += bundle.tasks
        joined.summary = "\n\n".join(filter(None, [joined.summary, bundle.summary]))
    return bundles


def _indexed_code(context: Context, project: str | None) -> IndexedCode | None:
    """An import indexes nothing by itself."""
    with suppress(NotFound):
        if project and context.is_indexed(project):
            return IndexedCode(context.db, context.checkout(project))
    return None


def _store(
    context: Context,
    plan: ImportPlan,
    locked: Mapping[str | None, MemoryScope],
    ids: Mapping[str, str],
    code: IndexedCode | None,
    progress: Progress,
) -> None:
    db, scope = context.db, locked[plan.project]
    for start in range(0, len(plan.new), _BATCH):
        batch = plan.new[start : start + _BATCH]
        add_memories(db, scope, [_completed(item, ids, code, context.notes) for item in batch])
        add_events(db, [replace(event, memory_id=ids[item.memory.id]) for item in batch for event in item.history])
        progress.advance(len(batch))
    stored = memories_with_ids(db, [ids[item.memory.id] for item in plan.changed])
    last_actions = {event.memory_id: event.action for event in events_of(db, stored)}
    for item in plan.changed:
        fresh = _completed(item, ids, code, context.notes)
        earlier = stored[fresh.id]
        if item.is_ours:
            memory = replace(fresh, project=earlier.project, author=earlier.author, created_at=earlier.created_at)
        else:
            memory = _reworded(earlier, fresh, was_merged=last_actions.get(earlier.id) == "merged")
        rewrite_memory(db, locked, memory, REIMPORTED, context.now)
        progress.advance()
    for task in plan.tasks:
        put_task(db, task)
    if plan.summary:
        set_summary(db, scope, plan.summary)
        for hidden in (item.memory for item in plan.new if item.memory.private or item.memory.forgotten_at):
            db.rows("memories.withdraw", scope=scope.id, id=ids[hidden.id], text=hidden.content)


def _completed(item: Incoming, ids: Mapping[str, str], code: IndexedCode | None, notes: list[str]) -> Memory:
    given = item.memory
    successor = given.superseded_by and ids.get(given.superseded_by, given.superseded_by)
    cited = without_repeats([*(_citation(code, place, notes) for place in item.cite), *given.citations])
    memory = replace(given, id=ids[given.id], superseded_by=successor, citations=tuple(cited))
    if item.is_ours and memory.id == given.id:
        return memory
    marks = {"origin": item.origin, "digest": digest_of(memory.content), "source_digest": item.digest}
    memory = replace(memory, provenance={**memory.provenance, **marks})
    if item.is_ours:
        return memory
    citations = tuple(mentioned_in(code, memory.content)) if code and not memory.forgotten_at else ()
    entities = inputs.merged(memory.entities, named_entities(memory.content))
    return replace(memory, entities=entities, citations=memory.citations or citations)


def _citation(code: IndexedCode | None, place: str, notes: list[str]) -> Citation:
    try:
        return cite(code, place, None) if code else cite_unindexed(place)
    except (InputError, NotFound) as error:
        notes.append(f"A citation is kept as given. {error}")
        return cite_unindexed(place)


def _reworded(earlier: Memory, fresh: Memory, was_merged: bool) -> Memory:
    """The source's new text, with what has been done here since: a pin, a category, a forgetting."""
    provenance = {**earlier.provenance, **fresh.provenance}
    earlier = replace(earlier, private=earlier.private or fresh.private)
    if earlier.provenance.get("source_digest", earlier.provenance.get("digest")) == provenance["source_digest"]:
        # The source says the same as before, so an edit here stands.
        if digest_of(earlier.content) == earlier.provenance.get("digest"):
            earlier = replace(earlier, content=fresh.content, wordings=inputs.merged(earlier.wordings, fresh.wordings))
        return replace(earlier, provenance=provenance)
    explicit = [citation for citation in earlier.citations if citation.explicit]
    return replace(
        earlier,
        content=fresh.content,
        decision=fresh.decision,
        wordings=fresh.wordings,
        entities=fresh.entities,
        tags=inputs.merged(earlier.tags, fresh.tags),
        citations=tuple(without_repeats([*explicit, *fresh.citations])) if earlier.project else earlier.citations,
        provenance=provenance,
        affirmed_at=max(earlier.affirmed_at, fresh.updated_at),
        # The memory that absorbed its old text does not hold the new one.
        forgotten_at=None if was_merged else earlier.forgotten_at,
    )
