"""The map of a checkout: its most-used files, then its folders, opened as far as the budget allows."""

import heapq
from pathlib import Path

import numpy as np

from pgrecall.base.text import clip, cost, one_line, plural, shorten, total_cost
from pgrecall.code.folder_tree import SMALLEST_BUDGET, draw_tree
from pgrecall.code.given_paths import not_found, readings
from pgrecall.code.paths import paths_of
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.usage import usage_of
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

MOST_USED_SHARE = 0.35
NAMES_A_FILE = 4
_ASIDE_WEIGHT = 0.1
"""Tests, docs and examples are often most of the files, and seldom what a newcomer should open first."""
_LABELS = ("Most referenced:", "Layout:")


def draw_map(db: Database, checkout: Checkout, given: str, budget: int, cwd: Path | None = None) -> str:
    snapshot = snapshot_of(db, checkout)
    for folder in (candidates := [*map(snapshot.as_stored, readings(given, checkout, cwd))]):
        prefix = f"{folder}/" if folder else ""
        files = [file for file, path in enumerate(snapshot.paths) if path.startswith(prefix) or path == folder]
        if files or not folder:
            break
    else:
        folders = {path[:end] for path in snapshot.paths for end, character in enumerate(path) if character == "/"}
        raise not_found("folder", candidates[0], checkout, folders)
    if snapshot.file_at(folder) is not None:
        prefix = folder[: folder.rfind("/") + 1]

    usage = usage_of(db, checkout, snapshot)
    standing = np.where(paths_of(snapshot).is_aside, _ASIDE_WEIGHT, 1)
    uses = usage.of_file * standing
    lines = [clip(one_line(f"{prefix or checkout.project} ({plural(len(files), 'file')})"), budget // 4)]
    room = min(int(budget * MOST_USED_SHARE), budget - total_cost([*lines, *_LABELS]) - SMALLEST_BUDGET)
    most_used = []
    source = [file for file in files if standing[file] == 1] or files
    for file in heapq.nlargest(budget // 40, source, key=uses.__getitem__):
        names = ", ".join(shorten(name, 60) for name in usage.names.get(file, ())[:NAMES_A_FILE])
        line = one_line(f" {snapshot.paths[file]}: {names}".removesuffix(": "))
        if uses[file] <= 0 or (room := room - cost(line) - 1) < 0:
            break
        most_used.append(line)
    lines += [_LABELS[0], *most_used, _LABELS[1]] if most_used else []

    weights = standing + np.sqrt(uses)
    weighted = [(snapshot.paths[file].removeprefix(prefix), float(weights[file])) for file in files]
    return "\n".join(lines + draw_tree(weighted, budget - total_cost(lines)))
