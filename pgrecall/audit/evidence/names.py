"""What became of the functions, classes and constants that memories name. Only a parser says that one was defined."""

import posixpath
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath

from pgrecall.audit.evidence.definitions import FileVersion, ParsedFile, Versions
from pgrecall.audit.evidence.history import CodeHistory, FileEdit
from pgrecall.audit.evidence.mentions import Fate, Mention, when_of
from pgrecall.code.symbols import TYPE_KINDS
from pgrecall.memory.citations.indexed_code import CodeSymbol, IndexedCode
from pgrecall.search.terms import STOP_WORDS, words
from pgrecall.statements.lapses import SAME_SITTING

LONGEST_COMPARED = 120
"""Lines. A note that names a longer class is rarely about all that is in it."""
MOST_REMOVALS, MOST_USERS = 25, 40
"""For one name: the edits that took it out, and the files on disk that have it, which are parsed."""


class NameFates:
    def __init__(
        self, code: IndexedCode | None, history: CodeHistory, versions: Versions, mentions: Sequence[Mention]
    ) -> None:
        """One search and two runs of the parsers serve all the mentions."""
        self._code, self._history, self._versions = code, history, versions
        self._indexed = cache(self._files_defining)
        missing = {mention.word for mention in mentions if not self._indexed_homes(mention)}
        self._removals = {word: edits[:MOST_REMOVALS] for word, edits in history.removals(missing).items()}
        # With an index, a name that is not defined here and was never removed needs no search.
        owners = {mention.owner for mention in mentions if mention.owner and mention.word in self._removals}
        self._users = history.files_using({*(self._removals if code else missing), *owners})
        edits = [edit for found in self._removals.values() for edit in found]
        on_disk = (FileVersion(path) for word in self._users for path in self._likely_users(word))
        versions.read_ahead([*map(_before, edits), *map(_after, edits), *on_disk])
        versions.read_ahead(version for mention in mentions for version in self._compared(mention))

    def of(self, mention: Mention) -> Fate | None:
        if not (homes := self._homes(mention)):
            return self.lost(mention)
        near, later = homes.intersection(mention.files), mention.item.written_at + SAME_SITTING
        place, *others = sorted(near or homes)
        if not (near or others) and any(_meant(mention, self._on(later, path), path) for path in mention.files):
            return mention.fate("code_moved", place=place)
        if not (others or mention.is_in_passing) and self._has_changed(mention, place):
            return mention.fate("code_changed", place=place)
        return mention.fate("code_intact")

    def definers(self, word: str) -> frozenset[str]:
        """The files on disk that define a name which the index lacks."""
        files = {path: self._versions[FileVersion(path)] for path in self._likely_users(word)}
        return frozenset(path for path, file in files.items() if any(each.name == word for each in file.symbols))

    def lost(self, mention: Mention) -> Fate | None:
        """A word in a string, or a library's name, was never the project's to remove."""
        undone = ((edit, self._undefined_by(edit, mention)) for edit in self._removals.get(mention.word, ()))
        edit, symbol = next(((edit, symbol) for edit, symbol in undone if symbol), (None, None))
        if not (edit and symbol) or mention.knows_of(edit):
            return None
        name, before, after = symbol.qualified_name, self._versions[_before(edit)], self._versions[_after(edit)]
        # A lookalike that was there all along is not its new name.
        if (renamed := after.renamed(name, before.text_digest(name))) and not before.definitions(renamed):
            return mention.fate("code_moved", place=f"{edit.new_path}:{renamed}")
        if not (users := self._users.get(mention.word)):
            return mention.gone(edit, is_certain=mention.is_distinctive)
        was_own = edit.at > mention.item.written_at and (mention.parent or mention.is_distinctive)
        is_undefined = len(users) <= MOST_USERS and not self.definers(mention.word)
        return mention.fate("code_undefined", **when_of(edit)) if was_own and is_undefined else None

    def _undefined_by(self, edit: FileEdit, mention: Mention) -> CodeSymbol | None:
        if any(symbol.name == mention.word for symbol in self._versions[_after(edit)].symbols):
            return None
        before, owner = self._versions[_before(edit)], mention.owner
        is_known = _is_module(edit.path, owner) or any(symbol.name == owner for symbol in before.symbols)
        if owner and not (is_known or self._indexed(owner) or self.definers(owner)):
            return None  # a library's class, whose method the project at most overrode
        return next(iter(_meant(mention, before, edit.path)), None)

    def _likely_users(self, word: str) -> list[str]:
        """Of very many, those that are named for it."""
        users = self._users.get(word, [])
        return users if len(users) <= MOST_USERS else [p for p in users if word.lower() in p.lower()][:MOST_USERS]

    def _files_defining(self, name: str) -> frozenset[str]:
        files = self._code.files_defining(name) if self._code else []
        subfolder = self._code.checkout.options.subfolder if self._code else ""
        return frozenset(posixpath.join(subfolder, file.path) for file in files)

    def _indexed_homes(self, mention: Mention) -> frozenset[str]:
        if (homes := self._indexed(mention.name)) or not mention.parent:
            return homes
        # `billing.refund` names a module, and `app.send_mail` an instance. `response.json` could be anything's.
        homes = self._indexed(mention.word)
        return frozenset(path for path in homes if mention.is_distinctive or _is_module(path, mention.parent))

    def _homes(self, mention: Mention) -> frozenset[str]:
        """On disk too, for a repository that has no index, or a file that the index has passed over."""
        if homes := self._indexed_homes(mention):
            return homes
        found = {path: _meant(mention, self._versions[FileVersion(path)], path) for path in self.definers(mention.word)}
        exact = [
            path for path, symbols in found.items() if any(each.qualified_name == mention.name for each in symbols)
        ]
        return frozenset(exact or (path for path, symbols in found.items() if symbols))

    def _compared(self, mention: Mention) -> Iterator[FileVersion | None]:
        """The versions that `of` will ask for."""
        homes, written = self._homes(mention), mention.item.written_at
        if len(places := homes.intersection(mention.files) or homes) == 1:
            for path in (*places, *(() if places <= {*mention.files} else mention.files)):
                if edit := self._history.first_edit(path, written):
                    yield from (FileVersion(path), _before(edit), self._version_on(written + SAME_SITTING, path))

    def _has_changed(self, mention: Mention, path: str) -> bool:
        written = mention.item.written_at
        if not (then := _meant(mention, first := self._on(written, path), path)):
            return False
        now = _meant(mention, latest := self._versions[FileVersion(path)], path)
        if not _differ(then, now):
            return False
        # An edit in the same sitting is probably what the memory describes, unless it took out what the memory says.
        if (_words_of(first, then) - _words_of(latest, now) - STOP_WORDS).intersection(words(mention.claim.text)):
            return True
        return _differ(_meant(mention, self._on(written + SAME_SITTING, path), path), now)

    def _on(self, moment: datetime, path: str) -> ParsedFile:
        """Empty if the file has not been edited since."""
        return self._versions[self._version_on(moment, path)]

    def _version_on(self, moment: datetime, path: str) -> FileVersion | None:
        edit = self._history.first_edit(path, moment)
        return _before(edit) if edit else None


