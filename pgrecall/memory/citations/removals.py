"""The files that a memory names, and that git shows to have gone."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pgrecall.memory.citations.citing import folder_mentions, path_mentions
from pgrecall.memory.records import Memory
from pgrecall.projects import git
from pgrecall.statements.claims import claims_in
from pgrecall.statements.lapses import knows_of_removal

EARLIER_COMMITS, MOST_COMMITS = 200, 1_000
"""How far back a removal is looked for: before the oldest memory, and in all. The audit goes further."""


def removed_files(folder: Path, memories: Sequence[Memory], now: datetime) -> list[tuple[str, ...]]:
    """For each memory, the files that it names and that git shows to have gone. Raises GitError.

    A path that the repository never held proves nothing: it may be generated, or another project's.
    """
    if not (root := git.find_root(folder)):
        return [()] * len(memories)
    named = [_named_paths(memory, root) for memory in memories]
    missing = {path for paths in named for path, _ in paths if not os.path.exists(folder / path)}
    since = min((memory.affirmed_at for memory, paths in zip(memories, named, strict=True) if paths), default=now)
    removals = _removals(root, missing, since, now) if missing and git.head(root) else {}
    return [
        tuple(
            dict.fromkeys(
                path
                for path, sentence in paths
                if path in removals and not knows_of_removal(sentence, memory.affirmed_at, removals[path])
            )
        )
        for memory, paths in zip(memories, named, strict=True)
    ]


def _named_paths(memory: Memory, root: Path) -> list[tuple[str, str]]:
    """Each with its sentence. What a rule gives as its background need not exist today."""
    stated = [claim.text.replace(f"{root}/", "") for claim in claims_in(memory.content) if claim.role != "why"]
    named = [(path, sentence) for sentence in stated for path in (*path_mentions(sentence), *folder_mentions(sentence))]
    named += [(cited.path, "") for cited in memory.citations if cited.explicit]
    return [(path, sentence) for path, sentence in named if ".." not in path and not path.startswith("/")]


def _removals(root: Path, endings: Collection[str], since: datetime, now: datetime) -> dict[str, datetime]:
    """When the last file went with each ending, or in each folder. One that is deleted but not committed goes now."""

    def output(*arguments: str) -> str:
        return git.run_git(root, *arguments).stdout.decode(errors="replace")

    def endings_of(path: str) -> list[str]:
        return [
            ending for ending in endings if (f"/{ending}" if ending.endswith("/") else f"/{ending}\0") in f"/{path}\0"
        ]

    tracked = output("ls-files", "-z", "--with-tree=HEAD", "--", *_pathspecs(endings)).split("\0")
    elsewhere = git.left_out(root) if any(tracked) else frozenset()
    there = [path for path in tracked if path and (os.path.lexists(root / path) or path in elsewhere)]
    present = {ending for path in there for ending in endings_of(path)}
    removals = {ending: now for path in tracked for ending in endings_of(path) if ending not in present}
    if sought := {*endings} - present - {*removals}:
        line = output(
            "rev-list", "--first-parent", "--timestamp", f"--max-count={MOST_COMMITS + 1}", "HEAD", "--"
        ).split()
        depth = min(sum(int(seconds) >= since.timestamp() for seconds in line[::2]) + EARLIER_COMMITS, MOST_COMMITS)
        oldest = line[1::2][depth : depth + 1]
        walk = ("--first-parent", "--diff-merges=first-parent", "HEAD", *(f"^{commit}" for commit in oldest))
        shown = ("--diff-filter=D", "--no-renames", "--name-only", "--no-show-signature", "-z", "--format=%x01%ct")
        for commit in output("log", *shown, *walk, "--", *_pathspecs(sought)).split("\x01")[1:]:
            seconds, *paths = commit.split("\0")
            # A commit can claim any date.
            at = datetime.fromtimestamp(min(max(int(seconds), 0), now.timestamp()), UTC)
            removals = {e: at for path in paths for e in endings_of(path.lstrip("\n")) if e in sought} | removals
    return removals


def _pathspecs(endings: Collection[str]) -> list[str]:
    return [f":(glob)**/{ending}" + "**" * ending.endswith("/") for ending in endings]
