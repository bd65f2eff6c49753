"""Whether a statement reports a change ("moved to", "now", "replaced") to what an older one describes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import dropwhile, takewhile

from pgrecall.statements.differences import COPULAS, PLACING
from pgrecall.statements.words import Statement, Word, word_set

_ENDINGS = word_set("dropped removed retired deprecated decommissioned discontinued gone replaced")
_MOVES = word_set("moved migrated relocated")
_CHANGES = (_ENDINGS | _MOVES) | word_set(
    """now switched changed upgraded downgraded updated bumped raised lowered increased decreased reduced
    extended shortened renamed rewritten ported converted reverted rolled instead became"""
)
_SHORT = 25
"""Content words. A longer note is not outdated as a whole by one thing that it mentions."""


def reports_change(newer: Statement, older: Statement) -> bool:
    if not (cues := _cues(newer)):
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
        return not is_habit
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
    """X in "moved from X to Y", "Y instead of X", "X is retired" or "dropped X"."""
    if newer.words[cue].text == "instead":
        return _after(newer, "of", cue)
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
