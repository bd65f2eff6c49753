import codecs
import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from pgrecall.indexer.setup.claude_settings import ALLOWED_TOOLS
from pgrecall.indexer.setup.clients import CLIENTS, client_named
from pgrecall.indexer.setup.launch import Launch
from pgrecall.indexer.transcripts.locations import Machine
from pgrecall.memory.files.claude_files import REDIRECT_MARKER, slug_of
from tests.support.agent import SERVER
from tests.support.repositories import write
from tests.support.trees import snapshot

CLAUDE = Path(__file__).parents[3] / ".tools/clients/node_modules/.bin/claude"
THEIR_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo hi", "timeout": 7}]}
SETTINGS = json.dumps({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"SessionStart": [THEIR_HOOK]}}, indent=4)
EVERY_CLIENT = ("--client", ",".join(client.name for client in CLIENTS))
QUICK = ("--skip", "index")


def steps(user, *arguments, **options):
    return {step["name"]: step["status"] for step in user.json(*arguments, **options)["steps"]}


def settings_in(home):
    return json.loads((home / ".claude/settings.json").read_bytes())


def answering(monkeypatch, answer):
    asked = []
    monkeypatch.setattr("pgrecall.indexer.commands.setup._terminal", lambda: lambda text: asked.append(text) or answer)
    return asked


def test_a_second_init_adds_the_recall_hooks_to_an_earlier_set_up(user, home):
    user.run("init", "--skip", "recall-hooks", *QUICK)
    assert list(earlier := settings_in(home)["hooks"]) == ["SessionStart"]
    assert [steps(user, "init", *QUICK)["recall-hooks"] for _ in range(2)] == ["done", "ok"]
    hooks = settings_in(home)["hooks"]
    assert hooks["SessionStart"] == earlier["SessionStart"] and "Read" in hooks["PostToolUse"][0]["matcher"].split("|")
    endings = [group["hooks"][0]["command"].rpartition(" hook ")[2] for (group,) in hooks.values()]
    assert endings == ["session-start", "prompt", "tool", "tool", "subagent-start"]
    user.run("uninstall", "--yes")
    assert not (home / ".claude").exists()


def test_init_sets_everything_up_once_and_uninstall_leaves_no_trace(user, home, shop):
    codex = '# mine\nmodel = "o3"\n'
    write(home, {".claude/settings.json": SETTINGS, ".codex/config.toml": codex, ".cursor/mcp.json": "// none\n{}"})
    write(shop, {"AGENTS.md": "# Rules"})
    before = snapshot(home), snapshot(shop)
    first = steps(user, "init", "--yes", *EVERY_CLIENT)
    assert first.pop("settings") == "warning"  # the embedder is chosen only in this environment
    assert set(first.values()) == {"ok", "done"}

    settings = settings_in(home)
    assert settings["permissions"]["allow"] == ["Bash(ls)", *(f"mcp__pgrecall__{tool}" for tool in ALLOWED_TOOLS)]
    theirs, ours = settings["hooks"]["SessionStart"]
    assert theirs == THEIR_HOOK and ours["hooks"][0]["command"].endswith("/pgrecall hook session-start")
    assert [Launch.of_entry(client.registration()).program for client in CLIENTS] == [SERVER] * len(CLIENTS)
    assert (home / ".codex/config.toml").read_text().startswith(codex)
    indexed = [("AGENTS.md",), ("GEMINI.md",), ("billing.py",)]
    assert "search_code" in (shop / "AGENTS.md").read_text() and not (shop / "CLAUDE.md").exists()
    assert user.sql("SELECT DISTINCT path FROM pgrecall.files ORDER BY 1") == indexed

    after = snapshot(home), snapshot(shop)
    assert "done" not in steps(user, "init", "--yes", *EVERY_CLIENT, *QUICK).values()
    assert (snapshot(home), snapshot(shop)) == after
    assert (home / ".claude/settings.json.pgrecall-backup").read_text() == SETTINGS

    assert set(steps(user, "uninstall", "--yes").values()) == {"done"}
    assert (snapshot(home), snapshot(shop)) == before
    assert user.paths("refund") == ["billing.py"]


def test_memory_is_imported_and_redirected_but_never_over_the_users_index(user, home, shop):
    own, bare = f".claude/projects/{slug_of(shop)}/memory", ".claude/projects/-x-my-app-v2/memory"
    write(home, {f"{own}/MEMORY.md": "Deploys need a review.\n", f"{bare}/port.md": "The API uses port 8080.\n"})
    before = snapshot(home)
    shown = user.run("init", "--yes").stdout
    assert "the shop: 1 new" in shown and "x-my-app-v2: 1 new" in shown
    assert settings_in(home)["autoMemoryEnabled"] is False
    assert (home / own / "MEMORY.md").read_text() == "Deploys need a review.\n"
    assert (home / bare / "MEMORY.md").read_text().startswith(REDIRECT_MARKER)
    assert steps(user, "init", "--yes")["built-in-memory"] == "ok"
    user.run("uninstall", "--yes")
    assert snapshot(home) == before and user.count("memories") == 2


