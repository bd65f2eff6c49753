"""Search quality through the Mistral path, beside the local model's, on the smallest repositories of the questions.

The embedder comes from the PGRECALL_EMBEDDING_ variables. --write-weights refits how far its similarities are trusted.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pgrecall.code.ranking.model import MEANING, PROVIDER_FILE, Model, fitted_models
from pgrecall.code.results import SearchRequest
from pgrecall.code.search import search_code
from pgrecall.config import Settings, load_settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import fuse

from .datasets import Case, Corpus, load_cases
from .fitting import SHRINKAGE, Sample, fit_weights
from .indexes import index_all
from .samples import Recorder
from .scoring import Shown, ndcg_by_repository
from .workspace import Workspace

SMALL = ("bats-core", "xmonad", "express", "sinatra", "zig-clap", "requests", "plug")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.provider", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds code-search/")
    parser.add_argument("--repositories", nargs="+", default=SMALL)
    parser.add_argument("--write-weights", action="store_true", help="fit on all of them and update provider.json")
    Workspace.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    cases = [c for c in load_cases(arguments.data, "questions") if c.id.rpartition("-")[0] in arguments.repositories]
    corpora = list(dict.fromkeys(case.corpus for case in cases))

    local = workspace.settings("quality")
    with connect(local) as db:
        checkouts = index_all(db, local, workspace, corpora)
        figures = {"local model": _ndcg(db, local, cases, checkouts, {})}
        bare = {corpus: replace(checkout, model=None) for corpus, checkout in checkouts.items()}
        figures["keywords alone"] = _ndcg(db, local, cases, bare, {})

    remote = replace(load_settings(), data_dir=workspace.work / "provider", database_url=None, embedder="mistral")
    with connect(remote) as db:
        checkouts = index_all(db, remote, workspace, corpora)
        plain = _trusting(dict.fromkeys(MEANING, 1.0))
        samples = [Recorder(db, remote, case, checkouts[case.corpus]).files() for case in cases]
        unseen = {c: _trusting(_fit([s for s in samples if s.repository != c.github])) for c in corpora}
        figures["provider, trusted as the local model"] = _ndcg(
            db, remote, cases, checkouts, dict.fromkeys(corpora, plain)
        )
        figures["provider, fitted without the repository"] = _ndcg(db, remote, cases, checkouts, unseen)
    for system, value in figures.items():
        print(f"NDCG@10 of {len(cases)} questions, {system:40} {value:.3f}")
    print("trust:", trust := _fit(samples))
    if arguments.write_weights:
        PROVIDER_FILE.write_text(json.dumps(trust, indent=2) + "\n")


def _trusting(trust: Mapping[str, float]) -> dict[str, Model]:
    return {kind: replace(model, trust=trust) for kind, model in fitted_models().items()}


def _fit(samples: Sequence[Sample]) -> dict[str, float]:
    """What to multiply each similarity's weight by, with all the other weights as they are."""

    def weighed(sample: Sample) -> Sample:
        weights = fitted_models()[sample.kind].files
        signals = {name: weights[name] * sample.signals[name] for name in MEANING}
        others = {name: values for name, values in sample.signals.items() if name not in MEANING}
        return replace(sample, signals=signals | {"others": fuse(others, weights, len(sample.targets))})

    names, bounds = [*MEANING, "others"], [(0.0, None)] * len(MEANING)
    fitted = fit_weights(
        [weighed(s) for s in samples if s.targets.any()], names, np.ones(4), SHRINKAGE, [*bounds, (0.1, None)]
    )
    return dict(zip(MEANING, np.round(fitted[:-1] / fitted[-1], 2).tolist(), strict=True))


def _ndcg(
    db: Database,
    settings: Settings,
    cases: Sequence[Case],
    checkouts: Mapping[Corpus, Checkout],
    models: Mapping[Corpus, Mapping[str, Model]],
) -> float:
    answers = {}
    for case in cases:
        asked, corpus = SearchRequest(case.query), case.corpus
        results = search_code(db, settings, [checkouts[corpus]], asked, models=models.get(corpus))
        answers[case] = [Shown(corpus.prefix + hit.path, hit.start_line, hit.text) for hit in results.hits]
    return ndcg_by_repository(cases, answers)


if __name__ == "__main__":
    main()
