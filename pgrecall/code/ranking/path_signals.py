"""Signals from a file's place: the query's words in its path, mentions of it, its size, and how much it is used."""

import re

import numpy as np

from pgrecall.code import fields
from pgrecall.code.paths import Paths, paths_of
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Postings, Snapshot
from pgrecall.db.database import Database
from pgrecall.search.scoring import Floats, Signals, idf
from pgrecall.search.terms import stem, term_id

_SHORTEST_PART = 3
_CHANGELOG = re.compile(r"(?:^|/)(?:change|history|news|release[-_ ]?notes|releases/|whats_?new)", re.IGNORECASE)


def path_signals(paths: Paths, query: Query, weights: dict[str, float]) -> Signals:
    files = len(paths.module_of)
    in_path, in_name, in_title = np.zeros(files), np.zeros(files), np.zeros(files)
    named_words, is_whole = np.zeros(len(paths.modules)), np.zeros(len(paths.modules))
    total = title_total = 0.0
    early, order = np.zeros(files), 0
    for term, weight in weights.items():
        modules, folders = paths.modules_by_term.get(term, []), paths.folders_by_term.get(term, [])
        whole = paths.modules_by_whole_term.get(term, [])
        is_whole[whole] = 1
        if term in query.whole_terms or term in query.compounds:
            named_words[whole] = np.inf
        named_words[modules] += min(weight, 1)
        if not weight:
            continue
        named = _flags(modules, len(paths.modules))[paths.module_of]
        placed = np.flatnonzero(named | _flags(folders, len(paths.folders))[paths.folder_of])
        rarity = float(idf(np.array(len(placed)), files))
        total += weight * rarity
        in_path[placed] += weight * rarity
        in_name[named] += weight * rarity
        # A query names its subject first, and then says what about it.
        order += 1
        early[named] = np.maximum(early[named], min(weight, 1) / order)
        if term in query.title_terms:
            title_total += rarity
            in_title[placed] += rarity

    name_share = np.minimum(named_words / paths.module_lengths, 1)[paths.module_of]
    signals = {
        "path": in_path / (total or 1),
        "file_name_share": name_share,
        "file_name_early": early * name_share,
        "file_name_fit": name_share * in_name / (total or 1),
        "file_name_whole": is_whole[paths.module_of],
        "file_name_partial": _partial_names(paths, query)[paths.module_of],
    }
    return signals | {"title_path": in_title / (title_total or 1)} if query.kind == "issue" else signals


def _partial_names(paths: Paths, query: Query) -> Floats:
    """File names abbreviate (`conn` for connection) and run words together (`cookiejar`)."""
    shares = np.zeros(len(paths.modules))
    for word in query.title_pieces:
        root = stem(word)
        if len(word) < _SHORTEST_PART:
            continue
        shortened = [word[:end] for end in range(_SHORTEST_PART, len(word))]
        longer = paths.pieces_containing(root) if len(root) >= _SHORTEST_PART else []
        longer = [
            piece for piece in longer if len(root) > _SHORTEST_PART or piece.startswith(root) or piece.endswith(word)
        ]
        share = np.zeros(len(paths.modules))
        for piece in (*shortened, *longer):
            if (modules := paths.modules_by_piece.get(piece)) and stem(piece) != root:
                share[modules] = np.maximum(share[modules], min(len(root) / len(piece), 1))
        shares += share
    return np.minimum(shares / paths.module_lengths, 1)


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


def _flags(positions: list[int], size: int) -> "np.typing.NDArray[np.bool_]":
    flags = np.zeros(size, bool)
    flags[positions] = True
    return flags


def priors_of(db: Database, snapshot: Snapshot) -> Signals:
    """The signals that no query changes."""
    return snapshot.derived("priors", lambda: _measure_priors(db, snapshot))


def _measure_priors(db: Database, snapshot: Snapshot) -> Signals:
    paths = paths_of(snapshot)
    own = sorted(set(paths.module_of[~paths.is_aside].tolist()))
    used_as = {fields.IMPORT: [paths.module_terms[m] for m in own], fields.REFERENCE: [paths.modules[m] for m in own]}
    postings = Postings(db, snapshot, (term_id(f, name) for f, names in used_as.items() for name in names), keep=False)
    users = np.zeros(len(paths.modules))
    for field, names in used_as.items():
        counts = np.bincount(postings.matches(field, names).term, minlength=len(own))
        users[own] = np.maximum(users[own], counts)
    namesakes = np.bincount(paths.module_of, minlength=len(paths.modules))
    popularity = np.log1p(users / np.maximum(namesakes, 1))[paths.module_of] / 3 * ~paths.is_aside

    _, package_of_folder = np.unique([folder.partition("/")[0] for folder in paths.folders], return_inverse=True)
    package = package_of_folder[paths.folder_of]
    source_files = np.bincount(package, ~paths.is_aside)
    depths = [0 if not folder else 0.5 if folder[0] == "." else folder.count("/") + 1 for folder in paths.folders]
    nearness_to_root = 1 / (1 + np.array(depths, float)[paths.folder_of])

    return {
        "popularity": popularity,
        # A repository's core is the top-level folder whose files are used most.
        "package_popularity": (np.bincount(package, popularity) / np.maximum(source_files, 1))[package],
        "size": np.log1p(snapshot.lines) / 5,
        "aside_size": np.log1p(snapshot.lines) / 5 * paths.is_aside,
        # The config and docs that speak for the whole project are at its root.
        "root_config": paths.roles["config"] * nearness_to_root,
        "root_docs": paths.roles["docs"] * nearness_to_root,
        "depth": np.array(depths, float)[paths.folder_of] / 3,
        "changelog": np.array([bool(_CHANGELOG.search(path)) for path in snapshot.paths]) * paths.roles["docs"] * 1.0,
    }
