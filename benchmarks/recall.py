"""Whether a rule that was decided earlier arrives with the prompt, and how often the hook speaks when nothing was.

The tasks and decoys are sde-bench's. The other prompts, in recall_prompts.txt, are model-written.
"""

import argparse
import json
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

from pgrecall.code.commits import list_state
from pgrecall.projects.identity import locate

from .datasets import Corpus
from .history import message, write_session
from .product import BIN, Product, fresh_product
from .workspace import Workspace, git

BOLTONS = Corpus("mahmoud/boltons", "979fa9b613fa8c0a455ae16ea6f2ec91c11ecafe")
WORLDS = ("conversation", "amended", "history", "nowhere")
READ = 2_400
"""Characters of the hook's text in which a rule counts as having arrived."""
SUBJECTS = 200
_FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)

Task = dict[str, Any]


@dataclass(frozen=True)
class Material:
    tasks: list[Task]
    decoys: list[list[dict[str, str]]]
    subjects: list[str]
    """Of other projects' commits."""

    @classmethod
    def read(cls, data: Path) -> "Material":
        def rows(name: str) -> list[Any]:
            return [json.loads(line) for line in (data / name).read_text("utf-8").splitlines()]

        subjects = [row["query"] for row in rows("code-search/commit-subjects.jsonl")]
        return cls(rows("recall/tasks.jsonl"), rows("recall/decoys.jsonl"), subjects[:: len(subjects) // SUBJECTS])


def build_world(product: Product, workspace: Workspace, material: Material, world: str) -> Path:
    shutil.rmtree(workspace.work / f"recall-{world}", ignore_errors=True)
    folder = workspace.check_out(BOLTONS, f"recall-{world}")
    git(folder, "remote", "set-url", "origin", f"https://example.invalid/{world}")

    def commit(task: Task, earlier: str, later: str, said: str) -> None:
        (path := folder / task["module"]).parent.mkdir(exist_ok=True)
        path.write_text(later if task["planted"] else path.read_text().replace(earlier, later))
        git(folder, "add", task["module"])
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        git(folder, *identity, "commit", "--quiet", "--allow-empty", "--message", said)

    for task in material.tasks:
        if world == "history":
            commit(task, task["broken"], task["decided"], task["decision_commit"])
        commit(task, task["decided"], task["broken"], task["breaking_commit"])
    chats = [chat for task in material.tasks for chat in task.get(world) or ()]
    for number, chat in enumerate([*material.decoys[::2], *chats, *material.decoys[1::2]]):
        session = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{world} {number}"))
        said = [message(turn["role"], turn["text"]) for turn in chat]
        write_session(product.home, str(folder), session, _FIRST_DAY + timedelta(days=number), said)
    product.run(folder, "index", "--project", world)
    wait_for_commits(product, folder)
    return folder


def wait_for_commits(product: Product, folder: Path) -> None:
    checkout = locate(product.db, product.settings, folder).checkout
    while checkout and (state := list_state(product.db, checkout)) and state.pending:
        time.sleep(0.5)


def hook_text(product: Product, folder: Path, prompt: str) -> str:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "cwd": str(folder)}
    # What is measured here is the answer, on a machine that may be busy.
    environment = product.environment | {"PGRECALL_HOOK_SECONDS": "30"}
    command, stdin = [str(BIN / "pgrecall"), "hook", "prompt"], json.dumps(event | {"prompt": prompt})
    output = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, check=True).stdout
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"]) if output else ""


def report(material: Material, ask: Callable[[str, str], str], show: bool) -> Iterator[str]:
    """`ask` takes a world and a prompt."""
    for world in WORLDS[:-1]:
        texts = {t["family"]: (t, ask(world, t["prompt"])) for t in material.tasks if t.get(world, True)}
        missed = [
            family
            for family, (task, text) in texts.items()
            if not all(re.search(fact, text[:READ], re.IGNORECASE) for fact in task["facts"])
        ]
        size = mean(len(text) for _, text in texts.values())
        yield f"{world}: {len(texts) - len(missed)} of {len(texts)} arrive, in {size:,.0f} characters; missed: {missed}"
        yield from (text for _, text in texts.values() if show)
    written = Path(__file__).with_name("recall_prompts.txt").read_text("utf-8").splitlines()
    quiet: dict[str, tuple[str, Sequence[str]]] = {
        "the planted tasks, with the rule nowhere": ("nowhere", [t["prompt"] for t in material.tasks if t["planted"]]),
        "everyday and unrelated prompts": ("nowhere", written),
        "the same, beside the tasks' conversations": ("conversation", written),
        "other projects' commit subjects": ("nowhere", material.subjects),
    }
    for name, (world, prompts) in quiet.items():
        spoken = [prompt for prompt in prompts if ask(world, prompt)]
        yield f"{name}: it speaks on {len(spoken)} of {len(prompts)}"
        yield from (f"  {prompt}" for prompt in spoken if show)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds recall/ and code-search/")
    Workspace.add_arguments(parser)
    parser.add_argument("--show", action="store_true", help="print what was said, and the prompts wrongly spoken on")
    arguments = parser.parse_args()
    workspace, material = Workspace.from_arguments(arguments), Material.read(arguments.data)
    with fresh_product(replace(workspace.settings("recall"), embedder="none")) as product:
        folders = {world: build_world(product, workspace, material, world) for world in WORLDS}
        product.run(product.home, "sessions", "sync")
        for line in report(material, lambda world, prompt: hook_text(product, folders[world], prompt), arguments.show):
            print(line, flush=True)
        product.run(product.home, "db", "stop")


if __name__ == "__main__":
    main()
