"""Opening the database that the settings name: start it if it is ours, then bring its schema up to date."""

from contextlib import suppress

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.migrations import Unchecked, migrate
from pgrecall.db.opening import open_address, open_url
from pgrecall.errors import DatabaseError, DatabaseUnavailable

STOPPED = "The embedded Postgres is stopped. Run `pgrecall db start`."
_MISSING_FILE = "58P01"


def connect(
    settings: Settings, progress: Progress = SILENT, may_start: bool = True, frees_space: bool = False
) -> Database:
    """Background work may not start the embedded server, which would undo `pgrecall db stop`."""
    database = connect_as_is(settings, progress, may_start)
    database.frees_space = frees_space
    try:
        migrate(database)
    except BaseException:
        database.connection.close()
        raise
    return database


def connect_for_call(settings: Settings, progress: Progress = SILENT) -> Database:
    """Like `connect`, with a round trip less: what is wrong with the schema is raised by the first query."""
    database = connect_as_is(settings, progress)
    return Unchecked(database.connection, database.label)


def connect_as_is(
    settings: Settings, progress: Progress = SILENT, may_start: bool = True, waits_for_room: bool = True
) -> Database:
    """Whatever state its schema is in."""
    if settings.database_url:
        otherwise = ", or unset it to use the embedded server"
        return open_url(settings.database_url, "PGRECALL_DATABASE_URL", otherwise, waits_for_room=waits_for_room)
    server = EmbeddedServer(settings)
    if address := server.address():
        with suppress(DatabaseUnavailable):  # left over from a crash or a reboot, which `start` sorts out
            return open_address(address)
    if not may_start:
        raise DatabaseUnavailable(STOPPED)
    address = server.start(progress)
    try:
        return open_address(address)
    except DatabaseUnavailable as error:
        raise DatabaseUnavailable(f"{error} See {server.log_file}.") from None


def restart_if_programs_are_gone(settings: Settings, error: DatabaseError) -> bool:
    """The cache folder may be deleted under a running server, which then can't load pgvector. A start fetches it."""
    if settings.database_url or getattr(error.__cause__, "sqlstate", None) != _MISSING_FILE:
        return False
    return EmbeddedServer(settings).stop()
