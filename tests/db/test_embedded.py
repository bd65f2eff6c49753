"""The embedded server, run for real. Most tests start from a copy of one stopped data folder."""

import errno
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import psutil
import psycopg
import pytest

from pgrecall.base.progress import SILENT
from pgrecall.config import Settings
from pgrecall.db.embedded import download, lifecycle, pidfile, unprivileged
from pgrecall.db.embedded.server import MAX_LOG_BYTES, EmbeddedServer
from pgrecall.errors import DatabaseUnavailable

ROOT = sys.platform == "linux" and os.geteuid() == 0
needs_root = pytest.mark.skipif(not ROOT, reason="needs root")
NOBODY, DAEMON = 65534, 1

START = """
import sys
from pathlib import Path
from pgrecall.config import Settings
from pgrecall.db.embedded.server import EmbeddedServer
print(EmbeddedServer(Settings(Path(sys.argv[1]), Path(sys.argv[2]))).start().host)
"""


@pytest.fixture(scope="module")
def cache():
    folder = Path(os.environ["PGRECALL_CACHE_DIR"])
    download.ensure(folder, 18, SILENT)
    return folder


@pytest.fixture(scope="module")
def template(cache, tmp_path_factory):
    server = EmbeddedServer(Settings(tmp_path_factory.mktemp("template"), cache))
    address = server.start()
    query(address, "CREATE EXTENSION vector; CREATE TABLE notes AS SELECT 'kept' AS body")
    # Copying, flushing and deleting files is most of these tests' time, and the two templates are most of the files.
    for name in ("template0", "template1"):
        query(address, f"ALTER DATABASE {name} IS_TEMPLATE false")
        query(address, f"DROP DATABASE {name}")
    query(address, "ALTER SYSTEM SET fsync = off")
    server.stop()
    return server.data_dir


@pytest.fixture
def make_server(cache, tmp_path):
    made = []

    def make(home=tmp_path / "home", cache_dir=cache, **settings):
        made.append(EmbeddedServer(Settings(home, cache_dir, **settings)))
        return made[-1]

    yield make
    for server in made:
        server.stop()
    shutil.rmtree(tmp_path)


@pytest.fixture
def server(make_server, template):
    server = make_server()
    shutil.copytree(template, server.data_dir)
    return server


