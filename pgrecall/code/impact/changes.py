"""Which definitions differ between two versions of a checkout. Layout and comments don't count."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pgrecall.base.caching import Cache
from pgrecall.base.decoding import decode
from pgrecall.base.text import shorten
from pgrecall.code.graph.files import has_facts
from pgrecall.code.graph.rules import Rules, rules_for
from pgrecall.code.languages import component_name, language_of
from pgrecall.code.snapshot import Snapshot
from pgrecall.code.symbols import VALUE_KINDS, Symbol, shown_name
from pgrecall.db.database import Database
from pgrecall.errors import InputError, UsageError
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout

MOST_FILES, LARGEST_FILE = 400, 2_000_000
_KEPT_SYMBOLS = 100_000
_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)", re.DOTALL)
_DIFF = ("--raw", "-z", "--no-abbrev", "--find-renames", "--no-ext-diff", "--ignore-submodules=all")
_FUNCTIONS = ("function", "method", "test")
State = Literal["changed", "added", "removed"]
ReadSymbols = Callable[[Sequence[tuple[str, str, str]]], Sequence[Sequence[Symbol]]]
"""From texts, each with its language and its component's name."""
Blob = tuple[str, str, str]
"""Likewise, with an id for the text."""


class FileChange(NamedTuple):
    path: str
    old_path: str
    old: str
    """A blob's id, or empty where there is no such file."""
    new: str | None
    """Likewise; None for the file on disk."""


@dataclass(frozen=True)
class Change:
    path: str
    symbol: str | None
    """None for a change that is in no definition."""
    state: State
    line: int = 0
    """In the newer version, unless it was removed."""
    name: str = ""
    """As facts spell it."""
    signature_changed: bool = False
    is_default_export: bool = False

    @property
    def is_member(self) -> bool:
        return len(self.symbol or "") > len(self.name)


def clone_of(checkout: Checkout, cwd: Path | None) -> Path:
    """A read-only role is served the published checkout even in a clone, which is then that of `cwd`."""
    if checkout.folder and git.find_root(checkout.folder):
        return checkout.folder
    if not checkout.folder and cwd and (root := git.find_root(cwd)):
        return root / (checkout.options.subfolder or "")
    raise InputError(f"`impact` reads git's history, and {checkout.project} has no clone here. Run it in one.")


def changed_files(folder: Path, revision: str, staged: bool) -> list[FileChange]:
    root = git.find_root(folder) or folder
    if staged and revision:
        raise UsageError("Give a revision or ask for what is staged, not both.")
    prefix = "".join(f"{part}/" for part in Path(os.path.realpath(folder)).relative_to(root).parts)
    scope = ("--", f":(literal){prefix}") if prefix else ("--",)
    if revision:
        found = _differences(_git(root, "diff-tree", "-r", *_DIFF, *_ends(root, revision), *scope))
    elif staged:
        found = _differences(_git(root, "diff", "--cached", *_DIFF, *scope))
    elif (off := git.filters_off(root)) is None:
        raise git.GitError("git can't compare these files without running a filter. Stage them, and ask for that.")
    else:
        options = ("--porcelain=v2", "-z", "--untracked-files=all", "--ignore-submodules=all", "--find-renames")
        found = _uncommitted(_git(root, "status", *options, *scope, config=off))

    def inner(path: str) -> str:
        return path.split("/", prefix.count("/"))[-1]  # not by length: on macOS, git precomposes accents

    return [each._replace(path=inner(each.path), old_path=inner(each.old_path)) for each in found]


def _git(root: Path, *arguments: str, config: Sequence[str] = ()) -> list[str]:
    return git.run_git(root, *arguments, config=config).stdout.decode(errors="replace").split("\0")[:-1]


