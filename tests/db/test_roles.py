"""A team on one database: CI, two members and a read-only role, each on a machine of their own."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from pgrecall.db.migrations import schema_steps
from tests.support.agent import eventually, serving
from tests.support.databases import build_vector_indexes, every_row, member, readable_by, vector_indexes, wait_until
from tests.support.product import Product
from tests.support.records import FILES, fill
from tests.support.repositories import commit, git, write

REMOTE = "https://example.invalid/team/app.git"
# What a tool needs besides the project. One that is not listed needs nothing.
ARGUMENTS = {
    "memory_score": {"content": "The walrus eats at noon"},
    "search_code": {"query": "walrus"},
    "find_symbol": {"name": "feed"},
    "get_file_summary": {"file_path": "zoo.py"},
    "memory_search": {"query": "walrus"},
    "search_sessions": {"query": "tusks"},
    "recall": {"target": "zoo.py"},
    "get_session": {"session_id": "alice-chat"},
}


@pytest.fixture
def clone(tmp_path):
    origin = commit(tmp_path / "origin", FILES)

    def make(name):
        git(origin, "clone", origin, tmp_path / name)
        git(tmp_path / name, "remote", "set-url", "origin", REMOTE)
        return tmp_path / name

    return make


@pytest.fixture
def alice(cli, mistral, clone):
    return fill(member(cli, "alice"), mistral, clone("alice"))


@pytest.fixture
def viewer(cli, alice):
    """With no clone."""
    own = member(cli, "viewer", "reader").variables
    return alice.at(cli.cwd).using(**{name: own[name] for name in ("PGRECALL_HOME", "PGRECALL_DATABASE_URL")})


def test_after_ci_a_first_index_pays_only_for_what_differs(cli, mistral, clone):
    ci = member(cli, "ci").using(**mistral.environ).at(clone("runner"))
    git(ci.cwd, "switch", "--detach")  # as CI services check out
    assert ci.json("index")["parsed"] == len(FILES)
    assert member(cli, "viewer", "reader").paths("walrus", "-p", "app") == ["zoo.py"]

    bob = member(cli, "bob").using(**mistral.environ).at(write(clone("bob"), {"draft.py": "bison = 1\n"}))
    report = bob.json("index")
    assert [report[key] for key in ("project", "files", "parsed", "embedded", "pending")] == ["app", 3, 1, 1, 0]
    assert mistral.inputs[len(FILES) :] == ["draft.py\nbison = 1"]


def test_ci_runners_with_one_identity_leave_one_checkout(cli, clone, tmp_path):
    for number in range(2):
        commit(tmp_path / "origin", {"version.py": f"heron = {number}\n"})
        home = write(tmp_path / f"home{number}", {"machine-id": "ci\n"})
        member(cli, "ci").using(PGRECALL_HOME=home).at(clone("runner")).run("index")
        shutil.rmtree(tmp_path / "runner")
    assert cli.sql("SELECT machine FROM pgrecall.checkouts ORDER BY 1") == [("ci",), (None,)]
    assert cli.json("search", "heron", "-p", "app")["hits"][0]["text"] == "heron = 1"


def test_the_manuals_script_partitions_the_vectors(cli, alice, viewer, tmp_path):
    before = every_row(cli)["vectors"]
    build_vector_indexes(cli)
    cli.sql((Path(__file__).parents[2] / "docs" / "partition-vectors.sql").read_text())
    assert every_row(cli)["vectors"] == before and len(vector_indexes(cli)) > 16
    write(alice.cwd, {"alpaca.py": "def alpaca(): pass\n"})
    assert alice.json("index")["embedded"] == 1
    assert (alice.count("vectors"), viewer.count("vectors"), viewer.count("code_chunks")) == (3, 2, 2)
    assert viewer.json("search", "walrus", "-p", "app")["notes"] == []
    assert cli.json("db", "backup", tmp_path / "backup")["tables"]["vectors"] == 3
    cli.run("remove", "app")
    cli.run("db", "restore", tmp_path / "backup", "--replace")
    assert alice.count("vectors") == 3


def test_nothing_private_is_in_any_row_that_another_role_can_read(cli, alice, viewer, mistral, clone):
    write(alice.cwd, {"alpaca.py": "def alpaca(): pass\n"})
    alice.run("index")
    bob = fill(member(cli, "bob"), mistral, clone("bob"))
    secrets = ("alpaca", "alice likes", "alice asked", "alice-chat", str(alice.cwd))

    def readable(person):
        text = readable_by(person)
        return [secret for secret in secrets if secret in text]

    assert (readable(alice), readable(bob), readable(viewer)) == ([*secrets], [], [])
    (shared,) = [memory for memory in bob.json("memory", "list")["memories"] if "noon" in memory["content"]]
    assert shared["author"] == "alice"


def test_the_vector_scan_answers_only_for_a_checkout_that_the_role_may_see(cli, alice, viewer):
    write(alice.cwd, {"alpaca.py": "def alpaca(): pass\n"})
    alice.run("index")
    checkouts = cli.sql("SELECT project_id, id, embedded_model_id FROM pgrecall.checkouts ORDER BY published")
    scan = "SELECT path FROM pgrecall.scanned_windows(%s, %s, %s, %s, 10) ORDER BY 1"

    def found(person):
        return [[path for (path,) in person.sql(scan, *checkout, str([1] * 16))] for checkout in checkouts]

    assert (found(alice), found(viewer)) == ([["alpaca.py", *FILES], [*FILES]], [[], [*FILES]])


def test_a_member_cannot_change_what_is_private_to_another(cli, alice):
    bob = member(cli, "bob")
    before = every_row(alice)
    owned = """
        SELECT table_name::text FROM information_schema.columns
        WHERE table_schema = 'pgrecall' AND column_name = 'owner'
        INTERSECT SELECT tablename::text FROM pg_tables
    """
    for (table,) in cli.sql(owned):
        private = "owner = 'alice'" + {"checkouts": " AND NOT published"}.get(table, "")
        bob.sql(f"UPDATE pgrecall.{table} SET owner = 'bob' WHERE {private}")
        bob.sql(f"DELETE FROM pgrecall.{table} WHERE {private}")
    assert every_row(alice) == before
    for statement in ("INSERT INTO pgrecall.histories VALUES ('carol')", "SELECT pgrecall.grant_access('bob', 'none')"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            bob.sql(statement)


def test_every_reading_command_works_for_a_read_only_role(cli, alice, viewer, clone, tmp_path):
    memory = next(m["id"] for m in alice.json("memory", "list")["memories"] if "noon" in m["content"])
    before = every_row(cli)
    in_project = {
        ("search", "walrus"): "zoo.py",
        ("symbol", "feed"): "zoo.py",
        ("summary", "zoo.py"): "Feeds the walrus",
        ("map",): "zoo.py",
        ("context",): "eats at noon",
        ("memory", "search", "walrus"): "eats at noon",
        ("memory", "list"): "eats at noon",
        ("task", "list"): "Buy fish",
        ("decision", "list"): "Herring",
    }
    in_a_clone = viewer.at(clone("viewer"))
    for command, expected in in_project.items():
        assert expected in viewer.run(*command, "-p", "app").stdout
        assert expected in in_a_clone.run(*command).stdout
    for command, expected in {
        ("list",): "app",
        ("memory", "history", memory): "eats at noon",
        ("memory", "stats"): "app",
        ("db", "status"): "access: reader",
        ("db", "backup", tmp_path / "backup"): "Saved",
    }.items():
        assert expected in in_a_clone.run(*command).stdout
    hook = Product(in_a_clone.cwd, viewer.variables)
    eventually(lambda: hook.run("hook", "session-start").stdout, lambda text: "eats at noon" in text)
    for command in (("list",), ("search", "tusks"), ("agents",)):
        result = viewer.run("sessions", *command)
        assert "alice asked" not in result.stdout and "refused" not in result.stderr
    assert every_row(cli) == before


def test_every_reading_tool_works_for_a_read_only_role(cli, viewer, clone):
    before = every_row(cli)
    with serving(Product(clone("viewer"), viewer.variables)) as agent:
        reading = [tool.name for tool in agent.tools() if tool.annotations and tool.annotations.read_only_hint]
        replies = {name: agent.ask(name, **ARGUMENTS.get(name, {})) for name in reading}
        assert "read-only" in agent.once("memory_save", content="The logo is blue")
    assert "alice-chat" in replies.pop("get_session")  # as one that it doesn't know
    assert {name: reply for name, reply in replies.items() if "Error" in reply or "refused" in reply} == {}
    assert "zoo.py" in replies["search_code"] and "eats at noon" in replies["project_context"]
    assert every_row(cli) == before


def test_a_read_only_role_can_write_nothing(cli, viewer, clone):
    before = every_row(cli)
    for command in (("index",), ("remove", "app"), ("memory", "save", "The logo is blue"), ("task", "add", "Paint")):
        assert "read-only" in viewer.at(clone(command[0])).error(*command)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        viewer.sql("SELECT pgrecall.collect_garbage(1, NULL)")
    assert every_row(cli) == before


def test_access_is_listed_changed_and_withdrawn(cli):
    bob = member(cli, "bob")
    for level, listed in (("reader", [("bob", "reader")]), ("member", [("bob", "member")]), ("none", [])):
        cli.sql("SELECT pgrecall.grant_access('bob', %s)", level)
        cli.sql(cli.run("db", "schema").stdout)
        assert cli.sql("SELECT * FROM pgrecall.access") == listed
    assert "pgrecall.grant_access('bob', 'member')" in bob.error("list")
    for role, level in (("bob", "admin"), ("anon", "reader"), ("postgres", "none")):
        with pytest.raises(psycopg.errors.RaiseException):
            cli.sql("SELECT pgrecall.grant_access(%s, %s)", role, level)


@pytest.mark.parametrize("level", ["member", "none"])
def test_a_change_of_access_waits_for_a_migration_and_covers_what_that_adds(cli, level):
    member(cli, "bob", "reader")
    with ThreadPoolExecutor(1) as thread, cli.connect() as migrator, cli.connect() as owner:
        with migrator.transaction():
            migrator.rows("database.lock_schema")
            migrator.execute("CREATE TABLE pgrecall.added ()")
            change = thread.submit(owner.execute, f"SELECT pgrecall.grant_access('bob', '{level}')")
            wait_until(lambda: change.done() or cli.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            migrator.execute(schema_steps())
        change.result()
    rights = "SELECT has_table_privilege('bob', 'pgrecall.added', kind) FROM unnest('{SELECT,INSERT}'::text[]) kind"
    assert cli.sql(rights) == [(level == "member",)] * 2
