"""How two sentences bear on each other. A save's rules come first; with a model's similarity, looser ones follow.

Vectors can't tell "use X" from "don't use X", so they only ever say that two sentences share a subject.
"""

import re
from collections.abc import Set
from difflib import SequenceMatcher
from typing import Literal

from pgrecall.statements.claims import Claim
from pgrecall.statements.relations import Relation, could_be_same, relate, settings_differ
from pgrecall.statements.rivals import EXCLUSIVE_WORDS, are_rivals
from pgrecall.statements.words import Statement, Word, read_statement

SAME_MEANING = 0.76
SAME_MEANING_AND_VALUES = 0.68
SAME_SUBJECT = 0.6
RELATED = 0.45
"""Enough where the words themselves show a conflict. Two different names pull a short pair's vectors far apart."""
Bearing = Literal["duplicate", "denies", "differs", "updates"]
_BEARINGS: dict[Relation, Bearing] = {
    Relation.DUPLICATES: "duplicate",
    Relation.DENIES: "denies",
    Relation.DIFFERS: "differs",
    Relation.UPDATES: "updates",
}
_FEW_WORDS = 3
_OPENING_CODE = re.compile(r"`([^`(]+)")
_PATH = re.compile(r"[\w.-]*/[\w./-]*\w")
_NUMBER = re.compile(r"v?\d|[<>]|(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty)$")


def bearing(newer: Claim, older: Claim, similarity: float | None) -> Bearing | None:
    one, other = newer.statement, older.statement
    if _open_with_other_code(newer, older) and not _has_rival_words(one, other):
        return None
    relation = relate(newer.text, older.text)
    if relation is Relation.DUPLICATES:
        return "duplicate"
    if settings_differ(one, other) or _is_about_another(one, other) or _point_elsewhere(newer, older):
        return None
    if relation is Relation.DENIES and (_is_conditional(newer) or _is_conditional(older)):
        relation = None
    if relation is Relation.DIFFERS and _merely_reworded(one, other):
        relation = None
    if relation and (similarity is None or similarity >= RELATED or relation is Relation.UPDATES):
        return _BEARINGS[relation]
    if similarity is None or similarity < RELATED:
        return None
    if _has_rival_words(one, other) and (similarity >= SAME_SUBJECT or overlap(one, other) >= 0.5):
        return "differs"
    if similarity >= SAME_SUBJECT and (_is_denial(one, other) or _is_denial(other, one)):
        return "denies"
    if similarity >= SAME_SUBJECT and _has_other_numbers(one, other):
        return "differs"
    has_same_values = any(len(number) > 2 for number in _numbers(one) & _numbers(other))
    if similarity < (SAME_MEANING_AND_VALUES if has_same_values else SAME_MEANING):
        return None
    # Who restates a fact changes several spots. One changed spot is another fact.
    is_one_spot = _is_parallel(one, other) and len(_replaced(one, other)) == 1 and len(one.keys) == len(other.keys)
    return "duplicate" if not is_one_spot and (could_be_same(newer.text, older.text) or _agrees(one, other)) else None


def contradiction(newer: Claim, older: Claim) -> bool:
    """For two sentences that are known to share their subject."""
    return bearing(newer, older, SAME_SUBJECT) in ("denies", "differs")


def overlap(one: Statement, other: Statement) -> float:
    return 2 * len(one.content & other.content) / max(len(one.content) + len(other.content), 1)


def _numbers(statement: Statement) -> set[str]:
    return {word.key for word in statement.words if word.is_value and _NUMBER.match(word.text) and not word.is_negated}


def _is_parallel(one: Statement, other: Statement) -> bool:
    return SequenceMatcher(None, one.keys, other.keys).ratio() >= 0.6


def _replaced(one: Statement, other: Statement) -> list[tuple[int, list[Word], list[Word]]]:
    """Where in `one`, and which content words of its own each has there."""
    found = []
    for step, a, b, c, d in SequenceMatcher(None, one.keys, other.keys).get_opcodes():
        ours = [word for word in one.words[a:b] if word.is_content and word.key not in other.content]
        theirs = [word for word in other.words[c:d] if word.is_content and word.key not in one.content]
        found += [(a, ours, theirs)] if step == "replace" and ours and theirs else []
    return found


def _open_with_other_code(one: Claim, other: Claim) -> bool:
    """What is said of `load` neither repeats nor contradicts what is said of `dump`."""
    ours, theirs = _OPENING_CODE.match(one.text), _OPENING_CODE.match(other.text)
    return bool(ours and theirs and ours[1] not in other.text and theirs[1] not in one.text)


