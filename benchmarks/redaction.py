"""How many lines of a repository the redaction alters, and how fast: `python -m benchmarks.redaction FOLDER`.

A public repository holds next to no real secrets, so each altered line is a test's password or a false alarm.
"""

import argparse
import subprocess
import time
from collections import Counter
from pathlib import Path

from pgrecall.base.redaction import redact


def texts_in(folder: Path) -> dict[str, str]:
    """Every tracked file that is UTF-8 text."""
    listing = subprocess.run(["git", "-C", folder, "ls-files", "-z"], capture_output=True, text=True, check=True)
    texts = {}
    for path in listing.stdout.split("\0"):
        if (folder / path).is_file() and b"\0" not in (data := (folder / path).read_bytes()):
            texts[path] = data.decode(errors="replace")
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each altered line, before and after")
    arguments = parser.parse_args()
    texts = texts_in(arguments.folder)
    started = time.process_time()
    redacted = [redact(text) for text in texts.values()]
    seconds = time.process_time() - started

    altered: Counter[str] = Counter()
    for (path, text), result in zip(texts.items(), redacted, strict=True):
        for number, (old, new) in enumerate(zip(text.split("\n"), result.split("\n"), strict=True), 1):
            if old != new:
                altered[path.partition("/")[0]] += 1
                if arguments.show:
                    print(f"{path}:{number}\n  - {old.strip()[:200]}\n  + {new.strip()[:200]}")
    lines, size = sum(text.count("\n") for text in texts.values()), sum(map(len, texts.values()))
    print(f"{altered.total():,} of {lines:,} lines altered, in {len(texts):,} files: {dict(altered.most_common())}")
    print(f"{size / 1e6 / seconds:.1f} million characters a second of CPU")


if __name__ == "__main__":
    main()
