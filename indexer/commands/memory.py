"""`memory` and `context`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pgrecall.base.decoding import decode
from pgrecall.memory.records import CATEGORIES, STATES, Memory, MemoryRequest, as_json

from . import memory_transfer
from .memory_session import TO_SUPERSEDE, MemorySession, open_memory
from .options import json_option, optional_tokens_option, project_option, tokens_option

if TYPE_CHECKING:
    from pgrecall.memory.editing import Edit
    from pgrecall.memory.finding import Found

_MOST_STDIN_BYTES = 1 << 20
F = TypeVar("F", bound=Callable[..., None])


def _options(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_category = click.option("-c", "--category", metavar="C", help=f"{', '.join(CATEGORIES)}.")
_tags = click.option("--tag", "tags", metavar="T", multiple=True, help="May be repeated.")
_entities = click.option("--entity", "entities", metavar="NAME", multiple=True, help="May be repeated.")
_fields = _options(
    _category,
    click.option("--importance", type=float, metavar="X", help="From 0 to 1. A new memory has 0.7."),
    _tags,
    _entities,
    click.option("--cite", metavar="PATH[:SYMBOL]", multiple=True, help="The code that it is about. May be repeated."),
    click.option("--supersedes", metavar="ID", help="The memory that it replaces, which stays as history."),
    click.option("--expires", metavar="WHEN", help="A span such as 30d, an ISO 8601 date, or never."),
)
_filters = _options(
    project_option,
    click.option("--all", "everywhere", is_flag=True, help="Every project."),
    _category,
    _tags,
    _entities,
    json_option,
)
_by_id = _options(click.argument("memory_id", metavar="ID"), project_option, json_option)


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
def save(text: tuple[str, ...], project: str | None, as_json: bool, **fields: Any) -> None:
    """Save a memory, or strengthen the one that it restates. A TEXT of - reads stdin."""
    from pgrecall.memory.rendering import render_saved, saved_as_json
    from pgrecall.memory.saving import Draft, save_memory

    draft = Draft(_text(text), **fields)
    with open_memory(project, as_json) as opened:
        saved = save_memory(opened.caller, draft)
        opened.reply(saved_as_json(saved), render_saved(saved, TO_SUPERSEDE))


@memory.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=click.IntRange(1), default=10, help="Default: 10.")
@tokens_option
@_filters
def search(query: tuple[str, ...], **options: Any) -> None:
    """Search the project's and the global memories by words, "exact phrase" or id."""
    _find(_text(query), **options)


@memory.command("list")
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="Default: 50.")
@click.option("--state", metavar="S", help=f"{', '.join(STATES)}. Default: the first two.")
@optional_tokens_option
@_filters
def list_command(**options: Any) -> None:
    """List memories: pins first, then by importance after decay."""
    _find("", **options)


@memory.command()
@click.argument("memory_id", metavar="ID")
@click.argument("text", nargs=-1)
@click.option("--content", metavar="TEXT", help="The same as TEXT.")
@_fields
@click.option("--global/--no-global", "is_global", default=None, help="Move it to your global memories, or back.")
@click.option("--private/--no-private", default=None, help="Keep it from your teammates, or share it.")
@project_option
@json_option
def edit(memory_id: str, text: tuple[str, ...], project: str | None, as_json: bool, **fields: Any) -> None:
    """Change a memory's text or fields. The earlier values stay in its history."""
    from pgrecall.memory.editing import Edit

    if text:
        fields["content"] = _text(text)
    given = {name: value for name, value in fields.items() if value != ()}
    _edit(memory_id, Edit(**given), "Edited", project, as_json)


def _add_switch(name: str, done: str, summary: str, **change: Any) -> None:
    @memory.command(name, help=summary)
    @_by_id
    def switch(memory_id: str, project: str | None, as_json: bool) -> None:
        from pgrecall.memory.editing import Edit

        _edit(memory_id, Edit(**change), done, project, as_json)


