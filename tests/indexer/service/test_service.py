"""One service answers for all of a user's commands and agents, and nothing but the time depends on it."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from pgrecall.base.environment import acting_for
from pgrecall.base.progress import SILENT
from pgrecall.db.pools import Pools
from pgrecall.errors import PgrecallError
from pgrecall.indexer.repo.parsers import ParserPool
from pgrecall.indexer.service import daemon
from pgrecall.indexer.service.address import ServiceAddress
from pgrecall.indexer.service.attending import due_poll
from pgrecall.indexer.service.client import perform_here
from pgrecall.indexer.service.protocol import Attend
from pgrecall.indexer.service.serving import POOL_SIZE, Service
from pgrecall.ops import requests
from tests.support.agent import eventually, is_alive, serving
from tests.support.databases import another_database, ensure_role, url_of, wait_until_blocked
from tests.support.embedding_server import EmbeddingServer
from tests.support.history import History, user
from tests.support.repositories import commit, write
from tests.support.service import run_telling_who_did, services, state_of, wait_for_background_work

own_server = pytest.mark.own_server
FILES = {"src/a.py": "def alpaca():\n    return 'é'\n", "src/b.py": "from src.a import alpaca\n\nalpaca()\n"}
READS = [
    ("search", "alpaca zebra"),
    ("symbol", "alpaca", "--json"),
    ("summary", "a.py"),
    ("summary", "missing.py"),
    ("map",),
    ("memory", "search", "alpaca"),
    ("context", "--json"),
    ("task", "list"),
    ("sessions", "list", "--since", "soon"),
    ("index",),
]


@pytest.fixture
def app(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", FILES))
    app.run("index")
    return app


@pytest.fixture
def apart(cli, tmp_path):
    """With a data folder, and so a service, of its own."""
    apart = cli.at(commit(tmp_path / "app", FILES))
    apart = apart.using(PGRECALL_DATABASE_URL=url_of(cli), PGRECALL_HOME=tmp_path / "home")
    apart.run("index")
    return apart


def test_it_answers_a_sync_that_has_nothing_to_read_and_leaves_any_other_to_the_command(app, home):
    app = app.using(PGRECALL_REMOTE_TRANSCRIPTS="true")
    app.run("list")
    History(home).claude("chat", user("Alpacas spit"))
    for options, said, is_left in [
        (["--dry-run"], "Would read 1 source, 1 session, 1 turn.", True),
        ([], "Synced 1 turn in 1 session.", True),
        ([], "Every session is up to date.", False),
        (["--rebuild"], "Rebuilt the index. Every session is up to date.", True),
    ]:
        assert run_telling_who_did(app, "sessions", "sync", *options) == ((0, [said], ""), is_left)


def test_it_answers_as_the_command_itself_would(app):
    app.run("memory", "save", "Alpacas spit", "--cite", "src/a.py:alpaca")
    app.run("task", "add", "Shear")
    inside = app.at(app.cwd / "src")
    for arguments in READS:
        served, by_itself = run_telling_who_did(inside, *arguments)
        assert not by_itself, arguments
        alone = inside.without_service().run(*arguments, status=served[0])
        assert served[1:] == (alone.stdout.splitlines(), alone.stderr), arguments

    write(app.cwd, {"src/a.py": "bison = 1\n"})
    assert run_telling_who_did(app, "index") == ((0, ["app: 2 files, 2 windows (1 changed)"], ""), True)


def test_it_parses_a_command_line_as_the_command_itself_would(app):
    def run(client, arguments, stdin=b""):
        command = [sys.executable, "-X", "importtime", "-m", "pgrecall.indexer", *arguments]
        result = subprocess.run(command, cwd=client.cwd, env=client.environ, input=stdin, capture_output=True)
        lines = result.stderr.decode().splitlines()
        notes = [line for line in lines if not line.startswith("import time:")]
        return (result.returncode, result.stdout, notes), any(line.endswith(" click") for line in lines)

    inside = app.at(app.cwd / "src")
    inside.run("search", "alpaca")
    for arguments, stdin, status, is_parsed_there in [
        (["search", "-", "--json"], "alpaca é".encode("utf-16"), 0, True),
        (["index", "--quiet"], b"", 0, True),
        (["summary", "missing.py"], b"", 1, True),
        (["search", "-F", "alpaca", "a.py"], b"", 2, False),
        (["search", "--help"], b"", 0, False),
    ]:
        served, has_parsed = run(inside, arguments, stdin)
        assert (served[0], has_parsed) == (status, not is_parsed_there), arguments
        assert served == run(inside.without_service(), arguments, stdin)[0]


def test_stdin_is_read_only_for_a_query_that_is_a_lone_dash(app):
    app.run("search", "alpaca")
    script = 'echo unread | { "$@" search alpaca - b >/dev/null 2>&1; cat; }; "$@" search - <&-'
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "pgrecall.indexer"]
    result = subprocess.run(command, cwd=app.cwd, env=app.environ, capture_output=True, text=True)
    assert result.stdout == "unread\nNo matches.\n" and result.stderr.startswith("The query has no words.")


def test_a_hook_that_it_answers_imports_no_request(app):
    app.run("memory", "save", "Alpacas spit when they are sheared", "--cite", "src/a.py:alpaca")
    event = json.dumps({"tool_input": {"file_path": "src/a.py"}})
    command = [sys.executable, "-X", "importtime", "-m", "pgrecall.indexer", "hook", "tool"]
    environ = {**app.environ, "PGRECALL_HOOK_SECONDS": "60"}
    result = subprocess.run(command, cwd=app.cwd, env=environ, input=event, capture_output=True, text=True)
    assert "Alpacas spit" in result.stdout and "service.wire" in result.stderr and "ops.requests" not in result.stderr


def test_parsers_that_end_under_a_job_fail_it_in_words():
    with ParserPool() as pool:
        queued = [pool.submit([]) for _ in range(50)]
    assert all(isinstance(job.exception(), PgrecallError | None) for job in queued)
    with pytest.raises(PgrecallError, match="parsers were stopped"):
        pool.symbols_of([("a = 1", "python", "")])


def test_status_and_doctor_show_it(app):
    pid = app.json("status")["service"]["pid"]
    assert pid in [process.pid for process in services(app)]
    assert f"Service: running as process {pid} " in app.run("status").stdout
    assert "Service: off" in app.without_service().run("status").stdout
    doctor = subprocess.run([sys.executable, "-m", "pgrecall.indexer", "doctor"], env=app.environ, capture_output=True)
    assert f"service: running as process {pid} " in doctor.stdout.decode()


@own_server
@pytest.mark.parametrize("fate", ["killed", "stuck", "socket deleted", "data deleted"])
def test_whatever_becomes_of_it_the_next_call_is_answered_and_it_is_replaced(apart, fate):
    expected = apart.json("search", "alpaca")["hits"]
    (first,), at = services(apart), ServiceAddress.of(apart.environ)
    {
        "killed": first.kill,
        "stuck": lambda: first.send_signal(signal.SIGSTOP),
        "socket deleted": at.socket_file.unlink,
        "data deleted": lambda: shutil.rmtree(at.data_dir),
    }[fate]()
    if fate == "data deleted":
        eventually(lambda: not is_alive(first))
        apart.run("index", "--project", "app")  # it has become another machine
    assert apart.json("search", "alpaca")["hits"] == expected
    eventually(lambda: not is_alive(first))
    assert len(services(apart)) == 1


@own_server
def test_a_write_whose_service_is_killed_is_made_once(apart):
    apart.run("task", "add", "First")
    (service,) = services(apart)
    with apart.connect() as db, ThreadPoolExecutor(1) as thread:
        with db.transaction():
            db.execute("LOCK pgrecall.receipts IN SHARE MODE")
            saving = thread.submit(run_telling_who_did, apart, "task", "add", "Second")
            wait_until_blocked(apart)
            service.kill()
            eventually(lambda: not is_alive(service))
        assert saving.result()[0][0] == 0
    assert apart.sql("SELECT title FROM pgrecall.tasks ORDER BY 1") == [("First",), ("Second",)]


def test_a_write_that_is_sent_again_gets_its_first_answer(app):
    def twice(request):
        call = requests.Call(request, str(app.cwd), app.environ, as_json=True)
        first, second = perform_here(call, SILENT), perform_here(call, SILENT)
        assert first == second
        return first.fields

    saved = twice(requests.SaveMemory("Alpacas spit", cite=("src/a.py:alpaca",)))
    task = twice(requests.SaveTask(title="Shear"))
    twice(requests.SaveTask(task["id"], note="In spring"))
    twice(requests.ForgetMemory(saved["id"]))
    assert app.sql("SELECT times_saved, forgotten_at IS NOT NULL FROM pgrecall.memories") == [(1, True)]
    assert [task["notes"] for task in app.json("task", "list")["tasks"]] == [["In spring"]]


@own_server
def test_one_clients_database_login_key_and_settings_never_serve_another(app, tmp_path):
    ensure_role(app, "ann")
    app.sql("SELECT pgrecall.grant_access('ann', 'member')")
    with (
        another_database(app, "elsewhere") as elsewhere,
        EmbeddingServer("mistral", key="ours") as ours,
        EmbeddingServer("mistral", key="theirs") as theirs,
    ):
        one = app.using(**ours.environ, PGRECALL_EMBEDDING_DIMENSIONS=16, PGRECALL_MAX_TOKENS=100)
        other = elsewhere.at(app.cwd).using(**theirs.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
        for client, word in ((one, "walrus"), (other, "heron")):
            client.run("index")
            client.run("memory", "save", f"The mascot is a {word}")
        before = len(ours.requests), len(theirs.requests)
        for client, word, unknown in ((one, "walrus", "heron"), (other, "heron", "walrus")) * 2:
            assert "Keyword" not in client.run("search", f"alpaca {word}").stderr
            listed = client.run("memory", "list").stdout
            assert word in listed and unknown not in listed
        assert (len(ours.requests), len(theirs.requests)) == (before[0] + 2, before[1] + 2)
        assert "heron" not in str(ours.requests) and "walrus" not in str(theirs.requests)
        assert "Keyword matches only" in app.run("search", "alpaca").stderr  # it has no key, and gets neither's
        assert len({client.json("status")["service"]["pid"] for client in (app, one, other)}) == 1

    anonymous = url_of(app).replace("postgres@", "")
    for role in ("ann", "postgres", "ann"):
        login = app.using(PGRECALL_DATABASE_URL=anonymous, PGUSER=role)
        assert login.json("task", "add", "Shear", "-p", "app")["task"]["author"] == role
    assert "ours" not in str([process.environ() for process in services(app)])


@own_server
@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "PGRECALL_HOME"])
def test_it_uses_its_clients_data_folder_however_that_is_named(cli, tmp_path, variable):
    """The machine's identity is there, as is the embedded database."""
    home, folder = tmp_path / "home", commit(tmp_path / "app", FILES) / "src"
    given = {"XDG_DATA_HOME": str(tmp_path / "data"), "PGRECALL_HOME": "../../data/pgrecall"}[variable]
    me = cli.at(folder).using(PGRECALL_DATABASE_URL=url_of(cli), HOME=home, PGRECALL_HOME="").using(**{variable: given})
    me.run("index")
    write(folder, {"c.py": "heron = 1\n"})
    (status, lines, notes), by_itself = run_telling_who_did(me, "search", "heron")
    assert (status, notes, by_itself) == (0, "", False) and "src/c.py" in lines[0]
    me.run("sessions", "sync")
    assert [*tmp_path.rglob("machine-id")] == [tmp_path / "data/pgrecall/machine-id"]


