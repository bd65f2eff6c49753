"""Reads a file with its grammar, in one pass of one query.

The queries share these captures. A name, owner or doc belongs to the innermost @definition around it.

    @definition       a definition's whole extent
    @class, @type...  its name, captured as its kind; where several match, the first in KINDS wins
    @declarator       in C and C++, what holds the name and decides the kind
    @suite, @test     the title of a group of tests, or of one
    @bindings         a destructuring pattern, each of whose names is a constant
    @signature        a definition without its body, such as an overload
    @sigil            a name whose `$`, `:` or `global:` is no part of it
    @alias            a name that only stands for an import, and so defines nothing
    @owner            what it is attached to; a definition with no name lends this to its contents
    @doc              its docstring
    @import           an imported module; with @import.from, the module that the names after it come from
    @reference        a used name
    @comment          left out of digests
    @literal          kept byte for byte in digests
    @block            something whose end digests must note, because layout or a comma decides it
    @optional         its first and last characters, such as redundant brackets, are left out of digests
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module, resources

from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree

from pgrecall.code.symbols import TITLE_KINDS

from .assemble import Findings, FoundDefinition, decode
from .macros import open_rust_macros, without_c_macros, without_conditionals, without_objc_macros
from .syntax import Span

KINDS = (
    *("interface", "struct", "enum", "trait", "class", "type", "module"),
    *("macro", "method", "function", "constant", "variable", "suite", "test"),
)

_TYPE_ARGUMENTS = re.compile(r"[<\[][^<>\[\]]*+[>\]]")
_QUALIFIER = re.compile(rb"(?:[\w$]++(?:<[^()]{0,200}?>)?\s*+(?:::|[.:]))++")
_SIGIL = re.compile(rb"[$@:]*+(?:\w++:)?")
_FILE_OR_CLASS = frozenset(
    {
        "translation_unit",
        "declaration_list",
        "field_declaration_list",
        "template_declaration",
        "linkage_specification",
        "ERROR",
    }
)
_MACRO_HEAD = re.compile(rb"[A-Z][A-Z_]++\(\w++,\s*+(\w++)\)")
# `export const` and the like stand outside the node that they introduce.
_KEYWORDS_BEFORE = re.compile(rb"(?:\b(?:export|default|declare|const|let|var|local|type|readonly|private) )++\Z")
_NOT_OWNERS = frozenset({"prototype", "exports", "module", "this", "self", "mut", "dyn", "const"})


@dataclass(frozen=True)
class Grammar:
    package: str
    queries: tuple[str, ...]
    entry: str = "language"
    prepare: Callable[[bytes], bytes] | None = None
    """Hides what the grammar can't parse, keeping every offset."""


GRAMMARS = {
    **{
        name: Grammar(name, (name,))
        for name in ("python", "go", "java", "ruby", "bash", "kotlin", "swift", "scala", "lua", "powershell")
    },
    "javascript": Grammar("javascript", ("ecmascript", "javascript", "jsx")),
    "typescript": Grammar("typescript", ("ecmascript", "typescript"), "language_typescript"),
    "tsx": Grammar("typescript", ("ecmascript", "typescript", "jsx"), "language_tsx"),
    "rust": Grammar("rust", ("rust",), prepare=open_rust_macros),
    "c": Grammar("c", ("c",), prepare=without_c_macros),
    "cpp": Grammar("cpp", ("c", "cpp"), prepare=without_c_macros),
    "objc": Grammar("objc", ("c", "objc"), prepare=without_objc_macros),
    "terraform": Grammar("hcl", ("hcl",)),
    "csharp": Grammar("c_sharp", ("csharp",), prepare=without_conditionals),
    "php": Grammar("php", ("php",), "language_php"),
}


def parse_tree(source: bytes, grammar: str) -> Tree:
    prepare = GRAMMARS[grammar].prepare
    return Parser(language_of(grammar)).parse(prepare(source) if prepare else source)


