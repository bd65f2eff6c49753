"""`project rename` and `project merge`."""

from dataclasses import asdict

import click

from .options import json_option
from .output import echo, print_json


@click.group()
def project() -> None:
    """Rename or join projects."""


@project.command()
@click.argument("old")
@click.argument("new")
@json_option
def rename(old: str, new: str, as_json: bool) -> None:
    """Rename a project. Its index, memories, tasks and transcripts go with it."""
    from ..pipeline.merging import rename_project
    from .session import open_session

    with open_session() as session:
        rename_project(session.db, old, new)
    print_json({"renamed": old, "project": new.strip()}) if as_json else echo(f"Renamed {old} to {new.strip()}.")


@project.command()
@click.argument("source")
@click.argument("target")
@json_option
def merge(source: str, target: str, as_json: bool) -> None:
    """Move the memories, tasks, transcripts and folders of SOURCE to TARGET."""
    from ..pipeline.merging import merge_projects
    from .session import open_session

    with open_session() as session:
        merged = merge_projects(session.db, session.settings, source, target)
    if as_json:
        print_json({"merged": source, "project": target, **asdict(merged)})
    else:
        echo(f"Merged {source} into {target}. Memories moved: {merged.memories:,}. Tasks moved: {merged.tasks:,}.")
        if merged.remains:
            echo(f"{source} stays while others have checkouts of it. Each can run `pgrecall index -p` for {target}.")


COMMANDS = (project,)
