"""Memory on labelled data: LoCoMo's turns as memories, sentence pairs, and facts that have changed."""

import argparse
import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import count, takewhile
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from pgrecall.memory.index import search
from pgrecall.memory.index.vectors import Patience
from pgrecall.memory.records import MemoryRequest, utc_now
from pgrecall.memory.saving import MemoryDraft, Saved, save_memory
from pgrecall.projects.context import Context
from pgrecall.search.scoring import Weights

from .fitting import SHRINKAGE, Bound, Sample, fit_weights
from .product import Product, fresh_product
from .workspace import Workspace

HITS = 10
BOUNDS: dict[str, Bound] = {"keywords": (4, None), "context": (0, 3)}
"""Unbounded, a chat favours the turn beside the match over the match. Real memories follow each other less closely."""
_PATIENT = Patience(3_600, may_download=True)


class Store:
    """One project, reached as the tools reach it."""

    def __init__(self, product: Product, name: str) -> None:
        self._product, self._name = product, name

    def context(self, days_ago: float = 0) -> Context:
        settings = self._product.settings
        return Context(self._product.db, settings, settings.data_dir, self._name, now=utc_now() - timedelta(days_ago))

    def save(self, text: str, days_ago: float = 0) -> Saved:
        return save_memory(self.context(days_ago), MemoryDraft(text))

    def search(self, query: str, weights: Weights = search.WEIGHTS) -> list[str]:
        return [
            hit.memory.id
            for hit in search.search_memories(self.context(), MemoryRequest(query, HITS), _PATIENT, weights)
        ]


def locomo(product: Product, data: Path) -> dict[str, object]:
    asked, samples = [], []
    for item in (item for file in sorted(data.glob("*.json")) for item in json.loads(file.read_bytes())):
        store, talk = Store(product, item["sample_id"]), item["conversation"]
        turns = (
            turn for name in takewhile(talk.__contains__, (f"session_{n}" for n in count(1))) for turn in talk[name]
        )
        ids = {turn["dia_id"]: store.save(f"{turn['speaker']}: {turn['text']}").memory.id for turn in turns}
        for entry in item["qa"]:
            if entry["category"] <= 4 and (evidence := {ids[label] for label in entry["evidence"] if label in ids}):
                asked.append((item["sample_id"], store, entry["question"], evidence))
                samples.append(_sample(item["sample_id"], store, entry["question"], evidence))

    def recall(weights_by_name: dict[str, Weights]) -> float:
        return mean(
            len(wanted & {*store.search(text, weights_by_name[name])}) / len(wanted)
            for name, store, text, wanted in asked
        )

    names = {name for name, *_ in asked}
    return {
        "questions": len(asked),
        "weights fitted on all": _fit(samples),
        "recall@10, cross-validated": recall(
            {name: _fit([s for s in samples if s.repository != name]) for name in names}
        ),
        "recall@10, shipped weights": recall(dict.fromkeys(names, search.WEIGHTS)),
    }


def _sample(name: str, store: Store, question: str, evidence: set[str]) -> Sample:
    context = store.context()
    pool = search.gather(context, MemoryRequest(question, HITS), _PATIENT)
    memories = pool.documents.fetch(context.db, pool.positions)
    targets = np.array([memories[position].id in evidence for position in pool.positions.tolist()]) / len(evidence)
    return Sample("questions", name, "question", pool.signals, targets)


def _fit(samples: Sequence[Sample]) -> Weights:
    """Scaled so that the keywords' weight is 1."""
    names, useful = list(search.WEIGHTS), [sample for sample in samples if sample.targets.any()]
    weights = fit_weights(
        useful, names, np.zeros(len(names)), SHRINKAGE / 10, [BOUNDS.get(n, (0, None)) for n in names]
    )
    return dict(zip(names, np.round(weights / weights[0], 2).tolist(), strict=True))


def pairs(product: Product, data: Path) -> dict[str, object]:
    """Each pair is saved into a project of its own, which a rollback then removes."""
    connection, store = product.db.connection, Store(product, "pairs")
    store.context().ensure_project()

    def second_of(first: str, second: str) -> Saved:
        with connection.transaction(force_rollback=True):
            store.save(first, days_ago=1)
            return store.save(second)

    def duplicates(saves: Sequence[Saved]) -> str:
        return _share([save.outcome == "strengthened" or bool(save.duplicates) for save in saves])

    rows = list(_lines(data / "semantoneg.jsonl"))
    opposed = [second_of(*pair) for pair in {(row["input"], text): 0 for row in rows for text in row["sentences"][:2]}]
    with next(data.glob("stsb-*.csv")).open(encoding="utf-8") as file:
        scored = [(first, second, float(score)) for first, second, score in csv.reader(file)]
    different = [second_of(first, second) for first, second, score in scored if score <= 3]
    return {
        "antonyms and negations taken for duplicates": duplicates(opposed),
        "antonyms and negations reported as conflicts": _share([bool(save.conflicts) for save in opposed]),
        "STS <= 3 taken for duplicates": duplicates(different),
        "STS <= 3 reported as conflicts": _share([bool(save.conflicts) for save in different]),
        "STS >= 4.5 strengthened or offered": duplicates([second_of(*pair) for *pair, score in scored if score >= 4.5]),
    }


def staleness(product: Product, data: Path) -> dict[str, object]:
    """All the scenarios of a file share one project, so each is the others' noise."""
    changed = [(s["versions"][-1], s["versions"][:-1], s["probes"]) for s in _lines(data / "staleness.jsonl")]
    lasting = [(s["correct"], s["traps"], s["probes"]) for s in _lines(data / "recency_trap.jsonl")]
    figures: dict[str, object] = {}
    for name, scenarios in {"the newest fact wins": changed, "the old but true fact wins": lasting}.items():
        store, wins = Store(product, name), []
        facts = sorted(
            (fact for right, wrong, _ in scenarios for fact in (right, *wrong)), key=lambda f: -f["age_days"]
        )
        ids = {fact["content"]: store.save(fact["content"], fact["age_days"]).memory.id for fact in facts}
        for right, wrong, probes in scenarios:
            rivals = {ids[fact["content"]] for fact in (right, *wrong)}
            leaders = (next((hit for hit in store.search(probe["text"]) if hit in rivals), None) for probe in probes)
            wins += [leader == ids[right["content"]] for leader in leaders]
        figures[name] = _share(wins)
    return figures


def _lines(path: Path) -> Iterator[Any]:
    return (json.loads(line) for line in path.read_text("utf-8").splitlines() if line.startswith("{"))


def _share(outcomes: Sequence[bool]) -> str:
    return f"{mean(outcomes):.1%} of {len(outcomes):,}"


PARTS = {"locomo": locomo, "pairs": pairs, "staleness": staleness}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory_quality", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help=f"a folder with {', '.join(PARTS)} in it")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--embedder", choices=("local", "none"), default="local")
    arguments = parser.parse_args()
    settings = Workspace(Path(), arguments.work.resolve()).settings("memory-quality")
    with fresh_product(replace(settings, embedder=arguments.embedder)) as product:
        for part in arguments.only or PARTS:
            for name, value in PARTS[part](product, arguments.data / part).items():
                print(f"{part}: {name}: {f'{value:.3f}' if isinstance(value, float) else value}", flush=True)


if __name__ == "__main__":
    main()
