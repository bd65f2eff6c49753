import shutil

import pytest

from tests.support.repositories import commit, git, write

REMOTE = "https://example.invalid/team/app.git"
FILES = {"core.py": "walrus = 1\n", "apps/web/page.ts": "const heron = 1\n", "apps/web/notes.md": "heron\n"}


@pytest.fixture
def app(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", FILES))


def clone_of(app, folder, remote=REMOTE):
    git(app.cwd, "clone", app.cwd, folder)
    git(folder, "remote", "set-url", "origin", remote)
    return app.at(folder)


def names(cli):
    return [project["name"] for project in cli.json("list")["projects"]]


def test_a_plain_run_in_a_subfolder_covers_the_repository_with_its_settings(app):
    write(app.cwd, {"apps/.pgrecall/config.toml": "max_file_size = 1\n", ".git/info/exclude": ".pgrecall\n"})
    report = app.at(app.cwd / "apps/web").json("index")
    assert (report["project"], report["path"], report["files"]) == ("app", str(app.cwd), 3)


def test_worktrees_and_clones_share_a_project_and_its_contents(app, tmp_path):
    git(app.cwd, "remote", "add", "origin", REMOTE)
    app.run("index")
    git(app.cwd, "worktree", "add", tmp_path / "side")
    for other in (app.at(tmp_path / "side"), clone_of(app, tmp_path / "copy", "git@example.invalid:team/app")):
        report = other.json("index")
        assert (report["project"], report["files"], report["parsed"]) == ("app", 3, 0)


def test_a_nested_worktree_answers_for_itself_and_doubles_no_hit(app):
    git(app.cwd, "worktree", "add", "trees/side")
    side = app.at(write(app.cwd / "trees/side", {"new.py": "pigeon = 1\n"}))
    assert (app.paths("walrus"), app.paths("pigeon")) == (["core.py"], [])
    assert (side.paths("walrus"), side.paths("pigeon")) == (["core.py"], ["new.py"])
    assert names(app) == ["app"]


def test_unrelated_folders_of_one_name_are_different_projects(app, tmp_path):
    others = [commit(tmp_path / "a/app", {"x.py": "x = 1\n"}), write(tmp_path / "b/app", {"y.py": "y = 1\n"})]
    for _ in range(2):
        assert [app.json("index", folder)["project"] for folder in (app.cwd, *others)] == ["app", "app-2", "app-3"]


def test_a_named_subfolder_keeps_its_project_and_options_when_a_remote_is_added(app, tmp_path):
    app.run("index", "--project", "web", "--path", "apps/web", "--extensions", "ts")
    git(app.cwd, "remote", "add", "origin", REMOTE)
    for web in (app.at(app.cwd / "apps/web"), app.at(clone_of(app, tmp_path / "copy").cwd / "apps/web")):
        report = web.json("index")
        assert (report["project"], report["files"], web.paths("heron")) == ("web", 1, ["page.ts"])
    assert app.json("index")["project"] == "app"
    assert app.at(app.cwd / "apps/web").paths("walrus") == []


def test_a_remote_added_later_splits_nothing(app, tmp_path):
    app.run("index")
    git(app.cwd, "remote", "add", "origin", "https://example.invalid/team/renamed.git")
    app.run("index")
    clone_of(app, tmp_path / "copy", "https://example.invalid/team/renamed").run("index")
    assert names(app) == ["app"]


def test_the_latest_name_given_to_a_folder_is_in_force(app):
    for name in ("first", "second", "first"):
        app.run("index", "-p", name)
        assert app.json("index")["project"] == name


def test_options_are_remembered_until_replaced(app):
    write(app.cwd, {"big.py": "big = 1\n" * 200, "yarn.lock": "locked\n"})
    app.run("index", "-e", ".PY, *.ts", "--max-file-size", "1KB", "--force-include", "yarn.lock")
    assert [skip["path"] for skip in app.json("index")["skipped"]] == ["apps/web/notes.md", "big.py"]
    report = app.json("index", "-e", "", "--max-file-size", "2KB", "--force-include", "")
    assert [skip["path"] for skip in report["skipped"]] == ["yarn.lock"]


def test_a_deleted_folder_answers_from_its_last_index(app, cli):
    write(app.cwd, {"draft.py": "pigeon = 1\n"})
    app.run("index")
    shutil.rmtree(app.cwd)
    reply = cli.json("search", "pigeon", "-p", "app")
    assert reply["hits"] and "no longer exists" in reply["notes"][0]


def test_a_search_never_indexes_the_home_folder_or_one_outside_git(app, cli):
    assert "is not indexed" in app.using(HOME=app.cwd).error("search", "walrus")
    assert "is not indexed" in cli.error("search", "walrus")
    assert names(cli) == []


def test_remove_drops_one_project_whole_and_leaves_the_rest(app, mistral, tmp_path):
    app = app.using(**mistral.environ)
    app.run("index", write(tmp_path / "other", {"core.py": FILES["core.py"]}))
    tables = [table for (table,) in app.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'pgrecall'")]
    before = {table: app.count(table) for table in tables}
    app.run("index")
    assert app.json("remove", "app") == {"removed": "app"}
    assert {table: app.count(table) for table in tables} == before
    assert app.paths("walrus", "-p", "other") == ["core.py"]
    assert app.json("index")["files"] == 3


@pytest.mark.parametrize("first", [("index",), ("search", "pigeon"), ("search", "pigeon", "--all")])
def test_another_repository_at_the_same_path_inherits_nothing(app, cli, mistral, first):
    app.using(**mistral.environ).run("index")
    shutil.rmtree(app.cwd)
    commit(app.cwd, {"private.py": "pigeon = 1\n"})
    app.run(*first)
    assert app.json("index")["project"] == "app-2"
    assert app.sql("SELECT send_to FROM pgrecall.checkouts WHERE send_to IS NOT NULL") == []
    assert cli.paths("walrus", "-p", "app") == ["core.py"]


def test_a_first_commit_and_a_fresh_clone_keep_the_project(cli, tmp_path):
    app = cli.at(write(tmp_path / "app", FILES))
    git(app.cwd, "init")
    app.run("index", "-p", "mine")
    commit(app.cwd, {})
    assert app.json("index")["project"] == "mine"
    git(tmp_path, "clone", app.cwd.rename(tmp_path / "old"), app.cwd)
    assert app.json("index")["project"] == "mine"
    shutil.rmtree(app.cwd)
    commit(app.cwd, {"other.py": "pigeon = 1\n"})
    assert app.json("index")["project"] == "app"


def test_the_whole_main_work_tree_answers_from_outside(app, cli, tmp_path):
    app.run("index")
    app.run("index", "apps")
    assert cli.sql("SELECT count(*) FROM pgrecall.file_summaries") == [(3,)]
    git(app.cwd, "worktree", "add", tmp_path / "side")
    app.run("index", tmp_path / "side")
    assert cli.json("search", "walrus", "-p", "app")["checkouts"] == [{"project": "app", "path": str(app.cwd)}]


def test_an_index_that_changes_nothing_counts_as_the_latest(app, cli, tmp_path):
    git(app.cwd, "remote", "add", "origin", REMOTE)
    for clone in (app, clone_of(app, tmp_path / "copy"), app):
        clone.run("index")
        assert cli.json("list")["projects"][0]["path"] == str(clone.cwd)


def test_clear_purges_the_text_of_a_deleted_worktree(app, tmp_path):
    app.run("index")
    git(app.cwd, "worktree", "add", tmp_path / "side")
    app.run("index", write(tmp_path / "side", {"leak.py": "pigeon = 1\n"}))
    shutil.rmtree(tmp_path / "side")
    app.run("index", "--clear")
    assert app.sql("SELECT text FROM pgrecall.windows WHERE text ~ 'pigeon'") == []


def test_naming_the_project_of_an_unrelated_repository_is_noted(app, tmp_path):
    app.run("index")
    assert clone_of(app, tmp_path / "copy").json("index", "-p", "app")["notes"] == []
    other = commit(tmp_path / "other", {"x.py": "x = 1\n"})
    assert "unrelated" in app.json("index", other, "-p", "app")["notes"][0]


def test_no_project_is_named_like_a_selector(app, tmp_path):
    for name in ("*", "a,b"):
        assert "can't be a project name" in app.error("index", "-p", name, status=2)
    assert app.json("index", write(tmp_path / "a,b", FILES))["project"] == "a-b"
