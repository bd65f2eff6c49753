"""The audit toolset. Each tool's imports wait for its first call, to keep start-up short."""

import os
from typing import TYPE_CHECKING, Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from pgrecall.base.text import budget_for, framing, one_line, total_cost
from pgrecall.errors import InputError

from .arguments import tokens_for
from .audit_jobs import Jobs
from .calls import Call, Calls
from .memory_calls import caller_of

if TYPE_CHECKING:
    from pgrecall.audit.wording import Wording

Project = Annotated[str, Field(description="Name, folder or *. Default: this one.")]
INSTRUCTIONS = (
    "memory_report finds stale, conflicting and duplicate memories. Apply a memory_cleanup only if the user agrees."
)

_READS = ToolAnnotations(read_only_hint=True)


def add_tools(server: MCPServer, calls: Calls) -> None:
    jobs = Jobs()
    channel = os.urandom(8).hex()  # so that no agent applies the preview that another was shown

    @server.tool(structured_output=False, annotations=_READS)
    async def memory_audit(project: Project = "") -> str:
        """Count Claude Code's memory files and the stored memories: age, MEMORY.md's size, a report's cost."""

        def work(call: Call) -> str:
            from pgrecall.audit.overview import quick_check
            from pgrecall.audit.rendering import render_overview

            return render_overview(quick_check(caller_of(call, project)), *_style(call))

        return await calls.answer("", work)

    @server.tool(structured_output=False, annotations=_READS)
    async def memory_report(
        project: Project = "",
        verbose: Annotated[bool, Field(description="List those to keep too.")] = False,
        max_tokens: int = 0,
    ) -> str:
        """Check memories against the code, transcripts and each other: keep, review or delete, with evidence."""

        def work(call: Call) -> str:
            from pgrecall.audit.rendering import render_report

            return render_report(jobs.report(call, project, may_call=True), *_style(call, max_tokens), verbose)

        return await calls.answer("", work)

    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
    async def memory_cleanup(
        project: Project = "",
        memories: Annotated[list[str] | None, Field(description="File names or ids. Default: all to delete.")] = None,
        apply: Annotated[bool, Field(description="Remove what the last preview showed.")] = False,
        restore: Annotated[str, Field(description="Undo a cleanup: its name, or last.")] = "",
        max_tokens: int = 0,
    ) -> str:
        """Preview the removal of memories, then apply it. It can be undone."""

        def preview(call: Call) -> str:
            from pgrecall.audit.cleanup import choose, record_preview
            from pgrecall.audit.rendering import fit_preview

            report, (say, budget) = jobs.report(call, project), _style(call, max_tokens)
            frame = framing(report.subject or say("page.all_projects"), report.notes, budget)
            shown, text = fit_preview(choose(report, memories or ()), report, say, budget - total_cost(frame), "mcp")
            record_preview(caller_of(call, project), report, shown, bool(memories), channel)
            return "\n".join([*frame, text])

        def change(call: Call) -> str:
            from pgrecall.audit.cleanup import apply_cleanup, restore_cleanup
            from pgrecall.audit.rendering import render_outcome

            caller, (say, budget) = caller_of(call, project), _style(call, max_tokens)
            if restore and memories:
                raise InputError("`restore` undoes a whole cleanup. Give it without `memories`.")
            if restore:
                outcome = restore_cleanup(caller, None if restore == "last" else restore)
                return render_outcome(outcome, "restored", say, budget)
            outcome = apply_cleanup(caller, memories or (), channel)
            return render_outcome(outcome, "removed", say, budget, f'memory_cleanup(restore="{outcome.stamp}")')

        return await (calls.answer("", change, writes=True) if apply or restore else calls.answer("", preview))

    @server.tool(structured_output=False, annotations=_READS)
    async def memory_score(
        content: str,
        memory_type: Annotated[str, Field(description="user, feedback, project, reference or a category.")] = "",
        project: str = "",
    ) -> str:
        """Score one text as a memory, without saving it."""

        def work(call: Call) -> str:
            from pgrecall.audit.rendering import render_score

            return render_score(jobs.score(call, content, memory_type, project), *_style(call))

        return await calls.answer("", work)

    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=False, destructive_hint=False))
    async def memory_dashboard(
        project: Project = "",
        demo: Annotated[bool, Field(description="Example data.")] = False,
        open_browser: bool = True,
    ) -> str:
        """Write the report as an HTML page, and open it for the user."""

        def work(call: Call) -> str:
            from pgrecall.audit.dashboard import demo_report, open_in_browser, write_dashboard
            from pgrecall.audit.rendering import summary
            from pgrecall.memory.records import utc_now

            say, _ = _style(call)
            report = demo_report(call.settings, say, utc_now()) if demo else jobs.report(call, project)
            path = write_dashboard(report, say, call.settings)
            if open_browser:
                open_in_browser(path)
            return f"{one_line(say('page.written', path=path))}\n{say('page.demo') if demo else summary(report, say)}"

        return await calls.answer("", work)


def _style(call: Call, max_tokens: int = 0) -> "tuple[Wording, int]":
    from pgrecall.audit.wording import wording_for

    return wording_for(call.settings), budget_for(tokens_for(call, max_tokens))