@pytest.mark.parametrize("obstacle", ["a file", "the database", "the registration", "the user"])
def test_built_in_memory_stays_on_unless_pgrecall_has_all_of_it(user, home, tmp_path, obstacle):
    write(home, {".claude/projects/-x-app/memory/a.md": b"\x89PNG" if obstacle == "a file" else "A note.\n"})
    write(home, {".claude.json": "{" if obstacle == "the registration" else "{}"})
    if obstacle == "the database":
        user = user.using(PGRECALL_DATABASE_URL=f"postgresql:///db?host={tmp_path}")
    skip, status = ("--skip", "memory") * (obstacle == "the user"), obstacle in ("the database", "the registration")
    assert steps(user, "init", "--yes", *QUICK, *skip, status=int(status))["built-in-memory"] == "skipped"
    assert "autoMemoryEnabled" not in settings_in(home) and not [*home.rglob("MEMORY.md")]


@pytest.mark.parametrize(("note", "status"), [(b"\x89PNG", "skipped"), (b"", "planned")])
def test_a_dry_run_foresees_whether_built_in_memory_can_go(user, home, note, status):
    write(home / ".claude/projects/-x-app/memory", {"a.md": note, "b.md": "A note.\n", "c.png": "", ".trash/d.md": "x"})
    assert steps(user, "init", "--dry-run", *QUICK)["built-in-memory"] == status


def test_uninstall_keeps_what_the_user_changed_since(user, home, shop):
    write(home, {".claude/settings.json": SETTINGS, ".codex/config.toml": "# mine\n"})
    user.run("init", "--yes", "--client", "claude,codex", *QUICK)
    settings = settings_in(home) | {"theme": "dark"}
    settings["permissions"]["allow"].append("Read")
    settings["hooks"]["SessionStart"][1]["hooks"].append(later := {"type": "command", "command": "date"})
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    (home / ".claude.json").write_text((home / ".claude.json").read_text().replace("{", '{"starts": 2,', 1))
    for path, line in ((home / ".codex/config.toml", "[tui]\nx = 1\n"), (shop / "CLAUDE.md", "Use tabs.\n")):
        path.write_text(path.read_text() + line)
    user.run("init", "--yes", *QUICK)
    user.run("uninstall", "--yes")

    hooks = {"SessionStart": [THEIR_HOOK, {"hooks": [later]}]}
    assert settings_in(home) == {"permissions": {"allow": ["Bash(ls)", "Read"]}, "hooks": hooks, "theme": "dark"}
    assert json.loads((home / ".claude.json").read_text()) == {"starts": 2}
    assert (home / ".codex/config.toml").read_text().split() == ["#", "mine", "[tui]", "x", "=", "1"]
    assert (shop / "CLAUDE.md").read_text() == "Use tabs.\n"


