"""Parsers of values that people type. For a setting, a ValueError finishes the sentence that names it."""

import codecs
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from pgrecall.base.environment import absolute_path
from pgrecall.errors import did_you_mean

LARGEST_FILE_SIZE = 64 << 20


@dataclass(frozen=True)
class AgentSettings:
    """One `[agents.NAME]` table: how that coding agent's history is read."""

    name: str
    enabled: bool | None = None
    backend: str = "auto"
    launch_cmd: str | None = None
    launch_args: tuple[str, ...] = ()
    launch_env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    cwds: tuple[Path, ...] = ()
    project_roots: tuple[Path, ...] = ()


def parse_size(value: object) -> int:
    """Bytes, from a number with an optional KB or MB."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([km])i?b?|b)?", str(value).strip().lower())
    size = int(float(match[1]) * {None: 1, "k": 1 << 10, "m": 1 << 20}[match[2]]) if match else 0
    if not 0 < size <= LARGEST_FILE_SIZE:
        raise ValueError(f"is {value!r}; use a size up to {LARGEST_FILE_SIZE >> 20}MB, such as 500KB or 8MB")
    return size


_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_UNIT_SECONDS = {
    name: seconds
    for names, seconds in {
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3_600,
        "d day": 86_400,
        "w wk week": 7 * 86_400,
        "mo month": 30 * 86_400,
        "y yr year": 365 * 86_400,
    }.items()
    for name in names.split()
}
_SPAN = r"(?:(\d+(?:\.\d+)?)[ .]?|an? |(?<=last )|(?<=past ))(?!ms)([a-z]+)"
_SPAN_BACK, _SPAN_AHEAD = rf"(?:last |past )?{_SPAN}(?:[ .]ago)?", rf"(?:in )?{_SPAN}"


def disk_size(value: object) -> int:
    """Bytes, in the decimal units of a provider's plans."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*([mgt])b?", str(value).strip().lower())
    if not (match and float(match[1])):
        raise ValueError(f"is {value!r}; use a size such as 500MB or 8GB")
    return int(float(match[1]) * 1000 ** "  mgt".index(match[2]))


_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _days_to(words: str, today: date, ahead: bool) -> int | None:
    """The day of that name. A weekday is the nearest one before today, or after it."""
    if (weekday := words.removeprefix("next " if ahead else "last ")) in _WEEKDAYS:
        step = 1 if ahead else -1
        return step * (step * (_WEEKDAYS.index(weekday) - today.weekday()) % 7 or 7)
    starts = {"this week": -today.weekday(), "this month": 1 - today.day, "this year": 1 - today.timetuple().tm_yday}
    return (_DAYS if ahead else _DAYS | starts).get(words)


def parse_time(text: str, now: datetime, ahead: bool = False) -> datetime:
    """A span back from now, or `ahead` of it; the start of a day by its name; or an ISO 8601 date or time.

    Days, and times without a zone, are local."""
    given, today = text.lower().replace("_", " ").split(), now.astimezone().date()
    words = " ".join(str(_NUMBERS.index(word) + 1) if word in _NUMBERS else word for word in given)
    span = re.fullmatch(_SPAN_AHEAD if ahead else _SPAN_BACK, words)
    try:
        if (days := _days_to(words, today, ahead)) is not None:
            return datetime.combine(today + timedelta(days), time()).astimezone()
        if span and (seconds := _UNIT_SECONDS.get(span[2]) or _UNIT_SECONDS.get(span[2].removesuffix("s"))):
            return now + timedelta(seconds=seconds * float(span[1] or 1)) * (1 if ahead else -1)
        return datetime.fromisoformat(text).astimezone()
    except (OverflowError, OSError) as error:
        raise ValueError(error) from None


