import json
import os
from pathlib import Path

from pgrecall.memory.files.claude_files import REDIRECT_MARKER, slug_of
from tests.support.notes import write
from tests.support.repositories import commit

LONG = "Every word of this is kept. " * 1_000 + "The end."
FEEDBACK = f"---\r\nname: Tests\r\ndescription: How to test\r\nmetadata:\r\n  type: feedback\r\n---\r\n{LONG}\r\n"
SECRET = "postgres://app:x9Kq2LmZ7pw4@db/app"


def reasons(reply):
    return {Path(skipped["path"]).name: skipped["reason"] for skipped in reply["skipped"]}


def test_each_claude_folder_goes_whole_to_the_project_of_its_real_folder(app, stored, tmp_path):
    real, projects = commit(tmp_path / "my_app.v2", {"a.py": "a = 1\n"}), tmp_path / "claude" / "projects"
    index = "# Index\n- [Tests](tests.md) — never mock Postgres\n## Ports\n- The API is on 8080\n"
    files = {"tests.md": FEEDBACK, "sub/plan_a.md": "Ship", "MEMORY.md": index, ".trash/1/old.md": "Gone"}
    os.utime(write(projects / slug_of(real) / "memory", files) / "tests.md", (1_700_000_000,) * 2)
    write(projects / "-gone-shop", {"memory/a.md": "Of the shop", "s.jsonl": json.dumps({"cwd": "/gone/shop"})})
    write(projects / "-other-app", {"memory/a.md": "Unrelated", "s.jsonl": json.dumps({"cwd": "/other/app"})})
    write(projects / "-lost-x", {"memory/a.md": "Of nobody", "memory/MEMORY.md": f"{REDIRECT_MARKER}\nUse the tools."})
    app.run("memory", "save", "Already here")

    reply = app.json("memory", "import", projects.parent)
    assert reasons(reply) == {".trash": "hidden", "MEMORY.md": "pgrecall's own redirect"}
    counts = {counts["project"]: counts["imported"] for counts in reply["projects"]}
    assert counts == {"my_app.v2": 3, "shop": 1, "app-2": 1, "lost-x": 1}
    by_text = {memory["content"]: memory for memory in app.at(real).json("memory", "list")["memories"]}
    assert by_text.keys() == {f"Tests: How to test\n\n{LONG}", "Ship", "## Ports\n- The API is on 8080"}
    (tests,) = [memory for memory in stored() if memory["category"] == "preference"]
    assert (tests["created_at"][:10], tests["importance"]) == ("2023-11-14", 0.9)
    assert tests["wordings"] == ["never mock Postgres"]
    assert app.json("memory", "import", projects)["imported"] == 0


def test_a_dry_run_counts_the_same_and_leaves_nothing(app, tmp_path):
    command = ("memory", "import", write(tmp_path / "projects", {f"{slug_of(app.cwd)}/memory/a.md": "One"}))
    assert app.run(*command, "--dry-run").stdout == "Would import 1 memory (claude-code).\n  app: 1 new\n"
    preview = app.json(*command, "--dry-run")
    assert app.count("memories") == app.count("projects") == 0
    assert preview["projects"] == app.json(*command)["projects"]


def test_long_notes_in_the_index_become_a_memory_for_each_section(app, stored, tmp_path):
    sections = [f"## Topic\n- {number} " + "word " * 300 + "end" for number in range(3)]
    folder = write(tmp_path / "memory", {"MEMORY.md": "\n\n".join(sections[:2])})
    assert app.json("memory", "import", folder)["imported"] == 1
    app.run("memory", "import", write(folder, {"MEMORY.md": "\n\n".join(sections)}))
    assert sorted(memory["content"] for memory in stored()) == sections


def test_ghosts_redirect_is_no_memory(app, tmp_path):
    files = {"MEMORY.md": "# Memory\nAll is stored in Ghost.\nUse `ghost_memory_save`.", "a.md": "One"}
    reply = app.json("memory", "import", write(tmp_path / "memory", files))
    assert reply["imported"] == 1 and "ghost.db" in reasons(reply)["MEMORY.md"]


