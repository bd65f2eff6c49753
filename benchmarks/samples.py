"""The signals of each query's files and passages, recorded from the product's own ranking stages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from pgrecall.code.ranking.files import POOL, Pool, final_signals, gather, rank
from pgrecall.code.ranking.model import Model, fitted_models
from pgrecall.code.ranking.passage_signals import PassageTable
from pgrecall.code.ranking.query import Query, parse_query
from pgrecall.code.ranking.query_vector import QueryVectors
from pgrecall.code.ranking.ranker import FILES_READ, first_chances, passage_shares, read_files, reread_signals
from pgrecall.code.ranking.ties import tie_signals
from pgrecall.code.results import SearchRequest
from pgrecall.code.search import build_scopes
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Floats, Signals, Weights

from .datasets import Case, Target
from .fitting import PENALTIES, Array, Sample
from .workspace import git

CANDIDATES = 50
_SHORTEST_TELLING_LINE = 20


def _neutral(name: str) -> float:
    """The pool to fit on is chosen with plain weights, so that nothing fitted earlier leaks into a fold."""
    return -1 if name in PENALTIES else 3 if name.startswith("asks_for") else name != "aside_coverage"


def weights_for(case: Case, weights: Weights) -> Weights:
    """A commit's subject would find its own commit."""
    return {name: weight for name, weight in weights.items() if (case.set, name) != ("commits", "history")}


@dataclass(frozen=True)
class Recorder:
    db: Database
    settings: Settings
    case: Case
    checkout: Checkout

    def files(self) -> Sample:
        query = parse_query(self.case.query)
        pool = self._pool(query, {name: _neutral(name) for name in fitted_models()["issue"].files}, CANDIDATES)
        (signals,) = final_signals([pool], {})
        paths = [pool.scope.snapshot.paths[file] for file in pool.files]
        # A commit is labelled with its source files alone, even if its subject is about docs or tests.
        targets = _file_targets(self.case, paths) * (not (self.case.set == "commits" and query.asks_for))
        return Sample(self.case.set, self.case.corpus.github, query.kind, signals, targets)

    def reading(self, weights: Weights) -> "Read | None":
        query = parse_query(self.case.query)
        leaders, reading = read_files(
            self.db, rank([self._pool(query, weights, POOL)], weights, {})[: FILES_READ[query.kind]], query
        )
        return Read(self.case, query, reading, np.array([leader.score for leader in leaders])) if reading else None

    def _pool(self, query: Query, weights: Weights, size: int) -> Pool:
        vectors = QueryVectors(self.settings, query.text)
        (scope,) = build_scopes(self.db, [self.checkout], SearchRequest(self.case.query), vectors, None)
        return gather(self.db, scope, query, weights_for(self.case, weights), size)


@dataclass(frozen=True)
class Read:
    case: Case
    query: Query
    reading: PassageTable
    first_pass: Floats

    def passage_samples(self, ties: Signals | None = None) -> list[Sample]:
        """One for each target file that was read, with the passages that hold its labelled lines as the targets."""
        case, reading, samples = self.case, self.reading, []
        targets, every = {target.path: target for target in case.targets}, reading.signals | (ties or {})
        for position, source in enumerate(reading.sources):
            if (target := targets.get(case.corpus.prefix + source.path)) is None:
                continue
            spans = target.functions or target.lines
            if self.query.kind == "symbol" and self.query.names:
                named = (s for s in source.file.symbols if s and s.name == self.query.names[-1].text)
                spans = tuple((symbol.start_line, symbol.start_line) for symbol in named)
            wanted = np.zeros(len(source.file.symbols))
            for first, last in spans:
                held = np.bincount(source.file.passage_of_row[max(first - 1, 0) : last] + 1, minlength=len(wanted) + 1)[
                    1:
                ]
                wanted += held / (held.sum() or 1) / len(spans) / len(targets)
            signals = {name: values[reading.source_of == position] for name, values in every.items()}
            samples.append(Sample(case.set, case.corpus.github, self.query.kind, signals, wanted))
        return samples

    def reread_sample(self, passage_weights: Weights) -> Sample:
        signals = reread_signals(
            self.reading, self.first_pass, passage_shares(self.reading, self.reading.signals, passage_weights)
        )
        targets = _file_targets(self.case, [source.path for source in self.reading.sources])
        return Sample(self.case.set, self.case.corpus.github, self.query.kind, signals, targets)

    def tied_samples(self, model: Model) -> list[Sample]:
        share, by_file = first_chances(self.reading, self.first_pass, model)
        return self.passage_samples(tie_signals(self.reading, share, by_file[self.reading.source_of]))


def _file_targets(case: Case, paths: Sequence[str]) -> Array:
    wanted = {target.path for target in case.targets}
    return np.array([(case.corpus.prefix + path in wanted) / len(wanted) for path in paths], float)


def with_added_lines(case: Case, clone: Path) -> Case:
    """A commit's subject, labelled with the lines that it added and that are still there, each only once."""
    revision = case.corpus.revision
    commit = next((line[:40] for line in _subjects(clone, revision) if case.query in line), None)
    if commit is None:
        return case

    def labelled(target: Target) -> Target:
        patch = git(clone, "show", "--format=", "--unified=0", commit, "--", target.path).split("\n")
        added = {line[1:].strip() for line in patch if line.startswith("+")}
        lines = [line.strip() for line in git(clone, "grep", "-h", "-n", "", revision, "--", target.path).split("\n")]
        texts = [line.partition(":")[2].strip() for line in lines]
        counts = Counter(texts)
        kept = (
            n
            for n, text in enumerate(texts, 1)
            if text in added and counts[text] == 1 and len(text) >= _SHORTEST_TELLING_LINE
        )
        return replace(target, lines=tuple((number, number) for number in kept))

    return replace(case, targets=tuple(map(labelled, case.targets)))


@cache
def _subjects(clone: Path, revision: str) -> list[str]:
    return git(clone, "log", "--no-merges", "--max-count=5000", "--format=%H %s", revision).split("\n")
