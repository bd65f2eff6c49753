"""Searching every agent's history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgrecall.base.text import shorten
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.gate import outgoing_query
from pgrecall.search.spelling import exact_spelling_first, respelled
from pgrecall.search.terms import piece_terms, word_terms, words
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.sessions.excerpts import Mark, find_marks
from pgrecall.sessions.keywords import is_indexed
from pgrecall.sessions.matches import Mask
from pgrecall.sessions.outline import Outline, current_outline
from pgrecall.sessions.query import LONGEST_QUERY, MOST_WORDS, Query, parse_query
from pgrecall.sessions.ranking import Pool, gather, turn_weights
from pgrecall.sessions.records import ROLES, Session, Turn
from pgrecall.sessions.scope import EVERYTHING, Scope, chosen_sessions
from pgrecall.sessions.segments import renew_segments

_RIVAL_SPELLINGS = 50
"""How far below the limit to look for the exact spelling."""


@dataclass(frozen=True)
class Hit:
    session: Session
    turn: Turn
    score: float
    """It orders the hits of one search, and means nothing across searches."""
    marks: Sequence[Mark]


def search_turns(db: Database, settings: Settings, text: str, scope: Scope = EVERYTHING, limit: int = 10) -> list[Hit]:
    """The best turns as last synced. Each holds at least one of the text's words, and all of its quoted phrases."""
    query = parse_query(outgoing_query(settings, text))
    renew_segments(db)
    outline = current_outline(db)
    pool = gather(db, outline, query, _allowed(db, settings, outline, scope))
    hits = _hits(db, settings, outline, query, pool, limit)
    if not respelled(text, [hit.turn.text for hit in hits]):
        return hits
    hits = _hits(db, settings, outline, query, pool, limit + _RIVAL_SPELLINGS)
    order = exact_spelling_first(text, [hit.turn.text for hit in hits])[:limit]
    return [replace(hits[taker], score=hits[place].score) for place, taker in enumerate(order)]


def _hits(db: Database, settings: Settings, outline: Outline, query: Query, pool: Pool, limit: int) -> list[Hit]:
    best = pool.best(limit, turn_weights())
    if not best:
        return []
    places = outline.places(np.array([position for position, _ in best]))
    sessions = sessions_by_id(db, settings, places["sessions"])
    hits = []
    for place, *fields in db.rows("sessions.turns_at", **places):
        if session := sessions.get(places["sessions"][place]):
            turn = Turn(*fields)
            hits.append(Hit(session, turn, best[place][1], find_marks(turn.text, pool.rarity, query.phrases)))
    return hits


def notes_on_missing_words(text: str, hits: Sequence[Hit]) -> list[str]:
    """Any one word makes a hit, so the hits may all lack the word that matters."""
    if len(text.strip()) > LONGEST_QUERY:
        return [f"The query was cut to {LONGEST_QUERY:,} characters."]
    asked = list(dict.fromkeys(word for word in words(text) if is_indexed(word) and piece_terms(word)))
    matched = {mark.key for hit in hits for mark in hit.marks}
    missing = [word for word in asked if matched.isdisjoint(word_terms(word))]
    return [f"No hit mentions: {shorten(', '.join(missing), 100)}."] if missing and len(asked) <= MOST_WORDS else []


def _allowed(db: Database, settings: Settings, outline: Outline, scope: Scope) -> Mask:
    allowed = np.ones(len(outline.turns), bool)
    if scope != EVERYTHING or settings.exclude_agents or settings.exclude_projects:
        allowed = np.isin(outline.session_ids, chosen_sessions(db, settings, scope))[outline.slot_of_turn]
    if scope.roles:
        allowed &= np.array([role in scope.roles for role in ROLES])[outline.turns["role"]]
    if scope.since:
        allowed &= outline.turns["at"] >= scope.since.timestamp()
    return allowed
