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
    from ..setup.doctor.settings import shell_only_settings
    from ..setup.git_hooks import HOOKS, GitHooks
    from ..setup.launch import COMMAND, Launch
    from .asking import current_folder, settings_for

    found, settings = GitHooks.of(current_folder()), settings_for(None)
    changed = found.install(Launch.current(COMMAND, settings.env_file))
    _report(
        found, changed, as_json, f"{'Added' if changed else 'Already there:'} {', '.join(HOOKS)} in {found.folder}."
    )
    warnings = [f"{warning.detail} {warning.fix}" for warning in shell_only_settings(settings)]
    print_notes([*found.caveats, *warnings])


@hooks.command()
@json_option
def remove(as_json: bool) -> None:
    """Take them out, and leave the other hooks as they were."""
    from ..setup.git_hooks import GitHooks
    from .asking import current_folder

    found = GitHooks.of(current_folder())
    changed = found.remove()
    _report(
        found, changed, as_json, f"{'Removed our hooks from' if changed else 'No hook of ours is in'} {found.folder}."
    )


@hooks.command()
@click.option("--background", is_flag=True, help="Return once keyword search is ready; vectors follow.")
def run(background: bool) -> None:
    """Do what the hooks do: update every indexed folder of this work tree.

    This is the form for scripts. It never creates a database, and sends text only where `index` has sent it before.
    """
    from ..setup.after_git import update_work_tree
    from .asking import current_folder, settings_for

    folder = current_folder()
    print_notes(update_work_tree(settings_for(folder), folder, background))


def _report(found: "GitHooks", changed: bool, as_json: bool, text: str) -> None:
    print_json({"folder": str(found.folder), "changed": changed}) if as_json else echo(one_line(text))


COMMANDS = (hooks,)
