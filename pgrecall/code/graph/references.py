"""Who uses a definition, what it calls, and what extends it."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import LOCAL, TOP, Kind, Op, Use, UseKind, method_key
from pgrecall.code.graph.hierarchy import implementers, overridden_by, types_of
from pgrecall.code.graph.resolver import Meaning, Resolver
from pgrecall.code.graph.values import Entity, Sort, Value

_MOST_NAMES = 200
"""That one definition is followed under, through aliases."""
_MOST_SUBTYPES = 2_000


class Site(NamedTuple):
    file: int
    line: int
    kind: str
    target: Entity | None
    """What it names, if that is known."""
    expression: int


_Found = dict[tuple[int, int], Site]


class Sites(NamedTuple):
    certain: list[Site]
    dispatched: list[Site]
    """Uses of a method that the target overrides, which may run it."""


class _Resolved:
    """Every use of one name in some files, by what it means."""

    def __init__(self, resolver: Resolver, name: str, files: Iterable[int]) -> None:
        self.of_entity: dict[Entity, list[tuple[int, list[Use], Meaning]]] = {}
        self.unresolved: list[tuple[int, list[Use]]] = []
        self._count = 0
        for file in files:
            alike: dict[tuple[int, int], list[Use]] = {}
            for use in resolver.files.facts(file).uses_of(name):
                # A fixture's meaning depends on who asks for it.
                is_apart = (
                    use.kind == UseKind.LOAD and resolver.files.facts(file).expressions[use.expression][0] == Op.FIXTURE
                )
                alike.setdefault((use.expression, -use.line if is_apart else use.kind), []).append(use)
            for uses in alike.values():
                self._count += len(uses)
                meaning = resolver.meaning(file, uses[0])
                for entity in meaning.entities:
                    self.of_entity.setdefault(entity, []).append((file, uses, meaning))
                if not (meaning.entities or meaning.is_certain):
                    self.unresolved.append((file, uses))

    def __len__(self) -> int:
        return self._count


def _resolved(resolver: Resolver, name: str, target: Entity) -> _Resolved:
    """In the files that could mean the target."""
    files, family = resolver.files, resolver.files.rules[target[0]].family
    if resolver.declaration(target).holder == LOCAL:
        return _Resolved(resolver, name, [target[0]])
    using = (file for file in files.using(name) if files.rules[file].family == family)
    return resolver.answered(("uses", family, name), lambda: _Resolved(resolver, name, using))


def sites_of(resolver: Resolver, targets: Sequence[Entity]) -> Sites:
    return resolver.answered(("sites", *targets), lambda: _sites(resolver, targets))


def _sites(resolver: Resolver, targets: Sequence[Entity]) -> Sites:
    certain: _Found = {}
    dispatched: _Found = {}
    wanted = set(targets)
    for target in targets:
        for file, uses, meaning in _uses_meaning(resolver, target):
            if meaning.is_certain or wanted.issuperset(meaning.entities):
                _add(certain, file, uses, _kind(resolver, uses[0], target), target if meaning.is_certain else None)
            else:
                _add(dispatched, file, uses, _kind(resolver, uses[0], target), None)
        for above in (each for each in overridden_by(resolver, target) if each not in wanted):
            for file, uses, _ in _resolved(resolver, resolver.declaration(above).name, above).of_entity.get(above, ()):
                _add(dispatched, file, uses, _kind(resolver, uses[0], target), above)
    return Sites(_listed(certain), _listed(dispatched, certain))


def _uses_meaning(resolver: Resolver, target: Entity) -> Iterator[tuple[int, list[Use], Meaning]]:
    """Under its own name and all that imports give it. A constructor is also called by the names of classes."""
    for named in (target, *_classes_made_by(resolver, target)):
        names = [resolver.declaration(named).name]
        names += _aliases(resolver, named[0], named, names)
        for name in names:
            found = _resolved(resolver, name, named).of_entity
            yield from found.get(target, ())
            for file in dict.fromkeys(file for file, _, _ in found.get(named, ())):
                names += _aliases(resolver, file, named, names)


def unresolved_sites(resolver: Resolver, targets: Sequence[Entity]) -> list[Site]:
    """The uses of their names that could mean them, on lines that have no better site."""
    found: _Found = {}
    reachable, files = _reachable(resolver, targets), resolver.files
    wide = (each for each in reversed(targets) if resolver.declaration(each).holder != LOCAL)
    for (name, _), target in {(resolver.declaration(e).name, files.rules[e[0]].family): e for e in wide}.items():
        for file, uses in _resolved(resolver, name, target).unresolved:
            if _may_mean(resolver, file, uses[0], reachable):
                _add(found, file, uses, _kind(resolver, uses[0], target), None)
    return _listed(found, {site[:2] for sites in sites_of(resolver, targets) for site in sites})


def _add(found: _Found, file: int, uses: list[Use], kind: str, target: Entity | None) -> None:
    """A line is one site, and a call if it has one."""
    for use in uses:
        if (known := found.get((file, use.line))) is None or (kind == "call" and known.kind != kind):
            found[file, use.line] = Site(file, use.line, kind, target, use.expression)


def _listed(found: _Found, better: Container[tuple[int, int]] = ()) -> list[Site]:
    return [found[place] for place in sorted(found) if place not in better]


def sites_of_name(resolver: Resolver, name: str) -> list[Site]:
    """For a name that the checkout doesn't define, such as a library's."""
    found: _Found = {}
    for file, use in _uses_named(resolver, name):
        _add(found, file, [use], _kind(resolver, use, None), None)
    return _listed(found)


def _uses_named(resolver: Resolver, written: str) -> Iterator[tuple[int, Use]]:
    files = resolver.files
    for name in dict.fromkeys((written, written.lower())):
        for file in files.using(name):
            if files.rules[file].spelt(written) == name:
                yield from ((file, use) for use in files.facts(file).uses_of(name))


def _aliases(resolver: Resolver, file: int, wanted: Entity, known: list[str]) -> list[str]:
    renames = resolver.files.facts(file).renames if len(known) < _MOST_NAMES else []
    fresh = ((value, name) for value, name in renames if name not in known)
    return sorted({name for value, name in fresh if any(v.entity == wanted for v in resolver.evaluate(file, value))})


def _classes_made_by(resolver: Resolver, target: Entity) -> list[Entity]:
    """A constructor is called by the name of its class, or of one that inherits it."""
    declared = resolver.declaration(target)
    classes = [(target[0], declared.holder)] if declared.flags & flags.CONSTRUCTOR and declared.holder >= 0 else []
    for made in classes if not declared.flags & flags.APART else ():
        heirs = subtypes_of(resolver, made) if len(classes) < _MOST_NAMES else []
        classes += [h for h in heirs if not resolver.files.facts(h[0]).members[h[1], flags.NEW] and h not in classes]
    return classes


class _Reachable(NamedTuple):
    """How an unresolved use could mean one of some targets."""

    is_top: bool
    holders: set[Entity]
    """The types that have one as a member, with their supertypes."""


def _reachable(resolver: Resolver, targets: Collection[Entity]) -> _Reachable:
    places = {(file, resolver.declaration((file, number)).holder) for file, number in targets}
    holders = [each for place in places if place[1] >= 0 for each in types_of(resolver, place) or [place]]
    above = (each for holder in holders for each in resolver.ancestors(Value(Sort.DECLARED, *holder)))
    return _Reachable(any(holder == TOP for _, holder in places), {each.entity for each in above if each.is_declared})


def _may_mean(resolver: Resolver, file: int, use: Use, targets: _Reachable) -> bool:
    """A bare name is no member. A member of something unknown is top-level only if that is a module."""
    expressions, rules = resolver.files.facts(file).expressions, resolver.files.rules[file]
    expression = expressions[use.expression]
    if expression[0] == Op.CALL and rules.overloads:
        expression = expressions[expression[1]]
    if expression[0] != Op.MEMBER:
        return expression[0] == Op.GUESS or targets.is_top or rules.bare_members == "always"
    receivers = [each for each in resolver.typed(file, expression[1]) if each.name != flags.NULL]
    if use.kind == UseKind.IMPORT or any(each.sort == Sort.MODULE for each in receivers):
        return targets.is_top or use.kind != UseKind.IMPORT
    if receivers and all(_is_unrelated(resolver, each, targets.holders) for each in receivers):
        return False
    return bool(targets.holders) or (use.kind == UseKind.CALL and not any(each.is_declared for each in receivers))


def _is_unrelated(resolver: Resolver, receiver: Value, holders: set[Entity]) -> bool:
    """Whether it is a class that can have the member only from a library's base class."""
    if receiver.sort != Sort.DECLARED or receiver.entity in holders or not receiver.name:
        return False
    is_open = resolver.declaration(receiver).flags & flags.INTERFACE or resolver.inherited(receiver, "__getattr__")
    return not is_open and any(each.is_outside for each in resolver.ancestors(receiver))


