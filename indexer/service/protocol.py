"""What a client says to the service or to a worker, and what it hears back: one JSON object a line.

The client sends one call. It then hears `step` at least twice a second, any `note`s, and last `answer`, `error` or
`declined`. After `declined`, or silence, it carries out the call itself.
"""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from pgrecall import errors
from pgrecall.base.progress import LatestProgress, Mirror, Progress, Step
from pgrecall.ops.requests import Answer, Call, Request, declared

BEAT_SECONDS = 0.25


@declared
class IndexFolder(Request, operation=f"{__package__}.indexing:index"):
    """A person's own `index`, in the call's folder."""

    is_exact: bool = False
    extensions: tuple[str, ...] | None = None
    max_file_size: int | None = None
    force_include: tuple[str, ...] | None = None
    clear: bool = False
    reembed: bool = False
    background: bool = False
    is_consent: bool = True


@declared
class IndexKeywords(Request, operation=f"{__package__}.updating:index_keywords"):
    pass


@declared
class ReadFacts(Request, operation=f"{__package__}.updating:read_facts"):
    checkout: int


@declared
class EmbedCode(Request, operation=f"{__package__}.updating:embed_code"):
    checkout: int
    does_the_rest: bool = True
    """What has waited for the vectors, and the collection. The service has jobs of its own for those."""


@declared
class EmbedMemories(Request, operation=f"{__package__}.updating:embed_memories"):
    pass


@declared
class ReadCommits(Request, operation=f"{__package__}.updating:read_commits"):
    checkout: int


@declared
class SyncTranscripts(Request, operation=f"{__package__}.updating:sync_transcripts"):
    ask_agents: bool


@declared
class Attend(Request):
    """An agent is open in the call's folder. For a while, the service watches that and polls for transcripts."""

    is_first: bool = False


@declared
class DescribeService(Request):
    pass


@declared
class StopService(Request):
    pass


class Declined(Exception):
    """The call is better carried out by whoever made it."""


class Unanswered(Declined):
    """The other end has ended, or is stuck."""


class Declining(Progress):
    """For an operation that most often finds nothing to do, and is only to be carried out if so."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        if label:
            raise Declined


class DecliningAll(Progress):
    """The same, even of work so brief that its step has no label."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        raise Declined


def encoded(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def hear(lines: Iterable[bytes], progress: Progress) -> Answer:
    mirror = Mirror(progress)
    try:
        for line in lines:
            match json.loads(line) if line.endswith(b"\n") else None:
                case {"step": step}:
                    mirror.show(Step(*step) if step else None)
                case {"note": note}:
                    progress.note(note)
                case {"answer": answer}:
                    return Answer(**answer)
                case {"error": message, "kind": kind}:
                    raise getattr(errors, kind, errors.PgrecallError)(message)
                case {"declined": _}:
                    raise Declined
        raise Unanswered
    finally:
        mirror.show(None)


class Channel(LatestProgress):
    """The answering end of one call."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        super().__init__()
        self._write, self._writing = write, threading.Lock()

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        super().stage(label, total, unit)
        if label:
            self.beat()

    def note(self, message: str) -> None:
        self._send(note=message)

    def beat(self) -> None:
        if not self._writing.locked():  # so that a client which has stopped reading holds up no other's beat
            self._send(step=self.step)

    def serve(self, line: bytes, carry_out: Callable[[Call], Answer]) -> None:
        try:
            call = Call.from_message(json.loads(line))
        except (ValueError, TypeError, KeyError):  # from a client that was started before an upgrade
            return self._send(declined=True)
        try:
            self._send(answer=vars(carry_out(call)))
        except Unanswered:
            return None
        except Declined:
            self._send(declined=True)
        except errors.PgrecallError as error:
            self._send(error=str(error), kind=type(error).__name__)
        except OSError as error:
            self._send(error=errors.explain(error), kind="")
        except Exception:  # noqa: BLE001 - the client meets it again, and reports it
            import traceback

            traceback.print_exc()
            self._send(declined=True)

    def _send(self, **message: object) -> None:
        with self._writing, suppress(OSError):  # work that has begun goes on, though its client has left
            self._write(encoded(message))
