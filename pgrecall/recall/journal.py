"""What the hooks have said to whom, so that they say it once and a person can see it. The hooks' process imports this.

Each conversation and agent has a folder, and each thing said a small file. Making a file is atomic, so hooks that run
side by side need no lock. The files hold ids and never text.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

KEPT_SECONDS = 30 * 86_400
_LATEST_CONVERSATIONS = 50


class Journal(NamedTuple):
    folder: Path

    @classmethod
    def of(cls, data_dir: Path, session: str, agent: str) -> "Journal":
        """A subagent has its parent's session, and has seen nothing that its parent was shown."""
        return cls(data_dir / "recalled" / _digest(session, agent))

    def memories(self) -> tuple[str, ...]:
        """The ids of those that have been said."""
        return tuple(file.name.removeprefix("memory-") for file in self.folder.glob("memory-*"))

    def claim(self, piece: Mapping[str, Any], **about: object) -> bool:
        """False if it has been said. A conversation is told in parts, which are the same if they share a turn."""
        source, known_as = piece["source"], piece["id"]
        parts = [_digest(known_as, turn) for turn in piece.get("turns", ())] or [known_as]
        first, *others = files = [self.folder / f"{source}-{part}" for part in parts]
        if any(map(os.path.exists, files)):
            return False
        self._make_folder()
        try:
            with first.open("x") as file:
                json.dump({"source": source, "id": known_as, "at": time.time(), **about}, file)
        except FileExistsError:
            return False
        for other in others:
            other.touch()
        return True

    def owe(self, prompt: str) -> None:
        """Its hook had no whole answer in time. Only a digest is kept, by which the client's own log gives it back."""
        self._make_folder()
        (self.folder / "owed").write_text(_digest(prompt.strip()))

    def take_owed(self, prompts: Iterable[str]) -> str | None:
        """The one of them that is owed an answer, once. They are not read unless one is."""
        with suppress(OSError):
            digest = (file := self.folder / "owed").read_text()
            file.unlink()
            return next((prompt for prompt in prompts if _digest(prompt.strip()) == digest), None)
        return None

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def turn_page(self) -> None:
        """After compaction, all may be said again. What was said stays for `lately`, until it is old."""
        with suppress(FileNotFoundError):
            self.folder.rename(f"{self.folder}.{time.time_ns()}")


def forget_old(data_dir: Path) -> None:
    for changed_at, folder in _folders(data_dir):
        if time.time() - changed_at > KEPT_SECONDS:
            import shutil

            shutil.rmtree(folder, ignore_errors=True)


def lately(data_dir: Path, project: str | None, most: int) -> Sequence[dict[str, Any]]:
    """The latest time that each was said, latest first."""
    entries = []
    for _, folder in sorted(_folders(data_dir), reverse=True)[:_LATEST_CONVERSATIONS]:
        for file in folder.glob("*-*"):
            with suppress(OSError, ValueError):  # an empty one only stands for a further turn
                entries.append(json.loads(file.read_text()))
    entries.sort(key=lambda each: each["at"])
    latest = {(each["source"], each["id"]): each for each in entries if each["project"] == project}
    return sorted(latest.values(), key=lambda each: -each["at"])[:most]


def _folders(data_dir: Path) -> Iterator[tuple[float, Path]]:
    for folder in (data_dir / "recalled").glob("*"):
        with suppress(OSError):
            yield folder.stat().st_mtime, folder


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:24]
