"""Codex, Gemini CLI and OpenCode, each talking to a loopback stand-in for its model, which records what it is sent."""

import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.agent import TOOLS

PROGRAMS = Path(__file__).parents[2] / ".tools/agents/node_modules/.bin"
ANSWER = "The kiosks are mended."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        agent, call = self.server.agent, None
        if agent.tools(request):  # otherwise it asks for a title or the like
            self.server.requests.append(request)
            call = self.server.calls.pop(0) if self.server.calls else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in agent.events(call, f"n{len(self.server.requests)}"):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _named(prefix, tool):
    return prefix + tool if tool in TOOLS else tool


@contextmanager
def _model(agent, calls):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.agent, server.calls, server.requests = agent, list(calls), []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.requests
        finally:
            server.shutdown()


@dataclass
class Agent:
    home: Path
    folder: Path

    def converse(self, prompt, *calls):
        """The requests of one conversation. Each gets the next call, as (tool, arguments), and then ANSWER."""
        with _model(self, calls) as (url, requests):
            self.run(*self.command(url, prompt))
        return requests

    def run(self, arguments, variables):
        done = subprocess.run(
            [PROGRAMS / self.PROGRAM, *arguments],
            cwd=self.folder,
            env=self.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    @property
    def environ(self):
        """Nothing of pgrecall's, which must come from what `init` wrote, but for the hooks' patience under load."""
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `make test-clients`"
        return {"HOME": str(self.home), "PATH": os.environ["PATH"], "PGRECALL_HOOK_SECONDS": "9"}

    def prepare(self):
        """What its user has done before `init`."""

    def consent(self):
        """What its user does after."""


class Codex(Agent):
    NAME = PROGRAM = "codex"

    def command(self, url, prompt):
        provider = f'{{name="mock", base_url="{url}/v1", env_key="MOCK_KEY", wire_api="responses"}}'
        options = ("model_provider=mock", f"model_providers.mock={provider}")
        chosen = [word for option in options for word in ("--config", option)]
        return ["exec", "--model", "mock", "--sandbox", "workspace-write", *chosen, prompt], {"MOCK_KEY": "made-up"}

    def writing(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
        return "exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"}

    def consent(self):
        """As its `/hooks` screen does."""
        asked = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "check", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.folder)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([PROGRAMS / "codex", "app-server"], env=self.environ, **pipes) as server:
            print(*map(json.dumps, asked), sep="\n", file=server.stdin, flush=True)
            answer = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        with open(self.home / ".codex/config.toml", "a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def tools(self, request):
        ours = [group for group in request.get("tools", ()) if "pgrecall" in group.get("name", "")]
        return {tool["name"] for group in ours for tool in group["tools"]}

    def events(self, call, name):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
        if call:
            item = {"type": "function_call", "call_id": name, "name": call[0], "arguments": json.dumps(call[1])}
            item |= {"namespace": "mcp__pgrecall"} if call[0] in TOOLS else {}
        yield {"type": "response.created", "response": {"id": name}}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": name}}


class Gemini(Agent):
    NAME, PROGRAM = "gemini-cli", "gemini"

    def prepare(self):
        (self.home / ".gemini").mkdir()
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps({str(self.folder): "TRUST_FOLDER"}))

    def command(self, url, prompt):
        variables = {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": url}
        return ["--model", "gemini-2.5-flash", "--yolo", "--prompt", prompt], variables

    def writing(self, name, text):
        return "write_file", {"file_path": name, "content": text}

    def tools(self, request):
        names = [tool["name"] for group in request.get("tools", ()) for tool in group.get("functionDeclarations", ())]
        return {name.removeprefix("mcp_pgrecall_") for name in names if "pgrecall" in name}

    def events(self, call, name):
        part = (
            {"functionCall": {"name": _named("mcp_pgrecall_", call[0]), "args": call[1]}} if call else {"text": ANSWER}
        )
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class OpenCode(Agent):
    NAME = PROGRAM = "opencode"

    def command(self, url, prompt):
        options = {"baseURL": f"{url}/v1", "apiKey": "made-up"}
        provider = {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}}
        variables = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": provider}), "PWD": str(self.folder)}
        return ["run", "--model", "mock/mock", *prompt.split()], variables | {"OPENCODE_DISABLE_MODELS_FETCH": "1"}

    def writing(self, name, text):
        return "write", {"filePath": str(self.folder / name), "content": text}

    def tools(self, request):
        names = [tool["function"]["name"] for tool in request.get("tools", ())]
        return {name.removeprefix("pgrecall_") for name in names if "pgrecall" in name}

    def events(self, call, name):
        delta = {"content": ANSWER}
        if call:
            function = {"name": _named("pgrecall_", call[0]), "arguments": json.dumps(call[1])}
            delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
        yield {"id": name, "choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
        yield {"id": name, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}
