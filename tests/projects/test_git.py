import os
from datetime import UTC, datetime

import pytest

from pgrecall.indexer.repo.listing import list_files
from pgrecall.projects.git import (
    Commit,
    GitError,
    Identity,
    clean_default_commit,
    common_dir,
    find_root,
    head,
    identify,
)
from tests.support.repositories import commit, git, write


@pytest.fixture
def repo(tmp_path):
    return commit(tmp_path / "my app", {"a.py": "a", "web/b.py": "b"})


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Acme/shop",
        "https://ann:" + "p@ss@GitHub.com:443/acme/shop.git/",
        "https://ann:" + "p/ss@github.com/acme/shop.git?ref=main",
        "git@github.com:acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
    ],
)
def test_spellings_of_a_remote_are_one_identity_without_credentials(repo, url):
    git(repo, "remote", "add", "fork", "https://example.invalid/other")
    git(repo, "remote", "add", "origin", url)
    assert identify(repo / "web") == Identity("github.com/acme/shop", "shop", is_local=False)


def test_without_an_origin_the_first_remote_counts(repo):
    git(repo, "remote", "add", "upstream", "git@example.invalid:team/first.git")
    git(repo, "remote", "add", "backup", "git@example.invalid:team/second.git")
    assert identify(repo).name == "first"


def test_worktrees_and_local_clones_share_an_identity(repo, tmp_path):
    git(repo, "worktree", "add", "../tree")
    git(tmp_path, "clone", "--bare", repo.as_uri(), "bare.git")
    git(tmp_path, "clone", "bare.git", "clone")
    assert find_root(tmp_path / "tree/web") == tmp_path / "tree"
    assert common_dir(tmp_path / "tree/web") == repo / ".git"
    assert {identify(folder) for folder in (repo, tmp_path / "tree", tmp_path / "clone")} == {
        Identity(str(repo / ".git"), "my app", is_local=True)
    }
    git(repo, "remote", "add", "origin", "../clone")
    assert identify(repo) == identify(tmp_path / "clone")


def test_unrelated_folders_with_one_name_differ(tmp_path):
    first, second = write(tmp_path / "x/app", {}), write(tmp_path / "y/app", {".git": "gitdir: ../gone"})
    assert identify(first) == Identity(str(first), "app", is_local=True)
    assert identify(second) == Identity(str(second), "app", is_local=True)
    assert find_root(first) is common_dir(second) is clean_default_commit(second) is None


def test_a_clean_default_tip_is_reported_even_when_detached(repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-05-06T09:00:00+02:00")
    commit(repo, {})
    tip = Commit(git(repo, "rev-parse", "HEAD"), datetime(2024, 5, 6, 7, tzinfo=UTC))
    assert clean_default_commit(repo) == tip
    git(repo, "checkout", "--detach")
    assert clean_default_commit(repo) == tip
    git(repo, "checkout", "HEAD~")
    assert clean_default_commit(repo) is None


def test_the_default_branch_is_origins_else_main_else_the_only_one(repo, tmp_path):
    git(repo, "branch", "-m", "trunk")
    assert clean_default_commit(repo)
    git(repo, "branch", "main")
    commit(repo, {"a.py": "newer"})
    assert clean_default_commit(repo) is None
    git(tmp_path, "clone", str(repo), "clone")
    assert clean_default_commit(tmp_path / "clone")


@pytest.mark.parametrize("name", ["a.py", "new.py"])
def test_only_changes_under_the_folder_make_it_dirty(repo, name):
    write(repo, {name: "changed"})
    assert clean_default_commit(repo) is None
    assert clean_default_commit(repo / "web")


def test_an_edit_hidden_from_git_status_is_not_clean(repo):
    git(repo, "update-index", "--assume-unchanged", "a.py")
    assert clean_default_commit(write(repo, {"a.py": "changed"})) is None


def test_a_repository_without_commits_has_no_default_commit(tmp_path):
    git(tmp_path, "init")
    assert clean_default_commit(tmp_path) is None


def test_programs_named_by_a_repository_never_run(repo, tmp_path):
    git(repo, "submodule", "add", str(commit(tmp_path / "lib", {"a.py": "a"})), "lib")
    commit(repo, {})
    program = write(tmp_path, {"post-index-change": f"#!/bin/sh\ntouch '{tmp_path}/ran'\ncat\n"}) / "post-index-change"
    program.chmod(0o755)
    for folder in (repo, repo / "lib"):
        write(common_dir(folder), {"info/attributes": f"* filter={folder.name[0]}"})
        git(folder, "config", f"filter.{folder.name[0]}.clean", str(program))
        git(folder, "config", f"filter.{folder.name[0]}.required", "true")
        git(folder, "config", "core.hooksPath", str(tmp_path))
        git(folder, "config", "core.fsmonitor", str(program))
        os.utime(folder / "a.py", (1, 1))
    index = (repo / ".git/index").read_bytes()
    assert "lib/a.py" in list_files(repo).paths
    assert clean_default_commit(repo)
    assert clean_default_commit(write(repo, {"lib/a.py": "b"})) is None
    assert not (tmp_path / "ran").exists()
    assert (repo / ".git/index").read_bytes() == index


def test_neither_a_hooks_environment_nor_core_worktree_misdirects_git(repo, tmp_path, monkeypatch):
    other = commit(tmp_path / "other", {"other.py": ""})
    git(repo, "config", "core.worktree", str(other))
    for name, path in {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_WORK_TREE": "."}.items():
        monkeypatch.setenv(name, str(other / path))
    assert list_files(repo).paths == ["a.py", "web/b.py"]
    assert clean_default_commit(repo)


def test_missing_git_is_an_error_and_not_an_empty_list(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    with pytest.raises(GitError, match="Install git"):
        list_files(repo)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_repository_is_refused_with_the_way_out(repo):
    os.chown(repo, 12345, 12345)
    with pytest.raises(GitError, match=r"safe\.directory '.*my app'"):
        list_files(repo)


def test_a_damaged_index_is_an_error(repo):
    with pytest.raises(GitError, match="index"):
        list_files(write(repo, {".git/index": "damaged"}))


def test_head_is_what_git_says_however_it_is_stored(tmp_path):
    main = commit(tmp_path / "main", {"a.py": "1"})
    git(main, "worktree", "add", "-b", "feature/é", str(side := tmp_path / "side"))
    for change in (
        lambda: commit(side, {"a.py": "2"}),
        lambda: git(side, "switch", "--create", "fix/b-1.2"),
        lambda: git(main, "pack-refs", "--all"),
        lambda: commit(main, {"a.py": "3"}),
        lambda: git(main, "symbolic-ref", "refs/heads/alias", "refs/heads/feature/é"),
        lambda: git(main, "symbolic-ref", "HEAD", "refs/heads/alias"),
        lambda: git(side, "switch", "--detach", "main"),
    ):
        change()
        assert [head(main), head(side)] == [git(folder, "rev-parse", "HEAD") for folder in (main, side)]
    git(side, "switch", "--orphan", "unborn")
    assert head(side) == ""
