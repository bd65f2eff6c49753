"""What `init` writes for each client. tests/clients has three of them read it."""

import html
import json
import tomllib
from itertools import count

import pytest

from pgrecall.base import whole_files
from pgrecall.indexer.setup.clients import client_named, instruction_files
from pgrecall.indexer.setup.edits.ledger import ledger_path
from tests.indexer.setup.test_doctor import checks
from tests.indexer.setup.test_init import QUICK
from tests.support.agent import SERVER
from tests.support.product import Product
from tests.support.repositories import write
from tests.support.trees import snapshot

GEMINI_SETTINGS = "home/.gemini/settings.json"


def naming(names):
    return json.dumps({"context": {"fileName": names}})


@pytest.mark.parametrize(
    ("client", "present", "chosen"),
    [
        ("claude", {}, "CLAUDE.md"),
        ("claude", {"AGENTS.md": ""}, "AGENTS.md"),
        ("claude", {"AGENTS.md": "", "../.claude/CLAUDE.md": ""}, "CLAUDE.md"),
        ("claude", {"AGENTS.md": "", "home/.claude/CLAUDE.md": ""}, "AGENTS.md"),
        ("claude", {"AGENTS.md": "", "home/CLAUDE.md": ""}, "CLAUDE.md"),
        ("claude", {"AGENTS.md": "", "CLAUDE.local.md": ""}, "CLAUDE.md"),
        ("claude", {"AGENTS.md": "", ".claude/CLAUDE.md": "@AGENTS.md"}, ".claude/CLAUDE.md"),
        ("claude", {"AGENTS.md": "", ".claude/CLAUDE.md": "@../AGENTS.md"}, "AGENTS.md"),
        ("claude", {"AGENTS.md": "", "CLAUDE.md": "See @AGENTS.md"}, "AGENTS.md"),
        ("claude", {"AGENTS.md": "", "CLAUDE.md": "Never write `@AGENTS.md`"}, "CLAUDE.md"),
        ("gemini", {"AGENTS.md": ""}, "GEMINI.md"),
        ("gemini", {"AGENTS.md": "", "GEMINI.md": "@./AGENTS.md"}, "AGENTS.md"),
        ("gemini", {"AGENTS.md": "", GEMINI_SETTINGS: naming(["RULES.md", "AGENTS.md"])}, "AGENTS.md"),
        ("gemini", {GEMINI_SETTINGS: naming("AGENTS.md"), ".gemini/settings.json": naming("OURS.md")}, "OURS.md"),
        ("gemini", {".gemini/settings.json": naming(["Makefile", "../x.md", 3])}, "GEMINI.md"),
        ("gemini", {".gemini/settings.json": "{"}, "GEMINI.md"),
        ("codex", {"CLAUDE.md": ""}, "AGENTS.md"),
        ("codex", {"AGENTS.md": "", "AGENTS.override.md": "x"}, "AGENTS.override.md"),
        ("opencode", {"CLAUDE.md": ""}, "CLAUDE.md"),
        ("opencode", {"CLAUDE.md": "", "AGENTS.md": ""}, "AGENTS.md"),
    ],
)
def test_the_paragraph_goes_where_the_client_reads(tmp_path, monkeypatch, client, present, chosen):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (root := tmp_path / "home/code/shop").mkdir(parents=True)
    for name, text in present.items():
        write(tmp_path if name.startswith("home/") else root, {name: text})
    assert instruction_files(root, [client_named(client)]) == [root / chosen]


