"""What holds for every format of every agent."""

import pickle
import shutil
from datetime import UTC, datetime

import pytest

from pgrecall.base.environment import acting_for
from pgrecall.base.setting_values import AgentSettings
from pgrecall.config import Settings, load_settings
from pgrecall.errors import InputError
from pgrecall.indexer.transcripts.agents import AGENTS, canonical_name, discover, resume_command
from pgrecall.indexer.transcripts.exporting import source_for_file
from pgrecall.indexer.transcripts.locations import Machine
from pgrecall.indexer.transcripts.records import ReadSession
from pgrecall.projects import freshness
from tests.support import formats
from tests.support.archive import Archive
from tests.support.formats import ANSWER, FOLDER, FORMATS, ID, OUTPUT, PROMPT, THOUGHT, write
from tests.support.history import History, user

every_format = pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.plant.__name__)


def is_text(path):
    return path.suffix in (".json", ".jsonl", ".md", ".txt")


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_every_agent_has_a_format():
    assert {format.agent for format in FORMATS} == {agent.name for agent in AGENTS}


@every_format
def test_each_voice_is_read_once_and_the_store_is_left_alone(format, home, archive):
    format.plant(home, PROMPT)
    before = contents(home)
    stored = archive.sync([FOLDER]).only
    assert (stored.session.agent, stored.session.title) == (format.agent, PROMPT)
    assert stored.said[0] == ("user", PROMPT)
    assert (stored.texts("user"), stored.texts("agent")) == ([PROMPT], [ANSWER])
    assert datetime(2026, 2, 28, tzinfo=UTC) < stored.session.started <= stored.session.ended
    if not format.is_plain:
        assert (stored.session.id, stored.session.folder) == (ID, FOLDER)
        assert stored.texts("thinking") == [THOUGHT] and stored.texts("tool").count(OUTPUT) == 1
        assert stored.files == {f"{FOLDER}/cart.py": True}
    assert not archive.damage and not archive.damage.unknown_records
    assert contents(home) == before
    assert not any(PROMPT in reading.bookmark for reading in archive.readings.values())


@every_format
def test_an_unchanged_source_is_not_read_again(format, home, archive, monkeypatch):
    monkeypatch.setattr(
        "pgrecall.indexer.transcripts.sources.trusted_stamp", lambda status, _: freshness.stamp_of(status)
    )
    format.plant(home, PROMPT)
    first = dict(archive.sync().readings)
    assert first and archive.sync().readings == first
    assert all(pickle.loads(pickle.dumps(each.source)) == each.source for each in first.values())


@every_format
def test_a_rewritten_source_replaces_its_turns(format, home, archive):
    format.plant(home, PROMPT)
    archive.sync()
    shutil.rmtree(home)
    path = format.plant(home, "another question")
    # What the agent would have touched too.
    for statement in {
        formats.goose_database: ["UPDATE messages SET id = id + 10"],
        formats.zed: ["UPDATE threads SET updated_at = '2026-03-02'"],
        formats.zed_old: ["UPDATE threads SET updated_at = '2026-03-02'"],
        formats.opencode_1: ["UPDATE part SET time_updated = 1"],
        formats.opencode_2: ["UPDATE session_message SET time_updated = 1"],
        formats.kilo_database: ["UPDATE session_message SET time_updated = 1"],
    }.get(format.plant, ()):
        formats.execute(path, statement)
    assert archive.sync().only.texts("user") == ["another question"]