@own_server
def test_a_file_in_the_databases_url_is_found_from_the_clients_folder(app):
    (app.cwd / "my.pgpass").write_text("")
    me = app.using(PGRECALL_DATABASE_URL=f"{url_of(app)}?passfile=my.pgpass&sslrootcert=ca.pem")
    with acting_for(me.environ, str(me.cwd)), me.connect() as db:
        given = db.connection.info.get_parameters()
    assert (given["passfile"], given["sslrootcert"]) == (str(app.cwd / "my.pgpass"), str(app.cwd / "ca.pem"))


def test_an_agent_that_stays_does_not_keep_the_watcher_of_one_that_has_left(app, mistral, monkeypatch):
    keyed = app.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
    keyed.run("index")
    service, sent = Service(app.settings.data_dir), len(mistral.requests)

    def attend(client, seconds):
        monkeypatch.setattr("pgrecall.indexer.service.serving._LEASE_SECONDS", seconds)
        client = client.using(PGRECALL_WATCH="true", PGRECALL_POLL_INTERVAL_SECONDS=0)
        service.carry_out(requests.Call(Attend(), str(client.cwd), client.environ), SILENT)

    with closing(service):
        attend(keyed, 0)
        attend(app, 600)
        service.tidy()
        write(app.cwd, {"src/a.py": "heron = 1\n"})
        eventually(lambda: app.count("code_chunks WHERE content = 'heron = 1'"))
        eventually(lambda: not service.is_busy)
        assert service.state()["watching"] == 1 and len(mistral.requests) == sent


