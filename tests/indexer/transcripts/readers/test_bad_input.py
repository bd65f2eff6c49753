"""Files that are cut, shuffled, mistyped, huge, or in use."""

import io
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgrecall.indexer.transcripts.parsing import database, files
from tests.support import formats
from tests.support.archive import Archive
from tests.support.formats import FORMATS, ID, PROMPT, ROLLOUT, append, claude, lines, packed, write

LOGS = [formats.claude_code, formats.codex_envelope, formats.codex_paginated, formats.codex_bare, formats.goose_log]
LOGS += [formats.cursor_transcript, formats.qwen_log, formats.copilot_events, formats.gemini_log, formats.aider]
CLAUDE = f".claude/projects/-w-shop/{ID}.jsonl"
ODD_VALUES = [None, True, 0, -1, 1e300, "", "x", "\0\udcb2", [], [[]], ["x", None], {}, {"type": []}, [{"text": 1}]]
quick = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 12)))


@contextmanager
def planted(plant):
    with tempfile.TemporaryDirectory() as home:
        yield Path(home), plant(Path(home), PROMPT)


def assert_storable(archive):
    for stored in archive.sessions.values():
        texts = [value for value in (stored.session.id, stored.session.title, stored.session.folder) if value]
        texts += [*stored.files, *(turn.text + (turn.identity or "") for turn in stored.turns)]
        assert b"\0" not in "".join(texts).encode() and all(turn.text for turn in stored.turns)


