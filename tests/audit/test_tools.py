import json
import re
import threading

from pgrecall.server.audit_tools import TOOLSET
from tests.support.agent import eventually, serving
from tests.support.chat_server import ChatServer

NAMES = {"memory_audit", "memory_report", "memory_cleanup", "memory_score", "memory_dashboard"}


def test_an_agent_audits_cleans_up_what_it_was_shown_and_restores(new_shop, product):
    shop = new_shop("shop", product)
    for number in range(12):
        shop.note(f"{number}.md", "Deploys use blue-green.", days_ago=number + 1)
    with serving(shop.cli) as agent:
        tools = {tool.name: tool for tool in agent.tools() if tool.name in NAMES}
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
        assert tools.keys() == NAMES and len(json.dumps(listed)) <= 2_600 and len(TOOLSET.instructions) <= 150
        assert tools["memory_cleanup"].annotations.destructive_hint

        assert "Memories: 12" in agent.ask("memory_audit")
        report = agent.ask("memory_report", max_tokens=200)
        assert "keep 1, review 0, delete 11" in report and "more lines" in report and len(report) <= 800
        assert agent.ask("memory_score", content="Currently fixing the build").startswith("Review")
        assert "'nope'" in agent.ask("memory_score", content="Deploys are manual", project="nope")
        assert "Example data" in agent.ask("memory_dashboard", demo=True, open_browser=False)
        assert "dashboard.html\nHealth" in agent.ask("memory_dashboard", open_browser=False)

        shop.cli.run("audit", "cleanup")  # somebody else's preview
        assert "no preview" in agent.ask("memory_cleanup", apply=True)
        shown = re.findall(r"^- (\S+)", agent.ask("memory_cleanup", max_tokens=250), re.MULTILINE)
        assert 0 < len(shown) < 11
        assert f"Removed: {len(shown)}." in agent.ask("memory_cleanup", apply=True)
        assert {path.name for path in shop.folder.glob(".trash/*/*")} == set(shown)
        assert "Restored" in agent.ask("memory_cleanup", restore="last")
        assert len(list(shop.folder.glob("*.md"))) == 12
        assert agent.ask("memory_report", project="nope").startswith("Error: ")


def test_a_slow_report_goes_on_and_is_collected_without_paying_again(new_shop, product):
    shop, released = new_shop("shop", product), threading.Event()
    shop.note("a.md", "Deploys use blue-green.")
    scores = {"id": 1, "importance": 5, "recency": 5, "credibility": 5, "accuracy": 5, "store": True, "reason": "Fine."}
    with ChatServer() as server, serving(shop.cli.using(**server.environ)) as agent:
        server.answer(lambda _: released.wait(100) and {"memories": [scores]})
        while "0 of 1 calls" not in (early := agent.once("memory_report")):
            assert early.startswith("Not ready yet")
        released.set()
        assert "The model: Fine." in agent.ask("memory_report", verbose=True)
        assert len(server.requests) == 1

        released.clear()
        shop.note("b.md", "Builds run nightly.")
        eventually(lambda: agent.once("memory_report"), lambda early: "0 of 1 calls" in early)
        agent.ask("memory_save", content="Marta handles invoices")
        released.set()
        assert "Memories: 3" in agent.ask("memory_report")  # the report that was under way had two