@own_server
def test_the_timer_of_an_open_agent_leaves_a_stopped_database_stopped(cli, tmp_path):
    me = cli.using(PGRECALL_HOME=tmp_path / "home")
    call = requests.Call(Attend(), str(me.cwd), me.environ)
    assert not due_poll(call, me.settings) and due_poll(call, me.settings, may_start=True)


@own_server
@pytest.mark.parametrize("is_on", [True, False])
def test_bursts_from_many_agents_are_all_answered_on_few_connections(cli, apart, is_on):
    apart, agents = apart.using(PGRECALL_WATCH=is_on, PGAPPNAME="crowd"), 4
    connections = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'crowd'"
    with ExitStack() as stack, ThreadPoolExecutor(8 * agents) as threads:
        crowd = [stack.enter_context(serving(apart)) for _ in range(agents)]
        replies = threads.map(lambda agent: agent.once("search_code", query="alpaca"), crowd * 8)
        assert [reply for reply in replies if "src/a.py:" not in reply] == []
        assert is_on <= cli.sql(connections)[0][0] <= POOL_SIZE
        if not is_on:
            eventually(lambda: cli.sql(connections) == [(0,)])


@own_server
def test_only_the_latest_logins_keep_a_pool(cli, monkeypatch):
    monkeypatch.setattr("pgrecall.db.pools.MOST_POOLS", 2)
    with closing(Pools(1, 600)) as pools:
        for name in ("login a", "login b", "login a", "login c"):
            client = cli.using(PGRECALL_DATABASE_URL=url_of(cli), PGAPPNAME=name)
            with acting_for(client.environ), pools.connect(client.settings):
                pass
        logins = "SELECT application_name FROM pg_stat_activity WHERE application_name LIKE 'login _' ORDER BY 1"
        eventually(lambda: cli.sql(logins) == [("login a",), ("login c",)])


