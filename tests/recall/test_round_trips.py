"""At 50 ms, each round trip is felt. These are counted through the warm service, in a project with a past."""

import json

import pytest

from tests.recall.test_finding import DECIDED, TASK
from tests.support.history import agent, call, result, user
from tests.support.product import Product
from tests.support.relay import DISTANT, relaying
from tests.support.repositories import write
from tests.support.service import wait_for_background_work

MOST = 5
LOGIN = 1
NEARBY = 0.005
ERROR = "LedgerLockedError: ledger snapshot is frozen by reconciler"


@pytest.mark.own_server
def test_searches_and_hooks_make_few_round_trips(shop):
    shop.chat("rule", *DECIDED)
    shop.chat("cure", user("Run it"), call("Bash"), result(ERROR), agent("The fix is to run `make thaw` first."))
    shop.commit("Send invoices by post\n\nCarriers must never get invoices by mail, because they lose them.", {})
    write(shop.folder, {"tax/rates.py": "def vat_rate():\n    return 8\n"})
    shop.cli.run("index")
    shop.cli.run("memory", "save", "Swiss kiosks never refund in cash", "--cite", "billing.py:round_refund")
    shop.cli.run("memory", "save", "The VAT rate changes each January", "--cite", "tax/rates.py:vat_rate")
    shop.cli.run("memory", "save", "Always answer in French", "--global")
    shop.cli.run("task", "add", "Refund the Swiss kiosks")
    shop.cli.run("sessions", "sync")

    with relaying(shop.cli, NEARBY) as relay:
        far = {"PGRECALL_DATABASE_URL": relay.url, "PGRECALL_POLL_INTERVAL_SECONDS": "0"}
        cli = shop.cli.using(**far)
        sessions = map(str, range(99))

        def hook(name, **event):
            return lambda: shop.hook(name, variables=far, session_id=next(sessions), **event)

        def command(*arguments):
            return lambda: cli.run(*arguments).stdout

        def read(path):
            return hook("tool", tool_input={"file_path": path})

        def failure(error):
            return hook("tool", hook_event_name="PostToolUseFailure", error=error)

        def edit():
            """It is found at once, at any distance. That also stores it, which is not counted."""
            relay.latency = DISTANT
            write(shop.folder, {"zoo.py": "def walrus():\n    pass\n"})
            found = cli.run("search", "--literal", "walrus")
            assert "def walrus" in found.stdout and found.stderr == ""
            relay.latency = NEARBY

        # Each is warmed by another question than the one that is counted.
        cases = [
            (command("search", "late fee"), command("search", "round refund"), "never refund in cash"),
            (command("search", "LATE_FEE"), command("search", "vat_rate"), "each January"),
            (command("search", "--literal", "fee"), command("search", "--literal", "cents"), "round(cents)"),
            (command("symbol", "vat_rate"), command("symbol", "round_refund"), "billing.py"),
            (edit, command("search", "walrus that passes"), "def walrus"),
            (hook("prompt", prompt="Rename a variable"), hook("prompt", prompt="Draw zebras and giraffes"), ""),
            (hook("prompt", prompt="Rename a variable"), hook("prompt", prompt=TASK), "5 rappen"),
            (read("billing.py"), read("tax/rates.py"), "each January"),
            (failure("KeyError: zebra giraffe"), failure(ERROR), "make thaw"),
            (hook("subagent-start"), hook("subagent-start"), "search_code"),
            (command("memory", "search", "French"), command("memory", "search", "kiosks"), "in cash"),
            (command("sessions", "search", "ledger"), command("sessions", "search", "kiosks"), "rule"),
            (hook("session-start"), hook("session-start"), "Last conversation here"),
        ]
        for warm, counted, expected in cases:
            warm()
            wait_for_background_work(cli)
            with relay.counting() as trips:
                text = counted()
                wait_for_background_work(cli)
            assert expected in text and len(trips) <= MOST, repr(trips)

        # What is read ahead is read anew, so another's change counts at once.
        shop.cli.run("project", "rename", "shop", "store")
        assert "project store]" in hook("session-start")()
        cli.run("search", "walrus")
        wait_for_background_work(cli)
        with relay.counting() as trips:
            assert "no words" in cli.run("search", "!").stderr
        assert len(trips) == 1, repr(trips)


@pytest.mark.own_server
def test_a_new_process_reads_ahead_too_and_does_without_a_damaged_record(shop):
    shop.cli.run("memory", "save", "Swiss kiosks never refund in cash", "--cite", "billing.py:round_refund")
    with relaying(shop.cli, NEARBY) as relay:
        far = shop.cli.using(PGRECALL_DATABASE_URL=relay.url).without_service()

        def trips_of_start(expected="never refund in cash"):
            variables = {"PGRECALL_DATABASE_URL": relay.url, "PGRECALL_WATCH": "false"}
            with relay.counting() as trips:
                assert expected in shop.hook("session-start", variables=variables)
            return trips

        trips_of_start()
        shop.cli.run("task", "add", "Count the kiosks")
        assert len(trips := trips_of_start("Count the kiosks")) <= MOST + LOGIN, repr(trips)

        far.run("search", "round refund")
        files = list((far.settings.data_dir / "habits").iterdir())
        assert not any(word in file.read_text().lower() for file in files for word in ("kiosk", "swiss", "cash"))
        gone, changed = ({"requests": [[query, 1, {}]]} for query in ("gone.query", "checkouts.find"))
        for damage in ("{", '{"requests": 7}', json.dumps(gone), json.dumps(changed)):
            for file in files:
                file.write_text(damage)
            assert "billing.py" in far.run("search", "round refund").stdout and files


@pytest.mark.own_server
def test_without_the_service_a_call_adds_only_the_login_and_the_file_list(shop):
    shop.chat("rule", *DECIDED)
    shop.commit("Send invoices by post\n\nCarriers must never get invoices by mail, because they lose them.", {})
    shop.cli.run("index")
    shop.cli.run("memory", "save", "Swiss kiosks never refund in cash", "--cite", "billing.py:round_refund")
    shop.cli.run("sessions", "sync")
    with relaying(shop.cli, NEARBY) as relay:
        far = {"PGRECALL_DATABASE_URL": relay.url, "PGRECALL_WATCH": "false"}
        cli, sessions = Product(shop.folder, shop.cli.variables).using(**far), map(str, range(9))
        for ask, expected, file_list in [
            (lambda: cli.run("search", "round the refund").stdout, "in cash", 1),
            (lambda: cli.run("search", "round_refund").stdout, "in cash", 1),
            (lambda: cli.run("sessions", "search", "kiosks").stdout, "rule", 0),
            (lambda: shop.hook("prompt", variables=far, session_id=next(sessions), prompt=TASK), "5 rappen", 0),
        ]:
            ask()
            with relay.counting() as trips:
                assert expected in ask()
            assert len(trips) <= MOST + LOGIN + file_list, repr(trips)
