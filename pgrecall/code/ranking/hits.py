"""From ranked files to hits that together fit a budget. Likelier hits get more lines, and no line appears twice."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, exp

import numpy as np

from pgrecall.base.text import cost, shorten
from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE, window_of
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.files import Candidate
from pgrecall.code.ranking.passages import Matcher, Passage, Reader, Wanted, fetch_excerpts
from pgrecall.code.ranking.query import Query
from pgrecall.code.results import Hit, heading, numbered
from pgrecall.code.symbols import shown_name
from pgrecall.db.database import Database
from pgrecall.search.scoring import best_first, shares

LONGEST_LINE = 200
ISSUE_FILE_SHARE = 0.7
"""For an issue, this share of the hits are different files; the rest are more places in the likeliest of them."""
_LEADING_FILES = 3
_PASSAGE_SHARPNESS = 2.0


@dataclass(eq=False)
class _Draft:
    candidate: Candidate
    rank: int
    reader: Reader
    passage: Passage
    chance: float
    shown: dict[int, str] = field(default_factory=dict)

    def hit(self, score: float) -> Hit:
        scope, symbol = self.candidate.pool.scope, self.passage.symbol
        numbers = sorted(self.shown) or [self.passage.last]
        while len(numbers) > 1 and not self.shown[numbers[-1]].strip():
            numbers.pop()
        while len(numbers) > 1 and not self.shown[numbers[0]].strip():
            numbers.pop(0)
        name = symbol and shown_name(symbol.name, symbol.kind, symbol.parent)
        text = "\n".join(self.shown.get(number, "") for number in numbers)
        path = scope.snapshot.paths[self.candidate.file]
        return Hit(scope.checkout.project, path, numbers[0], numbers[-1], name and shorten(name, 100), score, text)

    def line(self, number: int) -> str:
        text = self.reader.lines[number]
        if len(text) <= LONGEST_LINE:
            return text
        start = max(min(self.reader.matcher.first_match(text) - LONGEST_LINE // 4, len(text) - LONGEST_LINE + 1), 0)
        return shorten(("…" if start else "") + text[start:], LONGEST_LINE)


def cut_hits(
    db: Database, ranked: Sequence[Candidate], query: Query, limit: int, budget: int, confidence: float, several: bool
) -> tuple[list[Hit], int]:
    """The hits, and how many more were found than the budget could hold."""
    chances = shares(np.array([candidate.score for candidate in ranked])).tolist()
    files = ranked[: ceil(limit * ISSUE_FILE_SHARE) if query.kind == "issue" else limit]
    spare = limit - len(files)
    wanted = [_windows_to_read(candidate, rank, spare, query) for rank, candidate in enumerate(files)]
    matchers = {pool: Matcher(query, pool.evidence.term_weights) for pool in {candidate.pool for candidate in files}}
    firsts, others = [], []
    for rank, (candidate, excerpt) in enumerate(zip(files, fetch_excerpts(db, wanted), strict=True)):
        reader = Reader(excerpt, matchers[candidate.pool], _frame_lines(candidate, query))
        passages = reader.passages(_closeness(candidate, wanted[rank].windows))
        for place, passage in enumerate(passages[: spare + 1]):
            chance = chances[rank] * exp(_PASSAGE_SHARPNESS * (passage.score - passages[0].score))
            if place == 0:
                firsts.append(_Draft(candidate, rank, reader, passage, chance))
            elif passage.score > passages[0].score * 0.6 > 0.2:
                others.append(_Draft(candidate, rank, reader, passage, chance))

    drafts = firsts + sorted(others, key=lambda draft: -draft.chance)[:spare]
    shown, left_out = _share_out(drafts, budget, several)
    # Every file's best place comes before any file's second.
    scores = np.minimum.accumulate([draft.chance * confidence for draft in shown]).tolist() if shown else []
    return [draft.hit(float(f"{score:.3g}")) for draft, score in zip(shown, scores, strict=True)], left_out


def _windows_to_read(candidate: Candidate, rank: int, spare: int, query: Query) -> Wanted:
    pool = candidate.pool
    snapshot = pool.scope.snapshot
    slot = snapshot.slot_of_file[candidate.file]
    first, count = int(snapshot.first_window[slot]), int(snapshot.window_counts[slot])
    focus = pool.evidence.focus[first : first + count].copy()
    for window, closeness in _scaled(pool.similarities[candidate.position]).items():
        focus[window] += 0.25 * closeness
    for line in _frame_lines(candidate, query)[:2]:
        focus[window_of(line, count)] += 1
    leading = rank < _LEADING_FILES
    windows = best_first(focus, 1 + leading + min(spare, 6) * leading).tolist()
    # A definition may begin near the end of its window.
    if leading and windows[0] + 1 < count and windows[0] + 1 not in windows:
        windows.append(windows[0] + 1)
    return Wanted(pool.scope.checkout.project_id, snapshot.content_of(candidate.file), windows)


def _scaled(similarities: dict[int, float]) -> dict[int, float]:
    """From 0 to 1 within a file. The first window's vector may describe the whole file, so it points nowhere."""
    low, high = min(similarities.values(), default=0), max(similarities.values(), default=0)
    return {
        window: (value - low) / (high - low) if window else 0.5 for window, value in similarities.items() if high > low
    }


