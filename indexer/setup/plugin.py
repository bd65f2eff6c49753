"""The plugin gives the same server and hooks as `init`. Where `init` has put one, the plugin's own stands down.

A hook asks this at each event, so it reads the client's files as they are, with none of the machinery that edits them.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pgrecall.base.environment import environment, expand_home

from .launch import SERVER, Launch


class Hook(NamedTuple):
    command: str
    """What follows `pgrecall hook`."""
    matcher: str | None = None


HOOKS = {
    "SessionStart": Hook("session-start"),
    "UserPromptSubmit": Hook("prompt"),
    # Not PreToolUse, whose text the model reads no sooner.
    "PostToolUse": Hook("tool", "Read|Edit|MultiEdit|Write|NotebookEdit"),
    "PostToolUseFailure": Hook("tool", "Bash|PowerShell"),
    "SubagentStart": Hook("subagent-start"),
}
"""By Claude Code's event."""


def has_hook(command: str, event: str, folder: Path) -> bool:
    project = Path(environment().get("CLAUDE_PROJECT_DIR") or folder, ".claude")
    own = Path(environment().get("CLAUDE_CONFIG_DIR") or expand_home("~/.claude"))
    events = [event] if event in HOOKS else [name for name, hook in HOOKS.items() if hook.command == command]
    for file in (own / "settings.json", project / "settings.json", project / "settings.local.json"):
        with suppress(TypeError, AttributeError, KeyError):
            hooks = _read(file)["hooks"]
            lines = [each.get("command", "") for name in events for group in hooks[name] for each in group["hooks"]]
            if any(_starts(Launch.of_shell(line, "hook", command)) for line in lines):
                return True
    return False


def has_server(folder: Path) -> bool:
    return any(_starts(launch) and launch.runs(SERVER) for launch in _servers(folder) if launch)


def _servers(folder: Path) -> Iterator[Launch | None]:
    """Of the user's and the local scope. One in a project's own file may never have been approved."""
    config = _read(Path(environment().get("CLAUDE_CONFIG_DIR") or expand_home("~"), ".claude.json"))
    with suppress(TypeError, AttributeError):
        for scope in (config, config.get("projects", {}).get(folder.as_posix(), {})):
            yield from map(Launch.of_entry, scope.get("mcpServers", {}).values())


def _starts(launch: Launch | None) -> bool:
    return launch is not None and launch.fault() is None


def _read(file: Path) -> Any:
    with suppress(OSError, ValueError, RecursionError):
        if file.is_file():
            return json.loads(file.read_bytes())
    return {}
