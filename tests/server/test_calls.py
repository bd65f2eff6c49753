"""Whatever a call is waiting for, it gets a reply that says so. Each obstacle stays until that reply has come."""

import shutil
import socket

import pytest
from filelock import FileLock

from pgrecall.base.progress import SILENT
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.errors import DatabaseUnavailable
from pgrecall.indexer.service.address import ServiceAddress
from pgrecall.indexer.service.client import perform_here
from pgrecall.ops.requests import Call, StartConversation
from tests.support.agent import TOOLS, eventually, serving
from tests.support.embedding_server import EmbeddingServer
from tests.support.repositories import write
from tests.support.service import end_services, wait_for_background_work, workers


def reply_with(agent, text):
    return eventually(lambda: agent.once("search_code", query="refund"), lambda reply: text in reply)


def test_a_stalled_download_holds_up_neither_the_handshake_nor_a_reply(running, shop, tmp_path):
    home, cache = tmp_path / "home", write(tmp_path / "cache", {})
    fresh = running.at(shop).using(PGRECALL_HOME=home, PGRECALL_CACHE_DIR=cache, PGRECALL_EMBEDDER="local")
    # The lock is what another process's download holds. It outlasts the server, so nothing is fetched.
    with FileLock(cache / "postgres-18.lock"):
        with serving(fresh) as agent:
            assert {tool.name for tool in agent.tools()} == TOOLS
            assert not home.exists() and [path.name for path in cache.iterdir()] == ["postgres-18.lock"]
            assert reply_with(agent, "download").startswith("Not ready yet: Waiting for another download of Postgres")
        end_services(home)  # only now, or the call that is still waiting would start another


@pytest.mark.own_server
def test_deleted_socket_folders_are_made_again_and_an_unexpanded_folder_is_ignored(running, shop, tmp_path, request):
    own = running.at(shop).using(PGRECALL_HOME=tmp_path / "home", CLAUDE_PROJECT_DIR="${workspaceFolder}")
    request.addfinalizer(lambda: own.run("db", "stop"))
    with serving(own) as agent:
        assert agent.ask("memory_save", content="Refunds take a week").endswith("in shop.")
        wait_for_background_work(own)
        shutil.rmtree(EmbeddedServer(own.settings).address().host)
        assert "Refunds take a week" in agent.ask("memory_search", query="refunds")
        ServiceAddress.of(own.environ).socket_file.unlink()
        assert "shop/billing.py" in agent.ask("search_code", query="refund")


@pytest.mark.own_server
def test_a_cache_folder_deleted_under_a_running_server_is_fetched_again(running, shop, mistral, tmp_path, request):
    cache, aside = tmp_path / "cache", tmp_path / "aside"
    # Postgres looks for its libraries beside its own program, so only that needs to be a copy.
    real, copy = running.settings.cache_dir / "postgres-18", write(cache / "postgres-18/bin", {}).parent
    shutil.copy(real / "bin/postgres", copy / "bin")
    for path in (*real.iterdir(), *(real / "bin").iterdir()):
        if not (link := copy / path.relative_to(real)).exists():
            link.symlink_to(path)
    own = running.at(shop).using(PGRECALL_HOME=tmp_path / "home", PGRECALL_CACHE_DIR=cache, **mistral.environ)
    request.addfinalizer(lambda: own.run("db", "stop"))
    own.run("index")
    with serving(own) as agent:
        agent.ask("memory_save", content="Refunds take a week")
        # As above, the lock stands for a download. A new connection has yet to load pgvector.
        with FileLock(cache / "postgres-18.lock"):
            copy.rename(aside)
            end_services(own.settings.data_dir)
            assert reply_with(agent, "download").startswith("Not ready yet: Waiting for another download of Postgres")
            aside.rename(copy)
        assert "shop/billing.py" in agent.ask("search_code", query="refund")
        assert "Refunds take a week" in agent.ask("memory_search", query="refunds")

    own.run("db", "stop")
    copy.rename(aside)
    with pytest.raises(DatabaseUnavailable, match="programs are not in"):  # rather than that nothing has been saved
        perform_here(Call(StartConversation(), str(shop), own.environ, source="hook"), SILENT)


def test_a_database_that_never_answers_is_reported_without_its_password(running, shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=5"
        with serving(running.at(shop).using(PGRECALL_DATABASE_URL=url)) as agent:
            agent.tools()
            silent.setblocking(False)
            with pytest.raises(BlockingIOError):
                silent.accept()
            assert reply_with(agent, "Connecting").startswith("Not ready yet: Connecting to the database")
            reply = reply_with(agent, "Check PGRECALL_DATABASE_URL")
            assert "timeout" in reply and "hunter2" not in reply


def test_a_hanging_embedder_leaves_keyword_hits_and_fresh_edits(product, shop):
    with EmbeddingServer("ollama") as embedder:
        product = product.at(shop).using(**embedder.environ)
        with serving(product) as agent:
            eventually(lambda: agent.ask("search_code", query="refund"), lambda reply: "Note:" not in reply)
            embedder.hang()
            write(shop, {"fees.py": "def refund_fee(): ...\n"})
            reply = eventually(lambda: agent.ask("search_code", query="refund"), lambda text: "did not answer" in text)
            assert "Keyword matches only" in reply and "fees.py:1" in reply
            embedder.recover()
            eventually(lambda: agent.ask("list_projects"), lambda reply: "pending" not in reply)
            wait_for_background_work(product)


def test_a_first_index_gives_progress_then_partial_hits_then_all(product, shop):
    with product.connect() as db, serving(product.at(shop)) as agent:
        with db.transaction():
            db.connection.execute("LOCK pgrecall.windows IN SHARE MODE")
            assert reply_with(agent, "Indexing").startswith("Not ready yet: Indexing, 0 of 2 files")
            assert len(workers(product)) == 1
        assert "shop/billing.py:" in agent.ask("search_code", query="refund")

        # As a long first index leaves things between two of its transactions.
        db.connection.execute("UPDATE pgrecall.checkouts SET complete = false, fingerprint = NULL")
        write(shop, {"fees.py": "def refund_fee(): ...\n"})
        with db.transaction():
            db.connection.execute("LOCK pgrecall.windows IN SHARE MODE")
            reply = reply_with(agent, "Partial results")
            assert "shop/billing.py:" in reply and "fees.py" not in reply
        assert "fees.py:1" in agent.ask("search_code", query="refund")
