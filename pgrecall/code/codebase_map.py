"""The map of a checkout: its most-used files, then its folders, opened as far as the budget allows."""

import heapq
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pgrecall.base.text import clip, cost, one_line, plural, shorten, total_cost
from pgrecall.code.graph.loading import graph_of
from pgrecall.code.graph.popularity import popularity_of
from pgrecall.code.paths import not_found, paths_of, readings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

MOST_USED_SHARE = 0.35
NAMES_A_FILE = 4
_ASIDE_WEIGHT = 0.1
"""Tests, docs and examples are often most of the files, and seldom what a newcomer should open first."""
_LABELS = ("Most referenced:", "Layout:")
FOLDED = "Folded to fit. Open a folder by giving its path."
_ROOM_FOR_COUNTS = len(": , +999,999 files, +99,999 folders")
SMALLEST_BUDGET = total_cost([FOLDED, "./"]) + _ROOM_FOR_COUNTS


def draw_map(db: Database, checkout: Checkout, given: str, budget: int, cwd: Path | None = None) -> str:
    graph = graph_of(db, checkout)
    snapshot = graph.snapshot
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

    popularity = popularity_of(graph)
    standing = np.where(paths_of(snapshot).is_aside, _ASIDE_WEIGHT, 1)
    uses = popularity.of_file * standing
    lines = [clip(one_line(f"{prefix or checkout.project} ({plural(len(files), 'file')})"), budget // 4)]
    room = min(int(budget * MOST_USED_SHARE), budget - total_cost([*lines, *_LABELS]) - SMALLEST_BUDGET)
    most_used = []
    source = [file for file in files if standing[file] == 1] or files
    for file in heapq.nlargest(budget // 40, source, key=uses.__getitem__):
        names = ", ".join(shorten(name, 60) for name in popularity.names.get(file, ())[:NAMES_A_FILE])
        line = one_line(f" {snapshot.paths[file]}: {names}".removesuffix(": "))
        if uses[file] <= 0 or (room := room - cost(line) - 1) < 0:
            break
        most_used.append(line)
    lines += [_LABELS[0], *most_used, _LABELS[1]] if most_used else []

    weights = standing + np.sqrt(uses)
    weighted = [(snapshot.paths[file].removeprefix(prefix), float(weights[file])) for file in files]
    return "\n".join(lines + draw_tree(weighted, budget - total_cost(lines)))


@dataclass(eq=False)
class _Node:
    name: str
    weight: float = 0
    files: int = 0
    children: dict[str, "_Node"] = field(default_factory=dict)
    shown: bool = False


def draw_tree(files: list[tuple[str, float]], budget: int) -> list[str]:
    """`files` pairs each path with its weight. The lines fit any budget from SMALLEST_BUDGET up."""
    # Folding sets room aside for counts that a whole tree doesn't need.
    if len(files) < budget // 3:
        _unfold(whole := _tree(files), sys.maxsize)
        if total_cost(lines := [*_lines(whole, 0)]) <= budget:
            return lines
    _unfold(root := _tree(files), budget - total_cost([FOLDED]))
    return [*_lines(root, 0), FOLDED]


def _tree(files: list[tuple[str, float]]) -> _Node:
    root = _Node("./", shown=True)
    for path, weight in files:
        *folders, name = one_line(path).split("/")
        node = root
        # Rendering recurses, so what lies deeper than any real layout is kept as one name.
        for part in [*(f"{folder}/" for folder in folders[:40]), "/".join([*folders[40:], name])]:
            node = node.children.get(part) or node.children.setdefault(part, _Node(part))
            node.weight += weight
            node.files += 1
    return root


def _unfold(root: _Node, room: int) -> None:
    """Show the weightiest nodes that fit, the top level first."""
    room -= cost(root.name) + _ROOM_FOR_COUNTS + 1
    # A wide top level may take half the room; the rest of it competes by weight.
    top_level = sorted(root.children.values(), key=lambda node: -node.weight)
    privileged = set(top_level[: room // 2 // (_ROOM_FOR_COUNTS + 10)])
    queue = [(node not in privileged, -node.weight, order, 1, node, root) for order, node in enumerate(top_level)]
    order = len(queue)
    opened = {root}
    while queue:
        _, _, _, depth, node, parent = heapq.heappop(queue)
        while len(node.children) == 1 and (only := next(iter(node.children.values()))).children:
            node.name, node.children = node.name + only.name, only.children
        price = cost(_heading(node, depth)) + 1 if node.children else cost(node.name) + 2
        price += 0 if parent in opened else _ROOM_FOR_COUNTS
        if price > room:
            continue
        room -= price
        node.shown = True
        opened.add(parent)
        for child in node.children.values():
            heapq.heappush(queue, (True, -child.weight, order := order + 1, depth + 1, child, node))


def _heading(folder: _Node, depth: int) -> str:
    return f"{' ' * (depth - 1)}{folder.name} ({folder.files:,})" if depth else folder.name


def _lines(folder: _Node, depth: int) -> Iterator[str]:
    children = sorted(folder.children.values(), key=lambda node: (-node.weight, node.name))
    entries = [node.name for node in children if node.shown and not node.children]
    if depth == 0 or any(node.shown for node in children):
        for noun, is_folder in (("file", False), ("folder", True)):
            if hidden := sum(not node.shown and bool(node.children) == is_folder for node in children):
                entries.append(f"+{plural(hidden, noun)}")
    if entries or depth:
        yield _heading(folder, depth) + (f": {', '.join(entries)}" if entries else "")
    for node in children:
        if node.shown and node.children:
            yield from _lines(node, depth + 1)