def test_notes_keep_their_titles_dates_tags_and_properties(app, stored, tmp_path):
    notion = "# Roadmap\n\nCreated: March 3, 2024 4:05 PM\nTags: plans, q2\n\nShip it."
    obsidian = "---\ncreated: 2022-05-01\ntags: [infra]\nowner: [[Ops]]\n---\nRuns k3s. #cluster `#code` #fff"
    vault = {
        "Home lab.md": obsidian,
        f"Export/Roadmap {'0f' * 16}.md": notion,
        "Books/Dune.md": "---\ntype: Book\ntitle: Dune\ncreatedAt: 2021-01-02T03:04:05Z\ndate: 01/02/2024\n---\n",
        "copy/Home lab.md": obsidian,
        "db.md": f"# DB\n{SECRET}",
        "empty.md": " \n",
        "photo.png": b"\x89PNG",
        ".obsidian/app.json": "{}",
    }
    reply = app.json("memory", "import", write(tmp_path / "vault", vault))
    skipped = reasons(reply)
    assert skipped.pop("Home lab.md").startswith("the same as ")
    assert skipped == {".obsidian": "hidden", "photo.png": "not Markdown", "empty.md": "empty"}
    assert "[REDACTED]" in reply["notes"][0]
    assert [(memory["content"], memory["created_at"][:16], memory["tags"]) for memory in stored()[:3]] == [
        ("Dune\n\ntype: Book\ndate: 01/02/2024", "2021-01-02T03:04", []),
        ("Home lab\n\nRuns k3s. #cluster `#code` #fff\n\nowner: [[Ops]]", "2022-05-01T00:00", ["infra", "cluster"]),
        (notion, "2024-03-03T16:05", ["plans", "q2"]),
    ]
    assert stored()[3]["content"] == "# DB\npostgres://app:[REDACTED]@db/app"


def test_a_second_run_adds_nothing_whatever_was_done_in_between(app, stored, tmp_path):
    folder = write(tmp_path / "notes", {f"{name}.md": f"{name} note" for name in ("forget", "edit", "promote")})
    app.run("memory", "import", folder)
    ids = {memory["content"].split()[0]: memory["id"] for memory in stored()}
    app.run("memory", "forget", ids["forget"])
    app.run("memory", "edit", ids["edit"], "Reworded here")
    app.run("memory", "edit", ids["promote"], "--global")
    before = stored()
    assert app.json("memory", "import", folder)["unchanged"] == 3
    assert app.json("memory", "import", folder.rename(tmp_path / "moved"))["unchanged"] == 3
    assert stored() == before


def test_a_changed_file_updates_its_memory_and_a_namesake_does_not(app, stored, tmp_path):
    app.run("memory", "import", write(tmp_path / "one", {"port.md": "Port 8080"}))
    app.run("memory", "pin", stored()[0]["id"])
    assert app.json("memory", "import", write(tmp_path / "one", {"port.md": "Port 9090"}))["updated"] == 1
    (memory,) = stored()
    assert (memory["content"], memory["pinned"]) == ("Port 9090", True)
    assert memory["history"][-1]["before"]["content"] == "Port 8080"
    assert app.json("memory", "import", write(tmp_path / "two", {"port.md": "Port 22"}))["imported"] == 1


def test_the_options_choose_the_project(app, stored, tmp_path):
    folder = write(tmp_path / "notes", {"a.md": "A note"})
    for options in ([], ["-p", "other"], ["--global"], ["--global"]):
        app.run("memory", "import", folder, *options)
    assert [memory["project"] for memory in stored()] == ["app", "other", None]


def test_a_note_is_tied_to_the_code_that_it_names(app, tmp_path):
    app.run("index")
    app.run("memory", "import", write(tmp_path / "notes", {"refunds.md": "`refund_order` is not idempotent."}))
    (app.cwd / "billing.py").write_text("def refund_order():\n    return 2\n")
    assert [memory["stale"] for memory in app.json("memory", "search", "idempotent")["memories"]] == [True]


