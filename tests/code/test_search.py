"""Ranking and hits, with the real indexer, Postgres and local model, on a small invented project."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgrecall.code.ranking.model import fitted_models
from pgrecall.code.ranking.query import KINDS
from pgrecall.code.results import SearchRequest, render_reply
from pgrecall.code.search import search_code
from pgrecall.errors import InputError, NotFound
from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.commits import update_commits
from pgrecall.indexer.pipeline.run import IndexRun
from tests.support.repositories import commit, git, write
from tests.support.shop import FILES


class Index:
    def __init__(self, db, settings, root):
        self.db, self.settings, self.root = db, settings, root
        self.shop = self.add("shop", FILES)

    def add(self, name, files):
        run = IndexRun.start(self.db, self.settings, IndexChoice(write(self.root / name, files), project=name))
        run.update_keywords()
        run.choose_model()
        run.update_vectors()
        assert run.checkout.model and not run.checkout.pending
        return run.checkout

    def search(self, query, checkouts=None, **options):
        return search_code(self.db, self.settings, checkouts or [self.shop], SearchRequest(query, **options))

    def paths(self, query, checkouts=None, **options):
        return [hit.path for hit in self.search(query, checkouts, **options).hits]


@pytest.fixture(scope="module")
def index(running, empty_database, tmp_path_factory):
    empty_database()
    with running.connect() as db:
        yield Index(db, replace(running.settings, embedder="local"), tmp_path_factory.mktemp("projects"))


@pytest.mark.parametrize(
    ("query", "path", "symbol"),
    [
        ("how are passwords hashed?", "shop/auth/passwords.py", "hash_password"),
        ("verify_password", "shop/auth/passwords.py", "verify_password"),
        ("verifyPassword", "shop/auth/passwords.py", "verify_password"),
        ("Cart", "shop/cart.py", "Cart"),
        ("Cart.total", "shop/cart.py", "Cart.total"),
        ("converting between currencies", "shop/money.py", "Money.convert_currency"),
        ("retry when the payment gateway times out", "shop/payments.py", "charge_card"),
        ("40412", "shop/payments.py", "charge_card"),
        ("computed_field", "shop/fields.py", "computed_field"),
        ("tests for computed_field", "tests/test_fields.py", "test_computed_field_is_read_only"),
        ("rolling out to kubernetes", "docs/deploying.md", "Deploying"),
        ("listen_backlog", "config/app.yaml", None),
        ("cookie jar", "web/[id]/cookiejar.ts", "Jar"),
        ("合计", "shop/订单.py", "合计"),
    ],
)
@pytest.mark.parametrize("vectors", [True, False])
def test_the_first_hit_is_the_right_definition(index, query, path, symbol, vectors):
    results = index.search(query, [index.shop if vectors else replace(index.shop, model=None)])
    assert (results.hits[0].path, results.hits[0].symbol) == (path, symbol)
    assert not any("Weak" in note for note in results.notes)


@pytest.mark.parametrize(
    ("query", "path"), [("shrink pictures", "shop/images.py"), ("credentials", "shop/auth/passwords.py")]
)
def test_vectors_find_what_shares_no_word_with_the_query(index, query, path):
    assert index.paths(query, [replace(index.shop, model=None)]) == []
    assert index.paths(query)[0] == path


def test_a_stack_trace_leads_to_its_innermost_line(index):
    trace = (
        "Traceback (most recent call last):\n"
        '  File "/srv/app/shop/auth/views.py", line 6, in login\n'
        '  File "/srv/app/shop/auth/passwords.py", line 6, in hash_password\n'
        "AttributeError: 'NoneType' object has no attribute 'encode'"
    )
    first, second = index.search(trace).hits[:2]
    assert (first.path, first.symbol, second.path) == ("shop/auth/passwords.py", "hash_password", "shop/auth/views.py")
    assert first.start_line <= 6 <= first.end_line


def test_a_class_that_starts_at_the_end_of_its_window_is_shown_from_its_first_line(index):
    hit = index.search("RateLimiter").hits[0]
    assert (hit.start_line, hit.symbol) == (70, "RateLimiter")
    assert hit.text.startswith("class RateLimiter:") and hit.end_line > 80


def test_chinese_is_found_by_keyword_and_returned_intact(index):
    hit = index.search("总金额", [replace(index.shop, model=None)]).hits[0]
    assert hit.path == "shop/订单.py" and "# 计算订单的总金额" in hit.text


@pytest.mark.parametrize("query", ["cart total", "window return limit", "LIMIT_68 window_3\nreturn window", "card"])
def test_hits_are_the_files_own_lines_best_first_and_never_overlap(index, query):
    hits = index.search(query, limit=30).hits
    lines = [(hit.path, line) for hit in hits for line in range(hit.start_line, hit.end_line + 1)]
    assert len(hits) > 1 and len(lines) == len(set(lines))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        assert hit.text == "\n".join(FILES[hit.path].split("\n")[hit.start_line - 1 : hit.end_line])


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ('"card was declined"', ["shop/payments.py"]),
        ('"CARD   was declined"', ["shop/payments.py"]),
        ('"time.sleep(2**attempt)" "too heavy"', ["shop/shipping.py"]),
        ('"RuntimeError("the card was declined: code 40412")"', ["shop/payments.py"]),
        ('"HashLib.SCrypt"', ["shop/auth/passwords.py"]),
        ('"??="', ["web/[id]/cookiejar.ts"]),
        ('"订单的总"', ["shop/订单.py"]),
    ],
)
def test_a_quoted_phrase_keeps_only_the_files_that_hold_it(index, query, paths):
    hits = index.search(query).hits
    assert list(dict.fromkeys(hit.path for hit in hits)) == paths
    assert " ".join(query.split('"')[1].lower().split()) in hits[0].text.lower()


def test_a_phrase_with_more_matches_than_hits_says_how_many(index):
    results = index.search('"def window_"', limit=2)
    shown = sum(hit.text.count("def window_") for hit in results.hits)
    assert results.notes == [f"Showing {shown} of 60 exact matches in 1 file."]
    assert index.search('"card was declined"').notes == []


def test_a_filter_may_be_absolute_or_start_at_the_current_folder(index):
    folder = index.shop.folder
    assert set(index.paths("cart", include=(f"{folder}/tests/test_c*",))) == {"tests/test_cart.py"}
    assert set(index.paths("cart", include=("./cart.ts",), cwd=folder / "web")) == {"web/cart.ts"}


def test_a_phrase_that_is_nowhere_says_so(index):
    results = index.search('"declined card"')
    assert results.hits and results.notes == ["No file holds the exact phrase; these are looser matches."]


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ({"languages": ("ts",)}, {"web/cart.ts"}),
        ({"languages": ("markdown,typescript",)}, {"web/cart.ts", "docs/deploying.md"}),
        ({"include": ("tests/",)}, {"tests/test_cart.py"}),
        ({"include": ("./docs",)}, {"docs/deploying.md"}),
        ({"include": ("*.{md,ts}",)}, {"web/cart.ts", "docs/deploying.md"}),
        ({"include": ("*.py,!tests/**",)}, {"shop/cart.py"}),
    ],
)
def test_filters_apply_before_the_limit(index, options, paths):
    keywords = [replace(index.shop, model=None)]
    assert set(index.paths("cart", keywords, limit=len(paths), **options)) == paths


def test_a_folder_whose_name_looks_like_a_glob_can_be_named(index):
    assert set(index.paths("clear", include=("web/[id]",))) == {"web/[id]/cookiejar.ts"}


def test_filters_that_leave_nothing_or_make_no_sense_say_so(index):
    assert index.search("cart", include=("*.go",)).notes == ["No indexed file passes the path and language filters."]
    with pytest.raises(InputError, match="python"):
        index.search("cart", languages=("pyhton",))


def test_code_like_a_location_is_found_in_other_files(index):
    hits = index.search("", like="shop/payments.py:7-13 charge_card").hits
    assert (hits[0].path, hits[0].symbol) == ("shop/shipping.py", "book_parcel")
    assert "shop/payments.py" not in {hit.path for hit in hits}
    with pytest.raises(NotFound, match=r"Closest: shop/payments\.py"):
        index.search("", like="shop/payment.py:9")
    with pytest.raises(InputError, match="13 lines"):
        index.search("", like="shop/payments.py:99")


def test_projects_compete_on_evidence_and_each_hit_names_its_own(index):
    files = {"notes.py": "# the user may change a password\n", "feed.py": "def render_feed(posts):\n    pass\n"}
    both = [index.add("blog", files), index.shop]
    results = index.search("hash password", both)
    assert (results.hits[0].project, results.hits[0].path) == ("shop", "shop/auth/passwords.py")
    assert "[blog] notes.py:1-1" in render_reply(results)
    assert index.search("render feed", both).hits[0].project == "blog"


def test_identical_files_are_each_found_at_their_own_path(index):
    twins = index.add("twins", dict.fromkeys(["a/util.py", "b/util.py"], "def frobnicate():\n    pass\n"))
    assert sorted(index.paths("frobnicate", [twins])) == ["a/util.py", "b/util.py"]


def test_a_very_long_line_is_cut_around_its_match(index):
    prose = index.add("prose", {"notes.md": "Some words here. " * 300 + "The walrus sleeps. " + "More words. " * 300})
    (hit,) = index.search("walrus", [prose]).hits
    assert "The walrus sleeps" in hit.text and len(hit.text) <= 200


def test_terminal_escapes_in_a_file_or_its_name_are_spelled_out(index):
    odd = index.add("odd", {"a\x1b[2J\nb.py": "walrus = '\x1b]0;title\x07'\n"})
    reply = render_reply(index.search("walrus", [odd]))
    assert "\x1b" not in reply and "a\\x1b[2J\\nb.py:1-1" in reply


def test_a_hit_that_has_changed_on_disk_says_so(index):
    files = {"a.py": "walrus = 1\n"}
    checkout = index.add("edited", files)
    for _ in range(50):  # until the file is old enough for its times to be trusted
        if checkout.fingerprint:
            break
        checkout = index.add("edited", {})
    assert index.search("walrus", [checkout]).notes == []
    write(checkout.folder, {"a.py": "seal = 2\n"})
    assert index.search("walrus", [checkout]).notes == ["Changed on disk since it was indexed: a.py."]


@pytest.mark.parametrize("query", ["xyzzy plugh qwfp", "zzqqjj", "purple elephants dancing on the cart"])
def test_nonsense_gets_no_confident_hit(index, query):
    results = index.search(query)
    assert all(hit.score < 0.5 for hit in results.hits)
    assert not results.hits or results.notes[0].startswith("Weak matches")


@pytest.mark.parametrize("query", ["", "   ", "?!.", '"', '""', "\0"])
def test_a_query_without_words_says_so(index, query):
    results = index.search(query)
    assert results.hits == [] and "no words" in results.notes[0]


@pytest.mark.parametrize(
    "query",
    [
        "'; DROP TABLE pgrecall.files; -- cart %(project)s",
        'cart "unclosed \\',
        '"[cart (*+?\\"',
        "cart \udcb2 \0",
        '  File "shop/cart.py", line 999999999, in total\n' * 1_100,
        "cart " + "a." * 60_000,
        "cart " + "x" * 200_000,
        "cart " + "<!--" * 20_000,
        "cart " + "".join(f'"z{number}" ' for number in range(30)),
    ],
    ids=range(9),
)
def test_awkward_queries_still_find_their_word(index, query):
    assert any("cart" in path for path in index.paths(query))


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["cart", "window", "订单", '"', "\n", "."]) | st.text(max_size=6)), st.integers(100, 1500)
)
def test_any_reply_fits_its_budget(index, parts, max_tokens):
    reply = render_reply(index.search(" ".join(parts), limit=100, max_tokens=max_tokens))
    assert len(reply.encode()) <= 4 * max_tokens


def test_hits_that_do_not_fit_are_counted(index):
    results = index.search("return", max_tokens=100)
    assert results.hits and "did not fit" in results.notes[-1]


def test_a_warm_search_asks_only_for_what_it_has_not_kept(index):
    def round_trips(query):
        before = index.db.round_trips
        index.search(query)
        return index.db.round_trips - before

    index.search("cart"), index.search("cart")
    # The postings of new words go with the state of the commits, which the service reads ahead. Then unread files.
    assert round_trips("how are passwords stretched") <= 2
    assert round_trips("how are passwords stretched") == 1


def test_vectors_in_memory_answer_as_postgres_does_also_after_an_edit(index):
    topics = [
        "invoice",
        "parcel",
        "refund",
        "coupon",
        "stock",
        "courier",
        "basket",
        "voucher",
        "tariff",
        "pallet",
        "gift",
    ]
    files = {
        f"{a}/{b}.py": f'def {a}_{b}(order):\n    """Match the {a} with its {b}."""\n'
        + "    order.touch()\n" * len(a + b) * 9
        for a in topics
        for b in topics
    }
    distant = replace(index.settings, database_url="postgresql://")  # only its presence is looked at

    def compare(checkout):
        for query in ("money back for a lost package", "discount codes", "the refund of a pallet is wrong"):
            in_postgres = search_code(index.db, distant, [checkout], SearchRequest(query))
            assert in_postgres.hits and index.search(query, [checkout]) == in_postgres
        before = index.db.round_trips
        index.search("discount codes", [checkout])
        assert index.db.round_trips - before == 1

    compare(index.add("depot", files))
    compare(edited := index.add("depot", {"gift/stock.py": 'def rebate():\n    """Promotional price cuts."""\n'}))
    assert "gift/stock.py" in index.paths("promotions and markdowns", [edited])


def test_a_file_that_matching_commits_changed_comes_before_its_twin(index):
    source = "def settle(batch):\n    return batch.total\n"
    root = commit(index.root / "ledger", {"ledger/east.py": source, "ledger/west.py": source})
    for side, message in (("west", "Round settled totals to cents"), ("east", "Tidy up")):
        git(write(root, {f"ledger/{side}.py": f"{source}# 1\n"}), "commit", "--all", "--message", message)
    checkout = replace(index.add("ledger", {}), model=None)
    assert index.paths("the settled total is not rounded", [checkout])[0] == "ledger/east.py"
    update_commits(index.db, checkout, None)
    assert index.paths("the settled total is not rounded", [checkout])[0] == "ledger/west.py"


def test_source_comes_first_unless_the_query_asks_for_another_kind_of_file():
    for kind in KINDS:
        weights = fitted_models()[kind].files
        assert all(weights[role] < 0 < weights[f"asks_for_{role}"] for role in ("test", "docs"))
