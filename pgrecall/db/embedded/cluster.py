"""The data folder: which version wrote it, and making a new one. It appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgrecall.db.embedded import programs, unprivileged
from pgrecall.db.embedded.pidfile import ALIVE_FILE, USER
from pgrecall.db.embedded.programs import Programs
from pgrecall.errors import DatabaseUnavailable

# Written into postgresql.conf once, so that the user can change them.
_TUNING = {
    "shared_buffers": "64MB",
    "max_connections": "100",
    "jit": "off",
    "min_wal_size": "32MB",
    "max_wal_size": "256MB",
    "wal_compression": "on",
    "max_logical_replication_workers": "0",
    "dynamic_shared_memory_type": "mmap",  # /dev/shm is tiny in a container, and systemd empties it at logout
    # The one zone that is built in. The zone files are lost when the cache folder is moved.
    "timezone": "GMT",
    "log_timezone": "GMT",
}


def major_version(data_dir: Path) -> int | None:
    """None if there is no data yet."""
    if not data_dir.exists() or not any(data_dir.iterdir()):
        return None
    try:
        return int((data_dir / "PG_VERSION").read_bytes())
    except (FileNotFoundError, ValueError):
        raise DatabaseUnavailable(
            f"{data_dir} has no valid PG_VERSION file, so it is damaged or is not a Postgres data folder. "
            "Restore it, or move it away to start afresh."
        ) from None


def create(data_dir: Path, postgres: Programs) -> None:
    data_dir = data_dir.resolve()
    prefix = f".{data_dir.name}-initdb-"
    for abandoned in data_dir.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A new name each time: an initdb whose starter was killed may still be writing to the last one.
    with tempfile.TemporaryDirectory(prefix=prefix, dir=data_dir.parent) as private:
        staged = Path(private, "data")
        staged.mkdir(mode=0o700)
        _initdb(staged, postgres)
        with open(staged / "postgresql.conf", "a", encoding="utf-8") as file:
            file.writelines(f"{name} = {value}\n" for name, value in _tuning(staged, postgres).items())
            file.flush()
            os.fsync(file.fileno())
        (staged / ALIVE_FILE).touch(mode=0o600)
        if data_dir.exists():
            data_dir.rmdir()
        staged.rename(data_dir)


def _initdb(staged: Path, postgres: Programs) -> None:
    options = [f"--pgdata={staged}", f"--username={USER}", "--encoding=UTF8", "--no-instructions"]
    options += ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    # The socket's private folder decides who may connect.
    options += ["--auth-local=trust", "--auth-host=reject"]
    account = unprivileged.for_initdb(postgres, staged.parent)
    account.give(staged)
    with _initdb_program(postgres) as initdb:
        result = programs.run([*account.wrapper, initdb, *options])
    if result.returncode != 0:
        raise DatabaseUnavailable(
            f"Can't create the database in {staged.parent.parent}: {programs.failure_reason(result.stdout)}. "
            "Fix that, or set PGRECALL_HOME to another folder or PGRECALL_DATABASE_URL to a running Postgres."
        )
    if account.owner:
        unprivileged.take_back(staged)


@contextmanager
def _initdb_program(postgres: Programs) -> Iterator[str]:
    """initdb pastes its own real path into shell commands, so under an awkward one a copy runs from elsewhere."""
    initdb = Path(postgres.path("initdb")).resolve()
    if not set(str(initdb)) & set('"$`\\'):
        yield str(initdb)
        return
    with tempfile.TemporaryDirectory(prefix="pgrecall-initdb-") as plain:
        folder = Path(plain, "bin")
        folder.mkdir()
        (folder / "postgres").symlink_to(initdb.with_name("postgres"))
        for name in ("lib", "share"):
            Path(plain, name).symlink_to(initdb.parent.with_name(name))
        yield str(shutil.copy(initdb, folder))


def _tuning(data_dir: Path, postgres: Programs) -> dict[str, str]:
    tuning = dict(_TUNING)
    if postgres.accepts(data_dir, "default_toast_compression", "lz4"):
        tuning |= {"default_toast_compression": "lz4", "wal_compression": "lz4"}
    if postgres.major >= 18:
        tuning["io_method"] = "sync"  # saves three idle processes
    return tuning
