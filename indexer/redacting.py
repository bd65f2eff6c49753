"""Redacting what an earlier version stored, with all that was derived from it. Nothing keeps the earlier text."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from pgrecall.audit.records import audit_folder
from pgrecall.base.progress import Progress
from pgrecall.base.redaction import REDACTED, redact, redact_each, secrets_in
from pgrecall.base.text import one_line, plural, shorten
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.code.commits import SHORT_SHA, StoredCommit, put_commits
from pgrecall.config import Settings
from pgrecall.db.database import Database, Row
from pgrecall.errors import DatabaseError
from pgrecall.memory.index.postings import add_documents, document_of, remove_document
from pgrecall.memory.records import memory_from_json
from pgrecall.memory.scopes import MemoryScope, read_scopes, writing
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.sessions.index import TURN, rebuild_segments
from pgrecall.sessions.keywords import Vocabulary
from pgrecall.statements.sameness import restatement_digest

from .pipeline.binding import IndexChoice
from .pipeline.garbage import collect_garbage, has_gone
from .pipeline.run import IndexRun
from .pipeline.scan import READER_VERSION
from .pipeline.segments import compact_segments

_RECORDS = ("memories", "history", "tasks", "summaries", "reflections")
KINDS = (*_RECORDS, "titles", "turns", "code", "commits", "caches")
_NO_PROSE = frozenset({"id", "memory_id", "project", "author", "forgotten_by", "citations", "source", "digest"})
_SHORTEST_FRAGMENT = 4


@dataclass(frozen=True)
class Redacted:
    kind: str
    where: str
    text: str
    """The first place that differs, as it is afterwards."""


@dataclass
class Redaction:
    db: Database
    settings_for: Callable[[Path | None], Settings]
    progress: Progress
    apply: bool
    named: str | None = None
    """A secret that no rule knows. Code and transcripts would only bring it back from their files."""
    changes: list[Redacted] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self) -> None:
        """Each part is one transaction, and running it again does what is left."""
        if self.apply and not self.db.writable:
            raise DatabaseError("This role is read-only, so nothing was redacted. Run it as a member or as the owner.")
        self.progress.stage("Redacting memories" if self.apply else "Reading memories")
        self._caches(self._memories())
        self._sessions()
        self._code()
        self._commits()
        if self.db.value("database.access_level") != "owner":
            self.notes.append(
                "This covers what is yours or shared. Each member runs it for their own, and the role that owns the "
                "tables for the history of shared memories."
            )

    def _memories(self) -> "_Eraser":
        db = self.db
        projects = [scope.project for scope in read_scopes(db, everywhere=True)]
        with writing(db, *projects) if self.apply else db.transaction():
            db.rows("database.lift_statement_timeout")
            if self.apply:
                db.rows("redaction.lock_tasks")
            scopes = {scope.id: scope for scope in read_scopes(db, everywhere=True)}
            records: list[Row] = [(kind, *row) for kind in _RECORDS for row in db.rows(f"redaction.{kind}")]
            secrets = {secret for *_, texts in records for text in _texts(texts) for secret in secrets_in(text)}
            eraser = _Eraser(secrets | ({self.named} if self.named else set()))
            refused = 0
            for kind, key, where, texts in records:
                if (cleaned := eraser.clean(texts)) == texts:
                    continue
                if self.apply:
                    derived = _reindexed(db, scopes[texts["scope_id"]], texts, cleaned) if kind == "memories" else {}
                    if not db.value(f"redaction.put_{kind}", key=key, texts=json.dumps(cleaned | derived)):
                        refused += 1
                        continue
                self._record(kind, where, texts, cleaned)
            for scope in scopes if self.apply else ():
                db.rows("redaction.erase_dead_postings", scope=scope)
            if self.apply and self.named:
                db.rows("receipts.drop_holding", text=json.dumps(self.named)[1:-1])
        if refused:
            self.notes.append(f"A secret is left in {plural(refused, 'record')} of the history of shared memories.")
        return eraser

    def _caches(self, eraser: "_Eraser") -> None:
        """A model's answers cost money, so they are kept. What is made again for nothing is deleted."""
        settings = self.settings_for(None)
        audit = audit_folder(settings)
        for path in (*settings.data_dir.glob("reflect-*.json"), audit / "answers.json", *audit.glob("previews/*.json")):
            if (cleaned := eraser.clean(stored := read_json(path))) != stored:
                self._record("caches", str(path), stored, cleaned)
                if self.apply:
                    write_json(path, cleaned)
        for name in ("dashboard.html", "vectors.bin") if self.apply else ():
            (audit / name).unlink(missing_ok=True)

    def _sessions(self) -> None:
        db, salt, vocabulary = self.db, os.urandom(16), Vocabulary()
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            if self.apply:
                db.rows("session_sync.lock_history")
            sessions = db.rows("redaction.sessions")
            self.progress.stage("Redacting sessions" if self.apply else "Reading sessions", len(sessions), "sessions")
            for session, name, title, packed in sessions:
                texts = [text for (text,) in db.rows("session_sync.texts", session=session)]
                new_title, *redacted = redact_each([title, *texts])
                changed = {number: text for number, text in enumerate(redacted) if text != texts[number]}
                if new_title != title:
                    self._record("titles", name, title, new_title)
                for number, text in changed.items():
                    self._record("turns", f"{name} turn {number}", texts[number], text)
                if self.apply and (changed or new_title != title):
                    outline = np.frombuffer(packed, TURN).copy()
                    for number, length in zip(changed, vocabulary.count([*changed.values()]).lengths, strict=True):
                        # A fork's copies keep one digest, but no guess at the secret can be checked against it.
                        digest = blake2b(outline["digest"][number].tobytes(), key=salt, digest_size=8).digest()
                        outline["digest"][number], outline["length"][number] = int.from_bytes(digest), length
                    db.rows("redaction.put_turns", session=session, numbers=[*changed], texts=[*changed.values()])
                    db.rows("redaction.put_session", session=session, title=new_title, outline=outline.tobytes())
                self.progress.advance()
            if self.apply and any(change.kind == "turns" for change in self.changes):
                self.progress.stage("Rebuilding the keyword index")
                rebuild_segments(db)

    def _code(self) -> None:
        """A folder would be indexed anew at its next use anyway, but that may never come."""
        self.progress.stage("Reading the code index")
        machine = machine_id(self.settings_for(None).data_dir)
        found = {c.id: self._files_with_secrets(c) for c in find_checkouts(self.db, machine, everything=True)}
        for checkout in find_checkouts(self.db, machine, everything=True):
            files = found.get(checkout.id, {})
            for path, (old, new) in files.items():
                if all(change.where != f"{checkout.project}/{path}" for change in self.changes):
                    self._record("code", f"{checkout.project}/{path}", old, new)
            if self.apply and files and checkout.folder and not has_gone(checkout.folder):
                request = IndexChoice(checkout.folder, project=checkout.project, by_user=False)
                run = IndexRun.start(self.db, self.settings_for(checkout.folder), request, self.progress)
                run.update_keywords()
                run.publish()
        if not self.apply:
            return
        for checkout in find_checkouts(self.db, machine, everything=True):
            if found.get(checkout.id) and (paths := [*self._files_with_secrets(checkout)]):
                self._unlist(checkout, paths)
        for (project,) in self.db.rows("redaction.projects"):
            with self.db.transaction():
                self.db.rows("checkouts.lock_project", project=project)
                self.db.rows("vectors.lock", project=project)  # or a vector could go as an indexer links to it
                collect_garbage(self.db, project, None)
                compact_segments(self.db, project, thorough=True)

    def _commits(self) -> None:
        self.progress.stage("Reading commits")
        with self.db.transaction():
            for project, recipe, *fields in self.db.rows("commits.own"):
                commit = StoredCommit(*fields)
                places = [each.partition(":") for each in commit.definitions]
                old = [commit.message, *(name for *_, name in places)]
                if (new := list(redact_each(old))) != old:
                    self._record("commits", commit.sha[:SHORT_SHA], old, new)
                    if self.apply:
                        names = [f"{path}:{name}" for (path, *_), name in zip(places, new[1:], strict=True)]
                        put_commits(self.db, project, [(recipe, replace(commit, message=new[0], definitions=names))])
                        self.db.rows("commits.renew_versions")

    def _files_with_secrets(self, checkout: Checkout) -> dict[str, tuple[str, str]]:
        rows = self.db.rows("redaction.older_windows", **checkout.keys, reader=f"reader {READER_VERSION},")
        redacted = redact_each([text for _, text in rows])
        return {path: (text, new) for (path, text), new in zip(rows, redacted, strict=True) if new != text}

    def _unlist(self, checkout: Checkout, paths: list[str]) -> None:
        """Its folder is not here to be read again."""
        with self.db.transaction():
            self.db.rows("checkouts.delete_files", **checkout.keys, paths=paths)
            self.db.rows("redaction.recount", **checkout.keys)
            if checkout.model_id:
                self.db.rows("vectors.recount", **checkout.keys, model=checkout.model_id)
        where = "its default branch" if checkout.published else "its folder"
        self.notes.append(f"{checkout.label} lacks {plural(len(paths), 'file')} until {where} is indexed again.")

    def _record(self, kind: str, where: str, old: Any, new: Any) -> None:
        known = {line for text in _texts(old) for line in text.split("\n")}
        line = next((line for text in _texts(new) for line in text.split("\n") if line not in known), "")
        start = max(0, line.find(REDACTED) - 60)
        self.changes.append(
            Redacted(kind, where, one_line(shorten(("…" if start else "") + line[start:].strip(), 100)))
        )


