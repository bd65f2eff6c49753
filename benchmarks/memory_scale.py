"""A save and a search over MCP, at 1,000 memories and at 100,000. Keep the machine idle."""

import argparse
import random
from collections.abc import Sequence
from statistics import median

import numpy as np
from mcp import StdioServerParameters
from pgvector import HalfVector

from pgrecall.memory.index.vectors import embed_pending
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import read_scopes, writing
from pgrecall.memory.store import add_memories
from pgrecall.projects.identity import ensure_project_named
from pgrecall.providers.batching import embed_all
from pgrecall.providers.embedder import Vectors
from pgrecall.providers.local import MODEL, LocalEmbedder

from .django import queries
from .measuring import call_times
from .product import BIN, WARM_UP, Product, fresh_product
from .workspace import Workspace

SUBJECTS, CALLS = 5_000, 200
PROJECT = "notes"
_VECTOR_COLUMNS = {"scope_id": "int4", "model_id": "int4", "document": "int4", "embedding": "bytea"}


def fill(product: Product, subjects: Sequence[str], vectors: Vectors, size: int) -> None:
    """A memory is two commit subjects. The sum of their vectors stands in for its own, which would take too long."""
    db, chosen = product.db, random.Random(size)
    pairs = [chosen.sample(range(len(subjects)), 2) for _ in range(size)]
    ensure_project_named(db, PROJECT)
    embed_pending(db, product.settings, [])
    model = db.value("memory_index.model", **MODEL.columns | {"dimensions": MODEL.dimensions})
    with writing(db, PROJECT) as locked:
        add_memories(db, locked[PROJECT], [Memory(f"{subjects[a]} {subjects[b]}", PROJECT) for a, b in pairs])
        sums = (HalfVector(vectors[a] + vectors[b]).to_binary() for a, b in pairs)
        db.copy("memory_vectors", _VECTOR_COLUMNS, ((locked[PROJECT].id, model, *row) for row in enumerate(sums, 1)))
    embed_pending(db, product.settings, read_scopes(db, [PROJECT]))
    db.connection.execute("VACUUM ANALYZE")


def milliseconds(product: Product, unseen: Sequence[str]) -> dict[str, float]:
    server = StdioServerParameters(command=str(BIN / "pgrecall-mcp"), env=product.environment)
    calls = {"memory_search": ("query", unseen[::2]), "memory_save": ("content", unseen[1::2])}
    return {
        tool: 1000 * median(call_times(server, tool, [{name: text, "project": PROJECT} for text in texts], WARM_UP))
        for tool, (name, texts) in calls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory_scale", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--sizes", type=int, nargs=2, default=(1_000, 100_000))
    parser.add_argument("--calls", type=int, default=CALLS, help="of each tool, at each size")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    settings, asked = workspace.settings("memory-scale"), 2 * arguments.calls
    texts = queries(workspace, min(SUBJECTS, max(arguments.sizes)) + asked)
    subjects, unseen = texts[asked:], texts[:asked]
    vectors = np.zeros((len(subjects), MODEL.dimensions or 0), np.float32)
    for indexes, rows in embed_all(LocalEmbedder(settings), subjects):
        vectors[indexes] = rows
    figures = []
    for size in arguments.sizes:
        with fresh_product(settings) as product:
            fill(product, subjects, vectors, size)
            figures.append(milliseconds(product, unseen))
    for tool in figures[0]:
        small, large = (each[tool] for each in figures)
        print(f"{tool}: p50 {small:.1f} ms, then {large:.1f} ms; ratio {large / small:.2f}")


if __name__ == "__main__":
    main()
