"""How a checkout's one watcher is found: by the lock that it holds, and by its socket."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pgrecall import __version__
from pgrecall.config import Settings
from pgrecall.projects.checkouts import Checkout

if TYPE_CHECKING:
    from filelock import BaseFileLock

NOTHING_TO_WATCH = 3
"""A watcher's exit status when its checkout or its folder has gone, so that it is not started again."""


@dataclass(frozen=True)
class Post:
    """The job of watching one checkout."""

    data_dir: Path
    name: str

    @classmethod
    def of(cls, settings: Settings, checkout: Checkout) -> "Post":
        identity = f"{settings.database_url} {checkout.id} {checkout.folder}"
        return cls(settings.data_dir, f"{sha256(identity.encode()).hexdigest()[:16]}.watch")

    def lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self.data_dir / "locks" / self.name)

    def is_taken(self) -> bool:
        try:
            with self.lock().acquire(timeout=0):
                return False
        except TimeoutError:
            return True


def indexing_digest(settings: Settings) -> str:
    """A watcher works only for servers that would index and embed as it does."""
    files = (__version__, settings.max_file_size, settings.force_include, settings.encoding)
    model = (settings.embedder, settings.embedding_url, settings.embedding_model, settings.embedding_dimensions)
    keys = (settings.embedding_key, settings.mistral_api_key, settings.openai_api_key)
    return sha256(repr((files, model, keys)).encode()).hexdigest()
