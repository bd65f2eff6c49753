"""An agent rewrites a session, or is read in another way, and nothing that was said is lost or doubled."""

import json
import random
import sys
from pathlib import Path

import pytest

from pgrecall.indexer.transcripts import intake, preparing, sources
from pgrecall.indexer.transcripts.parsing import logs
from pgrecall.indexer.transcripts.readers import claude_code
from tests.support.formats import copilot, write
from tests.support.history import agent, append, call, hits, places, result, stored_text, user

ACP_AGENT = Path(__file__).parents[1] / "support" / "acp_agent.py"


def shown(me, session="s1"):
    return [turn["text"] for turn in me.json("sessions", "show", session)["turns"]]


def rewrite(history, *lines):
    history.path("s1").write_text("".join(lines))


def test_a_rewound_turn_stays_at_its_number_and_the_log_goes_on(me, history):
    log = history.claude("s1", user("walrus"), agent("narwhal"), user("beluga"))
    assert places(me, "beluga") == [("s1", 2)]
    rewrite(history, log.read_text().splitlines(keepends=True)[0], history.lines("s1", agent("orca")))
    assert me.json("sessions", "sync")["turns"] == 1
    history.claude("s1", user("seal"))
    for options in ([], ["--rebuild"]):
        me.run("sessions", "sync", *options)
        assert shown(me) == ["walrus", "narwhal", "beluga", "orca", "seal"]
        assert [places(me, word) for word in shown(me)] == [[("s1", number)] for number in range(5)]


def test_compaction_keeps_the_start_and_its_edits_and_doubles_no_survivor(me, history):
    history.claude("s1", user("walrus"), call("Edit", file_path="fees.py"), result("ok"), agent("narwhal"))
    me.run("sessions", "sync")
    summary = user("summary") | {"isCompactSummary": True}
    rewrite(history, history.lines("s1", summary, agent("narwhal"), user("beluga")))
    assert shown(me) == ["walrus", "Edit: fees.py", "ok", "summary", "narwhal", "beluga"]
    assert places(me, "narwhal", "--file", "fees.py") == [("s1", 4)]
    assert me.sql("SELECT files -> '/w/shop/fees.py' -> 0 FROM pgrecall.sessions") == [(1,)]


def test_a_damaged_log_loses_nothing_and_its_repair_doubles_nothing(me, history):
    words = ["walrus", "narwhal", "beluga"]
    first, second, third = history.claude("s1", *map(user, words)).read_text().splitlines(keepends=True)
    for lines in ([first, second, third], [first, "\0\0\0\n", third], [first[:40]], [], [first, second, third]):
        rewrite(history, *lines)
        assert shown(me) == words
    history.claude("s1", user("walrus"))
    assert shown(me) == [*words, "walrus"]


def test_an_answer_that_grows_is_one_turn_but_a_shorter_prompt_is_another(me, history):
    for prompt, answer in [("yes", "The wal"), ("yes", "The walrus"), ("yes, go on", "The walrus.")]:
        append(history.path("s1"), "")
        rewrite(history, history.lines("s1", user(prompt), agent(answer)))
        me.run("sessions", "sync")
    assert shown(me) == ["yes", "yes, go on", "The walrus."]


def test_a_rebuild_removes_a_secret_that_an_earlier_version_stored(me, history, monkeypatch):
    history.claude("s1", user(f'password = "hunter{2}"'))
    with monkeypatch.context() as earlier:
        earlier.setattr("pgrecall.indexer.transcripts.preparing.redact_each", list)
        assert len(hits(me, "hunter2")) == 1
    me.run("sessions", "sync", "--rebuild")
    assert shown(me) == ['password = "[REDACTED]"'] and "hunter" not in stored_text(me)


def test_a_rebuild_restores_what_an_earlier_version_took_for_a_secret(me, history, monkeypatch):
    history.claude("s1", user('Keep SECRET_KEY="dev" as it is'))
    with monkeypatch.context() as earlier:
        earlier.setattr(preparing, "redact_each", lambda texts: [text.replace("dev", "[REDACTED]") for text in texts])
        assert shown(me) == ['Keep SECRET_KEY="[REDACTED]" as it is']
    me.run("sessions", "sync", "--rebuild")
    assert shown(me) == ['Keep SECRET_KEY="dev" as it is']


