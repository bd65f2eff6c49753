import subprocess
import sys

import pytest

from tests.support.repositories import commit, git, write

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
    assert (
        "STALE] Retries stop early (code: shop/limits.yaml changed, not committed: -`retries: 3` +`retries: 9`)"
        in shop.run("context").stdout
    )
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


def test_code_replies_bring_the_memories_that_cite_them(shop):
    shop.run("memory", "save", "It rounds down", "-c", "gotcha", "--cite", "shop/billing.py:refund_payment")
    shop.run("memory", "save", "A plain fact", "--cite", "shop/billing.py")
    shop.run("decision", "record", "Rows", "Append only", "--cite", "shop/ledger.py")
    (shop.cwd / "shop/billing.py").rename(shop.cwd / "shop/money.py")
    assert [m["content"] for m in shop.json("search", "refund_payment", "-n", 1)["memories"]] == [
        "It rounds down",
        "A plain fact",
    ]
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


def test_every_version_that_was_vouched_for_is_intact_until_the_text_is_corrected(shop):
    def is_stale_on(branch):
        git(shop.cwd, "switch", "-q", branch)
        return shop.json("memory", "list")["memories"][0]["stale"]

    saved = shop.json("memory", "save", "It keeps a fee", "--cite", "shop/billing.py:refund_payment")["id"]
    for branch, files, vouch in (
        ("fee", {"shop/billing.py": BILLING.replace("0.1", "0.2")}, ("confirm", saved)),
        ("move", {"shop/billing.py": CHARGE, "shop/pay.py": REFUND.replace("0.1", "0.3")}, ("save", "it keeps a fee")),
    ):
        git(shop.cwd, "switch", "-qc", branch, "main")
        commit(shop.cwd, files)
        assert is_stale_on(branch)
        shop.run("memory", *vouch)
    assert not any(map(is_stale_on, ("main", "fee", "move")))
    shop.run("memory", "edit", saved, "It keeps 30 percent")
    assert [*map(is_stale_on, ("main", "move"))] == [True, False]


def test_a_stale_memory_says_what_changed_and_in_which_commit(shop):
    for name in ("refund_payment", "charge_card"):
        shop.run("memory", "save", f"On {name}", "--cite", f"shop/billing.py:{name}")
    shop.run("memory", "save", "Unaffected", "--cite", "shop/ledger.py")
    commits = []
    for text in (f"# Money.\n{BILLING}", BILLING.replace("0.1", "0.2"), REFUND.replace("0.1", "0.2")):
        commits.append(git(commit(shop.cwd, {"shop/billing.py": text}), "rev-parse", "HEAD"))
    listed = shop.run("memory", "list", "--stale").stdout
    assert f'changed in {commits[1][:7]} "change": -`fee = order.total * 0.1` +`fee = order.total * 0.2`)' in listed
    assert f'charge_card gone in {commits[2][:7]} "change")' in listed and "Unaffected" not in listed
    (beside,) = shop.json("search", "refund_payment")["memories"]
    assert beside["citations"][0]["change"]["commit"] == commits[1]

    write(shop.cwd, {"shop/ledger.py": LEDGER.replace("rows", "lines")})
    shop.run("memory", "save", "Vouched for before any commit", "--cite", "shop/ledger.py:post")
    last = git(commit(shop.cwd, {"shop/ledger.py": LEDGER.replace("rows", "items")}), "rev-parse", "HEAD")
    told = f'in {last[:7]} "change": -`self.lines.append(entry)` +`self.items.append(entry)`'
    assert told in shop.run("memory", "search", "vouched").stdout


def test_names_with_acronyms_and_files_with_no_extension_are_cited(shop):
    files = {"scripts/test": "#!/bin/sh\npytest\n", "Makefile": "all:\n\ttrue\n"}
    write(shop.cwd, files | {"web.py": "class HTTPException:\n    pass\n\n\nclass URLPath:\n    pass\n"})
    write(shop.cwd, {"codec.py": "class Base64:\n    pass\n"})
    shop.run("index")
    for text, cited in {
        "Careful with HTTPException here": ["web.py:HTTPException"],
        "URLPath and/or the APIs": ["web.py:URLPath"],
        "小心HTTPException的状态码": ["web.py:HTTPException"],
        "先运行scripts/test再看codec.py里的说明": ["codec.py", "scripts/test"],
        "Base64 pads": ["codec.py:Base64"],
        "Run scripts/test.": ["scripts/test"],
        "Run ./scripts/test, not the Makefile": ["scripts/test", "Makefile"],
    }.items():
        assert shop.json("memory", "save", text)["citations"] == cited


