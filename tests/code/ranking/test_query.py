import pytest

from pgrecall.code.ranking.query import MOST_TERMS, parse_query


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("the total is wrong after a refund", "report"),
        ("why does the upload hang", "report"),
        ("the wrong version is printed for a plugin", "report"),
        ("a refund should not change the total", "report"),
        ("strict mode is enabled", "question"),
        ("a spec where the upload fails", "question"),
        ("where is the total computed", "question"),
        ("function that returns the total", "question"),
        ("QuerySet.filter", "symbol"),
        ("Rack::Builder", "symbol"),
        ("save()", "symbol"),
        ("how are passwords hashed?", "question"),
        ("订单总金额", "question"),
        ("Login fails\nSteps to reproduce", "issue"),
        ("word " * 60, "issue"),
    ],
)
def test_the_kind_of_a_query(text, kind):
    assert parse_query(text).kind == kind


def test_function_words_are_dropped_unless_they_are_all_there_is():
    assert set(parse_query("how is the cart saved").terms) == {"cart", "save"}
    assert set(parse_query("if not").terms) == {"if", "not"}


def test_stack_frames_come_innermost_first():
    python = 'Traceback\n  File "a/outer.py", line 3, in f\n  File "a/inner.py", line 9, in g'
    node = "TypeError\n    at g (/app/inner.ts:9:2)\n    at f (/app/outer.ts:3:1)"
    assert parse_query(python).frames == (("a/inner.py", 9), ("a/outer.py", 3))
    assert parse_query(node).frames == (("/app/inner.ts", 9), ("/app/outer.ts", 3))


def test_quotes_are_phrases_in_a_question_but_not_in_a_pasted_issue():
    assert parse_query('where is “card declined” raised, "or').phrases == ("card declined",)
    assert parse_query('Crash\nraise Error("card declined")').phrases == ()


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("tests for computed_field", {"test"}),
        ("where is the parser tested", {"test"}),
        ("test_parse_header", {"test"}),
        ("how the runner retries a flaky test", set()),
        ("latest contest results", set()),
        ("deployment docs", {"docs"}),
    ],
)
def test_which_queries_ask_for_files_that_usually_rank_low(text, roles):
    assert parse_query(text).asks_for == roles


def test_an_issues_list_of_versions_is_ignored():
    query = parse_query("Upload hangs\nnumpy: 1.26.4\n- pandas==2.2\nscipy : None\nIt began with 2.0 of boto.")
    assert query.text == "Upload hangs\nIt began with 2.0 of boto."


def test_an_issue_templates_instructions_are_ignored():
    assert "guidelin" not in parse_query("Crash on save\r\n<!-- Read the guidelines -->\r\nIt crashes").terms


def test_a_long_query_keeps_its_title_and_its_commonest_words():
    query = parse_query("Zebra crossing\n" + " ".join(f"w{n}" for n in range(5000)) + " walrus" * 3)
    assert len(query.terms) == MOST_TERMS
    assert {"zebra", "cross", "walrus"} <= query.terms.keys()
