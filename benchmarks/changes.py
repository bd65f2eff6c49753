"""Random changes to a repository, and an index's contents in a form that two indexes can be compared by."""

import random
from collections.abc import Callable
from pathlib import Path

from pgrecall.db.database import Database, Row
from pgrecall.projects.checkouts import Checkout

from .workspace import git

BRANCHES = ("main", "red", "green")
_IDENTITY = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0")


class Changer:
    """It changes the folder's Python files, and commits before it leaves a branch."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._chance = folder, random.Random(seed)
        self._names = (f"planted{number}" for number in range(1_000_000))
        for branch in BRANCHES[1:]:
            git(folder, "branch", branch)

    def change(self) -> str:
        """Returns the kind of change that it made."""
        files = [self._folder / path for path in git(self._folder, "ls-files", "-co", "*.py").splitlines()]
        files = sorted(file for file in files if file.exists())
        kinds: list[Callable[[Path], None]] = [self.edit, self.edit, self.add, self.copy, self.rename, self.move_folder]
        kinds += [self.switch_branch, self.switch_branch, *([self.delete] * 2 if len(files) > 2 else [])]
        kind = self._chance.choice(kinds)
        kind(self._chance.choice(files))
        return kind.__name__

    def edit(self, file: Path) -> None:
        lines = file.read_bytes().splitlines(keepends=True)
        start = self._chance.randint(0, len(lines))
        lines[start : start + self._chance.randrange(5)] = [self._functions()]
        file.write_bytes(b"".join(lines))

    def add(self, file: Path) -> None:
        self._new_place(file).write_bytes(self._functions())

    def copy(self, file: Path) -> None:
        self._new_place(file).write_bytes(file.read_bytes())

    def rename(self, file: Path) -> None:
        file.rename(self._new_place(file))

    def move_folder(self, file: Path) -> None:
        if file.parent != self._folder:
            file.parent.rename(file.parent.with_name(next(self._names)))

    def delete(self, file: Path) -> None:
        file.unlink()

    def switch_branch(self, _: Path) -> None:
        git(self._folder, "add", "--all")
        git(self._folder, *_IDENTITY, "commit", "--quiet", "--allow-empty", "--no-verify", "--message", "changes")
        git(self._folder, "switch", "--quiet", self._chance.choice(BRANCHES))

    def _functions(self) -> bytes:
        count = self._chance.choice((1, 1, 40))
        return "".join(f"def {next(self._names)}(value):\n    return value\n\n" for _ in range(count)).encode()

    def _new_place(self, beside: Path) -> Path:
        folder = beside.parent / self._chance.choice(("", next(self._names)))
        folder.mkdir(exist_ok=True)
        return folder / f"{next(self._names)}.py"


def indexed(db: Database, checkout: Checkout) -> dict[str, list[Row]]:
    """Its files, windows and symbols, without the ids."""
    queries = Path(__file__).with_name("indexed.sql").read_text("utf-8").split("-- name: ")[1:]
    return {
        name: db.connection.execute(text, checkout.keys).fetchall()
        for name, _, text in (query.partition("\n") for query in queries)
    }
