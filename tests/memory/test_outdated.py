"""The start context drops or marks what no longer holds."""

import json
from datetime import timedelta

import pytest

from indexer.service.updating import LocalUpdater
from pgrecall.memory.context import hook_block
from pgrecall.memory.records import utc_now
from tests.support.chat_server import ChatServer
from tests.support.databases import member
from tests.support.repositories import commit, git, write

REFUND = "def refund_payment(order):\n    fee = order.total * 0.1\n    return fee\n"
CHARGE = "def charge_card(order):\n    return order.total\n"
BILLING = f"import os\n\n\n{REFUND}\n\n{CHARGE}"
REWORDED = {
    "refund_payment keeps a tenth as its fee": "Refunds cost a 10% fee.",
    "The API listens on port 8080": "Clients reach the API at 8080.",
    "Marta is on leave, so ask Jo for reviews": "While Marta is away, Jo reviews.",
    "Logs are kept for 30 days": "Logs stay for 30 days.",
    "Invoices are numbered by year": "Invoice numbers restart each year.",
    "Orders flow through a queue": "A queue carries the orders.",
}


def day(days_ago):
    return (utc_now() - timedelta(days_ago)).date().isoformat()


def load(app, *records):
    folder = write(app.cwd.parent / "given", {"notes.jsonl": "\n".join(map(json.dumps, records))})
    app.run("memory", "import", folder / "notes.jsonl")


def hook_line(notebook, words, folder=None, parser=LocalUpdater()):  # noqa: B008
    """From the last index, as when there is no time to bring it up to date."""
    context = notebook.context()
    context.cwd, context.parser = folder or context.cwd, parser
    (line,) = [line for line in hook_block(context).splitlines() if words in line]
    return line


def reflect_by_model(app, summary):
    with ChatServer("anthropic") as model:
        model.answer({"merge": [], "prune": [], "global": [], "summary": summary})
        app.using(**model.environ).run("reflect", "--apply", "--tier", "llm")
        return model.requests[0].data


@pytest.mark.parametrize("writer", ["rules", "model", "import"])
def test_a_sentence_of_the_summary_goes_with_its_source(app, notebook, writer):
    commit(app.cwd, {"billing.py": BILLING})
    app.run("index")
    categories = ["architecture"] * 3 + ["convention"] * 3
    ids = [notebook.save(text, category=c).memory.id for text, c in zip(REWORDED, categories, strict=True)]
    sentences = [f"{text}." for text in REWORDED] if writer == "rules" else list(REWORDED.values())
    if writer == "rules":
        app.run("reflect", "--apply", "--tier", "local")
    elif writer == "model":
        reflect_by_model(app, " ".join(sentences))
    else:
        load(app, {"kind": "summary", "project": "app", "content": " ".join(sentences)})
    endings = [
        lambda: write(app.cwd, {"billing.py": BILLING.replace("0.1", "0.2")}),
        lambda: notebook.save("The API listens on port 9090"),
        lambda: app.run("memory", "forget", ids[2]),
        lambda: app.run("memory", "edit", ids[3], "Logs are kept for 90 days"),
        lambda: notebook.save("Bills get random ids", supersedes=ids[4]),
    ]
    for ended, end in enumerate(endings, 1):
        assert sentences[ended - 1] in hook_line(notebook, "Learned so far")
        end()
        learned = hook_line(notebook, "Learned so far")
        assert [sentence for sentence in sentences if sentence in learned] == sentences[ended:]
    start = app.json("context")
    assert start["summary"] == sentences[-1] and "Marta" not in json.dumps(start)
    assert reflect_by_model(app, "")["summary_so_far"] == sentences[-1]


def test_a_models_sentence_that_no_memory_accounts_for_goes_when_any_ends(app, notebook):
    weekly = notebook.save("We ship on Fridays").memory
    notebook.save("Orders flow through a queue")
    reflect_by_model(app, "Releases go out weekly. They take an hour. A queue carries the orders.")
    assert app.json("context")["summary"].startswith("Releases")
    app.run("memory", "forget", weekly.id)
    assert app.json("context")["summary"] == "A queue carries the orders."


def test_neither_another_reflect_nor_an_undo_brings_back_a_forgotten_note(app, notebook):
    note = notebook.save("Marta is on leave until further notice").memory
    app.run("reflect", "--apply")
    other = notebook.save("Orders flow through a queue").memory
    app.run("reflect", "--apply")
    for memory in (note, other):
        app.run("memory", "forget", memory.id)
    assert app.json("reflect")["summary"] == ""
    app.run("reflect", "--restore")
    assert "Marta" not in app.run("context").stdout


def test_a_summary_with_no_sources_loses_what_lapsed_went_or_is_contradicted(app, notebook):
    commit(app.cwd, {"scripts/seed.sh": "echo seed\n"})
    outdated = f"Merges are frozen until {day(3)}. Seed data with scripts/seed.sh. The API listens on port 8080."
    load(app, {"kind": "summary", "project": "app", "content": f"A small shop.\n{outdated}"})
    notebook.save("The API listens on port 9090")
    (app.cwd / "scripts/seed.sh").unlink()
    assert app.json("context")["summary"] == "A small shop."


