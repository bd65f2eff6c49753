"""Whether two texts seem to say the same. That is a hint to a reader, and never a ground for dropping one."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from pgrecall.search.terms import STOP_WORDS
from pgrecall.statements.differences import NUMBER
from pgrecall.statements.subjects import open_with_other_code, prose_of, settings_of
from pgrecall.statements.words import COMPARED_CHARACTERS, Statement, Word, overlap, read_statement, stem_set, word_set

SHARED_WORDS = 0.75
SAME_MEANING = 0.76
SAME_MEANING_AND_VALUES = 0.68
"""Similarities by the local model."""
_FEW_WORDS = 3
_SIGN = re.compile(
    r"""[^\w\s.,;:!?'"`*()/’‘“”—–，。；：！？、（）-]+"""
    r"|(?<![\w)])(?:!(?=[\w(=])|-(?=\d))|(?<=\w)[!?](?=`| [a-z])"  # `!ready`, -5 and `save!`
    r"|(?<= )[?:]+(?= )|\?[.?]|[*/]+|(?<!\S)\.+(?=\w)|(?<=\w)\.{2,}(?=\w)"  # a ? b, `a?.b`, `**args`, .env and 1..5
)
_EMPHASIS = re.compile(r"(?<!\S)(\*{1,3})(\w[^*\n]{0,200}?)(?<=\S)\1(?!\w)|^[ \t]*\* ", re.MULTILINE)
_UNIT = re.compile(r"(?:(?<=\d) ?|\b(?:one|two|three|four|five|six|seven|eight|nine|ten) )([^\W\d_]{1,4})\b")
_ALSO_FOREIGN = word_set("a am an as at be by do for had her i in is me no of on over s so t to was we will")
_ONLY_ENGLISH = STOP_WORDS - _ALSO_FOREIGN | word_set("use uses run runs never always must")
_NEAR_NEGATORS = stem_set("seldom rarely hardly barely scarcely")
_CHINESE_FILLERS = word_set("的 了 都 要 也 请 就")


def is_reworded(newer: Statement, older: Statement) -> bool:
    shared = len(newer.content & older.content)
    if overlap(newer, older) < SHARED_WORDS or not _could_be_same(newer, older):
        return False
    # Who corrects a fact changes one spot and keeps the rest. Who restates it adds words, or changes several spots.
    edits = _edits(newer, older)
    replaced = _replacements(edits)
    return not replaced or (len(edits) > replaced and shared >= 5)


def is_paraphrase(one_text: str, other_text: str, similarity: float) -> bool:
    one, other = read_statement(one_text), read_statement(other_text)
    has_same_values = any(len(number) > 2 for number in numbers_in(one) & numbers_in(other))
    if similarity < (SAME_MEANING_AND_VALUES if has_same_values else SAME_MEANING):
        return False
    if _share_only_code(one_text, other_text) or _adds_a_point(one, other) or _adds_a_point(other, one):
        return False
    # Who restates a fact changes several spots. One changed spot is another fact.
    if is_parallel(one, other) and len(one.keys) == len(other.keys) and _replacements(_edits(one, other)) == 1:
        return False
    return (_could_be_same(one, other) or _agrees(one, other)) and not open_with_other_code(one_text, other_text)


def _share_only_code(one: str, other: str) -> bool:
    """A path or a long name makes two vectors alike, whatever is said of it."""
    ours, theirs = prose_of(one), prose_of(other)
    names = {key for key in ours & theirs if re.search(r"\w[_.]\w", key) and "`" in one and "`" in other}
    return len(ours & theirs - names) < (min(len(ours), len(theirs)) / 3 if names else 1)


def _adds_a_point(one: Statement, other: Statement) -> bool:
    """It goes on with "and", to something of which the other says nothing."""
    added = one.content.intersection(one.keys[one.keys.index("and") :]) if "and" in one.keys else set()
    return "and" not in other.keys and len(added) > 1 and other.content.isdisjoint(added)


