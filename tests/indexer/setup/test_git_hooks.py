import os
import subprocess
import sys

import psutil
import pytest

from pgrecall.indexer.setup.git_hooks import GitHooks
from pgrecall.indexer.setup.launch import Launch
from tests.support.agent import eventually
from tests.support.repositories import commit, git, write
from tests.support.trees import snapshot

THEIRS = {
    "exits early": '#!/bin/sh -e\ncat >"$SEEN"\nexit 3\n',
    "execs": "#!/usr/bin/env bash\nset -eu\nexec sh -c 'cat >\"$SEEN\"; exit 3'",
    "python": (
        f"#!{sys.executable}\nimport os, sys\nhere, name = os.path.split(__file__)\n"
        "assert (name, sys.argv[1:]) == ('post-rewrite', ['amend']) and os.path.exists(here + '/helper')\n"
        "open(os.environ['SEEN'], 'w').write(sys.stdin.read())\nsys.exit(3)\n"
    ),
}


class Recorder:
    """Stands where pgrecall would, and notes each start with its folder and git's variables."""

    def __init__(self, folder):
        self._log = folder / "starts"
        program = write(folder, {"pgrecall": f'#!/bin/sh\necho "$PWD|$GIT_DIR$GIT_INDEX_FILE" >>"{self._log}"\n'})
        (program / "pgrecall").chmod(0o755)
        self.launch = Launch(str(program / "pgrecall"))

    def starts(self):
        return eventually(lambda: self._log.exists() and self._log.read_text().splitlines())


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "my programs")


