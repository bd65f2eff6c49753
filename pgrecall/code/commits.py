"""A checkout's commits as they are stored, and finding them by their words and by what they changed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np

from pgrecall.base.caching import Cache
from pgrecall.base.text import plural
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Integers, runs
from pgrecall.search.terms import content_words, term_id, whole_term, word_terms, words

MOST_COMMITS = 5_000
SWEEPING = 40
"""Files. A commit that changes more says little about any one of them."""
_SPREAD_FILES, _SPREAD_DEFINITIONS = 5, 30
"""Changing that many definitions, in that many files, is sweeping too."""
SHORT_SHA = 10
SAID, DEFINED, FILE = "commit", "commit definition", "commit file"
"""The fields of a commit's terms: its message, the names of the definitions that it changed, and its paths."""
_CACHED_CHECKOUTS = 16


@dataclass(frozen=True)
class StoredCommit:
    sha: str
    at: datetime
    message: str
    files: int
    paths: Sequence[str]
    definitions: Sequence[str]
    """Each as `path:Parent.name`."""
    renames: Mapping[str, str]
    """From the new path to the old."""

    @property
    def subject(self) -> str:
        return " ".join(self.message.partition("\n\n")[0].split())

    @property
    def body(self) -> str:
        return self.message.partition("\n\n")[2]

    @property
    def is_sweeping(self) -> bool:
        """A reformatting or a mass rename passes through many definitions, and is about none of them."""
        spread = len({each.rpartition(":")[0] for each in self.definitions})
        return self.files > SWEEPING or (spread >= _SPREAD_FILES and len(self.definitions) >= _SPREAD_DEFINITIONS)

    def terms(self) -> list[int]:
        said = {term for word in content_words(self.message) for term in word_terms(word)}
        names = {whole_term(name) for each in self.definitions for name in words(each.rpartition(":")[2])}
        fields = {SAID: said, DEFINED: names, FILE: self.paths}
        return sorted(term_id(field, term) for field, terms in fields.items() for term in terms)


class ListState(NamedTuple):
    stamp: str
    version: UUID
    listed: int
    pending: int
    is_shallow: bool

    @property
    def is_full(self) -> bool:
        return self.listed >= MOST_COMMITS

    def __str__(self) -> str:
        limits = {
            f"{self.pending:,} of them still to be read": self.pending,
            "older ones are left out": self.is_full,
            "the clone is shallow": self.is_shallow,
        }
        return ", ".join([plural(self.listed, "commit"), *(limit for limit, applies in limits.items() if applies)])


def list_state(db: Database, checkout: Checkout) -> ListState | None:
    return next((ListState(*row) for row in db.steady("commits.state", **checkout.keys)), None)


def put_commits(db: Database, project: int, commits: Iterable[tuple[str, StoredCommit]]) -> None:
    """Each with its recipe, and redacted already."""
    records = [
        asdict(commit)
        | {"recipe": recipe, "at": commit.at.isoformat(), "terms": np.array(commit.terms(), "<i8").tobytes().hex()}
        for recipe, commit in commits
    ]
    db.defer("commits.put", project=project, commits=json.dumps(records))


class CommitIndex:
    """Commits are known by their place, and the newest is 0."""

    def __init__(self, project: int = 0, rows: Sequence[tuple[bytes, bytes, int, int]] = ()) -> None:
        self._project = project
        self._shas, packed, files, lengths = zip(*rows, strict=True) if rows else [()] * 4
        self.files, self.message_lengths = np.array(files, np.int32), np.array(lengths, np.int32)
        terms = np.frombuffer(b"".join(packed), "<i8")
        places = np.repeat(np.arange(len(rows), dtype=np.int32), [len(each) // 8 for each in packed])
        order = np.argsort(terms)
        self._terms, self._places = terms[order], places[order]

    def __len__(self) -> int:
        return len(self._shas)

    def having(self, field: str, term: str) -> Integers:
        wanted = term_id(field, term)
        return self._places[self._terms.searchsorted(wanted) : self._terms.searchsorted(wanted, "right")]

    def having_each(self, field: str, terms: Sequence[str]) -> tuple[Integers, Integers]:
        """Parallel arrays: a position in `terms`, and a commit that has that term."""
        wanted = np.array([term_id(field, term) for term in terms], np.int64)
        starts = self._terms.searchsorted(wanted)
        counts = self._terms.searchsorted(wanted, "right") - starts
        return np.repeat(np.arange(len(terms)), counts), self._places[runs(starts, counts)]

    def fetch(self, db: Database, places: Iterable[int]) -> dict[int, StoredCommit]:
        wanted = {self._shas[place]: int(place) for place in places}
        rows = db.rows("commits.by_sha", project=self._project, shas=list(wanted)) if wanted else []
        return {wanted[bytes.fromhex(row[0])]: StoredCommit(*row) for row in rows}


_indexes: Cache[tuple[str, int], tuple[UUID, CommitIndex]] = Cache(_CACHED_CHECKOUTS)


def commit_index(db: Database, checkout: Checkout | None, state: ListState | None) -> CommitIndex:
    if checkout is None or state is None:
        return CommitIndex()
    key = db.login, checkout.id
    known = _indexes.get(key)
    if known is None or known[0] != state.version:
        known = state.version, CommitIndex(checkout.project_id, db.rows("commits.terms", **checkout.keys))
        _indexes[key] = known
    return known[1]
