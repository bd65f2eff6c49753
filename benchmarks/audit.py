"""The audit's precision and recall without an LLM, on faults planted over Flask's real history."""

import argparse
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path
from typing import Any

from pgrecall.memory.files.claude_files import slug_of
from pgrecall.memory.records import utc_now
from pgrecall.memory.saving import MemoryDraft, save_memory
from pgrecall.projects.context import Context

from .audit_plants import Plant, about_code, definitions_at, ghost_sets, singles, written_pairs
from .datasets import Corpus
from .product import Product, fresh_product
from .workspace import Workspace, git

FLASK = Corpus("pallets/flask", "258d68b6ff5e2244386540f48b48bab90d6ab827")
WRITTEN_ON = ("2020-06-01", "2021-09-01", "2023-01-01", "2024-06-01")
STALE = ("gone", "changed", "moved")
STALE_EVIDENCE = {"code_gone", "code_removed", "code_undefined", "code_changed", "code_moved"}

Report = dict[str, Any]


def write_memories(home: Path, project: Path, plants: Iterable[Plant]) -> dict[str, Plant]:
    """As Claude Code would. Returns them by path."""
    folder = home / ".claude" / "projects" / slug_of(project) / "memory"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    written = {}
    for number, plant in enumerate(plants):
        path = folder / f"note_{number}.md"
        path.write_text(f"---\nname: note {number}\ntype: reference\n---\n\n{plant.text}\n", encoding="utf-8")
        os.utime(path, (plant.written.timestamp(),) * 2)
        written[str(path)] = plant
    return written


def report_of(product: Product, folder: Path, *options: str) -> Report:
    report: Report = json.loads(product.run(folder, "audit", "report", "--no-llm", "--json", *options)[1])
    return report


def show(name: str, found: set[Any], true: set[Any]) -> None:
    hits = len(found & true)
    precision, recall = hits / max(len(found), 1), hits / max(len(true), 1)
    print(f"{name:<44} precision {precision:.2f} ({hits}/{len(found)})  recall {recall:.2f} ({hits}/{len(true)})")


def score_code(name: str, report: Report, plants: dict[str, Plant], explain: bool) -> None:
    rows = {row["path"] or row["id"]: row for row in report["memories"]}
    flagged = {key for key, row in rows.items() if STALE_EVIDENCE & {found["kind"] for found in row["evidence"]}}
    stale = {key for key, plant in plants.items() if plant.label in STALE}
    show(f"{name}: stale code", flagged, stale)
    caught, planted = (Counter(plants[key].label for key in keys) for keys in (flagged, stale))
    print(" " * 45 + ", ".join(f"{label} {caught[label]}/{planted[label]}" for label in STALE))
    deleted = {key for key, row in rows.items() if row["action"] == "delete"}
    # Either copy may go, but one must stay.
    spare_copies = sorted((k for k, plant in plants.items() if plant.label == "copies"), key=deleted.__contains__)[1:]
    void = {key for key, plant in plants.items() if plant.label in ("gone", "void")} | set(spare_copies)
    show(f"{name}: delete", deleted, void)
    for key in (flagged ^ stale) | (deleted - void) if explain else ():
        print(f"    {plants[key].label} {plants[key].written:%Y}: {plants[key].text[:90]} {rows[key]['reasons']}")


def score_pairs(name: str, report: Report, plants: dict[str, Plant], explain: bool) -> None:
    groups: dict[str, list[str]] = {}
    for key, plant in plants.items():
        groups.setdefault(plant.group or key, []).append(key)
    for kind, labels in (("conflicts", ("conflicts",)), ("duplicates", ("duplicates", "copies"))):
        members = (keys for keys in groups.values() if plants[keys[0]].label in labels)
        true = {frozenset(pair) for keys in members for pair in combinations(keys, 2)}
        found = {frozenset((pair["older"]["path"], pair["newer"]["path"])) for pair in report[kind]}
        show(f"{name}: {kind}", found, true)
        for pair in found ^ true if explain else ():
            print(f"    {'missed' if pair in true else 'false'}: {' | '.join(plants[key].text for key in pair)}")


def save_at_each_commit(product: Product, tree: Path, plants: dict[str, Sequence[Plant]]) -> dict[str, Plant]:
    """So that each stored memory cites the code as it was."""
    saved = {}
    for commit, planted in {**plants, FLASK.revision: ()}.items():
        git(tree, "checkout", "--quiet", "--force", "--detach", commit)
        product.run(tree, "index", "--background")
        for plant in planted:
            context = Context(product.db, product.settings, tree, now=plant.written)
            saved[save_memory(context, MemoryDraft(plant.text)).memory.id] = plant
    return saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--data", type=Path, help="a folder with memory/staleness/, Ghost's evaluation files")
    parser.add_argument("--explain", action="store_true", help="list the mistakes, but for the untuned pairs")
    arguments = parser.parse_args()
    workspace, explain = Workspace.from_arguments(arguments), arguments.explain
    settings, tree = workspace.settings("audit"), workspace.check_out(FLASK, "audit-trees")

    now, used, by_commit = definitions_at(tree, "HEAD"), set[str](), dict[str, Sequence[Plant]]()
    for day in WRITTEN_ON:
        commit = git(tree, "rev-list", "-1", "--first-parent", f"--before={day}T00:00:00Z", "HEAD")
        by_commit[commit] = about_code(tree, commit, now, datetime.fromisoformat(f"{day}T00:00:00Z"), used)
    recently = utc_now() - timedelta(60)
    background = [plant for planted in by_commit.values() for plant in planted] + singles(recently)

    with fresh_product(settings) as product:
        home = product.home
        plants = write_memories(home, tree, background)
        score_code("files, no index", report_of(product, tree), plants, explain)
        product.run(tree, "index", "--background")
        for part in ("tuned", "untuned"):
            plants = write_memories(home, tree, background + written_pairs(part, recently))
            report = report_of(product, tree)
            if part == "tuned":
                score_code("files", report, plants, explain)
            score_pairs(f"{part} pairs", report, plants, explain and part == "tuned")
        write_memories(home, tree, [])
        if arguments.data:
            sets = enumerate(ghost_sets(arguments.data, utc_now()))
            plants = {
                k: p for n, planted in sets for k, p in write_memories(home, Path(f"/ghost/{n}"), planted).items()
            }
            score_pairs("Ghost's set", report_of(product, tree, "--all"), plants, explain)
        plants = save_at_each_commit(product, tree, by_commit)
        score_code("stored", report_of(product, tree), plants, explain)


if __name__ == "__main__":
    main()
