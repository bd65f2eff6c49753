import pytest

from tests.support.history import History
from tests.support.in_process import InProcess


@pytest.fixture
def history(home):
    return History(home)


@pytest.fixture
def product(product, history):
    return product.using(HOME=history.home, PGRECALL_REMOTE_TRANSCRIPTS="true")


@pytest.fixture
def me(product):
    """The commands, in this process."""
    return InProcess(product.cwd, product.variables)
