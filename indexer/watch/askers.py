"""The servers that are waiting for a watcher's next refresh. They get the messages that refresh.py prints."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pgrecall.base.sockets import listening
from pgrecall.code.watchers import Post

PATIENCE_SECONDS = 1.0
"""A server that is slower to ask or to listen is hung up on, and then runs an indexer of its own."""


class Askers:
    def __init__(self, digest: str, on_asked: Callable[[], None]) -> None:
        self.digest = digest
        """Of the watcher's settings. A server with others is turned away."""
        self._on_asked = on_asked
        self._waiting: list[socket.socket] = []
        self._served: list[socket.socket] = []
        self._lock = threading.Lock()

    @contextmanager
    def accepted_at(self, post: Post) -> Iterator[None]:
        with listening(post.data_dir, post.name) as listener:
            if listener:
                threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
            yield

    @contextmanager
    def served(self) -> Iterator[bool]:
        """Yields whether anyone has asked. Whoever asks from now on waits for the next refresh."""
        with self._lock:
            self._served, self._waiting = self._waiting, []
        try:
            yield bool(self._served)
        finally:
            while self._served:
                self._served.pop().close()

    def report(self, **message: object) -> None:
        with self._lock:
            listening = self._served + (self._waiting if "progress" in message else [])
        for connection in listening:
            _send(connection, message)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):  # the listener has been closed
            while True:
                self._admit(listener.accept()[0])

    def _admit(self, connection: socket.socket) -> None:
        connection.settimeout(PATIENCE_SECONDS)
        with suppress(OSError), connection.makefile("rb") as lines:
            if lines.readline(len(self.digest) + 1) == f"{self.digest}\n".encode():
                _send(connection, {"progress": "Looking for changes"})
                with self._lock:
                    self._waiting.append(connection)
                self._on_asked()
                return
        connection.close()


def _send(connection: socket.socket, message: dict[str, object]) -> None:
    try:
        connection.sendall(json.dumps(message).encode() + b"\n")
    except OSError:
        connection.close()
