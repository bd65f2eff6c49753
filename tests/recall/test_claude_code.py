"""The whole of it through the real client, asserting on what its model is sent."""

import json
import os
from pathlib import Path

import pytest

from pgrecall.indexer.setup.edits.ledger import ledger_path
from pgrecall.indexer.setup.plugin import HOOKS
from tests.recall.test_finding import DECIDED, TASK
from tests.support.claude_code import ScriptedModel, loaded_tools, messages, needs_claude
from tests.support.history import agent, call, result, user
from tests.support.product import BIN

PLUGIN = Path(__file__).parents[2] / "plugin"
FIRST_TOOLS = {"search_code", "find_symbol", "recall", "memory_save"}
GOTCHA = "Finance reviews all changes here"


def test_the_plugin_has_the_hooks_that_init_installs():
    declared = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["hooks"]
    found = {event: (group["hooks"][0]["command"], group.get("matcher")) for event, (group,) in declared.items()}
    assert found == {event: (f"pgrecall hook {hook.command} --plugin", hook.matcher) for event, hook in HOOKS.items()}


@pytest.fixture
def talk(shop, monkeypatch):
    shop.chat("rule", *DECIDED)
    error = result("ls: cannot access 'vendor/wkhtml': No such file or directory")
    cure = agent("That folder is a submodule, so it needs git submodule update first.")
    shop.chat("cured", user("List it"), call("Bash", command="ls"), error, cure, day="2026-03-02")
    shop.cli.run("memory", "save", GOTCHA, "--cite", "billing.py")
    monkeypatch.setenv("PGRECALL_HOME", shop.cli.variables["PGRECALL_HOME"])
    variables = {
        name: value for name, value in shop.cli.environ.items() if name.startswith(("PGRECALL", "HOME", "CLAUDE"))
    }
    variables["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    # The first request waits two seconds for a server, which a busy machine can't keep to.
    variables |= {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "100000", "MCP_TIMEOUT": "100000"}
    yield lambda calls, *arguments: ScriptedModel(*calls).converse(shop.folder, variables, TASK, *arguments)
    ledger_path().unlink(missing_ok=True)


def our_tools(request, prefix):
    return {name.removeprefix(prefix): tool for name, tool in loaded_tools(request).items() if "pgrecall" in name}


@needs_claude
def test_after_init_the_model_is_told_each_thing_once_even_with_the_plugin_too(shop, talk):
    shop.cli.run("init")
    read = ("Read", {"file_path": str(shop.folder / "billing.py")})
    delegate = ("Agent", {"description": "Look", "prompt": "Look around", "subagent_type": "Explore"})
    delegate[1]["run_in_background"] = False
    calls = [read, read, ("Bash", {"command": "ls vendor/wkhtml"}), ("mcp__pgrecall__recall", {"target": "billing.py"})]
    sent = talk([*calls, delegate, read], "--plugin-dir", PLUGIN, "--allowedTools", "Bash(ls *)")
    first, once, twice, failed, explained, subagent, subagent_read = map(messages, sent[:7])

    tools = our_tools(sent[0], "mcp__pgrecall__")
    assert tools.keys() == FIRST_TOOLS and len(json.dumps([*tools.values()])) < 5_000
    assert "plugin_pgrecall" not in json.dumps(sent[3])
    assert first.count("multiple of 5 rappen") == first.count("Last conversation here") == first.count(GOTCHA) == 1
    assert once.count(GOTCHA) == twice.count(GOTCHA) == 2  # at the start, and beside its file
    assert "git submodule update" not in twice and failed.count("git submodule update") == 1
    assert "Start the shop" in explained
    assert subagent.count("find_symbol tools") == 1 and GOTCHA not in subagent and subagent_read.count(GOTCHA) == 1
    shop.cli.run("sessions", "sync")
    assert [hit["session_id"] for hit in shop.cli.json("sessions", "search", '"5 rappen"')["hits"]] == ["rule"]


@needs_claude
def test_the_plugin_alone_gives_the_same_tools_and_hooks(shop, talk):
    first, second = talk([("Read", {"file_path": str(shop.folder / "billing.py")})], "--plugin-dir", PLUGIN)
    assert our_tools(first, "mcp__plugin_pgrecall_pgrecall__").keys() == FIRST_TOOLS
    assert messages(first).count("multiple of 5 rappen") == 1 and messages(second).count(GOTCHA) == 2
