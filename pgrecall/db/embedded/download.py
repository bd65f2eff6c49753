"""Postgres and pgvector from conda-forge, installed once per major version into the cache folder."""

import os
import re
import shutil
import textwrap
from pathlib import Path

from pgrecall.base.locks import locked
from pgrecall.base.progress import Progress
from pgrecall.errors import DownloadFailed

CHANNEL = "conda-forge"
_COMPLETE = ".complete"


def prefix_of(cache_dir: Path, major: int) -> Path:
    return cache_dir / f"postgres-{major}"


def is_installed(cache_dir: Path, major: int) -> bool:
    prefix = prefix_of(cache_dir, major)
    return os.path.exists(prefix / _COMPLETE) and os.path.isdir(prefix / "bin")


def ensure(cache_dir: Path, major: int, progress: Progress) -> Path:
    """The folder that holds the programs."""
    prefix = prefix_of(cache_dir, major)
    folder = prefix / "bin"
    if is_installed(cache_dir, major):
        return folder
    try:
        cache_dir.mkdir(parents=True, exist_ok=True)
        with locked(cache_dir / f"{prefix.name}.lock", progress=progress, holder="another download of Postgres"):
            if not is_installed(cache_dir, major):
                _install(prefix, major, progress)
    except OSError as error:
        raise DownloadFailed(
            f"Can't install Postgres in {cache_dir}: {error.strerror}. Set PGRECALL_CACHE_DIR to a writable folder."
        ) from error
    return folder


def specs(major: int) -> list[str]:
    return [f"postgresql {major}.*", "pgvector"]


def _install(prefix: Path, major: int, progress: Progress) -> None:
    from pgrecall.db.embedded import conda

    # What a killed install left can't be trusted.
    if prefix.exists():
        shutil.rmtree(prefix)
    scratch = prefix.with_name(f"{prefix.name}.download")
    try:
        conda.install(CHANNEL, specs(major), prefix, scratch, progress)
    except conda.FAILURES as error:
        raise DownloadFailed(
            f"Can't download Postgres {major} from conda-forge: {_cause(error)}. Try again, or set "
            "PGRECALL_POSTGRES_BIN to an installed Postgres with pgvector, or PGRECALL_DATABASE_URL to a running one."
        ) from error
    (prefix / _COMPLETE).touch()
    # Kept after a failure, so that the next try fetches only what is missing.
    shutil.rmtree(scratch, ignore_errors=True)


def _cause(error: Exception) -> str:
    """The two ends of rattler's chain of causes: what it was doing, and what went wrong."""
    # A proxy's URL may hold a password.
    text = re.sub(r"://[^/\s]*@", "://", " ".join(str(error).split()))
    first, *rest = (part.strip(" .") for part in text.split("Caused by:"))
    return ": ".join(textwrap.shorten(part, 160, placeholder=" ...") for part in (first, *rest[-1:]))
