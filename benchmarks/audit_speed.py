"""How long the audit takes on one project with many memory files, and how long its dashboard takes to draw."""

import argparse
import os
import random
import shutil
import time
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from pgrecall.memory.records import utc_now

from .audit import FLASK, write_memories
from .audit_plants import Plant, definitions_at
from .product import fresh_product
from .workspace import Workspace, git


def many_plants(tree: Path, count: int) -> list[Plant]:
    """Each names a real function, and goes on with a real line of the documentation."""
    chance = random.Random(0)
    names = [definition.name for definition in definitions_at(tree, "HEAD") if definition.path.startswith("src/")]
    lines = sorted(set(git(tree, "grep", "-hE", "^[A-Za-z][a-z ,]{45,}", "--", "docs").split("\n")))
    texts = (f"`{chance.choice(names)}`: {chance.choice(lines).replace('.', ',')}." for _ in range(count))
    return [Plant(text, utc_now() - timedelta(chance.uniform(0, 1_000)), "") for text in texts]


def time_page(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(".memory")
        loaded = time.perf_counter()
        page.get_by_role("searchbox").fill("request context")
        print(f"page: {loaded - started:.2f} s to load, {time.perf_counter() - loaded:.2f} s to search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--memories", type=int, default=5_000)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    settings, tree = workspace.settings("audit"), workspace.check_out(FLASK, "audit-trees")
    page = workspace.work / "dashboard.html"
    with fresh_product(settings) as product:
        written = write_memories(product.home, tree, many_plants(tree, arguments.memories))
        product.run(tree, "index")
        print(f"quick check: {product.run(tree, 'audit')[0]:.1f} s")
        first, second = (product.run(tree, "audit", "report", "--no-llm")[0] for _ in range(2))
        print(f"first report: {first:.1f} s; second: {second:.2f} s, which is {second / first:.3f} of it")
        os.utime(next(iter(written)))
        print(f"after a change to one memory: {product.run(tree, 'audit', 'report', '--no-llm')[0]:.1f} s")
        product.run(tree, "audit", "dashboard", "--no-open", "--output", str(page))
    time_page(page)


if __name__ == "__main__":
    main()
