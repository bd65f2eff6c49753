"""A file's definitions, imports and references, from its text and language alone."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from pgrecall.code.languages import DATA_LANGUAGES
from pgrecall.code.symbols import Structure

from .assemble import VALUES, Findings, FoundDefinition, assemble
from .components import HOSTS, as_code, with_component
from .headings import DOCUMENTS, read_sections
from .patterns import read_patterns
from .syntax import Span, blank, comments_and_strings
from .trees import GRAMMARS, read_tree

DEEPEST_BRACKETS = 2_000
"""A grammar's queries take time with the square of the depth."""
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])"))
_DEPTH_STEPS = bytes.maketrans(b"([{}])", b"\x01\x01\x01\xff\xff\xff")
_MAGIC = re.compile(rb"^[ \t]*+[%!][%a-zA-Z].*", re.MULTILINE)
_BRACE_AFTER_CODE = re.compile(rb"(?<=[^\s{]) *+\}")
_JSX = re.compile(rb"</[\w.]*+>|/>")
_CPP = re.compile(
    rb"^[ \t]*+(?:namespace\b[\w: ]*+\s*+\{|template ?<|class \w|using \w|(?:public|private):)|\w::\w", re.MULTILINE
)
_OBJC = re.compile(rb"^[ \t]*+@(?:interface|protocol)\b", re.MULTILINE)
_SIBLINGS = {"typescript": ((_JSX, "tsx"),), "c": ((_OBJC, "objc"), (_CPP, "cpp"))}


def extract(text: str, language: str, component: str = "", *, use_grammar: bool = True) -> Structure:
    """Read `text`, whose lines end in `\\n`. `component` is the name that the file itself defines, if any.

    A grammar can hang or crash: call this in a process that can be killed, and then retry without `use_grammar`.
    """
    if language in DATA_LANGUAGES:
        return Structure()
    if language in DOCUMENTS:
        return read_sections(text, language)
    source, language, grammar = prepared(text, language, component)
    if use_grammar and grammar:
        found = read_tree(source, grammar)
        if found.errors:
            by_pattern = read_patterns(source, language)
            _repair(found, by_pattern.definitions)
            found.references += _lost_references(found, by_pattern.references)
    else:
        found = read_patterns(source, language)
    structure = assemble(source, found)
    return with_component(structure, component, text) if component else structure


def prepared(text: str, language: str, component: str = "") -> tuple[bytes, str, str | None]:
    """The code in a file, on its own lines; the language of that; and the grammar that can read it, if any."""
    if language in HOSTS:
        text, language = as_code(text, language, component), HOSTS[language]
    source = text.encode(errors="replace")
    if language == "notebook":
        source, language = blank(source, [magic.span() for magic in _MAGIC.finditer(source)]), "python"
    if language == "kotlin":
        source = _with_members_ended(source)
    has_grammar = language in GRAMMARS and not _nests_too_deep(source)
    return source, language, _grammar(source, language) if has_grammar else None


def _with_members_ended(source: bytes) -> bytes:
    """Kotlin's grammar fails on `object A { val b = 1 }`. A carriage return ends the member, and adds no line."""
    comments, strings = comments_and_strings(source, "kotlin")
    code = blank(source, comments + strings)
    return _BRACE_AFTER_CODE.sub(lambda brace: b"\r}" if code[brace.end() - 1] == ord("}") else brace[0], source)


def _nests_too_deep(source: bytes) -> bool:
    steps = memoryview(source.translate(_DEPTH_STEPS, _NOT_BRACKETS)).cast("b")
    return len(steps) > DEEPEST_BRACKETS and max(accumulate(steps)) > DEEPEST_BRACKETS


def _repair(found: Findings, by_pattern: list[FoundDefinition]) -> None:
    """Around parse errors, add the definitions that the grammar lost, and extend those that it cut short."""
    known = {definition.name[0]: definition for definition in found.definitions if definition.name}
    error_ends = [end for _, end in found.errors]
    for definition in by_pattern:
        index = bisect_left(error_ends, definition.start)
        damaged = index < len(error_ends) and found.errors[index][0] < definition.end
        if damaged and definition.name and definition.kind not in VALUES:
            if parsed := known.get(definition.name[0]):
                parsed.end = max(parsed.end, definition.end)
            else:
                found.definitions.append(definition)


def _lost_references(found: Findings, by_pattern: list[Span]) -> list[Span]:
    """Inside a parse error, the grammar may have made no names at all."""
    starts, known = [start for start, _ in found.errors], set(found.references)
    known.update(definition.name for definition in found.definitions if definition.name)
    damaged = (
        each for each in by_pattern if (at := bisect_right(starts, each[0])) and each[0] < found.errors[at - 1][1]
    )
    return [each for each in damaged if each not in known]


def _grammar(source: bytes, language: str) -> str:
    """`typescript` covers TSX, and `c` the headers of C++ and Objective-C, which its own grammar can't read."""
    for sign, grammar in _SIBLINGS.get(language, ()):
        if sign.search(source):
            comments, strings = comments_and_strings(source, language)
            if sign.search(blank(source, comments + strings)):
                return grammar
    return language
