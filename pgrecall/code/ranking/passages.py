"""The lines that matter in a ranked file: fetching them, choosing the best definition or block, and ordering them."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import Query
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS
from pgrecall.db.database import Database, Request
from pgrecall.search.terms import piece_terms, word_terms, words

BLOCK_LINES = 12
"""Text outside any definition is judged in blocks of this many lines."""
MOST_LINES = 40
_TYPICAL_LINES = 20
_OUTSIDE_WEIGHT = 0.6
"""Imports and headers mention everything that a file deals with."""
_LEAD_IN = 6
"""A best line this close to its definition's first is shown together with it."""
_MOST_PROBES = 30
_terms_of = lru_cache(maxsize=50_000)(word_terms)


class Span(NamedTuple):
    name: str
    kind: str
    parent: str | None
    start_line: int
    end_line: int


@dataclass(frozen=True)
class Wanted:
    project: int
    content: int
    windows: Sequence[int]


@dataclass
class Excerpt:
    lines: dict[int, str] = field(default_factory=dict)
    symbols: list[Span] = field(default_factory=list)
    """Those that overlap the lines, in file order."""


def fetch_excerpts(db: Database, wanted: Sequence[Wanted]) -> list[Excerpt]:
    """In one round trip, whatever the number of projects."""
    by_project: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for item in wanted:
        by_project[item.project].update((item.content, window) for window in item.windows)
    requests: list[Request] = []
    for project, places in by_project.items():
        contents, numbers = map(list, zip(*places, strict=True))
        keys = {"project": project, "contents": contents, "numbers": numbers}
        shape = {"stride": WINDOW_STRIDE, "lines": WINDOW_LINES}
        requests += [("search.windows", keys), ("search.symbols_in_windows", keys | shape)]
    replies = db.batch(requests) if requests else []

    excerpts: dict[tuple[int, int], Excerpt] = defaultdict(Excerpt)
    for project, windows, symbols in zip(by_project, replies[::2], replies[1::2], strict=True):
        for content, _, start_line, text in windows:
            excerpts[project, content].lines.update(enumerate(text.split("\n"), start_line))
        for content, _, *span in symbols:
            excerpts[project, content].symbols.append(Span(*span))
    return [excerpts[item.project, item.content] for item in wanted]


@dataclass(frozen=True, slots=True)
class Passage:
    symbol: Span | None
    score: float
    first: int
    last: int
    starts_at_definition: bool
    pinned: int | None
    """A line that the query points at, through a phrase or a stack frame."""


