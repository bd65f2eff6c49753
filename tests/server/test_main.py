"""The server process, from its start to its end."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.support.agent import SERVER, eventually, is_alive, serving

GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
SEARCH = {"name": "search_code", "arguments": {"query": "refund"}}


def test_start_up_imports_nothing_heavy():
    script = """
import sys, pgrecall.server.main, pgrecall.server.calls, pgrecall.server.tools
pgrecall.server.tools.build_server(pgrecall.server.calls.Calls(None))
assert not {"psycopg", "numpy", "onnxruntime", "rattler", "tree_sitter"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)


def test_it_starts_with_a_pydantic_that_lacks_the_private_switch():
    script = "import pgrecall.server.main as server; server._DEFERS = '_renamed'; server.main()"
    greeting = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETING})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", script], **pipes) as server:
        print(greeting, file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "pgrecall"


def test_a_malformed_setting_fails_the_call_and_not_the_handshake(running, shop):
    with serving(running.at(shop).using(PGRECALL_EMBEDDER="mistrall")) as agent:
        assert "PGRECALL_EMBEDDER is 'mistrall'; use one of" in agent.ask("list_projects")


@pytest.mark.parametrize("ending", ["stdin closes", "killed"])
def test_without_the_service_a_server_and_its_children_end_in_the_middle_of_indexing(product, shop, ending):
    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'pgrecall.windows'::regclass"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with product.connect() as db, db.transaction():
        db.connection.execute("LOCK pgrecall.windows IN SHARE MODE")
        with subprocess.Popen([SERVER], cwd=shop, env=product.without_service().environ, **pipes) as server:
            send(id=1, method="initialize", params=GREETING)
            assert "result" in json.loads(server.stdout.readline())
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params=SEARCH)
            eventually(lambda: db.connection.execute(waiting).fetchone())
            children = psutil.Process(server.pid).children(recursive=True)
            assert children  # a parser

            server.kill() if ending == "killed" else server.stdin.close()
            assert server.wait(120) == 0 or ending == "killed"
            eventually(lambda: not any(map(is_alive, children)))
