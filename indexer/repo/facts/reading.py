"""A file's facts, from its text and from the symbols that are stored for it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node, Query

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import LOCAL, TOP, Declaration, FileFacts, Kind, Op, UseKind
from pgrecall.code.graph.rules import Rules, rules_for
from pgrecall.code.languages import category_of
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS, shown_name

from ..symbols.components import HOSTS
from ..symbols.extract import prepared
from ..symbols.syntax import blank
from ..symbols.trees import parse_tree
from .bindings import HOLDERS, Binding, Bindings, parameters_of
from .captures import Captures, Regions, Scope, query_for
from .expressions import Expressions
from .manifests import read_manifest

_LONGEST_GAP = 8
"""Lines of comments between a decorator and what it decorates."""
_MOST_ON_A_LINE = 30
"""Definitions that are told apart. With more, the line is minified."""
_TEST_MARK = re.compile(rb"[@#\[]++(?:\w++(?:\.|::))*+(?:\w*Test(?:Method|Case)?|test|Fact|Theory)\b")
_MARKS = {"constructor": flags.CONSTRUCTOR, "property": flags.PROPERTY, "fixture": flags.FIXTURE}
_MARKS |= {"interface": flags.INTERFACE, "transparent": flags.TRANSPARENT}
_MARKS |= {"partial": flags.PARTIAL, "prototype": flags.PROTOTYPE, "namespace": flags.NAMESPACE}
_KINDS = dict.fromkeys(("function", "method", "macro"), Kind.FUNCTION)
_KINDS |= dict.fromkeys(TYPE_KINDS, Kind.CLASS) | dict.fromkeys(VALUE_KINDS, Kind.VARIABLE)


class StoredSymbol(NamedTuple):
    name: str
    kind: str
    parent: str | None
    start_line: int
    end_line: int


class _Decorator(NamedTuple):
    first_line: int
    last_line: int
    marks_a_test: bool


def _decorator(source: bytes, node: Node) -> _Decorator:
    return _Decorator(
        node.start_point.row + 1, node.end_point.row + 1, bool(_TEST_MARK.match(source, *node.byte_range))
    )


def read_facts(
    text: str,
    language: str,
    symbols: Sequence[StoredSymbol],
    references: Mapping[str, Sequence[int]],
    imports: Sequence[str] = (),
    use_grammar: bool = True,
) -> FileFacts:
    """`references` are the lines that the symbols' reader found each name on. Like `extract`, this may hang."""
    if category_of(language) == "config" and (manifest := read_manifest(text)):
        return FileFacts(manifest=manifest)
    is_component = language in HOSTS and bool(symbols) and symbols[0][1:4] == ("class", None, 1)
    source, _, grammar = prepared(text, language, symbols[0].name if is_component else "")
    facts, seen, decorators = FileFacts(), set[tuple[str, int]](), list[_Decorator]()
    rules = rules_for(language)
    reader = None
    if use_grammar and grammar and (query := query_for(grammar)):
        captures = _unquoted(Captures(parse_tree(source, grammar).root_node, query), source, grammar, query)
        reader = _Reader(source, captures, rules)
        facts, seen = reader.facts(), reader.seen
        decorators = [_decorator(source, node) for node in captures.nodes["decorator"]]
    if not seen or rules.modules == "file":
        facts.expressions.extend([Op.MODULE, module] for module in imports)
    declared = len(facts.declarations)
    _join_symbols(facts.declarations, symbols, decorators, rules)
    if reader:
        facts.callers.extend(reader.callers(facts.declarations))
    _drop_own_uses(facts, facts.declarations[declared:])
    if is_component:
        _export_component(facts)
    _add_guesses(facts, text, references, seen, rules)
    return facts


def _unquoted(captures: Captures, source: bytes, grammar: str, query: Query) -> Captures:
    labels = captures.ids("label") if captures.nodes["quoted"] else set()
    quoted = (node for node in captures.nodes["quoted"] if node.id not in labels)
    quotes = [each.byte_range for node in quoted for each in (node.prev_sibling, node.next_sibling) if each]
    if not quotes or (root := parse_tree(blank(source, quotes), grammar).root_node).has_error:
        return captures
    return Captures(root, query)


