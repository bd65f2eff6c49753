"""The signals of each query's candidates, recorded from the product's own ranking stage."""

import pickle
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

import pgrecall.code
from pgrecall.code.ranking.files import final_signals, gather
from pgrecall.code.ranking.query import parse_query
from pgrecall.code.ranking.query_vector import QueryVectors
from pgrecall.code.results import SearchRequest
from pgrecall.code.search import build_scopes
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

from .datasets import Case, Corpus
from .fitting import PENALTIES, Sample

CANDIDATES = 80
# The pool is chosen with equal weights, so that nothing fitted earlier leaks into a fold.
_NEUTRAL: dict[str, float] = defaultdict(lambda: 1.0, dict.fromkeys(PENALTIES, -1.0))
_SOURCES = ("evidence", "path_evidence", "paths", "priors", "query", "ranking", "snapshot")


def record_samples(
    db: Database, settings: Settings, cases: Sequence[Case], checkouts: Mapping[Corpus, Checkout]
) -> list[Sample]:
    """Kept beside the database until the ranking code changes."""
    code = [Path(pgrecall.code.__file__).with_name(f"{name}.py").read_text() for name in _SOURCES]
    kept = settings.data_dir / f"samples-{sha256(repr((code, cases)).encode()).hexdigest()[:16]}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps([_record(db, settings, case, checkouts[case.corpus]) for case in cases]))
    samples: list[Sample] = pickle.loads(kept.read_bytes())
    return samples


def _record(db: Database, settings: Settings, case: Case, checkout: Checkout) -> Sample:
    query = parse_query(case.query)
    with QueryVectors(settings, query.text) as vectors:
        (scope,) = build_scopes(db, [checkout], SearchRequest(case.query), vectors, None)
        pool = gather(db, scope, query, _NEUTRAL, CANDIDATES)
    (signals,) = final_signals([pool])
    wanted = {target.path for target in case.targets}
    targets = np.array([case.corpus.prefix + scope.snapshot.paths[file] in wanted for file in pool.files]) / len(wanted)
    # The bonus for a role that the query asks for is not fitted, so such a query can't be learned from.
    is_learnable = not signals.pop("asked_for").any()
    return Sample(case.set, case.corpus.github, query.kind, signals, targets * is_learnable)
