"""A server's watcher. It ends when its stdin closes, and at once if the checkout already has one."""

import argparse
import os
from pathlib import Path

from pgrecall.base.processes import collect_garbage_rarely, exit_with_parent, limit_blas_threads
from pgrecall.code.watchers import NOTHING_TO_WATCH
from pgrecall.config import load_settings
from pgrecall.errors import NotFound, PgrecallError
from pgrecall.projects.checkouts import machine_id, reload


def _watch(folder: Path, checkout_id: int, env_file: Path | None) -> None:
    from .access import connect_if_running
    from .watcher import Observer, Watcher

    settings = load_settings(folder, env_file)
    with connect_if_running(settings) as db:
        checkout = reload(db, machine_id(settings.data_dir), checkout_id)
    if checkout.folder != folder:
        raise NotFound(f"{folder} is no longer indexed.")
    Watcher(settings, checkout, Observer(), by_user=False).run()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--checkout", type=int, required=True)
    parser.add_argument("--env-file", type=Path)
    arguments = parser.parse_args()
    limit_blas_threads()
    collect_garbage_rarely()
    exit_with_parent()
    status = 0
    try:
        _watch(arguments.folder, arguments.checkout, arguments.env_file)
    except (PgrecallError, KeyboardInterrupt) as error:  # the server meets the same error, and reports it
        status = NOTHING_TO_WATCH if isinstance(error, NotFound) else 1
    os._exit(status)  # without waiting for a batch that is being embedded


if __name__ == "__main__":
    main()
