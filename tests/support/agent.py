"""`pgrecall-mcp` as an agent meets it: a real process, through the real Python client."""

import time
from contextlib import contextmanager, suppress

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.product import BIN

SERVER = str(BIN / "pgrecall-mcp")
TOOLSETS = {
    "code": {"search_code", "find_symbol", "impact", "get_codebase_map", "get_file_summary", "list_projects"},
    "memory": {"recall", "memory_save", "memory_search", "memory_forget", "project_context"}
    | {"task_save", "task_list", "decision_record", "decision_list"},
    "sessions": {"search_sessions", "list_sessions", "get_session"},
    "audit": {"memory_audit", "memory_report", "memory_cleanup", "memory_score", "memory_dashboard"},
    "always": {"status", "refresh"},
}
TOOLS = set().union(*TOOLSETS.values())
_UNSETTLED = ("Not ready yet", "latest edits may be missing", "Partial results")


def eventually(attempt, accept=bool):
    """The first accepted result. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not accept(result := attempt()):
        assert time.monotonic() < deadline, result
        time.sleep(0.05)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Agent:
    def __init__(self, portal, client, process):
        self._portal, self.client, self.process = portal, client, process

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def read(self, uri):
        (content,) = self._portal.call(self.client.read_resource, uri).contents
        return content.text

    def once(self, tool, **arguments):
        """One call's text, with `Error: ` in front of a failure's."""
        arguments = {name: str(value) if name == "cwd" else value for name, value in arguments.items()}
        result = self._portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.structured_content is None
        return f"Error: {content.text}" if result.is_error else content.text

    def ask(self, tool, **arguments):
        """The first reply that doesn't say it is early. On a busy machine, any call may be."""
        return eventually(lambda: self.once(tool, **arguments), lambda text: not any(s in text for s in _UNSETTLED))


@contextmanager
def serving(product, mode="auto"):
    parameters = StdioServerParameters(command=SERVER, env=product.environ, cwd=product.cwd)
    before = set(psutil.Process().children())
    client = Client(parameters, mode=mode, read_timeout_seconds=120)
    with start_blocking_portal() as portal:
        (session := portal.wrap_async_context_manager(client)).__enter__()
        try:
            (process,) = set(psutil.Process().children()) - before
            yield Agent(portal, client, process)
        finally:
            session.__exit__(None, None, None)  # told of a test's failure, it would bury that in exception groups
