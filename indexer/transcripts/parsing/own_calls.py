"""Telling a call to pgrecall itself. Its result is text that is indexed already, and its query the best hit for itself.

In doubt a call is kept: an echo costs less than another program's lost output.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from .values import mapping, string, text_of

# Gemini CLI, Qwen Code and Zed may record a tool without its server's name.
_OWN_TOOLS = re.compile(
    r"(?:mcp_+)?(?:search_(?:code|sessions)|get_(?:codebase_map|file_summary|session)|find_symbol|recall"
    r"|list_(?:projects|sessions)|project_context|task_save|decision_(?:record|list)"
    r"|memory_(?:save|search|forget|audit|report|cleanup|score|dashboard))"
)
_SERVER_KEYS = ("server", "server_name", "serverName", "providerIdentifier", "uri")
_DISPLAYED_SERVER = re.compile(r" \((.{1,200}) MCP Server\)")
_SCRIPTED_CALL = re.compile(r"\btools\.(\w+)\((?:\s*\{\s*\"?cmd\"?:\s*([\"'`])((?:(?!\2)[^\\]|\\.)*+))?")

_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*[\"']?(\w+)[\"']?([^\n]*)(?:.*?\n\s*\1(?=\n|\Z)|.*)", re.DOTALL)
_TOKEN = re.compile(
    r"""\#[^\n]*|\\\n|(?P<end>&&|\|\||\$\(|[;&()`\n]|(?P<pipe>\|&?))"""
    r"""|(?P<word>(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|[<>]&|&>|\$(?!\()|[^\s;&|()`$])++)""",
    re.DOTALL,
)
_SHELL = re.compile(r"(?:ba|z|da|fi)?sh|pwsh|powershell|cmd")
_LAUNCHER = re.compile(
    r"uvx?|pipx|poetry|run|tool|env|time|timeout|sudo|exec|nice|nohup|command|python[\d.]*|do|then|else|if|while|[{!]"
    r"|[-\d<>].*|&>.*|\w+=.*",
    re.DOTALL,
)
_TAKES_A_VALUE = re.compile(r"--(?:from|with(?:-\w+)?|spec|package|project|directory|chdir|user|group|extra)|-[Cgu]")
"""Among the launchers' options. Theirs may be a package, a folder or a user that has our name."""
_SUBSTITUTION = re.compile(r"\$\((?!\()|`")
_SILENT = re.compile(r"cd|pushd|popd|export|(?:un)?set|source|echo|printf|sleep|true|exit|for|done|fi|test|[.:}\[]")


def displayed_server(label: Any) -> str:
    """From Gemini CLI's `find_symbol (serena MCP Server)`."""
    return found[1] if (found := _DISPLAYED_SERVER.search(string(label))) else ""


def is_own_call(name: str, arguments: Any, text: str, server: str = "") -> bool:
    """`text` is that of the arguments, and `server` the tool's, where the record has it apart from the name."""
    if "pgrecall" in (name := name.lower()) or "pgrecall" in server.lower():
        return True
    if _OWN_TOOLS.fullmatch(name):
        return not server
    if "pgrecall" not in text:
        return False
    if not isinstance(arguments, dict):
        return "*** Begin Patch" not in text and _is_own_script(text)
    if any(re.match(r"(?:[\w-]*-)?pgrecall\b", string(arguments.get(key))) for key in _SERVER_KEYS):
        return True
    listed = arguments.get("commands")
    commands = [arguments.get("command"), arguments.get("cmd"), *(listed if isinstance(listed, list) else [listed])]
    return runs_only_pgrecall("\n".join(map(_command_line, commands)))


def _is_own_script(text: str) -> bool:
    """Codex can call several tools from JavaScript."""
    if not (calls := _SCRIPTED_CALL.findall(text)):
        return runs_only_pgrecall(text)
    return all("pgrecall" in tool or runs_only_pgrecall(command.replace("\\n", "\n")) for tool, _, command in calls)


def _command_line(command: Any) -> str:
    words = list(mapping(command).values()) or command
    return shlex.join(text_of(words).split("\n", 2)) if isinstance(words, list) else string(command)


def runs_only_pgrecall(script: str) -> bool:
    """Whether all that it prints is pgrecall's, though perhaps through a filter such as `head`."""
    return "pgrecall" in script and set(_printers(script)) == {"pgrecall"}


def _printers(script: str, depth: int = 3) -> Iterator[str]:
    """For each pipeline, the program whose output it gives."""
    for pipeline in _pipelines(script):
        programs = [program for words in pipeline for program in _programs(words, depth)]
        is_filtered = len(pipeline) > 1 and "pgrecall" in programs and "xargs" not in programs
        yield from ["pgrecall"] if is_filtered else programs


def _pipelines(script: str) -> list[list[list[str]]]:
    """Each as the words of its commands. `shlex` would take a quoted `;` for a bare one."""
    pipelines: list[list[list[str]]] = [[[]]]
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", script)):
        if token["word"]:
            pipelines[-1][-1].append(token["word"].strip("'\""))
        elif token["pipe"]:
            pipelines[-1].append([])
        elif token["end"] and pipelines[-1][-1]:
            pipelines.append([[]])
    return pipelines


def _programs(words: list[str], depth: int) -> list[str]:
    for position, word in enumerate(words):
        if position and _TAKES_A_VALUE.fullmatch(words[position - 1]):
            continue
        program = word if "=" in word or ">" in word else re.split(r"[/\\]", word)[-1].removesuffix(".exe")
        if _SHELL.fullmatch(program) and depth:
            script = " ".join(word for word in words[position + 1 :] if not re.fullmatch(r"-\w+|/[cC]", word))
            return list(_printers(script, depth - 1))
        if not _LAUNCHER.fullmatch(program):
            is_silent = _SILENT.fullmatch(program) and not any(map(_SUBSTITUTION.search, words[position:]))
            return [] if is_silent else [program.removesuffix(".indexer")]
    return []
