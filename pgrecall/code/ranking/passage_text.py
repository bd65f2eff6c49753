"""The lines that a search has read, as arrays: their words, and which of the query's terms each holds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from pgrecall.code.ranking.passages import COMMENT, CodePassage
from pgrecall.code.symbols import TITLE_KINDS
from pgrecall.search.scoring import Floats, Integers
from pgrecall.search.terms import STOP_WORDS, word_terms, words, words_by_line

Flags = NDArray[np.bool_]
terms_of = lru_cache(maxsize=100_000)(word_terms)
_STRETCH = 5
_BLANK_LINES = 2
"""Between two blocks that follow each other."""
_MOST_QUERY_WORDS = 2_000


class PassageText:
    """A row is a line. Each passage's rows are adjacent."""

    def __init__(self, passages: Sequence[CodePassage], lines: Sequence[list[str]], terms: Mapping[str, int]) -> None:
        """`lines` are those of each passage, and `terms` gives each term its column."""
        self.sizes = np.array(list(map(len, lines)))
        self.lines = list(chain.from_iterable(lines))
        self.first_row = np.cumsum(self.sizes) - self.sizes
        self.passage_of_row = np.repeat(np.arange(len(lines)), self.sizes)
        self.is_comment = np.fromiter(_comments(passages, lines), bool, len(self.lines))

        by_line = words_by_line(self.lines)
        found = list(chain.from_iterable(by_line))
        self.vocabulary = {word: number for number, word in enumerate(dict.fromkeys(found))}
        # These three have an element for each word of the text.
        self.word = np.fromiter(map(self.vocabulary.__getitem__, found), np.intp, len(found))
        self.row = np.repeat(np.arange(len(by_line)), list(map(len, by_line)))
        self.passage = self.passage_of_row[self.row]

        in_word, wanted = np.zeros((len(self.vocabulary), len(terms)), bool), frozenset(terms)
        for number, its_terms in enumerate(map(terms_of, self.vocabulary)):
            if not wanted.isdisjoint(its_terms):
                in_word[number, [terms[term] for term in its_terms if term in wanted]] = True
        matching = np.flatnonzero(np.count_nonzero(in_word, axis=1)[self.word])
        at, self._match_term = np.nonzero(in_word[self.word[matching]])
        self._match_row = self.row[matching[at]]
        self.in_line = np.zeros((len(self.lines), len(terms)), bool)
        self.in_line[self._match_row, self._match_term] = True

    def counts(self, rows: Flags) -> tuple[Integers, Integers]:
        """In these rows of each passage: how often each term occurs, and how many words there are."""
        passages, terms, kept = len(self.sizes), self.in_line.shape[1], rows[self._match_row]
        cells = self.passage_of_row[self._match_row[kept]] * terms + self._match_term[kept]
        by_term = np.bincount(cells, minlength=passages * terms).reshape(passages, terms)
        return by_term, np.bincount(self.passage[rows[self.row]], minlength=passages)

    def best(self, by_row: Floats) -> Floats:
        return np.maximum.reduceat(by_row, self.first_row)

    def total(self, by_row: Floats | Flags) -> Floats:
        return np.add.reduceat(by_row, self.first_row, dtype=float)

    def in_stretch(self) -> Flags:
        """The terms in each line and the next few of its passage."""
        held, passage = self.in_line.copy(), self.passage_of_row
        for step in range(1, _STRETCH):
            held[:-step] |= self.in_line[step:] & (passage[step:] == passage[:-step])[:, None]
        return held

    def total_of_words(self, values: Mapping[str, float]) -> Floats:
        """By passage, with each word counted once."""
        by_word = np.zeros(len(self.vocabulary))
        for word in values.keys() & self.vocabulary.keys():
            by_word[self.vocabulary[word]] = values[word]
        at = np.flatnonzero(by_word[self.word])
        number, passage = np.divmod(np.unique(self.word[at] * len(self.sizes) + self.passage[at]), len(self.sizes))
        return np.bincount(passage, by_word[number], len(self.sizes)).astype(float)

    def shared_runs(self, asked: str, length: int) -> Floats:
        """By row, how many runs of so many words it shares with the query. Two of a run's words must say something."""
        found = [word.lower() for word in words(asked)[:_MOST_QUERY_WORDS]]
        if len(found) < length or len(self.word) < length:
            return np.zeros(len(self.lines))
        numbers = {word: number for number, word in enumerate(dict.fromkeys(found), 1)}
        digits = (len(numbers) + 1) ** np.arange(length, dtype=np.int64)
        telling = np.convolve([word not in STOP_WORDS and len(word) > 1 for word in found], np.ones(length), "valid")
        wanted = np.convolve([numbers[word] for word in found], digits, "valid")[telling >= 2]
        in_text = np.array([numbers.get(word.lower(), 0) for word in self.vocabulary], np.int64)[self.word]
        at = np.flatnonzero(np.isin(np.convolve(in_text, digits, "valid"), wanted))
        return np.bincount(self.row[at], minlength=len(self.lines)).astype(float)


def _comments(passages: Sequence[CodePassage], lines: Sequence[list[str]]) -> Iterator[bool]:
    """Whether each line is a comment or a part of a docstring."""
    previous, has_start, in_docstring = None, False, False
    for passage, its_lines in zip(passages, lines, strict=True):
        symbol, first = passage.symbol, passage.runs[0]
        # Without the start of a definition, there is no telling whether a triple quote opens a string or closes one.
        if not (previous and previous.symbol == symbol and 0 <= first.start - previous.runs[-1].stop <= _BLANK_LINES):
            has_start, in_docstring = symbol.start_line in first if symbol else first.start == 1, False
        previous, is_code = passage, not symbol or symbol.kind not in TITLE_KINDS
        for line in its_lines:
            quotes = line.count('"""') if has_start else 0
            yield is_code and bool(in_docstring or quotes or COMMENT.match(line))
            in_docstring ^= quotes % 2 == 1
