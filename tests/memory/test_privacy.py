"""What describes a person, and what has been forgotten, on a database that a team shares."""

import psycopg
import pytest

from tests.support.databases import another_database, member, readable_by
from tests.support.notes import write
from tests.support.repositories import commit

pytestmark = pytest.mark.own_server

FOLDER = {
    "MEMORY.md": "- [Role](role.md) — wears tinted lenses\n",
    "role.md": "---\nname: Role\ntype: user\n---\nIs colourblind, and avoids a heatmap.",
    "commits.md": "---\nmetadata:\n  type: Feedback\n---\nReviews `refund_order` on a phone.",
    "layout.md": "---\ntype: project\n---\nThe gateway fronts three workers.",
}
PERSONAL = ["tint", "colourblind", "heatmap", "phone"]


def leaked(person, words=PERSONAL):
    text = readable_by(person).lower()
    return [word for word in words if word in text]


def texts(person, *command):
    return sorted(memory["content"] for memory in person.json("memory", *(command or ["list"]))["memories"])


def id_of(person, word):
    return person.json("memory", "search", word)["memories"][0]["id"]


@pytest.fixture
def shop(cli, tmp_path):
    return commit(tmp_path / "shop", {"billing.py": "def refund_order():\n    return 1\n"})


@pytest.fixture
def alice(cli, shop, tmp_path):
    alice = member(cli, "alice").at(shop)
    alice.run("memory", "import", write(tmp_path / "memory", FOLDER), "-p", "shop")
    return alice


@pytest.fixture
def bob(cli, shop, alice):
    return member(cli, "bob").at(shop).using(PGRECALL_HOME=alice.variables["PGRECALL_HOME"])


def test_personal_files_serve_their_owner_in_that_project_alone(cli, alice, bob, mistral):
    embedding = alice.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16, PGRECALL_REMOTE_MEMORY_VECTORS=True)
    embedding.run("index")
    assert "[preference, private" in embedding.run("memory", "search", "heatmap").stdout
    assert (alice.count("memory_vectors"), bob.count("memory_vectors")) == (3, 1)
    alice.run("memory", "save", "Elsewhere", "-p", "other")
    assert "colourblind" in alice.run("context").stdout and texts(alice, "list", "-p", "other") == ["Elsewhere"]
    assert (alice.json("audit")["total"], bob.json("audit")["total"]) == (3, 1)

    assert alice.json("memory", "save", "Reviews `refund_order` on a phone.")["outcome"] == "strengthened"
    alice.run("memory", "save", "Now reviews on a tablet, not a phone.", "--supersedes", id_of(alice, "phone"))
    alice.run("memory", "save", "Role: Is colourblind, and avoids a heatmap too.", "--supersedes", id_of(alice, "role"))
    alice.run("reflect", "--tier", "local", "--apply")
    role = id_of(alice, "heatmap")
    for flag in ("--global", "--no-global"):
        alice.run("memory", "edit", role, flag)
    assert (leaked(alice), leaked(bob), leaked(member(cli, "viewer", "reader"))) == (PERSONAL, [], [])
    assert texts(bob) == texts(cli, "list", "-p", "shop") == ["The gateway fronts three workers."]

    shared = "(SELECT min(id) FROM pgrecall.memory_scopes WHERE owner IS NULL)"
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        alice.sql(f"UPDATE pgrecall.memories SET scope_id = {shared}, document = document + 100 WHERE private")
    alice.run("memory", "edit", role, "--no-private")
    assert len(texts(bob, "search", "heatmap")) == 1


