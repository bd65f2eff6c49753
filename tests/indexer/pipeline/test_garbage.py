"""Content goes once no checkout has used it for `keep_unused_days`, and not before. Drafts go within the hour."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from pgrecall.indexer.pipeline import contents
from pgrecall.indexer.pipeline.garbage import collect_unused
from pgrecall.search.postings import unpack
from tests.support.databases import member
from tests.support.repositories import commit, git, write
from tests.support.service import wait_for_background_work

DAY = timedelta(days=1)


@pytest.fixture
def app(cli, mistral, tmp_path):
    app = cli.at(commit(tmp_path / "app", {"a.py": "alpaca = 1\n", "b.py": "bison = 1\n"})).using(**mistral.environ)
    app.run("index")
    return app


def collect(app, days_from_now):
    with app.connect() as db:
        assert collect_unused(db, app.settings, datetime.now(UTC) + days_from_now * DAY) == []


def stored(app):
    return sorted(text.split()[0] for (text,) in app.sql("SELECT text FROM pgrecall.windows"))


def save(app, word, as_draft=False):
    write(app.cwd, {"a.py": f"{word} = 1\n"})
    if not as_draft:
        git(app.cwd, "add", "a.py")
    return app.json("index")


def test_old_versions_go_with_their_vectors_and_postings_but_the_published_one_stays(app):
    for word in ("camel", "dingo", "egret"):
        save(app, word)
    collect(app, 13)
    assert stored(app) == ["alpaca", "bison", "camel", "dingo", "egret"]
    assert app.count("segments") == 2  # the published contents', and the rest

    collect(app, 15)
    assert stored(app) == ["alpaca", "bison", "egret"]
    assert (app.count("vectors"), app.count("releases")) == (3, 0)
    _, entries = unpack(app.sql("SELECT term, entries FROM pgrecall.postings"))
    assert {(content,) for content in entries["document"].tolist()} == set(app.sql("SELECT id FROM pgrecall.contents"))
    assert app.paths("egret")[0] == "a.py"
    assert save(app, "camel")["parsed"] == 1 and app.paths("camel")[0] == "a.py"


def age(app, interval):
    app.sql("UPDATE pgrecall.releases SET released_at = released_at - %s::interval", interval)


def test_drafts_go_within_the_hour_unless_they_are_committed_cited_or_on_disk(app, tmp_path):
    git(app.cwd, "switch", "-c", "work")
    save(app, "camel", as_draft=True)
    save(app, "dingo", as_draft=True)
    app.run("memory", "save", "The dingo is counted once.", "--cite", "a.py")
    (app.cwd / "a.py").write_bytes(b"egret = 1\r\n")
    app.run("index")
    git(app.cwd, "-c", "core.autocrlf=input", "commit", "-am", "after it was indexed")
    save(app, "ferret", as_draft=True)
    git(app.cwd, "worktree", "add", tmp_path / "side")
    save(app.at(tmp_path / "side"), "ferret", as_draft=True)
    for word in ("gecko", "heron"):
        save(app, word, as_draft=True)
    assert len(stored(app)) == 8

    age(app, "5 minutes")
    app.run("index")
    assert stored(app) == ["alpaca", "bison", "dingo", "egret", "ferret", "heron"]
    assert app.count("vectors") == 6
    _, entries = unpack(app.sql("SELECT term, entries FROM pgrecall.postings"))
    assert {(content,) for content in entries["document"].tolist()} == set(app.sql("SELECT id FROM pgrecall.contents"))
    assert save(app, "camel")["parsed"] == 1 and app.paths("camel")[0] == "a.py"


def test_outside_git_every_earlier_version_is_a_draft_but_only_for_its_own_machine(cli, tmp_path):
    notes = cli.at(write(tmp_path / "notes", {}))
    for word in ("camel", "dingo", "egret"):
        save(notes, word, as_draft=True)
    notes.sql("UPDATE pgrecall.contents SET machine = 'another' WHERE id = 1")
    collect(notes, 1 / 24)
    assert stored(notes) == ["camel", "egret"]


@pytest.mark.parametrize(
    ("owner", "first_seen", "last_seen", "stays"),
    [("ci", 15, 15, False), (None, 15, 15, False), (None, 13, 13, True), ("ci", 60, 30, True), ("ci", 99, 91, False)],
)
def test_the_checkouts_of_a_machine_that_is_gone_are_collected(app, tmp_path, owner, first_seen, last_seen, stays):
    git(tmp_path, "clone", app.cwd, "runner")
    save(app.at(tmp_path / "runner"), "camel")
    wait_for_background_work(app)  # a collection passes over a project that is being written to
    app.sql(
        "UPDATE pgrecall.checkouts SET machine = 'runner', owner = coalesce(%s, owner), bound_at = now() - %s, "
        "indexed_at = now() - %s, visited_at = now() - %s WHERE folder LIKE '%%/runner'",
        *(owner, first_seen * DAY, last_seen * DAY, last_seen * DAY),
    )
    app.sql("UPDATE pgrecall.contents SET created_at = now() - %s", last_seen * DAY)
    app.sql("UPDATE pgrecall.projects SET collected_at = now() - interval '2 days'")
    app.run("index")
    assert (app.count("checkouts"), app.count("checkouts WHERE published")) == (2 + stays, 1)
    assert stored(app) == ["alpaca", "bison", *["camel"] * stays]


def test_the_time_runs_from_the_last_use(app):
    for word in ("camel", "dingo", "egret"):
        save(app, word)
    app.sql("UPDATE pgrecall.contents SET created_at = created_at - interval '30 days'")
    app.sql("UPDATE pgrecall.releases SET released_at = released_at - interval '30 days'")
    save(app, "camel")
    save(app, "egret")
    collect(app, 2)
    assert stored(app) == ["alpaca", "bison", "camel", "egret"]


def test_index_collects_when_it_is_due(app):
    save(app, "camel")
    save(app.using(PGRECALL_KEEP_UNUSED_DAYS=0), "dingo")
    assert stored(app) == ["alpaca", "bison", "dingo"]


def test_a_checkout_goes_only_when_its_folder_has_stayed_away(app, tmp_path):
    git(app.cwd, "worktree", "add", tmp_path / "side")
    save(app.at(tmp_path / "side"), "camel")
    for days, old, new in ((2, "side", "away"), (10, "away", "side"), (12, "side", "away")):
        (tmp_path / old).rename(tmp_path / new)
        collect(app, days)
    collect(app, 25)
    assert (app.count("checkouts"), stored(app)) == (3, ["alpaca", "bison", "camel"])
    collect(app, 27)
    assert (app.count("checkouts"), stored(app)) == (2, ["alpaca", "bison"])

    shutil.rmtree(app.cwd)
    outside = app.at(tmp_path)
    collect(outside, 30)
    collect(outside, 50)
    assert outside.sql("SELECT published FROM pgrecall.checkouts") == [(True,)]
    assert outside.paths("alpaca", "-p", "app")[0] == "a.py"


def test_a_project_with_nothing_left_goes(cli, tmp_path):
    cli.run("index", write(tmp_path / "notes", {"a.py": "alpaca = 1\n"}))
    shutil.rmtree(tmp_path / "notes")
    collect(cli, 2)
    collect(cli, 17)
    assert [cli.count(table) for table in ("projects", "contents", "postings")] == [0, 0, 0]


def test_a_member_collects_without_harming_a_teammates_private_work(cli, tmp_path):
    cli.run("list")
    origin = commit(tmp_path / "origin", {"b.py": "bison = 1\n"})
    team = {}
    for role in ("ann", "bob"):
        git(tmp_path, "clone", origin, role)
        team[role] = member(cli, role).at(tmp_path / role)
        team[role].run("index", "-p", "app")
        save(team[role], f"{role}_old")
        save(team[role], f"{role}_new")
    collect(team["ann"], 15)
    assert stored(cli) == ["ann_new", "bison", "bob_new"]
    assert [each.paths(f"{role}_new") for role, each in team.items()] == [["a.py"], ["a.py"]]


def test_a_run_stores_again_what_is_collected_under_it(app, monkeypatch):
    save(app, "camel")
    save(app, "dingo")
    store = contents.ContentWriter.store

    def store_then_collect(writer, paths):
        yield from store(writer, paths)
        monkeypatch.setattr(contents.ContentWriter, "store", store)
        collect(app, 15)

    monkeypatch.setattr(contents.ContentWriter, "store", store_then_collect)
    assert save(app, "camel")["parsed"] == 1
    assert app.paths("camel")[0] == "a.py"
