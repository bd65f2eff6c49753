import asyncio

from pgrecall.indexer.setup.claude_settings import ALLOWED_TOOLS, DESTRUCTIVE_TOOLS
from pgrecall.server.calls import Calls
from pgrecall.server.tools import build_server


def test_the_allowed_tools_are_the_servers_that_destroy_nothing():
    tools = asyncio.run(build_server(Calls(None)).list_tools())
    safe = {
        tool.name for tool in tools if tool.annotations.read_only_hint or tool.annotations.destructive_hint is False
    }
    assert (safe, {tool.name for tool in tools} - safe) == (set(ALLOWED_TOOLS), set(DESTRUCTIVE_TOOLS))
