"""Searching on a real streaming replica, which is made with pg_basebackup."""

import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from pgrecall.code import replica as routing
from pgrecall.db.embedded import pidfile
from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.agent import serving
from tests.support.databases import another_database, program, url_of, wait_until
from tests.support.product import Product
from tests.support.repositories import commit
from tests.support.service import end_services

pytestmark = pytest.mark.own_server


@pytest.fixture(scope="module")
def standby(running, tmp_path_factory):
    copy = running.using(PGRECALL_HOME=tmp_path_factory.mktemp("standby"))
    server = EmbeddedServer(copy.settings)
    options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", f"--pgdata={server.data_dir}"]
    subprocess.run([program(running, "pg_basebackup"), f"--dbname={url_of(running)}", *options], check=True)
    server.start()
    yield copy
    server.stop()


@pytest.fixture
def app(cli, standby, mistral, tmp_path):
    product = cli.at(commit(tmp_path / "app", {"zoo.py": "walrus = 1\n"})).using(**mistral.environ)
    product.run("index")
    catch_up(product)
    return product.using(PGRECALL_READ_DATABASE_URL=url_of(standby))


def catch_up(primary):
    ((position,),) = primary.sql("SELECT pg_current_wal_lsn()::text")
    wait_until(lambda: primary.sql("SELECT 1 FROM pg_stat_replication WHERE replay_lsn >= %s::pg_lsn", position))


def searches_on(standby):
    """Counted by the replica itself. A session reports its counts as it ends."""
    others = "FROM pg_stat_activity WHERE application_name = 'pgrecall' AND pid <> pg_backend_pid()"
    standby.sql(f"SELECT pg_terminate_backend(pid, 60000) {others}")
    return standby.sql("SELECT pg_stat_get_numscans('pgrecall.postings_pkey'::regclass)")[0][0]


@contextmanager
def paused(standby):
    standby.sql("SELECT pg_wal_replay_pause()")
    try:
        wait_until(lambda: standby.sql("SELECT pg_get_wal_replay_pause_state()") == [("paused",)])
        yield
    finally:
        standby.sql("SELECT pg_wal_replay_resume()")


def search(app, word):
    reply = app.json("search", word)
    return reply["hits"][0]["path"], reply["notes"]


def test_the_replica_answers_only_once_it_has_caught_up(app, standby):
    assert app.json("db", "status")["replica"].endswith(":5432")
    before = searches_on(standby)
    assert search(app, "walrus") == ("zoo.py", []) and (served := searches_on(standby)) > before
    with paused(standby):
        commit(app.cwd, {"new.py": "pigeon = 1\n"})
        app.run("index")
        assert search(app, "pigeon") == ("new.py", []) and searches_on(standby) == served
    catch_up(app)
    assert search(app, "pigeon") == ("new.py", []) and searches_on(standby) > served


def test_a_replica_that_lacks_only_vectors_is_behind(app, standby, mistral):
    commit(app.cwd, {"new.py": "pigeon = 1\n"})
    app.using(PGRECALL_EMBEDDER="none").run("index")
    catch_up(app)
    with paused(standby):
        before = searches_on(standby)
        assert app.json("index")["embedded"] == 1
        assert search(app, "pigeon") == ("new.py", []) and searches_on(standby) == before


def test_another_database_is_never_taken_for_a_replica(app, tmp_path):
    with another_database(app, "unrelated") as other:
        other.at(commit(tmp_path / "other" / "app", {"other.py": "walrus = 2\n"})).run("index")
        mistaken = app.using(PGRECALL_READ_DATABASE_URL=url_of(app, database="unrelated"))
        assert search(mistaken, "walrus") == ("zoo.py", [])
        assert "not a standby" in mistaken.json("db", "status")["replica"]


def test_one_logins_connection_to_the_replica_never_serves_another(app, standby):
    shared = app.using(PGRECALL_READ_DATABASE_URL=url_of(standby).replace("postgres@", ""))
    assert search(shared.using(PGUSER="postgres"), "walrus") == ("zoo.py", [])
    assert 'role "nemo" does not exist' in search(shared.using(PGUSER="nemo"), "walrus")[1][0]
    assert search(shared.using(PGUSER="postgres"), "walrus") == ("zoo.py", [])


def test_a_frozen_replica_is_given_up_and_rested(app, standby, monkeypatch):
    monkeypatch.setattr(routing, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(routing, "_resting_until", {})
    with monkeypatch.context() as patch:
        patch.setattr(routing, "ANSWER_SECONDS", 60)
        search(app, "walrus")
    backends = psutil.Process(pidfile.read(EmbeddedServer(standby.settings).data_dir).pid).children()
    frozen = [backend.pid for backend in backends if "[local] idle" in " ".join(backend.cmdline())]
    try:
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        path, (note,) = search(app, "walrus")
        assert path == "zoo.py" and "did not answer within" in note
        assert search(app, "walrus") == ("zoo.py", [])
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)


def test_the_server_uses_the_replica_and_outlives_it(app, standby):
    end_services(app.settings.data_dir)  # it may still be resting the replica after another test
    with serving(Product(app.cwd, app.variables)) as agent:
        before = searches_on(standby)
        assert "zoo.py" in agent.ask("search_code", query="walrus") and searches_on(standby) > before
        EmbeddedServer(standby.settings).stop()
        try:
            reply = agent.ask("search_code", query="walrus")
            assert "zoo.py" in reply and "the replica failed" in reply
            assert "PGRECALL_READ_DATABASE_URL" in search(app.without_service(), "walrus")[1][0]
        finally:
            EmbeddedServer(standby.settings).start()
