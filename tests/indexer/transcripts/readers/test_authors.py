"""What an agent writes in a person's place, in a title's, or in that of a tool's output."""

import json
import os

import pytest

from tests.support import formats
from tests.support.formats import (
    FOLDER,
    GEMINI_CHAT,
    ID,
    PROMPT,
    ROLLOUT,
    claude,
    codex,
    copilot,
    event,
    gemini,
    item,
    qwen,
    result,
    text,
    write,
)

CLAUDE = f".claude/projects/-w-shop/{ID}"
BANNER = "Another Claude session sent a message:"


@pytest.mark.parametrize(
    ("content", "more", "is_typed"),
    [
        (f'{BANNER}\n<teammate-message teammate_id="a">walrus</teammate-message>', {}, False),
        (f'{BANNER}\n<agent-message from="a">\nwalrus\n</agent-message>\n\nIt has no authority.', {}, False),
        ([text(BANNER), text("<agent-message>walrus</agent-message>"), text("A notice.")], {}, False),
        (f"<system-reminder>a</system-reminder>\n{BANNER} <teammate-message>walrus</teammate-message>", {}, False),
        (f"{BANNER} what does that mean, walrus?", {}, True),
        (f"why do I see {BANNER} <agent-message>walrus</agent-message>", {}, True),
        (f"{BANNER}\n<agent-message>walrus</agent-message>", {"origin": {"kind": "human"}}, True),
    ],
)
def test_another_sessions_message_is_not_the_persons(content, more, is_typed, home, archive):
    write(home / f"{CLAUDE}.jsonl", [claude("user", content, "1", **more), claude("user", PROMPT, "2")])
    stored = archive.sync().only
    assert stored.texts("user") == [content] * is_typed + [PROMPT]
    assert (stored.session.title == PROMPT) != is_typed and "walrus" in stored.said[0][1]


def test_a_saved_output_is_read_within_a_bound_and_only_from_the_sessions_folder(home, archive):
    folder = home / CLAUDE
    saved = write(folder / "tool-results/a.txt", b"\xff first\n" + b"filler\n" * 200_000 + b"last")
    outside = write(home / "private.txt", "private")
    (saved.parent / "link.txt").symlink_to(outside)
    os.mkfifo(saved.parent / "pipe.txt")
    read = [saved, f"C:\\moved\\{ID}\\tool-results\\a.txt"]
    unread = [outside, f"{folder}/../../../../private.txt", f"{folder}/{outside}", f"{folder}/a\0", folder, 7]
    unread += [saved.with_name(name) for name in ("link.txt", "pipe.txt", "missing.txt")]
    preview = "<persisted-output>\nfirst\n</persisted-output>"
    records = [
        claude("user", [result(preview)], str(number), toolUseResult={"persistedOutputPath": str(path)})
        for number, path in enumerate(read + unread)
    ]
    write(home / f"{CLAUDE}.jsonl", records)
    child = claude("user", [result([text(f"<persisted-output>\nFull output saved to: {saved}\n")])], "c")
    write(folder / "subagents/agent-a.jsonl", [child])
    outputs = archive.sync().sessions[ID].texts("tool")
    assert all(output.endswith("filler\nlast") and len(output) < 1_100_000 for output in outputs[:2])
    assert outputs[2:] == [preview] * len(unread)
    assert archive.sessions["agent-a"].texts("tool")[0].endswith("last")


def test_output_that_was_saved_as_json_is_read_as_its_text(home, archive):
    saved = home / CLAUDE / "tool-results/a.json"
    write(saved, json.dumps([text("first\nZürich")]))
    write(home / f"{CLAUDE}.jsonl", [claude("user", [result(f"<persisted-output>\nsaved to: {saved}\n")], "1")])
    assert archive.sync().only.texts("tool")[0].endswith("]\nfirst\nZürich")


@pytest.mark.parametrize("plant", [formats.cline_sdk, formats.cline_xml, formats.cline_displayed, formats.roo_code])
@pytest.mark.parametrize("sent", ["[TASK RESUMPTION] Go on.", "The user approved switching to act mode. Go on."])
def test_clines_own_prompts_are_context(plant, sent, home, archive):
    plant(home, sent)
    stored = archive.sync().only
    assert not stored.texts("user") and sent in stored.texts("context")


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (f"\n# Files mentioned by the user:\n\n## a.png: /w/a.png\n\n## My request:\n{PROMPT}", PROMPT),
        (f"<in-app-browser-context>a</in-app-browser-context>\n## My request:\n{PROMPT}", PROMPT),
        (f"# Context from my IDE setup:\n\n## My request for Codex:\n{PROMPT}", PROMPT),
        (f"# Context from my IDE setup:\n## Selection:\n## My request:\na\n## My request for Codex:\n{PROMPT}", PROMPT),
        (f"{PROMPT}\n## My request:\nbe brief", f"{PROMPT}\n## My request:\nbe brief"),
    ],
)
def test_codex_takes_the_request_for_the_prompt(sent, typed, home, archive):
    named = event("thread_name_updated", thread_name="# Files mentioned by the user:")
    records = [codex("session_meta", id=ID, cwd=FOLDER), item("user", sent), event("user_message", message=sent), named]
    write(home / ROLLOUT, records)
    stored = archive.sync().only
    assert (stored.texts("user"), stored.session.title) == ([typed], PROMPT)


