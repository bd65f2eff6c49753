"""Whatever has happened to a checkout, its index is the one that a first run would make."""

import shutil

import pytest

from benchmarks.changes import Changer, indexed
from pgrecall.projects.identity import locate
from tests.support.repositories import commit, git, write

FILES = {f"{folder}/{name}.py": f"def {folder}_{name}(value):\n    pass\n" for folder in ("a", "b") for name in "xy"}


def state(app):
    with app.connect() as db:
        rows = indexed(db, locate(db, app.settings, app.cwd).checkout)
    queries = ("value", "planted return", rows["symbols"][-1][4])
    return rows, [[hit | {"project": ""} for hit in app.json("search", query)["hits"]] for query in queries]


def assert_equals_fresh(app, copy):
    fresh = app.at(shutil.copytree(app.cwd, copy, ignore=shutil.ignore_patterns(".git")))
    fresh.run("index")
    rows, hits = state(app)
    assert all(rows.values()) and all(hits)
    assert (rows, hits) == state(fresh)


@pytest.mark.parametrize(("seed", "keep_days"), [(1, 14), (2, 0)])
def test_after_random_edits_renames_deletions_and_branch_switches(cli, tmp_path, seed, keep_days):
    app = cli.at(commit(tmp_path / "app", FILES)).using(PGRECALL_KEEP_UNUSED_DAYS=keep_days)
    changer, kinds = Changer(app.cwd, seed), set()
    for step in range(1, 41):
        kinds.add(changer.change())
        if step % 4 != 1:  # some runs meet two changes
            app.run("index")
        if step % 20 == 0:
            assert_equals_fresh(app, tmp_path / f"fresh{step}")
    assert kinds >= {"edit", "rename", "delete", "switch_branch"}


def test_a_new_worktree_takes_over_only_the_files_that_are_the_same(cli, mistral, tmp_path):
    others = {"crlf.py": "def crlf(value):\r\n    pass\r\n", "run": "#!/bin/sh\n", "big.py": "big = 1\n" * 200}
    app = cli.at(commit(tmp_path / "app", FILES | others)).using(**mistral.environ)
    app.run("index")
    for name in ("same", "edited"):
        git(app.cwd, "worktree", "add", tmp_path / name)
    report = app.at(tmp_path / "same").json("index")
    assert [report[key] for key in ("files", "parsed", "embedded", "pending")] == [7, 0, 0, 0]

    edited = app.at(write(tmp_path / "edited", {"a/x.py": "def planted(value):\n    return value\n"}))
    (edited.cwd / "b/y.py").unlink()
    assert edited.json("index")["parsed"] == 1
    assert_equals_fresh(edited, tmp_path / "fresh")

    git(app.cwd, "worktree", "add", tmp_path / "stricter")
    report = app.at(tmp_path / "stricter").json("index", "--max-file-size", "1KB")
    assert [skip["path"] for skip in report["skipped"]] == ["big.py"]