def _kind(resolver: Resolver, use: Use, target: Entity | None) -> str:
    declared = target and resolver.declaration(target)
    if use.kind == UseKind.TYPE and target and declared and resolver.files.rules[target[0]].any_case:
        return "call" if declared.kind == Kind.FUNCTION else "type"  # a capital made it look like a type
    is_bare_call = target and use.kind == UseKind.CALL and resolver.files.rules[target[0]].bare_calls
    if use.kind != UseKind.LOAD and not (is_bare_call and declared and declared.kind == Kind.VARIABLE):
        return UseKind(use.kind).name.lower()
    return "read" if not declared or declared.kind == Kind.VARIABLE or declared.flags & flags.PROPERTY else "value"


def calls_of(resolver: Resolver, target: Entity) -> list[Entity]:
    """In the order of their first calls. A class stands for its constructor."""
    file, declared = target[0], resolver.declaration(target)
    facts = resolver.files.facts(file)
    uses = (use for name in facts.uses.all_keys() for use in facts.uses_of(name) if use.kind == UseKind.CALL)
    called: dict[Entity, None] = {}
    for use in sorted((u for u in uses if declared.first_line <= u.line <= declared.end_line), key=lambda u: u.line):
        if declared.symbol >= 0 and target[1] not in facts.around(use.line, use.expression):
            continue
        meaning = resolver.meaning(file, use)
        if meaning.is_certain and meaning.entities:
            is_class = resolver.declaration(meaning.entities[0]).kind == Kind.CLASS
            # Of overloads that are only signatures, the last is the implementation.
            by_name = {(each[0], resolver.declaration(each).holder): each for each in meaning.entities}
            called.update(dict.fromkeys(meaning.entities[:1] if is_class else by_name.values()))
    return [*called]


