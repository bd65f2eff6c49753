"""What a save costs with a distant database, through the warm service."""

import pytest

from tests.support.relay import relaying
from tests.support.repositories import commit
from tests.support.service import wait_for_background_work

MOST = 8
NEARBY = 0.005
FILES = {
    "billing.py": "def refund_payment(order):\n    return order.total * 0.9\n",
    "shop/cart.py": "LIMIT = 3\n\n\nclass Cart:\n    def add_item(self, item):\n        self.items.append(item)\n",
    "limits.yaml": "retries: 3\n",
}


@pytest.mark.own_server
def test_a_save_with_citations_makes_few_round_trips(app):
    commit(app.cwd, FILES)
    app.run("index")
    with relaying(app, NEARBY) as relay:
        far = app.using(PGRECALL_DATABASE_URL=relay.url, PGRECALL_POLL_INTERVAL_SECONDS="0", PGRECALL_WATCH="true")
        for text in ("A refund takes 3 days", "Refunds are made by card"):
            far.run("memory", "save", text, "--cite", "billing.py")
        for text, given, cited in [
            ("A refund takes 5 days", ["billing.py:refund_payment"], ["billing.py:refund_payment"]),
            ("Duplicates are kept", ["cart.py:add_item"], ["shop/cart.py:Cart.add_item"]),
            ("Carts are small", ["shop/cart.py", "limits.yaml:1"], ["shop/cart.py", "limits.yaml:1"]),
            ("refund_payment ignores limits.yaml", [], ["billing.py:refund_payment", "limits.yaml"]),
        ]:
            wait_for_background_work(far)
            with relay.counting() as trips:
                saved = far.run("memory", "save", text, *(part for each in given for part in ("--cite", each))).stdout
            assert f"Cites {', '.join(cited)}." in saved and len(trips) <= MOST, repr(trips)
            assert ("3 days" in saved) == ("5 days" in text) and {trip.syncs for trip in trips} == {1}
    assert app.json("memory", "list")["total"] == 6
