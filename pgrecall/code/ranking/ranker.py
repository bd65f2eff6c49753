"""The chance that each passage is the one wanted: the chance of its file, times its share of that file.

The likeliest files are read first, since a file's best passages say more about it than its postings do.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgrecall.code.fields import window_of
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.files import Candidate
from pgrecall.code.ranking.model import Model
from pgrecall.code.ranking.passage_signals import PassageTable, ReadFile, weigh_passages
from pgrecall.code.ranking.passages import Wanted, cut_passages, fetch_excerpts
from pgrecall.code.ranking.query import Query
from pgrecall.db.database import Database
from pgrecall.search.scoring import Floats, Signals, Weights, best_first, fuse, shares

FILES_READ = 12
MORE_WINDOWS = {"symbol": 4, "question": 12, "report": 48, "issue": 120}
"""Beyond the best one of each file."""
NEW_FILE = {"symbol": 1.0, "question": 1.0, "report": 0.4, "issue": 0.4}
"""What a hit in the right file is worth, where the right passage is worth 1."""
NEW_FILE_IF_BROAD = 15.0
"""In choosing a broad query's hits, though not in sharing out their lines."""
REREAD = ("title_held", "word_pairs", "frame", "used_by_match", "used_by_named", "function")
"""The passages' signals that also bear on their file's chance."""


def read_files(db: Database, ranked: Sequence[Candidate], query: Query) -> PassageTable | None:
    """In one round trip. None if there is nothing to read."""
    if not ranked:
        return None
    closeness = [_closeness(candidate) for candidate in ranked]
    frames = [_frame_lines(candidate, query) for candidate in ranked]
    focus = list(map(_focus, ranked, closeness, frames))
    wanted = [
        Wanted(c.pool.scope.checkout.project_id, c.pool.scope.snapshot.content_of(c.file), windows)
        for c, windows in zip(ranked, _windows_to_read(ranked, focus, MORE_WINDOWS[query.kind]), strict=True)
    ]
    names = {name.text for name in query.names if name.looks_like_code}
    sources = []
    for candidate, excerpt, near, lines in zip(ranked, fetch_excerpts(db, wanted), closeness, frames, strict=True):
        scope = candidate.pool.scope
        path, passages = scope.snapshot.paths[candidate.file], cut_passages(excerpt, names)
        sources.append(ReadFile(scope.checkout.project, path, excerpt.lines, passages, near, lines))
    if not any(source.passages for source in sources):
        return None
    # One weight for a term in all projects, so that their passages compete fairly.
    by_pool = [pool.evidence.term_weights for pool in dict.fromkeys(candidate.pool for candidate in ranked)]
    return weigh_passages(query, {term: max(each[term] for each in by_pool) for term in by_pool[0]}, sources)


def _closeness(candidate: Candidate) -> dict[int, float]:
    """Scaled to be like other signals. The first window's vector may describe the whole file, so it is left out."""
    similarities = {
        window: value for window, value in candidate.pool.similarities[candidate.position].items() if window
    }
    mean = sum(similarities.values()) / max(len(similarities), 1)
    return {window: 5 * (value - mean) for window, value in similarities.items()}


def _frame_lines(candidate: Candidate, query: Query) -> list[int]:
    snapshot = candidate.pool.scope.snapshot
    name = snapshot.paths[candidate.file].rpartition("/")[2]
    frames = [(path, line) for path, line in query.frames if line and re.split(r"[/\\]", path)[-1] == name]
    return [line for path, line in frames if candidate.file in paths_of(snapshot).mentioned(path)[0]]


def _focus(candidate: Candidate, closeness: dict[int, float], frames: Sequence[int]) -> Floats:
    snapshot = candidate.pool.scope.snapshot
    slot = snapshot.slot_of_file[candidate.file]
    first, count = int(snapshot.first_window[slot]), int(snapshot.window_counts[slot])
    focus = candidate.pool.evidence.focus[first : first + count].copy()
    for window, nearer in closeness.items():
        focus[window] += nearer / 5
    for line in frames[:3]:
        focus[window_of(line, count)] += 1
    return focus


def _windows_to_read(ranked: Sequence[Candidate], focus: Sequence[Floats], more: int) -> list[list[int]]:
    priorities = []
    for candidate, values in zip(ranked, focus, strict=True):
        values = np.minimum(values, 3)
        odds = np.exp(3 * (values - values.max()))
        # A definition runs on into the next window, or began in the one before.
        odds = odds + np.append(0, odds[:-1]) / 3 + np.append(odds[1:], 0) / 6
        priorities.append(np.log(odds / odds.sum() ** 0.5) + 0.6 * candidate.score)
    for priority, values in zip(priorities, focus, strict=True):
        priority[values.argmax()] = 1e6
    counts = list(map(len, priorities))
    chosen = np.zeros(sum(counts), bool)
    chosen[best_first(np.concatenate(priorities), len(ranked) + more)] = True
    return [np.flatnonzero(part).tolist() for part in np.split(chosen, np.cumsum(counts)[:-1])]


@dataclass(frozen=True)
class Choice:
    passage: int
    chance: float
    """That it is the passage wanted."""
    worth: float
    """That, and for a file's first passage also the chance of the file: the right file is a part of the answer."""


def passage_shares(reading: PassageTable, weights: Weights) -> Floats:
    """Each passage's share of its file. Where some hold a quoted phrase, the others have none."""
    file_has_phrase = np.bincount(reading.source_of, reading.has_phrase)[reading.source_of] > 0
    odds = np.exp(fuse(reading.signals, weights, len(reading.passages))) * (reading.has_phrase | ~file_has_phrase)
    share: Floats = odds / np.bincount(reading.source_of, odds)[reading.source_of]
    return share


def reread_signals(reading: PassageTable, first_pass: Floats, share: Floats) -> Signals:
    """For each file: its first score, and the signals of its passages, with the likelier counting most."""
    means = (np.bincount(reading.source_of, share * reading.signals[name], len(first_pass)) for name in REREAD)
    return {"first_pass": first_pass, **{name: mean.astype(float) for name, mean in zip(REREAD, means, strict=True)}}


def choose(reading: PassageTable, first_pass: Floats, model: Model, query: Query, limit: int) -> list[Choice]:
    """Best first."""
    share, new_file = passage_shares(reading, model.passages), NEW_FILE[query.kind]
    of_file = shares(fuse(reread_signals(reading, first_pass, share), model.reread, len(first_pass)))[reading.source_of]
    is_first = np.zeros(len(share), bool)
    is_first[np.lexsort((-share, reading.source_of))[np.unique(reading.source_of, return_index=True)[1]]] = True
    matches = (share > 0) & (np.maximum.reduceat(reading.relevance, reading.first_row) > 0)
    claim = of_file * (share + (NEW_FILE_IF_BROAD if query.is_broad else new_file) * is_first)
    chosen = best_first(np.where(is_first | matches, claim, -np.inf), limit).tolist()
    worth = of_file * (share + new_file * is_first) / (1 + new_file)
    return [Choice(at, float(of_file[at] * share[at]), float(worth[at])) for at in chosen]
