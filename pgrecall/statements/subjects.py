"""Whether two statements that look alike are about two things, so that neither bears on the other."""

import re
from functools import lru_cache
from itertools import product, starmap

from pgrecall.statements.claims import Claim, telling_words
from pgrecall.statements.differences import are_exclusive
from pgrecall.statements.words import Statement, read_statement

_OPENING_CODE = re.compile(r"`([^`(]+)")
_PATH = re.compile(r"(?<![\w.-])[\w.-]*/[\w./-]*\w")
_PAST = re.compile(r"\b(?:was|were|had|did|happened|occurred)\b|^\w+ed\b")
_USUAL_SETTING = "production prod"
_TRIAL = "sandbox scratch throwaway temporary temporarily experiment"
_SETTINGS = {
    word: group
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
_SETTING_WORD = re.compile(rf"(?<!\S)({'|'.join(_SETTINGS)})(?:s|al|(?<=[hx])es)?(?![^\W_])")


@lru_cache(maxsize=4_096)
def settings_of(statement: Statement) -> frozenset[str]:
    """A host or a variable may start with its setting, as `staging.example.com` does. "From scratch" is none."""
    said = " ".join(word.text for word in statement.words if not word.is_denied).replace("from scratch", "")
    return frozenset(_SETTINGS[word] for word in _SETTING_WORD.findall(said))


def is_about_a_trial(text: str) -> bool:
    return _TRIAL in settings_of(read_statement(text))


def settings_differ(newer: Statement, older: Statement, *titles: Statement) -> bool:
    """`titles` are what each of the two stands under."""
    above = [settings_of(title) for title in titles]
    if any(above):
        ours, theirs = (settings_of(s) or own or {_USUAL_SETTING} for s, own in zip((newer, older), above, strict=True))
        return all(above) and not ours & theirs
    if (settings_of(newer) or {_USUAL_SETTING}) & (settings_of(older) or {_USUAL_SETTING}):
        return False
    # As the only difference and the last word, a setting is the value: "Deploys go to staging".
    return newer.keys[:-1] != older.keys[:-1] and not any(
        word.text in _SETTINGS and word.key in older.content for word in newer.words
    )


def are_apart(one: Claim, other: Claim) -> bool:
    """Whether neither can contradict the other, whatever it says of its own subject."""
    ours, theirs = one.statement, other.statement
    if one.text == other.text or (not one.surroundings & other.surroundings and ours.keys[:1] != theirs.keys[:1]):
        return True
    if settings_differ(ours, theirs, one.titles, other.titles):
        return True
    if one.markers and other.markers and one.markers.isdisjoint(other.markers) and not _differ_only_there(one, other):
        return True
    if open_with_other_code(one.text, other.text):
        return True
    if one.label and other.label and all(_tells_of_an_event(label) for label in (one.label, other.label)):
        return True
    if not (one.subject and other.subject):
        return False
    # Each hangs from a line of its own, and most of either line is foreign to the other.
    subjects = [
        (telling_words(a.subject), b.statement.content | telling_words(b.subject))
        for a, b in ((one, other), (other, one))
    ]
    return all(own and 2 * len(own - known) >= min(len(own), 2 if one.label else len(own)) for own, known in subjects)


def _differ_only_there(one: Claim, other: Claim) -> bool:
    """Then the marker is the value, as in "The freeze ends on 2026-03-05", unless both tell of the past."""
    if one.without_markers.content != other.without_markers.content:
        return False
    opens_with_it = any(claim.text.startswith(tuple(claim.markers)) for claim in (one, other))
    return not (opens_with_it or all(map(_PAST.search, (one.text, other.text))))


def _tells_of_an_event(label: Statement) -> bool:
    """ "Reported on", "Last updated": it is the note's own date or author."""
    return (
        len(label.content) <= 2
        and any(word.text.endswith("ed") for word in label.words[-2:] if not word.is_name)
        and not label.words[0].is_value
    )


def open_with_other_code(one: str, other: str) -> bool:
    """What is said of `load` neither repeats nor contradicts what is said of `dump`. `npm` and `yarn` compete."""
    ours, theirs = _OPENING_CODE.match(one), _OPENING_CODE.match(other)
    if not (ours and theirs) or any(
        starmap(are_exclusive, product(*(read_statement(o[1]).keys for o in (ours, theirs))))
    ):
        return False
    return not any(
        re.search(rf"(?<!\w){re.escape(name[1])}(?!\w)", text) for name, text in ((ours, other), (theirs, one))
    )


def point_elsewhere(one: str, other: str) -> bool:
    """As in "see docs/a.md" and "see docs/b.md": two paths, with next to nothing said of both."""
    ours, theirs = set(_PATH.findall(one)), set(_PATH.findall(other))
    return bool(ours - theirs and theirs - ours) and len(prose_of(one) & prose_of(other)) < 2


def prose_of(text: str) -> frozenset[str]:
    """Its words, without those of its paths."""
    return read_statement(_PATH.sub(" ", text)).content
