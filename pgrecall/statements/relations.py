"""The one verdict on two notes, which a save, a consolidation and the audit share. It needs no model.

The rules on conflicts know English, and only negation and numbers in Chinese. They err towards saying nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from itertools import dropwhile, product, takewhile

from pgrecall.search.terms import stem
from pgrecall.statements.claims import Claim, claims_in, is_brief
from pgrecall.statements.clashes import USING, is_qualified
from pgrecall.statements.differences import COPULAS, PLACING, gives_another_value, gives_another_version
from pgrecall.statements.likeness import is_paraphrase, is_reworded, is_told_apart
from pgrecall.statements.opposition import UNKNOWN, Bearing, strongest_opposition
from pgrecall.statements.sameness import repeats
from pgrecall.statements.subjects import are_apart, point_elsewhere, settings_differ
from pgrecall.statements.words import (
    COMPARED_CHARACTERS,
    Statement,
    Word,
    main_clause,
    overlap,
    read_statement,
    stem_set,
    word_set,
)

_BANNING = stem_set("banned forbidden prohibited")
_NO_LIMIT = stem_set("must should allowed again anywhere project repo repository codebase")
"""In a ban, they don't narrow it."""
_MEANS = word_set("with via through using by under")
_ENDINGS = word_set("dropped removed retired deprecated decommissioned discontinued gone replaced")
_MOVES = word_set("moved migrated relocated")
_CHANGES = (_ENDINGS | _MOVES) | word_set(
    """now switched changed upgraded downgraded updated bumped raised lowered increased decreased reduced
    extended shortened renamed rewritten ported converted reverted rolled became"""
)
_MOST_SENTENCES = 12
_SHORT = 25
"""Content words. A longer note is not outdated as a whole by one thing that it mentions."""


class Relation(Enum):
    REPEATS = "says the same"
    """Provably, and so the only ground for keeping just one of the two."""
    DUPLICATES = "says much the same"
    DENIES = "says the opposite"
    DIFFERS = "gives another value"
    UPDATES = "reports a change"

    @property
    def is_conflict(self) -> bool:
        return self not in (Relation.REPEATS, Relation.DUPLICATES)


def relate(newer: str | Claim, older: str | Claim, bearing: Bearing = UNKNOWN) -> Relation | None:
    """Of two notes, or of one sentence of each. Vectors are blind to a negation, so they never prove a repeat."""
    new, old = (given.text if isinstance(given, Claim) else given for given in (newer, older))
    one, other = read_statement(new), read_statement(old)
    if (overlap(one, other) >= 0.5 or one.keys == other.keys) and repeats(new, old):
        return Relation.REPEATS
    (ours, is_long), (theirs, is_other_long) = _claims(newer), _claims(older)
    within = replace(bearing, long_notes=is_long + is_other_long) if is_long or is_other_long else bearing
    if conflict := next(filter(None, (_conflict(*pair, within) for pair in product(ours, theirs))), None):
        return conflict
    is_alike = is_reworded(one, other) or (
        bearing.similarity is not None and is_paraphrase(new, old, bearing.similarity)
    )
    return Relation.DUPLICATES if is_alike and not (settings_differ(one, other) or is_told_apart(new, old)) else None


@lru_cache(maxsize=4_096)
def _claims(given: str | Claim) -> tuple[tuple[Claim, ...], bool]:
    """What is compared of it, and whether it is long. One wrong sentence makes a brief note wrong."""
    if isinstance(given, Claim):
        return (given,), False
    claims = claims_in(given[:COMPARED_CHARACTERS])
    is_long, stated = not is_brief(given, claims), [claim for claim in claims if claim.role != "why"][:_MOST_SENTENCES]
    is_one_line = len(stated) > 1 and not is_long and "\n" not in given and not any(claim.label for claim in stated)
    return (*[Claim(given)] * is_one_line, *stated), is_long


