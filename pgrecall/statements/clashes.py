"""The ways in which two clauses can be set against each other, however they are built, and the signs of each."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, product, takewhile
from math import log
from typing import NamedTuple

from pgrecall.statements.differences import are_exclusive, is_listed, is_quantity
from pgrecall.statements.words import Statement, Word, stem_set, word_set

Signs = dict[str, float]
IDLE = stem_set(
    """use need must may always never every also just fine only one like want make get still about
    是 的 了 在 为 要 用 都 也"""
)
"""They frame a statement, and are no part of what it is about."""
_UNFAVOURABLE = stem_set(
    "optional unnecessary broken disabled excluded forbidden banned removed deprecated out off fails lacks missing"
)
"""They turn a clause round, as a negation does."""
_EXCEPTIONS = word_set("unless until except while")
_ORDERING = word_set("before after over")
_FUTURE = word_set("planned later someday eventually postponed rejected")
USING = stem_set("use run call install invoke")
_FILE = re.compile(r"\w+\.[a-z]{1,5}")
_UNIT = re.compile(r"[\d.,:]+(\D*)")
_NEAR = 3


class Clash(NamedTuple):
    signs: Signs
    """The first is its kind."""
    disputed: frozenset[str] = frozenset()


class Clause(NamedTuple):
    own: Statement
    whole: Statement
    """Its sentence, which may have what the clause lacks."""


def weight_of(keys: Iterable[str], rarity: Mapping[str, float]) -> float:
    """A Chinese character is about half a word."""
    return sum(rarity.get(key, 1) / (1 + (len(key) == 1 and not key.isascii())) for key in sorted(keys))


def clashes_between(one: Clause, other: Clause, rarity: Mapping[str, float]) -> Iterator[Clash]:
    if any(a.own.negations and is_qualified(a.own, b.own) for a, b in ((one, other), (other, one))):
        return
    # Elsewhere in its sentence, the one that affirms may take it back.
    both_negate = all(each.whole.negations or each.whole.content & _UNFAVOURABLE for each in (one, other))
    denials = [*_denials(one, other, rarity)], [*_denials(other, one, rarity)]
    for signs in (*denials[0], *denials[1]):
        yield Clash(signs | {"denial.mutual": all(denials), "both_negate": both_negate})
    # "Never hide it without the qualifier" is a requirement, which gives nothing a value.
    if ("given" in one.own.keys) != ("given" in other.own.keys):
        return
    turning = (one.own.content ^ other.own.content) & _UNFAVOURABLE
    # Where both have a negation, counting them says nothing: "misses" in "does not catch what it misses" cancels none.
    is_countable = not (one.whole.negations and other.whole.negations)
    if turning and is_countable and _is_unfavourable(one.own) != _is_unfavourable(other.own):
        yield Clash({"polarity": 1, "both_negate": both_negate}, turning)
    if one.own.negations % 2 == other.own.negations % 2:
        for ours, theirs in product(_values(one.own, other.whole), _values(other.own, one.whole)):
            if rivalry := _rivalry(ours, theirs):
                listing = {"listing": is_listed(ours.before) or is_listed(theirs.before)}
                yield Clash(rivalry | listing, frozenset(word.key for word in (*ours.words, *theirs.words)))


def _is_unfavourable(clause: Statement) -> bool:
    return bool((clause.negations + bool(clause.content & _UNFAVOURABLE)) % 2)


def is_qualified(denial: Statement, claim: Statement) -> bool:
    """By an exception, an order ("never deploy before testing"), or because the claim gives it up or puts it off."""
    ours, theirs = ([word.text for word in statement.words] for statement in (denial, claim))
    if _EXCEPTIONS.intersection(ours) - set(theirs) or _FUTURE.intersection(theirs) - set(ours):
        return True
    if "instead" in theirs and (denial.content - denial.affirmed).intersection(claim.keys[theirs.index("instead") :]):
        return True
    for link in _ORDERING.intersection(ours, theirs):
        (first, second), (other_first, other_second) = _around(denial, link), _around(claim, link)
        if first & other_second and second & other_first and not first & other_first - USING:
            return True
    return False


def _around(statement: Statement, link: str) -> tuple[frozenset[str], frozenset[str]]:
    """What is done, and what it is done before or after. "Before pushing, run the tests" has them the other way."""
    keys, content = statement.keys, statement.content
    if place := [word.text for word in statement.words].index(link):
        return content.intersection(keys[:place]), content.intersection(keys[place:])
    return content.intersection(keys[2:]), content.intersection(keys[:2])


def _denials(denial: Clause, claim: Clause, rarity: Mapping[str, float]) -> Iterator[Signs]:
    """For each denied phrase of which the other affirms something. A negation flips only what it governs."""
    if not denial.own.denied or claim.own.content & _UNFAVOURABLE - denial.own.content:
        return
    words, telling = denial.own.words, denial.own.content - IDLE
    affirmed = claim.own.asserted & claim.whole.asserted - claim.whole.denied
    agreed = claim.whole.denied - claim.own.asserted | {key[2:] for key in claim.own.asserted if key[:2] == "un"}
    for is_denied, group in groupby(range(len(words)), lambda place: words[place].is_denied):
        places = list(group)
        phrase = [words[place].key for place in places if is_denied and words[place].key in telling][:8]
        # In "one commit for all, not one commit for each", commits are not what is denied.
        focus = [key for key in phrase if key not in denial.whole.asserted]
        subject = telling & {word.key for word in takewhile(lambda w: w.is_doubted, reversed(words[: places[0]]))}
        heads = {*focus[:_NEAR], *subject, *(key for key in phrase if not key.isascii())}
        if affirmed.intersection(focus) and agreed.isdisjoint(heads):
            yield {
                "denial": 1,
                "denial.narrower": log(1 + weight_of(subject.union(phrase) - claim.whole.content, rarity)),
            }


class _Value(NamedTuple):
    before: Sequence[Word]
    words: Sequence[Word]
    after: Sequence[Word]

    @property
    def governor(self) -> list[str]:
        return [word.key for word in self.before if word.is_content and word.key not in IDLE][-1:]

    @property
    def unit(self) -> str:
        attached = _UNIT.fullmatch(self.words[0].text)
        return (attached and attached[1]) or "".join(word.key for word in self.after[:1] if word.is_content)


def _values(clause: Statement, other: Statement) -> list[_Value]:
    """Each number, and each run of words, that the other sentence lacks."""
    words = clause.words

    def kind(place: int) -> object:
        word = words[place]
        if not word.is_content or word.is_denied or word.key in other.content or word.key in IDLE - {"one"}:
            return None
        return (place, "number") if is_quantity(word) else "words"

    runs = (list(places) for found, places in groupby(range(len(words)), kind) if found)
    return [_Value(words[: r[0]], words[r[0] : r[-1] + 1], words[r[-1] + 1 :]) for r in runs if len(r) <= _NEAR]


def _rivalry(ours: _Value, theirs: _Value) -> Signs | None:
    if not (is_quantity(ours.words[0]) and is_quantity(theirs.words[0])):
        return {"rivals": 1} if any(are_exclusive(a.key, b.key) for a in ours.words for b in theirs.words) else None
    if any(_FILE.fullmatch(word.text) for value in (ours, theirs) for word in value.before[-1:]):
        return None  # a line of that file
    is_same_unit, has_same_governor = ours.unit == theirs.unit != "", ours.governor == theirs.governor != []
    is_other_unit = bool(ours.unit and theirs.unit) and not is_same_unit and not has_same_governor
    return {"number": 1, "number.unit": is_same_unit, "number.other_unit": is_other_unit}
