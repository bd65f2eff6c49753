import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.db.migrations import migration_files
from tests.support.agent import serving
from tests.support.product import BIN, Product
from tests.support.repositories import commit, git

FILES = {f"m{number}.py": f"def feed_walrus_{number}():\n    pass\n" for number in range(30)}
SAVES = 4


@pytest.fixture
def app(tmp_path):
    app = Product(commit(tmp_path / "app", FILES)).using(PGRECALL_HOME=tmp_path / "home", PGRECALL_EMBEDDER="none")
    yield app.using(PGRECALL_POLL_INTERVAL_SECONDS=0)  # so that nothing starts until all are there
    EmbeddedServer(app.settings).stop()


def work(agent, number):
    replies = [agent.ask("memory_save", content="Everyone saves this")]
    for save in range(SAVES):
        replies.append(agent.ask("memory_save", content=f"Parcel {number}0{save}"))
        replies.append(agent.ask("task_save", title=f"Deliver {number}0{save}"))
    return [*replies, agent.ask("find_symbol", name="feed_walrus_7")]


def test_eight_servers_and_two_indexers_make_one_postgres_and_each_write_once(app, tmp_path):
    git(app.cwd, "worktree", "add", tmp_path / "side")
    folders = [app.cwd, tmp_path / "side"]
    with ExitStack() as stack, ThreadPoolExecutor(8) as threads:
        agents = [stack.enter_context(serving(app.at(folders[number % 2]))) for number in range(8)]
        assert not app.settings.data_dir.exists()
        indexers = [subprocess.Popen([BIN / "pgrecall", "index"], cwd=folder, env=app.environ) for folder in folders]
        replies = list(threads.map(work, agents, range(8)))
        assert [indexer.wait(120) for indexer in indexers] == [0, 0]

    assert [reply for own in replies for reply in own if reply.startswith("Error")] == []
    assert all("m7.py" in own[-1] for own in replies)
    assert EmbeddedServer(app.settings).log_file.read_text().count("starting PostgreSQL") == 1
    migrations = app.sql("SELECT count(*), count(DISTINCT xmin::text) FROM pgrecall.migrations")
    assert migrations == [(len(migration_files()), 1)]
    assert app.sql("SELECT sum(deadlocks) FROM pg_stat_database") == [(0,)]
    assert (app.count("projects"), app.count("contents")) == (1, len(FILES))
    assert app.sql("SELECT count(*) FROM pgrecall.files GROUP BY checkout_id") == [(len(FILES),)] * 3  # one published
    parcels = [f"{number}0{save}" for number in range(8) for save in range(SAVES)]
    saved = app.sql("SELECT content, times_saved FROM pgrecall.memories ORDER BY 1")
    assert saved == [("Everyone saves this", 8), *((f"Parcel {parcel}", 1) for parcel in parcels)]
    assert app.sql("SELECT title FROM pgrecall.tasks ORDER BY 1") == [(f"Deliver {parcel}",) for parcel in parcels]