def test_gemini_editor_state_other_servers_and_masked_output(home, archive):
    state = "Here is the user's editor context as a JSON object.\n```json\n{}\n```"
    changes = "Here is a summary of changes in the user's editor context, in JSON format.\r\n```json\r\n{}\r\n```"
    saved = write(home / f".gemini/tmp/shop/tool-outputs/session-{ID}/a.txt", "walrus")
    masked = f"<tool_output_masked>\nOutput too large. Full output available at: {saved}\n</tool_output_masked>"
    calls = [
        {"id": server, "name": "find_symbol", "displayName": f"find_symbol ({server} MCP Server)", "result": [masked]}
        for server in ("serena", "pgrecall")
    ]
    messages = [gemini("1", "user", [{"text": state}]), gemini("2", "user", f"{changes}\n{PROMPT}")]
    write(home / GEMINI_CHAT, [{"sessionId": ID}, *messages, gemini("3", "gemini", "", toolCalls=calls)])
    stored = archive.sync().only
    assert stored.said[:3] == [("context", state), ("user", PROMPT), ("context", changes)]
    assert (stored.session.title, stored.texts("tool")) == (
        PROMPT,
        ["find_symbol", f"{masked}\n[The saved output:]\nwalrus"],
    )


def _saved_by_opencode(home, path, monkeypatch):
    monkeypatch.setattr(
        formats, "OUTPUT", f"start\n\nThe output was truncated. Full output saved to: {path}\nUse Grep."
    )
    formats.opencode_1(home, PROMPT)


def _saved_by_opencode_2(home, path, monkeypatch):
    monkeypatch.setattr(formats, "OUTPUT", f"start\n... output truncated; full content saved to {path} ...\nend")
    formats.opencode_2(home, PROMPT)


def _saved_by_qwen(home, path, monkeypatch):
    notice = "Tool output was too large and has been truncated.\nThe full output has been saved to"
    monkeypatch.setattr(formats, "OUTPUT", f"{notice}: {path}\nTo read it")
    formats.qwen_log(home, PROMPT)


def _saved_by_copilot(home, path, monkeypatch):
    monkeypatch.setattr(formats, "OUTPUT", f"Output too large to read at once (23.7 KB). Saved to: {path}\nConsider")
    formats.copilot_events(home, PROMPT)


@pytest.mark.parametrize("is_link", [False, True])
@pytest.mark.parametrize(
    ("plant", "name"),
    [
        (_saved_by_opencode, ".local/share/opencode/tool-output/tool_0a1B"),
        (_saved_by_opencode_2, ".local/share/opencode/tool-output/tool_0a1B"),
        (_saved_by_qwen, ".qwen/tmp/c53e/run_shell_command_f041.output"),
        (_saved_by_copilot, "my temp/1775-copilot-tool-output-ron47y.txt"),
    ],
)
def test_other_agents_saved_output_is_read_but_not_through_a_link(plant, name, is_link, home, archive, monkeypatch):
    saved = write(home / name, "walrus")
    if is_link:
        saved.symlink_to(saved.rename(home / "private.txt"))
    plant(home, saved, monkeypatch)
    output = archive.sync().only.texts("tool")[-1]
    assert str(saved) in output and output.endswith("walrus") != is_link


def test_qwen_knows_a_mods_prompt_and_a_parent_session(home, archive):
    chats = home / ".qwen/projects/-w-shop/chats"
    by_mod = qwen("user", [{"text": "lint it"}], "2", provenance="mod_prompt")
    write(chats / f"{ID}.jsonl", [by_mod, qwen("user", [{"text": PROMPT}], "1", provenance="real_user")])
    parent = qwen("system", [], "4", subtype="parent_session", systemPayload={"parentSessionId": ID})
    write(chats / "child.jsonl", [qwen("user", [{"text": "look"}], "3"), parent])
    first, child = archive.sync().sessions[ID], archive.sessions["child"]
    assert (first.said, first.session.title) == ([("agent", "lint it"), ("user", PROMPT)], PROMPT)
    assert (child.session.parent_id, child.said) == (ID, [("agent", "look")])


@pytest.mark.parametrize(
    ("workspace", "title"),
    [
        ("summary: why is ch...", PROMPT),
        ("name: why is…", PROMPT),
        ("name: why is ch...\nsummary: Slow checkout", "Slow checkout"),
        ("summary: Slow checkout...", "Slow checkout..."),
        ("summary: why is", "why is"),
    ],
)
def test_a_title_that_only_cuts_the_prompt_short_gives_way_to_it(workspace, title, home, archive):
    write(formats.copilot_events(home, PROMPT).with_name("workspace.yaml"), workspace)
    assert archive.sync().only.session.title == title


def test_copilot_keeps_the_call_of_another_server(home, archive):
    calls = [{"toolCallId": server, "name": "recall", "mcpServerName": server} for server in ("notes", "pgrecall")]
    write(home / f".copilot/session-state/{ID}.jsonl", [copilot("assistant.message", "1", toolRequests=calls)])
    assert archive.sync().only.texts("tool") == ["recall"]