@pytest.fixture(scope="module")
def public(cache):
    """A folder that any user can enter, with its own Postgres in `cache`."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        copy_cache(cache, Path(name, "cache"))
        yield Path(name)


def copy_cache(cache, target):
    def link(source, destination):
        try:
            os.link(source, destination)
        except OSError:
            shutil.copy2(source, destination)

    skipped = shutil.ignore_patterns("include", "zoneinfo", "terminfo", "man", "doc")
    shutil.copytree(cache / "postgres-18", target / "postgres-18", symlinks=True, copy_function=link, ignore=skipped)
    return target


def query(address, sql):
    with psycopg.connect(**asdict(address), autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def pid_of(server):
    return pidfile.read(server.data_dir).pid


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("gave up waiting")


def crash(server):
    os.kill(pid_of(server), signal.SIGKILL)
    wait_until(lambda: not pidfile.is_running(server.data_dir))


def starter(server, cache, **options):
    command = [sys.executable, "-c", START, server.data_dir.parent, cache]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def refusal(server):
    with pytest.raises(DatabaseUnavailable) as caught:
        server.start()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def as_ordinary_user(work):
    """Forks rather than starting Python again, which another user may not be able to read."""
    if not ROOT:
        work()
        return
    child = os.fork()
    if child == 0:
        code = 1
        try:
            os.setgroups([])
            os.setgid(DAEMON)
            os.setuid(DAEMON)
            work()
            code = 0
        finally:
            if code:
                traceback.print_exc()
            os._exit(code)
    assert os.waitpid(child, 0)[1] == 0


@contextmanager
def ordinary_home(public):
    with tempfile.TemporaryDirectory(dir=public) as name:
        if ROOT:
            os.chown(name, DAEMON, DAEMON)
        yield Path(name)


def test_importing_and_asking_for_the_address_loads_nothing_heavy_and_creates_nothing(tmp_path):
    code = START.replace(".start().host", ".address()") + "print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "home", tmp_path / "cache"], text=True)
    assert output.startswith("None\n")
    assert not {"rattler", "filelock", "subprocess", "asyncio", "psycopg"} & set(output.split())
    assert not list(tmp_path.iterdir())


def test_start_and_stop_can_be_repeated(server):
    assert server.address() is None
    assert not server.stop()
    address = server.start()
    assert server.start() == server.address() == address
    assert query(address, "SELECT '[3,4]'::halfvec <-> '[0,0]'") == 5
    assert server.stop()
    assert server.address() is None
    assert not os.path.exists(address.host)
    assert not server.stop()


def test_it_is_durable_modest_and_off_the_network(server):
    (server.data_dir / "postgresql.auto.conf").unlink()
    settings = query(server.start(), "SELECT json_object_agg(name, current_setting(name)) FROM pg_settings")
    expected = {
        "fsync": "on",
        "listen_addresses": "",
        "shared_buffers": "64MB",
        "jit": "off",
        "max_wal_size": "256MB",
        "default_toast_compression": "lz4",
        "server_encoding": "UTF8",
    }
    assert {name: settings[name] for name in expected} == expected


def test_eight_cold_starts_at_once_make_one_server(make_server, cache):
    server = make_server()
    starters = [starter(server, cache) for _ in range(8)]
    assert {process.communicate()[0].strip() for process in starters} == {server.address().host}
    assert server.log_file.read_text().count("starting PostgreSQL") == 1
    assert stat.S_IMODE(server.data_dir.parent.stat().st_mode) == 0o700


def test_it_outlives_its_starter_and_keeps_nothing_of_it(server, cache, tmp_path):
    read_end, write_end = os.pipe()
    environment = {**os.environ, "MISTRAL_API_KEY": "private-key"}
    process = starter(server, cache, pass_fds=[write_end], env=environment, cwd=tmp_path, start_new_session=True)
    os.close(write_end)
    process.communicate()
    os.set_blocking(read_end, False)
    assert os.read(read_end, 1) == b""
    os.close(read_end)
    assert os.getsid(pid_of(server)) not in (process.pid, os.getsid(0))
    query(server.address(), "CREATE TABLE env (line text); COPY env FROM PROGRAM 'env'")
    inherited = query(server.address(), "SELECT string_agg(line, ' ') FROM env")
    assert "PATH=" in inherited
    assert "private-key" not in inherited


def test_it_starts_from_a_process_with_no_standard_streams(server, cache):
    code = "import os; os.closerange(0, 3)" + START.replace("print", "str")
    assert subprocess.run([sys.executable, "-c", code, server.data_dir.parent, cache]).returncode == 0
    assert server.stop()


def test_awkward_paths_and_hostile_variables_do_not_matter(make_server, cache, tmp_path, monkeypatch):
    awkward = tmp_path / 'it\'s "my" $HOME, `é` 日本\\' / ("long " * 40) / ("x" * 200)
    server = make_server(awkward / "home", copy_cache(cache, awkward / "cache"))
    with monkeypatch.context() as patch:
        for name in ("PGDATA", "PGHOST", "PGSERVICEFILE", "PGSYSCONFDIR", "TMPDIR"):
            patch.setenv(name, str(tmp_path / "missing"))
        for name in ("PGPORT", "PGUSER", "PGOPTIONS", "PGSERVICE", "PGTZ", "PGDATESTYLE", "PGCLIENTENCODING", "LC_ALL"):
            patch.setenv(name, "nonsense")
        address = server.start()
    query(address, "CREATE EXTENSION vector")
    assert query(address, "SHOW data_directory") == str(server.data_dir)


def test_commits_survive_a_kill(server):
    (server.data_dir / "postgresql.auto.conf").unlink()
    query(server.start(), "UPDATE notes SET body = 'committed'")
    old = server.address()
    os.kill(pid_of(server), signal.SIGKILL)
    assert query(server.start(), "SELECT body FROM notes") == "committed"
    assert not os.path.exists(old.host)


def test_start_waits_for_recovery_from_a_backend_crash(server):
    with psycopg.connect(**asdict(server.start())) as connection:
        os.kill(connection.info.backend_pid, signal.SIGKILL)
    wait_until(lambda: "terminated by signal" in server.log_file.read_text())
    assert query(server.start(), "SELECT body FROM notes") == "kept"
    assert server.log_file.read_text().count("starting PostgreSQL") == 1


def test_a_pid_reused_by_another_postgres_is_left_alone(server, make_server, template, tmp_path):
    other = make_server(tmp_path / "other")
    shutil.copytree(template, other.data_dir)
    other_address = other.start()
    server.start()
    crash(server)
    path = server.data_dir / pidfile.NAME
    path.write_text(f"{pid_of(other)}\n" + path.read_text().partition("\n")[2])
    assert query(server.start(), "SELECT body FROM notes") == "kept"
    assert other.start() == other_address


@pytest.mark.parametrize("content", [b"", b"\0" * 90])
def test_a_pid_file_mangled_by_a_power_cut_is_replaced(server, content):
    (server.data_dir / pidfile.NAME).write_bytes(content)
    assert server.address() is None
    assert query(server.start(), "SELECT body FROM notes") == "kept"


def test_a_copy_of_running_data_does_not_answer_for_the_original(server, make_server, tmp_path):
    original = server.start()
    copy = make_server(tmp_path / "copy")
    shutil.copytree(server.data_dir, copy.data_dir)
    assert copy.address() is None
    assert not copy.stop()
    assert copy.start() != original
    assert server.start() == original


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: os.unlink(f"{folder}/.s.PGSQL.5432")])
def test_a_removed_socket_is_made_again(server, remove):
    remove(server.start().host)
    assert server.address() is None
    assert query(server.start(), "SELECT body FROM notes") == "kept"


def test_a_socket_folder_that_is_no_longer_private_is_not_trusted(server):
    old = server.start()
    os.chmod(old.host, 0o755)
    assert server.address() is None
    assert server.start().host != old.host
    shutil.rmtree(old.host)


@pytest.mark.parametrize("refused", ["__init__", "connect"])
def test_a_sandbox_is_named_at_once_with_the_folder_to_allow_and_the_server_is_spared(server, monkeypatch, refused):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    address = server.start()
    with monkeypatch.context() as patch:
        patch.setattr(os, "kill", refuse)
        assert server.address() == address  # which is all that it takes once the folder is allowed
        patch.setattr(socket.socket, refused, refuse)
        assert "sandbox" in (said := refusal(server)) and f"add {Path(address.host).parent} and " in said
        with pytest.raises(DatabaseUnavailable, match="sandbox"):
            server.stop()
    assert query(address, "SELECT body FROM notes") == "kept"


def test_a_folder_for_sockets_that_others_can_write_to_is_not_used(server, public, monkeypatch):
    (taken := public / "taken").mkdir()
    taken.chmod(0o777)
    monkeypatch.setattr(lifecycle.processes, "postgres_sockets", lambda: taken)
    assert query(server.start(), "SELECT body FROM notes") == "kept" and not any(taken.iterdir())


def test_a_frozen_server_is_reported_and_not_doubled(server, monkeypatch):
    server.start()
    os.kill(pid_of(server), signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(lifecycle, "PATIENCE_SECONDS", 0.1)
            assert "did not answer" in refusal(server)
    finally:
        os.kill(pid_of(server), signal.SIGCONT)


def test_a_server_started_by_other_means_keeps_its_pid_file(server):
    address = server.start()
    alive = server.data_dir / "pgrecall.alive"
    aside = alive.rename(alive.with_suffix(".aside"))
    try:
        assert "pgrecall did not start" in refusal(server)
    finally:
        aside.rename(alive)
    assert server.start() == address


def test_a_killed_initdb_leaves_nothing_in_the_way(make_server, cache):
    server = make_server()
    home = server.data_dir.parent
    process = starter(server, cache, start_new_session=True)
    wait_until(lambda: list(home.glob(".postgres-initdb-*/data/PG_VERSION")))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert query(server.start(), "SELECT 1") == 1
    assert not list(home.glob(".postgres-initdb-*"))


def test_a_moved_cache_uses_its_own_files(server, make_server, public):
    address = make_server(cache_dir=public / "cache").start()
    assert query(address, "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'").startswith(str(public))


def test_the_log_never_quotes_a_query(server):
    address = server.start()
    with pytest.raises(psycopg.DataError):
        query(address, "SELECT 'private words'::int")
    with pytest.raises(psycopg.OperationalError):
        query(address, "SELECT pg_terminate_backend(pg_backend_pid()), 'private words'")
    server.stop()
    assert "private words" not in server.log_file.read_text()


def test_an_oversized_log_is_emptied_while_the_server_runs(server):
    server.start()
    with server.log_file.open("a") as file:
        file.write("x" * MAX_LOG_BYTES)
    server.address()
    server.stop()
    assert "shut down" in server.log_file.read_text()
    assert server.log_file.stat().st_size < 2000


def test_a_failed_start_gives_the_reason_from_the_log(server):
    with open(server.data_dir / "postgresql.conf", "a") as file:
        file.write("shared_buffers = plenty\n")
    assert 'invalid value for parameter "shared_buffers"' in refusal(server)


def test_a_folder_of_other_files_is_never_replaced(make_server):
    server = make_server()
    server.data_dir.mkdir(parents=True)
    (server.data_dir / "thesis.txt").touch()
    assert "no valid PG_VERSION" in refusal(server)
    assert (server.data_dir / "thesis.txt").exists()


@pytest.mark.parametrize("file", ["home", "home/postgres"])
def test_a_file_in_place_of_a_folder_is_named(make_server, tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    message = refusal(make_server())
    assert str(tmp_path / file) in message
    assert "PGRECALL_HOME" in message


def test_an_unwritable_folder_is_named(public):
    with ordinary_home(public) as home:
        home.chmod(0o500)

        def work():
            assert f"{home}/data: Permission denied" in refusal(EmbeddedServer(Settings(home / "data", home)))

        as_ordinary_user(work)


def test_an_installed_postgres_replaces_the_download(server, make_server, cache, tmp_path):
    installed = make_server(cache_dir=tmp_path / "unused", postgres_bin=cache / "postgres-18" / "bin")
    assert query(installed.start(), "SELECT body FROM notes") == "kept"
    assert not (tmp_path / "unused").exists()


def test_a_wrong_folder_of_programs_is_explained(make_server, tmp_path):
    server = make_server(postgres_bin=tmp_path)
    assert "has no `postgres` program" in refusal(server)
    for name in ("postgres", "initdb"):
        (tmp_path / name).touch()
    assert "does not run: Permission denied" in refusal(server)
    (tmp_path / "postgres").write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 14.2'\n")
    (tmp_path / "postgres").chmod(0o755)
    assert "Postgres 17 or newer" in refusal(server)


def test_programs_older_than_the_data_are_refused(make_server, cache):
    server = make_server(postgres_bin=cache / "postgres-18" / "bin")
    server.data_dir.mkdir(parents=True)
    (server.data_dir / "PG_VERSION").write_text("19\n")
    assert "holds Postgres 18, but the data was written by Postgres 19" in refusal(server)


def test_an_ordinary_user_can_run_it(public):
    with ordinary_home(public) as home:

        def work():
            server = EmbeddedServer(Settings(home / "my data", public / "cache"))
            try:
                query(server.start(), "CREATE EXTENSION vector")
                assert psutil.Process(pid_of(server)).uids().real == os.getuid() != 0
            finally:
                server.stop()

        as_ordinary_user(work)


@needs_root
@pytest.mark.parametrize("uid", [NOBODY, DAEMON])
def test_no_other_user_can_connect(server, public, uid):
    address = server.start()
    psql = [public / "cache/postgres-18/bin/psql", "-Xw", "-h", address.host, "-U", address.user, "-c", "SELECT 1"]
    assert subprocess.run(psql, capture_output=True).returncode == 0
    result = subprocess.run(psql, user=uid, group=uid, extra_groups=[], cwd="/", capture_output=True, text=True)
    assert result.returncode != 0
    assert "Permission denied" in result.stderr


@needs_root
def test_root_keeps_its_private_home_private(make_server, cache, tmp_path):
    home = tmp_path / "root"
    home.mkdir(mode=0o700)
    server = make_server(home / "data", copy_cache(cache, home / "cache"))
    folders = [home, home / "cache", tmp_path]
    before = [(folder.stat().st_mode, folder.stat().st_uid) for folder in folders]
    query(server.start(), "CREATE EXTENSION vector")
    assert [(folder.stat().st_mode, folder.stat().st_uid) for folder in folders] == before
    status = status_of(pid_of(server))
    assert int(status["Uid"].split()[0]) not in (0, NOBODY)
    assert int(status["CapPrm"], 16) == 1 << 1  # CAP_DAC_OVERRIDE alone
    assert {path.stat().st_uid for path in server.data_dir.rglob("*")} == {server.data_dir.stat().st_uid}


@needs_root
def test_root_passes_on_no_capability_when_the_folders_are_reachable(make_server, template, public):
    server = make_server(public / "open", public / "cache")
    shutil.copytree(template, server.data_dir)
    assert query(server.start(), "SELECT body FROM notes") == "kept"
    assert int(status_of(pid_of(server))["CapPrm"], 16) == 0


@needs_root
@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
def test_root_that_cannot_change_user_falls_back_to_a_namespace(make_server, cache):
    if subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode != 0:
        pytest.skip("user namespaces are disabled")
    server = make_server()
    command = ["setpriv", "--bounding-set=-setuid,-setgid", sys.executable, "-c", START, server.data_dir.parent, cache]
    subprocess.run(command, check=True)
    query(server.address(), "CREATE EXTENSION vector")
    assert server.data_dir.stat().st_uid == 0


@needs_root
def test_root_with_no_way_to_drop_its_rights_is_told_the_way_out(make_server, monkeypatch):
    monkeypatch.setattr(unprivileged.sys, "executable", shutil.which("false"))
    assert "Run pgrecall as an ordinary user" in refusal(make_server())


def test_windows_is_told_at_once_to_use_wsl_or_a_url(tmp_path, monkeypatch):
    server = EmbeddedServer(Settings(tmp_path / "data", tmp_path / "cache"))
    with monkeypatch.context() as patch, pytest.raises(DatabaseUnavailable, match=r"WSL.*PGRECALL_DATABASE_URL"):
        patch.setattr(sys, "platform", "win32")
        assert server.address() is None and not server.stop()
        server.start()
    assert not list(tmp_path.iterdir())
