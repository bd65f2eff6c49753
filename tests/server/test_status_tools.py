from tests.support.agent import eventually
from tests.support.repositories import commit, write


def test_status_starts_no_work_and_refresh_does(agent, shop, cli, tmp_path):
    before = agent.ask("status", cwd=shop)
    assert "pgvector 0." in before and "Code: not indexed yet" in before and "Transcripts: " in before
    agent.ask("memory_save", content="The logo is blue", cwd=shop)
    eventually(lambda: agent.ask("refresh", cwd=shop), lambda text: "2 files" in text and "Transcripts: " in text)
    assert "Memory: shop: 1 memory (1 fact)" in agent.ask("status", cwd=shop)
    unwatched = cli.at(commit(tmp_path / "bank", {"fees.py": "fee = 1\n"}))
    unwatched.run("index")
    write(unwatched.cwd, {"fees.py": "fee = 2\n"})
    for _ in range(2):
        assert "1 changed on disk" in agent.ask("status", project="bank", cwd=shop)
    assert "Code: No project is called 'shp'. Closest: shop" in agent.ask("status", project="shp", cwd=shop)
