"""A relay in front of the tests' Postgres, which counts round trips, adds latency and can act at an exact point.

By hand, in front of the embedded Postgres of $PGRECALL_HOME, it prints a URL to use and then each round trip:

    python -m tests.support.relay [MILLISECONDS]
"""

import select
import socket
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from pgrecall.db.embedded.pidfile import socket_path
from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.product import Product

DISTANT = 0.05
"""Seconds for a round trip to a database in another region."""
_UNANSWERED = (b"X\0\0\0\4", b"H\0\0\0\4")  # Terminate, and a Flush after the Sync


class Cut(OSError):
    """Raised by an action, it drops the connection."""


def cut():
    raise Cut


@dataclass
class Trip:
    """What a client sent between one answer and the next."""

    connection: int
    started: float = field(default_factory=time.monotonic)
    statements: list = field(default_factory=list)
    syncs: int = 0
    """Supabase's transaction pooler can hang on more than one."""

    def __str__(self):
        return f"#{self.connection} " + " | ".join(" ".join(text.split())[:110] for text in self.statements)


class Trips(list):
    def __repr__(self):
        return "\n".join([f"{len(self)} round trips:", *(f"  {trip}" for trip in self)])


class _Statements:
    """Reads them from one client's messages."""

    def __init__(self, has_started):
        self._unread, self._prepared, self._has_started = bytearray(), {}, has_started

    def read(self, data, trip):
        self._unread += data
        while len(self._unread) > 4:
            tag = 1 if self._has_started else 0
            end = tag + int.from_bytes(self._unread[tag : tag + 4], "big")
            if end > len(self._unread) or end < 5:
                return
            kind, body = bytes(self._unread[:tag]), bytes(self._unread[tag + 4 : end])
            del self._unread[:end]
            first, second, *_ = (part.decode(errors="replace") for part in [*body.split(b"\0", 2)[:2], b""])
            trip.syncs += kind in (b"S", b"Q")
            if kind == b"":
                self._has_started = body[:2] == b"\0\3"
                yield "(log in)" if self._has_started else "(encryption or cancel request)"
            elif kind == b"p":
                yield "(password)"
            elif kind == b"Q":
                yield first or "(empty)"
            elif kind == b"P":
                self._prepared[first] = second
                if first:
                    yield f"(prepare {first})"
            elif kind == b"B":
                yield self._prepared.get(second, second)


class Relay:
    """A step is a message, or a burst of them, in either direction: so an action can fall before or after a commit."""

    def __init__(self, product, folder, latency=0.0):
        self._server = EmbeddedServer(product.settings)
        self.url = f"postgresql://postgres@{quote(folder, safe='')}:5432/postgres"
        self.latency = latency
        """Seconds added to each round trip. Data in flight is not slowed. It may be changed at any time."""
        self.sent = bytearray()
        """By all its clients."""
        self.trips = Trips()
        self.connections = 0
        self.at(None, None)

    def at(self, step, action, ever_after=False):
        """Count from zero again, and run `action` just before passing that step on."""
        self.steps, self._step, self._action = 0, step, action
        self.acted, self._ever_after = False, ever_after

    @contextmanager
    def counting(self):
        """Gives the round trips, on all connections, that start within the block: `assert len(trips) <= 5, trips`.

        Count a pipeline with some latency: with none, an early answer to its first part makes the rest a new trip.
        """
        self.trips = counted = Trips()
        try:
            yield counted
        finally:
            self.trips = Trips()

    def accept(self, listener):
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._serve, args=(client, self.connections), daemon=True).start()

    def _serve(self, client, number):
        with suppress(OSError), client:
            self._connect(client, number)

    def _connect(self, client, number, startup=b""):
        """`startup` has been read from the client already."""
        with socket.socket(socket.AF_UNIX) as postgres:
            if address := self._server.address():
                postgres.connect(socket_path(address.host, address.port))
                postgres.sendall(startup)
                self._pass_on(client, postgres, number, _Statements(has_started=bool(startup)))

    def _pass_on(self, client, postgres, number, statements):
        trip, is_answered = Trip(number), True
        answers = deque()  # each with when it is due and the trip that it answers; the last, empty one hangs up
        sources = [client, postgres]
        while True:
            wait = max(answers[0][0] - time.monotonic(), 0) if answers else None
            for source in select.select(sources, [], [], wait)[0]:
                if data := source.recv(1 << 20):
                    self._count()
                if source is postgres:
                    answers.append((time.monotonic() + self.latency, trip, data))
                    sources = sources if data else []
                    continue
                if not data:
                    return
                self.sent += data
                if is_answered and data not in _UNANSWERED:
                    trip, is_answered = Trip(number), False
                    self.trips.append(trip)
                trip.statements += statements.read(data, trip)
                postgres.sendall(data)
            while answers and answers[0][0] <= time.monotonic():
                _, answered, data = answers.popleft()
                if not data:
                    return
                is_answered |= answered is trip
                client.sendall(data)

    def _count(self):
        self.steps += 1
        if self.steps == self._step or (self.acted and self._ever_after):
            self.acted = True
            self._action()


@contextmanager
def relaying(product, latency=0.0):
    # Not under pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path(folder, 5432))
        listener.listen(64)
        relay = Relay(product, folder, latency)
        threading.Thread(target=relay.accept, args=(listener,), daemon=True).start()
        yield relay
        listener.shutdown(socket.SHUT_RDWR)


def main():
    product = Product(Path.cwd())
    EmbeddedServer(product.settings).start()
    with relaying(product, float(sys.argv[1]) / 1000 if sys.argv[1:] else DISTANT) as relay:
        print(f"export PGRECALL_DATABASE_URL={relay.url}", flush=True)
        started, shown = time.monotonic(), 0
        while True:
            time.sleep(0.2)
            for trip in relay.trips[shown:]:
                shown += 1
                print(f"{shown:5} {trip.started - started:8.2f}s {trip}", flush=True)
            relay.sent.clear()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
