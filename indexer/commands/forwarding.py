"""Handing a whole command line to a running service, which has the parser loaded. Imports are most of a command's time.

What the service can't answer, a usage error for one, is parsed again here.
"""

import io
import os
import sys
from collections import deque
from functools import partial
from typing import Any, BinaryIO

from ..service.wire import WANTS_STDIN, Declined, Unanswered, ask_if_running, message_for
from .output import TerminalProgress, print_answer

FORWARDED = (
    *([name] for name in ("search", "symbol", "impact", "summary", "map", "list", "status", "recall", "why", "index")),
    *([group, "search"] for group in ("memory", "sessions")),
    ["sessions", "sync"],
)
"""Each only turns its arguments into one call, which may be made twice, and shows the answer."""
DECLINED = "declined"
"""As the parser's `obj`: the service need not be asked again."""
LARGEST_BLOCK = 1 << 20


def forward(arguments: list[str]) -> str | None:
    """Ends the process if the service answers."""
    if not any(arguments[: len(words)] == words for words in FORWARDED):
        return None
    if any(word.startswith(("--env-file", "--watch")) for word in arguments):
        return None
    progress = TerminalProgress()
    try:
        answer = _answer_to(arguments, progress)
    except Declined as refusal:
        return None if isinstance(refusal, Unanswered) else DECLINED
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    finally:
        progress.clear()
    print_answer(**answer)
    sys.exit(0)


def _answer_to(arguments: list[str], progress: TerminalProgress) -> dict[str, Any]:
    try:
        message = partial(message_for, "CommandLine", folder=os.getcwd())
    except OSError:
        raise Unanswered from None
    try:
        return ask_if_running(message({"arguments": arguments}), progress)
    except Declined as refusal:
        if str(refusal) != WANTS_STDIN:
            raise
    given = ends_of(own_stdin(), LARGEST_BLOCK)
    sys.stdin = io.TextIOWrapper(io.BytesIO(given))  # in case the command is parsed here after all
    return ask_if_running(message({"arguments": arguments, "stdin": given.decode("latin-1")}), progress)


def own_stdin() -> BinaryIO:
    """Empty if the command was started with it closed."""
    return sys.stdin.buffer if sys.stdin else io.BytesIO()


def ends_of(stream: BinaryIO, block: int) -> bytes:
    """The first block and the last two. Whole blocks go, so UTF-16 and UTF-32 stay aligned."""
    blocks = iter(lambda: stream.read(block), b"")
    return next(blocks, b"") + b"".join(deque(blocks, maxlen=2))
