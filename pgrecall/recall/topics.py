"""What a prompt or an error is about, and how strongly a passage of the past bears on it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from math import log
from pathlib import Path

from pgrecall.base.text import storable
from pgrecall.search.terms import LONGEST_WORD, STOP_WORDS, UNSPACED, piece_terms, stem, whole_term, word_terms, words

MOST_TERMS = 80
LONGEST_TEXT = 4_000
COMMON = 0.2
"""What an everyday word is worth, against 1 for a word that hardly any conversation, commit or memory has."""
_UNSEEN_DOCUMENTS = 100
"""Added to a collection's size, or a word would seem common in a small one for being there twice."""
_USUAL_TERMS = 40
"""Of a short passage. A longer one shares more by chance."""
_COVERAGE = 0.33
"""How much it counts that the rest of a prompt is not shared. A bug report says much that no rule repeats."""
_NAME = re.compile(
    r"`([^`\n]{2,80})`|\b(\w+)\(|\b([^\W_]\w*_\w+|_\w+|\w*[a-z][A-Z]\w*|[A-Z]\w+\.[a-z_]\w+)"
    r"|(?<=[a-z,] )([A-Z][a-z]{2,})\b"
)
_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,9}\b")
_UNSPACED = re.compile(f"[{UNSPACED}]")

Weights = Mapping[str, float]


@cache
def _common_terms() -> frozenset[str]:
    """A few notes can't show which words are everyday ones, so these are listed."""
    return frozenset(map(stem, [*Path(__file__).with_name("common_words.txt").read_text().split(), *STOP_WORDS]))


@lru_cache(maxsize=50_000)
def worth(term: str) -> float:
    """Before anything is known of the project. A word of a script without spaces gives several terms."""
    return COMMON if term in _common_terms() or len(term) == 1 else 0.5 if _UNSPACED.match(term) else 1


def rarity(holders: int, documents: int) -> float:
    """Inverse document frequency, scaled so that a term which two documents hold, a rule and its amendment, has 1."""
    return 1 - log(max(holders - 1, 1)) / log(documents + _UNSEEN_DOCUMENTS)


def terms_of(text: str) -> list[str]:
    """In order, with their repeats."""
    return [term for word in words(text) for term in _terms_of_word(word)]


@lru_cache(maxsize=50_000)
def _terms_of_word(word: str) -> tuple[str, ...]:
    is_data = len(word) > LONGEST_WORD and word.isascii()
    return () if is_data or word.lower() in STOP_WORDS else word_terms(word)


def names_in(text: str) -> tuple[str, ...]:
    """The words that are written as code."""
    found = (word for parts in _NAME.findall(text) for word in words("".join(parts)))
    return tuple(dict.fromkeys(filter(piece_terms, found)))


@dataclass(frozen=True)
class Topic:
    terms: tuple[str, ...]
    pairs: frozenset[tuple[str, str]] = frozenset()
    """Terms that follow one another."""
    names: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    compounds: tuple[tuple[str, ...], ...] = ()
    """The terms of each word that has several."""

    @classmethod
    def of(cls, given: str) -> "Topic":
        """Of a long text, the two ends: that is where the request is, around whatever was pasted."""
        half = LONGEST_TEXT // 2
        text = storable(given if len(given) <= LONGEST_TEXT else f"{given[:half]}\n{given[-half:]}")
        ordered = terms_of(text)
        terms = sorted(dict.fromkeys(ordered), key=worth, reverse=True)[:MOST_TERMS]
        paths = [path.removeprefix("./") for path in _PATH.findall(text)]
        compounds = {found for word in words(text) if word.isascii() and len(found := _terms_of_word(word)) > 1}
        pairs = frozenset(pairwise(ordered)).difference(*map(pairwise, compounds))
        return cls(tuple(terms), pairs, names_in(text), tuple(dict.fromkeys(paths)), tuple(sorted(compounds)))

    @cached_property
    def naming(self) -> dict[str, float]:
        """How surely each term names a definition, if there is one of that name. A plain word may."""
        written = {term: 1.0 for term in map(whole_term, self.names) if term in self.terms}
        return {term: 0.5 for term in self.terms if worth(term) == 1} | written

    def names_file(self, path: str) -> bool:
        return any(f"/{path}".endswith(f"/{named}") or named.endswith(f"/{path}") for named in self.paths)

    def weights(self, collections: Iterable[tuple[Mapping[str, int], int]]) -> Weights:
        """From each collection's holders of a term, and its size. What is common in one is no evidence in any."""
        counted = list(collections)
        return {
            term: worth(term) * min((rarity(holders.get(term, 0), size) for holders, size in counted), default=1)
            for term in self.terms
        }

    def likeness(self, weights: Weights, terms: Sequence[str]) -> float:
        """About how many unique words' worth a passage shares with it, after what chance would give."""
        held = set(terms)
        shared = sum(weight for term, weight in weights.items() if term in held)
        phrases = sum(min(weights.get(a, 0), weights.get(b, 0)) for a, b in self.pairs.intersection(pairwise(terms)))
        coverage = shared / (sum(weights.values()) or 1)
        # `GitHub` is one word in common, though it is three terms.
        for compound in (each for each in self.compounds if each[-1] in held):
            parts = [weights.get(term, 0) for term in held.intersection(compound)]
            shared = max(shared - (sum(parts) - max(parts)) * 0.7, max(parts))
        chance = max(len(held) / _USUAL_TERMS, 1) ** 0.25
        return float((shared + phrases / 2) * coverage**_COVERAGE / chance)


def most_likeness(shared: float, weights: Weights) -> float:
    """Of a passage that shares that much weight, were it short and all in the same phrases."""
    return float(1.5 * shared * (shared / (sum(weights.values()) or 1)) ** _COVERAGE)
