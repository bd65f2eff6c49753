"""Everything that can be found out about one project's memories without a chat model."""

import os
from collections.abc import Iterator

from pgrecall.audit.code_evidence import code_findings, has_mentions
from pgrecall.audit.history import History
from pgrecall.audit.records import Finding, Item, Shelf
from pgrecall.audit.testimony import testimony
from pgrecall.audit.text_rules import age_findings, text_findings
from pgrecall.audit.wording import Wording
from pgrecall.errors import DatabaseUnavailable, PgrecallError
from pgrecall.memory.caller import Caller
from pgrecall.memory.indexed_code import IndexedCode
from pgrecall.projects import git


def findings_on(caller: Caller, shelf: Shelf, say: Wording) -> dict[str, list[Finding]]:
    """By the memory's id. What could not be checked goes into the caller's notes."""
    found = {item.id: [*item.findings, *text_findings(item, caller.now)] for item in shelf.items}
    for item, findings in _code_findings(caller, shelf, say):
        found[item.id] += findings
    for item, finding in testimony(caller.db, caller.settings, shelf):
        found[item.id].append(finding)
    for item in shelf.items:
        # Code that is still as it was says more than a date does.
        if not (item.pinned or any(finding.kind == "code_intact" for finding in found[item.id])):
            found[item.id] += age_findings(item, caller.settings, caller.now)
    return found


def _code_findings(caller: Caller, shelf: Shelf, say: Wording) -> Iterator[tuple[Item, list[Finding]]]:
    if not shelf.label or not (items := [item for item in shelf.items if has_mentions(item)]):
        return
    code = _index(caller, shelf, say)
    folder = (code and code.checkout.folder) or shelf.folder
    root = git.find_root(folder) if folder and os.path.isdir(folder) else None
    history = History(root, min(item.written_at for item in items), caller.now) if root else None
    if not history:
        caller.notes.append(say("notes.no_history" if code else "notes.no_code", project=shelf.label))
    try:
        found = code_findings(items, code, history)
    except git.GitError as error:
        caller.notes.append(f"{say('notes.no_history', project=shelf.label)} {error}")
        found = code_findings(items, code, None)
    if history and history.cut_after is not None:
        caller.notes.append(say("notes.history_cut", project=shelf.label, commits=history.cut_after))
    yield from zip(items, found, strict=True)


def _index(caller: Caller, shelf: Shelf, say: Wording) -> IndexedCode | None:
    """An audit is no reason to index a repository."""
    try:
        if shelf.project and caller.is_indexed(shelf.project):
            return IndexedCode(caller.db, caller.checkout(shelf.project))
    except DatabaseUnavailable:
        raise
    except PgrecallError as error:
        caller.notes.append(f"{say('notes.no_index', project=shelf.label)} {error}")
    return None
