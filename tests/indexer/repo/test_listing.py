import os
import shutil
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pgrecall.errors import InputError
from pgrecall.indexer.repo.listing import GIT_DIRECTORY, OTHER_WORKTREE, Listing, list_files
from tests.support.repositories import commit, git, write


@pytest.fixture(params=["in git", "outside git"])
def folder(request, tmp_path):
    if request.param == "in git":
        git(tmp_path, "init")
    return tmp_path


def empty(*names):
    return dict.fromkeys(names, "")


def test_nested_ignore_files_and_exemptions_apply(folder):
    write(folder, {".gitignore": "\ufeffplugins/*\r\n!plugins/app\r\n", "webapp/.gitignore": ".output"})
    write(folder, empty("plugins/app/a.js", "plugins/x/b.js", "webapp/.output/c.js", ".output/d.js", "文档/说明.md"))
    expected = [".gitignore", ".output/d.js", "plugins/app/a.js", "webapp/.gitignore", "文档/说明.md"]
    assert list_files(folder) == Listing(expected, {})


def test_pgrecallignore_applies_at_any_depth_even_when_git_ignores_it(folder):
    write(folder, {".gitignore": ".pgrecallignore", ".pgrecallignore": "*.md\nold/", "a/.pgrecallignore": "!*.md\n/x"})
    write(folder, empty("no.md", "old/no.py", "a/yes.md", "a/x", "a/b/x"))
    assert list_files(folder).paths == [".gitignore", "a/b/x", "a/yes.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_a_name_that_is_not_utf8_is_reported(folder):
    listing = list_files(write(folder, empty(os.fsdecode(b"caf\xe9.py"), "tab\tand\nline.py")))
    assert listing.paths == ["tab\tand\nline.py"]
    assert list(listing.left_out) == ["caf\\xe9.py"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_a_folder_that_cannot_be_opened_is_reported(folder):
    (write(folder, empty("a.py")) / "locked").mkdir(0)
    listing = list_files(folder)
    (folder / "locked").rmdir()
    assert listing == Listing(["a.py"], {"locked/": "Permission denied"})


def test_links_are_listed_but_never_followed(folder, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside"), {"rules": "*"})
    (folder / "out").symlink_to(outside)
    (folder / ".pgrecallignore").symlink_to(outside / "rules")
    os.mkfifo(folder / "pipe")
    assert list_files(folder).paths == ["out"]


def test_tracked_files_stay_and_local_excludes_apply(tmp_path):
    commit(tmp_path, empty("src/build/steps.py"))
    write(tmp_path, {".git/info/exclude": "build\n*.log", **empty("src/build/out.py", "run.log", "new.py")})
    assert list_files(tmp_path).paths == ["new.py", "src/build/steps.py"]


def test_a_subfolder_obeys_the_rules_above_it(tmp_path):
    commit(tmp_path, {".pgrecallignore": "apps/*/old.py", **empty("apps/[w]/a.py", "apps/[w]/old.py", "apps/w/b.py")})
    write(tmp_path, {".gitignore": "*.log", "apps/[w]/run.log": ""})
    assert list_files(tmp_path / "apps/[w]").paths == ["a.py"]


@pytest.mark.parametrize("rule", ["*", "scratch/", "/scratch/app"])
def test_a_folder_that_its_repository_ignores_is_walked(tmp_path, rule):
    commit(tmp_path, {".gitignore": rule, "scratch/app/.gitignore": "*.log", **empty("scratch/app/a.py")})
    assert list_files(write(tmp_path / "scratch/app", empty("a.log"))).paths == [".gitignore", "a.py"]


def test_submodules_and_clones_are_included_but_nested_worktrees_are_not(tmp_path):
    repo, library = commit(tmp_path / "repo", empty("a.py")), commit(tmp_path / "library", empty("lib.py"))
    git(repo, "submodule", "add", str(library), "deps/used")
    git(repo, "submodule", "add", str(library), "deps/unused")
    git(repo, "worktree", "add", "added-by-mistake")
    commit(repo, {})
    git(repo, "submodule", "deinit", "deps/unused")
    git(repo, "worktree", "add", "trees/fix")
    git(repo, "clone", str(library), "clone")
    git(repo / "clone", "worktree", "add", "../a-fix-of-the-clone")
    listing = list_files(repo)
    assert listing.paths == [".gitmodules", "a.py", "clone/lib.py", "deps/used/lib.py"]
    assert list(listing.left_out) == ["a-fix-of-the-clone/", "added-by-mistake/", "trees/fix/"]
    assert list_files(repo / "deps").paths == ["used/lib.py"]
    assert list_files(repo / "trees/fix").paths == [".gitmodules", "a.py"]


@pytest.mark.parametrize("state", ["untracked", "committed", "committed, and no longer a clone"])
def test_a_nested_clone_is_listed_under_its_own_rules(tmp_path, state):
    commit(tmp_path, {".pgrecallignore": "*.md", "a.py": ""})
    commit(tmp_path / "api", {".gitignore": "out/", **empty("b.py", "out/c.py", "notes.md")})
    if state != "untracked":
        commit(tmp_path, {})
    if "no longer" in state:
        shutil.rmtree(tmp_path / "api/.git")
    assert list_files(tmp_path) == Listing(["a.py", "api/.gitignore", "api/b.py"], {})


@pytest.mark.parametrize(("bare", "pointer"), [(".bare", True), ("app.git", False), ("", False)])
def test_beside_a_bare_repository_the_default_branch_is_listed_and_the_rest_named(tmp_path, bare, pointer):
    top = write(tmp_path / "top", {})
    git(tmp_path, "clone", "--bare", commit(tmp_path / "origin", empty("a.py")), top / bare)
    if pointer:
        write(top, {".git": f"gitdir: ./{bare}\n"})
    git(top / bare, "worktree", "add", top / "main", "main")
    git(top / bare, "worktree", "add", top / "feature")
    assert list_files(top) == Listing(["main/a.py"], {f"{bare or '.'}/": GIT_DIRECTORY, "feature/": OTHER_WORKTREE})
    assert list_files(top / "feature").paths == ["a.py"]
    assert list_files(top / bare / "hooks").paths == []


def test_no_git_directory_is_listed_whatever_its_name(folder):
    git(folder, "init", "--bare", "tests/fixture")
    write(folder, {"docs/HEAD": "ref: refs/heads/main\n", "docs/config": ""})
    assert list_files(folder) == Listing(["docs/HEAD", "docs/config"], {"tests/fixture/": GIT_DIRECTORY})


def test_a_rule_holds_whether_or_not_accents_are_composed(folder):
    write(
        folder, {".pgrecallignore": "priv\u00e9/\nnoe\u0308l.py", **empty("prive\u0301/a.py", "no\u00ebl.py", "b.py")}
    )
    assert list_files(folder).paths == ["b.py"]


def test_a_sparse_checkout_lists_what_is_there(tmp_path):
    git(commit(tmp_path, empty("a/a.py", "b/b.py")), "sparse-checkout", "set", "a")
    assert list_files(tmp_path).paths == ["a/a.py"]


def test_the_walk_enters_clones_but_not_environments_or_worktrees(tmp_path):
    git(commit(tmp_path / "app", empty("a.py")), "worktree", "add", "fix")
    write(tmp_path, empty("node_modules/x.js", "py/pyvenv.cfg", "py/x.py", "__pycache__/x.pyc", "venv/source.py"))
    assert list_files(tmp_path).paths == ["app/a.py", "venv/source.py"]


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        list_files(tmp_path / "missing")


def test_a_pattern_full_of_stars_finishes(tmp_path):
    write(tmp_path, {".pgrecallignore": "*a" * 30 + "*b", "a" * 200: ""})
    assert list_files(tmp_path).paths == ["a" * 200]


GLOBS = ["a", "b", "c.py", "*", "**", "*.py", "?", "a*", "*a*", "[ab]", "[!a]", "[[:alpha:]]", "x y", "\\#n", "\\!n"]
LINES = st.builds(
    lambda start, parts, end: start + "/".join(parts) + end,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(st.sampled_from(GLOBS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/", " "]),
) | st.sampled_from(["!", "/", "a\\", "[9-1]", "[a", "#n", "", " a", "a//b", "e\\ ", "\\*"])
RULES = st.lists(LINES, max_size=5).map("\n".join)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folders = ("", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/")
    names = ("c.py", "ab", "x y", "#n", "!n", "e ", "z")
    files = empty("b/b", "a/a/a", *(folder + name for folder in folders for name in names))
    git_dir = tmp_path_factory.mktemp("git")
    git(git_dir, "init", "--bare")
    return write(tmp_path_factory.mktemp("tree"), files), git_dir


@settings(max_examples=250)
@given(top=RULES, middle=RULES, deep=RULES)
@example(top="a/\n!a/c.py", middle="!*", deep="")
@example(top="*\n!*/\n!*.py", middle="", deep="")
@example(top="a/**\n!a/b/", middle="", deep="")
def test_the_walk_lists_what_git_would(tree, top, middle, deep):
    folder, git_dir = tree
    write(folder, {".gitignore": top, "a/.gitignore": middle, "a/b/.gitignore": deep})
    listed = git(folder, f"--git-dir={git_dir}", "--work-tree=.", "ls-files", "-zo", "--exclude-standard")
    assert list_files(folder).paths == sorted(listed.split("\0")[:-1])
