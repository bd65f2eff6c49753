"""Whether two statements that look alike are about two things, so that neither bears on the other."""

import re
from functools import lru_cache

from pgrecall.statements.claims import Claim, telling_words
from pgrecall.statements.differences import NUMBER, any_rivals, is_parallel, replacements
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
_SETTING_WORD = re.compile(rf"(?<!\S)({'|'.join(_SETTINGS)})(?:s|es|al)?(?![^\W_])")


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
    # As the only difference and the last word, a setting is the value: "Deploys go to staging".
    if (
        any(word.text in _SETTINGS and word.key in older.content for word in newer.words)
        or newer.keys[:-1] == older.keys[:-1]
    ):
        return False
    return not (settings_of(newer) or {_USUAL_SETTING}) & (settings_of(older) or {_USUAL_SETTING})


def are_apart(one: Claim, other: Claim) -> bool:
    """Whether neither can contradict the other, whatever it says of its own subject."""
    ours, theirs = one.statement, other.statement
    if one.text == other.text or (not one.surroundings & other.surroundings and ours.keys[:1] != theirs.keys[:1]):
        return True
    if settings_differ(ours, theirs, *(read_statement(f"{claim.heading}. {claim.intro}") for claim in (one, other))):
        return True
    if one.markers - other.markers and other.markers - one.markers and not _differ_only_there(one, other):
        return True
    if _open_with_other_code(one.text, other.text):
        return True
    if one.label and other.label and all(_tells_of_an_event(label) for label in (one.label, other.label)):
        return True
    # Each hangs from a line of its own, and most of either line is foreign to the other.
    subjects = [
        (telling_words(a.subject), b.statement.content | telling_words(b.subject))
        for a, b in ((one, other), (other, one))
    ]
    return all(own and 2 * len(own - known) >= min(len(own), 2 if one.label else len(own)) for own, known in subjects)


def _differ_only_there(one: Claim, other: Claim) -> bool:
    """Then the marker is the value, as in "The freeze ends on 2026-03-05", unless both tell of the past."""
    rests = [read_statement(re.sub("|".join(map(re.escape, c.markers)), " ", c.text)) for c in (one, other)]
    opens_with_it = any(claim.text.startswith(tuple(claim.markers)) for claim in (one, other))
    return rests[0].content == rests[1].content and not (
        opens_with_it or all(map(_PAST.search, (one.text, other.text)))
    )


def _tells_of_an_event(label: Statement) -> bool:
    """ "Reported on", "Last updated": it is the note's own date or author."""
    return (
        len(label.content) <= 2
        and any(word.text.endswith("ed") for word in label.words[-2:] if not word.is_name)
        and not label.words[0].is_value
    )


def are_about_two_things(one_text: str, other_text: str) -> bool:
    one, other = read_statement(one_text), read_statement(other_text)
    if _open_with_other_code(one_text, other_text):
        return True
    return _is_about_another(one, other) or _point_elsewhere(one_text, other_text)


def _open_with_other_code(one: str, other: str) -> bool:
    """What is said of `load` neither repeats nor contradicts what is said of `dump`. `npm` and `yarn` compete."""
    ours, theirs = _OPENING_CODE.match(one), _OPENING_CODE.match(other)
    if not (ours and theirs) or any_rivals(read_statement(ours[1]).content, read_statement(theirs[1]).content):
        return False
    return not any(
        re.search(rf"(?<!\w){re.escape(name[1])}(?!\w)", text) for name, text in ((ours, other), (theirs, one))
    )


def _point_elsewhere(one: str, other: str) -> bool:
    """As in "see docs/a.md" and "see docs/b.md": two paths, with next to nothing said of both."""
    paths = [set(_PATH.findall(text)) for text in (one, other)]
    if not (paths[0] - paths[1] and paths[1] - paths[0]):
        return False
    return len(prose_of(one) & prose_of(other)) < 2


def prose_of(text: str) -> frozenset[str]:
    """Its words, without those of its paths."""
    return read_statement(_PATH.sub(" ", text)).content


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
