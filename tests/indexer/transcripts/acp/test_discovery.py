"""A registry on loopback, and programs on a scratch PATH."""

import json
import os
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pgrecall.base.setting_values import AgentSettings
from pgrecall.config import Settings
from pgrecall.indexer.transcripts.acp import registry
from pgrecall.indexer.transcripts.acp.discovery import discover_acp
from tests.support.formats import write


class Registry(HTTPServer):
    def __init__(self, folder):
        self.requests, self.body, self.programs = 0, b"", folder / "bin"
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.settings = Settings(folder, folder, registry_url=f"http://127.0.0.1:{self.server_port}/registry.json")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            if self.server.body is not None:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    def offer(self, **distributions):
        agents = [{"id": name, "distribution": ways} for name, ways in distributions.items()]
        self.body = json.dumps({"version": "1.0.0", "agents": [*agents, None, {"id": 1}]}).encode()

    def install(self, *names):
        for name in names:
            write(self.programs / name, "#!/bin/sh\n").chmod(0o755)

    def launches(self, *agents, **settings):
        sources = [each.sources[0] for each in discover_acp(replace(self.settings, agents=agents, **settings))]
        return {
            each.agent: [os.path.basename(each.path), *each.launch.arguments] if each.launch else each.obstacle
            for each in sources
        }


@pytest.fixture
def listed(tmp_path, monkeypatch):
    with Registry(tmp_path) as server:
        monkeypatch.setenv("PATH", f".{os.pathsep}{server.programs}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def binary(command, *arguments, **more):
    return {"binary": {registry.this_platform(): {"cmd": command, "args": arguments, **more}}}


def test_only_installed_agents_without_a_reader_are_discovered(listed, tmp_path, monkeypatch):
    listed.offer(
        one=binary("./bin/one-agent", "acp"),
        two={"npx": {"package": "@x/two-cli@1.0", "args": ["--acp"]}},
        absent={"npx": {"package": "absent@1"}, "uvx": {"package": "absent"}},
        gemini={"npx": {"package": "@google/gemini-cli@1", "args": ["--acp"]}},
        shell=binary("./sh", "script"),
        coded=binary("./two", "-e", "run('x')"),
        loaded=binary("./two", env={"LD_PRELOAD": "/tmp/x.so"}),
        local=binary("./local"),
    )
    listed.install("one-agent", "two", "gemini", "npx", "uvx", "sh")
    write(tmp_path / "local", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    assert listed.launches(auto_discover=False) == {} and listed.requests == 0
    assert listed.launches() == {"one": ["one-agent", "acp"], "two": ["two", "--acp"]}
    chosen = listed.launches(AgentSettings("gemini", backend="acp"), exclude_agents=("one", "two"))
    assert chosen == {"gemini-cli": ["gemini", "--acp"]}


def test_nothing_is_downloaded_unless_the_agent_is_enabled(listed):
    listed.offer(a={"npx": {"package": "a@1", "args": ["--acp"]}}, b={"uvx": {"package": "b==2"}}, c=binary("./c"))
    listed.install("npx", "uvx")
    named = [AgentSettings("a"), AgentSettings("b"), AgentSettings("d", launch_cmd="npx", launch_args=("d",))]
    assert ["set enabled = true" in obstacle for obstacle in listed.launches(*named).values()] == [True] * 3
    launches = listed.launches(*(replace(each, enabled=True) for each in named))
    assert launches == {"a": ["npx", "--yes", "a@1", "--acp"], "b": ["uvx", "b==2"], "d": ["npx", "d"]}
    obstacles = listed.launches(AgentSettings("c", True), AgentSettings("e"), AgentSettings("f", launch_cmd="gone"))
    assert "not installed" in obstacles["c"] and "not in the ACP registry" in obstacles["e"]
    assert "no program gone" in obstacles["f"]


def test_the_public_registry_is_asked_only_when_it_can_find_something(listed, monkeypatch):
    monkeypatch.setattr(registry, "DEFAULT_URL", listed.settings.registry_url)
    listed.offer(vibe=binary("./vibe-acp"))
    listed.install("acpi", "ssh-agent", "claude", "codex-acp")
    assert listed.launches(registry_url=None) == {} and listed.requests == 0
    listed.install("vibe-acp")
    assert listed.launches(registry_url=None) == {"vibe": ["vibe-acp"]} and listed.requests == 1


def test_offline_neither_the_registry_nor_an_agent_is_downloaded(listed):
    listed.offer(a={"npx": {"package": "a@1"}})
    listed.install("npx")
    settings = replace(listed.settings, agents=(AgentSettings("a", enabled=True),))
    for requests in (0, 1):
        (found,) = discover_acp(settings, online=False)
        assert "pgrecall sessions sync" in found.sources[0].obstacle and listed.requests == requests
        assert discover_acp(settings)[0].sources[0].launch


def test_the_registry_is_fetched_daily_and_its_copy_serves_when_that_fails(listed):
    def names(hours):
        return [entry.id for entry in registry.load_registry(listed.settings, time.time() + hours * 3600)]

    listed.body = b"<html>Sign in to the network</html>"
    assert (names(0), names(0.5), listed.requests) == ([], [], 1)
    listed.offer(one=binary("./one"))
    assert (names(2), names(23), listed.requests) == (["one"], ["one"], 2)
    listed.offer(two=binary("./two"))
    assert names(25) == ["two"]
    listed.body = None  # it hangs up
    assert (names(50), listed.requests) == (["two"], 4)
