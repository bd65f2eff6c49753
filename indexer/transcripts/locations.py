"""Where each agent keeps its history on Linux, macOS and Windows, and the variables that move it."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from os.path import basename, dirname, join

from pgrecall.base.environment import absolute_path, environment, expand_home

from .sources import Store, entries

AIDER_HISTORY = ".aider.chat.history.md"
AIDER_DEPTH = 3
EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf")
REMOTE_EDITORS = (".vscode-server", ".vscode-server-insiders", ".vscodium-server", ".cursor-server", ".windsurf-server")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Machine:
    environ: Mapping[str, str] = field(default_factory=environment, repr=False)
    platform: str = sys.platform
    folders: tuple[str, ...] = ()
    """Working folders that are known, such as indexed projects."""
    project_roots: tuple[str, ...] = ()
    """Folders to search for more."""

    def home(self, *parts: str) -> str:
        home = self.environ.get("USERPROFILE" if self.platform == "win32" else "HOME")
        return join(home or expand_home("~"), *parts)

    def variable(self, name: str, *parts: str) -> str | None:
        value = self.environ.get(name, "").strip()
        if value == "~" or value.startswith(("~/", "~\\")):
            value = self.home(value[2:])
        return str(absolute_path(join(value, *parts))) if value else None

    def xdg_data(self, *parts: str) -> str:
        return self.variable("XDG_DATA_HOME", *parts) or self.home(".local", "share", *parts)

    def app_data(self, *parts: str) -> str:
        if self.platform == "win32":
            return self.variable("APPDATA", *parts) or self.home("AppData", "Roaming", *parts)
        if self.platform == "darwin":
            return self.home("Library", "Application Support", *parts)
        return self.variable("XDG_CONFIG_HOME", *parts) or self.home(".config", *parts)

    def editors(self) -> list[str]:
        """The `User` folder of each editor that runs VS Code's extensions."""
        local = [self.app_data(editor, "User") for editor in EDITORS]
        return local + [self.home(server, "data", "User") for server in REMOTE_EDITORS]


def _beside(name: str) -> Callable[[str], list[str]]:
    return lambda path: [join(dirname(path), name)]


def _database(root: str, pattern: str, reader: str) -> Store:
    return Store(root, (pattern,), reader, companions=lambda path: [f"{path}-wal"])


def _uuid_in_name(path: str) -> str:
    return found[0] if (found := UUID.search(path, path.rfind(os.sep) + 1)) else path.removesuffix(".zst")


def claude_code(machine: Machine) -> Iterator[Store]:
    moved = machine.variable("CLAUDE_CONFIG_DIR")
    for root in [moved] if moved else [machine.home(".claude"), machine.home(".config", "claude")]:
        patterns = ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl")
        yield Store(join(root, "projects"), patterns, "claude_code", key=_uuid_in_name)


def codex(machine: Machine) -> Iterator[Store]:
    root = machine.variable("CODEX_HOME") or machine.home(".codex")
    titles = partial(_codex_titles, join(root, "session_index.jsonl"))
    for folder in ("sessions", "archived_sessions"):
        patterns = ("**/*.jsonl", "**/*.jsonl.zst", "rollout-*.json")
        yield Store(join(root, folder), patterns, "codex", key=_uuid_in_name, titles=titles)


def _codex_titles(index: str) -> dict[str, str]:
    if not os.path.isfile(index):
        return {}
    from .parsing.files import records_in
    from .parsing.values import string

    with suppress(OSError):
        return {string(entry.get("id")): string(entry.get("thread_name")) for entry in records_in(index)}
    return {}


def goose(machine: Machine) -> Iterator[Store]:
    usual = machine.app_data("Block", "goose", "data") if machine.platform == "win32" else machine.xdg_data("goose")
    root = join(machine.variable("GOOSE_PATH_ROOT", "data") or usual, "sessions")
    yield _database(root, "sessions.db", "goose")
    yield Store(root, ("*.jsonl",), "goose")


