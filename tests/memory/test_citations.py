import subprocess
import sys

import pytest

from tests.support.repositories import commit, write

REFUND = 'def refund_payment(order):\n    fee = order.total * 0.1\n    return notify(order, "refund", fee)\n'
CHARGE = "def charge_card(order):\n    return order.total\n"
LEDGER = "class Ledger:\n    def post(self, entry):\n        self.rows.append(entry)\n"
BILLING = f"import os\n\n\n{REFUND}\n\n{CHARGE}"
REFORMATTED = (
    "# Money.\nimport os\ndef refund_payment( order ):\n  # a tenth\n  fee = order.total*0.1\n"
    f"  return notify(\n    order,\n    'refund',\n    fee,\n  )\n{CHARGE}"
)


@pytest.fixture
def shop(cli, tmp_path):
    files = {"shop/billing.py": BILLING, "shop/ledger.py": LEDGER, "shop/limits.yaml": "retries: 3\n"}
    return cli.at(commit(tmp_path / "shop", files))


def states(shop):
    memories = shop.json("memory", "list")["memories"]
    return {m["content"]: [(c["state"], c["now"]) for c in m["citations"]] for m in memories}


def test_each_kind_of_change_to_a_symbol_or_file_is_told_apart(shop):
    shop.run("memory", "save", "symbol", "--cite", "shop/billing.py:refund_payment")
    shop.run("memory", "save", "file", "--cite", "shop/billing.py")
    shop.run("memory", "save", "See billing.py")
    here, there, symbol = "shop/billing.py", "shop/money.py", "shop/billing.py:refund_payment"
    edited = BILLING.replace("0.1", "0.2")
    outcomes = [
        ({here: REFORMATTED}, ("intact", symbol), ("intact", here), ("intact", here)),
        ({here: BILLING + "\n\nVAT = 20\n"}, ("intact", symbol), ("changed", here), ("intact", here)),
        ({here: edited}, ("changed", symbol), ("changed", here), ("intact", here)),
        ({there: BILLING}, ("moved", f"{there}:refund_payment"), ("moved", there), ("moved", there)),
        ({there: edited}, ("changed", f"{there}:refund_payment"), ("changed", there), ("moved", there)),
        ({here: CHARGE, there: REFUND}, ("moved", f"{there}:refund_payment"), ("changed", here), ("intact", here)),
        (
            {here: BILLING.replace("refund_payment", "repay")},
            ("moved", f"{here}:repay"),
            ("changed", here),
            ("intact", here),
        ),
        ({here: CHARGE}, ("gone", None), ("changed", here), ("intact", here)),
        ({}, ("gone", None), ("gone", None), ("gone", None)),
        ({here: BILLING}, ("intact", symbol), ("intact", here), ("intact", here)),
    ]
    for files, *expected in outcomes:
        for path in (here, there):
            (shop.cwd / path).unlink(missing_ok=True)
        write(shop.cwd, files)
        assert states(shop) == {
            text: [state] for text, state in zip(("symbol", "file", "See billing.py"), expected, strict=True)
        }


def test_a_stale_memory_ranks_lower_until_it_is_confirmed(shop):
    def found():
        return [(m["content"], m["stale"]) for m in shop.json("memory", "search", "retries")["memories"]]

    stale = shop.json("memory", "save", "Retries stop early", "--cite", "limits.yaml", "--importance", 1)["id"]
    shop.run("memory", "save", "Log all retries of each slow job")
    write(shop.cwd, {"shop/limits.yaml": "retries: 9\n"})
    assert found() == [("Log all retries of each slow job", False), ("Retries stop early", True)]
    assert "STALE] Retries stop early (code: shop/limits.yaml changed)" in shop.run("context").stdout
    shop.run("memory", "confirm", stale)
    assert found()[0] == ("Retries stop early", False)


def test_a_text_cites_only_what_it_names_as_code_without_ambiguity(shop):
    write(shop.cwd, {"shop/other.py": CHARGE + "\n\ndef order():\n    pass\n"})
    shop.run("index")

    def cited(text):
        return shop.json("memory", "save", text)["citations"]

    assert cited("refund_payment and Ledger.post() race") == [
        "shop/billing.py:refund_payment",
        "shop/ledger.py:Ledger.post",
    ]
    assert cited("An order goes through charge_card, e.g. on node.js or example.com/billing.py") == []
    assert cited("In shop/other.py, charge_card is a copy.") == ["shop/other.py:charge_card"]
    assert cited("`order` is unused; billing.charge_card is not") == [
        "shop/other.py:order",
        "shop/billing.py:charge_card",
    ]


