"""`db redact`, on a database that 0.1.0 wrote. Every secret in it has the word Zebra."""

import json

import pytest

from pgrecall.search.terms import term_id, word_terms
from pgrecall.sessions.keywords import FIELD
from tests.db.freeze_database import RELEASES
from tests.support.databases import every_row, member, readable_by
from tests.support.history import hits
from tests.support.repositories import commit

BACKUP = RELEASES / "0.1.0-secrets" / "backup.zip"
COUNTS = {
    "memories": 4,
    "history": 1,
    "tasks": 1,
    "summaries": 1,
    "reflections": 1,
    "titles": 2,
    "turns": 4,
    "code": 1,
    "commits": 0,
}


def holding_secrets(product):
    return {table for table, rows in every_row(product).items() if "zebra" in str(rows).lower()}


def has_posting(product, word):
    return bool(
        product.sql("SELECT term FROM pgrecall.turn_postings WHERE term = %s", term_id(FIELD, word_terms(word)[0]))
    )


def test_a_preview_changes_nothing_and_applying_it_leaves_no_trace(cli):
    cli.run("db", "restore", BACKUP)
    before, preview = every_row(cli), cli.json("db", "redact")
    assert preview["counts"] == COUNTS | {"caches": 0} and "Zebra" not in str(preview)
    assert every_row(cli) == before and has_posting(cli, "zebra")
    assert holding_secrets(cli) >= {"memories", "memory_events", "memory_postings", "tasks", "turns", "windows"}

    assert cli.json("db", "redact", "--apply")["changes"] == preview["changes"]
    assert holding_secrets(cli) == set() and not has_posting(cli, "zebra") and has_posting(cli, "pelican")
    after = every_row(cli)
    assert all(len(after[table]) == len(before[table]) for table in ("memories", "memory_events", "tasks", "turns"))
    embedded = "SELECT content FROM pgrecall.memory_vectors LEFT JOIN pgrecall.memories USING (scope_id, document)"
    assert sorted(str(text).split()[0] for (text,) in cli.sql(embedded)) == ["Invoices", "Ship"]
    assert (len(before["vectors"]), len(after["vectors"])) == (2, 1)

    (memory,) = cli.json("memory", "search", "walrus", "-p", "shop")["memories"]
    assert memory["content"] == "For the walrus dashboard, the admin password is [REDACTED]"
    assert cli.json("memory", "save", memory["content"], "-p", "shop")["id"] == memory["id"]
    assert "Token [REDACTED]" in cli.json("context", "-p", "shop")["summary"]
    (hit,) = hits(cli, "pelican")  # a fork's copy is still the same turn
    assert hit["text"] == "I will send Cookie: session=[REDACTED] to the pelican host"
    assert "Found no secret" in cli.run("db", "redact").stdout
    cli.run("reflect", "shop", "--restore")
    assert holding_secrets(cli) == set()


def test_a_secret_that_no_rule_knows_can_be_named_and_then_leaves_no_trace(cli):
    saved = cli.json("memory", "save", "The side door opens to zebra crossing", "--tag", "zebra crossing")["id"]
    cli.run("task", "add", "Change zebra crossing")
    cli.run("reflect", "--tier", "local", "--apply")
    cli.run("memory", "edit", saved, "The side door is locked")
    cli.run("decision", "record", "The admin password", "Zebra-pw-42")  # its title marks this one
    assert "Zebra" not in str(every_row(cli)["memories"])
    cli.run("db", "redact", "--secret", "--apply", stdin=" \n", status=2)
    assert cli.json("db", "redact", "--secret", stdin="zebra crossing\n")["changes"] and holding_secrets(cli)
    cli.run("db", "redact", "--secret", "--apply", stdin="zebra crossing\n")
    assert holding_secrets(cli) == set() and "The side door is locked" in cli.run("memory", "list").stdout


def test_a_folder_that_is_here_is_indexed_again(cli, tmp_path, monkeypatch):
    app = cli.at(commit(tmp_path / "shop", {"load.sh": "mysql -u root -pCode-Zebra-71 shop < dump.sql\n"}))
    with monkeypatch.context() as earlier:
        earlier.setattr("pgrecall.indexer.pipeline.scan.READER_VERSION", 1)
        app.run("index")
    app.sql("UPDATE pgrecall.windows SET text = replace(text, '[REDACTED]', 'Code-Zebra-71')")
    assert cli.json("db", "redact", "--apply")["counts"]["code"] == 1
    assert cli.sql("SELECT DISTINCT trim(text, E'\\n') FROM pgrecall.windows") == [
        ("mysql -u root -p[REDACTED] shop < dump.sql",)
    ]


def test_a_models_cached_answers_are_redacted_and_kept(cli):
    cache = cli.settings.data_dir / "reflect-earlier.json"
    cache.write_text('{"summary": "The admin password is Cache-Zebra-51."}')
    assert cli.json("db", "redact", "--apply")["counts"]["caches"] == 1
    assert json.loads(cache.read_text()) == {"summary": "The admin password is [REDACTED]."}


@pytest.mark.own_server
def test_a_member_redacts_their_own_and_the_owner_the_teams_history(cli):
    ann, viewer = member(cli, "ann"), member(cli, "viewer", "reader")
    cli.run("db", "restore", BACKUP, "--owner", "postgres=ann")
    assert "read-only" in viewer.error("db", "redact", "--apply")
    done = ann.json("db", "redact", "--apply")
    assert done["counts"]["turns"] == 4 and "history of shared memories" in done["notes"][0]
    assert "memory_events" in holding_secrets(cli)
    cli.run("db", "redact", "--apply")
    assert holding_secrets(cli) == set() and "zebra" not in readable_by(ann).lower()