def test_a_registration_by_hand_keeps_its_options_and_comes_back(user, home):
    theirs = {"command": "/old/pgrecall-mcp", "env": {"PGRECALL_WATCH": "false"}, "timeout": 5}
    write(home, {".gemini/settings.json": json.dumps({"mcpServers": {"pgrecall": theirs}})})
    user.run("init", "--client", "Gemini CLI", *QUICK)
    entry = client_named("gemini").registration()
    assert (entry["command"], entry["env"]["PGRECALL_WATCH"], entry["timeout"]) == (SERVER, "false", 5)
    assert not (home / ".claude").exists()
    with open(home / ".gemini/settings.json", "a") as file:
        file.write("// later\n")
    assert steps(user, "uninstall", "--yes") == {"undo": "done", "gemini-cli": "warning"}
    assert client_named("gemini").registration() == theirs


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [(codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"), (b"", "latin-1", "\n")],
)
def test_a_file_keeps_its_encoding_line_ends_mode_and_link(user, home, mark, encoding, newline):
    start = f'{{{newline}\t// café{newline}\t"servers": {{}}'
    real = (
        write(home, {"dotfiles/mcp.json": mark + f"{start}{newline}}}{newline}".encode(encoding)}) / "dotfiles/mcp.json"
    )
    real.chmod(0o640)
    link = client_named("vscode").config()
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    before = snapshot(home)
    user.run("init", "--client", "vscode", *QUICK)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes().startswith(mark + f'{start[:-1]}{newline}\t\t"pgrecall"'.encode(encoding))
    text = real.read_bytes().decode(encoding)
    assert text.count("\n") == text.count(newline)
    user.run("uninstall", "--yes")
    assert snapshot(home) == before


@pytest.mark.parametrize("broken", ['{"a": 1,}', "[]", '{"permissions": {"allow": "all"}, "hooks": 3}'])
def test_a_file_that_is_not_understood_is_left_alone_and_the_rest_goes_on(user, home, broken):
    write(home, {".claude/settings.json": broken})
    before = snapshot(home / ".claude")
    found = {step["name"]: step for step in user.json("init", "--yes", status=1)["steps"]}
    assert found["permissions"]["status"] == found["session-hook"]["status"] == "failed"
    assert "settings.json was left alone" in found["permissions"]["detail"]
    assert found["claude-code"]["status"] == found["index"]["status"] == "done"
    assert snapshot(home / ".claude") == before


def test_a_read_only_file_is_not_replaced(user, home):
    (write(home, {".cursor/mcp.json": "{}"}) / ".cursor/mcp.json").chmod(0o444)
    before = snapshot(home)
    assert "is read-only" in user.run("init", "--client", "cursor", *QUICK, status=1).stdout
    assert snapshot(home) == before


def test_a_repositorys_link_does_not_lead_init_to_another_file(user, home, shop):
    (shop / "CLAUDE.md").symlink_to(write(home, {"notes.md": "mine\n"}) / "notes.md")
    assert steps(user, "init", "--yes", *QUICK, status=1)["instructions"] == "failed"
    assert (home / "notes.md").read_text() == "mine\n"


def test_a_dry_run_writes_nothing(newcomer, home, tmp_path):
    write(home, {".claude/settings.json": SETTINGS, ".claude/projects/-w-app/memory/a.md": "Deploys need a review.\n"})
    before = snapshot(tmp_path)
    assert set(steps(newcomer, "init", "--dry-run", "--yes", *EVERY_CLIENT).values()) == {"planned"}
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("terminal", [False, True])
def test_nothing_that_needs_consent_happens_without_it(user, home, shop, monkeypatch, terminal):
    if terminal:
        answering(monkeypatch, False)
    before = snapshot(shop)
    found = steps(user, "init", *QUICK)
    assert (found["claude-code"], found["instructions"], found["git-hooks"]) == ("done", "skipped", "skipped")
    assert snapshot(shop) == before and "autoMemoryEnabled" not in settings_in(home)
    user.run("uninstall", status=1)
    assert (home / ".claude.json").exists()


def test_transcripts_and_memories_go_to_a_remote_database_only_with_consent(user, home, monkeypatch):
    monkeypatch.setattr("pgrecall.db.opening.is_unix_socket", lambda url: False)
    with user.connect() as db:
        host, port = db.connection.info.host, db.connection.info.port
    url = user.variables.get("PGRECALL_DATABASE_URL", f"postgresql://postgres@/postgres?host={host}&port={port}")
    remote, command = (
        user.using(PGRECALL_DATABASE_URL=url, PGRECALL_REMOTE_TRANSCRIPTS=""),
        ("init", "--client", "codex"),
    )
    config = write(user.settings.data_dir, {"config.toml": "# mine\n[agents.zed]\nenabled = false\n"}) / "config.toml"
    write(home, {".claude/projects/-x-app/memory/a.md": "A private note.\n"})
    assert steps(remote, "init", *QUICK)["memory"] == "skipped" and user.count("memories") == 0
    assert steps(remote, *command, "--yes", *QUICK)["transcripts"] == "skipped"
    asked = answering(monkeypatch, True)
    for _ in range(2):
        remote.run(*command, *QUICK)
    assert len(asked) == 1 and remote.settings.remote_transcripts
    remote.run("uninstall")
    assert tomllib.loads(config.read_text()) == {"agents": {"zed": {"enabled": False}}}


def test_yes_sends_a_team_only_this_projects_memory_and_an_excluded_project_stays_out(user, home, shop, monkeypatch):
    with user.connect() as db:
        host, port = db.connection.info.host, db.connection.info.port
    url = user.variables.get("PGRECALL_DATABASE_URL", f"postgresql://postgres@/postgres?host={host}&port={port}")
    hobby, client = (write(shop.with_name(name), {"a.py": ""}) for name in ("hobby", "client"))
    slugs = {"shop": slug_of(shop), "hobby": slug_of(hobby), "client": slug_of(client), "gone": "-old-side-job"}
    write(home / ".claude/projects", {f"{slug}/memory/a.md": f"Of {name}" for name, slug in slugs.items()})
    local = user.using(PGRECALL_EXCLUDE_PROJECTS=f"{client},side_job")
    remote = local.using(PGRECALL_DATABASE_URL=url, PGRECALL_REMOTE_TRANSCRIPTS="false")

    def stored():
        return sorted(text for (text,) in user.sql("SELECT content FROM pgrecall.memories"))

    asked = answering(monkeypatch, False)
    assert remote.run("init", "--yes", "--dry-run", *QUICK).stdout.count("Import what is new") == 1
    shown = remote.run("init", "--yes", *QUICK).stdout
    assert (stored(), asked) == (["Of shop"], []) and "pgrecall memory import" in shown and "exclude_projects" in shown
    assert "autoMemoryEnabled" not in settings_in(home)  # the other projects still need it
    asked = answering(monkeypatch, True)
    remote.run("init", *QUICK)
    assert stored() == ["Of hobby", "Of shop"] and sum(str(hobby) in question for question in asked) == 1
    local.run("init", "--yes", *QUICK)
    assert len(local.json("memory", "import", home / ".claude")["skipped"]) == 2 and len(stored()) == 2
    assert local.json("memory", "import", home / ".claude/projects" / slugs["client"])["imported"] == 1


def test_the_hook_and_the_server_get_the_settings_in_force_but_no_key(user, home, shop):
    env_file = write(home, {"my settings": "PGRECALL_LLM_KEY=from-the-file\n"}) / "my settings"
    keyed = user.using(OPENAI_API_KEY="from-the-shell")
    keyed.run("memory", "save", "Refunds need a second approval.")
    keyed.run("--env-file", os.path.relpath(env_file, shop), "init", "--yes", *QUICK)
    entry = client_named("claude").registration()
    assert entry["args"] == ["--env-file", str(env_file)]
    assert entry["env"]["PGRECALL_HOME"] == user.variables["PGRECALL_HOME"]
    written = [home / ".claude.json", home / ".claude/settings.json", shop / ".git/pgrecall-hook"]
    assert all("my settings" in path.read_text() and "from-the" not in path.read_text() for path in written)

    command = settings_in(home)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    bare = {name: value for name, value in user.environ.items() if name in ("HOME", "PATH", "PGRECALL_DATABASE_URL")}
    for _ in range(10):  # on a busy machine the hook may give up, as it should
        shown = subprocess.run(command, shell=True, env=bare, cwd=shop, input="{}", capture_output=True, text=True)
        if "in time" not in shown.stdout:
            break
    assert "Refunds need a second approval." in shown.stdout


def test_a_tool_that_the_user_has_ruled_on_is_not_allowed_again(user, home):
    write(home, {".claude/settings.json": '{"permissions": {"ask": ["mcp__pgrecall__memory_*"]}}'})
    user.run("init", *QUICK)
    allowed = settings_in(home)["permissions"]["allow"]
    assert "mcp__pgrecall__search_code" in allowed and "mcp__pgrecall__memory_save" not in allowed


@pytest.mark.parametrize(
    ("name", "platform", "variables", "path"),
    [
        ("claude-code", "linux", {"CLAUDE_CONFIG_DIR": "/c"}, "/c/.claude.json"),
        ("claude-desktop", "darwin", {}, "/h/Library/Application Support/Claude/claude_desktop_config.json"),
        ("vscode", "win32", {"APPDATA": "/a"}, "/a/Code/User/mcp.json"),
        ("vscode", "linux", {}, "/h/.config/Code/User/mcp.json"),
        ("codex", "linux", {"CODEX_HOME": "/c"}, "/c/config.toml"),
        ("opencode", "darwin", {}, "/h/.config/opencode/opencode.json"),
        ("gemini-cli", "linux", {"GEMINI_CLI_HOME": "/g"}, "/g/.gemini/settings.json"),
    ],
)
def test_each_client_is_found_where_it_keeps_its_servers(name, platform, variables, path):
    assert client_named(name).config(Machine({"HOME": "/h", **variables}, platform)) == Path(path)


@pytest.mark.skipif(not CLAUDE.exists() and os.environ.get("CI") != "true", reason="see .ci/run for the npm clients")
def test_the_real_claude_has_the_server_after_init_and_not_after_uninstall(user, home, shop):
    def claude(*arguments):
        environ = {"HOME": str(home), "PATH": os.environ["PATH"], "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        command = [CLAUDE, "mcp", *arguments]
        return subprocess.run(command, cwd=shop, env=environ, input="", capture_output=True, text=True, timeout=180)

    user.run("init", "--yes", *QUICK)
    # It starts a server of the user's scope only in a trusted folder. test_clients.py has it connect to this program.
    shown = claude("get", "pgrecall").stdout
    assert "User config" in shown and f"Command: {SERVER}" in shown
    assert f"PGRECALL_HOME={user.variables['PGRECALL_HOME']}" in shown
    user.run("uninstall", "--yes")
    assert claude("get", "pgrecall").returncode == 1
    assert "firstStartTime" in json.loads((home / ".claude.json").read_text())
