"""The steps of `init`. Each can be repeated, and one that fails doesn't stop those that can do without it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pgrecall.base.environment import environment
from pgrecall.base.own_folders import config_folder
from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import plural
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.errors import PgrecallError
from pgrecall.gate import recipient, sends_text
from pgrecall.ops.requests import Call, StartConversation
from pgrecall.projects import git
from pgrecall.projects.models import mismatch, needs_consent
from pgrecall.sessions.consent import refusal

from ..pipeline.binding import IndexChoice
from ..pipeline.run import IndexRun
from ..service.client import perform_here
from ..service.updating import start_embedding, start_reading_commits
from . import claude_settings
from .claude_memory import MemoryTakeover
from .clients import CLAUDE_CODE, CLIENTS, CODEX, TRUST_IN_CODEX, Client, instruction_files
from .doctor.settings import shell_only_settings
from .edits.editing import fill, read_slot
from .edits.ledger import open_ledger, read_ledger
from .edits.slots import SessionHook, Value
from .git_hooks import GitHooks
from .instructions import PARAGRAPH, PARAGRAPH_SLOT
from .launch import COMMAND, SERVER, Launch
from .steps import Choices, Finding, Step, attempt


def default_clients() -> list[Client]:
    """Claude Code, and those that an earlier `init` registered, which may need the same repair."""
    edited = read_ledger().files
    return [client for client in CLIENTS if client is CLAUDE_CODE or os.path.realpath(client.config()) in edited]


@dataclass
class Installer:
    settings: Settings
    folder: Path
    choices: Choices
    progress: Progress
    _db: Database | None = None
    _failed: set[str] = field(default_factory=set)

    def run(self) -> Iterator[Finding]:
        with ExitStack() as stack:
            for name, step in self._steps(stack).items():
                for finding in () if name in self.choices.skipped else attempt(name, step):
                    if finding.status == "failed":
                        self._failed.add(name)
                    yield finding
        self._rehearse_start()
        yield from shell_only_settings(self.settings)

    def _rehearse_start(self) -> None:
        """So that the first conversation's hook can read ahead. Otherwise a distant database takes it too long."""
        if self._db and self.settings.database_url and "session-hook" not in self.choices.skipped:
            request = StartConversation(refreshes=False)
            with suppress(PgrecallError):  # the hook reports it
                perform_here(Call(request, str(self.folder), environment(), self.settings.env_file, "hook"), SILENT)

    def _steps(self, stack: ExitStack) -> dict[str, Step]:
        command, server = (Launch.current(name, self.settings.env_file) for name in (COMMAND, SERVER))
        steps: dict[str, Step] = {"git": self._check_git, "database": partial(self._open_database, stack)}
        steps |= {client.name: partial(self._register, client, server) for client in self.choices.clients}
        if for_claude := CLAUDE_CODE in self.choices.clients:
            steps["permissions"] = self._allow_tools
        if "session-hook" not in self.choices.skipped:  # which is how a script asks for no hooks at all
            steps |= {name: partial(self._add_hooks, name, command) for name in ("session-hook", "recall-hooks")}
        steps["transcripts"] = self._ask_about_transcripts
        if root := self._repository():
            steps["instructions"] = partial(self._offer_paragraph, root)
            steps["git-hooks"] = partial(self._offer_git_hooks, root, command)
        steps["index"] = self._index  # before the import, which ties memories to the code that they name
        if for_claude:
            memory = MemoryTakeover(self.settings, self.choices, self.progress)
            needed = ("database", CLAUDE_CODE.name, "session-hook")
            steps["memory"] = lambda: memory.bring_in(self._db, self.folder)
            steps["built-in-memory"] = lambda: memory.switch_off(self._failed.isdisjoint(needed))
        return steps

    def _repository(self) -> Path | None:
        root = git.find_root(self.folder)
        return root if root and root not in (Path.home().resolve(), Path(root.anchor)) else None

    def _check_git(self) -> Iterator[Finding]:
        if not shutil.which("git"):
            yield Finding("git", "failed", "It is not on PATH.", "Install git.")

    def _open_database(self, stack: ExitStack) -> Iterator[Finding]:
        if self.choices.dry_run:
            yield Finding("database", "planned", "Open it, and create its tables if it has none.")
            return
        self._db = stack.enter_context(connect(self.settings, self.progress))
        yield Finding("database", "ok", f"Connected to {self._db.label}.")

    def _register(self, client: Client, server: Launch) -> Iterator[Finding]:
        was_present, earlier = client.is_present, Launch.of_entry(client.registration())
        changed = client.register(server, self.choices.dry_run)
        detail = f"The server {server.program}, in {client.config()}."
        if earlier and (earlier.env_file, earlier.variables) != (server.env_file, server.variables):
            detail += f" It was `{earlier.shell()}`."
        if client.options:
            detail += f" It also has {', '.join(client.options)}, so that the first turn waits for the server."
        if not was_present:
            detail += f" {client.title} has not been used here yet."
        yield Finding(client.name, self.choices.outcome(changed), detail)

    def _allow_tools(self) -> Iterator[Finding]:
        changed = claude_settings.allow_tools(self.choices.dry_run)
        others = " and ".join(claude_settings.DESTRUCTIVE_TOOLS)
        detail = f"The tools that read and save, but not {others}, in {claude_settings.settings_file()}."
        yield Finding("permissions", self.choices.outcome(changed), detail)

    def _add_hooks(self, step: str, command: Launch) -> Iterator[Finding]:
        for client in self.choices.clients:
            yield from attempt(step, partial(self._add_hooks_of, client, step, command))

    def _add_hooks_of(self, client: Client, step: str, command: Launch) -> Iterator[Finding]:
        if not client.hooks:
            return
        if step == "session-hook":
            hooks: Sequence[SessionHook] = [client.hooks.start]
            detail = f"{client.title}'s SessionStart runs `{command.shell(*client.hooks.start.words)}`."
        else:
            hooks = client.hooks.recall
            occasions = "a prompt, a file or an error" if client is CLAUDE_CODE else "a prompt"
            detail = f"In {client.title}, what bears on {occasions} comes up by itself."
            detail += " PGRECALL_RECALL=false silences that."
        changed = fill(client.hooks_file, {hook: command.shell(*hook.words) for hook in hooks}, self.choices.dry_run)
        # Codex skips a new or changed hook until its user has reviewed it. That consent is not ours to write.
        yield Finding(
            step, self.choices.outcome(changed), detail, TRUST_IN_CODEX if client is CODEX and changed else None
        )

    def _ask_about_transcripts(self) -> Iterator[Finding]:
        """--yes doesn't answer this: a team's set-up script must not upload each member's conversations."""
        answer, path = self.choices.remote_transcripts, config_folder() / "config.toml"
        if answer is None:
            if not refusal(self.settings) or "remote_transcripts" in dict(self.settings.sources):
                return
            if self.choices.dry_run or self.choices.yes or not self.choices.ask:
                way = "To store them there, run `pgrecall init --remote-transcripts`."
                yield Finding("transcripts", "skipped", f"The database is remote, so they are not synced. {way}")
                return
            answer = self.choices.ask(
                "Store your agents' transcripts in the remote database, where its owner can read them?"
            )
        changed = fill(path, {Value("toml", ("remote_transcripts",)): answer}, self.choices.dry_run)
        yield Finding(
            "transcripts", self.choices.outcome(changed), f"remote_transcripts = {str(answer).lower()} in {path}."
        )

    def _offer_paragraph(self, root: Path) -> Iterator[Finding]:
        for path in instruction_files(root, self.choices.clients):
            changed = read_slot(path, PARAGRAPH_SLOT) is None
            if changed and not self.choices.agree(f"{PARAGRAPH}\n\nAdd that paragraph to {path}?"):
                yield self.choices.declined("instructions", f"No paragraph was added to {path}.")
                continue
            if changed:
                fill(path, {PARAGRAPH_SLOT: PARAGRAPH}, self.choices.dry_run)
            yield Finding("instructions", self.choices.outcome(changed), f"A paragraph on pgrecall in {path}.")

    def _offer_git_hooks(self, root: Path, command: Launch) -> Iterator[Finding]:
        hooks = GitHooks.of(root)
        if not hooks.is_installed:
            if not self.choices.agree(f"Add git hooks that update the index, in {hooks.folder}?"):
                yield self.choices.declined("git-hooks", "None were added.")
                return
            if not self.choices.dry_run:
                with open_ledger() as ledger:
                    ledger.repositories = sorted({*ledger.repositories, str(hooks.main_work_tree)})
                    ledger.save()
        changed = hooks.install(command, self.choices.dry_run)
        yield Finding("git-hooks", self.choices.outcome(changed), " ".join([f"In {hooks.folder}.", *hooks.caveats]))

    def _index(self) -> Iterator[Finding]:
        if not (root := self._repository()):
            yield Finding("index", "skipped", "This folder is not a project's repository. `pgrecall index` takes any.")
        elif self.choices.dry_run:
            sent = f" Its text goes to {recipient(self.settings)}." if sends_text(self.settings) else ""
            yield Finding("index", "planned", f"{root}, with the embedder {self.settings.embedder}.{sent}")
        elif self._db is None:
            yield Finding("index", "skipped", "It needs the database.")
        else:
            yield from self._run_indexer(self._db)

    def _run_indexer(self, db: Database) -> Iterator[Finding]:
        run = IndexRun.start(db, self.settings, IndexChoice(self.folder, exact=False), self.progress)
        run.choose_model()
        run.update_keywords()
        run.publish()
        start_reading_commits(db, run, self.progress)
        changed = bool(run.tally.changed or run.tally.removed)
        notes = [f"{run.checkout.project}, {plural(run.checkout.files, 'file')}.", *run.tally.notes]
        if reason := mismatch(self.settings, run.checkout):
            notes += [reason] if run.checkout.pending else []
        elif run.checkout.pending and not needs_consent(self.settings, run.checkout):
            run.announce_cost()
            start_embedding(run)
            notes.append("Keyword search is ready, and vectors follow in the background.")
        yield Finding("index", self.choices.outcome(changed), " ".join(notes))
        if not reason and needs_consent(self.settings, run.checkout):
            yield self._offer_remote_vectors(run)

    def _offer_remote_vectors(self, run: IndexRun) -> Finding:
        to, cost = recipient(self.settings), run.cost()
        question = f"Send the text of {run.folder}, with secrets redacted, to {to} for vectors? {cost or ''}".strip()
        if not self.choices.agree(question):
            fix = "Run `pgrecall index` to send it, or with PGRECALL_EMBEDDER=local to embed it on this machine."
            return replace(self.choices.declined("vectors", f"Search is by keyword: nothing went to {to}."), fix=fix)
        run.allow_sending()
        run.announce_cost()
        start_embedding(run)
        return Finding("vectors", "done", f"They follow in the background, from {to}.")
