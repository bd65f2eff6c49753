import pytest

from pgrecall.indexer.setup.edits.ledger import ledger_path
from tests.support.in_process import InProcess
from tests.support.repositories import commit


@pytest.fixture
def shop(tmp_path, home):
    return commit(tmp_path / "the shop", {"billing.py": "def refund_payment(order):\n    return order.total\n"})


@pytest.fixture
def user(cli, shop, monkeypatch):
    """In a repository, with a home of their own. What `init` keeps in the shared PGRECALL_HOME goes afterwards."""
    monkeypatch.setenv("PGRECALL_HOME", cli.variables["PGRECALL_HOME"])
    config = ledger_path().parent
    yield cli.at(shop)
    for name in (ledger_path().name, "config.toml"):
        (config / name).unlink(missing_ok=True)


@pytest.fixture
def newcomer(shop):
    """Someone who has never run pgrecall, for commands that need no database."""
    return InProcess(shop)
