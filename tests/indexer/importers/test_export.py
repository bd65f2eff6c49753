import json
import re

import pytest
from markdown_it import MarkdownIt

from pgrecall.memory.files.exporting import RECORD_END, RECORD_START
from pgrecall.memory.records import Memory, as_json
from tests.support.databases import member
from tests.support.notes import write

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


def edit(file, *pairs):
    text = file.read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    file.write_text(text)


def imported(app, file):
    """How many records it added or changed, and the reasons for what it left."""
    reply = app.json("memory", "import", file)
    return reply["imported"] + reply["updated"] + reply["tasks"], [entry["reason"] for entry in reply["skipped"]]


@pytest.mark.parametrize("name", ["a.md", "a.jsonl"])
def test_each_edit_of_a_memory_is_taken_or_named(app, stored, tmp_path, name):
    port = app.json("memory", "save", "Port 8080")["id"]
    app.run("memory", "export", file := tmp_path / name)
    app.run("memory", "pin", port)
    for change in (("Port 8080", "Port 9090"), ("Port 9090", "Port 7070"), ('"tags": []', '"tags": ["net"]')):
        edit(file, *change)
        assert [imported(app, file) for _ in range(2)] == [(1, []), (0, [])]
    edit(file, "Port 7070", "Port 8080")
    assert imported(app, file) == (0, ["its content has changed here since the file said that, and stays"])
    app.run("memory", "edit", port, "Port 22")
    edit(file, "Port 8080", "Port 443")
    count, (reason,) = imported(app, file)
    assert count == 0 and reason.startswith("conflict")
    assert [(memory["content"], memory["pinned"], memory["tags"]) for memory in stored()] == [
        ("Port 22", True, ["net"])
    ]


def test_an_edited_decision_has_the_parts_of_its_new_text(app, tmp_path):
    app.run("decision", "record", "Jobs: queue", "Use Redis", "--rationale", "Simple")
    app.run("memory", "export", file := tmp_path / "a.md")
    for change in (("queue: Use Redis\n", "queue: Use NATS\n"), ("Why: Simple\n", "Why: Fast\nAlternatives: A; B\n")):
        edit(file, *change)
        assert [imported(app, file) for _ in range(2)] == [(1, []), (0, [])]
    edit(file, '"choice": "Use Redis"', '"choice": "Use SQS"')
    assert imported(app, file) == (0, ["its decision is changed by editing its text"])
    (found,) = app.json("decision", "list")["decisions"]
    parts = [found[name] for name in ("title", "decision", "rationale", "alternatives")]
    assert parts == ["Jobs: queue", "Use NATS", "Fast", ["A", "B"]]


def test_each_edit_of_a_task_is_taken_or_named(app, stored, tmp_path):
    task = app.json("task", "add", "Ship <b>", "--description", "By May", "--note", "Ask [ops] & QA")["id"]
    app.run("memory", "export", file := tmp_path / "a.md")
    app.run("task", "update", task, "--priority", "0")
    changes = [("By May", "By June"), ("By June", "By July"), ("(pending,", "(done,"), ("QA\n", "QA\n- Asked\n")]
    for change in [*changes, ("Task: Ship", "Task: Release")]:
        edit(file, *change)
        assert [imported(app, file) for _ in range(2)] == [(1, []), (0, [])]
    (found,) = stored("task")
    assert [found[name] for name in ("title", "description", "status", "priority")] == [
        "Release <b>",
        "By July",
        "done",
        0,
    ]
    assert found["completed_at"] and {"Ask [ops] & QA", "Asked"} < {*found["notes"]} and "By May" in str(found["notes"])
    edit(file, "P2)", "P4)", "- Ask &#91;ops] &amp; QA\n", "")
    count, reasons = imported(app, file)
    assert count == 0 and "conflict: its priority" in reasons[0] and "only added" in reasons[1]


def test_a_note_added_to_an_export_is_taken_and_other_text_is_named(app, stored, tmp_path):
    app.run("memory", "save", "Port 8080", "-p", "other")
    app.run("memory", "save", "Be brief", "--global")
    app.run("memory", "export", file := tmp_path / "a.md", "--all")
    code = "```\n### no heading\n```"
    edit(file, "\n## Global\n", f"\n### Deploys\nOn Mondays\n{code}\n\n## Global\n### Tone\nBe kind\n")
    assert imported(app, file) == (2, [])
    edit(file, "Mondays", "Tuesdays")
    assert imported(app, file) == (1, [])
    app.run("memory", "export", file, "--all")
    edit(file, "## Global\n", "### Deploys\nNeed a review\n## Global\nStray words\n", "### Fact", "### Gotcha")
    count, reasons = imported(app, file)
    assert count == 1 and len(reasons) == 5 and "no record" in str(reasons) and "heading" in reasons[0]
    assert {memory["content"]: memory["project"] for memory in stored()} == {
        "Port 8080": "other",
        f"Deploys\n\nOn Tuesdays\n{code}": "other",
        "Deploys\n\nNeed a review": "other",
        "Be brief": None,
        "Tone\n\nBe kind": None,
    }


