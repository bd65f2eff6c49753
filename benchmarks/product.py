"""The installed commands, on a database of their own that starts empty."""

import json
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from mcp import StdioServerParameters

from pgrecall.base.progress import SILENT
from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.indexer.pipeline.run import is_embedding
from pgrecall.indexer.service.client import stop_services
from pgrecall.projects.checkouts import Checkout, reload
from pgrecall.projects.identity import locate
from pgrecall.providers.local import ensure_model

from .measuring import PeakMemory, call_times, environment_at, timed

BIN = Path(sys.executable).parent
WARM_UP = 10
_LOOK_SECONDS, _PATIENCE_SECONDS = 0.1, 120


@dataclass(frozen=True)
class ColdIndex:
    keyword_seconds: float
    vector_seconds: float
    peak_megabytes: float
    disk_megabytes: float
    files: int
    windows: int


@dataclass(frozen=True)
class Product:
    settings: Settings
    db: Database

    @property
    def home(self) -> Path:
        """Not the user's, whose transcripts a server would sync and whose memories an audit would read."""
        return self.settings.data_dir / "user"

    @property
    def environment(self) -> dict[str, str]:
        own = {"HOME": self.settings.data_dir, "CACHE_DIR": self.settings.cache_dir, "EMBEDDER": self.settings.embedder}
        return environment_at(self.home, {f"PGRECALL_{n}": str(v) for n, v in own.items()})

    def run(self, folder: Path, *arguments: str) -> tuple[float, str]:
        return timed([BIN / "pgrecall", *arguments], folder, self.environment)

    def index_cold(self, folder: Path, query: str) -> ColdIndex:
        size_before = self._bytes()
        with PeakMemory(folder, self.home, EmbeddedServer(self.settings).data_dir) as memory:
            started = time.perf_counter()
            self.run(folder, "index", "--background", "--project", folder.name)
            if not json.loads(self.run(folder, "search", query, "--json")[1])["hits"]:
                raise SystemExit("Keyword search gave no hits after `index --background`.")
            keywords = time.perf_counter() - started
            checkout = self._embedded(folder)
            vectors = time.perf_counter() - started
            self.run(folder, "index")  # references are read last, and count for memory and disk
        disk = (self._bytes() - size_before) / 1e6
        return ColdIndex(keywords, vectors, memory.megabytes, disk, checkout.files, checkout.windows)

    def _embedded(self, folder: Path) -> Checkout:
        """Once the background run has stored and counted every vector, and built any index of them."""
        checkout, moved = locate(self.db, self.settings, folder).checkout, time.monotonic()
        assert checkout and checkout.model
        while checkout.pending or is_embedding(self.settings, checkout):
            time.sleep(_LOOK_SECONDS)
            before, checkout = checkout, reload(self.db, checkout.machine, checkout.id)
            if checkout.embedded != before.embedded or not checkout.pending:
                moved = time.monotonic()
            elif time.monotonic() > moved + _PATIENCE_SECONDS:
                raise SystemExit(f"The background run has left {checkout.pending:,} windows without a vector.")
        return checkout

    def warm_search(self, folder: Path, queries: Sequence[str]) -> float:
        server = StdioServerParameters(command=str(BIN / "pgrecall-mcp"), env=self.environment, cwd=folder)
        return median(call_times(server, "search_code", [{"query": query} for query in queries], WARM_UP))

    def _bytes(self) -> int:
        return int(self.db.rows("database.server_status")[0][2])


@contextmanager
def fresh_product(settings: Settings) -> Iterator[Product]:
    """Downloads and `initdb` happen once per machine, so they come before any clock starts."""
    server = EmbeddedServer(settings)
    stop_services(settings.data_dir)
    server.stop()
    shutil.rmtree(settings.data_dir, ignore_errors=True)
    ensure_model(settings.cache_dir, SILENT)
    try:
        with connect(settings) as db:
            (product := Product(settings, db)).home.mkdir()
            yield product
    finally:
        stop_services(settings.data_dir)
        server.stop()
