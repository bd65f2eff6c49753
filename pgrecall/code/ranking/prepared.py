"""Files made ready for ranking their passages: all that no query changes, as arrays, and kept for later searches.

A file is kept by its hash, so it is never stale, an edit costs one file, and worktrees share it.
"""

import re
import threading
from array import array
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from pgrecall.base.caching import Cache
from pgrecall.code.exact.texts import DefinitionLines, joined_windows
from pgrecall.code.fields import WINDOW_STRIDE
from pgrecall.code.ranking.passages import cut_passages, is_type_part, passage_name
from pgrecall.code.snapshot import Snapshot
from pgrecall.code.symbols import TYPE_KINDS, VALUE_KINDS
from pgrecall.db.database import Database
from pgrecall.search.terms import STOP_WORDS, piece_terms, word_terms, words, words_by_line

KEPT_BYTES = 64 << 20
MOST_WORDS = 150_000
"""Past this, everything is forgotten, since a word can't be while a file holds it."""
TYPICAL_WORDS = 100
KINDS = ("function", "type", "type_part", "value", "constructor", "private", "imports")
SHAPE = (*KINDS, "length", "only_comment", "comment_length")
"""The signals that say what a passage is."""
_IMPORT = re.compile(r"\s*+(?:import|from \S+ import|(?:pub )?use|using|require|#include|package|alias)\b")
_CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct", "init", "new"})
_BYTES_A_PASSAGE = 350
Words = NDArray[np.int32]


class Vocabulary(dict[str, int]):
    """A number for each word, as written. A dict, so that mapping it over a text stays in C. No word has 0."""

    def __init__(self) -> None:
        super().__init__({"": 0})
        self._by_term: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self.by_lower_case: dict[str, list[int]] = {}
        self._lock = threading.Lock()

    def __missing__(self, word: str) -> int:
        with self._lock:
            if word not in self:
                number = len(self)
                for term in set(word_terms(word)):
                    self._by_term[term].append(number)
                self.by_lower_case.setdefault(word.lower(), []).append(number)
                self[word] = number
            return self[word]

    def having(self, term: str, below: int) -> Words:
        numbers = np.frombuffer(bytes(self._by_term.get(term, b"")), np.int32)
        return numbers[: numbers.searchsorted(below)] if len(numbers) and numbers[-1] >= below else numbers

    def numbers(self, found: Sequence[Sequence[str]]) -> tuple[Words, Words]:
        """The words of all the lists, and how many each has."""
        counts = np.fromiter(map(len, found), np.int32, len(found))
        return np.fromiter(map(self.__getitem__, chain.from_iterable(found)), np.int32, int(counts.sum())), counts


class PreparedFile:
    def __init__(self, text: str, symbols: Sequence[DefinitionLines], vocabulary: Vocabulary) -> None:
        lines = text.split("\n")
        self.text, self.rows = text, len(lines)
        self._starts = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
        self.symbols, first_rows, self.passage_of_row, self.is_comment = cut_passages(lines, symbols)
        self.words, self.words_in_row = vocabulary.numbers(words_by_line(lines))

        named = [passage_name(s, row, lines[row]) for s, row in zip(self.symbols, first_rows, strict=True)]
        names, parents = ([_name_words(pair[part]) for pair in named] for part in (0, 1))
        self.name_words, in_name = vocabulary.numbers(names)
        self.parent_words, in_parent = vocabulary.numbers(parents)
        own = [vocabulary[found[0]] if len(found) == 1 else 0 for found in names]
        parent = [vocabulary[found[-1]] if found else 0 for found in parents]
        pieces = [_count_pieces(name) for name, _ in named]

        owner = self.passage_of_row.astype(np.intp) + 1

        def total(by_row: Words | None) -> NDArray[np.float64]:
            return np.bincount(owner, by_row, len(named) + 1)[1:].astype(float)

        sizes, comment_words = total(None), total(self.words_in_row * self.is_comment)
        code_words = total(self.words_in_row) - comment_words
        counts = [first_rows, own, parent, in_name, in_parent, pieces, code_words, comment_words]
        self.counts = np.array(counts, np.int32).reshape(len(counts), -1)
        """A column for each passage: see `PassageText`."""
        kinds = [
            _kind(s, row, lines[row : row + int(n)]) for s, row, n in zip(self.symbols, first_rows, sizes, strict=True)
        ]
        self.shape = np.vstack(
            [
                np.array(kinds, bool).reshape(-1, len(KINDS)).T,
                np.log(np.maximum(sizes, 1)) / 3,
                total(self.is_comment.astype(np.int32)) >= np.maximum(sizes - 1, 1),
                np.log1p(comment_words / TYPICAL_WORDS),
            ],
            dtype=np.float32,
        )
        self.windows = (self.counts[0] + 1) // WINDOW_STRIDE
        self.size = len(text) + self.words.nbytes + 13 * self.rows + _BYTES_A_PASSAGE * (len(named) + 5)

    def line(self, number: int) -> str:
        return self.text[self._starts[number - 1] : self._starts[number] - 1]


@lru_cache(maxsize=10_000)
def _name_words(name: str) -> list[str]:
    return words(name)


@lru_cache(maxsize=10_000)
def _count_pieces(name: str) -> int:
    pieces = {term for word in _name_words(name) for term in piece_terms(word)}
    return len((pieces - STOP_WORDS) or pieces) or 1


def _kind(symbol: DefinitionLines | None, row: int, lines: Sequence[str]) -> tuple[bool, ...]:
    """In the order of KINDS."""
    if symbol is None:
        return (False,) * 6 + (bool(_IMPORT.match(lines[len(lines) // 2]) or "Copyright" in "".join(lines[:3])),)
    if symbol.kind in TYPE_KINDS:
        is_part = is_type_part(symbol, row)
        return False, not is_part, is_part, False, False, False, False
    if symbol.kind in ("section", "suite"):
        return (False,) * len(KINDS)
    is_value, name = symbol.kind in VALUE_KINDS, symbol.name
    return not is_value, False, False, is_value, name in _CONSTRUCTORS, name[:1] == "_" != name[-1], False


class Library:
    """The kept files, and the vocabulary that numbers their words."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self._kept: Cache[Hashable, PreparedFile] = Cache(KEPT_BYTES, lambda file: file.size)

    def files(self, db: Database, wanted: Sequence[tuple[Snapshot, int]]) -> list[PreparedFile]:
        """In one round trip, whatever the number of projects, or in none."""
        keys = [(snapshot.origin, snapshot.hashes[file]) for snapshot, file in wanted]
        found = {key: kept for key in keys if (kept := self._kept.get(key))}
        places = {
            key: (s.project_id, s.content_of(f)) for key, (s, f) in zip(keys, wanted, strict=True) if key not in found
        }
        if places:
            projects, contents = map(list, zip(*places.values(), strict=True))
            rows = db.rows("search.texts", projects=projects, contents=contents)
            for key, (windows, outline) in zip(places, rows, strict=True):
                symbols = list(map(DefinitionLines._make, outline or ()))
                found[key] = PreparedFile(joined_windows(windows).decode(), symbols, self.vocabulary)
                if windows:  # or else it was collected just now
                    self._kept[key] = found[key]
        return [found[key] for key in keys]


_library = Library()


def library() -> Library:
    """A search keeps to the one that it started with."""
    global _library
    if len(_library.vocabulary) > MOST_WORDS:
        _library = Library()
    return _library
