"""`pgrecall-mcp`. Start-up touches neither Postgres nor a model, so the handshake never waits for them."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

from pgrecall import __version__
from pgrecall.base.processes import collect_garbage_rarely, limit_blas_threads


def main() -> None:
    parser = argparse.ArgumentParser(prog="pgrecall-mcp", description="pgrecall's MCP server, on stdin and stdout.")
    parser.add_argument("--env-file", type=Path, help="read settings from this file too")
    parser.add_argument("--version", action="version", version=f"pgrecall {__version__}")
    arguments = parser.parse_args()
    limit_blas_threads()
    collect_garbage_rarely()
    # The thread that embeds a query would otherwise wait 5 ms for the GIL, which is as long as its work takes.
    sys.setswitchinterval(0.0002)

    from .first_watch import watch_soon
    from .toolsets import build_server

    server = build_server(arguments.env_file)
    watch_soon(arguments.env_file)
    with suppress(KeyboardInterrupt):
        server.run()
    sys.stderr.flush()
    # A call may still be waiting on the network. Child indexers end when their pipes to this process close.
    os._exit(0)
