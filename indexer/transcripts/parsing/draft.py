"""A session as a reader assembles it. Cleaning, identities, titles and dropping our own output happen here, once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any
from zlib import crc32

from ..records import Batch, ReadSession, ReadTurn, Role, Touch, is_stub
from .markup import Piece, clean
from .own_calls import is_own_call
from .tools import touches
from .values import Json, identifier, moment, string, text_of, unpacked

BATCH_SIZE = 4 << 20
"""Characters, counting each turn as 200 more."""
MAX_LABEL = 1000
FIRST_WORDS, COMMAND, PROMPT, SUMMARY, GENERATED, GIVEN = range(1, 7)
"""Where a title comes from, worst first."""
_OWN_CALLS_KEPT = 100
_PROMPTS_KEPT = 3
_new_turn = tuple.__new__
"""Twice as fast as the class, which is called through Python."""


@dataclass(slots=True)
class SessionDraft:
    """The public fields are what a bookmark keeps. It is stored unredacted, so they hold none of the text."""

    agent: str
    id: str
    rank: int = 0
    parent_id: str = ""
    is_subagent: bool = False
    attended: bool = False
    """A person can type to this subagent. Otherwise its prompts are its parent's."""
    title_grade: int = 0
    folder: str = ""
    branch: str = ""
    model: str = ""
    started: datetime | None = None
    ended: datetime | None = None
    resumable: bool = True
    count: int = 0
    own_calls: list[str] = field(default_factory=list)
    _title: str = ""
    _prompts: list[str] = field(default_factory=list)
    _turns: list[ReadTurn] = field(default_factory=list)
    _size: int = 0
    _seen: set[str] = field(default_factory=set)
    _edits: dict[str, int] = field(default_factory=dict)
    _record: str = ""
    _part: int = 0
    _time: datetime | None = None

    def begin(self, record: str, time: datetime | None) -> None:
        """Starts a message. `record` is an id that its copies share, or empty if there is none."""
        self._record = record if len(record) <= 200 and "\0" not in record else record[:200].replace("\0", "")
        self._part, self._time = 0, time
        if time and self.ended and self.started and time >= self.ended:
            self.ended = time
        else:
            self.include(time)

    def begin_at(self, time: datetime | None, position: int) -> None:
        """For formats whose copies get new ids, or none, but keep their times."""
        self.begin(f"{time.timestamp()}#{position}" if time else "", time)

    def include(self, time: datetime | None) -> None:
        if time:
            if not self.ended or time > self.ended:
                self.ended = time
            if not self.started or time < self.started:
                self.started = time

    def entitle(self, title: Any, grade: int = GIVEN) -> None:
        if grade >= self.title_grade and string(title).strip():
            self._title, self.title_grade = title, grade

    def add(self, role: Role, text: str, files: tuple[Touch, ...] = ()) -> None:
        if not (text := clean(text)):
            return
        identity = None
        if self._record:
            identity = f"{self._record}:{self._part}:{crc32(text.encode())}"
            self._part += 1
            if identity in self._seen:
                return
            self._seen.add(identity)
        if role == "user":
            if len(self._prompts) < _PROMPTS_KEPT:
                self._prompts.append(text[:MAX_LABEL])
            if self.title_grade < (grade := COMMAND if text[0] in "/!?" else PROMPT):
                self.entitle(text[:MAX_LABEL].partition("\n")[0], grade)
            if self.is_subagent and not self.attended:
                role = "agent"
        elif role == "agent" and not self.title_grade:  # a program's prompt, in a session without a person
            self.entitle(text[:MAX_LABEL].partition("\n")[0], FIRST_WORDS)
        self._turns.append(_new_turn(ReadTurn, (role, text, self._time, identity, files)))
        self._size += len(text) + 200
        self.count += 1

    def add_pieces(self, pieces: Iterable[Piece]) -> None:
        """The parts of one message, as a turn for each role, with the person's first."""
        texts: dict[Role, list[str]] = {"user": []}
        for role, text in pieces:
            texts.setdefault(role, []).append(text.strip())
        for role, parts in texts.items():
            self.add(role, "\n\n".join(parts))

    def call(
        self, name: Any, arguments: Any, call_id: Any = None, files: tuple[Touch, ...] = (), server: Any = None
    ) -> None:
        name, arguments, call_id = string(name), unpacked(arguments), identifier(call_id)
        text = text_of(arguments)
        if is_own_call(name, arguments, text, string(server)):
            self.ignore_result(call_id)
            return
        if call_id in self.own_calls:
            self.own_calls.remove(call_id)
        files = files or touches(name, arguments, text, self.folder)
        position = len(self._turns)
        self.add("tool", f"{name}: {text}" if name and text else name or text, files)
        if files and files[0].changed and call_id and len(self._turns) > position:
            self._edits[call_id] = position

    def ignore_result(self, call_id: str) -> None:
        if call_id not in self.own_calls:
            self.own_calls = [*self.own_calls[-_OWN_CALLS_KEPT:], call_id]

    def result(self, output: Any, call_id: Any = None, failed: bool = False) -> None:
        """Without an id, it answers the last call that had none."""
        if (call_id := identifier(call_id)) in self.own_calls:
            return
        if (position := self._edits.pop(call_id, None)) is not None and failed:
            call = self._turns[position]
            self._turns[position] = call._replace(files=tuple(Touch(file.path, False) for file in call.files))
        self.add("tool", text_of(output))

    @property
    def is_full(self) -> bool:
        return self._size > BATCH_SIZE

    def flush(self) -> Iterator[Batch]:
        if self.count:
            turns, self._turns, self._size, self._edits = tuple(self._turns), [], 0, {}
            yield Batch(self._session(), turns, self.count - len(turns), self.rank)

    def overflow(self) -> Iterator[Batch]:
        return self.flush() if self.is_full else iter(())

    def _session(self) -> ReadSession:
        parent_id = _label(self.parent_id)
        whole = (prompt.partition("\n")[0] for prompt in self._prompts if is_stub(self._title, prompt))
        return ReadSession(
            self.agent,
            (_label(self.id) or "unnamed")[:300],
            parent_id and parent_id[:300],
            self.is_subagent,
            _label(next(whole, self._title)),
            _label(self.folder),
            _label(self.branch),
            _label(self.model),
            self.started,
            self.ended,
            self.resumable,
        )

    def child_of(self, parent_id: Any) -> None:
        """Does nothing without an id."""
        if parent_id := identifier(parent_id):
            self.parent_id, self.is_subagent = parent_id, True
            if not self.attended:  # the record that says so may follow the first prompt
                self._turns = [turn._replace(role="agent") if turn.role == "user" else turn for turn in self._turns]

    def saved(self) -> Json:
        state = {name: getattr(self, name) for name in _SAVED}
        return state | {name: state[name] and state[name].isoformat() for name in ("started", "ended")}

    @classmethod
    def restored(cls, state: Json) -> "SessionDraft":
        times: Json = {name: moment(state[name]) for name in ("started", "ended")}
        return cls(**state | times)


_SAVED = [each.name for each in fields(SessionDraft) if not each.name.startswith("_")]


def _label(text: str) -> str | None:
    # Ids and folders also come from file names, which need not be UTF-8.
    return clean(text)[:MAX_LABEL].encode(errors="replace").decode() or None
