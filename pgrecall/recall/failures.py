"""How an error was solved before. Tool output says where it happened; only what was then said and run is quoted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from pgrecall.base.text import clip
from pgrecall.db.together import each_together, together
from pgrecall.recall.finding import Archive, bearing_on
from pgrecall.recall.passages import Line, PastText, sentences
from pgrecall.recall.topics import Weights, terms_of, worth
from pgrecall.sessions.records import SPOKEN, Turn

_MOST_SIGNATURES, _MOST_TURNS, _MOST_CONVERSATIONS = 3, 40, 4
_TURNS_AFTER, _FARTHEST = 5, 40
"""Spoken turns, and turns of any role, within which a solution belongs to the error."""
_LONGEST_LINE = 400
_COMPLAINT = re.compile(
    r"error|exception|fatal|panic|fail|denied|refused|abort|cannot|can't|could ?n[o']t|unable|not found|no such|missing"
    r"|invalid|undefined|unknown|unrecogni|timed out|already|\bERR|\bE[A-Z]{4,}\b",
    re.IGNORECASE,
)
_FRAME = re.compile(r"\s*(?:File \"|at \S|raise\b|except\b|throw\b|Traceback|warning\b|\w*Warning\b|[=_-]{3})", re.I)
# What differs from one run or machine to the next: folders, addresses, times and counts.
_PASSING = re.compile(r"(?<![\w.~/-])[\w.~/-]*/|\b0x[0-9a-f]+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\b\d+[a-z]{0,2}\b")
_CALL = re.compile(r"([\w.-]{1,40}): (.+)")
_SOLVING = re.compile(
    r"\b(?:fix(?:e[sd])?|solv\w+|resolv\w+|solution|workaround|because|caused?|due to|turn(?:s|ed) out"
    r"|the (?:problem|issue) (?:is|was)|needs?|needed|must|ha(?:ve|s|d) to|requires?d?|instead"
    r"|works?|worked|pass(?:es|ed)?|succeed\w*|did it)\b",
    re.IGNORECASE,
)
_GIVING_UP = re.compile(r"\b(?:still fail\w*|not sure|no idea|unable|(?:could|did) ?n[o'’]t)\b", re.IGNORECASE)
_GUESSING = re.compile(r"\b(?:let me|maybe|might|I['’]ll (?:look|check|try)|I need to)\b", re.IGNORECASE)


def solutions(archive: Archive, error: str) -> tuple[list[PastText], Weights]:
    db, signatures = archive.context.db, _signatures(error)
    bearing = partial(bearing_on, archive, with_conversations=False)
    found, solved = together(db, lambda: each_together(db, bearing, signatures), partial(_solved, archive, signatures))
    noted = {
        (passage.source, passage.id): passage
        for signature, (passages, _) in zip(signatures, found, strict=True)
        for passage in passages
        if _is_about(passage, signature)
    }
    weights = {term: worth(term) for signature in signatures for term in terms_of(signature)}
    return [*noted.values(), *solved][:3], weights


def _signatures(error: str) -> list[str]:
    """The lines that say what went wrong, if they say it in more than everyday words. The last come first."""
    lines = [line.strip() for line in error.splitlines()[::-1] if line.strip() and not line.startswith("Exit code")]
    complaints = [line for line in lines if _COMPLAINT.search(line) and not _FRAME.match(line)] or lines[:1]
    steady = (_PASSING.sub(" ", line[:_LONGEST_LINE]) for line in complaints)
    return [*dict.fromkeys(line for line in steady if _is_telling(line))][:_MOST_SIGNATURES]


def _is_telling(line: str) -> bool:
    """A bare `AssertionError`, or a count of failures, is the same for any cause."""
    return len(set(terms_of(line))) > 1 and bool(_particulars(line))


def _particulars(line: str) -> set[str]:
    return {term for term in terms_of(re.sub(r"\b\w*(?:Error|Exception)\b", "", line)) if worth(term) == 1}


def _is_about(passage: PastText, signature: str) -> bool:
    rare = _particulars(signature)
    return 2 * len(rare & passage.terms) >= len(rare)


def _solved(archive: Archive, signatures: Sequence[str]) -> list[PastText]:
    """The latest conversation in which the same line came up, and something was then said to have cured it."""
    db, talks = archive.context.db, archive.conversations
    wanted = [frozenset(terms_of(signature)) for signature in signatures]
    holding = talks.turns_holding(frozenset().union(*wanted))

    def solutions_of(terms: frozenset[str]) -> list[PastText]:
        positions = reduce(np.intersect1d, (holding[term] for term in terms))
        last: dict[int, int] = {}
        for position, turn in sorted(talks.read(np.sort(positions)[-_MOST_TURNS:]).items()):
            is_output = turn.role in ("tool", "user")
            if is_output and any(terms <= set(terms_of(line[:_LONGEST_LINE])) for line in turn.text.split("\n")):
                last[int(talks.outline.slot_of_turn[position])] = position
        latest, around = [*last.values()][::-1][:_MOST_CONVERSATIONS], partial(talks.around, before=2, after=_FARTHEST)
        for session, before, after in each_together(db, around, latest):
            lines = _cure(before, after)
            if session and any(worth(term) == 1 for line in lines for term in line.terms - terms):
                when = before[-1].at or session.updated_at
                return [PastText("session", session.session_id, when, session.agent, lines)]
        return []

    return next(filter(None, each_together(db, solutions_of, [t for t in wanted if t <= holding.keys()])), [])


def _cure(before: Sequence[Turn], after: Sequence[Turn]) -> list[Line]:
    """What was said and run next, if that is then called a cure or the same command goes through.

    `before` ends with the last time that the error came up.
    """
    failed = _call(before[-3] if len(before) > 2 else None, before[-2]) if len(before) > 1 else None
    lines: list[Line] = []
    is_cured = False
    for previous, turn in zip([None if failed else before[-1], *after], after, strict=False):
        if turn.role == "user" and (is_cured or len({line.turn for line in lines}) > _TURNS_AFTER):
            break
        if turn.role in SPOKEN:
            said = [Line(text, turn.role, turn.number) for text in sentences(turn.text)]
            lines += [replace(line, credit=2 if _cures(line) else 1) for line in said]
            is_cured = any(map(_cures, said)) or (is_cured and not _GIVING_UP.search(turn.text))
        elif failed and (call := _call(previous, turn)) and call[0] == failed[0]:
            if call == failed:
                return lines
            lines.append(Line(clip(call[1], _LONGEST_LINE), "agent ran", turn.number, 2))
    return lines if is_cured else []


def _call(previous: Turn | None, turn: Turn) -> tuple[str, str] | None:
    """A tool's name and its first line. After other tool traffic, it might be output that poses as a call."""
    is_call = turn.role == "tool" and not (previous and previous.role == "tool")
    return (found[1], found[2]) if is_call and (found := _CALL.match(turn.text)) else None


def _cures(line: Line) -> bool:
    is_unsure = line.asks or _GIVING_UP.search(line.text) or _GUESSING.search(line.text)
    return not is_unsure and bool(_SOLVING.search(line.text))