def test_a_citation_may_be_a_line_a_heading_or_relative_and_a_wrong_one_names_the_closest(shop):
    inside = shop.at(shop.cwd / "shop")
    for number, given in enumerate(("ledger.py:3", "shop/ledger.py:2-3 Ledger.post", f"{inside.cwd}/ledger.py:post")):
        assert inside.json("memory", "save", number, "--cite", given)["citations"] == ["shop/ledger.py:Ledger.post"]
    assert "Closest: shop/billing.py" in shop.error("memory", "save", "x", "--cite", "shop/biling.py")
    assert "Closest: refund_payment" in shop.error("memory", "save", "x", "--cite", "shop/billing.py:refund_paymnt")
    assert shop.count("memories") == 3


def test_a_citation_made_with_no_index_is_kept_and_checked_for_presence(cli):
    write(cli.cwd, {"ledger.py": LEDGER})
    saved = cli.json("memory", "save", "Posting is slow", "--cite", "ledger.py:post")
    assert "kept as given" in saved["notes"][0] and states(cli) == {"Posting is slow": [("unchecked", None)]}
    cli.run("index")
    assert states(cli) == {"Posting is slow": [("intact", "ledger.py:post")]}


def test_code_replies_bring_the_gotchas_and_decisions_that_cite_them(shop):
    shop.run("memory", "save", "It rounds down", "-c", "gotcha", "--cite", "shop/billing.py:refund_payment")
    shop.run("memory", "save", "A plain fact", "--cite", "shop/billing.py")
    shop.run("decision", "record", "Rows", "Append only", "--cite", "shop/ledger.py")
    (shop.cwd / "shop/billing.py").rename(shop.cwd / "shop/money.py")
    assert [m["content"] for m in shop.json("search", "refund_payment", "-n", 1)["memories"]] == ["It rounds down"]
    assert [m["content"] for m in shop.json("summary", "shop/ledger.py")["memories"]] == ["Rows: Append only"]
    reply = shop.run("search", "refund_payment order", "--max-tokens", 150).stdout
    assert "It rounds down" in reply and len(reply) <= 600


def test_restating_a_memory_renews_what_it_cites(shop):
    cites = ("--cite", "shop/billing.py:refund_payment", "--cite", "shop/ledger.py")
    shop.run("memory", "save", "It rounds down", *cites)
    write(shop.cwd, {"shop/billing.py": BILLING.replace("0.1", "0.2")})
    (shop.cwd / "shop/ledger.py").unlink()
    assert shop.json("memory", "save", "it rounds down.")["outcome"] == "strengthened"
    assert states(shop) == {"It rounds down": [("intact", "shop/billing.py:refund_payment")]}


def test_a_code_search_imports_nothing_of_memory_until_something_is_cited():
    code = "import sys, pgrecall.ops.code; print(*sys.modules)"
    assert "pgrecall.memory" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_rename_is_followed_though_a_comment_keeps_the_old_name(shop):
    text = "def charge_card(order):\n    # charge_card is slow\n    return order.total\n"
    write(shop.cwd, {"shop/billing.py": text})
    shop.run("memory", "save", "slow", "--cite", "shop/billing.py:charge_card")
    write(shop.cwd, {"shop/billing.py": text.replace("def charge_card", "def charge")})
    assert states(shop) == {"slow": [("moved", "shop/billing.py:charge")]}


def test_digests_from_another_version_of_the_index_flag_only_real_changes(shop):
    def with_decorator(name):
        write(shop.cwd, {"shop/billing.py": f"# {name}\n\n@{name}\n{CHARGE}\n{REFUND}"})

    with_decorator("cached")
    for name in ("charge_card", "refund_payment"):
        shop.run("memory", "save", name, "--cite", f"shop/billing.py:{name}")
    shop.sql("UPDATE pgrecall.memories SET citations = jsonb_set(citations, '{0,code_digest}', '\"0\"') RETURNING id")
    with_decorator("retried")
    assert {text: state for text, ((state, _),) in states(shop).items()} == {
        "charge_card": "changed",
        "refund_payment": "intact",
    }


def test_a_change_is_noticed_in_code_that_was_cited_with_no_index(app, notebook):
    commit(app.cwd, {"billing.py": BILLING})
    for cited in ("billing.py", "billing.py:refund_payment"):
        notebook.save(cited, cite=(cited,))
    assert {state for ((state, _),) in states(app).values()} == {"intact"}
    write(app.cwd, {"billing.py": BILLING.replace("0.1", "0.2")})
    found = {text: state for text, ((state, _),) in states(app).items()}
    assert found == {"billing.py": "changed", "billing.py:refund_payment": "unverified"}
