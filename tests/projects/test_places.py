"""A folder as clients and other systems name it."""

import os
import shutil
from unicodedata import normalize

import pytest

from pgrecall.base.environment import existing_folder
from pgrecall.projects import git
from tests.support.repositories import commit, write

DECOMPOSED = normalize("NFD", "Café Crème")


def test_the_home_folder_and_the_root_never_become_projects_by_a_save(cli, home):
    for folder in (home, "/"):
        for command in (("memory", "save", "Refunds take a week"), ("task", "add", "Mend refunds")):
            assert "no project's folder" in cli.at(folder).error(*command)
    assert cli.count("projects") == 0
    cli.at(home).run("memory", "save", "Answer briefly", "--global")
    cli.at(home).run("memory", "save", "Refunds take a week", "--project", "shop")
    assert cli.sql("SELECT name FROM pgrecall.projects") == [("shop",)]


@pytest.fixture
def any_spelling(monkeypatch):
    """Looking a name up as on macOS, whatever its case or its accents' form."""

    def spelt(path):
        folder, name = os.path.split(path)
        if not name or not os.path.isdir(folder := spelt(folder)):
            return path
        same = (each for each in listdir(folder) if normalize("NFC", each).lower() == normalize("NFC", name).lower())
        return os.path.join(folder, next(same, name))

    def lenient(real):
        return lambda path, **options: real(spelt(os.fspath(path)), **options)

    listdir = os.listdir
    for name in ("lstat", "scandir"):
        monkeypatch.setattr(os, name, lenient(getattr(os, name)))


def test_a_folder_is_one_path_however_it_is_typed(tmp_path, request, monkeypatch):
    (folder := tmp_path / "Code" / DECOMPOSED / "2024").mkdir(parents=True)
    request.getfixturevalue("any_spelling")
    found = {existing_folder(tmp_path / typed / "2024") for typed in ("code/café crème", "CODE/Café Crème")}
    monkeypatch.undo()
    assert found == {folder}


def test_folders_that_differ_only_in_case_stay_apart_where_both_can_exist(tmp_path):
    for name in ("shop", "SHOP"):
        (tmp_path / name).mkdir(exist_ok=True)
    assert {existing_folder(tmp_path / name) for name in ("shop", "SHOP")} == set(tmp_path.iterdir())


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="it imitates the git of macOS")
def test_a_subfolder_is_indexed_whole_where_git_precomposes_its_name(cli, tmp_path, monkeypatch):
    files = {"menu.py": "def espresso(): ...\n", "old/menu.py": "stale = 1\n", ".pgrecallignore": "old/\n"}
    root = commit(tmp_path / "app", {f"{DECOMPOSED}/{name}": text for name, text in files.items()})
    shutil.copytree(root / DECOMPOSED, root / normalize("NFC", DECOMPOSED))  # there, both names open it
    run_git = git.run_git

    def precomposing(*arguments, **options):
        result = run_git(*arguments, **options)
        if {"ls-files", "status"} & set(arguments):
            result.stdout = normalize("NFC", result.stdout.decode()).encode()
        return result

    monkeypatch.setattr(git, "run_git", precomposing)
    cafe = cli.at(root / DECOMPOSED)
    cafe.run("index", "--project", "cafe", ".")
    assert cli.sql("SELECT DISTINCT path FROM pgrecall.files") == [("menu.py",)]
    write(cafe.cwd, {"menu.py": "def espresso(size): ...\n"})
    assert cafe.json("impact")["changed"][0]["path"] == "menu.py"