def executable(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


def test_a_commit_and_a_new_worktree_reach_the_index(user, shop, tmp_path, monkeypatch):
    for name, value in user.variables.items():
        monkeypatch.setenv(name, value)
    user.run("index")
    assert [user.json("hooks", "install")["changed"] for _ in range(2)] == [True, False]
    git(shop, "worktree", "add", tmp_path / "other")
    commit(shop, {"orders.py": "def cancel(): ...\n"})
    query = "SELECT folder, files FROM pgrecall.checkouts WHERE NOT published AND complete ORDER BY files"
    eventually(lambda: user.sql(query) == [(str(tmp_path / "other"), 1), (str(shop), 2)])
    eventually(lambda: not running_in(tmp_path))


def running_in(folder):
    others = (process for process in psutil.process_iter(["cwd"]) if process.pid != os.getpid())
    return [process for process in others if (process.info["cwd"] or "").startswith(str(folder))]


def test_folders_that_are_projects_of_their_own_are_each_updated(user, shop):
    for name in ("web", "api"):
        user.run("index", "--project", name, write(shop / name, {"a.py": "a = 1\n"}))
        write(shop / name, {"b.py": "b = 1\n"})
    user.run("hooks", "run")
    assert user.sql("SELECT files FROM pgrecall.checkouts") == [(2,), (2,)]


@pytest.mark.parametrize("kind", [*THEIRS, "linked"])
def test_an_existing_hook_keeps_its_input_and_status_and_comes_back_as_it_was(shop, recorder, tmp_path, kind):
    hook = executable(shop / ".git/hooks/helper", THEIRS["exits early"]).with_name("post-rewrite")
    hook.symlink_to("helper") if kind == "linked" else executable(hook, THEIRS[kind])
    before, hooks = snapshot(shop), GitHooks.of(shop)
    assert hooks.install(recorder.launch) and not hooks.install(recorder.launch)
    environ = os.environ | {"SEEN": str(tmp_path / "seen")}
    ran = subprocess.run([".git/hooks/post-rewrite", "amend"], cwd=shop, env=environ, input=b"old new\n")
    assert (ran.returncode, (tmp_path / "seen").read_text()) == (3, "old new\n")
    assert recorder.starts() == [f"{shop}|"]
    assert hooks.remove() and not hooks.remove()
    assert snapshot(shop) == before


@pytest.mark.parametrize("command", ["hooks install", "hooks run", "doctor", "hooks remove"])
def test_a_hook_that_a_kill_left_aside_runs_again_after_the_next_command(newcomer, shop, tmp_path, command):
    hook = executable(shop / ".git/hooks/post-merge", f"#!{sys.executable}\nprint('theirs')\n")
    before = snapshot(shop)
    newcomer.run("hooks", "install")
    hook.rename(hook.with_name(".post-merge.0123abcd.partial"))  # as between the two renames
    unreachable = {"PGRECALL_DATABASE_URL": f"postgresql:///db?host={tmp_path}"} if command == "doctor" else {}
    newcomer.using(**unreachable).run(*command.split(), status=int(command == "doctor"))
    assert subprocess.run([hook], cwd=tmp_path, capture_output=True, text=True).stdout == "theirs\n"
    newcomer.run("hooks", "remove")
    assert snapshot(shop) == before


@pytest.mark.parametrize(
    "sign", [{"art/.gitattributes": "*.psd filter=lfs -text\n"}, {".git/hooks/post-merge": "git lfs post-merge\n"}, {}]
)
def test_a_user_of_git_lfs_is_told_that_its_installer_will_object(newcomer, shop, sign):
    write(shop, sign)
    if hook := sign.get(".git/hooks/post-merge"):
        executable(shop / ".git/hooks/post-merge", hook)
    assert ("`git lfs install`" in newcomer.run("hooks", "install").stderr) is bool(sign)


def test_a_hook_that_was_switched_off_stays_off(shop, recorder):
    write(shop, {".git/hooks/post-checkout": "#!/bin/sh\nexit 1\n"})
    GitHooks.of(shop).install(recorder.launch)
    git(shop, "checkout", "-b", "topic")
    assert recorder.starts() == [f"{shop}|"]


def test_a_rebase_starts_one_run_after_its_end(shop, recorder):
    git(shop, "checkout", "-b", "topic")
    for number in range(3):
        commit(shop, {f"{number}.py": ""})
    GitHooks.of(shop).install(recorder.launch)
    git(shop, "rebase", "--force-rebase", "--exec", "sleep 0.6", "main")
    assert recorder.starts() == [f"{shop}|"]


def test_git_neither_waits_for_the_run_nor_fails_with_it(shop, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    program = executable(tmp_path / "pgrecall", f'#!/bin/sh\necho noise >&2\ncat "{gate}"\nexit 9\n')
    GitHooks.of(shop).install(Launch(str(program)))
    ran = subprocess.run(["git", "checkout", "-qb", "topic"], cwd=shop, capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (0, b"")
    gate.write_text("")  # returns only once the run has started


def test_a_worktrees_commit_is_indexed_there_without_gits_variables(shop, recorder, tmp_path):
    git(shop, "worktree", "add", other := tmp_path / "other")
    GitHooks.of(other).install(recorder.launch)
    commit(other, {"a.py": ""})
    assert recorder.starts() == [f"{other}|"]


def test_under_husky_the_committed_files_get_lines_that_hold_for_anyone(shop, recorder):
    executable(shop / ".husky/_/post-commit", '#!/bin/sh\n. "$(dirname "$0")/h"\n')
    write(shop, {".husky/_/h": 'sh -e "$(dirname "$0")/../$(basename "$0")"', ".husky/post-commit": "touch theirs\n"})
    git(shop, "config", "core.hooksPath", ".husky/_")
    generated = snapshot(shop / ".husky/_")
    GitHooks.of(shop).install(recorder.launch)
    commit(shop, {})
    assert recorder.starts() == [f"{shop}|"] and (shop / "theirs").exists()
    assert snapshot(shop / ".husky/_") == generated
    assert "my programs" not in (shop / ".husky/post-commit").read_text()


def test_a_hooks_folder_for_all_repositories_acts_only_in_those_that_asked(shop, recorder, home, tmp_path):
    git(shop, "config", "--global", "core.hooksPath", "~/git hooks")
    GitHooks.of(shop).install(recorder.launch)
    assert (home / "git hooks/post-commit").exists()
    git(commit(tmp_path / "unrelated", {}), "checkout", "-b", "topic")
    commit(shop, {})
    assert recorder.starts() == [f"{shop}|"]


def test_where_hooks_cannot_go_the_error_says_why(newcomer, shop, home):
    assert "not in a git repository" in newcomer.at(home).error("hooks", "install")
    git(shop, "config", "core.hooksPath", os.devnull)
    assert "Unset core.hooksPath" in newcomer.error("hooks", "install")
