"""The code toolset."""

from typing import Annotated, Literal

from pydantic import Field

from pgrecall.errors import InputError
from pgrecall.ops import requests

from .arguments import DescribedTokens, Joined, Place, Project, Prose, Text, standing_for
from .tools import Toolset

_MODES = {"ranked": ("", "semantic"), "literal": ("exact", "fixed", "text"), "regex": ("regexp", "grep")}
Mode = Annotated[
    Literal["ranked", "literal", "regex"],
    standing_for({word: mode for mode, words in _MODES.items() for word in (mode, *words)}),
]

TOOLSET = Toolset("""\
pgrecall searches this repository by meaning and by keyword, and keeps its index current by itself.
Use search_code before grep or reading files at random: it returns the lines that matter, with their numbers.
For every line that matches, as grep would list them, give it `mode` literal or regex.
Use find_symbol for a definition's code and callers, impact for what your edits touch, get_codebase_map to get \
oriented, and get_file_summary for a file's outline before reading it whole.
Leave out `project` to use the current repository. After moving to a worktree or another repository, pass `cwd`.""")


@TOOLSET.tool(loaded_first=True)
def search_code(
    query: Annotated[Prose, Field(description='A question, a symbol, an "exact phrase", an issue or a trace.')] = "",
    project: Annotated[Joined, Field(description="Default: the current repository. Several: a,b. All: *.")] = (),
    limit: int | None = None,
    include: Annotated[Joined, Field(description="Path globs, such as src/**,*.ts,!tests/")] = (),
    language: Joined = (),
    like: Annotated[Text, Field(description="path:line, to find similar code in other files.")] = "",
    mode: Mode = "ranked",
    ignore_case: bool = False,
    offset: int = 0,
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """Find code by meaning and keyword. Best hits first, each as path:start-end with its symbol and key lines.
    Modes literal and regex (RE2) replace grep: every matching line with its symbol, a total, and pages by offset."""
    if mode != "ranked":
        if like:
            raise InputError("`like` ranks similar code, so it takes no `mode`. Leave out one of them.")
        return requests.MatchLines(
            query, project, limit, include, language, mode == "regex", ignore_case, offset, max_tokens=max_tokens
        )
    if offset:
        raise InputError("`offset` pages the modes literal and regex. For more ranked hits, raise `limit`.")
    limit = requests.USUAL_HITS if limit is None else limit
    return requests.SearchCode(query, project, limit, include, language, like or None, max_tokens=max_tokens)


@TOOLSET.tool(loaded_first=True)
def find_symbol(
    name: Annotated[Text, Field(description="name, Parent.name, path:name or path:line")],
    project: Annotated[Joined, Field(description="Default: the current one.")] = (),
    body: Annotated[bool, Field(description="Its code, whole.")] = False,
    calls: Annotated[bool, Field(description="What it calls.")] = False,
    offset: int = 0,
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """A definition, its true references with their callers, and its supertypes and subtypes."""
    return requests.FindSymbol(name, project, body, calls, offset=offset, max_tokens=max_tokens)


@TOOLSET.tool()
def impact(
    revision: Annotated[Text, Field(description="A commit, or A..B. Default: uncommitted changes.")] = "",
    staged: bool = False,
    project: Project = "",
    offset: int = 0,
    depth: int = 0,
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """The definitions that a change touches, their callers, the tests to run, and the memories that cite them."""
    return requests.FindImpact(revision, staged, offset, depth, project=project, max_tokens=max_tokens)


@TOOLSET.tool()
def get_codebase_map(
    project: Project = "",
    path: Annotated[Place, Field(description="A folder to open. Default: the root.")] = "",
    max_tokens: DescribedTokens = 0,
) -> requests.Request:
    """The most-referenced files and symbols, then the folder layout, folded to fit."""
    return requests.DrawMap(path, project=project, max_tokens=max_tokens)


@TOOLSET.tool()
def get_file_summary(file_path: Place, project: Project = "", max_tokens: DescribedTokens = 0) -> requests.Request:
    """A file's description, and an outline of its definitions with their lines."""
    return requests.SummariseFile(file_path, project=project, max_tokens=max_tokens)


@TOOLSET.tool()
def list_projects() -> requests.Request:
    """The indexed projects."""
    return requests.ListProjects()
