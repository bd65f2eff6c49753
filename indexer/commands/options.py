"""Options that several commands take, and the rule on giving one twice."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeVar

import click

from pgrecall.base.text import MAX_TOKENS, MIN_TOKENS

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
project_option = click.option("-p", "--project", metavar="NAME", help="Default: the project of the current folder.")
projects_option = click.option(
    "-p", "--project", "projects", metavar="NAME", multiple=True, help="Repeat it to search several."
)
max_tokens_option = partial(click.option, "--max-tokens", type=click.IntRange(MIN_TOKENS, MAX_TOKENS), metavar="N")
tokens_option = max_tokens_option(help="The size of the reply. Default: 1500.")
optional_tokens_option = max_tokens_option(help="The size of the reply. Default: all of it.")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def refuse_repeats(command: click.Command, arguments: Sequence[str], earlier: dict[str, set[str]]) -> None:
    """Of an option that takes one value, click would keep the last and drop the others in silence."""
    single = [p for p in command.params if isinstance(p, click.Option) and not (p.is_flag or p.multiple or p.count)]
    lenient = copy(command)
    lenient.params = [copy(p) if p in single else p for p in command.params]
    for twin, original in zip(lenient.params, command.params, strict=True):
        twin.multiple |= original in single
    context = click.Context(lenient, resilient_parsing=True, **command.context_settings)
    values, rest, _ = lenient.make_parser(context).parse_args(list(arguments))
    for option in single:
        given = earlier.setdefault(option.name or "", set())
        given.update(found if isinstance(found := values.get(option.name or ""), list) else ())
        if len(given) > 1:
            raise click.UsageError(f"{option.opts[-1]} takes one value here, but was given {len(given)}.")
    if isinstance(command, click.Group) and rest and (inner := command.get_command(context, rest[0])):
        refuse_repeats(inner, rest[1:], earlier)
