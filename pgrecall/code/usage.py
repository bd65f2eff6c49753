"""How much the rest of a checkout uses each file and each public name. References match by name, so it is a guide."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from pgrecall.code.paths import paths_of
from pgrecall.code.snapshot import Snapshot
from pgrecall.code.symbols import TYPE_KINDS
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.bm25 import Floats


@dataclass(frozen=True)
class Usage:
    of_file: Floats
    """Roughly, how many files use it."""
    names: dict[int, list[str]]
    """Each file's used names, most used first."""


def usage_of(db: Database, checkout: Checkout, snapshot: Snapshot) -> Usage:
    return snapshot.derived(Usage, lambda: _measure(db, checkout, snapshot))


def _measure(db: Database, checkout: Checkout, snapshot: Snapshot) -> Usage:
    name_uses, import_counts = db.batch(
        [("browse.name_uses", {**checkout.keys, "type_kinds": [*TYPE_KINDS]}), ("browse.import_counts", checkout.keys)]
    )
    paths = paths_of(snapshot)
    file_of_content = dict(
        zip(snapshot.content_ids[snapshot.slot_of_file].tolist(), range(len(snapshot.paths)), strict=True)
    )
    by_import = np.zeros(len(snapshot.paths))
    imported_names: dict[str, int] = defaultdict(int)
    for imported, count in import_counts:
        files = paths.imported(imported)
        by_import[files] += count / max(len(files), 1)
        imported_names[imported.rpartition(".")[2]] += count

    uses: dict[int, dict[str, float]] = defaultdict(dict)
    for name, count, other_definitions, contents in name_uses:
        files = [file_of_content[content] for content in set(contents) if content in file_of_content]
        # Tests redefine names as stand-ins, and nothing else refers to those.
        files = [file for file in files if not paths.is_aside[file]] or files
        # A plain word such as `get` or `join` is mostly some other type's method.
        if name.isalpha() and name.islower():
            count = min(count, imported_names[name] + 1)
        for file in files:
            uses[file][name] = count / (len(files) + other_definitions / 2)

    by_name = np.zeros(len(snapshot.paths))
    for file, counts in uses.items():
        by_name[file] = float(np.linalg.norm([*counts.values()]))
    names = {file: sorted(counts, key=lambda name: (-counts[name], name)) for file, counts in uses.items()}
    return Usage(np.maximum(by_name, by_import / 2), names)
