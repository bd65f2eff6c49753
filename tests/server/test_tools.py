"""The five tools, their errors and their budgets."""

import pytest

from pgrecall.base.text import cost
from tests.support.agent import TOOLS, TOOLSETS, serving
from tests.support.repositories import commit, write


@pytest.mark.parametrize(("mode", "modern"), [("auto", True), ("legacy", False)])
def test_every_tool_answers_on_both_protocol_versions_with_no_set_up(product, shop, mode, modern):
    with serving(product.at(shop), mode) as agent:
        assert (agent.client.protocol_version >= "2026-07-28") == modern
        assert 0 < len(agent.client.instructions) < 2_000
        tools = {tool.name: tool for tool in agent.tools()}
        assert tools.keys() == TOOLS
        assert all(tools[name].annotations.read_only_hint for name in TOOLSETS["code"])
        assert {tool.annotations.open_world_hint for tool in tools.values()} == {False}  # or Codex asks each time
        assert all(0 < len(tool.description) < 2_000 for tool in tools.values())
        assert {"project", "query", "limit"} <= tools["search_code"].input_schema["properties"].keys()

        assert "The first search in a repository indexes it" in agent.ask("list_projects")
        found = agent.ask("search_code", query="refund a payment", limit=1, project=None)
        assert found.startswith(f"[shop, {shop}]\n") and "shop/billing.py:" in found and "orders.py" not in found
        assert "5 in cancel" in agent.ask("find_symbol", name="refund_payment")
        whole = agent.ask("find_symbol", name="shop/orders.py:5", body=True, calls=True)
        assert "4 def cancel" in whole and "Calls: shop/billing.py: refund_payment" in whole
        assert "refund_payment (added)" in agent.ask("impact", revision="HEAD")
        assert "shop/billing.py: refund_payment" in agent.ask("get_codebase_map", project="shop")
        assert "Taking money." in agent.ask("get_file_summary", project="shop", file_path="shop/billing.py")
        assert agent.ask("list_projects") == f"shop, {shop}: 2 files, keywords only"


def test_bad_arguments_get_one_line_with_the_way_out(agent, shop):
    agent.ask("search_code", query="refund", cwd=shop)
    for tool, arguments, expected in [
        ("search_code", {"query": "x", "projct": "shop"}, "no argument 'projct'. Closest: project"),
        ("search_code", {"query": "x", "project": "shopp"}, "No project is called 'shopp'. Closest: shop."),
        ("search_code", {"query": "x", "limit": "many"}, "`limit`: Input should be a valid integer"),
        ("search_code", {"query": "x", "limit": 0}, "use 1 to 100"),
        ("search_code", {"query": "x", "cwd": shop / "gone"}, "does not exist"),
        ("search_code", {"query": "x", "cwd": shop.parent}, "is not indexed. Run `pgrecall index"),
        ("get_file_summary", {}, "`file_path`: Field required"),
        ("get_file_summary", {"file_path": "biling.py"}, "Closest: shop/billing.py"),
        ("get_file_summary", {"file_path": "a\0" + "b" * 5_000}, "has no indexed file"),
        ("get_codebase_map", {"path": "shops"}, "Closest: shop"),
        ("find_symbol", {"name": " "}, "Give the name"),
        ("find_symbols", {}, "Unknown tool"),
    ]:
        reply = agent.ask(tool, **{"cwd": shop} | arguments)
        assert reply.startswith("Error: ") and expected in reply and "\n" not in reply, reply


def test_settings_are_read_at_each_call(agent, shop):
    write(shop, {".pgrecall/config.toml": 'max_tokens = "lots"'})
    assert "`max_tokens` in" in agent.ask("search_code", query="refund", cwd=shop)
    write(shop, {".pgrecall/config.toml": "max_token = 500"})
    reply = agent.ask("search_code", query="refund", cwd=shop)
    assert "Ignored the unknown setting 'max_token'" in reply and "shop/billing.py:" in reply


def test_a_path_is_read_from_the_root_and_then_from_the_working_folder(agent, shop):
    write(shop, {"orders.py": '"""At the root."""\n'})
    assert "At the root." in agent.ask("get_file_summary", file_path="orders.py", cwd=shop / "shop")
    assert "Taking money." in agent.ask("get_file_summary", file_path="billing.py", cwd=shop / "shop")


