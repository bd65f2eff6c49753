"""The ways in which two clauses can be set against each other, however they are built, and the signs of each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product, takewhile
from typing import NamedTuple

from pgrecall.statements.differences import COPULAS, are_rivals, is_quantity, may_coexist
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
_PRONOUNS = word_set("it them this these")
_FUTURE = word_set("planned later someday eventually postponed rejected")
USING = stem_set("use run call install invoke")
_ROLES = {
    word: role
    for role, words in enumerate(
        (" ".join(COPULAS) + " as in use uses using", "with via through by", "to into on at", "from")
    )
    for word in words.split()
}
"""What follows one of these is a value. Values in one role compete."""
_LISTING = word_set("support supports include includes accept accepts depends tested")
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
    has_asides: bool = False


def clashes_between(one: Clause, other: Clause, rarity: Mapping[str, float]) -> Iterator[Clash]:
    if any(a.own.negations and is_qualified(a.own, b.own) for a, b in ((one, other), (other, one))):
        return
    denials = [_denial(one, other, rarity), _denial(other, one, rarity)]
    for denial in filter(None, denials):
        yield Clash(denial.signs | {"denial.mutual": all(denials)}, denial.disputed)
    turning = (one.own.content ^ other.own.content) & _UNFAVOURABLE
    # Where both have a negation, counting them says nothing: "misses" in "does not catch what it misses" cancels none.
    is_countable = not (one.whole.negations and other.whole.negations)
    if turning and is_countable and _is_unfavourable(one.own) != _is_unfavourable(other.own):
        yield Clash({"polarity": 1, "both_negate": _both_negate(one, other)}, turning)
    # "Never hide it without the qualifier" is a requirement, which gives nothing a value.
    if ("given" in one.own.keys) != ("given" in other.own.keys):
        return
    if one.own.negations % 2 == other.own.negations % 2:
        for ours, theirs in product(_values(one.own, other.whole), _values(other.own, one.whole)):
            signs = _rivalry(one.own, ours, other.own, theirs)
            # Two remarks in brackets add to each other.
            if signs and not ("slot" in signs and one.has_asides and other.has_asides):
                runs = one.own.words[ours.start : ours.stop], other.own.words[theirs.start : theirs.stop]
                yield Clash(signs, frozenset(word.key for run in runs for word in run))


def _is_unfavourable(clause: Statement) -> bool:
    return bool((clause.negations + bool(clause.content & _UNFAVOURABLE)) % 2)


def _both_negate(one: Clause, other: Clause) -> bool:
    """Elsewhere in its sentence, the one that affirms may take it back."""
    return all(_is_unfavourable(each.whole) or each.whole.negations for each in (one, other))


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


def _denial(denial: Clause, claim: Clause, rarity: Mapping[str, float]) -> Clash | None:
    """The denied phrase of which the other affirms most. A negation flips only what it governs."""
    words, found = denial.own.words, []
    is_taken_back = any(word.text in _PRONOUNS for word in [word for word in claim.whole.words if word.is_negated][:2])
    if is_taken_back or claim.own.content & _UNFAVOURABLE - denial.own.content:
        return None
    for is_denied, group in groupby(range(len(words)), lambda place: words[place].is_denied):
        places = list(group)
        phrase = [words[p].key for p in places if words[p].is_content and words[p].key not in IDLE][:8]
        held = [key for key in phrase if key in claim.own.asserted and key not in claim.whole.denied]
        subject = [word.key for word in takewhile(lambda word: word.is_doubted, reversed(words[: places[0]]))]
        if not (is_denied and held) or (denial.own.asserted | denial.whole.asserted).issuperset(held):
            continue
        if (
            not (claim.whole.denied - claim.own.asserted).intersection(
                [*phrase[:_NEAR], *subject, *(key for key in phrase if not key.isascii())]
            )
            - IDLE
        ):
            foreign = [key for key in subject if key in denial.own.content - IDLE and key not in claim.whole.content]
            signs = {
                "denial": 1,
                "denial.share": sum(rarity.get(key, 1) for key in held) / (sum(rarity.get(k, 1) for k in phrase) + 0.1),
                "denial.other_subject": min(len(foreign), 2) / 2,
                "both_negate": _both_negate(denial, claim),
            }
            found.append(Clash(signs))
    return max(found, key=lambda clash: clash.signs["denial.share"], default=None)


def _values(clause: Statement, other: Statement) -> list[range]:
    """The places of each number, and of each run of words, that the other sentence lacks."""

    def kind(place: int) -> object:
        word = clause.words[place]
        if not word.is_content or word.is_denied or word.key in other.content or word.key in IDLE - {"one"}:
            return None
        return (place, "number") if is_quantity(word) else "words"

    runs = (list(places) for found, places in groupby(range(len(clause.words)), kind) if found)
    return [range(run[0], run[-1] + 1) for run in runs if len(run) <= _NEAR]


def _rivalry(one: Statement, ours: range, other: Statement, theirs: range) -> Signs | None:
    new, old = one.words[ours.start : ours.stop], other.words[theirs.start : theirs.stop]
    before, other_before = one.words[: ours.start], other.words[: theirs.start]
    after, other_after = one.words[ours.stop :], other.words[theirs.stop :]
    if is_quantity(new[0]) != is_quantity(old[0]):
        return None
    near = len(_nearest(before, after) & _nearest(other_before, other_after)) / _NEAR
    governors = [_content(words)[-1:] for words in (before, other_before)]
    signs: Signs = {"listing": any(word.text in _LISTING for word in (*before[-2:], *other_before[-2:]))}
    has_same_governor = bool(governors[0]) and governors[0] == governors[1]
    if is_quantity(new[0]):
        if any(_FILE.fullmatch(words[-1].text) for words in (before, other_before) if words):
            return None  # a line of that file
        units = [_unit(word, rest) for word, rest in ((new[0], after), (old[0], other_after))]
        is_same_unit = units[0] == units[1] != ""
        signs = {"number": 1, "number.unit": is_same_unit} | signs
        return signs | {"number.other_unit": all(units) and not is_same_unit and not has_same_governor}
    rivals = [(a.key, b.key) for a in new for b in old if are_rivals(a.key, b.key)]
    if any(not may_coexist(*pair) for pair in rivals):
        return {"rivals": 1, "rivals.near": near, **signs}
    roles = [_role(words) for words in (before, other_before)]
    names = 2 if rivals else sum(any(word.is_name for word in run) for run in (new, old))
    names += names == 1 and not (before or other_before)  # a sentence's first capital may be a name's
    is_slot = near and names and roles[0] == roles[1] is not None and not (one.negations and other.negations)
    return {"slot": 1, "slot.names": names / 2, **signs} if is_slot else None


def _content(words: Sequence[Word]) -> list[str]:
    return [word.key for word in words if word.is_content and word.key not in IDLE]


def _nearest(before: Sequence[Word], after: Sequence[Word]) -> set[str]:
    return {*_content(before)[-_NEAR:], *_content(after)[:_NEAR]}


def _role(before: Sequence[Word]) -> int | None:
    return _ROLES.get(before[-1].text) if before else 0


def _unit(number: Word, after: Sequence[Word]) -> str:
    attached = _UNIT.fullmatch(number.text)
    return (attached and attached[1]) or "".join(word.key for word in after[:1] if word.is_content)
