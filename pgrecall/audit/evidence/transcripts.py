"""Who said it, by the project's transcripts. Where they hold nothing on a memory, nothing is concluded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pgrecall.audit.records import PERSONAL_TYPES, AuditFinding, AuditItem, AuditShelf
from pgrecall.base.text import shorten
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import NotFound
from pgrecall.search.scoring import Integers
from pgrecall.search.terms import piece_terms, words
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.sessions.index import current_outline
from pgrecall.sessions.keywords import is_indexed
from pgrecall.sessions.ranking import Mask, TurnMatches, turn_postings
from pgrecall.sessions.records import ROLES, Session, Turn
from pgrecall.sessions.scope import SessionFilter, chosen_sessions
from pgrecall.statements.claims import Claim, sentences_in
from pgrecall.statements.lapses import SAME_SITTING
from pgrecall.statements.relations import Relation, relate

SAYS = 0.6
"""The share of a sentence's terms that a passage must hold to say it."""
TOUCHES = 0.3
"""With this share, the person may have said it in other words."""
CANDIDATES = 2
_LONGEST_TURN = 20_000
_RAREST_TERMS = 8
_OPPOSED = (Relation.DENIES, Relation.DIFFERS)
_REPORTING = "user prefer want like ask said always never use don please"


def _terms(text: str) -> frozenset[str]:
    return frozenset(term for word in words(text) if is_indexed(word) for term in piece_terms(word))


_REPORTING_TERMS = _terms(_REPORTING)


@dataclass(frozen=True)
class _Echo:
    """The passage of a turn that comes closest to a memory's sentence."""

    session: Session
    turn: Turn
    passage: str
    share: float
    claim: Claim

    def finding(self, kind: str) -> AuditFinding:
        session, at = self.session, self.turn.at or self.session.started_at
        place = {"agent": session.agent, "session": session.session_id, "turn": str(self.turn.number)}
        return AuditFinding(kind, {**place, "date": f"{at.astimezone():%Y-%m-%d}", "quote": shorten(self.passage, 200)})


def transcript_findings(
    db: Database, settings: Settings, shelf: AuditShelf
) -> Iterator[tuple[AuditItem, AuditFinding]]:
    """The index picks a few turns for each memory's main sentences, and then their text is read."""
    if not (sessions := _sessions_of(db, settings, shelf)):
        return
    asked = [
        (item, [(claim, terms) for claim in item.claims[:2] if len(terms := _terms(claim.text) - _REPORTING_TERMS) > 1])
        for item in shelf.items
    ]
    outline = current_outline(db)
    wanted = {term for _, claims in asked for _, terms in claims for term in terms}
    matches = TurnMatches(outline, turn_postings(db, wanted))
    in_scope = np.isin(outline.session_ids, sessions)[outline.slot_of_turn]
    # What a subagent is told was written by its parent.
    by_person = in_scope & (outline.turns["role"] == ROLES.index("user")) & ~outline.is_subagent[outline.slot_of_turn]
    by_agent = in_scope & (outline.turns["role"] == ROLES.index("agent"))
    speakers = [_Speaker(matches, mask, outline.turns["length"]) for mask in (by_person, by_agent)]
    picked = {terms: [p for s in speakers for p in s.closest(terms)] for _, claims in asked for _, terms in claims}
    positions = sorted({position for found in picked.values() for position in found})
    if not positions:
        return
    places = outline.places(np.array(positions))
    known = sessions_by_id(db, settings, places["sessions"])
    turns = {
        positions[place]: _Passages(known[places["sessions"][place]], Turn(*fields))
        for place, *fields in db.rows("sessions.turns_at", **places)
        if places["sessions"][place] in known
    }
    for item, claims in asked:
        echoes = [turns[p].echo(claim, terms) for claim, terms in claims for p in picked[terms] if p in turns]
        if finding := _weighed(item, sorted(echoes, key=lambda echo: -echo.share)):
            yield item, finding


def _sessions_of(db: Database, settings: Settings, shelf: AuditShelf) -> list[int]:
    places = tuple(str(place) for place in (shelf.project, shelf.folder) if place)
    try:
        return chosen_sessions(db, settings, SessionFilter(projects=places)) if places or shelf.label is None else []
    except NotFound:
        return []


class _Speaker:
    def __init__(self, matches: TurnMatches, is_theirs: Mask, lengths: Integers) -> None:
        self._lengths = lengths
        self._holding = {term: (held := matches.positions(term))[is_theirs[held]] for term in matches.rarity}

    def closest(self, terms: frozenset[str]) -> list[int]:
        """The turns with the most of the rarer terms, and of those the shortest."""
        held = sorted((self._holding[term] for term in sorted(terms) if term in self._holding), key=len)
        if not (rarest := [positions for positions in held if len(positions)][:_RAREST_TERMS]):
            return []
        positions, counts = np.unique(np.concatenate(rarest), return_counts=True)
        is_close = counts >= TOUCHES * min(len(terms), _RAREST_TERMS)
        positions, counts = positions[is_close], counts[is_close]
        best: list[int] = positions[np.lexsort((self._lengths[positions], -counts))[:CANDIDATES]].tolist()
        return best


class _Passages:
    """Each sentence of a turn, and each two in a row. Words scattered over a pasted log say nothing."""

    def __init__(self, session: Session, turn: Turn) -> None:
        self._session, self._turn = session, turn
        single = [(sentence, _terms(sentence)) for sentence in sentences_in(turn.text[:_LONGEST_TURN])]
        self._passages = single + [(f"{a} {b}", of_a | of_b) for (a, of_a), (b, of_b) in pairwise(single)]

    def echo(self, claim: Claim, terms: frozenset[str]) -> _Echo:
        passage, held = max(self._passages, key=lambda p: len(p[1] & terms), default=("", frozenset()))
        return _Echo(self._session, self._turn, passage, len(held & terms) / len(terms), claim)


def _weighed(item: AuditItem, echoes: Sequence[_Echo]) -> AuditFinding | None:
    person = [echo for echo in echoes if echo.turn.role == "user" and echo.share >= TOUCHES]
    stated = [echo for echo in person if echo.share >= SAYS and not echo.passage.endswith(("?", "？"))]
    opposed = [echo for echo in stated if relate(echo.passage, echo.claim.text) in _OPPOSED]
    if later := [echo for echo in opposed if echo.turn.at and echo.turn.at > item.written_at]:
        return later[0].finding("user_disagrees")
    if agreed := [echo for echo in stated if echo not in opposed and _has_the_values(echo)]:
        return agreed[0].finding("user_said")
    for echo in () if person else echoes:
        # Later on, an agent may only be reciting the memory.
        if echo.share >= SAYS and (echo.turn.at or echo.session.started_at) < item.written_at + SAME_SITTING:
            return echo.finding("user_never_said" if item.type in PERSONAL_TYPES else "agent_said")
    return None


def _has_the_values(echo: _Echo) -> bool:
    return set(echo.claim.statement.values) <= set(Claim(echo.passage, "lead").statement.values)
