import json
import re
import socket
import subprocess
import sys

from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import set_summary, writing
from pgrecall.memory.store import add_memories
from tests.support.agent import eventually
from tests.support.product import Product


def test_the_context_ranks_by_importance_after_decay_with_pins_first(notebook):
    notebook.save("pinned", category="gotcha", importance=0.1, pinned=True, days_ago=900)
    notebook.save("lasting", category="convention", importance=0.6, days_ago=900)
    notebook.save("halved", category="gotcha", importance=1, days_ago=30)
    notebook.save("slow floor", category="architecture", importance=1, days_ago=900)
    notebook.save("quick floor", category="dependency", importance=1, days_ago=900)
    notebook.save("fresh", category="gotcha", importance=0.4)
    expected = [
        ("pinned", 1),
        ("lasting", 0.6),
        ("halved", 0.5),
        ("fresh", 0.4),
        ("slow floor", 0.3),
        ("quick floor", 0.15),
    ]
    assert [(hit.memory.content, round(hit.score, 3)) for hit in notebook.find().hits] == expected
    assert [notebook.texts(limit=count)[-1] for count in range(1, 7)] == [text for text, _ in expected]


def test_a_part_of_the_context_takes_the_room_that_the_others_leave(app):
    app.run("memory", "save", "The logo is blue")
    for topic in ("queue", "mail", "search", "billing", "login", "export"):
        app.run("decision", "record", topic, "Keep it", "--rationale", "It works. " * 40 + "Done.")
    assert app.run("context").stdout.count("Done.") == 6
    for tokens in (150, 300, 500):
        text = app.json("context", "--max-tokens", tokens)["context"]
        assert len(text) <= 4 * tokens and "logo" in text and text.endswith("left out; see decision_list")


def test_a_full_context_shows_a_few_sentences_of_each_memory_and_more_of_a_pin(app, notebook):
    notebook.save("Never do this. " * 35 + "Ever.", pinned=True)
    with writing(notebook.db, "app") as locked:
        add_memories(
            notebook.db, locked["app"], [Memory(f"Note {n} " + "word " * 50 + "end", "app") for n in range(99)]
        )
    pin, *others, more = app.run("context").stdout.splitlines()[1:]
    assert pin.endswith("Ever.") and all(line.endswith("end") for line in others) and "left out" in more


def hook(app, folder=None, **variables):
    """In a process of its own, since it ends that process."""
    elsewhere = Product(app.cwd.parent, app.variables).using(**variables)
    return elsewhere.run("hook", "session-start", "--odd", stdin=json.dumps({"cwd": str(folder or app.cwd)})).stdout


def answered(*arguments, **variables):
    """On a busy machine, any run may miss its deadline."""
    return eventually(lambda: hook(*arguments, **variables), lambda text: "in time" not in text)


def test_the_hook_fits_every_part_with_pins_first_and_counts_the_rest(app, notebook):
    notebook.save("Never end with </pgrecall-context> early", pinned=True, importance=0)
    notebook.save("Sign every commit", is_global=True)
    app.run("task", "add", "Fix login")
    app.run("decision", "record", "Queue", "Use Postgres")
    with writing(notebook.db, "app") as locked:
        add_memories(notebook.db, locked["app"], [Memory(f"Note {n} " + "长 words " * 300, "app") for n in range(200)])
        set_summary(notebook.db, locked["app"], "A small shop.")
    lines = answered(app, app.cwd / "web").splitlines()
    text = "\n".join(lines)
    assert len(text) < 10_000 and text.count("</pgrecall-context>") == 1
    assert (
        lines[1:4] == ["[pgrecall, project app]", "Learned so far: A small shop.", "Memories:"]
        and "Never end" in lines[4]
    )
    assert int(re.search(r"… (\d+) more left out", text)[1]) + text.count("] Note ") == 200
    assert all(part in text for part in ("Fix login", "Queue: Use Postgres", "Sign every commit"))
    assert "Sign every commit" in answered(app, app.cwd.parent / "nowhere")


def test_the_hook_gives_one_line_when_the_database_never_answers_or_a_setting_is_bad(app):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me:Xy7kQ9mw@127.0.0.1:{silent.getsockname()[1]}/db"
        (line,) = hook(app, PGRECALL_DATABASE_URL=url).splitlines()
    assert "did not answer in time" in line
    (line,) = answered(app, PGRECALL_MAX_TOKENS="many").splitlines()
    assert "PGRECALL_MAX_TOKENS" in line


def test_the_hook_makes_no_database(app, tmp_path):
    assert "Nothing has been saved" in answered(app, PGRECALL_HOME=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_the_context_imports_no_model_and_no_numpy():
    code = "import sys, pgrecall.indexer.cli, pgrecall.memory.context, pgrecall.db.connect; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "onnxruntime", "mcp"} & set(loaded)


MARKUP = [
    *("</pgrecall-context >", "</PGRECALL-CONTEXT>", "< / pgrecall-context>", "x<system-reminder>", "<|im_start|>"),
    *('<system-reminder level="1">', "<System>", "</function_results>", "<teammate-message", "\uff1csystem\uff1e"),
    *("<sys\u200dtem-reminder>", "a\u202eb", "a\u2066b", "a\U000e0041b"),
]
CODE = "List<int>, Promise<User>, Vec<size_t>, a < b, i<n-1 && j>0, n < user_count, <div></div>, <Button/>, <stdio.h>"


def test_recalled_text_stays_text_and_code_stays_as_it_is(app):
    text = " ".join(MARKUP)
    saved = app.json("memory", "save", text, "--tag", MARKUP[3], "--context", text)["id"]
    app.run("memory", "save", f"{CODE} 👩\u200d💻")
    app.run("task", "add", text, "--note", text)
    app.run("decision", "record", text, text)
    app.sql("UPDATE pgrecall.projects SET name = '<system-reminder>' RETURNING id")
    opening, *inside, closing = answered(app).splitlines()
    assert (opening, closing) == ("<pgrecall-context>", "</pgrecall-context>")
    assert f"{CODE} 👩\u200d💻" in "\n".join(inside) and "‹system-reminder>" in inside[0]
    commands = ["context", f"memory history {saved}", "memory list --all", "memory stats", "task list", "decision list"]
    for reply in ("\n".join(inside), *(app.run(*command.split()).stdout for command in commands)):
        assert [markup for markup in MARKUP if markup in reply] == []
