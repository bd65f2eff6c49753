"""The ranker's weights. `benchmarks.quality` and `benchmarks.provider` fit them, with `--write-weights`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pgrecall.search.scoring import Weights

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
PROVIDER_FILE = Path(__file__).with_name("provider.json")
MEANING = ("similarity", "top_similarity", "first_similarity")
"""The signals that come from a file's similarities: of its nearest window, of its nearest three, and of its first."""


@cache
def _provider_trust() -> Weights:
    return dict(json.loads(PROVIDER_FILE.read_text()))


@dataclass(frozen=True)
class Model:
    """For one kind of query. A signal that has no weight does not count."""

    files: Weights
    """Of the signals that the postings and vectors give for every file."""
    passages: Weights
    """Of those that set a passage apart from the others of its file."""
    reread: Weights
    """Of a file's first score and its passages' signals, once it has been read."""
    tied: Weights = field(default_factory=dict)
    """For a last pass over the passages, if there is one, which adds their ties to the likely ones."""
    trust: Weights = field(default_factory=_provider_trust)
    """`files` is fitted to the local model. A provider's similarities count so many times as much."""


@cache
def fitted_models() -> Mapping[str, Model]:
    return {kind: Model(**stages) for kind, stages in json.loads(WEIGHTS_FILE.read_text()).items()}


def likeness() -> Model:
    """For "code like this": resemblance counts, and defining what the code uses does not. Set by hand."""
    files = {"window": 8, "file": 2, "best_name": 1, "similarity": 2, "test": -1.5, "docs": -3, "config": -2}
    return Model(files, {"text": 8, "function": 1, "imports": -2}, {"first_pass": 1})
