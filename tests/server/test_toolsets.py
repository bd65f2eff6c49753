import json
from pathlib import Path

from tests.support.agent import TOOLS, TOOLSETS, serving


def test_the_tool_list_is_short_and_documented(agent):
    listed = json.dumps({"tools": [tool.model_dump(by_alias=True, exclude_none=True) for tool in agent.tools()]})
    assert len(listed) < 18_000
    manual = (Path(__file__).parents[2] / "docs/mcp.md").read_text(encoding="utf-8")
    assert [name for name in TOOLS if f"`{name}`" not in manual] == []


def test_four_tools_ask_to_be_loaded_from_the_first_turn_and_are_small(agent):
    first = [tool for tool in agent.tools() if (tool.meta or {}).get("anthropic/alwaysLoad")]
    assert {tool.name for tool in first} == {"search_code", "find_symbol", "recall", "memory_save"}
    assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in first])) < 5_000


def test_a_hidden_toolset_takes_its_tools_and_instructions_with_it(product):
    with serving(product.using(PGRECALL_HIDDEN_TOOLSETS="memory,audit,sessions")) as agent:
        assert {tool.name for tool in agent.tools()} == TOOLSETS["code"] | TOOLSETS["always"]
        assert "memory_" not in agent.client.instructions and "Memory:" not in agent.ask("status")
