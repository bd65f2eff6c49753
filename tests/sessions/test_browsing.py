"""Listing, showing and exporting sessions, and tying them to projects and files."""

import shutil
from datetime import date, datetime, time, timedelta

import pytest

from pgrecall.base.setting_values import parse_time
from pgrecall.sessions.scope import has_transcripts
from tests.support.history import agent, append, call, listed, result, user
from tests.support.repositories import commit, git


def test_a_session_is_read_in_pages_by_turn_number(me, history):
    history.claude("abcd-1", *(speaker(f"turn {n}") for n, speaker in enumerate([user, agent] * 3)))
    history.claude("abcd-2", user("other"), at="2026-03-02T09:00:00Z")

    def page(*options):
        reply = me.json("sessions", "show", "abcd-1", *options)
        return [turn["turn"] for turn in reply["turns"]], reply["total"], reply["has_more"]

    assert page("--offset=1", "--limit=2") == ([1, 2], 6, True)
    assert page("--offset=1", "--limit=2", "--only-human") == ([2, 4], 3, False)
    assert page(f"--offset={10**12}") == ([], 6, False)
    assert me.run("sessions", "list", "--limit=1").stdout.endswith('"other"\ntotal=2 has_more=true offset=1\n')
    assert "fits several sessions" in me.error("sessions", "forget", "abcd")
    assert "No session has the id" in me.error("sessions", "forget", "")
    assert listed(me, "--offset=1") == ["abcd-1"]


def test_a_file_and_its_stored_session_export_alike(me, history, tmp_path):
    said = [user(f'password = "hunter{2}"'), call("Bash", command="cat"), result("```\nx"), agent("See:\n```py\ncut")]
    log = history.claude("s1", *said, user("Thanks"))
    append(log, "damaged\n")
    direct = me.run("sessions", "export", log)
    assert me.count("sessions") == 0 and "1 damaged part" in direct.stderr
    me.run("sessions", "export", "s1", "--output", tmp_path / "out.md")
    assert (tmp_path / "out.md").read_text() == direct.stdout
    assert direct.stdout.startswith('# password = "[REDACTED]"\n') and "hunter" not in direct.stdout
    assert "````\n```\nx\n````\n\nSee:\n```py\ncut\n```\n\n## User, " in direct.stdout
    assert "is the transcript itself" in me.error("sessions", "export", log, "--output", log)
    assert "is not a file" in me.error("sessions", "export", "missing.jsonl")

    me.run("sessions", "export", log, "--output", tmp_path / "out.md")
    (notes := tmp_path / "notes.md").write_text("# My notes\n")
    assert "add --replace" in me.error("sessions", "export", "s1", "--output", notes)
    assert notes.read_text() == "# My notes\n"
    me.run("sessions", "export", "s1", "--output", notes, "--replace")
    assert notes.read_text() == direct.stdout


def test_sessions_follow_their_folder_into_and_out_of_a_project(cli, history, tmp_path):
    shop = commit(tmp_path / "shop", {"web/app.py": "x = 1\n"})
    history.claude("inside", user("walrus"), cwd=shop / "web")
    history.claude("namesake", user("walrus"), cwd=tmp_path / "other" / "store")
    assert listed(cli, "-p", "shop") == ["inside"]
    cli.run("index", shop, "--project", "store")
    assert listed(cli, "-p", "store") == listed(cli.at(shop), "-p", ".") == ["inside"]
    cli.run("index", "--path", shop / "web", "--project", "front")
    assert listed(cli, "-p", "front") == ["inside"]
    with cli.connect() as db:
        assert [has_transcripts(db, cli.settings, name) for name in ("front", "store", "none")] == [True, False, False]
    cli.run("remove", "front")
    assert listed(cli, "-p", "store") == ["inside"]
    cli.run("remove", "store")
    assert listed(cli, "-p", "shop") == ["inside"]


def test_a_summary_names_the_conversations_that_last_changed_the_file(cli, history, tmp_path):
    shop, side = commit(tmp_path / "shop", {"fees.py": "x = 1\n", "tax.py": "y = 1\n"}), tmp_path / "side"
    git(shop, "worktree", "add", side)
    history.claude("first", user("Round the fees"), call("Edit", file_path=f"{shop}/fees.py"), cwd=shop)
    history.claude("first", call("Read", file_path=f"{shop}/fees.py"), cwd=shop)
    history.claude("in-worktree", call("Write", file_path=f"{side}/fees.py"), cwd=side, at="2026-03-05T09:00:00Z")
    history.claude("only-read", call("Read", file_path=f"{shop}/fees.py"), cwd=shop)
    history.claude("elsewhere", call("Edit", file_path="/w/bank/fees.py"), cwd="/w/bank")
    cli.run("index", shop)
    cli.run("sessions", "sync")
    shutil.rmtree(side)
    reply = cli.at(shop).json("summary", "fees.py")
    assert [(each["session_id"], each["turn"]) for each in reply["sessions"]] == [("in-worktree", 0), ("first", 1)]
    assert 'claude-code first #1 "Round the fees"' in reply["summary"]
    assert "conversations" not in cli.at(shop).run("summary", "tax.py").stdout


def test_since_takes_a_time_in_words(me, history):
    midnight = datetime.combine(date.today(), time())
    for name, days in {"today": 0, "yesterday": 1, "week": 10, "month": 25, "old": 400}.items():
        history.claude(name, user("walrus"), at=(midnight - timedelta(days, -1)).astimezone().isoformat())
    for since, count in {"Today": 1, "yesterday": 2, "2 weeks ago": 3, "a month ago": 4, "last week": 2}.items():
        assert len(listed(me, "--since", since)) == count, since
    for nonsense in ("2 bananas ago", "weeks", "in 2 days", "5ms", "9" * 400 + " days ago"):
        assert "is not a time" in me.error("sessions", "list", "--since", nonsense, status=2)


@pytest.mark.parametrize(
    ("words", "ahead", "day"),
    [
        ("two days ago", False, "03-09"),
        ("last Monday", False, "03-09"),
        ("wednesday", False, "03-04"),
        ("this week", False, "03-09"),
        ("this month", False, "03-01"),
        ("this year", False, "01-01"),
        ("next friday", True, "03-13"),
        ("in one week", True, "03-18"),
    ],
)
def test_days_are_named_as_people_name_them(words, ahead, day):
    wednesday = datetime(2026, 3, 11, 12).astimezone()
    assert parse_time(words, wednesday, ahead).date().isoformat() == f"2026-{day}"


def test_the_backend_filesystem_is_the_native_one(me, history):
    history.claude("s1", user("walrus"))
    config = me.settings.data_dir / "config.toml"
    config.write_text('[agents.claude-code]\nbackend = "filesystem"\n')
    try:
        assert listed(me) == ["s1"]
    finally:
        config.unlink()