def read_tree(source: bytes, grammar: str) -> Findings:
    tree = parse_tree(source, grammar)
    nodes = QueryCursor(load(grammar)[1]).captures(tree.root_node)

    bare = {node.byte_range: without_sigil(source, node) for node in nodes.get("sigil", ())}

    def spans(capture: str) -> list[Span]:
        found = [node.byte_range for node in nodes.get(capture, ())]
        return [bare.get(span, span) for span in found] if bare else found

    labels = {span: label for label in reversed(("alias", *KINDS, "owner", "doc")) for span in spans(label)}
    labels.update(declared for node in nodes.get("declarator", ()) if (declared := _declared(node)))
    labels.update((name, "constant") for node in nodes.get("bindings", ()) for name in _bound_names(node))
    definitions, signature_ends = (
        _definitions(source, spans("definition"), labels),
        {end for _, end in spans("signature")},
    )
    for definition in definitions:
        definition.is_signature = definition.end in signature_ends
    return Findings(
        definitions=definitions,
        imports=list(_imports(source, nodes)),
        references=spans("reference"),
        comments=sorted({*spans("comment"), *spans("doc")}),
        literals=spans("literal"),
        block_ends=[node.end_byte for node in nodes.get("block", ())],
        optional=[(start, end) for start, end in spans("optional") if start < end],
        has_optional_semicolons="ecmascript" in GRAMMARS[grammar].queries,
        errors=_errors(tree.root_node),
    )


def without_sigil(source: bytes, node: Node) -> Span:
    sigil = _SIGIL.match(source, node.start_byte, node.end_byte - 1)
    return sigil.end() if sigil else node.start_byte, node.end_byte


def _errors(root: Node) -> list[Span]:
    errors, pending = [], [root] if root.has_error else []
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            errors.append(node.byte_range)
        else:
            pending += [child for child in node.children if child.has_error]
    return sorted(errors)


def _bound_names(pattern: Node) -> Iterator[Span]:
    """Neither the keys that it picks nor its defaults."""
    pending = [pattern]
    while pending:
        node = pending.pop()
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield node.byte_range
        elif inner := node.child_by_field_name("value") or node.child_by_field_name("left"):
            pending.append(inner)
        else:
            pending += node.named_children


def _declared(node: Node) -> tuple[Span, str] | None:
    """The name in a C declarator, and its kind: the wrapper nearest the name tells `*f()` from `(*f)()`."""
    statement = node.parent
    if statement is None:
        return None
    kind = "variable"
    # `TEST(Suite, Name) {...}` is a macro that defines Name.
    if statement.type == "function_definition" and (test := _MACRO_HEAD.fullmatch((node.text or b"")[:400])):
        return (node.start_byte + test.start(1), node.start_byte + test.end(1)), "function"
    while node.type.endswith("_declarator") and node.named_child_count:
        if node.type != "parenthesized_declarator":
            kind = "function" if node.type == "function_declarator" else "variable"
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    if statement.type == "type_definition":
        kind = "type"
    elif statement.type == "function_definition" and kind != "function":
        return None
    is_local = statement.type == "declaration" and (statement.parent or statement).type not in _FILE_OR_CLASS
    last = node
    while last.type.startswith(("qualified_", "template_")) and (inner := last.child_by_field_name("name")):
        last = inner
    return None if is_local else ((node.start_byte, last.end_byte), kind)


