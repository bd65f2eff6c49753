"""The agents whose history is read, finding their sources, and the command that resumes a session."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pgrecall.base.setting_values import AgentSettings
from pgrecall.base.text import is_plain, shell_word
from pgrecall.config import Settings

from . import locations
from .locations import Machine
from .records import ReadSession
from .sources import Source, Store, list_sources


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    stores: Callable[[Machine], Iterator[Store]]
    resume: str | None = None
    """A command, in which `{}` is the session's id."""
    aliases: tuple[str, ...] = ()
    """What else people and the ACP registry call it."""


AGENTS = (
    Agent(
        "claude-code",
        "Claude Code",
        locations.claude_code,
        "claude --resume {}",
        ("claude", "claude-acp", "claude-code-acp"),
    ),
    Agent("codex", "Codex CLI", locations.codex, "codex resume {}", ("codex-cli", "codex-acp")),
    Agent("goose", "Goose", locations.goose, "goose session --resume --session-id {}"),
    Agent("cursor", "Cursor", locations.cursor, "cursor-agent --resume {}", ("cursor-agent",)),
    Agent("cline", "Cline", locations.cline, "cline --id {}"),
    Agent("roo-code", "Roo Code", locations.roo_code, None, ("roo", "roo-cline")),
    Agent("kilo-code", "Kilo Code", locations.kilo_code, "kilo --session {}", ("kilo", "kilocode")),
    Agent("zed", "Zed", locations.zed),
    Agent("gemini-cli", "Gemini CLI", locations.gemini_cli, "gemini --resume {}", ("gemini",)),
    Agent("qwen-code", "Qwen Code", locations.qwen_code, "qwen --resume {}", ("qwen",)),
    Agent("continue", "Continue", locations.continue_dev),
    Agent("aider", "Aider", locations.aider, "aider --restore-chat-history"),
    Agent("opencode", "OpenCode", locations.opencode, "opencode --session {}"),
    Agent(
        "copilot-cli",
        "Copilot CLI",
        locations.copilot_cli,
        "copilot --resume={}",
        ("copilot", "github-copilot", "github-copilot-cli"),
    ),
)
_BY_NAME = {name: agent for agent in AGENTS for name in (agent.name, *agent.aliases)}


@dataclass(frozen=True)
class FoundAgent:
    """An agent that has left something on this machine. With stores but no sessions, it deserves a warning."""

    name: str
    title: str
    backend: Literal["native", "acp"]
    stores: tuple[str, ...]
    """The folders that exist, or an ACP agent's program."""
    sources: tuple[Source, ...]


def canonical_name(name: str) -> str:
    """For `Claude Code`, `claude_code` or `claude`, `claude-code`. A name that has no reader stays as it is."""
    agent = _BY_NAME.get(re.sub(r"[ _]+", "-", name.strip().lower()))
    return agent.name if agent else name


def options_of(settings: Settings) -> dict[str, AgentSettings]:
    """For the agents that the user has named, by their canonical names."""
    options = {canonical_name(given.name): given for given in settings.agents}
    return options | {name: AgentSettings(name, enabled=False) for name in map(canonical_name, settings.exclude_agents)}


def discover(
    settings: Settings, folders: Iterable[Path | str] = (), machine: Machine | None = None
) -> list[FoundAgent]:
    """Every agent with a reader that is present and not turned off. No transcript is opened.

    `folders` are indexed projects and the folders of stored sessions, where Aider's history may be.
    """
    options = options_of(settings)
    roots = (*settings.project_roots, *(root for given in settings.agents for root in given.project_roots))
    machine = replace(
        machine or Machine(), folders=tuple(dict.fromkeys(map(str, folders))), project_roots=tuple(map(str, roots))
    )
    found = []
    for agent in AGENTS:
        given = options.get(agent.name, AgentSettings(agent.name))
        if given.enabled is not False and given.backend != "acp" and (native := _find(agent, machine)):
            found.append(native)
    return found


def _find(agent: Agent, machine: Machine) -> FoundAgent | None:
    stores = [store for store in agent.stores(machine) if os.path.isdir(store.root)]
    if not stores:
        return None
    sources = list_sources(agent.name, stores, (*machine.folders, *machine.project_roots))
    return FoundAgent(agent.name, agent.title, "native", tuple(dict.fromkeys(s.root for s in stores)), tuple(sources))


def resume_command(session: ReadSession, platform: str = sys.platform) -> str | None:
    """Safe to paste into a POSIX shell, or into PowerShell on Windows. A subagent is resumed through its parent."""
    agent = _BY_NAME.get(session.agent)
    wanted = session.parent_id if session.is_subagent else session.id
    # An id that needs quoting, or looks like an option, is none that an agent made.
    if not (agent and agent.resume and session.resumable and wanted and re.fullmatch(r"\w[\w.:-]*", wanted, re.ASCII)):
        return None
    command = agent.resume.format(wanted)
    if not session.folder or not is_plain(session.folder) or session.folder.startswith("-"):
        return command
    if platform == "win32":
        # PowerShell takes curly quotes for straight ones.
        folder = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", session.folder)
        return f"Set-Location -LiteralPath '{folder}'; {command}"
    return f"cd {shell_word(session.folder)} && {command}"