def subtypes_of(resolver: Resolver, target: Entity) -> list[Entity]:
    """The direct ones."""
    return resolver.answered(("subtypes", target), lambda: _subtypes(resolver, target))


def _subtypes(resolver: Resolver, target: Entity) -> list[Entity]:
    declared, files = resolver.declaration(target), resolver.files
    if declared.kind != Kind.CLASS:
        return []
    found = []
    sites = [site for site in sites_of(resolver, [target]).certain if site.kind != "import"]
    # Most files only call it. A call may hide a supertype on its own line, since a line is one site.
    naming, lines = {site.file for site in sites if site.kind != "call"}, {site[:2] for site in sites}
    for file in sorted({site.file for site in sites}):
        for number in files.facts(file).members[TOP, flags.HEIRS]:
            if file not in naming and (file, resolver.declaration((file, number)).line) not in lines:
                continue
            named = (resolver.evaluate(file, each) for each in resolver.declaration((file, number)).supertypes)
            parents = (parent.entity for values in named for parent in values + resolver.contents(values))
            if (file, number) != target and target in parents:
                found += types_of(resolver, (file, number))
    found += implementers(resolver, target)
    return [*dict.fromkeys(found)][:_MOST_SUBTYPES]


def namesakes_beside(resolver: Resolver, target: Entity) -> list[Entity]:
    """A definition with its overloads, its setter or its other clauses: all that one use would mean at once."""
    file, declared = target[0], resolver.declaration(target)
    if declared.holder == LOCAL or declared.kind > Kind.VARIABLE:
        return [target]
    key = method_key(declared.name) if declared.flags & flags.APART else declared.name
    numbers = resolver.files.facts(file).members[declared.holder, key] or [target[1]]
    return [(file, number) for number in numbers if resolver.declaration((file, number)).kind != Kind.ALIAS]
