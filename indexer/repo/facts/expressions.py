"""Spells out what a node stands for, in terms that outlast the tree: locals give way to their types and values."""

from collections.abc import Callable, Iterable
from typing import Any

from tree_sitter import Node

from pgrecall.code.graph.facts import LIST, TUPLE, YIELDED, Kind, Op, method_key
from pgrecall.code.graph.rules import Rules

from .bindings import HOLDERS, Binding, Bindings
from .captures import Captures, Match, Regions, Scope, first, operands

_DEEPEST = 60
_MOST_ALTERNATIVES, _MOST_ARGUMENTS, _SAMPLED_ELEMENTS = 8, 16, 3
_WRAPPED = {"bind.element": Op.ELEMENT, "bind.indexed": Op.INDEXED, "bind.entered": Op.ENTERED}


class Expressions:
    def __init__(
        self, captures: Captures, bindings: Bindings, rules: Rules, declare: Callable[[Binding | Scope], int]
    ) -> None:
        self._captures, self._bindings, self._rules, self._declare = captures, bindings, rules, declare
        self.table: dict[tuple[Any, ...], int] = {(Op.UNKNOWN,): 0}
        classes = (scope for scope in captures.scopes.values() if scope.kind == "class")
        inherited = [node for scope in classes for node in scope.nodes("supertype")]
        self.types = Regions(captures.nodes["type"] + inherited)
        self._known: dict[int | Binding, int] = {}
        self._depth = 0
        self._names, self._spreads = captures.ids("name"), captures.ids("spread")
        self.calls: dict[int, Match] = {}
        """By the id of the name that is called."""
        self._call_with: dict[int, Match] = {}
        for match in captures.calls.values():
            self.calls[self._head(match["call.function"][0]).id] = match
            if "call.arguments" in match:
                self._call_with[match["call.arguments"][0].id] = match
        self._methods, self._mixins = captures.ids("method"), captures.ids("mixin")
        self._returned = captures.ids("return")

    def add(self, *expression: Any) -> int:
        return self.table.setdefault(expression, len(self.table))

    def either(self, alternatives: Iterable[int]) -> int:
        known = list(dict.fromkeys(filter(None, alternatives)))[:_MOST_ALTERNATIVES]
        return self.add(Op.EITHER, *known) if len(known) > 1 else sum(known)

    def of(self, node: Node) -> int:
        return self._once(node.id, self._read, node)

    def _once(self, key: int | Binding, read: Callable[[Any], int], subject: Any) -> int:
        if (known := self._known.get(key)) is None:
            if self._depth > _DEEPEST:
                return 0
            self._known[key] = 0  # for `node = node.next`
            self._depth += 1
            known = self._known[key] = read(subject)
            self._depth -= 1
        return known

    def _head(self, node: Node) -> Node:
        """The name in `a.b.name<T>`."""
        for _ in range(_DEEPEST):
            capture, match = self._captures.shapes.get(node.id, ("", {}))
            if capture == "member":
                return match["member.name"][0]
            if capture == "apply" and "apply.base" in match:
                node = match["apply.base"][0]
            elif len(same := self._captures.same.get(node.id, [])) == 1:
                node = same[0]
            else:
                break
        return node

    def key(self, node: Node) -> str:
        name = self._bindings.text(node)
        is_method = node.id in self._methods or (node.id in self.calls and node not in self.types)
        return method_key(name) if self._rules.overloads and is_method else name

    def _read(self, node: Node) -> int:
        if same := self._captures.same.get(node.id):
            return self.either(map(self.of, same))
        if (scope := self._captures.scopes.get(node.id)) and not scope.kind.startswith("scope"):
            return self.add(Op.DECLARED, self._declare(scope))
        if shape := self._captures.shapes.get(node.id):
            return self._shape(node, *shape)
        return self._name(node) if node.id in self._names else 0

    def _name(self, node: Node) -> int:
        key = self.key(node)
        scope, found = self._bindings.lookup(key, node)
        if scope and self.is_type_beside(node, found[0]):
            return self.add(Op.NAME, key)
        if scope and found[0].kind == Kind.TYPE_PARAMETER:
            return self.add(Op.DECLARED, self._declare(found[0]))
        if scope and scope.kind not in HOLDERS:
            return self.either(map(self.of_local, found))
        if self._rules.bare_members == "always":
            return self.add(Op.NAME, key, *map(self._holder, self._classes_around(node)))
        if scope and scope.kind != "module":
            return self.add(Op.DECLARED, *map(self._declare, found))
        return self.add(Op.NAME, key)

    def is_type_beside(self, node: Node, namesake: Binding) -> bool:
        """As in `struct disk *disk` and `Disk Disk { get; }`, where the variable doesn't hide the type."""
        if not (self._rules.names_apart and namesake.kind == Kind.VARIABLE and node in self.types):
            return False
        types = (self._bindings.text(self._head(given)) for _, given in namesake.sources)
        return namesake.scope.kind not in HOLDERS or namesake.name in types

    def _classes_around(self, node: Node) -> list[Scope]:
        """But for one whose supertypes the node names: what that inherits is not known yet."""
        classes, scope = [], self._captures.at(node.start_byte)
        while scope.parent:
            heading = scope.nodes("supertype") + scope.nodes("owner")
            if (scope.kind == "class" or "owner" in scope.parts) and all(
                h.end_byte <= node.start_byte for h in heading
            ):
                classes.append(scope)
            scope = scope.parent
        return classes

    def _holder(self, scope: Scope) -> int:
        return self.holder_of(scope) if scope.kind == "function" else self._declare(scope)

    def _shape(self, node: Node, capture: str, match: Match) -> int:
        def part(name: str) -> int:
            return self.of(match[f"{capture}.{name}"][0])

        if capture == "member":
            own = self._self(self._captures.around(node), Op.SELF) if "member.own" in match else 0
            return self.add(
                Op.MEMBER, part("object") if "member.object" in match else own, self.key(match["member.name"][0])
            )
        if capture == "call":
            return self.call(match)
        if capture == "result":
            return self.add(Op.CALL, part("of"), -1)
        if capture == "index" and node not in self.types:
            return self.add(Op.INDEXED, part("of"))
        if capture in ("apply", "index"):
            base = first(match, "apply.base", "index.of")
            given = [each for each in operands(match.get("apply.arguments", [node])[0]) if each != base]
            generic = self.of(base) if base else self.add(Op.BUILTIN, node.type)
            return self.add(Op.APPLY, generic, *map(self.of, given[:_MOST_ALTERNATIVES]))
        if capture == "list":
            listed = self.either(map(self.of, match.get("list.of") or operands(node)[:_SAMPLED_ELEMENTS]))
            for _ in range(sum(self._bindings.text(each).count("[") for each in match.get("list.dimensions", ())) or 1):
                listed = self.list_of(listed)
            return listed
        if capture == "tuple":
            items = [self.of(item) for item in operands(node)[:_MOST_ALTERNATIVES]]
            return items[0] if len(items) == 1 else self.add(Op.APPLY, self.add(Op.BUILTIN, TUPLE), *items)
        if capture == "counted":
            pair = self.add(Op.BUILTIN, "int"), self.add(Op.ELEMENT, part("of"))
            return self.list_of(self.add(Op.APPLY, self.add(Op.BUILTIN, TUPLE), *pair))
        if capture == "unknown":
            return 0
        if "argument" in match:
            return self.list_of(self.of(match["argument"][0]), capture.partition(".")[2])
        if capture == "arithmetic":
            return self.add(Op.ARITHMETIC, part("left"), part("right"))
        if capture in ("self", "super"):
            return self._self(self._captures.around(node), Op.SELF if capture == "self" else Op.SUPER)
        if capture == "module":
            path = self._bindings.text(match["module.path"][0]).strip("\"'`")
            # What is above a module that is written inline is its own file.
            is_inline = path == "super" and any("namespace" in each.parts for each in self._classes_around(node))
            return self.add(Op.MODULE, "self" if is_inline else path)
        return self.add(Op.BUILTIN, self._bindings.text(node) if capture == "builtin" else capture.partition(".")[2])

    def list_of(self, element: int, name: str = LIST) -> int:
        return self.add(Op.APPLY, self.add(Op.BUILTIN, name), element)

    def call(self, match: Match) -> int:
        function = self._callee(match)
        if not self._rules.keeps_arguments or "call.arguments" not in match:
            return self.add(Op.CALL, function, -1)
        given = operands(match["call.arguments"][0])
        if any(each.id in self._spreads for each in given):
            return self.add(Op.CALL, function, -1)
        return self.add(Op.CALL, function, len(given), *map(self.of, given[:_MOST_ARGUMENTS]))

    def _callee(self, match: Match) -> int:
        function = self.of(match["call.function"][0])
        types = self._captures.type_arguments.get(match["call"][0].id)
        return self.add(Op.APPLY, function, *map(self.of, operands(types)[:_MOST_ALTERNATIVES])) if types else function

    def _self(self, scope: Scope, op: Op) -> int:
        """An object literal is `this` only to its own methods."""
        is_in_method = False
        while scope.parent:
            is_receiver = scope.kind == "object" and is_in_method and scope.node.id not in self._mixins
            is_attached = "owner" in scope.parts and "arrow" not in scope.parts
            if scope.kind == "class" or is_attached or is_receiver:
                return self.add(op, self._holder(scope))
            if scope.kind == "function" and "arrow" not in scope.parts:
                if is_in_method or (self._rules.family == "script" and not self._is_member(scope)):
                    return 0
                is_in_method = scope.parent.kind == "object"
            scope = scope.parent
        return 0

    def _is_member(self, function: Scope) -> bool:
        return function in self._bindings.of_body and self._bindings.of_body[function].scope.kind in ("class", "object")

    def holder_of(self, attached: Scope) -> int:
        """The extension that stands for a function's or a block's owner."""
        owner = attached.nodes("owner")[0]
        name = self._head(owner)
        binding = Binding(self._bindings.text(name), name, self._captures.module, Kind.EXTENSION)
        binding.sources = [("bind.type", owner)]
        return self._declare(binding)

    def of_local(self, binding: Binding) -> int:
        return self.add(Op.DECLARED, self._declare(binding)) if binding.body else self.value_of(binding)

    def value_of(self, binding: Binding) -> int:
        return self._once(binding, self._value, binding)

    def _value(self, binding: Binding) -> int:
        if binding.imported:
            module, name = binding.imported
            return self.add(Op.MEMBER, self.add(Op.MODULE, module), name) if name else self.add(Op.MODULE, module)
        value = self.either(self.of(node) for capture, node in binding.sources if capture == "bind.type")
        if not value:
            value = self.either(
                self.add(_WRAPPED[capture], self.of(node)) if capture in _WRAPPED else self.of(node)
                for capture, node in binding.sources
            )
        if binding.parameter is not None and not binding.is_typed:
            value = self.either([self._parameter(binding, binding.parameter), value])
        for step in binding.steps:
            value = self.add(Op.MEMBER if isinstance(step, str) else Op.ITEM, value, step)
        return value

    def _parameter(self, binding: Binding, position: int) -> int:
        function = binding.scope
        assert function.parent
        if binding.is_receiver and function.parent.kind == "class" and "static" not in function.parts:
            return self.add(Op.SELF, self._declare(function.parent))
        expected = self.expected(function)
        return self.fixture(binding) or (expected and self.add(Op.EXPECTED, expected, position))

    def fixture(self, parameter: Binding) -> int:
        function = self._bindings.of_body.get(parameter.scope)
        if self._rules.fixtures and ("fixture" in parameter.scope.parts or (function and function.name[:4] == "test")):
            return self.add(Op.FIXTURE, parameter.name, *map(self._declare, self._classes_around(parameter.node)))
        return 0

    def expected(self, scope: Scope) -> int:
        """The type that a function or an object must have, because of where it stands."""
        return self._once(-scope.node.id, self._expected, scope) if self._rules.keeps_arguments else 0

    def _expected(self, scope: Scope) -> int:
        node = scope.node
        if binding := self._bindings.of_value.get(node.id) or self._bindings.of_body.get(scope):
            if binding.is_typed:
                return self.either(self.of(given) for capture, given in binding.sources if capture == "bind.type")
            outer = self.expected(binding.scope) if binding.scope.kind == "object" else 0
            return outer and self.add(Op.MEMBER, outer, binding.name)
        while (parent := node.parent) and self._captures.same.get(parent.id) == [node]:
            node = parent
        if parent and (call := self._call_with.get(parent.id)) and node in (given := operands(parent)):
            return self.add(Op.EXPECTED, self._callee(call), given.index(node))
        if node.id in self._returned:
            function = self._captures.around(node)
            while function.parent and function.kind != "function":
                function = function.parent
            if declared := function.nodes("returns"):
                return self.of(declared[0])
            outer = self.expected(function) if function.parent else 0
            return outer and self.add(Op.CALL, outer, -1)
        return 0

    def result_of(self, function: Scope) -> int:
        if declared := function.nodes("returns"):
            return self.of(declared[0])
        if yielded := function.nodes("yield"):
            return self.list_of(self.either(map(self.of, yielded[:_MOST_ALTERNATIVES])), YIELDED)
        return self.either(map(self.of, function.nodes("return")[-_MOST_ALTERNATIVES:]))