_add_switch("pin", "Pinned", "Put a memory first in the context, and keep it from consolidation.", pinned=True)
_add_switch("unpin", "Unpinned", "Undo `pin`.", pinned=False)
_add_switch("confirm", "Confirmed", "Say that a memory still holds of the code as it is now.", confirm=True)


@memory.command()
@click.option("--reason", metavar="TEXT", default="", help="Kept in its history.")
@_by_id
def forget(memory_id: str, reason: str, project: str | None, as_json: bool) -> None:
    """Hide a memory. `restore` brings it back."""
    from pgrecall.memory.editing import forget_memory

    with open_memory(project, as_json) as opened:
        _changed(opened, "Forgot", forget_memory(opened.caller, memory_id, reason))


@memory.command()
@_by_id
def restore(memory_id: str, project: str | None, as_json: bool) -> None:
    """Bring back a forgotten, expired or superseded memory."""
    from pgrecall.memory.editing import restore_memory

    with open_memory(project, as_json) as opened:
        _changed(opened, "Restored", restore_memory(opened.caller, memory_id))


@memory.command()
@_by_id
def history(memory_id: str, project: str | None, as_json: bool) -> None:
    """Show one memory whole, with every change to it."""
    from pgrecall.memory.finding import show_memory

    with open_memory(project, as_json) as opened:
        found = show_memory(opened.caller, memory_id)
        opened.reply(_whole_as_json(found), found.render(sys.maxsize))


@memory.command()
@project_option
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@json_option
def stats(project: str | None, everywhere: bool, as_json: bool) -> None:
    """Count the memories by project, category and state."""
    from pgrecall.memory.finding import memory_statistics

    with open_memory(project, as_json) as opened:
        found = memory_statistics(opened.caller, everywhere)
        fields = {"total": sum(s.counts["memories"] for s in found), "projects": [s.as_json() for s in found]}
        opened.reply(fields, "\n".join(map(str, found)) or "Nothing has been saved here yet.")


@click.command()
@project_option
@tokens_option
@json_option
def context(project: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Show the top memories, the learned summary, open tasks and decisions."""
    from pgrecall.memory.context import context_as_json, read_context, render_context

    with open_memory(project, as_json) as opened:
        found = read_context(opened.caller)
        text = render_context(found, opened.budget(max_tokens))
        opened.reply(context_as_json(found) | {"context": text}, text)


def _text(words: tuple[str, ...]) -> str:
    return decode(sys.stdin.buffer.read(_MOST_STDIN_BYTES)) if words == ("-",) else " ".join(words)


def _find(query: str, project: str | None, max_tokens: int | None, as_json: bool, **options: Any) -> None:
    from pgrecall.memory.finding import find_memories
    from pgrecall.memory.rendering import hit_as_json

    if project and options["everywhere"]:
        raise click.UsageError("Give --all or --project, not both.")
    with open_memory(project, as_json) as opened:
        found = find_memories(opened.caller, MemoryRequest(query, **options), opened.patience)
        fields = {"memories": list(map(hit_as_json, found.hits)), "total": found.total or len(found.hits)}
        # A person's listing is bounded by --limit alone, unless they ask for a budget.
        opened.reply(fields, found.render(opened.budget(max_tokens) if query or max_tokens else sys.maxsize))


def _edit(memory_id: str, change: "Edit", done: str, project: str | None, as_json: bool) -> None:
    from pgrecall.memory.editing import edit_memory

    with open_memory(project, as_json) as opened:
        _changed(opened, done, edit_memory(opened.caller, memory_id, change))


def _changed(opened: MemorySession, done: str, changed: Memory) -> None:
    from pgrecall.memory.rendering import render_change

    opened.reply(as_json(changed), render_change(done, changed))


def _whole_as_json(found: "Found") -> dict[str, object]:
    from pgrecall.memory.rendering import hit_as_json

    return hit_as_json(found.hits[0]) | {"history": list(map(as_json, found.history or ()))}


COMMANDS = (memory, context)
