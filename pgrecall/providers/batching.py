"""Batching, retry and validation, written once above every provider.

Threads only carry single requests. Every decision and every wait is the caller's thread's, so a rate limit pauses
the whole run, and Ctrl-C has nothing to wait for.
"""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeAlias

from pgrecall.base.locks import is_recent
from pgrecall.config import MAX_DIMENSIONS
from pgrecall.errors import EmbedderUnavailable
from pgrecall.providers.embedder import Embedder, InputTooLarge, Limits, ModelSpec, RateLimited, TryAgain, Vectors

CHARACTERS_PER_TOKEN = 2.5
BATCH_TIMEOUT, QUERY_TIMEOUT = 60.0, 3.0
BACKOFF = (1, 2, 4, 8, 16, 32)  # in all just over a minute, the span of most rate limits
LONGEST_WAIT = 60.0
PATIENCE = 180.0  # seconds without a vector; ends the retries early when each one hangs
PACED_SECONDS = 60.0  # after a rate limit; then full speed is tried again
QUERY_PAUSE = 0.6  # at most, between a search's tries under a rate limit
_SHORTEST_INPUT = 16
_BLANK = "(empty)"  # providers refuse an empty input, or give it a zero vector

Batch: TypeAlias = list[int]
_Outcome: TypeAlias = "Vectors | Exception"


def estimate_tokens(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_PER_TOKEN)


class Pace:
    """Keeps a long run to its plan's rate, and lets a search go first, in whichever process."""

    def __init__(self, search_marker: Path | None = None) -> None:
        self._search_marker = search_marker
        self._spacing = self._until = self._last_sent = 0.0

    @property
    def is_slow(self) -> bool:
        return time.monotonic() < self._until or self._search_is_waiting()

    def slow_down(self, spacing: float) -> None:
        if spacing:
            # With a margin, since requests don't arrive as evenly as they leave.
            self._spacing, self._until = min(spacing * 1.1, LONGEST_WAIT), time.monotonic() + PACED_SECONDS

    def ask_for_room(self) -> None:
        if self._search_marker:
            with suppress(OSError):
                self._search_marker.touch()

    def wait_for_turn(self, sleep: Callable[[float], object], has_waited: bool) -> None:
        if not has_waited and self.is_slow and (left := self._last_sent + self._spacing - time.monotonic()) > 0:
            sleep(left)
        for _ in range(math.ceil(QUERY_TIMEOUT / QUERY_PAUSE)):
            if self._search_is_waiting():
                sleep(QUERY_PAUSE)
        self._last_sent = time.monotonic()

    def _search_is_waiting(self) -> bool:
        return bool(self._search_marker and is_recent(self._search_marker, QUERY_PAUSE + self._spacing))


def embed_all(
    embedder: Embedder, texts: Sequence[str], *, sleep: Callable[[float], object] = time.sleep, pace: Pace | None = None
) -> Iterator[tuple[list[int], Vectors]]:
    """Yield (indexes into `texts`, unit-length rows) as each batch completes, in no set order.

    Every batch that was paid for is yielded before EmbedderUnavailable is raised.
    """
    backlog, requests, retries = _Batches(texts, embedder.limits), _Requests(embedder), _Retries(sleep)
    width, pace = embedder.model.dimensions, pace or Pace()
    # One request at first and after a setback, so that a bad key or an outage is not met several times over.
    allowed = embedder.limits.concurrent_requests if embedder.model.provider == "local" else 1
    setback: TryAgain | None = None
    failure: Exception | None = None
    while requests.in_flight or (backlog and not failure):
        has_waited = False
        if setback and not requests.in_flight:
            retries.wait(setback)
            setback, allowed, has_waited = None, 1, True
        # One at a time when slow, so that no paid answer lies unsaved during a wait.
        while backlog and requests.in_flight < (1 if pace.is_slow else allowed) and not (setback or failure):
            pace.wait_for_turn(sleep, has_waited)
            requests.send(*backlog.take())
        batch, outcome = requests.receive()
        try:
            if isinstance(outcome, InputTooLarge):
                backlog.shrink(batch, outcome)
            elif isinstance(outcome, TryAgain):
                backlog.postpone(batch)
                pace.slow_down(outcome.spacing if isinstance(outcome, RateLimited) else 0)
                if not setback or (outcome.retry_after or 0) > (setback.retry_after or 0):
                    setback = outcome
            elif isinstance(outcome, Exception):
                failure = failure or outcome
            else:
                vectors = _unit_rows(outcome, len(batch), width, embedder.model)
                width, allowed = vectors.shape[1], min(allowed + 1, embedder.limits.concurrent_requests)
                yield batch, vectors
                retries.reset()
        except EmbedderUnavailable as error:
            failure = failure or error
    if failure:
        raise failure


def embed_query(embedder: Embedder, text: str, pace: Pace | None = None) -> Vectors:
    """One unit vector, for a search that would rather go without than wait for more than a passing rate limit."""
    text = _fit(text, embedder.limits)
    deadline, timeout, was_limited = time.monotonic() + QUERY_TIMEOUT, QUERY_TIMEOUT, False
    while timeout > 0:
        try:
            rows = _unit_rows(embedder.embed([text], timeout), 1, embedder.model.dimensions, embedder.model)
            return rows.reshape(-1)
        except InputTooLarge as refusal:
            text, timeout = _shorten(text, refusal), deadline - time.monotonic()
        except TryAgain as error:
            if not was_limited:  # the first request may have spent the time on importing the provider's library
                deadline, was_limited = time.monotonic() + QUERY_TIMEOUT, True
            pause = error.retry_after or QUERY_PAUSE * random.uniform(0.5, 1)
            timeout = deadline - time.monotonic() - pause
            if not isinstance(error, RateLimited) or timeout < QUERY_PAUSE:
                raise EmbedderUnavailable(f"{error}. Try again later.") from None
            (pace or Pace()).ask_for_room()
            time.sleep(pause)
    raise EmbedderUnavailable(f"The query is too long for {embedder.model}. Shorten it.")