def whole_number(low: int, high: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", str(value)) or not low <= int(str(value)) <= high:
            raise ValueError(f"is {value!r}; use a whole number from {low} to {high}")
        return int(str(value))

    return parse


def number(low: float, high: float) -> Callable[[object], float]:
    def parse(value: object) -> float:
        try:
            parsed = float(str(value))
        except ValueError:
            parsed = math.nan
        if not low <= parsed <= high:
            raise ValueError(f"is {value!r}; use a number from {low:g} to {high:g}")
        return parsed

    return parse


def encoding(value: object) -> str:
    """Python's name for a character set in which ASCII is itself, which rules out UTF-16 and codecs of escapes."""
    probe = b"\\u0041 +AEE- ~{ \x1b$B0! \n"
    with suppress(LookupError, ValueError):
        if probe.decode(name := codecs.lookup(str(value)).name) == probe.decode():
            return name
    raise ValueError(f"is {value!r}; use a character set such as gbk, shift_jis or windows-1251 (UTF-16 needs a BOM)")


def switch(value: object) -> bool:
    if (word := str(value).lower()) not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError(f"is {value!r}; use true or false")
    return word in ("1", "true", "yes", "on")


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text; put it in quotes")
    return value


def key(value: object) -> str:
    if not re.fullmatch(r"[!-~]+", text(value)):
        raise ValueError("holds a space or a character that no API key has; copy it again")
    return str(value)


def url(*schemes: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        # The value is never echoed: it may hold a password.
        if not text(value).startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(f"must be a URL that starts with {schemes[0]}://")
        return str(value)

    return parse


def database_url(value: object) -> str | None:
    """`embedded` sets aside a URL from an earlier layer."""
    return None if value == "embedded" else url("postgresql", "postgres")(value)


def supabase_advice(variables: Mapping[str, str]) -> list[str]:
    """For someone who has given Supabase's HTTP API in place of a database."""
    if not all(variables.get(name, "").strip() for name in ("SUPABASE_URL", "SUPABASE_SERVICE_KEY")):
        return []
    found = re.match(r"\s*(?:https?://)?([a-z0-9]{1,40})\.supabase\.co\b", variables["SUPABASE_URL"])
    user = f"postgres.{found[1] if found else 'PROJECT_REF'}"
    return [
        "SUPABASE_URL and SUPABASE_SERVICE_KEY can't open a Postgres connection, so the embedded database is in use. "
        "Set PGRECALL_DATABASE_URL to the pooler's connection string under Connect in Supabase's dashboard "
        f"(postgresql://{user}:PASSWORD@POOLER_HOST:6543/postgres), or to `embedded` to end this note."
    ]


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if text(value).lower() not in choices:
            raise ValueError(f"is {value!r}; use one of {', '.join(choices)}")
        return str(value).lower()

    return parse


def items(value: object) -> tuple[str, ...]:
    """A list, or text with commas."""
    given = value if isinstance(value, list) else text(value).split(",")
    return tuple(stripped for item in given if (stripped := text(item).strip()))


def some_of(*choices: str) -> Callable[[object], tuple[str, ...]]:
    return lambda value: tuple(map(one_of(*choices), items(value)))


def path(value: object) -> Path:
    return absolute_path(text(value))


def folders(value: object) -> tuple[Path, ...]:
    for item in items(value):
        if not os.path.isabs(os.path.expanduser(item)):
            raise ValueError(f"holds {item!r}; use paths that start with / or ~")
    return tuple(map(path, items(value)))


def _arguments(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError('must be a list, such as ["--acp"]')
    return tuple(map(text, value))


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a table in config.toml")
    return value


_AGENT_KEYS: dict[str, Callable[[object], Any]] = {
    "enabled": switch,
    "backend": lambda value: "native" if value == "filesystem" else one_of("auto", "native", "acp")(value),
    "launch_cmd": text,
    "launch_args": _arguments,
    "launch_env": lambda value: tuple((name, text(given)) for name, given in _table(value).items()),
    "cwds": folders,
    "project_roots": folders,
}


def agents(value: object) -> tuple[AgentSettings, ...]:
    found = []
    for name, table in _table(value).items():
        if not isinstance(table, dict):
            raise ValueError(f"holds {name!r} outside a table; put it under [agents.NAME]")
        fields = {}
        for option, given in table.items():
            if option not in _AGENT_KEYS:
                hint = did_you_mean(option, _AGENT_KEYS) or f" Use {', '.join(_AGENT_KEYS)}."
                raise ValueError(f"has the unknown key {option!r} for {name}.{hint.rstrip('.')}")
            try:
                fields[option] = _AGENT_KEYS[option](given)
            except ValueError as error:
                raise ValueError(f"has a bad `{option}` for {name}: it {error}") from None
        found.append(AgentSettings(name, **fields))
    return tuple(found)
