"""Which lines of which definitions a reply shows, on a small invented project, by keyword alone."""

import json
from dataclasses import replace

import pytest

from pgrecall.code.results import SearchRequest, render_reply
from pgrecall.code.search import search_code
from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.run import IndexRun
from tests.support.repositories import write

FILLER = "".join(f"    def step_{n}(self):\n        return self.state + {n}\n\n" for n in range(40))
OPTIONS = "".join(f"option_{n} = {n}\n" for n in range(12))
FILES = {
    "kiln/oven.py": (
        'class Oven:\n    """Fires pots. The door lock and the glaze temperature are set for each firing."""\n\n'
        "    def lock_door(self):\n        if self.temperature > 60:\n            self.door.locked = True\n\n"
        f"{FILLER}"
        "    def unlock_door(self):\n        self.cool_down()\n        self.door.locked = False\n\n"
        "    def cool_down(self):\n        self.fan.start()\n"
    ),
    "kiln/settings.py": (
        "def resolve(options):\n"
        + "".join(f"    options.check({n})\n" for n in range(60))
        + "    options.soak_minutes = options.soak_minutes or 45\n    return options\n"
    ),
    "kiln/vent.py": (
        "def open_vent(flue):\n    def check(vent):\n        return vent\n\n    check(flue)\n    flue.damper = 1\n"
    ),
    "kiln/wheel.py": "def throw_clay(wheel):\n" + "".join(f"    wheel.spin({n})\n" for n in range(49)),
    "kiln/soak.py": 'def soak(oven, soak_minutes):\n    """Hold the heat."""\n    oven.wait(soak_minutes)\n',
    "kiln/glaze.go": (
        "package kiln\n\nfunc weigh() int {\n\treturn 1\n}\n\n"
        "// Mix stirs cobalt into the slurry.\nfunc Mix() int {\n\treturn 2\n}\n"
    ),
    **{f"kiln/shelf_{n}.py": f"def stack_{n}(pots):\n    door = None\n    return sorted(pots)\n" for n in range(9)},
    "kiln/startup.ts": "export function start(o) {\n"
    + "  o.step()\n" * 300
    + "  o.ventDelay ??= o.cold ? 9_000 : 4_000\n}\n",
    "kiln/vent_delay.ts": "export function rush(o) {\n  return { ventDelay: o.ventDelay < 50 ? 50 : o.ventDelay }\n}\n",
    **{f"docs/vent_delay_{n}.md": f"# Vent delay {n}\n\nThe default vent delay suits kiln {n}.\n" for n in range(25)},
    "kiln/typing_notes.py": "def cast(value):\n    return value  # pyright can't follow this\n",
    "pyproject.toml": f"[project]\n{OPTIONS}\n[tool.pyright]\nstrict = true\n\n[tool.x]\n{OPTIONS}",
    "setup.cfg": f"[env:sieve]\nrun = sieve\n{OPTIONS}\n[sieve:mesh]\nfine = 1\n\n[sieve]\nwet = 1\n\n[x]\n{OPTIONS}",
    "tests/setup.cfg": "[sieve]\nsieve = settings\n\n[soak]\nminutes = 1\n",
    ".sieveignore": "# The sieve is configured to skip these\nsieve\n.sieve\n",
    "package.json": json.dumps({f"key{n}": n for n in range(30)} | {"engines": {"node": "22.1"}}, indent=2),
    "docs/firing.md": "# Firing\n\nLoad the shelves.\n\n## Cooling down\n\nWait a night before you open the oven.\n",
    "tests/test_oven.py": "def test_fan_starts():\n    pass\n\n\ndef test_hot_door_stays_locked():\n    assert True\n",
}


@pytest.fixture(scope="module")
def search(running, empty_database, tmp_path_factory):
    empty_database()
    settings = replace(running.settings, embedder="none")
    with running.connect() as db:
        run = IndexRun.start(db, settings, IndexChoice(write(tmp_path_factory.mktemp("pottery"), FILES)))
        run.update_keywords()
        yield lambda query, **options: search_code(db, settings, [run.checkout], SearchRequest(query, **options))


@pytest.mark.parametrize(
    ("query", "path", "line"),
    [
        ("where is pyright configured", "pyproject.toml", "[tool.pyright]\nstrict = true"),
        ("which node version does this repo use", "package.json", '"node": "22.1"'),
        ("what do the docs say about cooling down", "docs/firing.md", "Wait a night"),
        ("test that a hot door stays locked", "tests/test_oven.py", "def test_hot_door_stays_locked"),
        ("how the oven cools down", "kiln/oven.py", "self.fan.start()"),
        ("fix: open_vent is stuck", "kiln/vent.py", "flue.damper = 1"),
        ("stirring cobalt", "kiln/glaze.go", "// Mix stirs cobalt into the slurry.\nfunc Mix"),
    ],
)
def test_the_first_hit_shows_the_answer_in_any_kind_of_file(search, query, path, line):
    first = search(query).hits[0]
    assert first.path == path and line in first.text and "option_" not in first.text


@pytest.mark.parametrize("query", ["where is sieve configured", "sieve settings", "how is sieve set up in this repo"])
def test_a_question_about_a_tools_settings_gets_its_own_section_first(search, query):
    first = search(query).hits[0]
    assert first.path == "setup.cfg" and first.text.startswith("[sieve]\nwet = 1")


def test_a_section_in_a_tests_config_is_not_moved_up(search):
    assert search("soak options").hits[0].path.startswith("kiln/")


def test_a_question_about_a_value_gets_the_line_that_sets_it(search):
    assert any("or 45" in hit.text for hit in search("what is the default for soak minutes").hits[:2])


def test_the_line_that_sets_a_value_is_found_among_many_pages_about_it(search):
    assert any("o.ventDelay ??=" in hit.text for hit in search("what is the default vent delay").hits[:2])


def test_no_budget_makes_a_hit_longer_than_a_window(search):
    hit = search("start is missing a step", max_tokens=20_000).hits[0]
    assert hit.symbol == "start" and hit.end_line - hit.start_line == 79


def test_a_likely_function_comes_whole_or_its_heading_says_where_the_rest_is(search):
    assert "kiln/wheel.py:1-50 throw_clay" in render_reply(search("throw the clay")).split("\n")
    for query in ("start is missing a step", "start"):
        part = (results := search(query)).hits[0]
        assert part.symbol_lines == (1, 303) and part.end_line - part.start_line < 302
        assert f"kiln/startup.ts:{part.start_line}-{part.end_line} start (of 1-303)\n" in render_reply(results)


def test_a_likely_file_gives_several_functions_before_its_class_docstring(search):
    hits = search("The oven door stays locked\nAfter lock_door(), unlock_door() leaves the door locked.").hits
    in_file = [hit for hit in hits[:3] if hit.path == "kiln/oven.py"][:2]
    assert {hit.symbol for hit in in_file} == {"Oven.lock_door", "Oven.unlock_door"}
    assert all(hit.text.count("\n") == 2 for hit in in_file)


def test_unlikely_hits_take_one_line_each_unless_the_budget_is_raised(search):
    results = search("unlock the oven door")
    weak = [hit for hit in results.hits if "shelf" in hit.path]
    assert results.hits[0].symbol == "Oven.unlock_door" and "self.cool_down()" in results.hits[0].text
    assert len(weak) > 3 and all(hit.start_line == hit.end_line == 2 for hit in weak)
    assert f"{weak[0].path}:2-2 {weak[0].symbol} | door = None" in render_reply(results).split("\n")
    assert len(render_reply(search("unlock the oven door", max_tokens=20_000))) > len(render_reply(results))
