import pytest

from pgrecall.indexer.pipeline.segments import MERGE_WIDTH
from tests.support.databases import ensure_role, member, url_of
from tests.support.repositories import commit, git, write


@pytest.fixture
def team(cli, mistral, tmp_path):
    origin = commit(tmp_path / "origin", {"core.py": "def walrus(): pass\n"})
    people = []
    for role in ("alice", "bob"):
        git(origin, "clone", origin, tmp_path / role)
        git(tmp_path / role, "remote", "set-url", "origin", "https://example.invalid/team/app.git")
        people.append(member(cli, role).using(**mistral.environ).at(tmp_path / role))
    return *people, member(cli, "carol").using(**mistral.environ)


def found(person, word):
    return person.using(PGRECALL_EMBEDDER="none").paths(word, "-p", "app")


def test_a_reader_with_no_clone_gets_the_latest_clean_commit_of_the_default_branch(team):
    alice, bob, reader = team
    alice.run("index")
    assert reader.json("search", "walrus", "-p", "app")["notes"] == []
    git(alice.cwd, "switch", "-c", "feature")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
        commit(alice.cwd, {"new.py": "pigeon = 1\n"})
    alice.run("index")
    assert found(reader, "pigeon") == []
    git(alice.cwd, "switch", "-C", "main")
    alice.run("index")
    bob.run("index")  # an older commit
    assert found(reader, "pigeon") == ["new.py"]
    (listed,) = reader.json("list")["projects"]
    assert (listed["published"], listed["files"], listed["pending"]) == (True, 2, 0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2080-01-01T00:00:00Z")
        commit(bob.cwd, {"later.py": "heron = 1\n"})
    bob.run("index")
    assert (found(reader, "heron"), found(reader, "pigeon")) == (["later.py"], [])


def test_members_see_their_own_edits_and_nobody_elses(team, cli):
    alice, bob, reader = team
    alice.run("index")
    for person, word in ((alice, "alpaca"), (bob, "bison")):
        write(person.cwd, {"core.py": f"def {word}(): pass\n"})
        assert person.json("index")["pending"] == 0
    for person, own in ((alice, "alpaca"), (bob, "bison"), (reader, "walrus")):
        assert [word for word in ("alpaca", "bison", "walrus") if found(person, word)] == [own]
        assert {name for (name,) in person.sql("SELECT name FROM pgrecall.symbols")} == {own, "walrus"}
        assert person.sql("SELECT content FROM pgrecall.code_chunks") == [(f"def {own}(): pass",)]
        nearest = "SELECT m.content FROM pgrecall.code_chunks c, pgrecall.match_code_chunks(c.embedding, 'app') m"
        assert person.sql(nearest) == [(f"def {own}(): pass",)]
        for table in ("contents", "windows", "vectors", "window_vectors", "segments"):
            assert person.count(table) == len({own, "walrus"})
        assert len(person.sql("SELECT DISTINCT segment_id FROM pgrecall.postings")) == len({own, "walrus"})
    assert cli.count("contents") == 3


def test_publishing_shares_no_term_of_a_draft_that_was_indexed_with_it(team):
    alice, _, reader = team
    write(alice.cwd, {"draft.py": "alpaca = 1\n"})
    alice.run("index")
    assert "no index that you can see" in reader.error("search", "walrus", "-p", "app")
    (alice.cwd / "draft.py").unlink()
    alice.run("index")
    assert found(reader, "walrus") == ["core.py"]
    assert reader.sql("SELECT content_ids FROM pgrecall.segments") == reader.sql(
        "SELECT ARRAY[id] FROM pgrecall.contents"
    )
    assert 0 < reader.count("postings") < alice.count("postings")


def test_the_same_private_text_is_stored_and_embedded_once_and_outlives_its_first_owner(team, cli):
    alice, bob, _ = team
    for person, embedded in ((alice, 2), (bob, 0)):
        write(person.cwd, {"draft.py": "alpaca = 1\n"})
        report = person.json("index")
        assert (report["embedded"], report["pending"], cli.count("contents")) == (embedded, 0, 2)
    alice.run("remove", "app")
    assert bob.json("search", "alpaca")["notes"] == []
    assert found(bob, "alpaca") == ["draft.py"]


def test_a_member_can_merge_segments_clear_and_switch_model(team, cli):
    alice, bob, reader = team
    for number in range(MERGE_WIDTH):
        commit(alice.cwd, {f"m{number}.py": f"heron = {number}\n"})
        alice.using(PGRECALL_EMBEDDER="none").run("index")
    assert cli.count("segments") < MERGE_WIDTH
    assert len(found(reader, "heron")) == MERGE_WIDTH
    write(bob.cwd, {"draft.py": "bison = 1\n"})
    bob.run("index")
    assert alice.using(PGRECALL_EMBEDDING_DIMENSIONS=64).json("index", "--clear", "--reembed")["pending"] == 0
    assert (len(found(reader, "heron")), found(bob, "bison")) == (MERGE_WIDTH, ["draft.py"])


def test_a_first_search_sends_nothing_to_a_shared_database(team, cli, mistral):
    alice, bob, _ = team
    assert "Run `pgrecall index --path" in bob.error("search", "walrus")
    assert (cli.count("projects"), mistral.requests) == (0, [])
    alice.run("index")
    write(bob.cwd, {"draft.py": "bison = 1\n"})
    reply = bob.json("search", "walrus")
    assert reply["hits"] and "its own edits are not seen" in reply["notes"][0]
    assert cli.count("contents") == 1


def test_a_role_without_grants_is_told_so(cli):
    ensure_role(cli, "stranger")
    line = cli.using(PGRECALL_DATABASE_URL=url_of(cli, "stranger")).error("list")
    assert "no access" in line and "grant_access" in line


@pytest.mark.parametrize("wider", ["", "py,ts"])
def test_fewer_file_types_never_replace_what_is_published(team, wider):
    alice, bob, reader = team
    alice.run("index", "-e", wider)
    commit(bob.cwd, {"page.ts": "const heron = 1\n"})
    bob.run("index", "-e", "ts")
    assert (found(reader, "walrus"), found(reader, "heron")) == (["core.py"], [])
    bob.run("index", "-e", wider)
    assert found(reader, "heron") == ["page.ts"]


def test_edits_in_a_committed_clone_are_not_published(team):
    alice, _, reader = team
    commit(alice.cwd / "api", {"a.py": "heron = 1\n"})
    commit(alice.cwd, {})
    write(alice.cwd, {"api/draft.py": "pigeon = 1\n"})
    alice.run("index")
    assert alice.paths("pigeon")[0] == "api/draft.py" and reader.json("list")["projects"] == []


def test_a_new_name_takes_nothing_from_a_project_that_others_use(team, mistral):
    alice, bob, reader = team
    for person in (alice, bob):
        person.run("index")
    bob.run("memory", "save", "The logo is blue")
    sent = len(mistral.inputs)
    report = bob.json("index", "--project", "mine", "--path", ".")
    assert (report["project"], report["pending"], mistral.inputs[sent:]) == ("mine", 0, [])
    assert "stays in app, which others use too" in report["notes"][0]
    assert all("The logo is blue" in person.run("context").stdout for person in (alice, bob))
    assert found(reader, "walrus") == bob.paths("walrus", "-p", "mine") == ["core.py"]
