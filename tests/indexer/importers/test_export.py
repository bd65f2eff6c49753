import json

import pytest

from pgrecall.memory.files.exporting import RECORD_END, RECORD_START
from tests.support.databases import member

AWKWARD = f"# Title\n\n```\n{RECORD_END}\n\\{RECORD_START}{{}} -->\n---\n\n\n  indented  \n日本語\u2028\x1b[1m end"


def everything(product):
    return product.run("memory", "export", "--all").stdout


@pytest.fixture
def filled(app):
    def save(*arguments):
        return app.json("memory", "save", *arguments)["id"]

    app.run("index")
    old = save("Port 8080", "--tag", "a --> b", "--cite", "billing.py:refund_order", "--pin", "--expires", "30d")
    save("Port 9090", "--supersedes", old, "--context", "a chat")
    save("port 9090.")
    app.run("memory", "edit", save("Draft"), AWKWARD)
    app.run("memory", "forget", save("Wrong"), "--reason", "a slip")
    save("Be brief", "--global")
    save("Elsewhere", "-p", "other")
    app.run("decision", "record", "Queue", "Use Redis", "--rationale", "Simple")
    app.run("task", "add", "Ship", "--description", AWKWARD, "--note", "Soon")
    app.run("task", "add", "Alone", "-p", "only-tasks")
    app.sql("UPDATE pgrecall.memory_scopes SET summary = 'A shop.\n\n## More' WHERE project_id IS NOT NULL")
    return app


@pytest.mark.parametrize("name", ["all.jsonl", "all.md"])
def test_export_then_import_loses_nothing(filled, tmp_path, name):
    before, file = everything(filled), tmp_path / name
    reply = filled.json("memory", "export", file, "--all")
    assert (reply["memories"], reply["tasks"], reply["summaries"]) == (7, 2, 2)
    assert filled.run("memory", "export", "--all", "--format", reply["format"]).stdout == file.read_text()
    assert filled.json("memory", "import", file)["unchanged"] == 7
    filled.sql("DROP SCHEMA pgrecall CASCADE")
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-16"))
    for _ in range(2):
        assert filled.json("memory", "import", file)["skipped"] == []
        assert sorted(everything(filled).splitlines()) == sorted(before.splitlines())
    assert filled.json("memory", "search", "9090")["memories"][0]["content"] == "Port 9090"


def test_a_copy_in_another_project_gets_its_own_ids_once(filled, stored, tmp_path):
    assert "--all" in filled.run("memory", "export", file := tmp_path / "app.jsonl").stderr
    assert [filled.json("memory", "import", file, "-p", "copy")["imported"] for _ in range(2)] == [5, 0]
    copies = {memory["content"]: memory for memory in stored() if memory["project"] == "copy"}
    assert copies["Port 8080"]["superseded_by"] == copies["Port 9090"]["id"]
    assert [task["project"] for task in stored("task")] == ["app", "copy", "only-tasks"]


def test_an_edited_export_updates_and_an_older_one_undoes_nothing(app, stored, tmp_path):
    app.run("memory", "save", "Port 8080")
    app.run("memory", "export", file := tmp_path / "a.md")
    (edited := tmp_path / "b.md").write_text(file.read_text().replace("8080\n", "9090\n"))
    assert [app.json("memory", "import", path)["updated"] for path in (edited, file, edited)] == [1, 0, 0]
    assert [memory["content"] for memory in stored()] == ["Port 9090"]


@pytest.mark.own_server
def test_a_teammate_can_import_globals_whose_ids_they_cannot_see(app, tmp_path):
    app.run("memory", "save", "Be brief", "--global")
    app.run("memory", "export", file := tmp_path / "mine.jsonl")
    alice = member(app, "alice")
    assert [alice.json("memory", "import", file)["imported"] for _ in range(2)] == [1, 0]


def test_a_damaged_record_costs_only_itself(app, stored, tmp_path):
    records = [
        {"content": "Kept\0", "category": "Gotcha", "created_at": "2024-01-02", "unknown": 1},
        {"content": "x", "category": "rumour"},
        {"content": "x", "importance": 7},
        {"content": ["x"]},
        {"content": "x", "created_at": "soon"},
        {"content": "x", "history": [{}]},
        {"kind": "task", "title": "No id"},
        [],
    ]
    (file := tmp_path / "by hand").write_text("\n".join(["# A comment", *map(json.dumps, records), '{"content": "cu']))
    skipped = app.json("memory", "import", file)["skipped"]
    assert [entry["path"] for entry in skipped] == [f"{file}:{line}" for line in range(3, 11)]
    assert "gotcha" in skipped[0]["reason"] and "created_at" in skipped[3]["reason"]
    assert [(memory["content"], memory["affirmed_at"][:10]) for memory in stored()] == [("Kept", "2024-01-02")]


def test_a_cut_markdown_export_imports_no_half_text(app, tmp_path):
    app.run("memory", "save", "Never deploy on Fridays")
    text = app.run("memory", "export", "--format", "markdown").stdout
    (file := tmp_path / "cut.md").write_text(text[: text.index(" on Fridays")])
    assert "cut short" in app.run("memory", "import", file, status=1).stdout


def test_a_file_that_cannot_be_written_is_named(app, tmp_path):
    assert "no/a.jsonl" in app.error("memory", "export", tmp_path / "no" / "a.jsonl")
