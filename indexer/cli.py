"""The `pgrecall` command. Hooks run it often, so every heavy import waits until a command needs it."""

import atexit
import gc
import os
import sys

from pgrecall.base.environment import as_started
from pgrecall.base.processes import collect_garbage_rarely, limit_blas_threads
from pgrecall.base.text import one_line
from pgrecall.errors import PgrecallError, UsageError, explain


def main() -> None:
    collect_garbage_rarely()
    # Otherwise the interpreter ends by searching every imported module for cycles.
    atexit.register(gc.freeze)
    if sys.getfilesystemencoding() == "ascii":
        # Arguments and file names would be garbled, and the encoding is fixed at start-up.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    limit_blas_threads()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with as_started():
            _run(sys.argv[1:])
    except PgrecallError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _fail(explain(error))
    except Exception as error:
        if os.environ.get("PGRECALL_DEBUG"):
            raise
        _fail(f"Unexpected {type(error).__name__}: {error}. Set PGRECALL_DEBUG=1 for a traceback to report.")


def _run(arguments: list[str]) -> None:
    match arguments:
        case ["hook", name] | ["hook", name, "--plugin"]:  # at every prompt and read, so without the parser's imports
            from .agent_hooks import ANSWERS, run_hook

            if name in ANSWERS:
                run_hook(name, "--plugin" in arguments, None)
    from .commands.forwarding import forward

    outcome = forward(arguments)
    from .commands.root import cli

    cli(prog_name="pgrecall", obj=outcome)


def _fail(message: str, status: int = 1) -> None:
    from .commands.output import echo

    echo(f"Error: {one_line(message)}", err=True)
    sys.exit(status)
