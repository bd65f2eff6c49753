"""Reading a JSONL file that only grows, from where the last reading stopped."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple
from typing import IO
from zlib import crc32

from ..locations import UUID
from ..records import Batch, Damage
from ..sources import Reading, UnknownSchema, Unreadable
from .draft import BATCH_SIZE, SessionDraft
from .files import MAX_LINE, CutShort, check_packing, is_blank, lines_in, modified, open_log, record_in, stem
from .values import Json

BAD_LINE = f"has a line that is not a JSON record, or is over {MAX_LINE >> 20} MB"
_CHECKED = 4096


def bytes_read(reading: Reading) -> int:
    """How far its bookmark is into a log. 0 for any other source."""
    with suppress(ValueError, TypeError, LookupError):
        return int(json.loads(reading.place)[0])
    return 0


def fingerprint(file: IO[bytes], offset: int) -> int | None:
    """Of the file's first bytes and those before `offset`. None for a file that can't be entered in the middle."""
    if not file.seekable() or isinstance(file, io.BytesIO):
        return None
    file.seek(0)
    head = file.read(min(offset, _CHECKED))
    file.seek(max(offset - _CHECKED, 0))
    return crc32(file.read(min(offset, _CHECKED)), crc32(head))


class Log:
    """A format says what each record means. Whatever it must remember goes in `memo` or in a draft."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.source = reading.source
        self.draft = SessionDraft(self.source.agent, stem(self.source.path))
        self.children: dict[str, SessionDraft] = {}
        """Subagents whose records are in their parent's file."""
        self.memo: Json = {}
        self.resumed = False

    def take(self, record: Json) -> bool:
        """False for a record of an unknown type."""
        raise NotImplementedError

    def start_file(self) -> None:
        """Called before a file's first record."""

    def settle(self) -> None:
        """Adds what only all the records, or another file, can tell. It is called more than once."""

    def adopt_id(self, recorded: str) -> None:
        """The file's name is the id, unless somebody renamed it. A fork's first records may carry its parent's."""
        named_so = os.path.join(os.path.dirname(self.source.path), f"{recorded}.jsonl")
        if recorded and not UUID.fullmatch(self.draft.id) and not os.path.exists(named_so):
            self.draft.id = recorded

    def child(self, name: str) -> SessionDraft:
        if name not in self.children:
            self.children[name] = SessionDraft(self.source.agent, f"{self.draft.id}:{name}", self.draft.rank)
            self.children[name].folder = self.draft.folder
            self.children[name].child_of(self.draft.id)
        return self.children[name]

    def batches(self) -> Iterator[Batch]:
        paths = (*self.source.earlier, self.source.path)
        for path in paths:
            with open_log(path) as file:
                if path.endswith(".zst") or not file.seekable():
                    self._check(path)
                yield from self._read(file, resumable=len(paths) == 1)
        yield from self.conclude()

    def conclude(self) -> Iterator[Batch]:
        self.settle()
        drafts = (self.draft, *self.children.values())
        for draft in drafts:
            draft.include(None if draft.ended else modified(self.source.path))
            yield from draft.flush()
        if not any(draft.count for draft in drafts) and not self.memo.get("understood"):
            if self.reading.damage.unknown_records:
                raise UnknownSchema("has no record of a type that this version of pgrecall knows")
            if self.reading.damage.lines:
                raise Unreadable("has no line that can be read")

    def _check(self, path: str) -> None:
        try:
            check_packing(path)
        except CutShort as error:
            if self.reading.place:
                raise  # what is stored is whole, and must not be replaced by a part
            self.reading.count(error)

    def _read(self, file: IO[bytes], resumable: bool) -> Iterator[Batch]:
        offset = flushed = self._resume(file) if resumable else 0
        if not offset:
            self.start_file()
        unfinished = None
        for line, size in lines_in(file):
            if line[-1] != 10:
                unfinished = record_in(line)
                break
            offset += size
            if (record := record_in(line)) is not None:
                self.feed(record)
            elif not is_blank(line):
                self.reading.skip(BAD_LINE)
            if offset - flushed > BATCH_SIZE:
                flushed = offset
                for draft in (self.draft, *self.children.values()):
                    yield from draft.flush()
        self.settle()
        place = self._place(offset, fingerprint(file, offset) if resumable else None)
        # A last line without its newline is used, but the bookmark stays before it.
        if unfinished:
            self.feed(unfinished)
        self.reading.place = place

    def feed(self, record: Json) -> None:
        if self.take(record):
            self.memo["understood"] = True
        else:
            self.reading.skip_unknown()

    def _place(self, offset: int, check: int | None) -> str:
        children = {name: draft.saved() for name, draft in self.children.items()}
        return json.dumps([offset, check, self.draft.saved(), children, self.memo, astuple(self.reading.damage)])

    def _resume(self, file: IO[bytes]) -> int:
        try:
            offset, check, draft, children, memo, damage = json.loads(self.reading.place)
        except ValueError:
            return 0
        if check is None or fingerprint(file, offset) != check:
            if file.seekable():
                file.seek(0)
            return 0
        self.draft, self.memo, self.reading.damage = SessionDraft.restored(draft), memo, Damage(*damage)
        self.children = {name: SessionDraft.restored(state) for name, state in children.items()}
        self.resumed = True
        return int(offset)
