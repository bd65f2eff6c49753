"""Facts follow the keywords, are stored by content, and can be read again from the stored text by anyone."""

from pgrecall.errors import NotReady
from pgrecall.indexer.service.updating import LocalUpdater
from tests.support.databases import member
from tests.support.repositories import commit, git, write

FILES = {
    "stores.py": "class Disk:\n    def save(self): ...\n\n\nclass Cloud:\n    def save(self): ...\n",
    "make.py": "from stores import Cloud, Disk\n\n\ndef make():\n    return Disk()\n",
    "use.py": "from make import make\n\nmake().save()\n",
    "README.md": "# Stores\n",
}


def users_of(product, *arguments):
    found = product.json("symbol", *arguments)
    return [(each["path"], each["line"], each["text"]) for each in found["references"]], found["notes"]


USED = [("use.py", 3, "make().save()")], []


def test_an_edit_costs_one_file_and_changes_what_other_files_mean_and_going_back_costs_none(cli):
    commit(cli.cwd, FILES)
    assert users_of(cli, "Disk.save") == USED and cli.count("facts") == 3
    write(cli.cwd, {"make.py": FILES["make.py"].replace("Disk()", "Cloud()")})
    assert (users_of(cli, "Disk.save"), users_of(cli, "Cloud.save")) == (([], []), USED)
    git(cli.cwd, "checkout", "make.py")
    assert users_of(cli, "Disk.save") == USED and cli.count("facts") == 4


def test_a_reader_with_no_clone_gets_the_same_even_from_an_index_that_has_no_facts(cli, tmp_path):
    member(cli, "alice").at(commit(tmp_path / "app", FILES)).run("index")
    assert users_of(member(cli, "viewer", "reader"), "Disk.save", "-p", "app") == USED
    cli.sql("DELETE FROM pgrecall.facts")
    assert users_of(member(cli, "guest", "reader"), "Disk.save", "-p", "app") == USED and not cli.count("facts")
    assert users_of(member(cli, "bob"), "Disk.save", "-p", "app") == USED and cli.count("facts") == 3


def test_until_they_are_read_a_reply_has_the_definitions_and_says_what_is_missing(cli, monkeypatch):
    def not_in_time(*_):
        raise NotReady("Reading references")

    commit(cli.cwd, FILES)
    with monkeypatch.context() as patch:
        patch.setattr(LocalUpdater, "read_facts", not_in_time)
        found = cli.json("symbol", "Disk.save", "--body")
        assert found["definitions"][0]["text"] == "    def save(self): ..."
        assert "references in 3 files are still to be read" in found["notes"][0]
        assert "No references found" not in cli.run("symbol", "Disk.save").stdout
        assert "Partial results" in cli.run("map").stderr
    assert users_of(cli, "Disk.save") == USED