def _conflict(newer: Claim, older: Claim, bearing: Bearing) -> Relation | None:
    if bearing.cite_other_code or are_apart(newer, older):
        return None
    ruled, is_settled = ruling_on(newer, older, bearing)
    if is_settled:
        return ruled
    if not (signs := strongest_opposition(newer, older, bearing, bool(ruled))):
        return None
    return ruled or (Relation.DENIES if "denial" in signs or "polarity" in signs else Relation.DIFFERS)


def ruling_on(newer: Claim, older: Claim, bearing: Bearing) -> tuple[Relation | None, bool]:
    """By the rules for sentences of one pattern, and whether that settles it.

    Between two brief notes it does. Among the many sentences of long ones, some fit any rule by chance.
    """
    if gives_another_version(newer.statement, older.statement):
        return Relation.DIFFERS, True
    if bearing.long_notes == 2 and (newer.is_logged or older.is_logged):
        return None, False
    ruled = next(filter(None, (_by_rule(*readings) for readings in product(newer.readings, older.readings))), None)
    return ruled, ruled is not None and not bearing.long_notes


def _by_rule(newer: str, older: str) -> Relation | None:
    one, other = read_statement(newer), read_statement(older)
    if not (one.content & other.content or one.keys[:1] == other.keys[:1]):
        return None
    readings = dict.fromkeys([(one, other), (main_clause(newer), main_clause(older))])
    if any(_denies(new, old) or _denies(old, new) for new, old in readings):
        return Relation.DENIES
    if _reports_change(one, other):
        return Relation.UPDATES
    differs = any(gives_another_value(*reading) for reading in readings)
    return Relation.DIFFERS if differs and not (is_reworded(one, other) or point_elsewhere(newer, older)) else None


def _denies(denial: Statement, claim: Statement) -> bool:
    if not (denial.negations or denial.content & _BANNING) or is_qualified(denial, claim):
        return False
    if denial.content == claim.content and denial.negations % 2 and not claim.negations:
        return True
    if _bans_what_is_used(denial, claim):
        return True
    if not (denied := denial.content - denial.affirmed):
        return False
    # "Use pnpm, not npm" denies "Use npm", but "Don't mock in e2e tests" says nothing of "Mock in unit tests".
    shared = len(denial.content & claim.content)
    is_close = shared >= 0.8 * min(len(denial.content), len(claim.content)) and shared >= 0.3 * len(claim.content)
    return is_close and denied <= claim.asserted


def _bans_what_is_used(denial: Statement, claim: Statement) -> bool:
    """ "Don't use tox" is about everything that is done with tox, however few words the two share."""
    is_banned = denial.keys[-1:] == [stem("allowed")] if denial.negations else bool(denial.content & _BANNING)
    named = [word for word in denial.words if word.is_content and word.key not in USING | _BANNING | _NO_LIMIT]
    if not (named and (is_banned or (denial.negations == 1 and named[-1].is_negated | _is_passive_ban(denial)))):
        return False
    is_bare = denial.words[0] is named[0] and all(word.is_negated for word in named)  # "Avoid tox"
    if not (is_banned or is_bare or denial.content & USING) or any(word.key not in claim.asserted for word in named):
        return False
    banned = {word.key for word in named if word.is_negated} or {word.key for word in named}
    return any(_is_means(claim, place) for place, key in enumerate(claim.keys) if key in banned)


def _is_passive_ban(denial: Statement) -> bool:
    """ "Tox must not be used"."""
    return denial.words[-1].is_negated and denial.words[-1].key in USING


def _is_means(claim: Statement, place: int) -> bool:
    """As tox is in "test with tox", "CI runs tox" and "tox runs the tests", but not in "tests with tox are slow"."""
    before, after = claim.words[:place], claim.words[place + 1 : place + 3]
    if not before:
        return any(word.key in USING and not word.is_negated for word in after)
    if after and after[0].text in COPULAS:
        return False
    is_placed = before[-1].text in ("in", "on", "to") and any(word.key in PLACING for word in before[:-1])
    return is_placed or before[-1].text in _MEANS or before[-1].key in USING


