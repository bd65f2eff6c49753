"""Opening one connection. A failure is one line, and never holds the password."""

import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_attempts, conninfo_to_dict
from psycopg.pq import Conninfo

from pgrecall.base.environment import absolute_path, environment
from pgrecall.db.database import Database, Row
from pgrecall.db.embedded.pidfile import Address
from pgrecall.db.refusals import IS_FULL, IS_WRONG_PASSWORD, Login, RefusedBefore, is_supabase, way_out
from pgrecall.errors import DatabaseUnavailable, SettingError

CONNECT_TIMEOUT_SECONDS = 10
ROOM_SECONDS = 30
"""For a place on a full server."""
# A link that drops without a word is given up after a minute. The system's defaults take two hours.
KEEPALIVE = {"keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 4, "tcp_user_timeout": 60_000}
EMBEDDED = "the embedded Postgres"
_UNENCRYPTED = {"sslmode": "disable", "gssencmode": "disable"}
_FILES = frozenset({"passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir"})
_MALFORMED_URL = (
    "{} is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "and percent-encode any @ / ? # % or space in the password."
)
_UNKNOWN_PARAMETER = (
    "{} has a parameter after the ? that Postgres doesn't know. "
    "Remove those meant for other tools, such as pgbouncer=true or schema=public."
)


def open_address(address: Address) -> Database:
    try:
        return Database(_once_there_is_room(partial(_open, asdict(address) | _UNENCRYPTED)), EMBEDDED)
    except psycopg.OperationalError as error:
        raise DatabaseUnavailable(f"Can't connect to {EMBEDDED}: {_reason(error)}.") from None


def open_url(
    url: str, variable: str, otherwise: str = "", seconds: int | None = None, waits_for_room: bool = True
) -> Database:
    """`variable` names the setting that gave the URL, and `otherwise` ends the sentence that says to check it."""
    parameters = _parameters(url, variable)
    parameters = _from_environment(parameters) | parameters
    # libpq would look for them from this process's folder, which need not be the asker's.
    files = {name: file for name, file in parameters.items() if name in _FILES and file not in ("", "system")}
    parameters |= {name: str(absolute_path(file)) for name, file in files.items() if ":" not in file}
    host = parameters.get("host", "the default socket")
    if is_supabase(host):  # it takes plain text too, to which libpq falls back
        parameters = {"sslmode": "require"} | parameters
    label = f"Postgres at {host}:{parameters.get('port', 5432)}"
    attempt = partial(_log_in, parameters, seconds or CONNECT_TIMEOUT_SECONDS)
    try:
        return Database(_once_there_is_room(attempt) if waits_for_room else attempt(), label)
    except (psycopg.Error, UnicodeError, RefusedBefore) as error:
        reason = _reason(error, parameters.get("password"))
        advice = way_out(reason, host, variable) or f"Check {variable}{otherwise}."
        raise DatabaseUnavailable(f"Can't connect to {label}: {reason}. {advice}") from None


def is_unix_socket(url: str) -> bool:
    """Whether a connection can go nowhere else, given the variables that libpq fills a URL's gaps from."""
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return False
    given = {
        key: parameters.get(key) or environment().get(f"PG{key.upper()}") for key in ("host", "hostaddr", "service")
    }
    hosts = str(given["host"] or "/").split(",")
    return not (given["hostaddr"] or given["service"]) and all(host.startswith("/") for host in hosts)


def _once_there_is_room(attempt: Callable[[], psycopg.Connection[Row]]) -> psycopg.Connection[Row]:
    deadline = time.monotonic() + ROOM_SECONDS
    while True:
        try:
            return attempt()
        except psycopg.OperationalError as error:
            if not IS_FULL.search(str(error)) or time.monotonic() > deadline:
                raise
        time.sleep(random.uniform(0.05, 0.4))


def _log_in(parameters: dict[str, Any], seconds: int) -> psycopg.Connection[Row]:
    login = Login(parameters)
    with login.turn(seconds):
        # The driver would go on to give a wrong password to each of the host's addresses.
        attempts = conninfo_attempts(KEEPALIVE | {"connect_timeout": seconds} | parameters)
        while True:
            try:
                connection = _open(attempts.pop(0))
            except psycopg.OperationalError as error:
                if IS_WRONG_PASSWORD.search(str(error)):
                    login.refused(_reason(error, parameters.get("password")))
                elif IS_FULL.search(str(error)):
                    login.accepted()  # so that those who wait for a place need not take turns
                elif attempts:
                    continue
                raise
            login.accepted()
            return connection


def _open(parameters: Mapping[str, Any]) -> psycopg.Connection[Row]:
    defaults: dict[str, Any] = {"connect_timeout": CONNECT_TIMEOUT_SECONDS, "application_name": "pgrecall"}
    options = {**defaults, **parameters, "client_encoding": "utf8"}
    return psycopg.connect(autocommit=True, prepare_threshold=None, **options)


def _from_environment(given: Mapping[str, Any]) -> dict[str, str]:
    """What libpq would fill a URL's gaps with. It is the asker's PG variables that count, not this process's."""
    variables = environment()
    names = {option.keyword.decode(): option.envvar.decode() for option in Conninfo.get_defaults() if option.envvar}
    found = {keyword: variables[name] for keyword, name in names.items() if variables.get(name)}
    # A service's entry outranks the variables.
    outranked = ("host", "hostaddr", "port", "dbname", "user") if "service" in {*given, *found} else ()
    return {keyword: value for keyword, value in found.items() if keyword not in outranked}


def _parameters(url: str, variable: str) -> dict[str, Any]:
    # With an unescaped @ or / in the password, libpq takes part of it for the host and would print that.
    address = re.sub(
        r"(/[^/?@]*\?)(?:user|password|sslmode)=.*", r"\1", url.partition("://")[2]
    )  # parameters may hold an @
    authority = re.split(r"[/?]", address, maxsplit=1)[0]
    if authority.count("@") > 1 or ("@" in address and "@" not in authority and ":" in authority):
        raise SettingError(_MALFORMED_URL.format(variable))
    try:
        parameters: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError) as error:
        problem = _UNKNOWN_PARAMETER if "query parameter" in str(error) else _MALFORMED_URL
        raise SettingError(problem.format(variable)) from None
    if not re.fullmatch(r"[0-9,]*", parameters.get("port", "")):
        raise SettingError(_MALFORMED_URL.format(variable))
    if parameters.get("password") == "[YOUR-PASSWORD]":
        raise SettingError(
            f"{variable} still says [YOUR-PASSWORD]. Put the database's password there, with no brackets."
        )
    return parameters


def _reason(error: Exception, password: str | None = None) -> str:
    first_line = str(error).strip().partition("\n")[0]
    reason = re.sub(r"^.* failed: (FATAL: +)?", "", first_line).rstrip(".")
    return re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", reason) if password else reason
