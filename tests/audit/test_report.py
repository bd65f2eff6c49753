import codecs
import os
from datetime import UTC, datetime, timedelta

import pytest

from pgrecall.errors import DownloadFailed
from tests.support.databases import member
from tests.support.history import History, agent, user
from tests.support.repositories import write

TOKEN = "ghp_" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7d"


def pairs(report, kind):
    return {tuple(os.path.basename(pair[side]["path"]) for side in ("older", "newer")) for pair in report[kind]}


def test_conflicts_and_paraphrases_are_found_by_sentence_and_within_one_project(shop, new_shop):
    shop.note("setup.md", "The repository is a monorepo.\n\n- Node 20 is needed.\n- The API listens on port 8080.")
    shop.note("port.md", "The API listens on port 9090.", days_ago=3)
    shop.note("mock.md", "Mock the database in integration tests.")
    shop.note("real.md", "Integration tests must never mock the database.", days_ago=3)
    shop.note("weblate.md", "Translations are managed in Weblate.")
    shop.note("again.md", "We use Weblate to manage translations.", days_ago=3)
    shop.note("read.md", "The read timeout is 30 seconds.")
    shop.note("connect.md", "The connect timeout is 5 seconds.", days_ago=3)
    shop.note("load.md", "`load` is only safe for input that comes from a trusted source.")
    shop.note("dump.md", "`json.dump` is only safe for input that comes from a trusted source.")
    new_shop("blog").note("port.md", "The API listens on port 7070.")
    report = shop.report("--all", PGRECALL_EMBEDDER="local")
    assert pairs(report, "conflicts") == {("setup.md", "port.md"), ("mock.md", "real.md")}
    assert pairs(report, "duplicates") == {("weblate.md", "again.md")}
    assert report["counts"] == {"keep": 6, "review": 5, "delete": 0} and report["notes"] == []
    assert "by wording only" in shop.report()["notes"][0]


def test_transcripts_show_who_said_it(shop):
    def days_ago(days):
        return {"cwd": shop.root, "at": (datetime.now(UTC) - timedelta(days)).isoformat()}

    history = History(shop.home)
    said = user("Thanks. Please wrap every database write in a transaction."), agent("Will do.")
    history.claude("s1", *said, agent("You seem to favour a functional programming style."), **days_ago(31))
    history.claude("s2", user("Hi"), agent("The cache is warmed by a nightly job."), **days_ago(31))
    history.claude("s3", user("Indent templates with spaces."), agent("Reviews happen on Gerrit."), **days_ago(2))
    history.claude("s4", user("Release notes are written in French."), **days_ago(31) | {"cwd": "/w/other"})
    shop.note("said.md", "Wrap database writes in a transaction.", "feedback")
    shop.note("guess.md", "The user favours a functional programming style.", "user")
    shop.note("found.md", "A nightly job warms the cache.")
    shop.note("overruled.md", "Indent templates with tabs.", "feedback")
    shop.note("recited.md", "Reviews happen on Gerrit.", "feedback")
    shop.note("elsewhere.md", "Release notes are written in French.", "feedback")
    assert shop.verdicts() == {
        "said.md": ("keep", "user_said"),
        "guess.md": ("review", "user_never_said"),
        "found.md": ("keep", "agent_said"),
        "overruled.md": ("review", "user_disagrees"),
        "recited.md": ("keep",),
        "elsewhere.md": ("keep",),
    }
    text = shop.cli.run("audit", "report", "--verbose").stdout
    assert "session s1, turn 0" in text and "“Please wrap every database write in a transaction.”" in text


def test_bad_files_are_reported_and_never_deleted_and_secrets_are_never_shown(shop):
    clean = shop.note("clean.md", "Deploys use blue-green.").read_text()
    files = {
        "crlf.md": codecs.BOM_UTF8
        + clean.replace("Deploys use blue-green", "Logs are JSON").replace("\n", "\r\n").encode(),
        "wide.md": clean.replace("Deploys use blue-green", "Prices are cents").encode("utf-16"),
        "broken.md": f"---\nname: [unclosed\ntype: project\n---\nThe token is {TOKEN}\n",
        "bare.md": "Deploys use blue-green.\n",
        "binary.md": b"\x89PNG\r\n\x1a\n\0\0",
        ".trash/1/old.md": clean,
    }
    write(shop.folder, files)
    shop.note("secret.md", f"The release token is {TOKEN}")
    assert shop.verdicts() == {
        "clean.md": ("keep", "repeated"),
        "crlf.md": ("keep",),
        "wide.md": ("keep",),
        "broken.md": ("review", "only_secret", "bad_frontmatter"),
        "bare.md": ("review", "copy", "no_frontmatter"),
        "binary.md": ("review", "unreadable"),
        "secret.md": ("delete", "only_secret"),
    }
    page = shop.cli.json("audit", "dashboard", "--no-open")["path"]
    with open(page, encoding="utf-8") as file:
        assert TOKEN not in file.read() + str(shop.report())