class _Reader:
    def __init__(self, source: bytes, captures: Captures, rules: Rules) -> None:
        self._captures, self._rules = captures, rules
        self._bindings = Bindings(source, captures, rules)
        self._expressions = Expressions(captures, self._bindings, rules, self._declare)
        self._numbers: dict[object, int] = {}
        self._declared: list[Binding | Scope] = []
        self._uses: dict[str, dict[tuple[int, int, int], None]] = defaultdict(dict)
        self._exported_places, self._exported_names = self._bindings.exports()
        self._optional = Regions(captures.nodes["parameter.optional"])
        self._rest = [node.start_byte for node in captures.nodes["parameter.rest"]]
        self._extended: dict[int, list[Scope]] = defaultdict(list)
        self._renames: list[tuple[int, str]] = []
        self._places: list[tuple[int, int, int]] = []
        """Each use's line, expression and byte."""
        self.seen: set[tuple[str, int]] = set()

    def facts(self) -> FileFacts:
        self._bind_fields()
        self._declare_members(self._captures.module)
        for scope in sorted(self._captures.scopes.values(), key=lambda scope: scope.start):
            if scope in self._bindings.of_body or scope.kind == "class":
                self._declare(scope)
        self._read_uses()
        stars = [self._expressions.add(Op.MODULE, module) for module in self._bindings.stars]
        stars += map(self._expressions.of, self._captures.nodes["import.members"])
        # Describing one declaration may add others.
        declarations = [self._describe(each) for each in self._declared]
        uses = {name: [part for use in sorted(found) for part in use] for name, found in self._uses.items()}
        package = ".".join(re.findall(r"\w+", "".join(map(self._bindings.text, self._captures.nodes["package"][:1]))))
        return FileFacts(declarations, [*self._expressions.table], uses, stars, self._renames, package)

    def callers(self, declarations: Sequence[Declaration]) -> Iterator[tuple[int, int, int]]:
        """See `FileFacts.callers`."""
        spans: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for number, (subject, declared) in enumerate(zip(self._declared, declarations, strict=False)):
            if declared.symbol >= 0 and isinstance(subject, Binding):
                nodes = [subject.node, *(node for _, node in subject.sources)]
                nodes += [subject.body.node] if subject.body else []
                start, end = min(node.start_byte for node in nodes), max(node.end_byte for node in nodes)
                spans[declared.line].append((end - start, start, number))
        for line, expression, at in self._places:
            if 1 < len(sharing := spans.get(line, ())) <= _MOST_ON_A_LINE:
                holding = [(size, number) for size, start, number in sharing if start <= at < start + size]
                yield from ((line, expression, number) for _, number in sorted(holding)[:1])

    def _bind_fields(self) -> None:
        for match in self._captures.statements["field"]:
            holder = self._captures.around(node := match["field"][0])
            while holder.parent and holder.kind != "class" and "owner" not in holder.parts:
                holder = holder.parent
            if holder.kind == "function":  # it stands for a block that is attached to the same owner
                holder = Scope("class", holder.node, holder.start, holder.end, holder.parent, holder.parts)
            own = holder.parent and self._expressions.add(Op.SELF, self._declare(holder))
            if own and all(self._expressions.of(receiver) == own for receiver in match.get("field.object", ())):
                sources = [(name, nodes[0]) for name, nodes in match.items() if name.startswith("bind.")]
                binding = Binding(self._bindings.text(node), node, holder, visible_from=holder.end, sources=sources)
                binding.is_assigned = True
                self._bindings.add(binding)

    def _declare(self, subject: Binding | Scope) -> int:
        if isinstance(subject, Scope) and subject.kind == "class" and "owner" in subject.parts:
            number = self._expressions.holder_of(subject)
            if subject not in self._extended[number]:
                self._extended[number].append(subject)
            return number
        if isinstance(subject, Scope):
            subject = self._bindings.of_body.get(subject, subject)
        key: object = subject
        if isinstance(subject, Binding):
            key = subject.name if subject.kind == Kind.EXTENSION else subject.body or subject
            if subject.is_assigned:
                alike = self._bindings.of_scope[subject.scope][subject.name]
                key = subject = next(each for each in alike if not (each.body and self._rules.names_apart))
                key = subject.body or subject
        if key not in self._numbers:
            self._numbers[key] = len(self._declared)
            self._declared.append(subject)
        return self._numbers[key]

    def _declare_members(self, holder: Scope) -> None:
        for bindings in self._bindings.of_scope[holder].values():
            for binding in bindings:
                self._declare(binding)

    def _describe(self, subject: Binding | Scope) -> Declaration:
        if isinstance(subject, Scope):
            kind = Kind.FUNCTION if subject.kind == "function" else Kind.CLASS
            line = subject.node.start_point.row + 1
            named = self._bindings.of_value.get(subject.node.id)
            declared = Declaration(named.name if named else "", kind, LOCAL, line, line, line, flags.ANONYMOUS)
            return self._with_body(declared, subject)
        scope, body, line = subject.scope, subject.body, subject.node.start_point.row + 1
        holder = TOP if scope.kind == "module" else self._declare(scope) if scope.kind in HOLDERS else LOCAL
        if body and "owner" in body.parts:
            holder = self._expressions.holder_of(body)
        is_exported = subject.node in self._exported_places or subject.name in self._exported_names
        marks = flags.EXPORTED * (holder == TOP and is_exported) | flags.ASSIGNED * subject.is_assigned
        marks |= flags.APART * (self._rules.overloads and subject.kind == Kind.FUNCTION)
        declared = Declaration(subject.name, subject.kind, holder, line, line, line, marks)
        if body:
            return self._with_body(declared, body)
        alike = [subject, *(each for each in self._bindings.of_scope[scope].get(subject.name, ()) if each.is_assigned)]
        value = self._expressions.either(map(self._expressions.value_of, [b for b in alike if b.is_typed] or alike))
        if subject.kind == Kind.ALIAS and not subject.imported:
            self._renames.append((value, subject.name))
        blocks = self._extended.get(self._numbers.get(subject.name, -1), []) if subject.kind == Kind.EXTENSION else []
        for block in blocks:
            self._declare_members(block)
        supertypes = tuple(self._expressions.of(node) for block in blocks for node in block.nodes("supertype"))
        return declared._replace(value=value, supertypes=supertypes)

    def _with_body(self, declared: Declaration, body: Scope) -> Declaration:
        expressions = self._expressions
        marks = declared.flags | sum(flag for capture, flag in _MARKS.items() if capture in body.parts)
        generics = tuple(map(self._declare, self._bindings.type_parameters.get(body, {}).values()))
        if body.kind == "function":  # its modifiers or its type may come on a line before its name
            declared = declared._replace(first_line=min(declared.line, body.node.start_point.row + 1))
        declared = declared._replace(flags=marks, end_line=body.node.end_point.row + 1, type_parameters=generics)
        if body.kind != "function":
            self._declare_members(body)
            supertypes = [*map(expressions.of, body.nodes("supertype"))]
            supertypes += [expressions.expected(body)] if body.kind == "object" else []
            return declared._replace(supertypes=tuple(filter(None, supertypes)))
        declared = declared._replace(value=expressions.result_of(body))
        if not self._rules.keeps_arguments:
            return declared
        listed = parameters_of(body)
        types = {
            node.id: m["parameter.type"][0] for node, m in body.parts.get("parameter", ()) if "parameter.type" in m
        }
        is_variadic = bool(listed) and any(listed[-1].start_byte <= at < listed[-1].end_byte for at in self._rest)
        return declared._replace(
            flags=marks | flags.VARIADIC * is_variadic,
            parameters=tuple(expressions.of(types[node.id]) if node.id in types else 0 for node in listed),
            required=sum(node not in self._optional for node in listed) - is_variadic,
        )

    def _read_uses(self) -> None:
        captures, bindings, expressions = self._captures, self._bindings, self._expressions
        for binding, named in bindings.imports:
            self.seen.add((binding.name, binding.node.start_point.row + 1))
            if named and binding.imported:
                self._add_use(binding.imported[1], named, UseKind.IMPORT, value := expressions.value_of(binding))
                self._renames += [(value, binding.name)] * (binding.name != binding.imported[1])
        imports, required = Regions(captures.nodes["import.statement"]), captures.ids("module")
        for binding in bindings.of_value.values():
            if binding.kind == Kind.ALIAS and binding.node in imports and not binding.steps:
                # What `require` gives is a module, and also whatever that has made of itself.
                value = expressions.value_of(binding)
                if binding.sources[0][1].id in required:
                    value = expressions.add(Op.MEMBER, value, flags.DEFAULT)
                    self._add_use(flags.DEFAULT, binding.node, UseKind.IMPORT, value)
                self._renames.append((value, binding.name))
        for binding, key in bindings.keys:
            kind = UseKind.IMPORT if key in imports else UseKind.LOAD
            self._add_use(name := bindings.text(key), key, kind, value := expressions.value_of(binding))
            self._renames += [(value, binding.name)] * (binding.name != name)
        for function in bindings.of_body if self._rules.fixtures else ():
            for first, *_ in bindings.of_scope[function].values():
                if first.parameter is not None and first.name != "self" and (value := expressions.fixture(first)):
                    self._add_use(first.name, first.node, UseKind.LOAD, value)
        modules = Regions(captures.nodes["import"] + captures.nodes["package"])
        unparsed, uncalled = Regions(captures.nodes["unparsed"]), captures.ids("value")
        # A shorthand such as `{ name }` both binds and uses.
        skipped = (bindings.bound | captures.ids("label")) - (captures.ids("bind.value") & captures.ids("bind"))
        members, written = captures.ids("member.name"), captures.ids("write")
        for node in {each.id: each for each in captures.nodes["name"] + captures.nodes["member.name"]}.values():
            if node in unparsed:
                continue
            name = bindings.text(node)
            self.seen.add((name, node.start_point.row + 1))
            if node.id in skipped or node in modules or (node.id not in members and self._is_local(node)):
                continue
            if call := expressions.calls.get(node.id):
                value = expressions.call(call) if self._rules.overloads else expressions.of(node)
                self._add_use(name, node, UseKind.CALL, value)
                continue
            kind = UseKind.WRITE if node.id in written else UseKind.TYPE if node in expressions.types else UseKind.LOAD
            if self._rules.bare_calls and kind == UseKind.LOAD and node.id not in uncalled and not name[:1].isupper():
                kind = UseKind.CALL
            self._add_use(name, node, UseKind.IMPORT if node in imports else kind, expressions.of(node))

    def _is_local(self, node: Node) -> bool:
        """One that stands for no definition. A name that a pattern takes from something stands for that member."""
        scope, found = self._bindings.lookup(self._expressions.key(node), node)
        if scope is None or self._expressions.is_type_beside(node, found[0]):
            return False
        if found[0].kind == Kind.TYPE_PARAMETER:
            return True
        return scope.kind not in HOLDERS and all(
            each.kind == Kind.VARIABLE and not (each.steps and isinstance(each.steps[-1], str)) for each in found
        )

    def _add_use(self, name: str, node: Node, kind: UseKind, expression: int) -> None:
        self.seen.add((name, line := node.start_point.row + 1))
        self._uses[name][line, kind, expression] = None
        self._places.append((line, expression, node.start_byte))


