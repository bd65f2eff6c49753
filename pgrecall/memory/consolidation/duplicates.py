"""Finding memories that say the same, without comparing each with every other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from math import ceil

from pgrecall.memory.consolidation.plan import Merge
from pgrecall.memory.records import Memory
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.sameness import sameness_key
from pgrecall.statements.words import Statement, overlap, read_statement

_RELATED_OVERLAP = 0.4
_MOST_PER_WORD = 40
_FEW = 3


def find_merges(memories: Sequence[Memory]) -> list[Merge]:
    """The fullest wording survives, and of equals the oldest. Each that it absorbs repeats it directly."""
    alike: dict[tuple[str, ...], list[list[Memory]]] = defaultdict(list)
    for memory in sorted(memories, key=_fullest_first):
        groups = alike[sameness_key(memory.content)]
        if home := next((g for g in groups if relate(memory.content, g[0].content) is Relation.REPEATS), None):
            home.append(memory)
        else:
            groups.append([memory])
    return [Merge(kept, tuple(rest), kept.content) for kept, *rest in chain.from_iterable(alike.values()) if rest]


def _fullest_first(memory: Memory) -> tuple[int, bool, datetime]:
    return -len(read_statement(memory.content).content), memory.content.islower(), memory.created_at


def by_topic(memories: Sequence[Memory]) -> list[Memory]:
    """Ordered so that those alike are neighbours, and so come into one batch."""
    topics: list[int] = []
    for place, earlier in enumerate(_alike([read_statement(m.content) for m in memories])):
        topics.append(topics[earlier[0]] if earlier else place)
    return [memories[place] for place in sorted(range(len(memories)), key=topics.__getitem__)]


def _alike(statements: Sequence[Statement]) -> Iterator[list[int]]:
    """For each, the earlier ones with enough content words in common, closest first."""
    frequency = Counter(word for statement in statements for word in statement.content)
    holders: dict[str, list[int]] = defaultdict(list)
    for place, statement in enumerate(statements):
        words = statement.content
        # Two sets that overlap this much must share a few of their rarest words.
        needed = ceil(len(words) * _RELATED_OVERLAP / (2 - _RELATED_OVERLAP) - 1e-9)
        rarest = sorted(words, key=lambda word: (frequency[word], word))[: len(words) - needed + _FEW]
        hits = Counter(chain.from_iterable(holders[word][-_MOST_PER_WORD:] for word in rarest))
        least = min(needed, _FEW)
        candidates = [other for other, count in hits.items() if count >= least]
        shares = {other: overlap(statement, statements[other]) for other in sorted(candidates)}
        yield sorted((other for other in shares if shares[other] >= _RELATED_OVERLAP), key=lambda other: -shares[other])
        for word in rarest:
            holders[word].append(place)
