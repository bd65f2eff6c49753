"""The MCP clients that `init` can register the server with, and where each keeps its servers and instructions."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..transcripts.locations import Machine
from .edits import files
from .edits.editing import fill, read_slot
from .edits.slots import Passage, Registration
from .launch import PASSED_ON, Launch

NAME = "pgrecall"
_REPLACED = ("command", "args", "env", "url", "httpUrl", "headers")
_SHARED_INSTRUCTIONS = "AGENTS.md"
PARAGRAPH_SLOT = Passage("pgrecall:instructions")
PARAGRAPH = """\
## pgrecall

If the pgrecall tools are available: find code with `search_code` or `find_symbol` before you grep or read whole files.
Before you work something out again, try `memory_search`, and `search_sessions` for earlier conversations. Save
corrections, traps and conventions with `memory_save`, and choices with `decision_record`. Pass `cwd` if a reply names
another folder than the one you work in."""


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
    variables: Mapping[str, str] = field(default_factory=dict)
    instructions: str | None = "AGENTS.md"
    """The file of a repository that it reads at the start of a conversation."""

    def config(self, machine: Machine | None = None) -> Path:
        machine = machine or Machine()
        return Path(self.folder(machine), self.file) if isinstance(self.file, str) else Path(self.file(machine))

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
        theirs = given if isinstance(given := found.get("env"), dict) else {}
        variables = {name: value for name, value in theirs.items() if name not in PASSED_ON}
        variables = {**self.variables, **variables, **launch.variables}
        wanted = {name: value for name, value in found.items() if name not in _REPLACED}
        wanted |= {**self.fields, "command": launch.program, "args": launch.arguments}
        wanted |= {"env": variables} if variables or "env" in found else {}
        return fill(self.config(), {self.slot: wanted}, dry_run)


_STDIO = {"type": "stdio"}
CLAUDE_CODE = Client(
    "claude-code",
    "Claude Code",
    lambda machine: machine.variable("CLAUDE_CONFIG_DIR") or machine.home(".claude"),
    lambda machine: machine.variable("CLAUDE_CONFIG_DIR", ".claude.json") or machine.home(".claude.json"),
    fields=_STDIO,
    instructions="CLAUDE.md",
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
        instructions=None,
    ),
    Client(
        "codex",
        "Codex",
        lambda machine: machine.variable("CODEX_HOME") or machine.home(".codex"),
        "config.toml",
        "toml",
        "mcp_servers",
    ),
    Client(
        "gemini-cli",
        "Gemini CLI",
        lambda machine: machine.variable("GEMINI_CLI_HOME", ".gemini") or machine.home(".gemini"),
        "settings.json",
        instructions="GEMINI.md",
    ),
    Client(
        "vscode", "VS Code", lambda machine: machine.app_data("Code", "User"), "mcp.json", "jsonc", "servers", _STDIO
    ),
)
_ALIASES = {"claude": "claude-code", "codex-cli": "codex", "gemini": "gemini-cli", "vs-code": "vscode"}


def client_named(name: str) -> Client | None:
    name = "-".join(name.lower().replace("_", " ").split())
    return next((client for client in CLIENTS if client.name == _ALIASES.get(name, name)), None)


def instruction_files(root: Path, clients: Iterable[Client]) -> list[Path]:
    """Each client's own file, unless the repository keeps its instructions in AGENTS.md."""
    chosen = {}
    for name in filter(None, (client.instructions for client in clients)):
        own = files.read(_inside(root, name))
        defers = own is None or re.search(rb"@(\./)?AGENTS\.md", own)
        path = _inside(root, _SHARED_INSTRUCTIONS if defers and os.path.exists(root / _SHARED_INSTRUCTIONS) else name)
        chosen[os.path.realpath(path)] = path
    return list(chosen.values())


def _inside(root: Path, name: str) -> Path:
    """A repository is untrusted, and a link of its making could lead to any of the user's files."""
    target = Path(os.path.realpath(root / name))
    if not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
        raise files.LeftAlone(f"{root / name} links to {target}, outside the repository's files. Edit it by hand.")
    return root / name
