"""A relay in front of the tests' Postgres, which counts what its clients send and can act at an exact point."""

import select
import socket
import tempfile
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote

from pgrecall.db.embedded.pidfile import socket_path
from pgrecall.db.embedded.server import EmbeddedServer


class Cut(OSError):
    """Raised by an action, it drops the connection."""


def cut():
    raise Cut


class Relay:
    """A step is a message, or a burst of them, in either direction: so an action can fall before or after a commit."""

    def __init__(self, product, folder):
        self._server = EmbeddedServer(product.settings)
        self.url = f"postgresql://postgres@{quote(folder, safe='')}:5432/postgres"
        self.sent = bytearray()
        """By all its clients."""
        self.at(None, None)

    def at(self, step, action, ever_after=False):
        """Count from zero again, and run `action` just before passing that step on."""
        self.steps, self._step, self._action = 0, step, action
        self.acted, self._ever_after = False, ever_after

    def accept(self, listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=(listener.accept()[0],), daemon=True).start()

    def _pass_on(self, client):
        with suppress(OSError), client, socket.socket(socket.AF_UNIX) as postgres:
            if address := self._server.address():
                postgres.connect(socket_path(address.host, address.port))
                while data := (source := select.select([client, postgres], [], [])[0][0]).recv(1 << 20):
                    self._count()
                    if source is client:
                        self.sent += data
                    (postgres if source is client else client).sendall(data)

    def _count(self):
        self.steps += 1
        if self.steps == self._step or (self.acted and self._ever_after):
            self.acted = True
            self._action()


@contextmanager
def relaying(product):
    # Not under pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path(folder, 5432))
        listener.listen()
        relay = Relay(product, folder)
        threading.Thread(target=relay.accept, args=(listener,), daemon=True).start()
        yield relay
        listener.shutdown(socket.SHUT_RDWR)
