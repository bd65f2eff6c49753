"""`index` as a person runs it: it binds the folder, records their consent, publishes, and waits for the vectors."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol, runtime_checkable

from pgrecall.base.text import one_line, plural
from pgrecall.ops.running import Reply
from pgrecall.projects.context import Context

from ..pipeline import binding
from ..pipeline.garbage import collect_unused
from ..pipeline.run import IndexRun
from . import updating
from .protocol import IndexFolder
from .updating import settings_at, start_embedding, start_reading_commits


@runtime_checkable
class Informant(Protocol):
    """The service's updater, which knows what a folder held."""

    def inform(self, run: IndexRun) -> None: ...


def index(context: Context, request: IndexFolder) -> Reply:
    db, options = context.db, (request.extensions, request.max_file_size, request.force_include)
    asked = binding.IndexChoice(context.cwd, request.is_exact, request.project, *options)
    run = IndexRun.start(db, context.settings, asked, context.progress)
    run.settings = settings_at(context, run.folder)
    run.choose_model(switch=request.reembed)
    if request.is_consent:
        run.allow_sending()
    if isinstance(context.updater, Informant):
        context.updater.inform(run)
    with updating.parser_pool() as pool:
        run.update_keywords(clear=request.clear, parsers=pool)
        if not (vectors_first := updating.vectors_come_first(run.settings, run.checkout)):
            updating.finish_facts(context, run, pool, request.background)
    in_background = request.background and run.checkout.pending > 0 and not run.obstacle()
    run.publish()
    if not vectors_first:
        start_reading_commits(db, run, context.progress)
    if in_background:
        run.announce_cost()
        start_embedding(run)
    else:
        run.update_vectors()
        if vectors_first:
            with updating.parser_pool() as pool:
                updating.finish_facts(context, run, pool, request.background)
            start_reading_commits(db, run, context.progress)
        run.tally.notes += collect_unused(db, run.settings, datetime.now(UTC), context.progress)
    checkout, tally = run.checkout, run.tally
    context.notes += tally.notes

    def skipped() -> list[tuple[str, ...]]:
        return db.rows("checkouts.skipped_files", **checkout.keys)

    def fields() -> dict[str, object]:
        context.notes += filter(None, [tally.embedder_error])
        return {
            "project": checkout.project,
            "path": str(run.folder),
            "files": checkout.files,
            "windows": checkout.windows,
            "changed": tally.changed,
            "removed": tally.removed,
            "parsed": tally.parsed,
            "embedded": tally.embedded,
            "pending": checkout.pending,
            "skipped": [{"path": path, "reason": reason} for path, reason in skipped()],
            "may_be_garbled": tally.may_be_garbled,
        }

    missing = plural(checkout.pending, "missing vector")
    failure = tally.embedder_error and f"{tally.embedder_error} Keyword search works; the next run adds the {missing}."
    return Reply(
        lambda budget: summary(run, in_background, skipped() if tally.changed else ()), fields, failure=failure
    )


def summary(run: IndexRun, in_background: bool, skipped: Sequence[tuple[str, ...]] = ()) -> str:
    checkout, tally = run.checkout, run.tally
    counts = {"changed": tally.changed, "removed": tally.removed, "embedded": tally.embedded}
    counts["being embedded in the background" if in_background else "waiting for a vector"] = checkout.pending
    work = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "up to date"
    lines = [f"{checkout.project}: {plural(checkout.files, 'file')}, {plural(checkout.windows, 'window')} ({work})"]
    examples = {reason: path for path, reason in reversed(skipped)}
    for reason, count in Counter(reason for _, reason in skipped).most_common():
        lines.append(f"  skipped {examples[reason]}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}")
    return "\n".join(map(one_line, lines))
