"""Builds the records from byte offsets, so that grammars and patterns agree on parents, docs and digests."""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pgrecall.code.symbols import TITLE_KINDS, VALUE_KINDS, Structure, Symbol

from .digest import digests
from .prose import ANNOTATION, doc_above, first_paragraph, one_line
from .syntax import Span, blank

MAX_NAME = 200
# Each definition hashes and names all that encloses it, which would be quadratic without a limit.
MAX_DEPTH = 32

CALLABLE = frozenset({"function", "method", "macro"})
VALUES = frozenset(VALUE_KINDS)
_BODILESS = VALUES | {"type"}
MAX_SIGNATURE = 200
_ANNOTATIONS = re.compile(rb"(?:\s*+(?:@(?!interface)[\w.:]++(?:\((?:[^()]|\([^()]*+\))*+\))?|#?\[.*\])[ \t]*+\n)++")
# A bracketed group, nested up to five deep.
_GROUP = rb"[(\[](?:[^()\[\]]++|" * 4 + rb"[(\[][^()\[\]]*+[)\]]?" + rb")*+[)\]]?" * 4
# Up to a brace or a line end outside brackets. Haskell carries a type on with `::` and arrows.
_UP_TO_BODY = re.compile(rb"(?:[^(\[{\n]++|%s|\n(?=[ \t]++(?:::|->|=>) ))*+" % _GROUP)
_WHOLE_LINE = re.compile(rb".*")


@dataclass(slots=True)
class FoundDefinition:
    start: int
    end: int
    name: Span | None = None
    """None for a block that only lends its `owner` to what it holds, such as a Rust impl."""
    kind: str = ""
    owner: str = ""
    """What the name is attached to, where that isn't the enclosing definition: `Server` in `Server::start`."""
    doc: Span | None = None
    """Where the doc is, unless it is the comment above."""
    is_signature: bool = False
    """An overload or a prototype, which counts only where the file has no implementation."""


class _Placed(NamedTuple):
    name_at: int
    definition: FoundDefinition
    name: str
    kind: str
    parent: str
    signatures: tuple[FoundDefinition, ...] = ()


@dataclass(slots=True)
class Findings:
    """What a reader found, as byte offsets into the source."""

    definitions: list[FoundDefinition] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    references: list[Span] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    """In file order."""
    literals: list[Span] = field(default_factory=list)
    block_ends: list[int] = field(default_factory=list)
    optional: list[Span] = field(default_factory=list)
    has_optional_semicolons: bool = False
    errors: list[Span] = field(default_factory=list)
    """What the grammar could not parse."""


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def assemble(source: bytes, found: Findings) -> Structure:
    line_starts = [0, *(np.flatnonzero(np.frombuffer(source, np.uint8) == ord("\n")) + 1).tolist()]
    references: dict[bytes, list[int]] = defaultdict(list)
    own_names = [definition.name for definition in found.definitions if definition.kind not in TITLE_KINDS]
    for start, end in set(found.references).difference(own_names):
        if 0 < end - start <= MAX_NAME:
            references[source[start:end]].append(bisect_right(line_starts, start))
    return Structure(
        _symbols(source, found, line_starts),
        tuple(dict.fromkeys(name for name in found.imports if 0 < len(name) <= 2 * MAX_NAME)),
        {decode(name): sorted(set(references[name])) for name in sorted(references)},
    )


def _symbols(source: bytes, found: Findings, line_starts: list[int]) -> tuple[Symbol, ...]:
    placed = _implementations(_place(source, found.definitions))
    if not placed:
        return ()
    code = blank(source, found.comments)
    spans = [(_first_overload(code, each), each.definition.end) for each in placed]
    layout = found.block_ends, found.optional, found.has_optional_semicolons
    hashes = digests(code, spans, found.comments, found.literals, *layout)
    symbols = []
    previous_name = 0
    for (name_at, definition, name, kind, parent, signatures), digest in zip(placed, hashes, strict=True):
        start, end = definition.start, definition.end
        doc = definition.doc or doc_above(source, found.comments, start, previous_name)
        for declared in signatures:
            doc = doc or declared.doc or doc_above(source, found.comments, declared.start, 0)
        previous_name = name_at
        # Some grammars end a node after the blank lines and comments that follow it.
        if code[end - 1] <= ord(" "):
            # A docstring is blanked like a comment, but may be the whole body.
            end = max(start + len(code[start:end].rstrip()), min(definition.doc[1], end) if definition.doc else 0)
        line = bisect_right(line_starts, name_at)
        head = signature(code, start, line_starts[line - 1], name_at, end, has_body=kind not in _BODILESS)
        symbols.append(
            Symbol(
                name,
                kind,
                parent or None,
                name if kind in TITLE_KINDS else head,
                first_paragraph(source, doc) if doc else "",
                line,
                bisect_right(line_starts, end - 1, line),
                digest,
            )
        )
    return tuple(symbols)


