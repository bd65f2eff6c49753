import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgrecall.base.text import cost
from pgrecall.memory.index import search, vectors
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import read_scopes, writing
from pgrecall.memory.store import add_memories
from tests.support.embedding_server import KEY

NOTES = {
    "rm -rf": "Never run rm -rf on the shared volume",
    "C++": "The engine is written in C++",
    "node.js": "The gateway needs node.js 20",
    "docker-compose": "Start the stack with docker-compose",
    "where is the homelab?": "The homelab sits under the stairs",
    "home": "The homelab sits under the stairs",
    '"unclosed stairs': "The homelab sits under the stairs",
    "サンドボックス": "サンドボックス修正テスト",
    "migrating": "Migrations lock the orders table",
    "user agent": "Log the userAgent of each request",
    "&&": "Chain the steps with && so that a failure stops them",
    "Will": "Ask Will about the billing export job",
    '"the orders table"': "Migrations lock the orders table",
}


def fill(notebook, memories):
    project = notebook.context().ensure_project()
    with writing(notebook.db, project) as locked:
        add_memories(notebook.db, locked[project], memories)


def test_awkward_queries_find_their_memory(notebook):
    fill(notebook, [Memory(text, None) for text in {*NOTES.values(), "The table of orders is partitioned"}])
    assert {query: notebook.texts(query)[:1] for query in NOTES} == {query: [text] for query, text in NOTES.items()}
    assert notebook.texts('"the orders table"') == ["Migrations lock the orders table"]
    assert notebook.texts("zebra xylophone") == []

    @given(st.text(max_size=30))
    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    def any_query_is_answered(query):
        assert set(notebook.texts(query)) <= {*NOTES.values(), "The table of orders is partitioned"}

    any_query_is_answered()
    assert notebook.texts("homelab " + "x" * 50_000)[0] == NOTES["home"]


def test_more_matching_words_rank_higher(notebook):
    texts = ["Redis evicts the session cache at midnight", "The session cache is warm", "A cache", "Nothing related"]
    fill(notebook, [Memory(text, None) for text in texts])
    assert notebook.texts("redis session cache") == texts[:3]


def test_filters_apply_before_the_limit(notebook):
    rare = Memory("Among many other words, a cache", None, category="gotcha", tags=("Ops",), entities=("Redis",))
    fill(notebook, [rare, *(Memory(f"cache cache {number}", None) for number in range(600))])
    for wanted in ({"category": "gotcha"}, {"tags": ("ops",)}, {"entities": ("nginx", "redis")}):
        assert notebook.texts("cache", limit=1, **wanted) == notebook.texts(**wanted) == [rare.content]
    assert notebook.texts("cache", tags=("ops", "dev")) == []
    assert notebook.texts("cache 599")[0] == "cache cache 599"


def test_a_search_covers_the_project_and_the_globals_or_names_every_project(notebook):
    notebook.save("Deploy app on Mondays")
    notebook.save("Shop ships after a deploy review", project="shop")
    notebook.save("Announce each deploy", is_global=True)
    assert sorted(notebook.texts("deploy")) == ["Announce each deploy", "Deploy app on Mondays"]
    reply = notebook.find("deploy", everywhere=True).render(1000)
    assert all(f"[fact, {project}," in reply for project in ("app", "shop", "global"))


def test_an_old_fact_beats_a_newer_note_that_only_shares_its_words(notebook):
    notebook.save("Production logs are kept for 30 days", days_ago=700)
    notebook.save("Scratch logs are kept for 1 day")
    assert notebook.texts("how long are production logs kept")[0] == "Production logs are kept for 30 days"


def test_a_query_for_one_of_several_values_gets_that_one(notebook):
    for name in ("Postgres", "Redis", "Kafka"):
        notebook.save(f"The API uses {name}")
    assert notebook.texts("API postgres")[0] == "The API uses Postgres"


def test_every_hit_gets_a_summary_before_any_gets_its_whole_text(notebook):
    fill(notebook, [Memory(f"Cache note {'abcde'[n]}: " + "detail " * 100 + "end", None) for n in range(5)])
    found = notebook.find("cache")
    reply = found.render(2000)
    assert cost(reply) <= 2000 and all(hit.memory.short_id in reply for hit in found.hits)
    assert [line.endswith("end") for line in reply.splitlines()[:5]] == [True, False, False, False, False]
    assert "search for its id" in reply and "more; raise" in found.render(400)
    assert found.hits[4].memory.content in notebook.find(found.hits[4].memory.short_id).render(2000)


@pytest.mark.parametrize("exact_documents", [1000, 2])
def test_meaning_finds_what_shares_no_word(notebook, monkeypatch, exact_documents):
    for module in (vectors, search):
        monkeypatch.setattr(module, "EXACT_DOCUMENTS", exact_documents)
    monkeypatch.setattr(search, "NEAREST", 2)
    notebook.product = notebook.product.using(PGRECALL_EMBEDDER="local")
    for text in ("The automobile needs petrol", "Invoices go out monthly", "The logo is blue", "Tabs are banned"):
        notebook.save(text)
    assert notebook.product.count("memory_vectors") == 0
    vectors.embed_pending(notebook.db, notebook.product.settings, read_scopes(notebook.db, ["app"]))
    indexes = notebook.product.sql("SELECT 1 FROM pg_indexes WHERE indexname LIKE 'memory_vectors_hnsw%'")
    assert len(indexes) == (exact_documents == 2)
    notebook.save("Our dog is called Rex")
    assert notebook.texts("car fuel") == ["The automobile needs petrol"]
    assert notebook.texts("puppy name") == ["Our dog is called Rex"]
    assert notebook.texts("qwzx vbnk") == []


def test_memories_go_to_a_remote_embedder_only_when_allowed_and_outlive_its_outage(app, mistral):
    remote = app.using(PGRECALL_EMBEDDER="mistral", MISTRAL_API_KEY=KEY, PGRECALL_EMBEDDING_URL=mistral.url)
    allowed = remote.using(PGRECALL_REMOTE_MEMORY_VECTORS="true")
    allowed.run("memory", "save", "The logo is blue")
    remote.run("memory", "search", "logo")
    assert mistral.requests == []
    assert allowed.json("memory", "search", "logo")["notes"] == [] and mistral.requests
    refused = allowed.using(MISTRAL_API_KEY="wrong").json("memory", "search", "logo")
    assert len(refused["memories"]) == 1 and refused["notes"][0].startswith("Keyword matches only")


def test_a_word_finds_the_longer_word_whose_stem_it_is(notebook):
    notebook.save("The embedding model runs locally")
    assert notebook.texts("embed") == ["The embedding model runs locally"]


def test_a_note_on_something_temporary_yields_unless_it_is_asked_for(notebook):
    lasting, passing = "The backup bucket of the shop is called vault", "Made a scratch backup bucket"
    fill(notebook, [Memory(lasting, None), Memory(passing, None)])
    assert notebook.texts("backup bucket") == [lasting, passing] == notebook.texts("scratch backup bucket")[::-1]


def test_a_literal_match_is_not_called_close_in_meaning(app):
    app.run("memory", "save", NOTES["&&"])
    found = app.json("memory", "search", "&&")
    assert (len(found["memories"]), found["notes"]) == (1, [])


def test_a_commit_or_a_long_number_is_searched_for_when_no_id_starts_with_it(notebook):
    notebook.save("Commit 2ac89889f4cc broke order 20240117")
    assert notebook.texts("2ac89889f4cc") == notebook.texts("20240117") == ["Commit 2ac89889f4cc broke order 20240117"]
