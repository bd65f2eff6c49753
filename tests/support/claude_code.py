"""The real Claude Code, talking to a loopback stand-in for its model, which records all that it is sent."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

CLAUDE = Path(__file__).parents[2] / ".tools/clients/node_modules/.bin/claude"
needs_claude = pytest.mark.skipif(
    not CLAUDE.exists() and os.environ.get("CI") != "true", reason="the npm clients are not installed; see .ci/run"
)


class ScriptedModel(ThreadingHTTPServer):
    """Each request gets the next of the tool calls, given as (name, arguments), and then the text `Done.`."""

    def __init__(self, *calls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.requests = list(calls), []

    def converse(self, folder, variables, *arguments):
        """The requests of one run of `claude -p`."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        own = {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}"}
        environ = {"PATH": os.environ["PATH"], "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"} | own | variables
        try:
            done = subprocess.run(
                [CLAUDE, "-p", *map(str, arguments)],
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
            )
        finally:
            self.shutdown()
            self.server_close()
        assert done.returncode == 0, done.stdout + done.stderr
        return self.requests


def loaded_tools(request):
    """Those whose schemas the model has."""
    return {tool["name"]: tool for tool in request["tools"] if not tool.get("defer_loading")}


def messages(request):
    return json.dumps(request["messages"], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_turn = self.path.partition("?")[0] == "/v1/messages" and request.get("tools")
        self.server.requests += [request] if is_turn else []
        if is_turn and self.server.calls and (call := self.server.calls.pop(0)):
            block = {"type": "tool_use", "id": f"toolu_{len(self.server.requests)}", "name": call[0], "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}, "tool_use"
        else:
            block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}, "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        opening = {"id": f"msg_{len(self.server.requests)}", "type": "message", "role": "assistant", "content": []}
        events = {
            "message_start": {"message": opening | {"model": request.get("model"), "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": stop}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, fields in events.items():
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n".encode())

    def log_message(self, *_):
        pass
