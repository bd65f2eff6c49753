"""A child process that brings one folder's index up to date, for the MCP server or in the background.

It prints a JSON object a line: {"progress": text}, then {"ready": true, "watch": stamps} once keyword search is
current, and {"error": text} if something stops it. Unless detached, it ends when its stdin closes.
"""

import argparse
import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pgrecall.base.locks import Busy
from pgrecall.base.processes import exit_with_parent, limit_blas_threads
from pgrecall.config import load_settings
from pgrecall.db.connect import connect
from pgrecall.errors import PgrecallError, explain
from pgrecall.projects.models import can_embed_unasked

from .pipeline.binding import Request
from .pipeline.garbage import collect_unused
from .pipeline.run import IndexRun
from .reporting import ReportedProgress, report_to_parent
from .watch_list import watch_list


def _refresh(folder: Path, project: str | None, env_file: Path | None) -> None:
    settings = load_settings(folder, env_file)
    progress = ReportedProgress(report_to_parent)
    with connect(settings, progress) as db:
        run = IndexRun.start(db, settings, Request(folder, exact=False, project=project, by_user=False), progress)
        scanned_ns = time.time_ns()
        progress.stage("Looking for changes")
        run.update_keywords()
        if run.checkout.model is None:
            run.choose_model()
        report_to_parent(ready=True, watch=watch_list(db, run.checkout, run.folder, scanned_ns).others)
        if can_embed_unasked(settings, run.checkout):
            if hasattr(os, "nice"):
                os.nice(10)
            with suppress(Busy):
                run.update_vectors(wait=0)
        if run.tally.embedder_error:
            report_to_parent(error=run.tally.embedder_error)
        collect_unused(db, settings, datetime.now(UTC))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--project")
    parser.add_argument("--env-file", type=Path)
    parser.add_argument("--detached", action="store_true")
    arguments = parser.parse_args()
    limit_blas_threads()
    if not arguments.detached:
        exit_with_parent()
    try:
        _refresh(arguments.folder, arguments.project, arguments.env_file)
    except (PgrecallError, OSError) as error:
        report_to_parent(error=explain(error) if isinstance(error, OSError) else str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
