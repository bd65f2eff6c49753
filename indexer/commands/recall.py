"""`recall` and `why`."""

from typing import Any

import click

from pgrecall.ops import requests

from .asking import run, text_of
from .options import json_option, max_tokens_option, project_option, tokens_option


@click.command()
@click.argument("text", nargs=-1, required=True)
@project_option
@max_tokens_option(help="The size of the reply. Default: 600.")
@json_option
def recall(text: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Show what was saved, said or committed that bears on a task. A TEXT of - reads stdin."""
    run(requests.Recall(text_of(text, 1 << 15), **given), as_json)


@click.command()
@click.argument("target")
@project_option
@tokens_option
@json_option
def why(as_json: bool, **given: Any) -> None:
    """Show the memories, conversations and commits that explain a file, a name, PATH:name or PATH:LINE."""
    run(requests.Explain(**given), as_json)


COMMANDS = (recall, why)
