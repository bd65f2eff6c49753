"""A parsing process. It reads pickled lists of files on stdin and ends with it, so it can't outlive its parent."""

import faulthandler
import os
import pickle
import signal
import sys

from pgrecall.base.processes import collect_garbage_rarely

from .parse import parse

BASE_SECONDS = 10
CHARACTERS_PER_SECOND = 100_000


def main() -> None:
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(os.devnull, "w") as nowhere, open(sys.stdin.fileno(), "rb", closefd=False) as requests:
        while requests.peek(1):
            results = []
            for text, language, component, use_grammar in pickle.load(requests):
                # A grammar can hang in C with the GIL held; this watchdog needs neither Python nor the GIL.
                seconds = BASE_SECONDS + len(text) / CHARACTERS_PER_SECOND
                faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
                results.append(parse(text, language, component, use_grammar))
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(results, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
