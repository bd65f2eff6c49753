"""Indexers on several machines, embedding one project at once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgrecall.indexer.pipeline.run import IndexRun
from pgrecall.projects.identity import locate
from tests.support.databases import member, wait_until, wait_until_blocked
from tests.support.embedding_server import EmbeddingServer
from tests.support.product import BIN
from tests.support.repositories import commit, git

FILES = {f"m{number}.py": f"heron = {number}\n" for number in range(12)}
AS_IF_LARGE = """
from pgrecall.db import space
space.ALWAYS_EXACT = 0
from pgrecall.indexer.cli import main
main()
"""


@pytest.fixture(params=["mistral"])
def provider(request):
    with EmbeddingServer(request.param, dimensions=16) as server:
        yield server


@pytest.fixture
def machines(cli, provider, tmp_path):
    """Three members whose keywords are stored and whose vectors are all pending."""
    origin = commit(tmp_path / "origin", FILES)
    width = {"PGRECALL_EMBEDDING_DIMENSIONS": 16} if provider.provider == "mistral" else {}
    people = []
    provider.fail(401)
    for role in ("alice", "bob", "carol"):
        git(origin, "clone", origin, tmp_path / role)
        people.append(member(cli, role).using(**provider.environ, **width).at(tmp_path / role))
        assert people[-1].json("index", "-p", "app", status=1)["pending"] == len(FILES)
    provider.recover()
    return people


def embed(person, **options):
    with person.connect() as db:
        run = IndexRun(db, person.settings, locate(db, person.settings, person.cwd).checkout)
        run.update_vectors(**options)
        return run.tally.embedded, run.checkout.pending


def start_indexer(person):
    return subprocess.Popen([BIN / "pgrecall", "index", "--json"], cwd=person.cwd, env=person.environ, stdout=-1)


@pytest.mark.parametrize("provider", ["mistral", "ollama"], indirect=True)
def test_indexers_share_the_work_and_embed_nothing_twice(machines, provider, cli, monkeypatch):
    monkeypatch.setattr("pgrecall.indexer.pipeline.vectors.SHARE", 2)
    before = len(provider.requests)
    provider.hang()
    with ThreadPoolExecutor(3) as threads:
        runs = [threads.submit(embed, person) for person in machines]
        wait_until(lambda: len(provider.requests) == before + 3)
        assert [person.count("embedding_leases") for person in machines] == [1, 1, 1]
        provider.recover()
        outcomes = [run.result() for run in runs]
    assert all(embedded >= 2 and pending == 0 for embedded, pending in outcomes)
    assert len(provider.inputs) == len(set(provider.inputs)) == len(FILES)
    assert cli.count("embedding_leases") == 0


def test_a_slow_indexer_keeps_its_share(machines, provider, cli, monkeypatch):
    monkeypatch.setattr("pgrecall.indexer.pipeline.vectors.LEASE_SECONDS", 1.2)
    alice, bob, _ = machines
    provider.hang(times=1)
    with ThreadPoolExecutor(1) as threads:
        slow = threads.submit(embed, alice)
        assert provider.hanging.wait(120)
        ((first_expiry,),) = cli.sql("SELECT expires_at FROM pgrecall.embedding_leases")
        wait_until(lambda: cli.sql("SELECT now() > %s", first_expiry) == [(True,)])
        impatient = embed(bob, patient=False)
        provider.recover()
        assert (impatient, slow.result()) == ((0, len(FILES)), (len(FILES), 0))
    assert embed(bob) == (0, 0)


def test_a_killed_indexers_share_is_taken_over(machines, provider, cli):
    alice, bob, _ = machines
    provider.hang(times=1)
    with start_indexer(alice) as doomed:
        assert provider.hanging.wait(120)
        doomed.kill()
    assert embed(bob, patient=False) == (0, len(FILES))
    cli.sql("UPDATE pgrecall.embedding_leases SET expires_at = expires_at - interval '29.5 seconds'")
    assert embed(bob) == (len(FILES), 0)


def test_a_rerun_does_not_wait_for_its_own_lease(machines, provider):
    alice = machines[0]
    provider.hang(times=1)
    with start_indexer(alice) as doomed:
        assert provider.hanging.wait(120)
        doomed.kill()
    assert embed(alice, patient=False) == (len(FILES), 0)


def test_a_kill_during_the_first_index_build_is_made_good(machines, cli, monkeypatch):
    monkeypatch.setattr("pgrecall.db.space.ALWAYS_EXACT", 0)
    alice = machines[0].using(PGRECALL_DATABASE_LIMIT="8GB")  # a free Supabase project gets no such index
    indexes = "SELECT indexname FROM pg_indexes WHERE indexname LIKE 'vectors_hnsw%'"
    with cli.connect() as db, db.transaction():
        db.connection.execute("LOCK pgrecall.vectors IN ROW EXCLUSIVE MODE")  # holds up the build alone
        with subprocess.Popen(
            [sys.executable, "-P", "-c", AS_IF_LARGE, "index"], cwd=alice.cwd, env=alice.environ
        ) as doomed:
            wait_until_blocked(cli)
            doomed.kill()
    commit(alice.cwd, {"empty.py": ""})
    assert alice.using(PGRECALL_EMBEDDER="none").run("search", "heron").stdout
    assert (alice.json("list")["projects"][0]["pending"], cli.sql(indexes)) == (0, [])
    assert alice.json("index")["embedded"] == 0
    assert len(cli.sql(indexes)) == 1