def _definitions(source: bytes, extents: list[Span], labels: dict[Span, str]) -> list[FoundDefinition]:
    events = [(start, -end, "") for start, end in set(extents)]
    events += [(start, -end, label) for (start, end), label in labels.items()]
    definitions: list[FoundDefinition] = []
    enclosing: list[FoundDefinition] = []
    for start, negated_end, label in sorted(events):
        end = -negated_end
        while enclosing and enclosing[-1].end < end:
            enclosing.pop()
        if not label:
            before = source[start - 2 : start]
            if before[:1].isalpha() and (keywords := _KEYWORDS_BEFORE.search(source, max(start - 40, 0), start)):
                start = keywords.start()
            enclosing.append(FoundDefinition(start, end))
            definitions.append(enclosing[-1])
        elif not enclosing or label == "alias":
            continue
        elif label == "doc":
            enclosing[-1].doc = (start, end)
        elif label == "owner":
            enclosing[-1].owner = _owner(source[start:end])
        else:
            definition = enclosing[-1]
            if definition.name:
                definition = FoundDefinition(definition.start, definition.end)
                definitions.append(definition)
            if label not in TITLE_KINDS and (qualifier := _QUALIFIER.match(source, start, end - 1)):
                definition.owner, start = _owner(qualifier[0]), qualifier.end()
            definition.name, definition.kind = (start, end), label
    return _with_wrappers([each for each in definitions if each.name or each.owner], definitions)


def _with_wrappers(named: list[FoundDefinition], definitions: list[FoundDefinition]) -> list[FoundDefinition]:
    """A nameless extent that ends with a definition holds its decorators or template header."""
    wrappers = {each.end: each for each in definitions if not each.name and not each.owner}
    for definition in named:
        wrapper = wrappers.get(definition.end)
        if wrapper and wrapper.start < definition.start:
            definition.start = wrappers.pop(definition.end).start
    return named


def _owner(spelling: bytes) -> str:
    """`&'a mut Queue<T>` and `Queue.prototype` are both `Queue`."""
    text = decode(spelling[:400])
    for _ in range(4):
        text = _TYPE_ARGUMENTS.sub("", text) if text[:1] != "[" else text[1:]
    return ".".join(word for word in re.findall(r"(?<!['\w])[\w$]++", text) if word not in _NOT_OWNERS)


def _imports(source: bytes, nodes: dict[str, list[Node]]) -> Iterator[str]:
    def spelling(node: Node) -> str:
        return "".join(decode(source[node.start_byte : node.end_byte][:1000]).split()).strip("\"'`<>")

    prefix, prefix_end = "", 0
    modules = set(nodes.get("import.from", ()))
    for node in sorted({*nodes.get("import", ()), *modules}, key=lambda each: each.start_byte):
        if node in modules:
            prefix, prefix_end = spelling(node), (node.parent or node).end_byte
        elif node.start_byte < prefix_end:
            name = spelling(node)
            separator = "" if prefix.endswith(".") else "."
            yield prefix if name == "*" else prefix + separator + name
        else:
            yield from _expand(decode(source[node.start_byte : node.end_byte][:4000]))


def _expand(spelling: str) -> Iterator[str]:
    """`a::{b, c::{self, d as e}}` gives `a::b`, `a::c` and `a::c::d`."""
    if spelling[:1] in "\"'`<":
        yield spelling.strip("\"'`<>")
        return
    spelling = re.sub(
        r"//.*|^(?:import|use)\s++(?:(?:static|function|const)\s)?|(?: as |=>)\s*+\w++|[\s;]", "", spelling
    )
    prefixes = [""]
    for name, mark in re.findall(r"([^{},]*+)([{},]|\Z)", spelling):
        if mark == "{":
            prefixes.append(prefixes[-1] + name)
            continue
        if name:
            yield re.sub(r"(?:::|\.)(?:self|\*|_)$", "", prefixes[-1] + name)
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()


@cache
def language_of(name: str) -> Language:
    grammar = GRAMMARS[name]
    return Language(getattr(import_module(f"tree_sitter_{grammar.package}"), grammar.entry)())


@cache
def load(name: str) -> tuple[Language, Query]:
    grammar, language = GRAMMARS[name], language_of(name)
    folder = resources.files(__package__) / "queries"
    return language, Query(language, "\n".join((folder / f"{each}.scm").read_text("utf-8") for each in grammar.queries))
