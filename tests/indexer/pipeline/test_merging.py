from tests.support.repositories import commit


def contents(product):
    return sorted(memory["content"] for memory in product.json("memory", "search", "logo")["memories"])


def test_a_renamed_project_keeps_its_folder_index_and_memories(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", {"a.py": "def draw_logo():\n    pass\n"}))
    app.run("index")
    app.run("memory", "save", "The logo is blue")
    app.run("memory", "save", "Elsewhere", "-p", "other")
    assert "project merge" in app.error("project", "rename", "app", "other")
    assert "commas" in app.error("project", "rename", "app", "a,b", status=2)
    assert "Closest: app" in app.error("project", "rename", "apq", "shop")
    app.run("project", "rename", "app", "shop")
    assert (app.json("index")["project"], app.json("index")["parsed"]) == ("shop", 0)
    assert contents(app) == ["The logo is blue"]
    assert app.json("list")["unindexed"] == ["other"] and "no index: other" in app.run("list").stdout


def test_a_merge_moves_everything_and_the_folder_follows_with_its_options(cli, tmp_path):
    old = cli.at(commit(tmp_path / "old", {"a.py": "def draw_logo():\n    pass\n", "logo.md": "# logo\n"}))
    old.run("index", "--extensions", "py")
    old.run("memory", "save", "draw_logo is slow")
    forgotten = old.json("memory", "save", "The logo was red")["id"]
    old.run("memory", "forget", forgotten)
    old.run("task", "add", "Redraw it")
    old.run("memory", "save", "The logo is blue", "-p", "shop")
    assert "into itself" in old.error("project", "merge", "old", "old", status=2)
    merged = old.json("project", "merge", "old", "shop")
    assert (merged["memories"], merged["tasks"], merged["remains"]) == (2, 1, False)
    assert contents(old) == ["The logo is blue", "draw_logo is slow"] and old.paths("logo") == ["a.py"]
    assert [task["project"] for task in old.json("task", "list")["tasks"]] == ["shop"]
    assert old.json("memory", "restore", forgotten)["project"] == "shop"
    assert [project["name"] for project in old.json("list")["projects"]] == ["shop"]