def cursor(machine: Machine) -> Iterator[Store]:
    yield _database(machine.app_data("Cursor", "User", "globalStorage"), "state.vscdb", "cursor_editor")
    yield _database(machine.app_data("Cursor", "User", "workspaceStorage"), "*/state.vscdb", "cursor_editor")
    moved = (machine.variable("CURSOR_DATA_DIR"), machine.variable("CURSOR_CONFIG_DIR"))
    for root in filter(None, (*moved, machine.home(".cursor"), machine.variable("XDG_CONFIG_HOME", "cursor"))):
        patterns = ("*/agent-transcripts/**/*.jsonl", "*/agent-transcripts/**/*.txt")
        yield Store(join(root, "projects"), patterns, "cursor_agent:read_transcript")
        yield _database(join(root, "chats"), "*/*/store.db", "cursor_agent:read_store")


def _tasks(root: str) -> Store:
    """A task is its folder, whichever of its files it has."""
    files = ("api_conversation_history.json", "ui_messages.json", "claude_messages.json")
    patterns = tuple(f"*/{name}" for name in files)
    return Store(join(root, "tasks"), patterns, "cline:read_task", companions=_beside("history_item.json"), key=dirname)


def _editor_tasks(machine: Machine, extension: str, setting: str | None = None) -> Iterator[Store]:
    for editor in filter(os.path.isdir, machine.editors()):
        yield _tasks(join(editor, "globalStorage", extension))
        for settings in (join(editor, "settings.json"), join(dirname(editor), "Machine", "settings.json")):
            if setting and (moved := _editor_setting(settings, setting)):
                yield _tasks(moved)


def _editor_setting(path: str, name: str) -> str | None:
    """By pattern, because the file may have comments and trailing commas."""
    if not os.path.isfile(path):
        return None
    import json

    from pgrecall.base.decoding import decode

    with suppress(OSError, ValueError), open(path, "rb") as file:
        pattern = rf'^(?![ \t]*//).*?"{re.escape(name)}"\s*:\s*("(?:[^"\\\n]|\\.)+")'
        if found := re.search(pattern, decode(file.read(1 << 22)), re.MULTILINE):
            folder = expand_home(json.loads(found[1]))
            return str(folder) if os.path.isabs(folder) and folder.isprintable() else None
    return None


def cline(machine: Machine) -> Iterator[Store]:
    yield from _editor_tasks(machine, "saoudrizwan.claude-dev")
    data = machine.variable("CLINE_DATA_DIR") or machine.variable("CLINE_DIR", "data") or machine.home(".cline", "data")
    yield _tasks(data)
    yield Store(
        machine.variable("CLINE_SESSION_DATA_DIR") or join(data, "sessions"),
        ("*/*.messages.json",),
        "cline:read_sdk",
        companions=lambda path: [path.removesuffix(".messages.json") + ".json"],
    )


def roo_code(machine: Machine) -> Iterator[Store]:
    return _editor_tasks(machine, "rooveterinaryinc.roo-cline", "roo-cline.customStoragePath")


def kilo_code(machine: Machine) -> Iterator[Store]:
    yield from _editor_tasks(machine, "kilocode.kilo-code", "kilo-code.customStoragePath")
    yield from _like_opencode(machine, "kilo")


def opencode(machine: Machine) -> Iterator[Store]:
    return _like_opencode(machine, "opencode")


def _like_opencode(machine: Machine, name: str) -> Iterator[Store]:
    root = machine.xdg_data(name)
    yield _database(root, f"{name}*.db", "opencode")
    if given := machine.environ.get(f"{name.upper()}_DB", "").strip():
        path = join(root, expand_home(given))
        yield _database(dirname(path), basename(path), "opencode")
    patterns = ("storage/message/*/*.json", "project/*/storage/session/message/*/*.json")
    yield Store(root, patterns, "opencode:read_tree", companions=_opencode_companions, key=dirname)


