import json
import os
import subprocess

import pytest

from pgrecall.memory.files.claude_files import (
    REDIRECT_MARKER,
    MemoryFolder,
    find_memory_folders,
    folders_of,
    has_slug,
    read_memory_folder,
    real_folder,
    slug_of,
)
from tests.support.notes import write
from tests.support.repositories import commit

NOTE = "---\nname: Tests\ndescription: How to test\ntype: Feedback\n---\n\nUse a real database.\n\n**Why:** café\n"


def memory_folder(config, slug):
    return MemoryFolder(write(config / "projects" / slug / "memory", {"a.md": NOTE}), slug)


def test_a_slug_keeps_only_ascii_letters_and_digits():
    assert slug_of("/x/my_app.v2") == "-x-my-app-v2" and slug_of("C:\\Users\\é😀") == "C--Users----"
    long = "/" + "deep/" * 60
    assert has_slug(long, slug_of(long)[:200] + "-1x9z") and not has_slug("/x/app", "-x-app-2")


def test_folders_are_found_through_every_override(tmp_path):
    config, project = tmp_path / "config", tmp_path / "my_app"
    usual, remote = memory_folder(config, slug_of(project)), memory_folder(tmp_path / "remote", "-x-other")
    shared, own = write(tmp_path / "shared", {"a.md": NOTE}), write(tmp_path / "own", {"a.md": NOTE})
    write(config, {"settings.json": "\ufeff" + json.dumps({"autoMemoryDirectory": str(shared)})})
    write(config, {".claude.json": json.dumps({"projects": {str(project): {}}}), "projects/-x-none/a.jsonl": ""})
    write(project, {".claude/settings.local.json": json.dumps({"autoMemoryDirectory": str(own)})})
    found = find_memory_folders(
        {"CLAUDE_CONFIG_DIR": str(config), "CLAUDE_CODE_REMOTE_MEMORY_DIR": str(tmp_path / "remote")}
    )
    assert [(folder.path, folder.owner) for folder in found] == [
        (usual.path, project),
        (remote.path, None),
        (shared, None),
        (own, project),
    ]
    assert find_memory_folders({"HOME": str(tmp_path / "nobody")}) == []


def test_a_worktree_uses_its_main_checkouts_folder(tmp_path):
    main = commit(tmp_path / "my_app.v2", {"web/a.py": "a = 1\n"})
    subprocess.run(["git", "-C", main, "worktree", "add", "-q", tmp_path / "tree"], check=True)
    ours, other = memory_folder(tmp_path, slug_of(main)), memory_folder(tmp_path, "-x-other")
    assert folders_of(tmp_path / "tree" / "web", [ours, other]) == [ours]


def test_the_real_folder_is_found_on_disk_and_a_collision_is_settled_by_evidence(tmp_path):
    real, twin = tmp_path / "my_app.v2", tmp_path / "my" / "app-v2"
    folder = memory_folder(tmp_path / "config", slug_of(real))
    assert real_folder(folder) is None
    real.mkdir()
    assert real_folder(folder) == real
    twin.mkdir(parents=True)
    assert real_folder(folder) is None and real_folder(folder, [twin]) == twin
    write(folder.path.parent, {"s.jsonl": '{"type": "summary"}\n' + json.dumps({"cwd": str(real / "web")})})
    assert real_folder(folder, [twin]) == real


@pytest.mark.parametrize(
    "saved",
    [
        NOTE,
        "\ufeff" + NOTE.replace("\n", "\r\n"),
        NOTE.encode("utf-16"),
        NOTE.encode("latin-1"),
        "\n" + NOTE.replace("---\n", "--- \n"),
        NOTE.replace("type: Feedback", "metadata:\n  node_type: memory\n  type: feedback"),
        NOTE.replace("How to test", ">-\n  How to\n  test").replace("Tests", '"Tests"'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (file,) = read_memory_folder(write(tmp_path, {"sub/a.md": saved})).files
    assert (file.relative, file.type, file.problem) == ("sub/a.md", "feedback", None)
    assert file.text == "Tests: How to test\n\nUse a real database.\n\n**Why:** café"


@pytest.mark.parametrize(
    ("saved", "text", "problem"),
    [
        ("---\ndescription: `a`: b\nstray words\n---\nBody", "`a`: b\n\nstray words\n\nBody", "not valid YAML"),
        ("---\nname: Open\n\nBody", "Open\n\nBody", "never closed"),
        ("Body", "Body", "no frontmatter"),
        ("---\nBetween rules\n---\nBody", "---\nBetween rules\n---\nBody", "no frontmatter"),
        ("---\ndescription: Fixed in PR #69\n---\nBody", "Fixed in PR #69\n\nBody", ""),
    ],
)
def test_odd_frontmatter_is_reported_and_loses_no_text(tmp_path, saved, text, problem):
    (file,) = read_memory_folder(write(tmp_path, {"a.md": saved})).files
    assert file.text == text and problem in (file.problem or "") and bool(problem) == bool(file.problem)


def test_the_trash_links_and_unreadable_files_are_not_memories(tmp_path):
    folder = write(tmp_path / "memory", {"a.md": NOTE, ".trash/1/b.md": NOTE, "c.md": b"\x89PNG\0\0"})
    (folder / "out.md").symlink_to(write(tmp_path, {"private.md": NOTE}) / "private.md")
    (folder / "loop").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe.md")
    contents = read_memory_folder(folder)
    assert [file.relative for file in contents.files] == ["a.md"]
    assert [os.path.basename(skipped.path) for skipped in contents.unreadable] == ["c.md", "pipe.md"]
    assert [os.path.basename(skipped.path) for skipped in contents.ignored] == [".trash", "loop", "out.md"]


def test_the_index_has_entries_and_notes_of_its_own(tmp_path):
    text = "# Index\n## Files\n- [A](./my%20a.md) — about a\n## Ports\n- 8080\n```\n# code\n```\n- [G](gone.md): lost\n"
    index = read_memory_folder(write(tmp_path, {"MEMORY.md": text, "my a.md": NOTE})).index
    assert [(e.line, e.target, e.summary) for e in index.entries] == [(3, "my a.md", "about a"), (9, "gone.md", "lost")]
    assert [section.text for section in index.notes] == [text[text.index("## Ports") :].strip()] and index.lines == 9
    redirect = read_memory_folder(write(tmp_path, {"MEMORY.md": f"{REDIRECT_MARKER}\nUse memory_save."})).index
    assert redirect.is_redirect and redirect.notes == []
    text = f"{REDIRECT_MARKER}\nUse memory_save.\n<!-- /pgrecall:redirect -->\nThe port is 8080.\n"
    added_to = read_memory_folder(write(tmp_path, {"MEMORY.md": text})).index
    assert not added_to.is_redirect and [section.text for section in added_to.notes] == ["The port is 8080."]
