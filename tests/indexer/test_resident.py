"""Repeated commands are answered by a resident process, with no difference but the time."""

import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from pgrecall.base.sockets import dial, listening, socket_path
from pgrecall.indexer import resident
from pgrecall.indexer.shortcut import NAME, is_repeatable
from tests.support.agent import eventually, is_alive
from tests.support.databases import url_of
from tests.support.repositories import commit, write

# The command, which then tells whether it needed the database driver.
TELLING = """
import atexit, sys
from pgrecall.indexer.cli import main
atexit.register(lambda: print("psycopg" in sys.modules))
main()
"""


def run(app, *arguments):
    """What the user sees, and whether the command did the work itself."""
    command = [sys.executable, "-P", "-c", TELLING, *arguments]
    result = subprocess.run(command, cwd=app.cwd, env=app.environ, capture_output=True, text=True)
    *lines, itself = result.stdout.splitlines()
    return (result.returncode, lines, result.stderr), itself == "True"


def residents(app):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "pgrecall.indexer.resident" in process.cmdline():
                found += [process] if process.environ()["PGRECALL_HOME"] == app.variables["PGRECALL_HOME"] else []
    return found


@pytest.fixture
def app(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", {"src/a.py": "def alpaca():\n    return 'é'\n"}))
    app = app.using(PGRECALL_DATABASE_URL=url_of(cli), PGRECALL_HOME=tmp_path / "home", PGRECALL_WATCH="true")
    app.run("index")
    yield app
    for process in residents(app):
        process.kill()


def test_it_answers_like_the_command_and_leaves_it_all_real_work(app):
    plain, itself = run(app, "search", "alpaca zebra")
    assert itself and plain[1] and not residents(app)
    assert eventually(lambda: run(app, "search", "alpaca zebra"), lambda result: not result[1])[0] == plain
    (process,) = eventually(lambda: residents(app), lambda found: len(found) == 1)
    inside = app.at(app.cwd / "src")
    assert eventually(lambda: run(inside, "summary", "a.py"), lambda result: not result[1])[0][1][0].startswith("src/a")

    write(app.cwd, {"src/a.py": "bison = 1\n"})
    assert run(app, "index") == ((0, ["app: 1 file, 1 window (1 changed)"], ""), True)
    (status, _, error), itself = run(app, "summary", "missing.py")
    assert (status, itself) == (1, True) and error.startswith("Error: app has no indexed file")
    assert run(app.using(PGRECALL_MAX_TOKENS=100), "search", "bison")[1]

    shutil.rmtree(app.settings.data_dir)
    eventually(lambda: not is_alive(process))


@pytest.mark.parametrize(("config", "status"), [("watch = false", 0), ("watch = ", 1)])
def test_it_ends_once_the_config_file_turns_it_off_or_is_broken(app, config, status):
    app = app.using(PGRECALL_WATCH="")
    eventually(lambda: run(app, "search", "alpaca"), lambda result: not result[1])
    write(app.settings.data_dir, {"config.toml": config})
    (found_status, lines, error), _ = run(app, "search", "alpaca")
    assert (found_status, bool(lines), "is not valid TOML" in error) == (status, not status, bool(status))
    eventually(lambda: not residents(app))


def test_it_ends_when_idle(app, monkeypatch):
    monkeypatch.setattr(resident, "IDLE_SECONDS", 0.1)
    data_dir = app.settings.data_dir
    with listening(data_dir, NAME) as listener:
        resident._Resident(app.settings, "", data_dir / "machine-id").serve(listener)
    assert dial(data_dir, NAME, 1) is None


def test_no_socket_is_used_in_a_folder_that_others_can_enter(tmp_path, monkeypatch):
    monkeypatch.setattr("pgrecall.base.sockets._LONGEST_PATH", 1000)
    assert socket_path(tmp_path, NAME) == tmp_path / "sockets" / NAME
    (tmp_path / "sockets").chmod(0o755)
    assert socket_path(tmp_path, NAME) is None


@pytest.mark.parametrize("line", ["", "remove app", "index --clear", "index --watch", "index -p web", "search -"])
def test_commands_that_cannot_be_run_twice_are_never_passed_on(line):
    assert not is_repeatable(line.split())


def test_asking_the_resident_needs_no_parser_and_no_settings():
    code = "import sys, pgrecall.indexer.cli; print(*{'click', 'dataclasses', 'pgrecall.config'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "\n"
