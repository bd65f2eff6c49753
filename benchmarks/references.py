"""References against compilers, `impact` against Flask's history, and the speed of both on Django."""

import argparse
import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from typing import Any

from mcp import StdioServerParameters

from pgrecall.base.progress import SILENT
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.pools import Pools
from pgrecall.errors import NotFound
from pgrecall.indexer.service.upkeep import Upkeep
from pgrecall.ops.requests import UNLIMITED, Answer, Call, FindImpact, FindSymbol, Request
from pgrecall.ops.running import Runner

from . import django
from .datasets import Corpus
from .measuring import call_times, environment_at, timed
from .product import BIN, WARM_UP, fresh_product
from .workspace import Workspace, git

FLASK = Corpus("pallets/flask", "258d68b6ff5e2244386540f48b48bab90d6ab827")
COMMITS, EDITED_FILES = 100, 20
_SOURCE = re.compile(r"(?:src/)?flask/.*\.py")
_TEST = re.compile(r"tests/(?:.*/)?test_[^/]*\.py")


class Asker:
    """The product's operations in this process, with no vectors, which neither command reads."""

    def __init__(self, workspace: Workspace, upkeep: Upkeep) -> None:
        self.settings, self._runner = workspace.settings("references"), Runner(upkeep.pools.connect, upkeep)
        own = {"HOME": self.settings.data_dir, "CACHE_DIR": self.settings.cache_dir, "EMBEDDER": "none"}
        self._environment = environment_at(workspace.work, {f"PGRECALL_{n}": str(v) for n, v in own.items()})

    def ask(self, folder: Path, request: Request, as_json: bool = True) -> Answer:
        call = Call(request, str(folder), self._environment, as_json=as_json)
        return self._runner.perform(call, call.settings(), SILENT)

    def fields(self, folder: Path, request: Request) -> dict[str, Any]:
        return self.ask(folder, request).fields or {}


@contextmanager
def _asker(workspace: Workspace) -> Iterator[Asker]:
    try:
        with closing(Upkeep(Pools(size=4, idle_seconds=60))) as upkeep:
            yield Asker(workspace, upkeep)
    finally:
        EmbeddedServer(workspace.settings("references")).stop()


def accuracy(workspace: Workspace, data: Path) -> None:
    print("repository: precision, on shared names; recall, with possible")
    table = []
    with _asker(workspace) as asker:
        for repository in json.loads((data / "references" / "repos.json").read_text("utf-8")):
            folder = workspace.check_out(Corpus(repository["github"], repository["revision"]))
            rows = map(
                json.loads, (data / "references" / f"{repository['name']}.jsonl").read_text("utf-8").splitlines()
            )
            scores = [_scores(row, _found(asker, folder, row)) for row in rows]
            table.append([mean(s for s in column if s is not None) for column in zip(*scores, strict=True)])
            print(f"{repository['name']:14}", *(f"{figure:.3f}" for figure in table[-1]), flush=True)
    print(f"{'mean':14}", *(f"{mean(column):.3f}" for column in zip(*table, strict=True)))


def _found(asker: Asker, folder: Path, row: dict[str, Any]) -> dict[str, Any]:
    try:
        return asker.fields(folder, FindSymbol(f"{row['path']}:{row['line']}", limit=UNLIMITED))
    except NotFound as error:  # such as a generated file, which is not indexed
        print(f"No answer for {row['name']}: {error}")
        return {"references": [], "possible": []}


def _scores(row: dict[str, Any], found: dict[str, Any]) -> tuple[float | None, ...]:
    certain, possible = ({(each["path"], each["line"]) for each in found[key]} for key in ("references", "possible"))
    calls = set(map(tuple, row["calls"]))
    right, scored = len(certain & calls), len(certain & calls.union(map(tuple, row["other"])))
    precision = right / scored if scored else None
    widened = len((certain | possible) & calls) / len(calls)
    return precision, precision if row.get("ambiguous") else None, right / len(calls), widened


def _commits(clone: Path) -> Iterator[tuple[str, list[str], set[str]]]:
    """The latest that changed source and existing tests, each with those two lists."""
    log = git(clone, "log", "--no-merges", "--no-renames", "--name-status", "--format=%x00%H", FLASK.revision)
    for commit, *lines in (entry.split("\n") for entry in log.split("\0")[1:]):
        changes = [line.split("\t") for line in lines if line]
        sources = [path for _, path in changes if _SOURCE.fullmatch(path)]
        if sources and (tests := {path for state, path in changes if state == "M" and _TEST.fullmatch(path)}):
            yield commit, sources, tests


