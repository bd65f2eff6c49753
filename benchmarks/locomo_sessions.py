"""LoCoMo's conversations as Claude Code transcripts: evidence recall@10, and fitting the weights that rank turns."""

import argparse
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from pgrecall.providers.local import LocalEmbedder
from pgrecall.search.scoring import Weights, best_first, fuse
from pgrecall.sessions.index import current_outline
from pgrecall.sessions.query import parse_query
from pgrecall.sessions.ranking import SET_WEIGHTS, WEIGHTS_FILE, gather, turn_weights
from pgrecall.sessions.search import search_turns

from .fitting import SHRINKAGE, Bound, Sample, fit_weights
from .history import message, write_session
from .measuring import environment_at, timed
from .product import BIN, Product, fresh_product
from .workspace import Workspace

HITS = 10
BOUNDS: dict[str, Bound] = {
    # Unbounded, chat favours a long turn beside the match over a short one that is the match. Prompts are often short.
    "turn": (2, None),
    "length": (0, 1.5),
    "question": (None, 0),
    **{name: (weight, weight) for name, weight in SET_WEIGHTS.items()},
}


@dataclass(frozen=True)
class Said:
    label: str
    session: str
    number: int
    text: str


def write_conversation(home: Path, conversation: dict[str, Any]) -> list[Said]:
    """The first speaker is the person and the second the agent. The turns come back oldest first."""
    said = []
    for name in takewhile(conversation.__contains__, (f"session_{number}" for number in count(1))):
        turns = [Said(t["dia_id"], name, n, f"{t['speaker']}: {t['text']}") for n, t in enumerate(conversation[name])]
        roles = ["user" if turn["speaker"] == conversation["speaker_a"] else "assistant" for turn in conversation[name]]
        start = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        messages = [message(role, [{"type": "text", "text": t.text}]) for role, t in zip(roles, turns, strict=True)]
        write_session(home, "/work/chat", name, start, messages)
        said += turns
    return said


def questions(item: dict[str, Any], said: Sequence[Said]) -> Iterator[tuple[str, set[int]]]:
    positions = {turn.label: position for position, turn in enumerate(said)}
    for entry in item["qa"]:
        if entry["category"] <= 4 and (evidence := {positions[e] for e in entry["evidence"] if e in positions}):
            yield entry["question"], evidence


def measure(product: Product, item: dict[str, Any], said: Sequence[Said], vectors: bool) -> list[tuple[float, Sample]]:
    """For each question, the recall of the product as it is, and its pool's signals."""
    db, outline = product.db, current_outline(product.db)
    if len(outline.turns) != len(said):
        raise SystemExit(f"{len(said)} turns were written, but {len(outline.turns)} were stored.")
    embedded = _embed(product, [turn.text for turn in said]) if vectors else None
    results = []
    for question, evidence in questions(item, said):
        hits = {(h.session.session_id, h.turn.number) for h in search_turns(db, product.settings, question, limit=HITS)}
        recall = mean((said[position].session, said[position].number) in hits for position in evidence)
        pool = gather(db, outline, parse_query(question), np.ones(len(said), bool))
        similar = {} if embedded is None else {"vector": embedded[pool.positions] @ _embed(product, [question])[0]}
        targets = np.isin(pool.positions, list(evidence)) / len(evidence)
        results.append((recall, Sample("questions", item["sample_id"], "question", pool.signals | similar, targets)))
    return results


def _embed(product: Product, texts: list[str]) -> Any:
    vectors = LocalEmbedder(product.settings).embed(texts, timeout=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fit(samples: Sequence[Sample]) -> Weights:
    useful = [sample for sample in samples if sample.targets.any()]
    names = list(useful[0].signals)
    weights = fit_weights(useful, names, np.zeros(len(names)), SHRINKAGE, [BOUNDS.get(n, (0, None)) for n in names])
    return dict(zip(names, np.round(weights, 2).tolist(), strict=True))


def cross_validated(samples: Sequence[Sample], without: Sequence[str] = ()) -> float:
    """Each conversation is ranked with weights fitted on the others."""
    samples = [replace(s, signals={k: v for k, v in s.signals.items() if k not in without}) for s in samples]
    recalls = []
    for held_out in dict.fromkeys(sample.repository for sample in samples):
        weights = fit([sample for sample in samples if sample.repository != held_out])
        for sample in (sample for sample in samples if sample.repository == held_out):
            recalls.append(sample.targets[best_first(fuse(sample.signals, weights, len(sample.targets)), HITS)].sum())
    return float(np.mean(recalls))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.locomo_sessions", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds LoCoMo's JSON file")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--vectors", action="store_true", help="also measure what the local model would add")
    parser.add_argument("--fit", action="store_true", help="write the weights fitted on all the conversations")
    arguments = parser.parse_args()
    workspace = Workspace(Path(), arguments.work.resolve())
    home, results = workspace.work / "locomo-home", []
    for item in (item for file in sorted(arguments.data.glob("*.json")) for item in json.loads(file.read_bytes())):
        shutil.rmtree(home, ignore_errors=True)
        said = write_conversation(home, item["conversation"])
        with fresh_product(workspace.settings("locomo-sessions")) as product:
            timed([BIN / "pgrecall", "sessions", "sync"], home, environment_at(home, product.environment))
            results += measure(product, item, said, arguments.vectors)
    if not results:
        raise SystemExit(f"{arguments.data} holds no conversations.")

    samples = [sample for _, sample in results]
    context = ["passage", "session", "answer"]
    print(f"{len(results)} questions; evidence recall@{HITS}")
    print(f"{mean(recall for recall, _ in results):.3f} with the shipped weights")
    print(f"{cross_validated(samples, ['vector']):.3f} cross-validated by conversation")
    print(f"{cross_validated(samples, ['vector', *context]):.3f} the same, without {', '.join(context)}")
    print(
        f"{cross_validated(samples, [name for name in [*turn_weights(), 'vector'] if name != 'turn']):.3f} BM25 alone"
    )
    if arguments.vectors:
        print(f"{cross_validated(samples):.3f} cross-validated, with the local model's similarity too")
    if arguments.fit:
        weights = fit([replace(s, signals={k: v for k, v in s.signals.items() if k != "vector"}) for s in samples])
        WEIGHTS_FILE.write_text(json.dumps({k: v for k, v in weights.items() if k not in SET_WEIGHTS}, indent=2) + "\n")


if __name__ == "__main__":
    main()
