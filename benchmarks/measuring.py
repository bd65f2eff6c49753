"""Timing commands and MCP calls, and watching the memory of everything that a tool starts."""

import asyncio
import os
import subprocess
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from mcp import Client, StdioServerParameters

_SAMPLE_SECONDS = 0.25


def environment_at(home: Path, given: Mapping[str, str]) -> dict[str, str]:
    """No variable survives that could point a tool at the real history, and nothing is looked up on the network."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(("LANG", "PATH"))}
    own = {name: value for name, value in given.items() if name.startswith("PGRECALL_")}
    return inherited | own | {"HOME": str(home), "PGRECALL_ISOLATED": "1", "PGRECALL_AUTO_DISCOVER": "false"}


def timed(
    command: Sequence[str | Path], cwd: Path, environment: Mapping[str, str], stdin: str = ""
) -> tuple[float, str]:
    started = time.perf_counter()
    result = subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{command} failed: {result.stderr}")
    return time.perf_counter() - started, result.stdout


def call_times(server: StdioServerParameters, tool: str, calls: Sequence[dict[str, Any]], warm_up: int) -> list[float]:
    """Seconds for each call over stdio, after the first `warm_up`."""

    async def run() -> list[float]:
        seconds = []
        async with Client(server) as client:
            for arguments in calls:
                started = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                seconds.append(time.perf_counter() - started)
                text = getattr(result.content[0], "text", "")
                if result.is_error or (text.startswith("Not ready") and len(seconds) > warm_up):
                    raise SystemExit(f"{tool} failed: {text}")
        return seconds[warm_up:]

    return asyncio.run(run())


def process_ids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def folder_of(pid: int) -> str | None:
    """None for a process that has ended, or is another user's."""
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/cwd")
    return None


def processes_at(folders: Iterable[Path]) -> list[int]:
    """Those that work in one of the folders, or have it as their HOME, as the service and its workers do."""
    places = set(map(str, folders))
    homes = {os.fsencode(f"HOME={place}") for place in places}
    return [pid for pid in process_ids() if folder_of(pid) in places or homes & {*about(pid, "environ").split(b"\0")}]


def about(pid: int, name: str) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def megabytes_of(pids: Iterable[int]) -> float:
    """Their total proportional set size."""
    total = 0
    for pid in pids:
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total * 1024 / 1e6


class PeakMemory:
    """The highest total proportional set size of the processes that work in some folders."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self.megabytes = 0.0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stop.wait(_SAMPLE_SECONDS):
            self.megabytes = max(self.megabytes, megabytes_of(processes_at(self._folders)))
