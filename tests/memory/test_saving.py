from concurrent.futures import ThreadPoolExecutor

import pytest

from pgrecall.memory.saving import MemoryDraft, save_memory
from pgrecall.projects.context import Context
from tests.support.databases import member
from tests.support.repositories import commit, git


def contents(product, *arguments):
    return [memory["content"] for memory in product.json("memory", *arguments)["memories"]]


def test_unrelated_texts_are_two_memories(app):
    saved = [app.json("memory", "save", text) for text in ("The API uses port 8080", "The logo is blue")]
    assert [(s["outcome"], s["conflicts"], s["duplicates"]) for s in saved] == [("created", [], [])] * 2
    listed = app.json("memory", "list")["memories"]
    assert {
        key: listed[0][key] for key in ("id", "project", "content", "category", "importance", "pinned", "stale")
    } == {
        "id": saved[1]["id"],
        "project": "app",
        "content": "The logo is blue",
        "category": "fact",
        "importance": 0.7,
        "pinned": False,
        "stale": False,
    }


def test_a_restatement_strengthens_and_keeps_both_wordings(app):
    first = app.json("memory", "save", "The API uses port 8080", "--tag", "net")
    again = app.json("memory", "save", "the api uses port 8080.", "--tag", "api")
    assert (again["id"], again["outcome"]) == (first["id"], "strengthened")
    (memory,) = app.json("memory", "search", "port", "--tag", "API")["memories"]
    assert (memory["wordings"], memory["tags"], memory["importance"]) == (
        ["the api uses port 8080."],
        ["net", "api"],
        0.76,
    )


@pytest.mark.parametrize(
    ("older", "newer", "query"),
    [
        ("Deploys use blue-green", "Deploys don't use blue-green", "do deploys use blue-green?"),
        ("The API uses port 8080", "The API uses port 9090", "API port"),
        ("Invoices are emailed by the cron box", "Invoices are now emailed by a queue worker", "cron box invoices"),
    ],
)
def test_a_conflict_is_reported_and_the_newer_ranks_first(app, older, newer, query):
    old = app.json("memory", "save", older, "--importance", 1)
    assert [conflict["id"] for conflict in app.json("memory", "save", newer)["conflicts"]] == [old["id"]]
    assert contents(app, "search", query) == contents(app, "list") == [newer, older]
    assert contents(app, "search", query, "-n", 1) == contents(app, "list", "-n", 1) == [newer]


def test_a_superseded_memory_stays_as_history_below_its_successor(app):
    old = app.json("memory", "save", "Jenkins builds the releases")["id"]
    new = app.json("memory", "save", "Tagging a commit ships it", "--supersedes", old[:6])["id"]
    assert contents(app, "search", "jenkins") == ["Tagging a commit ships it", "Jenkins builds the releases"]
    assert f"superseded by {new[:8]}" in app.run("memory", "search", "jenkins").stdout
    assert "Jenkins" not in app.run("context").stdout
    assert "itself superseded" in app.error("memory", "edit", old, "--supersedes", new)
    app.run("memory", "restore", old)
    assert "Jenkins" in app.run("context").stdout


def test_worktrees_and_subfolders_share_a_project_and_a_namesake_does_not(app, tmp_path):
    app.run("memory", "save", "The logo is blue")
    git(app.cwd, "worktree", "add", str(tmp_path / "feature"))
    other = app.at(commit(tmp_path / "other" / "app", {"a.txt": "a\n"}))
    found = [
        contents(app.at(folder), "search", "logo") for folder in (tmp_path / "feature", app.cwd / "web", other.cwd)
    ]
    assert found == [["The logo is blue"], ["The logo is blue"], []]
    assert (app.json("index")["project"], other.json("memory", "save", "x y")["project"]) == ("app", "app-2")
    app.run("remove", "app")
    assert contents(app, "list") == ["The logo is blue"]


def test_a_project_made_by_name_is_taken_over_by_the_folder_of_that_name(app, tmp_path):
    assert app.at(tmp_path).json("memory", "save", "The logo is blue", "-p", "app")["notes"] == [
        "app is a new project."
    ]
    assert contents(app, "list") == ["The logo is blue"]
    assert app.json("index")["project"] == "app"
    assert "Closest: app." in app.error("memory", "list", "-p", "apq")


