"""What is known of a file's structure. The indexer extracts it; search, summaries and the map read it."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    kind: str
    """function, method, macro, or one of TYPE_KINDS, VALUE_KINDS or TITLE_KINDS."""
    parent: str | None
    """The enclosing definitions, outermost first, joined by dots; for a Go method or a Rust impl, its type."""
    signature: str
    doc: str
    start_line: int
    """The line that holds the name. Lines count from 1, and ranges include both ends."""
    end_line: int
    digest: bytes
    """Eight bytes that change with the definition's code, but not with its layout or comments."""

    @property
    def qualified_name(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name


@dataclass(frozen=True, slots=True)
class Structure:
    symbols: tuple[Symbol, ...] = ()
    """In file order."""
    imports: tuple[str, ...] = ()
    """Modules or files as the source spells them, without quotes."""
    references: dict[str, list[int]] = field(default_factory=dict)
    """For each name that is called, instantiated, inherited from or used as a type, the lines that do so."""


TYPE_KINDS = ("class", "interface", "struct", "enum", "trait", "type", "module")
VALUE_KINDS = ("constant", "variable")
TITLE_KINDS = ("section", "suite", "test")
"""Their names are prose, which no code can refer to: a heading, and the titles of `describe` and `it`."""


@dataclass(frozen=True, slots=True)
class Definition:
    """A stored symbol, as replies show it."""

    name: str
    kind: str
    parent: str | None
    signature: str
    doc: str
    start_line: int
    end_line: int

    @property
    def qualified_name(self) -> str:
        return shown_name(self.name, self.kind, self.parent)


def shown_name(name: str, kind: str, parent: str | None) -> str:
    """With its parent, unless it is a title, whose parents are whole titles too."""
    return f"{parent}.{name}" if parent and kind not in TITLE_KINDS else name
