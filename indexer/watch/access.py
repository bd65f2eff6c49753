"""A watcher's way to its checkout. It connects for each piece of work, so an idle one holds no connection."""

import os

from pgrecall.config import Settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.errors import DatabaseUnavailable, NotFound
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import drop_replaced


class Gone(NotFound):
    """There is nothing left to watch."""


def connect_if_running(settings: Settings) -> Database:
    """A saved file must not undo `pgrecall db stop`."""
    if not (settings.database_url or EmbeddedServer(settings).address()):
        raise DatabaseUnavailable("The embedded Postgres is stopped. Edits are indexed after `pgrecall db start`.")
    return connect(settings)


def as_it_is_now(db: Database, settings: Settings, watched: Checkout) -> Checkout:
    """It never binds the folder again, which would undo `pgrecall remove`."""
    machine = machine_id(settings.data_dir)
    if not (watched.folder and os.path.isdir(watched.folder)):
        raise Gone(f"{watched.folder} no longer exists, so watching has ended.")
    for checkout in drop_replaced(db, machine, find_checkouts(db, machine, checkout_id=watched.id)):
        if checkout.folder == watched.folder:
            return checkout
    raise Gone(f"{watched.folder} is no longer indexed, so watching has ended. Run `pgrecall index` there.")
