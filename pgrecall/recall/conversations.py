"""The stretches of a project's past conversations that are about something. Only what was spoken is ever quoted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from pgrecall.db.together import lazy, together
from pgrecall.errors import NotFound
from pgrecall.projects import git
from pgrecall.projects.context import Context
from pgrecall.recall.passages import LONGEST_TURN, PastText, spoken_lines
from pgrecall.recall.topics import Weights, terms_of, worth
from pgrecall.search.scoring import Integers, best_first
from pgrecall.sessions.browsing import sessions_by_id
from pgrecall.sessions.index import Outline, current_outline
from pgrecall.sessions.ranking import Mask, TurnMatches, turn_postings
from pgrecall.sessions.records import Session, Turn
from pgrecall.sessions.scope import SessionFilter, chosen_sessions

REACH = 2
"""Spoken turns on each side of one, which are matched with it as one text."""
BEFORE, AFTER = 12, 24
"""The most spoken turns that are read around a match, for what led to it and what came of it."""


@dataclass(frozen=True)
class Episode:
    session: Session
    turns: list[Turn]
    """Spoken ones."""
    centre: int
    """The place among them of the turn that was found."""

    def passage(self, subject: Iterable[str]) -> PastText:
        """From where the talk came to this, up to where it turns to something else."""
        terms = [terms_of(turn.text[:LONGEST_TURN]) for turn in self.turns]
        rare = [{term for term in each if worth(term) == 1} for each in terms]
        start, end = max(self.centre - REACH, 0), self.centre + REACH + 1
        matched, known = [*chain(*terms[start:end])], {t for t in subject if worth(t) == 1}.union(*rare[start:end])
        turns = self.turns[start - _staying(rare[:start][::-1], known) : end + _staying(rare[end:], known)]
        when = turns[-1].at or self.session.updated_at
        return PastText(
            "session", self.session.session_id, when, self.session.agent, spoken_lines(turns), matched, is_talk=True
        )


def _staying(turns: Sequence[set[str]], known: set[str]) -> int:
    """How many of them, given as their rare terms, go on about what is known. A few asides don't end that."""
    count = 0
    for place, rare in enumerate(turns):
        if len(rare & known) >= max(1, len(rare) / 4) or (not rare and count == place):
            count, known = place + 1, known | rare
        elif place - count >= 2 * REACH:
            break
    return count


