"""Finding memories that say the same, without comparing each with every other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil

from pgrecall.memory.consolidation.plan import Merge
from pgrecall.memory.records import Memory
from pgrecall.statements.relations import DUPLICATE_OVERLAP, Relation, could_be_same, relate
from pgrecall.statements.words import Statement, read_statement, restatement_digest, word_set

_RELATED_OVERLAP = 0.4
_MOST_PER_WORD = 40
_FEW = 3
_QUALIFIERS = word_set("for when if during unless until except only")


def is_duplicate(kept: str, absorbed: str) -> bool:
    """Stricter than what a save offers as a likely duplicate, because a merge hides one of the two."""
    one, other = read_statement(kept), read_statement(absorbed)
    return (
        other.content <= one.content
        and one.names <= other.content
        and _qualifiers(one) == _qualifiers(other)
        and could_be_same(kept, absorbed)
        and relate(kept, absorbed) is relate(absorbed, kept) is Relation.DUPLICATES
    )


def find_merges(memories: Sequence[Memory]) -> list[Merge]:
    """The fullest wording survives, and of equals the oldest. Each that it absorbs is a duplicate of it directly."""
    copies: dict[str, list[Memory]] = defaultdict(list)
    for memory in sorted(memories, key=lambda memory: memory.created_at):
        copies[restatement_digest(memory.content)].append(memory)
    read = [(group, read_statement(group[0].content)) for group in copies.values()]
    read.sort(key=lambda pair: -len(pair[1].content))
    groups, statements = [group for group, _ in read], [statement for _, statement in read]
    for place, earlier in enumerate(_alike(statements, DUPLICATE_OVERLAP)):
        text, values = groups[place][0].content, statements[place].values
        open_groups = (groups[other] for other in earlier if groups[other] and statements[other].values == values)
        if home := next((group for group in open_groups if is_duplicate(group[0].content, text)), None):
            home += groups[place]
            groups[place] = []
    return [Merge(group[0], tuple(group[1:]), group[0].content) for group in groups if len(group) > 1]


def by_topic(memories: Sequence[Memory]) -> list[Memory]:
    """Ordered so that those alike are neighbours, and so come into one batch."""
    topics: list[int] = []
    for place, earlier in enumerate(_alike([read_statement(m.content) for m in memories], _RELATED_OVERLAP)):
        topics.append(topics[earlier[0]] if earlier else place)
    return [memories[place] for place in sorted(range(len(memories)), key=topics.__getitem__)]


def _alike(statements: Sequence[Statement], overlap: float) -> Iterator[list[int]]:
    """For each, the earlier ones with at least this share of content words in common, closest first."""
    frequency = Counter(word for statement in statements for word in statement.content)
    holders: dict[str, list[int]] = defaultdict(list)
    for place, statement in enumerate(statements):
        words = statement.content
        # Two sets that overlap this much must share a few of their rarest words.
        needed = ceil(len(words) * overlap / (2 - overlap) - 1e-9)
        rarest = sorted(words, key=lambda word: (frequency[word], word))[: len(words) - needed + _FEW]
        hits = Counter(chain.from_iterable(holders[word][-_MOST_PER_WORD:] for word in rarest))
        least = min(needed, _FEW)
        candidates = [other for other, count in hits.items() if count >= least]
        shares = {other: _overlap(words, statements[other].content) for other in sorted(candidates)}
        yield sorted((other for other, share in shares.items() if share >= overlap), key=lambda other: -shares[other])
        for word in rarest:
            holders[word].append(place)


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def _qualifiers(statement: Statement) -> set[str]:
    """A rule with a condition is not the rule without it."""
    return {word.text for word in statement.words if word.text in _QUALIFIERS}
