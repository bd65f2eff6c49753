"""A search in one project among many, against the same project alone in a database of the same server."""

import argparse
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

from pgrecall.base.processes import usable_cores
from pgrecall.code.results import SearchRequest
from pgrecall.code.search import search_code
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.migrations import migrate
from pgrecall.db.opening import open_address
from pgrecall.db.queries import parse_queries
from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.run import IndexRun
from pgrecall.indexer.pipeline.vectors import build_vector_index
from pgrecall.indexer.repo.listing import list_files
from pgrecall.projects.identity import locate

from . import django
from .product import WARM_UP, fresh_product
from .workspace import Workspace

PROJECT = "measured"
_SQL = parse_queries((Path(__file__).parent / "team.sql").read_text())
_LINES_PER_WINDOW = 70


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.team", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--windows", type=int, default=1_000_000, help="in all")
    parser.add_argument("--searches", type=int, default=100)
    parser.add_argument("--hnsw", action="store_true", help="also build HNSW over all vectors, which is slow")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    folder = _corpus(workspace, arguments.windows // arguments.projects)
    queries = django.queries(workspace, WARM_UP + arguments.searches)

    with fresh_product(workspace.settings("team")) as product:
        windows = _index(product.db, product.settings, folder)
        _crowd(product.db, product.settings, arguments.projects, arguments.hnsw)
        figures = {
            "windows": windows * arguments.projects,
            "megabytes": {table: round(size) for table, size in product.db.execute(_SQL["megabytes"])},
            "owner": _compare(product.settings, "postgres", queries, arguments.projects),
            "under row-level security": _compare(product.settings, "viewer", queries, arguments.projects),
        }
    (workspace.work / "team.json").write_text(json.dumps(figures, indent=2))
    print(json.dumps(figures, indent=2))


def _corpus(workspace: Workspace, windows: int) -> Path:
    """Django's Python files in order, as many as give at least that many windows."""
    folder = workspace.work / "corpora" / f"team-{windows}"
    if not (folder / ".git").exists():
        shutil.rmtree(folder, ignore_errors=True)
        tree = workspace.check_out(django.DJANGO, "speed-trees")
        for path in sorted(path for path in list_files(tree).paths if path.endswith(".py")):
            if windows > 0 and (lines := (tree / path).read_bytes().count(b"\n")):
                django.copy_files(tree, [path], folder)
                windows -= max((lines - 11) // _LINES_PER_WINDOW, 0) + 1
        django.commit_all(folder)
    return folder


def _index(db: Database, settings: Settings, folder: Path) -> int:
    run = IndexRun.start(db, settings, IndexChoice(folder, project=PROJECT))
    run.update_keywords()
    run.choose_model()
    run.update_vectors()
    run.publish()
    if run.checkout.pending:
        raise SystemExit(run.tally.embedder_error)
    return int(run.checkout.windows)


def _crowd(db: Database, settings: Settings, projects: int, hnsw: bool) -> None:
    """Keep the project alone in a second database, and copy it here until there are `projects`."""

    def clone(number: int) -> None:
        with connect(settings) as own:
            own.execute(_SQL["clone"].format(n=number))

    started = time.perf_counter()
    for statement in _SQL["hurry"].splitlines():
        db.execute(statement)
    db.execute(_SQL["drop_hnsw"])
    with ThreadPoolExecutor(usable_cores()) as threads:
        list(threads.map(clone, range(2, projects + 1)))
    if hnsw:
        build_vector_index(db, 1)
    db.execute(_SQL["settle"])
    print(f"loaded in {time.perf_counter() - started:.0f} s", file=sys.stderr)


def _compare(settings: Settings, role: str, queries: list[str], projects: int) -> dict[str, float]:
    """Median milliseconds. The two databases take turns, so that both meet the same noise."""
    address = EmbeddedServer(settings).start()
    with ExitStack() as stack:
        alone, crowded = (
            stack.enter_context(open_address(replace(address, user=role, dbname=name)))
            for name in ("alone", "postgres")
        )
        migrate(alone)
        migrate(crowded)
        pairs = [[_search(db, settings, PROJECT, query) for db in (alone, crowded)] for query in queries]
        apart, together = map(median, zip(*pairs[WARM_UP:], strict=True))
        roaming = [_search(crowded, settings, f"copy-{2 + at % (projects - 1)}", q) for at, q in enumerate(queries)]
    figures = {"alone": apart, "among all": together, "ratio": together / apart}
    return {name: round(value, 2) for name, value in (figures | {"another project each time": median(roaming)}).items()}


def _search(db: Database, settings: Settings, project: str, query: str) -> float:
    started = time.perf_counter()
    checkout = locate(db, settings, settings.data_dir, project).checkout
    assert checkout
    results = search_code(db, settings, [checkout], SearchRequest(query))
    if not results.hits or any("Keyword matches only" in note for note in results.notes):
        raise SystemExit(f"{query!r} in {project} was not answered in full: {results.notes}")
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
