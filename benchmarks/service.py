"""Many MCP servers at once: refusals, connections, memory and start-up, beside an earlier release.

Linux only; keep the machine idle.
"""

import argparse
import json
import os
import queue
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, Self

from .measuring import about, environment_at, folder_of, megabytes_of, process_ids, processes_at, timed
from .peer import Semble
from .product import BIN
from .workspace import Workspace, git

PATIENCE_SECONDS = 180
EARLY = "Not ready yet"
INCOMPLETE = (EARLY, "Keyword matches only", "Partial results")
GREETING: dict[str, object] = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}

Call = tuple[str, dict[str, object]]


class Server:
    """A client with nothing but the pipes, so that its own start and memory are no part of a figure."""

    def __init__(self, program: Path, folder: Path, environment: Mapping[str, str]) -> None:
        started = time.perf_counter()
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([program], cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True)
        self._replies: queue.Queue[dict[str, Any]] = queue.Queue()
        self._sent = 0
        threading.Thread(target=self._listen, daemon=True).start()
        self._ask([("initialize", GREETING)])
        self._send(method="notifications/initialized")
        (listed,) = self._ask([("tools/list", {})])
        self.seconds_to_tools = time.perf_counter() - started
        if not listed.get("result", {}).get("tools"):
            self.__exit__()
            raise SystemExit(f"{program} listed no tools: {listed}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        assert self._process.stdin
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.stdin.close()
            self._process.wait(10)
        self._process.kill()
        self._process.wait()

    def call(self, calls: Sequence[Call]) -> list[tuple[bool, str]]:
        """Sends them all before it reads a reply. For each: whether it failed, and its text."""
        replies = self._ask([("tools/call", {"name": name, "arguments": arguments}) for name, arguments in calls])
        return [
            (bool(result.get("isError")), result["content"][0]["text"])
            if (result := reply.get("result"))
            else (True, str(reply["error"]))
            for reply in replies
        ]

    def search(self, query: str) -> None:
        """Until the model has had its part in the answer."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            ((failed, text),) = self.call([("search_code", {"query": query})])
            if failed or time.monotonic() > deadline:
                raise SystemExit(f"A search failed: {text}")
            if not any(note in text for note in INCOMPLETE):
                return
            time.sleep(0.5)

    def _ask(self, requests: Sequence[Call]) -> list[dict[str, Any]]:
        numbers = range(self._sent, self._sent + len(requests))
        self._sent = numbers.stop
        replies: dict[object, dict[str, Any]] = {}
        with suppress(OSError, queue.Empty):
            for number, (method, params) in zip(numbers, requests, strict=True):
                self._send(id=number, method=method, params=params)
            while not replies.keys() >= set(numbers) and (reply := self._replies.get(timeout=PATIENCE_SECONDS)):
                replies[reply.get("id")] = reply
        return [replies.get(number, {"error": "no reply"}) for number in numbers]

    def _send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._replies.put(json.loads(line))
        self._replies.put({})


@dataclass(frozen=True)
class Installation:
    """A release's programs, with a data folder and a clone of their own, and default settings but for `watch`."""

    bin: Path
    root: Path
    cache: Path
    watch: bool = True

    @property
    def folder(self) -> Path:
        return self.root / "repository"

    @property
    def environment(self) -> dict[str, str]:
        own = {"PGRECALL_HOME": str(self.root / "data"), "PGRECALL_CACHE_DIR": str(self.cache)}
        return environment_at(self.root / "user", own | {"PGRECALL_WATCH": str(self.watch).lower()})

    def run(self, *arguments: str) -> str:
        return timed([self.bin / "pgrecall", *arguments], self.folder, self.environment)[1]

    def server(self) -> Server:
        return Server(self.bin / "pgrecall-mcp", self.folder, self.environment)

    def postgres(self) -> list[int]:
        folder = self.root / "data" / "postgres"
        return [pid for pid in process_ids() if folder_of(pid) == str(folder)]

    def backends(self) -> list[int]:
        """Counted from outside, since a full server would refuse the question."""
        return [pid for pid in self.postgres() if b"[local]" in about(pid, "cmdline")]

    def processes(self) -> list[int]:
        """The servers and all their helpers, detached ones too, but not Postgres."""
        return list({*processes_at([self.root / "user"])} - {*self.postgres()})

    def end_helpers(self) -> None:
        """So that what one measurement started has no part in the next."""
        while running := self.processes():
            for pid in running:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.2)


@contextmanager
def indexed(installation: Installation, repository: Path) -> Iterator[Installation]:
    shutil.rmtree(installation.root, ignore_errors=True)
    (installation.root / "user").mkdir(parents=True)
    git(installation.root, "clone", "--quiet", str(repository), installation.folder.name)
    try:
        report = json.loads(installation.run("index", "--json"))
        print(f"{installation.root.name}: {report['files']} files, {report['windows']} windows", flush=True)
        installation.end_helpers()
        yield installation
    finally:
        installation.end_helpers()
        installation.run("db", "stop")


