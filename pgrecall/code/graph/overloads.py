"""Choosing among functions of one name by their arguments, as Java does: exact, widened, boxed, and last spread."""

from collections.abc import Callable

from pgrecall.code.graph.facts import INTERFACE, LIST, NULL, VARIADIC, Kind
from pgrecall.code.graph.names import Lookups
from pgrecall.code.graph.values import Value, Values, element_of, standard

_NUMBERS = ("byte", "short", "int", "long", "float", "double")
_BOXES = {name: name.title() for name in (*_NUMBERS, "boolean")} | {"int": "Integer", "char": "Character"}
_PRIMITIVES = {box: name for name, box in _BOXES.items()}
_SUPERTYPES = {
    "String": "CharSequence Comparable Serializable",
    "StringBuilder": "CharSequence Appendable",
    "StringBuffer": "CharSequence Appendable",
    "Class": "Type",
    "Method": "Executable AccessibleObject Member",
    "Field": "AccessibleObject Member",
    "Exception": "Throwable",
    "Error": "Throwable",
    "Writer": "Appendable Closeable",
    "Collection": "Iterable",
    **dict.fromkeys(("List", "Set", "Queue", "Deque", "Vector"), "Collection Iterable"),
    **dict.fromkeys(("Boolean", "Character"), "Comparable Serializable"),
    **dict.fromkeys(
        (*(_BOXES[name] for name in _NUMBERS), "BigDecimal", "BigInteger"), "Number Comparable Serializable"
    ),
}
_FINAL = frozenset((*_BOXES, *_PRIMITIVES, "String", "StringBuilder", "StringBuffer", "Class", LIST))
_ANYTHING, _UNSURE, _BOXED, _SPREAD, _NEVER = 30, 40, 1_000, 100_000, 10_000_000
"""Costs. An outside type may have a supertype that is not listed here, which is unsure."""


def best_overloads(
    lookups: Lookups, functions: list[Value], count: int, arguments: Callable[[], list[Values]]
) -> list[Value]:
    """Several, if what is known of the arguments doesn't decide; none, if no function takes that many."""
    fitting: dict[object, Value] = {}
    for function in functions:
        declared = lookups.declaration(function)
        most = count if declared.flags & VARIADIC else len(declared.parameters)
        if declared.kind != Kind.FUNCTION or declared.required <= count <= most:
            fitting[function.entity] = function
    if len(fitting) < 2:
        return [*fitting.values()]
    given = arguments()
    costs = {function: _cost(lookups, function, given, count) for function in fitting.values()}
    least = min(costs.values())
    is_known = all(values and all(value.name or value.is_declared for value in values) for values in given)
    # An argument of unknown type may rule out the cheapest, so any of the same phase stays in.
    best = [f for f, cost in costs.items() if cost == least or (not is_known and cost < min(least + _BOXED, _NEVER))]
    kept: list[Value] = []
    for function in best:
        if not any(_hides(lookups, nearer, function) for nearer in kept):
            kept.append(function)
    if is_known:
        narrowest = [f for f in kept if all(f == other or _is_narrower(lookups, f, other) for other in kept)]
        return narrowest[:1] or kept
    cheapest = [f for f in kept if costs[f] == least]
    unknown = [at for at, values in enumerate(given) if not values or not all(v.name or v.is_declared for v in values)]
    differ = {tuple(_names(lookups, f)[at : at + 1] for at in unknown) for f in kept}
    return cheapest if len(differ) == 1 and cheapest else kept


def _parameters(lookups: Lookups, function: Value) -> list[Values]:
    return [lookups.typed(function.file, each) for each in lookups.declaration(function).parameters]


def _names(lookups: Lookups, function: Value) -> tuple[str, ...]:
    """A type parameter has no name here."""
    return tuple(map(_spelt, _parameters(lookups, function)))


def _spelt(values: Values) -> str:
    return "".join(value.name + (_spelt(element_of(value, 0)) if value.name == LIST else "") for value in values[:1])


def _hides(lookups: Lookups, nearer: Value, further: Value) -> bool:
    holders = [(each.file, lookups.declaration(each).holder) for each in (nearer, further)]
    own, other = _names(lookups, nearer), _names(lookups, further)
    return (
        holders[0] != holders[1]
        and len(own) == len(other)
        and all(b in (a, "") for a, b in zip(own, other, strict=True))
    )


def _is_narrower(lookups: Lookups, function: Value, other: Value) -> bool:
    pairs = zip(_parameters(lookups, function), _parameters(lookups, other), strict=False)
    return all(
        _conversion(lookups, own, theirs) < _BOXED and _conversion(lookups, own, theirs) != _UNSURE
        for own, theirs in pairs
    )


