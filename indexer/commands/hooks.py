"""`hooks install`, `remove` and `run`."""

from typing import TYPE_CHECKING

import click

from pgrecall.base.text import one_line

from .options import json_option
from .output import echo, print_json, print_notes

if TYPE_CHECKING:
    from ..setup.git_hooks import GitHooks


@click.group()
def hooks() -> None:
    """Git hooks that update the index after a commit, merge, checkout or rebase."""


@hooks.command()
@json_option
def install(as_json: bool) -> None:
    """Add the hooks to this repository, beside any that it has."""
    from ..setup.git_hooks import HOOKS, GitHooks
    from ..setup.launch import COMMAND, Launch
    from .session import current_folder, settings_for

    found = GitHooks.of(current_folder())
    changed = found.install(Launch.current(COMMAND, settings_for(None).env_file))
    _report(
        found, changed, as_json, f"{'Added' if changed else 'Already there:'} {', '.join(HOOKS)} in {found.folder}."
    )
    print_notes(filter(None, [found.caveat]))


@hooks.command()
@json_option
def remove(as_json: bool) -> None:
    """Take them out, and leave the other hooks as they were."""
    from ..setup.git_hooks import GitHooks
    from .session import current_folder

    found = GitHooks.of(current_folder())
    changed = found.remove()
    _report(
        found, changed, as_json, f"{'Removed our hooks from' if changed else 'No hook of ours is in'} {found.folder}."
    )


@hooks.command()
def run() -> None:
    """Do what the hooks do, in the foreground: update every indexed folder of this work tree."""
    from ..setup.after_git import update_work_tree
    from ..setup.git_hooks import GitHooks
    from .session import current_folder, open_session

    root = GitHooks.of(current_folder()).root
    with open_session(root) as session:
        update_work_tree(session.db, session.settings, root)


def _report(found: "GitHooks", changed: bool, as_json: bool, text: str) -> None:
    print_json({"folder": str(found.folder), "changed": changed}) if as_json else echo(one_line(text))


COMMANDS = (hooks,)
