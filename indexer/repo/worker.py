"""A parsing process. It reads pickled lists of files on stdin and ends with it, so it can't outlive its parent."""

import faulthandler
import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any

from pgrecall.base.processes import collect_garbage_rarely, return_free_memory
from pgrecall.base.redaction import redact

from .parse import parse
from .symbols.extract import extract

BASE_SECONDS = 10
CHARACTERS_PER_SECOND = 100_000


def _facts(text: str, language: str, symbols: list[Any], *rest: Any) -> object:
    from pgrecall.code.graph.packing import pack

    from .facts.reading import StoredSymbol, read_facts

    return pack(read_facts(text, language, [StoredSymbol(*each) for each in symbols], *rest))


def _symbols(text: str, language: str, component: str, use_grammar: bool) -> object:
    return extract(redact(text), language, component, use_grammar=use_grammar).symbols


TASKS: dict[str, Callable[..., object]] = {"parse": parse, "facts": _facts, "symbols": _symbols}


def main() -> None:
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(os.devnull, "w") as nowhere, open(sys.stdin.fileno(), "rb", closefd=False) as requests:
        while requests.peek(1):
            results = []
            task, sources, use_grammar = pickle.load(requests)
            for text, *rest in sources:
                # A grammar can hang in C with the GIL held; this watchdog needs neither Python nor the GIL.
                seconds = BASE_SECONDS + len(text) / CHARACTERS_PER_SECOND
                faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
                results.append(TASKS[task](text, *rest, use_grammar))
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(results, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.buffer.flush()
            return_free_memory()


if __name__ == "__main__":
    main()