def _ends(root: Path, revision: str) -> list[str]:
    """As `diff-tree` takes them. A merge is compared with its first parent."""

    def commit(name: str) -> str:
        asked = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        found = git.run_git(root, *asked, accept=(0, 1, 128)).stdout.decode() if name.isprintable() else ""
        return found.strip() if re.fullmatch(r"[0-9a-f]+\n", found) else ""

    both = _RANGE.fullmatch(revision)
    names = [both[1] or "HEAD", both[3] or "HEAD"] if both else [revision]
    for name, found in zip(names, ends := [*map(commit, names)], strict=True):
        if not found:
            raise InputError(f"{shorten(name, 80)!r} is no commit here. Give one such as HEAD, or a range: main..HEAD.")
    if not both:
        return [parent, *ends] if (parent := commit(f"{ends[0]}^")) else ["--root", "--no-commit-id", *ends]
    if both[2] == "...":
        ends[0] = git.run_git(root, "merge-base", *ends, accept=(0, 1)).stdout.decode().strip() or ends[0]
    return ends


def _blob(name: str) -> str:
    return name if name.strip("0") else ""


def _differences(words: list[str]) -> list[FileChange]:
    found, remaining = [], iter(words)
    for record in remaining:
        *_, old, new, status = record.split(" ")
        old_path = next(remaining)
        found.append(FileChange(next(remaining) if status[0] in "RC" else old_path, old_path, _blob(old), _blob(new)))
    return found


def _uncommitted(words: list[str]) -> list[FileChange]:
    found: dict[str, FileChange] = {}
    remaining = iter(words)
    for record in remaining:
        if record[0] == "?":  # after `git rm --cached`, it is listed twice
            found.setdefault(record[2:], FileChange(record[2:], record[2:], "", None))
        elif record[0] in "12u":
            *about, path = record.split(" ", {"1": 8, "2": 9, "u": 10}[record[0]])
            old_path = next(remaining) if record[0] == "2" else path
            found[path] = FileChange(path, old_path, _blob(about[8 if record[0] == "u" else 6]), None)
    return [*found.values()]


_symbols: Cache[tuple[Blob, str | None], Sequence[Symbol]] = Cache(_KEPT_SYMBOLS, lambda symbols: len(symbols) + 1)
"""By blob and encoding, so they are never stale."""


def _symbols_of(
    folder: Path, blobs: set[Blob], encoding: str | None, read: ReadSymbols
) -> dict[Blob, Sequence[Symbol]]:
    known = {blob: kept for blob in blobs if (kept := _symbols.get((blob, encoding))) is not None}
    if missing := sorted(blobs - known.keys()):
        contents = git.read_blobs(git.find_root(folder) or folder, [blob[0] for blob in missing], LARGEST_FILE)
        texts = [(decode(contents.get(blob, b""), encoding), language, name) for blob, language, name in missing]
        known.update(zip(missing, read(texts), strict=True))
        for blob in missing:
            if blob[0] in contents:
                _symbols[blob, encoding] = known[blob]
    return known


def changed_definitions(
    db: Database,
    checkout: Checkout,
    snapshot: Snapshot,
    folder: Path,
    files: Sequence[FileChange],
    encoding: str | None,
    read: ReadSymbols,
) -> list[Change]:
    """A file that the index leaves out, such as a generated one, is named but not read."""
    numbers = {each.path: snapshot.file_at(each.path) for each in files}
    languages = {}
    for each in files:
        number = numbers[each.path]
        language = language_of(each.path) if number is None else snapshot.languages[number]
        is_skipped = checkout.folder and number is None and os.path.lexists(folder / each.path)
        if language and has_facts(each.path, language) and not is_skipped:
            languages[each.path] = language
    versions = ((each.path, blob) for each in files if each.path in languages for blob in (each.old, each.new))
    blobs = {(blob, languages[path], component_name(path)) for path, blob in versions if blob}
    stored = _symbols_of(folder, blobs, encoding, read)
    on_disk = {each.path: languages[each.path] for each in files if each.new is None and each.path in languages}
    current = _indexed(db, checkout, snapshot, on_disk) if checkout.folder else _read(folder, on_disk, encoding, read)

    changes: list[Change] = []
    for each in files:
        rules = rules_for(language := languages.get(each.path, ""))
        before, after = (stored.get((blob or "", language, component_name(each.path)), ()) for blob in each[2:])
        after = current.get(each.path, after)
        is_gone = each.new == "" or (each.new is None and not os.path.lexists(folder / each.path))
        if each.path == each.old_path:
            found = _compared(each.path, rules, before, after)
        else:  # what moves to another file is gone for whoever imports it from the old one
            found = _compared(each.old_path, rules, before, ()) + _compared(each.path, rules, (), after)
        changes += found or [Change(each.path, None, "removed" if is_gone else "changed" if each.old else "added")]
    return changes


