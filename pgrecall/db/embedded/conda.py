"""Installing conda packages with rattler, which needs no conda. Slow to import."""

import asyncio
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.install import InstallerReporter
from rattler.networking import Client, RetryMiddleware

from pgrecall.base.progress import Progress

FAILURES = (
    exceptions.DetectVirtualPackageError,
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.LinkError,
    exceptions.SolverError,
    exceptions.TransactionError,
)
RETRIES = 2
TIMEOUT_SECONDS = 300
_PLACEHOLDER_BYTES = 255


class _Bytes(InstallerReporter):
    """Turns running totals per package into steps of one total."""

    def __init__(self, sizes: Mapping[str, int], progress: Progress) -> None:
        self._names, self._sizes = list(sizes), list(sizes.values())
        self._done = [0] * len(sizes)
        self._progress = progress
        self._lock = threading.Lock()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self._names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        with self._lock:
            # A retry counts from zero again.
            step = min(progress, self._sizes[download_idx]) - self._done[download_idx]
            if step > 0:
                self._done[download_idx] += step
                self._progress.advance(step)

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self._sizes[cache_entry], None)


def install(channel: str, specs: Sequence[str], prefix: Path, scratch: Path, progress: Progress) -> None:
    """Install into `prefix`, writing nowhere else but `scratch`. Raises one of FAILURES."""
    asyncio.run(_install(channel, specs, prefix, scratch, progress))


async def solve(channel: str, specs: Sequence[str], scratch: Path) -> list[rattler.RepoDataRecord]:
    """The packages that `install` would take."""
    return await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=scratch / "index", client=_client()),
        virtual_packages=rattler.VirtualPackage.detect(),
    )


def _client() -> Client:
    # The default client would also read the user's keyring and .netrc.
    return Client([RetryMiddleware(RETRIES)], timeout=TIMEOUT_SECONDS)


async def _install(channel: str, specs: Sequence[str], prefix: Path, scratch: Path, progress: Progress) -> None:
    progress.stage("Looking up Postgres")
    records = await solve(channel, specs, scratch)
    sizes = {record.name.normalized: record.size or 0 for record in records}
    progress.stage("Downloading Postgres", sum(sizes.values()), "bytes")
    await rattler.install(
        records,
        prefix,
        cache_dir=scratch / "packages",
        client=_client(),
        show_progress=False,
        reporter=_Bytes(sizes, progress),  # type: ignore[abstract]  # the other callbacks default to no-ops
        alternative_target_prefix=_padded(prefix),
    )


def _padded(prefix: Path) -> str:
    """The path to write over the placeholder in conda's binaries, made exactly as long.

    Postgres finds its files relative to its program only if that length, which was compiled in, still holds. It then
    works from any folder, and needs the written path only for time zones, which the system has too.
    """
    path = os.fsencode(prefix)
    return os.fsdecode((path if len(path) <= _PLACEHOLDER_BYTES else b"/usr").ljust(_PLACEHOLDER_BYTES, b"/"))
