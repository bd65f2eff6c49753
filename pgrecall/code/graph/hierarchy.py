"""What a type extends or implements, and which members stand in for which."""

from collections.abc import Iterable, Iterator

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import Kind, method_key
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.graph.values import Entity, Sort, Value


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


def implementers(resolver: Resolver, interface: Entity) -> list[Entity]:
    """The types that implement an interface without naming it."""
    if not (resolver.files.rules[interface[0]].structural and resolver.declaration(interface).flags & flags.INTERFACE):
        return []
    related = _sharing_a_method(resolver, interface, _methods(resolver, interface))
    concrete = (each for each in related if not resolver.declaration(each).flags & flags.INTERFACE)
    return [each for each in concrete if _implements(resolver, each, interface)]


def types_of(resolver: Resolver, holder: Entity) -> list[Entity]:
    """A class, or those that an extension adds to."""
    if resolver.declaration(holder).kind != Kind.EXTENSION:
        return [holder]
    return [each.entity for each in resolver.extended(Value(Sort.DECLARED, *holder))]


def _methods(resolver: Resolver, holder: Entity) -> set[str]:
    parts = (each for each in resolver.ancestors(Value(Sort.DECLARED, *holder)) if each.is_declared)
    methods = (
        (each.file, n) for each in parts for n in resolver.files.facts(each.file).members[each.number, flags.METHODS]
    )
    return {resolver.declaration(method).name for method in methods}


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
        found += [(file, n) for file, number in above for n in resolver.files.facts(file).members[number, key]]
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
