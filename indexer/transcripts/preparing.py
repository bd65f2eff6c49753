"""From what a reader gives to what may be stored: redacted, cut to size, and with a digest for each turn."""

import re
from dataclasses import dataclass, replace
from hashlib import blake2b

from pgrecall.base.redaction import redact_each
from pgrecall.base.text import shorten
from pgrecall.sessions.records import QUOTED, SPOKEN

from .records import SAVED_OUTPUT, Batch, ReadSession, ReadTurn

LONGEST_SPOKEN = 1_000_000
LONGEST_OTHER = 24_000
"""Characters of a tool's call or output, of thinking, or of context. The start and the end are kept."""
LONGEST_SAVED = 120_000
"""Likewise of output that the agent kept in a file, which it does only with the long."""
LONGEST_TITLE = 200
_LONGEST_FOLDER = 600
"""It is part of a key, and so must fit in an index page in any script."""
_OWN_OUTPUT = f"[{QUOTED}]"
_OWN_HITS = re.compile(rf"{re.escape(_OWN_OUTPUT)}(?:\n\S+ \S+ \(\d{{4}}-.*(?:\n  #\d.*)+(?:\n  resume: .*)?)+\n?")


@dataclass
class Prepared:
    """A session's turns from number `start` on. Their text is in `texts`."""

    session: ReadSession
    source: bytes
    rank: int
    start: int
    turns: list[ReadTurn]
    texts: list[str]
    digests: list[bytes]
    has_more: bool = False
    """Whether the reading goes on with this session after these turns are stored."""

    def is_followed_by(self, later: "Prepared") -> bool:
        """Whether that is the next batch of the same reading."""
        return (later.source, later.rank, later.start) == (self.source, self.rank, self.start + len(self.turns))

    def extend(self, later: "Prepared") -> None:
        self.session = later.session
        self.turns += later.turns
        self.texts += later.texts
        self.digests += later.digests


def prepare(batch: Batch, source: bytes) -> Prepared:
    session, turns = batch.session, list(batch.turns)
    title, *texts = redact_each([session.title or "", *(turn.text for turn in turns)])
    digests, agent = [], session.agent
    for position, text in enumerate(texts):
        role, _, _, identity, _ = turn = turns[position]
        if len(text) > LONGEST_OTHER or ("[" in text and _OWN_OUTPUT in text):
            text = texts[position] = _fitted(text, role)
            turns[position] = turn._replace(text="")  # which may be most of the memory in use
        # Turns with one digest are one hit: a fork's copies, and the same instructions injected into every session.
        known_by = "" if role == "context" else identity or (session.id, batch.start + position)
        digests.append(blake2b(f"{agent} {role} {known_by} {text}".encode(), digest_size=8).digest())
    folder = session.folder if session.folder and len(session.folder) <= _LONGEST_FOLDER else None
    session = replace(session, title=shorten(title, LONGEST_TITLE), folder=folder)
    return Prepared(session, source, batch.rank, batch.start, turns, texts, digests)


def _fitted(text: str, role: str) -> str:
    if role == "tool":  # a shell may have run another program too, whose output stays
        text = _OWN_HITS.sub("", text).strip() or "[…]"
    if text.startswith(_OWN_OUTPUT) and role not in SPOKEN:
        return "[…]"  # under a tool's name that the reader did not know for ours
    limit = LONGEST_SPOKEN if role in SPOKEN else LONGEST_SAVED if SAVED_OUTPUT in text else LONGEST_OTHER
    if len(text) <= limit:
        return text
    return f"{text[: limit * 2 // 3]}\n[… {len(text) - limit:,} characters left out …]\n{text[-limit // 3 :]}"
