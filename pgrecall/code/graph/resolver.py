"""What a use means: its expression is worked out from the inside, through names, members, calls and containers."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from itertools import chain
from typing import Any, NamedTuple, TypeVar, cast

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import DEFAULT, NEW, NULL, TOP, TUPLE, YIELDED, Kind, Op, Use, UseKind
from pgrecall.code.graph.files import Files
from pgrecall.code.graph.names import MOST_REMEMBERED, Lookups
from pgrecall.code.graph.overloads import best_overloads, promoted
from pgrecall.code.graph.rules import CONTAINER_METHODS, ELEMENT_METHODS
from pgrecall.code.graph.values import OPAQUE, Entity, Sort, Value, Values, element_of, standard, substituted

T = TypeVar("T", bound=Sized)
_GENERATORS = (YIELDED, "Iterator", "Generator", "Iterable", "AsyncIterator", "AsyncGenerator", "ContextManager")


class Meaning(NamedTuple):
    entities: tuple[Entity, ...]
    is_certain: bool
    """With no entities, certain means outside the checkout, and uncertain means anything of that name."""


class Resolver(Lookups):
    def __init__(self, files: Files, is_aside: Callable[[int], bool]) -> None:
        super().__init__(files, is_aside)
        self._answers: dict[Hashable, Any] = {}
        self._answered = 0

    def answered(self, question: Hashable, find: Callable[[], T]) -> T:
        """A list, or a tuple of lists, that is kept until there are too many entries in all."""
        if (answer := self._answers.get(question)) is None:
            answer = find()
            if self._answered > MOST_REMEMBERED:
                self._answers, self._answered = {}, 0
            self._answers[question] = answer
            self._answered += 1 + (sum(map(len, answer)) if isinstance(answer, tuple) else len(answer))
        return cast(T, answer)

    def meaning(self, file: int, use: Use) -> Meaning:
        expression = self.files.facts(file).expressions[use.expression]
        if expression[0] == Op.FIXTURE:
            own = next(self.files.facts(file).around(use.line), None)
            fixtures = [each.entity for each in self.fixtures(file, *expression[1:]) if each.entity != (file, own)]
            return Meaning(tuple(fixtures[:1]), True)
        is_whole_call = use.kind == UseKind.CALL and expression[0] == Op.CALL and self.files.rules[file].overloads
        values = self.evaluate(file, expression[1] if is_whole_call else use.expression)
        if use.kind != UseKind.IMPORT:
            values = self._with_defaults(values)
        found = [value for value in values if value.is_declared]
        if not found:
            return Meaning((), bool(values) and all(value.sort != Sort.OPAQUE for value in values))
        if self.files.rules[file].names_apart and use.kind != UseKind.IMPORT:
            unwanted = Kind.VARIABLE if use.kind == UseKind.CALL else Kind.FUNCTION
            found = [value for value in found if self.declaration(value).kind != unwanted] or found
        if use.kind != UseKind.CALL:
            is_one = not self.files.rules[file].overloads or use.kind == UseKind.IMPORT or len(found) == 1
            return Meaning(tuple(dict.fromkeys(value.entity for value in found)), is_one)
        classes = [value for value in found if self.declaration(value).kind == Kind.CLASS]
        called = [*(v for v in found if v not in classes), *chain(*(self._constructors(each) for each in classes))]
        is_certain = True
        if is_whole_call:
            called = self._chosen(file, called, *expression[2:])
            is_certain = len(called) <= 1
            if classes and not is_certain:
                called, is_certain = [], True
        return Meaning(tuple(dict.fromkeys(value.entity for value in (*classes, *called))), is_certain)

    def _constructors(self, made: Value) -> Values:
        if self.files.rules[made.file].overloads:
            return self.declared(made.file, self.files.facts(made.file).members[made.number, NEW])
        return self.inherited(made, NEW)

    def _with_defaults(self, values: Values) -> Values:
        """A CommonJS module is whatever it has assigned to `module.exports`."""
        scripts = (v.file for v in values if v.sort == Sort.MODULE and self.files.rules[v.file].explicit_exports)
        return values + tuple(chain(*(self.exported(file, DEFAULT) for file in scripts if file >= 0)))

    def _chosen(self, file: int, functions: list[Value], count: int, *arguments: int) -> list[Value]:
        if count < 0 or not self.files.rules[file].overloads:
            return functions
        return best_overloads(self, functions, count, lambda: [self.typed(file, each) for each in arguments])

    def evaluate(self, file: int, expression: int) -> Values:
        return self.remembered((file, expression), self._evaluate, file, expression) if expression else ()

    def _evaluate(self, file: int, expression: int) -> Iterable[Value]:
        op, first, *rest = self.files.facts(file).expressions[expression]
        if op == Op.NAME:
            return self.name(file, first, *rest)
        if op == Op.MEMBER:
            receiver = self.files.facts(file).expressions[first]
            if receiver[0] == Op.SUPER:
                return self._super_member(file, receiver[1], rest[0])
            return self.member(file, self.typed(file, first), rest[0])
        if op == Op.CALL:
            return self._result(file, first, *rest)
        if op == Op.DECLARED:
            return self.declared(file, (first, *rest))
        if op == Op.MODULE:
            return self.modules.find(file, first)
        if op == Op.EITHER:
            return chain(*(self.evaluate(file, each) for each in (first, *rest)))
        if op == Op.BUILTIN:
            return () if first in self.files.rules[file].untyped else (standard(first),)
        if op in (Op.SELF, Op.SUPER):
            return self.own_types(file, first)
        if op == Op.APPLY:
            return self._applied(file, first, [self.typed(file, each) for each in rest])
        if op == Op.FIXTURE:
            return self._fixture(file, first, *rest)
        if op == Op.GUESS:
            return self.guess(file, first)
        if op == Op.ARITHMETIC:
            return promoted(self.typed(file, first), self.typed(file, rest[0]))
        return chain(*(self._part(file, op, value, *rest) for value in self.typed(file, first)))

    def _super_member(self, file: int, holder: int, key: str) -> Values:
        """In a mixin, it is whichever class comes next in some subclass."""
        own = self.own_types(file, holder)[0]
        is_outside = any(not each.is_declared for each in self.ancestors(own)) or self.files.rules[file].typed
        return self.inherited(own, key, skipped=1) or ((standard(key.removesuffix("(")),) if is_outside else ())

    def _applied(self, file: int, generic: int, arguments: list[Values]) -> Iterator[Value]:
        rules = self.files.rules[file]
        for value in self.evaluate(file, generic):
            if value.is_declared:
                parameters = ((value.file, number) for number in self.declaration(value).type_parameters)
                yield value._replace(arguments=(*value.arguments, *zip(parameters, arguments, strict=False)))
            elif value.name in rules.wrappers or value.name in rules.unions:
                yield from chain(*(arguments if value.name in rules.unions else arguments[:1]))
            else:
                yield value._replace(arguments=tuple(enumerate(arguments)))

    def _part(self, file: int, op: int, value: Value, position: int = 0) -> Values:
        if op == Op.EXPECTED:
            return self._expected(value, position)
        if op == Op.ENTERED:
            if value.name in _GENERATORS:
                return element_of(value, 0)
            entries = (self.inherited(value, name) for name in ("__enter__", "__aenter__") if value.is_declared)
            return tuple(chain(*(self._returned(file, entry, ()) for entry in chain(*entries)))) or (value,)
        if op == Op.ITEM and value.name == TUPLE and not value.is_declared:
            return element_of(value, position) if position < len(value.arguments) else ()
        if op == Op.ITEM and self.files.rules[file].typed:  # as in Go's `v, ok := m[key]`
            return (value,) if position == 0 or value.is_outside else ()
        if value.is_declared and (own := self.inherited(value, "__getitem__" if op == Op.INDEXED else "__iter__")):
            results = self._returned(file, own[0], ())
            return results if op == Op.INDEXED else tuple(chain(*(element_of(each, 0) for each in results)))
        if value.is_declared:
            value = next((each for each in self.ancestors(value) if each.arguments and not each.is_declared), value)
        if value.name == TUPLE:
            return tuple(chain(*(items for _, items in value.arguments)))
        if value.arguments or value.is_declared:
            return element_of(value, -1 if op == Op.INDEXED else 0)
        return (standard(""),) if self.files.rules[file].typed and value.is_outside else OPAQUE

    def _functions(self, value: Value) -> Iterator[Value]:
        """What is run by calling a value whose type is callable."""
        for each in self.ancestors(value):
            if each.is_declared and self.declaration(each).kind == Kind.FUNCTION:
                yield each

    def _expected(self, function: Value, position: int) -> Values:
        if function.sort == Sort.CALLBACK:
            return element_of(function, -1) if position == 0 else OPAQUE
        if not function.is_declared:
            return (function._replace(sort=Sort.CALLBACK),) if function.arguments else OPAQUE
        callables = [*self._functions(function)] or self._constructors(function) or self._only_method(function)
        found: Values = ()
        for each in callables:
            if types := self.declaration(each).parameters[position : position + 1]:
                found += substituted(self.typed(each.file, types[0]), each.arguments)
        return found

    def _only_method(self, interface: Value) -> Values:
        """A lambda in Java is the one method of its interface that has no body."""
        numbers = self.files.facts(interface.file).members[interface.number, flags.METHODS]
        methods = (Value(Sort.DECLARED, interface.file, number, "", interface.arguments) for number in numbers)
        bodiless = [
            m for m in methods if (each := self.declaration(m)).flags & flags.APART and each.line == each.end_line
        ]
        return tuple(bodiless) if len(bodiless) == 1 else ()

    def _result(self, file: int, callee: int, count: int, *arguments: int) -> Iterator[Value]:
        values = self.contents(self._with_defaults(self.evaluate(file, callee)))
        functions = [value for value in values if value.is_declared and self.declaration(value).kind == Kind.FUNCTION]
        for function in self._chosen(file, functions, count, *arguments):
            yield from self._returned(file, function, arguments)
        is_named = all(value in self.evaluate(file, callee) for value in values)
        for value in values:
            if value.is_outside and value.name == "Callable":
                yield from element_of(value, -1)
            elif not value.is_declared and not is_named and not self.files.rules[file].typed:
                yield from OPAQUE
            elif not value.is_declared:
                yield from self._outside_result(file, value, arguments)
            elif value not in functions:
                # Calling a class makes one; calling a variable that holds one runs it.
                is_made = is_named and not self.declaration(value).flags & flags.INTERFACE
                runs = [] if is_made else [*self._functions(value), *self.inherited(value, "__call__")]
                yield from chain(*(self._returned(file, each, arguments) for each in runs)) if runs else (value,)

    def _returned(self, file: int, function: Value, arguments: tuple[int, ...]) -> Values:
        declared, bound = self.declaration(function), dict(function.arguments)
        generics = {(function.file, number) for number in declared.type_parameters} - bound.keys()
        for parameter, argument in zip(declared.parameters, arguments, strict=False) if generics else ():
            for key, given in self._unified(self.typed(function.file, parameter), self.typed(file, argument)):
                if key in generics and given:
                    bound.setdefault(key, given)
        results = substituted(self.typed(function.file, declared.value), tuple(bound.items()))
        # A constructor function has the members of its prototype.
        return results or ((function,) if self.extensions(function) else ())

    def _unified(self, wanted: Values, given: Values) -> Iterator[tuple[Entity, Values]]:
        for each in wanted:
            if each.is_declared and self.declaration(each).kind == Kind.FUNCTION:
                results = (
                    self.typed(other.file, self.declaration(other).value) for other in given if other.is_declared
                )
                returned = tuple(chain(*results))
                yield from ((result.entity, returned) for result in self.typed(each.file, self.declaration(each).value))
                continue
            yield each.entity, given
            for other in given:
                for (_, inner), (_, inner_given) in zip(each.arguments, other.arguments, strict=False):
                    yield from ((parameter.entity, inner_given) for parameter in inner)

    def _outside_result(self, file: int, callee: Value, arguments: tuple[int, ...]) -> Values:
        rules, name = self.files.rules[file], callee.name
        if callee.sort in (Sort.MODULE, Sort.FOLDER, Sort.PACKAGE):
            return ()
        if callee.arguments and name in ELEMENT_METHODS:
            return element_of(callee, -1)
        if callee.arguments and name in CONTAINER_METHODS:
            return (standard(name, element_of(callee, -1)),)
        if callee.arguments and name == "items":
            return (standard(name, (standard(TUPLE, element_of(callee, 0), element_of(callee, -1)),)),)
        if callee.arguments and name in ("entrySet", "getKey", "getValue"):
            entry = (callee._replace(name="Entry"),)
            return (standard("Set", entry),) if name == "entrySet" else element_of(callee, -(name == "getValue"))
        if name in rules.results:
            return (standard(rules.results[name]),)
        if name[:1].isupper() and callee.is_outside and not rules.structural:
            return (callee._replace(sort=Sort.OUTSIDE if callee.sort == Sort.OUTSIDE_MEMBER else callee.sort),)
        if name in ("str", "dict", "list", "set", "open") and callee.sort == Sort.STANDARD:
            return (callee,)
        if not (rules.typed and callee.is_outside and name):
            return OPAQUE
        # A generic may hand back what it was given.
        given = chain(*(values for _, values in callee.arguments), *(self.typed(file, each) for each in arguments))
        return OPAQUE if any(each.is_declared or each.arguments for each in given) else (standard(""),)

    def fixtures(self, file: int, name: str, *classes: int) -> Values:
        """In the test's classes, in its file, or in a conftest.py above it."""
        found = [self.inherited(Value(Sort.SELF, file, holder), name) for holder in classes]
        folders = self.files.paths[file].split("/")[:-1]
        above = ("/".join([*folders[:end], "conftest.py"]) for end in range(len(folders), -1, -1))
        for other in (file, *map(self.files.numbers.get, above)):
            if other is not None:
                found.append(self.declared(other, self.files.facts(other).members[TOP, name]))
        return tuple(v for v in chain(*found) if v.is_declared and self.declaration(v).flags & flags.FIXTURE)

    def _fixture(self, file: int, name: str, *classes: int) -> Values:
        """One that overrides another, and takes it as a parameter, finds nothing in itself and so goes on to it."""
        for fixture in self.fixtures(file, name, *classes):
            if results := [each for each in self._returned(file, fixture, ()) if each.name != NULL]:
                return tuple(chain(*(element_of(v, 0) if v.name in _GENERATORS else (v,) for v in results)))
        return ()
