import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.base.text import total_cost
from pgrecall.code.folder_tree import FOLDED, SMALLEST_BUDGET, draw_tree

LAYOUTS = {
    "nested": lambda n: f"package_{n % 20}/module_{n % 500}/file_{n}.py",
    "flat": lambda n: f"file_{n}.py",
    "a folder for each file": lambda n: f"folder_{n}/index.ts",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fifty_thousand_files_fold_to_fit_and_the_weightiest_shows(layout):
    files = [(LAYOUTS[layout](n), 500.0 if n == 31_337 else 1.0) for n in range(50_000)]
    lines = draw_tree(files, 6_000)
    assert 3_000 < total_cost(lines) <= 6_000
    assert lines[-1] == FOLDED and "_31337" in "\n".join(lines)


def test_a_tree_that_just_fits_is_whole_and_joins_lone_folders():
    files = [("setup.py", 1.0), ("src/main/java/App.java", 1.0), ("src/main/java/util/Text.java", 2.0)]
    whole = ["./: setup.py", "src/main/java/ (2): App.java", " util/ (1): Text.java"]
    assert draw_tree(files, total_cost(whole)) == whole


def test_a_very_deep_path_is_drawn():
    assert draw_tree([("a/" * n + "f.py", 1.0) for n in range(1_200)], 2_000)[-1] == FOLDED


names = st.sampled_from(["a", "src", "数据", "x" * 60, "two\nlines"])


@given(st.sets(st.lists(names, min_size=1, max_size=5).map("/".join), max_size=40), st.integers(SMALLEST_BUDGET, 900))
def test_any_tree_fits_any_budget(paths, budget):
    lines = draw_tree([(path, len(path)) for path in sorted(paths)], budget)
    assert total_cost(lines) <= budget and not any("\n" in line for line in lines)
