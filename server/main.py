"""`pgrecall-mcp`. Start-up touches neither Postgres nor a model, so the handshake never waits for them."""

import argparse
import gc
import os
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

from pgrecall import __version__
from pgrecall.base.environment import as_started
from pgrecall.base.processes import collect_garbage_rarely, limit_blas_threads

_UNNEEDED = ("uvicorn", "python_multipart", "multipart", "rich.console")
"""The SDK's libraries load these if they can. They are for HTTP and for terminals, and cost each open agent 7 MB."""
_DEFERS = "_defer_build"


def _import_sdk() -> None:
    """It declares over 500 models, for each version of the protocol. Only those that a session uses are built."""
    import pydantic

    config, adapter = pydantic.BaseModel.model_config, pydantic.TypeAdapter
    with ExitStack() as restoring:
        config["defer_build"] = True
        restoring.callback(lambda: config.pop("defer_build"))
        # An adapter has no public default. With a pydantic that keeps it elsewhere, the start is only slower.
        if isinstance(usual := vars(adapter).get(_DEFERS), property):
            setattr(adapter, _DEFERS, True)
            restoring.callback(setattr, adapter, _DEFERS, usual)
        import_module("mcp.server")


def main() -> None:
    parser = argparse.ArgumentParser(prog="pgrecall-mcp", description="pgrecall's MCP server, on stdin and stdout.")
    parser.add_argument("--env-file", type=Path, help="read settings from this file too")
    parser.add_argument("--plugin", action="store_true", help="offer nothing if Claude Code has this server already")
    parser.add_argument("--version", action="version", version=f"pgrecall {__version__}")
    arguments = parser.parse_args()
    limit_blas_threads()
    gc.disable()  # the SDK's import is most of the start-up, and makes no garbage
    for name in _UNNEEDED:
        sys.modules[name] = None  # type: ignore[assignment]

    _import_sdk()

    from pgrecall.indexer.setup.plugin import has_server
    from pgrecall.ops.requests import Request

    from .calls import Calls
    from .tools import build_server

    with as_started():
        calls = Calls(arguments.env_file)
        is_spare = arguments.plugin and has_server(Path(calls.call_at(Request()).cwd))
        server = build_server(calls, is_spare)
        del sys.modules["rich.console"]  # the SDK has set up its logging, and another library may need it
        gc.freeze()
        gc.enable()
        collect_garbage_rarely()
        if not is_spare:
            calls.attendant.start()
        with suppress(KeyboardInterrupt):
            server.run()
    sys.stderr.flush()
    # A call may still be waiting on the network. Workers end when their pipes to this process close.
    os._exit(0)
