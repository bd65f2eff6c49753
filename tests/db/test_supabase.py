"""What only a pooler, a statement timeout or Supabase's roles bring out. `--supabase` runs the rest there too."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from pgrecall.indexer.pipeline.vectors import build_vector_index
from tests.support.databases import every_row, url_of, vector_indexes, wait_until
from tests.support.in_process import InProcess
from tests.support.records import fill, indexed

TIMEOUT = 0.5
KEYS = {"SUPABASE_URL": "https://abcdefghijklmnop.supabase.co", "SUPABASE_SERVICE_KEY": "service-key-0123456789"}


@pytest.fixture
def supabase(pooled, cli):
    pooled.sql("DROP SCHEMA pgrecall CASCADE")
    return InProcess(cli.cwd, pooled.variables).using(PGRECALL_DATABASE_URL=url_of(pooled))


def test_the_stand_in_is_as_strict_as_it_claims(supabase):
    facts = "SELECT current_setting('is_superuser'), current_setting('statement_timeout'), to_regtype('halfvec')"
    with supabase.connect() as db:
        db.execute("SET statement_timeout = 0")
        assert db.execute(facts) == [("off", "30s", None)] and db.connection.prepare_threshold is None


def test_anon_can_read_nothing_and_other_tables_are_left_alone(supabase, mistral, tmp_path):
    with psycopg.connect(url_of(supabase), autocommit=True) as connection:
        connection.execute("DROP SCHEMA IF EXISTS pgrecall CASCADE; CREATE TABLE public.code_chunks AS SELECT 1 AS id")
        theirs = "SELECT c.xmin::text, relacl::text, t.* FROM pg_class c, public.code_chunks t WHERE oid = t.tableoid"
        before = connection.execute(theirs).fetchall()
        app = fill(supabase, mistral, tmp_path / "app")
        app.run("db", "backup", tmp_path / "backup")
        app.run("db", "restore", tmp_path / "backup", "--replace")
        assert connection.execute(theirs).fetchall() == before

        relations = "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'pgrecall'::regnamespace"
        for (relation,) in connection.execute(f"{relations} AND relkind IN ('r', 'v', 'S')").fetchall():
            for role in ("anon", "authenticated"):
                assert app.sql("SELECT has_table_privilege(%s, %s, 'SELECT')", role, relation) == [(False,)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege), connection.transaction():
            connection.execute("SET LOCAL ROLE anon; SELECT FROM pgrecall.code_chunks")


def test_long_work_outlasts_the_statement_timeout(supabase, mistral, tmp_path):
    app = indexed(supabase, mistral, tmp_path / "app")
    before = every_row(app), vector_indexes(app)

    def held_up(lock, work):
        with ThreadPoolExecutor(1) as threads, app.connect() as db:
            with db.transaction():
                db.execute(lock)
                done = threads.submit(work)
                wait_until(lambda: done.done() or db.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
                time.sleep(TIMEOUT * 1.2)
            done.result()

    def build():
        with app.connect() as db:
            build_vector_index(db, db.execute("SELECT model_id FROM pgrecall.projects")[0][0])

    def set_timeout(value):
        app.sql(f"ALTER DATABASE postgres SET statement_timeout = '{value}'")
        others = "FROM pg_stat_activity WHERE usename = current_user"
        with pytest.raises(psycopg.OperationalError):  # it ends itself too, so that the pooler keeps no old session
            app.sql(f"SELECT pg_terminate_backend(pid) FROM (SELECT pid {others} ORDER BY pid = pg_backend_pid()) s")

    set_timeout(f"{TIMEOUT}s")
    try:
        with pytest.raises(psycopg.errors.QueryCanceled):
            held_up("LOCK pgrecall.vectors", lambda: app.count("vectors"))
        app.sql("DROP INDEX pgrecall.vectors_hnsw_" + str(app.sql("SELECT model_id FROM pgrecall.projects")[0][0]))
        held_up("LOCK pgrecall.vectors", build)
        held_up("LOCK pgrecall.vectors", lambda: app.run("db", "backup", tmp_path / "backup"))
        held_up("LOCK pgrecall.vectors", lambda: app.run("db", "restore", tmp_path / "backup", "--replace"))
        assert (every_row(app), vector_indexes(app)) == before
        with app.connect() as db, ThreadPoolExecutor(1) as threads:
            db.execute("SET LOCAL statement_timeout = 0; DROP SCHEMA pgrecall CASCADE")
            with db.transaction():
                db.rows("database.lock_schema")
                migrated = threads.submit(app.json, "list")
                wait_until(lambda: migrated.done() or db.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
                time.sleep(TIMEOUT * 1.2)
            assert migrated.result()["projects"] == []
    finally:
        set_timeout("30s")


@pytest.mark.parametrize("in_file", [False, True])
def test_the_api_keys_alone_tell_which_connection_string_to_use(cli, tmp_path, in_file):
    (tmp_path / "keys").write_text("".join(f"{name}={value}\n" for name, value in KEYS.items()))
    product, options = (cli, ["--env-file", tmp_path / "keys"]) if in_file else (cli.using(**KEYS), [])
    (note,) = product.run(*options, "list").stderr.splitlines()
    assert "PGRECALL_DATABASE_URL" in note and "postgresql://postgres.abcdefghijklmnop:" in note
    assert KEYS["SUPABASE_SERVICE_KEY"] not in note
    for url in ("embedded", url_of(cli)):
        assert product.using(PGRECALL_DATABASE_URL=url).run(*options, "list").stderr == ""