def _reports_change(newer: Statement, older: Statement) -> bool:
    """As with "moved to", "now" or "replaced"."""
    if not (cues := _cues(newer)) or newer.denied & older.denied - older.affirmed:
        return False
    has_same_cues = {newer.words[cue].text for cue in cues} <= {word.text for word in older.words}
    if has_same_cues and _all_former(newer) <= _all_former(older):
        return False  # the older one reports it too
    if (latter := _after(newer, "to", cues[0])) & {*newer.names, *newer.values} and latter <= older.affirmed:
        return False  # the older one already says so
    return _changes_subject(newer, cues[0], older) or any(_leaves_behind(newer, cue, older) for cue in cues)


@lru_cache(maxsize=1_024)
def _cues(statement: Statement) -> list[int]:
    return [place for place in range(len(statement.words)) if _is_cue(statement.words, place)]


def _is_cue(words: Sequence[Word], place: int) -> bool:
    word, before = words[place], [earlier.text for earlier in words[max(place - 2, 0) : place]]
    if word.is_negated:
        return False
    if word.text in _CHANGES:
        # "Is updated by a trigger" is a habit, but "is deprecated" is news.
        is_habit = before[-1:] in (["is"], ["are"], ["be"]) and word.text not in _ENDINGS and word.text != "now"
        return not (is_habit or (before[-1:] == [] and word.article))
    # Any verb reports a change in "was set to".
    is_past_passive = word.text.endswith(("ed", "set")) and bool({"was", "were"} & set(before))
    return is_past_passive and [following.text for following in words[place + 1 : place + 2]] == ["to"]


def _changes_subject(newer: Statement, cue: int, older: Statement) -> bool:
    # In "Bumped the limit to 5", what changes comes after the verb.
    subject = _content(newer.words[:cue]) or _content(_phrase(newer.words[cue + 1 :]))
    if 2 * len(subject & set(older.keys[: len(older.keys) // 2 + 1])) < max(len(subject), 1):
        return False
    shared = newer.content & older.content
    is_close = len(shared) >= max(2, 0.3 * len(older.content))
    if shared - subject:
        return is_close
    # Only the subject is the same, and many things are true of one subject: the older one must give it a value.
    said = [word for word in older.words if word.key not in subject]
    is_described = any(word.text in COPULAS for word in said[:1])
    if newer.words[cue].text == "now":
        return is_close and is_described and newer.words[cue - 1].text in COPULAS
    is_placed = newer.words[cue].text in _MOVES and any(word.key in PLACING or word.text == "at" for word in said[:2])
    has_value = is_described or any(word.is_name or word.is_value for word in said)
    return (is_placed and subject <= shared) or (is_close and (has_value or is_placed))


def _leaves_behind(newer: Statement, cue: int, older: Statement) -> bool:
    if len(older.content) > _SHORT or not (former := _former(newer, cue)) or not former <= older.affirmed:
        return False
    if former & (newer.names | older.names):
        return True
    return newer.words[cue].text not in _ENDINGS and len(newer.content & older.content) > len(former)


def _all_former(statement: Statement) -> set[str]:
    return {key for cue in _cues(statement) for key in _former(statement, cue)}


def _former(newer: Statement, cue: int) -> set[str]:
    """X in "moved from X to Y", "X is retired" or "dropped X"."""
    if newer.words[cue].text not in _ENDINGS:
        return _after(newer, "from", cue) if _after(newer, "to", cue) else set()
    if _after(newer, "from", cue):  # it has only left one place
        return set()
    return _content(_phrase(newer.words[cue + 1 :]) or newer.words[max(cue - 2, 0) : cue])


def _after(statement: Statement, preposition: str, start: int) -> set[str]:
    return _content(_phrase([*dropwhile(lambda word: word.text != preposition, statement.words[start:])][1:]))


def _phrase(words: Sequence[Word]) -> list[Word]:
    """Those up to the next function word."""
    return [*takewhile(lambda word: word.is_content and word.text != "after", words[:3])]


def _content(words: Iterable[Word]) -> set[str]:
    return {word.key for word in words if word.is_content}
