"""Handing a whole command line to a running service, which has the parser loaded. Imports are most of a command's time.

What the service can't answer, a usage error for one, is parsed again here.
"""

import io
import os
import sys
from collections import deque
from contextlib import suppress
from typing import BinaryIO

from pgrecall.base.environment import environment

from ..service.address import ServiceAddress
from ..service.wire import Declined, Unanswered, exchange
from .output import TerminalProgress, print_answer

FORWARDED = (
    *([name] for name in ("search", "symbol", "impact", "summary", "map", "list", "status", "recall", "why", "index")),
    *([group, "search"] for group in ("memory", "sessions")),
)
"""Each only turns its arguments into one call, which may be made twice, and shows the answer."""
DECLINED = "declined"
"""As the parser's `obj`: the service need not be asked again."""
LARGEST_BLOCK = 1 << 20


def forward(arguments: list[str]) -> str | None:
    """Ends the process if the service answers."""
    if not any(arguments[: len(words)] == words for words in FORWARDED) or sys.platform == "win32":
        return None
    reads_stdin = "-" in arguments
    if any(word.startswith(("--env-file", "--watch")) for word in arguments) or (reads_stdin and os.isatty(0)):
        return None
    given = ends_of(sys.stdin.buffer, LARGEST_BLOCK) if reads_stdin else b""
    if reads_stdin:
        sys.stdin = io.TextIOWrapper(io.BytesIO(given))
    address, progress = ServiceAddress.of(environment()), TerminalProgress()
    try:
        call = {"request": ["CommandLine", {"arguments": arguments, "stdin": given.decode("latin-1")}]}
        connection = None
        with suppress(OSError):
            asker, connection = {"cwd": os.getcwd(), "environ": {**environment()}, "env_file": None}, address.dial()
        if not connection:
            return None
        answer = exchange(address, connection, call | asker, progress)
    except Declined as refusal:
        return None if isinstance(refusal, Unanswered) else DECLINED
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    finally:
        progress.clear()
    print_answer(**answer)
    sys.exit(0)


def ends_of(stream: BinaryIO, block: int) -> bytes:
    """The first block and the last two. Whole blocks go, so UTF-16 and UTF-32 stay aligned."""
    blocks = iter(lambda: stream.read(block), b"")
    return next(blocks, b"") + b"".join(deque(blocks, maxlen=2))