def _before(edit: FileEdit) -> FileVersion | None:
    return FileVersion(edit.path, edit.blobs[0]) if edit.blobs else None


def _after(edit: FileEdit) -> FileVersion | None:
    return FileVersion(edit.new_path, edit.blobs[1] if edit.commit else None) if edit.blobs and edit.new_path else None


def _meant(mention: Mention, file: ParsedFile, path: str) -> list[CodeSymbol]:
    """`httpx.Timeout` is not a `Timeout` that the project defined, but `app.send_mail` may be any class's method."""
    named = [symbol for symbol in file.symbols if symbol.name == mention.word]
    if not (owner := mention.parent.rpartition(".")[2]) or _is_module(path, owner):
        return named
    own = [symbol for symbol in named if f".{symbol.qualified_name}".endswith(f".{owner}.{mention.word}")]
    return own or [symbol for symbol in named if mention.is_distinctive and symbol.qualified_name != symbol.name]


def _differ(old: Sequence[CodeSymbol], new: Sequence[CodeSymbol]) -> bool:
    """Of several methods of one name, the memory may mean any."""
    is_large = any(each.kind in TYPE_KINDS and each.end_line - each.start_line > LONGEST_COMPARED for each in old)
    return bool(old and new) and not is_large and {each.digest for each in old}.isdisjoint(each.digest for each in new)


def _words_of(file: ParsedFile, symbols: Sequence[CodeSymbol]) -> set[str]:
    return {word for symbol in symbols for word in words("\n".join(file.text_of(symbol.qualified_name)))}


def _is_module(path: str, name: str) -> bool:
    return name.rpartition(".")[2] in PurePosixPath(path).with_suffix("").parts
