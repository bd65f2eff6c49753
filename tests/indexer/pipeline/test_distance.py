"""A database that is far away makes every round trip count."""

from tests.support.relay import relaying
from tests.support.repositories import commit, write


def test_a_first_index_and_an_edit_take_few_round_trips(cli, mistral, tmp_path, monkeypatch):
    monkeypatch.setattr("pgrecall.indexer.pipeline.vectors.LEASE_SECONDS", 3600)  # so a slow machine renews none
    files = {f"m{number}.py": f"def heron{number}(): pass\n" for number in range(250)}
    with relaying(cli, latency=0.005) as relay:
        app = cli.at(commit(tmp_path / "app", files)).using(PGRECALL_DATABASE_URL=relay.url, **mistral.environ)
        with relay.counting() as first:
            assert app.json("index")["embedded"] == len(files)
        write(app.cwd, {"m7.py": "def walrus(): pass\n"})
        with relay.counting() as edit:
            assert app.json("index")["embedded"] == 1
        assert app.paths("walrus")[0] == "m7.py"
    assert len(first) <= 72, first
    assert len(edit) <= 40, edit
