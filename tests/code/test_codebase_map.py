import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.base.text import cost, total_cost
from pgrecall.code.codebase_map import FOLDED, SMALLEST_BUDGET, draw_map, draw_tree
from pgrecall.errors import NotFound
from tests.support.browsing import indexed_library
from tests.support.repositories import write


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


def test_a_built_ins_name_credits_no_file_and_a_shared_name_only_the_one_that_is_meant(cli):
    files = {
        "ui/shim.d.ts": "interface Error { code: number }\ninterface Window { debug: boolean }\n",
        "lib/app/core_ext.rb": "class String\n  def blank?; end\nend\n",
        "lib/app/json.rb": "module Encoder; end\n",
        "compat.c": "void *malloc(int size) { return 0; }\n",
        "old/render.ts": "export function render() {}\n",
        "ui/render.ts": "export function render() {}\n",
        "ui/index.ts": "export * from './render';\n",
    }
    for n in range(3):
        files[f"pages/p{n}.ts"] = f"import {{ render }} from '../ui';\nrender(new Error('{n}'), window as Window);\n"
        files[f"jobs/j{n}.rb"] = f"require 'json'\nString.new('{n}')\n"
        files[f"native/n{n}.c"] = f"void f{n}(void) {{ malloc(1); }}\n"
    write(cli.cwd, files)
    cli.run("index")
    assert cli.run("map").stdout.splitlines()[1:5] == [
        "Most referenced:",
        " ui/render.ts: render",
        " ui/index.ts",
        "Layout:",
    ]


def test_a_folder_opens_however_its_path_is_given(library):
    product, db, checkout = library
    for folder, cwd in [("lib", None), ("./lib/", None), (str(product.cwd / "lib"), None), (".", product.cwd / "lib")]:
        text = draw_map(db, checkout, folder, 6_000, cwd)
        assert text.startswith("lib/ (5 files)") and "test_models" not in text
    with pytest.raises(NotFound, match="Closest: lib"):
        draw_map(db, checkout, "libs", 6_000)


def test_a_small_budget_folds_the_map_and_says_so(library):
    assert "Folded to fit" in draw_map(*library[1:], "", 118)
    assert all(cost(draw_map(*library[1:], "", budget)) <= budget for budget in range(118, 300))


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
