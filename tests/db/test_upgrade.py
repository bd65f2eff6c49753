"""The embedded server's move from Postgres 17 to 18, with both for real."""

import shutil
import signal
import subprocess
import sys

import pytest

from pgrecall.base.progress import SILENT
from pgrecall.db.embedded import download
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.errors import DownloadFailed, InputError
from tests.support.databases import every_row, vector_indexes
from tests.support.embedding_server import EmbeddingServer
from tests.support.in_process import InProcess
from tests.support.records import fill

# Starts the server, and dies as the named function is about to be called for the Nth time.
KILLED = """
import os, pkgutil, signal, sys
from pgrecall.config import load_settings
from pgrecall.db.embedded.server import EmbeddedServer
owner, name, calls = pkgutil.resolve_name(sys.argv[1]), sys.argv[2], iter(range(int(sys.argv[3]) - 1))
real = getattr(owner, name)
def dying(*arguments):
    if next(calls, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)
setattr(owner, name, dying)
EmbeddedServer(load_settings()).start()
"""


@pytest.fixture(scope="module")
def seventeen(scratch_home, tmp_path_factory):
    """A stopped Postgres 17 with data, its rows and indexes, and a backup of it."""
    folder = tmp_path_factory.mktemp("seventeen")
    product = InProcess(folder).using(PGRECALL_HOME=folder / "home")
    old = product.using(PGRECALL_POSTGRES_BIN=download.ensure(product.settings.cache_dir, 17, SILENT))
    try:
        with EmbeddingServer() as provider:
            app = fill(old, provider, folder / "app")
        assert major(old) == 17
        old.run("db", "backup", folder / "backup")
        return app, (every_row(old), vector_indexes(old)), folder / "backup"
    finally:
        old.run("db", "stop")


@pytest.fixture
def app(seventeen, tmp_path):
    """The same data, with nothing that asks for 17 any more."""
    shutil.copytree(seventeen[0].settings.data_dir, tmp_path / "home")
    product = InProcess(seventeen[0].cwd).using(PGRECALL_HOME=tmp_path / "home", PGRECALL_EMBEDDER="none")
    yield product
    EmbeddedServer(product.settings).stop()
    shutil.rmtree(tmp_path)


def major(product):
    return int(product.json("db", "start")["postgres"].partition(".")[0])


def test_the_data_moves_and_the_old_folder_is_kept(app, seventeen):
    home = app.settings.data_dir
    assert str(home / "postgres-17.old") in app.run("db", "start").stderr
    assert (major(app), (every_row(app), vector_indexes(app))) == (18, seventeen[1])
    assert app.paths("walrus") == ["zoo.py"]
    assert (home / "postgres-17.old" / "PG_VERSION").read_text() == "17\n"
    assert not list(home.glob("*upgrade*"))


def test_kills_along_the_way_lose_nothing(app, seventeen):
    def die_at(*point):
        command = [sys.executable, "-c", KILLED, *map(str, point)]
        assert subprocess.run(command, env=app.environ).returncode == -signal.SIGKILL
        assert EmbeddedServer(app.settings).address() is None  # so nobody writes to the server that was left running

    die_at("pgrecall.db.backup.restoring", "copy_in", 3)
    die_at("pgrecall.db.embedded.major_upgrade", "recover", 2)  # between the two renames
    assert not (app.settings.data_dir / "postgres").exists()
    assert (major(app), (every_row(app), vector_indexes(app))) == (18, seventeen[1])


@pytest.mark.parametrize(
    ("step", "failure"), [("embedded.programs.find", DownloadFailed), ("backup.saving.back_up", InputError)]
)
def test_a_move_that_fails_leaves_the_old_server_working(app, seventeen, monkeypatch, step, failure):
    def fail(*_):
        raise failure("No room.")

    monkeypatch.setattr(f"pgrecall.db.{step}", fail)
    assert "stays on Postgres 17 until its next start. No room." in app.run("db", "start").stderr
    assert (major(app), every_row(app)) == (17, seventeen[1][0])


@pytest.mark.own_server
def test_a_backup_restores_into_an_older_major_version(app, seventeen, cli, tmp_path):
    cli.run("db", "restore", seventeen[2], "--replace")
    cli.run("db", "backup", tmp_path / "eighteen")
    old = app.using(PGRECALL_POSTGRES_BIN=seventeen[0].settings.postgres_bin)
    old.run("db", "restore", tmp_path / "eighteen", "--replace")
    assert (major(old), (every_row(old), vector_indexes(old))) == (17, seventeen[1])
