import json
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from tests.support.history import History
from tests.support.product import Product
from tests.support.repositories import git, write

BILLING = """\
LATE_FEE = 5


class Invoice:
    def total(self):
        return 100

    def send(self):
        return "mail"


class Quote:
    def total(self):
        return 90


def round_refund(cents):
    return round(cents)
"""


@dataclass
class Shop:
    """A repository with its owner's commands, conversations and hooks."""

    cli: Product
    history: History

    @property
    def folder(self):
        return self.cli.cwd

    def commit(self, message, files, day="2026-02-01", folder=None):
        git(write(folder or self.folder, files), "add", "--all")
        git(folder or self.folder, "commit", "--allow-empty", "--date", f"{day}T12:00:00Z", "-m", message)
        return git(folder or self.folder, "rev-parse", "HEAD")[:10]

    def chat(self, session, *records, day="2026-03-01", cwd=None):
        self.history.claude(session, *records, cwd=cwd or self.folder, at=f"{day}T12:00:00.000Z")

    def evidence(self, *arguments):
        return self.cli.json(*arguments)["evidence"]

    def ids(self, *arguments):
        return [piece["id"] for piece in self.evidence(*arguments)]

    def hook(self, name, *options, variables=None, **event):
        """What the model is given. It runs in a process of its own, since it ends that process."""
        process = Product(self.folder.parent, self.cli.variables).using(**variables or {})
        event = {"session_id": "now", "cwd": str(self.folder)} | event
        result: subprocess.CompletedProcess = process.run("hook", name, *options, stdin=json.dumps(event))
        assert result.stderr == ""
        if name == "session-start" or not result.stdout:
            return result.stdout
        output = json.loads(result.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event.get("hook_event_name", output["hookEventName"])
        return output["additionalContext"]


@pytest.fixture
def shop(cli, tmp_path):
    folder = write(tmp_path / "shop", {"billing.py": BILLING})
    git(folder, "init", "--template=")
    places = {"CLAUDE_CONFIG_DIR": tmp_path / ".claude", "CODEX_HOME": tmp_path / ".codex"}
    # On a busy machine, a hook would give up before its answer came.
    own = cli.at(folder).using(**places, PGRECALL_HOOK_SECONDS=100, PGRECALL_REMOTE_TRANSCRIPTS="true")
    shop = Shop(own, History(tmp_path))
    shop.commit("Start the shop", {}, "2026-01-01")
    yield shop
    shutil.rmtree(own.settings.data_dir / "recalled", ignore_errors=True)
