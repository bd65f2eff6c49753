"""A stand-in for Supabase: PgBouncer in transaction mode before a Postgres whose `postgres` role is no superuser.

It poses as the embedded server of a data folder, so that tests written for that one run against it unchanged.
`project` puts the rest in front: the distance, a password, and the limits and refusals of Supabase's own pooler.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import psycopg
import pytest

from pgrecall.base.progress import SILENT
from pgrecall.db.embedded import cluster, pidfile, programs, unprivileged
from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.databases import skip_flushes, wait_until
from tests.support.relay import DISTANT, Cut, Relay

ADMIN = "supabase_admin"
PORT = 6543
ON_OFF = {True: "on", False: "off"}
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
    server = _behind_the_pooler(product)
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
                    with open(front / pidfile.ALIVE_FILE, "w") as alive:
                        fcntl.flock(alive, fcntl.LOCK_EX)
                        account.give(front)
                        yield product
                finally:
                    pooler.kill()
    finally:
        server.stop()


def _behind_the_pooler(product):
    return EmbeddedServer(replace(product.settings, data_dir=product.settings.data_dir / "behind the pooler"))


class Project(Relay):
    """Its attributes may be changed while it runs. It has no TLS."""

    MOST_CLIENTS, MOST_FAILURES = 15, 10

    def __init__(self, pooled, port, latency):
        super().__init__(pooled, "", latency)
        self._pooled, self.port, self._lock = pooled, port, threading.Lock()
        self.password, self.is_paused = "first-password", False
        self.failed_logins = self.clients = self.most_clients = self.turned_away = 0
        self.url = self.url_with(self.password)

    def url_with(self, password):
        """Like the real host, it has several addresses."""
        return f"postgresql://postgres:{password}@127.0.0.1:{self.port},127.0.0.1:{self.port}/postgres"

    def set_full(self, is_full):
        """As when a project is over its quota."""
        address = asdict(_behind_the_pooler(self._pooled).address()) | {"user": ADMIN}
        with psycopg.connect(**address, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {is_full}")
            connection.execute("SELECT pg_reload_conf()")
            wait_until(lambda: connection.execute("SHOW transaction_read_only").fetchone() == (ON_OFF[is_full],))

    def _connect(self, client, number):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(self.latency)  # TCP's handshake
        while (startup := _receive(client))[4:6] != b"\0\3":
            self._answer(client, b"N")
        if self.is_paused:
            self._refuse(client, "(ENOTFOUND) tenant/user postgres.abcdefghijklmnop not found")
        if self.failed_logins >= self.MOST_FAILURES:
            blocked = "too many authentication failures, new connections are temporarily blocked"
            self._refuse(client, f"(ECIRCUITBREAKER) {blocked}")
        self._answer(client, b"R\0\0\0\x08\0\0\0\3")
        if client.recv(1) != b"p":
            return
        password = _receive(client)[4:-1].decode()
        with self._lock:
            self.failed_logins += password != self.password
            is_admitted = password == self.password and self.clients < self.MOST_CLIENTS
            self.turned_away += password == self.password and not is_admitted
            self.clients += is_admitted
            self.most_clients = max(self.most_clients, self.clients)
        if password != self.password:
            self._refuse(client, 'password authentication failed for user "postgres"')
        if not is_admitted:
            limit = f"max clients are limited to pool_size: {self.MOST_CLIENTS}"
            self._refuse(client, f"(EMAXCONNSESSION) max clients reached in session mode - {limit}")
        try:
            super()._connect(client, number, startup)
        finally:
            with self._lock:
                self.clients -= 1

    def _answer(self, client, data):
        time.sleep(self.latency)
        client.sendall(data)

    def _refuse(self, client, message):
        fields = f"SFATAL\0CXX000\0M{message}\0\0".encode()
        self._answer(client, b"E" + (len(fields) + 4).to_bytes(4, "big") + fields)
        raise Cut


def _receive(client):
    """A message, from its length on."""
    if len(size := client.recv(4, socket.MSG_WAITALL)) < 4:
        raise Cut
    return size + client.recv(int.from_bytes(size, "big") - 4, socket.MSG_WAITALL)


@contextmanager
def project(pooled, latency=DISTANT):
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        front = Project(pooled, listener.getsockname()[1], latency)
        threading.Thread(target=front.accept, args=(listener,), daemon=True).start()
        try:
            yield front
        finally:
            front.set_full(False)
            with suppress(OSError):  # it wakes the thread on Linux, and is refused elsewhere
                listener.shutdown(socket.SHUT_RDWR)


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
