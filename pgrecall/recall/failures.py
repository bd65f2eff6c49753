"""How an error was solved before. Tool output says where it happened, and only what was then said is quoted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from pgrecall.recall.conversations import Conversations, Episode
from pgrecall.recall.finding import Archive, bearing_on
from pgrecall.recall.passages import Line, Passage, sentences
from pgrecall.recall.topics import Weights, terms_of, worth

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
_SOLVING = re.compile(
    r"\b(?:fix(?:e[sd])?|solv\w+|resolv\w+|solution|workaround|because|caused?|due to|turn(?:s|ed) out"
    r"|the (?:problem|issue) (?:is|was)|needs?|needed|must|ha(?:ve|s|d) to|requires?d?|instead"
    r"|works?|worked|pass(?:es|ed)?|succeed\w*|did it)\b",
    re.IGNORECASE,
)
_UNSOLVED = re.compile(r"\b(?:still|not sure|could ?n[o'’]t|unable|no idea|let me|I['’]ll (?:look|check|try))\b", re.I)


def solutions(archive: Archive, error: str) -> tuple[list[Passage], Weights]:
    signatures = _signatures(error)
    noted = {
        (passage.source, passage.id): passage
        for signature in signatures
        for passage in bearing_on(archive, signature, with_conversations=False)[0]
        if _is_about(passage, signature)
    }
    weights = {term: worth(term) for signature in signatures for term in terms_of(signature)}
    return [*noted.values(), *_solved(archive.conversations, signatures)][:3], weights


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


def _is_about(passage: Passage, signature: str) -> bool:
    rare = _particulars(signature)
    return 2 * len(rare & passage.terms) >= len(rare)


def _solved(talks: Conversations, signatures: Sequence[str]) -> list[Passage]:
    """The latest conversation in which the same line came up, and something was then said to have cured it."""
    wanted = [frozenset(terms_of(signature)) for signature in signatures]
    holding = talks.turns_holding(frozenset().union(*wanted))
    for terms in (terms for terms in wanted if terms <= holding.keys()):
        positions = reduce(np.intersect1d, (holding[term] for term in terms))
        last: dict[int, int] = {}
        for position, turn in sorted(talks.read(np.sort(positions)[-_MOST_TURNS:]).items()):
            is_output = turn.role in ("tool", "user")
            if is_output and any(terms <= set(terms_of(line[:_LONGEST_LINE])) for line in turn.text.split("\n")):
                last[int(talks.outline.slot_of_turn[position])] = position
        for position in [*last.values()][::-1][:_MOST_CONVERSATIONS]:
            if (place := talks.place_at(position)) is None:
                continue
            (number,) = talks.outline.places(np.array([position]))["numbers"]
            for episode in talks.episodes([place], before=0, after=_TURNS_AFTER):
                if lines := _cure(episode, number):
                    return [replace(episode.passage(terms), lines=lines)]
    return []


def _cure(episode: Episode, failed_at: int) -> list[Line]:
    """Up to the person's next request, unless that is itself the advice."""
    lines: list[Line] = []
    for turn in episode.turns:
        said = [Line(text, turn.role, turn.number) for text in sentences(turn.text)]
        is_curing = any(map(_cures, said))
        if turn.number > failed_at + _FARTHEST or (turn.role == "user" and any(map(_cures, lines))):
            break
        if turn.number > failed_at and (is_curing or turn.role == "user" or lines):
            lines += [replace(line, credit=2 if _cures(line) else 1) for line in said]
    return lines if any(map(_cures, lines)) else []


def _cures(line: Line) -> bool:
    return not line.asks and bool(_SOLVING.search(line.text)) and not _UNSOLVED.search(line.text)
