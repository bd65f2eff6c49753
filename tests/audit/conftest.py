import os
import subprocess
import time

import pytest

from pgrecall.memory.files.claude_files import slug_of
from tests.support.repositories import git, write

DAY = 86_400


class Shop:
    """A repository, its Claude Code memory folder, and the commands run in it."""

    def __init__(self, cli, home, root):
        self.cli, self.home, self.root = cli.at(root).using(HOME=home, LANGUAGE="en"), home, write(root, {})
        self.folder = home / ".claude" / "projects" / slug_of(root) / "memory"
        git(root, "init", "--template=")

    def commit(self, files, days_ago=0):
        """None deletes a file."""
        for name in [name for name, text in files.items() if text is None]:
            (self.root / name).unlink()
        git(write(self.root, {name: text for name, text in files.items() if text}), "add", "--all")
        dated = os.environ | {"GIT_COMMITTER_DATE": f"@{int(time.time() - days_ago * DAY)} +0000"}
        subprocess.run(["git", "commit", "-qm", "change"], cwd=self.root, env=dated, check=True)

    def note(self, name, text, kind="reference", days_ago=30):
        path = write(self.folder, {name: f"---\nname: {name}\ntype: {kind}\n---\n\n{text}\n"}) / name
        os.utime(path, (time.time() - days_ago * DAY,) * 2)
        return path

    def report(self, *options, **variables):
        return self.cli.using(**variables).json("audit", "report", *options)

    def verdicts(self, *options, **variables):
        """By file name or id: the action, and the kinds of evidence."""
        return {
            os.path.basename(row["path"] or row["id"]): (row["action"], *kinds_of(row))
            for row in self.report(*options, **variables)["memories"]
        }


def kinds_of(row):
    return [found["kind"] for found in row["evidence"] if found["kind"] != "unlisted"]


@pytest.fixture
def new_shop(cli, home, tmp_path):
    return lambda name, commands=cli: Shop(commands, home, tmp_path / name)


@pytest.fixture
def shop(new_shop):
    return new_shop("my_shop.v2")
