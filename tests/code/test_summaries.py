import pytest

from pgrecall.base.text import cost
from pgrecall.code.summaries import render_summary, summarise
from pgrecall.errors import NotFound
from tests.support.browsing import indexed_library
from tests.support.repositories import commit


@pytest.fixture(scope="module")
def library(running, tmp_path_factory):
    with indexed_library(running, tmp_path_factory.mktemp("library")) as found:
        yield found


def test_a_summary_has_the_description_and_outline_but_no_licence(library):
    product, _, _ = library
    assert product.at(product.cwd / "lib").run("summary", "models.py").stdout.splitlines() == [
        "lib/models.py (python, 14 lines)",
        "The records of a shop.",
        "5-9 class Invoice",
        " 8-9 def save(self, force=False)",
        "12-14 class Customer",
        " 13-14 def save(self)",
    ]


def test_the_outline_loses_detail_before_it_loses_the_end_of_the_file(library):
    summary = summarise(*library[1:], "lib/large.py")
    full, names, top = (render_summary(summary, budget) for budget in (6_000, 600, 200))
    assert "first_argument" in full and "more definitions" not in full
    assert "step_3" in names and "LIMIT_5" in names and "first_argument" not in names
    assert "Stage5" in top and "step_" not in top and "30 more definitions" in top
    assert all(cost(render_summary(summary, budget)) <= budget for budget in range(150, 2_000, 7))


@pytest.mark.parametrize("given", ["./lib/models.py", "/lib/models.py", r"lib\models.py", "lib/models.py:5-8"])
def test_a_path_may_be_spelt_loosely(library, given):
    assert summarise(*library[1:], given).path == "lib/models.py"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("lib/blob.py", "not indexed: .*binary"),
        ("src/models.py", "Closest: lib/models.py"),
        ("lib/reprots.py", "Closest: lib/reports.py"),
        ("lib", "is a folder"),
        ("../outside", "has no indexed file"),
    ],
)
def test_a_path_with_no_summary_gets_the_reason_or_the_closest(library, given, message):
    with pytest.raises(NotFound, match=message):
        summarise(*library[1:], given)


def test_a_test_files_outline_is_its_titles(cli, tmp_path):
    text = "describe('Cart', () => {\n  it('keeps 0.5 kg', () => {\n    const spy = () => 1\n  })\n})\n"
    app = cli.at(commit(tmp_path / "app", {"cart.spec.ts": text, "cart.ts": "export class Cart {}\n"}))
    assert app.run("summary", "cart.spec.ts").stdout.splitlines()[1:] == ["1-5 Cart", " 2-4 keeps 0.5 kg"]
    assert [found["path"] for found in app.json("symbol", "Cart")["definitions"]] == ["cart.ts"]