def test_the_quick_check_counts_and_the_scope_is_the_current_project_or_all(shop, new_shop):
    shop.note("state.md", "The rewrite is half done.", "project", days_ago=100)
    shop.note("role.md", "The user writes Go.", "user", days_ago=100)
    write(shop.folder, {"MEMORY.md": "- [State](state.md)\n- [Lost](lost.md)\n" + "\n" * 168})
    shop.cli.run("memory", "save", "Prices are cents.")
    shop.cli.run("memory", "save", "Sign every commit.", "--global")
    blog = new_shop("blog")
    blog.note("a.md", "Posts are Markdown.")
    quick = shop.cli.json("audit")
    assert (quick["total"], quick["stale"], quick["oldest_days"], quick["estimate"]["calls"]) == (4, 1, 100, 0)
    assert [(i["lines"], i["state"], i["dangling"]) for i in quick["indexes"]] == [(170, "nearly_full", ["lost.md"])]
    assert "170/200 lines" in shop.cli.run("audit").stdout
    outside = shop.cli.at(shop.home)
    choices = [(), ("-p", "my_shop.v2"), ("-p", blog.root), ("-p", "blog")]
    assert [outside.json("audit", *options)["total"] for options in choices] == [5, 3, 1, 1]
    assert "Closest: blog" in outside.error("audit", "-p", "blgo")
    assert shop.verdicts()["state.md"] == ("review", "old_state")
    chinese = shop.cli.using(PGRECALL_LANGUAGE="zh").run("audit", "report").stdout
    assert "未使用大模型" in chinese and "距今已有 100 天" in chinese


def test_a_text_is_scored_against_the_project_and_not_saved(shop):
    shop.note("port.md", "The API listens on port 8080.")
    scored = shop.cli.json("audit", "score", "The API listens on port 9090.")
    assert scored["action"] == "review" and "port.md" in scored["reasons"][0]
    assert shop.cli.run("audit", "score", "-", "--type", "feedback", stdin="Sign commits.").stdout.startswith(
        "Keep 4.22"
    )
    assert "is not a type" in shop.cli.error("audit", "score", "x y", "--type", "nope", status=2)
    assert "0 characters" in shop.cli.error("audit", "score", " ", status=2)
    assert shop.cli.count("memories") == 0


@pytest.mark.own_server
def test_a_reader_of_a_shared_database_can_audit(shop):
    shop.cli.run("memory", "save", "The API listens on port 8080.")
    shop.cli.run("memory", "save", "The API listens on port 9090.")
    shop.cli.run("memory", "save", "A private habit of mine.", "--global")
    report = member(shop.cli, "auditor", "reader").using(PGRECALL_EMBEDDER="local").json("audit", "report", "--all")
    assert (len(report["memories"]), len(report["conflicts"])) == (2, 1)


def test_an_imported_memory_is_no_duplicate_of_its_file(shop):
    shop.note("deploys.md", "Deploys use blue-green switching behind the load balancer.")
    shop.cli.run("memory", "import", shop.folder)
    assert shop.report()["counts"] == {"keep": 1, "review": 0, "delete": 0}
    shop.cli.run("memory", "save", "Deploys use blue-green switching behind the load balancer.")
    assert shop.report()["duplicates"] and not shop.report()["counts"]["delete"]


def test_an_imported_index_may_repeat_a_file(shop):
    shop.note("deploys.md", "Deploys use blue-green switching behind the load balancer.")
    write(shop.folder, {"MEMORY.md": "Deploys use blue-green switching behind the load balancer.\n"})
    shop.cli.run("memory", "import", shop.folder)
    assert shop.report()["duplicates"] == []


def test_a_file_conflicts_with_its_import_only_once_it_has_changed(shop):
    shop.note("ports.md", "The API listens on port 8080.\n\nThe API listens on port 9090.")
    shop.cli.run("memory", "import", shop.folder)
    assert shop.report()["conflicts"] == []
    shop.note("ports.md", "The API listens on port 7070.")
    assert len(shop.report()["conflicts"]) == 1


def test_stored_vectors_are_reused(shop, monkeypatch):
    cli = shop.cli.using(PGRECALL_EMBEDDER="local")
    for text in ("Translations are managed in Weblate.", "We use Weblate to manage translations."):
        cli.run("memory", "save", text)
    assert shop.report()["duplicates"] == []
    cli.run("memory", "search", "languages")
    monkeypatch.delattr("pgrecall.audit.pairing.meanings.LocalEmbedder")
    assert len(cli.json("audit", "report")["duplicates"]) == 1


def test_a_note_that_says_more_than_its_secret_is_only_reviewed(shop):
    url = "postgres://app:x9Kq2LmZ7pw4@localhost:5433/shop_test"
    shop.note("tests.md", f"Run the integration tests against {url}, as port 5432 is a tunnel to production.")
    shop.note("how.md", f"The deploy token is {TOKEN}\n\n**How to apply:** Releases need a signed tag and Dana's okay.")
    shop.note("url.md", f"Staging database: {url}")
    assert shop.verdicts() == {
        "tests.md": ("review", "secret"),
        "how.md": ("review", "secret"),
        "url.md": ("delete", "only_secret"),
    }


def test_one_body_under_two_descriptions_is_no_copy(shop):
    body = "Read-only for agents. Ask the platform team before any migration."
    described = {"billing.md": "Billing replica", "search.md": "Search cluster", "again.md": "Search cluster"}
    header = "---\nname: Access\ndescription: {}\ntype: reference\n---\n"
    write(shop.folder, {name: header.format(about) + body for name, about in described.items()})
    actions = {name: verdict[0] for name, verdict in shop.verdicts().items()}
    assert actions["billing.md"] != "delete"
    assert [actions["search.md"], actions["again.md"]].count("delete") == 1


def test_a_model_that_cannot_be_had_is_named_and_tried_again(shop, monkeypatch):
    def fail(*arguments):
        raise DownloadFailed("Can't download the model: no route.")

    # No other test has these sentences: one whose vector is cached needs no model.
    shop.note("crowdin.md", "Glossaries are managed in Crowdin.")
    shop.note("again.md", "We use Crowdin to manage glossaries.", days_ago=3)
    with monkeypatch.context() as patch:
        patch.setattr("pgrecall.providers.local.ensure_model", fail)
        report = shop.report(PGRECALL_EMBEDDER="local")
    assert "no route" in report["notes"][0] and not (report["complete"] or report["duplicates"])
    assert shop.report(PGRECALL_EMBEDDER="local")["duplicates"]
