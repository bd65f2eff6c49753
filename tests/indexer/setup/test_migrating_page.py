"""The page for newcomers from other tools names only tools, arguments, commands and settings that exist."""

import asyncio
import re
from pathlib import Path

import click

from pgrecall.config import VARIABLES, variable_for
from pgrecall.indexer.commands.root import cli
from pgrecall.server.calls import Calls
from pgrecall.server.tools import build_server

PAGE = (Path(__file__).parents[3] / "docs/migrating.md").read_text(encoding="utf-8")


def test_its_tools_and_their_arguments():
    tools = {tool.name: tool.input_schema["properties"] for tool in asyncio.run(build_server(Calls(None)).list_tools())}
    calls = re.findall(r"`(\w+)\((.*?)\)`", PAGE)
    assert {name for name, _ in calls} <= set(tools) and calls
    given = {
        (name, argument.partition("=")[0]) for name, listed in calls for argument in listed.split(", ") if argument
    }
    assert {(name, argument) for name, argument in given if argument not in tools[name]} == set()


def test_its_commands_and_their_flags():
    lines = re.findall(r"`pgrecall ([^`]+)`", PAGE)
    assert lines
    for line in lines:
        command, words = cli, line.split()
        while words and isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, line
        assert {word for word in words if word[0] == "-"} <= {flag for p in command.params for flag in p.opts}, line


def test_its_settings():
    named = set(re.findall(r"PGRECALL_\w+", PAGE))
    assert named - set(map(variable_for, VARIABLES)) == {"PGRECALL_HOME", "PGRECALL_DEBUG"}
