"""Text to search terms, in any language.

Identifiers are split into words, stemmed, and also kept whole. A word is found with and without its accents. Scripts
that put no spaces between words are cut into short overlapping runs of characters.
"""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from itertools import takewhile
from typing import TypeVar

import Stemmer

TERMS_VERSION = 2
"""Raise it when any text gets other terms. The indexes of code, memories and transcripts then rebuild themselves."""
LONGEST_WORD = 80
T = TypeVar("T")

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Burmese, Khmer and the Tai scripts, without their digits.
_UNSPACED_ALPHABETS = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1050-\u108f\u1780-\u17d3\u1950-\u19cf\u1a20-\u1a7f"
)
UNSPACED = _CJK + _UNSPACED_ALPHABETS
_UNSPACED_RUN = re.compile(f"([{_CJK}]+|[{_UNSPACED_ALPHABETS}]+)")
_NOT_LETTERS = re.compile(r"[^\0-\x7f\w]+")
_NON_JOINER = "\u200c"
"""It parts a Persian word from its prefix, where others type a space or nothing."""
# Soft hyphens, joiners, Arabic's stretching stroke and variation selectors only change how a word is drawn.
_DECORATION = re.compile("[\u00ad\u0640\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# What people leave out when they type: accents, the vowel points of Hebrew, Arabic and Syriac, and Indic nuktas.
# The vowel signs of Indic and South-East Asian scripts are spelling, and stay.
_OPTIONAL_MARK = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"
    "\u093c\u09bc\u0a3c\u0abc\u0b3c]"
)
# Letters that Unicode does not take apart, and those that Arabic and Persian keyboards give for one another.
_PLAIN_LETTERS = str.maketrans("øłđðħıٱىیکة", "olddhiاييكه") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})
_GAPS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else ord(" ") for code in range(256))
_GAPS_IN_LINES = _GAPS[: ord("\n")] + b"\n" + _GAPS[ord("\n") + 1 :]
# An acronym keeps a plural s (URLs), and gives up its last capital to the next word (HTTPServer).
_ASCII_PIECE = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_local = threading.local()

# English function words. Queries drop them; documents keep them, for exact phrases.
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but by can could did do
    does doing during each for from had has have having he her here him his how i if in into is it its itself just me
    more most my no nor not of off on once only or other our out over own s same she should so some such t than that the
    their them then there these they this those through to too under until up us very via was we were what when where
    whether which while who whom why will with within without would you your""".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Identifiers, numbers and words, as written. A combining mark belongs to its word."""
    # Several times faster than a pattern.
    return with_plain_gaps(text).encode().translate(_GAPS).decode().split()


def content_words(text: str) -> list[str]:
    """As `words`, without the stop words."""
    return [word for word in words(text) if word.lower() not in STOP_WORDS]


def words_by_line(lines: Iterable[str]) -> list[list[str]]:
    """As `words` of each, in half the time. There must be a line, and none may hold a line end."""
    text = "\n".join([line if line.isascii() else with_plain_gaps(line) for line in lines])
    return list(map(str.split, text.encode().translate(_GAPS_IN_LINES).decode().split("\n")))


def with_plain_gaps(text: str) -> str:
    """Normalised, and with a space for whatever is neither ASCII nor part of a word."""
    if text.isascii():
        return text
    return _NOT_LETTERS.sub(_marks_or_gap, unicodedata.normalize("NFKC", _DECORATION.sub("", text)))


def _marks_or_gap(run: re.Match[str]) -> str:
    follows_letter = run.string[run.start() - 1 : run.start()].isalpha()
    marks = "".join(takewhile(is_mark, run[0])) if follows_letter else ""
    return marks if marks == run[0] else f"{marks} "


def is_mark(character: str) -> bool:
    return character == _NON_JOINER or unicodedata.category(character)[0] == "M"


