import pytest

from pgrecall.base.text import cost
from pgrecall.code.codebase_map import draw_map
from pgrecall.errors import NotFound
from tests.support.browsing import indexed_library


@pytest.fixture(scope="module")
def library(running, tmp_path_factory):
    with indexed_library(running, tmp_path_factory.mktemp("library")) as found:
        yield found


def test_the_most_referenced_files_and_names_come_first(library):
    product, _, _ = library
    lines = product.run("map").stdout.splitlines()
    assert lines[1:3] == ["Most referenced:", " lib/models.py: Invoice, Customer"]
    assert lines[-3:] == [
        "./: README.md",
        "lib/ (5): models.py, alone.py, billing.py, large.py, reports.py",
        "tests/ (1): test_models.py",
    ]


def test_a_use_in_its_own_file_does_not_count(library):
    assert "only_here" not in draw_map(*library[1:], "", 6_000)


def test_a_folder_opens_however_its_path_is_given(library):
    product, db, checkout = library
    for given, cwd in [("lib", None), ("./lib/", None), (str(product.cwd / "lib"), None), (".", product.cwd / "lib")]:
        text = draw_map(db, checkout, given, 6_000, cwd)
        assert text.startswith("lib/ (5 files)") and "test_models" not in text
    with pytest.raises(NotFound, match="Closest: lib"):
        draw_map(db, checkout, "libs", 6_000)


def test_a_small_budget_folds_the_map_and_says_so(library):
    assert "Folded to fit" in draw_map(*library[1:], "", 118)
    assert all(cost(draw_map(*library[1:], "", budget)) <= budget for budget in range(118, 300))
