"""Finding the folder of a Cursor chat, which each release records somewhere else, and its transcripts not at all."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from ..sources import Unreadable
from ..stores import entries, matching
from .database import Database, json_in, opened
from .files import companion
from .values import Json, dig, identifier, local_path, mapping, mappings, string


def folder_of_workspace(storage: str) -> str:
    described = mapping(companion(os.path.join(storage, "workspace.json")))
    return local_path(described.get("folder")) or os.path.dirname(local_path(described.get("workspace")))


def _chats_listed(database: Database, key: str) -> dict[str, Json]:
    listed = json_in(database.row("editor_item", key).get("value")) if "ItemTable" in database.tables else None
    return {string(chat.get("composerId")): chat for chat in mappings(dig(listed, "allComposers"))}


class Workspaces:
    def __init__(self, path: str, database: Database) -> None:
        self._storage = os.path.join(os.path.dirname(os.path.dirname(path)), "workspaceStorage")
        self._headers = _chats_listed(database, "composer.composerHeaders")
        for row in database.rows("cursor_headers") if "composerHeaders" in database.tables else ():
            self._headers[string(row.get("composerId"))] = mapping(json_in(row.pop("value", None))) | row

    def header(self, chat_id: str) -> Json:
        return self._headers.get(chat_id, {})

    def folder(self, chat_id: str, chat: Json) -> str:
        for record in (chat, self.header(chat_id)):
            uri = dig(record, "workspaceIdentifier", "uri")
            if folder := string(dig(uri, "fsPath") or dig(uri, "path")) or local_path(uri):
                return folder
            workspace = identifier(record.get("workspaceId") or dig(record, "workspaceIdentifier", "id"))
            if workspace and (folder := folder_of_workspace(os.path.join(self._storage, os.path.basename(workspace)))):
                return folder
        return folder_of_workspace(storage) if (storage := self._storage_by_chat.get(chat_id)) else ""

    @cached_property
    def _storage_by_chat(self) -> dict[str, str]:
        found = {}
        for path in matching(self._storage, ["*", "state.vscdb"]):
            # Each is a source too, and its damage is counted there.
            with suppress(OSError, Unreadable), opened(path) as database:
                found.update(dict.fromkeys(_chats_listed(database, "composer.composerData"), os.path.dirname(path)))
        return found


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def folder_of_project(project: str, known: Iterable[str]) -> str:
    """`project` is named after its folder's path, with dashes for slashes and for punctuation alike."""
    name = _dashed(os.path.basename(project))
    trusted = string(dig(companion(os.path.join(project, ".workspace-trusted")), "workspacePath"))
    if found := trusted or next((folder for folder in known if _dashed(folder) == name), ""):
        return found
    return _find_dashed(f"{name[:1]}:\\", name[2:]) if os.name == "nt" else _find_dashed("/", name)


def _find_dashed(folder: str, rest: str) -> str:
    for entry in entries(folder):
        step = _dashed(entry.name)
        fits = step and f"{rest}-".startswith(f"{step}-") and os.path.isdir(entry.path)
        if fits and (found := entry.path if step == rest else _find_dashed(entry.path, rest[len(step) + 1 :])):
            return found
    return ""
