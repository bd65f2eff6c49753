import json
import random
import stat
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from pgrecall.base.progress import Progress
from pgrecall.db.backup import archive, restoring, saving
from pgrecall.db.migrations import schema_script
from pgrecall.errors import InputError
from tests.support.databases import (
    another_database,
    every_row,
    member,
    schema_dump,
    url_of,
    vector_indexes,
    wait_until,
)
from tests.support.product import BIN
from tests.support.records import fill, indexed
from tests.support.repositories import commit, write
from tests.support.service import wait_for_background_work

own_server = pytest.mark.own_server
with_every_record = pytest.mark.parametrize("app", [fill], indirect=True)


@pytest.fixture
def app(cli, mistral, tmp_path, request):
    return getattr(request, "param", indexed)(cli, mistral, tmp_path / "app")


@pytest.fixture
def file(app, tmp_path):
    app.run("db", "backup", tmp_path / "my backup")
    return tmp_path / "my backup"


def rewritten(file, change):
    """A copy that is a sound archive, with other members."""
    with zipfile.ZipFile(file) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(file.with_name("changed"), "w") as copy:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            copy.writestr(name, content)
    return file.with_name("changed")


@own_server
@with_every_record
def test_everything_moves_to_a_pooler_then_to_another_role_and_back(app, file, pooled, tmp_path):
    app.sql("SELECT pgrecall.create_memory_vector_index(id) FROM pgrecall.models")  # as many memories would have
    app.run("db", "backup", file, "--replace")
    rows, indexes, hits = every_row(app), vector_indexes(app), app.json("search", "walrus")["hits"]
    assert len(indexes) >= 2 and stat.S_IMODE(file.stat().st_mode) == 0o600
    with another_database(app, "hosted", owner="tenant") as hosted:
        supabase = app.using(PGRECALL_DATABASE_URL=url_of(pooled))
        for target in (supabase, hosted, app):
            report = target.json("db", "restore", file, "--replace")
            assert report["complete"] and report["tables"]["windows"] == 2
            assert (every_row(target), vector_indexes(target)) == (rows, indexes)
            assert target.json("search", "walrus")["hits"] == hits
            assert "postgres likes tabs" in target.run("memory", "search", "tabs").stdout
            assert "postgres asked" in target.run("sessions", "search", "tusks").stdout
            rows = every_row(target)
            target.run("db", "backup", file, "--replace")
    assert report["owners"] == {"tenant": "postgres"}


def test_numbers_that_were_handed_out_are_not_used_again(app, file, tmp_path):
    app.sql("INSERT INTO pgrecall.projects (name) VALUES ('gone')")
    ((gone,),) = app.sql("DELETE FROM pgrecall.projects WHERE name = 'gone' RETURNING id")
    app.run("db", "backup", file, "--replace")
    app.run("db", "restore", file, "--replace")
    assert app.json("index", write(tmp_path / "new", {"new.py": "pigeon = 1\n"}))["embedded"] == 1
    assert app.sql("SELECT id FROM pgrecall.projects WHERE name = 'new'") == [(gone + 1,)]


def test_data_is_replaced_only_when_told_to_and_then_can_be_brought_back(app, file, cli):
    alice = member(cli, "alice")
    saved = every_row(app)
    commit(app.cwd, {"later.py": "heron = 1\n"})
    app.run("index")
    later = every_row(app)
    assert "--replace" in app.error("db", "restore", file) and every_row(app) == later
    undo = app.json("db", "restore", file, "--replace")["undo"]
    assert every_row(app) == saved
    app.run("db", "restore", undo, "--replace")
    assert every_row(app) == later and alice.paths("heron", "-p", "app")[0] == "later.py"


def test_a_running_process_forgets_what_it_knew_before_a_restore(app, file):
    for name in ("first.py", "second.py"):
        write(app.cwd, {name: "heron = 1\n"})
        assert app.using(PGRECALL_EMBEDDER="none").paths("heron") == [name]
        (app.cwd / name).unlink()
        app.run("db", "restore", file, "--replace")


