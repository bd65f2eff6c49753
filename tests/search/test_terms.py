import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.search.terms import TermIds, pieces, term_id, whole_term, word_terms, words


def terms(text):
    return {term for word in words(text) for term in word_terms(word)}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("parseHTTPHeader_v2", ["parse", "http", "header", "v", "2"]),
        ("MAX_RETRY_COUNT", ["max", "retry", "count"]),
        ("allowedURLs", ["allowed", "urls"]),
        ("__init__", ["init"]),
        ("40412", ["40412"]),
        ("größeÄndern", ["grösse", "ändern"]),
        ("получитьДанные", ["получить", "данные"]),
    ],
)
def test_identifiers_split_into_words(word, expected):
    assert pieces(word) == expected


def test_spellings_of_one_identifier_share_a_whole_term():
    assert whole_term("useragent") in terms("user_agent") & terms("UserAgent") & terms("useragent")


def test_inflections_match():
    assert terms("retries connecting") == terms("retry connections")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("计算订单的总金额", "订单"),
        ("计算订单的总金额", "单"),
        ("サンドボックス修正テスト", "サンドボックス"),
        ("获取token值", "token"),
        ("เราต้องทำระบบชำระเงินใหม่", "ชำระเงิน"),
        ("อากาศดีมาก", "ดี"),
        ("ລະບົບຈ່າຍເງິນ", "ເງິນ"),
        ("ប្រព័ន្ធទូទាត់ប្រាក់", "ទូទាត់"),
        ("ငွေပေးချေမှုစနစ်", "စနစ်"),
        ("ใช้Redisเก็บ", "redis"),
    ],
)
def test_part_of_an_unspaced_sentence_matches(text, query):
    assert terms(query) and terms(query) <= terms(text)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        *(("Łódź", "lodz"), ("IŞIK", "isik"), ("đường", "duong"), ("cœur", "coeur"), ("λόγος", "ΛΟΓΟΣ")),
        *(("שָׁלוֹם", "שלום"), ("أحمد", "احمد"), ("ज़रूर", "जरूर"), ("calcularAño", "calcular_ano")),
        *(("می\u200cخواهم", "میخواهم"), ("Rech\u00adnung", "rechnung"), ("⚠\ufe0fcareful", "careful")),
    ],
)
def test_a_word_is_found_as_people_type_it(written, typed):
    assert terms(typed) & terms(written) >= {whole_term(typed)}


@pytest.mark.parametrize(("one", "other"), [("दिन", "दान"), ("কাল", "কুল"), ("பல்", "பால்"), ("が", "か")])
def test_marks_that_are_spelling_tell_words_apart(one, other):
    assert words(one) == [one] and terms(one).isdisjoint(terms(other))


def test_decomposed_and_full_width_letters_match_their_plain_forms():
    assert terms("cafe\u0301 ＡＰＩ") == terms("café api")


@given(st.lists(st.text("abcxyz", min_size=2, max_size=8), min_size=1, max_size=6))
def test_any_identifier_is_found_by_each_of_its_words_and_in_each_style(parts):
    styles = ["_".join(parts), "_".join(parts).upper(), "".join(map(str.title, parts))]
    assert all(pieces(word) == parts and terms(word) == terms(styles[0]) for word in styles)
    assert terms(" ".join(parts)) | terms("".join(parts)) == terms(styles[0])


@given(st.text(st.characters(max_codepoint=127)))
def test_the_fast_path_for_ascii_gives_the_same_words(text):
    assert [*words(text), "é"] == words(f"{text} é")


@given(st.text())
def test_any_text_gives_only_storable_terms(text):
    assert all(term and "\0" not in term and not term.isspace() for term in terms(text))


@given(st.text("aeisAEHTP_019éß", min_size=1, max_size=90))
def test_the_indexer_gives_a_word_the_terms_that_a_search_looks_for(word):
    assert TermIds("body")[word] == tuple(term_id("body", term) for term in word_terms(word))
