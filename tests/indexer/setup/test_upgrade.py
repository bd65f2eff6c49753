import subprocess
import sys

import pytest

from pgrecall.base.progress import SILENT
from pgrecall.config import Settings
from pgrecall.db.embedded import download, minor_upgrade
from pgrecall.errors import DownloadFailed, NotFound
from pgrecall.indexer.setup import upgrade
from pgrecall.indexer.setup.upgrade import Installation
from tests.support.product import BIN
from tests.support.repositories import commit, git, write
from tests.support.trees import snapshot

FROM_GIT = {"url": "https://git.example/p.git", "vcs_info": {"vcs": "git", "requested_revision": "v2"}}
SOURCE = "git+https://git.example/p.git@v2"
PIP = [sys.executable, "-P", "-m", "pip", "install", "--quiet"]


@pytest.mark.parametrize(
    ("receipt", "installer", "commands"),
    [
        ("", "pip\n", [[*PIP, "--upgrade"], [*PIP, "--force-reinstall", "--no-deps"]]),
        ("pipx_metadata.json", "pip\n", [["pipx", "install", "--force"]]),
        ("uv-receipt.toml", "uv", [["uv", "tool", "install", "--force", "--reinstall-package", "pgrecall"]]),
        ("", "uv", [["uv", "pip", "install", "--python", sys.executable, "--reinstall-package", "pgrecall"]]),
    ],
)
def test_the_same_installer_gets_the_same_source(tmp_path, receipt, installer, commands):
    found = Installation.of(write(tmp_path, {receipt or "other": ""}), installer, FROM_GIT)
    assert [command.words for command in found.commands()] == [[*words, SOURCE] for words in commands]


def test_an_editable_clone_is_pulled_first_if_it_has_an_upstream(tmp_path):
    origin, clone = commit(tmp_path / "origin", {"a": ""}), tmp_path / "my clone"
    git(tmp_path, "clone", origin, clone)
    for folder, pull in ((origin, []), (clone, [["git", "-C", str(clone), "pull", "--ff-only"]])):
        found = Installation.of(tmp_path, "pip", {"url": folder.as_uri(), "dir_info": {"editable": True}})
        assert [command.words for command in found.commands()] == [
            *pull,
            [*PIP, "--upgrade", "--editable", str(folder)],
        ]


def test_without_a_source_nothing_is_installed(newcomer, tmp_path, monkeypatch):
    with pytest.raises(NotFound, match="no longer exists"):
        Installation.of(tmp_path, "pip", {"url": (tmp_path / "gone.whl").as_uri(), "archive_info": {}})
    monkeypatch.setattr(upgrade, "distributions", lambda name: [])
    assert "no record of where it came from" in newcomer.run("upgrade", status=1).stdout


def test_a_dry_run_shows_the_command_for_this_installation(newcomer, home):
    before = snapshot(home)
    *_, last = newcomer.json("upgrade", "--dry-run")["steps"]
    assert last["status"] == "planned" and "--editable" in last["detail"]
    assert snapshot(home) == before


def test_a_failed_download_leaves_the_old_postgres_in_place(tmp_path, monkeypatch):
    def fail_half_way(cache_dir, major, progress):
        write(cache_dir, {"postgres-18/half": ""})
        raise DownloadFailed("No network.")

    monkeypatch.setattr(download, "ensure", fail_half_way)
    before = snapshot(write(tmp_path, {"postgres-18/bin/postgres": "old"}))
    with pytest.raises(DownloadFailed):
        minor_upgrade.replace_programs(Settings(tmp_path, tmp_path), 18, SILENT)
    assert snapshot(tmp_path) == before


def test_bash_completes_a_command(newcomer):
    script = newcomer.run("completion", "bash").stdout
    typing = f'COMP_WORDS=(pgrecall hooks in); COMP_CWORD=2; _pgrecall_completion "{BIN}/pgrecall"; echo $COMPREPLY'
    assert subprocess.run(["bash", "-c", f"{script}\n{typing}"], capture_output=True, text=True).stdout == "install\n"
