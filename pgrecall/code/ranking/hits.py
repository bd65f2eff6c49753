"""From chosen passages to hits that together fit a budget. The likely ones show their code, and the rest a line."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import sqrt

import numpy as np

from pgrecall.base.text import cost, shorten
from pgrecall.code.ranking.passage_signals import PassageTable, ReadFile
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import Query
from pgrecall.code.ranking.ranker import Choice
from pgrecall.code.results import Hit, extent, heading, numbered
from pgrecall.code.symbols import TYPE_KINDS, shown_name
from pgrecall.search.terms import word_terms, words

LONGEST_LINE = 200
USUAL_BUDGET = 6_000
"""A larger one shows more hits' code, and more of it."""
LIKELY = {"symbol": 0.2, "question": 0.15, "report": 0.08, "issue": 0.02}
"""A hit that is worth less than this share of the best one is a single line."""
FEWEST_LINES, MOST_LINES = 6, 40
LONGEST_HIT = 80
"""Lines, whatever the budget. `symbol --body` gives a whole definition."""
SHORT_DEFINITION = 15
"""Lines. It is shown whole, as is one that has earned half of its lines, to save a second call for the rest."""
_LEAD_IN = 6
"""A best line this close to its definition's first is shown together with it."""
_NO_WORDS = 1e-9
_AROUND = 1 / (1 + np.abs(np.arange(-2, 3)))
_COMMENT_SHARE, _ANY_CODE = 0.25, 0.05
"""Code says more than the comments on it, which repeat its words, and any line of it says something."""