def _join_symbols(
    declarations: list[Declaration], symbols: Sequence[StoredSymbol], decorators: list[_Decorator], rules: Rules
) -> None:
    """Tie each symbol to its declaration, and declare those that have none."""
    by_place: dict[tuple[str, int], list[int]] = defaultdict(list)
    for number, each in enumerate(declarations):
        if each.kind <= Kind.ALIAS and not each.flags & flags.ANONYMOUS:
            by_place[each.name, each.line].append(number)
    first_lines, tests = _decorated(symbols, decorators)
    holders: dict[str | None, int] = {None: TOP}
    for position, symbol in enumerate(symbols):
        line, label = symbol.start_line, shown_name(symbol.name, symbol.kind, symbol.parent)
        if symbol.kind in TITLE_KINDS:
            declarations.append(
                Declaration(symbol.name, Kind.TITLE, LOCAL, line, line, symbol.end_line, 0, position, label)
            )
            continue
        if candidates := by_place[name := rules.spelt(symbol.name), line]:
            number = candidates.pop(0)
        else:
            if symbol.parent and symbol.parent not in holders:
                holders[symbol.parent] = len(declarations)
                owner = rules.spelt(symbol.parent.rpartition(".")[2])
                declarations.append(Declaration(owner, Kind.EXTENSION, TOP, line, line, line))
            number, kind = len(declarations), _KINDS[symbol.kind]
            holder = TOP if symbol.kind == "macro" else holders[symbol.parent]
            declarations.append(Declaration(name, kind, holder, line, line, line))
        holders[label] = number if declarations[number].kind in (Kind.CLASS, Kind.VARIABLE) else LOCAL
        first = min(first_lines[position], declarations[number].first_line)
        marks = declarations[number].flags | flags.TEST * (position in tests)
        declarations[number] = declarations[number]._replace(
            flags=marks, symbol=position, label=label, first_line=first, end_line=symbol.end_line
        )


