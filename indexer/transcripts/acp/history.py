"""Asking an ACP agent for its sessions, and loading those that have changed."""

import json
import os
import time
from collections.abc import Iterator
from itertools import count

from acp import RequestError

from pgrecall import __version__
from pgrecall.base.environment import expand_home
from pgrecall.projects.freshness import UNTRUSTED

from ..parsing.draft import SessionDraft
from ..parsing.values import Json, dig, identifier, mappings, moment, string
from ..records import UNRANKED, Batch
from ..sources import Reading, Unavailable, UnknownSchema, digest
from .client import AcpClient, started
from .discovery import AcpSource, AgentCommand
from .replay import replayed

PROTOCOL_VERSION = 1
START_SECONDS, DOWNLOAD_SECONDS = 30.0, 120.0
BUDGET_SECONDS = 180.0
"""For one agent in one sync. What is left waits for the next."""
MAX_PAGES = 1000
MAX_HINTS = 200
_AUTH_REQUIRED, _NO_SUCH_METHOD, _BAD_PARAMETERS = -32000, -32601, -32602
_FAILED = "failed"


def read(reading: Reading) -> Iterator[Batch]:
    source = reading.source
    assert isinstance(source, AcpSource)
    reading.stamp = UNTRUSTED
    if not source.launch:
        reading.decline("failed", source.obstacle)
        return
    history = _AgentHistory(reading, source.launch)
    try:
        # Some agents know only the sessions of the folder in which they were started.
        for cwd in [cwd for cwd in source.cwds if os.path.isdir(cwd)] or [expand_home("~")]:
            with started(source.launch, cwd) as client:
                yield from history.read(client, cwd, (*source.cwds, *source.folders))
    except RequestError as error:
        if error.code == _AUTH_REQUIRED:
            reading.decline("needs_auth", "wants you to sign in. Run it once yourself, or give it a key in launch_env")
        else:
            reading.decline("failed", f"refused to list its sessions ({error})")
    except Unavailable as error:
        reading.decline("failed", error)
    except UnknownSchema as error:
        reading.decline("unsupported", error)
        reading.stamp = source.stamp  # it is not started again until its program or settings change
    finally:
        reading.place = json.dumps(history.loaded)


class _AgentHistory:
    def __init__(self, reading: Reading, launch: AgentCommand) -> None:
        self._reading, self._launch = reading, launch
        self._deadline = time.monotonic() + BUDGET_SECONDS
        self._visited: set[str] = set()
        self.loaded: dict[str, str] = json.loads(reading.place or "{}")
        """Each session's fingerprint, with the one loaded longest ago first."""

    def read(self, client: AcpClient, cwd: str, hints: tuple[str, ...]) -> Iterator[Batch]:
        self._initialize(client)
        listed = self._list(client, None)
        if len({string(entry.get("cwd")) for entry in listed.values()}) < 2:
            for folder in [folder for folder in dict.fromkeys((cwd, *hints)) if os.path.isdir(folder)][:MAX_HINTS]:
                listed |= self._list(client, folder)
        else:
            listed |= self._list(client, cwd)
        # New ones first, so that none waits for ever behind one that hangs or is loaded every time.
        waited = dict(zip(self.loaded, count()))
        for name in sorted(listed.keys() - self._visited, key=lambda name: (waited.get(name, -1), name)):
            self._visited.add(name)
            entry = listed[name]
            mark = digest(entry["updatedAt"], entry.get("title")) if entry.get("updatedAt") else ""
            if not mark or self.loaded.get(name) != mark:
                yield from self._load(client, name, entry, string(entry.get("cwd")) or cwd, mark)

    def _initialize(self, client: AcpClient) -> None:
        hello = {
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "pgrecall", "version": __version__},
        }
        answer = client.call("initialize", hello, DOWNLOAD_SECONDS if self._launch.downloads else START_SECONDS)
        if (version := answer.get("protocolVersion")) != PROTOCOL_VERSION:
            raise UnknownSchema(f"speaks version {version!r} of ACP, and pgrecall only {PROTOCOL_VERSION}")
        capabilities = answer.get("agentCapabilities")
        if dig(capabilities, "sessionCapabilities", "list") in (None, False) or not dig(capabilities, "loadSession"):
            raise UnknownSchema("can't list and load its sessions through ACP. A newer version of it may")

    def _list(self, client: AcpClient, cwd: str | None) -> dict[str, Json]:
        found: dict[str, Json] = {}
        parameters, cursors = {"cwd": cwd} if cwd else {}, set()
        for _ in range(MAX_PAGES):
            self._check_time()
            try:
                page = client.call("session/list", parameters)
            except RequestError as error:
                if error.code == _NO_SUCH_METHOD:
                    raise UnknownSchema("can't list its sessions through ACP. A newer version of it may") from None
                # One agent insists on a folder, and another on having none.
                if error.code == _BAD_PARAMETERS and "cursor" not in parameters:
                    return found
                raise
            found |= {identifier(entry.get("sessionId")): entry for entry in mappings(page.get("sessions"))}
            found.pop("", None)
            if not (cursor := string(page.get("nextCursor"))):
                return found
            if cursor in cursors:
                break
            cursors.add(cursor)
            parameters = parameters | {"cursor": cursor}
        self._reading.skip("never ends its list of sessions, so some may be missing")
        return found

    def _load(self, client: AcpClient, name: str, entry: Json, cwd: str, mark: str) -> Iterator[Batch]:
        self._check_time()
        self.loaded.pop(name, None)
        self.loaded[name] = _FAILED
        try:
            updates = client.replay(name, cwd)
        except RequestError as error:
            if error.code == _AUTH_REQUIRED:
                raise
            self._reading.skip(f"can't load its session {name} ({error})")
            return
        draft = SessionDraft(self._reading.source.agent, name, UNRANKED, folder=cwd)
        draft.entitle(entry.get("title"))
        draft.include(moment(entry.get("updatedAt"), zone=None))
        yield from replayed(draft, updates)
        self.loaded[name] = mark

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise Unavailable(f"has more than could be read in {BUDGET_SECONDS:g} s. The next sync goes on")
