"""The session-start hook against importing the Postgres driver, in a project with 200 memories that cite its code."""

import argparse
import resource
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.run import IndexRun
from pgrecall.memory.saving import MemoryDraft, save_memory
from pgrecall.projects.context import Context

from .measuring import timed
from .memory_citations import FLASK, definitions
from .product import BIN, fresh_product
from .workspace import Workspace, git

MEMORIES = 200
COMMANDS: dict[str, list[str | Path]] = {
    "import psycopg": [BIN / "python", "-c", "import psycopg"],
    "hook session-start": [BIN / "pgrecall", "hook", "session-start"],
}


def clocks() -> tuple[float, float]:
    """Wall time, and the CPU time of the commands that have ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return perf_counter(), used.ru_utime + used.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory_hook", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--memories", type=int, default=MEMORIES)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    folder = workspace.check_out(FLASK, "citation-trees")
    samples: dict[str, list[list[float]]] = {name: [] for name in COMMANDS}
    with fresh_product(replace(workspace.settings("hook"), embedder="none")) as product:
        IndexRun.start(product.db, product.settings, IndexChoice(folder)).update_keywords()
        symbols = [*definitions(folder, git(folder, "ls-files", "src/*.py").splitlines())]
        subjects = git(folder, "log", "--no-merges", "--format=%s", f"-{arguments.memories}").splitlines()
        for subject, (path, name) in zip(subjects, symbols, strict=False):
            draft = MemoryDraft(f"{name}: {subject}", cite=(f"{path}:{name}",))
            save_memory(Context(product.db, product.settings, folder), draft)
        for name, command in [*COMMANDS.items()] * arguments.runs:
            before = clocks()
            _, output = timed(command, folder, {**product.environment, "PGRECALL_HOOK_SECONDS": "100"})
            samples[name].append([end - start for start, end in zip(before, clocks(), strict=True)])
            if "hook" in name and "Memories:" not in output:
                raise SystemExit(f"The hook gave no context: {output}")
    for place, clock in enumerate(("wall", "CPU")):
        driver, hook = (1000 * median(sample[place] for sample in samples[name]) for name in COMMANDS)
        print(f"{clock} time, p50: import psycopg {driver:.0f} ms, the hook {hook:.0f} ms; ratio {hook / driver:.2f}")


if __name__ == "__main__":
    main()