def _indexed(db: Database, checkout: Checkout, snapshot: Snapshot, paths: Iterable[str]) -> dict[str, Sequence[Symbol]]:
    contents = {path: snapshot.content_of(file) for path in paths if (file := snapshot.file_at(path)) is not None}
    symbols = defaultdict(list)
    for content, *row in db.rows("facts.definitions", project=checkout.project_id, contents=[*{*contents.values()}]):
        symbols[content].append(Symbol(*row))
    return {path: symbols[content] for path, content in contents.items()}


def _read(
    folder: Path, languages: dict[str, str], encoding: str | None, read: ReadSymbols
) -> dict[str, Sequence[Symbol]]:
    texts = {}
    for path, language in languages.items():
        with suppress(OSError):
            if stat.S_ISREG((status := os.lstat(folder / path)).st_mode) and status.st_size <= LARGEST_FILE:
                texts[path] = decode((folder / path).read_bytes(), encoding), language, component_name(path)
    return dict(zip(texts, read([*texts.values()]), strict=True))


def _compared(path: str, rules: Rules, before: Sequence[Symbol], after: Sequence[Symbol]) -> list[Change]:
    """A class counts only if what changed is none of its members, and what is new or removed stands for its own."""
    old, new = _by_label(before), _by_label(after)
    states: dict[Symbol, State] = {}
    for label in new | old:
        earlier, later = old.get(label, []), new.get(label, [])
        digests = {each.digest for each in earlier}
        differing = [each for each in later if each.digest not in digests]
        for each in differing or (later or earlier)[:1] * (len(earlier) != len(later)):
            states[each] = "removed" if not later else "changed" if earlier else "added"
    containers = _containers(before) | _containers(after)
    explained = {_label(containers[each]) for each in states if each in containers}
    changes = []
    for each, state in states.items():
        label, outer = _label(each), containers.get(each)
        if outer and state != "changed" and (states.get(outer) == state or outer.kind in _FUNCTIONS):
            continue
        signatures = {other.signature for other in old.get(label, ())}
        is_resigned = state == "changed" and each.kind not in VALUE_KINDS and each.signature not in signatures
        if state != "changed" or label not in explained or is_resigned or each.kind in _FUNCTIONS:
            is_default = each.signature.startswith("export default ")
            changes.append(Change(path, label, state, each.start_line, rules.spelt(each.name), is_resigned, is_default))
    return sorted(changes, key=lambda change: (change.state == "removed", change.line))


def _containers(symbols: Sequence[Symbol]) -> dict[Symbol, Symbol]:
    """By their lines, since a Go method or a Rust impl has a parent but lies outside it."""
    found, enclosing = {}, list[Symbol]()
    for each in symbols:
        while enclosing and (
            not each.parent or enclosing[-1].end_line < each.end_line or enclosing[-1].parent == each.parent
        ):
            enclosing.pop()
        if enclosing:
            found[each] = enclosing[-1]
        enclosing.append(each)
    return found


def _label(symbol: Symbol) -> str:
    return shown_name(symbol.name, symbol.kind, symbol.parent)


def _by_label(symbols: Sequence[Symbol]) -> dict[str, list[Symbol]]:
    grouped = defaultdict(list)
    for each in symbols:
        grouped[_label(each)].append(each)
    return dict(grouped)