def test_a_line_outside_a_definition_cites_its_text(shop):
    config = '[project]\nname = "shop"\nrequires-python = ">=3.11"\nversion = "1"\n'
    commit(shop.cwd, {"pyproject.toml": config})
    saved = shop.json("memory", "save", "Floor", "--cite", "pyproject.toml:3")
    assert saved["citations"] == ["pyproject.toml:3"] and "4 lines" in shop.error(
        "memory", "save", "x", "--cite", "pyproject.toml:9"
    )
    write(shop.cwd, {"pyproject.toml": "# Top\n" + config.replace('"1"', '"2"')})
    assert states(shop) == {"Floor": [("intact", "pyproject.toml:4")]}
    write(shop.cwd, {"pyproject.toml": "# Top\n" + config.replace("3.11", "3.12")})
    assert '+`requires-python = ">=3.12"`' in shop.run("memory", "list", "--stale").stdout
    shop.run("memory", "confirm", saved["id"])
    assert states(shop) == {"Floor": [("intact", "pyproject.toml:4")]}


def test_a_line_of_prose_cites_its_text_and_a_heading_its_section(shop):
    guide = "# Guide\n\nStart here.\nUse the blue door.\n"
    commit(shop.cwd, {"guide.md": guide})
    assert shop.json("memory", "save", "Door", "--cite", "guide.md:4")["citations"] == ["guide.md:4"]
    assert shop.json("memory", "save", "All", "--cite", "guide.md:1")["citations"] == ["guide.md:Guide"]
    write(shop.cwd, {"guide.md": guide.replace("Start", "Begin")})
    assert [memory["content"] for memory in shop.json("memory", "list", "--stale")["memories"]] == ["All"]


def test_a_removal_is_dated_though_the_memory_was_last_confirmed_on_another_branch(shop):
    saved = shop.json("memory", "save", "It keeps a fee", "--cite", "shop/billing.py:refund_payment")["id"]
    git(shop.cwd, "switch", "-qc", "move")
    commit(shop.cwd, {"shop/billing.py": CHARGE, "shop/pay.py": REFUND.replace("0.1", "0.3")})
    shop.run("memory", "confirm", saved)
    git(shop.cwd, "switch", "-q", "main")
    removal = git(commit(shop.cwd, {"shop/billing.py": CHARGE}), "rev-parse", "HEAD")
    assert f'refund_payment gone in {removal[:7]} "change"' in shop.run("memory", "list", "--stale").stdout


def test_what_a_sparse_clone_leaves_out_is_gone_only_once_a_commit_removes_it(shop, tmp_path):
    commit(shop.cwd, {"web/page.js": "export const page = 1\n"})
    shop.run("memory", "save", "It rounds down", "--cite", "shop/billing.py:refund_payment")
    shop.run("memory", "save", "Rows live in shop/ledger.py, under shop/")
    git(tmp_path, "clone", "-q", "--sparse", str(shop.cwd), "sparse")
    sparse = shop.at(tmp_path / "sparse")
    git(sparse.cwd, "sparse-checkout", "set", "web")
    assert [memory["stale"] for memory in sparse.json("context")["memories"]] == [False, False]
    git(shop.cwd, "rm", "-q", "shop/billing.py")
    commit(shop.cwd, {})
    git(sparse.cwd, "pull", "-q")
    assert [memory["content"] for memory in sparse.json("memory", "list", "--stale")["memories"]] == ["It rounds down"]


def test_what_is_said_of_two_functions_is_no_conflict(shop):
    def conflicts(text, name):
        return shop.json("memory", "save", text, "--cite", f"shop/billing.py:{name}")["conflicts"]

    assert not (conflicts("It retries 3 times", "refund_payment") or conflicts("It retries 5 times", "charge_card"))
    assert [other["content"] for other in conflicts("It retries 9 times", "charge_card")] == ["It retries 5 times"]
