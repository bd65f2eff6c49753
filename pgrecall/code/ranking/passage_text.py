"""The files that a search reads, joined into one set of arrays, and where the query's terms lie in them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from pgrecall.code.ranking.passages import Flags
from pgrecall.code.ranking.prepared import PreparedFile, Vocabulary, Words
from pgrecall.search.scoring import Floats, Integers, runs
from pgrecall.search.terms import STOP_WORDS, words

_STRETCH = 5
_MOST_QUERY_WORDS = 2_000


class PassageText:
    """A row is a line. Rows, words and passages are numbered on from one file to the next."""

    def __init__(self, files: Sequence[PreparedFile], vocabulary: Vocabulary, terms: Sequence[str]) -> None:
        self.files, self.vocabulary, self._terms = files, vocabulary, len(terms)
        passages, rows = np.array([(len(file.symbols), file.rows) for file in files]).T
        self.first_passage, self.first_row_of_file = np.cumsum(passages) - passages, np.cumsum(rows) - rows
        self.source_of, self.passages = np.repeat(np.arange(len(files)), passages), int(passages.sum())
        counts = np.concatenate([file.counts for file in files], axis=1)
        first_row, self.name, self.parent, in_name, in_parent, self.name_pieces, self.code_words, self.comment_words = (
            counts
        )
        self.first_row = first_row + self.first_row_of_file[self.source_of]
        own_passage = np.concatenate([file.passage_of_row for file in files])
        self.passage_of_row = np.where(own_passage < 0, -1, own_passage + np.repeat(self.first_passage, rows))
        self.is_comment = np.concatenate([file.is_comment for file in files])
        self.word = np.concatenate([file.words for file in files])
        self._words_in_row = np.concatenate([file.words_in_row for file in files])
        self._row_ends = np.cumsum(self._words_in_row)

        # Another search may add words meanwhile, which these files don't hold.
        self._known = len(vocabulary)
        having = [vocabulary.having(term, self._known) for term in terms]
        word = np.concatenate([np.zeros(0, np.int32), *having])
        self._place = np.zeros(self._known, np.int32)
        self._place[word] = np.arange(1, len(word) + 1)
        self._terms_of = np.zeros((len(word) + 1, len(terms)), bool)
        self._terms_of[self._place[word], np.repeat(np.arange(len(terms)), list(map(len, having)))] = True

        at, term = self._matches(self.word)
        row = self.row_of(at)
        is_kept = self.passage_of_row[row] >= 0
        self._at, self._row, self._term = at[is_kept], row[is_kept], term[is_kept]
        is_new = np.diff(self._row, prepend=-1) > 0
        self.rows = self._row[is_new]
        """Those that hold a term. `in_line` has a row for each."""
        self.in_line = np.zeros((len(self.rows), len(terms)), bool)
        self.in_line[np.cumsum(is_new) - 1, self._term] = True
        self.in_name = self._in_names(np.concatenate([file.name_words for file in files]), in_name)
        self.in_parent = self._in_names(np.concatenate([file.parent_words for file in files]), in_parent)

    def _matches(self, numbers: Words) -> tuple[Integers, Integers]:
        """Positions among the words, each with a term that it has."""
        place = self._place.take(numbers)
        at = np.flatnonzero(place > 0)
        which, term = np.divmod(np.flatnonzero(self._terms_of.take(place[at], axis=0)), self._terms or 1)
        return at[which], term

    def _in_names(self, numbers: Words, counts: Words) -> Flags:
        held, (at, term) = np.zeros((self.passages, self._terms), bool), self._matches(numbers)
        held[np.repeat(np.arange(self.passages), counts)[at], term] = True
        return held

    def row_of(self, at: Integers) -> Integers:
        return self._row_ends.searchsorted(at, "right")

    def line(self, row: int) -> str:
        source = int(self.first_row_of_file.searchsorted(row, "right")) - 1
        return self.files[source].line(row - int(self.first_row_of_file[source]) + 1)

    def counts(self) -> tuple[Integers, Integers]:
        """How often each term occurs in each passage: in its code, and in its comments."""
        cells = self.passages * self._terms
        cell = self.passage_of_row[self._row] * self._terms + self._term + cells * self.is_comment[self._row]
        in_code, in_comments = np.bincount(cell, minlength=2 * cells).reshape(2, self.passages, self._terms)
        return in_code, in_comments

    def best(self, rows: Integers, values: Floats) -> Floats:
        """For each passage, the highest value of its rows."""
        highest = np.zeros(self.passages + 1)
        np.maximum.at(highest, self.passage_of_row[rows], values)
        return highest[:-1]

    def in_stretch(self) -> Flags:
        """As `in_line`, with the terms of the next few lines of the passage."""
        held, rows, passage = self.in_line.copy(), self.rows, self.passage_of_row[self.rows]
        for step in range(1, _STRETCH):
            near = np.flatnonzero((rows[step:] - rows[:-step] < _STRETCH) & (passage[step:] == passage[:-step]))
            held[near] |= self.in_line[near + step]
        return held

    def by_word(self, values: Mapping[str, float]) -> Floats:
        """To be indexed by words' numbers."""
        table = np.zeros(self._known)
        for word, value in values.items():
            if 0 < (number := self.vocabulary.get(word, 0)) < self._known:
                table[number] = value
        return table

    def total_of_words(self, values: Mapping[str, float]) -> Floats:
        """By passage, with each word counted once. They must be words of the query."""
        table = self.by_word(values)
        at = np.flatnonzero(table[self._matched_words])
        pairs = np.unique(self._matched_words[at].astype(np.intp) * self.passages + self.passage_of_row[self._row[at]])
        word, passage = np.divmod(pairs, self.passages)
        return np.bincount(passage, table[word], self.passages).astype(float)

    @cached_property
    def _matched_words(self) -> Words:
        return self.word[self._at]

    @cached_property
    def names(self) -> tuple[Words, Integers, Integers]:
        """The passages' distinct names, each passage's place among them, and how many passages have each."""
        return np.unique(self.name, return_inverse=True, return_counts=True)

    def uses(self, passages: Flags) -> tuple[Integers, Integers]:
        """Wherever the code of one of these has another's name: that passage, and the name's place among `names`."""
        rows = np.flatnonzero(np.append(passages, False)[self.passage_of_row] & ~self.is_comment)
        counts = self._words_in_row[rows]
        word, user = (
            self.word[runs(self._row_ends[rows] - counts, counts)],
            np.repeat(self.passage_of_row[rows], counts),
        )
        place = self._place_of_name.take(word)
        at = np.flatnonzero((place > 0) & (self.name[user] != word))
        return user[at], place[at] - 1

    @cached_property
    def _place_of_name(self) -> Words:
        places = np.zeros(self._known, np.int32)
        places[self.names[0]] = np.arange(1, len(self.names[0]) + 1)
        return places

    def shared_runs(self, asked: str, lengths: Iterable[int]) -> list[Integers]:
        """For each length, the rows at which the text shares a run of so many words with the query.

        Two of a run's words must say something.
        """
        found = [word.lower() for word in words(asked)[:_MOST_QUERY_WORDS]]
        codes = {word: code for code, word in enumerate(dict.fromkeys(found), 1)}
        table = np.zeros(self._known, np.int16)
        for word, code in codes.items():
            table[[n for n in self.vocabulary.by_lower_case.get(word, ()) if n < self._known]] = code
        in_text = table.take(self.word)
        at = np.flatnonzero(in_text > 0)
        is_telling = [word not in STOP_WORDS and len(word) > 1 for word in found]
        rows = []
        for length in lengths:
            starts = (
                at[: 1 - length][at[length - 1 :] - at[: 1 - length] == length - 1] if len(at) >= length else at[:0]
            )
            digits = (len(codes) + 1) ** np.arange(length, dtype=np.int64)
            coded = in_text[starts[:, None] + np.arange(length)] @ digits
            wanted = {
                sum(
                    codes[word] * digit
                    for word, digit in zip(found[start : start + length], digits.tolist(), strict=True)
                )
                for start in range(len(found) - length + 1)
                if sum(is_telling[start : start + length]) >= 2
            }
            rows.append(self.row_of(starts[np.fromiter(map(wanted.__contains__, coded.tolist()), bool, len(coded))]))
        return rows
