"""The audit toolset."""

import os
from typing import Annotated

from pydantic import Field

from pgrecall.errors import InputError
from pgrecall.ops import requests

from .arguments import Names, Text, Tokens
from .tools import REMOVES, SAVES, Toolset

Project = Annotated[Text, Field(description="Name, folder or *. Default: this one.")]
_CHANNEL = os.urandom(8).hex()

TOOLSET = Toolset(
    "memory_report finds stale, conflicting and duplicate memories. Apply a memory_cleanup only if the user agrees.",
    describes_cwd=False,
)


@TOOLSET.tool()
def memory_audit(project: Project = "") -> requests.Request:
    """Count memory files and stored memories: age, MEMORY.md's size, a report's cost."""
    return requests.CountForAudit(project=project)


@TOOLSET.tool()
def memory_report(
    project: Project = "",
    verbose: Annotated[bool, Field(description="List those to keep too.")] = False,
    max_tokens: Tokens = 0,
) -> requests.Request:
    """Check memories against the code, transcripts and each other: keep, review or delete, with evidence."""
    return requests.ReportAudit(verbose, project=project, max_tokens=max_tokens)


@TOOLSET.tool(REMOVES)
def memory_cleanup(
    project: Project = "",
    memories: Annotated[Names, Field(description="File names or ids. Default: all to delete.")] = (),
    apply: Annotated[bool, Field(description="Remove what the last preview showed.")] = False,
    restore: Annotated[Text, Field(description="Undo a cleanup: its name, or last.")] = "",
    max_tokens: Tokens = 0,
) -> requests.Request:
    """Preview the removal of memories, then apply it. It can be undone."""
    if restore and memories:
        raise InputError("`restore` undoes a whole cleanup. Give it without `memories`.")
    if restore:
        return requests.RestoreCleanup(None if restore == "last" else restore, project=project, max_tokens=max_tokens)
    kind = requests.ApplyCleanup if apply else requests.PreviewCleanup
    return kind(memories, _CHANNEL, project=project, max_tokens=max_tokens)


@TOOLSET.tool()
def memory_score(
    content: Text,
    memory_type: Annotated[Text, Field(description="user, feedback, project, reference or a category.")] = "",
    project: Text = "",
) -> requests.Request:
    """Score one text as a memory, without saving it."""
    return requests.ScoreText(content, memory_type, project=project)


@TOOLSET.tool(SAVES)
def memory_dashboard(
    project: Project = "", demo: Annotated[bool, Field(description="Example data.")] = False, open_browser: bool = True
) -> requests.Request:
    """Write the report as an HTML page, and open it."""
    return requests.WriteDashboard(None, open_browser, demo, project=project)
