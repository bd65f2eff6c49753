"""Which sentences are worth comparing: each with its few nearest in other memories, by words and by meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import log

import numpy as np

from pgrecall.audit.pairing.meanings import Meanings
from pgrecall.audit.records import AuditItem
from pgrecall.memory.index.related import cite_other_code
from pgrecall.providers.embedder import Vectors
from pgrecall.statements.claims import Claim
from pgrecall.statements.opposition import Bearing
from pgrecall.statements.words import read_statement

BY_WORDS, BY_MEANING = 5, 3
ALIKE = 0.55
"""The similarity at which two sentences are compared, whatever their words."""
_MOST_POSTINGS = 200
_BLOCK = 512
_FEWEST_NOTES = 20
"""A word is not common for being in two notes of three."""


@dataclass(frozen=True)
class Sentence:
    owner: int
    """Its memory's place among those given."""
    claim: Claim
    words: frozenset[str]


def compared_claims(item: AuditItem) -> list[Claim]:
    """One word says nothing, unless it is banned."""
    return [c for c in item.claims if c.role != "why" and len(c.statement.content) + c.statement.negations > 1]


def neighbouring(
    items: Sequence[AuditItem], meanings: Meanings, focus: Sequence[bool]
) -> Iterator[tuple[Sentence, Sentence, Bearing]]:
    """Each pair in the order of `items`, and with at least one sentence from a memory that is in `focus`."""
    sentences = [
        Sentence(place, claim, read_statement(claim.readings[-1] if claim.label else claim.readings[0]).content)
        for place, item in enumerate(items)
        for claim in compared_claims(item)
    ]
    asking = [number for number, sentence in enumerate(sentences) if focus[sentence.owner]]
    if not asking or len(items) < 2:
        return
    notes_with = Counter(word for _, word in {(s.owner, word) for s in sentences for word in s.words})
    scale = max(len(items), _FEWEST_NOTES)
    rarity = {word: min(log((scale + 1) / count) / log(scale / 2), 1) for word, count in notes_with.items()}
    vectors, by_words = meanings.of([s.claim.text for s in sentences]), _WordIndex(sentences, rarity)
    found = {(min(a, b), max(a, b)) for a in asking for b in by_words.nearest(a)}
    found.update(_alike(sentences, asking, vectors) if vectors is not None else ())
    cited = [item.memory.citations if item.memory else () for item in items]
    for a, b in sorted(found):
        owners = sentences[a].owner, sentences[b].owner
        bearing = Bearing(
            None if vectors is None else float(vectors[a] @ vectors[b]),
            rarity,
            sum(not items[owner].is_brief for owner in owners),
            cite_other_code(*(cited[owner] for owner in owners)),
        )
        yield sentences[a], sentences[b], bearing


class _WordIndex:
    """It looks up a sentence's rarest words, so that the work grows in step with the number of sentences."""

    def __init__(self, sentences: Sequence[Sentence], rarity: dict[str, float]) -> None:
        self._sentences, self._rarity = sentences, rarity
        self._postings: dict[str, list[int]] = defaultdict(list)
        for number, sentence in enumerate(sentences):
            for word in sentence.words:
                self._postings[word].append(number)

    def nearest(self, number: int) -> list[int]:
        own, lists, room = self._sentences[number], [], _MOST_POSTINGS
        for word in sorted(own.words, key=lambda word: (len(self._postings[word]), word)):
            if room > 0:
                lists.append(self._postings[word][-room:])
                room -= len(lists[-1])
        counted = (other for other, _ in Counter(chain.from_iterable(lists)).most_common())
        others = [other for other in counted if self._sentences[other].owner != own.owner][: 6 * BY_WORDS]
        shared = {other: own.words & self._sentences[other].words for other in others}

        def closeness(other: int) -> float:
            size = len(own.words) + len(self._sentences[other].words) + 10
            return sum(self._rarity[word] for word in sorted(shared[other])) / size

        return sorted(others, key=closeness, reverse=True)[:BY_WORDS]


def _alike(sentences: Sequence[Sentence], asking: Sequence[int], vectors: Vectors) -> Iterator[tuple[int, int]]:
    owners = np.array([sentence.owner for sentence in sentences])
    for start in range(0, len(asking), _BLOCK):
        block = np.array(asking[start : start + _BLOCK])
        similarities, rows = vectors[block] @ vectors.T, np.arange(len(block))
        similarities[owners[block, None] == owners] = 0
        for _ in range(BY_MEANING):
            best = similarities.argmax(axis=1)
            for row in np.flatnonzero(similarities[rows, best] >= ALIKE):
                a, b = int(block[row]), int(best[row])
                yield min(a, b), max(a, b)
            similarities[rows, best] = 0