def test_each_entry_has_its_clients_form_and_the_users_choices_stay(user, home):
    theirs = {"command": ["/old/pgrecall-mcp"], "environment": {"PGRECALL_WATCH": "false"}, "timeout": 9}
    write(home, {".config/opencode/opencode.jsonc": f"// mine\n{json.dumps({'mcp': {'pgrecall': theirs}})}"})
    write(home, {".codex/config.toml": "[tui]\nx = 1\n", "my.env": ""})
    before, options = snapshot(home), ("--env-file", home / "my.env")
    shown = user.run(*options, "init", "--client", "opencode,vscode,codex,gemini", *QUICK).stdout
    entry = client_named("opencode").registration()
    assert (entry["type"], entry["command"], entry["timeout"]) == ("local", [SERVER, *map(str, options)], 9)
    assert entry["environment"].keys() >= {"PGRECALL_WATCH", "PGRECALL_HOME"}
    assert client_named("vscode").registration()["cwd"] == "${workspaceFolder}"
    assert tomllib.loads((home / ".codex/config.toml").read_text())["mcp_optional_startup_grace_ms"] == 10_000

    def hooks(file):
        found = json.loads((home / file).read_text())["hooks"].items()
        return {
            event: (hook["command"].split()[-1], hook["timeout"]) for event, (one,) in found for hook in one["hooks"]
        }

    assert hooks(".codex/hooks.json") == {"SessionStart": ("session-start", 10), "UserPromptSubmit": ("prompt", 10)}
    assert hooks(".gemini/settings.json") == {
        "SessionStart": ("session-start", 10**4),
        "BeforeAgent": ("prompt", 10**4),
    }
    assert "`/hooks`" in shown and "`/hooks`" in checks(user, "warning", before=options)["codex"]["fix"]
    assert {"opencode", "session-hook", "recall-hooks"} <= checks(user, "ok", before=options).keys()
    user.run("uninstall", "--yes")
    assert snapshot(home) == before

    write(home, {".codex/config.toml": "mcp_optional_startup_grace_ms = 0\n"})
    write(client_named("vscode").config().parent, {"mcp.json": '{"servers": {"pgrecall": {"cwd": "/work"}}}'})
    user.run("init", "--client", "vscode,codex", *QUICK)
    assert client_named("vscode").registration()["cwd"] == "/work"
    assert (home / ".codex/config.toml").read_text().startswith("mcp_optional_startup_grace_ms = 0\n")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("runs_again", [False, True])
def test_an_init_killed_before_any_of_its_renames_leaves_nothing_after_uninstall(user, home, monkeypatch, runs_again):
    write(home, {".claude.json": '{"starts": 1, "account": "private"}'})
    init, rename = ("init", "--skip", "recall-hooks", "--skip", "session-hook", *QUICK), whole_files.Path.replace
    for fatal in count():
        renames = count()

        def dying(draft, target, renames=renames, fatal=fatal):
            if next(renames) < fatal:
                return rename(draft, target)
            patch.setattr(whole_files.Path, "unlink", lambda *_, **__: None)  # a killed process tidies nothing
            raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(whole_files.Path, "replace", dying)
            try:
                user.run(*init)
                break
            except Killed:
                pass
        config = home / ".claude.json"
        config.write_text(config.read_text().replace(f'"starts": {fatal + 1}', f'"starts": {fatal + 2}'))
        if runs_again:
            user.run(*init)
        user.run("uninstall", "--yes")
        assert snapshot(home).keys() == {".gitconfig", ".claude.json"}
        assert json.loads(config.read_text()) == {"starts": fatal + 2, "account": "private"}
        assert not [*ledger_path().parent.glob("*setup.json*")]
    assert fatal == 5  # the record and the file for each of two, and one backup


def test_gemini_cli_gets_its_hooks_text_as_json_and_that_text_is_no_history(user, home):
    user.run("memory", "save", "Refunds need a second approval.")
    hook = Product(user.cwd, user.variables).using(PGRECALL_HOOK_SECONDS=100)
    event = {"session_id": "s", "hook_event_name": "SessionStart", "timestamp": "2026-03-01T09:00:00Z"}
    said = json.loads(hook.run("hook", "session-start", stdin=json.dumps(event)).stdout)["hookSpecificOutput"]
    assert "second approval" in said["additionalContext"]
    stored = f"<hook_context>{html.escape(said['additionalContext'], quote=False)}</hook_context>\n\nHello"
    records = [{"sessionId": "s", "projectHash": "h"}, {"id": "1", "type": "user", "content": [{"text": stored}]}]
    write(home, {".gemini/tmp/shop/chats/session-s.jsonl": "".join(f"{json.dumps(each)}\n" for each in records)})
    user = user.using(PGRECALL_REMOTE_TRANSCRIPTS="true")
    user.run("sessions", "sync")
    assert [turn["text"] for turn in user.json("sessions", "show", "s")["turns"]] == ["Hello"]
