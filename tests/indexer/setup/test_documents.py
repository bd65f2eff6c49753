import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.indexer.setup.edits.documents import assign, look_up
from pgrecall.indexer.setup.edits.jsonc import JsonText

KEYS = ("servers", "ours")
ENTRY = {"command": "/opt/é x/run", "args": ["--flag"]}

words = st.text('ab/*",:{}[]\\ é\n', max_size=5)
values = st.recursive(
    st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)
gaps = st.sampled_from(["", " ", "\n", "\n\t", ' /* a, "b" ] */ ', " // c, }\n"])


@st.composite
def commented(draw, value):
    """`value` as JSON, with any layout, and comments and trailing commas wherever they may be."""
    if not isinstance(value, dict | list):
        return draw(gaps) + json.dumps(value) + draw(gaps)
    if isinstance(value, dict):
        members = [f"{draw(commented(key))}:{draw(commented(item))}" for key, item in value.items()]
    else:
        members = [draw(commented(item)) for item in value]
    inside = ",".join(members) + (draw(st.sampled_from(["", ","])) if members else "") + draw(gaps)
    return draw(gaps) + (f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]") + draw(gaps)


def parsed(text):
    return JsonText(text, trailing_commas=True).value


@given(st.data(), st.dictionaries(words, values, max_size=3), st.lists(values, max_size=3))
def test_an_edit_changes_one_value_and_keeps_every_comment(data, others, items):
    original = others | {"list": items}
    text = data.draw(commented(original))
    added = assign("jsonc", assign("jsonc", text, KEYS, ENTRY), ("list", len(items)), "new")
    assert parsed(added) == others | {"list": [*items, "new"], "servers": {"ours": ENTRY}}
    removed = assign("jsonc", assign("jsonc", added, KEYS[:1], None), ("list", len(items)), None)
    assert parsed(removed) == original
    for comment in ('/* a, "b" ] */', "// c, }"):
        assert added.count(comment) == removed.count(comment) == text.count(comment)
    if items:
        assert parsed(assign("jsonc", text, ("list", 0), None)) == others | {"list": items[1:]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{\n  "x": [\n    1\n  ]\n}\n'),
        ('{"a":1}', '{"a":1, "x": [1]}'),
        ('{\n\t"a": 1 // why\n}', '{\n\t"a": 1, // why\n\t"x": [\n\t\t1\n\t]\n}'),
        ('{\n    "a": 1,\n}\n', '{\n    "a": 1,\n    "x": [\n        1\n    ],\n}\n'),
    ],
)
def test_what_is_added_follows_the_layout_and_goes_without_a_trace(before, after):
    assert assign("jsonc", before, ("x",), [1]) == after
    assert assign("jsonc", after, ("x",), None) == (before or "{}\n")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"a": 1,}', "not valid JSON at line 1"),
        ('{\n"a": 1 /* open', "not valid JSON at line 2"),
        ("[]", "it is not an object"),
        ('{"servers": []}', "`servers` is not an object"),
    ],
)
def test_json_that_is_not_understood_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        assign("json", text, KEYS, ENTRY)


def test_of_a_repeated_key_the_one_in_force_is_edited():
    text = assign("json", '{"servers": {}, "servers": {"a": 1}}', KEYS, ENTRY)
    assert json.loads(text) == {"servers": {"a": 1, "ours": ENTRY}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "x" # mine',
        '[servers.a]\ncommand = "a" # mine\n\n[other]\nb = 1\n\n[servers.c]\ncommand = "c"\n',
        'servers = { a = { command = "a" } } # mine\n',
        '[servers]\na = { command = "a" } # mine\n',
    ],
)
def test_toml_keeps_its_meaning_and_comments_in_every_form(text):
    entry = ENTRY | {"env": {"A": "b"}}
    edited, expected = assign("toml", text, KEYS, entry), tomllib.loads(text)
    expected.setdefault("servers", {})["ours"] = entry
    assert tomllib.loads(edited) == expected
    removed = assign("toml", edited, KEYS, None)
    assert look_up("toml", removed, KEYS) is None
    assert edited.count("# mine") == removed.count("# mine") == text.count("# mine")


def test_toml_that_would_change_its_meaning_is_refused():
    with pytest.raises(ValueError, match=r"use \[servers.NAME\] tables"):
        assign("toml", 'servers.a.command = "a"\nmodel = "x"\n', KEYS, ENTRY)