def _opencode_companions(message: str) -> list[str]:
    """The session's file, and the parts of its last message, which are the ones that still change."""
    storage, name = dirname(dirname(dirname(message))), basename(dirname(message))
    projects = [entry.path for entry in entries(join(storage, "session"))] or [join(storage, "info")]
    last = basename(message).removesuffix(".json")
    parts = entries(join(storage, "part", last)) or entries(join(storage, "part", name, last))
    sessions = filter(os.path.exists, (join(project, f"{name}.json") for project in projects))
    return [*sessions, *(part.path for part in parts)]


def zed(machine: Machine) -> Iterator[Store]:
    if machine.platform == "win32":
        roots = [machine.variable("LOCALAPPDATA", "Zed") or machine.home("AppData", "Local", "Zed")]
    elif machine.platform == "darwin":
        roots = [machine.app_data("Zed")]
    else:
        flatpak = machine.home(".var", "app", "dev.zed.Zed", "data", "zed")
        roots = [machine.xdg_data("zed"), machine.variable("FLATPAK_XDG_DATA_HOME", "zed") or flatpak]
    for root in roots:
        yield _database(join(root, "threads"), "threads.db", "zed")


def gemini_cli(machine: Machine) -> Iterator[Store]:
    root = machine.variable("GEMINI_CLI_HOME", ".gemini") or machine.home(".gemini")
    yield Store(join(root, "tmp"), ("*/chats/**/*.json", "*/chats/**/*.jsonl"), "gemini", key=_gemini_session)


def _gemini_session(path: str) -> str:
    """Resuming, compressing and renaming the project's folder each leave one more file of a session."""
    named = re.fullmatch(r"session-.*-([0-9a-f]{8})\.jsonl?", basename(path))
    return named[1] if named else path.removesuffix("l")


def qwen_code(machine: Machine) -> Iterator[Store]:
    root = machine.variable("QWEN_RUNTIME_DIR") or machine.variable("QWEN_HOME") or machine.home(".qwen")
    yield Store(join(root, "projects"), ("*/chats/**/*.jsonl", "*/subagents/**/agent-*.jsonl"), "gemini:read_qwen")
    yield Store(join(root, "tmp"), ("*/chats/*.json",), "gemini", key=_gemini_session)


def continue_dev(machine: Machine) -> Iterator[Store]:
    root = machine.variable("CONTINUE_GLOBAL_DIR") or machine.home(".continue")
    yield Store(join(root, "sessions"), ("*.json",), "continue_dev")


def aider(machine: Machine) -> Iterator[Store]:
    """Aider keeps no list of its files, so each is a store of its own."""
    folders = [place for folder in machine.folders for place in (folder, _repository_of(folder))]
    folders += [folder for root in machine.project_roots for folder in _projects_under(root, AIDER_DEPTH)]
    names = [AIDER_HISTORY, expand_home(machine.environ.get("AIDER_CHAT_HISTORY_FILE", "").strip())]
    for path in dict.fromkeys(join(folder, name) for folder in (machine.home(), *folders) for name in names if name):
        # A repository could link that name to any file of the user's.
        if os.path.isfile(path) and not os.path.islink(path):
            yield Store(os.path.realpath(dirname(path)), (basename(path),), "aider")


def _repository_of(folder: str) -> str:
    above = folder
    while not os.path.exists(join(above, ".git")):
        if above == dirname(above):
            return folder
        above = dirname(above)
    return above


def _projects_under(folder: str, depth: int) -> Iterator[str]:
    yield folder
    for entry in entries(folder) if depth else ():
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith(".") and entry.name != "node_modules":
            yield from _projects_under(entry.path, 0 if os.path.exists(join(entry.path, ".git")) else depth - 1)


def copilot_cli(machine: Machine) -> Iterator[Store]:
    root = machine.variable("COPILOT_HOME") or machine.home(".copilot")
    yield Store(join(root, "session-state"), ("*/events.jsonl", "*.jsonl"), "copilot", _beside("workspace.yaml"))
    yield Store(join(root, "history-session-state"), ("*.json",), "copilot")
