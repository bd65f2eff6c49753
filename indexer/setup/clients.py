"""The MCP clients that `init` can register the server with, and where each keeps its servers and hooks."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..transcripts.locations import Machine
from . import instructions
from .edits.editing import fill, read_slot
from .edits.slots import GeminiHook, Registration, SessionHook, Slot, Value
from .launch import PASSED_ON, Launch
from .plugin import HOOKS

NAME = "pgrecall"
_REPLACED = ("command", "args", "env", "environment", "url", "httpUrl", "headers")


@dataclass(frozen=True)
class Hooks:
    file: str
    """In the client's folder."""
    start: SessionHook
    recall: tuple[SessionHook, ...]


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    folder: Callable[[Machine], str]
    """It exists once the client has been used."""
    file: str | Callable[[Machine], str]
    syntax: str = "json"
    servers: str = "mcpServers"
    fields: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Fields that the user may set otherwise."""
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, object] = field(default_factory=dict)
    """Of the whole client, at the top of its file. Each is set only if the user has not."""
    lists_command: bool = False
    """OpenCode's form: `command` holds the arguments too, and the variables are under `environment`."""
    reads: Callable[[Path, Path], str] | None = instructions.for_most
    """From a repository and the client's folder, the file there that it reads at the start of a conversation."""
    hooks: Hooks | None = None

    def config(self, machine: Machine | None = None) -> Path:
        machine = machine or Machine()
        return Path(self.folder(machine), self.file) if isinstance(self.file, str) else Path(self.file(machine))

    @property
    def hooks_file(self) -> Path:
        assert self.hooks
        return Path(self.folder(Machine()), self.hooks.file)

    @property
    def is_present(self) -> bool:
        return os.path.isdir(self.folder(Machine())) or os.path.exists(self.config())

    @property
    def slot(self) -> Registration:
        return Registration(self.syntax, (self.servers, NAME))

    def registration(self) -> Any:
        return read_slot(self.config(), self.slot)

    def register(self, launch: Launch, dry_run: bool) -> bool:
        """Whether that changes anything. The user's own options and variables in an existing entry stay."""
        found = entry if isinstance(entry := self.registration(), dict) else {}
        env = "environment" if self.lists_command else "env"
        theirs = given if isinstance(given := found.get(env), dict) else {}
        variables = {name: value for name, value in theirs.items() if name not in PASSED_ON}
        variables = {**self.variables, **variables, **launch.variables}
        wanted = {name: value for name, value in found.items() if name not in _REPLACED}
        wanted = {**self.defaults, **wanted, **self.fields}
        if self.lists_command:
            wanted["command"] = [launch.program, *launch.arguments]
        else:
            wanted |= {"command": launch.program, "args": launch.arguments}
        wanted |= {env: variables} if variables or env in found else {}
        options: dict[Slot, object] = {Value(self.syntax, (name,)): value for name, value in self.options.items()}
        unset = {slot: value for slot, value in options.items() if read_slot(self.config(), slot) is None}
        return fill(self.config(), unset | {self.slot: wanted}, dry_run)


def _hooks(file: str, start: str, *recall: str, kind: type[SessionHook] = SessionHook) -> Hooks:
    return Hooks(file, kind("json", ("hooks", start)), tuple(kind("json", ("hooks", event)) for event in recall))


def _opencode_folder(machine: Machine) -> str:
    """On macOS too."""
    return machine.variable("XDG_CONFIG_HOME", "opencode") or machine.home(".config", "opencode")


def _opencode_file(machine: Machine) -> str:
    """It merges the two."""
    paths = [os.path.join(_opencode_folder(machine), name) for name in ("opencode.json", "opencode.jsonc")]
    return next(filter(os.path.exists, paths), paths[0])


_STDIO = {"type": "stdio"}
CLAUDE_CODE = Client(
    "claude-code",
    "Claude Code",
    lambda machine: machine.variable("CLAUDE_CONFIG_DIR") or machine.home(".claude"),
    lambda machine: machine.variable("CLAUDE_CONFIG_DIR", ".claude.json") or machine.home(".claude.json"),
    fields=_STDIO,
    reads=instructions.for_claude,
    hooks=_hooks("settings.json", *HOOKS),
)
CODEX = Client(
    "codex",
    "Codex",
    lambda machine: machine.variable("CODEX_HOME") or machine.home(".codex"),
    "config.toml",
    "toml",
    "mcp_servers",
    # After its usual second, the first turn goes without our tools. With `required`, our fault would stop Codex.
    options={"mcp_optional_startup_grace_ms": 10_000},
    reads=instructions.for_codex,
    hooks=_hooks("hooks.json", "SessionStart", "UserPromptSubmit"),
)
CLIENTS = (
    CLAUDE_CODE,
    Client(
        "cursor",
        "Cursor",
        lambda machine: machine.home(".cursor"),
        "mcp.json",
        "jsonc",
        # Cursor fills this in, which tells the server its project wherever it was started.
        variables={"CLAUDE_PROJECT_DIR": "${workspaceFolder}"},
    ),
    Client(
        "claude-desktop",
        "Claude Desktop",
        lambda machine: machine.app_data("Claude"),
        "claude_desktop_config.json",
        reads=None,
    ),
    CODEX,
    Client(
        "gemini-cli",
        "Gemini CLI",
        lambda machine: machine.variable("GEMINI_CLI_HOME", ".gemini") or machine.home(".gemini"),
        "settings.json",
        reads=instructions.for_gemini,
        hooks=_hooks("settings.json", *GeminiHook.EVENTS, kind=GeminiHook),
    ),
    Client(
        "opencode",
        "OpenCode",
        _opencode_folder,
        _opencode_file,
        "jsonc",
        "mcp",
        {"type": "local"},
        lists_command=True,
        reads=instructions.for_opencode,
    ),
    Client(
        "vscode",
        "VS Code",
        lambda machine: machine.app_data("Code", "User"),
        "mcp.json",
        "jsonc",
        "servers",
        _STDIO,
        defaults={"cwd": "${workspaceFolder}"},  # or it starts in the home folder
    ),
)
_ALIASES = {"claude": "claude-code", "codex-cli": "codex", "gemini": "gemini-cli", "vs-code": "vscode"}
TRUST_IN_CODEX = "Start Codex, and trust pgrecall's hooks under `/hooks`."


def client_named(name: str) -> Client | None:
    name = "-".join(name.lower().replace("_", " ").split())
    return next((client for client in CLIENTS if client.name == _ALIASES.get(name, name)), None)


def instruction_files(root: Path, clients: Iterable[Client]) -> list[Path]:
    names = [client.reads(root, Path(client.folder(Machine()))) for client in clients if client.reads]
    paths = [instructions.inside(root, name) for name in names]
    return list({os.path.realpath(path): path for path in paths}.values())
