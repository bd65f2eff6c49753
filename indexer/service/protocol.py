"""The requests that only the service and its workers take, and the answering end of a call."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress

from pgrecall import errors
from pgrecall.base.progress import LatestProgress, Progress
from pgrecall.ops.requests import Answer, Call, Request, declared

from .wire import Declined, Unanswered, encoded

BEAT_SECONDS = 0.25


@declared
class IndexFolder(Request, operation=f"{__package__}.indexing:index"):
    """A person's own `index`, in the call's folder."""

    READS_AHEAD = False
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
    edited: tuple[str, ...] = ()
    """The paths that the last update read, if they were few."""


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
class SyncSessions(Request, operation=f"{__package__}.updating:sync_sessions", heavy=True):
    """A person's own `sessions sync`. A service that is running answers it if there is nothing to read."""

    dry_run: bool = False
    rebuild: bool = False


@declared
class Attend(Request):
    """An agent is open in the call's folder. For a while, the service watches that and polls for transcripts."""

    is_first: bool = False


@declared
class CommandLine(Request):
    """For the service to parse."""

    arguments: tuple[str, ...]
    stdin: str | None = None
    """A character for each byte. Only the parser can tell whether a `-` asks for it, so it is sent on demand."""


@declared
class DescribeService(Request):
    pass


@declared
class StopService(Request):
    pass


class Declining(Progress):
    """For an operation that most often finds nothing to do, and is only to be carried out if so."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        if label:
            raise Declined


class DecliningAll(Progress):
    """The same, even of work so brief that its step has no label."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        if label or total:
            raise Declined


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
        except Declined as refusal:
            self._send(declined=str(refusal))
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