def test_several_projects_are_searched_together(agent, shop, tmp_path):
    bank = commit(tmp_path / "bank", {"fees.py": "def refund_fee(): ...\n"})
    for folder in (shop, bank):
        agent.ask("search_code", query="refund", cwd=folder)
    write(bank, {"loans.py": "def refund_loan(): ...\n"})
    for projects in ("*", "shop, bank"):
        reply = agent.ask("search_code", query="refund", project=projects, cwd=bank)
        assert "[shop] shop/billing.py:" in reply and "[bank] loans.py:" in reply


def test_every_reply_fits_its_budget(agent, tmp_path):
    def module(n):
        functions = (f'def load_order_{n}_{i}(x):\n    """读取订单。"""\n    return shared(x)\n' for i in range(30))
        return f'"""{"订单 " * 300}"""\ndef shared(x): load_order_{(n + 1) % 30}_0(x)\n' + "".join(functions)

    files = {f"source/{'包' * 20}_{n % 7}/module_{n}.py": module(n) for n in range(30)}
    big = commit(tmp_path / ("long name " * 12).strip(), files | {".pgrecall/config.toml": "aaa = 1\nbbb = 2\nccc = 3"})
    for tool, arguments in [
        ("search_code", {"query": "load order", "limit": 100}),
        ("search_code", {"query": "zzyzx " * 5_000}),
        ("find_symbol", {"name": "shared"}),
        ("find_symbol", {"name": "shared" * 50 + ".shared"}),
        ("find_symbol", {"name": "load_order"}),
        ("get_codebase_map", {}),
        ("get_codebase_map", {"path": f"source/{'包' * 20}_0"}),
        ("get_file_summary", {"file_path": next(iter(files))}),
    ]:
        for asked, allowed in [(1, 100), (150, 150), (400, 400), (None, 1_500), (10**9, 20_000)]:
            reply = agent.ask(tool, **arguments, max_tokens=asked, cwd=big)
            assert not reply.startswith("Error") and cost(reply) <= 4 * allowed, (tool, asked, reply)


def test_arguments_are_read_as_models_send_them(agent, shop):
    def ask(tool, **arguments):
        reply = agent.ask(tool, cwd=shop, **arguments)
        assert not reply.startswith("Error"), (tool, arguments, reply)
        return reply

    ask("search_code", query="refund")
    for include in (["shop/orders.py", "*.md"], '["shop/orders.py"]', "shop/{orders,none}.py"):
        reply = ask("search_code", query="refund", include=include, language=["python"], limit="5", project=["shop"])
        assert "shop/orders.py:" in reply and "shop/billing.py:" not in reply, include
    assert "No matches" in ask("search_code", query=40404)

    saved = ask(
        "memory_save", content='["a list", "as text"]', tags="money, fees", cite="shop/billing.py", importance="high"
    )
    whole = ask("memory_search", query=saved.split()[1])
    assert all(text in whole for text in ('["a list", "as text"]', "money, fees", "shop/billing.py", "0.8")), whole
    for tags in ("fees", "['fees', 'money']", '["money", "fees"]', ["money"]):
        assert "a list" in ask("memory_search", tags=tags, limit="")
    ask("decision_record", title=2027, decision="Cash", alternatives="Cards, which cost more")
    assert "Cards, which cost more" in ask("decision_list", status=["accepted"])

    for status, meant in {"todo": "pending", "in_progress": "active", "Completed": "done"}.items():
        assert meant in ask("task_save", title=f"Be {status}", status=status, priority="high")
        assert f"P1] Be {status}" in ask("task_list", status=status)
    assert "[pending, P0]" in ask("task_save", title="Count", status="Open", priority="very high", notes=["a", "b"])
    assert "a list" in ask("memory_search", query=["list", "text"])
    assert "billing.py" in agent.ask(
        "get_file_summary", file_path=(shop / "shop/billing.py").as_uri(), cwd=shop.as_uri()
    )
    assert "No task" in agent.ask("task_save", id=12345678, status="done", cwd=shop)
    assert "`priority`" in agent.ask("task_save", title="Later", priority="whenever", cwd=shop)


def test_every_tool_takes_cwd(agent, shop):
    assert [tool.name for tool in agent.tools() if "cwd" not in tool.input_schema["properties"]] == []
    agent.ask("memory_save", content="The logo is blue", cwd=shop)
    assert "Memories: 1" in agent.ask("memory_audit", cwd=shop)
    assert "No session matches" in agent.ask("list_sessions", project=".", cwd=shop)
