import pytest

from pgrecall.base.text import cost
from pgrecall.code.lookup import BY_NAME, find_symbol, render_symbol
from tests.support.browsing import indexed_library


@pytest.fixture(scope="module")
def library(running, tmp_path_factory):
    with indexed_library(running, tmp_path_factory.mktemp("library")) as found:
        yield found


def text_for(library, name, budget=6_000):
    return render_symbol(find_symbol(*library[1:], name), budget)


def test_definitions_come_with_their_callers_and_the_source_before_its_tests(library):
    assert text_for(library, "Invoice").splitlines() == [
        "lib/models.py:5-9 class Invoice",
        "  A bill for one order.",
        "tests/test_models.py:1-2 class Invoice",
        "  class Invoice(Fake)",
        "5 references in 3 files, matched by name only:",
        "lib/billing.py: 1; 5 in bill",
        "lib/reports.py: 1; 6 in Report.rows",
        "tests/test_models.py: 6 in test_it",
    ]


def test_the_command_gives_json_and_says_that_references_match_by_name(library):
    found = library[0].json("symbol", "save")
    assert [definition["parent"] for definition in found["definitions"]] == ["Invoice", "Customer"]
    assert found["references"] == [{"path": "lib/billing.py", "line": 5, "caller": "bill"}]
    assert BY_NAME in found["notes"]


@pytest.mark.parametrize("name", ["Customer.save", "Customer::save", "Customer#save()", "lib.models.Customer.save"])
def test_a_parent_narrows_the_definitions(library, name):
    assert [d.qualified_name for d in find_symbol(*library[1:], name).definitions] == ["Customer.save"]


def test_a_module_puts_its_definition_first(library):
    assert text_for(library, "test_models.Invoice").startswith("tests/test_models.py:1")


def test_an_unknown_parent_is_admitted(library):
    assert text_for(library, "Order.save").startswith("Nothing is defined as Order.save; these are all named save.")


@pytest.mark.parametrize(
    ("name", "closest"), [("invoice", "Invoice"), ("onlyHere", "only_here"), ("Invoise", "Invoice")]
)
def test_an_unknown_name_gets_suggestions(library, name, closest):
    assert f"Closest: {closest}" in text_for(library, name)


@pytest.mark.parametrize("name", ["Invoice", "step_1", "Order.save", "名" * 300])
def test_any_budget_is_kept(library, name):
    report = find_symbol(*library[1:], name)
    assert all(cost(render_symbol(report, budget)) <= budget for budget in range(180, 700))
