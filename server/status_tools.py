"""`status` and `refresh`, which no setting hides."""

from pgrecall.ops import requests

from .arguments import Project
from .tools import SAVES, Toolset

TOOLSET = Toolset()


@TOOLSET.tool()
def status(project: Project = "") -> requests.Request:
    """Health, how fresh the index is, how much is remembered, and the agents whose history was found."""
    return requests.ShowStatus(project=project)


@TOOLSET.tool(SAVES.model_copy(update={"idempotent_hint": True}))
def refresh(project: Project = "") -> requests.Request:
    """Update the code index, look for agents and sync their transcripts now. It also happens by itself."""
    return requests.Refresh(project=project)
