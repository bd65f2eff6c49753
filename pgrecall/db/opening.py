"""Opening one connection. A failure is one line, and never holds the password."""

import os
import re
from dataclasses import asdict
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from pgrecall.db.database import Database, Row
from pgrecall.db.embedded.pidfile import Address
from pgrecall.errors import DatabaseUnavailable, SettingError

CONNECT_TIMEOUT_SECONDS = 10
# A link that drops without a word is given up after a minute. The system's defaults take two hours.
KEEPALIVE = {"keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 4, "tcp_user_timeout": 60_000}
EMBEDDED = "the embedded Postgres"
_MALFORMED_URL = (
    "{} is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "and percent-encode any @ / ? # % or space in the password."
)
_UNKNOWN_PARAMETER = (
    "{} has a parameter after the ? that Postgres doesn't know. "
    "Remove those meant for other tools, such as pgbouncer=true or schema=public."
)


def open_address(address: Address) -> Database:
    _forget_libpq_variables()
    try:
        return Database(_open(asdict(address) | {"sslmode": "disable", "gssencmode": "disable"}), EMBEDDED)
    except psycopg.OperationalError as error:
        raise DatabaseUnavailable(f"Can't connect to {EMBEDDED}: {_reason(error)}.") from None


def open_url(url: str, variable: str, way_out: str = "", seconds: int | None = None) -> Database:
    """`variable` names the setting that gave the URL, and `way_out` ends the sentence that says to check it."""
    parameters = _parameters(url, variable)
    label = f"Postgres at {parameters.get('host', 'the default socket')}:{parameters.get('port', 5432)}"
    try:
        return Database(_open(KEEPALIVE | ({"connect_timeout": seconds} if seconds else {}) | parameters), label)
    except (psycopg.Error, UnicodeError) as error:
        reason = _reason(error)
        if password := parameters.get("password"):
            reason = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", reason)
        raise DatabaseUnavailable(f"Can't connect to {label}: {reason}. Check {variable}{way_out}.") from None


def is_unix_socket(url: str) -> bool:
    """Whether a connection can go nowhere else, given the variables that libpq fills a URL's gaps from."""
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return False
    given = {key: parameters.get(key) or os.environ.get(f"PG{key.upper()}") for key in ("host", "hostaddr", "service")}
    hosts = str(given["host"] or "/").split(",")
    return not (given["hostaddr"] or given["service"]) and all(host.startswith("/") for host in hosts)


def _open(parameters: dict[str, Any]) -> psycopg.Connection[Row]:
    defaults: dict[str, Any] = {"connect_timeout": CONNECT_TIMEOUT_SECONDS, "application_name": "pgrecall"}
    options = defaults | parameters
    options["client_encoding"] = "utf8"
    return psycopg.connect(autocommit=True, prepare_threshold=None, **options)


def _forget_libpq_variables() -> None:
    """They are meant for another database, and no parameter overrides some, such as PGSERVICE and PGTZ.

    They are not put back, because that would race with other threads' connections.
    """
    for name in list(os.environ):
        if name.startswith("PG") and not name.startswith("PGRECALL_"):
            os.environ.pop(name, None)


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
    return parameters


def _reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return re.sub(r"^.* failed: (FATAL: +)?", "", first_line).rstrip(".")
