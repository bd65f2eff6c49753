"""What is peculiar to each agent."""

import json
from pathlib import Path

import pytest

from pgrecall.config import Settings
from tests.support import formats
from tests.support.formats import (
    ANSWER,
    CLINE,
    FOLDER,
    GEMINI_CHAT,
    ID,
    MS,
    PROMPT,
    ROLLOUT,
    append,
    claude,
    codex,
    copilot,
    database,
    event,
    gemini,
    item,
    lines,
    pairs,
    result,
    text,
    use,
    write,
)

OTHER = "0b5e55ed-0000-4000-8000-000000000002"
CLAUDE = f".claude/projects/-w-shop/{ID}"
META = codex("session_meta", id=ID, cwd=FOLDER)


def shared(archive):
    """The texts that the second session repeats from the first."""
    known = {turn.identity for turn in archive.sessions[ID].turns} - {None}
    return [turn.text for turn in archive.sessions[OTHER].turns if turn.identity in known]


@pytest.mark.parametrize(
    ("record", "typed"),
    [
        (claude("user", "<ide_opened_file>x</ide_opened_file>fix login", "1"), ["fix login"]),
        (
            claude("user", [text("<ide_selection>x</ide_selection>"), text("see <div>y</div>")], "1"),
            ["see <div>y</div>"],
        ),
        (claude("user", "<command-args>a b</command-args><command-name>/go</command-name>", "1"), ["/go a b"]),
        (
            claude("user", "<local-command-caveat>x</local-command-caveat>\n<command-name>/go</command-name>on", "1"),
            ["/go on"],
        ),
        (claude("user", "is <command-name>a</command-name> ok", "1"), ["is <command-name>a</command-name> ok"]),
        (claude("user", "<bash-input>ls</bash-input>", "1"), ["!ls"]),
        (claude("user", "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>", "1"), []),
        (claude("user", "[Request interrupted by user]", "1"), []),
        (claude("user", "This session is being continued from", "1"), []),
        (claude("user", "a", "1", isMeta=True), []),
        (claude("user", "a", "1", isCompactSummary=True), []),
        (claude("user", "a", "1", promptSource="sdk"), []),
        (claude("user", "a", "1", promptSource="sdk", origin={"kind": "human"}), ["a"]),
        (
            claude("user", [result("The user doesn't want it; the user said:\nuse tabs", is_error=True)], "1"),
            ["use tabs"],
        ),
        ({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and this"}}, ["and this"]),
        ({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "a", "isMeta": True}}, []),
    ],
)
def test_claude_user_records_are_a_persons_only_if_typed(record, typed, home, archive):
    write(home / f"{CLAUDE}.jsonl", [claude("assistant", "hello", "0"), record])
    assert archive.sync().only.texts("user") == typed


def test_a_session_that_a_program_prompted_has_a_title(home, archive):
    write(
        home / f"{CLAUDE}.jsonl", [claude("user", "sum it up", "0", promptSource="sdk"), claude("assistant", "a", "1")]
    )
    assert archive.sync().only.session.title == "sum it up"


def test_claude_subagents_of_each_generation_link_to_their_parent(home, archive):
    def child(word):
        return claude("user", word, word, isSidechain=True)

    write(home / f"{CLAUDE}.jsonl", [claude("user", PROMPT, "1"), child("inline")])
    write(home / ".claude/projects/-w-shop/agent-b.jsonl", [child("beside")])
    write(home / f"{CLAUDE}/subagents/agent-a.jsonl", [child("below")])
    write(home / f"{CLAUDE}/subagents/workflows/w/agent-c.jsonl", [child("workflow")])
    write(home / f"{CLAUDE}/subagents/workflows/w/journal.jsonl", [child("journal")])
    sessions = archive.sync().sessions
    assert sessions.pop(ID).said == [("user", PROMPT)]
    assert {(each.session.parent_id, each.session.is_subagent) for each in sessions.values()} == {(ID, True)}
    assert sorted(each.said[0] for each in sessions.values()) == [
        ("agent", word) for word in ("below", "beside", "inline", "workflow")
    ]


def test_a_claude_fork_shares_identities_and_a_repeated_record_counts_once(home, archive):
    first, second = claude("user", "yes", "1"), claude("user", "yes", "2")
    write(home / f"{CLAUDE}.jsonl", [first, second, first])
    copy = claude("user", "yes", "9", forkedFrom={"messageUuid": "2"})
    write(home / f".claude/projects/-w-shop/{OTHER}.jsonl", [first, copy, claude("user", "yes", "3")])
    assert archive.sync().sessions[ID].texts("user") == shared(archive) == ["yes", "yes"]


def test_claude_titles_keep_their_order_of_preference_across_syncs(home, archive):
    path = write(home / f"{CLAUDE}.jsonl", [{"type": "summary", "summary": "another's", "leafUuid": "0"}])
    for record, title in [
        (claude("user", "<command-name>/clear</command-name>", "1"), "/clear"),
        (claude("user", "first line\nsecond", "2"), "first line"),
        (claude("user", "later", "3"), "first line"),
        ({"type": "summary", "summary": "summed", "leafUuid": "2"}, "summed"),
        ({"type": "custom-title", "customTitle": "mine"}, "mine"),
        ({"type": "ai-title", "aiTitle": "generated"}, "mine"),
    ]:
        append(path, lines(record))
        assert archive.sync().only.session.title == title


@pytest.mark.parametrize(
    ("name", "arguments", "is_ours"),
    [
        ("mcp__pgrecall__status", {}, True),
        ("mcp__plugin_pgrecall_pgrecall__search_sessions", {"query": "a"}, True),
        ("memory_search", {"query": "a"}, True),
        ("use_mcp_tool", {"server_name": "pgrecall", "tool_name": "status"}, True),
        ("Bash", {"command": "cd /w && X=1 .venv/bin/pgrecall sessions search a | head"}, True),
        ("shell", {"command": ["bash", "-lc", "uv run pgrecall search a"]}, True),
        ("exec", "await tools.mcp__pgrecall__status({})", True),
        ("Bash", {"command": 'pgrecall search "a; b && c(d)" 2>&1 | grep -v x | head -5  # it\'s all'}, True),
        ("Bash", {"command": "for q in a b; do echo $q; pgrecall search $q || true; done"}, True),
        ("Bash", {"command": "git diff | pgrecall recall - <<E\npytest\nE"}, True),
        ("shell", {"command": ["pgrecall", "search", "a; b", "-n", "3"]}, True),
        ("run_commands", {"commands": ["cd /w", "python -m pgrecall.indexer status"]}, True),
        ("exec", 'await tools.exec_command({cmd: "pgrecall search a"})', True),
        ("Bash", {"command": "uvx --from git+https://example.invalid/a pgrecall search a"}, True),
        ("Bash", {"command": "pytest && pgrecall index"}, False),
        ("Bash", {"command": "uv run --project ../pgrecall pytest"}, False),
        ("Bash", {"command": "uv run --with pgrecall python check.py"}, False),
        ("Bash", {"command": "sudo -u pgrecall psql"}, False),
        ("Bash", {"command": 'echo "failed: $(pytest | tail -1)" && pgrecall index'}, False),
        ("Bash", {"command": "pgrecall index\nmake test | tail"}, False),
        ("Bash", {"command": "pgrecall recall - <<E\nwhy\nE\nmake"}, False),
        ("Bash", {"command": "pytest $(pgrecall impact | cut -f1)"}, False),
        ("Bash", {"command": "pgrecall impact | xargs pytest"}, False),
        ("shell", {"command": ["bash", "-lc", "pgrecall index; uv run pytest"]}, False),
        ("run_commands", {"commands": ["pgrecall index", "npm test"]}, False),
        ("exec", 'await tools.mcp__pgrecall__status({}); await tools.exec_command({cmd: "ls"})', False),
        ("mcp__docs__get_file_summary", {"path": "a"}, False),
        ("docs_get_codebase_map", {}, False),
        ("history-search_sessions", {"query": "a"}, False),
        ("mcp__github__search_code", {"query": "pgrecall"}, False),
        ("Bash", {"command": "cd /w/pgrecall && grep -r pgrecall ."}, False),
        ("Bash", {"command": "cat > a <<E\npgrecall index\nE"}, False),
        ("Read", {"file_path": "/w/pgrecall/a.py"}, False),
    ],
)
def test_calls_to_pgrecall_are_dropped_with_a_result_that_comes_later(name, arguments, is_ours, home, archive):
    path = write(home / f"{CLAUDE}.jsonl", [claude("assistant", [text("a"), use(name, arguments)], "1")])
    archive.sync()
    append(path, lines(claude("user", [result("old turns")], "2")))
    assert len(archive.sync().only.texts("tool")) == (0 if is_ours else 2)


def test_the_output_of_pgrecall_run_by_the_person_is_dropped(home, archive):
    said = ["<bash-input>pgrecall search a</bash-input>", "<bash-stdout>hits</bash-stdout>"]
    said += ["<bash-input>ls</bash-input>", "<bash-stdout>a.py</bash-stdout>"]
    write(home / f"{CLAUDE}.jsonl", [claude("user", each, each) for each in said])
    assert archive.sync().only.texts("tool") == ["a.py"]


def test_files_are_changed_only_by_edits_that_went_through(home, archive):
    calls = [use("Read", {"file_path": "/w/a"}, "1"), use("Edit", {"file_path": "../b"}, "2")]
    calls += [use("Write", {"file_path": "c"}, "3"), use("Grep", {"path": "d"}, "4")]
    calls += [use("str_replace_editor", {"command": "view", "path": "C:\\w\\..\\e"}, "5")]
    image = {"type": "image", "source": {"data": "AAAA"}}
    results = [result([image, text("seen")], "1"), result("no", "3", is_error=True)]
    write(home / f"{CLAUDE}.jsonl", [claude("assistant", calls, "1"), claude("user", results, "2")])
    assert archive.sync().only.files == {"/w/a": False, "/w/b": True, "/w/shop/c": False, "C:\\e": False}
    assert archive.only.texts("tool")[-2:] == ["seen", "no"]


def test_codex_twins_pair_off_one_to_one_in_either_order(home, archive):
    yes, said = item("user", "yes"), event("user_message", message="yes")
    ok, done = item("assistant", "ok"), event("task_complete", last_agent_message="ok")
    turns = [yes, said, said, yes, ok, done, said, event("agent_message", message="ok"), done, yes, done]
    write(home / ROLLOUT, [META, *turns])
    assert [text for _, text in archive.sync().only.said] == ["yes", "yes", "ok", "yes", "ok", "yes", "ok"]
    assert len({turn.identity for turn in archive.only.turns}) == 7


def test_codex_tells_prompts_from_what_it_injects(home, archive):
    records = [
        item("developer", "rules"),
        item("user", "# AGENTS.md instructions for /w\nrules", "<skill>how</skill>", "<image name=[1]>", "</image>"),
        item("user", "# Context from my IDE setup:\ntabs\n## My request for Codex:\nfix it"),
        item("user", "# AGENTS.md is out of date"),
        event("user_message", message="# AGENTS.md is out of date"),
        item("user", "keep <INSTRUCTIONS>this</INSTRUCTIONS>"),
        codex("compacted", message="so far", replacement_history=[item("user", "fix it")["payload"]]),
    ]
    write(home / ROLLOUT, [META, *records])
    typed = ["fix it", "# AGENTS.md is out of date", "keep <INSTRUCTIONS>this</INSTRUCTIONS>"]
    assert archive.sync().only.texts("user") == typed and archive.only.said[-1] == ("context", "so far")
    assert "rules" not in str(archive.only.said)


@pytest.mark.parametrize("context", [{"turn_id": "t1"}, {}], ids=["with turn ids", "without"])
def test_a_codex_fork_keeps_its_own_id_and_shares_the_replayed_turns(context, home, archive):
    history = [META, codex("turn_context", **context), item("user", PROMPT), item("assistant", ANSWER)]
    write(home / ROLLOUT, history)
    fork = [codex("session_meta", id=OTHER, forked_from_id=ID), *history, item("user", "new")]
    write(home / ROLLOUT.replace(ID, OTHER), [each | {"timestamp": "2026-04-01T00:00:00Z"} for each in fork])
    assert not archive.sync().sessions[OTHER].session.is_subagent and shared(archive) == [PROMPT, ANSWER]


def test_a_codex_child_skips_what_it_inherited(home, archive):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": OTHER}}}
    meta = codex("session_meta", id=ID, session_id=OTHER, source=source, subagent_history_start_ordinal=2)
    records = [meta, item("user", "inherited"), item("user", "look around")]
    write(home / ROLLOUT, [each | {"ordinal": number} for number, each in enumerate(records)])
    assert (archive.sync().only.session.parent_id, archive.only.said) == (OTHER, [("agent", "look around")])


def test_a_reverted_codex_thread_spans_its_files_and_takes_its_name_from_the_index(home, archive):
    write(home / ROLLOUT, [META, item("user", "one"), item("user", "two")])
    write(home / ROLLOUT.replace(ID, f"{ID}_{OTHER}"), [META, item("user", "one"), item("user", "three")])
    database(home / ".codex/state_5.sqlite", threads=[{"id": ID, "title": "Stored", "first_user_message": "one"}])
    assert archive.sync().only.texts("user") == ["one", "two", "three"] and archive.only.session.title == "Stored"
    write(home / ".codex/session_index.jsonl", [{"id": ID, "thread_name": name} for name in ("Old", "New")])
    assert archive.sync().only.session.title == "New"


@pytest.mark.parametrize(
    ("stale", "current"),
    [
        (formats.goose_log, formats.goose_database),
        (formats.cursor_transcript, formats.cursor_editor),
        (formats.cursor_cli, formats.cursor_text),
        (formats.cursor_text, formats.cursor_transcript),
        (formats.gemini_document, formats.gemini_log),
        (formats.opencode_tree, formats.opencode_1),
        (formats.opencode_1, formats.opencode_2),
        (formats.copilot_flat, formats.copilot_events),
    ],
)
def test_of_two_stores_with_one_session_the_better_wins(stale, current, home, archive):
    current(home, PROMPT)
    archive.sync()
    stale(home, "stale")
    assert archive.sync().only.texts("user") == [PROMPT]


def test_cursor_recovers_unlisted_bubbles_and_notices_an_edit_in_place(home, archive):
    def bubble(words, second):
        return {"type": 1, "text": words, "timingInfo": {"clientRpcSendTime": MS + 1000 * second}}

    chat = {"fullConversationHeadersOnly": [{"bubbleId": name} for name in ("a", "null", "gone", "c")]}
    rows = {"composerData:k": chat, "bubbleId:k:c": bubble("c", 3), "bubbleId:k:b": bubble("b", 2)}
    rows |= {"bubbleId:k:a": bubble("a", 1), "bubbleId:k:null": None, "bubbleId:lost:a": bubble("orphan", 1)}
    header = {"composerId": "k", "workspaceId": "abc", "isSubagent": 0, "value": {"name": "Named"}}
    user = home / ".config/Cursor/User"
    write(user / "workspaceStorage/abc/workspace.json", {"folder": "file:///c%3A/my%20shop"})
    path = database(user / "globalStorage/state.vscdb", cursorDiskKV=pairs(rows), composerHeaders=[header])
    chat, lost = archive.sync().sessions.values()
    assert (chat.texts("user"), lost.texts("user")) == (["a", "b", "c"], ["orphan"]) and not archive.damage
    assert (chat.session.title, chat.session.folder) == ("Named", "c:/my shop")
    formats.execute(path, "UPDATE cursorDiskKV SET value = ? WHERE key = 'bubbleId:k:a'", json.dumps(bubble("A", 1)))
    assert [batch.turns[0].text for batch in archive.sync().batches] == ["A"]


def test_a_cursor_transcript_finds_its_folder_on_disk_and_its_parent(home, archive, tmp_path):
    (folder := tmp_path / "my-app.v2" / "web").mkdir(parents=True)
    name = str(folder).strip("/").translate(str.maketrans("/._", "---"))
    answer = {"role": "assistant", "message": {"content": [text("[REDACTED]"), text("found")]}}
    write(home / f".cursor/projects/{name}/agent-transcripts/{ID}/subagents/{OTHER}.jsonl", [answer])
    stored = archive.sync().only
    assert (stored.session.folder, stored.session.parent_id, stored.said) == (str(folder), ID, [("agent", "found")])


def test_cline_hears_a_person_inside_a_tool_result_but_not_inside_a_file(home, archive):
    said = [
        [text("<task>start</task>"), text("# task_progress RECOMMENDED")],
        [use("read_file", {"path": "quiz.xml"}, "1"), use("ask_followup_question", {"question": "which?"}, "2")],
        [result("<quiz>\n<answer>42</answer></quiz>", "1"), result("<answer>the left</answer>", "2")],
        [text("<attempt_completion><result>All done.</result></attempt_completion>")],
        [text("[attempt_completion] Result:"), text("The user has feedback:\n<feedback>not yet</feedback>")],
        [text("<use_mcp_tool><server_name>pgrecall</server_name></use_mcp_tool>")],
        [text("[use_mcp_tool for 'pgrecall'] Result:"), text("old turns")],
        [text("Hmm.")],
        [text("[ERROR] You did not use a tool in your previous response!")],
        [text("Sorry.")],
        [text("[TASK RESUMPTION] Go on.\n<user_message>resumed</user_message>"), text("plain words")],
    ]
    messages = [{"role": ("user", "assistant")[n % 2], "content": content} for n, content in enumerate(said)]
    write(home / CLINE / f"tasks/{MS}/api_conversation_history.json", messages)
    stored = archive.sync().only
    assert stored.texts("user") == ["start", "the left", "not yet", "resumed"]
    assert stored.texts("agent") == ["which?", "All done.", "Hmm.", "Sorry."]
    assert "42" in stored.texts("tool")[1] and "old turns" not in str(stored.said)


def test_cline_takes_times_from_what_it_displayed_and_falls_back_on_that(home, archive):
    sent = formats.cline_xml(home, PROMPT)
    shown = [{"ts": MS, "say": "text", "text": "as shown"}]
    shown += [{"ts": MS + 1000 * second, "say": "api_req_started"} for second in (1, 5)]
    write(sent.with_name("ui_messages.json"), shown)
    assert [turn.time.second for turn in archive.sync().only.turns] == [1, 1, 1, 1, 5]
    sent.write_text("[{")
    assert archive.sync().only.texts("user") == [PROMPT] and archive.damage.files == 1
    assert type(archive)(home).sync().only.said == [("user", "as shown")]


def test_a_roo_subtask_in_a_moved_store_was_started_by_its_parent(home, archive, tmp_path):
    setting = f'{{\n// "roo-cline.customStoragePath": "/old",\n"roo-cline.customStoragePath": "{tmp_path}/roo",\n}}'
    write(home / ".config/Code/User/settings.json", setting)
    write(tmp_path / "roo/tasks/_index.json", {"entries": [{"id": "t2", "task": "Part", "parentTaskId": "t1"}]})
    messages = [
        {"role": "user", "content": "<user_message>do a part</user_message>"},
        {"type": "reasoning", "text": "hm"},
        {"role": "user", "content": [result('{"status":"denied","feedback":"stop"}')], "condenseParent": "c"},
    ]
    write(tmp_path / "roo/tasks/t2/api_conversation_history.json", messages)
    stored = archive.sync().only
    assert (stored.session.title, stored.session.parent_id) == ("Part", "t1")
    assert [said for said in stored.said if said[0] != "tool"] == [
        *[("agent", "do a part"), ("thinking", "hm"), ("user", "stop")]
    ]


def test_a_gemini_log_is_replayed_and_keeps_what_a_snapshot_dropped(home, archive):
    one, two, three = (gemini(word, "user", word) for word in ("one", "two", "three"))
    path = write(home / GEMINI_CHAT, [{"sessionId": ID}, one, two, three])
    for change, typed in [
        ({"$rewindTo": "three"}, ["one", "two"]),
        (one | {"content": "expanded", "displayContent": "ONE"}, ["ONE", "two"]),
        ({"$set": {"messages": [two | {"id": "renamed"}, three], "summary": "Sum"}}, ["ONE", "two", "three"]),
        ({"$rewindTo": "unknown"}, ["ONE"]),
    ]:
        append(path, lines(change))
        assert archive.sync().only.texts("user") == typed
    assert archive.only.session.title == "Sum"


def test_gemini_joins_the_files_of_a_session_and_links_its_children(home, archive):
    write(home / ".gemini/tmp/shop/.project_root", f"{FOLDER}\n")
    write(home / GEMINI_CHAT, [{"sessionId": ID}, gemini("1", "user", "before")])
    write(home / GEMINI_CHAT.replace("T09", "T10"), [{"sessionId": ID}, gemini("2", "user", "after")])
    write(home / GEMINI_CHAT.replace("T09", "T08"), "ruined\n")
    child = [{"sessionId": OTHER, "kind": "subagent"}, gemini("3", "user", "look")]
    write(home / f".gemini/tmp/shop/chats/{ID}/{OTHER}.jsonl", child)
    sessions = archive.sync().sessions
    assert sessions[ID].texts("user") == ["before", "after"] and archive.damage.files == 1
    assert (sessions[OTHER].session.parent_id, sessions[OTHER].session.folder) == (ID, FOLDER)


def test_qwen_forks_titles_and_children(home, archive):
    chats = formats.qwen_log(home, PROMPT).parent
    append(chats / f"{ID}.jsonl", lines({"type": "system", "systemPayload": {"customTitle": "Mine"}}))
    copy = formats.qwen("user", [{"text": PROMPT}], "new", forkedFrom={"messageUuid": "q1"})
    write(chats / f"{OTHER}.jsonl", [copy])
    write(chats.parent / f"subagents/{ID}/agent-a.jsonl", [formats.qwen("user", [{"text": "look"}], "a1")])
    sessions = archive.sync().sessions
    assert (sessions[ID].session.title, sessions["agent-a"].session.parent_id) == ("Mine", ID)
    assert shared(archive) == [PROMPT]


AIDER = """before any header

# aider chat started at 2026-03-01 09:00:00

> /bin/aider --api-key openai=hunter2··
> Added a.py to the chat.··

# aider chat started at 2026-03-01 09:00:00

> /bin/aider --api-key openai=hunter2··
> Main model: gpt-5 with diff edit format··
> Added src/main.py to the chat.··

#### /ask round prices··
#### to two places··

#### round prices··
#### to two places··

Like this:

#### Step 1
```
> quoted
>>>>>>> REPLACE
```

> Applied edit to price.py··

#### <blank>··

#### /run pgrecall search a··
> old turns··
"""


@pytest.mark.parametrize("ending", ["  ", ""], ids=["as written", "stripped by an editor"])
def test_aider_tells_its_own_lines_from_an_answers(ending, home, archive, tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    path = write(tmp_path / "shop/.aider.chat.history.md", AIDER.replace("··", ending))
    headless, chat = archive.sync([tmp_path / "shop/web"]).sessions.values()
    assert headless.said == [("agent", "before any header")]
    assert chat.texts("user") == ["/ask round prices\nto two places", "/run pgrecall search a"]
    assert chat.texts("agent") == ["Like this:\n\n#### Step 1\n```\n> quoted\n>>>>>>> REPLACE\n```"]
    assert chat.texts("tool") == [
        "Main model: gpt-5 with diff edit format\nAdded src/main.py to the chat.",
        "Applied edit to price.py",
    ]
    assert (chat.session.title, chat.session.model) == ("round prices", "gpt-5")
    assert chat.files == {f"{tmp_path}/shop/src/main.py": False, f"{tmp_path}/shop/price.py": True}
    append(path, "\n# aider chat started at 2026-03-01 09:00:00\n\n#### again  \n> failed:\nbadly  \n")
    ids = [batch.session.id for batch in archive.sync([tmp_path / "shop"]).batches]
    assert ids == [chat.session.id, chat.session.id[:-1] + "3"]
    assert archive.sessions[ids[1]].said == [("user", "again"), ("tool", "failed:\nbadly")]


def test_aider_is_looked_for_under_project_roots_but_not_through_links(home, archive, tmp_path):
    history = formats.aider(tmp_path / "code/team/shop", PROMPT)
    formats.aider(tmp_path / "code/node_modules/x", "a dependency's")
    (tmp_path / "code" / history.name).symlink_to(history)
    stored = archive.sync(settings=Settings(home, home, project_roots=(tmp_path / "code",))).only
    assert Path(stored.session.folder) == history.parent


def test_opencode_notices_a_part_that_changes_alone(home, archive):
    path = formats.opencode_1(home, PROMPT)
    archive.sync()
    formats.execute(path, "UPDATE part SET time_updated = 2, data = ? WHERE id = 'assistant2'", json.dumps(text("new")))
    assert archive.sync().only.texts("agent") == ["new"]


def test_opencode_skips_messages_without_a_type(home, archive):
    formats.execute(formats.opencode_1(home, PROMPT), "UPDATE session_message SET type = NULL")
    assert archive.sync().only.texts("user") == [PROMPT]


def test_copilot_splits_off_subagents_and_follows_its_title_file(home, archive):
    path = formats.copilot_events(home, PROMPT)
    skill = copilot("user.message", "e8", content="how to", source="skill-deploy")
    append(path, lines(skill, copilot("assistant.message", "e9", content="inner", parentToolCallId="t2")))
    archive.sync()
    write(path.with_name("workspace.yaml"), "id: x\nname: 1.10\n")
    parent, child = archive.sync().sessions.values()
    assert (parent.session.title, parent.texts("user")) == ("1.10", [PROMPT])
    assert (child.session.parent_id, child.said) == (ID, [("agent", "inner")])