def test_a_file_is_overwritten_only_when_told_to(app, file, tmp_path):
    file.write_text("precious")
    assert "--replace" in app.error("db", "backup", file) and file.read_text() == "precious"
    assert "is not a file" in app.error("db", "backup", tmp_path, "--replace")
    assert "not a folder" in app.error("db", "backup", tmp_path / "absent" / "backup")
    assert "does not exist" in app.error("db", "restore", tmp_path / "absent")
    assert "not a pgrecall backup" in app.error("db", "restore", file)


def test_any_cut_or_flipped_bit_is_refused_or_harmless(file):
    whole, chance, trial = file.read_bytes(), random.Random(1), file.with_name("trial")

    def read(content):
        trial.write_bytes(content)
        with archive.reading(trial) as backup:
            streams = []
            for table in backup.manifest.tables:
                with backup.table(table.name) as stream:
                    streams.append(stream.read())
            return backup.manifest, streams

    expected, refused = read(whole), 0
    for size in (0, len(whole) - 1, *chance.sample(range(len(whole)), 50)):
        with pytest.raises(InputError, match="cut short"):
            read(whole[:size])
    for at in chance.sample(range(len(whole)), 400):
        try:
            assert read(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]) == expected
        except InputError:
            refused += 1
    assert refused > 200


def test_a_backup_that_does_not_check_out_changes_nothing(app, file):
    def windows(manifest):
        return next(table for table in manifest["tables"] if table["name"] == "windows")

    before = every_row(app)
    for change, expected in (
        (lambda manifest, _: windows(manifest).update(checksum="1"), "does not match its checksum"),
        (lambda manifest, _: windows(manifest).update(rows=3), "2 rows of 3"),
        (lambda manifest, _: manifest["tables"].remove(windows(manifest)), "lacks the table windows"),
        (lambda _, members: members.update({"tables/windows.copy.zst": b"junk"}), "windows is damaged"),
        (lambda manifest, _: manifest["migrations"].append(9999), "schema version 9999. Upgrade"),
        (lambda manifest, _: manifest.update(format=2), "newer pgrecall"),
    ):
        assert expected in app.error("db", "restore", rewritten(file, change), "--replace")
        assert every_row(app) == before


