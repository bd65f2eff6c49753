"""Finding Postgres's programs, and running them untouched by the user's environment."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgrecall.base.environment import environment
from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.embedded import download
from pgrecall.errors import DatabaseUnavailable

MAJOR = 18
OLDEST_MAJOR = 17  # the first with the builtin C.UTF-8 locale, which no system update can reorder
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


@dataclass(frozen=True)
class Programs:
    folder: Path
    major: int

    def path(self, name: str) -> str:
        return str(self.folder / name)

    def accepts(self, data_dir: Path, name: str, value: str, wrapper: Sequence[str] = ()) -> bool:
        """Whether this build takes a setting. -C only checks and prints it, which even root may do."""
        command = [*wrapper, self.path("postgres"), "-C", name, "-D", str(data_dir), "-c", f"{name}={value}"]
        return run(command).returncode == 0


def wanted_major(settings: Settings, data_major: int) -> int:
    """That of the programs that `find` would give, without downloading them."""
    return _installed(settings.postgres_bin, data_major).major if settings.postgres_bin else max(data_major, MAJOR)


def find(settings: Settings, data_major: int | None, progress: Progress) -> Programs:
    """The programs to run, downloaded if need be. They are never older than the data, but may be newer."""
    if settings.postgres_bin:
        return _installed(settings.postgres_bin, data_major)
    return downloaded(settings, max(data_major or 0, MAJOR), progress)


def are_at_hand(settings: Settings, data_major: int) -> bool:
    """Whether `find` would download nothing."""
    return bool(settings.postgres_bin) or download.is_installed(settings.cache_dir, max(data_major, MAJOR))


def downloaded(settings: Settings, major: int, progress: Progress) -> Programs:
    return Programs(download.ensure(settings.cache_dir, major, progress), major)


def clean_environment() -> dict[str, str]:
    """An allow-list, since PG* variables redirect Postgres and a long-lived server should hold no API key."""
    inherited = {name: value for name, value in environment().items() if name in _INHERITED}
    return {**inherited, "PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}


def run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Run to the end, with both output streams in `stdout`."""
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=clean_environment(),
        cwd=os.sep,
        encoding="utf-8",
        errors="replace",
    )


def _installed(folder: Path, data_major: int | None) -> Programs:
    way_out = "Point it at the folder that `pg_config --bindir` prints, or unset it."
    for name in ("postgres", "initdb"):
        if not os.path.isfile(folder / name):
            raise DatabaseUnavailable(f"PGRECALL_POSTGRES_BIN is {folder}, which has no `{name}` program. {way_out}")
    try:
        output = run([str(folder / "postgres"), "--version"]).stdout
    except OSError as error:
        output = error.strerror or ""
    version = re.search(r"\(PostgreSQL\) (\d+)", output)
    if not version:
        raise DatabaseUnavailable(
            f"PGRECALL_POSTGRES_BIN is {folder}, whose `postgres` does not run: {failure_reason(output)}. {way_out}"
        )
    major = int(version[1])
    if data_major and major < data_major:
        raise DatabaseUnavailable(
            f"PGRECALL_POSTGRES_BIN holds Postgres {major}, but the data was written by Postgres {data_major}. "
            f"Point it at Postgres {data_major} or newer, or unset it."
        )
    if major < OLDEST_MAJOR:
        raise DatabaseUnavailable(
            f"PGRECALL_POSTGRES_BIN holds Postgres {major}. Point it at Postgres {OLDEST_MAJOR} or newer, or unset it."
        )
    return Programs(folder, major)


def failure_reason(output: str) -> str:
    """One line from the output of a program that failed: up to its first fatal message, without the chatter."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    causes = []
    for line in lines:
        match = re.search(r"\b(LOG|FATAL|PANIC|error): +(.*)", line)
        if not match or "the database system is" in line:
            continue
        if match[1] != "LOG":
            causes.append(match[2])
            break
        if re.search(r"could not|invalid|unrecognized|syntax error|terminated by", line):
            causes.append(match[2])
    return "; ".join(causes[-2:] or lines[-1:]).rstrip(".") or "it gave no reason"
