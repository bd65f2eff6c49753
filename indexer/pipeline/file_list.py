"""Bringing a checkout's file list, and so keyword search, up to date with its folder.

New contents are stored first and the list changes in one transaction, so the old index answers until then.
Only a first index, which has nothing older to show, lists its files as it goes, the source before the rest.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pgrecall.base.progress import Progress
from pgrecall.code.languages import component_name, language_of
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import UNTRUSTED
from pgrecall.projects.git import Commit

from ..repo.reading import read_inside
from ..repo.selection import FileRules, Skip
from .binding import options_json
from .scan import FolderScan, content_hash, recipe_for

if TYPE_CHECKING:
    from ..repo.parsers import ParserPool

_ENOUGH_FOR_EVERY_PARSER, _ENOUGH_TO_MISLEAD_THE_PLANNER = 100, 500


class StoredFile(NamedTuple):
    content_hash: bytes | None
    skip_reason: str | None
    stamp: str
    may_be_garbled: bool = False

    @classmethod
    def of(cls, outcome: bytes | Skip, stamp: str, may_be_garbled: bool) -> "StoredFile":
        return (
            cls(None, outcome.reason, stamp) if isinstance(outcome, Skip) else cls(outcome, None, stamp, may_be_garbled)
        )

    def is_new_reading_of(self, earlier: "StoredFile") -> bool:
        """The same bytes under another recipe or encoding."""
        is_untouched = self.stamp != UNTRUSTED and self.stamp.partition("/")[0] == earlier.stamp.partition("/")[0]
        return is_untouched and self.content_hash != earlier.content_hash


@dataclass(frozen=True)
class FileChanges:
    changed: int = 0
    removed: int = 0
    parsed: int = 0
    files: Mapping[str, StoredFile] = field(default_factory=dict, repr=False)
    """All that are now listed."""


def stored_files(db: Database, checkout: Checkout) -> dict[str, StoredFile]:
    stored = db.rows("checkouts.stored_files", **checkout.keys) if checkout.version else []
    return {path: StoredFile(*row) for path, *row in stored}


def update_file_list(
    db: Database,
    settings: Settings,
    checkout: Checkout,
    folder: Path,
    rules: FileRules,
    scan: FolderScan,
    progress: Progress,
    parsers: "ParserPool | None" = None,
    before: Mapping[str, StoredFile] | None = None,
) -> FileChanges:
    """`before` is the stored list, if the caller has it."""
    before = stored_files(db, checkout) if before is None else before
    stale = [
        path
        for path, stamp in scan.stamps.items()
        if stamp == UNTRUSTED or path not in before or before[path].stamp != stamp
    ]
    updates = {path: StoredFile(None, scan.skips[path], scan.stamps[path]) for path in stale if path in scan.skips}
    unread = [path for path in stale if path not in scan.skips]
    listed = dict(before)
    recipe = recipe_for(checkout)
    rebuilding = checkout.complete and checkout.recipe != recipe

    progress.stage("Indexing", len(unread), "files")
    if not before:
        known = same_as_in_sibling(db, checkout, folder, rules, scan)
        updates |= {path: StoredFile(digest, None, scan.stamps[path]) for path, digest in known.items()}
        unread = [path for path in unread if path not in known]
        progress.advance(len(known))
    parsed = 0
    if unread:
        if parsers and not checkout.complete and len(unread) > _ENOUGH_FOR_EVERY_PARSER:
            parsers.warm_up()
        from pgrecall.code.paths import is_aside

        from .contents import ContentWriter  # with numpy, which a new worktree need not wait for

        unread.sort(key=is_aside)
        writer = ContentWriter(db, checkout, folder, rules, progress, parsers)
        writer.require_room(unread, settings)
        for outcomes in writer.store(unread):
            updates |= {
                path: StoredFile.of(outcome, scan.stamps[path], path in writer.may_be_garbled)
                for path, outcome in outcomes.items()
            }
            if not checkout.complete and unread[-1] not in outcomes:
                if not listed:  # or counting the files would read all of the project's contents for each
                    db.rows("checkouts.refresh_statistics")
                _write(db, checkout, listed, updates, finished=None)
        parsed = writer.parsed
    if parsed > _ENOUGH_TO_MISLEAD_THE_PLANNER:
        db.rows("checkouts.refresh_statistics")

    reread = {path for path, file in updates.items() if path in before and file.is_new_reading_of(before[path])}
    with ExitStack() as held:
        if reread or rebuilding:
            held.enter_context(db.transaction())
            held.enter_context(_keeping_citations(db, checkout, reread))
        _write(db, checkout, listed, updates, finished=scan)
        if checkout.model_id and rebuilding:
            from .vectors import recount_vectors, reuse_vectors

            reuse_vectors(db, checkout)
            recount_vectors(db, checkout)

    old, new = (
        {path: file.content_hash for path, file in files.items() if file.content_hash} for files in (before, listed)
    )
    changed = sum(old.get(path) != digest for path, digest in new.items())
    return FileChanges(changed, len(old.keys() - new.keys()), parsed, listed)


@contextmanager
def _keeping_citations(db: Database, checkout: Checkout, reread: set[str]) -> Iterator[None]:
    """Code that is only decoded, redacted or parsed differently has not changed, so citations of it stay intact."""
    from pgrecall.memory.citations.checks import check_citation, reanchored
    from pgrecall.memory.citations.indexed_code import IndexedCode
    from pgrecall.memory.records import citation_from_json

    stored = db.rows("checkouts.citations", project=checkout.project_id)
    code = IndexedCode(db, checkout)
    checks = [(memory, at, check_citation(code, citation_from_json(cited))) for memory, at, cited in stored]
    earlier = {
        was: (file.lines, file.definitions(was.symbol or ""))
        for _, _, was in checks
        if was.path and not was.is_stale and (file := code.file(was.path))
    }
    yield
    code = IndexedCode(db, checkout)
    for memory, position, was in checks:
        if not (was.path and was in earlier and (file := code.file(was.path))):
            continue
        (lines, definitions), symbol = earlier[was], was.symbol
        if check_citation(code, was.citation) != was and (was.path in reread or lines == file.lines):
            if symbol and not file.definitions(symbol):
                symbol = file.definition_at(definitions[0]) if definitions else None
            afresh = json.dumps(asdict(reanchored(code, file, symbol, was.citation)))
            db.rows("checkouts.renew_citation", memory=memory, position=position, path=was.citation.path, cited=afresh)


def _write(
    db: Database,
    checkout: Checkout,
    listed: dict[str, StoredFile],
    updates: dict[str, StoredFile],
    finished: FolderScan | None,
) -> None:
    """Apply `updates` to the database and to `listed`, and empty it. With `finished`, the list is then that scan's."""
    gone = [path for path in listed if path not in finished.stamps] if finished else []
    added = [(path, digest and digest.hex(), *rest) for path, (digest, *rest) in updates.items()]
    db.rows(
        "checkouts.change_file_list",
        **checkout.keys,
        removed=[*gone, *(updates.keys() & listed.keys())],
        added=json.dumps(added),
        complete=finished is not None,
        fingerprint=finished and finished.fingerprint,
        recipe=recipe_for(checkout),
        model=checkout.model_id if finished else None,
    )
    for path in gone:
        del listed[path]
    listed.update(updates)
    updates.clear()


def same_as_in_sibling(
    db: Database, checkout: Checkout, folder: Path, rules: FileRules, scan: FolderScan
) -> dict[str, bytes]:
    """The content hash of each file whose bytes are the text that a sibling indexed at its path, by the same rules."""
    recipe, same = recipe_for(checkout), {}
    for path, digest, stamp in db.rows("checkouts.sibling_files", **checkout.keys):
        rules_here = scan.stamps.get(path, "").partition("/")[2]
        if path in scan.skips or not rules_here or rules_here != stamp.partition("/")[2]:
            continue
        try:
            data = read_inside(folder, path, rules.max_file_size)
        except OSError:
            continue  # the full reading gives the reason
        if content_hash(recipe, language_of(path) or "text", component_name(path), data) == digest:
            same[path] = digest
    return same


def publish(db: Database, checkout: Checkout, commit: Commit) -> None:
    """Share a clean commit of the default branch with teammates, and with readers that have no clone."""
    from .segments import share_segments

    with db.transaction():
        state = {"options": options_json(checkout.options), "sha": commit.sha, "committed_at": commit.committed_at}
        if contents := db.value("checkouts.publish", **checkout.keys, **state):
            share_segments(db, checkout.project_id, set(contents))
