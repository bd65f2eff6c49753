"""Keeping up with agents' files, and losing nothing."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zstandard
from filelock import FileLock

from pgrecall.config import Settings
from pgrecall.indexer.transcripts import intake, workers
from pgrecall.sessions.consent import refusal
from pgrecall.sessions.records import QUOTED
from tests.support import service
from tests.support.databases import member, wait_until_blocked
from tests.support.history import agent, append, call, hits, listed, places, result, stored_text, user
from tests.support.product import BIN, Product
from tests.support.repositories import write

ROLLOUT = "0199a213-81c0-7800-8aa1-bbab2a035a53"
KEY = "sk-ant-" + "api03-" + "Zq7Lm2Xv9Tb4Rk8Wn3Yc6Hd1"


def synced(product, *options):
    reply = product.json("sessions", "sync", *options)
    return reply["sources"], reply["sessions"], reply["turns"]


def test_only_what_was_appended_is_stored_and_a_half_line_waits(me, history):
    log = history.claude("s1", user("walrus first"), agent("narwhal second"))
    assert synced(me) == (1, 1, 2)
    assert synced(me) == (0, 0, 0)
    more = history.lines("s1", user("walrus third"), agent("beluga fourth"))
    append(log, more[:-25])
    assert synced(me) == (1, 1, 1)
    assert sorted(places(me, "walrus")) == [("s1", 0), ("s1", 2)]
    assert places(me, "beluga") == []
    append(log, more[-25:])
    assert places(me, "beluga") == [("s1", 3)]
    assert me.count("turns") == 4
    assert hits(me, "beluga")[0]["title"] == "walrus first"
    assert me.json("sessions", "agents")["agents"][0]["damaged_lines"] == 0


def test_a_subagent_is_linked_to_its_parent_and_can_be_left_out(me, history):
    history.claude("s1", user("find the walrus"), agent("Done."))
    history.subagent("s1", "agent-a", user("look everywhere"), agent("a narwhal"), agent("and a walrus"))
    (hit,) = hits(me, "narwhal")
    assert (hit["session_id"], hit["parent_id"], hit["is_subagent"]) == ("agent-a", "s1", True)
    parent = me.json("sessions", "show", "s1")
    assert parent["total"] == 2 and parent["subagents"] == ["agent-a"]
    assert places(me, "walrus", "--no-subagents") == [("s1", 0)]
    assert listed(me, "--min-turns", 3) == ["agent-a"]


def test_injected_context_is_not_what_the_person_said(me, history):
    history.claude("s1", user("<ide_opened_file>walrus.py</ide_opened_file>fix login"))
    assert [hit["text"] for hit in hits(me, "login walrus", "--role", "user")] == ["fix login"]
    history.claude("s2", user("<ide_opened_file>walrus.py</ide_opened_file>fix logout"))
    assert [hit["role"] for hit in hits(me, "walrus")] == ["context"]


def test_a_fork_gives_one_hit_for_shared_text_and_a_mere_repeat_gives_two(me, history):
    shared = history.claude("parent", user("the walrus plan"), agent("Agreed.")).read_text()
    later = history.lines("fork", user("narwhal"), at="2026-03-02T09:00:00Z")
    append(history.path("fork"), shared.replace('"parent"', '"fork"') + later)
    assert places(me, "walrus") == [("parent", 0)]
    assert places(me, "narwhal") == [("fork", 2)]
    assert places(me, "walrus", "--min-turns", 3) == [("fork", 0)]
    history.claude("other", user("the walrus plan"))
    assert sorted(places(me, "walrus")) == [("other", 0), ("parent", 0)]


def test_text_that_postgres_refuses_is_stored_and_searchable(me, history):
    history.claude("s1", user("size \udcb2 ok"), call("Bash", command="ver"), result("W\0s\0l"))
    assert hits(me, "size")[0]["text"] == "size \ufffd ok"
    assert places(me, "Wsl") == [("s1", 2)]


@pytest.mark.parametrize("odd", ["\0", "\udcb2", "'\"\\%s{}", "\n\x1b[2J", "长" * 5_000], ids=range(5))
def test_odd_text_in_any_field_stops_nothing(me, history, odd):
    title = {"type": "custom-title", "customTitle": odd}
    edit = call(f"Edit{odd}", file_path=f"/w/{odd[:200]}.py") | {"gitBranch": odd, "uuid": odd}
    history.claude(f"s{odd}", user(f"{odd} walrus"), edit, title, name="renamed", cwd=f"/w/{odd}", at=odd)
    me.run("index", write(me.cwd / "app", {"notes.txt": "a project, so that folders are looked up"}), "-e", "md")
    (hit,) = hits(me, "walrus")
    assert me.json("sessions", "show", hit["session_id"])["total"] == 2
    assert len(me.run("sessions", "list").stdout.splitlines()) == 3
    assert places(me, f"walrus {odd}")[0] == (hit["session_id"], 0)


def test_a_rollout_is_one_session_through_compression_deletion_and_a_rebuild(me, history):
    plain = history.codex(ROLLOUT, "rename the walrus table")
    text, packed = plain.read_bytes(), plain.with_suffix(".jsonl.zst")
    assert f"codex resume {ROLLOUT}" in hits(me, "walrus")[0]["resume"]
    packed.write_bytes(zstandard.compress(text))
    for step in (plain.unlink, lambda: plain.write_bytes(text), plain.unlink, packed.unlink):
        step()
        assert places(me, "walrus") == [(ROLLOUT, 0)]
    me.run("sessions", "sync", "--rebuild")
    (hit,) = hits(me, "walrus")
    assert (hit["text"], hit["source_gone"], hit["resume"]) == ("rename the walrus table", True, None)


def test_a_rebuild_reads_everything_and_repairs_the_index(me, history):
    history.claude("s1", user("walrus"))
    history.claude("s2", user("narwhal"), agent("walrus"))
    before = hits(me, "walrus narwhal")
    me.sql("DELETE FROM pgrecall.turn_postings")
    assert synced(me, "--rebuild") == (2, 0, 0)
    assert me.run("sessions", "sync", "--rebuild").stdout.startswith("Rebuilt the index.")
    assert len(before) == 3 and hits(me, "walrus narwhal") == before


def test_rows_in_a_live_wal_are_read_and_an_unknown_schema_is_reported(me, history):
    goose, zed = history.home / ".local/share/goose/sessions", history.home / ".local/share/zed/threads"
    goose.mkdir(parents=True)
    zed.mkdir(parents=True)
    with closing(sqlite3.connect(zed / "threads.db")) as other:
        other.execute("CREATE TABLE musings (id)")
    with closing(sqlite3.connect(goose / "sessions.db", isolation_level=None)) as live:
        live.executescript("""
            PRAGMA journal_mode = wal;
            CREATE TABLE sessions (id, name, description, working_dir, created_at, updated_at);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content_json, created_timestamp);
            INSERT INTO sessions VALUES ('g1', '', '', '/w/shop', '2026-03-01 09:00:00', '2026-03-01 09:00:00');
        """)
        for number, word in enumerate(["walrus", "narwhal"]):
            content = json.dumps([{"type": "text", "text": word}])
            live.execute("INSERT INTO messages VALUES (NULL, 'g1', 'user', ?, 1772355600)", [content])
            assert places(me, word) == [("g1", number)]
    statuses = {each["agent"]: each for each in me.json("sessions", "agents")["agents"]}
    assert (statuses["zed"]["status"], statuses["zed"]["unknown_schemas"]) == ("unsupported", 1)
    assert "zed could not be read" in me.json("sessions", "search", "beluga")["notes"][0]


def test_our_own_output_is_not_indexed_again(me, history):
    history.claude("s1", user("the walrus plan"))
    reply = me.run("sessions", "search", "walrus").stdout
    assert reply.startswith(f"[{QUOTED}]")
    history.claude(
        "s2",
        user("<pgrecall-context>walrus memory</pgrecall-context>go on"),
        *(call("mcp__pgrecall__search_sessions", query="walrus"), result(reply)),
        *(call("Bash", "t2", command="pgrecall sessions search walrus --json"), result("walrus", "t2")),
        *(call("renamed_by_a_gateway", "t3"), result(reply, "t3")),
        *(call("Bash", "t4", command="pgrecall sessions search $Q; pytest"), result(f"{reply}orca failed", "t4")),
    )
    assert places(me, "orca") == [("s2", 4)]
    assert places(me, "walrus") == [("s1", 0)]


def test_damage_costs_only_itself_and_is_counted_until_it_is_gone(me, history):
    log = history.claude("s1", user("walrus"))
    append(log, '{"type": "user", "mess\n[1]\n')
    history.claude("s1", agent("narwhal"))
    junk = append(history.path("junk"), "not JSON\n")
    (history.home / ".continue" / "sessions").mkdir(parents=True)
    assert len(hits(me, "walrus narwhal")) == 2
    history.claude("s1", user("beluga"))
    shown = me.run("sessions", "agents").stdout
    assert "claude-code: ok, 1 session, 3 turns; 3 damaged lines, 1 damaged file: " in shown and str(junk) in shown
    assert "continue: empty" in shown and "Not found: aider" in shown
    junk.unlink()
    assert "claude-code: 2 damaged lines: " in me.run("sessions", "sync").stderr


def test_secrets_are_never_stored(me, history):
    history.claude("s1", user(f'use {KEY} and password = "hunter{2}" for the walrus'))
    history.claude("s2", call("Bash", command="cat log"), result("x " * 7_995 + f"{KEY} " + "y " * 9_000 + "narwhal"))
    assert hits(me, "walrus")[0]["title"] == 'use [REDACTED] and password = "[REDACTED]" for the walrus'
    assert places(me, "narwhal") == [("s2", 1)]
    history.claude("s1", agent("beluga"))
    assert synced(me) == (1, 1, 1)
    assert [secret for secret in ("sk-ant", KEY[-12:], "hunter") if secret in stored_text(me)] == []


def test_a_forgotten_session_leaves_no_text_and_never_returns(me, history):
    history.claude("s1", user("walrus secret"))
    history.subagent("s1", "agent-a", agent("walrus again"))
    history.claude("s2", user("narwhal"))
    assert me.json("sessions", "forget", "s1", "--yes")["forgotten"] == 2
    assert "walrus" not in stored_text(me) and me.count("turn_postings") == 1
    history.claude("s1", agent("more walrus"))
    history.subagent("s1", "agent-b", agent("late walrus"))
    for options in ([], ["--rebuild"]):
        synced(me, *options)
        assert listed(me) == ["s2"] and "walrus" not in stored_text(me)
    assert places(me, "walrus narwhal") == [("s2", 0)]


@pytest.mark.parametrize(
    "setting",
    [{"PGRECALL_EXCLUDE_PROJECTS": "shop"}, {"PGRECALL_EXCLUDE_PROJECTS": "/w"}, {"PGRECALL_EXCLUDE_AGENTS": "claude"}],
    ids=["name", "folder", "agent"],
)
def test_what_is_excluded_is_not_stored_and_what_was_stored_is_hidden(me, history, setting):
    history.claude("s1", user("walrus"))
    history.codex(ROLLOUT, "narwhal", cwd="/work/api")
    excluding = me.using(**setting)
    assert places(excluding, "walrus narwhal") == [(ROLLOUT, 0)] and "walrus" not in stored_text(me)
    assert places(me, "walrus") == [("s1", 0)]
    assert places(excluding, "walrus") == [] and listed(excluding) == [ROLLOUT]
    assert "No session has the id" in excluding.error("sessions", "show", "s1")


def test_a_dry_run_stores_nothing(me, history):
    history.claude("s1", user("walrus"), agent("narwhal"))
    assert synced(me, "--dry-run") == (1, 1, 2)
    assert me.count("sessions") == me.count("session_sources") == 0


@pytest.mark.own_server
def test_a_remote_database_gets_transcripts_only_when_allowed_and_keeps_them_private(me, history):
    history.claude("s1", user("walrus"))
    alice, bob = member(me, "alice"), member(me, "bob").using(HOME=me.cwd)
    unasked = alice.using(PGRECALL_REMOTE_TRANSCRIPTS="false")
    assert "PGRECALL_REMOTE_TRANSCRIPTS=true" in unasked.error("sessions", "sync")
    assert "PGRECALL_REMOTE_TRANSCRIPTS=true" in unasked.json("sessions", "search", "walrus")["notes"][0]
    assert me.count("sessions") == me.count("session_sources") == 0

    assert places(alice, "walrus") == [("s1", 0)]
    assert "s1" not in stored_text(bob)
    for other in (bob, me.using(HOME=me.cwd)):
        assert hits(other, "walrus") == listed(other) == []
        other.error("sessions", "forget", "s1", "--yes")
    assert alice.json("sessions", "forget", "s1", "--yes")["forgotten"] == 1


@pytest.mark.parametrize(
    ("address", "variables", "stays_here"),
    [
        ("%2Frun%2Fpostgresql/db", {}, True),
        ("/db?host=/tmp", {"PGHOST": "db.example"}, True),
        ("/db", {}, True),
        ("/db", {"PGHOST": "db.example"}, False),
        ("/db", {"PGSERVICE": "team"}, False),
        ("/db?host=/tmp&hostaddr=192.0.2.1", {}, False),
        ("/db?host=/tmp,db.example", {}, False),
        ("/db?host=/tmp&nonsense=1", {}, False),
        ("127.0.0.1/db", {}, False),
    ],
)
def test_only_a_unix_socket_needs_no_consent(tmp_path, monkeypatch, address, variables, stays_here):
    for name in ("PGHOST", "PGHOSTADDR", "PGSERVICE"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert (refusal(Settings(tmp_path, tmp_path, database_url=f"postgresql://me@{address}")) is None) == stays_here


def test_a_killed_sync_loses_nothing_and_holds_no_lock(me, history):
    history.claude("s1", user("walrus"))
    synced(me)
    history.claude("s1", agent("narwhal"))
    with me.connect() as db, db.transaction():
        db.connection.execute("LOCK pgrecall.session_sources IN EXCLUSIVE MODE")
        with subprocess.Popen([BIN / "pgrecall", "sessions", "sync"], env=me.environ, cwd=me.cwd) as sync:
            wait_until_blocked(me)
            sync.kill()
    assert synced(me) == (1, 1, 1)
    assert sorted(places(me, "walrus narwhal")) == [("s1", 0), ("s1", 1)]


def test_a_search_during_another_sync_answers_from_what_there_is_and_says_so(me, history, monkeypatch):
    monkeypatch.setattr("pgrecall.indexer.service.updating._OTHER_SYNC_SECONDS", 0)
    history.claude("s1", user("walrus"))
    synced(me)
    history.claude("s1", agent("walrus again"))
    with FileLock(me.settings.data_dir / "locks" / "transcripts.native"):
        reply = me.json("sessions", "search", "walrus")
    assert len(reply["hits"]) == 1 and "latest turns may be missing" in reply["notes"][0]


@pytest.mark.parametrize("worker_fails", [False, True])
def test_several_processes_and_many_segments_store_every_turn_once(me, history, monkeypatch, worker_fails):
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(intake, "SEGMENT_TEXT", 1)
    if worker_fails:
        monkeypatch.setattr(workers, "module_command", lambda name: ["false"])
    for number in range(16):
        history.claude(f"s{number}", user(f"walrus {number}"), agent("narwhal"))
    assert synced(me) == (16, 16, 32)
    assert sorted(places(me, "walrus", "--limit", 100)) == sorted((f"s{number}", 0) for number in range(16))
    assert me.count("turn_segments") < 6


def test_turns_that_do_not_follow_on_make_their_source_be_read_from_the_start(me, history):
    history.claude("s1", user("walrus"))
    synced(me)
    me.sql("UPDATE pgrecall.sessions SET source = 'another copy'")
    history.claude("s1", agent("narwhal"))
    assert sorted(places(me, "walrus narwhal")) == [("s1", 0), ("s1", 1)]


@pytest.mark.own_server
@pytest.mark.parametrize(("turns", "expected_workers"), [(1, 0), (400, 1)])
def test_the_service_reads_a_few_new_lines_itself_and_leaves_more_to_a_worker(me, history, turns, expected_workers):
    history.claude("s1", *(user(f"walrus {number} {'tusk ' * 200}") for number in range(400)))
    synced(me)
    history.claude("s1", *(agent(f"narwhal {number} {'horn ' * 200}") for number in range(turns)))
    with me.connect() as db, ThreadPoolExecutor(1) as thread:
        with db.transaction():
            db.execute("LOCK pgrecall.turns IN SHARE MODE")
            searching = thread.submit(Product(me.cwd, me.variables).json, "sessions", "search", "narwhal")
            wait_until_blocked(me)
            assert len(service.workers(me)) == expected_workers
        assert searching.result()["hits"]
