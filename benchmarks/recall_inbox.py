"""What `memory inbox` would offer from the sample transcripts and sde-bench's chats, to be judged by reading."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pgrecall.errors import InputError
from pgrecall.indexer.transcripts.exporting import source_for_file
from pgrecall.indexer.transcripts.sources import Reading
from pgrecall.recall.inbox import LONGEST_TURN, rules_in

from .recall import Material


def typed_in_samples(folder: Path) -> Iterator[list[str]]:
    """Each conversation's typed turns."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with suppress(InputError):  # a licence, an index, or a part of a session
            for batch in Reading(source_for_file(path), None):
                yield [turn.text for turn in batch.turns if turn.role == "user"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall_inbox", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds transcripts/, recall/ and code-search/")
    data = parser.parse_args().data
    material = Material.read(data)
    decided = [chat for task in material.tasks for chat in (*task["conversation"], *(task["amended"] or ()))]
    sets = {"sample transcripts": list(typed_in_samples(data / "transcripts"))}
    for name, chats in (("chats that decide a rule", decided), ("decoy chats", material.decoys)):
        sets[name] = [[turn["text"] for turn in chat if turn["role"] == "user"] for chat in chats]
    for name, conversations in sets.items():
        turns = [(text, place > 0) for typed in conversations for place, text in enumerate(typed)]
        offered = {rule: None for turn in turns if len(turn[0]) <= LONGEST_TURN for rule in rules_in(*turn)}
        print(f"{name}: {len(offered)} offered from {len(turns):,} typed turns", *offered, sep="\n  ")


if __name__ == "__main__":
    main()