def mistyped(value, random):
    """With one value somewhere inside replaced, even within a string of JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")) and value.endswith(("}", "]")):
        return json.dumps(mistyped(json.loads(value), random))
    if not isinstance(value, dict | list) or not value or random.random() < 0.15:
        return deepcopy(random.choice(ODD_VALUES))
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = mistyped(value[key], random)
    return value


def mistype_cell(path, random):
    with closing(sqlite3.connect(path)) as connection, connection:
        table = random.choice([name for (name,) in connection.execute("SELECT name FROM sqlite_master")])
        cursor = connection.execute(f"SELECT rowid, * FROM {table}")
        row, column = random.choice(cursor.fetchall()), random.randrange(1, len(cursor.description))
        cell = row[column]
        if isinstance(cell, bytes):
            cell = b"".join(files.unpack(io.BytesIO(cell), 1)) if cell.startswith(files.ZSTD_MAGIC) else cell
            cell = cell.decode(errors="replace")
        cell = mistyped(cell, random)
        cell = json.dumps(cell) if isinstance(cell, list | dict) or cell == ODD_VALUES[7] else cell
        cell = cell.encode() if isinstance(cell, str) and random.random() < 0.2 else cell
        connection.execute(f"UPDATE {table} SET {cursor.description[column][0]} = ? WHERE rowid = ?", (cell, row[0]))


@pytest.mark.parametrize("plant", LOGS, ids=lambda plant: plant.__name__)
@quick
@given(random=st.randoms(use_true_random=False))
def test_reading_a_log_as_it_grows_equals_reading_it_once(plant, random):
    with planted(plant) as (home, path):
        whole, growing = path.read_bytes(), Archive(home)
        for cut in sorted(random.sample(range(len(whole)), 3)):
            path.write_bytes(whole[:cut])
            assert not growing.sync().damage
        path.write_bytes(whole)
        once = Archive(home).sync().only
        assert growing.sync().sessions[once.session.id].turns == once.turns
        assert growing.sessions[once.session.id].session.title == PROMPT and not growing.damage


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.plant.__name__)
@quick
@given(random=st.randoms(use_true_random=False))
def test_cut_shuffled_and_mistyped_input_never_stops_a_reader(format, random):
    with planted(format.plant) as (home, _):
        path = random.choice(sorted(path for path in home.rglob("*") if path.is_file()))
        data, way = path.read_bytes(), random.random()
        if way < 0.15:
            path.write_bytes(data[: random.randrange(len(data))])
        elif way < 0.3 or path.suffix in (".md", ".txt", ".zst"):
            path.write_bytes(b"\n".join(random.sample(parts := data.split(b"\n"), len(parts))))
        elif path.suffix == ".json":
            path.write_text(json.dumps(mistyped(json.loads(data), random)))
        elif path.suffix == ".jsonl":
            records = [json.loads(line) for line in data.splitlines()]
            write(path, lines(*(mistyped(each, random) if random.random() < 0.5 else each for each in records)))
        else:
            mistype_cell(path, random)
        assert_storable(Archive(home).sync())


def test_a_half_written_line_is_read_later_and_the_rest_only_once(home, archive):
    path = write(home / CLAUDE, [claude("user", "one", "1"), claude("assistant", "two", "2")])
    archive.sync()
    tail = lines(claude("user", "three", "3"), claude("assistant", "four", "4"))
    append(path, tail[:-20])
    assert [(batch.start, len(batch.turns)) for batch in archive.sync().batches] == [(2, 1)]
    append(path, tail[-20:-1])
    assert len(archive.sync().only.turns) == 4
    append(path, "\n")
    assert [text for _, text in archive.sync().only.said] == ["one", "two", "three", "four"] and not archive.damage


def test_a_bad_line_costs_only_itself_and_stays_counted(home, archive, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 300_000)
    bad = '{"cut\n42\n' + "[" * 100_000 + "\n" + lines(claude("user", "x " * 400_000, "big"))
    path = write(home / CLAUDE, lines(claude("user", "one", "1")) + bad + lines(claude("user", "two", "2")))
    assert archive.sync().damage.lines == 4
    append(path, lines(claude("user", "three", "3")))
    assert archive.sync().only.texts("user") == ["one", "two", "three"] and archive.damage.lines == 4


def test_a_long_session_comes_in_bounded_batches(home, archive):
    write(home / CLAUDE, [claude("user", "word " * 200_000, str(number)) for number in range(12)])
    assert len(archive.sync().only.turns) == 12 and max(len(batch.turns) for batch in archive.batches) <= 5


def test_unclosed_wrappers_are_the_persons_own_text(home, archive):
    typed = "<system-reminder>" * 50_000 + "</b> and <pgrecall-context> is our tag"
    write(home / CLAUDE, [claude("user", typed, "1")])
    assert archive.sync().only.said == [("user", typed)]


def test_a_rollout_is_one_session_whether_plain_compressed_or_both(home, archive):
    plain = formats.codex_envelope(home, PROMPT)
    data, said = plain.read_bytes(), archive.sync().only.said
    twin = write(home / f"{ROLLOUT}.zst", packed(data[:300]) + packed(data[300:]))
    plain.unlink()
    assert archive.sync().only.said == said
    write(plain, data + lines(formats.item("user", "resumed")).encode())
    assert archive.sync().only.said == [*said, ("user", "resumed")]
    plain.unlink()
    twin.write_bytes(twin.read_bytes()[:-9])
    assert archive.sync().only.said == [*said, ("user", "resumed")] and "ends in the middle" in archive.damage.reason
    assert len(archive.readings) == 1


def test_what_precedes_the_cut_in_a_new_compressed_file_is_kept(home, archive):
    data = formats.codex_envelope(home, PROMPT).read_bytes()
    (home / ROLLOUT).unlink()
    write(home / f"{ROLLOUT}.zst", packed(data) + packed(data)[:30])
    assert archive.sync().only.texts("user") == [PROMPT] and archive.damage.files == 1


def test_what_unpacks_or_weighs_too_much_is_refused(home, archive, monkeypatch):
    monkeypatch.setattr(files, "MAX_DOCUMENT", 100)
    write(home / f"{ROLLOUT}.zst", packed(b"\n" * (40 << 20)))
    formats.continue_dev(home, PROMPT)
    reasons = [reading.damage.reason for reading in archive.sync().readings.values() if reading.damage]
    assert "unpacks to more than its limit of 16 MB" in reasons[0] and "over the limit" in reasons[1]


def test_pipes_loops_and_odd_names_are_harmless(home, archive):
    folder = formats.codex_envelope(home, PROMPT).parent
    os.mkfifo(folder / "rollout-pipe.jsonl")
    (folder / "loop").symlink_to(folder)
    (folder / "self.jsonl").symlink_to(folder / "self.jsonl")
    odd = os.fsdecode(b"\xff") if os.uname().sysname == "Linux" else "\x7f"  # others refuse a name that is not UTF-8
    write(home / ".claude/projects/p" / f"{odd}.jsonl", [claude("user", "odd", "1", sessionId=None)])
    assert sorted(stored.texts("user") for stored in archive.sync().sessions.values()) == [["odd"], [PROMPT]]
    assert_storable(archive)
    assert all(key.encode() for _, key in archive.readings)


@pytest.fixture
def goose(home):
    """Its database, held open in WAL mode, with one message that is only in the WAL."""
    path = formats.goose_database(home, PROMPT)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("INSERT INTO messages VALUES (9, ?, 'user', '[\"in the wal\"]', 1, NULL)", (ID,))
        yield path, connection


def test_rows_in_a_live_wal_are_read_and_later_ones_noticed(goose, archive):
    assert archive.sync().only.texts("user") == [PROMPT, "in the wal"]
    goose[1].execute("DELETE FROM messages WHERE id = 0")
    assert archive.sync().only.texts("user") == ["in the wal"]


@pytest.mark.parametrize("left", [[""], ["", "-wal"]], ids=["closed", "crashed"])
def test_nothing_is_created_beside_a_database_that_is_not_in_use(left, goose, tmp_path):
    path, connection = goose
    if left == [""]:
        connection.close()
    folder = tmp_path / "copy/.local/share/goose/sessions"
    folder.mkdir(parents=True)
    for suffix in left:
        shutil.copy(f"{path}{suffix}", folder)
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert Archive(tmp_path / "copy").sync().only.texts("user") == [PROMPT, "in the wal"]
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_locked_database_is_reported_and_tried_again(home, archive, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(formats.goose_database(home, PROMPT), isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert "locked" in archive.sync().damage.reason
    assert archive.sync().only and not archive.damage


def test_only_the_changed_sessions_of_a_database_are_read_and_a_bad_one_costs_itself(home, archive):
    thread = {"messages": [{"User": {"content": [{"Text": "hello"}]}}]}
    path = formats.zed_thread(home, thread, name="good")
    formats.zed_thread(home, thread, name="cut", data=packed(json.dumps(thread).encode())[:-4])
    formats.zed_thread(home, {"version": "9.0", "messages": [{"Novel": 1}]}, name="novel")
    assert list(archive.sync().sessions) == ["good"]
    formats.zed_thread(home, thread, name="new")
    assert [batch.session.id for batch in archive.sync().batches] == ["new"]
    assert (archive.damage.lines, archive.damage.unknown_schemas) == (1, 1)
    formats.execute(path, "DELETE FROM threads WHERE id IN ('cut', 'novel')")
    assert not archive.sync().damage
