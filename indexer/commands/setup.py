"""`init`, `uninstall`, `upgrade` and `completion`."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from pgrecall.errors import InputError

from ..setup.steps import Finding
from .options import json_option
from .output import TerminalProgress, echo, print_json, print_notes

if TYPE_CHECKING:
    from ..setup.clients import Client

_OPTIONAL_STEPS = (
    *("permissions", "session-hook", "recall-hooks", "memory", "built-in-memory"),
    *("instructions", "git-hooks", "index"),
)

dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")


def _clients(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> list["Client"]:
    from ..setup.clients import CLIENTS, client_named

    clients = {}
    for name in (name for given in names for name in given.split(",")):
        if not (client := client_named(name)):
            raise click.BadParameter(f"{name!r} is not one of {', '.join(client.name for client in CLIENTS)}")
        clients[client.name] = client
    return list(clients.values())


def _terminal() -> Callable[[str], bool] | None:
    """A way to ask, if someone is there to answer."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    return lambda question: click.confirm(f"\n{question}", err=True)


@click.command()
@click.option(
    "--client",
    "clients",
    metavar="NAME",
    multiple=True,
    callback=_clients,
    help="claude-code (the default), cursor, claude-desktop, codex, gemini-cli, opencode or vscode. Repeatable.",
)
@click.option("-y", "--yes", is_flag=True, help="Agree to every offer, except that of --remote-transcripts.")
@click.option("--skip", type=click.Choice(_OPTIONAL_STEPS), multiple=True, help="Leave out a step.")
@click.option(
    "--remote-transcripts/--no-remote-transcripts",
    default=None,
    help="Whether transcripts may go to a remote database.",
)
@dry_run_option
@json_option
def init(
    clients: list["Client"],
    yes: bool,
    skip: tuple[str, ...],
    remote_transcripts: bool | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give pgrecall to your coding agent, and index this repository. Safe to repeat; `uninstall` undoes it."""
    from ..setup.install import Installer, default_clients
    from ..setup.steps import Choices
    from .asking import current_folder, settings_for

    folder, progress = current_folder(), TerminalProgress()
    choices = Choices(clients or default_clients(), frozenset(skip), dry_run, yes, remote_transcripts, _terminal())
    steps = show(Installer(settings_for(folder), folder, choices, progress).run(), as_json, progress)
    if dry_run:
        print_notes(["This was a dry run, as if you agreed to every offer. Nothing was changed."])
    elif any(step.status == "done" for step in steps):
        print_notes(["Restart your agent to use pgrecall. `pgrecall uninstall` undoes these changes."])
    conclude(steps, as_json)


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Don't ask.")
@dry_run_option
@json_option
def uninstall(yes: bool, dry_run: bool, as_json: bool) -> None:
    """Undo what `init` did. The database, with its memories, stays."""
    from ..setup.edits.ledger import read_ledger
    from ..setup.uninstall import leftovers, planned, tidy, undo_all

    plan = planned(read_ledger())
    if dry_run:
        return conclude(show(plan, as_json), as_json)
    if plan and not yes:
        if not (ask := _terminal()):
            raise InputError("There is no terminal to ask on, so nothing was changed. Add --yes, or --dry-run to look.")
        if not ask("\n".join([*map(str, plan), "Go ahead?"])):
            raise click.Abort
    steps = show(undo_all() if plan else (), as_json) + show(tidy(), as_json) + show(leftovers(), as_json)
    print_notes(
        ["The database and its memories are kept." if plan else "`init` has changed nothing that is on record."]
    )
    return conclude(steps, as_json)


@click.command()
@dry_run_option
@json_option
def upgrade(dry_run: bool, as_json: bool) -> None:
    """Install the latest pgrecall from where this one came from, and the embedded Postgres's latest minor version."""
    from ..setup.upgrade import upgrade_everything
    from .asking import settings_for

    progress = TerminalProgress()
    conclude(show(upgrade_everything(settings_for(None), dry_run, progress), as_json, progress), as_json)


@click.command()
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish")))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes pgrecall's commands in a shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    echo(completer(context.find_root().command, {}, "pgrecall", "_PGRECALL_COMPLETE").source())


COMMANDS = (init, uninstall, upgrade, completion)


def show(findings: Iterable[Finding], as_json: bool, progress: TerminalProgress | None = None) -> list[Finding]:
    seen = []
    try:
        for finding in findings:
            seen.append(finding)
            if progress:
                progress.clear()
            if not as_json:
                echo(str(finding))
    finally:
        if progress:
            progress.clear()
    return seen


def conclude(findings: list[Finding], as_json: bool, key: str = "steps", **more: object) -> None:
    failed = list(dict.fromkeys(finding.name for finding in findings if finding.status == "failed"))
    if as_json:
        print_json({"ok": not failed, key: [asdict(finding) for finding in findings], **more})
    if failed:
        echo(f"Failed: {', '.join(failed)}.", err=True)
        click.get_current_context().exit(1)
