"""What a tool call says about files, and whether it is a call to pgrecall itself."""

import ntpath
import posixpath
import re
from functools import lru_cache
from typing import Any

from ..records import Touch
from .values import local_path, mapping, string, text_of

_CHANGES = re.compile(
    r"edit|write|replace|patch|diff$|insert|reapply|(?:create|delete|move|save).*(?:file|path)|^create$"
)
_READS = re.compile(r"read|view|open_?file")
_PATH_KEYS = frozenset(
    "path paths file files file_path file_paths filePath filepath filename target_file targetFile absolute_path "  # noqa: SIM905
    "notebook_path target_notebook relativeWorkspacePath relative_workspace_path source_path destination_path".split()
)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")

# Gemini CLI, Qwen Code and Zed record a tool without its server's name.
_OWN_TOOLS = re.compile(
    r".*pgrecall.*|(?:.*[_./-])?(?:search_sessions|get_codebase_map|get_file_summary)|search_code|find_symbol|recall"
    r"|list_projects|list_sessions|get_session|project_context|task_save|decision_(?:record|list)"
    r"|memory_(?:save|search|forget|audit|report|cleanup|score|dashboard)"
)
_SERVER_KEYS = ("server", "server_name", "serverName", "providerIdentifier", "uri")
_COMMAND_KEYS = ("command", "commands", "cmd")
_LAUNCHERS = frozenset({"uv", "uvx", "pipx", "poetry", "run", "tool", "env", "time", "timeout", "sudo", "exec", "nice"})
_SHELL_OR_PYTHON = re.compile(r"(?:ba|z|da|fi)?sh|pwsh|powershell|cmd|python[\d.]*|do|then")


@lru_cache(maxsize=1024)
def _effect(name: str) -> bool | None:
    """True for a tool that changes the files it names, False for one that reads them."""
    name = name.lower().rpartition("__")[2]
    return True if _CHANGES.search(name) else False if _READS.search(name) else None


def touches(name: str, arguments: Any, text: str, folder: str) -> tuple[Touch, ...]:
    """`text` is that of the arguments. A patch counts in any tool, since it is often piped through a shell."""
    changed = _effect(name)
    if "*** Begin Patch" in text and (patched := _PATCHED.findall(text)):
        paths, changed = patched, True
    elif changed is None:
        return ()
    else:
        paths = _paths_in(arguments)
        changed = changed and mapping(arguments).get("command") != "view"
    return tuple([touch(path, changed, folder) for path in dict.fromkeys(paths) if len(path) < 1024 and path.strip()])


def _paths_in(arguments: Any, nested: bool = False) -> list[str]:
    paths = []
    for key, value in mapping(arguments).items():
        if key in _PATH_KEYS:
            for item in value if isinstance(value, list) else (value,):
                paths += [item] if isinstance(item, str) else [] if nested else _paths_in(item, nested=True)
    return paths


@lru_cache(maxsize=4096)
def touch(path: str, changed: bool, folder: str) -> Touch:
    path = path.replace("\0", "").strip()
    path = local_path(path) if "://" in path else path
    style = ntpath if _WINDOWS_ROOT.match(folder) or _WINDOWS_ROOT.match(path) else posixpath
    return Touch(style.normpath(style.join(folder, path)).replace("\0", ""), changed)


@lru_cache(maxsize=1024)
def _is_own_tool(name: str) -> bool:
    return bool(_OWN_TOOLS.fullmatch(name.lower()[:200]))


def is_own_call(name: str, arguments: Any, text: str) -> bool:
    """Its result is text that is indexed already, and its query would be the best hit for itself."""
    if _is_own_tool(name):
        return True
    if "pgrecall" not in text:
        return False
    if not isinstance(arguments, dict):
        # Codex can call tools from a script.
        return "*** Begin Patch" not in text and ("tools.mcp__pgrecall" in text or runs_pgrecall(text))
    if any(re.match(r"(?:[\w-]*-)?pgrecall\b", string(arguments.get(key))) for key in _SERVER_KEYS):
        return True
    commands = [arguments[key] for key in _COMMAND_KEYS if key in arguments]
    return any(runs_pgrecall(text_of(command)) for command in commands)


def runs_pgrecall(script: str) -> bool:
    """Whether it is the program of any command there, and not just a folder or a word to search for."""
    script = script.partition("<<")[0]  # a here-document is data
    for command in re.split(r"[;&|(\n]|\bcmd\"?:", script) if "pgrecall" in script else ():
        for word in command.split():
            program = re.split(r"[/\\]", word.strip("'\""))[-1].removesuffix(".exe")
            if program in ("pgrecall", "pgrecall.indexer") and "=" not in word:
                return True
            is_option = word[0] == "-" or word[0].isdigit() or "=" in word
            if not (is_option or program in _LAUNCHERS or _SHELL_OR_PYTHON.fullmatch(program)):
                break
    return False
