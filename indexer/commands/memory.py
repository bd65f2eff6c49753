"""`memory` and `context`."""

from dataclasses import replace
from typing import Any

import click

from pgrecall.memory.records import CATEGORIES, STATES
from pgrecall.ops import requests
from pgrecall.ops.requests import UNLIMITED

from . import memory_transfer
from .asking import run, text_of
from .options import json_option, optional_tokens_option, project_option, together, tokens_option

_category = click.option("-c", "--category", metavar="C", help=f"{', '.join(CATEGORIES)}.")
_tags = click.option("--tag", "tags", metavar="T", multiple=True, help="May be repeated.")
_entities = click.option("--entity", "entities", metavar="NAME", multiple=True, help="May be repeated.")
_fields = together(
    _category,
    click.option("--importance", type=float, metavar="X", help="From 0 to 1. A new memory has 0.7."),
    _tags,
    _entities,
    click.option("--cite", metavar="PATH[:SYMBOL]", multiple=True, help="The code that it is about. May be repeated."),
    click.option("--supersedes", metavar="ID", help="The memory that it replaces, which stays as history."),
    click.option("--expires", metavar="WHEN", help="A span such as 30d, an ISO 8601 date, or never."),
)
_filters = together(
    project_option,
    click.option("--all", "everywhere", is_flag=True, help="Every project."),
    _category,
    _tags,
    _entities,
    json_option,
)
_by_id = together(click.argument("id", metavar="ID"), project_option, json_option)


@click.group(commands=memory_transfer.COMMANDS)
def memory() -> None:
    """Save, find and look after what has been learned."""


@memory.command()
@click.argument("text", nargs=-1, required=True)
@_fields
@click.option("--global", "is_global", is_flag=True, help="For all your projects.")
@click.option("--pin", "pinned", is_flag=True, help="Put it first in the context, and keep it from consolidation.")
@click.option("--context", metavar="TEXT", default="", help="Where it came from.")
@project_option
@json_option
def save(text: tuple[str, ...], as_json: bool, **fields: Any) -> None:
    """Save a memory, or strengthen the one that it restates. A TEXT of - reads stdin."""
    run(requests.SaveMemory(text_of(text), **fields), as_json)


@memory.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=click.IntRange(1), default=10, help="Default: 10.")
@tokens_option
@_filters
def search(query: tuple[str, ...], **options: Any) -> None:
    """Search the project's memories and tasks, and the global memories, by words, "exact phrase" or id."""
    _find(text_of(query), **options)


@memory.command("list")
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="Default: 50.")
@click.option("--state", metavar="S", help=f"{', '.join(STATES)}. Default: the first two.")
@click.option("--stale", is_flag=True, help="Those whose code has changed or gone, with what changed.")
@optional_tokens_option
@_filters
def list_command(max_tokens: int | None, stale: bool, **options: Any) -> None:
    """List memories: pins first, then by importance after decay."""
    if stale and options["state"] not in (None, "current", "stale"):
        raise click.UsageError("--stale lists current memories. Leave out --state.")
    options["state"] = "stale" if stale else options["state"]
    _find("", max_tokens=max_tokens or UNLIMITED, **options)


@memory.command()
@click.argument("id", metavar="ID")
@click.argument("text", nargs=-1)
@click.option("--content", metavar="TEXT", help="The same as TEXT.")
@_fields
@click.option("--global/--no-global", "is_global", default=None, help="Move it to your global memories, or back.")
@click.option("--private/--no-private", default=None, help="Keep it from your teammates, or share it.")
@project_option
@json_option
def edit(text: tuple[str, ...], as_json: bool, **fields: Any) -> None:
    """Change a memory's text or fields. The earlier values stay in its history."""
    if text and fields["content"] is not None:
        raise click.UsageError("Give the text once: as TEXT or with --content.")
    fields["content"] = text_of(text) if text else fields["content"]
    given = {name: value for name, value in fields.items() if value != ()}
    run(requests.SaveMemory(done="Edited", **given), as_json)


def _add_switch(name: str, done: str, summary: str, **change: Any) -> None:
    @memory.command(name, help=summary)
    @_by_id
    def switch(as_json: bool, **given: Any) -> None:
        run(requests.SaveMemory(done=done, **change, **given), as_json)


_add_switch("pin", "Pinned", "Put a memory first in the context, and keep it from consolidation.", pinned=True)
_add_switch("unpin", "Unpinned", "Undo `pin`.", pinned=False)
_add_switch("confirm", "Confirmed", "Say that a memory still holds of the code as it is now.", confirm=True)


@memory.command()
@click.option("--reason", metavar="TEXT", default="", help="Kept in its history.")
@_by_id
def forget(as_json: bool, **given: Any) -> None:
    """Hide a memory. `restore` brings it back."""
    run(requests.ForgetMemory(**given), as_json)


@memory.command()
@_by_id
def restore(as_json: bool, **given: Any) -> None:
    """Bring back a forgotten, expired or superseded memory."""
    run(requests.ForgetMemory(restore=True, **given), as_json)


@memory.command()
@_by_id
def history(as_json: bool, **given: Any) -> None:
    """Show one memory whole, with every change to it."""
    run(requests.ShowMemory(max_tokens=UNLIMITED, **given), as_json)


@memory.command()
@project_option
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@json_option
def stats(as_json: bool, **given: Any) -> None:
    """Count the memories by project, category and state."""
    run(requests.CountMemories(**given), as_json)


@memory.command()
@click.argument("answer", type=click.Choice(["accept", "dismiss"]), required=False)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@project_option
@json_option
def inbox(answer: str | None, ids: tuple[str, ...], project: str | None, as_json: bool) -> None:
    """List the rules and corrections that you typed lately. Accept one to make it a memory."""
    if answer and not ids:
        raise click.UsageError(f"Give the ID of each one to {answer}.")
    request = requests.AnswerInbox(ids, answer == "accept") if answer else requests.ShowInbox()
    run(replace(request, project=project, max_tokens=UNLIMITED), as_json)


@click.command()
@project_option
@tokens_option
@json_option
def context(as_json: bool, **given: Any) -> None:
    """Show the top memories, the learned summary, open tasks and decisions."""
    run(requests.ShowContext(**given), as_json)


def _find(query: str, as_json: bool, **options: Any) -> None:
    if options["project"] and options["everywhere"]:
        raise click.UsageError("Give --all or --project, not both.")
    run(requests.FindMemories(query, **options), as_json)


COMMANDS = (memory, context)
