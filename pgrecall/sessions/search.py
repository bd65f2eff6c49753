"""Searching every agent's history, and excerpting the part of a turn that the query is about."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from pgrecall.base.text import shorten
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.together import together
from pgrecall.gate import outgoing_query
from pgrecall.search.spelling import exact_spelling_first, respelled
from pgrecall.search.terms import UNSPACED, is_mark, piece_terms, unspaced_pieces, word_terms, words
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.sessions.index import Outline, current_outline, renew_segments
from pgrecall.sessions.keywords import is_indexed
from pgrecall.sessions.query import LONGEST_QUERY, MOST_WORDS, TurnQuery, parse_query
from pgrecall.sessions.ranking import Mask, TurnPool, gather, turn_weights
from pgrecall.sessions.records import ROLES, Session, Turn
from pgrecall.sessions.scope import EVERYTHING, SessionFilter, chosen_sessions

_RIVAL_SPELLINGS = 50
"""How far below the limit to look for the exact spelling."""
OPEN, CLOSE = "«", "»"
_TOKEN = re.compile(rf"([{UNSPACED}]+)|[^\W{UNSPACED}]+")
_NOT_LETTER = re.compile(rf"[^\0-\x7f\w{UNSPACED}]")
_PHRASE_WEIGHT = 100.0
_MOST_MARKS = 2_000


class Mark(NamedTuple):
    start: int
    end: int
    key: str
    """What it matches. A second match of the same thing adds nothing to an excerpt."""
    weight: float


@dataclass(frozen=True)
class TurnHit:
    session: Session
    turn: Turn
    score: float
    """It orders the hits of one search, and means nothing across searches."""
    marks: Sequence[Mark]


def search_turns(
    db: Database, settings: Settings, text: str, scope: SessionFilter = EVERYTHING, limit: int = 10
) -> list[TurnHit]:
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


def _hits(
    db: Database, settings: Settings, outline: Outline, query: TurnQuery, pool: TurnPool, limit: int
) -> list[TurnHit]:
    best = pool.best(limit, turn_weights())
    if not best:
        return []
    places = outline.places(np.array([position for position, _ in best]))
    sessions, turns = together(
        db, lambda: sessions_by_id(db, settings, places["sessions"]), lambda: db.rows("sessions.turns_at", **places)
    )
    hits = []
    for place, *fields in turns:
        if session := sessions.get(places["sessions"][place]):
            turn = Turn(*fields)
            hits.append(TurnHit(session, turn, best[place][1], find_marks(turn.text, pool.rarity, query.phrases)))
    return hits


def notes_on_missing_words(text: str, hits: Sequence[TurnHit]) -> list[str]:
    """Any one word makes a hit, so the hits may all lack the word that matters."""
    if len(text.strip()) > LONGEST_QUERY:
        return [f"The query was cut to {LONGEST_QUERY:,} characters."]
    asked = list(dict.fromkeys(word for word in words(text) if is_indexed(word) and piece_terms(word)))
    matched = {mark.key for hit in hits for mark in hit.marks}
    missing = [word for word in asked if matched.isdisjoint(word_terms(word))]
    return [f"No hit mentions: {shorten(', '.join(missing), 100)}."] if missing and len(asked) <= MOST_WORDS else []


def _allowed(db: Database, settings: Settings, outline: Outline, scope: SessionFilter) -> Mask:
    allowed = np.ones(len(outline.turns), bool)
    if scope != EVERYTHING or settings.exclude_agents or settings.exclude_projects:
        allowed = np.isin(outline.session_ids, chosen_sessions(db, settings, scope))[outline.slot_of_turn]
    if scope.roles:
        allowed &= np.array([role in scope.roles for role in ROLES])[outline.turns["role"]]
    if scope.since:
        allowed &= outline.turns["at"] >= scope.since.timestamp()
    return allowed


def find_marks(text: str, rarity: Mapping[str, float], patterns: Sequence[str]) -> list[Mark]:
    marks = [Mark(*found.span(), p, _PHRASE_WEIGHT) for p in patterns for found in re.finditer(p, text, re.I)]
    marks += _term_marks(text, rarity)
    return sorted(sorted(marks, key=lambda mark: -mark.weight)[:_MOST_MARKS])


def _term_marks(text: str, rarity: Mapping[str, float]) -> Iterator[Mark]:
    terms_of: dict[str, list[str]] = {}
    # To a pattern, a combining mark is no part of a word. So the words are found with a letter in its place.
    for token in _TOKEN.finditer(_NOT_LETTER.sub(lambda found: "x" if is_mark(found[0]) else " ", text)):
        word = text[token.start() : token.end()]
        if token[1]:
            for start, end in unspaced_pieces(word):
                if (term := word[start:end]) in rarity or (term := normalize("NFKC", term)) in rarity:
                    yield Mark(token.start() + start, token.start() + end, term, rarity[term])
            continue
        if word not in terms_of:
            terms_of[word] = [t for part in words(word) if is_indexed(part) for t in word_terms(part) if t in rarity]
        for term in terms_of[word]:
            yield Mark(*token.span(), term, rarity[term])


def best_span(text: str, marks: Sequence[Mark], width: int) -> tuple[int, int]:
    """About `width` characters around the most that can be shown together, cut between words."""
    if len(text) <= width:
        return 0, len(text)
    starts, lead = [mark.start for mark in marks], width // 4

    def worth(first: int) -> float:
        inside = marks[first : bisect_left(starts, starts[first] + width - lead - 20)]
        return sum({mark.key: mark.weight for mark in inside}.values())

    anchor = starts[max(range(len(marks)), key=worth)] if marks else 0
    start = max(min(anchor - lead, len(text) - width), 0)
    end = start + width
    if start and (gap := re.search(r"\s", text[start : min(start + 20, anchor)])):
        start += gap.end()
    if end < len(text) and (gap := re.search(r"\s\S*\Z", text[end - 20 : end])):
        end += gap.start() - 20
    return start, end


def excerpt(text: str, marks: Sequence[Mark], width: int, marked: bool = True) -> str:
    start, end = best_span(text, marks, width)
    pieces, done = ["…" if start else ""], start
    for mark in marks if marked else ():
        left, right = max(mark.start, done), min(mark.end, end)
        if left < right:
            touches = left == done and pieces[-1] == CLOSE
            pieces[-1:] = (
                [text[left:right], CLOSE] if touches else [pieces[-1], text[done:left], OPEN, text[left:right], CLOSE]
            )
            done = right
    return "".join([*pieces, text[done:end], "…" if end < len(text) else ""])
