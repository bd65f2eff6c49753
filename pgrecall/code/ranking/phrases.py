"""Quoted phrases. Postings find the windows that have a phrase's words, and Postgres checks their text."""

import re

import numpy as np
from numpy.typing import NDArray

from pgrecall.code import fields
from pgrecall.code.snapshot import Postings, Snapshot
from pgrecall.db.database import Database
from pgrecall.search.scoring import Integers
from pgrecall.search.terms import piece_terms, term_id, word_terms, words

_MOST_WORDS = 20
_OVERLAP = rf"^(?:[^\n]*\n){{{fields.WINDOW_LINES - fields.WINDOW_STRIDE - 1}}}[^\n]*"
"""The lines that a window shares with the one before."""
_LONGEST_PATTERN = 1_000


def phrase_pattern(phrase: str) -> str:
    """A regular expression that Python and Postgres read alike. Any run of white space matches any other."""
    escaped = (re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", part) for part in phrase[:_LONGEST_PATTERN].split())
    return r"\s+".join(escaped)


def wanted_phrase_terms(phrases: tuple[str, ...]) -> list[int]:
    found = (word for phrase in phrases for word in words(phrase)[:_MOST_WORDS])
    return [term_id(fields.BODY, term) for word in found for term in word_terms(word)]


def find_phrases(
    db: Database, project: int, snapshot: Snapshot, postings: Postings, phrases: tuple[str, ...]
) -> Integers:
    """How often each file holds the phrases, or 0 if it lacks one of them."""
    requests = []
    for phrase in phrases:
        windows = _windows_with_words(snapshot, postings, phrase)
        slots = snapshot.slot_of_window[windows]
        places = {"contents": snapshot.content_ids[slots], "numbers": windows - snapshot.first_window[slots]}
        arrays = {name: values.tolist() for name, values in places.items()}
        keys = {"project": project, "pattern": phrase_pattern(phrase), "overlap": _OVERLAP}
        requests.append(("search.windows_with_phrase", keys | arrays))

    counts = np.zeros((len(phrases), snapshot.slots), np.int64)
    for by_slot, rows in zip(counts, db.batch(requests), strict=True):
        contents, times = np.array(rows, np.intp).reshape(-1, 2).T
        np.add.at(by_slot, snapshot.slot_of_content[contents], times)
    total: Integers = counts.sum(axis=0) * counts.all(axis=0)
    return total[snapshot.slot_of_file]


def _windows_with_words(snapshot: Snapshot, postings: Postings, phrase: str) -> Integers:
    def holding_all(terms: list[str]) -> NDArray[np.bool_]:
        matches = postings.matches(fields.BODY, terms)
        held = np.bincount(snapshot.first_window[matches.slot] + matches.unit, minlength=snapshot.windows)
        return np.asarray(held == len(terms))

    possible = np.ones(snapshot.windows, bool)
    for word in words(phrase)[:_MOST_WORDS]:
        # The file may spell `SqlServer` as `sqlserver`, which has no pieces.
        possible &= holding_all([*set(piece_terms(word))]) | holding_all([*word_terms(word)[-1:]])
    return np.flatnonzero(possible)
