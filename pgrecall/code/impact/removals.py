"""The uses that a removed definition leaves with nothing to mean. Its facts have gone, so they go by their form."""

import re
from collections.abc import Iterator

from pgrecall.code.graph.facts import TOP, Op, Use, UseKind
from pgrecall.code.graph.hierarchy import members_named
from pgrecall.code.graph.references import Site
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.graph.values import Sort
from pgrecall.code.impact.changes import Change
from pgrecall.code.impact.tests import subject_of

_CONTAINERS = (Sort.MODULE, Sort.FOLDER, Sort.PACKAGE)


def dangling_sites(resolver: Resolver, removed: Change) -> Iterator[Site]:
    for file in resolver.files.using(removed.name):
        for use in resolver.files.facts(file).uses_of(removed.name):
            if not resolver.meaning(file, use).entities and _meant_it(resolver, file, use, removed):
                kind = "read" if use.kind == UseKind.LOAD else UseKind(use.kind).name.lower()
                yield Site(file, use.line, kind, None)


def _meant_it(resolver: Resolver, file: int, use: Use, removed: Change) -> bool:
    facts, rules = resolver.files.facts(file), resolver.files.rules[file]
    expression = facts.expressions[use.expression]
    if expression[0] == Op.CALL:
        expression = facts.expressions[expression[1]]
    if expression[0] == Op.NAME and (imports := facts.members[TOP, removed.name]):
        expression = facts.expressions[facts.declarations[imports[0]].value]
    if expression[0] == Op.MEMBER:
        return _held_it(resolver, file, expression[1], removed)
    needs_receiver = removed.symbol != removed.name and rules.bare_members != "always" and expression[0] != Op.GUESS
    is_in_sight = resolver.files.paths[file] == removed.path or rules.visible not in ("file", "scripts") or facts.stars
    return bool(is_in_sight) and not needs_receiver and removed.name not in rules.builtins


def _held_it(resolver: Resolver, file: int, receiver: int, removed: Change) -> bool:
    values, (op, *operands) = resolver.typed(file, receiver), resolver.files.facts(file).expressions[receiver]
    if removed.symbol != removed.name:
        # An unknown receiver will do, if nothing else has a member of that name.
        return any(each.is_declared for each in values) or not (
            values or any(members_named(resolver, file, removed.name))
        )
    if any(each.sort in _CONTAINERS for each in values):
        return True
    # The whole module may have gone.
    return op == Op.MODULE and (not values or re.split(r"[./]", operands[0])[-1].lower() == subject_of(removed.path))
