"""Whether two sentences that clash are about one thing. It is a matter of degree, so its signs are weighed."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise, product
from math import log

from pgrecall.statements.claims import Claim
from pgrecall.statements.clashes import IDLE, Clash, Clause, Signs, clashes_between, weight_of
from pgrecall.statements.words import overlap, read_statement

_CLAUSE_BREAK = re.compile(r"[;；]\s*|\s[—–·]\s|,\s(?:so|since|because|but|and|which)\s|\s(?:because|so that|so)\s")
_BRACKETS = re.compile(r"\s\([^()]*\)")
_MOST_CLAUSES, _PATTERN_WORDS = 5, 4
_UNRELATED, _USUAL = 0.3, 0.6
"""Similarities. Below the first, only a rule can set two sentences against each other. The second tells nothing."""


@dataclass(frozen=True)
class Bearing:
    """What is known of a pair besides its two sentences. A save has no vectors, and reads no other notes."""

    similarity: float | None = None
    """Of their vectors."""
    rarity: Mapping[str, float] = field(default_factory=dict)
    """From 0 to 1, by how few of the project's notes have the word."""
    long_notes: int = 0
    """How many of the two make more than one point."""
    cite_other_code: bool = False
    """Each was told what code it is about, and that is not the same."""


UNKNOWN = Bearing()


@cache
def fitted_weights() -> Mapping[str, float]:
    """`python -m benchmarks.audit_folders --fit` writes them."""
    weights: dict[str, float] = json.loads((files(__package__) / "opposition.json").read_bytes())
    return weights


def strongest_opposition(newer: Claim, older: Claim, bearing: Bearing, is_ruled: bool) -> Signs | None:
    """The signs of the two clauses that contradict each other, if any do. `is_ruled` says that a rule has found so."""
    weights = fitted_weights()
    best = max(oppositions(newer, older, bearing, is_ruled), key=lambda signs: weigh(signs, weights), default=None)
    return best if best and weigh(best, weights) > 0 else None


def weigh(signs: Signs, weights: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0) * value for name, value in signs.items())


def oppositions(newer: Claim, older: Claim, bearing: Bearing, is_ruled: bool) -> Iterator[Signs]:
    if len(newer.surroundings & older.surroundings - IDLE) < 2 - is_ruled or not (newer.is_plain or older.is_plain):
        return
    ours, theirs = newer.statement, older.statement
    is_unrelated = bearing.similarity is not None and bearing.similarity < _UNRELATED
    if not is_ruled and (is_unrelated or (ours.content ^ theirs.content <= IDLE and ours.denied == theirs.denied)):
        return
    common = None
    for one, other in product(_clauses(newer.readings), _clauses(older.readings)):
        shared = one.own.content & other.own.content - IDLE
        if not shared or (len(shared) < 2 and min(len(one.own.content), len(other.own.content)) > 3):
            continue
        for clash in [*clashes_between(one, other, bearing.rarity)] or [Clash({"ruled.alone": 1})] * is_ruled:
            common = common or _circumstances(newer, older, bearing) | {"ruled": is_ruled}
            if same := _sameness((one, newer), (other, older), clash.disputed, bearing.rarity):
                yield common | clash.signs | same


@lru_cache(maxsize=8_192)
def _clauses(readings: tuple[str, ...]) -> list[Clause]:
    """Each reading whole, and in parts: a reason or an aside should not hide what is said."""
    found: dict[tuple[str, ...], Clause] = {}
    for text in readings:
        whole = read_statement(text)
        parts = (
            text,
            *_CLAUSE_BREAK.split(text)[:_MOST_CLAUSES],
            *_CLAUSE_BREAK.split(_BRACKETS.sub("", text))[:_MOST_CLAUSES],
        )
        clauses = (Clause(read_statement(part), whole) for part in parts)
        found |= {tuple(clause.own.keys): clause for clause in clauses if len(clause.own.content) > 1}
    return list(found.values())


def _sameness(
    ours: tuple[Clause, Claim], theirs: tuple[Clause, Claim], disputed: frozenset[str], rarity: Mapping[str, float]
) -> Signs | None:
    """How much of what each says besides the words in dispute is said by the other, or by what that stands under.

    None if they are plainly about two things.
    """
    shared = ours[0].own.content & theirs[0].own.content - IDLE
    in_context, as_wholes, strangers, modified, opens_elsewhere = [], [], [], [], True
    for (clause, sentence), (_, claim) in ((ours, theirs), (theirs, ours)):
        rest, whole = (each.content - IDLE - disputed for each in (clause.own, sentence.statement))
        in_context.append(weight_of(rest & claim.surroundings, rarity) / (weight_of(rest, rarity) + 0.3))
        as_wholes.append(weight_of(whole & claim.surroundings, rarity) / (weight_of(whole, rarity) + 0.3))
        strangers.append(len(clause.own.names & rest - claim.surroundings))
        modified.append({b for a, b in pairwise(clause.own.keys) if a in rest - claim.surroundings and b in shared})
        opens_elsewhere &= clause.own.keys[0] in rest - claim.surroundings
    # "The read timeout is 5 s" and "The write timeout is 9 s": one pattern, filled in for two things.
    if len(shared) <= _PATTERN_WORDS and (modified[0] & modified[1] or (disputed and opens_elsewhere)):
        return None
    return {
        "shared": log(1 + weight_of(shared, rarity)),
        "more_in_context": max(in_context),
        "less_in_context": min(in_context),
        "whole_in_context": max(as_wholes),
        "other_names": min(*strangers, 2) / 2,
    }


def _circumstances(newer: Claim, older: Claim, bearing: Bearing) -> Signs:
    """A rule or a fact can be contradicted. Two accounts of work in progress can't."""
    claims = newer, older
    # Without vectors, what the share of common words predicts on real notes. It can't show that two are very close.
    similarity = bearing.similarity or min(0.16 + 0.88 * overlap(newer.statement, older.statement), 0.7)
    return {
        "bias": 1,
        "long_notes": bearing.long_notes == 2,
        "figures": log(max(min(len(claim.statement.values) for claim in claims), 1)),
        "length": log(max(min(len(claim.statement.words) for claim in claims), 12) / 12),
        "main_point": sum(claim.role in ("lead", "description") for claim in claims) / 2,
        "brief_notes": not bearing.long_notes,
        "logged": sum(claim.is_logged for claim in claims) / 2,
        # Two brief notes are judged as their save was, which had no vectors.
        "similarity": 3 * (similarity - _USUAL) if bearing.long_notes else 0,
    }
