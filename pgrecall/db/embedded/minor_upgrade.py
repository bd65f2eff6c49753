"""Replacing the downloaded Postgres and pgvector with the newest that read the same data. Slow to import."""

import asyncio
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler

from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.embedded import cluster, conda, download
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.errors import DownloadFailed

_PACKAGES = ("postgresql", "pgvector")


def downloaded_major(settings: Settings) -> int | None:
    """None unless the embedded server has data, and runs programs of our downloading."""
    if settings.database_url or settings.postgres_bin:
        return None
    major = cluster.major_version(EmbeddedServer(settings).data_dir)
    return major if major and _installed(download.prefix_of(settings.cache_dir, major)) else None


def newer_versions(settings: Settings, major: int) -> dict[str, str]:
    """By package. Empty if none is newer, or if one would be older."""
    with TemporaryDirectory(dir=settings.cache_dir) as scratch:
        try:
            records = asyncio.run(conda.solve(download.CHANNEL, download.specs(major), Path(scratch)))
        except conda.FAILURES as error:
            raise DownloadFailed("Can't ask conda-forge for a newer Postgres. Check the network.") from error
    offered = {record.name.normalized: str(record.version) for record in records}
    pairs = [
        (name, have, rattler.Version(offered[name]))
        for name, have in _installed(download.prefix_of(settings.cache_dir, major)).items()
    ]
    if any(new < have for _, have, new in pairs):
        return {}
    return {name: str(new) for name, have, new in pairs if new > have}


def replace_programs(settings: Settings, major: int, progress: Progress) -> None:
    """Stops the server. The old programs come back if the download fails."""
    prefix = download.prefix_of(settings.cache_dir, major)
    old = prefix.with_name(f"{prefix.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    EmbeddedServer(settings).stop()
    prefix.rename(old)
    try:
        download.ensure(settings.cache_dir, major, progress)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        old.rename(prefix)
        raise
    shutil.rmtree(old, ignore_errors=True)


def _installed(prefix: Path) -> dict[str, rattler.Version]:
    packages = (record.stem.rsplit("-", 2) for record in (prefix / "conda-meta").glob("*-*-*.json"))
    return {name: rattler.Version(version) for name, version, _ in packages if name in _PACKAGES}