def test_secrets_are_redacted_everywhere_and_the_reply_says_so(app):
    key, url = "ghp_" + "aB3dE6gH9" * 4, "postgres://shop:Xy7kQ9mw@db.example/shop"
    saved = app.json("memory", "save", f"CI uses {key} and {url}", "--tag", key, "--context", url)
    assert saved["notes"] == ["A secret in the text was replaced by [REDACTED]."]
    app.run("memory", "forget", saved["id"], "--reason", url)
    app.run("task", "add", f"Rotate {key}", "--note", url)
    app.run("decision", "record", "Database", f"Use {url}", "--alternative", key)
    stored = str([app.sql(f"SELECT t::text FROM pgrecall.{t} t") for t in ("memories", "memory_events", "tasks")])
    assert "aB3dE6gH9" not in stored and "Xy7kQ9mw" not in stored and "db.example" in stored


def test_long_text_is_kept_whole_or_refused(app):
    text = ("第一行 of a long note.\n\n    indented\n" * 500).strip()
    app.run("memory", "save", "-", stdin="\ufeff" + text.replace("\n", "\r\n"))
    assert contents(app, "list") == [text]
    assert "limit is 20,000. Nothing was saved" in app.error("memory", "save", "x" * 20_001, status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("save", "x", "--category", "gotchas"), "preference, convention, fact, architecture, pattern, decision"),
        (("save", "x", "--importance", "7"), "from 0 to 1"),
        (("save", "x", "--importance", "nan"), "from 0 to 1"),
        (("save", " \n"), "empty"),
        (("save", "x", "--expires", "soon"), "30d"),
        (("save", "x", "--expires", "2001-01-01"), "already passed"),
        (("save", "x", "--global", "--cite", "a.py"), "global memory can't cite"),
        (("save", "x", "--supersedes", "abcd"), "No memory has the id abcd"),
        (("pin", "the logo"), "not a memory id"),
        (("list", "--state", "old"), "current, superseded, forgotten"),
    ],
)
def test_bad_input_names_the_valid_values_and_saves_nothing(app, arguments, cause):
    assert cause in app.error("memory", *arguments, status=1 if cause.startswith("No memory") else 2)
    assert app.count("memories") == 0


def test_racing_saves_of_one_text_make_one_memory(app):
    def save(_):
        with app.connect() as db:
            return save_memory(Context(db, settings, app.cwd), MemoryDraft("The logo is blue")).outcome

    settings = app.settings
    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(save, range(6))) == ["created"] + ["strengthened"] * 5
    assert [memory["times_saved"] for memory in app.json("memory", "list")["memories"]] == [6]


def test_a_team_shares_project_memories_but_not_global_ones(app):
    app.run("db", "start")
    alice, bob = member(app, "alice"), member(app, "bob")
    alice.run("memory", "save", "The logo is blue", "-p", "shop")
    private = alice.json("memory", "save", "I like my logo large", "--global")["id"]
    assert "[fact, by alice," in bob.run("memory", "search", "logo", "-p", "shop").stdout
    assert contents(bob, "search", "logo", "--all") == contents(app, "list", "--all") == ["The logo is blue"]
    assert "No memory has the id" in bob.error("memory", "forget", private)
    assert bob.count("memories") == 1 and bob.sql("SELECT 1 FROM pgrecall.memory_postings WHERE term = 'larg'") == []
    assert bob.sql("DELETE FROM pgrecall.memories RETURNING id") == []


def test_one_project_cannot_supersede_a_global_memory_for_all_the_others(app):
    everywhere = app.json("memory", "save", "Indent with tabs", "--global")["id"]
    assert "every project" in app.error("memory", "save", "Indent with spaces", "--supersedes", everywhere)
    assert contents(app, "list", "--state", "current") == ["Indent with tabs"]


def test_forgetting_a_successor_names_what_it_still_hides(app):
    old = app.json("memory", "save", "Jenkins builds the releases")["id"]
    new = app.json("memory", "save", "Tagging a commit ships it", "--supersedes", old)["id"]
    assert old[:8] in app.json("memory", "forget", new)["notes"][0]


def test_another_choice_under_a_decisions_title_conflicts_with_it(app):
    old = app.json("decision", "record", "Job queue", "A table in Postgres", "--rationale", "One store")["id"]
    reply = app.run("decision", "record", "job queue", "Buy a hosted broker", "--rationale", "Too slow").stdout
    assert f"Seems to conflict with {old[:8]}" in reply and "--supersedes ID" in reply
    assert app.json("decision", "record", "Mail", "A table in Postgres")["conflicts"] == []


def test_a_restatement_never_shortens_a_life_and_says_so(app):
    app.run("memory", "save", "The logo is blue")
    assert "last longer" in app.json("memory", "save", "The logo is blue", "--expires", "1d")["notes"][0]
    assert app.json("memory", "list")["memories"][0]["expires_at"] is None
