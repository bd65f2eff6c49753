"""Whether two statements that look alike are about two things, so that neither bears on the other."""

import re

from pgrecall.search.terms import stem
from pgrecall.statements.differences import NUMBER, any_rivals, has_rival_words, is_parallel, replacements
from pgrecall.statements.words import Statement, read_statement

_OPENING_CODE = re.compile(r"`([^`(]+)")
_PATH = re.compile(r"(?<![\w.-])[\w.-]*/[\w./-]*\w")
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


def settings_of(statement: Statement) -> set[str]:
    return {_SETTINGS[key] for key in statement.affirmed & _SETTINGS.keys()}


def is_about_a_trial(text: str) -> bool:
    return _TRIAL in settings_of(read_statement(text))


def settings_differ(newer: Statement, older: Statement) -> bool:
    # As the only difference and the last word, a setting is the value: "Deploys go to staging".
    if newer.content == older.content or newer.keys[:-1] == older.keys[:-1]:
        return False
    return not (settings_of(newer) or {_USUAL_SETTING}) & (settings_of(older) or {_USUAL_SETTING})


def are_about_two_things(one_text: str, other_text: str) -> bool:
    one, other = read_statement(one_text), read_statement(other_text)
    if _open_with_other_code(one_text, other_text) and not has_rival_words(one, other):
        return True
    return _is_about_another(one, other) or _point_elsewhere(one_text, other_text)


def _open_with_other_code(one: str, other: str) -> bool:
    """What is said of `load` neither repeats nor contradicts what is said of `dump`."""
    ours, theirs = _OPENING_CODE.match(one), _OPENING_CODE.match(other)
    return bool(ours and theirs and ours[1] not in other and theirs[1] not in one)


def _point_elsewhere(one: str, other: str) -> bool:
    """As in "see docs/a.md" and "see docs/b.md": two paths, with next to nothing said of both."""
    paths = [set(_PATH.findall(text)) for text in (one, other)]
    if not (paths[0] - paths[1] and paths[1] - paths[0]):
        return False
    ours, theirs = (read_statement(_PATH.sub(" ", text)).content for text in (one, other))
    return len(ours & theirs) < 2


def _is_about_another(one: Statement, other: Statement) -> bool:
    """As in "the read timeout is 5 s" and "the write timeout is 9 s": one pattern, filled in for two things."""
    identifiers = [{w.key for w in s.words if w.is_name and re.search(r"[_.]", w.text)} for s in (one, other)]
    first = [next((w.key for w in s.words if w.is_content), "") for s in (one, other)]
    if all(key in names for key, names in zip(first, identifiers, strict=True)) and first[0] not in other.content:
        return True
    if not (replaced := replacements(one, other)) or not is_parallel(one, other):
        return False
    place, ours, theirs = replaced[0]
    own_keys = [{word.key for word in side} for side in (ours, theirs)]
    is_value = all(NUMBER.match(word.text) for word in (*ours, *theirs)) or any_rivals(*own_keys)
    differs_elsewhere = len(replaced) > 1 or one.negations != other.negations
    return not is_value and (place <= 1 or one.negations != other.negations) and differs_elsewhere
