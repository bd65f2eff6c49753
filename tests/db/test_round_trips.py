"""What talking to a distant database costs."""

import psycopg

from tests.support.relay import DISTANT, relaying


def test_the_relay_counts_turns_and_not_statements(product):
    with relaying(product, DISTANT) as relay, psycopg.connect(relay.url, autocommit=True) as connection:
        with relay.counting() as trips:
            connection.execute("SELECT 1")
            connection.execute("SELECT repeat('x', %s)", [3_000_000])
            with connection.pipeline():
                connection.execute("SELECT %s", [3])
                connection.execute("SELECT 4")
        assert [trip.statements for trip in trips][:3] == [
            ["SELECT 1"],
            ["SELECT repeat('x', $1)"],
            ["SELECT $1", "SELECT 4"],
        ], trips