def test_what_cannot_be_imported_gets_one_line(app, tmp_path):
    files = {"a.zip": b"PK\x03\x04", "a.csv": "a,b\n", "a.db": b"SQLite format 3\0" + b"\7" * 200, "pics/a.png": ""}
    write(tmp_path, files)
    expected = {
        "a.zip": "Unpack",
        "a.csv": "not in a format",
        "a.db": "damaged",
        "pics": "Nothing in",
        "no": "not exist",
    }
    for name, words in expected.items():
        assert words in app.error("memory", "import", tmp_path / name)
    assert app.count("projects") == 0


def test_a_section_added_above_the_others_replaces_none(app, stored, tmp_path):
    deploys, tests = (f"## {name}\n" + f"A line on {name}.\n" * 150 for name in ("Deploys", "Tests"))
    folder = write(tmp_path / "notes", {"MEMORY.md": f"# Memory\n{deploys}{tests}"})
    app.run("memory", "import", folder)
    before = {memory["id"]: memory["content"] for memory in stored()}
    write(folder, {"MEMORY.md": f"# Memory\n## Ports\nThe API is on 8080\n{deploys}{tests}"})
    assert app.json("memory", "import", folder)["imported"] == 1
    after = {memory["id"]: memory["content"] for memory in stored()}
    assert before.items() < after.items() and len(after) == 3
    again = app.json("memory", "import", folder)
    assert (again["imported"], again["updated"], again["unchanged"]) == (0, 0, 3)


def test_a_memory_follows_its_text_when_a_new_file_takes_its_name(app, stored, tmp_path):
    folder = write(tmp_path / "notes", {"MEMORY.md": "", "plan.md": "Ship search", "plan-1.md": "Ship login"})
    app.run("memory", "import", folder)
    ids = {memory["content"]: memory["id"] for memory in stored()}
    app.run("memory", "edit", ids["Ship search"], "Ship search by May")
    write(folder, {"plan.md": "Ship billing", "plan-1.md": "Ship search", "plan-2.md": "Ship login"})
    assert app.json("memory", "import", folder)["imported"] == 1
    after = {memory["content"]: memory["id"] for memory in stored()}
    assert after.pop("Ship billing")
    assert after == {"Ship search by May": ids["Ship search"], "Ship login": ids["Ship login"]}
    assert app.json("memory", "import", folder)["unchanged"] == 3


def test_a_secret_is_redacted_under_any_name_in_a_record(app, stored, tmp_path):
    secrets = {"password": "hunter2hunter2", "id": "AKIA" + "Q3ZK7M2XW9TB4HCD", "nested": {"api_key": "k3y-0f-mine"}}
    write(tmp_path, {"mine.jsonl": json.dumps({"content": "Staging is rebuilt nightly", "provenance": secrets})})
    assert "redacted" in " ".join(app.json("memory", "import", tmp_path / "mine.jsonl")["notes"]).lower()
    kept = json.dumps(stored())
    assert "Staging" in kept and not any(secret in kept for secret in ("hunter2", "AKIA", "k3y-0f-mine"))