def impact(workspace: Workspace, skipped: int) -> None:
    clone, results = workspace.clone(FLASK), []
    with _asker(workspace) as asker:
        for commit, sources, tests in [*_commits(clone)][skipped : skipped + COMMITS]:
            folder = workspace.check_out(replace(FLASK, revision=git(clone, "rev-parse", f"{commit}^")), "impact-trees")
            git(folder, "checkout", "--quiet", "--no-overlay", commit, "--", *sources)
            listed = asker.fields(folder, FindImpact())["tests"]
            files = [*dict.fromkeys(test["path"] for test in listed)]
            text = asker.ask(folder, FindImpact(), as_json=False).text.partition("Tests that reach")[2]
            rank = min((files.index(path) for path in tests if path in files), default=UNLIMITED)
            results.append((not tests.isdisjoint(re.split(r"[\s:,]+", text)), rank, len(files), len(listed)))
            print(commit[:8], rank if rank < UNLIMITED else "missed", "of", len(files), *sorted(tests)[:3], flush=True)
    named, ranks, files_each, tests_each = zip(*results, strict=True)
    print(f"A changed test file is in the default reply: {mean(named):.2f} of {len(results)} commits")
    print(
        *(f"Among the first {first} files: {mean(rank < first for rank in ranks):.2f}" for first in (1, 3, 5)), sep="\n"
    )
    print(f"Median list: {median(files_each):g} files, {median(tests_each):g} tests")


def speed(workspace: Workspace) -> None:
    """Over MCP. The searches have no vectors to wait for, which makes the ratios the stricter."""
    folder = workspace.check_out(django.DJANGO, "speed-trees")
    first, *queries = django.queries(workspace, 1 + WARM_UP + 50)
    with fresh_product(workspace.settings("references-speed")) as product:
        environment = product.environment | {"PGRECALL_EMBEDDER": "none"}
        server = StdioServerParameters(command=str(BIN / "pgrecall-mcp"), env=environment, cwd=folder)

        def run(*arguments: str) -> tuple[float, str]:
            return timed([BIN / "pgrecall", *arguments], folder, environment)

        def warm(tool: str, arguments: dict[str, Any]) -> tuple[float, float]:
            once, *again = call_times(server, tool, [arguments] * 12, 0)
            return once, median(again)

        keywords = run("index", "--background")[0] + run("search", first)[0]
        print(f"Cold, until keywords answer: {keywords:.1f} s; until references do: {keywords + run('index')[0]:.1f} s")
        search = median(call_times(server, "search_code", [{"query": query} for query in queries], WARM_UP))
        print(f"A warm search: {search * 1000:.1f} ms. Below: the first call, and the median of the next 11")
        name = (
            "django/utils/safestring.py:mark_safe",
            "django/urls/base.py:reverse",
            "django/db/models/query_utils.py:Q",
        )
        timings = {f"find_symbol {each}": warm("find_symbol", {"name": each}) for each in name}
        uses = [json.loads(run("symbol", each, "--json")[1])["total_references"] for each in name]
        _edit(folder)
        run("index")
        timings[f"impact of {EDITED_FILES} files"] = warm("impact", {})
        git(folder, "checkout", "--quiet", "--force")
        for (what, seconds), count in zip(timings.items(), [*uses, 0], strict=True):
            ratios = (f"{each * 1000:.0f} ms ({each / search:.1f} searches)" for each in seconds)
            print(what + f", {count:,} uses" * bool(count), *ratios, sep="; ")
        run("db", "stop")


def _edit(folder: Path) -> None:
    """Add a statement to the last function of some modules, spread evenly over the package."""
    last_return = re.compile(r"(?s)(.*\n)( +)(return \w)")
    paths = [folder / path for path in git(folder, "ls-files", "django/*.py").split("\n")]
    editable = [path for path in paths if last_return.match(path.read_text("utf-8"))]
    for path in editable[:: len(editable) // EDITED_FILES][:EDITED_FILES]:
        path.write_text(last_return.sub(r"\1\2edited = True\n\2\3", path.read_text("utf-8"), count=1), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.references", description=__doc__)
    parser.add_argument("part", choices=("accuracy", "impact", "speed"))
    parser.add_argument("--data", type=Path, help="for accuracy: the folder that holds references/")
    parser.add_argument("--skip", type=int, default=0, help="for impact: start this many commits earlier")
    Workspace.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    if arguments.part == "accuracy":
        accuracy(workspace, arguments.data or parser.error("accuracy needs --data"))
    elif arguments.part == "impact":
        impact(workspace, arguments.skip)
    else:
        speed(workspace)


if __name__ == "__main__":
    main()
