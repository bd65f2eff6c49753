"""The prompt hook's process against semble's repeated search: on Django, its history and 1,500 conversations."""

import argparse
import json
import resource
import subprocess
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median

from . import django, history
from .measuring import timed
from .peer import HITS, Semble
from .product import BIN, Product, fresh_product
from .recall import wait_for_commits
from .workspace import Workspace

CONVERSATIONS = 1_500
ROUNDS, PROMPTS_A_ROUND = 7, 6
_conversations = count()


def time_hook(product: Product, folder: Path, prompt: str) -> tuple[float, float, bool]:
    """Its wall time, its own CPU time, and whether it spoke. It may not give up, which would flatter it."""
    event = {"session_id": f"timed-{next(_conversations)}", "cwd": str(folder), "prompt": prompt}
    environment = product.environment | {"PGRECALL_HOOK_SECONDS": "60", "PGRECALL_POLL_INTERVAL_SECONDS": "0"}
    started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [str(BIN / "pgrecall"), "hook", "prompt"]
    result = subprocess.run(command, input=json.dumps(event), env=environment, capture_output=True, text=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return time.perf_counter() - started, cpu, bool(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall_speed", description=__doc__)
    Workspace.add_arguments(parser)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    semble, folder = Semble(workspace, arguments.semble_model), workspace.check_out(django.DJANGO, "speed-trees")
    first, *prompts = django.queries(workspace, 1 + ROUNDS * PROMPTS_A_ROUND)
    theirs = semble.environment(workspace.work / "semble-recall-cache")

    def their_search(query: str) -> float:
        return timed([semble.bin / "semble", "search", "--top-k", str(HITS), query, "."], folder, theirs)[0]

    with fresh_product(replace(workspace.settings("recall-speed"), embedder="none")) as product:
        product.run(folder, "index")
        history.generate(product.home, history.Material.from_tree(folder), CONVERSATIONS, folder)
        product.run(folder, "sessions", "sync")
        their_search(first)
        wait_for_commits(product, folder)
        time_hook(product, folder, first)
        searches, hooks = [], []
        for turn in range(ROUNDS):  # in turn, so that a slow spell of the machine falls on both
            searches.append(their_search(prompts[turn]))
            hooks += [time_hook(product, folder, prompt) for prompt in prompts[turn::ROUNDS]]
        product.run(folder, "db", "stop")
    wall, cpu, spoke = zip(*hooks, strict=True)
    usual, slowest, own = (1000 * seconds for seconds in (median(wall), max(wall), median(cpu)))
    print(f"The hook: p50 {usual:.0f} ms, slowest {slowest:.0f} ms, its own CPU time {own:.0f} ms")
    print(f"It spoke on {sum(spoke)} of {len(spoke)} prompts, which are subjects of the project's own commits")
    print(f"{semble.label}: p50 {median(searches) * 1000:.0f} ms; ratio {median(wall) / median(searches):.3f}")


if __name__ == "__main__":
    main()
