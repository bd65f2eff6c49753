"""Runs a language's query, and sorts what it captures into scopes, bindings and shapes of expression.

To add a language, write `queries/GRAMMAR.scm`, add a row to `pgrecall.code.graph.rules.RULES`, and raise
`facts.FORMAT`. A query may be as partial as you like: a stored symbol that it doesn't declare is declared all the same,
and a `@reference` of the symbols' query that it doesn't see is matched by name. Captures with a dot go in the same
pattern as the one before the dot. Use #not-match?, since tree-sitter's #not-any-of? excludes nothing.

Scopes. What follows each belongs to the one in its own pattern, or else to the innermost around it.
    @function, @class     with @function.name or @class.name, unless it has none or takes that of a @bind
    @object               an object literal
    @interface, @transparent, @namespace     mark a class: as one; as a name for its supertypes; as one whose members
                          can be used in it with no receiver
    @partial              marks a class or a namespace to which other files may add members
    @mixin                an @object whose methods have the `this` of the object around it
    @scope                a block that has its own locals; in @scope.hoisted they may be used before they are bound
    @branch               a block that may not run, so that a local bound in it may still have its earlier value
    @owner                the type that a function or a nameless @class is attached to, as with a Go method
    @supertype, @type_parameter (with @type_parameter.bound)
    @parameter            with @parameter.type; @parameter.optional and @parameter.rest mark any part of it
    @returns, @return, @yield     a declared result; a returned or yielded expression
    @constructor, @property, @fixture, @static, @arrow     mark a function; an @arrow has no `this` of its own
    @prototype            marks a function whose body is elsewhere
    @global               a name that the function doesn't bind

Bindings. The node is a name, or a pattern whose parts are given by @part, @part.of and, unless by position, @part.name.
    @bind                 with any of @bind.type, @bind.value, @bind.element, @bind.indexed and @bind.entered
    @bind.receiver        a method's first parameter;  @bind.wide: in the whole function, not only its block
    @bind.alias           it stands for its value;  @bind.top: in the module;  @bind.default: as the default export
    @assign               gives a name that is bound already another @bind.value
    @narrow               a local that has the type @narrow.to from there on, or to the end of @narrow.until
    @field                a name that is assigned on @field.object, which declares it if that is `self` or absent
    @import               a module's name, with @import.name, @import.default, @import.alias or @import.all
    @import.first         where the @import is only the first part of a name that runs on to what is imported
    @import.members       an expression all of whose members are imported
    @import.statement     where uses are imports, besides those
    @export, @package     a statement whose declarations are exported, or a name that is; the file's package

Expressions. Anything else is unknown.
    @name                 may be a use, unless it is bound there, or is a @member.name or a @label
    @member.name          with @member.object, and @member for the whole; @method marks a method that is not called
    @member.own           in place of @member.object, for a member of `self`; with neither, the object is unknown
    @sigil, @value        a name whose `$`, `@` or `:` is no part of it; one that `bare_calls` doesn't call
    @quoted               a type inside a string, which is read again without its quotes, unless it is a @label
    @unparsed             where there are only tokens, and so no @name
    @call                 with @call.function and @call.arguments, among which there may be a @spread
    @generic              a @call that has the type arguments @generic.arguments;  @result: what @result.of returns
    @same                 has the type of its @same.as; several patterns give a union
    @apply                a generic: @apply.base, with @apply.arguments or else its other children
    @index                with @index.of; in a type, it is an @apply
    @list, @tuple         of its children, or of @list.of, as many times as @list.dimensions has brackets
    @arithmetic           with @arithmetic.left and @arithmetic.right
    @self, @super, @module (with @module.path), @builtin (a type, by its text), @literal.TYPE (with any type @argument)
    @counted              pairs of a number and an element of @counted.of;  @unknown overrides any other shape
    @type, @write, @decorator     where uses are types; a name that is assigned; what stands above a definition
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from importlib import resources

from tree_sitter import Node, Query, QueryCursor

from ..symbols.trees import GRAMMARS, language_of

Match = dict[str, list[Node]]
SCOPES = ("function", "class", "object", "scope", "scope.hoisted")
_SHAPES = dict.fromkeys(("call", "list", "tuple", "arithmetic", "builtin"), 0)
_SHAPES |= {
    "member": 1,
    "index": 1,
    "module": 1,
    "counted": 1,
    "apply": 2,
    "result": 3,
    "self": 3,
    "super": 3,
    "unknown": 3,
}
"""Where several patterns match one node, the highest wins."""
_SCOPE_PARTS = frozenset(
    ("owner", "supertype", "type_parameter", "parameter", "returns", "return", "yield", "global", "function.name")
) | {"class.name", "constructor", "property", "fixture", "static", "arrow", "interface", "transparent", "namespace"}
_SCOPE_PARTS |= {"partial", "prototype"}
_STATEMENTS = frozenset(("bind", "assign", "field", "import", "part", "narrow"))


@dataclass(eq=False, slots=True)
class Scope:
    kind: str
    node: Node
    start: int
    end: int
    parent: "Scope | None" = None
    parts: dict[str, list[tuple[Node, Match]]] = field(default_factory=dict)

    def nodes(self, capture: str) -> list[Node]:
        return [node for node, _ in self.parts.get(capture, ())]


class Regions:
    def __init__(self, nodes: list[Node]) -> None:
        self._edges: list[int] = []
        for start, end in sorted(node.byte_range for node in nodes):
            if self._edges and start <= self._edges[-1]:
                self._edges[-1] = max(end, self._edges[-1])
            else:
                self._edges += (start, end)

    def __contains__(self, node: Node) -> bool:
        return bool(bisect_right(self._edges, node.start_byte) % 2)


class Captures:
    def __init__(self, root: Node, query: Query) -> None:
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        self.statements: dict[str, list[Match]] = defaultdict(list)
        self.shapes: dict[int, tuple[str, Match]] = {}
        """By node id, as are the next four."""
        self.calls: dict[int, Match] = {}
        self.type_arguments: dict[int, Node] = {}
        self.same: dict[int, list[Node]] = defaultdict(list)
        self.scopes: dict[int, Scope] = {}
        self.module = Scope("module", root, 0, root.end_byte + 1)
        parts = []
        for _, match in QueryCursor(query).matches(root):
            for capture, found in match.items():
                node = found[0]
                self.nodes[capture].append(node)
                if capture == "name":
                    continue
                if (capture in _SHAPES and capture != "member") or capture.startswith("literal."):
                    self._shape(node, capture, match)
                elif capture == "member.name" and ("member.object" in match or node.id not in self.shapes):
                    self.shapes[node.id] = ("member", match)
                    self._shape(match.get("member", found)[0], "member", match)
                elif capture == "generic":
                    self.type_arguments[node.id] = match["generic.arguments"][0]
                elif capture == "same":
                    self.same[node.id] += [each for each in match["same.as"] if not each.is_extra]
                elif capture in _STATEMENTS:
                    self.statements[capture].append(match)
                elif capture in _SCOPE_PARTS:
                    parts.append((capture, node, match))
                elif capture in SCOPES and (node.id not in self.scopes or capture == "class"):
                    self.scopes[node.id] = Scope(capture, node, *node.byte_range)
        self._nest()
        for capture, node, match in sorted(parts, key=lambda part: part[1].start_byte):
            own = match.get("function") or match.get("class")
            scope = self.scopes[own[0].id] if own else self.around(node)
            while scope.parent and scope.kind.startswith("scope"):
                scope = scope.parent
            scope.parts.setdefault(capture, []).append((node, match))

    def _shape(self, node: Node, capture: str, match: Match) -> None:
        known = self.shapes.setdefault(node.id, (capture, match))[0]
        if known == capture == "member" or _SHAPES.get(capture, 0) > _SHAPES.get(known, 0):
            self.shapes[node.id] = (capture, match)
        if capture == "call":
            self.calls[node.id] = match

    def _nest(self) -> None:
        self._edges, self._inner = [0], [self.module]
        current = self.module
        ordered = sorted(self.scopes.values(), key=lambda scope: (scope.start, -scope.end))
        for scope in [*ordered, Scope("", self.module.node, self.module.end, self.module.end)]:
            while current.parent and current.end <= scope.start:
                self._edges.append(current.end)
                self._inner.append(current := current.parent)
            scope.parent = current
            self._edges.append(scope.start)
            self._inner.append(current := scope)

    def at(self, position: int) -> Scope:
        return self._inner[bisect_right(self._edges, position) - 1]

    def around(self, node: Node) -> Scope:
        """The innermost scope that is more than the node itself."""
        start, end = node.byte_range
        scope = self.at(start)
        while scope.parent and scope.start >= start and scope.end <= end:
            scope = scope.parent
        return scope

    def ids(self, *captures: str) -> set[int]:
        return {node.id for capture in captures for node in self.nodes.get(capture, ())}


def first(match: Match, *captures: str) -> Node | None:
    return next((match[capture][0] for capture in captures if capture in match), None)


def operands(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


@cache
def query_for(grammar: str) -> Query | None:
    folder = resources.files(__package__) / "queries"
    files = [file for name in GRAMMARS[grammar].queries if (file := folder / f"{name}.scm").is_file()]
    return Query(language_of(grammar), "\n".join(file.read_text("utf-8") for file in files)) if files else None
