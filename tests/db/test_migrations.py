import subprocess
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import psycopg
import pytest

from pgrecall.db.migrations import latest_version, migration_files, schema_script
from pgrecall.db.queries import SQL_FOLDER, parse_queries
from tests.support.databases import (
    MEMBER_GRANTS,
    another_database,
    ensure_role,
    program,
    schema_dump,
    url_of,
    wait_until_blocked,
)
from tests.support.repositories import commit

pytestmark = pytest.mark.own_server


@pytest.fixture
def blank(cli):
    """A superuser's connection to a database that has neither our schema nor pgvector."""
    cli.sql("CREATE DATABASE blank")
    with psycopg.connect(url_of(cli, database="blank"), autocommit=True) as connection:
        yield connection
    cli.sql("DROP DATABASE blank WITH (FORCE)")


def test_programs_that_start_together_migrate_once(cli, blank):
    remote = cli.using(PGRECALL_DATABASE_URL=url_of(cli, database="blank"))
    with ThreadPoolExecutor(3) as threads:
        with blank.transaction():
            blank.execute("SELECT pg_advisory_xact_lock(hashtext('pgrecall.migrations'))")
            counts = [threads.submit(remote.count, "migrations") for _ in range(3)]
            wait_until_blocked(cli, 3)
        assert [count.result() for count in counts] == [len(migration_files())] * 3


