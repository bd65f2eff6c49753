"""What `init` puts in Claude Code's settings.json: permissions and the memory switch."""

from fnmatch import fnmatchcase
from pathlib import Path

from .clients import CLAUDE_CODE, NAME
from .edits.editing import fill, read_slot
from .edits.slots import Item, Value

ALLOWED_TOOLS = (
    *("search_code", "find_symbol", "impact", "get_codebase_map", "get_file_summary", "list_projects"),
    *("memory_search", "memory_save", "project_context", "task_list", "task_save", "decision_list", "decision_record"),
    *("recall", "search_sessions", "list_sessions", "get_session"),
    *("memory_audit", "memory_report", "memory_score", "memory_dashboard"),
    *("status", "refresh"),
)
DESTRUCTIVE_TOOLS = ("memory_forget", "memory_cleanup")
ALL_HOOKS_OFF = Value("json", ("disableAllHooks",))
BUILT_IN_MEMORY = Value("json", ("autoMemoryEnabled",))


def settings_file() -> Path:
    return CLAUDE_CODE.hooks_file


def tools_under(*verdicts: str) -> list[str]:
    """Our tools that a rule in one of these lists of permissions matches."""
    lists = [read_slot(settings_file(), Value("json", ("permissions", verdict))) for verdict in verdicts]
    rules = [str(rule) for rules in lists if isinstance(rules, list) for rule in rules if str(rule).startswith("mcp__")]
    return [
        tool
        for tool in (*ALLOWED_TOOLS, *DESTRUCTIVE_TOOLS)
        if any(rule == f"mcp__{NAME}" or fnmatchcase(_rule(tool), rule) for rule in rules)
    ]


def undecided_tools() -> list[str]:
    """A tool that the user has put under `ask` or `deny` is theirs to move."""
    decided = tools_under("allow", "ask", "deny")
    return [tool for tool in ALLOWED_TOOLS if tool not in decided]


def allow_tools(dry_run: bool) -> bool:
    rules = [Item("json", ("permissions", "allow"), _rule(tool)) for tool in undecided_tools()]
    return fill(settings_file(), dict.fromkeys(rules, True), dry_run)


def _rule(tool: str) -> str:
    return f"mcp__{NAME}__{tool}"
