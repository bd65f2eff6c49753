"""A pool of parsing processes, one per core. A file that hangs or crashes its parser costs only itself."""

import pickle
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pgrecall.base.processes import module_command, usable_cores
from pgrecall.errors import PgrecallError

from .selection import SourceFile

if TYPE_CHECKING:
    from pgrecall.code.graph.packing import Packed
    from pgrecall.code.symbols import Symbol

    from .parse import Parsed

Arguments = tuple[Any, ...]
T = TypeVar("T")
_SYMBOLS_BATCH = 30
_STOPPED = "The parsers were stopped. Try again."
WORKER = module_command("pgrecall.indexer.repo.worker")


class ParserPool:
    def __init__(self) -> None:
        self.size = usable_cores()
        self._threads = ThreadPoolExecutor(self.size)
        self._local = threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for process in self._processes:
            process.kill()
        self._threads.shutdown()  # what is queued fails at once, as stopped
        for process in self._processes:
            _reap(process)

    def warm_up(self) -> None:
        """Starts the processes while the caller gets their work ready."""
        for _ in range(self.size):
            self._start(self._ask, "parse", [], use_grammar=True)

    def submit(self, sources: Sequence[SourceFile]) -> "Future[list[Parsed | None]]":
        """None stands for a file that could not be parsed even without a grammar."""
        return self._start(self._parse, "parse", [(each.text, each.language, each.component) for each in sources])

    def submit_facts(self, sources: Sequence[Arguments]) -> "Future[list[Packed | None]]":
        """Each is a text, its language, its symbols, its references and its imports."""
        return self._start(self._parse, "facts", sources)

    def symbols_of(self, sources: Sequence[Arguments]) -> "list[tuple[Symbol, ...]]":
        """Each is a text, its language and its component's name."""
        batches = (sources[start : start + _SYMBOLS_BATCH] for start in range(0, len(sources), _SYMBOLS_BATCH))
        jobs = [self._start(self._parse, "symbols", batch) for batch in batches]
        return [symbols or () for job in jobs for symbols in job.result()]

    def _start(self, work: Callable[..., T], *arguments: Any, **named: Any) -> "Future[T]":
        try:
            return self._threads.submit(work, *arguments, **named)
        except RuntimeError:  # the service is ending under one of its jobs
            if not self._closed:
                raise
            raise PgrecallError(_STOPPED) from None

    def _parse(self, task: str, sources: Sequence[Arguments]) -> list[Any]:
        if (parsed := self._ask(task, sources, use_grammar=True)) is not None:
            return parsed
        if len(sources) > 1:
            return [self._parse(task, [source])[0] for source in sources]
        if parsed := self._ask(task, sources, use_grammar=False):
            return parsed
        if self._closed:
            raise PgrecallError(_STOPPED)
        if self._ask(task, [], use_grammar=False) is None:
            raise PgrecallError(f"The parser process won't start. Run `{' '.join(WORKER)}` to see why, or reinstall.")
        return [None]

    def _ask(self, task: str, sources: Sequence[Arguments], use_grammar: bool) -> list[Any] | None:
        if self._closed:
            return None
        process = getattr(self._local, "process", None)
        if process is None or process.poll() is not None:
            process = subprocess.Popen(
                WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd="/"
            )
            self._local.process = process
            self._processes.append(process)
        assert process.stdin and process.stdout
        try:
            pickle.dump((task, sources, use_grammar), process.stdin)
            process.stdin.flush()
            parsed: list[Any] = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._local.process = None
            _reap(process)
            return None
        return parsed


def _reap(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            if pipe:
                pipe.close()
    process.wait()
