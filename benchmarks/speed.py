"""Speed, memory and size on Django, as ratios to semble in the same run. Linux only; keep the machine idle."""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

from mcp import StdioServerParameters

from . import django, history
from .measuring import PeakMemory, call_times, timed
from .peer import HITS, Semble
from .product import BIN, WARM_UP, fresh_product
from .recall_speed import CONVERSATIONS, time_hook
from .service import Server
from .workspace import Workspace

REPEATS = 9
WARM_SEARCHES = 200


def seconds_to_tools(program: Path, folder: Path, environment: Mapping[str, str]) -> float:
    with Server(program, folder, environment) as server:
        return server.seconds_to_tools


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    Workspace.add_arguments(parser)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    semble = Semble(workspace, arguments.semble_model)
    folder = django.shared_files(workspace, semble)
    first, *queries = django.queries(workspace, 1 + REPEATS + WARM_UP + WARM_SEARCHES)
    cache = workspace.work / "semble-speed-cache"
    shutil.rmtree(cache, ignore_errors=True)
    environment = semble.environment(cache)

    def their_search(query: str) -> float:
        return timed([semble.bin / "semble", "search", "--top-k", str(HITS), query, "."], folder, environment)[0]

    with PeakMemory(folder) as their_memory:
        their_cold = their_search(first)
    their_disk = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) / 1e6

    with fresh_product(workspace.settings("speed")) as product:
        cold = product.index_cold(folder, first)
        our_warm = product.warm_search(folder, queries[REPEATS:])
        material = history.Material.from_tree(workspace.check_out(django.DJANGO, "speed-trees"))
        history.generate(product.home, material, CONVERSATIONS, folder)
        product.run(folder, "sessions", "sync")
        time_hook(product, folder, first)
        commands: dict[str, Callable[[str], float]] = {
            "semble": their_search,
            "search": lambda query: product.run(folder, "search", query)[0],
            "stdin": lambda query: timed([BIN / "pgrecall", "search", "-"], folder, product.environment, query)[0],
            "index": lambda query: product.run(folder, "index")[0],
            "hook": lambda query: time_hook(product, folder, query)[0],
            "their server": lambda query: seconds_to_tools(semble.bin / "semble", folder, environment),
            "server": lambda query: seconds_to_tools(BIN / "pgrecall-mcp", folder, product.environment),
        }
        # In turn, so that a slow spell of the machine falls on both. Ours are never given a query twice.
        unasked = iter(django.queries(workspace, len(queries) + 1 + REPEATS * len(commands))[len(queries) + 1 :])
        rounds = [{name: run(next(unasked)) for name, run in commands.items()} for _ in range(REPEATS)]
        usual = {name: median(each[name] for each in rounds) for name in commands}
        their_repeat = usual["semble"]
        alone = product.environment | {"PGRECALL_WATCH": "false"}
        our_alone = median(timed([BIN / "pgrecall", "search", query], folder, alone)[0] for query in queries[:REPEATS])
    # semble's best case: after a build of its own, its server skips its freshness check for a while.
    shutil.rmtree(cache)
    server = StdioServerParameters(command=str(semble.bin / "semble"), env=environment, cwd=folder)
    calls = [{"query": query, "repo": str(folder), "top_k": HITS} for query in queries[REPEATS:]]
    their_warm = median(call_times(server, "search", calls, WARM_UP))

    figures = {
        "Cold, until keyword search answers (s)": (cold.keyword_seconds, their_cold),
        "Cold, until every window has its vector (s)": (cold.vector_seconds, their_cold),
        "A repeated command-line search (s)": (usual["search"], their_repeat),
        "The same with the query on stdin (s)": (usual["stdin"], their_repeat),
        "The same with the service off (s)": (our_alone, their_repeat),
        "`index` with nothing changed (s)": (usual["index"], their_repeat),
        "The prompt hook (s)": (usual["hook"], their_repeat),
        "From starting the server to its tools (s)": (usual["server"], usual["their server"]),
        "A warm MCP search, p50 (ms)": (our_warm * 1000, their_warm * 1000),
        "Peak memory (MB)": (cold.peak_megabytes, their_memory.megabytes),
        "Size on disk (MB)": (cold.disk_megabytes, their_disk),
    }
    (workspace.work / "speed.json").write_text(json.dumps(figures, indent=2))
    print(f"{cold.files:,} files, {cold.windows:,} windows; pgrecall, {semble.label}, ratio")
    for measure, (ours, theirs) in figures.items():
        print(f"{measure:46} {ours:8.3f} {theirs:8.3f} {ours / theirs:6.3f}")


if __name__ == "__main__":
    main()