class _Eraser:
    """Also takes a known secret out of where it stands with no label: a summary, a tag or an entity."""

    def __init__(self, secrets: set[str]) -> None:
        self._folded = "\n".join(secrets).casefold()
        longest_first = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
        self._copies = re.compile(rf"(?<!\w)(?:{longest_first or '(?!)'})(?!\w)")

    def clean(self, value: Any, name: str = "") -> Any:
        if name in _NO_PROSE:
            return value
        if isinstance(value, dict):
            return {key: self.clean(inner, key) for key, inner in value.items()}
        if isinstance(value, list):
            kept = value if name != "entities" else [entity for entity in value if not self._is_fragment(entity)]
            return [self.clean(inner) for inner in kept]
        return self._copies.sub(REDACTED, redact(value)) if isinstance(value, str) else value

    def _is_fragment(self, entity: str) -> bool:
        return len(entity) >= _SHORTEST_FRAGMENT and entity.casefold() in self._folded


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _reindexed(db: Database, scope: MemoryScope, old: dict[str, Any], new: dict[str, Any]) -> dict[str, object]:
    """A new number drops the memory's terms and its vector, which the next search makes again."""
    if number := old["document"]:
        remove_document(db, scope, number, document_of(memory_from_json(old)))
        (number,) = add_documents(db, scope, [document_of(memory_from_json(new))])
    return {"document": number, "digest": restatement_digest(new["content"])}
