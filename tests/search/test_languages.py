"""Keywords in any language, in code, memories and transcripts alike."""

import pytest

from tests.support.history import History, hits, user
from tests.support.repositories import write

TEXTS = [
    "เราต้องทำระบบชำระเงินใหม่ก่อนวันศุกร์",
    "ระยะทางจากบ้านแบบสั้น",
    "बैकअप हर दिन चलता है",
    "दान देना दीन दोनों",
    "La facturación se cierra los viernes",
    "İptal edilen siparişler silinmez",
    "Расчёт налога идёт ночью",
    "هٰذَا كِتَابٌ جَدِيدٌ",
    "résumé résumé",
    "Uploads that broke off can resume from whichever block the server last confirmed to the client",
]
FIRST = {"ระบบ": 0, "ชำระ": 0, "दिन": 2, "facturacion": 4, "iptal": 5, "расчет": 6, "كتاب": 7, "résumé": 8, "resume": 9}


def in_code(app, history):
    write(app.cwd, {f"note{number}.txt": text for number, text in enumerate(TEXTS)})
    app.run("index")
    return lambda query: [hit["text"] for hit in app.json("search", query)["hits"]]


def in_memories(app, history):
    for text in TEXTS:
        app.run("memory", "save", text)
    return lambda query: [memory["content"] for memory in app.json("memory", "search", query)["memories"]]


def in_transcripts(app, history):
    for number, text in enumerate(TEXTS):
        history.claude(f"s{number}", user(text))
    app.run("sessions", "sync")
    assert all("«" in app.run("sessions", "search", query).stdout for query in ("ชำระ", "दिन", "كتاب"))
    return lambda query: [TEXTS[int(hit["session_id"][1:])] for hit in hits(app, query)]


@pytest.fixture
def history(tmp_path_factory):
    return History(tmp_path_factory.mktemp("agents"))


@pytest.fixture
def app(cli, history):
    return cli.using(HOME=history.home, PGRECALL_REMOTE_TRANSCRIPTS="true")


@pytest.mark.parametrize("store", [in_code, in_memories, in_transcripts])
def test_words_are_found_as_typed_and_the_exact_spelling_comes_first(app, history, store):
    search = store(app, history)
    found = {query: [TEXTS.index(text) for text in search(query)] for query in FIRST}
    assert {query: numbers[0] for query, numbers in found.items()} == FIRST
    assert (found["दिन"], found["résumé"], found["resume"]) == ([2], [8, 9], [9, 8])


@pytest.mark.parametrize(
    ("store", "owners", "postings"),
    [(in_memories, "memory_scopes", "memory_postings"), (in_transcripts, "histories", "turn_postings")],
)
def test_an_index_of_earlier_terms_rebuilds_itself(app, history, store, owners, postings):
    search = store(app, history)
    fresh, documents = app.count(postings), app.sql("SELECT id, document FROM pgrecall.memories ORDER BY id")
    app.sql(f"UPDATE pgrecall.{owners} SET terms_version = 1")
    app.sql(f"UPDATE pgrecall.{postings} SET term = {'-term' if owners == 'histories' else 'reverse(term) || 0'}")
    assert search("facturacion") == [TEXTS[4]]
    assert app.count(postings) == fresh and app.sql(f"SELECT FROM pgrecall.{owners} WHERE terms_version = 1") == []
    # Vectors hang on these numbers.
    assert app.sql("SELECT id, document FROM pgrecall.memories ORDER BY id") == documents
