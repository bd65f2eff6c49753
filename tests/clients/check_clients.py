"""Other makers' agents, for real and offline, after `init`. Run by `make test-clients`."""

import json

import pytest

from pgrecall.indexer.setup.edits.ledger import ledger_path
from tests.clients.agents import ANSWER, Codex, Gemini, OpenCode
from tests.recall.conftest import BILLING
from tests.recall.test_finding import DECIDED, TASK
from tests.support.agent import TOOLS
from tests.support.history import History, listed
from tests.support.repositories import commit, write

GOTCHA = "Finance reviews all changes here"
SAVED = "The kiosks restart at midnight"
PARAGRAPH = "If the pgrecall tools are available"


@pytest.fixture
def user(product, home, tmp_path, monkeypatch):
    shop = commit(tmp_path / "the shop", {"billing.py": BILLING, "AGENTS.md": "# Rules\n"})
    monkeypatch.setenv("PGRECALL_HOME", product.variables["PGRECALL_HOME"])
    config = write(ledger_path().parent, {"config.toml": 'embedder = "none"\nauto_discover = false\n'}) / "config.toml"
    History(home).claude("rule", *DECIDED, cwd=shop)
    yield product.at(shop)
    for file in (config, ledger_path()):
        file.unlink(missing_ok=True)


def problems(user):
    found = [check["name"] for check in user.json("doctor")["checks"] if check["status"] in ("warning", "failed")]
    return [name for name in found if name not in ("settings", "pgvector")]


@pytest.mark.parametrize("kind", [Codex, Gemini, OpenCode])
def test_it_takes_what_init_wrote_and_its_transcript_is_read(kind, user, home):
    (agent := kind(home, user.cwd)).prepare()
    user.run("init", "--yes", "--client", agent.NAME, "--skip", "git-hooks")
    user.run("memory", "save", GOTCHA)
    user.run("sessions", "sync")
    assert problems(user) == ["codex"] * (kind is Codex)
    agent.consent()
    assert problems(user) == []

    calls = ("search_code", {"query": "round a refund"}), ("memory_save", {"content": SAVED})
    sent = agent.converse(TASK, *calls, agent.writing("coins.py", "SMALLEST = 5"))
    first, searched, *_ = map(json.dumps, sent)
    assert agent.tools(sent[0]) == TOOLS and PARAGRAPH in first
    assert "billing.py:17-18 round_refund" in searched
    assert SAVED in user.run("memory", "list").stdout  # in this project, and in Codex without a question
    if kind is not OpenCode:  # which has no hooks
        assert first.count(GOTCHA) == first.count("Last conversation here") == first.count("multiple of 5 rappen") == 1

    user.run("sessions", "sync")
    (session,) = user.json("sessions", "list", "--agent", agent.NAME)["sessions"]
    turns = user.json("sessions", "show", session["session_id"])["turns"]
    # Neither the hooks' text nor our tools' comes back in as history.
    asked, wrote, *results, answered = ((turn["role"], turn["text"]) for turn in turns)
    assert (asked, answered) == (("user", TASK), ("agent", ANSWER))
    assert wrote[0] == "tool" and "SMALLEST = 5" in wrote[1] and [role for role, _ in results] == ["tool"]
    assert (user.cwd / "coins.py").exists() and listed(user, "--file", "coins.py") == [session["session_id"]]
    assert session["project"] == "the shop" and problems(user) == []

    user.run("uninstall", "--yes")
    assert agent.converse("Hello") == []  # no request has a tool of ours