def test_a_rule_is_said_once_and_what_its_header_adds_can_be_searched(app, stored, tmp_path):
    body = "Make small commits that each pass the tests. They are easier to review."
    headers = {
        ("feedback_small_commits", "Make small commits that each pass the tests"): "",
        ("Small commits", "make small commits, that each pass the tests!"): "",
        ("small-commits", "Commits are small and pass tests, for bisecting"): "",
        ("feedback_git", "How Dana likes history"): "How Dana likes history\n\n",
        ("Version control", ""): "Version control\n\n",
    }
    files = {
        f"{number}.md": f"---\nname: {name}\ndescription: {description}\ntype: feedback\n---\n{body} ({number})"
        for number, (name, description) in enumerate(headers)
    }
    bare = "---\nname: user_editor\ndescription: Uses Helix\ntype: user\n---\n"
    app.run("memory", "import", write(tmp_path / "memory", files | {"MEMORY.md": "", "bare.md": bare}))
    expected = {f"{lead}{body} ({number})" for number, lead in enumerate(headers.values())}
    assert {memory["content"] for memory in stored()} == {*expected, "Uses Helix"}
    assert [hit["content"] for hit in app.json("memory", "search", "bisecting")["memories"]] == [f"{body} (2)"]
    write(tmp_path / "memory", {"2.md": files["2.md"].replace("bisecting", "reverting")})
    assert app.json("memory", "import", tmp_path / "memory")["updated"] == 1
    assert len(app.json("memory", "search", "reverting")["memories"]) == 1


def test_what_an_index_says_of_its_person_is_private_and_a_file_can_become_so(app, stored, tmp_path):
    index = "- [Diet](user_diet.md) — is vegan\n## User preferences\n- Likes tabs\n## Ports\n- The API is on 8080\n"
    folder = write(tmp_path / "memory", {"MEMORY.md": index, "feedback_tone.md": "Be blunt", "a.md": "Reads slowly"})

    def private():
        app.run("memory", "import", folder)
        return {memory["content"].split("\n")[-1]: memory["private"] for memory in stored()}

    assert private() == {"- The API is on 8080": False, "Reads slowly": False, "- Likes tabs": True, "Be blunt": True}
    assert "vegan" not in str(stored())
    write(folder, {"a.md": "---\ntype: user\n---\nReads slowly"})
    assert private()["Reads slowly"]
    app.run("memory", "edit", next(m["id"] for m in stored() if m["content"] == "Reads slowly"), "--no-private")
    assert not private()["Reads slowly"]
    write(folder, {"b.md": "---\na: b: c\ntype: user # me\n---\nIn Oslo", "c.md": "---\ntype: user-guide\n---\nRTFM"})
    private()
    assert [m["private"] for word in ("In Oslo", "RTFM") for m in stored() if word in m["content"]] == [True, False]


def test_each_of_cursors_rules_becomes_a_memory(app, stored):
    rules = {
        "style.mdc": "---\ndescription: \nglobs: *.ts\nalwaysApply: false\n---\nUse named exports. #region is banned.",
        "api/errors.mdc": "---\ndescription: For handlers\nglobs: {a,b}/**/*.py, *.pyi\n---\nRaise, never return.",
        "tests.MDC": '---\nglobs: ["*.test.ts"]\nalwaysApply: true\n---\n# Tests\nMock nothing.',
        "blank.mdc": "---\ndescription:\nglobs:\nalwaysApply: false\n---\n",
    }
    write(app.cwd / ".cursor/rules", rules)
    reply = app.json("memory", "import", ".cursor/rules")
    assert (reasons(reply), reply["notes"]) == ({"blank.mdc": "empty"}, [])
    assert sorted((memory["content"], memory["category"], memory["tags"]) for memory in stored()) == [
        ("# Tests\nMock nothing.\n\nglobs: *.test.ts", "convention", []),
        ("errors: For handlers\n\nRaise, never return.\n\nglobs: {a,b}/**/*.py, *.pyi", "convention", []),
        ("style\n\nUse named exports. #region is banned.\n\nglobs: *.ts", "convention", []),
    ]
    assert app.json("memory", "import", ".cursor/rules/style.mdc")["unchanged"] == 1


def test_a_hash_in_any_kind_of_code_is_no_tag(app, stored, tmp_path):
    code = "~~~c\n#include <a.h>\n~~~\n\n    #define X\n\n````\n```\n#pragma once\n```\n````\n\n``a ` #ifdef``"
    app.run("memory", "import", write(tmp_path / "vault", {"build.md": f"On the #compiler.\n\n{code}\n\nAnd #linker"}))
    assert stored()[0]["tags"] == ["compiler", "linker"]
