"""Runs that die, overlap, or have the project changed under them."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from pgrecall.base.progress import Progress
from pgrecall.errors import NotFound
from pgrecall.indexer.pipeline import contents
from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.run import IndexRun
from tests.support.databases import wait_until_blocked
from tests.support.product import BIN
from tests.support.repositories import commit, git, write


@pytest.fixture
def app(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", {"a.py": "alpaca = 1\n", "b.py": "bison = 1\n", "c.py": "camel = 1\n"}))


def start(app, *arguments):
    command = [BIN / "pgrecall", "index", "--json", *arguments]
    return subprocess.Popen(command, cwd=app.cwd, env=app.environ, stdout=subprocess.PIPE)


@contextmanager
def writes_held(app, table):
    with app.connect() as db, db.transaction():
        db.connection.execute(f"LOCK pgrecall.{table} IN SHARE MODE")
        yield


@pytest.mark.parametrize("table", ["postings", "files"])
def test_the_old_index_answers_during_a_clear_and_after_it_is_killed(app, monkeypatch, table):
    monkeypatch.setattr("pgrecall.indexer.service.updating._OTHER_INDEXER_SECONDS", 0)
    app.run("index")
    write(app.cwd, {"a.py": "pigeon = 1\n"})
    with writes_held(app, table), start(app, "--clear") as indexer:
        try:
            wait_until_blocked(app)
            reply = app.json("search", "alpaca")
        finally:
            indexer.kill()
    assert reply["hits"][0]["path"] == "a.py" and "latest edits may be missing" in reply["notes"][0]
    assert app.count("code_chunks WHERE content = 'alpaca = 1'") == 1
    assert app.json("index")["parsed"] == (3 if table == "postings" else 0)
    assert (app.paths("pigeon"), app.paths("alpaca")) == (["a.py"], [])


@pytest.mark.parametrize("limit", ["FULL_SEGMENT", "SEGMENT_FILES"])
def test_an_interrupted_first_index_is_called_unfinished_and_resumes(app, monkeypatch, limit):
    class Interrupting(Progress):
        def advance(self, amount=1):
            if app.count("files"):
                raise KeyboardInterrupt

    monkeypatch.setattr(contents, limit, 1)
    monkeypatch.setattr(contents, "CHUNK_FILES", 1)
    write(app.cwd, {f"m{number}.py": f"m = {number}\n" for number in range(200)})
    with app.connect() as db, pytest.raises(KeyboardInterrupt):
        IndexRun.start(db, app.settings, IndexChoice(app.cwd), Interrupting()).update_keywords()
    monkeypatch.setattr(contents, "CHUNK_FILES", 1000)
    (listed,) = app.json("list")["projects"]
    assert not listed["complete"] and 0 < listed["files"] < 203
    assert app.json("index")["parsed"] == 203 - listed["files"]


def test_a_first_index_lists_the_source_first_and_takes_turns_with_another(app, monkeypatch, tmp_path):
    commit(app.cwd, {f"{folder}/m{n}.py": f"{folder} = {n}\n" for folder in ("tests", "web") for n in range(30)})
    git(app.cwd, "worktree", "add", tmp_path / "side")
    store, early = contents.ContentWriter.store, []

    def store_in_turns(writer, paths):
        monkeypatch.setattr(contents.ContentWriter, "store", store)
        for number, outcomes in enumerate(store(writer, paths)):
            yield outcomes
            if number == 0:
                early.extend(path for (path,) in app.sql("SELECT path FROM pgrecall.files"))
                app.at(tmp_path / "side").run("index")

    monkeypatch.setattr(contents, "SEGMENT_FILES", 5)
    monkeypatch.setattr(contents, "CHUNK_FILES", 1)
    monkeypatch.setattr(contents.ContentWriter, "store", store_in_turns)
    assert app.json("index")["files"] == app.count("contents") == 63
    assert "web/m0.py" in early and not any(path.startswith("tests") for path in early)
    assert app.sql("SELECT sum(cardinality(content_ids)) FROM pgrecall.segments") == [(63,)]


def test_indexers_that_start_together_make_one_project_and_parse_each_file_once(app, tmp_path):
    git(app.cwd, "worktree", "add", tmp_path / "side")
    with writes_held(app, "projects"):
        indexers = [start(app), start(app), start(app.at(tmp_path / "side"))]
        wait_until_blocked(app, 3)
    reports = [json.loads(indexer.communicate(timeout=120)[0]) for indexer in indexers]
    assert [indexer.returncode for indexer in indexers] == [0, 0, 0]
    assert {(report["project"], report["files"]) for report in reports} == {("app", 3)}
    assert sum(report["parsed"] for report in reports) == 3


def test_a_run_survives_a_clear_in_another_checkout(app, monkeypatch, tmp_path):
    git(app.cwd, "worktree", "add", tmp_path / "side")
    side = app.at(tmp_path / "side")
    side.run("index")
    store = contents.ContentWriter.store

    def store_then_clear(writer, paths):
        yield from store(writer, paths)
        monkeypatch.setattr(contents.ContentWriter, "store", store)
        side.run("index", "--clear")

    monkeypatch.setattr(contents.ContentWriter, "store", store_then_clear)
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    assert app.json("index")["files"] == 4
    assert app.paths("pigeon") == ["new.py"]


@pytest.mark.parametrize("during", ["Indexing", "Embedding"])
def test_a_project_removed_during_a_run_is_reported_as_that(app, mistral, during):
    class Removing(Progress):
        def stage(self, label, total=None, unit=""):
            if label == during:
                app.run("remove", "app")

    with app.connect() as db, pytest.raises(NotFound, match="removed in the meantime"):
        run = IndexRun.start(db, app.using(**mistral.environ).settings, IndexChoice(app.cwd), Removing())
        run.choose_model()
        run.allow_sending()
        run.update_keywords()
        run.update_vectors()