def pieces(word: str) -> list[str]:
    """The lower-case parts of one identifier: `parseHTTPHeader_v2` gives parse, http, header, v, 2."""
    if word.isascii():
        return list(map(str.lower, _ASCII_PIECE.findall(word)))
    found: list[str] = []
    for position, run in enumerate(_UNSPACED_RUN.split(word)):
        if position % 2:
            found += [run[start:end] for start, end in unspaced_pieces(run)]
        elif run.isascii():
            found += pieces(run)
        else:
            spaced = "".join(f"_{now}" if now.isupper() and before.islower() else now for before, now in _pairs(run))
            found += filter(None, spaced.casefold().replace(_NON_JOINER, "_").split("_"))
    return found


def unspaced_pieces(run: str) -> list[tuple[int, int]]:
    """Where they start and end. A character is counted together with its marks.

    An ideograph says much, so CJK gives each one and each pair. A letter says little, so the alphabets give pairs and
    triples, and a single letter only if its marks may make it a word.
    """
    edges = [*(place for place, character in enumerate(run) if not (place and is_mark(character))), len(run)]
    singles, pairs, triples = (list(zip(edges, edges[size:], strict=False)) for size in (1, 2, 3))
    if not pairs or re.match(f"[{_CJK}]", run):
        return singles + pairs
    return pairs + triples + [(start, end) for start, end in singles if end - start > 1]


def plain(piece: str) -> str:
    """A lower-case word as someone would type it without accents or vowel points."""
    if piece.isascii():
        return piece
    bare = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", piece)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare) or piece


def _pairs(text: str) -> "zip[tuple[str, str]]":
    return zip(" " + text, text, strict=False)


def _stem(piece: str) -> str:
    # A stemmer object is not thread-safe.
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(piece))


stem = lru_cache(maxsize=50_000)(_stem)


@lru_cache(maxsize=50_000)
def piece_terms(word: str) -> tuple[str, ...]:
    """One term for each piece, which is the same however the piece is accented."""
    return tuple(map(stem, pieces(word) if word.isascii() else map(plain, pieces(word))))


def whole_term(word: str) -> str:
    """One term for `user_agent`, `UserAgent` and `useragent`."""
    return stem(plain(word.replace("_", "").replace(_NON_JOINER, "").casefold()))


def accented_terms(word: str) -> tuple[str, ...]:
    """A further term for each piece that has accents, so that the same spelling matches best."""
    return tuple(stem(piece) for piece in pieces(word) if plain(piece) != piece)


def word_terms(word: str) -> tuple[str, ...]:
    """Every term under which a word is found. The last stands for the whole of it, if any does."""
    terms = piece_terms(word)
    if len(terms) > 1 and len(word) <= LONGEST_WORD and (word.isascii() or not _UNSPACED_RUN.search(word)):
        terms = (*terms, whole_term(word))
    return terms if word.isascii() else (*accented_terms(word), *terms)


def rare_term_id(field: str, term: str) -> int:
    """`term_id`, for a term that is not worth remembering."""
    digest = blake2b(f"{field}:{term}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


term_id = lru_cache(maxsize=50_000)(rare_term_id)


class Memo(dict[str, T]):
    """A function's latest results. A dict, so that mapping it over a text stays in C."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> T:
        if len(self) > 40_000:
            self.clear()
        value = self[key] = self._compute(key)
        return value


class TermIds(Memo[tuple[int, ...]]):
    """The ids of a word's terms in one field."""

    def __init__(self, field: str) -> None:
        super().__init__(self._ids)
        self._field = field
        self._piece_id = Memo(lambda piece: rare_term_id(field, stem(piece.lower()))).__getitem__

    def _ids(self, word: str) -> tuple[int, ...]:
        if not word.isascii():
            return tuple([rare_term_id(self._field, term) for term in word_terms(word)])
        # As `word_terms`. Most new words are made of known pieces, and would only crowd its caches.
        ids = tuple(map(self._piece_id, _ASCII_PIECE.findall(word)))
        if len(ids) > 1 and len(word) <= LONGEST_WORD:
            return (*ids, rare_term_id(self._field, _stem(word.replace("_", "").lower())))
        return ids
