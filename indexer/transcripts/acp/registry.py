"""The public list of ACP agents. It is fetched at most once a day, and the last copy serves when it can't be."""

import platform
import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings

from ..parsing.files import companion
from ..parsing.values import Json, dig, mapping, mappings, parse, sequence, string
from ..sources import digest

DEFAULT_URL = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
FRESH_SECONDS = 24 * 3600
RETRY_SECONDS = 3600
TIMEOUT_SECONDS = 3.0
MAX_SIZE = 8 << 20


@dataclass(frozen=True)
class Distribution:
    """One way to have an agent."""

    programs: tuple[str, ...]
    """What it may be called, once installed."""
    arguments: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    runner: tuple[str, ...] = ()
    """The command that would download and run it."""


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    distributions: tuple[Distribution, ...]


def load_registry(settings: Settings, now: float, may_fetch: bool = True) -> list[Entry]:
    url = settings.registry_url or DEFAULT_URL
    copy = settings.cache_dir / f"acp-registry-{digest(url)}.json"
    tried = copy.with_suffix(".tried")
    entries = _entries(companion(str(copy)))
    if not may_fetch or (entries and _age(copy, now) < FRESH_SECONDS) or _age(tried, now) < RETRY_SECONDS:
        return entries
    data, fetched = _fetch(url), []
    with suppress(ValueError):
        fetched = _entries(parse(data))
    with suppress(OSError):
        write_private(copy if fetched else tried, data if fetched else b"")
    return fetched or entries


def _age(path: Path, now: float) -> float:
    try:
        return abs(now - path.stat().st_mtime)
    except OSError:
        return float("inf")


def _fetch(url: str) -> bytes:
    """Empty if it fails in any way."""
    import httpx2

    data, deadline = bytearray(), time.monotonic() + 2 * TIMEOUT_SECONDS
    try:
        with httpx2.stream("GET", url, timeout=TIMEOUT_SECONDS, follow_redirects=True) as response:
            for chunk in response.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > MAX_SIZE or time.monotonic() > deadline:
                    return b""
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError):
        return b""
    return bytes(data)


def _entries(registry: Any) -> list[Entry]:
    return [
        Entry(name, string(agent.get("name")) or name, _distributions(mapping(agent.get("distribution"))))
        for agent in mappings(dig(registry, "agents"))
        if re.fullmatch(r"\w[\w.-]{0,63}", name := string(agent.get("id")))
    ]


def this_platform() -> str:
    system = {"win32": "windows"}.get(sys.platform, sys.platform)
    return f"{system}-{'aarch64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x86_64'}"


def _distributions(offered: Json) -> tuple[Distribution, ...]:
    found = []
    if binary := mapping(dig(offered, "binary", this_platform())):
        program = re.split(r"[/\\]", string(binary.get("cmd")))[-1]
        found.append(Distribution((re.sub(r"\.(?:exe|cmd)$", "", program),), *_launch_details(binary)))
    for runner in (("npx", "--yes"), ("uvx",)):
        package = string(dig(offered, runner[0], "package"))
        if named := re.match(r"(?:@[\w.-]+/)?(\w[\w.-]*)", package):
            programs = (named[1], named[1].removesuffix("-cli"))
            found.append(Distribution(programs, *_launch_details(offered[runner[0]]), (*runner, package)))
    return tuple(found)


def _launch_details(offer: Json) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    variables = tuple((name, string(value)) for name, value in mapping(offer.get("env")).items())
    return tuple(map(string, sequence(offer.get("args")))), variables
