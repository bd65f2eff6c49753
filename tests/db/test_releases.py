"""The database of every release opens whole through today's migrations."""

import json

import pytest

from pgrecall import __version__
from pgrecall.db.backup import archive
from pgrecall.db.migrations import latest_version, migration_files
from tests.db.freeze_database import RELEASES
from tests.support.databases import member, readable_by, vector_indexes
from tests.support.history import hits
from tests.support.service import end_services


def test_this_version_has_its_database():
    assert (RELEASES / f"{__version__}.zip").exists(), "run `make freeze-database`"


@pytest.mark.parametrize("file", sorted(RELEASES.glob("*.zip")), ids=lambda file: file.stem)
def test_a_released_database_opens_whole_answers_and_takes_writes(cli, mistral, file):
    app = cli.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
    end_services(app.settings.data_dir)  # an earlier test's watcher could merge segments before they are counted
    app.run("db", "restore", file)
    assert app.json("db", "status")["schema_version"] == latest_version()
    with archive.reading(file) as backup:
        saved = {table.name: table.rows for table in backup.manifest.tables}
    erased = {"memory_postings": 5}  # the words of the forgotten "The penguin is on loan"
    assert {table: app.count(table) + erased.get(table, 0) for table in saved} == saved

    def ask(*command):
        return app.run(*command, "--project", "app").stdout

    found = app.json("search", "feeds the walrus", "--project", "app")
    assert found["hits"][0]["path"] == "zoo.py" and "Keyword matches only" not in str(found["notes"])
    assert "zoo.py" in ask("symbol", "feed") and "订单.md" in ask("search", "backslashes")
    assert "eats at noon" in ask("memory", "search", "walrus") and "likes tabs" in ask("memory", "search", "tabs")
    context = ask("context")
    assert all(text in context for text in ("90 tonnes", "Buy fish", "Herring"))
    assert "40 tonnes" not in context and "penguin" not in context
    assert "penguin" in ask("memory", "list", "--state", "forgotten")
    assert "tusks" in str(hits(app, "tusks", "--project", "app"))
    app.run("reflect", "app", "--restore")
    ask("memory", "save", "The narwhal eats at dusk")
    assert "narwhal" in ask("memory", "search", "dusk")


TEAM = RELEASES / "0.1.0-team"
"""Written by 0.1.0: alice and bob imported their Claude Code folders, bob consolidated, and alice forgot a memory."""
ALICES, BOBS = ["colourblind", "tint", "phone", "tiny", "pairing", "ledger"], ["flamingo"]


def readable_words(person):
    text = readable_by(person).lower()
    return [word for word in ALICES + BOBS if word in text]


@pytest.mark.own_server
@pytest.mark.parametrize("is_in_place", [True, False], ids=["database", "backup"])
def test_a_released_teams_personal_imports_become_private(cli, monkeypatch, is_in_place):
    alice, bob, viewer = member(cli, "alice"), member(cli, "bob"), member(cli, "viewer", "reader")
    released = {version: file for version, file in migration_files().items() if version <= 7}
    with monkeypatch.context() as patch:
        if is_in_place:
            cli.sql("DROP SCHEMA pgrecall CASCADE")
            patch.setattr("pgrecall.db.migrations.migration_files", lambda: released)
            member(cli, "alice"), member(cli, "bob"), member(cli, "viewer", "reader")
        cli.run("db", "restore", TEAM / "backup.zip", "--replace")
        assert readable_words(viewer) == (ALICES + BOBS if is_in_place else [])
    assert cli.count("memories") == 9
    assert (readable_words(alice), readable_words(bob), readable_words(viewer)) == (ALICES, BOBS, [])

    def found(person, query):
        return [hit["content"] for hit in person.json("memory", "search", query, "-p", "app")["memories"]]

    for word in ("colourblind", "phone", "pairing", "Thursdays", "gateway", "sentence"):
        (text,) = found(alice, word)
        assert word in text and found(viewer, word) == ([] if word in ALICES else [text])
    assert "Releases are cut on Thursdays." in viewer.json("context", "-p", "app")["summary"]
    bob.run("reflect", "app", "--restore")
    alice.run("memory", "save", "Alice is off on Fridays", "-p", "app")
    assert found(bob, "Fridays") == ["Alice is off on Fridays"]


