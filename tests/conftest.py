import os
import shutil
from contextlib import nullcontext
from functools import partial
from inspect import signature
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings as hypothesis_settings

from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.indexer.repo.parsers import ParserPool
from tests.support.databases import (
    MEMBERS,
    clone_template,
    keep_as_template,
    members_folder,
    migrate_afresh,
    skip_flushes,
)
from tests.support.embedding_server import KEY, EmbeddingServer
from tests.support.in_process import InProcess
from tests.support.product import Product
from tests.support.service import end_detached_workers, end_other_services, end_services, wait_for_background_work
from tests.support.supabase import stand_in

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
hypothesis_settings.load_profile("seeded")

# Postgres and the model are downloaded once, into the usual cache. Nothing else of the real home is touched.
DOWNLOADS = Path(os.environ.get("PGRECALL_CACHE_DIR") or platformdirs.user_cache_path("pgrecall", appauthor=False))
GIT_CONFIG = "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("a user's home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            personal = name.startswith(
                ("PGRECALL_", "SUPABASE_", "XDG_", "CLAUDE", "PG", "GIT_CONFIG", "GIT_DIR", "GIT_INDEX")
            )
            personal |= name.startswith(("CODEX", "GEMINI", "GOOSE", "COPILOT", "OPENCODE", "QWEN", "CONTINUE"))
            personal |= name.startswith(("CLINE_", "CURSOR_", "KILO_", "AIDER_", "FLATPAK_XDG_", "ACP_MEMORY_"))
            if personal or name.endswith(("_API_KEY", "_TOKEN")):
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each command would compile the product again
        patch.setenv("HOME", str(home))
        patch.setenv("PGRECALL_CACHE_DIR", str(DOWNLOADS))
        patch.setenv("PGRECALL_ISOLATED", "1")  # a developer's `.env` may name a real database and key
        patch.setenv("PGRECALL_AUTO_DISCOVER", "false")  # it would fetch the public registry of agents
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        (home / ".gitconfig").write_text(GIT_CONFIG)
        yield home


def pytest_addoption(parser):
    parser.addoption("--supabase", action="store_true", help="run the database tests against a stand-in for Supabase")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--supabase"):
        kept = [item for item in items if "running" in item.fixturenames and not item.get_closest_marker("own_server")]
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = kept


def _new_product(tmp_path_factory):
    home = tmp_path_factory.mktemp("pgrecall home")
    return Product(home).using(PGRECALL_HOME=home, PGRECALL_EMBEDDER="none")


def _end_all_services(product):
    for data_dir in (product.settings.data_dir, *members_folder(product).glob("*")):
        end_services(data_dir)


@pytest.fixture(scope="session")
def pooled(scratch_home, tmp_path_factory):
    """One stand-in for Supabase for the whole run."""
    with stand_in(_new_product(tmp_path_factory)) as product:
        product.connect().connection.close()
        yield product
        _end_all_services(product)


@pytest.fixture(scope="session")
def running(scratch_home, tmp_path_factory, request):
    """One embedded Postgres for the whole run, or with --supabase the stand-in."""
    if request.config.getoption("--supabase"):
        yield request.getfixturevalue("pooled")
        return
    product = _new_product(tmp_path_factory)
    with product.connect() as db:
        skip_flushes(db.connection)
    keep_as_template(product)
    yield product
    try:
        _end_all_services(product)
    finally:
        EmbeddedServer(product.settings).stop()


@pytest.fixture(scope="session")
def empty_database(running, request):
    """Call it to leave `running` with today's schema and no rows."""
    return partial(migrate_afresh if request.config.getoption("--supabase") else clone_template, running)


@pytest.fixture(autouse=True)
def home(scratch_home):
    """HOME, as new for every test. Another would cost a test the start of another service."""
    yield scratch_home
    (scratch_home / ".gitconfig").write_text(GIT_CONFIG)
    for entry in set(scratch_home.iterdir()) - {scratch_home / ".gitconfig"}:
        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()


@pytest.fixture
def product(running, empty_database, tmp_path, request):
    """The commands on an empty database, with embedding off, in an empty folder.

    A test that takes `monkeypatch` gets no service, which its patches would not reach.
    """
    empty_database()
    is_patched = "monkeypatch" in signature(request.function).parameters
    yield (running.without_service() if is_patched else running).at(tmp_path)
    used = [running, *MEMBERS.values()]
    MEMBERS.clear()
    for each in used:
        wait_for_background_work(each)
        end_detached_workers(each)
        end_other_services(each)


@pytest.fixture(autouse=True)
def own_services_ended(request):
    """A test with a data folder of its own gets a service of its own."""
    scratch = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    for pattern in ("*", "*/*", "*/.local/share/*", "*/Library/Application Support/*") if scratch else ():
        for folder in scratch.glob(f"{pattern}/service"):
            end_services(folder.parent)


@pytest.fixture(scope="session")
def parser_pool():
    with ParserPool() as pool:
        yield pool


@pytest.fixture
def cli(product, parser_pool, monkeypatch):
    """Like `product`, but in this process and with parsers that stay up, which is many times faster."""
    monkeypatch.setattr("pgrecall.indexer.pipeline.contents.ParserPool", lambda: nullcontext(parser_pool))
    monkeypatch.setattr("pgrecall.indexer.service.updating.parser_pool", lambda: nullcontext(parser_pool))
    return InProcess(product.cwd, product.variables)


@pytest.fixture
def mistral():
    with EmbeddingServer("mistral", key=KEY) as server:
        yield server