def test_a_contradiction_is_found_however_low_the_newer_memory_ranks(app, notebook):
    load(app, *({"content": f"Host {number} serves region {number}"} for number in range(60)))
    notebook.save("The API listens on port 8080", importance=1)
    app.run("reflect", "--apply")
    newer = notebook.save("The API listens on port 9090", importance=0.1).memory
    assert f"the newer {newer.short_id} seems to contradict" in hook_line(notebook, "8080")


def test_lapsed_notes_and_notes_on_removed_files_are_marked_without_an_index(app, notebook):
    commit(app.cwd, {"scripts/deploy.sh": "echo go\n", "tools/lint.py": "pass\n", "old/moved.py": "x = 1\n"})
    marks = {
        f"Deploys are frozen until {day(5)}": f"LAPSED] Deploys are frozen until {day(5)} ({day(5)} has passed)",
        f"The audit is due by {day(6)}. Then we hire.": f"({day(6)} has passed)",
        "Release with scripts/deploy.sh": "STALE] Release with scripts/deploy.sh (code: scripts/deploy.sh gone)",
        "Helpers sit under scripts/ for now": "(code: scripts/ gone)",
        "Style is checked by lint.py": "STALE] Style is checked by lint.py (code: lint.py gone)",
    }
    sound = [
        *(f"Hiring is paused until {day(-9)}", f"We left the old host on {day(40)}", "See web/index.js for pages"),
        *("The build writes dist/app.js", "Constants live in moved.py"),
    ]
    load(app, *({"content": text, "created_at": day(30)} for text in [*marks, *sound]))
    git(app.cwd, "rm", "-q", "scripts/deploy.sh")
    git(app.cwd, "mv", "old", "new")
    commit(app.cwd, {})
    (app.cwd / "tools/lint.py").unlink()
    sound.append(notebook.save("We deleted old/moved.py on purpose").memory.content)
    for text, mark in marks.items():
        assert hook_line(notebook, text).endswith(mark)
    for text in sound:
        assert hook_line(notebook, text).endswith(f"[fact] {text}")
    assert not any(text in app.json("reflect")["summary"] for text in marks)


def test_citations_are_checked_against_the_disk_when_the_index_is_behind(app, notebook, tmp_path):
    commit(app.cwd, {"billing.py": BILLING, "limits.yaml": "retries: 3\n"})
    app.run("memory", "save", "It rounds down", "--cite", "billing.py:refund_payment")
    app.run("memory", "save", "Few tries", "--cite", "limits.yaml")
    intact, changed = "[fact] It rounds down (code: billing.py:refund_payment)", "refund_payment changed)"
    for text, ending in [
        (BILLING, intact),
        (BILLING.replace("0.1", "0.2"), changed),
        (BILLING.replace("return fee", "return fee + 1"), changed),
        (BILLING.replace("def refund", "async def refund"), changed),
        (BILLING.replace("def refund", "@cached\ndef refund"), changed),
        (BILLING.replace("    return fee\n", "    return fee\n\n    log(fee)\n"), changed),
        (BILLING.replace("return order.total", "return 0").replace("import os", "import re\nimport os"), intact),
        (BILLING.replace("\n", "\r\n"), intact),
        (BILLING.replace("* 0.1", "*0.1  # a tenth"), intact),
        (BILLING.replace("refund_payment", "pay_back"), "refund_payment moved to billing.py:pay_back)"),
        (CHARGE, "refund_payment gone)"),
    ]:
        write(app.cwd, {"billing.py": text})
        assert ending.rstrip(")" * (ending != intact)) in hook_line(notebook, "It rounds down"), text
    assert "refund_payment may have changed" in hook_line(notebook, "It rounds down", parser=None)
    (app.cwd / "billing.py").unlink()
    write(app.cwd, {"limits.yaml": "retries: 9\n"})
    assert "STALE" in hook_line(notebook, "It rounds down") and "STALE" in hook_line(notebook, "Few tries")

    write(app.cwd, {"billing.py": BILLING.replace("0.1", "0.2")})
    app.run("index")
    git(app.cwd, "checkout", ".")
    assert hook_line(notebook, "It rounds down").endswith(intact) and "STALE" not in hook_line(notebook, "Few tries")

    app.run("index")
    git(app.cwd, "worktree", "add", "-q", str(other := tmp_path / "other"))
    write(other, {"billing.py": BILLING.replace("0.1", "0.3")})
    assert hook_line(notebook, "It rounds down", other).endswith(
        "-`fee = order.total * 0.1` +`fee = order.total * 0.3`)"
    )
    assert hook_line(notebook, "It rounds down").endswith(intact)


@pytest.mark.own_server
def test_a_teammate_gets_no_sentence_from_what_they_cannot_read(app, notebook):
    weekly = notebook.save("We ship on Fridays").memory
    notebook.save("Orders flow through a queue")
    load(app, {"content": "Dana is dyslexic and wants short answers", "private": True})
    sent = reflect_by_model(app, "Releases go out weekly. A queue carries the orders.")
    alice = member(app, "alice")
    assert "Dana" not in json.dumps(sent) and "Dana" not in app.json("reflect", "--tier", "local")["summary"]
    assert "Dana" in app.run("context").stdout and "Dana" not in alice.run("context", "-p", "app").stdout
    assert alice.json("context", "-p", "app")["summary"].startswith("Releases")
    app.run("memory", "forget", weekly.id)
    assert alice.json("context", "-p", "app")["summary"] == "A queue carries the orders."
