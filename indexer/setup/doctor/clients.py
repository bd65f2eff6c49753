"""`doctor`'s checks of what `init` and `hooks install` set up. They start nothing that those files name."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pgrecall.base.text import plural
from pgrecall.projects import git

from .. import claude_settings
from ..clients import CLAUDE_CODE, CLIENTS, CODEX, NAME, TRUST_IN_CODEX, Client, Hooks
from ..edits.editing import read_slot
from ..edits.files import LeftAlone, read, unpack
from ..edits.ledger import read_ledger
from ..edits.slots import Registration, Value
from ..git_hooks import GitHooks
from ..launch import COMMAND, Launch, variables_in_force
from ..steps import Finding, Status, attempt, from_message


@dataclass(frozen=True)
class ClientChecks:
    folder: Path
    env_file: Path | None
    _mentioned: set[tuple[str | None, str | None]] = field(default_factory=set)
    """Other settings that have been warned of."""

    def run(self) -> Iterator[Finding]:
        found = [each for client in CLIENTS for each in attempt(client.name, partial(self._registrations, client))]
        yield from found
        if all(finding.status == "skipped" for finding in found):
            fix = found[0].fix if found else "Run `pgrecall init`, with --client for another client than Claude Code."
            yield Finding("clients", "failed" if found else "warning", "No client has the pgrecall server.", fix)
        claude_has_it = any(each.name == CLAUDE_CODE.name and each.status != "skipped" for each in found)
        if claude_has_it or _was_edited(claude_settings.settings_file()):
            yield from attempt("permissions", self._permissions)
            yield from self._hooks(CLAUDE_CODE)
            yield from attempt("session-hook", self._claude_switches)
        for client in CLIENTS:
            if client.hooks and client is not CLAUDE_CODE and _was_edited(client.config()):
                yield from self._hooks(client)
        if git.find_root(self.folder):
            yield from attempt("git-hooks", self._git_hooks)

    def _registrations(self, client: Client) -> Iterator[Finding]:
        init = _init_for(client)
        try:
            entry = client.registration()
        except LeftAlone as error:
            # Its client can't read it either, but that matters here only if it is one that we serve.
            is_served = client is CLAUDE_CODE or _was_edited(client.config())
            yield from_message(client.name, "failed" if is_served else "warning", str(error))
            return
        narrower = [*self._narrower_scopes()] if client is CLAUDE_CODE else []
        yield from narrower
        if launch := Launch.of_entry(entry):
            yield self._judged(client.name, f"The server in {client.config()}", launch, init)
        elif entry is not None:
            detail = f"The entry in {client.config()} has no command."
            yield Finding(client.name, "failed", detail, self._command(init))
        elif client.is_present and not narrower:
            status: Status = "failed" if _was_edited(client.config()) else "skipped"
            yield Finding(client.name, status, f"{client.config()} has no pgrecall server.", self._command(init))

    def _narrower_scopes(self) -> Iterator[Finding]:
        """Claude Code prefers these to the user's, which is the one that `init` writes."""
        root = git.find_root(self.folder) or self.folder
        places = {
            "local": (CLAUDE_CODE.config(), ("projects", root.as_posix(), "mcpServers", NAME)),
            "project": (root / ".mcp.json", ("mcpServers", NAME)),
        }
        for scope, (path, keys) in places.items():
            if launch := Launch.of_entry(read_slot(path, Registration("json", keys))):
                subject = f"The server of {scope} scope in {path}"
                if fault := launch.fault():
                    fix = f"Run `claude mcp remove --scope {scope} {NAME}`."
                    yield Finding(CLAUDE_CODE.name, "failed", f"{subject} can't start: {fault}.", fix)
                else:
                    yield Finding(CLAUDE_CODE.name, "ok", f"{subject} is {launch.program}.")

    def _permissions(self) -> Iterator[Finding]:
        path, total = claude_settings.settings_file(), len(claude_settings.ALLOWED_TOOLS)
        allowed = set(claude_settings.tools_under("allow")) - set(claude_settings.tools_under("ask", "deny"))
        count = len(allowed.intersection(claude_settings.ALLOWED_TOOLS))
        state = f"{count} of the {total} read and save tools are allowed in {path}."
        if claude_settings.undecided_tools():
            yield Finding("permissions", _if_missing(path), state, self._command(("init",)))
        else:
            yield Finding("permissions", "ok", state)
        if risky := [tool for tool in claude_settings.DESTRUCTIVE_TOOLS if tool in allowed]:
            detail = f"{' and '.join(risky)} may run without asking."
            yield Finding(
                "permissions", "warning", detail, "List them under `permissions.ask` if you didn't mean that."
            )

    def _hooks(self, client: Client) -> Iterator[Finding]:
        assert client.hooks
        found = [*attempt("session-hook", partial(self._session_hook, client, client.hooks))]
        found += attempt("recall-hooks", partial(self._recall_hooks, client, client.hooks))
        yield from found
        if client is CODEX and not any(finding.status == "failed" for finding in found):
            yield from attempt(client.name, partial(_trust_in_codex, client.hooks))

    def _session_hook(self, client: Client, hooks: Hooks) -> Iterator[Finding]:
        path, init = client.hooks_file, _init_for(client)
        if launch := Launch.of_shell(read_slot(path, hooks.start) or "", *hooks.start.words):
            yield self._judged("session-hook", f"The SessionStart hook in {path}", launch, init)
        else:
            status = _if_missing(path) if client is CLAUDE_CODE else "skipped"
            yield Finding("session-hook", status, f"{path} has no SessionStart hook of ours.", self._command(init))

    def _recall_hooks(self, client: Client, hooks: Hooks) -> Iterator[Finding]:
        path, init = client.hooks_file, _init_for(client)
        launches = {hook.event: Launch.of_shell(read_slot(path, hook) or "", *hook.words) for hook in hooks.recall}
        if missing := [event for event, launch in launches.items() if not launch]:
            detail = f"{path} has no hook of ours for {', '.join(missing)}."
            yield Finding("recall-hooks", "skipped", detail, self._command(init))
        if present := [(event, launch) for event, launch in launches.items() if launch]:
            event, launch = max(present, key=lambda pair: bool(pair[1].fault()))
            yield self._judged("recall-hooks", f"The {event} hook in {path}", launch, init)

    def _claude_switches(self) -> Iterator[Finding]:
        path = claude_settings.settings_file()
        if read_slot(path, claude_settings.ALL_HOOKS_OFF) is True:
            yield Finding("session-hook", "warning", f"{path} turns all hooks off.", "Delete `disableAllHooks`.")
        is_off = read_slot(path, claude_settings.BUILT_IN_MEMORY) is False
        yield Finding("built-in-memory", "ok", "Off." if is_off else "On, so Claude Code keeps notes of its own too.")

    def _git_hooks(self) -> Iterator[Finding]:
        hooks, install = GitHooks.of(self.folder), ("hooks", "install")
        if mended := hooks.repair():
            yield Finding("git-hooks", "ok", f"Your own {', '.join(mended)}, which was left aside, runs again.")
        if not hooks.is_installed:
            yield Finding("git-hooks", "skipped", "Not installed. Searches are current without them.")
        elif not (launch := hooks.launch()):
            yield Finding("git-hooks", "failed", f"{hooks.script} is damaged.", self._command(install))
        elif missing := hooks.missing():
            detail = f"{hooks.folder} has lost {plural(len(missing), 'hook')} of ours: {', '.join(missing)}."
            yield Finding("git-hooks", "failed", detail, self._command(install, launch))
        else:
            yield self._judged("git-hooks", f"The git hook {hooks.script}", launch, install)

    def _judged(self, name: str, subject: str, launch: Launch, repair: tuple[str, ...]) -> Finding:
        if fault := launch.fault():
            return Finding(name, "failed", f"{subject} can't start: {fault}.", self._command(repair, launch))
        theirs = (launch.env_file, launch.variables.get("PGRECALL_HOME"))
        if theirs not in {(self._env_file, variables_in_force().get("PGRECALL_HOME")), *self._mentioned}:
            self._mentioned.add(theirs)
            detail = f"{subject} has other settings than this command: another --env-file or PGRECALL_HOME."
            fix = f"Check those with `{self._line(('doctor',), launch)}`, or take these with `{self._line(repair)}`."
            return Finding(name, "warning", detail, fix)
        return Finding(name, "ok", f"{subject} runs {launch.program}.")

    def _command(self, arguments: tuple[str, ...], earlier: Launch | None = None) -> str:
        return f"Run `{self._line(arguments, earlier)}`."

    def _line(self, arguments: tuple[str, ...], earlier: Launch | None = None) -> str:
        """With the settings of the `earlier` set-up, which a repair must not lose."""
        env_file = earlier.env_file if earlier else self._env_file
        home = {
            name: value for name, value in (earlier.variables if earlier else {}).items() if name == "PGRECALL_HOME"
        }
        home = {} if home.items() <= variables_in_force().items() else home
        launch = Launch(COMMAND, env_file if env_file and os.path.isfile(env_file) else None, home)
        return launch.shell(*arguments)

    @property
    def _env_file(self) -> str | None:
        return os.path.abspath(self.env_file) if self.env_file else None


def _init_for(client: Client) -> tuple[str, ...]:
    return ("init",) if client is CLAUDE_CODE else ("init", "--client", client.name)


def _trust_in_codex(hooks: Hooks) -> Iterator[Finding]:
    """It names a hook by its file, its event and its place there."""
    trusted = read_slot(CODEX.config(), Value("toml", ("hooks", "state")))
    trusted = trusted if isinstance(trusted, dict) else {}
    text = unpack(read(CODEX.hooks_file) or b"")[0]
    for hook in (hooks.start, *hooks.recall):
        if place := hook.place(text):
            event = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", hook.event).lower()
            if not any(name.endswith(f"hooks.json:{event}:{place[-3]}:{place[-1]}") for name in trusted):
                yield Finding(CODEX.name, "warning", "It skips hooks that you have not reviewed.", TRUST_IN_CODEX)
                return


def _was_edited(path: Path) -> bool:
    return os.path.realpath(path) in read_ledger().files


def _if_missing(path: Path) -> Status:
    """Someone who registered the server by hand may not want the rest."""
    return "failed" if _was_edited(path) or _was_edited(CLAUDE_CODE.config()) else "warning"
