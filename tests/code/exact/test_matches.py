"""`search --literal` and `--regex`, and the same through `search_code`."""

import re
from collections import OrderedDict

import pytest

from pgrecall.db.database import Database
from tests.support.agent import serving
from tests.support.databases import member
from tests.support.relay import relaying
from tests.support.repositories import commit, git, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
FILES = {
    "src/till.py": "import tax_rate\n\n\nclass Till:\n    def total(self):\n        return tax_rate * tax_rate\n\n\n"
    "DEFAULT = old_tax_rates\n",
    # Its windows overlap, and the last is short.
    "src/long.py": "".join(f"x{number} = tax_rate + {number}\n\n" for number in range(111)),
    "src/copy/till.txt": "Tax_Rate (a+b)*\r\n\r\n\tÉté: tax_rate",
    "src/copy/twin.txt": "Tax_Rate (a+b)*\r\n\r\n\tÉté: tax_rate",
    "docs/tax.md": "# Taxes\n\n" + "é" * 300 + " tax_rate " + "z" * 300 + "\n" + "a" * 50 + "!\n",
    "empty.py": "",
}


@pytest.fixture
def shop(cli, tmp_path):
    """Without the service, so that a test's limits apply."""
    shop = cli.at(commit(tmp_path / "shop", FILES)).using(PGRECALL_WATCH="false")
    shop.run("index")
    return shop


def places(app, *arguments):
    found = app.json("search", "--limit", 1_000, *arguments)
    assert (found["total"], found["files"]) == (len(found["matches"]), len({m["path"] for m in found["matches"]}))
    return [(match["path"], match["line"], match["text"]) for match in found["matches"]]


@pytest.mark.parametrize("kept_bytes", [0, 4_000, 1 << 20], ids=["nothing kept", "some kept", "all kept"])
def test_the_lines_are_those_of_git_grep(shop, monkeypatch, kept_bytes):
    monkeypatch.setattr("pgrecall.code.exact.texts.KEPT_BYTES", kept_bytes)
    monkeypatch.setattr("pgrecall.code.exact.texts._shelves", OrderedDict())
    for *flags, pattern in [
        *(("-F", "Tax_Rate"), ("-F", "tax_rate"), ("-F", "-i", "TAX_RATE"), ("-F", "(a+b)*"), ("-F", " ")),
        *(("-E", r"^x[0-9]*7 |^class"), ("-E", "-i", r"\btax_rates?$"), ("-E", "x*")),
    ]:
        listed = git(shop.cwd, "grep", "-n", *flags, "-e", pattern).split("\n")
        expected = [(path, int(line), text) for path, line, text in (row.split(":", 2) for row in listed)]
        assert places(shop, *flags, pattern) == expected, pattern


def test_a_warm_search_reads_no_text_but_that_of_an_edited_file(shop, monkeypatch):
    read, rows = [], Database.rows

    def recording(db, query, /, **parameters):
        read.extend(parameters["contents"] if query == "exact.texts" else ())
        return rows(db, query, **parameters)

    places(shop, "-F", "warm"), places(shop, "-F", "up")
    monkeypatch.setattr(Database, "rows", recording)
    assert places(shop, "-E", "[Tt]ax") and not read
    write(shop.cwd, {"src/till.py": "levy = 1\n"})
    assert places(shop, "-F", "levy") == [("src/till.py", 1, "levy = 1")] and len(read) == 1


def test_a_reply_names_each_symbol_and_pages_within_its_budget(shop):
    assert shop.run("search", "tax_rate", "--literal", "--include", "till.py").stdout == (
        "src/till.py\n1 import tax_rate\n in Till.total\n6 return tax_rate * tax_rate\n in DEFAULT\n"
        "9 DEFAULT = old_tax_rates\n3 lines in 1 file.\n"
    )
    assert "é tax_rate z" in shop.run("search", "tax_rate", "--literal", "--language", "markdown").stdout
    everything, paged, offset = places(shop, "-F", "tax_rate"), [], 0
    while offset is not None:
        page = ("search", "tax_rate", "--literal", "--max-tokens", 300, "--offset", offset)
        found, text = shop.json(*page), shop.run(*page).stdout
        paged += [(match["path"], match["line"], match["text"]) for match in found["matches"]]
        assert len(text.encode()) <= 1_200 and f"{offset + 1}-{len(paged)} of 117 lines in 5 files." in text
        offset = found["next_offset"]
    assert paged == everything
    assert "past the end: 117 lines" in shop.run("search", "tax_rate", "-F", "--offset", 117).stdout