def burst(number: int) -> list[Call]:
    """Eight calls that an agent might make at once, one of them a write."""
    return [
        ("search_code", {"query": f"how is option {number} configured"}),
        ("search_code", {"query": f"where are errors handled, case {number}"}),
        ("find_symbol", {"name": "__init__"}),
        ("get_codebase_map", {}),
        ("memory_search", {"query": "parcel"}),
        ("project_context", {}),
        ("task_list", {}),
        ("memory_save", {"content": f"Parcel {number} was sent at {time.time_ns()}"}),
    ]


def crowd(installation: Installation, servers: int, bursts: int, idle: float) -> dict[str, object]:
    """Servers join in steps. After each step all make their bursts together, and are then left alone."""
    replies: list[tuple[bool, str]] = []
    connections, peak = {}, 0
    with ExitStack() as stack, ThreadPoolExecutor(servers) as threads:
        stack.callback(installation.end_helpers)
        running: list[Server] = []
        for size in sorted({1, min(8, servers), servers}):
            while len(running) < size:
                running.append(stack.enter_context(installation.server()))
                running[-1].search("how is a request handled")
            for _ in range(bursts):
                calls = [burst(len(replies) + number) for number in range(size)]
                asked = [threads.submit(server.call, own) for server, own in zip(running, calls, strict=True)]
                while not all(future.done() for future in asked):
                    peak = max(peak, len(installation.backends()))
                    time.sleep(0.25)
                replies += [reply for future in asked for reply in future.result()]
            time.sleep(idle)
            connections[size] = len(installation.backends())
    refusals = Counter(text[:100] for failed, text in replies if failed)
    return {
        "calls": len(replies),
        "refused": refusals.total(),
        "answered 'Not ready yet'": sum(EARLY in text for failed, text in replies if not failed),
        "connections when idle, by servers": connections,
        "most connections seen": peak,
        "commonest refusals": dict(refusals.most_common(3)),
    }


def idle_memory(installation: Installation, servers: int, idle: float) -> dict[str, float]:
    with ExitStack() as stack:
        stack.callback(installation.end_helpers)
        for number in range(servers):
            stack.enter_context(installation.server()).search(f"how is request {number} handled")
        time.sleep(idle)
        processes, backends = installation.processes(), installation.backends()
        return {
            "processes": len(processes),
            "their MB": round(megabytes_of(processes)),
            "Postgres backends": len(backends),
            "backends' MB": round(megabytes_of(backends)),
        }


def starts(installations: Mapping[str, Installation], semble: Semble, runs: int) -> dict[str, list[float]]:
    """In turn, so that a slow spell falls on all. No helper is running, and the first round only fills caches."""
    seconds: dict[str, list[float]] = {name: [] for name in (*installations, semble.label)}
    folder = next(iter(installations.values())).folder
    for _ in range(runs + 1):
        for name, installation in installations.items():
            with installation.server() as server:
                seconds[name].append(server.seconds_to_tools)
            installation.end_helpers()
        environment = semble.environment(semble.workspace.work / "semble-cache")
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with Server(semble.bin / "semble", folder, environment) as server:
            seconds[semble.label].append(server.seconds_to_tools)
    return {name: times[1:] for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.service", description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="the folder of the programs to measure")
    parser.add_argument("--baseline", type=Path, required=True, help="the same folder of an earlier release")
    parser.add_argument("--repository", type=Path, required=True, help="a small repository, to clone")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--only", choices=("start", "memory", "crowd"), action="append")
    parser.add_argument("--servers", type=int, default=32, help="in the crowd")
    parser.add_argument("--bursts", type=int, default=3, help="by each server, at each size of the crowd")
    parser.add_argument("--idle-servers", type=int, default=10, help="whose memory is measured")
    parser.add_argument("--idle", type=float, default=10, help="seconds for which servers are left alone")
    parser.add_argument("--starts", type=int, default=9)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace(arguments.repository.resolve().parent, arguments.work.resolve())
    parts, figures = arguments.only or ("start", "memory", "crowd"), {}

    def record(name: str, value: object) -> None:
        figures[name] = value
        print(f"{name}: {json.dumps(value)}", flush=True)
        (workspace.work / "service.json").write_text(json.dumps(figures, indent=2))

    with ExitStack() as stack:
        both = {}
        for name, folder in (("this", arguments.bin), ("baseline", arguments.baseline)):
            place = Installation(folder.absolute(), workspace.work / "service" / name, workspace.settings("").cache_dir)
            both[name] = stack.enter_context(indexed(place, arguments.repository.resolve()))
        if "start" in parts:
            for name, times in starts(both, Semble(workspace, arguments.semble_model), arguments.starts).items():
                record(
                    f"Seconds to the tool list, {name}",
                    {"median": round(median(times), 2), "most": round(max(times), 2)},
                )
        if "memory" in parts:
            used = {name: idle_memory(place, arguments.idle_servers, arguments.idle) for name, place in both.items()}
            for name, amounts in used.items():
                record(f"{arguments.idle_servers} idle servers, {name}", amounts)
            record("Their memory, this to baseline", round(used["this"]["their MB"] / used["baseline"]["their MB"], 2))
        if "crowd" in parts:
            for name, watch in (("service on", True), ("service off", False)):
                place = replace(both["this"], watch=watch)
                record(f"Crowd, {name}", crowd(place, arguments.servers, arguments.bursts, arguments.idle))


if __name__ == "__main__":
    main()
