"""A dropped connection, a restart, a full disk, a failing provider: a clear error, and then the same client works."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, repeat

import pytest

from pgrecall.db.embedded.server import EmbeddedServer
from tests.support.agent import eventually, serving
from tests.support.databases import wait_until_blocked
from tests.support.product import Product
from tests.support.relay import cut, relaying
from tests.support.repositories import commit, write
from tests.support.service import end_services, wait_for_background_work

own_server = pytest.mark.own_server
LOST = ("Lost the connection to", "Can't connect to")


@pytest.fixture
def app(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", {"zoo.py": "def feed_walrus():\n    pass\n"}))
    app.run("index")
    return app


def is_one_line_about(reply, causes):
    return reply.startswith("Error") and "\n" not in reply and any(cause in reply for cause in causes)


def cut_at_each_step(relay, agent, tool, field, texts):
    """Yields each text and its reply, until a call ends before its cut."""
    for step in count(1):
        assert "app" in agent.ask("list_projects")
        relay.at(step, cut)
        reply = agent.ask(tool, **{field: (text := next(texts))})
        was_cut = relay.acted
        relay.at(None, None)
        yield text, reply
        if not was_cut:
            return


@own_server
@pytest.mark.parametrize("is_served", [True, False])
def test_a_call_cut_at_any_step_is_answered_and_a_write_made_once(app, is_served):
    parcels = (f"Parcel {number}" for number in count())
    with relaying(app) as relay, serving(app.using(PGRECALL_DATABASE_URL=relay.url, PGRECALL_WATCH=is_served)) as agent:
        for tool, field in (("memory_save", "content"), ("task_save", "title")):
            outcomes = dict(cut_at_each_step(relay, agent, tool, field, parcels))
            assert len(outcomes) > 6 and [reply for reply in outcomes.values() if reply.startswith("Error")] == []
            stored = (
                "SELECT content, times_saved FROM pgrecall.memories"
                if field == "content"
                else "SELECT title, 1 FROM pgrecall.tasks"
            )
            assert sorted(app.sql(stored)) == sorted((text, 1) for text in outcomes)
        agent.ask("search_code", query="walrus")
        replies = [reply for _, reply in cut_at_each_step(relay, agent, "search_code", "query", repeat("walrus"))]
        assert len(replies) > 2 and all("zoo.py" in reply for reply in replies)


@own_server
def test_an_index_run_that_is_cut_goes_on_or_if_the_database_stays_away_says_so_in_one_line(app, mistral, caplog):
    with relaying(app) as relay:
        app = app.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16, PGRECALL_DATABASE_URL=relay.url)
        app = app.without_service()  # whose own part, if cut, is done again
        for name in ("first", "second"):
            relay.at(None, None)
            commit(app.cwd, {"zoo.py": f"{name} = 1\n"})
            app.run("index")
        for number, step in enumerate(random.Random(1).sample(range(1, relay.steps * 3 // 4), 10)):
            commit(app.cwd, {"zoo.py": f"parcel = {step + 1000}\n"})
            relay.at(step, cut, ever_after=number % 2)
            if number % 2:
                assert is_one_line_about(app.error("index", "-q"), LOST)
                relay.at(None, None)
            assert app.json("index")["pending"] == 0
            assert app.sql("SELECT content FROM pgrecall.code_chunks") == [(f"parcel = {step + 1000}",)]
    assert caplog.messages == []  # the driver's own would reach stderr


@own_server
def test_a_restart_in_the_middle_of_a_save_neither_loses_nor_doubles_it(app):
    with serving(app) as agent, app.connect() as db, ThreadPoolExecutor(1) as thread:
        agent.ask("memory_save", content="Parcel 1")
        db.execute("BEGIN; LOCK pgrecall.memories IN SHARE MODE")
        saving = thread.submit(agent.once, "memory_save", content="Parcel 2")
        wait_until_blocked(app)
        app.run("db", "stop")
        reply = saving.result()
        assert not agent.ask("memory_save", content="Parcel 3").startswith("Error")
    stored = [text for (text,) in app.sql("SELECT content FROM pgrecall.memories ORDER BY 1")]
    assert reply.startswith("Saved") and stored == ["Parcel 1", "Parcel 2", "Parcel 3"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill_up(disk):
    with suppress(OSError), open(disk / "ballast", "ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))


def test_a_full_disk_is_named_loses_nothing_and_needs_only_space(small_disk, tmp_path, request):
    app = Product(commit(tmp_path / "app", {"zoo.py": "walrus = 1\n"}))
    app = app.using(PGRECALL_HOME=small_disk / "home", PGRECALL_EMBEDDER="none")
    request.addfinalizer(EmbeddedServer(app.settings).stop)
    request.addfinalizer(lambda: end_services(app.settings.data_dir))
    chance, full, acknowledged = random.Random(1), ("Free some disk space", "free disk space"), ["Parcel"]
    with serving(app) as agent:
        agent.ask("memory_save", content="Parcel")
        assert "zoo.py" in agent.ask("search_code", query="walrus")
        fill_up(small_disk)
        for _ in range(100):
            text = " ".join(str(chance.randrange(10**6)) for _ in range(500))
            if (reply := agent.ask("memory_save", content=text)).startswith("Error"):
                break
            acknowledged.append(text)
        assert is_one_line_about(reply, full), reply

        write(app.cwd, {f"m{number}.py": f"pigeon = {number}\n" for number in range(200)})
        assert is_one_line_about(app.error("index"), full)
        reply = agent.once("search_code", query="walrus")
        assert "zoo.py" in reply and "latest edits may be missing" in reply

        app.run("db", "stop")
        fill_up(small_disk)
        assert is_one_line_about(reply := agent.ask("memory_search", query="parcel"), full), reply

        (small_disk / "ballast").unlink()
        assert "Parcel" in agent.ask("memory_search", query="parcel")
        assert "m7.py" in agent.ask("search_code", query='"pigeon = 7"')
        agent.ask("memory_save", content="Another")
    assert {text for (text,) in app.sql("SELECT content FROM pgrecall.memories")} == {*acknowledged, "Another"}


def test_a_provider_that_fails_on_its_nth_call_is_named_and_the_same_server_recovers(app, mistral):
    app = app.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=16)
    app.run("index")
    with serving(app) as agent:
        agent.ask("search_code", query="walrus")
        mistral.fail(503, after=2, times=1)
        replies = [agent.ask("search_code", query=f"walrus {number}") for number in range(4)]
        assert all("zoo.py" in reply for reply in replies)
        assert ["Keyword matches only: Mistral" in reply for reply in replies] == [False, False, True, False]

        mistral.fail(401)
        write(app.cwd, {"new.py": "pigeon = 1\n"})
        assert "new.py" in agent.ask("search_code", query="pigeon")
        wait_for_background_work(app)
        assert "MISTRAL_API_KEY" in agent.ask("search_code", query="pigeon")
        mistral.recover()
        agent.ask("refresh")
        eventually(lambda: agent.ask("search_code", query="pigeon"), lambda reply: "Note" not in reply)
        wait_for_background_work(app)
    assert app.count("code_chunks WHERE embedding IS NOT NULL") == 2