def _decorated(symbols: Sequence[StoredSymbol], decorators: list[_Decorator]) -> tuple[list[int], set[int]]:
    """Each symbol's first line, and those that are marked as tests."""
    starts = [symbol.start_line for symbol in symbols]
    firsts, tests = starts.copy(), set()
    for first, last, marks_a_test in sorted(decorators, reverse=True):
        at = bisect_left(starts, last)
        # It is the next symbol's, unless it stands inside the one before, as on a parameter or a local.
        if (
            at < len(starts)
            and firsts[at] - last <= _LONGEST_GAP
            and not (at and first <= symbols[at - 1].end_line < starts[at])
        ):
            firsts[at] = min(first, firsts[at])
            tests.update([at] * marks_a_test)
    return firsts, tests


def _export_component(facts: FileFacts) -> None:
    """It is the file's first symbol and its default export, which an importer may call anything."""
    number, component = next((number, each) for number, each in enumerate(facts.declarations) if each.symbol == 0)
    facts.declarations[number] = component._replace(flags=component.flags | flags.COMPONENT)
    facts.renames.append((len(facts.expressions), flags.DEFAULT))
    facts.expressions.append([Op.DECLARED, number])


def _drop_own_uses(facts: FileFacts, unbound: list[Declaration]) -> None:
    """A query that doesn't know a kind of definition takes its name for a use."""
    own = {(each.name, each.line) for each in unbound if each.kind <= Kind.VARIABLE}
    for name in {name for name, _ in own} & facts.uses.keys():
        uses = (facts.uses[name][at : at + 3] for at in range(0, len(facts.uses[name]), 3))
        facts.uses[name] = [part for use in uses if (name, use[0]) not in own for part in use]


def _add_guesses(
    facts: FileFacts, text: str, references: Mapping[str, Sequence[int]], seen: set[tuple[str, int]], rules: Rules
) -> None:
    lines: list[str] = []
    for written, numbers in references.items():
        name = rules.spelt(written)
        if missed := [number for number in numbers if (name, number) not in seen]:
            lines = lines or text.split("\n")
            facts.expressions.append([Op.GUESS, name])
            for number in missed:
                is_type = name[:1].isupper() and f"{name}(" not in "".join(lines[number - 1 : number])
                kind = UseKind.TYPE if is_type and name.isidentifier() else UseKind.CALL
                facts.uses.setdefault(name, []).extend((number, kind, len(facts.expressions) - 1))
