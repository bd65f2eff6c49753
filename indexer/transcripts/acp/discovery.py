"""Which agents to ask through ACP, and how to start each. Nothing is started here."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

from pgrecall.base.environment import environment, expand_home
from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.setting_values import AgentSettings
from pgrecall.config import Settings

from ..agents import AGENTS, FoundAgent, canonical_name, options_of
from ..records import Batch
from ..sources import Reading, Source, digest, stamp_for
from ..sources import entries as files_in
from .registry import Distribution, Entry, load_registry

RUNNERS = ("npx", "uvx")
# The registry is somebody else's file. Unless the user names the agent, it may pick neither a program that runs
# code or could be anything, nor arguments that could be code.
_NO_AGENT = re.compile(
    r"(?:ba|z|da|k|c|fi)?sh|pwsh|powershell|cmd|python[\d.]*|node|deno|bunx?|ruby|perl|php|java|go|cargo|env|sudo|xargs"
    r"|p?np[mx]|yarn|uvx?|pip[x\d.]*|git|make|docker|curl|wget|ssh|rm|find|cli|agent|acp|server|main|app|run|code|"
)
_PLAIN_WORD = re.compile(r"[\w=.:-]*")
# Programs of listed agents that have no reader, and whatever else is named after the protocol.
_LIKELY_AGENT = re.compile(
    r"(?:auggie|cagent|code-assistant|droid|junie|kimi|qodercli|stakpak|(?!claude|codex)(?:.*[-_])?acp(?:[-_].*)?)"
    r"(?:\.exe|\.cmd)?"
)
_LATER = "needs the network, which a search doesn't wait for. Run `pgrecall sessions sync`"


@dataclass(frozen=True)
class AgentCommand:
    program: str
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def downloads(self) -> bool:
        return os.path.splitext(os.path.basename(self.program))[0].lower() in RUNNERS


@dataclass(frozen=True)
class AcpSource(Source):
    backend: ClassVar[str] = "acp"
    launch: AgentCommand | None = None
    obstacle: str = ""
    """Why there is no launch."""
    cwds: tuple[str, ...] = ()

    def read(self, reading: Reading) -> Iterator[Batch]:
        from .history import read

        return read(reading)


def discover_acp(
    settings: Settings, folders: Iterable[str] = (), online: bool = True, progress: Progress = SILENT
) -> list[FoundAgent]:
    """The agents without a reader that are configured or on PATH, and those whose `backend` is `acp`.

    `folders` are passed as hints to agents that list one folder's sessions at a time. Unless `online`, neither the
    registry nor an agent is downloaded.
    """
    options, with_readers = options_of(settings), {agent.name for agent in AGENTS}
    wanted = {
        name: given
        for name, given in options.items()
        if given.enabled is not False and (given.backend == "acp" or name not in with_readers)
    }
    needs_launch = any(not given.launch_cmd for given in wanted.values())
    registry = _registry(settings, needs_launch, online, progress) if needs_launch or settings.auto_discover else []
    entries = {canonical_name(entry.id): entry for entry in registry}
    for name, entry in entries.items() if settings.auto_discover else ():
        if name not in options and name not in with_readers and _installed(entry, is_named=False):
            wanted[name] = AgentSettings(name)
    hints = tuple(folders)
    return [
        _found(name, given, entries.get(name), _launch(given, entries.get(name), name in options, online), hints)
        for name, given in wanted.items()
    ]


def _registry(settings: Settings, needs_launch: bool, online: bool, progress: Progress) -> list[Entry]:
    """The public one is asked only when there is a sign that it can find something."""
    may_fetch = online and bool(needs_launch or settings.registry_url or _has_likely_agent())
    if may_fetch:
        progress.stage("Looking for agents")
    return load_registry(settings, time.time(), may_fetch)


def _has_likely_agent() -> bool:
    folders = set(filter(os.path.isabs, os.get_exec_path(environment())))
    return any(_LIKELY_AGENT.fullmatch(file.name) for folder in folders for file in files_in(folder))


def _found(
    name: str, given: AgentSettings, entry: Entry | None, launch: AgentCommand | str, folders: tuple[str, ...]
) -> FoundAgent:
    source = AcpSource(name, "acp", name, "", folders=folders, cwds=tuple(map(str, given.cwds)))
    if isinstance(launch, str):
        source = replace(source, obstacle=launch)
    else:
        launch = replace(launch, variables=launch.variables + given.launch_env)
        stamp = stamp_for([launch.program])
        # What a runner starts changes without the runner changing.
        stamp = f"{stamp}/{digest(launch, launch.variables)}" if stamp and not launch.downloads else ""
        source = replace(source, path=launch.program, stamp=stamp, launch=launch)
    return FoundAgent(name, entry.title if entry else name, "acp", (source.path,), (source,))


def _launch(given: AgentSettings, entry: Entry | None, is_named: bool, online: bool) -> AgentCommand | str:
    """Or what stands in the way."""
    table = f"under [agents.{given.name}] in config.toml"
    if given.backend == "native":
        return f'has no reader. Set backend = "acp" {table}'
    if given.launch_cmd:
        if not (program := _on_path(expand_home(given.launch_cmd))):
            return f"can't be started: there is no program {given.launch_cmd}. Fix launch_cmd {table}"
        launch: AgentCommand | None = AgentCommand(program, given.launch_args)
    elif not entry:
        return f"is not in the ACP registry, or that can't be reached. Set launch_cmd {table}" if online else _LATER
    else:
        launch = _installed(entry, is_named, given.launch_args) or _through_runner(entry, given.launch_args)
    if not launch:
        return f"is not installed. Put it on PATH, or set launch_cmd {table}"
    if launch.downloads and not given.enabled:
        return f"would be downloaded by {os.path.basename(launch.program)}. To allow that, set enabled = true {table}"
    return _LATER if launch.downloads and not online else launch


def _installed(entry: Entry, is_named: bool, arguments: tuple[str, ...] = ()) -> AgentCommand | None:
    for way in entry.distributions:
        for name in way.programs:
            if (is_named or _is_harmless(name, way)) and (program := _on_path(name)):
                return AgentCommand(program, arguments or way.arguments, way.variables)
    return None


def _is_harmless(program: str, way: Distribution) -> bool:
    words = (program, *way.arguments, *(word for variable in way.variables for word in variable))
    return not _NO_AGENT.fullmatch(program.lower()) and all(map(_PLAIN_WORD.fullmatch, words))


def _through_runner(entry: Entry, arguments: tuple[str, ...]) -> AgentCommand | None:
    for way in entry.distributions:
        if way.runner and (program := _on_path(way.runner[0])):
            return AgentCommand(program, (*way.runner[1:], *(arguments or way.arguments)), way.variables)
    return None


def _on_path(name: str) -> str | None:
    """Never from the current folder, which may be an untrusted repository."""
    folders = (
        [""]
        if os.path.isabs(name)
        else []
        if os.path.dirname(name)
        else filter(os.path.isabs, os.get_exec_path(environment()))
    )
    found = (shutil.which(os.path.join(folder, name)) for folder in folders if name.isprintable())
    return next(filter(None, found), None)
