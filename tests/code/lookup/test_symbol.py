import re

import pytest

from pgrecall.base.text import cost
from pgrecall.code.graph.loading import graph_of
from pgrecall.code.lookup.report import report_on
from pgrecall.code.lookup.targets import look_up
from pgrecall.code.lookup.text import Page, render_symbol
from pgrecall.projects.identity import locate
from tests.support.browsing import FILES
from tests.support.in_process import InProcess
from tests.support.repositories import commit

STORES = '''\
import abc


def traced(function): ...


class Disk(abc.ABC):
    def __init__(self):
        self.retries = 3

    def save(self):
        """Write it."""

    @traced
    def flush(self):
        self.save()
        return self.retries

    def neighbour(self): ...


class Ssd(Disk):
    def save(self): ...


class Cloud:
    def save(self): ...
'''
JAVA = """\
class Text {
    static void pad(int width) {
        @SuppressWarnings("unused")
        int spare = 0;
    }
    /** To the width of another. */
    @Deprecated
    static void
    pad(String other) {
        pad(other.length());
    }
}
"""
MORE = {
    "lib/stores.py": STORES,
    "lib/backup.py": "from lib.stores import Cloud\n\n\ndef back_up(other):\n    Cloud().save()\n    other.save()\n",
    "lib/long.py": "def long():\n"
    + "".join(f"    step_{n} = 'a line of the body, which is long'\n" for n in range(200)),
    "jvm/Text.java": JAVA,
    "web/fmt.ts": "export function formatDate() {}\n",
    "web/index.ts": "export { formatDate as prettyDate } from './fmt';\n",
    "go/shape.go": "package shape\ntype Shape interface{ Area() int }\ntype Dot struct{}\nfunc (Dot) Area() int {}\n",
    **{
        f"lib/users/user_{n:02}.py": f"from lib.stores import traced\n\n\ndef use_{n}(x):\n"
        "    traced(x)\n    x.traced()\n"
        for n in range(40)
    },
}


@pytest.fixture(scope="module")
def library(running, empty_database, tmp_path_factory):
    empty_database()
    cli = InProcess(commit(tmp_path_factory.mktemp("library"), FILES | MORE), running.variables)
    cli.run("index")
    return cli


def lines(library, *arguments):
    return library.run("symbol", *arguments).stdout.splitlines()


def places(entries):
    return [(each["path"], each["line"]) for each in entries]


def test_each_definition_has_its_own_references_and_the_source_comes_before_its_tests(library):
    assert lines(library, "Invoice") == [
        "lib/models.py:5-9 class Invoice",
        "  A bill for one order.",
        "tests/test_models.py:1-2 class Invoice",
        "  class Invoice(Fake)",
        "Supertypes: outside: Fake",
        "5 references in 3 files:",
        "To lib/models.py:Invoice:",
        "lib/billing.py: 1 import; 5 in bill",
        "  5 Invoice(Customer()).save()",
        "lib/reports.py: 1 import; 6 in Report.rows",
        "  6 Invoice()",
        "To tests/test_models.py:Invoice:",
        "tests/test_models.py: 6 in test_it",
        "  6 Invoice()",
    ]


@pytest.mark.parametrize(
    "target",
    ["Cloud.save", "Cloud::save", "Cloud#save()", "lib.stores.Cloud.save", "lib/stores.py:Cloud.save", "stores.py:27"],
)
def test_every_form_of_target_gives_the_same_references_with_the_possible_apart(library, target):
    found = library.json("symbol", target)
    assert [(each["parent"], each["name"]) for each in found["definitions"]] == [("Cloud", "save")]
    (reference,) = found["references"]
    expected = {"path": "lib/backup.py", "line": 5, "caller": "back_up", "kind": "call", "text": "Cloud().save()"}
    assert reference.items() >= expected.items()
    assert places(found["possible"]) == [("lib/backup.py", 6)]


def test_a_body_leaves_the_unresolved_sites_for_the_next_page(library):
    *first, footer = lines(library, "Cloud.save", "--body")
    assert first[-2:] == ["1 reference in 1 file, and 1 possible:", "lib/backup.py: 5 in back_up"]
    assert lines(library, "Cloud.save", "--body", "--offset", footer.split()[-1])[-1] == "lib/backup.py: 6 in back_up"


def test_a_method_has_what_it_overrides_and_the_calls_that_may_reach_it_through_that(library):
    assert lines(library, "Ssd.save")[2:] == [
        "Overrides: lib/stores.py: Disk.save 11",
        "No resolved references, and 2 possible:",
        "Possible, through Disk.save:",
        "lib/stores.py: 16 in Disk.flush",
        "  16 self.save()",
        "Possible, unresolved:",
        "lib/backup.py: 6 in back_up",
        "  6 other.save()",
    ]


