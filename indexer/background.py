"""Leaving a checkout's vectors to a process that outlives the command."""

from pgrecall.base.processes import refresh_command, start_detached

from .pipeline.run import IndexRun


def start_embedding(run: IndexRun) -> None:
    if not run.is_embedding_elsewhere():
        start_detached(refresh_command(run.folder, run.checkout.project, run.settings.env_file, "--detached"))