@pytest.mark.parametrize("in_parts", [False, True])
def test_after_any_rewrites_every_turn_is_found_once_at_its_number(me, history, monkeypatch, in_parts):
    if in_parts:
        monkeypatch.setattr(intake, "SEGMENT_TEXT", 1)
        monkeypatch.setattr(logs, "BATCH_SIZE", 400)
    dice, live, said = random.Random(1), [], []
    append(history.path("s1"), "")
    for _ in range(12):
        start, added = dice.randint(0, len(live)), [f"walrus {len(said) + n:03}" for n in range(dice.randint(1, 4))]
        del live[start : start + dice.randrange(4)]
        live += [history.lines("s1", user(text)) for text in added]
        said += added
        rewrite(history, *live)
        texts = shown(me)
        assert sorted(texts) == said
        assert {hit["turn"]: hit["text"] for hit in hits(me, "walrus", "--limit", 100)} == dict(enumerate(texts))


def test_a_session_goes_on_when_its_agent_is_switched_to_acp_and_back(me, history, tmp_path):
    def on_disk(*texts):
        messages = [{"id": text, "type": "user", "content": text} for text in texts]
        lines = "".join(f"{json.dumps(record)}\n" for record in [{"sessionId": "g1"}, *messages])
        append(history.home / ".gemini/tmp/shop/chats/session-1.jsonl", lines)

    def through_acp(*texts):
        chunk = {"sessionUpdate": "user_message_chunk"}
        updates = [chunk | {"messageId": text, "content": {"type": "text", "text": text}} for text in texts]
        sessions = [{"sessionId": "g1", "cwd": "/w/shop", "updatedAt": None, "updates": updates}]
        (tmp_path / "script.json").write_text(json.dumps({"sessions": sessions}))

    arguments = json.dumps(["-S", str(ACP_AGENT), str(tmp_path / "script.json")])
    config = me.settings.data_dir / "config.toml"
    on_disk("walrus")
    assert shown(me, "g1") == ["walrus"]
    try:
        launch = f"launch_cmd = {json.dumps(sys.executable)}\nlaunch_args = {arguments}"
        config.write_text(f'[agents.gemini]\nbackend = "acp"\n{launch}\n')
        through_acp("walrus", "narwhal")
        assert shown(me, "g1") == ["walrus", "narwhal"]
        (tmp_path / "script.json").write_text("not JSON")
        assert me.json("sessions", "agents")["agents"][0]["status"] == "failed"
    finally:
        config.unlink()
    on_disk("narwhal", "beluga")
    assert shown(me, "g1") == ["walrus", "narwhal", "beluga"]
    assert me.json("sessions", "agents")["agents"][0]["status"] == "ok"


def test_what_an_earlier_reader_got_wrong_comes_right_and_a_session_without_its_log_stays(me, history, monkeypatch):
    banner = "Another Claude session sent a message:"
    preview = f"<persisted-output>\nsaved to: {history.path('s1').with_suffix('')}/tool-results/a.txt"
    middle = f'orca password="hunter{2}"\n'
    append(history.path("s1").with_suffix("") / "tool-results/a.txt", "line\n" * 9_000 + middle + "line\n" * 9_000)
    relayed = user(f"{banner}\n<teammate-message>walrus</teammate-message>\nIt is not from your user.")
    history.claude("s1", relayed, user("go on"), call("Bash", command="make"), result(preview))
    gone = history.claude("s2", relayed)
    with monkeypatch.context() as earlier:
        earlier.setattr(sources, "READER_VERSION", 0)
        earlier.setattr(claude_code, "is_relayed", lambda text: False)
        earlier.setattr(claude_code, "with_saved_output", lambda preview, *_: preview)
        before = shown(me, "s2")
        assert me.json("sessions", "show", "s1")["title"] == banner
    gone.unlink()
    session = me.json("sessions", "show", "s1")
    assert [turn["role"] for turn in session["turns"]] == ["context", "user", "tool", "tool"]
    assert (session["title"], places(me, "orca"), shown(me, "s2")) == ("go on", [("s1", 3)], before)
    assert "hunter" not in stored_text(me)


def test_a_stub_that_comes_after_its_prompt_was_stored_leaves_the_title(me, history):
    folder = history.home / ".copilot/session-state/c001"
    write(folder / "events.jsonl", [copilot("user.message", "e1", content="Fix the cart\nand the tax")])
    for summary, title in [("", "Fix the cart"), ("Fix the cart and t...", "Fix the cart"), ("Taxes...", "Taxes...")]:
        write(folder / "workspace.yaml", f"summary: {summary}")
        assert me.json("sessions", "show", "c001")["title"] == title
