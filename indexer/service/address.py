"""Where a client's service listens, and starting it there."""

import os
import socket
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pgrecall import __version__
from pgrecall.base.own_folders import data_folder, service_sockets

_BACKLOG = 1024
_IN_BACKGROUND = ("/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh")
"""So that it is no client's child. After a fork of its own, macOS's libraries for proxies and files could crash it."""
_PROCESS_WIDE = frozenset(
    {"HOME", "TZ", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "PYTHONPATH"}
    | {"PGSERVICEFILE", "PGSYSCONFDIR", "KRB5CCNAME", "KRB5_CONFIG", "KRB5_CLIENT_KTNAME"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}
    | {"HF_ENDPOINT", "HF_HUB_OFFLINE"}
)
"""Libraries read these from the process, not from a call. So clients that differ in one get a service each."""
_HARMLESS = ("PATH", "TMPDIR", "LANG", "LC_", "LD_LIBRARY_PATH", "DYLD_", "PYTHON", "HF_HUB_")
"""All else stays behind, so that the service holds no client's key or setting but during that client's call."""


class ServiceAddress(NamedTuple):
    data_dir: Path
    name: str

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> "ServiceAddress":
        """Two installations never meet."""
        shared = sorted(item for item in environ.items() if item[0].upper() in _PROCESS_WIDE)
        installation = os.path.realpath(sys.prefix), __file__, __version__
        return cls(data_folder(environ), sha256(ascii((installation, shared)).encode()).hexdigest()[:12])

    @classmethod
    def all_in(cls, data_dir: Path) -> list["ServiceAddress"]:
        return [cls(data_dir, file.stem) for file in (data_dir / "service").glob("*.pid")]

    @property
    def pid_file(self) -> Path:
        """It is there from when the service answers until it ends or is replaced."""
        return self.data_dir / "service" / f"{self.name}.pid"

    @property
    def log_file(self) -> Path:
        return self.data_dir / "service" / f"{self.name}.log"

    @property
    def socket_file(self) -> Path:
        folder = service_sockets(self.data_dir)
        if folder.parent == self.data_dir:
            return folder / self.name
        return folder / sha256(os.fsencode(self.data_dir / "sockets" / self.name)).hexdigest()[:24]

    def pid(self) -> int | None:
        with suppress(OSError, ValueError):
            return int(self.pid_file.read_text())
        return None

    def dial(self) -> socket.socket | None:
        """None if nobody listens. Raises OSError where there can be no service."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            self._check_folder()
            connection.settimeout(1)
            connection.connect(str(self.socket_file))
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                return None
            raise
        return connection

    def start(self, environ: Mapping[str, str]) -> socket.socket | None:
        """The service inherits a socket that is listening already, so calls queue there while it starts."""
        import subprocess

        from pgrecall.base.locks import locked
        from pgrecall.base.processes import module_command

        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.pid_file.with_suffix(".lock"), wait=5), socket.socket(socket.AF_UNIX) as listener:
            if connection := self.dial():
                return connection
            self.socket_file.parent.mkdir(mode=0o700, exist_ok=True)
            self._check_folder()
            for file in (self.pid_file, self.socket_file):
                file.unlink(missing_ok=True)
            listener.bind(str(self.socket_file))
            listener.listen(_BACKLOG)
            kept = {k: v for k, v in environ.items() if k.upper() in _PROCESS_WIDE or k.startswith(_HARMLESS)}
            with self.log_file.open("wb") as log:
                started = subprocess.Popen(
                    [*_IN_BACKGROUND, *module_command(f"{__package__}.daemon", str(self.data_dir), self.name)],
                    stdin=listener.fileno(),
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env=kept | {"PYTHONUTF8": "1"},
                    start_new_session=True,
                )
        started.wait()
        return self.dial()

    def kill(self, pid: int) -> None:
        """For a service that holds a call and is silent. It may hold locks too, which others would wait for."""
        import signal

        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            if self.pid() == pid:
                self.socket_file.unlink()

    def _check_folder(self) -> None:
        """A call holds its client's keys, so it goes only through a folder that no other user can enter."""
        folder = self.socket_file.parent.lstat()
        if not stat.S_ISDIR(folder.st_mode) or folder.st_uid != os.getuid() or folder.st_mode & 0o077:
            raise PermissionError(f"{self.socket_file.parent} is open to other users")
