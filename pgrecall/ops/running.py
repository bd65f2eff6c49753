"""Carrying out a call, in whichever process: its settings, its database, its operation, and the form of its answer."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

from pgrecall.base.environment import acting_for, existing_folder
from pgrecall.base.progress import Progress, Step
from pgrecall.base.text import budget_for, framing, total_cost
from pgrecall.config import Settings
from pgrecall.db.connect import restart_if_programs_are_gone
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer, has_database
from pgrecall.db.read_ahead import Habits
from pgrecall.errors import DatabaseError, DatabaseUnavailable, NoDatabase, PgrecallError
from pgrecall.ops.requests import Answer, Call, Request
from pgrecall.projects.context import Context, Updater

_SLOW_QUERY_SECONDS = 1.0


@dataclass(frozen=True)
class Reply:
    text: Callable[[int], str]
    """From a budget."""
    json: Callable[[], Mapping[str, Any]] = dict
    subject: str = ""
    """What it is about. It heads an agent's reply, above the notes."""
    is_quoted: bool = False
    """The subject warns of what follows, so a person is shown it too."""
    holds_notes: bool = False
    failure: str | None = None


def tokens_for(context: Context, request: Request) -> int:
    return request.max_tokens or context.settings.max_tokens


@dataclass(frozen=True)
class Runner:
    """What a process has to carry out calls with."""

    connect: Callable[[Settings, Progress], Database]
    updater: Updater | None
    confirm: Callable[[str], bool] | None = None
    habits: Habits | None = None

    def perform(self, call: Call, settings: Settings, progress: Progress) -> Answer:
        if not (call.request.MAKES_DATABASE or has_database(settings)):
            if EmbeddedServer(settings).data_dir.exists():
                raise DatabaseUnavailable(
                    f"Postgres's programs are not in {settings.cache_dir}. `pgrecall db start`, or any tool, gets them."
                )
            raise NoDatabase("There is no database yet. Run `pgrecall init`.")
        if call.source == "cli":
            for warning in settings.warnings:
                progress.note(warning)
        with acting_for(call.environ, call.cwd):
            db = self._open(settings, progress)
            try:
                return self._attempt(call, settings, db, progress)
            except DatabaseError as error:
                is_mended = restart_if_programs_are_gone(settings, error)
                if not (is_mended or isinstance(error, DatabaseUnavailable)) or call.request.IS_HEAVY:
                    raise
            try:
                return self._attempt(call, settings, self.connect(settings, progress), progress)
            except DatabaseUnavailable as error:
                if call.request.WRITES:  # the first may have been cut between its commit and the reply
                    raise DatabaseUnavailable(f"{error} It may have been stored, so look before you do.") from error
                raise

    def _open(self, settings: Settings, progress: Progress) -> Database:
        try:
            return self.connect(settings, progress)
        except DatabaseError as error:
            if not restart_if_programs_are_gone(settings, error):
                raise
            return self.connect(settings, progress)

    def _attempt(self, call: Call, settings: Settings, db: Database, progress: Progress) -> Answer:
        with db:
            progress.stage("")
            progress.follow(lambda: _slow_query(db))
            notes = [] if call.source == "cli" else [*settings.warnings]
            asker = existing_folder(call.cwd), call.request.project, call.source, self.updater, notes
            context = Context(db, settings, *asker, progress=progress, deadline=call.deadline, confirm=self.confirm)
            kind = settings, call.request.OPERATION, call.cwd
            is_brief = call.request.READS_AHEAD and not call.request.IS_HEAVY
            ahead = self.habits.reading_ahead(db, *kind, context.now) if self.habits and is_brief else nullcontext()
            if not call.request.WRITES:
                with ahead:
                    return _answer(call, context)
            try:
                with ahead if call.request.PREPARES else nullcontext(), db.atomic():
                    answer = _answer(call, context)
                    db.defer("receipts.record", key=call.key, answer=json.dumps(asdict(answer)))
                return answer
            except PgrecallError:
                # What it has run into may be itself, sent before by a client that heard no answer.
                if not db.connection.closed and (earlier := _receipt(call, db)):
                    return earlier
                raise


def _slow_query(db: Database) -> Step | None:
    since = db.waiting_since
    is_slow = since is not None and time.monotonic() - since > _SLOW_QUERY_SECONDS
    return Step("Waiting for the database", since=since or 0) if is_slow else None


def _receipt(call: Call, db: Database) -> Answer | None:
    stored = db.value("receipts.find", key=call.key)
    return Answer(**json.loads(stored)) if stored else None


def _answer(call: Call, context: Context) -> Answer:
    module, _, function = call.request.OPERATION.partition(":")
    reply: Reply = getattr(import_module(module), function)(context, call.request)
    context.progress.stage("")
    if call.as_json:
        return Answer(fields={**reply.json(), "notes": _distinct(context.notes)}, failure=reply.failure)
    notes = [] if reply.holds_notes else _distinct(context.notes)
    budget = budget_for(tokens_for(context, call.request))
    if call.source != "mcp":
        frame = [f"[{reply.subject}]"] * reply.is_quoted
        return Answer("\n".join([*frame, reply.text(budget - total_cost(frame))]), notes=notes, failure=reply.failure)
    heading, *noted = framing(reply.subject, notes, budget)
    if reply.subject:
        return Answer("\n".join([heading, *noted, reply.text(budget - total_cost([heading, *noted]))]))
    return Answer("\n".join([reply.text(budget - total_cost(noted)), *noted]))


def _distinct(notes: list[str]) -> list[str]:
    """A provider's refusal of the background work needs no line beside its refusal of the query."""
    return [note for note in dict.fromkeys(notes) if not any(other.endswith(f": {note}") for other in notes)]
