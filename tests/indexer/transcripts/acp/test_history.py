"""A scripted agent in a real child process."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from pgrecall.base.setting_values import AgentSettings
from pgrecall.config import Settings
from pgrecall.indexer.transcripts.acp import client
from pgrecall.indexer.transcripts.acp.discovery import discover_acp
from tests.support.archive import Archive
from tests.support.formats import text, write

PROGRAM = str(Path(__file__).parents[3] / "support" / "acp_agent.py")


def chunk(kind, words, **more):
    return {"sessionUpdate": f"{kind}_chunk", "content": text(words), **more}


def session(name, cwd="/w/shop", updated="2026-05-01T09:00:00Z", updates=None):
    return {"sessionId": name, "cwd": cwd, "updatedAt": updated, "updates": updates or [chunk("user_message", name)]}


class Demo:
    def __init__(self, folder):
        self.script, self.archive = folder / "script.json", Archive()
        self.options = AgentSettings("demo", launch_cmd=sys.executable, launch_args=("-S", PROGRAM, str(self.script)))
        self.settings = Settings(folder, folder, auto_discover=False)

    def sync(self, *sessions, folders=(), **script):
        write(self.script, {"sessions": sessions, **script})
        self.script.with_suffix(".log").write_text("")
        (found,) = discover_acp(replace(self.settings, agents=(self.options,)), folders)
        return self.archive.read(found.sources).readings["demo", "acp"]

    def heard(self, key):
        entries = map(json.loads, self.script.with_suffix(".log").read_text().split("\n")[:-1])
        return [entry[key] for entry in entries if key in entry]

    @property
    def loaded(self):
        return [parameters["sessionId"] for parameters in self.heard("params") if "sessionId" in parameters]

    def has_ended(self):
        return eventually(lambda: not any(map(is_alive, self.heard("pid"))))


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.setenv("PGRECALL_DEBUG", "1")
    return Demo(tmp_path)


def test_a_replay_becomes_turns(demo):
    edit = {"sessionUpdate": "tool_call", "toolCallId": "t1", "title": "Edit pgrecall/a.py", "kind": "edit"}
    done = {"sessionUpdate": "tool_call_update", "toolCallId": "t1", "locations": [{"path": "a.py"}], "title": None}
    ours = {"sessionUpdate": "tool_call", "toolCallId": "t2", "title": "search_code (pgrecall MCP Server)"}
    updates = [
        *(chunk("user_message", "add cou", messageId="1"), chunk("user_message", "pons \udcb2", messageId="1")),
        chunk("user_message", "<system-reminder>hush</system-reminder>now", messageId="2"),
        *(chunk("agent_thought", "hm"), edit, chunk("agent_message", "Do"), {"sessionUpdate": "novel"}),
        *(done | {"content": [{"type": "content", "content": text("edited")}]}, chunk("agent_message", "ne" * 50_000)),
        *(ours | {"rawOutput": "old turns"}, {"sessionUpdate": "session_info_update", "title": "Coupons"}),
    ]
    assert demo.sync(session("s1", updates=updates), quirks=["asks"]).status == "ok"
    stored = demo.archive.only
    assert stored.said == [
        *[("user", "add coupons \ufffd"), ("user", "now"), ("context", "hush"), ("thinking", "hm")],
        *[("tool", "edit: Edit pgrecall/a.py"), ("tool", "edited"), ("agent", "Do" + "ne" * 50_000)],
    ]
    assert (stored.session.title, stored.session.ended.month, stored.files) == ("Coupons", 5, {"/w/shop/a.py": True})
    permission, file = demo.heard("reply")
    assert (permission["result"], file["error"]["code"]) == ({"outcome": {"outcome": "cancelled"}}, -32601)
    assert demo.has_ended()


def test_a_call_goes_by_its_name_and_is_ours_only_on_our_server(demo):
    calls = [
        {"title": "Running the tests", "name": "Bash", "kind": "execute"},
        {"title": "Looking for Cart", "name": "mcp__pgrecall__find_symbol"},
        {"title": "find_symbol (serena MCP Server)", "name": "find_symbol"},
        {"title": "Tool: docs/recall", "name": "recall"},
    ]
    shared = {"sessionUpdate": "tool_call", "rawOutput": "out"}
    demo.sync(session("s1", updates=[shared | call | {"toolCallId": call["title"]} for call in calls]))
    assert demo.archive.only.texts("tool") == [
        "Bash: Running the tests",
        "out",
        "find_symbol",
        "out",
        "docs/recall",
        "out",
    ]


def test_every_page_is_listed_and_only_what_changed_or_failed_is_loaded_again(demo):
    sessions = [session("a"), session("b"), session("c"), session("d"), session("undated", updated=None)]
    reading = demo.sync(*sessions, errors={"c": -32002})
    assert list(demo.archive.sessions) == ["a", "b", "d", "undated"] and "its session c" in reading.damage.reason
    sessions[0] = session("a", updated="2026-05-02T09:00:00Z")
    assert not demo.sync(*sessions).damage and demo.loaded == ["a", "c", "undated"]


@pytest.mark.parametrize("quirk", ["lists its own folder", "needs a folder", "repeats its cursor", "answers first"])
def test_an_agent_with_a_quirk_is_still_read(quirk, demo, tmp_path):
    folders = [str(write(tmp_path / name / "file", "").parent) for name in ("a", "b")]
    if quirk == "lists its own folder":
        demo.options = replace(demo.options, cwds=tuple(map(Path, folders)))
    reading = demo.sync(*(session(folder, folder) for folder in folders), quirks=[quirk], folders=folders)
    assert (reading.status, sorted(demo.archive.sessions)) == ("ok", folders)
    assert bool(reading.damage) == (quirk == "repeats its cursor")


@pytest.mark.parametrize(
    ("script", "status", "reason"),
    [
        ({"capabilities": {"loadSession": True}}, "unsupported", "can't list and load"),
        ({"capabilities": {"sessionCapabilities": {"list": {}}}}, "unsupported", "can't list and load"),
        ({"version": 2}, "unsupported", "version 2"),
        ({"errors": {"session/list": -32601}}, "unsupported", "can't list"),
        ({"errors": {"session/list": -32000}}, "needs_auth", "sign in"),
        ({"errors": {"a": -32000}}, "needs_auth", "sign in"),
        ({"errors": {"session/list": -32603}}, "failed", "refused to list"),
        ({"errors": {"initialize": "crash"}}, "failed", "ended during initialize (no model is set)"),
    ],
)
def test_the_status_says_why_there_is_nothing(script, status, reason, demo):
    reading = demo.sync(session("a"), **script)
    assert reading.status == status and reason in reading.damage.reason and not demo.archive.sessions
    # Only an agent that can't do it is not asked again.
    assert demo.sync(session("a")).status == ("unsupported" if status == "unsupported" else "ok")


def test_a_call_that_hangs_times_out_its_children_end_and_the_other_sessions_follow(demo, monkeypatch):
    sessions = session("a"), session("b"), session("c")
    with monkeypatch.context() as patch:
        patch.setattr(client, "CALL_SECONDS", 1.5)
        patch.setattr(client, "EXIT_SECONDS", 0.1)
        reading = demo.sync(*sessions, errors={"b": "hang"})
    assert "did not answer session/load" in reading.damage.reason and list(demo.archive.sessions) == ["a"]
    assert len(demo.heard("pid")) == 2 and demo.has_ended()
    demo.sync(*sessions)
    assert demo.loaded == ["c", "b"]


def test_an_endless_message_is_refused(demo, monkeypatch):
    monkeypatch.setattr(client, "MAX_LINE", 10_000)
    reading = demo.sync(session("a", updates=[chunk("user_message", "x" * 500_000)]))
    assert "sent too much" in reading.damage.reason and demo.has_ended()


def test_no_key_is_passed_on_unasked_and_the_guards_are(demo, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "secret")
    demo.options = replace(demo.options, launch_env=(("MODE", "quiet"), ("PGRECALL_DISABLE_RECURSION", "0")))
    demo.sync()
    (environ,) = demo.heard("environ")
    assert "MISTRAL_API_KEY" not in environ and environ["MODE"] == "quiet"
    assert environ["PGRECALL_DISABLE_RECURSION"] == environ["ACP_MEMORY_DISABLE_RECURSION"] == "1"


def test_an_agent_ends_when_the_sync_is_killed(demo):
    write(demo.script, {"errors": {"initialize": "hang"}})
    demo.script.with_suffix(".log").touch()
    code = (
        "import sys; from pgrecall.indexer.transcripts.acp import client\n"
        "command = client.AgentCommand(sys.executable, tuple(sys.argv[1:]))\n"
        "with client.started(command, '.') as c: c.call('initialize', {})"
    )
    with subprocess.Popen([sys.executable, "-P", "-c", code, *demo.options.launch_args]) as sync:
        assert eventually(lambda: len(demo.heard("pid")) == 2)
        sync.kill()
    assert demo.has_ended()


def test_a_sync_stores_an_agents_sessions_unless_it_is_nested(demo, cli, tmp_path):
    write(demo.script, {"sessions": [session("s1", updates=[chunk("user_message", "add zebra coupons")])]})
    launch = f"launch_cmd = {json.dumps(sys.executable)}\nlaunch_args = {json.dumps(demo.options.launch_args)}"
    config = write(Path(cli.variables["PGRECALL_HOME"]) / "config.toml", f"[agents.demo]\n{launch}\n")
    cli = cli.using(HOME=tmp_path)
    try:
        cli.using(ACP_MEMORY_DISABLE_RECURSION="1").run("sessions", "sync")
        assert not demo.script.with_suffix(".log").exists()
        cli.run("sessions", "sync")
        (hit,) = cli.json("sessions", "search", "zebra")["hits"]
        assert (hit["agent"], hit["session_id"], hit["role"]) == ("demo", "s1", "user")
        assert "demo: ok through ACP, 1 session" in cli.run("sessions", "agents").stdout
    finally:
        config.unlink()
