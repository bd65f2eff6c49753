"""The uses that a removed definition leaves with nothing to mean. Its facts have gone, so they go by their form."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pgrecall.code.graph.facts import DEFAULT, TOP, Op, Use, UseKind
from pgrecall.code.graph.hierarchy import members_named
from pgrecall.code.graph.references import Site
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.graph.values import Sort
from pgrecall.code.impact.changes import Change
from pgrecall.code.impact.tests import subject_of

_CONTAINERS = (Sort.MODULE, Sort.FOLDER, Sort.PACKAGE)


def dangling_sites(resolver: Resolver, removed: Change) -> Iterator[Site]:
    """Under its own name, and all that imports gave it."""
    names = [removed.name, *[DEFAULT] * removed.is_default_export]
    for name in names:
        gone = removed if name == removed.name else replace(removed, symbol=name, name=name)
        for file in resolver.files.using(name):
            facts = resolver.files.facts(file)
            for use in facts.uses_of(name):
                if not resolver.meaning(file, use).entities and _meant_it(resolver, file, use, gone):
                    kind = "read" if use.kind == UseKind.LOAD else UseKind(use.kind).name.lower()
                    yield Site(file, use.line, kind, None, use.expression)
                    names += {alias for value, alias in facts.renames if value == use.expression}.difference(names)


def _meant_it(resolver: Resolver, file: int, use: Use, removed: Change) -> bool:
    facts, rules = resolver.files.facts(file), resolver.files.rules[file]
    expression = facts.expressions[use.expression]
    if expression[0] == Op.CALL:
        expression = facts.expressions[expression[1]]
    if expression[0] == Op.NAME and (imports := facts.members[TOP, removed.name]):
        expression = facts.expressions[facts.declarations[imports[0]].value]
    if expression[0] == Op.MEMBER:
        return _held_it(resolver, file, expression[1], removed)
    needs_receiver = removed.is_member and rules.bare_members != "always" and expression[0] != Op.GUESS
    is_in_sight = resolver.files.paths[file] == removed.path or rules.visible not in ("file", "scripts") or facts.stars
    return bool(is_in_sight) and not needs_receiver and removed.name not in rules.builtins


def _held_it(resolver: Resolver, file: int, receiver: int, removed: Change) -> bool:
    values, (op, *operands) = resolver.typed(file, receiver), resolver.files.facts(file).expressions[receiver]
    if removed.is_member:
        # An unknown receiver will do, if nothing else has a member of that name.
        return any(each.is_declared for each in values) or not (
            values or any(members_named(resolver, file, removed.name))
        )
    if containers := [each for each in values if each.sort in _CONTAINERS]:
        # Any module may lack a default export.
        own = resolver.files.numbers.get(removed.path)
        return removed.name != DEFAULT or any(each.file == own for each in containers)
    # The whole module may have gone.
    return op == Op.MODULE and (not values or re.split(r"[./]", operands[0])[-1].lower() == subject_of(removed.path))
