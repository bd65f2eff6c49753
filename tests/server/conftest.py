import pytest

from tests.support.agent import serving
from tests.support.repositories import commit
from tests.support.service import wait_for_background_work

SHOP = {
    "shop/billing.py": '"""Taking money."""\n\n\ndef refund_payment(order):\n    return order.total\n',
    "shop/orders.py": "from shop.billing import refund_payment\n\n\ndef cancel(order):\n    refund_payment(order)\n",
}


@pytest.fixture
def shop(tmp_path):
    return commit(tmp_path / "shop", SHOP)


@pytest.fixture(scope="module")
def shared_agent(running):
    with serving(running) as agent:
        yield agent


@pytest.fixture
def agent(shared_agent, product):
    """One server for a module, since starting one is slow, on an empty database. Calls must pass `cwd`."""
    yield shared_agent
    wait_for_background_work(product)
