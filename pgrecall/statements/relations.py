"""The one verdict on two notes, which a save, a consolidation and the audit share. It needs no model.

The rules on conflicts know English, and only negation and numbers in Chinese. They err towards saying nothing.
"""

from enum import Enum
from functools import lru_cache
from itertools import product

from pgrecall.statements.changes import reports_change
from pgrecall.statements.claims import claims_in, is_brief
from pgrecall.statements.denials import denies, denies_in_other_words
from pgrecall.statements.differences import differs_in_other_words, gives_another_value
from pgrecall.statements.likeness import is_paraphrase, is_reworded, is_told_apart
from pgrecall.statements.sameness import repeats
from pgrecall.statements.subjects import are_about_two_things, settings_differ
from pgrecall.statements.words import Statement, main_clause, overlap, read_statement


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


def relate(newer: str, older: str, similarity: float | None = None) -> Relation | None:
    """`similarity` is that of their vectors. It can only add a paraphrase, since it is blind to a negation."""
    one, other = read_statement(newer), read_statement(older)
    if (overlap(one, other) >= 0.5 or one.keys == other.keys) and repeats(newer, older):
        return Relation.REPEATS
    if settings_differ(one, other):
        return None
    if _have_common_ground(one, other):
        parts = (pair for pair in product(_sentences(newer), _sentences(older)) if are_close(*pair))
        readings = dict.fromkeys([(newer, older), *parts])
        if conflict := next(filter(None, (_conflict(*reading) for reading in readings)), None):
            return conflict
    is_alike = is_reworded(one, other) or (similarity is not None and is_paraphrase(newer, older, similarity))
    return Relation.DUPLICATES if is_alike and not is_told_apart(newer, older) else None


def are_close(one_text: str, other_text: str) -> bool:
    """Whether two sentences are worth comparing. A ban may share just one word with what it bans."""
    one, other = read_statement(one_text), read_statement(other_text)
    if any(len(statement.content) <= 3 and statement.negations for statement in (one, other)):
        return bool(one.content & other.content)
    return overlap(one, other) >= 0.25


@lru_cache(maxsize=4_096)
def _sentences(text: str) -> tuple[str, ...]:
    """Of a brief note, which one wrong sentence makes wrong."""
    claims = claims_in(text[:1_000])
    return tuple(claim.text for claim in claims if claim.role != "why") if is_brief(text, claims) else (text,)


def _have_common_ground(one: Statement, other: Statement) -> bool:
    return bool(one.content & other.content) or one.keys[:1] == other.keys[:1]


def _conflict(newer: str, older: str) -> Relation | None:
    one, other = read_statement(newer), read_statement(older)
    if newer == older or not _have_common_ground(one, other) or settings_differ(one, other):
        return None
    relation = None
    readings = dict.fromkeys([(one, other), (main_clause(newer), main_clause(older))])
    if any(denies(new, old) or denies(old, new) for new, old in readings):
        relation = Relation.DENIES
    elif reports_change(one, other):
        relation = Relation.UPDATES
    elif is_reworded(one, other):
        return None
    elif any(gives_another_value(*reading) for reading in readings) or differs_in_other_words(one, other):
        relation = Relation.DIFFERS
    elif denies_in_other_words(one, other) or denies_in_other_words(other, one):
        relation = Relation.DENIES
    return relation if relation and not are_about_two_things(newer, older) else None
