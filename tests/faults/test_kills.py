"""kill -9 at seeded points, while an indexer runs and an agent saves. `make soak` plays 100 rounds."""

import os
import random
import shutil
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import psutil
import pytest
from mcp import MCPError

from benchmarks.changes import Changer, indexed
from pgrecall.code.results import SearchRequest
from pgrecall.code.search import search_code
from pgrecall.db.embedded import pidfile
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.projects.identity import locate
from tests.support.agent import eventually, is_alive, serving
from tests.support.product import BIN
from tests.support.relay import relaying
from tests.support.repositories import commit
from tests.support.service import services

ROUNDS, SEED = int(os.environ.get("SOAK_ROUNDS", 5)), int(os.environ.get("SOAK_SEED", 1))
VICTIMS = ("indexer", "server", "service", "postgres", "postmaster")
FILES = {f"{folder}/{name}.py": f"def {folder}_{name}(value):\n    pass\n" for folder in "abc" for name in "xyz"}


class Saver:
    """An agent that saves without a pause, and keeps track of what it was told is stored."""

    def __init__(self, app):
        self._app, self._numbers, self._server = app, count(100_000), ExitStack()
        self.acknowledged, self.has_saved = [], threading.Event()

    def restart(self):
        self.close()
        self.agent = self._server.enter_context(serving(self._app))

    def close(self):
        self._server.close()

    def save_until(self, ended):
        with suppress(MCPError):  # the server is dead
            while not ended.wait(0.03):
                number = next(self._numbers)
                tool, field = ("memory_save", "content") if number % 3 else ("task_save", "title")
                reply = self.agent.once(tool, **{field: f"Parcel {number}"})
                assert "Unexpected" not in reply
                if not reply.startswith(("Error", "Not ready")):
                    self.acknowledged.append(f"Parcel {number}")
                    self.has_saved.set()

    def assert_nothing_is_lost(self):
        memories = [text for (text,) in self._app.sql("SELECT content FROM pgrecall.memories ORDER BY 1")]
        stored = Counter([*memories, *(title for (title,) in self._app.sql("SELECT title FROM pgrecall.tasks"))])
        assert set(self.acknowledged) <= stored.keys() and set(stored.values()) == {1}
        for text in memories[-2:]:  # the last may be unacknowledged, but it can't be half stored
            assert text in self.agent.ask("memory_search", query=text.split()[1])


def index_of(app):
    """The checkout's rows and keyword hits at one moment, without bringing it up to date."""
    settings = app.using(PGRECALL_EMBEDDER="none").settings
    with app.connect() as db, db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        checkout = locate(db, settings, app.cwd).checkout
        hits = search_code(db, settings, [checkout], SearchRequest("value", 100, max_tokens=20_000)).hits
        return indexed(db, checkout), sorted({hit.path for hit in hits})


def assert_true_to_the_disk(app, rows):
    stored = {}
    for path, _, start, _, _, text in rows["windows"]:
        stored.setdefault(path, [])[start - 1 :] = text.split("\n")
    assert stored == {str(file.relative_to(app.cwd)): file.read_text().splitlines() for file in app.cwd.rglob("*.py")}


def processes_of(victim, app, indexer, saver):
    if victim in ("indexer", "server"):
        return [indexer if victim == "indexer" else saver.agent.process]
    if victim == "service":
        return services(app)
    postmaster = psutil.Process(pidfile.read(EmbeddedServer(app.settings).data_dir).pid)
    return [postmaster, *(postmaster.children() if victim == "postgres" else ())]


def index_and_kill(app, relay, saver, victim, step, flags):
    """Returns how many steps the indexer took. If they were fewer than `step`, the kill comes after its end."""
    killed, ended = [], threading.Event()

    def kill():
        killed.extend(processes_of(victim, app, indexer, saver))
        for process in killed:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    command, environ = [BIN / "pgrecall", "index", "-q", *flags], app.using(PGRECALL_DATABASE_URL=relay.url).environ
    saver.has_saved.clear()
    with ThreadPoolExecutor(1) as thread:
        saving = thread.submit(saver.save_until, ended)
        try:
            assert saver.has_saved.wait(120)
            relay.at(step, kill)
            indexer = psutil.Popen(command, cwd=app.cwd, env=environ, stderr=subprocess.PIPE, text=True)
            complaint = indexer.communicate(timeout=120)[1]
            if not killed:
                kill()
        finally:
            ended.set()
        saving.result()
    if indexer.returncode > 0:
        assert victim.startswith("post") and complaint.splitlines()[-1].startswith(("Error: Lost the", "Error: Can't"))
        assert all(line.startswith(("Error: ", "Embedding")) for line in complaint.splitlines()), complaint
    assert killed
    eventually(lambda: not any(map(is_alive, killed)))
    return relay.steps


@pytest.mark.own_server
def test_a_kill_loses_no_save_tears_no_index_and_a_rerun_finishes(cli, mistral, tmp_path):
    agents_folder = cli.at(commit(tmp_path / "app", FILES))
    app = agents_folder.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
    # With no code tools the agent's folder is not watched, so each round's changes are indexed in one run.
    saver = Saver(agents_folder.using(PGRECALL_HIDDEN_TOOLSETS="code"))
    chance, changer, outcomes = random.Random(SEED), Changer(app.cwd, SEED), Counter()
    app.run("index")
    with relaying(app) as relay, ExitStack() as stack:
        stack.callback(saver.close)
        saver.restart()
        changer.add(app.cwd / "a/x.py")
        app.using(PGRECALL_DATABASE_URL=relay.url).run("index")
        steps_of_a_run, old = relay.steps, index_of(app)
        for number in range(ROUNDS):
            victim, step = VICTIMS[number % len(VICTIMS)], chance.randint(1, steps_of_a_run)
            flags = ["--clear"] if chance.random() < 0.25 else []
            for _ in range(3):
                changer.change()
            changer.add(next(app.cwd.rglob("*.py")))
            steps = index_and_kill(app, relay, saver, victim, step, flags)
            if victim == "server":
                saver.restart()
            saver.assert_nothing_is_lost()

            after_the_kill = index_of(app)
            assert app.json("index")["pending"] == 0
            new = index_of(app)
            assert_true_to_the_disk(app, new[0])
            assert old != new and after_the_kill in (old, new), f"round {number}, {victim} at step {step}"
            outcomes[victim, "after the run" if steps < step else "old" if after_the_kill == old else "new"] += 1
            old = new

    fresh = app.at(shutil.copytree(app.cwd, tmp_path / "fresh", ignore=shutil.ignore_patterns(".git")))
    fresh.run("index")
    assert index_of(fresh) == old and old[1]
    print(f"\n{ROUNDS} rounds, seed {SEED}: {len(saver.acknowledged):,} acknowledged saves, none lost or doubled")
    for (victim, outcome), rounds in sorted(outcomes.items()):
        print(f"{victim} killed, {outcome}: {rounds}")
