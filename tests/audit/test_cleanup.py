import os
import subprocess
import sys

import pytest

from pgrecall.audit.cleanup import IndexFile
from tests.support.repositories import write

INDEX = "# Index\n- [A](a.md) — first\n- [Data](data.md) — about a.md\n- [B](./sub/b.md)\nSee [A](a.md) too.\n"
KILLED_AT_STEP = """
import os, sys
from pgrecall.indexer.cli import main
left = int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    if event == "os.rename" and ("cleanups" in str(arguments) or "memory" in str(arguments)):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(watch)
main()
"""


@pytest.fixture
def cluttered(shop):
    shop.note("data.md", "Deploys use blue-green.", days_ago=1)
    shop.note("a.md", "Deploys use blue-green.")
    shop.note("sub/b.md", "Merges are frozen until 2021-03-05.", days_ago=9_000)
    write(shop.folder, {"MEMORY.md": INDEX})
    return shop


def files(folder):
    found = (path for path in folder.rglob("*.md") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_a_cleanup_needs_a_preview_removes_only_that_and_can_be_undone(cluttered):
    cli, folder, before = cluttered.cli, cluttered.folder, files(cluttered.folder)
    old = cli.json("memory", "save", "Builds run on Jenkins.")["id"]
    cli.run("memory", "save", "Actions build everything.", "--supersedes", old)
    saved_at = (folder / "a.md").stat().st_mtime
    assert "no preview" in cli.error("audit", "cleanup", "--apply")
    assert "(3)" in cli.run("audit", "cleanup").stdout and files(folder) == before
    cluttered.note("unseen.md", "Deploys use blue-green.", days_ago=50)

    done = cli.json("audit", "cleanup", "--apply")
    trash = f".trash/{done['stamp']}"
    assert set(files(folder)) == {"MEMORY.md", "data.md", "unseen.md", f"{trash}/a.md", f"{trash}/sub/b.md"}
    assert (folder / "MEMORY.md").read_text() == "# Index\n- [Data](data.md) — about a.md\nSee [A](a.md) too.\n"
    assert old in done["removed"] and not {old, "a.md", "b.md"} & set(cluttered.verdicts())
    assert "no preview" in cli.error("audit", "cleanup", "--apply")
    assert cli.json("audit", "restore", "--list")["cleanups"] == [{"stamp": done["stamp"], "count": 3}]

    (folder / "unseen.md").unlink()
    assert len(cli.json("audit", "restore")["restored"]) == 3
    assert files(folder) == before and (folder / "a.md").stat().st_mtime == saved_at
    assert old in cluttered.verdicts() and not (folder / ".trash").exists()
    assert "No cleanup is left" in cli.error("audit", "restore")


def test_what_has_changed_since_the_preview_stays(cluttered):
    cli = cluttered.cli
    old = cli.json("memory", "save", "Builds run on Jenkins.")["id"]
    cli.run("memory", "save", "Actions build everything.", "--supersedes", old)
    cli.run("audit", "cleanup")
    cli.run("memory", "pin", old)
    cluttered.note("sub/b.md", "Merges need two approvals.", days_ago=9_000)
    (cluttered.folder / "data.md").unlink()
    done = cli.json("audit", "cleanup", "--apply")
    left = {entry["label"]: entry["why"] for entry in done["left"]}
    assert done["removed"] == [] and left == {old[:8]: "changed", "sub/b.md": "changed", "a.md": "twin_changed"}
    assert "is pinned" in cli.error("audit", "cleanup", old[:8])
    assert cluttered.verdicts()[old][0] == "review"


def test_named_memories_must_be_unambiguous_and_previewed(cluttered, new_shop):
    cli, other = cluttered.cli, new_shop("blog").note("data.md", "Posts are Markdown.")
    assert "Several memories go by 'data.md'" in cli.error("audit", "cleanup", "--all", "data.md")
    assert "Closest: data.md" in cli.error("audit", "cleanup", "dat.md")
    assert "won't remove MEMORY.md" in cli.error("audit", "cleanup", "MEMORY.md")
    cli.run("audit", "cleanup", "data.md")
    assert "did not show a.md" in cli.error("audit", "cleanup", "a.md", "--apply")
    assert "no preview" in cli.error("audit", "cleanup", "-p", "blog", "--apply")
    assert cli.json("audit", "cleanup", "data.md", "--apply")["removed"] == [str(cluttered.folder / "data.md")]
    assert other.exists()

    newer = cluttered.note("data.md", "Something newer.").read_text()
    assert "another file has its name" in cli.run("audit", "restore", status=1).stdout
    assert (cluttered.folder / "data.md").read_text() == newer and len(files(cluttered.folder / ".trash")) == 1


def test_a_file_may_be_named_by_a_relative_path(cluttered):
    relative = os.path.relpath(cluttered.folder / "data.md", cluttered.cli.cwd)
    (shown,) = cluttered.cli.json("audit", "cleanup", relative)["memories"]
    assert shown["path"] == str(cluttered.folder / "data.md")


def test_a_kill_at_any_step_loses_nothing(cluttered):
    cli, before = cluttered.cli, files(cluttered.folder)
    for step in (1, 2, 3):  # after the journal, after one file, and before the index is replaced
        cli.run("audit", "cleanup")
        command = [sys.executable, "-c", KILLED_AT_STEP, str(step), "audit", "cleanup", "--apply"]
        assert subprocess.run(command, cwd=cli.cwd, env=cli.environ).returncode == 9
        assert sorted(files(cluttered.folder).values()) == sorted(before.values())
        assert len(cli.json("audit", "restore")["restored"]) == step - 1
        assert files(cluttered.folder) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_index_keeps_its_encoding_and_line_ends(tmp_path, encoding, ending):
    lines = ["- [A](a.md) — café", "- [Both](a.md) and [B](b.md)", "- [B](b.md)", "- [C](c%20d.md)"]
    mark = "\ufeff" if encoding == "utf-16-be" else ""  # Python writes none for a named byte order
    lines = [f"{mark}# Index", *lines]
    path = write(tmp_path, {"MEMORY.md": ending.join(lines).encode(encoding)}) / "MEMORY.md"
    path.chmod(0o640)
    entries = IndexFile(path).entries_for(["a.md", "c d.md"])
    IndexFile(path).remove(["a.md", "c d.md"])
    assert path.read_bytes() == ending.join([lines[0], *lines[2:4], ""]).encode(encoding)
    for _ in range(2):
        IndexFile(path).put_back(entries, ["a.md", "c d.md"])
        assert path.read_bytes() == ending.join(lines).encode(encoding)
    assert os.stat(path).st_mode & 0o777 == 0o640


def test_a_repository_with_no_memories_does_not_clean_up_another_projects(shop, new_shop):
    path, empty = shop.note("notes.md", "Merges are frozen until 2021-03-05.", days_ago=9_000), new_shop("empty").cli
    for arguments in (("notes.md",), ("notes.md", "--apply"), ()):
        assert "--project my_shop.v2" in empty.error("audit", "cleanup", *arguments)
    empty.run("audit", "cleanup", "--all")
    assert "Nothing was removed" in empty.error("audit", "cleanup", "--apply") and path.exists()
    assert empty.json("audit", "cleanup", "--all", "--apply")["removed"] == [str(path)]
