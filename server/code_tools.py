"""The code toolset. Each tool's imports wait for its first call, to keep start-up short."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from pgrecall.base.text import budget_for, framing, total_cost
from pgrecall.code.results import MOST_HITS, SearchRequest
from pgrecall.errors import InputError

from .arguments import Cwd, Project, Tokens, tokens_for
from .calls import Call, Calls

if TYPE_CHECKING:
    from pgrecall.projects.checkouts import Checkout

INSTRUCTIONS = """\
pgrecall searches this repository by meaning and by keyword, and keeps its index current by itself.
Use search_code before grep or reading files at random: it returns the lines that matter, with their numbers.
Use find_symbol for a name's definition and callers, get_codebase_map to get oriented, and get_file_summary for a \
file's outline before reading it whole.
Leave out `project` to use the current repository. After moving to a worktree or another repository, pass `cwd`."""


def add_tools(server: MCPServer, calls: Calls) -> None:
    tool = server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))

    async def browse(project: str, cwd: str, max_tokens: int, render: "Callable[[Call, Checkout, int], str]") -> str:
        def work(call: Call) -> str:
            from .freshness import current

            checkout = current(call, project or None)
            budget = budget_for(tokens_for(call, max_tokens))
            frame = framing(checkout.label, call.notes + checkout.caveats, budget)
            return "\n".join([*frame, render(call, checkout, budget - total_cost(frame))])

        return await calls.answer(cwd, work)

    @tool
    async def search_code(
        query: Annotated[str, Field(description='A question, a symbol, an "exact phrase", an issue or a trace.')] = "",
        project: Annotated[str, Field(description="Default: the current repository. Several: a,b. All: *.")] = "",
        limit: int = 10,
        include: Annotated[str, Field(description="Path globs, such as src/**,*.ts,!tests/")] = "",
        language: str = "",
        like: Annotated[str, Field(description="path:line, to find similar code in other files.")] = "",
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """Find code by meaning and keyword. Best hits first, each as path:start-end with its symbol and key lines."""

        def work(call: Call) -> str:
            from pgrecall.code.results import render_reply
            from pgrecall.reports.search_report import report_on_search

            if limit < 1:
                raise InputError(f"`limit` is {limit}; use 1 to {MOST_HITS}.")
            filters = (include,) if include else (), (language,) if language else ()
            tokens = tokens_for(call, max_tokens)
            request = SearchRequest(query, min(limit, MOST_HITS), *filters, like or None, tokens, call.cwd)
            checkouts = _checkouts(call, project)
            report = report_on_search(call.db, call.settings, checkouts, request, call.notes)
            return "\n".join([render_reply(report.results), *report.memory_lines])

        return await calls.answer(cwd, work)

    @tool
    async def find_symbol(
        name: Annotated[str, Field(description="name or Parent.name")],
        project: Project = "",
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """A name's definitions and its callers. References match by name, not by type."""

        def render(call: Call, checkout: "Checkout", budget: int) -> str:
            from pgrecall.code.lookup import find_symbol, render_symbol

            return render_symbol(find_symbol(call.db, checkout, name), budget)

        return await browse(project, cwd, max_tokens, render)

    @tool
    async def get_codebase_map(
        project: Project = "",
        path: Annotated[str, Field(description="A folder to open. Default: the root.")] = "",
        max_tokens: Tokens = 0,
        cwd: Cwd = "",
    ) -> str:
        """The most-referenced files and symbols, then the folder layout, folded to fit."""

        def render(call: Call, checkout: "Checkout", budget: int) -> str:
            from pgrecall.code.codebase_map import draw_map

            return draw_map(call.db, checkout, path, budget, _base(call, checkout, path))

        return await browse(project, cwd, max_tokens, render)

    @tool
    async def get_file_summary(file_path: str, project: Project = "", max_tokens: Tokens = 0, cwd: Cwd = "") -> str:
        """A file's description, and an outline of its definitions with their lines."""

        def render(call: Call, checkout: "Checkout", budget: int) -> str:
            from pgrecall.reports.file_report import report_on_file

            base = _base(call, checkout, file_path)
            return report_on_file(call.db, call.settings, checkout, file_path, base).render(budget)

        return await browse(project, cwd, max_tokens, render)

    @tool
    async def list_projects(cwd: Cwd = "") -> str:
        """The indexed projects."""

        def work(call: Call) -> str:
            from pgrecall.reports.projects import all_projects

            by_itself = "No project is indexed yet. The first search in a repository indexes it."
            projects = all_projects(call.db, call.settings, call.cwd)
            return projects.render(
                budget_for(call.settings.max_tokens), None if call.settings.database_url else by_itself
            )

        return await calls.answer(cwd, work)


def _base(call: Call, checkout: "Checkout", path: str) -> Path | None:
    """Replies give paths from the checkout's root, so the working folder is only the second guess."""
    return None if checkout.folder and os.path.lexists(checkout.folder / path) else call.cwd


def _checkouts(call: Call, project: str) -> "list[Checkout]":
    from pgrecall.projects.identity import enclosing_folders, list_projects

    from .freshness import current

    if project.strip() == "*":
        # The others are as last indexed: starting an indexer for each of many projects would swamp the machine.
        here = enclosing_folders(call.cwd)
        everything = list_projects(call.db, call.settings, call.cwd)
        return [current(call, c.project, checks_its_hits=True) if c.folder in here else c for c in everything]
    names = [project.strip(", ")]
    if "," in project.strip(", ") and (project,) not in call.db.rows("checkouts.project_names"):
        names = [name for part in project.split(",") if (name := part.strip())]
    return [current(call, name or None, checks_its_hits=True) for name in dict.fromkeys(names)]
