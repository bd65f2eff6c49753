"""What the local tier of `reflect` merges, among sentence pairs and in Ghost's consolidation corpus."""

import argparse
import csv
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pgrecall.memory.consolidation.plan import find_merges
from pgrecall.memory.records import Memory


def merged(pairs: Collection[tuple[str, str]]) -> str:
    count = sum(bool(find_merges([Memory(text, None) for text in pair])) for pair in pairs)
    return f"{count:,} of {len(pairs):,} ({count / len(pairs):.1%})"


def records(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.startswith("{")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds pairs/ and staleness/")
    data = parser.parse_args().data
    with next(data.glob("pairs/stsb-*.csv")).open(encoding="utf-8") as file:
        scored = [((first, second), float(score)) for first, second, score in csv.reader(file)]
    rows, corpus = records(data / "pairs/semantoneg.jsonl"), records(data / "staleness/cycle-corpus.jsonl")
    in_corpus = {
        (one["content"], other["content"]): "merge_group" in one and one["merge_group"] == other.get("merge_group")
        for place, one in enumerate(corpus)
        for other in corpus[:place]
    }
    sets: dict[str, Collection[tuple[str, str]]] = {
        "Antonyms and negations": {(row["input"], text) for row in rows for text in row["sentences"][:2]},
        "STS <= 3": [pair for pair, score in scored if score <= 3],
        "STS >= 4.5": [pair for pair, score in scored if score >= 4.5],
        "Corpus, different": [pair for pair, is_same in in_corpus.items() if not is_same],
        "Corpus, paraphrases": [pair for pair, is_same in in_corpus.items() if is_same],
    }
    for label, pairs in sets.items():
        print(f"| {label} | {merged(pairs)} |")


if __name__ == "__main__":
    main()
