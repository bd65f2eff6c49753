"""Reaching the tests' Postgres as if it were a team's, and watching it from outside."""

import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import psycopg

from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.service import wait_for_background_work

TEMPLATE = "migrated"
MEMBERS = {}
"""Those of the present test, by their data folders."""
MEMBER_GRANTS = "SELECT pgrecall.grant_access('{role}', 'member')"


def url_of(product, role=None, database=None):
    address = EmbeddedServer(product.settings).address()
    server = f"{quote(address.host, safe='')}:{address.port}"
    return f"postgresql://{role or address.user}@{server}/{database or address.dbname}"


def ensure_role(product, role):
    if not product.sql("SELECT 1 FROM pg_roles WHERE rolname = %s", role):
        product.sql(f"CREATE ROLE {role} LOGIN")


def member(product, role, level="member"):
    """The commands of a team member, or with the level "reader" of a read-only role, on a machine of their own."""
    ensure_role(product, role)
    product.sql("SELECT pgrecall.grant_access(%s, %s)", role, level)
    home = members_folder(product) / role
    if home not in MEMBERS:
        for entry in set(home.glob("*")) - {home / "service", home / "sockets"}:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    MEMBERS[home] = product.using(PGRECALL_DATABASE_URL=url_of(product, role), PGRECALL_HOME=home)
    return MEMBERS[home]


def members_folder(product):
    """It outlasts a test, and so do their services, each of which takes a second to start."""
    return Path(product.variables["PGRECALL_HOME"]).with_name("members")


@contextmanager
def another_database(product, name, owner=None):
    """The commands on a database that has pgvector, in a schema of its own, and nothing else."""
    if owner:
        ensure_role(product, owner)
    product.sql(f"CREATE DATABASE {name} OWNER {owner or 'postgres'}")
    try:
        with psycopg.connect(url_of(product, database=name), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA addons AUTHORIZATION {owner or 'postgres'}")
            connection.execute("CREATE EXTENSION vector SCHEMA addons")
        yield product.using(PGRECALL_DATABASE_URL=url_of(product, owner, name))
    finally:
        product.sql(f"DROP DATABASE {name} WITH (FORCE)")


def every_row(product):
    """Each table's rows as text, read without the backup's code, with its own name as an owner left out."""
    wait_for_background_work(product)
    with product.connect() as db:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'pgrecall' AND tablename <> 'migrations'"
        rows = "SELECT to_jsonb(t)::text FROM pgrecall.{} t"
        own = re.compile(f'"(owner|author|forgotten_by)": "{db.role}"')
        names = [name for (name,) in db.execute(tables)]
        return {name: sorted(own.sub("mine", row) for (row,) in db.execute(rows.format(name))) for name in names}


def readable_by(person):
    """All that a role can read with SQL, from every table and view, as one text."""
    relations = "SELECT relname FROM pg_class WHERE relnamespace = 'pgrecall'::regnamespace AND relkind IN ('r', 'v')"
    rows = " UNION ALL ".join(f"SELECT t::text FROM pgrecall.{name} t" for (name,) in person.sql(relations))
    return str(person.sql(rows))


def build_vector_indexes(product):
    """As a large checkout would have had them built."""
    product.sql("SELECT pgrecall.create_vector_index(id)::text FROM pgrecall.models WHERE dimensions > 0")


def vector_indexes(product):
    return product.sql("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%' ORDER BY 1")


def program(product, name):
    return Path(product.sql("SELECT setting FROM pg_config WHERE name = 'BINDIR'")[0][0]) / name


def schema_dump(product, database):
    command = [program(product, "pg_dump"), "--schema-only", "--schema=pgrecall", url_of(product, database=database)]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]


def skip_flushes(connection):
    """They guard against a power cut alone: what a killed process has written still reaches the disk."""
    connection.execute("ALTER SYSTEM SET fsync = off")
    connection.execute("SELECT pg_reload_conf()")


@contextmanager
def _aside(product):
    """A connection to the embedded server, though not to the product's database. The last test may have stopped it."""
    address = EmbeddedServer(product.settings).start()
    with psycopg.connect(**asdict(address) | {"dbname": "template1"}, autocommit=True) as connection:
        yield connection


def keep_as_template(product):
    with _aside(product) as connection:
        connection.execute(f"CREATE DATABASE {TEMPLATE} TEMPLATE postgres ALLOW_CONNECTIONS false")


def clone_template(product):
    """Replaces the product's database, and ends every connection to the old one."""
    with _aside(product) as connection:
        connection.execute("DROP DATABASE postgres WITH (FORCE)")
        connection.execute(f"CREATE DATABASE postgres TEMPLATE {TEMPLATE} STRATEGY file_copy")


def migrate_afresh(product):
    """For a pooler's client, which can't replace its database."""
    product.sql("DROP SCHEMA pgrecall CASCADE")
    product.connect().connection.close()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def wait_until_blocked(product, sessions=1):
    wait_until(lambda: len(product.sql("SELECT DISTINCT pid FROM pg_locks WHERE NOT granted")) >= sessions)