class Conversations:
    """Those of the context's project, but for the asker's own and those that agents had among themselves."""

    def __init__(self, context: Context, current: str | None) -> None:
        self._context, self._db = context, context.db
        self._visible, self._current = visible_sessions(context), current

    @lazy
    def ids(self) -> list[int]:
        if not (self._current and self._visible):
            return self._visible
        own = {row[0] for row in self._db.rows("sessions.with_prefix", prefix=self._current, exact=True)}
        return [session for session in self._visible if session not in own]

    @lazy
    def outline(self) -> Outline:
        return current_outline(self._db)

    @lazy
    def _is_wanted(self) -> Mask:
        return np.isin(self.outline.session_ids, self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    @lazy
    def allowed(self) -> Mask:
        """By turn."""
        allowed: Mask = self._is_wanted[self.outline.slot_of_turn] & ~self.outline.turns["dropped"]
        return allowed

    @lazy
    def _spoken(self) -> Integers:
        return self.outline.spoken[self.allowed[self.outline.spoken]]

    @lazy
    def _slots(self) -> Integers:
        return self.outline.slot_of_turn[self._spoken]

    def turns_holding(self, terms: Iterable[str]) -> dict[str, Integers]:
        """Positions, of any role."""
        if not self._visible:
            return {}
        postings = partial(turn_postings, self._db, terms)
        outline, packed, _ = together(self._db, lambda: self.outline, postings, lambda: self.ids)
        matches = TurnMatches(outline, packed)
        return {term: (held := matches.positions(term))[self.allowed[held]] for term in matches.rarity}

    def spoken_holding(self, terms: Iterable[str]) -> dict[str, Integers]:
        """Places among the spoken turns."""
        holding = self.turns_holding(terms)
        places = np.full(len(self.outline.turns), -1, np.int32)
        places[self._spoken] = np.arange(len(self._spoken))
        return {term: (found := places[held])[found >= 0] for term, held in holding.items()}

    @lazy
    def _firsts(self) -> Integers:
        return np.flatnonzero(np.diff(self._slots, prepend=-1))

    @lazy
    def _stretches(self) -> Integers:
        """By spoken turn. A long conversation is about many things, and so counts as several."""
        starts = np.repeat(self._firsts, np.diff(self._firsts, append=len(self._slots)))
        return np.cumsum((np.arange(len(starts)) - starts) % AFTER == 0)

    def count(self, places: Integers | None = None) -> int:
        """How many stretches of talk have those spoken turns, or any."""
        return int(np.count_nonzero(np.bincount(self._stretches if places is None else self._stretches[places])))

    def best_places(
        self, holding: dict[str, Integers], weights: Weights, most: int, after: float = 0
    ) -> dict[int, float]:
        """In each of the best conversations, the turn around which the most weight is gathered, and that weight."""
        slots, scores = self._slots, np.zeros(len(self._spoken))
        for term, places in holding.items():
            near = np.clip(places[:, None] + np.arange(-REACH, REACH + 1), 0, len(slots) - 1)
            scores[near[slots[near] == slots[places, None]]] += weights[term]  # once, however often it is listed
            scores[places] += weights[term] / 10
        scores[self.outline.turns["at"][self._spoken] < after] = 0
        if not len(firsts := self._firsts):
            return {}
        tops, ends = np.maximum.reduceat(scores, firsts), [*firsts[1:], len(slots)]
        # Of two that match alike, the later is likelier to hold.
        best = [len(tops) - 1 - index for index in best_first(tops[::-1], most)]
        return {int(firsts[i] + scores[firsts[i] : ends[i]].argmax()): tops[i] for i in best if tops[i] > 0}

    def place_near(self, position: int) -> int | None:
        """Of the last spoken turn before it in the same conversation, or else of the first."""
        after, slot = int(self._spoken.searchsorted(position)), self.outline.slot_of_turn[position]
        return next((p for p in (after - 1, after) if 0 <= p < len(self._slots) and self._slots[p] == slot), None)

    def around(self, position: int, before: int, after: int) -> tuple[Session | None, list[Turn], list[Turn]]:
        """Its conversation, the turns of any role up to and with it, and those after it."""
        slots = self.outline.slot_of_turn
        span = np.arange(max(position - before, 0), min(position + after + 1, len(slots)))
        known_as = int(self.outline.session_ids[slots[position]])
        found, sessions = self._read_in(span[slots[span] == slots[position]], [known_as])
        turns, session = sorted(found.items()), sessions.get(known_as)
        return session, [turn for p, turn in turns if p <= position], [turn for p, turn in turns if p > position]

    def episodes(self, places: Sequence[int]) -> list[Episode]:
        spans = []
        for place in places:
            span = np.arange(max(place - BEFORE, 0), min(place + AFTER + 1, len(self._spoken)))
            spans.append(span[self._slots[span] == self._slots[place]])
        if not spans:
            return []
        ids = self.outline.session_ids[self._slots[list(places)]].tolist()
        turns, sessions = self._read_in(self._spoken[np.concatenate(spans)], ids)
        found = []
        for place, span, session in zip(places, spans, ids, strict=True):
            positions = self._spoken[span].tolist()
            if session in sessions and all(position in turns for position in positions):  # or it was rewritten
                found.append(Episode(sessions[session], [turns[p] for p in positions], place - int(span[0])))
        return found

    def read(self, positions: Integers) -> dict[int, Turn]:
        rows = self._db.rows("sessions.turns_at", **self.outline.places(positions)) if len(positions) else []
        return {int(positions[place]): Turn(*fields) for place, *fields in rows}

    def _read_in(self, positions: Integers, ids: Sequence[int]) -> tuple[dict[int, Turn], dict[int, Session]]:
        sessions = partial(sessions_by_id, self._db, self._context.settings, ids)
        return together(self._db, partial(self.read, positions), sessions)

    def position_of(self, session: int, turn: int) -> int | None:
        slots = np.flatnonzero((self.outline.session_ids == session) & self._is_wanted)
        return int(self.outline.first_turn[slots[0]]) + turn if len(slots) else None


def visible_sessions(context: Context) -> list[int]:
    """Latest first. In a repository that is no project yet, those that were held in it."""
    project, root = context.project(), git.find_root(context.cwd)
    if "sessions" in context.settings.hidden_toolsets or not (project or root):
        return []
    try:
        return chosen_sessions(
            context.db, context.settings, SessionFilter(projects=(project or str(root),), subagents=False)
        )
    except NotFound:  # it was renamed just now
        return []