def _closeness(candidate: Candidate, windows: Sequence[int]) -> dict[int, float]:
    by_window = _scaled(candidate.pool.similarities[candidate.position])
    by_line: dict[int, float] = {}
    for window in sorted(by_window.keys() & windows):
        start = window * WINDOW_STRIDE + 1
        by_line |= dict.fromkeys(range(start, start + WINDOW_LINES), by_window[window])
    return by_line


def _frame_lines(candidate: Candidate, query: Query) -> list[int]:
    snapshot = candidate.pool.scope.snapshot
    name = snapshot.paths[candidate.file].rpartition("/")[2]
    frames = [(path, line) for path, line in query.frames if line and re.split(r"[/\\]", path)[-1] == name]
    return [line for path, line in frames if candidate.file in paths_of(snapshot).mentioned(path)[0]]


def _share_out(drafts: Sequence[_Draft], budget: int, several: bool) -> tuple[list[_Draft], int]:
    """Give each draft its heading and first line, then one line at a time to whichever deserves it most."""
    taken: set[tuple[int, int]] = set()
    shown: list[_Draft] = []
    left_out = 0

    orders = {draft: draft.reader.line_order(draft.passage) for draft in drafts}

    def take(draft: _Draft, number: int | None, extra: int = 0) -> bool:
        nonlocal budget
        if number is None or (draft.rank, number) in taken:
            return False
        text = draft.line(number)
        if (price := cost(numbered(number, text)) + 1 + extra) > budget:
            return False
        budget -= price
        draft.shown[number] = text
        taken.add((draft.rank, number))
        return True

    for position, draft in enumerate(drafts):
        if (draft.rank, anchor := next(orders[draft])) in taken:
            continue
        # The heading's line numbers may each yet gain a digit.
        if not take(draft, anchor, extra=cost(heading(draft.hit(0), several)) + len("00\n\n")):
            left_out = len(drafts) - position
            break
        shown.append(draft)

    def claim(position: int) -> tuple[float, int]:
        return len(shown[position].shown) / (shown[position].chance ** 0.5 + 0.15), position

    queue = sorted(map(claim, range(len(shown))))
    while queue:
        _, position = heapq.heappop(queue)
        # A long shot needs only enough lines to be recognised, however much room is left.
        enough = len(shown[position].shown) >= 6 + 150 * shown[position].chance ** 0.5 + budget // 2_000
        if not enough and take(shown[position], next(orders[shown[position]], None)):
            heapq.heappush(queue, claim(position))
    return shown, left_out
