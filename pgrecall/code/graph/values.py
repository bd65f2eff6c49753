"""What an expression can turn out to be. A class and its instances are not told apart: they have the same members."""

from enum import IntEnum
from typing import NamedTuple

Entity = tuple[int, int]
"""A file, and one of its declarations."""
Arguments = tuple[tuple["Entity | int", "Values"], ...]
"""What each type parameter stands for. Those of an outside type go by position."""


class Sort(IntEnum):
    DECLARED = 0
    SELF = 1
    """The declared class, or whichever of its subclasses a method was called on."""
    MODULE = 2
    """A file, if there is one, and as its name the folder that has its submodules, if there is one."""
    FOLDER = 3
    PACKAGE = 4
    STANDARD = 5
    """Outside the checkout, as is all that can be reached from it."""
    OUTSIDE = 6
    """From a library. Its members are not the project's, but may hold things that are."""
    OUTSIDE_MEMBER = 7
    OPAQUE = 8
    """What a library gave. It may be anything, but is less likely the project's than what is merely unknown."""
    CALLBACK = 9
    """A function that an outside container calls with its elements."""


class Value(NamedTuple):
    sort: Sort
    file: int = -1
    number: int = -1
    name: str = ""
    arguments: Arguments = ()

    @property
    def entity(self) -> Entity:
        return self.file, self.number

    @property
    def is_declared(self) -> bool:
        return self.sort <= Sort.SELF

    @property
    def is_outside(self) -> bool:
        return Sort.STANDARD <= self.sort <= Sort.OUTSIDE_MEMBER


Values = tuple[Value, ...]
"""Any of these. None at all means that nothing is known."""
OPAQUE: Values = (Value(Sort.OPAQUE),)
RECEIVER = -1
"""Among arguments, what `SELF` stands for."""
_DEEPEST_ARGUMENT = 4


def standard(name: str, *arguments: Values) -> Value:
    return Value(Sort.STANDARD, name=name, arguments=tuple(enumerate(arguments)))


def substituted(values: Values, arguments: Arguments, depth: int = 0) -> Values:
    """With type parameters replaced. A function or an object keeps the arguments, for the types inside it."""
    if not arguments:
        return values
    given = dict(arguments)
    results: list[Value] = []
    for value in values:
        if value.is_declared and (replaced := given.get(RECEIVER if value.sort == Sort.SELF else value.entity)):
            results += replaced
        elif depth >= _DEEPEST_ARGUMENT:
            results.append(value._replace(arguments=()))
        elif value.arguments:
            inner = tuple((key, substituted(each, arguments, depth + 1)) for key, each in value.arguments)
            results.append(value._replace(arguments=inner))
        elif value.is_declared and not value.name:
            results.append(value._replace(arguments=arguments if depth < 2 else ()))
        else:
            results.append(value)
    return tuple(results)


def element_of(container: Value, position: int) -> Values:
    return container.arguments[position][1] if container.arguments and not container.is_declared else ()
