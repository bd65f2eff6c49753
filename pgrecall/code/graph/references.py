"""Who uses a definition, what it calls, and what it extends or is extended by."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import LOCAL, TOP, Kind, Op, Use, UseKind, method_key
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


class Sites(NamedTuple):
    certain: list[Site]
    dispatched: list[Site]
    """Uses of a method that the target overrides, which may run it."""
    unresolved: list[Site]


def sites_of(resolver: Resolver, targets: Collection[Entity]) -> Sites:
    return resolver.answered(("sites", *targets), lambda: _sites(resolver, targets))


def _sites(resolver: Resolver, targets: Collection[Entity]) -> Sites:
    files, wanted, first = resolver.files, set(targets), next(iter(targets))
    own = {resolver.declaration(target).name for target in targets}
    overridden = {above for target in targets for above in overridden_by(resolver, target)} - wanted
    families = {files.rules[file].family for file, _ in targets}
    is_local = all(resolver.declaration(target).holder == LOCAL for target in targets)
    reachable = _reachable(resolver, targets)
    followed = wanted.union(*(_classes_made_by(resolver, target) for target in targets))
    names = sorted({resolver.declaration(each).name for each in followed})
    for file in sorted({file for file, _ in followed}):
        names += _aliases(resolver, file, followed, names)
    found: tuple[dict[tuple[int, int], Site], ...] = {}, {}, {}
    for name in names:
        for file in sorted({file for file, _ in targets}) if is_local else files.using(name):
            if files.rules[file].family not in families:
                continue
            facts, is_used = files.facts(file), False
            for use in facts.uses_of(name):
                meaning = resolver.meaning(file, use)
                is_used = is_used or not followed.isdisjoint(meaning.entities)
                hit = next((entity for entity in meaning.entities if entity in wanted), None)
                if hit and (meaning.is_certain or wanted.issuperset(meaning.entities)):
                    degree = 0
                elif hit or overridden.intersection(meaning.entities):
                    degree = 1
                elif name in own and _may_mean(resolver, file, use, meaning, reachable):
                    degree = 2
                else:
                    continue
                if use.kind == UseKind.CALL or (file, use.line) not in found[degree]:
                    named = hit if degree == 0 else next((e for e in meaning.entities if e in overridden), None)
                    found[degree][file, use.line] = Site(file, use.line, _kind(resolver, use, hit or first), named)
            if is_used:
                names += _aliases(resolver, file, followed, names)
    certain, dispatched, unresolved = found
    return Sites(_listed(certain), _listed(dispatched, certain), _listed(unresolved, certain, dispatched))


def _listed(found: dict[tuple[int, int], Site], *better: dict[tuple[int, int], Site]) -> list[Site]:
    return [found[place] for place in sorted(found) if not any(place in each for each in better)]


def sites_of_name(resolver: Resolver, name: str) -> list[Site]:
    """For a name that the checkout doesn't define, such as a library's."""
    uses = ((file, use) for file in resolver.files.using(name) for use in resolver.files.facts(file).uses_of(name))
    return _listed({(file, use.line): Site(file, use.line, _kind(resolver, use, None), None) for file, use in uses})


def _aliases(resolver: Resolver, file: int, wanted: set[Entity], known: list[str]) -> list[str]:
    renames = resolver.files.facts(file).renames if len(known) < _MOST_NAMES else []
    fresh = ((value, name) for value, name in renames if name not in known)
    return sorted({name for value, name in fresh if any(v.entity in wanted for v in resolver.evaluate(file, value))})


def _classes_made_by(resolver: Resolver, target: Entity) -> list[Entity]:
    """A constructor is called by the name of its class, or of one that inherits it."""
    declared = resolver.declaration(target)
    classes = [(target[0], declared.holder)] if declared.flags & flags.CONSTRUCTOR and declared.holder >= 0 else []
    for made in classes if not declared.flags & flags.APART else ():
        heirs = subtypes_of(resolver, made) if len(classes) < _MOST_NAMES else []
        classes += [
            h for h in heirs if (h[1], flags.NEW) not in resolver.files.facts(h[0]).members and h not in classes
        ]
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


def _may_mean(resolver: Resolver, file: int, use: Use, meaning: Meaning, targets: _Reachable) -> bool:
    """A bare name is no member. A member of something unknown is top-level only if that is a module."""
    if meaning.is_certain or meaning.entities or not any(targets):
        return False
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
    is_bare_call = target and use.kind == UseKind.CALL and resolver.files.rules[target[0]].bare_calls
    if use.kind != UseKind.LOAD and not (is_bare_call and declared and declared.kind == Kind.VARIABLE):
        return UseKind(use.kind).name.lower()
    return "read" if not declared or declared.kind == Kind.VARIABLE or declared.flags & flags.PROPERTY else "value"


def calls_of(resolver: Resolver, target: Entity) -> list[Entity]:
    """In the order of their first calls. A class stands for its constructor."""
    file, declared = target[0], resolver.declaration(target)
    facts = resolver.files.facts(file)
    uses = (use for name in facts.uses for use in facts.uses_of(name) if use.kind == UseKind.CALL)
    called: dict[Entity, None] = {}
    for use in sorted((u for u in uses if declared.first_line <= u.line <= declared.end_line), key=lambda u: u.line):
        meaning = resolver.meaning(file, use)
        if meaning.is_certain and meaning.entities:
            is_class = resolver.declaration(meaning.entities[0]).kind == Kind.CLASS
            # Of overloads that are only signatures, the last is the implementation.
            by_name = {(each[0], resolver.declaration(each).holder): each for each in meaning.entities}
            called.update(dict.fromkeys(meaning.entities[:1] if is_class else by_name.values()))
    return [*called]


def supertypes_of(resolver: Resolver, target: Entity) -> list[Value]:
    """Outside types are among them, by name."""
    declared = resolver.declaration(target)
    if declared.kind != Kind.CLASS or declared.flags & flags.TRANSPARENT:
        return []
    found = [each for each in resolver.supertypes(Value(Sort.DECLARED, *target)) if each.name]
    if resolver.files.rules[target[0]].structural and not declared.flags & flags.INTERFACE:
        related = _sharing_a_method(resolver, target, _methods(resolver, target))
        interfaces = (each for each in related if resolver.declaration(each).flags & flags.INTERFACE)
        found += [Value(Sort.DECLARED, *each) for each in interfaces if _implements(resolver, target, each)]
    return found


def subtypes_of(resolver: Resolver, target: Entity) -> list[Entity]:
    """The direct ones."""
    return resolver.answered(("subtypes", target), lambda: _subtypes(resolver, target))


def _subtypes(resolver: Resolver, target: Entity) -> list[Entity]:
    declared, files = resolver.declaration(target), resolver.files
    if declared.kind != Kind.CLASS:
        return []
    found = []
    for file in sorted({site.file for site in sites_of(resolver, [target]).certain if site.kind != "import"}):
        for number, each in enumerate(files.facts(file).declarations):
            is_type = each.kind in (Kind.CLASS, Kind.EXTENSION) and not each.flags & (
                flags.TRANSPARENT | flags.ANONYMOUS
            )
            named = (v for e in each.supertypes for v in resolver.evaluate(file, e) + resolver.typed(file, e))
            if is_type and (file, number) != target and any(value.entity == target for value in named):
                found += types_of(resolver, (file, number))
    if files.rules[target[0]].structural and declared.flags & flags.INTERFACE:
        related = _sharing_a_method(resolver, target, _methods(resolver, target))
        concrete = (each for each in related if not resolver.declaration(each).flags & flags.INTERFACE)
        found += [each for each in concrete if _implements(resolver, each, target)]
    return [*dict.fromkeys(found)][:_MOST_SUBTYPES]


def types_of(resolver: Resolver, holder: Entity) -> list[Entity]:
    """A class, or those that an extension adds to."""
    if resolver.declaration(holder).kind != Kind.EXTENSION:
        return [holder]
    return [each.entity for each in resolver.extended(Value(Sort.DECLARED, *holder))]


def _methods(resolver: Resolver, holder: Entity) -> set[str]:
    numbers = defaultdict(set)
    for each in resolver.ancestors(Value(Sort.DECLARED, *holder)):
        if each.is_declared:
            numbers[each.file].add(each.number)
    declarations = ((d, held) for file, held in numbers.items() for d in resolver.files.facts(file).declarations)
    return {each.name for each, held in declarations if each.holder in held and each.kind == Kind.FUNCTION}


def _sharing_a_method(resolver: Resolver, target: Entity, names: Iterable[str]) -> list[Entity]:
    methods = (each for name in sorted(names) for each in members_named(resolver, target[0], name))
    holders = {(file, resolver.declaration((file, number)).holder) for file, number in methods}
    return sorted({each for holder in holders for each in types_of(resolver, holder)} - {target})


def members_named(resolver: Resolver, asking: int, name: str) -> Iterator[Entity]:
    files = resolver.files
    for file in files.declaring(name):
        facts = files.facts(file)
        if files.rules[file].family == files.rules[asking].family:
            yield from ((file, number) for number in facts.named(name) if facts.declarations[number].holder >= 0)


def _implements(resolver: Resolver, concrete: Entity, interface: Entity) -> bool:
    wanted = _methods(resolver, interface)
    return bool(wanted) and wanted <= _methods(resolver, concrete)


def overridden_by(resolver: Resolver, target: Entity) -> list[Entity]:
    """The members of supertypes that a member stands in for."""
    declared = resolver.declaration(target)
    if declared.holder < 0 or declared.flags & flags.CONSTRUCTOR:
        return []
    key, found = method_key(declared.name) if declared.flags & flags.APART else declared.name, []
    for holder in types_of(resolver, (target[0], declared.holder)):
        own = Value(Sort.DECLARED, *holder)
        above = [
            each.entity for each in resolver.ancestors(own)[1 + len(resolver.extensions(own)) :] if each.is_declared
        ]
        if resolver.files.rules[target[0]].structural:
            related = _sharing_a_method(resolver, holder, [declared.name])
            interfaces = (each for each in related if resolver.declaration(each).flags & flags.INTERFACE)
            above = [each for each in interfaces if _implements(resolver, holder, each)]
        found += [
            (file, n) for file, number in above for n in resolver.files.facts(file).members.get((number, key), ())
        ]
    is_apart = declared.flags & flags.APART
    return [f for f in found if not is_apart or len(resolver.declaration(f).parameters) == len(declared.parameters)]


def overriding(resolver: Resolver, target: Entity) -> list[Entity]:
    """The members of subtypes that stand in for a member."""
    declared = resolver.declaration(target)
    if declared.holder < 0 or declared.flags & flags.CONSTRUCTOR:
        return []

    def find() -> list[Entity]:
        namesakes = members_named(resolver, target[0], declared.name)
        return [each for each in namesakes if target in overridden_by(resolver, each)]

    return resolver.answered(("overriding", target), find)


def namesakes_beside(resolver: Resolver, target: Entity) -> list[Entity]:
    """A definition with its overloads, its setter or its other clauses: all that one use would mean at once."""
    file, declared = target[0], resolver.declaration(target)
    if declared.holder == LOCAL or declared.kind > Kind.VARIABLE:
        return [target]
    key = method_key(declared.name) if declared.flags & flags.APART else declared.name
    numbers = resolver.files.facts(file).members.get((declared.holder, key), [target[1]])
    return [(file, number) for number in numbers if resolver.declaration((file, number)).kind != Kind.ALIAS]