@pytest.mark.own_server
@pytest.mark.parametrize("name", ["alice.jsonl", "alice.md"])
def test_a_released_export_opens_whole_and_keeps_personal_imports_private(cli, name):
    alice, viewer = member(cli, "alice"), member(cli, "viewer", "reader")
    replies = [alice.json("memory", "import", TEAM / name) for _ in range(2)]
    assert [(r["imported"], r["unchanged"], r["tasks"], r["skipped"]) for r in replies[:1]] == [(9, 0, 1, [])]
    assert (replies[1]["unchanged"], replies[1]["tasks"]) == (9, 0)
    assert (readable_words(alice), readable_words(viewer)) == (ALICES + BOBS, [])

    def records(text):
        return {record["id"]: record for record in map(json.loads, text.splitlines()) if "id" in record}

    released, now = records((TEAM / "alice.jsonl").read_text()), records(alice.run("memory", "export", "--all").stdout)
    assert {key: {name: now[key][name] for name in record} for key, record in released.items()} == released
    assert "Releases are cut on Thursdays." in viewer.json("context", "-p", "app")["summary"]


UNTYPED = {
    "user_pets.md": ("Keeps ferrets", True),
    "Feedback-tone.md": ("Wants bluntness", True),
    "MEMORY.md": ("## Ports\n- 8080\n\n## User Preferences:\n- Drinks oolong", True),
    "a/MEMORY.md#Notes": ("## Notes\n- [Diet](user_diet.md): is vegan", True),
    "b/MEMORY.md": ("## User accounts\nAre kept in `user_rows`", False),
    "user_notes/users.md": ("## Feedback\nUsers are sharded", False),
}


@pytest.mark.own_server
@pytest.mark.parametrize("is_in_place", [True, False], ids=["database", "export"])
def test_a_personal_import_with_no_type_is_known_by_its_name_or_heading(cli, monkeypatch, tmp_path, is_in_place):
    records = [
        {"id": f"{number:032x}", "content": text, "source": "claude-code", "provenance": {"origin": f"/memory/{name}"}}
        for number, (name, (text, _)) in enumerate(UNTYPED.items(), 1)
    ]
    if is_in_place:
        released = {version: file for version, file in migration_files().items() if version <= 7}
        with monkeypatch.context() as patch:
            cli.sql("DROP SCHEMA IF EXISTS pgrecall CASCADE")
            patch.setattr("pgrecall.db.migrations.migration_files", lambda: released)
            member(cli, "alice"), member(cli, "bob")
            cli.run("db", "restore", TEAM / "backup.zip", "--replace")
            for number, record in enumerate(records, 100):
                cli.sql(
                    """INSERT INTO pgrecall.memories
                    SELECT (jsonb_populate_record(m, %s::jsonb)).*
                    FROM pgrecall.memories m WHERE content ~ 'gateway' AND author = 'alice'""",
                    json.dumps(record | {"category": "fact", "document": number}),
                )
            cli.sql("UPDATE pgrecall.memories SET author = 'a stranger' WHERE content = 'Keeps ferrets'")
    else:
        (file := tmp_path / "old.json").write_text(json.dumps(records))
        member(cli, "alice").run("memory", "import", file, "-p", "app")
    cli.run("db", "start")
    seen = {text for (text,) in member(cli, "viewer", "reader").sql("SELECT content FROM pgrecall.memories")}
    assert {name: (text, text not in seen) for name, (text, _) in UNTYPED.items()} == UNTYPED
    assert ("ferrets" in cli.run("memory", "list", "-p", "app").stdout) == is_in_place


@pytest.mark.own_server
@pytest.mark.parametrize(("windows", "kept"), [(20_000, 0), (20_001, 1)])
def test_an_upgrade_drops_a_vector_index_that_no_checkout_needs(cli, monkeypatch, windows, kept):
    released = {version: file for version, file in migration_files().items() if version <= 7}
    with monkeypatch.context() as patch:
        cli.sql("DROP SCHEMA IF EXISTS pgrecall CASCADE")
        patch.setattr("pgrecall.db.migrations.migration_files", lambda: released)
        cli.run("db", "restore", RELEASES / "0.1.0.zip", "--replace")
        cli.sql("UPDATE pgrecall.checkouts SET windows = %s", windows)
        before = len(vector_indexes(cli)), cli.count("vectors")
    assert before[0] == 1 and (len(vector_indexes(cli)), cli.count("vectors")) == (kept, before[1])
