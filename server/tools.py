"""The server, made of the toolsets that the settings leave visible. A tool only turns its arguments into a request.

It refuses unknown arguments, which the SDK would drop, and lists its tools in few tokens.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any
from urllib.parse import unquote

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from mcp.types import Tool as ListedTool
from pydantic import BaseModel, ValidationError, create_model

from pgrecall import __version__
from pgrecall.errors import PgrecallError, did_you_mean
from pgrecall.ops import requests
from pgrecall.ops.requests import Request

from .arguments import Place, is_given
from .calls import Calls

# Unless told that a tool stays within its own data, Codex asks before each call that writes.
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
SAVES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
_MODULES = {"code": "code_tools", "memory": "memory_tools", "sessions": "session_tools", "audit": "audit_tools"}
"""Each has a TOOLSET."""
_CWD = "Your working folder, if it has changed."


@dataclass(frozen=True)
class _Tool:
    translate: Callable[..., Request]
    annotations: ToolAnnotations
    describes_cwd: bool
    is_loaded_first: bool

    @cached_property
    def arguments(self) -> type[BaseModel]:
        parameters = inspect.signature(self.translate).parameters.items()
        fields: dict[str, Any] = {n: (p.annotation, ... if p.default is p.empty else p.default) for n, p in parameters}
        return create_model("Arguments", **fields, cwd=(Place, ""))

    @cached_property
    def kinds(self) -> dict[str, dict[str, Any]]:
        return dict(self.listed().input_schema["properties"])

    def listed(self) -> ListedTool:
        schema = self.arguments.model_json_schema()
        properties = {name: _compact(about) for name, about in schema["properties"].items()}
        properties["cwd"] |= {"description": _CWD} if self.describes_cwd else {}
        required = {"required": schema["required"]} if "required" in schema else {}
        return ListedTool(
            name=self.translate.__name__,
            description=self.translate.__doc__,
            input_schema={"type": "object", "properties": properties, **required, "additionalProperties": False},
            annotations=self.annotations,
            # Claude Code otherwise shows a model only a tool's name, until the model thinks to search for it.
            _meta={"anthropic/alwaysLoad": True} if self.is_loaded_first else None,
        )


@dataclass(frozen=True)
class Toolset:
    instructions: str = ""
    describes_cwd: bool = True
    tools: dict[str, _Tool] = field(default_factory=dict)

    def tool(
        self, annotations: ToolAnnotations = READS, loaded_first: bool = False
    ) -> Callable[[Callable[..., Request]], None]:
        """The function's name, parameters and docstring declare the tool. Every tool takes `cwd` too."""

        def declare(translate: Callable[..., Request]) -> None:
            self.tools[translate.__name__] = _Tool(translate, annotations, self.describes_cwd, loaded_first)

        return declare


class _Server(MCPServer):
    def __init__(self, toolsets: list[Toolset], calls: Calls) -> None:
        instructions = "\n".join(toolset.instructions for toolset in toolsets).strip()
        super().__init__("pgrecall", version=__version__, instructions=instructions, log_level="WARNING")
        self._declared = {name: tool for toolset in toolsets for name, tool in toolset.tools.items()}
        self._calls = calls

    async def list_tools(self) -> list[ListedTool]:
        return [tool.listed() for tool in self._declared.values()]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> CallToolResult:
        if not (tool := self._declared.get(name)):
            raise ToolError(f"Unknown tool: {name[:60]}.{did_you_mean(name, self._declared)}")
        known = [*tool.arguments.model_fields]
        for argument in arguments.keys() - known:
            takes = ", ".join(known)
            raise ToolError(
                f"{name} has no argument {argument[:60]!r}.{did_you_mean(argument, known)} It takes {takes}."
            )
        try:
            sent = {name: value for name, value in arguments.items() if is_given(value, tool.kinds[name])}
            given = dict(tool.arguments.model_validate(sent))
            cwd = given.pop("cwd")
            request = tool.translate(**given)
        except ValidationError as error:
            problems = "; ".join(f"`{problem['loc'][0]}`: {problem['msg']}" for problem in error.errors())
            raise ToolError(f"Bad arguments for {name}. {problems}.") from None
        except PgrecallError as error:
            raise ToolError(str(error)) from None
        request = replace(request, project=(request.project or "").strip() or None)
        return CallToolResult(content=[TextContent(type="text", text=await self._calls.answer(request, cwd))])


def build_server(calls: Calls, is_spare: bool = False) -> MCPServer:
    """A spare one offers nothing, since its client has another."""
    from .status_tools import TOOLSET as ALWAYS

    if is_spare:
        return _Server([], calls)
    try:
        hidden = calls.call_at(Request(), "/").settings().hidden_toolsets
    except PgrecallError:
        hidden = ()  # each call reports it, where the agent will see it
    modules = [import_module(f"{__package__}.{module}") for name, module in _MODULES.items() if name not in hidden]
    server = _Server([*(module.TOOLSET for module in modules), ALWAYS], calls)
    if "memory" not in hidden:
        _add_resources(server, calls)
    return server


def _add_resources(server: MCPServer, calls: Calls) -> None:
    async def read(request: Request) -> str:
        try:
            return await calls.answer(request)
        except ToolError as error:
            raise ResourceError(str(error)) from None

    @server.resource("pgrecall://project/{project}/context", mime_type="text/plain")
    async def context(project: str) -> str:
        """A project's top memories, learned summary, open tasks and decisions."""
        return await read(requests.ShowContext(project=unquote(project)))

    @server.resource("pgrecall://project/{project}/decisions", mime_type="text/plain")
    async def decisions(project: str) -> str:
        """A project's active decisions."""
        return await read(requests.ListDecisions("current", 20, project=unquote(project)))

    @server.resource("pgrecall://project/{project}/tasks", mime_type="text/plain")
    async def tasks(project: str) -> str:
        """A project's open tasks."""
        return await read(requests.ListTasks("open", 45, project=unquote(project)))

    @server.resource("pgrecall://memories/global", mime_type="text/plain")
    async def global_memories() -> str:
        """The memories that hold in every project."""
        return await read(requests.ListGlobalMemories())


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    kinds = [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]
    if len(kinds) == 1:  # null means "not given" everywhere, so it need not be listed
        schema = kinds[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    return {key: value for key, value in schema.items() if key != "title" and (key != "default" or value)}
