"""Django against ten times as much real code in one checkout: time, memory, and HNSW's recall. Linux only."""

import argparse
import json
import shutil
from pathlib import Path
from statistics import fmean

from pgvector import HalfVector

from pgrecall.code.ranking.files import NEAREST_WINDOWS
from pgrecall.indexer.repo.listing import list_files
from pgrecall.indexer.repo.selection import FileRules, SourceFile, read_source
from pgrecall.projects.identity import locate
from pgrecall.providers.batching import embed_query
from pgrecall.providers.local import LocalEmbedder

from . import django
from .datasets import Corpus, load_cases
from .peer import Semble
from .product import WARM_UP, Product, fresh_product
from .workspace import Workspace

FACTOR = 10
SEARCHES = 200
RECALL_QUERIES = 50


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="names the repositories to draw code from")
    Workspace.add_arguments(parser)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    one = django.shared_files(workspace, Semble(workspace, arguments.semble_model))
    cases = [*load_cases(arguments.data, "questions-whole"), *load_cases(arguments.data, "issues")]
    others = list({case.corpus.github: case.corpus for case in cases if "django" not in case.corpus.github}.values())
    ten = _enlarged(workspace, one, others)
    first, *queries = django.queries(workspace, 1 + WARM_UP + SEARCHES)

    figures: dict[str, list[float]] = {}
    recalls = {}
    for folder in (one, ten):
        with fresh_product(workspace.settings(f"scale-{folder.name}")) as product:
            cold = product.index_cold(folder, first)
            measured = {**vars(cold), "warm_search_ms": product.warm_search(folder, queries) * 1000}
            for name, value in measured.items():
                figures.setdefault(name, []).append(value)
            if folder == ten:  # Django alone gets no HNSW index
                recalls[folder.name] = _recall(product, folder, queries[:RECALL_QUERIES])
                small = workspace.check_out(
                    min(others, key=lambda corpus: corpus.github != "pallets/flask"), "speed-trees"
                )
                product.run(small, "index", "--project", "small")
                recalls["a small project beside it"] = _recall(product, small, queries[:RECALL_QUERIES])

    (workspace.work / "scale.json").write_text(json.dumps({"figures": figures, "recall@10": recalls}, indent=2))
    for name, (before, after) in figures.items():
        print(f"{name:18} {before:10.1f} {after:10.1f} {after / before:6.2f}")
    for name, by_method in recalls.items():
        print(f"recall@10 against exact search, {name}: {by_method}")


def _enlarged(workspace: Workspace, base: Path, others: list[Corpus]) -> Path:
    """Django plus other repositories, since copies of it would share their contents and cost nothing."""
    folder = workspace.work / "corpora" / "tenfold"
    if (folder / ".git").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    sizes = _line_counts(base)
    django.copy_files(base, sizes, folder / "django")
    missing = (FACTOR - 1) * sum(sizes.values())
    for corpus in others:
        tree = workspace.check_out(corpus, "speed-trees")
        for path, lines in _line_counts(tree).items():
            if missing > 0:
                django.copy_files(tree, [path], folder / corpus.repository)
                missing -= lines
        if missing <= 0:
            break
    django.commit_all(folder)
    return folder


def _line_counts(folder: Path) -> dict[str, int]:
    sources = ((path, read_source(folder, path, FileRules())) for path in list_files(folder).paths)
    return {path: source.text.count("\n") for path, source in sources if isinstance(source, SourceFile)}


def _recall(product: Product, folder: Path, queries: list[str]) -> dict[str, float]:
    """`auto` is what a search uses; `hnsw` insists on trying the index first."""
    checkout = locate(product.db, product.settings, folder).checkout
    assert checkout
    embedder = LocalEmbedder(product.settings)

    def nearest(vector: str, method: str) -> list[float]:
        rows = product.db.rows(
            "search.nearest", checkout=checkout.id, vector=vector, wanted=NEAREST_WINDOWS, method=method
        )
        return [similarity for _, _, similarity in rows[:10]]

    found: dict[str, list[float]] = {"auto": [], "hnsw": []}
    for query in queries:
        vector = HalfVector(embed_query(embedder, query)).to_text()
        # By similarity rather than by name, since windows with the same vector tie.
        tenth = nearest(vector, "exact")[-1] - 1e-6
        for method, shares in found.items():
            shares.append(sum(similarity >= tenth for similarity in nearest(vector, method)) / 10)
    return {method: round(fmean(shares), 3) for method, shares in found.items()}


if __name__ == "__main__":
    main()