def test_a_forgotten_memory_is_left_to_its_author_and_whoever_forgot_it(cli, alice, bob):
    words = ["intern", "ledger", "abacus"]
    slip = alice.json("memory", "save", "The intern dropped the abacus.", "-c", "gotcha")["id"]
    alice.run("memory", "edit", slip, "The intern broke the ledger twice.")
    carol = member(cli, "carol")
    carol.run("reflect", "shop", "--tier", "local", "--apply")
    assert leaked(carol, words) == words
    bob.run("memory", "forget", slip, "--reason", "unkind to the intern")
    assert (leaked(carol, words), leaked(member(cli, "viewer", "reader"), words)) == ([], [])
    assert carol.json("context", "-p", "shop")["summary"] == "The gateway fronts three workers."
    carol.sql("UPDATE pgrecall.memories SET forgotten_by = current_user")
    assert "No memory has" in carol.error("memory", "restore", slip)
    assert texts(alice, "list", "--state", "forgotten") == texts(bob, "list", "--state", "forgotten") != []
    alice.run("memory", "restore", slip)
    assert texts(carol, "search", "ledger", "-p", "shop") == ["The intern broke the ledger twice."]


def test_a_reworded_summary_loses_only_the_sentences_that_came_from_a_withdrawn_memory(cli, alice):
    habit = alice.json("memory", "save", "I take my insulin before every standup meeting")["id"]
    kept = "Three workers sit behind v1.2 of a gateway!\nEach meeting is short."
    summary = f"Standups wait for Alice's insulin. {kept} 日本語。"
    cli.sql("UPDATE pgrecall.memory_scopes SET summary = %s WHERE owner IS NULL", summary)
    alice.run("memory", "edit", habit, "--private")
    assert cli.sql("SELECT summary FROM pgrecall.memory_scopes WHERE owner IS NULL") == [(f"{kept} 日本語。",)]


def test_nobody_takes_a_teammates_memory_from_the_team(alice, bob):
    layout, before = id_of(bob, "gateway"), alice.run("memory", "export").stdout
    for flag in ("--global", "--private"):
        assert "saved by alice" in bob.error("memory", "edit", layout, "The gateway is gone", flag)
    assert "saved by alice" in bob.error("memory", "save", "There is no gateway", "--global", "--supersedes", layout)
    assert alice.run("memory", "export").stdout == before and texts(bob, "search", "gone") == []
    alice.run("memory", "edit", layout, "--global")
    assert leaked(bob, ["gateway"]) == []


def test_a_merge_of_projects_takes_along_what_the_merger_cannot_see(alice, bob, tmp_path):
    other = write(tmp_path / "other", {"MEMORY.md": "", "tea.md": "---\ntype: user\n---\nDrinks rooibos."})
    alice.run("memory", "import", other, "-p", "store")
    alice.run("memory", "forget", layout := id_of(alice, "gateway"))
    bob.run("project", "merge", "shop", "store")
    assert leaked(bob, [*PERSONAL, "gateway"]) == [] and bob.sql("SELECT name FROM pgrecall.projects") == [("store",)]
    assert alice.json("memory", "restore", layout)["project"] == "store"
    for word in ("rooibos", "heatmap", "phone", "gateway"):
        (found,) = texts(alice, "search", word, "-p", "store")
        assert word in found


@pytest.mark.parametrize("name", ["mine.jsonl", "mine.md"])
def test_an_export_keeps_what_is_private_private(cli, alice, bob, tmp_path, name):
    assert not any(word in bob.run("memory", "export").stdout for word in PERSONAL)
    alice.run("memory", "export", file := tmp_path / name)
    cli.sql("DROP SCHEMA pgrecall CASCADE")
    carol, bob = member(cli, "carol"), member(cli, "bob")
    assert carol.json("memory", "import", file)["imported"] == 3
    assert (leaked(carol), leaked(bob)) == (PERSONAL, [])


def test_a_backup_keeps_what_is_private_and_follows_a_renamed_role(cli, alice, bob, tmp_path):
    alice.run("memory", "forget", id_of(alice, "gateway"))
    words = [*PERSONAL, "gateway"]
    bob.run("db", "backup", tmp_path / "bob.zip")
    with another_database(cli, "copy", "tenant") as copy:
        copy.run("db", "restore", tmp_path / "bob.zip")
        assert leaked(copy, words) == []
    cli.run("db", "backup", tmp_path / "all.zip")
    carol = member(cli, "carol")
    cli.run("db", "restore", tmp_path / "all.zip", "--replace", "--owner", "alice=carol")
    assert (leaked(carol, words), leaked(alice, words), leaked(bob, words)) == (words, [], [])
