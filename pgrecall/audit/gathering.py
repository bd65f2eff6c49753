"""All that is known of one project's memories without a chat model. What could not be checked is noted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgrecall.audit.evidence.text import age_findings, record_findings, text_findings
from pgrecall.audit.keeping import kept, state_of, state_of_repository
from pgrecall.audit.records import AuditFinding, AuditShelf
from pgrecall.audit.wording import Wording
from pgrecall.base.text import shorten
from pgrecall.errors import DatabaseUnavailable, NotReady, PgrecallError
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.projects import git
from pgrecall.projects.context import Context

if TYPE_CHECKING:
    from pgrecall.audit.evidence.definitions import ReadSymbols


@dataclass
class Gathered:
    findings: dict[str, list[AuditFinding]]
    """By the memory's id."""
    gaps: list[str] = field(default_factory=list)
    """What could not be checked."""
    has_failed: bool = False


def gather(context: Context, shelf: AuditShelf, say: Wording, is_kept: bool = True) -> Gathered:
    gaps: list[str] = []
    code = _index(context, shelf, say, gaps)
    folder = (code and code.checkout.folder) or shelf.folder
    root = git.find_root(folder) if folder and os.path.isdir(folder) else None

    def find() -> tuple[dict[str, Any], bool]:
        read = _read(context, shelf, code, root, say)
        listed = {key: [(each.kind, each.details) for each in found] for key, found in read.findings.items() if found}
        return {"findings": listed, "gaps": read.gaps}, not read.has_failed

    found = kept(context, shelf, "findings", _sources(context, shelf, code, root, say), find) if is_kept else find()[0]
    findings = {}
    for item in shelf.items:
        own = [*item.findings, *record_findings(item, context.now)]
        own += [AuditFinding(*each) for each in found["findings"].get(item.id, ())]
        # Code that is still as it was says more than a date does.
        if not (item.pinned or any(finding.kind == "code_intact" for finding in own)):
            own += age_findings(item, context.settings, context.now)
        findings[item.id] = own
    return Gathered(findings, [*gaps, *found["gaps"]])


def _sources(context: Context, shelf: AuditShelf, code: IndexedCode | None, root: Path | None, say: Wording) -> object:
    index = code and (code.checkout.id, code.checkout.version, code.checkout.indexed_at)
    # A new recipe of the index renews citations without editing their memories, and has a new version.
    places = shelf.project, shelf.folder, root and state_of_repository(root), index
    today = context.now.astimezone()
    reading = today.date(), today.utcoffset(), say.language, context.settings.encoding
    return state_of(shelf.items), places, reading, context.db.value("sessions.version")


def _read(context: Context, shelf: AuditShelf, code: IndexedCode | None, root: Path | None, say: Wording) -> Gathered:
    from pgrecall.audit.evidence.code import code_findings, has_mentions
    from pgrecall.audit.evidence.history import CodeHistory
    from pgrecall.audit.evidence.transcripts import transcript_findings

    found = Gathered({item.id: [*text_findings(item, context.now)] for item in shelf.items})
    if shelf.label and (items := [item for item in shelf.items if has_mentions(item)]):
        since, read = min(item.written_at for item in items), _reader(context)
        history = CodeHistory(root, since, context.now, context.settings.encoding) if root else None
        if not history:
            found.gaps.append(say("notes.no_history" if code else "notes.no_code", project=shelf.label))
        try:
            by_item = code_findings(items, code, history, read)
            if history and history.is_shallow:
                found.gaps.append(say("notes.shallow", project=shelf.label))
        except (git.GitError, NotReady) as error:
            found.gaps.append(f"{say('notes.no_history', project=shelf.label)} {error}")
            by_item, found.has_failed = code_findings(items, code, None, read), True
        if history and history.unread:
            names = shorten(", ".join(history.unread), 120)
            found.gaps.append(say("notes.history_lacks", project=shelf.label, names=names))
        if history and history.cut_after is not None:
            found.gaps.append(say("notes.history_cut", project=shelf.label, commits=history.cut_after))
        for item, findings in zip(items, by_item, strict=True):
            found.findings[item.id] += findings
    for item, finding in transcript_findings(context.db, context.settings, shelf):
        found.findings[item.id].append(finding)
    return found


def _reader(context: Context) -> "ReadSymbols":
    def refuse(texts: Sequence[object]) -> Any:
        raise NotReady("Nothing here can parse the earlier versions.")

    return partial(context.updater.read_symbols, context) if context.updater else refuse


def _index(context: Context, shelf: AuditShelf, say: Wording, gaps: list[str]) -> IndexedCode | None:
    """An audit is no reason to index a repository."""
    try:
        if shelf.items and shelf.project and context.is_indexed(shelf.project):
            return IndexedCode(context.db, context.checkout(shelf.project))
    except DatabaseUnavailable:
        raise
    except PgrecallError as error:
        gaps.append(f"{say('notes.no_index', project=shelf.label)} {error}")
    return None
