"""A repository, its sub-projects and its submodules see each other's memories."""

import pytest

from tests.support.repositories import commit, git, write

BILL = "def refund_payment(order):\n    return order.total * 0.9\n"
FILES = {
    "apps/api/src/bill.py": BILL,
    "packages/shared/src/money.py": "def round_cents(amount):\n    return round(amount, 2)\n",
    "tools/seed.py": "def seed_orders():\n    pass\n",
}


@pytest.fixture
def root(cli, tmp_path):
    root = cli.at(commit(tmp_path / "mono", FILES))
    for name, folder in (("api", "apps/api"), ("shared", "packages/shared")):
        root.run("index", "--path", folder, "--project", name)
    return root


def texts(reply):
    return sorted(memory["content"] for memory in reply["memories"])


def test_the_root_sees_its_subprojects_with_paths_that_open_from_there(root):
    saved = root.json("memory", "save", "It keeps a tenth", "--cite", "apps/api/src/bill.py:refund_payment")
    assert (saved["project"], saved["citations"]) == ("api", ["apps/api/src/bill.py:refund_payment"])
    assert root.json("memory", "save", "round_cents rounds to even")["project"] == "shared"
    for options in ((), ("-p", "api"), ("-p", "*"), ("--include", "apps/**")):
        found = root.json("search", "refund_payment", *options)
        assert found["hits"][0]["path"] == found["memories"][0]["citations"][0]["path"] == "apps/api/src/bill.py"
    assert [match["path"] for match in root.json("search", "--literal", "return")["matches"]] == [*FILES][:2]
    assert texts(root.json("summary", "packages/shared/src/money.py")) == ["round_cents rounds to even"]
    assert "In apps/api/ (api):" in root.run("map").stdout
    context = root.run("context").stdout
    assert "[fact, api] It keeps a tenth (code: apps/api/src/bill.py:refund_payment)" in context
    assert "packages/shared/src/money.py:round_cents" in context
    assert [project["name"] for project in root.json("list")["projects"]] == ["api", "shared"]


def test_in_a_subproject_a_citation_may_start_at_the_repositorys_root(root):
    saved = root.at(root.cwd / "apps/api/src").json("memory", "save", "A tenth", "--cite", "apps/api/src/bill.py:2")
    assert saved["citations"] == ["src/bill.py:refund_payment"]


def test_why_and_impact_use_the_subprojects_and_leave_the_root_unindexed(root):
    root.run("memory", "save", "round_cents rounds to even")
    for target in ("round_cents", "packages/shared/src/money.py", "packages/shared/src/money.py:2"):
        assert "rounds to even" in root.run("why", target).stdout
    edits = {path: text.replace("return", "return 1 +") for path, text in [*FILES.items()][:2]}
    write(root.cwd, edits | {"apps/api/src/job.py": "from bill import refund_payment\n\nrefund_payment(None)\n"})
    found = root.json("impact")
    assert [each["path"] for each in found["changed"]] == [*edits]
    assert {each["path"] for each in found["callers"]} == {"apps/api/src/job.py"}
    assert found["memories"][0]["citations"][0]["path"] == "packages/shared/src/money.py"
    assert [project["name"] for project in root.json("list")["projects"]] == ["api", "shared"]


def test_recall_finds_the_subprojects_memories_and_commits_and_leaves_the_root_unindexed(root):
    write(root.cwd, {"apps/api/src/bill.py": BILL.replace("0.9", "0.8")})
    git(root.cwd, "commit", "-am", "Keep a fifth\n\nThe ombudsman ruled that refund_payment must never keep more.")
    root.run("memory", "save", "round_cents must round to even, for the auditors")
    for task, source in (("Ask the ombudsman about refund_payment", "commit"), ("Change round_cents", "memory")):
        assert [piece["source"] for piece in root.json("recall", task)["evidence"]] == [source]
    assert [project["name"] for project in root.json("list")["projects"]] == ["api", "shared"]


def test_a_subproject_sees_the_repository_and_finds_its_neighbours_when_it_asks(root, tmp_path):
    api = root.at(root.cwd / "apps/api")
    root.at(root.cwd / "packages/shared").run("memory", "save", "Rounding in round_cents is to even")
    api.run("memory", "save", "refund_payment keeps a tenth")
    root.run("index")
    cites = ("--cite", "apps/api/src/bill.py", "--cite", "tools/seed.py")
    assert root.json("memory", "save", "Seeds hold refunds", *cites)["project"] == "mono"
    both = ["Seeds hold refunds", "refund_payment keeps a tenth"]
    assert texts(api.json("context")) == texts(api.json("search", "refund_payment")) == both
    assert texts(root.json("summary", "apps/api/src/bill.py")) == both
    assert "(code: src/bill.py, ../../tools/seed.py)" in api.run("context").stdout
    assert "../../packages/shared/src/money.py" in api.run("memory", "search", "rounding").stdout
    assert texts(root.json("context", "-p", "api")) == both[1:] and "Seeds" not in api.run("memory", "export").stdout

    assert {row["project"] for row in root.json("audit", "report")["memories"]} == {"mono", "api", "shared"}

    git(root.cwd, "worktree", "add", "-q", str(other := tmp_path / "other"))
    write(other, {"apps/api/src/bill.py": BILL.replace("0.9", "0.8")})
    assert texts(root.at(other).json("memory", "list", "--stale")) == both
    assert texts(root.json("memory", "list", "--stale")) == []


def test_a_submodule_and_the_project_around_it_see_each_other_and_a_mere_clone_does_not(cli, tmp_path):
    outer = cli.at(commit(tmp_path / "outer", {"main.py": "def run_all():\n    pass\n"}))
    git(outer.cwd, "submodule", "add", "-q", str(commit(tmp_path / "lib", {"bill.py": BILL})), "vendor/lib")
    outer.run("index")
    outer.run("memory", "save", "refund_payment keeps a tenth")
    inner, stray = outer.at(outer.cwd / "vendor/lib"), outer.at(commit(outer.cwd / "scratch", {"a.py": "a = 1\n"}))
    assert "[fact, outer] refund_payment keeps a tenth (code: bill.py:refund_payment)" in inner.run("context").stdout
    inner.run("memory", "save", "Tag before a release")
    stray.run("memory", "save", "An experiment")
    assert texts(outer.json("context")) == ["Tag before a release", "refund_payment keeps a tenth"]
    assert texts(stray.json("context")) == ["An experiment"]