class Matcher(dict[str, tuple[str, ...]]):
    """Maps a word to the query's terms in it, and scores names. One serves all the files of a checkout."""

    def __init__(self, query: Query, term_weights: Mapping[str, float]) -> None:
        self.query = query
        self.weights = {term: weight for term, weight in term_weights.items() if weight}
        self.names = {name.text for name in query.names if name.looks_like_code or name.is_capitalised}
        self.phrases = [re.compile(phrase_pattern(phrase), re.IGNORECASE) for phrase in query.phrases]
        self._title_weight = sum(self.weights.get(term, 0) for term in query.title_terms - query.whole_terms) or 1
        # A stem may differ from its word in the last letter, as `retri` does from `retry`.
        self._probes = {term[:-1] if len(term) > 3 or term[-1] == "i" != term else term for term in self.weights}

    def __missing__(self, word: str) -> tuple[str, ...]:
        terms = self[word] = tuple(filter(self.weights.__contains__, _terms_of(word)))
        return terms

    def terms_by_line(self, lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        for position in self._promising(lines):
            if terms := list(chain.from_iterable(map(self.__getitem__, words(lines[position])))):
                yield position, terms

    def name_fit(self, symbol: Span) -> float:
        query = self.query
        parts = {term for word in words(symbol.name) for term in piece_terms(word)}
        shared = parts & query.title_terms
        fit = sum(self.weights.get(term, 0) for term in shared) / self._title_weight * len(shared) / max(len(parts), 1)
        is_issue = query.kind == "issue"
        if symbol.name in self.names and symbol.kind not in TITLE_KINDS:
            # An issue names the classes that its author used, but the fault is in some method.
            fit += (0.1 if symbol.kind in TYPE_KINDS else 0.3) if is_issue else 2 if query.kind == "symbol" else 0.5
            fit += 0.1 * (not is_issue and not symbol.parent and symbol.kind not in VALUE_KINDS)
        if symbol.parent and f"{symbol.parent.rpartition('.')[2]}.{symbol.name}" in query.qualified_names:
            fit += 0.4 if is_issue else 2
        return fit

    def first_match(self, line: str) -> int:
        """Where a long line starts to matter."""
        for pattern in self.phrases:
            if match := pattern.search(line):
                return match.start()
        values = {word: sum(self.weights[term] for term in self[word]) for word in words(line)}
        best = max(values, key=values.__getitem__, default="")
        return max(line.find(best), 0) if values.get(best) else 0

    def _promising(self, lines: Sequence[str]) -> Sequence[int]:
        """Splitting every line into terms would take most of a search's time, so a substring test goes first."""
        text = "\n".join(lines).lower().replace("_", "")
        if len(self._probes) > _MOST_PROBES or not text.isascii():
            return range(len(lines))
        ends = list(accumulate([len(line) + 1 for line in text.split("\n")]))
        found = set()
        for probe in self._probes:
            at = text.find(probe)
            while at >= 0:
                found.add(position := bisect_right(ends, at))
                at = text.find(probe, ends[position])
        return sorted(found)


class Reader:
    """Scores the passages of one excerpt."""

    def __init__(self, excerpt: Excerpt, matcher: Matcher, frame_lines: Sequence[int]) -> None:
        self.lines, self.matcher, self._symbols = excerpt.lines, matcher, excerpt.symbols
        self._numbers = sorted(self.lines)
        texts = [self.lines[number] for number in self._numbers]
        self._terms = {self._numbers[position]: terms for position, terms in matcher.terms_by_line(texts)}
        self._matching = list(self._terms)
        self._pinned = dict.fromkeys(frame_lines, 0.4) | dict.fromkeys(self._phrase_lines(texts), 10.0)

    def passages(self, closeness: Mapping[int, float]) -> list[Passage]:
        """Best first. `closeness` is each line's similarity to the query, from 0 to 1, where that is known."""
        runs = list(self._runs())
        strengths = [self._strength(first, last) for _, first, last in runs]
        peak = max(strengths, default=0) or 1
        enough_for_name = 1 if self.matcher.query.kind == "issue" else 0.15
        passages = []
        for (symbol, first, last), strength in zip(runs, strengths, strict=True):
            named = self.matcher.name_fit(symbol) if symbol and symbol.start_line == first in self._terms else 0
            pinned = next((line for line in self._pinned if first <= line <= last), None) if self._pinned else None
            score = strength / peak * (1 if symbol else _OUTSIDE_WEIGHT) + named + 0.3 * closeness.get(first, 0)
            score += 0.01 * bool(symbol) + (self._pinned[pinned] if pinned else 0)
            passages.append(Passage(symbol, score, first, last, named >= enough_for_name or not strength, pinned))
        return sorted(passages, key=lambda passage: -passage.score)

    def line_order(self, passage: Passage) -> Iterator[int]:
        """Lines in the order in which they earn their place. At every point they form one unbroken range."""
        symbol, weights = passage.symbol, self.matcher.weights
        low, high = (symbol.start_line, symbol.end_line) if symbol else (passage.first - 2, passage.last + 4)
        values: dict[int, float] = {}
        if passage.starts_at_definition and not passage.pinned:
            span = range(passage.first, passage.last + 1)
            anchor = next((line for line in span if self.lines[line].strip()), passage.first)
        else:
            for line in self._matching_within(passage.first, passage.last):
                values[line] = sum([weights[term] for term in set(self._terms[line])])
            anchor = passage.pinned or max(values, key=lambda line: _density(values, line))
            if symbol and anchor - low <= _LEAD_IN and low in self.lines and not passage.pinned:
                anchor = low
        yield anchor
        top = bottom = anchor
        for _ in range(MOST_LINES - 1):
            up, down = top > low and top - 1 in self.lines, bottom < high and bottom + 1 in self.lines
            if up and down:
                # Towards more matches; failing that, two lines down for each one up.
                pull = sum([(values.get(top - step, 0) - values.get(bottom + step, 0)) / step for step in (1, 2, 3, 4)])
                up = pull > 0 or (pull == 0 and 2 * (anchor - top) < bottom - anchor - 1)
            if up:
                yield (top := top - 1)
            elif down:
                yield (bottom := bottom + 1)
            else:
                return

    def _runs(self) -> Iterator[tuple[Span | None, int, int]]:
        """Unbroken stretches of lines with the same innermost definition."""
        numbers = self._numbers
        owners: list[Span | None] = [None] * len(numbers)
        for symbol in self._symbols:
            if symbol.kind not in VALUE_KINDS or symbol.name in self.matcher.names or not symbol.parent:
                start, end = bisect_left(numbers, symbol.start_line), bisect_right(numbers, symbol.end_line)
                owners[start:end] = [symbol] * (end - start)
        # The second part of the key changes where two windows are not neighbours.
        start = 0
        for (owner, _), run in groupby(zip(owners, map(int.__sub__, numbers, range(len(numbers))), strict=True)):
            length = len(list(run))
            first, last, start = numbers[start], numbers[start] + length - 1, start + length
            for block in range(first, last + 1, length if owner else BLOCK_LINES):
                end = last if owner else min(block + BLOCK_LINES - 1, last)
                if any(map(str.strip, map(self.lines.__getitem__, range(block, end + 1)))):
                    yield owner, block, end

    def _matching_within(self, first: int, last: int) -> list[int]:
        return self._matching[bisect_left(self._matching, first) : bisect_right(self._matching, last)]

    def _strength(self, first: int, last: int) -> float:
        if not (lines := self._matching_within(first, last)):
            return 0
        counts = Counter(chain.from_iterable(map(self._terms.__getitem__, lines)))
        damping = 1.2 * (0.7 + 0.3 * (last - first + 1) / _TYPICAL_LINES)
        return sum([self.matcher.weights[term] * count / (count + damping) for term, count in counts.items()])

    def _phrase_lines(self, texts: list[str]) -> Iterator[int]:
        for pattern in self.matcher.phrases:
            text, line, counted = "\n".join(texts), 0, 0
            for match in pattern.finditer(text):
                line, counted = line + text.count("\n", counted, match.start()), match.start()
                yield self._numbers[line]


def _density(values: Mapping[int, float], line: int) -> float:
    value = values.get
    return 2 * values[line] + value(line - 2, 0) + value(line - 1, 0) + value(line + 1, 0) + value(line + 2, 0)
