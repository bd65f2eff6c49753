"""Opening the database that the settings name: start it if it is ours, then bring its schema up to date."""

from contextlib import suppress

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.migrations import migrate
from pgrecall.db.opening import open_address, open_url
from pgrecall.errors import DatabaseUnavailable


def connect(settings: Settings, progress: Progress = SILENT) -> Database:
    database = connect_as_is(settings, progress)
    try:
        migrate(database)
    except BaseException:
        database.connection.close()
        raise
    return database


def connect_as_is(settings: Settings, progress: Progress = SILENT) -> Database:
    """Whatever state its schema is in."""
    if settings.database_url:
        return open_url(settings.database_url, "PGRECALL_DATABASE_URL", ", or unset it to use the embedded server")
    server = EmbeddedServer(settings)
    if address := server.address():
        with suppress(DatabaseUnavailable):  # left over from a crash or a reboot, which `start` sorts out
            return open_address(address)
    address = server.start(progress)
    try:
        return open_address(address)
    except DatabaseUnavailable as error:
        raise DatabaseUnavailable(f"{error} See {server.log_file}.") from None
