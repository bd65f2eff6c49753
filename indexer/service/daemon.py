"""The service's process. It inherits its listening socket as stdin, and ends when no client has been there for a while.

It is a cache, not an authority: a client that it fails carries out the same call itself.
"""

import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pgrecall.base.processes import collect_garbage_rarely, limit_blas_threads, return_free_memory
from pgrecall.ops.requests import Answer, Call

from .address import ServiceAddress
from .protocol import BEAT_SECONDS, Channel, DescribeService, StopService
from .wire import Unanswered

if TYPE_CHECKING:
    from .serving import Service

IDLE_SECONDS = 180
_QUIET_SECONDS, _TRIM_SECONDS = 1, 5
"""Memory is given back in a pause between calls."""
_FAREWELL_SECONDS = 2
"""For the calls that are under way when it ends. A client whose call is cut makes it again."""
_SLOW_CLIENT_SECONDS = 10
_CODE_TRUSTED_SECONDS = 1
"""Less than an upgrade takes. Looking at every module would be much of a warm call."""


class Daemon:
    def __init__(self, address: ServiceAddress, listener: socket.socket) -> None:
        self._address, self._listener = address, listener
        self._channels: set[Channel] = set()
        self._began, self._asked = time.time(), time.monotonic()
        self._socket_inode = address.socket_file.stat().st_ino
        self._is_retired, self._next_look_at_code = False, 0.0
        self._service: Service | None = None
        self._loading = threading.Lock()

    def run(self) -> None:
        self._address.pid_file.write_text(str(os.getpid()))
        threading.Thread(target=self._accept, daemon=True).start()
        next_trim = 0.0
        while self._is_wanted():
            self._beat()
            if self._service:
                self._service.tidy()
            if time.monotonic() - self._asked > _QUIET_SECONDS and time.monotonic() > next_trim:
                next_trim = time.monotonic() + _TRIM_SECONDS
                return_free_memory()
        self._retire()
        farewell = time.monotonic() + _FAREWELL_SECONDS
        while self._channels and time.monotonic() < farewell:
            self._beat()

    def _beat(self) -> None:
        time.sleep(BEAT_SECONDS)
        for channel in self._channels.copy():
            channel.beat()

    def _is_wanted(self) -> bool:
        if self._channels or (self._service and self._service.is_busy):
            self._asked = time.monotonic()
        return not self._is_retired and self._is_at_home() and time.monotonic() - self._asked < IDLE_SECONDS

    def _is_at_home(self) -> bool:
        """Not once its socket or its data folder has been deleted, or another service has taken its place."""
        with suppress(OSError):
            return self._address.socket_file.stat().st_ino == self._socket_inode and self._address.pid() == os.getpid()
        return False

    def _retire(self) -> None:
        """The next client starts a successor."""
        if not self._is_retired and self._address.pid() == os.getpid():
            with suppress(OSError):
                self._address.pid_file.unlink()
                self._address.socket_file.unlink()
        self._is_retired = True

    def is_outdated(self) -> bool:
        """Whether pgrecall has been upgraded or edited under it, after which a late import would mix two versions."""
        files = [vars(module).get("__file__") for name, module in [*sys.modules.items()] if name.startswith("pgrecall")]
        try:
            return any(os.stat(file).st_ctime > self._began for file in files if file)
        except OSError:
            return True

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:  # out of file handles, for a moment
                time.sleep(BEAT_SECONDS)
                continue
            connection.settimeout(_SLOW_CLIENT_SECONDS)
            self._channels.add(channel := Channel(connection.sendall))
            threading.Thread(target=self._serve, args=(connection, channel), daemon=True).start()

    def _serve(self, connection: socket.socket, channel: Channel) -> None:
        try:
            with suppress(TimeoutError, ConnectionError), connection, connection.makefile("rb") as lines:
                channel.serve(lines.readline(), lambda call: self._carry_out(call, channel))
        finally:
            self._asked = time.monotonic()
            self._channels.discard(channel)

    def _carry_out(self, call: Call, channel: Channel) -> Answer:
        if isinstance(call.request, StopService):
            self._retire()
            if self._service:
                self._service.close()
            return Answer()
        if time.monotonic() > self._next_look_at_code:
            self._next_look_at_code = time.monotonic() + _CODE_TRUSTED_SECONDS
            if self.is_outdated():
                self._retire()
        if self._is_retired:
            raise Unanswered
        with self._loading:  # only now, so that the beats begin before the imports do
            if self._service is None:
                from .serving import Service

                self._service = Service(self._address.data_dir)
        if isinstance(call.request, DescribeService):
            return Answer(fields=self._service.state())
        return self._service.carry_out(call, channel)


def main() -> None:
    limit_blas_threads()
    collect_garbage_rarely()
    # The thread that embeds a query would otherwise wait 5 ms for the GIL, which is as long as its work takes.
    sys.setswitchinterval(0.0005)
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # or a child would keep the socket listening after this process
    with suppress(FileNotFoundError):  # its folder was deleted while it started
        Daemon(ServiceAddress(Path(sys.argv[1]), sys.argv[2]), listener).run()
    os._exit(0)  # without waiting for a provider. Workers end when their pipes close.


if __name__ == "__main__":
    main()
