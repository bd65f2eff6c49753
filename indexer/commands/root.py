"""The group of all commands, whose modules are imported only when they are named."""

import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import click

from pgrecall import __version__
from pgrecall.base.environment import acting_for
from pgrecall.base.progress import Progress
from pgrecall.ops.requests import Answer, Call

from ..service.protocol import CommandLine
from ..service.wire import Declined
from .asking import Client
from .options import json_option, refuse_repeats
from .output import echo, print_json

MODULES = {
    "audit": ("audit",),
    "code": ("search", "symbol", "summary", "map", "list", "status"),
    "db": ("db",),
    "doctor": ("doctor",),
    "hook": ("hook",),
    "hooks": ("hooks",),
    "index": ("index", "remove", "project"),
    "memory": ("memory", "context"),
    "plans": ("task", "decision"),
    "recall": ("recall", "why"),
    "reflect": ("reflect",),
    "sessions": ("sessions",),
    "setup": ("init", "uninstall", "upgrade", "completion"),
}
"""Each module here, and the names of its COMMANDS."""
_loading = threading.Lock()


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *(name for names in MODULES.values() for name in names)})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            refuse_repeats(self, args, {})
        return super().parse_args(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name all are loaded, so that the error can suggest one.
        modules = [module for module, names in MODULES.items() if cmd_name in names] or MODULES
        with _loading:
            for module in () if cmd_name in self.commands else modules:
                for command in import_module(f"{__package__}.{module}").COMMANDS:
                    self.add_command(_completed(command))
        return self.commands.get(cmd_name)


def _give_to_root(context: click.Context, _option: click.Parameter, file: Path | None) -> None:
    if file:
        context.find_root().params["env_file"] = file


_ENV_FILE = click.Option(
    ["--env-file"], type=click.Path(path_type=Path), hidden=True, expose_value=False, callback=_give_to_root
)


def _completed(command: click.Command) -> click.Command:
    """With --env-file, and its whole first sentence for its group's help, which would cut it at the terminal's edge."""
    command.short_help = command.get_short_help_str(limit=200)
    if _ENV_FILE not in command.params:
        command.params.append(_ENV_FILE)
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        _completed(subcommand)
    return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--env-file", type=click.Path(path_type=Path), help="Read settings from this file too.")
@click.version_option(__version__, message="pgrecall %(version)s")
def cli(env_file: Path | None) -> None:
    """Code search, memory and past transcripts for coding agents, on Postgres and pgvector."""


@cli.command()
@json_option
def version(as_json: bool) -> None:
    """Print the version."""
    print_json({"version": __version__}) if as_json else echo(f"pgrecall {__version__}")


def parse_for(call: Call, progress: Progress, carry_out: Callable[[Call, Progress], Answer]) -> Answer:
    """In the service, for a client of `forwarding`. Help and usage errors are left for that to print."""
    assert isinstance(call.request, CommandLine)
    client = Client(call.cwd, call.request.stdin, progress, carry_out)
    try:
        with (
            acting_for(call.environ, call.cwd),
            cli.make_context("pgrecall", [*call.request.arguments], obj=client, help_option_names=[]) as context,
        ):
            cli.invoke(context)
    except click.ClickException:
        raise Declined from None
    assert client.shown
    return client.shown
