"""The embedded server as the rest of the program sees it. Every command imports this, so it imports little."""

import os
from pathlib import Path

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.embedded import log
from pgrecall.db.embedded.address import Address, address_of
from pgrecall.db.embedded.layout import upgrade_folder

__all__ = ["Address", "EmbeddedServer", "has_database"]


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
        log.cap(self.log_file)
        address = address_of(self.data_dir)
        # In this order: the folder is made before a server starts for an upgrade, and removed after it stops.
        return None if address and upgrade_folder(self.data_dir).exists() else address

    def is_set_up(self) -> bool:
        if self.address():
            return True
        from pgrecall.db.embedded import cluster, programs

        major = cluster.major_version(self.data_dir)
        return major is not None and programs.are_at_hand(self._settings, major)

    def start(self, progress: Progress = SILENT) -> Address:
        """The address of a server that has just answered, after downloading, creating or restarting as needed."""
        from pgrecall.db.embedded import lifecycle

        return lifecycle.start(self.data_dir, self.log_file, self._settings, progress)

    def stop(self) -> bool:
        """Shut down cleanly, ending open connections. False if it was not running."""
        from pgrecall.db.embedded import lifecycle

        return os.path.isdir(self.data_dir) and lifecycle.stop(self.data_dir, self.log_file)