class _Batches:
    """The batches still to send, shortest texts first: a model pads each batch to its longest."""

    def __init__(self, texts: Sequence[str], limits: Limits) -> None:
        self._texts = [_fit(text, limits) for text in texts]
        self._limits, self._most_inputs = limits, limits.batch_inputs
        self._batches: deque[Batch] = deque()
        room = 0
        for tokens, index in sorted((_tokens(text), index) for index, text in enumerate(self._texts)):
            if tokens > room or len(self._batches[-1]) == limits.batch_inputs:
                self._batches.append([])
                room = limits.batch_tokens
            self._batches[-1].append(index)
            room -= tokens

    def __bool__(self) -> bool:
        return bool(self._batches)

    def take(self) -> tuple[Batch, list[str]]:
        whole = self._batches.popleft()
        batch, rest = whole[: self._most_inputs], whole[self._most_inputs :]
        if rest:
            self._batches.appendleft(rest)
        return batch, [self._texts[index] for index in batch]

    def postpone(self, batch: Batch) -> None:
        # To the back, so that an input that crashes the server can't hold up all the others.
        self._batches.append(batch)

    def shrink(self, batch: Batch, refusal: InputTooLarge) -> None:
        if len(batch) > 1:
            self._most_inputs = min(self._most_inputs, math.ceil(len(batch) / 2))
        else:
            self._texts[batch[0]] = _shorten(self._texts[batch[0]], refusal)
            # This input caused the halving, so the rest need not go one at a time.
            self._most_inputs = self._limits.batch_inputs
        self._batches.appendleft(batch)


class _Requests:
    """Requests in flight, on daemon threads: an executor's would be joined at exit, and hold up Ctrl-C."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._finished: SimpleQueue[tuple[Batch, _Outcome]] = SimpleQueue()
        self.in_flight = 0

    def send(self, batch: Batch, texts: list[str]) -> None:
        self.in_flight += 1
        if self._embedder.limits.concurrent_requests > 1:
            Thread(target=self._run, args=(batch, texts), name="embed", daemon=True).start()
        else:
            self._run(batch, texts)

    def receive(self) -> tuple[Batch, _Outcome]:
        self.in_flight -= 1
        while True:
            with suppress(Empty):  # on Windows, Ctrl-C can't interrupt a wait that has no timeout
                return self._finished.get(timeout=0.2)

    def _run(self, batch: Batch, texts: list[str]) -> None:
        try:
            self._finished.put((batch, self._embedder.embed(texts, BATCH_TIMEOUT)))
        except Exception as error:  # noqa: BLE001 - carried to the caller's thread, which raises it
            self._finished.put((batch, error))


class _Retries:
    """Counts the setbacks since the last success."""

    def __init__(self, sleep: Callable[[float], object]) -> None:
        self._sleep = sleep
        self.reset()

    def reset(self) -> None:
        self._waits, self._since = 0, time.monotonic()

    def wait(self, setback: TryAgain) -> None:
        if self._waits == len(BACKOFF) or time.monotonic() - self._since > PATIENCE:
            raise EmbedderUnavailable(f"{setback}, and retrying did not help. Try again later.")
        self._sleep(min(max(BACKOFF[self._waits], setback.retry_after or 0), LONGEST_WAIT))
        self._waits += 1


def _tokens(text: str) -> int:
    # Each further byte of a character counts double: a CJK character is about two tokens.
    return estimate_tokens(len(text) if text.isascii() else 2 * len(text.encode()) - len(text))


def _fit(text: str, limits: Limits) -> str:
    """The start of `text` that one request can carry."""
    most = min(limits.input_tokens, limits.batch_tokens)
    # A lone surrogate, as in an undecodable file name, can't be sent.
    text = text[: int(most * CHARACTERS_PER_TOKEN)].encode(errors="replace").decode()
    while (tokens := _tokens(text)) > most:
        text = text[: len(text) * most // tokens]
    return text if text.strip() else _BLANK


def _shorten(text: str, refusal: InputTooLarge) -> str:
    if len(text) <= _SHORTEST_INPUT:
        raise EmbedderUnavailable(
            f"{refusal}, even at {len(text)} characters. Check PGRECALL_EMBEDDING_MODEL and "
            "PGRECALL_EMBEDDING_DIMENSIONS."
        )
    return text.lstrip()[: len(text) * 2 // 3]


def _unit_rows(vectors: Vectors, count: int, width: int | None, model: ModelSpec) -> Vectors:
    import numpy as np

    advice = "Check the server and PGRECALL_EMBEDDING_MODEL."
    if vectors.ndim != 2 or len(vectors) != count:
        raise EmbedderUnavailable(f"{model} did not return one vector for each of {count} texts. {advice}")
    got = vectors.shape[1]
    if width and got != width:
        advice = "Correct or unset PGRECALL_EMBEDDING_DIMENSIONS." if model.dimensions else advice
        raise EmbedderUnavailable(f"{model} returned {got} dimensions where {width} were expected. {advice}")
    if got > MAX_DIMENSIONS:
        raise EmbedderUnavailable(
            f"{model} returned {got} dimensions, and pgvector indexes at most {MAX_DIMENSIONS}. "
            "Set PGRECALL_EMBEDDING_DIMENSIONS, or choose a narrower model."
        )
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise EmbedderUnavailable(f"{model} returned a vector that is zero or not finite. {advice}")
    rows: Vectors = (vectors / lengths).astype(np.float32)
    return rows