@dataclass(eq=False)
class _Draft:
    reading: PassageTable
    query: Query
    choice: Choice
    is_likely: bool
    shown: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.source: ReadFile = self.reading.sources[self.reading.source_of[self.choice.passage]]
        self.symbol = self.reading.symbol(self.choice.passage)
        numbers, relevance, is_comment = self.reading.lines_of(self.choice.passage)
        self._first, self._last = int(numbers[0]), int(numbers[-1])
        values = np.where(is_comment, relevance * _COMMENT_SHARE, relevance + _ANY_CODE)
        # Below zero where a line has no word, or belongs to a nested definition.
        self._by_row = np.full(self._last - self._first + 1, -_NO_WORDS)
        self._by_row[numbers - self._first] = np.where(self.source.file.words_in_row[numbers - 1], values, -_NO_WORDS)
        start = self.symbol.start_line if self.symbol else 0
        self._opening = start if self._first <= start <= self._last and self._by_row[start - self._first] >= 0 else None
        self.order = self._line_order()

    def hit(self, score: float) -> Hit:
        symbol, source = self.symbol, self.source
        numbers = sorted(self.shown) or [self._last]
        while len(numbers) > 1 and not self.shown[numbers[-1]].strip():
            numbers.pop()
        while len(numbers) > 1 and not self.shown[numbers[0]].strip():
            numbers.pop(0)
        name = symbol and shorten(shown_name(symbol.name, symbol.kind, symbol.parent), 100)
        text = "\n".join(self.shown.get(number, "") for number in numbers)
        whole = symbol and (symbol.start_line, symbol.end_line)
        return Hit(source.project, source.path, numbers[0], numbers[-1], name, score, text, whole)

    def encloses(self, other: "_Draft") -> bool:
        is_inside = self._first < other._first <= self._last
        has_room = not other.is_likely or self._last - self._first < self.lines_earned()
        return self.is_likely and self.source is other.source and is_inside and has_room

    def lines_earned(self) -> float:
        if self.query.kind == "issue":
            return MOST_LINES
        length, earned = self._last - self._first + 1, min(FEWEST_LINES + 50 * self.choice.worth, MOST_LINES)
        is_whole = self.symbol and length <= max(SHORT_DEFINITION, 2 * earned)
        return max(earned, length if is_whole else 0)

    def line(self, number: int) -> str:
        text = self.source.file.line(number)
        if len(text) <= LONGEST_LINE:
            return text
        start = max(min(self._first_match(text) - LONGEST_LINE // 4, len(text) - LONGEST_LINE + 1), 0)
        return shorten(("…" if start else "") + text[start:], LONGEST_LINE)

    def _first_match(self, line: str) -> int:
        for phrase in self.query.phrases:
            if match := re.search(phrase_pattern(phrase), line, re.IGNORECASE):
                return match.start()
        weights = self.reading.term_weights
        values = {word: sum(weights.get(term, 0) for term in word_terms(word)) for word in words(line)}
        best = max(values, key=values.__getitem__, default="")
        return max(line.find(best), 0) if values.get(best) else 0

    def _line_order(self) -> Iterator[int]:
        """Lines in the order in which they earn their place. At every point they form one unbroken range."""
        symbol = self.symbol
        top = bottom = anchor = self._anchor()
        low, high = self._first, self._last
        if symbol and self._opening and symbol.kind in TYPE_KINDS:
            high = min(symbol.end_line, self.source.file.rows)
        yield anchor
        values = dict(enumerate(self._by_row.tolist(), self._first))

        def near(line: int, way: int) -> float:
            return sum([values.get(line + way * step, 0) / (1 + step) for step in range(5)])

        while True:
            up, down = top > low, bottom < high
            if up and down and not (self._opening and anchor - _LEAD_IN <= self._opening < top):
                # Towards more matches; failing that, two lines down for each one up.
                pull = near(top - 1, -1) - near(bottom + 1, 1)
                up = pull > (_ANY_CODE if 2 * (anchor - top) >= bottom - anchor else -_ANY_CODE)
            if up:
                yield (top := top - 1)
            elif down:
                yield (bottom := bottom + 1)
            else:
                return

    def _anchor(self) -> int:
        at, values = self.choice.passage, self._by_row
        has_phrase = self.reading.has_phrase[at]
        if self._opening and not has_phrase and (self.reading.signals["named_alone"][at] or values.max() <= _ANY_CODE):
            return self._opening
        if self.is_likely and not has_phrase:
            values = np.where(values < 0, values, np.convolve(values, _AROUND)[2:-2])
        return self._first + int(values.argmax())


def cut_hits(
    reading: PassageTable, choices: Sequence[Choice], query: Query, budget: int, confidence: float, several: bool
) -> tuple[list[Hit], int]:
    """The hits, and how many more were chosen than the budget could hold. No line appears twice."""
    generosity = max(budget / USUAL_BUDGET, 1)
    least = LIKELY[query.kind] * max(choice.worth for choice in choices) / generosity**2
    drafts = [_Draft(reading, query, choice, choice is choices[0] or choice.worth >= least) for choice in choices]
    # A nested definition would cut short the hit around it.
    drafts = [d for at, d in enumerate(drafts) if not any(other.encloses(d) for other in drafts[:at])]
    taken: set[tuple[object, int]] = set()

    def take(draft: _Draft, number: int | None, extra: int = 0) -> bool:
        nonlocal budget
        if number is None or (draft.source, number) in taken:
            return False
        text = draft.line(number)
        if (price := cost(numbered(number, text)) + 1 + extra) > budget:
            return False
        budget -= price
        draft.shown[number] = text
        taken.add((draft.source, number))
        return True

    shown = []
    for draft in drafts:
        # The heading's line numbers may each yet gain a digit.
        empty = draft.hit(0)
        head = heading(empty, several) + (extent(empty) if draft.is_likely else "")
        if not take(draft, next(draft.order), extra=cost(head) + len("00\n\n")):
            break
        shown.append(draft)

    def claim(position: int) -> tuple[float, int]:
        draft = shown[position]
        return max(len(draft.shown), FEWEST_LINES) / sqrt(draft.choice.chance + 1e-9), position

    queue = sorted(claim(position) for position, draft in enumerate(shown) if draft.is_likely)
    while queue:
        _, position = heapq.heappop(queue)
        draft = shown[position]
        earned = min(generosity * draft.lines_earned(), LONGEST_HIT)
        if len(draft.shown) < earned and take(draft, next(draft.order, None)):
            heapq.heappush(queue, claim(position))
    # A hit that a rule has moved up is worth as much as those that it passed.
    worths = [*accumulate((draft.choice.worth for draft in reversed(shown)), max)][::-1]
    scores = (worth * confidence for worth in worths)
    hits = [draft.hit(float(f"{score:.3g}")) for draft, score in zip(shown, scores, strict=True)]
    return hits, len(drafts) - len(shown)
