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
from pgrecall.statements.clashes import IDLE, Clash, Clause, Signs, clashes_between
from pgrecall.statements.differences import is_quantity
from pgrecall.statements.words import read_statement

_CLAUSE_BREAK = re.compile(r"[;；]\s*|\s[—–·]\s|,\s(?:so|since|because|but|and|which)\s|\s(?:because|so that|so)\s")
_BRACKETS = re.compile(r"\s\([^()]*\)")
_HAPPENED = re.compile(
    r"\b(?:was|were|had|did|ran|done|merged|shipped|passed|green|fixed|verified)\b|→|·| = |\bnext\b(?! to)", re.I
)
_MOST_CLAUSES, _LONGEST_PLAIN = 5, 24
_UNRELATED = 0.3
"""The similarity below which only a rule can set two sentences against each other."""


@dataclass(frozen=True)
class Bearing:
    """What is known of a pair besides its two sentences. A save has no vectors, and reads no other notes."""

    similarity: float | None = None
    """Of their vectors."""
    rarity: Mapping[str, float] = field(default_factory=dict)
    """From 0 to 1, by how few of the project's notes have the word."""
    echoes: int = 0
    """How many other notes have a sentence much like either. A line that every report has is a form, filled in anew."""
    long_notes: int = 0
    """How many of the two make more than one point."""
    cite_other_code: bool = False
    """Each was told what code it is about, and that is not the same."""


UNKNOWN = Bearing()


@cache
def fitted_weights() -> Mapping[str, Mapping[str, float]]:
    """For `words` alone, and with `vectors`. `python -m benchmarks.audit_folders --fit` writes them."""
    weights: dict[str, dict[str, float]] = json.loads((files(__package__) / "opposition.json").read_bytes())
    return weights


def strongest_opposition(newer: Claim, older: Claim, bearing: Bearing, is_ruled: bool) -> Signs | None:
    """The signs of the two clauses that contradict each other, if any do. `is_ruled` says that a rule has found so."""
    weights = fitted_weights()["words" if bearing.similarity is None else "vectors"]
    best = max(oppositions(newer, older, bearing, is_ruled), key=lambda signs: weigh(signs, weights), default=None)
    return best if best and weigh(best, weights) > 0 else None


def weigh(signs: Signs, weights: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0) * value for name, value in signs.items())


def oppositions(newer: Claim, older: Claim, bearing: Bearing, is_ruled: bool) -> Iterator[Signs]:
    if len(newer.surroundings & older.surroundings - IDLE) < 2 - is_ruled or not (_is_plain(newer) or _is_plain(older)):
        return
    if not is_ruled and bearing.similarity is not None and bearing.similarity < _UNRELATED:
        return
    if (
        not is_ruled
        and newer.statement.content ^ older.statement.content <= IDLE
        and newer.statement.denied == older.statement.denied
    ):
        return
    common = None
    for one, other in product(_clauses(newer.readings), _clauses(older.readings)):
        shared = one.own.content & other.own.content - IDLE
        if not shared or (len(shared) < 2 and min(len(one.own.content), len(other.own.content)) > 3):
            continue
        for clash in [*clashes_between(one, other, bearing.rarity), *[Clash({"ruled.alone": 1})] * is_ruled]:
            common = common or _circumstances(newer, older, bearing) | {"ruled": is_ruled}
            same = _sameness((one, newer), (other, older), clash.disputed, bearing.rarity)
            kind = {} if bearing.long_notes else {f"brief.{next(iter(clash.signs))}": 1.0}
            yield common | clash.signs | same | kind


def _is_plain(claim: Claim) -> bool:
    """It states a rule or a fact. Notes that log the work differ in every line, and all of them hold."""
    words = claim.statement.words
    is_logged = _HAPPENED.search(claim.text) or len(claim.markers) > 1 or sum(map(is_quantity, words)) > 3
    return len(words) <= _LONGEST_PLAIN and not is_logged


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
        clauses = (Clause(read_statement(part), whole, bool(_BRACKETS.search(part))) for part in parts)
        found |= {tuple(clause.own.keys): clause for clause in clauses if len(clause.own.content) > 1}
    return list(found.values())


def _sameness(
    ours: tuple[Clause, Claim], theirs: tuple[Clause, Claim], disputed: frozenset[str], rarity: Mapping[str, float]
) -> Signs:
    """How much of what each says besides the words in dispute is said by the other, or by what that stands under."""

    def weight(keys: frozenset[str]) -> float:
        """A Chinese character is about half a word."""
        return sum(rarity.get(key, 1) / (1 + (len(key) == 1 and not key.isascii())) for key in sorted(keys))

    shared = ours[0].own.content & theirs[0].own.content - IDLE
    in_context, strangers, modified = [], [], []
    for (clause, _), (_, claim) in ((ours, theirs), (theirs, ours)):
        rest = clause.own.content - IDLE - disputed
        in_context.append(weight(rest & claim.surroundings) / (weight(rest) + 0.3))
        strangers.append(len(clause.own.names & rest - claim.surroundings))
        modified.append({b for a, b in pairwise(clause.own.keys) if a in rest - claim.surroundings and b in shared})
    return {
        "shared": log(1 + weight(shared)),
        "shared_names": min(weight(shared & (ours[0].own.names | theirs[0].own.names)), 2) / 2,
        "more_in_context": max(in_context),
        "less_in_context": min(in_context),
        "other_names": min(*strangers, 2) / 2,
        "other_modifiers": bool(modified[0] & modified[1]),
    }


def _circumstances(newer: Claim, older: Claim, bearing: Bearing) -> Signs:
    """A rule or a fact can be contradicted. Two accounts of work in progress can't."""
    claims = newer, older
    return {
        "bias": 1,
        "similarity": bearing.similarity or 0,
        "echoes": log(1 + bearing.echoes),
        "long_notes": bearing.long_notes == 2,
        "markers": all(claim.markers for claim in claims),
        "figures": log(max(min(len(claim.statement.values) for claim in claims), 1)),
        "length": log(max(min(len(claim.statement.words) for claim in claims), 12) / 12),
        "main_point": sum(claim.role in ("lead", "description") for claim in claims) / 2,
        "both_plain": all(map(_is_plain, claims)),
        "brief_notes": not bearing.long_notes,
    }
