"""How well the index follows Django's files as they change. Linux only; keep the machine idle."""

import argparse
import asyncio
import json
import os
import random
import shutil
import time
from pathlib import Path
from statistics import median, quantiles

from mcp import Client, StdioServerParameters

from pgrecall.db.database import Row
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.projects.identity import locate

from .changes import Changer, indexed
from .django import DJANGO
from .measuring import about, processes_at, timed
from .product import BIN, Product, fresh_product
from .workspace import Workspace, git

WORKTREES = 5
PATIENCE_SECONDS = 60


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.live", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--edits", type=int, default=100, help="saved edits to time")
    parser.add_argument("--changes", type=int, default=200, help="random changes before comparing with a fresh index")
    parser.add_argument("--idle", type=float, default=60, help="seconds for which to leave the server alone")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    trees = workspace.work / "live-trees"
    shutil.rmtree(trees, ignore_errors=True)
    folder = workspace.check_out(DJANGO, trees.name)
    git(folder, "switch", "--quiet", "--force-create", "main")

    with fresh_product(workspace.settings("live")) as product:
        cold = product.run(folder, "index", "--background")[0]
        report = json.loads(product.run(folder, "index", "--json")[1])
        worktree = median(_new_worktree(product, folder, trees / f"worktree{n}") for n in range(WORKTREES))
        figures = {"files": report["files"], "cold_keyword_seconds": cold, "worktree_seconds": worktree}
        figures["worktree_ratio"] = worktree / cold
        figures |= asyncio.run(_with_server(product, folder, arguments))
        figures |= _against_fresh(workspace, product, folder)

    (workspace.work / "live.json").write_text(json.dumps(figures, indent=2))
    for name, value in figures.items():
        print(f"{name:24} {value:10.3f}" if isinstance(value, float) else f"{name:24} {value:6}")


def _new_worktree(product: Product, folder: Path, worktree: Path) -> float:
    git(folder, "worktree", "add", "--quiet", "--detach", str(worktree))
    seconds, output = product.run(worktree, "index", "--background", "--json")
    if any(json.loads(output)[key] for key in ("parsed", "embedded", "pending")):
        raise SystemExit(f"A new worktree was not free: {output[:300]}")
    return seconds


async def _with_server(product: Product, folder: Path, arguments: argparse.Namespace) -> dict[str, float]:
    server = StdioServerParameters(command=str(BIN / "pgrecall-mcp"), env=product.environment, cwd=folder)
    async with Client(server) as client:
        await client.call_tool("search_code", {"query": "how are passwords hashed"})
        await asyncio.sleep(3)  # the watcher starts
        seconds = await _time_edits(client, folder, arguments.edits)

        await asyncio.sleep(5)
        places = folder, product.home, EmbeddedServer(product.settings).data_dir
        before = _cpu_seconds(*places)
        await asyncio.sleep(arguments.idle)
        idle = (_cpu_seconds(*places) - before) / arguments.idle

        # No call and no command: the watcher alone must keep up.
        changer, chance = Changer(folder, seed=1), random.Random(1)
        for _ in range(arguments.changes):
            changer.change()
            await asyncio.sleep(chance.choice((0, 0.05, 0.5)))
        await asyncio.sleep(5)
    return {
        "edit_p50_seconds": median(seconds),
        "edit_p95_seconds": quantiles(seconds, n=20, method="inclusive")[-1],
        "idle_percent_of_a_core": 100 * idle,
    }


def _against_fresh(workspace: Workspace, product: Product, folder: Path) -> dict[str, float]:
    followed = _rows(product, folder)
    copy = shutil.copytree(folder, folder.with_name("fresh"), symlinks=True)
    with fresh_product(workspace.settings("live-fresh")) as fresh:
        timed([BIN / "pgrecall", "index"], copy, fresh.environment | {"PGRECALL_EMBEDDER": "none"})
        expected = _rows(fresh, copy)
    differing = sum(len({*map(repr, rows)} ^ {*map(repr, followed[name])}) for name, rows in expected.items())
    return {f"{name}_compared": len(rows) for name, rows in expected.items()} | {"rows_that_differ": differing}


async def _time_edits(client: Client, folder: Path, count: int) -> list[float]:
    """From the save until a reply shows the new line. Every fifth edit is a new file."""
    chance, seconds = random.Random(1), []
    for number, path in enumerate(chance.sample(git(folder, "ls-files", "django/*.py").splitlines(), count)):
        name = "".join(chance.choices("bcdfghjklmnpqrstvwxz", k=12))
        file = folder / path if number % 5 else (folder / path).with_name(f"added{number}.py")
        await asyncio.sleep(chance.uniform(0, 0.5))
        with file.open("a") as stream:
            stream.write(f"\n\ndef {name}():\n    pass\n")
        saved, text = time.perf_counter(), ""
        while f"def {name}()" not in text:
            if time.perf_counter() - saved > PATIENCE_SECONDS:
                raise SystemExit(f"The edit to {file} was never found: {text}")
            text = getattr((await client.call_tool("search_code", {"query": name})).content[0], "text", "")
        seconds.append(time.perf_counter() - saved)
    return seconds


def _cpu_seconds(*folders: Path) -> float:
    """Of the processes that work in these folders, and of their children that have ended."""
    ticks = 0
    for pid in processes_at(folders):
        ticks += sum(map(int, about(pid, "stat").rpartition(b")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _rows(product: Product, folder: Path) -> dict[str, list[Row]]:
    checkout = locate(product.db, product.settings, folder).checkout
    assert checkout
    return indexed(product.db, checkout)


if __name__ == "__main__":
    main()
