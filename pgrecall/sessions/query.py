"""Reading a query: its words, its quoted phrases, and any month that it names."""

import re
from dataclasses import dataclass

from pgrecall.base.text import storable
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import quoted_phrases
from pgrecall.errors import UsageError
from pgrecall.search.terms import UNSPACED, accented_terms, piece_terms, word_terms, words
from pgrecall.sessions.keywords import is_indexed

LONGEST_QUERY = 2_000
MOST_WORDS = 60
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = re.compile(rf"(?<=\s)({'|'.join(_MONTHS)})\b(?: \d\d?(?:st|nd|rd|th)?\b)?,?(?: (\d{{4}})\b)?")

Spellings = tuple[tuple[str, ...], ...]
"""A turn holds an identifier if it has every term of any one spelling."""
Word = tuple[Spellings, ...]
"""What stood between two spaces, such as `bd-q3fy`. A turn must hold each identifier in it."""


@dataclass(frozen=True)
class TurnQuery:
    words: tuple[Word, ...]
    terms: tuple[str, ...]
    required: tuple[Word, ...]
    """The words of the phrases."""
    phrases: tuple[str, ...]
    """Patterns that every hit must match."""
    verbatim: str | None
    """A pattern for the whole query as typed, if that says more than its terms do."""
    months: tuple[tuple[int, int | None], ...]
    """(month from 0, year if given)"""


def parse_query(given: str) -> TurnQuery:
    text = storable(given).strip()[:LONGEST_QUERY]
    if not text:
        raise UsageError("The query is empty. Give some words to look for.")
    phrases, found = quoted_phrases(text), _words(text)
    patterns = [phrase_pattern(phrase) for phrase in phrases]
    if not (found or phrases):  # stop words and punctuation have no postings, so the text itself is searched
        patterns = [rf"(?<!\w){phrase_pattern(text)}(?!\w)" if text[0].isalnum() else phrase_pattern(text)]
    terms = [term for word in found for spellings in word for spelling in spellings for term in spelling]
    terms += [term for word in words(text)[:MOST_WORDS] for term in accented_terms(word)]
    return TurnQuery(
        found,
        tuple(dict.fromkeys(terms)),
        _words(" ".join(phrases)),
        tuple(patterns),
        None if patterns or (text.isascii() and text.isalnum()) else phrase_pattern(text.rstrip("?.") or text),
        tuple((_MONTHS.index(month), int(year) if year else None) for month, year in _MONTH.findall(text)),
    )


def _words(text: str) -> tuple[Word, ...]:
    found: list[Word] = []
    for position, run in enumerate(re.split(f"([{UNSPACED}]+)", text)):
        if position % 2:  # these scripts mark no word's end, so each pair of characters counts as one
            pieces = [piece for word in words(run) for piece in piece_terms(word)]
            found += [(((piece,),),) for piece in [pair for pair in pieces if len(pair) > 1] or pieces]
        else:
            found += [_identifiers(chunk) for chunk in re.split(r"[\s,;]+", run)]
    return tuple(dict.fromkeys(filter(None, found)))[:MOST_WORDS]


def _identifiers(chunk: str) -> Word:
    indexed = [word for word in words(chunk) if is_indexed(word) and piece_terms(word)]
    return tuple(tuple(dict.fromkeys([piece_terms(word), word_terms(word)[-1:]])) for word in indexed)
