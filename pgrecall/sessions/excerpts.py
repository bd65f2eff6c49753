"""The part of a turn that a query is about, with the matches marked."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

from pgrecall.search.terms import UNSPACED, is_mark, unspaced_pieces, word_terms, words
from pgrecall.sessions.keywords import is_indexed

OPEN, CLOSE = "«", "»"
_TOKEN = re.compile(rf"([{UNSPACED}]+)|[^\W{UNSPACED}]+")
_NOT_LETTER = re.compile(rf"[^\0-\x7f\w{UNSPACED}]")
_PHRASE_WEIGHT = 100.0
_MOST_MARKS = 2_000


class Mark(NamedTuple):
    start: int
    end: int
    key: str
    """What it matches. A second match of the same thing adds nothing to an excerpt."""
    weight: float


def find_marks(text: str, rarity: Mapping[str, float], patterns: Sequence[str]) -> list[Mark]:
    marks = [Mark(*found.span(), p, _PHRASE_WEIGHT) for p in patterns for found in re.finditer(p, text, re.I)]
    marks += _term_marks(text, rarity)
    return sorted(sorted(marks, key=lambda mark: -mark.weight)[:_MOST_MARKS])


def _term_marks(text: str, rarity: Mapping[str, float]) -> Iterator[Mark]:
    terms_of: dict[str, list[str]] = {}
    # To a pattern, a combining mark is no part of a word. So the words are found with a letter in its place.
    for token in _TOKEN.finditer(_NOT_LETTER.sub(lambda found: "x" if is_mark(found[0]) else " ", text)):
        word = text[token.start() : token.end()]
        if token[1]:
            for start, end in unspaced_pieces(word):
                if (term := word[start:end]) in rarity or (term := normalize("NFKC", term)) in rarity:
                    yield Mark(token.start() + start, token.start() + end, term, rarity[term])
            continue
        if word not in terms_of:
            terms_of[word] = [t for part in words(word) if is_indexed(part) for t in word_terms(part) if t in rarity]
        for term in terms_of[word]:
            yield Mark(*token.span(), term, rarity[term])


def best_span(text: str, marks: Sequence[Mark], width: int) -> tuple[int, int]:
    """About `width` characters around the most that can be shown together, cut between words."""
    if len(text) <= width:
        return 0, len(text)
    starts, lead = [mark.start for mark in marks], width // 4

    def worth(first: int) -> float:
        inside = marks[first : bisect_left(starts, starts[first] + width - lead - 20)]
        return sum({mark.key: mark.weight for mark in inside}.values())

    anchor = starts[max(range(len(marks)), key=worth)] if marks else 0
    start = max(min(anchor - lead, len(text) - width), 0)
    end = start + width
    if start and (gap := re.search(r"\s", text[start : min(start + 20, anchor)])):
        start += gap.end()
    if end < len(text) and (gap := re.search(r"\s\S*\Z", text[end - 20 : end])):
        end += gap.start() - 20
    return start, end


def excerpt(text: str, marks: Sequence[Mark], width: int, marked: bool = True) -> str:
    start, end = best_span(text, marks, width)
    pieces, done = ["…" if start else ""], start
    for mark in marks if marked else ():
        left, right = max(mark.start, done), min(mark.end, end)
        if left < right:
            touches = left == done and pieces[-1] == CLOSE
            pieces[-1:] = (
                [text[left:right], CLOSE] if touches else [pieces[-1], text[done:left], OPEN, text[left:right], CLOSE]
            )
            done = right
    return "".join([*pieces, text[done:end], "…" if end < len(text) else ""])