def _point_elsewhere(one: Claim, other: Claim) -> bool:
    """As in "see docs/a.md" and "see docs/b.md": two paths, with next to nothing said of both."""
    paths = [set(_PATH.findall(claim.text)) for claim in (one, other)]
    if not (paths[0] - paths[1] and paths[1] - paths[0]):
        return False
    ours, theirs = (read_statement(_PATH.sub(" ", claim.text)).content for claim in (one, other))
    return len(ours & theirs) < 2


def _merely_reworded(one: Statement, other: Statement) -> bool:
    """Many words differ, but the two don't each have a name or a value to set against the other's."""
    own = [(a.content - b.content, {*a.names, *a.values}) for a, b in ((one, other), (other, one))]
    return max(len(words) for words, _ in own) > _FEW_WORDS and not all(words & marked for words, marked in own)


def _is_conditional(claim: Claim) -> bool:
    """A second negation makes a condition: "never deploy without tests" agrees with "test before you deploy"."""
    return "unless" in claim.statement.keys or (claim.statement.negations > 1 and "without" in claim.text.lower())


def _is_about_another(one: Statement, other: Statement) -> bool:
    """As in "the read timeout is 5 s" and "the write timeout is 9 s": one pattern, filled in for two things."""
    identifiers = [{w.key for w in s.words if w.is_name and re.search(r"[_.]", w.text)} for s in (one, other)]
    first = [next((w.key for w in s.words if w.is_content), "") for s in (one, other)]
    if all(key in names for key, names in zip(first, identifiers, strict=True)) and first[0] not in other.content:
        return True
    if not (replaced := _replaced(one, other)) or not _is_parallel(one, other):
        return False
    place, ours, theirs = replaced[0]
    own_keys = [{word.key for word in side} for side in (ours, theirs)]
    is_value = all(_NUMBER.match(word.text) for word in (*ours, *theirs)) or _any_rivals(*own_keys)
    differs_elsewhere = len(replaced) > 1 or one.negations != other.negations
    return not is_value and (place <= 1 or one.negations != other.negations) and differs_elsewhere


def _any_rivals(ours: Set[str], theirs: Set[str]) -> bool:
    return any(are_rivals(a, b) for a in ours & EXCLUSIVE_WORDS for b in theirs & EXCLUSIVE_WORDS)


def _is_denial(denial: Statement, claim: Statement) -> bool:
    denied = denial.content - denial.affirmed
    if denial.negations != 1 or claim.negations or not denied or "unless" in denial.keys or "only" in claim.keys:
        return False
    return len(denied & claim.affirmed) >= 0.65 * len(denied) and overlap(denial, claim) >= 0.4


def _has_rival_words(one: Statement, other: Statement) -> bool:
    ours, theirs = one.affirmed - other.affirmed, other.affirmed - one.affirmed
    is_plain = one.negations == other.negations or bool(ours & other.content or theirs & one.content)
    return is_plain and bool(one.content & other.content) and _any_rivals(ours, theirs)


def _has_other_numbers(one: Statement, other: Statement) -> bool:
    ours, theirs = _numbers(one), _numbers(other)
    if not (ours and theirs and ours.isdisjoint(theirs)) or _has_other_names(one, other):
        return False
    if any(re.fullmatch(r"20\d\d", number) for number in ours | theirs):  # two dated events can both have happened
        return False
    rest, other_rest = one.content - ours, other.content - theirs
    return len(rest & other_rest) >= max(2, 0.6 * min(len(rest), len(other_rest)))


def _has_other_names(one: Statement, other: Statement) -> bool:
    names = [{name for name in a.names - b.content if not _NUMBER.match(name)} for a, b in ((one, other), (other, one))]
    return all(names)


def _agrees(one: Statement, other: Statement) -> bool:
    """`could_be_same`, but for sentences that are built differently, where the order of words means nothing."""
    shared, ours, theirs = one.content & other.content, _numbers(one), _numbers(other)
    if one.content == other.content and _is_parallel(one, other):  # "A calls B" and "B calls A"
        return False
    same_polarity = one.affirmed & shared == other.affirmed & shared
    # "Don't put X in Y" and "Y must not hold X" negate different stretches.
    same_polarity |= one.negations == other.negations == 1 and bool(shared - one.affirmed - other.affirmed)
    return same_polarity and (ours <= theirs or theirs <= ours) and not _has_other_names(one, other)