def test_markup_stays_text_in_a_markdown_export(app, stored, tmp_path):
    markup = "<img src=x onerror=alert(1)> ![a](http://example.invalid/a)"
    app.run("memory", "save", f"```\n{markup} <!--", "--tag", f"{markup}\u202e", "-p", "<b>app</b>")
    app.run("task", "add", markup, "--note", markup, "--description", markup)
    before = stored(), stored("task")
    app.run("memory", "export", file := tmp_path / "a.md", "--all")
    assert "\u202e" not in file.read_text()
    assert not re.search("<(img|b)\\b", MarkdownIt().render(file.read_text()))
    app.sql("DROP SCHEMA pgrecall CASCADE")
    assert imported(app, file) == (2, []) and (stored(), stored("task")) == before


@pytest.mark.parametrize("name", ["NOTES.md", "a.jsonl"])
def test_an_export_replaces_only_an_earlier_one(app, tmp_path, name):
    nowhere, file = app.at(write(tmp_path / "elsewhere", {"a.txt": ""})), tmp_path / name

    def refusal(product, *options):
        before = file.read_bytes()
        line = product.error("memory", "export", file, *options)
        assert file.read_bytes() == before
        return line

    app.run("memory", "save", "Port 8080")
    for text in (
        b"# My notes\n",
        b'{"content": "By hand"}\n',
        b'{"kind": "memory", "content": "By hand"}\n',
        b"\xff\0",
    ):
        file.write_bytes(text)
        assert "--replace" in refusal(app)
    app.run("memory", "export", file, "--replace")
    assert "nothing to export" in refusal(nowhere) and "nothing to export" in refusal(nowhere, "--replace")
    app.run("memory", "save", "Be brief", "--global")
    assert "records of app" in refusal(nowhere)
    edit(file, "Port 8080", "Port 9090")
    assert "not been imported" in refusal(app)
    app.run("memory", "import", file)
    app.run("project", "rename", "app", "shop")
    assert app.json("memory", "export", file)["memories"] == 2


def test_json_by_hand_is_read_as_meant_or_refused_with_the_cause(app, stored, tmp_path):
    app.run("index")
    days = ["20260301", 20260301, "2026/03/01", "2026-3-1", "20260301093000", "1 Mar 2026", "2026-03", 1772323200]
    days += ["2026030109", "2026.03.01"]
    optional = [name for name in as_json(Memory("", None)) if name not in ("content", "project")]
    records = [{"content": f"Day {number}", "created_at": day} for number, day in enumerate(days)] + [
        {"Content": "Keys", "Category": "Gotcha", "expires": "2130", "tag": "a, b", "cite": "billing.py:refund_order"},
        {"content": "Nulls", **dict.fromkeys([*optional, "kind", "history", "cite"]), "entities": [None]},
        {"text": "Span", "expiresAt": "30d", "colour": "red", "cite": ["missing.py"]},
    ]
    one_order = ["03/14/2026", "14.3.2026", "14-03-2026 09:30", "3/3/2026"]
    records += [{"content": day, "created_at": day} for day in one_order]
    wrong = [{"content": None}, {"content": "x", "created_at": "01/03/2026"}, {"content": "x", "expires_at": 30}]
    (file := tmp_path / "array.json").write_text(json.dumps(records + wrong, indent=2))
    reply = app.json("memory", "import", file)
    assert [entry["reason"].split(";")[0] for entry in reply["skipped"]] == [
        "`content`: Field required",
        "`created_at` could have its day or its month first",
        "`expires_at` is not a date",
    ]
    assert "`colour` is unknown" in reply["notes"][0] and "missing.py" in reply["notes"][1] and len(reply["notes"]) == 2
    found = {memory["content"]: memory for memory in stored()}
    assert [found[f"Day {number}"]["created_at"][:10] for number in range(len(days))] == ["2026-03-01"] * len(days)
    keys, (cited,) = found["Keys"], found["Keys"]["citations"]
    assert (keys["category"], keys["expires_at"][:10], keys["tags"]) == ("gotcha", "2130-01-01", ["a", "b"])
    assert cited["symbol"] == "refund_order" and cited["content_hash"] and found["Span"]["expires_at"]
    assert [found[day]["created_at"][:10] for day in one_order] == ["2026-03-14"] * 3 + ["2026-03-03"]
    assert (found["Nulls"]["importance"], found["Nulls"]["project"]) == (0.7, "app")

    file.write_text("\n".join(map(json.dumps, records)))
    assert app.json("memory", "import", file)["unchanged"] == len(records)
    file.write_text('[\n{"content": "a"}\n{"content": "b"}]')
    assert "array.json:3: not valid JSON" in app.run("memory", "import", file, status=1).stdout