def test_no_answer_is_a_silent_blank(shop, monkeypatch):
    assert shop.run("search", "--regex", "(a+)+$").stdout == "No matches.\n"
    assert "is a plain |" in shop.run("search", "--regex", r"tax\|rate").stderr
    assert "No indexed file passes" in shop.run("search", "-F", "tax", "--include", "nowhere/").stderr
    errors = {"[": "missing ]", "a)(b": "regular expression", "a(?=b)": "look-around", r"a\nb": "one at a time"}
    for pattern, reason in (errors | {"": "empty", "a" * 5_000: "4,000", "(a{900}){900}": "repetition"}).items():
        assert reason in shop.error("search", "--regex", pattern, status=2)
    for arguments in (("-F", "-E"), ("-F", "--like", "src/till.py:1"), ("--offset", 3), ("-F", "src")):
        shop.run("search", "tax", *arguments, status=2)

    write(shop.cwd, {"uv.lock": "tax_rate", "logo.png": b"\0", "src/ci.py": f'TOKEN = "{TOKEN}"\n'})
    found = shop.json("search", "-F", TOKEN)
    assert (found["total"], found["notes"]) == (0, ["Not searched: 1 unindexed file (uv.lock) and 1 redacted secret."])
    assert shop.json("search", "-F", "tax", "--include", "docs/")["notes"] == []

    monkeypatch.setattr("pgrecall.code.exact.matches.LONGEST_SECONDS", 0)
    found = shop.json("search", "-E", "tax.")
    assert not found["complete"] and found["total"] == 1 and "Gave up at src/copy/till.txt" in found["notes"][0]


def test_a_reader_with_no_clone_searches_the_published_commit_of_each_project(cli, tmp_path):
    alice, viewer = member(cli, "alice"), member(cli, "viewer", "reader")
    for name in ("blog", "shop"):
        alice.at(commit(tmp_path / name, {"tax.py": f"{name} = tax_rate\n"})).run("index")
    assert places(alice.at(write(tmp_path / "shop", {"tax.py": "private = tax_rate\n"})), "-F", "private")
    assert places(viewer, "-F", "tax_rate", "-p", "shop") == [("tax.py", 1, "shop = tax_rate")]
    text = viewer.run("search", "-E", "tax_rat.", "--all").stdout
    assert re.findall(r"^\[(\w+)\] tax.py|(2 lines in 2 files)", text, re.M) == [
        *(("blog", ""), ("shop", ""), ("", "2 lines in 2 files"))
    ]


@pytest.mark.own_server
def test_a_secret_in_a_pattern_does_not_reach_a_shared_database(shop):
    with relaying(shop) as relay:
        shared = shop.using(PGRECALL_DATABASE_URL=relay.url)
        assert places(shared, "-F", TOKEN) == [] and TOKEN[4:].encode() not in relay.sent


def test_the_tool_has_the_same_modes_and_follows_edits(shop):
    with serving(shop.using(PGRECALL_WATCH="true")) as agent:
        first = agent.ask("search_code", query="TAX_RATE", mode="literal", ignore_case=True, max_tokens=100)
        assert first.startswith("[shop, ") and len(first.encode()) <= 400
        assert re.search(r"1-(\d) of 119 lines in 5 files. Next: offset \1\.$", first)
        write(shop.cwd, {"src/till.py": "def levy():\n    return tax_rate\n"})
        last = agent.ask("search_code", query="tax_rat[e]", mode="regex", offset=114)
        assert last.endswith("\nsrc/till.py\n in levy\n2 return tax_rate\n115-115 of 115 lines in 5 files.")
        for wrong in ({"mode": "fuzzy"}, {"offset": 1}, {"mode": "regex", "offset": -1}, {"mode": "regex", "limit": 0}):
            assert agent.once("search_code", query="tax", **wrong).startswith("Error: ")
