"""`--literal` and `--regex` on Django, against `git grep`: the same lines, and the time of a warm MCP call."""

import argparse
import asyncio
import json
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median

from mcp import Client, StdioServerParameters

from pgrecall.base.redaction import REDACTED, redact
from pgrecall.code.snapshot import snapshot_of
from pgrecall.projects.identity import locate

from .django import DJANGO
from .measuring import timed
from .product import BIN, fresh_product
from .workspace import Workspace

SEARCHES = (
    ("literal", "get_user_model", False),
    ("literal", "no_such_name_anywhere", False),
    ("literal", "raise ImproperlyConfigured(", False),
    ("literal", "password", False),
    ("literal", "queryset", True),
    ("literal", "self", False),
    ("regex", r"def \w+_view\(", False),
    ("regex", r"^class \w+\(.*Error\)", False),
    ("regex", "TODO|FIXME|XXX", False),
    ("regex", "(get|set)_(user|group)", True),
    ("regex", r"\w+Field\b", False),
    ("regex", r"self\.assert\w+", False),
    ("regex", "[0-9]{4}-[0-9]{2}", False),
)
"""The mode, the pattern, and whether to ignore case."""
WARM_UP = 5
Places = set[tuple[str, int]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.exact", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--rounds", type=int, default=9, help="times to run each search, the two tools in turn")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    folder = workspace.check_out(DJANGO, "exact-trees")

    with fresh_product(workspace.settings("exact")) as product:
        environment = product.environment | {"PGRECALL_EMBEDDER": "none"}
        timed([BIN / "pgrecall", "index"], folder, environment)
        try:
            times = asyncio.run(_times(folder, environment, arguments.rounds))
            checkout = locate(product.db, product.settings, folder).checkout
            assert checkout
            indexed = set(snapshot_of(product.db, checkout).paths)
            print(f"{'':38} {'lines':>7} {'redacted':>8} {'differ':>6} {'MCP ms':>7} {'git ms':>7} {'ratio':>6}")
            for search, (ours, theirs) in zip(SEARCHES, times, strict=True):
                expected = {place for place in _git_places(folder, *search) if place[0] in indexed}
                differing = expected ^ _our_places(folder, environment, *search)
                redacted = sum(_is_redacted(folder / path, line) for path, line in differing)
                counts = f"{len(expected):7} {redacted:8} {len(differing) - redacted:6}"
                name = " ".join([search[0], *["-i"] * search[2], search[1]])
                print(f"{name:38} {counts} {ours * 1e3:7.1f} {theirs * 1e3:7.1f} {ours / theirs:6.2f}")
            print(f"Geometric mean of the ratios: {geometric_mean(ours / theirs for ours, theirs in times):.2f}")
        finally:
            timed([BIN / "pgrecall", "db", "stop"], folder, environment)


async def _times(folder: Path, environment: dict[str, str], rounds: int) -> list[tuple[float, float]]:
    """The median seconds of each tool for each search. No answer is cached, so a repeat costs what a new one does."""
    async with Client(StdioServerParameters(command=str(BIN / "pgrecall-mcp"), env=environment, cwd=folder)) as client:

        async def call(mode: str, pattern: str, ignore_case: bool) -> str:
            result = await client.call_tool("search_code", {"query": pattern, "mode": mode, "ignore_case": ignore_case})
            return getattr(result.content[0], "text", "")

        for _ in range(WARM_UP):
            await call("regex", "warm.up", False)
            await asyncio.sleep(1)  # the watcher starts
        medians = []
        for search in SEARCHES:
            ours, theirs = [], []
            for _ in range(rounds):
                started = time.perf_counter()
                text = await call(*search)
                ours.append((between := time.perf_counter()) - started)
                _git_grep(folder, *search)
                theirs.append(time.perf_counter() - between)
                if not text.startswith("["):
                    raise SystemExit(f"search_code failed: {text}")
            medians.append((median(ours), median(theirs)))
        return medians


def _git_grep(folder: Path, mode: str, pattern: str, ignore_case: bool) -> bytes:
    command = ["git", "grep", "-nIz", "-F" if mode == "literal" else "-P", *["-i"] * ignore_case, "-e", pattern]
    return subprocess.run(command, cwd=folder, capture_output=True).stdout


def _git_places(folder: Path, mode: str, pattern: str, ignore_case: bool) -> Places:
    rows = (row.split(b"\0") for row in _git_grep(folder, mode, pattern, ignore_case).split(b"\n") if row)
    return {(path.decode(), int(line)) for path, line, *_ in rows}


def _our_places(folder: Path, environment: dict[str, str], mode: str, pattern: str, ignore_case: bool) -> Places:
    options = [f"--{mode}", *["-i"] * ignore_case, "--json", "--limit", "1000000"]
    found = json.loads(timed([BIN / "pgrecall", "search", *options, pattern], folder, environment)[1])
    places = {(match["path"], match["line"]) for match in found["matches"]}
    if not found["total"] == len(places) == len(found["matches"]):
        raise SystemExit(f"{pattern} has a total of {found['total']}, but {len(places)} different lines.")
    return places


def _is_redacted(file: Path, line: int) -> bool:
    return REDACTED in redact(file.read_text(errors="replace")).split("\n")[line - 1]


if __name__ == "__main__":
    main()
