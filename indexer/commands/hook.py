"""`hook`. In the form that `init` installs, `cli.main` runs a hook without coming here."""

import click

from ..agent_hooks import ANSWERS, run_hook
from .asking import given_env_file


@click.group()
def hook() -> None:
    """What an agent's hooks run. `init` installs them."""


def _declare(name: str) -> None:
    # A usage error would exit 2, which a client may take as an order to block.
    lenient = {"ignore_unknown_options": True, "allow_extra_args": True}

    @hook.command(name, help=ANSWERS[name].__doc__, context_settings=lenient)
    @click.option("--plugin", is_flag=True, help="Say nothing if `init` has installed this hook too.")
    def command(plugin: bool) -> None:
        run_hook(name, plugin, given_env_file())


for _name in ANSWERS:
    _declare(_name)

COMMANDS = (hook,)
