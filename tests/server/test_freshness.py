"""A running server follows the disk."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.agent import eventually
from tests.support.repositories import commit, git, write
from tests.support.service import state_of, wait_for_background_work


def finds(agent, folder, word):
    reply = agent.ask("search_code", query=word, cwd=folder)
    assert not reply.startswith("Error"), reply
    return "No matches." not in reply


def test_edits_new_files_and_deletions_are_seen_by_the_next_call(agent, shop):
    assert not finds(agent, shop, "walrus")
    write(shop, {"shop/billing.py": "walrus = 1\n"})
    assert finds(agent, shop, "walrus")

    before = (shop / "shop/billing.py").stat()
    write(shop, {"shop/billing.py": "badger = 1\n"})
    os.utime(shop / "shop/billing.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert finds(agent, shop, "badger") and not finds(agent, shop, "walrus")

    write(shop, {"shop/new/deep.py": "heron = 1\n"})
    assert finds(agent, shop, "heron")
    shutil.rmtree(shop / "shop/new")
    assert not finds(agent, shop, "heron")


def test_changes_outside_the_indexed_files_are_seen(agent, shop):
    write(shop, {"blob.py": b"\0\1\2" * 99, "logs/a.log": "", ".gitignore": "*.log", ".pgrecallignore": "#"})
    (shop / "empty/inner").mkdir(parents=True)
    assert finds(agent, shop, "refund")
    for path, word in [("empty/inner/a.py", "heron"), ("logs/b.py", "otter"), ("blob.py", "stoat")]:
        write(shop, {path: f"{word} = 1\n"})
        assert finds(agent, shop, word), path
    write(shop, {".pgrecallignore": "blob.py"})
    assert not finds(agent, shop, "stoat")


def test_only_the_current_branch_and_worktree_are_searched(agent, shop):
    git(shop, "switch", "--create", "feature")
    commit(shop, {"shop/feature.py": "heron = 1\n"})
    assert finds(agent, shop, "heron")
    git(shop, "switch", "main")
    assert not finds(agent, shop, "heron")

    worktree = shop / ".worktrees/feature"
    git(shop, "worktree", "add", str(worktree), "feature")
    reply = agent.ask("search_code", query="heron", project="shop", cwd=worktree / "shop")
    assert reply.startswith(f"[shop, {worktree}]") and "shop/feature.py:1" in reply
    assert not finds(agent, shop, "heron")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_warm_search_starts_no_child(agent, product, shop):
    write(shop, {".gitignore": "build/", "build/out.txt": ""})
    finds(agent, shop, "refund")
    status = Path(f"/proc/{state_of(product)['pid']}/stat")

    def children_have_worked():
        """A child that has ended leaves its page faults with its parent, however short it was."""
        wait_for_background_work(product)
        before = status.read_text().split()[10]
        for number in range(5):
            write(shop, {f"build/{number}.txt": "ignored"})
            assert finds(agent, shop, "refund")
        return status.read_text().split()[10] != before

    eventually(lambda: not children_have_worked())


def test_a_removed_project_is_indexed_again(agent, product, shop):
    assert finds(agent, shop, "refund")
    product.run("remove", "shop")
    assert finds(agent, shop, "refund")


def test_a_failed_refresh_is_admitted_beside_the_old_hits(agent, shop):
    assert finds(agent, shop, "refund")
    write(shop, {".git/index": "damaged", "new.py": "heron = 1\n"})
    reply = eventually(lambda: agent.once("search_code", query="refund", cwd=shop), lambda text: "git can't" in text)
    assert "The latest edits may be missing" in reply and "shop/billing.py:" in reply
    (shop / ".git/index").unlink()
    assert finds(agent, shop, "heron")


def test_the_server_outlives_a_database_restart(agent, product, shop):
    assert finds(agent, shop, "refund")
    wait_for_background_work(product)
    product.run("db", "stop")
    assert finds(agent, shop, "refund")


def test_every_reply_names_a_file_that_changed_while_the_index_cannot_follow(agent, shop):
    assert finds(agent, shop, "refund")
    write(shop, {".git/index": "damaged"})
    (shop / "shop/billing.py").unlink()
    for tool, arguments in {
        "search_code": {"query": "refund"},
        "find_symbol": {"name": "refund_payment"},
        "get_file_summary": {"file_path": "shop/billing.py"},
        "get_codebase_map": {},
    }.items():
        assert "Changed on disk since it was indexed: shop/billing.py." in agent.once(tool, cwd=shop, **arguments), tool


def test_an_outline_is_never_taken_from_a_recent_check_of_a_large_checkout(agent, shop):
    write(shop, {f"many/{number}.py": "" for number in range(1001)})
    for word in ("walrus", "badger", "heron"):
        assert finds(agent, shop, "refund") and finds(agent, shop, "refund")
        write(shop, {"many/0.py": f"{word} = 1\n"})
        assert word in agent.ask("get_file_summary", file_path="many/0.py", cwd=shop)


def test_a_new_file_in_a_large_checkout_is_found_by_the_very_next_search(agent, shop):
    write(shop, {f"many/{number}.py": "" for number in range(1001)})
    for word in ("walrus", "badger", "heron"):
        assert finds(agent, shop, "refund") and finds(agent, shop, "refund")
        write(shop, {f"many/{word}.py": f"{word} = 1\n"})
        reply = agent.once("search_code", query=word, cwd=shop)
        assert f"many/{word}.py:1" in reply or "may be missing" in reply


def test_a_change_in_what_git_lists_is_seen(agent, shop, tmp_path):
    rules = write(tmp_path, {"rules": "secret.py\n"}) / "rules"
    git(shop, "config", "core.excludesFile", str(rules))
    write(shop, {".gitignore": "build/", "build/a.py": "heron = 1\n", "secret.py": "otter = 1\n"})
    inner = commit(shop / "inner", {".gitignore": "out/", "b.py": ""})
    write(inner, {"out/c.py": "stoat = 1\n"})
    for word, change in {
        "heron": lambda: git(shop, "add", "--force", "build/a.py"),
        "otter": lambda: rules.write_text(""),
        "stoat": lambda: git(inner, "add", "--force", "out/c.py"),
    }.items():
        assert not any(finds(agent, shop, word) for _ in range(3)), word
        change()
        assert finds(agent, shop, word), word
    write(shop, {".git/info/exclude": "secret.py"})
    assert not finds(agent, shop, "otter")


def test_a_new_file_is_seen_among_more_bare_folders_than_are_watched(agent, shop):
    for number in range(2100):
        (shop / f"bare/{number // 50}/{number}").mkdir(parents=True)
    for number in (0, 999, 2099):
        assert finds(agent, shop, "refund") and finds(agent, shop, "refund")
        write(shop, {f"bare/{number // 50}/{number}/a.py": f"heron{number}x = 1\n"})
        assert f"/{number}/a.py" in agent.ask("search_code", query=f"heron{number}x", cwd=shop)


def test_a_search_of_all_projects_sees_each_as_it_is_now(agent, shop, tmp_path):
    bank = commit(tmp_path / "bank", {"fees.py": "fee = 1\n"})
    assert finds(agent, shop, "refund") and finds(agent, bank, "fee")
    commit(bank, {"loans.py": "heron = 1\n"})
    assert "[bank] loans.py:1" in agent.ask("search_code", query="heron", project="*", cwd=shop)


def test_no_listing_outlives_its_command(cli, shop, tmp_path):
    app, bank = cli.at(shop), commit(tmp_path / "bank", {"fees.py": "fee = 1\n"})
    app.run("index", bank)
    for project in ((), (), ("-p", "bank")):
        app.run("search", "refund", *project)
    write(shop, {"shop/new.py": "def heron(): ...\n"})
    assert app.json("symbol", "heron")["definitions"] and "new.py" in app.run("map").stdout


def test_a_deleted_repository_is_named(agent, shop):
    assert finds(agent, shop, "refund")
    shutil.rmtree(shop)
    assert (
        agent.ask("search_code", query="refund", cwd=shop)
        == f"Error: The folder {shop} does not exist. Check the path."
    )
    assert "no longer exists; this is its last index" in agent.ask("search_code", query="refund", project="shop")
