"""`index --watch`, judged by what reaches the database while no other command runs."""

import errno
import os
import shutil
import signal
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from pgrecall.db.pools import Pools
from pgrecall.indexer.service import events, watcher
from pgrecall.indexer.service.upkeep import Gone, Upkeep
from pgrecall.ops.requests import Call, Request
from pgrecall.projects.identity import locate
from tests.support.agent import eventually
from tests.support.product import BIN
from tests.support.repositories import commit, git, write


@pytest.fixture
def app(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", {"src/a.py": "alpaca = 1\n", ".gitignore": "node_modules/\n*.log\n"}))


def becomes(app, files):
    query = "SELECT file_path, content FROM pgrecall.code_chunks WHERE file_path LIKE '%%.py'"
    eventually(lambda: dict(app.sql(query)), lambda indexed: indexed == files)


class Recorder(watcher.Observer):
    def __init__(self):
        self.problems = []

    def problem(self, message):
        self.problems.append(message)


@contextmanager
def watching(app):
    """In this process. Deleting the folder ends it."""
    app.run("index")
    with app.connect() as db:
        checkout = locate(db, app.settings, app.cwd).checkout
    recorder = Recorder()

    def run():
        with suppress(Gone), closing(Upkeep(Pools(2, 10))) as upkeep:
            watcher.Watcher(upkeep, Call(Request(), str(app.cwd), app.environ), checkout, recorder).run()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield recorder
    finally:
        shutil.rmtree(app.cwd)
        thread.join(120)
    assert not thread.is_alive()


def test_the_command_follows_edits_with_their_vectors_until_interrupted(app, mistral):
    write(app.cwd, {f"node_modules/p{number}/index.js": "" for number in range(20)})
    app = app.using(**mistral.environ)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [BIN / "pgrecall", "index", "--watch"]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    as_on_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=app.cwd, env=app.environ, preexec_fn=as_on_a_terminal, **pipes) as process:
        try:
            assert process.stdout.readline().startswith("app: ")
            write(app.cwd, {"src/a.py": "bison = 1\n"})
            assert "1 changed" in process.stdout.readline()
            eventually(lambda: app.count("code_chunks WHERE content = 'bison = 1' AND embedding IS NOT NULL"))
            if os.path.isdir(handles := Path(f"/proc/{process.pid}/fdinfo")):
                with suppress(FileNotFoundError):
                    assert sum(file.read_text().count("inotify wd:") for file in handles.iterdir()) == 2
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize("is_by_folder", {False, events.CAN_PROVE})
def test_notifications_follow_folders_that_come_go_and_come_back(app, monkeypatch, is_by_folder):
    monkeypatch.setattr(events, "CAN_PROVE", is_by_folder)
    monkeypatch.setattr(watcher, "POLL_SECONDS", 1000)
    monkeypatch.setattr(watcher, "NOTIFIED_POLL_SECONDS", 1000)
    with watching(app) as recorder:
        for word in ("bison", "camel"):
            write(app.cwd, {"lib/deep/b.py": f"{word} = 1\n"})
            becomes(app, {"src/a.py": "alpaca = 1", "lib/deep/b.py": f"{word} = 1"})
        shutil.rmtree(app.cwd / "lib")
        for word in ("dingo", "egret"):
            write(app.cwd, {"lib/deep/b.py": f"{word} = 1\n"})
            becomes(app, {"src/a.py": "alpaca = 1", "lib/deep/b.py": f"{word} = 1"})

        git(app.cwd, "mv", "src", "core")
        write(app.cwd, {".pgrecallignore": "lib/"})
        becomes(app, {"core/a.py": "alpaca = 1"})
        with suppress(OSError):  # some systems refuse the name
            write(app.cwd, {os.fsdecode(b"caf\xe9.txt"): ""})
            (app.cwd / os.fsdecode(b"th\xe9")).mkdir()
        write(app.cwd, {".pgrecallignore": "core/"})
        becomes(app, {"lib/deep/b.py": "egret = 1"})
        assert recorder.problems == []


def test_it_polls_and_says_so_once_when_the_system_has_no_watches_left(app, monkeypatch):
    def refuse(*paths, **options):
        raise OSError(errno.ENOSPC, "OS file watch limit reached")

    monkeypatch.setattr("inotify_simple.INotify.add_watch" if events.CAN_PROVE else "watchfiles.watch", refuse)
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.05)
    with watching(app) as recorder:
        for word in ("bison", "camel"):
            write(app.cwd, {"new/b.py": f"{word} = 1\n"})
            becomes(app, {"src/a.py": "alpaca = 1", "new/b.py": f"{word} = 1"})
        (problem,) = recorder.problems
        assert "watch limit reached" in problem and "fs.inotify.max_user_watches" in problem


def test_it_carries_on_after_an_update_fails(app):
    with watching(app) as recorder:
        write(app.cwd, {".git/index": "damaged", "b.py": "bison = 1\n"})
        assert "git can't read" in eventually(lambda: recorder.problems)[0]
        (app.cwd / ".git/index").unlink()
        becomes(app, {"src/a.py": "alpaca = 1", "b.py": "bison = 1"})
