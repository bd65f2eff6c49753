"""Why a server turns a login away, and the record that keeps a wrong password from being tried again soon.

Supabase blocks an address, for all its clients, after ten wrong passwords in 150 seconds. Every hook is a new process,
so the record is a file, and until a password has been accepted one process at a time tries it.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from pgrecall.base.environment import environment
from pgrecall.base.locks import Busy, is_recent, locked
from pgrecall.base.own_folders import data_folder
from pgrecall.base.whole_files import read_json, write_json

IS_FULL = re.compile("too many (?:clients|connections)|connection slots|max.?client|no more connections", re.I)
"""Postgres's and the poolers' words for it. Others' calls are short, so a place soon comes free."""
IS_WRONG_PASSWORD = re.compile("(?:password|SASL) authentication failed|wrong password", re.I)
_WAYS_OUT = {
    IS_WRONG_PASSWORD: "Correct the password in {variable}. So that this address is not blocked, this one is tried "
    "again only after five minutes, or by `pgrecall doctor`.",
    re.compile("too many authentication (?:failures|errors)", re.I): "Supabase has blocked this address for two "
    "minutes. Correct the password of every client here, then try again.",
    re.compile(r"tenant(?:/| or )user\b.*not found", re.I): "If the Supabase project is paused, resume it in the "
    "dashboard. Otherwise check the user and the host in {variable}.",
    IS_FULL: "Close other clients, or use a transaction pooler in {variable} (on Supabase, port 6543).",
}
_IS_UNREACHABLE = re.compile("resolve host|translate host|unreachable|no route to host|timeout expired", re.I)
_TRUSTED_SECONDS = 2
"""A burst of logins after an accepted one need not take turns."""
REFUSED_SECONDS = 300
"""The password may have been set on the server since. This is twice Supabase's span, as machines share an address."""
_COUNTED_SECONDS, _MOST_COUNTED, _MOST_KEPT = 150, 3, 16


class RefusedBefore(Exception):
    """With the server's words of that time."""


def is_supabase(host: str) -> bool:
    return host.lower().rstrip(".").endswith((".supabase.com", ".supabase.co"))


def way_out(reason: str, host: str, variable: str) -> str | None:
    if known := next((advice for words, advice in _WAYS_OUT.items() if words.search(reason)), None):
        return known.format(variable=variable)
    if is_supabase(host) and host.startswith("db.") and _IS_UNREACHABLE.search(reason):
        return (
            "That host needs IPv6, and a project that is not paused. "
            f"Set {variable} to the pooler's string, under Connect in Supabase's dashboard."
        )
    return None


class Login:
    """One user at one server, with one password."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        who = _digest([parameters.get(key) for key in ("host", "hostaddr", "port", "user", "service")])
        self._record = data_folder() / "logins" / f"{who}.json"
        self._accepted = self._record.with_suffix(".accepted")
        self._secret = _digest([sorted(parameters.items()), _password_files(parameters)])

    @contextmanager
    def turn(self, seconds: float) -> Iterator[None]:
        """For one attempt, which the caller reports as `accepted` or `refused` before it ends."""
        self._raise_if_refused()
        with ExitStack() as stack:
            if not self._is_trusted():
                # A server that doesn't answer counts no failure. A sandbox may keep us from writing.
                with suppress(Busy, OSError):
                    stack.enter_context(locked(self._record.with_suffix(".lock"), seconds))
                self._raise_if_refused()
                if self._is_trusted():
                    stack.close()
            yield

    def accepted(self) -> None:
        with suppress(OSError):
            self._accepted.write_text(self._secret)

    def refused(self, reason: str) -> None:
        record = read_json(self._record)
        reasons = [*record.get("refused", {}).items(), (self._secret, (time.time(), reason))][-_MOST_KEPT:]
        with suppress(OSError):
            write_json(self._record, {"refused": dict(reasons), "times": [*_recent_times(record), time.time()]})
            self._accepted.unlink(missing_ok=True)

    def _raise_if_refused(self) -> None:
        then, reason = read_json(self._record).get("refused", {}).get(self._secret, (0, ""))
        if 0 <= time.time() - then < REFUSED_SECONDS:
            raise RefusedBefore(reason)

    def _is_trusted(self) -> bool:
        with suppress(FileNotFoundError):
            return is_recent(self._accepted, _TRUSTED_SECONDS) and self._accepted.read_text() == self._secret
        return False


def allow_another_try() -> None:
    """For a person who may have mended it on the server. Even they get only three tries in Supabase's span."""
    for path in (data_folder() / "logins").glob("*.json"):
        if len(times := _recent_times(read_json(path))) < _MOST_COUNTED:
            with suppress(OSError):
                write_json(path, {"times": times})


def _recent_times(record: Mapping[str, Any]) -> list[float]:
    return [then for then in record.get("times", ()) if 0 <= time.time() - then < _COUNTED_SECONDS]


def _password_files(parameters: Mapping[str, Any]) -> list[int]:
    """When each was changed. An edit to one is a change of settings too."""
    home = Path.home()
    services = environment().get("PGSERVICEFILE") or home / ".pg_service.conf"
    files = (parameters.get("passfile") or home / ".pgpass", services)
    return [os.stat(file).st_mtime_ns for file in files if os.path.isfile(file)]


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