@own_server
def test_a_full_database_is_waited_for(app):
    ensure_role(app, "limited")
    app.sql("SELECT pgrecall.grant_access('limited', 'member')")
    app.sql("ALTER ROLE limited CONNECTION LIMIT 1")
    limited = app.using(PGRECALL_DATABASE_URL=url_of(app, "limited"), PGRECALL_WATCH="false")
    taken = limited.connect()
    threading.Timer(0.5, taken.connection.close).start()
    assert limited.json("list")["projects"] is not None and taken.connection.closed


@own_server
def test_it_is_not_used_once_a_config_file_turns_it_off_and_a_broken_one_is_named(apart):
    assert not run_telling_who_did(apart, "search", "alpaca")[1]
    write(apart.settings.data_dir, {"config.toml": "watch = false"})
    (status, lines, _), by_itself = run_telling_who_did(apart, "search", "alpaca")
    assert (status, by_itself) == (0, True) and lines
    data_dir = apart.settings.data_dir
    write(data_dir, {"config.toml": "watch = "})
    assert "is not valid TOML" in apart.error("search", "alpaca")
    (data_dir / "config.toml").unlink()


@own_server
def test_servers_share_one_watcher_which_comes_back_with_the_service(apart):
    def save_and_wait(word):
        """With no call to any server."""
        write(apart.cwd, {"src/a.py": f"{word} = 1\n"})
        eventually(lambda: apart.count(f"code_chunks WHERE content = '{word} = 1'"))

    with serving(apart) as first:
        with serving(apart) as second:
            save_and_wait("walrus")
            assert ", watched" in eventually(lambda: second.ask("status"), lambda text: ", watched" in text)
            assert state_of(apart)["watching"] == 1 and not first.process.children() + second.process.children()
        (service,) = services(apart)
        family = [service, *service.children()]
        service.kill()
        eventually(lambda: not any(map(is_alive, family)))
        assert "src/a.py:1" in first.ask("search_code", query="walrus")
        save_and_wait("badger")

        wait_for_background_work(apart)
        apart.run("remove", "app")
        write(apart.cwd, {"src/a.py": "stoat = 1\n"})
        eventually(lambda: state_of(apart)["watching"] == 0)
        assert apart.count("checkouts") == 0


def test_it_ends_when_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(daemon, "IDLE_SECONDS", 0.1)
    at = ServiceAddress(tmp_path, "idle")
    for file in (at.socket_file, at.pid_file):
        file.parent.mkdir(mode=0o700, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(at.socket_file))
        listener.listen()
        daemon.Daemon(at, listener).run()
    assert at.dial() is None and at.pid() is None


def test_it_knows_when_its_code_has_been_replaced(tmp_path, monkeypatch):
    at, module = ServiceAddress(tmp_path, "old"), write(tmp_path, {"module.py": ""}) / "module.py"
    at.socket_file.parent.mkdir(mode=0o700, exist_ok=True)
    at.socket_file.touch()
    monkeypatch.setitem(sys.modules, "pgrecall.replaced", SimpleNamespace(__file__=module))
    service = daemon.Daemon(at, None)
    assert not service.is_outdated()
    eventually(lambda: module.touch() or service.is_outdated())
    at.socket_file.unlink()


def test_no_call_goes_through_a_folder_that_others_can_enter(tmp_path, monkeypatch):
    monkeypatch.setattr("pgrecall.base.own_folders._LONGEST_SOCKET_FOLDER", 1000)
    (tmp_path / "sockets").mkdir(mode=0o755)
    for attempt in (ServiceAddress(tmp_path, "open").dial, lambda: ServiceAddress(tmp_path, "open").start({})):
        with pytest.raises(PermissionError):
            attempt()


def test_a_command_needs_neither_the_settings_nor_the_driver_to_ask():
    heavy = "{'pgrecall.config', 'psycopg', 'numpy', 'filelock'}"
    modules = ", ".join(f"pgrecall.indexer.commands.{name}" for name in ("code", "memory", "hook", "sessions"))
    code = f"import sys, pgrecall.indexer.cli, {modules}; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "\n"
