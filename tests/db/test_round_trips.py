"""What talking to a distant database costs."""

from contextlib import closing, suppress
from datetime import datetime
from functools import partial

import psycopg
import pytest

from pgrecall.db.connect import connect_for_call
from pgrecall.db.pools import Pools
from pgrecall.db.read_ahead import Habits
from pgrecall.errors import DatabaseError
from tests.support.relay import relaying

NEARBY = 0.005


@pytest.fixture
def relay(product):
    with relaying(product, NEARBY) as relay:
        yield relay


@pytest.fixture
def borrow(product, relay):
    settings = product.using(PGRECALL_DATABASE_URL=relay.url).settings
    with closing(Pools(size=1, idle_seconds=60)) as pools:
        yield lambda: pools.connect(settings)


def record(key):
    return {"key": f"{key:032}", "answer": f'"{key}"'}


def recorded(product):
    return sorted(int(str(key).replace("-", "")) for (key,) in product.sql("SELECT key FROM pgrecall.receipts"))


def test_the_relay_counts_turns_and_not_statements(relay):
    with psycopg.connect(relay.url, autocommit=True) as connection, relay.counting() as trips:
        connection.execute("SELECT repeat('x', %s)", [3_000_000])
        with connection.pipeline():
            connection.execute("SELECT %s", [3])
            connection.execute("SELECT 4")
    assert [trip.statements for trip in trips] == [["SELECT repeat('x', $1)"], ["SELECT $1", "SELECT 4"]], trips


@pytest.mark.own_server
def test_opening_costs_one_trip_after_the_login_borrowing_none_and_a_query_one(relay, borrow):
    with relay.counting() as trips, borrow() as db:
        assert (db.role, db.writable) == ("postgres", True)
    assert len(trips) == 2, trips
    with relay.counting() as trips, borrow() as db:
        assert db.role == "postgres" and not trips
        assert db.value("database.is_standby") is False and db.writable
    assert len(trips) == 1, trips


def test_only_the_commit_of_a_transaction_costs_a_trip_and_no_trip_has_two_syncs(product, relay, borrow):
    borrow().__exit__()
    with relay.counting() as trips, borrow() as db, db.atomic():
        with db.interlude(), db.transaction():
            pass
        with db.transaction(), db.transaction():
            db.rows("receipts.record", **record(1))
        db.defer("receipts.record", **record(2))
    assert [trip.syncs for trip in trips] == [1, 1], trips
    assert recorded(product) == [1, 2]


def test_a_failed_block_takes_back_just_its_own_writes_whether_sent_or_not(product, borrow):
    with borrow() as db, db.atomic():
        db.defer("receipts.record", **record(1))
        with suppress(KeyError), db.transaction():
            db.defer("receipts.record", **record(2))
            raise KeyError
        with suppress(KeyError), db.transaction():
            with db.transaction():
                db.rows("receipts.record", **record(3))
            raise KeyError
        with suppress(DatabaseError), db.transaction():
            db.defer("receipts.record", **record(4))
            db.rows("receipts.record", **record(1))
        db.connection.execute("SELECT 1")
        db.defer("receipts.record", **record(5))
    with pytest.raises(DatabaseError), borrow() as db, db.atomic():
        db.defer("receipts.record", **record(6))
        db.defer("receipts.record", **record(5))
    assert recorded(product) == [1, 5]


def test_a_transaction_whose_failure_was_caught_does_not_pass_for_committed(product, borrow):
    with pytest.raises(DatabaseError, match="nothing was stored"), borrow() as db, db.transaction():
        db.rows("receipts.record", **record(1))
        with suppress(DatabaseError):
            db.rows("receipts.record", **record(1))
    assert recorded(product) == []


def test_one_call_leaves_the_next_no_failed_query_and_a_lock_ends_what_was_read_ahead(product, borrow):
    habits, key = Habits(), record(1)["key"]
    with (
        pytest.raises(DatabaseError),
        borrow() as db,
        habits.reading_ahead(db, product.settings, "kind", "/a", datetime.now()),
    ):
        db.steady("receipts.find", key="\0")
    with borrow() as db, habits.reading_ahead(db, product.settings, "kind", "/b", datetime.now()), db.transaction():
        assert db.steady("receipts.find", key=key) == []
        with product.connect() as other:
            other.rows("receipts.record", **record(1))
        db.rows("checkouts.lock_project", project=1)
        assert db.steady("receipts.find", key=key)


@pytest.mark.own_server
def test_a_borrowed_connection_notices_what_has_happened_since_its_last_use(product, borrow):
    borrow().__exit__()
    with product.connect() as other:
        other.execute("INSERT INTO pgrecall.migrations VALUES (9999, 'future')")
        with pytest.raises(DatabaseError, match="schema version 9999"), borrow() as db:
            db.rows("receipts.record", **record(1))
        for opened in (borrow, partial(connect_for_call, product.settings)):
            with opened() as db:
                for _ in range(2):  # an operation may take the first failure for a note, and go on
                    with pytest.raises(DatabaseError, match="schema version 9999"):
                        db.rows("receipts.record", **record(1))
        other.execute("DELETE FROM pgrecall.migrations WHERE version = 9999")
    assert recorded(product) == []
    with borrow() as db:
        pid = db.execute("SELECT pg_backend_pid()")[0][0]
    product.sql("DROP SCHEMA pgrecall CASCADE")
    with borrow() as db, db.transaction():
        db.rows("receipts.record", **record(2))
    product.sql("SELECT pg_terminate_backend(%s, 60000)", pid)
    product.sql("SELECT pg_sleep(0.1)")  # for the goodbye to cross the relay
    with borrow() as db:
        db.rows("receipts.record", **record(3))
    assert recorded(product) == [2, 3]