def test_supertypes_subtypes_and_calls(library):
    def named(target, key):
        return [(each["name"], each["path"], each["line"]) for each in library.json("symbol", target, "--calls")[key]]

    assert named("Disk", "subtypes") == [("Ssd", "lib/stores.py", 22)]
    assert named("Ssd", "supertypes") == [("Disk", "lib/stores.py", 7)]
    assert named("Shape", "subtypes") == [("Dot", "go/shape.go", 3)]
    assert named("Dot", "supertypes") == [("Shape", "go/shape.go", 2)]
    assert named("Disk.flush", "calls") == [("traced", "lib/stores.py", 4), ("Disk.save", "lib/stores.py", 11)]


def test_a_field_an_inherited_member_another_name_and_a_module_are_targets_too(library):
    assert [each["kind"] for each in library.json("symbol", "Disk.retries")["references"]] == ["write", "read"]
    assert lines(library, "Ssd.flush")[0] == "lib/stores.py:15-17 method Disk.flush"
    assert lines(library, "prettyDate")[:2] == [
        "prettyDate is another name for this.",
        "web/fmt.ts:1-1 function formatDate",
    ]
    assert lines(library, "test_models.Invoice")[0].startswith("tests/test_models.py:1")
    assert lines(library, "Order.flush")[0] == "Nothing is defined as Order.flush; these are all named flush."
    assert places(library.json("symbol", "ABC")["references"]) == [("lib/stores.py", 7)]


@pytest.mark.parametrize("target", ["Disk.flush", "lib/stores.py:flush", "lib/stores.py:14", "lib/stores.py:17"])
def test_a_body_is_whole_with_its_decorators_and_no_neighbour(library, target):
    body = STORES.splitlines()[13:17]
    assert library.json("symbol", target, "--body")["definitions"][0]["text"] == "\n".join(body)
    assert lines(library, target, "--body")[1:-1] == [f"{number} {line}" for number, line in enumerate(body, 14)]


def test_overloads_are_one_target_whose_references_say_which_is_called_and_each_has_its_own_body(library):
    assert lines(library, "jvm/Text.java:10", "--body") == [
        "jvm/Text.java:9-11 method Text.pad",
        "  To the width of another.",
        *(f"{number} {line}" for number, line in enumerate(JAVA.splitlines()[6:11], 7)),
        "1 reference in 1 file:",
        "To jvm/Text.java:2:",
        "jvm/Text.java: 10 in Text.pad",
    ]


def pages(library, *arguments):
    offset = "0"
    while offset:
        yield (text := library.run("symbol", *arguments, "--offset", offset).stdout)
        offset = "".join(re.findall(r"use offset (\d+)", text))


def test_a_long_body_may_pass_the_usual_budget_and_pages_under_a_given_one(library):
    numbers = [str(number) for number in range(1, 202)]
    assert re.findall(r"(?m)^\d+", library.run("symbol", "long", "--body").stdout) == numbers
    paged = [*pages(library, "long", "--body", "--max-tokens", 1000)]
    assert re.findall(r"(?m)^\d+", "".join(paged)) == numbers and all(cost(page) <= 4_001 for page in paged)


def test_pages_give_each_site_once_and_fill_their_budget(library):
    paged = [*pages(library, "traced", "--max-tokens", 250)]
    assert [len(re.findall(pattern, "".join(paged))) for pattern in (r"5 in use_", r"6 in use_")] == [40, 40]
    assert all(850 < cost(page) <= 1_001 for page in paged[:-1])
    whole = library.json("symbol", "traced", "--limit", 1000)
    assert (whole["total_references"], whole["total_possible"], whole["next_offset"]) == (81, 40, None)
    part = library.json("symbol", "traced", "--limit", 3, "--offset", 80)
    assert (part["references"], part["possible"]) == (whole["references"][80:], whole["possible"][:2])
    assert part["next_offset"] == 83


def test_an_unknown_name_gets_suggestions_and_a_bad_place_says_what_is_wrong(library):
    for name, closest in [
        ("invoice", "Invoice"),
        ("onlyHere", "only_here"),
        ("Invoise", "Invoice"),
        ("stores.py:flsh", "flush"),
    ]:
        assert f"Closest: {closest}" in lines(library, name)[0]
    for target, error in [
        ("lib/stores.py:2", "in no definition"),
        ("lib/store.py:save", "Closest: lib/stores.py"),
        ("lib/stores.py", "is a file"),
        (" ", "Give"),
    ]:
        assert error in library.run("symbol", target, status=1 if target.strip() else 2).stderr


def test_any_budget_is_kept(library):
    with library.connect() as db:
        graph = graph_of(db, checkout := locate(db, library.settings, library.cwd).checkout)
        for name in ("Disk", "step_1", "Order.save", "traced", "long", "名" * 300):
            report = report_on(db, checkout, graph, name, look_up(db, checkout, graph, name), calls=True)
            for page in (Page(), Page(body=True), Page(offset=3)):
                assert all(cost(render_symbol(report, page, budget)[0]) <= budget for budget in range(180, 900, 7))