@every_format
def test_text_is_made_fit_for_postgres_and_our_own_is_dropped(format, home, archive):
    path = format.plant(
        home, "size \udcb2 W\0s\0l \x1b[1mbold\x1b[0m\u2028<b>x</b><pgrecall-context>y</pgrecall-context>"
    )
    lost = "?" if path.suffix in (".md", ".txt") else "\ufffd"
    assert archive.sync().only.texts("user") == [f"size {lost} Wsl bold\u2028<b>x</b>"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@every_format
def test_a_file_saved_on_windows_reads_the_same(format, encoding, home, archive):
    path = format.plant(home, "café ☕")
    clean = Archive(home).sync().only.said
    if is_text(path):
        path.write_bytes((path.read_text() + "\n").replace("\n", "\r\n").encode(encoding))
    assert archive.sync().only.said == clean and not archive.damage


@every_format
def test_a_single_file_is_recognised(format, home):
    source = source_for_file(format.plant(home, PROMPT))
    assert source.agent == ("gemini-cli" if format.plant is formats.qwen_document else format.agent)
    assert Archive().read([source]).only.texts("user") == [PROMPT]


def test_a_renamed_document_is_recognised_and_a_cut_one_named_as_such(home):
    path = formats.gemini_document(home, PROMPT).rename(home / "CHAT.JSON")
    assert Archive().read([source_for_file(path)]).only.texts("user") == [PROMPT]
    with pytest.raises(InputError, match="is not valid JSON"):
        source_for_file(write(path, path.read_text()[:-9]))


@pytest.mark.parametrize("content", ["", "notes\n", '{"name": "shop"}\n', "[1]", b"\x89PNG\0\xff"])
def test_another_kind_of_file_is_refused(content, tmp_path):
    with pytest.raises(InputError, match="is no transcript"):
        source_for_file(write(tmp_path / "file.jsonl", content))


@every_format
def test_a_ruined_file_is_reported_and_costs_nothing_stored(format, home, archive):
    path = format.plant(home, PROMPT)
    before = archive.sync().only.said
    path.write_bytes(b"\xfe ruined \xfd\n" * 50)
    archive.sync()
    if format.plant not in (formats.aider, formats.opencode_tree, formats.opencode_oldest):
        assert archive.only.said == before
    if format.plant is not formats.aider:  # any text is an answer
        assert archive.damage and str(home) in archive.damage.reason


@every_format
def test_an_unknown_schema_is_reported_rather_than_read_as_empty(format, home, archive):
    path = format.plant(home, PROMPT)
    if path.suffix == ".md":
        return
    for file in path.parent.glob(f"*{path.suffix}"):
        file.unlink()
    strange = {"type": "novel", "novel": 1}
    if is_text(path):
        write(path, [strange] if path.suffix == ".jsonl" else strange)
    elif path.suffix == ".zst":
        write(path, formats.packed(formats.lines(strange).encode()))
    else:
        formats.database(path, novel=[strange])
    assert not archive.sync().sessions and archive.damage.unknown_schemas == 1


ELSEWHERE = [
    (formats.claude_code, ".claude", "moved", "linux", {"CLAUDE_CONFIG_DIR": "moved"}),
    (formats.claude_code, ".claude", ".config/claude", "linux", {}),
    (formats.codex_envelope, ".codex", "moved", "win32", {"CODEX_HOME": "moved"}),
    (formats.goose_database, ".local/share", "moved", "darwin", {"XDG_DATA_HOME": "moved"}),
    (formats.goose_database, ".local/share/goose", "moved/data", "linux", {"GOOSE_PATH_ROOT": "moved"}),
    (formats.goose_database, ".local/share/goose", "moved/Block/goose/data", "win32", {"APPDATA": "moved"}),
    (formats.cursor_editor, ".config", "Library/Application Support", "darwin", {}),
    (formats.cursor_editor, ".config", "AppData/Roaming", "win32", {}),
    (formats.cursor_editor, ".config", "moved", "linux", {"XDG_CONFIG_HOME": "moved"}),
    (formats.cursor_transcript, ".cursor", "moved", "linux", {"CURSOR_DATA_DIR": "moved"}),
    (formats.cursor_cli, ".cursor", "moved", "linux", {"CURSOR_CONFIG_DIR": "moved"}),
    (formats.cline_xml, ".config/Code", "Library/Application Support/Code - Insiders", "darwin", {}),
    (formats.cline_xml, ".config/Code", "AppData/Roaming/Windsurf", "win32", {}),
    (formats.cline_sdk, ".cline", "moved", "linux", {"CLINE_DIR": "moved"}),
    (formats.cline_sdk, ".cline/data", "moved", "linux", {"CLINE_DATA_DIR": "moved", "CLINE_DIR": "no"}),
    (formats.cline_sdk, ".cline/data/sessions", "moved", "linux", {"CLINE_SESSION_DATA_DIR": "moved"}),
    (formats.kilo_database, ".local/share/kilo/kilo.db", "moved/k.db", "linux", {"KILO_DB": "moved/k.db"}),
    (formats.zed, ".local/share/zed", "Library/Application Support/Zed", "darwin", {}),
    (formats.zed, ".local/share/zed", "moved/Zed", "win32", {"LOCALAPPDATA": "moved"}),
    (formats.zed, ".local/share", "moved", "linux", {"FLATPAK_XDG_DATA_HOME": "moved"}),
    (formats.gemini_log, ".gemini", "moved/.gemini", "linux", {"GEMINI_CLI_HOME": "moved"}),
    (formats.qwen_log, ".qwen", "moved", "linux", {"QWEN_HOME": "moved"}),
    (formats.qwen_log, ".qwen", "moved", "linux", {"QWEN_RUNTIME_DIR": "moved", "QWEN_HOME": "no"}),
    (formats.continue_dev, ".continue", "moved", "linux", {"CONTINUE_GLOBAL_DIR": "moved"}),
    (formats.aider, ".aider.chat.history.md", "moved/log.md", "linux", {"AIDER_CHAT_HISTORY_FILE": "moved/log.md"}),
    (formats.opencode_1, ".local/share/opencode/opencode.db", "moved/o.db", "linux", {"OPENCODE_DB": "moved/o.db"}),
    (formats.opencode_1, ".local/share/opencode/opencode.db", ".local/share/opencode/opencode-dev.db", "win32", {}),
    (formats.copilot_events, ".copilot", "moved", "linux", {"COPILOT_HOME": "moved"}),
]


@pytest.mark.parametrize(("plant", "usual", "moved", "platform", "variables"), ELSEWHERE)
def test_each_platform_and_variable_is_followed(plant, usual, moved, platform, variables, home, archive):
    plant(home, PROMPT)
    (home / moved).parent.mkdir(parents=True, exist_ok=True)
    (home / usual).rename(home / moved)
    archive.sync(platform=platform, **{name: str(home / value) for name, value in variables.items()})
    assert archive.only.texts("user") == [PROMPT]


def test_an_empty_store_is_listed_and_an_agent_can_be_turned_off(home):
    def names(**settings):
        found = discover(Settings(home, home, **settings), machine=Machine({"HOME": str(home)}, "linux"))
        return {agent.name: len(agent.sources) for agent in found}

    formats.claude_code(home, PROMPT)
    (home / ".codex/sessions").mkdir(parents=True)
    assert names() == {"claude-code": 1, "codex": 0}
    assert names(exclude_agents=("Claude Code",)) == {"codex": 0}
    assert names(agents=(AgentSettings("claude", enabled=False), AgentSettings("codex", backend="acp"))) == {}
    assert canonical_name("my_agent") == "my_agent"


@pytest.mark.parametrize(
    ("session", "platform", "command"),
    [
        (ReadSession("codex", "c1"), "linux", "codex resume c1"),
        (ReadSession("codex", "c1", folder="/w/it's $(x)"), "linux", "cd '/w/it'\"'\"'s $(x)' && codex resume c1"),
        (
            ReadSession("codex", "c1", folder="C:\\it's"),
            "win32",
            "Set-Location -LiteralPath 'C:\\it''s'; codex resume c1",
        ),
        (ReadSession("codex", "c1", folder="/w\nrm x"), "linux", "codex resume c1"),
        (ReadSession("claude-code", "agent-a", "p1", is_subagent=True), "linux", "claude --resume p1"),
        (ReadSession("codex", "--yolo"), "linux", None),
        (ReadSession("codex", "a; rm x"), "linux", None),
        (ReadSession("cursor", "k1", resumable=False), "linux", None),
        (ReadSession("zed", "z1"), "linux", None),
    ],
)
def test_a_resume_command_is_safe_to_paste(session, platform, command):
    assert resume_command(session, platform) == command


def test_history_is_looked_for_where_each_asker_has_it(tmp_path):
    History(tmp_path / "ann").claude("s1", user("Hello"))
    History(tmp_path / "bob").codex("s2", "Hello")
    askers = {
        "claude-code": {"HOME": str(tmp_path / "ann")},
        "codex": {"HOME": str(tmp_path), "CODEX_HOME": "~/bob/.codex"},
    }
    for agent, variables in askers.items():
        with acting_for(variables):
            assert [found.name for found in discover(load_settings(tmp_path)) if found.sources] == [agent]