def _place(source: bytes, definitions: list[FoundDefinition]) -> list[_Placed]:
    """Give each definition its name's offset, name, final kind and parent, and drop the locals."""
    placed = []
    # Titles have only titles as parents, and code only code.
    enclosing: list[tuple[int, int, str, str, str]] = [(-1, len(source) + 1, "module", "", "")]
    for definition in sorted(definitions, key=lambda each: (each.start, -each.end)):
        start, end, kind = definition.start, definition.end, definition.kind
        outer_start, outer_end, outer, parent, titles = enclosing[-1]
        # Siblings such as `a, b = 1, 2` share one span.
        while outer_end <= start or (outer_start == start and outer_end == end):
            enclosing.pop()
            outer_start, outer_end, outer, parent, titles = enclosing[-1]
        if len(enclosing) > MAX_DEPTH or (outer in CALLABLE and kind in _BODILESS):
            continue
        if kind in TITLE_KINDS and definition.name:
            if title := _title(source[slice(*definition.name)]):
                placed.append(_Placed(definition.name[0], definition, title, kind, titles))
                inside = kind if kind == "test" else outer
                enclosing.append((start, end, inside, parent, f"{titles}.{title}" if titles else title))
            continue
        if outer == "test":
            continue
        if owner := definition.owner[:MAX_NAME]:
            parent = f"{parent}.{owner}" if parent and outer not in CALLABLE else owner
        if definition.name is None:
            enclosing.append((start, end, kind, parent, titles))
            continue
        name_at, name_end = definition.name
        name = source[name_at:name_end].strip(b"`\"'").removeprefix(b":").decode(errors="replace")
        if not 0 < len(name) <= MAX_NAME or name == "_" or "\n" in name:
            continue
        if kind in VALUES and outer in VALUES and end == outer_end:
            parent = parent.rpartition(".")[0]  # `a = b = 1` nests in the tree, but defines siblings
        if kind == "function" and (owner or (outer != "module" and outer not in CALLABLE)):
            kind = "method"
        elif kind == "variable" and name.isupper():
            kind = "constant"
        placed.append(_Placed(name_at, definition, name, kind, parent))
        enclosing.append((start, end, kind, f"{parent}.{name}" if parent else name, titles))
    return sorted(placed, key=itemgetter(0))


def _title(spelling: bytes) -> str:
    text = decode(spelling[: 4 * MAX_NAME])
    if text[:1] in "\"'`":
        text = re.sub(r"\\([\"'`])", r"\1", text[1:].removesuffix(text[0]))
    return one_line(text, MAX_NAME)


def _implementations(placed: list[_Placed]) -> list[_Placed]:
    """Fold each signature into the next implementation of its name, if there is one."""
    kept: list[_Placed] = []
    following: dict[tuple[str, str], int] = {}
    for each in reversed(placed):
        key = each.parent, each.name
        if each.definition.is_signature and each.kind in CALLABLE and key in following:
            later = kept[following[key]]
            kept[following[key]] = later._replace(signatures=(each.definition, *later.signatures[:MAX_DEPTH]))
            continue
        if each.kind in ("function", "method") and not each.definition.is_signature:
            following[key] = len(kept)
        kept.append(each)
    return kept[::-1]


def _first_overload(code: bytes, placed: _Placed) -> int:
    """The signatures that stand right above an implementation are part of it, so a change to one changes its digest."""
    start = placed.definition.start
    for above in reversed(placed.signatures):
        if code[above.end : start].strip(b" \t\n;"):
            break
        start = above.start
    return start


def signature(code: bytes, start: int, line_start: int, name_at: int, end: int, *, has_body: bool) -> str:
    """From the first word after any annotations to the body; for a value, its first line. `code` has no comments."""
    prefix = b""
    if start < line_start:
        if code.startswith(b"}", line_start) and code.startswith(b"typedef", start):
            prefix, start = code[start : start + MAX_SIGNATURE].partition(b"{")[0] + b"{...", line_start
        elif name_at - start > MAX_SIGNATURE:
            start = line_start
        else:
            annotations = _ANNOTATIONS.match(code, start, line_start)
            start = annotations.end() if annotations else start
            start = line_start if ANNOTATION.match(code, start, line_start) else start
    if name_at - start > MAX_SIGNATURE:
        start = name_at
    head = (_UP_TO_BODY if has_body else _WHOLE_LINE).match(code, name_at, min(end, name_at + 4 * MAX_SIGNATURE))
    assert head
    text = (prefix + code[start : head.end()]).decode(errors="replace")
    if "\n" in text:
        text = " ".join(text.split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return one_line(text, MAX_SIGNATURE).removesuffix(" do").rstrip(" :;=\\")
