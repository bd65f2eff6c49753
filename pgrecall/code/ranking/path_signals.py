"""Signals from a file's path: the query's words in it, and mentions of it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pgrecall.code.paths import Paths
from pgrecall.code.ranking.query import Query
from pgrecall.search.scoring import Floats, Integers, Signals, idf
from pgrecall.search.terms import stem

_SHORTEST_PART = 3
_CACHED_WORDS = 2_000


class _Places(NamedTuple):
    """The files that have a term."""

    in_name: Integers
    as_name: Integers
    in_path: Integers
    rarity: float


class PathWords:
    """Of one file list. What it finds for a word is kept, since queries repeat their words."""

    def __init__(self, paths: Paths) -> None:
        self._paths, self._files = paths, len(paths.module_of)
        self._name_lengths = paths.module_lengths[paths.module_of]
        self._places = lru_cache(_CACHED_WORDS)(self._find_places)
        self._partial = lru_cache(_CACHED_WORDS)(self._find_partial)

    def signals(self, query: Query, weights: dict[str, float]) -> Signals:
        in_path, in_name, in_title, named_words, is_whole, early, partial = np.zeros((7, self._files))
        total = title_total = 0.0
        order = 0
        for term, weight in weights.items():
            named, whole, placed, rarity = self._places(term)
            order += weight > 0
            total += weight * rarity
            title_total += rarity * (term in query.title_terms)
            if len(whole):
                is_whole[whole] = 1
                if term in query.whole_terms or term in query.compounds:
                    named_words[whole] = np.inf
            if weight and len(named):
                named_words[named] += min(weight, 1)
                in_name[named] += weight * rarity
                # A query names its subject first, and then says what about it.
                early[named] = np.maximum(early[named], min(weight, 1) / order)
            if weight and len(placed):
                in_path[placed] += weight * rarity
                if query.kind == "issue" and term in query.title_terms:
                    in_title[placed] += rarity
        for files, shares in map(self._partial, sorted(query.title_pieces)):
            partial[files] += shares

        name_share = np.minimum(named_words / self._name_lengths, 1)
        signals = {
            "path": in_path / (total or 1),
            "file_name_early": early * name_share,
            "file_name_fit": name_share * in_name / (total or 1),
            "file_name_whole": is_whole,
            "file_name_partial": np.minimum(partial / self._name_lengths, 1),
        }
        return signals | {"title_path": in_title / (title_total or 1)} if query.kind == "issue" else signals

    def named_by(self, term: str) -> Integers:
        """The files whose whole name it is."""
        return self._places(term).as_name

    def _find_places(self, term: str) -> _Places:
        paths = self._paths
        named = _members(paths.modules_by_term.get(term), paths.module_of)
        in_folder = _members(paths.folders_by_term.get(term), paths.folder_of)
        placed = np.union1d(named, in_folder) if len(in_folder) else named
        whole = _members(paths.modules_by_whole_term.get(term), paths.module_of)
        return _Places(named, whole, placed, float(idf(np.array(len(placed)), self._files)))

    def _find_partial(self, word: str) -> tuple[Integers, Floats]:
        """File names abbreviate (`conn` for connection) and run words together (`cookiejar`)."""
        paths, root = self._paths, stem(word)
        shortened = [word[:end] for end in range(_SHORTEST_PART, len(word))]
        longer = paths.pieces_containing(root) if min(len(root), len(word)) >= _SHORTEST_PART else []
        longer = [
            piece for piece in longer if len(root) > _SHORTEST_PART or piece.startswith(root) or piece.endswith(word)
        ]
        share = np.zeros(len(paths.modules))
        for piece in (*shortened, *longer):
            if (modules := paths.modules_by_piece.get(piece)) and stem(piece) != root:
                share[modules] = np.maximum(share[modules], min(len(root) / len(piece), 1))
        files = np.flatnonzero((share > 0)[paths.module_of])
        return files, share[paths.module_of[files]]


def _members(groups: list[int] | None, group_of: Integers) -> Integers:
    if not groups:
        return np.zeros(0, np.intp)
    is_wanted = np.zeros(len(group_of), bool)
    is_wanted[groups] = True
    return np.flatnonzero(is_wanted[group_of])


def mention_signals(paths: Paths, query: Query) -> Signals:
    named = np.zeros(len(paths.module_of))
    for mention in query.paths:
        files, has_extension = paths.mentioned(mention)
        if has_extension:
            named[files] = np.maximum(named[files], 1 / len(files))
    in_trace = np.zeros(len(paths.module_of))
    frames = [files for path, _ in query.frames if (files := paths.mentioned(path)[0])]
    for depth, files in enumerate(frames, 1):
        in_trace[files] = np.maximum(in_trace[files], 1 / depth / len(files))
    return {"mentioned": named / np.sqrt(max(named.sum(), 1)), "stack_frame": in_trace}
