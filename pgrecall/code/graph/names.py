"""Which declarations a name or a member means, in one checkout. It is the same for every language.

A name is looked for in its classes, its file, its package and its imports. A member is looked for in whatever the
receiver turns out to be, and in the supertypes of that. Failing both, a name that only one declaration has is taken
for it. Cycles and depth cost certainty, and never raise.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import DEFAULT, TOP, Declaration, Kind, Op, extension_key, part_key, top_key
from pgrecall.code.graph.files import Files
from pgrecall.code.graph.modules import Modules
from pgrecall.code.graph.values import OPAQUE, RECEIVER, Arguments, Entity, Sort, Value, Values, substituted

MOST_REMEMBERED = 200_000
_DEEPEST = 70
_MOST_VALUES = 64
_MOST_ANCESTORS = 40
_MOST_NAMESAKES = 40


class Lookups(ABC):
    """`Resolver` adds what calls and containers give."""

    def __init__(self, files: Files, is_aside: Callable[[int], bool]) -> None:
        self.files, self.modules, self._is_aside = files, Modules(files), is_aside
        self._known: dict[object, Values] = {}
        self._open: dict[object, int] = {}
        self._provisional: dict[object, tuple[Values, int]] = {}
        self._lowest = _DEEPEST

    @abstractmethod
    def evaluate(self, file: int, expression: int) -> Values: ...

    def declaration(self, value: Value | Entity) -> Declaration:
        file, number = value.entity if isinstance(value, Value) else value
        return self.files.facts(file).declarations[number]

    def remembered(self, key: object, compute: Callable[..., Iterable[Value]], *arguments: Any) -> Values:
        """What is worked out inside a cycle is kept only until the cycle's first question is answered."""
        if (known := self._known.get(key)) is not None:
            return known
        depth = len(self._open)
        if key in self._open or key in self._provisional or depth >= _DEEPEST:
            values, lowest = self._provisional.get(key) or ((), self._open.get(key, 0))
            self._lowest = min(self._lowest, lowest)
            return values
        outer, self._lowest, self._open[key] = self._lowest, _DEEPEST, depth
        try:
            values = tuple(dict.fromkeys(compute(*arguments)))[:_MOST_VALUES]
        finally:
            del self._open[key]
        if self._lowest < depth:
            self._provisional[key] = values, self._lowest
            self._lowest = min(outer, self._lowest)
            return values
        if self._lowest == depth:
            self._provisional.clear()
        if len(self._known) > MOST_REMEMBERED:
            self._known.clear()
            self.files.forget()
        self._known[key], self._lowest = values, outer
        return values

    def declared(self, file: int, numbers: Iterable[int]) -> Values:
        """An import gives way to what it stands for."""
        found: list[Value] = []
        declarations = self.files.facts(file).declarations
        for number in numbers:
            each = declarations[number]
            if each.kind == Kind.ALIAS:
                found += self.evaluate(file, each.value)
            else:
                is_named_type = each.kind == Kind.CLASS and not each.flags & flags.ANONYMOUS
                found.append(Value(Sort.DECLARED, file, number, each.name if is_named_type else ""))
        return tuple(found)

    def typed(self, file: int, expression: int) -> Values:
        return self.contents(self.evaluate(file, expression))

    def contents(self, values: Values) -> Values:
        """Variables and properties give way to what they hold, and names for types to those types."""
        found: list[Value] = []
        for value in values:
            each = self.declaration(value) if value.sort == Sort.DECLARED else None
            is_called = each and each.kind == Kind.FUNCTION and self.files.rules[value.file].bare_calls
            if each and (is_called or each.kind == Kind.VARIABLE or each.flags & (flags.PROPERTY | flags.TRANSPARENT)):
                found += substituted(self.remembered(("held", value.entity), self._held, value), value.arguments)
            else:
                found.append(value)
        return tuple(found)

    def _held(self, value: Value) -> Iterator[Value]:
        each = self.declaration(value)
        for expression in each.supertypes if each.flags & flags.TRANSPARENT else (each.value,):
            yield from self.typed(value.file, expression)
        if each.holder == TOP:
            yield from self._extensions_in(value.file, each.name)

    def _extensions_in(self, file: int, name: str) -> Iterator[Value]:
        facts = self.files.facts(file)
        numbers = (number for number in facts.named(name) if facts.declarations[number].kind == Kind.EXTENSION)
        return (Value(Sort.DECLARED, file, number) for number in numbers)

    def name(self, file: int, key: str, *classes: int) -> Values:
        found: Values = ()
        for holder in classes:
            if found := tuple(chain(*(self.inherited(own, key) for own in self.own_types(file, holder)))):
                return found
        return self.remembered(("name", file, key), lambda: self._with_bodies(file, key, self._top_name(file, key)))

    def own_types(self, file: int, holder: int) -> Values:
        value = Value(Sort.DECLARED, file, holder)
        if self.declaration(value).kind == Kind.EXTENSION:
            return self.extended(value) or (value,)
        return (value._replace(sort=Sort.SELF, name=self.declaration(value).name),)

    def _with_bodies(self, file: int, key: str, found: Values) -> Values:
        """A prototype stands for the function too: of several, for the one in a file named like its own."""
        if not found or not all(self._has(each, flags.PROTOTYPE) for each in found):
            return found
        bodies = [each for each in self._top(file, key, lambda _: True) if not self._has(each, flags.PROTOTYPE)]
        stems = {PurePosixPath(self.files.paths[each.file]).stem for each in found}
        beside = [each for each in bodies if PurePosixPath(self.files.paths[each.file]).stem in stems]
        return (*found, *(beside or [each for each in bodies if not self._is_aside(each.file)] or bodies))

    def _has(self, value: Value, flag: int) -> bool:
        return value.is_declared and bool(self.declaration(value).flags & flag)

    def _top_name(self, file: int, key: str) -> Values:
        facts, rules, name = self.files.facts(file), self.files.rules[file], key.removesuffix("(")
        if numbers := facts.members[TOP, key]:
            return self.declared(file, numbers)
        if key != name and (numbers := facts.members[TOP, name]):  # an imported method
            imports = (facts.expressions[facts.declarations[number].value] for number in numbers)
            return tuple(chain(*(self.member(file, self.typed(file, i[1]), key) for i in imports if i[0] == Op.MEMBER)))
        if rules.templates and (found := self._of_component(file, key)):
            return found
        if (rules.visible == "folder" or rules.modules == "package") and (found := self._nearby(file, key)):
            return found
        starred = [] if rules.explicit_exports else [self._starred(file, key)]
        if starred and any(not each.is_outside and each.sort != Sort.OPAQUE for each in starred[0]):
            return tuple(each for each in starred[0] if not each.is_outside and each.sort != Sort.OPAQUE)
        if name in rules.untyped:
            return ()
        if name in rules.builtins:
            return (Value(Sort.STANDARD, name=name),)
        if rules.visible in ("scripts", "everywhere") and (found := self._visible(file, key)):
            return found
        if rules.visible == "everywhere":
            return self._unfound(file, key)
        if rules.modules == "package":
            return (Value(Sort.PACKAGE if self.modules.is_package(name) else Sort.STANDARD, name=name),)
        return (Value(Sort.STANDARD, name=name),) if rules.typed else (Value(Sort.OPAQUE, name=name),)

    def _of_component(self, file: int, key: str) -> Values:
        options = self.contents(self.declared(file, self.files.facts(file).members[TOP, DEFAULT]))
        return tuple(chain(*(self.inherited(each, key) for each in options if each.is_declared)))

    def _unfound(self, file: int, name: str) -> Values:
        """A module; a member of a receiver that is implied; or, if nothing has the name of a type, an outside one."""
        rules = self.files.rules[file]
        if rules.modules == "package" and self.modules.is_package(name):
            return (Value(Sort.PACKAGE, name=name),)
        if rules.modules == "crate" and (found := self.modules.find(file, name)):
            return found
        if rules.bare_members == "always" and (found := self.only_member(file, name, is_foreign=True)):
            return found
        may_be_member = rules.bare_members == "always" and self.namesakes(file, name, False)
        is_declared = self.namesakes(file, name, True) or may_be_member
        is_outside = not is_declared and (name[:1].isupper() or rules.modules == "crate")
        return (Value(Sort.STANDARD if is_outside else Sort.OPAQUE, name=name),)

    def _nearby(self, file: int, key: str) -> Values:
        files, own = self.files, self.files.facts(file).package
        if files.rules[file].visible == "folder":
            folder = files.folder(file)
            return self._top(
                file, key, lambda other: files.folder(other) == folder and files.facts(other).package == own
            )
        return self._in_package(file, own, key)

    def _visible(self, file: int, key: str) -> Values:
        """What needs no import, if it is one thing: a function with its prototypes, or the parts of a class."""
        found = [each for each in self._top(file, key, lambda _: True, with_aliases=False) if self._is_global(each)]
        found = [each for each in found if self._is_aside(file) or not self._is_aside(each.file)]
        things = {
            self.files.facts(each.file).path(each.number) if self._has(each, flags.PARTIAL) else each.file
            for each in [each for each in found if not self._has(each, flags.PROTOTYPE)] or found
        }
        return tuple(found) if len(things) == 1 else ()

    def _is_global(self, value: Value) -> bool:
        rules = self.files.rules[value.file]
        if rules.visible == "scripts":
            return self._has(value, flags.COMPONENT) or self._is_script(value.file)
        return not rules.explicit_exports or self._has(value, flags.EXPORTED)

    def _is_script(self, file: int) -> bool:
        return not self._is_aside(file) and not self.files.facts(file).is_module

    def _in_package(self, file: int, package: str, key: str) -> Values:
        found = self._top(file, key, lambda other: self.files.facts(other).package == package)
        # Two modules of one build may each have the class.
        nearest = max((self._nearness(file, each.file) for each in found), default=0)
        return tuple(each for each in found if self._nearness(file, each.file) == nearest)

    def _nearness(self, file: int, other: int) -> bool:
        return self.files.paths[file].partition("src/")[0] == self.files.paths[other].partition("src/")[0]

    def _top(self, file: int, key: str, is_wanted: Callable[[int], bool], with_aliases: bool = True) -> Values:
        """The top-level declarations of a name, in the wanted files of the same family."""
        found: list[Value] = []
        for other in self.files.declaring(top_key(key.removesuffix("("))):
            if self.files.rules[other].family == self.files.rules[file].family and is_wanted(other):
                numbers = self.files.facts(other).members[TOP, key]
                numbers = [n for n in numbers if with_aliases or self.declaration((other, n)).kind != Kind.ALIAS]
                found += self.declared(other, numbers)
        return tuple(found)

    def _starred(self, file: int, key: str) -> Values:
        found: Values = ()
        for star in self.files.facts(file).stars:
            found += tuple(chain(*(self._own_member(file, each, key) for each in self.typed(file, star))))
        return tuple(each for each in found if each.is_declared or each.sort == Sort.MODULE) or found[:1]

    def exported(self, file: int, key: str) -> Values:
        return self.remembered(("exported", file, key), self._exported, file, key)

    def _exported(self, file: int, key: str) -> Values:
        facts, is_explicit = self.files.facts(file), self.files.rules[file].explicit_exports
        numbers = facts.members[TOP, key]
        if is_explicit and key != DEFAULT:
            numbers = [number for number in numbers if facts.declarations[number].flags & flags.EXPORTED]
        if key == DEFAULT:
            numbers = [*numbers, *facts.members[TOP, flags.WHOLE_FILE]]
        if numbers or key == DEFAULT:
            return self.declared(file, numbers)
        if found := self._starred(file, key):
            return found
        whole = self.contents(self.exported(file, DEFAULT)) if is_explicit else ()
        return tuple(chain(*(self._own_member(file, each, key) for each in whole)))

    def member(self, file: int, receivers: Values, key: str) -> Values:
        receivers = tuple(each for each in receivers if each.is_declared or each.name != flags.NULL)
        found = tuple(chain(*(self._own_member(file, receiver, key) for receiver in receivers)))
        if self.files.rules[file].visible == "everywhere" and not any(each.is_declared for each in found):
            found = self._added_outside(file, receivers, key) or found
        if found and not all(each.sort == Sort.OPAQUE for each in found):
            return found
        if found and any(each.is_declared for each in receivers):  # it has an outside base, which may well have it
            return found
        is_foreign = bool(found) or any(each.sort == Sort.MODULE for each in receivers)
        only = self.only_member(file, key, is_foreign)
        # A known type that lacks it may only have been narrowed to a subtype, or be a mixin.
        if only and (known := {each.entity for each in receivers if each.sort == Sort.DECLARED}):
            holder = Value(Sort.DECLARED, only[0].file, self.declaration(only[0]).holder)
            is_vague = all(self.declaration(each).kind == Kind.TYPE_PARAMETER for each in known)
            return only if is_vague or not known.isdisjoint(each.entity for each in self.ancestors(holder)) else found
        return only or found

    def _added_outside(self, file: int, receivers: Values, key: str) -> Values:
        """The project may extend types that are not its own, and then their members are not all outside it."""
        types = {each.name for receiver in receivers for each in self._lineage(receiver)}
        found: list[Value] = []
        for member in self.namesakes(file, key, False) if receivers else ():
            holder = Value(Sort.DECLARED, member.file, self.declaration(member).holder)
            is_extension = self.declaration(holder).kind == Kind.EXTENSION
            if is_extension and all(
                self.declaration(each).kind == Kind.TYPE_PARAMETER for each in self.extended(holder)
            ):
                found.append(member if self.declaration(holder).name in types else OPAQUE[0])
        return tuple(each for each in found if each.is_declared) or tuple(found[:1])

    def _own_member(self, file: int, receiver: Value, key: str) -> Values:
        sort, name, rules = receiver.sort, key.removesuffix("("), self.files.rules[file]
        if receiver.is_declared:
            if found := self.inherited(receiver, key):
                return found
            if rules.structural and (embedded := [each for each in self.ancestors(receiver)[1:] if each.name == key]):
                return tuple(embedded)
            outside = (each for each in self.ancestors(receiver) if not each.is_declared)
            if (base := next(outside, None)) is None:
                return ()
            return (Value(Sort.STANDARD, name=name, arguments=base.arguments),) if rules.typed else OPAQUE
        if sort == Sort.MODULE:
            found = self.exported(receiver.file, key) if receiver.file >= 0 else ()
            inner = self.modules.inner(file, receiver.name, key) if receiver.name else ()
            return found if any(each.is_declared for each in found) else inner or found
        if sort == Sort.FOLDER:
            files = self.files
            return self._top(
                file, key, lambda f: files.folder(f) == receiver.name and not files.facts(f).package.endswith("_test")
            )
        if sort == Sort.PACKAGE:
            return self.remembered(
                ("package", file, receiver.name, key), self._package_member, file, receiver.name, key
            )
        if sort == Sort.STANDARD:
            if receiver.name == "Record" and receiver.arguments:
                return receiver.arguments[-1][1]
            return () if name in rules.untyped else (receiver._replace(name=name),)
        if sort == Sort.OUTSIDE:
            is_module = not receiver.name[:1].isupper() and name[:1].isupper()
            return (Value(Sort.OUTSIDE if is_module else Sort.OUTSIDE_MEMBER, name=name, arguments=receiver.arguments),)
        return OPAQUE

    def _package_member(self, file: int, package: str, key: str) -> Values:
        if self.modules.is_package(inner := f"{package}.{key}"):
            return (Value(Sort.PACKAGE, name=inner),)
        if self.modules.is_package(package):
            return self._in_package(file, package, key)
        outer, _, name = package.rpartition(".")  # its last part may be a class
        # In Scala, an import may start from any name in scope.
        holders = [
            v for v in (self._package_member(file, outer, name) if outer else self._nearby(file, name)) if v.is_declared
        ]
        found = tuple(chain(*(self._own_member(file, holder, key) for holder in holders)))
        return found or (Value(Sort.STANDARD, name=key.removesuffix("(")),)

    def inherited(self, receiver: Value, key: str, skipped: int = 0) -> Values:
        """A class's members of one name. Overloads add up, and a field that is assigned may be declared higher up."""
        found: list[Value] = []
        is_settled = False
        for holder in self.ancestors(receiver)[skipped:]:
            if not holder.is_declared:
                continue
            facts = self.files.facts(holder.file)
            if is_settled and facts.declarations[holder.number].kind != Kind.EXTENSION:
                break
            members = self.declared(holder.file, numbers := facts.members[holder.number, key])
            if facts.declarations[holder.number].flags & flags.PARTIAL:
                members = self._parts(holder.file, f"{facts.path(holder.number)}.{key}") or members
            if members or numbers:
                arguments: Arguments = (*(a for a in holder.arguments if a[0] != RECEIVER), (RECEIVER, (receiver,)))
                found += (m._replace(arguments=arguments) if m.is_declared and not m.name else m for m in members)
                is_assigned = bool(numbers) and facts.declarations[numbers[0]].flags & flags.ASSIGNED
                is_settled = is_settled or not (key.endswith("(") or is_assigned)
        return tuple(found)

    def _parts(self, file: int, path: str) -> Values:
        files, rules = self.files, self.files.rules[file]
        home = files.folder(file) if rules.visible == "folder" else None
        others = (f for f in files.declaring(part_key(path)) if files.rules[f].family == rules.family)
        wanted = (other for other in others if home in (None, files.folder(other)))
        parts = (each for other in wanted for each in self.declared(other, files.facts(other).parts[path]))
        return self.remembered(("parts", rules.family, home, path), islice, parts, _MOST_VALUES)

    def ancestors(self, value: Value) -> Values:
        """A type, its extensions and its supertypes, in the order in which members are looked for."""
        found = self.remembered(("ancestors", value.entity), self._ancestors, Value(Sort.DECLARED, *value.entity))
        return (value, *substituted(found, value.arguments))

    def _ancestors(self, value: Value) -> list[Value]:
        lineage = [each for parent in self.supertypes(value) for each in self._lineage(parent)]
        # A base that several share comes after all of them.
        last = {each.entity if each.is_declared else each: at for at, each in enumerate(lineage)}
        kept = [lineage[at] for key, at in sorted(last.items(), key=lambda pair: pair[1]) if key != value.entity]
        return [*self.extensions(value), *kept][:_MOST_ANCESTORS]

    def _lineage(self, value: Value) -> Values:
        return self.ancestors(value) if value.is_declared else (value,)

    def supertypes(self, value: Value) -> Values:
        found: list[Value] = []
        is_partial = self._has(value, flags.PARTIAL)
        parts = self._parts(value.file, self.files.facts(value.file).path(value.number)) if is_partial else ()
        for part in (value, *(each for each in parts if each.entity != value.entity), *self.extensions(value)):
            each = self.declaration(part)
            is_bound = each.kind == Kind.TYPE_PARAMETER
            for expression in (each.value,) if is_bound else each.supertypes:
                found += self.typed(part.file, expression)
        return tuple(each for each in found if each.entity != value.entity)

    def extensions(self, value: Value) -> Values:
        return self.remembered(("extensions", value.entity), self._extensions, value)

    def _extensions(self, value: Value) -> Iterator[Value]:
        declared = self.declaration(value)
        if declared.kind in (Kind.CLASS, Kind.FUNCTION) and not declared.flags & flags.ANONYMOUS:
            for file in self.files.declaring(extension_key(declared.name)):
                for extension in self._extensions_in(file, declared.name):
                    if any(each.entity == value.entity for each in self.extended(extension)):
                        yield extension

    def extended(self, extension: Value) -> Values:
        declared = self.declaration(extension)
        found = (
            self.typed(extension.file, declared.value) if declared.value else self.name(extension.file, declared.name)
        )
        return tuple(each for each in found if each.is_declared)

    def namesakes(self, file: int, name: str, at_top: bool) -> Values:
        """The declarations of a name in the file's family: the members, or else those at the top."""
        key = ("namesakes", self.files.rules[file].family, name, at_top)
        return self.remembered(key, self._namesakes, file, name, at_top)

    def _namesakes(self, file: int, name: str, at_top: bool) -> Iterator[Value]:
        family = self.files.rules[file].family
        others = [
            f for f in self.files.declaring(top_key(name) if at_top else name) if self.files.rules[f].family == family
        ]
        for other in others[:_MOST_NAMESAKES]:
            facts = self.files.facts(other)
            for number in facts.named(name):
                each = facts.declarations[number]
                is_placed = each.holder == TOP if at_top else each.holder >= 0
                if is_placed and each.kind <= Kind.VARIABLE and not each.flags & (flags.ANONYMOUS | flags.CONSTRUCTOR):
                    yield from self.declared(other, [number])

    def only_member(self, file: int, key: str, is_foreign: bool) -> Values:
        """The only member of that name, unless the name is one that anything might have."""
        name = key.removesuffix("(")
        is_plain = name.strip("_").isalpha() and (name.islower() or name.istitle())
        if name in self.files.rules[file].common_members or name.startswith("__") or (is_plain and is_foreign):
            return ()
        if len(self.files.declaring(name)) != 1 or not (found := self.namesakes(file, name, False)):
            return ()
        first = self.declaration(found[0])
        if any(self.declaration(each).holder != first.holder for each in found) or self.namesakes(file, name, True):
            return ()
        if self._is_aside(found[0].file) and found[0].file != file:
            return ()
        # What a library gave is likelier its own; and it may have the member if the class extends one of its types.
        is_typed = self.files.rules[file].typed
        is_extending = any(
            each.is_outside for each in self.ancestors(Value(Sort.DECLARED, found[0].file, first.holder))
        )
        if is_typed + is_foreign + is_extending > 1:
            return ()
        is_literal = self.declaration((found[0].file, first.holder)).flags & flags.ANONYMOUS
        is_data = first.kind == Kind.VARIABLE or first.flags & flags.PROPERTY
        return () if (is_data or is_literal) and (is_plain or is_foreign) else found

    def guess(self, file: int, name: str) -> Values:
        """Where the receiver is not known, nor whether there is one."""
        facts = self.files.facts(file)
        own = [number for number in facts.named(name) if facts.declarations[number].kind <= Kind.ALIAS]
        if own and all(facts.declarations[number].holder == TOP for number in own):
            return self.declared(file, own)
        found = (*self.namesakes(file, name, True), *self.namesakes(file, name, False))
        found = tuple(each for each in found if each.file == file or not self._is_aside(each.file))
        is_unique = len({(each.file, self.declaration(each).holder) for each in found}) == 1
        is_common = name in self.files.rules[file].common_members and not own
        return found if is_unique and not is_common else ()
