"""How a newer memory bears on an older one, judged from their words alone, so that a save waits for no model.

The rules know English, and only negation and numbers in Chinese. They err towards saying nothing.
"""

from difflib import SequenceMatcher
from enum import Enum

from pgrecall.search.terms import stem
from pgrecall.statements.changes import reports_change
from pgrecall.statements.differences import gives_another_value
from pgrecall.statements.words import (
    COMPARED_CHARACTERS,
    Statement,
    Word,
    main_clause,
    read_statement,
)

DUPLICATE_OVERLAP = 0.75
"""The share of their content words that two likely duplicates have in common."""


class Relation(Enum):
    DUPLICATES = "says much the same"
    DENIES = "says the opposite"
    DIFFERS = "gives another value"
    UPDATES = "reports a change"

    @property
    def is_conflict(self) -> bool:
        return self is not Relation.DUPLICATES


_USUAL_SETTING = "production prod"
_TRIAL = "sandbox scratch throwaway temporary temporarily experiment"
_SETTINGS = {
    stem(word): group
    for group in (
        _USUAL_SETTING,
        "staging",
        "development dev local locally",
        "preview",
        _TRIAL,
        "linux",
        "macos",
        "windows",
    )
    for word in group.split()
}
"""Where a statement holds. What is true of one says nothing of another."""


def relate(newer_text: str, older_text: str) -> Relation | None:
    newer, older = read_statement(newer_text), read_statement(older_text)
    if not (newer.content & older.content or newer.keys[:1] == older.keys[:1]) or settings_differ(newer, older):
        return None
    readings = dict.fromkeys([(newer, older), (main_clause(newer_text), main_clause(older_text))])
    if any(_denies(new, old) or _denies(old, new) for new, old in readings):
        return Relation.DENIES
    if reports_change(newer, older):
        return Relation.UPDATES
    if _is_reworded(newer, older):
        return Relation.DUPLICATES if _same_beyond_comparison(newer_text, older_text) else None
    return Relation.DIFFERS if any(gives_another_value(*reading) for reading in readings) else None


def could_be_same(one_text: str, other_text: str) -> bool:
    """False if negation, a number, a name or the order of words tells them apart. A guard for looser tests."""
    one, other = read_statement(one_text), read_statement(other_text)
    return _could_be_same(one, other) and _same_beyond_comparison(one_text, other_text)


def _same_beyond_comparison(one: str, other: str) -> bool:
    unread = max(len(one), len(other)) - COMPARED_CHARACTERS
    return unread <= 0 or one[-unread:] == other[-unread:]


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
        and _settings(one) == _settings(other)
    )


def _settings(statement: Statement) -> set[str]:
    return {_SETTINGS[key] for key in statement.affirmed if key in _SETTINGS}


def is_about_a_trial(text: str) -> bool:
    return _TRIAL in _settings(read_statement(text))


def settings_differ(newer: Statement, older: Statement) -> bool:
    # As the only difference and the last word, a setting is the value: "Deploys go to staging".
    if newer.content == older.content or newer.keys[:-1] == older.keys[:-1]:
        return False
    return not (_settings(newer) or {_USUAL_SETTING}) & (_settings(older) or {_USUAL_SETTING})


def _denies(denial: Statement, claim: Statement) -> bool:
    if denial.content == claim.content and denial.negations % 2 and not claim.negations:
        return True
    denied = denial.content - denial.affirmed
    if not denied or not denied <= claim.affirmed:
        return False
    # "Use pnpm, not npm" denies "Use npm", but "Don't mock in e2e tests" says nothing of "Mock in unit tests".
    shared = len(denial.content & claim.content)
    return shared >= 0.8 * min(len(denial.content), len(claim.content)) and shared >= 0.3 * len(claim.content)


def _is_reworded(newer: Statement, older: Statement) -> bool:
    shared = len(newer.content & older.content)
    if not shared or 2 * shared < DUPLICATE_OVERLAP * (len(newer.content) + len(older.content)):
        return False
    if not _could_be_same(newer, older):
        return False
    # Who corrects a fact changes one spot and keeps the rest. Who restates it adds words, or changes several spots.
    edits = _edits(newer, older)
    replaced = [(new, old) for new, old in edits if _has_content(new) and _has_content(old)]
    return not replaced or (len(edits) > len(replaced) and shared >= 5)


def _edits(newer: Statement, older: Statement) -> list[tuple[tuple[Word, ...], tuple[Word, ...]]]:
    steps = SequenceMatcher(None, newer.keys, older.keys).get_opcodes()
    return [(newer.words[a:b], older.words[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _has_content(words: tuple[Word, ...]) -> bool:
    return any(word.is_content for word in words)
