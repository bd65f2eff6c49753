"""Which names each scope binds, and which of those bindings a name means where it stands."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tree_sitter import Node

from pgrecall.code.graph.facts import DEFAULT, Kind, method_key
from pgrecall.code.graph.rules import Rules

from ..symbols.assemble import MAX_NAME
from ..symbols.trees import without_sigil
from .captures import Captures, Match, Regions, Scope, first, operands

HOLDERS = ("module", "class", "object")
"""The scopes whose bindings other files can reach."""
_SOURCES = ("bind.type", "bind.value", "bind.element", "bind.indexed", "bind.entered")
_MOST_VALUES = 6
_DEEPEST_PATTERN = 12
_MAJOR_VERSION = re.compile(r"[/.]v\d+$")


@dataclass(eq=False, slots=True)
class Binding:
    name: str
    node: Node
    scope: Scope
    kind: Kind = Kind.VARIABLE
    visible_from: int = 0
    sources: list[tuple[str, Node]] = field(default_factory=list)
    """What gives it its value, by capture."""
    steps: tuple[str | int, ...] = ()
    """From that value to the part of it that is bound."""
    body: Scope | None = None
    """Of a function or a class."""
    imported: tuple[str, str] | None = None
    """A module, and a name in it or else nothing."""
    parameter: int | None = None
    is_receiver: bool = False
    is_assigned: bool = False
    """Whether it only gives a value to what may be declared elsewhere."""

    @property
    def is_typed(self) -> bool:
        return any(capture == "bind.type" for capture, _ in self.sources)


class Bindings:
    def __init__(self, source: bytes, captures: Captures, rules: Rules) -> None:
        self._source, self._captures, self._rules = source, captures, rules
        self.of_scope: dict[Scope, dict[str, list[Binding]]] = defaultdict(dict)
        self.of_body: dict[Scope, Binding] = {}
        self.of_value: dict[int, Binding] = {}
        """By the id of the node that is its value."""
        self.type_parameters: dict[Scope, dict[str, Binding]] = defaultdict(dict)
        self.imports: list[tuple[Binding, Node | None]] = []
        """Each with the node that names what is imported."""
        self.stars: list[str] = []
        self.keys: list[tuple[Binding, Node]] = []
        """What patterns take by name, each with the node of that name."""
        self.bound: set[int] = set()
        self._branches, self._sigils, self._names = captures.ids("branch"), captures.ids("sigil"), captures.ids("name")
        self._narrowed: dict[str, list[tuple[int, Binding]]] = defaultdict(list)
        """Each with where it ends."""
        self._parts: dict[int, list[Match]] = defaultdict(list)
        for part in captures.statements["part"]:
            self._parts[part["part.of"][0].id].append(part)
        for scope in captures.scopes.values():
            self._bind_scope(scope)
        self._bind_variables()
        for match in captures.statements["import"]:
            self._bind_import(match)
        for names in self.of_scope.values():
            for bindings in names.values():
                bindings.sort(key=lambda binding: binding.node.start_byte)
        for match in captures.statements["assign"]:
            self._assign(match)
        for match in captures.statements["narrow"]:
            self._narrow(match)

    def text(self, node: Node) -> str:
        return self._rules.spelt(self._written(node))

    def _written(self, node: Node) -> str:
        start, end = without_sigil(self._source, node) if node.id in self._sigils else node.byte_range
        return self._source[start : min(end, start + MAX_NAME)].decode(errors="replace")

    def add(self, binding: Binding) -> Binding:
        key = method_key(binding.name) if self._rules.overloads and binding.kind == Kind.FUNCTION else binding.name
        self.of_scope[binding.scope].setdefault(key, []).append(binding)
        return binding

    def _bind_scope(self, scope: Scope) -> None:
        for node in (scope.nodes("function.name") or scope.nodes("class.name"))[:1]:
            assert scope.parent
            kind = Kind.FUNCTION if scope.kind == "function" else Kind.CLASS
            # A Python class's statements run in order, and a method's annotations are among them.
            start = scope.end if scope.parent.kind == "class" and self._rules.bare_members == "body" else 0
            self.of_body[scope] = binding = Binding(self.text(node), node, scope.parent, kind, start, body=scope)
            self.bound.add(node.id)
            if "owner" not in scope.parts:
                self.add(binding)
        for node, match in scope.parts.get("type_parameter", ()):
            name = self.text(node)
            binding = self.type_parameters[scope].setdefault(name, Binding(name, node, scope, Kind.TYPE_PARAMETER))
            binding.sources += [("bind.type", bound) for bound in match.get("type_parameter.bound", ())]
            self.bound.add(node.id)

    def _bind_variables(self) -> None:
        merged: dict[int, Match] = {}
        for match in self._captures.statements["bind"]:
            known = merged.setdefault(match["bind"][0].id, {})
            for capture, nodes in match.items():
                known[capture] = known.get(capture, []) + nodes
        for match in merged.values():
            node = match["bind"][0]
            scope = self._captures.module if "bind.top" in match else self._captures.around(node)
            while "bind.wide" in match and scope.parent and scope.kind.startswith("scope"):
                scope = scope.parent
            sources = [(capture, given) for capture in _SOURCES for given in match.get(capture, ())]
            if "parameter.type" in match and "bind.type" not in match:
                sources.append(("bind.type", match["parameter.type"][0]))
            whole = Binding("", node, scope, Kind.ALIAS if "bind.alias" in match else Kind.VARIABLE, sources=sources)
            whole.visible_from = max([node.end_byte, *(given.end_byte for _, given in sources)])
            whole.is_receiver = "bind.receiver" in match
            if "parameter" in match:
                listed = [each.id for each in parameters_of(scope)]
                whole.parameter = listed.index(own) if (own := match["parameter"][0].id) in listed else None
            if "bind.default" in match:
                whole.name = DEFAULT
                self._bind_leaf(whole)
            else:
                self._bind_pattern(whole, node, (), None)

    def _bind_pattern(self, whole: Binding, node: Node, steps: tuple[str | int, ...], key: Node | None) -> None:
        if (not node.named_child_count or node.id in self._names) and node.id not in self._parts:
            name = self.text(node)
            if name not in map(self.text, whole.scope.nodes("global")):
                self.bound.add(node.id)
                leaf = Binding(name, node, whole.scope, whole.kind, whole.visible_from, whole.sources, steps)
                leaf.parameter, leaf.is_receiver = whole.parameter, whole.is_receiver
                self._bind_leaf(leaf)
                self.keys += [(leaf, key)] if key else []
        elif len(steps) < _DEEPEST_PATTERN:
            children = [child.id for child in operands(node)]
            for match in self._parts.get(node.id, ()):
                part = match["part"][0]
                if named := match.get("part.name"):
                    self._bind_pattern(whole, part, (*steps, self.text(named[0])), named[0])
                else:
                    position = (children.index(part.id),) if len(children) > 1 and part.id in children else ()
                    self._bind_pattern(whole, part, steps + position, None)

    def _bind_leaf(self, binding: Binding) -> None:
        for capture, node in binding.sources if not binding.steps else ():
            if capture == "bind.value":
                self.of_value[node.id] = binding
                body = self._captures.scopes.get(node.id)
                if (
                    body
                    and body.kind in ("function", "class")
                    and body not in self.of_body
                    and binding.parameter is None
                ):
                    binding.kind = Kind.FUNCTION if body.kind == "function" else Kind.CLASS
                    binding.body, binding.visible_from, self.of_body[body] = body, 0, binding
        if not (binding.body and "owner" in binding.body.parts):
            self.add(binding)

    def _bind_import(self, match: Match) -> None:
        node = match["import"][0]
        module = "".join(self._written(node).split()).strip("\"'`<>")
        if "import.first" in match and (last := first(match, "import.name", "import.all")):
            module = self._source[node.start_byte : last.start_byte].decode(errors="replace").partition("{")[0]
        if "import.all" in match:
            self.stars.append(module)
            return
        named = first(match, "import.name", "import.default")
        wanted = DEFAULT if "import.default" in match else self.text(named) if named else ""
        if alias := first(match, "import.alias") or named:
            name = self.text(alias)
        elif self._rules.import_binds == "first":
            name = module = module.partition(".")[0]
        elif self._rules.import_binds == "last":
            name = re.split(r"[/.:\\-]", _MAJOR_VERSION.sub("", module).removesuffix("-go").removesuffix(".go"))[-1]
        else:
            return
        binding = Binding(name, alias or node, self._captures.around(node), Kind.ALIAS, imported=(module, wanted))
        self.imports.append((self.add(binding), named))
        self.bound.update(each.id for each in (alias, named) if each)

    def _assign(self, match: Match) -> None:
        node = match["assign"][0]
        name, value = self.text(node), match["bind.value"][0]
        scope, found = self.lookup(name, node)
        if scope and found and found[0].kind == Kind.VARIABLE:
            binding = Binding(name, node, scope, visible_from=value.end_byte, sources=[("bind.value", value)])
            binding.is_assigned = True
            self.of_scope[scope][name].append(binding)

    def _narrow(self, match: Match) -> None:
        node, given = match["narrow"][0], match["narrow.to"][0]
        binding = Binding(self.text(node), node, self._captures.around(node), visible_from=given.end_byte)
        binding.sources = [("bind.type", each) for each in (operands(given) if given.type == "tuple" else [given])]
        until = first(match, "narrow.until") or self._branch_around(binding)
        self._narrowed[binding.name].append((until.end_byte, binding))

    def lookup(self, key: str, node: Node) -> tuple[Scope | None, list[Binding]]:
        """The scope that binds a name as seen from a node, and the bindings that may hold there."""
        position = node.start_byte
        scope: Scope | None = self._captures.at(position)
        is_deferred, bare = False, self._rules.bare_members
        while scope:
            if scope in self.type_parameters and (parameter := self.type_parameters[scope].get(key)):
                return scope, [parameter]
            if found := self.of_scope[scope].get(key):
                if scope.kind == "module":
                    return scope, found
                if scope.kind not in HOLDERS:
                    if live := self._live(found, position, is_deferred or scope.kind == "scope.hoisted"):
                        return scope, self._narrower(key, live, position) if key in self._narrowed else live
                elif bare == "always" or "namespace" in scope.parts:
                    return scope, found
                elif bare == "body" and self._captures.at(position) is scope and found[0].visible_from <= position:
                    return scope, [each for each in found if each.visible_from <= position]
            is_deferred = is_deferred or scope.kind in ("function", "class")
            scope = scope.parent
        return None, []

    def _live(self, found: list[Binding], position: int, is_deferred: bool) -> list[Binding]:
        """The latest bindings before a position, back to one that must have run."""
        before = [each for each in found if each.visible_from <= position]
        if not before:
            is_own_value = any(each.node.start_byte < position < each.visible_from for each in found)
            return found[:_MOST_VALUES] if is_deferred and not (is_own_value and self._rules.typed) else []
        typed = [each for each in before if each.is_typed and each.kind == Kind.VARIABLE]
        # In Python a name may be bound again to something of another type.
        if typed and (typed[-1] is before[-1] or before[-1].is_assigned or self._rules.typed):
            return typed[-1:]
        if is_deferred:
            return found[:_MOST_VALUES]
        live = []
        for binding in reversed(before[-_MOST_VALUES:]):
            live.append(binding)
            if len(before) > 1 and binding.kind != Kind.FUNCTION and position < self._branch_around(binding).end_byte:
                break
        return live + [each for each in typed[-1:] if each not in live]

    def _narrower(self, name: str, live: list[Binding], position: int) -> list[Binding]:
        bound_at = max(each.visible_from for each in live)
        holding = [each for end, each in self._narrowed[name] if bound_at <= each.visible_from <= position < end]
        return holding[-1:] or live

    def _branch_around(self, binding: Binding) -> Node:
        node = binding.node
        while node.id not in self._branches and node.id != binding.scope.node.id and (parent := node.parent):
            node = parent
        return node

    def exports(self) -> tuple[Regions, set[str]]:
        nodes = self._captures.nodes["export"]
        names = {self.text(node) for node in nodes if not node.child_count}
        return Regions([node for node in nodes if node.child_count]), names


def parameters_of(function: Scope) -> list[Node]:
    return list({node.id: node for node in function.nodes("parameter")}.values())
