"""A stand-in for Supabase: PgBouncer in transaction mode before a Postgres whose `postgres` role is no superuser.

It poses as the embedded server of a data folder, so that tests written for that one run against it unchanged.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import psycopg
import pytest

from pgrecall.base.progress import SILENT
from pgrecall.db.embedded import cluster, pidfile, programs, unprivileged
from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.databases import skip_flushes, wait_until

ADMIN = "supabase_admin"
PORT = 6543
LAYOUT = """
    CREATE ROLE postgres LOGIN CREATEROLE CREATEDB BYPASSRLS;
    CREATE ROLE anon;
    CREATE ROLE authenticated;
    GRANT anon, authenticated TO postgres WITH ADMIN OPTION;
    GRANT pg_monitor, pg_signal_backend TO postgres;
    ALTER DATABASE postgres OWNER TO postgres;
    ALTER DATABASE postgres SET statement_timeout = '30s';
    CREATE SCHEMA extensions AUTHORIZATION postgres;
    CREATE EXTENSION vector SCHEMA extensions;
    GRANT USAGE ON SCHEMA extensions TO anon, authenticated;
    -- Wider than Supabase's own, which cover only `public`.
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT ALL ON SCHEMAS TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT ALL ON TABLES TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT ALL ON SEQUENCES TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT ALL ON FUNCTIONS TO anon, authenticated;
"""
# Wiping the session after every transaction makes any reliance on it fail each time, and not just under load.
POOLER = """
[databases]
* = host={host} port={port} auth_user={admin}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = {listen_port}
auth_type = trust
auth_file = {folder}/users.txt
pool_mode = transaction
server_reset_query_always = 1
server_login_retry = 0
log_connections = 0
log_disconnections = 0
"""


@contextmanager
def stand_in(product):
    """Serves `product`'s data folder for as long as this lasts."""
    pgbouncer = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not pgbouncer:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pgbouncer")
    settings = product.settings
    server = EmbeddedServer(replace(settings, data_dir=settings.data_dir / "behind the pooler"))
    try:
        address = server.start()
        _lay_out(address)
        postgres = programs.find(settings, cluster.major_version(server.data_dir), SILENT)
        account = unprivileged.for_server(postgres, server.data_dir)  # PgBouncer refuses root too
        with tempfile.TemporaryDirectory(prefix="pgrecall-pooler-", dir="/tmp") as name:
            folder = Path(name)
            (folder / "users.txt").write_text(f'"{ADMIN}" ""\n')
            (folder / "pooler.ini").write_text(
                POOLER.format(host=address.host, port=address.port, admin=ADMIN, folder=folder, listen_port=PORT)
            )
            account.give(folder)
            command = [*account.wrapper, pgbouncer, folder / "pooler.ini"]
            with open(settings.data_dir / "pooler.log", "w") as log, subprocess.Popen(command, stderr=log) as pooler:
                try:
                    wait_until(lambda: os.path.exists(pidfile.socket_path(name, PORT)) or pooler.poll() is not None)
                    assert pooler.poll() is None, Path(log.name).read_text()
                    front = EmbeddedServer(settings).data_dir
                    front.mkdir()
                    (front / pidfile.NAME).write_text(f"{pooler.pid}\n{front}\n0\n{PORT}\n{folder}\n\n0\nready\n")
                    account.give(front)
                    yield product
                finally:
                    pooler.kill()
    finally:
        server.stop()


def _lay_out(address):
    def connect(user):
        return psycopg.connect(**asdict(address) | {"user": user}, autocommit=True)

    # A role can't rename itself.
    with connect("postgres") as connection:
        connection.execute("CREATE ROLE renamer LOGIN SUPERUSER")
    with connect("renamer") as connection:
        connection.execute(f"ALTER ROLE postgres RENAME TO {ADMIN}")
    with connect(ADMIN) as connection:
        connection.execute(f"DROP ROLE renamer; {LAYOUT}")
        skip_flushes(connection)
