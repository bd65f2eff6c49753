"""Reads a file without a grammar: patterns find the definitions, and indentation says where each one ends."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from pgrecall.code.symbols import TITLE_KINDS

from .assemble import CALLABLE, VALUES, Findings, FoundDefinition, decode
from .dialects import DIALECTS, KEYWORDS, NOT_NAMES, LanguagePatterns
from .syntax import Span, blank, comments_and_strings

# FoundDefinition patterns see no more of a line than this, which bounds their backtracking.
_MAX_LINE = 240
_LINE = re.compile(rb"^([ \t]*+)(\S.*)", re.MULTILINE)
# Bytes patterns know only ASCII letters; names are read back from the source.
_ASCII = bytes(byte if byte < 128 else ord("x") for byte in range(256))
# Zig's generic types are functions that return one.
_RETURNED_TYPE = re.compile(rb"return (?:\w++ )?(?:struct|union|enum)\b")
_HOLD_ONLY_LOCALS = CALLABLE | VALUES | {"type", *TITLE_KINDS}


@dataclass(slots=True)
class _Indented:
    """A line, with the lines that are indented under it."""

    indent: int
    definition: FoundDefinition | None
    holds_definitions: bool
    """False inside a function body, a call or a literal, where a name is local."""


def read_patterns(source: bytes, language: str) -> Findings:
    dialect = DIALECTS.get(language, LanguagePatterns())
    comments, strings = comments_and_strings(source, language)
    uncommented = blank(source, comments)
    code = blank(uncommented, strings).translate(_ASCII)
    definitions = list(_definitions(uncommented.translate(_ASCII), code, dialect))
    # Taken before joining, since a later clause's name is no reference either.
    own_names = {definition.name for definition in definitions}
    if dialect.clauses:
        definitions = _join_clauses(source, definitions)
    if dialect.docstring:
        _attach_docstrings(source, code, definitions, sorted(comments + strings), dialect)
        comments = sorted({*comments, *(definition.doc for definition in definitions if definition.doc)})
    used = (match.span(match.lastgroup or 0) for match in re.finditer(dialect.references.encode(), code))
    references = [span for span in used if not _is_keyword(code, span) and span not in own_names]
    # Leaving out the quotes lets a digest ignore their style.
    literals = [(start + 1, end - 1) for start, end in strings]
    return Findings(definitions, list(_imports(uncommented, code, dialect)), references, comments, literals)


def _is_keyword(code: bytes, word: Span) -> bool:
    start, end = word
    return code[start:end].decode() in NOT_NAMES and code[start - 1 : start] != b"."


def _definitions(text: bytes, code: bytes, dialect: LanguagePatterns) -> Iterator[FoundDefinition]:
    """Each definition's end is filled in when its block closes, so exhaust this before using any."""
    rules = [(kind, re.compile(pattern.encode())) for kind, pattern in dialect.definitions]
    continuation, containers = re.compile(dialect.continuation.encode()), re.compile(dialect.containers.encode())
    blocks: list[_Indented] = []
    end = 0

    def close(indent: int) -> None:
        while blocks and blocks[-1].indent >= indent:
            if definition := blocks.pop().definition:
                definition.end = end

    for line in _LINE.finditer(text):
        indent, start = len(line[1]), line.start(2)
        limit = min(line.end(), start + _MAX_LINE)
        in_string = code[start] != text[start]
        # A preprocessor line at the margin doesn't end the block that it interrupts.
        if not in_string and not (text[start] == ord("#") and indent == 0 and blocks and blocks[-1].indent):
            close(indent + 1)
            if not (blocks and blocks[-1].indent == indent and continuation.match(code, start, limit)):
                close(indent)
                at_top = not blocks or blocks[-1].holds_definitions
                definition = _match(rules, text, start, limit)
                if definition and not at_top and not _stands_anywhere(definition, text):
                    definition = None
                if definition:
                    yield definition
                    holds = definition.kind not in _HOLD_ONLY_LOCALS
                else:
                    holds = bool((containers if at_top else _RETURNED_TYPE).match(code, start, limit))
                blocks.append(_Indented(indent, definition, holds))
        end = line.end()
    close(0)


def _match(rules: list[tuple[str, re.Pattern[bytes]]], text: bytes, start: int, limit: int) -> FoundDefinition | None:
    for kind, rule in rules:
        if match := rule.match(text, start, limit):
            groups = {key: value.decode() for key, value in match.groupdict(b"").items()}
            keyword = groups.get("keyword", "").lower()
            name = match.span("name") if "name" in groups else None
            if name and not keyword and _is_keyword(text, name):
                return None
            return FoundDefinition(start, limit, name, KEYWORDS.get(keyword, kind), groups.get("owner", ""))
    return None


def _stands_anywhere(definition: FoundDefinition, text: bytes) -> bool:
    """A keyword makes a nested function or class certain; a bare pattern there is more likely a statement."""
    words = text[definition.start : definition.name[0]].decode().split() if definition.name else []
    return definition.kind in TITLE_KINDS or (
        bool(words)
        and definition.kind not in VALUES
        and KEYWORDS.get(words[-1]) == definition.kind
        and words[-1] != "object"
    )


def _join_clauses(source: bytes, definitions: list[FoundDefinition]) -> list[FoundDefinition]:
    joined: list[FoundDefinition] = []
    previous = None
    for definition in definitions:
        key = (definition.kind, source[slice(*definition.name)]) if definition.name else None
        if key and key == previous and definition.kind in CALLABLE and joined[-1].end <= definition.start:
            between = source[joined[-1].end : definition.start]
            if b"@doc" not in between and not re.search(rb"^[ \t]*+end\b", between, re.MULTILINE):
                joined[-1].end = definition.end
                continue
        joined.append(definition)
        previous = key
    return joined


def _attach_docstrings(
    source: bytes, code: bytes, definitions: list[FoundDefinition], tokens: list[Span], dialect: LanguagePatterns
) -> None:
    opener = re.compile(rb"\s*+" + dialect.docstring.encode())
    for definition in definitions:
        line_end = source.find(b"\n", definition.start)
        index = bisect_left(tokens, (line_end, 0))
        if index < len(tokens) and 0 <= line_end <= tokens[index][0] < line_end + _MAX_LINE:
            start, end = tokens[index]
            opens_body = not code[line_end:start].strip() and definition.kind not in VALUES
            if opens_body and opener.match(source, start):
                definition.doc = (start, end)


def _imports(text: bytes, code: bytes, dialect: LanguagePatterns) -> Iterator[str]:
    matches = (
        match
        for pattern in reversed(dialect.imports)
        for match in re.finditer(rb"^[ \t]*+()" + pattern.encode(), text, re.MULTILINE)
    )
    by_line = {match.start(): match for match in matches if code[match.end(1)] == text[match.end(1)]}
    for _, match in sorted(by_line.items()):
        module = decode(match["module"])
        names = [name.split()[0] for name in decode(match.groupdict(b"").get("names", b"")).split(",") if name.strip()]
        yield from [f"{module}{'' if module.endswith('.') else '.'}{name}" for name in names] or [module]