def _cost(lookups: Lookups, function: Value, given: list[Values], count: int) -> int:
    wanted = _parameters(lookups, function)

    def total(parameters: list[Values]) -> int:
        costs = [_conversion(lookups, argument, each) for argument, each in zip(given, parameters, strict=False)]
        return max(costs, default=0) // _BOXED * _BOXED + sum(cost % _BOXED for cost in costs)

    direct = (
        total(wanted)
        if len(wanted) >= count and (len(wanted) == count or not _is_variadic(lookups, function))
        else _NEVER
    )
    if not _is_variadic(lookups, function) or not wanted[-1]:
        return direct
    return min(direct, _SPREAD + total([*wanted[:-1], *[element_of(wanted[-1][0], 0)] * count]))


def _is_variadic(lookups: Lookups, function: Value) -> bool:
    return bool(lookups.declaration(function).flags & VARIADIC)


def _conversion(lookups: Lookups, given: Values, wanted: Values) -> int:
    if not given or not wanted:
        return 0
    return max(min(_one_conversion(lookups, each, other) for other in wanted) for each in given)


def _one_conversion(lookups: Lookups, given: Value, wanted: Value) -> int:
    if not (given.name or given.is_declared):
        return 0
    if given.name == NULL:
        return _NEVER if wanted.name in _BOXES else 0
    if given.name in _BOXES:
        if wanted.name in _BOXES:
            return _widening(given.name, wanted.name)
        return _BOXED + _one_conversion(lookups, standard(_BOXES[given.name]), wanted)
    if wanted.name in _BOXES:
        return _BOXED + _widening(_PRIMITIVES.get(given.name, ""), wanted.name)
    if wanted.is_declared and lookups.declaration(wanted).kind == Kind.TYPE_PARAMETER:
        bounds = [bound for bound in lookups.supertypes(wanted) if bound.name]
        return _one_conversion(lookups, given, bounds[0]) if bounds else _ANYTHING - 1
    is_lambda = given.name == "lambda" or (given.is_declared and lookups.declaration(given).kind == Kind.FUNCTION)
    if is_lambda:
        is_class = wanted.is_declared and not lookups.declaration(wanted).flags & INTERFACE
        return _NEVER if is_class or wanted.name in (*_FINAL, "Object") else 0
    if wanted.name == "Object":
        return _ANYTHING
    if given.name == wanted.name == LIST:
        elements, wanted_elements = element_of(given, 0), element_of(wanted, 0)
        if any(each.name in _BOXES for each in (*elements, *wanted_elements)):
            return 0 if _spelt(elements) == _spelt(wanted_elements) else _NEVER
        return min(_conversion(lookups, elements, wanted_elements) * 2 // 3, _NEVER)
    cost = _NEVER
    for distance, each in enumerate(lookups.ancestors(given) if given.is_declared else (given,)):
        if each.is_declared or wanted.is_declared:
            cost = min(cost, distance if each.entity == wanted.entity else _NEVER)
        else:
            cost = min(cost, distance * (each.name == wanted.name) + _outside_conversion(each.name, wanted.name))
    return cost


def _outside_conversion(given: str, wanted: str) -> int:
    if given == wanted:
        return 0
    if wanted in _FINAL or given == "Object":
        return _NEVER
    # `ArrayList` is a `List`, and `IOException` an `Exception`.
    kinds = [name for name in _SUPERTYPES if given.endswith(name)]
    supertypes = [supertype for name in kinds for supertype in _SUPERTYPES[name].split()]
    if given.endswith(wanted) or wanted in supertypes:
        return 1 if given.endswith(wanted) else 2 + supertypes.index(wanted)
    return _NEVER if given in _FINAL or wanted.endswith(given) else _UNSURE


def _widening(given: str, wanted: str) -> int:
    if given == wanted:
        return 0
    if given == "char" and wanted != "short":
        given = "short"
    if given not in _NUMBERS or wanted not in _NUMBERS[_NUMBERS.index(given) :]:
        return _NEVER
    return _NUMBERS.index(wanted) - _NUMBERS.index(given)


def promoted(left: Values, right: Values) -> Values:
    """The type of arithmetic on two operands."""
    names = [_PRIMITIVES.get(value.name, value.name) for value in (*left[:1], *right[:1])]
    for name in ("String", "boolean", "double"):
        if name in names:
            return (standard(name),)
    if len(names) < 2 or not all(name in _BOXES for name in names):
        return ()
    return (standard(next((name for name in ("float", "long") if name in names), "int")),)
