"""What a client says to the service or to a worker, and what it hears back: one JSON object a line.

The client sends one call. It then hears `step` at least twice a second, any `note`s, and last `answer`, `error` or
`declined`. After `declined`, or silence, it carries out the call itself. Most commands import little more than this.
"""

import json
import socket
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pgrecall import errors
from pgrecall.base.environment import environment
from pgrecall.base.progress import Mirror, Progress, Step

from .address import ServiceAddress

SILENCE_SECONDS = 3.0
"""A service beats four times a second, however busy it is. One that is silent for this long is stuck."""
STARTING_SECONDS = 20.0
WANTS_STDIN = "stdin"
"""Why a command line is declined that is to be sent again, with its input."""


class Declined(Exception):
    """The call is better carried out by whoever made it."""


class Unanswered(Declined):
    """The other end has ended, or is stuck."""


def encoded(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def ask_if_running(call: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    """For a client in a hurry, which writes the message itself to spare the requests' import. It starts no service."""
    address, connection = ServiceAddress.of(environment()), None
    with suppress(OSError):
        connection = None if sys.platform == "win32" else address.dial()
    if not connection:
        raise Unanswered
    return exchange(address, connection, call, progress)


def message_for(kind: str, fields: Mapping[str, object], folder: str, **rest: object) -> dict[str, Any]:
    """What `Call.from_message` reads."""
    return {"request": [kind, fields], "cwd": folder, "environ": {**environment()}, "env_file": None, **rest}


def exchange(
    address: ServiceAddress, connection: socket.socket, call: Mapping[str, Any], progress: Progress
) -> dict[str, Any]:
    with connection:
        try:
            connection.settimeout(SILENCE_SECONDS if address.pid() else STARTING_SECONDS)
            connection.sendall(encoded(call))
            return hear(_lines(connection), progress)
        except TimeoutError:
            if pid := address.pid():
                address.kill(pid)
            raise Unanswered from None
        except ConnectionError:
            raise Unanswered from None


def _lines(connection: socket.socket) -> Iterator[bytes]:
    with connection.makefile("rb") as lines:
        for line in lines:
            connection.settimeout(SILENCE_SECONDS)
            yield line


def hear(lines: Iterable[bytes], progress: Progress) -> dict[str, Any]:
    """The fields of an `Answer`."""
    mirror = Mirror(progress)
    try:
        for line in lines:
            match json.loads(line) if line.endswith(b"\n") else None:
                case {"step": step}:
                    mirror.show(Step(*step) if step else None)
                case {"note": note}:
                    progress.note(note)
                case {"answer": answer}:
                    return dict(answer)
                case {"error": message, "kind": kind}:
                    raise getattr(errors, kind, errors.PgrecallError)(message)
                case {"declined": reason}:
                    raise Declined(reason)
        raise Unanswered
    finally:
        mirror.show(None)
