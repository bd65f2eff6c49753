"""One running ACP agent, behind calls that block and time out.

It uses the SDK's connection without its typed models, which would refuse a whole update for one field that is new.
"""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from acp import RequestError
from acp.connection import Connection
from acp.transports import DEFAULT_INHERITED_ENV_VARS

from pgrecall.base.environment import environment
from pgrecall.sessions.consent import RECURSION_GUARDS

from ..parsing.files import MAX_DOCUMENT, MAX_LINE, record_in
from ..parsing.markup import clean
from ..parsing.values import Json, mapping
from ..sources import Unavailable
from .discovery import AgentCommand

CALL_SECONDS = 30.0
EXIT_SECONDS = 1.0
_PASSED_ON = ("XDG_", "LANG", "LC_", "TMPDIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_")

logging.getLogger("acp").addHandler(logging.NullHandler())


class _Lines:
    """The SDK's own transport has no limits, and drops a message with half an emoji in it."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self.room = MAX_DOCUMENT
        """What the agent may still send for the current call."""

    async def send(self, message: Json) -> None:
        self._input.write(json.dumps(message).encode() + b"\n")
        await self._input.drain()

    async def receive(self) -> Json | None:
        try:
            while self.room > 0 and (line := await self._output.readline()):
                self.room -= len(line)
                if message := record_in(line):  # anything else is a banner or a log line
                    return message
        except ValueError:
            self.room = 0
        return None

    async def close(self) -> None:
        self._input.close()


class AcpClient:
    def __init__(self, loop: asyncio.Runner, process: asyncio.subprocess.Process, log: IO[bytes]) -> None:
        self._loop, self._log, self._lines = loop, log, _Lines(process)
        self._updates: list[Json] = []
        self.connection = loop.run(self._connect())

    async def _connect(self) -> Connection:
        return Connection(self._handle, self._lines)

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Json | None:
        """An agent waits for an answer to its own requests, so each gets a refusal."""
        if method == "session/update":
            self._updates.append(mapping(parameters))
        elif method == "session/request_permission":
            return {"outcome": {"outcome": "cancelled"}}
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    def call(self, method: str, parameters: Json, seconds: float | None = None) -> Json:
        """Raises RequestError for the agent's refusal, and Unavailable when it is of no more use."""
        self._lines.room, seconds = MAX_DOCUMENT, seconds or CALL_SECONDS
        try:
            return mapping(self._loop.run(asyncio.wait_for(self.connection.send_request(method, parameters), seconds)))
        except TimeoutError:
            raise Unavailable(f"did not answer {method} within {seconds:g} s. The next sync tries again") from None
        except ConnectionError:
            if self._lines.room <= 0:
                limits = f"{MAX_LINE >> 20} MB a message, {MAX_DOCUMENT >> 20} MB in all"
                raise Unavailable(f"sent too much in answer to {method} ({limits})") from None
            raise Unavailable(f"ended during {method}{self._last_words()}. Check that it starts by hand") from None

    def replay(self, session_id: str, cwd: str) -> list[Json]:
        self._updates = []
        self.call("session/load", {"sessionId": session_id, "cwd": cwd, "mcpServers": []})
        with suppress(TimeoutError):
            self._loop.run(asyncio.wait_for(self._await_stragglers(), CALL_SECONDS))
        return [mapping(each.get("update")) for each in self._updates if each.get("sessionId") == session_id]

    async def _await_stragglers(self) -> None:
        """The history should come before the response, but some agents answer first."""
        heard = -1
        while heard < len(self._updates):
            heard = len(self._updates)
            await asyncio.sleep(0.02 if heard else 0.3)

    def _last_words(self) -> str:
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 4096, 0))
        last = clean(self._log.read().decode(errors="replace")).rpartition("\n")[2]
        return f" ({last})" if 0 < len(last) < 200 else ""


@contextmanager
def started(launch: AgentCommand, cwd: str) -> Iterator[AcpClient]:
    """The agent, and whatever it starts, end with the block."""
    with ExitStack() as stack:
        loop, log = stack.enter_context(asyncio.Runner()), stack.enter_context(tempfile.TemporaryFile())
        try:
            process = loop.run(_spawn(launch, cwd, log))
        except (OSError, ValueError) as error:
            raise Unavailable(f"can't be started: {getattr(error, 'strerror', error)}") from None
        stack.callback(lambda: loop.run(_end(process)))
        if sys.platform != "win32":
            stack.enter_context(_ending_with_us(process.pid))
        client = AcpClient(loop, process, log)
        stack.callback(lambda: loop.run(_ask_to_end(process, client.connection)))
        yield client


async def _spawn(launch: AgentCommand, cwd: str, log: IO[bytes]) -> asyncio.subprocess.Process:
    # No API key is passed on unasked. The guards reach any pgrecall server that the agent starts in its turn.
    inherited = {
        name: value
        for name, value in environment().items()
        if name in DEFAULT_INHERITED_ENV_VARS or name.upper().startswith(_PASSED_ON)
    }
    variables = inherited | dict(launch.variables) | dict.fromkeys(RECURSION_GUARDS, "1")
    return await asyncio.create_subprocess_exec(
        *(launch.program, *launch.arguments),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd=cwd,
        env=variables,
        limit=MAX_LINE,
        start_new_session=True,
    )


@contextmanager
def _ending_with_us(group: int) -> Iterator[None]:
    """A shell that kills the agent's process group once its stdin closes, as it does even if we are killed."""
    script = f"read _; kill -9 -{group}"
    with subprocess.Popen(
        ["/bin/sh", "-c", script], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ):
        yield


async def _ask_to_end(process: asyncio.subprocess.Process, connection: Connection) -> None:
    with suppress(TimeoutError, OSError):
        await asyncio.wait_for(connection.close(), EXIT_SECONDS)
        await asyncio.wait_for(process.wait(), EXIT_SECONDS)


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(TimeoutError, OSError):
        if process.returncode is None:
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
            else:
                os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), EXIT_SECONDS)