def test_the_printed_schema_runs_twice_in_psql(cli, blank):
    command = [program(cli, "psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", url_of(cli, database="blank")]
    for _ in range(2):
        subprocess.run(command, input=cli.run("db", "schema").stdout, text=True, check=True)
    assert blank.execute("SELECT max(version) FROM pgrecall.migrations").fetchone() == (latest_version(),)


def test_released_migrations_never_change():
    files = [*migration_files().values()]
    released = files[0].with_name("SHA256SUMS").read_text().splitlines()
    now = [f"{sha256(path.read_text('utf-8').encode()).hexdigest()}  {path.name}" for path in files]
    assert released and now[: len(released)] == released, "Add a migration after these, instead of changing them."
    assert len(files) == len([*files[0].parent.glob("*.sql")]), "Each needs a number of its own."


def test_no_named_query_hides_another():
    for path in (SQL_FOLDER / "queries").glob("*.sql"):
        text = path.read_text("utf-8")
        assert len(parse_queries(text)) == text.count("-- name: "), path.name


def test_a_schema_upgraded_step_by_step_equals_a_fresh_one(cli):
    """Grants included, and although an administrator runs the upgrades rather than the tables' owner."""
    by_hand = """
        GRANT USAGE ON SCHEMA pgrecall TO alice, viewer;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgrecall TO alice;
        GRANT SELECT ON ALL TABLES IN SCHEMA pgrecall TO viewer;
        INSERT INTO pgrecall.projects (name) VALUES ('ancient')
    """
    for role in ("alice", "viewer"):
        ensure_role(cli, role)
    versions = [*migration_files()]
    with another_database(cli, "fresh", "tenant") as fresh, another_database(cli, "stepped", "tenant") as stepped:
        fresh.sql("SELECT pgrecall.grant_access('alice', 'member'), pgrecall.grant_access('viewer', 'reader')")
        with psycopg.connect(url_of(cli, "tenant", "stepped"), autocommit=True) as owner:
            owner.execute(schema_script(versions[:1]) + by_hand)
        line = cli.using(PGRECALL_DATABASE_URL=url_of(cli, "alice", "stepped")).error("list")
        assert "can't upgrade" in line and "pgrecall db schema" in line
        for count in range(2, len(versions) + 1):
            with psycopg.connect(url_of(cli, database="stepped"), autocommit=True) as administrator:
                administrator.execute(schema_script(versions[:count]))
        assert schema_dump(cli, "stepped") == schema_dump(cli, "fresh")
        assert stepped.sql("SELECT name FROM pgrecall.projects") == [("ancient",)]


def test_a_newer_database_is_refused(cli):
    with cli.connect() as db:
        db.connection.execute("INSERT INTO pgrecall.migrations VALUES (9999, 'future')")
        try:
            assert "version 9999" in (line := cli.error("list")) and "Upgrade pgrecall" in line
        finally:
            db.connection.execute("DELETE FROM pgrecall.migrations WHERE version = 9999")


def test_every_table_has_row_security_and_every_view_runs_as_its_reader(cli):
    ours = "SELECT relname FROM pg_class WHERE relnamespace = 'pgrecall'::regnamespace AND "
    assert cli.sql(ours + "relkind = 'r' AND NOT relrowsecurity") == []
    assert cli.sql(ours + "relkind = 'v' AND reloptions IS DISTINCT FROM '{security_invoker=true}'") == []
    definers = cli.sql("SELECT proconfig FROM pg_proc WHERE pronamespace = 'pgrecall'::regnamespace AND prosecdef")
    assert definers and all("search_path=pg_catalog, public, pg_temp" in settings for (settings,) in definers)


@pytest.mark.parametrize(("owner", "follows_advice"), [("tenant", True), ("postgres", True), ("tenant", False)])
def test_a_role_that_cannot_install_needs_an_administrator_once(cli, blank, owner, follows_advice):
    for role in ("tenant", "o_brien"):
        ensure_role(cli, role)
    blank.execute(f"ALTER DATABASE blank OWNER TO {owner}")
    tenant, other = (cli.using(PGRECALL_DATABASE_URL=url_of(cli, role, "blank")) for role in ("tenant", "o_brien"))
    advice = tenant.error("list").split("`")[1]
    assert (advice == "CREATE EXTENSION vector") == (owner == "tenant")
    blank.execute(advice if follows_advice else cli.run("db", "schema").stdout)
    assert tenant.json("db", "status")["access"] == "owner"
    tenant.sql(other.error("list").split("`")[1])
    assert other.json("db", "status")["access"] == "member"


def test_a_database_laid_out_like_supabase_works_and_gives_anon_nothing(cli, blank, mistral, tmp_path):
    for role in ("tenant", "anon", "alice"):
        ensure_role(cli, role)
    blank.execute("CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    blank.execute("GRANT USAGE ON SCHEMA extensions TO PUBLIC; GRANT CREATE ON DATABASE blank TO tenant")
    for kind in ("SCHEMAS", "TABLES", "SEQUENCES", "FUNCTIONS"):
        blank.execute(f"ALTER DEFAULT PRIVILEGES FOR ROLE tenant GRANT ALL ON {kind} TO anon")
    app = cli.at(commit(tmp_path / "app", {"core.py": "walrus = 1\n"})).using(**mistral.environ)
    for role in ("tenant", "alice"):
        person = app.using(PGRECALL_DATABASE_URL=url_of(cli, role, "blank"))
        assert person.json("index", "--clear")["pending"] == 0
        reply = person.json("search", "walrus")
        assert reply["hits"] and reply["notes"] == []
        assert person.count("code_chunks c, pgrecall.match_code_chunks(c.embedding, 'app')") == 1
        blank.execute(MEMBER_GRANTS.format(role="alice"))

    open_to_anon = """
        SELECT relname FROM pg_class WHERE relnamespace = 'pgrecall'::regnamespace AND relacl::text ~ '[{,](anon)?='
        UNION SELECT proname FROM pg_proc
        WHERE pronamespace = 'pgrecall'::regnamespace AND has_function_privilege('anon', oid, 'EXECUTE')
        UNION SELECT 'the schema' WHERE has_schema_privilege('anon', 'pgrecall', 'USAGE, CREATE')
    """
    assert blank.execute(open_to_anon).fetchall() == []
    blank.execute("SET ROLE anon")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        blank.execute("SELECT FROM pgrecall.code_chunks")
