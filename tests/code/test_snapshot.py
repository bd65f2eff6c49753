from pgrecall.base.caching import Cache
from pgrecall.code import snapshot
from pgrecall.projects.identity import locate
from tests.support.databases import member
from tests.support.repositories import write


def test_a_cached_file_list_serves_no_other_role_and_the_cache_is_bounded(cli, tmp_path, monkeypatch):
    alice, bob = member(cli, "alice").at(write(tmp_path / "app", {"private.py": "x = 1\n"})), member(cli, "bob")
    alice.run("index")
    monkeypatch.setattr(snapshot, "_snapshots", Cache(1))
    with alice.connect() as hers, bob.connect() as his:
        checkout = locate(hers, alice.settings, alice.cwd).checkout
        first = snapshot.snapshot_of(hers, checkout)
        assert first.paths == ("private.py",) and snapshot.snapshot_of(hers, checkout) is first
        assert snapshot.snapshot_of(his, checkout).paths == ()
        assert snapshot.snapshot_of(hers, checkout) is not first