def is_told_apart(one: str, other: str) -> bool:
    """By what the rules on words can't read: a sign, a unit's case, another language, or the end of a long text."""
    unread = max(len(one), len(other)) - COMPARED_CHARACTERS
    if unread > 0 and one[-unread:] != other[-unread:]:
        return True
    ours, theirs = read_statement(one), read_statement(other)
    if (ours.content ^ theirs.content) & _NEAR_NEGATORS:
        return True
    if not is_parallel(ours, theirs):
        return _have_other_units(one, other)
    is_english = any(w in _ONLY_ENGLISH or w[3:].endswith(("ed", "ing")) for w in f"{one} {other}".lower().split())
    unknown = {key for key in ours.content ^ theirs.content if not (is_english and key.isascii())} - _CHINESE_FILLERS
    return bool(unknown) or _signs(one) != _signs(other) or _have_other_units(one, other)


def are_variants(one: str, other: str) -> bool:
    """One sentence but for a few words or a sign. Then the difference is the point, whatever it is."""
    ours, theirs = read_statement(one), read_statement(other)
    own = len(ours.content ^ theirs.content)
    return (own <= _FEW_WORDS and own <= len(ours.content & theirs.content)) or is_told_apart(one, other)


def signs_in(text: str) -> set[str]:
    """Operators, currencies, emoji and the like, without the punctuation of prose."""
    return set(_signs(text))


def _signs(text: str) -> Counter[str]:
    return Counter(_SIGN.findall(_EMPHASIS.sub(r"\2", text)))


def units_in(text: str) -> set[str]:
    """Those with a capital, which may be all that tells one from another."""
    return {unit for unit in _UNIT.findall(text) if unit != unit.lower()}


def _have_other_units(one: str, other: str) -> bool:
    ours, theirs = set(_UNIT.findall(one)), set(_UNIT.findall(other))
    return not {unit.lower() for unit in ours - theirs}.isdisjoint(unit.lower() for unit in theirs - ours)


def _could_be_same(one: Statement, other: Statement) -> bool:
    shared = one.content & other.content
    orders = [[key for key in dict.fromkeys(statement.keys) if key in shared] for statement in (one, other)]
    return (
        one.negations == other.negations
        and one.affirmed & shared == other.affirmed & shared
        and one.values == other.values
        and not (one.names - other.content and other.content - one.content)
        and not (other.names - one.content and one.content - other.content)
        and orders[0] == orders[1]
        and settings_of(one) == settings_of(other)
    )


def _agrees(one: Statement, other: Statement) -> bool:
    """`_could_be_same`, but for sentences that are built differently, where the order of words means nothing."""
    shared, ours, theirs = one.content & other.content, numbers_in(one), numbers_in(other)
    if one.content == other.content and is_parallel(one, other):  # "A calls B" and "B calls A"
        return False
    same_polarity = one.affirmed & shared == other.affirmed & shared
    # "Don't put X in Y" and "Y must not hold X" negate different stretches.
    same_polarity |= one.negations == other.negations == 1 and bool(shared - one.affirmed - other.affirmed)
    has_other_names = one.names - other.content - ours and other.names - one.content - theirs
    return same_polarity and (ours <= theirs or theirs <= ours) and not has_other_names


def _edits(newer: Statement, older: Statement) -> list[tuple[Sequence[Word], Sequence[Word]]]:
    steps = SequenceMatcher(None, newer.keys, older.keys).get_opcodes()
    return [(newer.words[a:b], older.words[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _replacements(edits: Sequence[tuple[Sequence[Word], Sequence[Word]]]) -> int:
    return sum(all(any(word.is_content for word in side) for side in edit) for edit in edits)


def is_parallel(one: Statement, other: Statement) -> bool:
    return SequenceMatcher(None, one.keys, other.keys).ratio() >= 0.6


def numbers_in(statement: Statement) -> set[str]:
    return {word.key for word in statement.words if word.is_value and NUMBER.match(word.text) and not word.is_negated}
