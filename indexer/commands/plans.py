"""`task` and `decision`."""

from typing import Any

import click

from pgrecall.ops import requests

from .asking import run
from .options import json_option, project_option

_id = click.argument("id", metavar="ID")
_limit = click.option("-n", "--limit", type=click.IntRange(1), default=50, help="Default: 50.")
_description = click.option("--description", metavar="TEXT", help="The details.")
_priority = click.option("--priority", type=int, metavar="N", help="From 0, the most urgent, to 4. Default: 2.")
_status = click.option("--status", metavar="S", help="pending, active, blocked or done.")
_note = click.option("--note", metavar="TEXT", help="Added to the task's notes.")


@click.group()
def task() -> None:
    """Keep the project's to-do list."""


@task.command("add")
@click.argument("title", nargs=-1, required=True)
@_description
@_priority
@_status
@_note
@project_option
@json_option
def add_task(title: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Add a task."""
    run(requests.SaveTask(title=" ".join(title), **given), as_json)


@task.command()
@_id
@click.option("--title", metavar="TEXT", help="A new title.")
@_description
@_priority
@_status
@_note
@project_option
@json_option
def update(as_json: bool, **given: Any) -> None:
    """Change a task. What is not given stays."""
    run(requests.SaveTask(**given), as_json)


def _add_move(name: str, status: str) -> None:
    @task.command(name, help=f"Mark a task as {status}.")
    @_id
    @_note
    @project_option
    @json_option
    def move(as_json: bool, **given: Any) -> None:
        run(requests.SaveTask(status=status, **given), as_json)


_add_move("start", "active")
_add_move("block", "blocked")
_add_move("done", "done")
_add_move("reopen", "pending")


@task.command("show")
@_id
@project_option
@json_option
def show_task(as_json: bool, **given: Any) -> None:
    """Show one task whole, with every note."""
    run(requests.ShowTask(max_tokens=requests.UNLIMITED, **given), as_json)


@task.command("list")
@click.option("--status", metavar="S", help="pending, active, blocked, done, open or all. Default: open.")
@_limit
@project_option
@json_option
def list_tasks(as_json: bool, **given: Any) -> None:
    """List tasks: active, blocked, then pending, each by priority."""
    run(requests.ListTasks(max_tokens=requests.UNLIMITED, **given), as_json)


@click.group()
def decision() -> None:
    """Record what was chosen, and why."""


@decision.command()
@click.argument("title")
@click.argument("choice", metavar="DECISION")
@click.option("--rationale", metavar="TEXT", default="", help="Why.")
@click.option("--alternative", "alternatives", metavar="TEXT", multiple=True, help="What was turned down.")
@click.option("--tag", "tags", metavar="T", multiple=True, help="May be repeated.")
@click.option("--cite", metavar="PATH[:SYMBOL]", multiple=True, help="The code that it is about.")
@click.option("--supersedes", metavar="ID", help="The decision that it replaces.")
@project_option
@json_option
def record(as_json: bool, **given: Any) -> None:
    """Record a decision."""
    run(requests.RecordDecision(**given), as_json)


@decision.command("list")
@click.option("--status", metavar="S", help="active, revisit, superseded or all. Default: all.")
@_limit
@project_option
@json_option
def list_decisions(as_json: bool, **given: Any) -> None:
    """List decisions, newest first."""
    run(requests.ListDecisions(max_tokens=requests.UNLIMITED, **given), as_json)


@decision.command()
@_id
@click.argument("status")
@project_option
@json_option
def mark(as_json: bool, **given: Any) -> None:
    """Set a decision's STATUS to revisit, or back to active."""
    run(requests.MarkDecision(**given), as_json)


COMMANDS = (task, decision)
