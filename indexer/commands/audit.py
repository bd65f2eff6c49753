"""`audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pgrecall.ops import requests

from .asking import current_folder, run, settings_for, show, text_of
from .options import json_option, together

_CHANNEL = "cli"

_yes_option = click.option("-y", "--yes", is_flag=True, help="Allow the LLM whose key is set, now and from now on.")
_no_llm_option = click.option("--no-llm", is_flag=True, help="Use evidence and rules alone.")
_scope_options = together(
    click.option(
        "-p",
        "--project",
        metavar="NAME",
        help="A project or a folder. Default: the current folder's project if it is one, else all.",
    ),
    click.option("--all", "everywhere", is_flag=True, help="Every project."),
    json_option,
)


def _given(name: str) -> Any:
    """An option counts before the subcommand too."""
    command = click.get_current_context()
    return command.params.get(name) or (command.parent.params.get(name) if command.parent else None)


def _run(request: requests.AboutAudit) -> None:
    if _given("project") and _given("everywhere"):
        raise click.UsageError("Give --project or --all, not both.")
    project, max_tokens = "*" if _given("everywhere") else _given("project"), _given("max_tokens") or requests.UNLIMITED
    request = replace(request, project=project, max_tokens=max_tokens, use_llm=not _given("no_llm"))
    run(request, bool(_given("as_json")), bool(_given("yes")))


@click.group(invoke_without_command=True)
@_scope_options
def audit(**_: object) -> None:
    """Check memories against the code, the transcripts and each other. Alone: a quick count, with no LLM."""
    if not click.get_current_context().invoked_subcommand:
        _run(requests.CountForAudit())


@audit.command()
@_scope_options
@click.option("--verbose", is_flag=True, help="List the memories to keep too.")
@click.option("--max-tokens", type=click.IntRange(100), help="The size of the reply. Default: all of it.")
@_no_llm_option
@_yes_option
def report(verbose: bool, **_: object) -> None:
    """Score every memory, and show the conflicts and what to review or delete."""
    _run(requests.ReportAudit(verbose))


@audit.command()
@click.argument("names", metavar="[MEMORY]...", nargs=-1)
@_scope_options
@click.option("--apply", is_flag=True, help="Remove what the last preview showed, unless it has changed.")
@_no_llm_option
def cleanup(names: tuple[str, ...], apply: bool, **_: object) -> None:
    """Preview the removal of what the report would delete, or of the named files and ids."""
    _run(requests.ApplyCleanup(names, _CHANNEL) if apply else requests.PreviewCleanup(names, _CHANNEL))


@audit.command()
@click.argument("stamp", metavar="[CLEANUP]", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show the cleanups that can be undone.")
@json_option
def restore(stamp: str | None, only_list: bool, **_: object) -> None:
    """Undo the last cleanup, or the named one."""
    _run(requests.ListCleanups() if only_list else requests.RestoreCleanup(stamp))


@audit.command()
@click.argument("text")
@click.option("--type", "kind", default="", metavar="TYPE", help="user, feedback, project, reference, or a category.")
@click.option("-p", "--project", metavar="NAME", help="The project to check it against. Default: the current one.")
@json_option
@_no_llm_option
@_yes_option
def score(text: str, kind: str, **_: object) -> None:
    """Score one text without saving it. `-` reads stdin."""
    _run(requests.ScoreText(text_of((text,)), kind))


@audit.command()
@_scope_options
@click.option("--demo", is_flag=True, help="Show example data.")
@click.option("--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Where to write it.")
@click.option("--no-open", is_flag=True, help="Only write the file.")
def dashboard(demo: bool, output: Path | None, no_open: bool, **_: object) -> None:
    """Write the report as one HTML file, and open it in the browser."""
    request = requests.WriteDashboard(str(output.absolute()) if output else None, not no_open, demo)
    if not demo:
        _run(request)
        return
    from pgrecall.ops.audit import dashboard_of

    made = dashboard_of(None, settings_for(current_folder()), request)
    show(requests.Answer(made.text(0), {**made.json(), "notes": []} if _given("as_json") else None))


COMMANDS = [audit]
