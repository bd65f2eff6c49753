"""What one file's text says about names: what it declares, what it uses, and how each use is spelt out.

Locals are settled when the file is read, so `c = Cloud(); c.save()` is kept as "the member `save` of what calling
`Cloud` gives". What `Cloud` means depends on other files, and is left to the resolver.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

FORMAT = 6
"""Raise it with any change to these records or to the queries. Facts are then read again, from the stored text."""


class Op(IntEnum):
    """An expression is a list: one of these, then its operands. Other expressions are given by their positions."""

    UNKNOWN = 0
    NAME = 1
    """A name that no local has; then the classes whose members it may mean, innermost first."""
    DECLARED = 2
    """Declarations of this file."""
    MEMBER = 3
    """An expression and a name."""
    CALL = 4
    """What is called, how many arguments it gets (-1 if they are spread), then those, where the language keeps them."""
    MODULE = 5
    """As an import spells it."""
    EITHER = 6
    APPLY = 7
    """A generic and its type arguments."""
    BUILTIN = 8
    """The name of a type of the language's own."""
    ELEMENT = 9
    """What looping over an expression gives."""
    INDEXED = 10
    ITEM = 11
    """A tuple and a position."""
    SELF = 12
    """A class's declaration."""
    SUPER = 13
    EXPECTED = 14
    """A function and a position: the type of that parameter."""
    FIXTURE = 15
    """A test's parameter, by name; then the classes around the test."""
    ENTERED = 16
    """What `with` binds."""
    ARITHMETIC = 17
    """Two operands."""
    GUESS = 18
    """A name of which nothing is known but its spelling, as where there is no grammar."""


class Kind(IntEnum):
    FUNCTION = 0
    CLASS = 1
    """Or an interface, a struct, an enum, a namespace or an object literal: whatever has members."""
    VARIABLE = 2
    """Or a field, or another name for a type."""
    ALIAS = 3
    """An import or a re-export. A use of it is a use of what it stands for."""
    TYPE_PARAMETER = 4
    EXTENSION = 5
    """Members that are declared apart from their type, which is its `value`."""
    TITLE = 6
    """A definition that no name refers to, such as a test's title."""


class UseKind(IntEnum):
    CALL = 0
    IMPORT = 1
    TYPE = 2
    LOAD = 3
    """Shown as `value` for a function or a class, and else as `read`."""
    WRITE = 4


EXPORTED, PROPERTY, CONSTRUCTOR, FIXTURE, VARIADIC, INTERFACE, ANONYMOUS = (1 << bit for bit in range(7))
ASSIGNED, APART, TRANSPARENT = (1 << bit for bit in range(7, 10))
"""Flags: a field that only an assignment declares; a method that may share a field's name; a name for other types."""
PARTIAL, PROTOTYPE, COMPONENT, NAMESPACE = (1 << bit for bit in range(10, 14))
"""One of several parts of a class or a namespace; a function with no body; the class that a file is; a mere holder."""
TEST = 1 << 14
"""It has a decorator or an attribute that makes it one."""
TOP, LOCAL = -1, -2
"""The holders that are no declaration."""
NEW = "<new>"
"""The member under which a class has its constructors."""
WHOLE_FILE, HEIRS, METHODS = "<component>", "<heirs>", "<methods>"
"""Likewise: of TOP, the class that the file is, and all that have supertypes; of a class, its functions."""
DEFAULT = "default"
_LONGEST_PATH = 32
LIST, TUPLE, YIELDED, NULL = "[]", "tuple", "yield", "null"


class Declaration(NamedTuple):
    name: str
    kind: int
    holder: int
    """The declaration whose member it is, or TOP or LOCAL."""
    line: int
    first_line: int
    """With its decorators."""
    end_line: int
    flags: int = 0
    symbol: int = -1
    """Its number among the file's stored symbols, if it is one."""
    label: str = ""
    """That symbol's name, with its parent's."""
    value: int = 0
    """A variable's type or value, what a function returns, what an alias stands for, or a type parameter's bound."""
    supertypes: tuple[int, ...] = ()
    type_parameters: tuple[int, ...] = ()
    parameters: tuple[int, ...] = ()
    required: int = 0


class Use(NamedTuple):
    name: str
    line: int
    kind: int
    expression: int


@dataclass(frozen=True)
class FileFacts:
    declarations: list[Declaration] = field(default_factory=list)
    expressions: list[Any] = field(default_factory=lambda: [[Op.UNKNOWN]])
    uses: dict[str, list[int]] = field(default_factory=dict)
    """For each name as it is written: a line, a kind and an expression, over and over."""
    stars: list[int] = field(default_factory=list)
    """The expressions all of whose members are imported."""
    renames: list[tuple[int, str]] = field(default_factory=list)
    """An expression, and the other name that an import or an export gives it."""
    package: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    """What a package.json, a tsconfig.json or a go.mod says about where modules are."""
    callers: list[tuple[int, int, int]] = field(default_factory=list)
    """Where several symbols begin on one line: that line, a use's expression, and the declaration that holds it."""

    def members(self) -> dict[tuple[int, str], list[int]]:
        """The declarations of each holder and name."""
        table: dict[tuple[int, str], list[int]] = {}
        for number, declared in enumerate(self.declarations):
            if declared.flags & COMPONENT:
                table.setdefault((TOP, WHOLE_FILE), []).append(number)
            if declared.supertypes and not declared.flags & (TRANSPARENT | ANONYMOUS):
                table.setdefault((TOP, HEIRS), []).append(number)
            if declared.kind == Kind.FUNCTION and declared.holder >= 0:
                table.setdefault((declared.holder, METHODS), []).append(number)
            if declared.flags & CONSTRUCTOR:
                table.setdefault((declared.holder, NEW), []).append(number)
                if not declared.flags & APART and declared.name == self.declarations[max(declared.holder, 0)].name:
                    continue  # or it would hide its class
            if declared.kind < Kind.TYPE_PARAMETER and not declared.flags & ANONYMOUS:
                name = method_key(declared.name) if declared.flags & APART else declared.name
                table.setdefault((declared.holder, name), []).append(number)
        return table

    def parts(self) -> dict[str, list[int]]:
        """By `whole_name`, the declarations that other files may add to, and their members."""
        table: dict[str, list[int]] = {}
        partial = {number for number, each in enumerate(self.declarations) if each.flags & PARTIAL}
        for number, each in enumerate(self.declarations if partial else ()):
            if (number in partial or each.holder in partial) and not each.flags & (ANONYMOUS | CONSTRUCTOR):
                table.setdefault(whole_name(self.package, self.declarations.__getitem__, number), []).append(number)
        return table


def whole_name(package: str, declaration: Callable[[int], Declaration], number: int) -> str:
    """It is the same in every part of a class."""
    names: list[str] = []
    while (declared := declaration(number)).holder >= 0 and len(names) < _LONGEST_PATH:
        names.append(declared.name)
        number = declared.holder
    return ".".join([package, declared.label or declared.name, *reversed(names)]).replace("::", ".")


def method_key(name: str) -> str:
    return name + "("


def extension_key(name: str) -> str:
    return name + "."


def package_key(name: str) -> str:
    return name + "/"


def alias_key(name: str) -> str:
    return name + "="


def part_key(path: str) -> str:
    return "+" + path


def top_key(name: str) -> str:
    return "/" + name