def test_a_killed_restore_changes_nothing(app, file):
    commit(app.cwd, {"later.py": "heron = 1\n"})
    app.run("index")
    before = every_row(app)
    with app.connect() as db, db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(hashtext('pgrecall.vector_index'))")  # holds up its last step
        with subprocess.Popen([BIN / "pgrecall", "db", "restore", file, "--replace"], env=app.environ) as restorer:
            wait_until(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'advisory'"))
            restorer.kill()
    assert every_row(app) == before


def test_a_backup_is_of_one_moment(app, file):
    class Meddler(Progress):
        def advance(self, amount=1):
            if app.count("checkouts"):
                app.run("memory", "save", "The logo is blue")
                wait_for_background_work(app)
                app.run("remove", "app")

    before = every_row(app)
    with app.connect() as db:
        saving.back_up(db, file, None, Meddler())
    assert app.count("windows") == 0
    app.run("db", "restore", file, "--replace")
    assert every_row(app) == before


def test_a_write_that_is_under_way_reaches_the_undo_file(app, file, tmp_path):
    def restore():
        with app.connect() as db, archive.reading(file) as backup:
            restoring.restore(db, backup, restoring.RestoreOptions(undo=tmp_path / "undo"))

    with ThreadPoolExecutor(1) as threads, app.connect() as db:
        with db.transaction():
            db.execute("INSERT INTO pgrecall.projects (name) VALUES ('late')")
            restoring_now = threads.submit(restore)
            wait_until(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
        restoring_now.result()
    app.run("db", "restore", tmp_path / "undo", "--replace")
    assert ("late",) in app.sql("SELECT name FROM pgrecall.projects")


def test_what_depends_on_the_schema_is_not_dropped(app, file):
    app.sql("CREATE VIEW public.report AS SELECT * FROM pgrecall.code_chunks")
    assert "view report" in app.error("db", "restore", file, "--replace")
    assert app.sql("SELECT count(*) FROM public.report") == [(2,)]


@own_server
def test_a_database_that_has_lost_pgvector_is_mended(app, file):
    before = every_row(app)
    app.sql("DROP EXTENSION vector CASCADE")
    assert "db restore" in app.error("list")
    app.run("db", "restore", file, "--replace")
    assert every_row(app) == before


@own_server
def test_an_older_backup_restores_through_the_migrations(cli, tmp_path):
    with another_database(cli, "old") as old, another_database(cli, "fresh") as fresh:
        with psycopg.connect(url_of(cli, database="old"), autocommit=True) as connection:
            connection.execute(schema_script([1]))
            connection.execute("INSERT INTO pgrecall.projects (name) VALUES ('ancient')")
        assert old.json("db", "backup", tmp_path / "backup")["schema_version"] == 1
        old.run("db", "restore", tmp_path / "backup", "--replace")
        fresh.run("db", "start")
        assert schema_dump(cli, "old") == schema_dump(cli, "fresh")
        assert old.sql("SELECT name FROM pgrecall.projects") == [("ancient",)]


def test_a_members_backup_holds_what_they_see_and_says_so(cli, mistral, tmp_path):
    for role, word in (("alice", "alpaca"), ("bob", "bison")):
        person = fill(member(cli, role), mistral, tmp_path / role / "app")
        write(person.cwd, {"draft.py": f"{word} = 1\n"})
        person.run("index")
    seen = every_row(person)
    result = person.run("db", "backup", tmp_path / "bob.zip")
    assert "only what bob can see" in result.stderr
    assert "only postgres may" in person.error("db", "restore", tmp_path / "bob.zip", "--replace")

    report = cli.json("db", "restore", tmp_path / "bob.zip", "--replace")
    assert (report["complete"], report["owners"]) == (False, {}) and "only what bob can see" in report["notes"][0]
    assert every_row(person) == seen and "alpaca" not in str(every_row(cli))
    assert person.paths("bison")[0] == "draft.py"


@with_every_record
def test_owners_are_kept_unless_they_are_mapped(app, cli, mistral, tmp_path):
    fill(member(cli, "alice"), mistral, tmp_path / "hers")
    cli.run("db", "backup", file := tmp_path / "team.zip")
    owners = "SELECT DISTINCT owner FROM pgrecall.checkouts ORDER BY 1"
    assert "Closest: alice" in cli.error("db", "restore", file, "--replace", "--owner", "alise=bob")
    cli.run("db", "restore", file, "--replace", "--owner", "alice", status=2)
    assert "rows clash" in cli.error("db", "restore", file, "--replace", "--owner", "alice=postgres")
    report = cli.json("db", "restore", file, "--replace", "--owner", "alice=Ali'ce 二")
    assert cli.sql(owners) == [("Ali'ce 二",), ("postgres",)] and "lacks: Ali'ce 二" in report["notes"][1]
    assert cli.json("db", "restore", file, "--replace")["owners"] == {}
    assert cli.sql(owners) == [("alice",), ("postgres",)]


@with_every_record
def test_a_new_installation_finds_its_folders_again(app, file, tmp_path):
    reinstalled = app.using(PGRECALL_HOME=tmp_path / "new home", PGRECALL_DATABASE_URL=url_of(app))
    assert "takes over the folders" in reinstalled.run("db", "restore", file, "--replace").stderr
    report = reinstalled.json("index")
    assert (report["project"], report["changed"]) == ("app", 0)
    assert "eats at noon" in reinstalled.run("context").stdout

    colleague = reinstalled.using(PGRECALL_HOME=tmp_path / "other home")
    colleague.run("list")
    identity = (tmp_path / "other home" / "machine-id").read_text()
    assert "Another machine" in colleague.run("db", "restore", file, "--replace").stderr
    assert (tmp_path / "other home" / "machine-id").read_text() == identity
