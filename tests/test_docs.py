"""The manual names everything that a user can type."""

import re
from pathlib import Path

import click
import pytest

from pgrecall.code.ranking.model import fitted_models
from pgrecall.config import VARIABLES, variable_for
from pgrecall.indexer.commands.root import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(*names):
    return "".join((ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8") for name in names)


def commands(group=cli, prefix="pgrecall"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_flag_is_documented():
    flags = {max(p.opts, key=len) for _, command in commands() for p in command.params if isinstance(p, click.Option)}
    wanted = [*(f"`{name}" for name, _ in commands()), *(f"`{flag}" for flag in flags)]
    manual = "".join(path.read_text(encoding="utf-8") for path in PAGES[1:])
    assert [name for name in wanted if name not in manual] == []


def test_every_setting_is_documented():
    assert [key for key in VARIABLES if f"`{variable_for(key)}`" not in page("settings")] == []


def test_every_ranking_signal_is_documented():
    model = fitted_models()["issue"]
    signals = [*model.files, *model.passages, *model.reread]
    assert [name for name in signals if f"`{name}`" not in page("ranking")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
