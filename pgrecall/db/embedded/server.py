"""The embedded server as the rest of the program sees it. Every command imports this, so it imports little."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.embedded.pidfile import Address, address_of
from pgrecall.errors import DatabaseUnavailable

MAX_LOG_BYTES = 1 << 20


def has_database(settings: Settings) -> bool:
    """Whether connecting would neither create a database nor download Postgres. A hook asks this first.

    Hooks often lack the shell's variables, and then must not set up an embedded server in place of the user's own.
    """
    return bool(settings.database_url) or EmbeddedServer(settings).is_set_up()


class EmbeddedServer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def data_dir(self) -> Path:
        return self._settings.data_dir.absolute() / "postgres"

    @property
    def log_file(self) -> Path:
        return self._settings.data_dir.absolute() / "postgres.log"

    def address(self) -> Address | None:
        """Where the server seems to be, judged from its files. If connecting there fails, call `start`."""
        # Only clients make the log grow and each comes through here, so this bounds it with no logger process.
        cap_log(self.log_file)
        address = address_of(self.data_dir)
        # In this order: the folder is made before a server starts for an upgrade, and removed after it stops.
        return None if address and upgrade_folder(self.data_dir).exists() else address

    def is_set_up(self) -> bool:
        if self.address():
            return True
        if not self.data_dir.exists():
            return False
        from pgrecall.db.embedded import cluster, programs

        major = cluster.major_version(self.data_dir)
        return major is not None and programs.are_at_hand(self._settings, major)

    def start(self, progress: Progress = SILENT) -> Address:
        """The address of a server that has just answered, after downloading, creating or restarting as needed."""
        if sys.platform == "win32":
            raise DatabaseUnavailable(
                "The embedded Postgres is not available on Windows. Use WSL, or set PGRECALL_DATABASE_URL."
            )
        from pgrecall.db.embedded import lifecycle

        return lifecycle.start(self.data_dir, self.log_file, self._settings, progress)

    def stop(self) -> bool:
        """Shut down cleanly, ending open connections. False if it was not running."""
        if not os.path.isdir(self.data_dir):
            return False
        from pgrecall.db.embedded import lifecycle

        return lifecycle.stop(self.data_dir, self.log_file)


def cap_log(log_file: Path) -> None:
    """Empty an oversized log. The server appends, so this is safe while it runs."""
    with suppress(OSError):
        if os.lstat(log_file).st_size > MAX_LOG_BYTES:
            os.truncate(log_file, 0)


def upgrade_folder(data_dir: Path) -> Path:
    """It exists only during a move to a newer Postgres, or after one was killed."""
    data_dir = data_dir.resolve()
    return data_dir.with_name(f"{data_dir.name}.upgrade")
