"""The signals of a file that no query's words change: its role, size and place, and how much it is used."""

import re

import numpy as np

from pgrecall.code import fields
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Postings, Snapshot
from pgrecall.db.database import Database
from pgrecall.search.scoring import Floats
from pgrecall.search.terms import term_id

ASKABLE = ("test", "docs", "config")
_CHANGELOG = re.compile(r"(?:^|/)(?:change|history|news|release[-_ ]?notes|releases/|whats_?new)", re.IGNORECASE)


class Priors:
    def __init__(self, db: Database, snapshot: Snapshot) -> None:
        paths = self._paths = paths_of(snapshot)
        own = np.unique(paths.module_of[~paths.is_aside])
        used_as = {
            fields.IMPORT: [paths.module_terms[module] for module in own.tolist()],
            fields.REFERENCE: [paths.modules[module] for module in own.tolist()],
        }
        terms = (term_id(field, name) for field, names in used_as.items() for name in names)
        postings = Postings(db, snapshot, terms, keep=False)
        imports, references = (postings.matches(field, names) for field, names in used_as.items())
        importers, referrers = (np.bincount(own[e.term], minlength=len(paths.modules)) for e in (imports, references))
        is_source = np.zeros(snapshot.slots, bool)
        is_source[snapshot.slot_of_file[~paths.is_aside]] = True
        by_source = imports.where(is_source[imports.slot])
        self._imported, self._importer = own[by_source.term], by_source.slot
        self._surprise = 1 / np.log(importers + 3)

        namesakes = np.bincount(paths.module_of, minlength=len(paths.modules))
        users = np.maximum(importers, referrers) / np.maximum(namesakes, 1)
        signals = _place_signals(snapshot, np.log1p(users)[paths.module_of] / 3 * ~paths.is_aside)
        # Config, docs and tests define few names and nothing imports them, so they need evidence of their own.
        signals |= paths.roles | {
            f"{way}_{role}": paths.roles[role] for way in ("asks_for", "hints_at") for role in ASKABLE
        }
        signals["hints_at_manifest"] = paths.is_manifest
        self.names, self.values = [*signals], np.array([*signals.values()], np.float32)
        """A row for each signal, and a column for each file."""

    def applying(self, query: Query) -> Floats:
        """For each signal, 1 if it counts for this query."""
        wanted = {f"asks_for_{role}" for role in query.asks_for}
        wanted |= {f"hints_at_{role}" for role in query.hints_at - query.asks_for}
        # No labelled question asks for an example, so that only lifts its penalty.
        lifted = {"example"} & query.asks_for
        if query.asks_for and "config" not in query.asks_for:
            lifted |= {"root_config"}
        counts = (name in wanted if name.startswith(("asks_", "hints_")) else name not in lifted for name in self.names)
        return np.fromiter(counts, float)

    def imported_by(self, matching: Floats) -> Floats:
        """For each file, how well the source files match that import it. `matching` is by slot."""
        pull = np.bincount(self._imported, matching[self._importer], len(self._surprise))
        by_file: Floats = (np.log1p(pull) * self._surprise)[self._paths.module_of] * ~self._paths.is_aside
        return by_file


def priors_of(db: Database, snapshot: Snapshot) -> Priors:
    return snapshot.derived("file priors", lambda: Priors(db, snapshot))


def _place_signals(snapshot: Snapshot, popularity: Floats) -> dict[str, "np.typing.NDArray[np.generic]"]:
    paths = paths_of(snapshot)
    _, package_of_folder = np.unique([folder.partition("/")[0] for folder in paths.folders], return_inverse=True)
    package = package_of_folder[paths.folder_of]
    source_files, source_lines = np.bincount(package, ~paths.is_aside), snapshot.lines * ~paths.is_aside
    depths = [0 if not folder else 0.5 if folder[0] == "." else folder.count("/") + 1 for folder in paths.folders]
    depth, size = np.array(depths, float)[paths.folder_of], np.log1p(snapshot.lines) / 5
    _, language = np.unique(snapshot.languages, return_inverse=True)
    of_language = np.bincount(language, source_lines)[language] / max(source_lines.sum(), 1)
    is_changelog = paths.roles["docs"].copy()
    is_changelog[is_changelog] = [
        bool(_CHANGELOG.search(snapshot.paths[f])) for f in np.flatnonzero(is_changelog).tolist()
    ]
    return {
        "popularity": popularity,
        # A repository's core is the top-level folder whose files are used most.
        "package_popularity": (np.bincount(package, popularity) / np.maximum(source_files, 1))[package],
        "main_language": np.sqrt(of_language) * ~paths.is_aside,
        "size": size,
        "aside_size": size * paths.is_aside,
        # The config and docs that speak for the whole project are at its root.
        "root_config": paths.roles["config"] / (1 + depth),
        "root_docs": paths.roles["docs"] / (1 + depth),
        "depth": depth / 3,
        "changelog": is_changelog,
    }
