"""What the schema offers to SQL clients, and the vector search under it."""

import random

import psycopg
import pytest

from tests.support.databases import build_vector_indexes
from tests.support.embedding_server import vector_for
from tests.support.repositories import commit, git, write

WIDTH = 64


@pytest.fixture
def embedding(cli, mistral):
    return cli.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=WIDTH)


def test_the_views_show_the_readers_latest_checkout(embedding, tmp_path):
    app = embedding.at(commit(tmp_path / "app", {"README.md": "# Zoo\n", "src/feed.py": "old = 1\n"}))
    app.run("index")
    text = '"""Feeds the walrus."""\ndef feed(): pass'
    write(app.cwd, {"src/feed.py": text})
    app.run("index")

    chunk = ("app", "src/feed.py", 0, text, 1, 2)
    columns = "project, file_path, chunk_index, content, start_line, end_line"
    assert app.sql(f"SELECT {columns} FROM pgrecall.code_chunks ORDER BY file_path")[1:] == [chunk]
    summaries = dict(app.sql("SELECT file_path, summary FROM pgrecall.file_summaries"))
    assert summaries["src/feed.py"] == "Feeds the walrus.\nfunction feed"
    assert app.sql("SELECT map_json FROM pgrecall.codebase_maps") == [
        ({"/": {"files": ["README.md"], "dirs": ["src"]}, "src/": {"files": ["feed.py"], "dirs": []}},)
    ]
    match = f"SELECT {columns}, similarity FROM pgrecall.match_code_chunks(%s, %s, 1)"
    query = str(vector_for(f"src/feed.py\n{text}", WIDTH))
    assert app.sql(match, query, "app") == [(*chunk, pytest.approx(1, abs=0.001))]
    assert app.sql(match, query, "other") == []
    with pytest.raises(psycopg.DataError, match=f"has 3 dimensions.* {WIDTH}"):
        app.sql(match, "[1,2,3]", "app")


def test_hnsw_agrees_with_exact_search_for_a_small_checkout_and_after_deletes(embedding, tmp_path):
    chance = random.Random(1)

    def text():
        return " ".join(str(chance.randrange(1000)) for _ in range(12))

    def files(prefix, count):
        return {f"{prefix}{number}.md": f"Note {text()}" for number in range(count)}

    def check_recall():
        ((checkout,),) = small.sql("SELECT id FROM pgrecall.checkouts WHERE folder = %s", str(small.cwd))
        agreed = 0
        with small.connect() as db:
            db.connection.execute("BEGIN")
            for _ in range(10):
                query = {"checkout": checkout, "vector": str(vector_for(text(), WIDTH)), "wanted": 10}
                exact, hnsw = (db.rows("search.nearest", **query, method=method) for method in ("exact", "hnsw"))
                assert len(hnsw) == 10 and all((small.cwd / path).exists() for path, _, _ in hnsw)
                agreed += sum(similarity >= exact[-1][2] - 1e-6 for _, _, similarity in hnsw)
            scans = "SELECT pg_stat_get_xact_numscans('pgrecall.vectors_hnsw_1'::regclass)"
            assert db.connection.execute(scans).fetchone()[0] >= 10
        assert agreed >= 90

    large = embedding.at(commit(tmp_path / "app", {}))
    git(large.cwd, "worktree", "add", tmp_path / "small")
    small = embedding.at(write(tmp_path / "small", files("small", 30)))
    embedding.run("index", write(tmp_path / "other", files("other", 300)))
    build_vector_indexes(embedding)
    write(large.cwd, files("large", 300))
    large.run("index")
    small.run("index")
    check_recall()

    for number in range(15):
        (small.cwd / f"small{number}.md").unlink()
    small.run("index")
    embedding.run("remove", "other")
    embedding.sql("VACUUM pgrecall.vectors")
    check_recall()
