"""What was saved in a folder stays in sight when the folder moves, or its project gets another name."""

import shutil

import pytest

from tests.support.databases import member
from tests.support.embedding_server import EmbeddingServer
from tests.support.repositories import commit, git, write

FILES = {"core.py": "walrus = 1\n", "web/page.ts": "const heron = 1\n"}


@pytest.fixture
def app(cli, tmp_path):
    return with_notes(cli.at(commit(tmp_path / "app", FILES)))


def with_notes(place):
    place.run("memory", "save", "The logo is blue")
    place.run("task", "add", "Redraw it")
    return place


def has_notes(place, *options):
    memories, tasks = place.json("memory", "list", *options)["memories"], place.json("task", "list", *options)["tasks"]
    assert len(memories) == len(tasks)
    return bool(memories)


def moved(place, name):
    return place.at(shutil.move(place.cwd, place.cwd.parent / name))


@pytest.mark.parametrize("indexed", [False, True])
def test_a_new_name_renames_the_project(app, mistral, indexed):
    app = app.using(**mistral.environ)
    if indexed:
        app.run("index")
    report = app.json("index", "--project", "myapp", "--path", ".")
    assert (report["project"], report["pending"], len(mistral.inputs)) == ("myapp", 0, 2)
    assert "Renamed app to myapp" in report["notes"][0]
    assert has_notes(app) and has_notes(app, "-p", "myapp") and "The logo is blue" in app.run("context").stdout
    assert app.json("index", "--project", "myapp", "--path", ".")["notes"] == []


def test_a_second_index_of_a_folder_with_nothing_saved_says_how_to_join_them(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", FILES))
    app.run("index")
    assert "`pgrecall project merge app myapp`" in app.json("index", "-p", "myapp")["notes"][0]
    assert app.json("index", "-p", "myapp")["notes"] == []
    app.run("project", "merge", "app", "myapp")
    assert [each["name"] for each in app.json("list")["projects"]] == ["myapp"]


def test_a_member_renames_a_project_that_nobody_else_uses(cli, tmp_path):
    alice = with_notes(member(cli, "alice").at(write(tmp_path / "app", FILES)))
    assert "Renamed" in alice.json("index", "-p", "myapp")["notes"][0] and has_notes(alice, "-p", "myapp")


def test_a_name_that_exists_takes_the_project_in_unless_it_is_another_repository(app, mistral, tmp_path):
    app = app.using(**mistral.environ)
    app.run("index")
    app.run("index", commit(tmp_path / "other", {"x.py": "x = 1\n"}))
    app.run("memory", "save", "Deploys go out at noon", "-p", "shop")
    assert "Merged app into shop" in app.json("index", "-p", "shop")["notes"][0]
    context = app.run("context").stdout
    assert all(text in context for text in ("The logo is blue", "Redraw it", "at noon"))
    assert "stays in shop" in app.json("index", "-p", "other")["notes"][0]
    assert app.run("context").stdout.count("The logo is blue") == 1 and not has_notes(app.at(tmp_path / "other"))
    assert len(mistral.inputs) == len(set(mistral.inputs)) == 3


def test_two_indexes_of_one_folder_stay_apart_and_hide_nothing(app):
    for _ in range(2):
        app.run("index", "-p", "back", "-e", "py")
        app.run("index", "-p", "front", "-e", "ts")
        assert has_notes(app)
    assert [app.paths("walrus heron", "-p", name) for name in ("back", "front")] == [["core.py"], ["web/page.ts"]]


def test_a_second_name_pays_for_no_vector_again(cli, tmp_path):
    with EmbeddingServer("ollama") as server:
        app = cli.using(**server.environ).at(commit(tmp_path / "app", FILES))
        assert [app.json("index", "-p", name)["embedded"] for name in ("one", "two")] == [2, 0]
        assert app.json("index")["pending"] == 0


def test_naming_a_subfolder_leaves_the_repository_its_project(app):
    assert "`--project app`" in app.json("index", "-p", "web", "--path", "web")["notes"][0]
    assert has_notes(app) and app.json("index")["project"] == "app"


def test_indexing_a_plain_folder_hides_nothing_saved_below_it(cli, tmp_path):
    inner = with_notes(cli.at(write(tmp_path / "all", FILES) / "web"))
    cli.run("index", "-p", "everything", "--path", "all")
    assert has_notes(inner)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_moved_repository_keeps_its_project_and_another_in_its_place_gets_none(app, tmp_path, indexed):
    if indexed:
        app.run("index")
    there = moved(app, "renamed")
    commit(app.cwd, {"other.py": "pigeon = 1\n"})
    assert not has_notes(app) and not has_notes(app.at(commit(tmp_path / "b/app", {"b.py": ""})))
    assert app.json("index")["project"] == "app-2"
    assert has_notes(there.at(there.cwd / "web")) and there.json("index")["project"] == "app"
    assert not has_notes(app)


def test_a_copy_is_a_move_only_once_the_original_has_gone(app, tmp_path):
    app.run("index", "-p", "web", "--path", "web")
    copy = app.at(shutil.copytree(app.cwd, tmp_path / "elsewhere/app"))
    assert not has_notes(copy)
    shutil.rmtree(app.cwd)
    assert has_notes(copy) and has_notes(moved(copy, "again"))
    assert app.at(tmp_path / "elsewhere/again/web").json("index")["project"] == "web"


def test_a_repository_that_was_indexed_before_its_first_commit_is_followed_too(cli, tmp_path):
    app = cli.at(write(tmp_path / "app", FILES))
    git(app.cwd, "init")
    with_notes(app).run("index")
    commit(app.cwd, {})
    assert app.paths("walrus") and has_notes(moved(app, "renamed"))


@pytest.mark.parametrize(("remote", "indexed"), [(None, False), (None, True), ("https://example.org/a/b.git", False)])
def test_a_folder_keeps_its_notes_when_it_becomes_a_repository(cli, tmp_path, remote, indexed):
    app = with_notes(cli.at(write(tmp_path / "app", FILES)))
    if indexed:
        app.run("index")
    commit(app.cwd, {})
    if remote:
        git(app.cwd, "remote", "add", "origin", remote)
    assert has_notes(app.at(app.cwd / "web")) and app.json("index")["project"] == "app"
    there = moved(app, "renamed")
    assert has_notes(there) and not has_notes(app.at(commit(app.cwd, {"other.py": "pigeon = 1\n"})))
