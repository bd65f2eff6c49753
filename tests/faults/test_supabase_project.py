"""Each way in which a Supabase project says no, met through the command, the hooks and a tool."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import psycopg
import pytest

from pgrecall.base.environment import acting_for
from pgrecall.db.migrations import migration_files, schema_script
from pgrecall.db.pools import Pools
from pgrecall.db.space import room_in, vector_bytes
from pgrecall.errors import DatabaseUnavailable
from tests.support.agent import serving
from tests.support.databases import vector_indexes, wait_until
from tests.support.history import History, user
from tests.support.in_process import InProcess
from tests.support.product import Product
from tests.support.repositories import commit
from tests.support.supabase import project


@pytest.fixture
def supabase(pooled):
    pooled.sql("DROP SCHEMA pgrecall CASCADE")
    with project(pooled, latency=0.002) as front:
        yield front


@pytest.fixture
def app(supabase, pooled, cli, tmp_path):
    folder = commit(tmp_path / "app", {"core.py": "def walrus():\n    return 1\n"})
    variables = {"PGRECALL_HOME": tmp_path / "home", "PGRECALL_DATABASE_URL": supabase.url}
    return InProcess(folder, cli.variables).using(**variables, PGRECALL_HOOK_SECONDS=60).without_service()


def start_notice(app):
    """Through a process, since a hook ends its own."""
    return Product(app.cwd, app.variables).run("hook", "session-start", stdin=json.dumps({"cwd": str(app.cwd)})).stdout


def test_a_rotated_password_is_tried_once_by_all_clients_together(supabase, app):
    app.run("memory", "save", "The walrus is blue.")
    supabase.password = "second-password"
    for record in (app.settings.data_dir / "logins").glob("*.accepted"):
        record.unlink()  # as if some seconds had passed

    def attempt(_):
        with acting_for(app.environ), pytest.raises(DatabaseUnavailable):
            app.connect()

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(attempt, range(12)))
    with serving(Product(app.cwd, app.variables).using(PGRECALL_WATCH="true")) as agent:
        said = [app.error("list"), app.error("hooks", "run"), start_notice(app), agent.ask("list_projects")]
    for line in said:
        assert "password authentication failed" in line and "Correct the password in PGRECALL_DATABASE_URL" in line
        assert "first-password" not in line and len(line.splitlines()) == 1
    assert supabase.failed_logins == 1
    assert (
        "walrus" in app.using(PGRECALL_DATABASE_URL=supabase.url_with("second-password")).run("memory", "list").stdout
    )


def test_doctor_tries_a_refused_password_again_but_not_without_end(supabase, app):
    supabase.password = "second-password"
    app.error("list")
    supabase.password = "first-password"
    app.error("list")
    app.run("doctor")
    assert app.json("list")["projects"] == []
    supabase.password = "second-password"
    for _ in range(4):
        assert "Correct the password" in app.run("doctor", status=1).stdout
    assert supabase.failed_logins == 3


def test_a_refusal_does_not_outlive_a_mended_server(supabase, app, monkeypatch):
    def wait(seconds):
        later = time.time() + seconds
        monkeypatch.setattr("pgrecall.db.refusals.time", SimpleNamespace(time=lambda: later))

    supabase.password = "not-set-yet"
    for seconds, failures in ((0, 1), (290, 1), (310, 2), (320, 2)):
        wait(seconds)
        assert "five minutes" in app.error("list") and supabase.failed_logins == failures
    supabase.password = "first-password"
    wait(620)
    assert app.json("list")["projects"] == []


def test_the_first_conversation_after_init_starts_in_few_round_trips(supabase, app):
    app.run("memory", "save", "The walrus is blue.")
    app.using(PGRECALL_EMBEDDER="none").run("init", "--yes")
    with supabase.counting() as trips:
        assert "The walrus is blue." in start_notice(app)
    assert len(trips) <= 5, trips  # with the login


def test_each_other_refusal_names_its_way_out_and_passes(supabase, app, monkeypatch):
    monkeypatch.setattr("pgrecall.db.opening.ROOM_SECONDS", 0.1)
    supabase.is_paused = True
    assert "resume it in the dashboard" in app.error("list")
    supabase.is_paused, supabase.failed_logins = False, supabase.MOST_FAILURES
    assert "blocked this address for two minutes" in app.error("list")
    supabase.failed_logins = 0
    with ExitStack() as others:
        for _ in range(supabase.MOST_CLIENTS):
            others.enter_context(psycopg.connect(supabase.url))
        assert "port 6543" in app.error("list")
    assert "[YOUR-PASSWORD]" in app.using(PGRECALL_DATABASE_URL=supabase.url_with("[YOUR-PASSWORD]")).error("list")
    assert supabase.failed_logins == 0 and app.json("list")["projects"] == []


def test_a_password_goes_to_supabase_only_over_tls_unless_the_url_says_otherwise(supabase, app):
    # With hostaddr, the name is never looked up.
    url = f"postgresql://postgres:first-password@x.pooler.supabase.com:{supabase.port}/postgres?hostaddr=127.0.0.1"
    assert "SSL was required" in app.using(PGRECALL_DATABASE_URL=url).error("list")
    assert app.using(PGRECALL_DATABASE_URL=f"{url}&sslmode=disable").json("list")["projects"] == []


def test_a_full_project_is_still_read_and_remove_gives_its_space_back(supabase, app, mistral, tmp_path):
    files = {f"m{number}.py": f"value_{number} = {number}\n" for number in range(150)}
    large = app.at(commit(tmp_path / "large", files)).using(**mistral.environ)
    mistral.is_dense = True
    app.run("index")
    large.run("index")
    size = "SELECT pg_total_relation_size('pgrecall.vectors')"
    assert app.sql(size)[0][0] > 500_000
    supabase.set_full(True)

    (app.cwd / "core.py").write_text("def walrus():\n    return 2\n")
    found = app.json("search", "walrus")
    assert found["hits"] and "Supabase" in " ".join(found["notes"])
    for line in (app.error("memory", "save", "The walrus is blue."), app.error("index"), app.error("hooks", "run")):
        assert "500 MB" in line and "pgrecall remove" in line
    assert "no context" not in start_notice(app)
    assert "pgrecall remove" in app.run("doctor").stdout
    app.run("remove", "large")
    assert app.sql(size)[0][0] < 100_000

    supabase.set_full(False)
    assert app.json("index")["changed"] == 1


def test_remove_upgrades_a_full_project_that_an_earlier_release_left(supabase, app):
    with psycopg.connect(supabase.url, autocommit=True) as connection:
        connection.execute(schema_script([version for version in migration_files() if version <= 7]))
        connection.execute("INSERT INTO pgrecall.projects (name) VALUES ('old')")
    supabase.set_full(True)
    assert "pgrecall remove" in app.error("list")
    app.run("remove", "old")
    assert app.json("list")["projects"] == []


def test_vectors_that_would_fill_the_free_plan_are_not_paid_for(app, mistral, monkeypatch):
    app = app.using(**mistral.environ).at(commit(app.cwd, {f"m{n}.py": f"value_{n} = {n}\n" for n in range(300)}))
    app.using(PGRECALL_EMBEDDER="none").run("index")
    with app.connect() as db:
        used = room_in(db, app.settings).used
    monkeypatch.setattr("pgrecall.db.space.FREE_PLAN", used + 1_000_000)
    for flags in ([], ["--background"]):
        line = app.error("index", *flags)
        assert "free plan turns read-only" in line and "PGRECALL_DATABASE_LIMIT" in line and not mistral.requests
    assert "Nothing was embedded" in app.run("hooks", "run").stderr and app.paths("walrus") == ["core.py"]

    mistral.is_dense = True
    tables = "SELECT pg_total_relation_size('pgrecall.vectors') + pg_total_relation_size('pgrecall.window_vectors')"
    assert app.using(PGRECALL_DATABASE_LIMIT="8GB").json("index")["embedded"] == 301
    assert app.sql(tables)[0][0] == pytest.approx(301 * vector_bytes(1_536), rel=0.15)
    monkeypatch.setattr("pgrecall.db.space.ALWAYS_EXACT", 300)
    monkeypatch.setattr("pgrecall.db.space.FREE_PLAN", 500_000_000)
    for limit, indexes in (("", 0), ("8GB", 1)):
        app.using(PGRECALL_DATABASE_LIMIT=limit).run("index")
        assert len(vector_indexes(app)) == indexes
    assert "500MB or 8GB" in app.using(PGRECALL_DATABASE_LIMIT="plenty").error("index")


def test_a_first_index_that_would_fill_the_free_plan_stores_nothing(app, monkeypatch):
    def leave(free):
        with app.connect() as db:
            monkeypatch.setattr("pgrecall.db.space.FREE_PLAN", room_in(db, app.settings).used + free)

    commit(app.cwd, {f"m{n}.py": "".join(f"value_{n}_{i} = {i}\n" for i in range(300)) for n in range(50)})
    (app.cwd / "logo.py").write_bytes(bytes(1_000_000))
    leave(600_000)
    for command in (["index"], ["search", "walrus"]):
        line = app.error(*command)
        assert "51 files" in line and "free plan turns read-only" in line and not app.count("contents")
    leave(1_500_000)  # which would not hold the file that is skipped
    assert app.json("index")["files"] == 51
    leave(1_000)
    for file in app.cwd.glob("*.py"):
        file.touch()
    assert app.json("index")["parsed"] == 0


def test_transcripts_stop_short_of_the_quota_and_go_on_when_there_is_room(app, home, monkeypatch):
    app, history = app.using(PGRECALL_REMOTE_TRANSCRIPTS="true"), History(home)
    history.claude("short", user("The walrus is blue."))
    app.run("sessions", "sync")
    history.claude("long", user("walrus and seal " * 30_000))
    with app.connect() as db:
        monkeypatch.setattr("pgrecall.db.space.FREE_PLAN", room_in(db, app.settings).used + 1_000_000)
    assert "free plan turns read-only" in app.error("sessions", "sync")
    found = app.json("sessions", "search", "walrus")
    assert [hit["session_id"] for hit in found["hits"]] == ["short"] and "The sync stopped" in found["notes"][0]
    assert app.using(PGRECALL_DATABASE_LIMIT="8GB").json("sessions", "sync")["sessions"] == 1


def test_an_env_file_is_taken_before_or_after_any_command(app, supabase, tmp_path):
    (file := tmp_path / "settings").write_text(f"PGRECALL_DATABASE_URL={supabase.url}\n")
    app = app.using(PGRECALL_DATABASE_URL="")
    app.run("index", "--env-file", file)
    for words in (["db", "status", f"--env-file={file}"], ["db", "--env-file", file, "status"]):
        assert app.json(*words)["embedded"] is False
    assert app.json("--env-file", file, "list")["projects"][0]["files"] == 1
    unexpanded = app.using(HOME=tmp_path)  # as in a client's list of arguments, which no shell sees
    assert unexpanded.json("db", "status", "--env-file=~/settings")["embedded"] is False
    assert "one value" in app.run("--env-file", file, "list", "--env-file", "other", status=2).stderr


def test_twenty_busy_pools_share_fifteen_places_and_leave_them_when_idle(supabase, app):
    """As twenty open agents have them with the service off."""
    app.run("list")
    settings, pools = app.settings, [Pools(size=2, idle_seconds=0.2) for _ in range(20)]

    def ask(own):
        with acting_for(app.environ), own.connect(settings) as db:
            return db.execute("SELECT 1 FROM pg_sleep(0.05)")

    with ThreadPoolExecutor(80) as threads:
        assert list(threads.map(ask, pools * 4)) == [[(1,)]] * 80
    wait_until(lambda: not supabase.clients)
    for own in pools:
        own.close()


def test_a_pool_gives_up_all_its_connections_but_one_soon_after_a_burst(supabase, app, monkeypatch):
    monkeypatch.setattr("pgrecall.db.pools.SPARE_SECONDS", 0.6)
    with acting_for(app.environ), closing(Pools(size=3, idle_seconds=600)) as pools:
        with pools.connect(app.settings), pools.connect(app.settings), pools.connect(app.settings):
            assert supabase.clients == 3
        wait_until(lambda: supabase.clients == 1)
        time.sleep(1.5)
        with supabase.counting() as trips, pools.connect(app.settings):
            assert (supabase.clients, supabase.connections, trips) == (1, 3, [])
