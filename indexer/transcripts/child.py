"""A child process that syncs transcripts for the MCP server. Its last `progress` sums up what it did."""

import argparse
import sys
from pathlib import Path

from pgrecall.base.processes import collect_garbage_rarely, exit_with_parent, limit_blas_threads
from pgrecall.config import load_settings
from pgrecall.db.connect import connect
from pgrecall.errors import PgrecallError

from ..reporting import ReportedProgress, report_to_parent
from .sync import Sync


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--env-file", type=Path)
    parser.add_argument("--acp", action="store_true")
    arguments = parser.parse_args()
    limit_blas_threads()
    collect_garbage_rarely()
    exit_with_parent()
    try:
        settings, progress = load_settings(None, arguments.env_file), ReportedProgress(report_to_parent)
        progress.stage("Looking for transcripts")
        with connect(settings, progress) as db:
            sync = Sync(db, settings, progress)
            sync.everything() if arguments.acp else sync.catch_up()
        report_to_parent(progress=sync.summary, ready=True)
    except PgrecallError as error:
        report_to_parent(error=str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
