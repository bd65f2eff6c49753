"""Hides macros and conditional compilation from the grammars that stumble on them. Offsets never change."""

import re

from .syntax import Span, blank, comments_and_strings

_DIRECTIVE = re.compile(rb"^[ \t]*+#[ \t]*+(\w++)(?:\\\n|.)*+", re.MULTILINE)
_MACRO = rb"(?:[A-Z][A-Z0-9]*+_[A-Z0-9_]++|[A-Z]{3,}(?:API|EXPORT|CALL)|__[a-zA-Z_]++)\b"
_ARGUMENTS = rb"(?:\((?:[^()]|\((?:[^()]|\([^()]{0,200}+\)){0,200}+\)){0,200}+\))?+"
_CALL = _MACRO + _ARGUMENTS
_ANNOTATIONS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # NAMESPACE_BEGIN, on a line of its own
        rb"^[ \t]*+(%s)[ \t]*+$(?!\s{0,80}+[{}),|])" % _CALL,
        # class API_EXPORT Name
        rb"\b(?:class|struct)((?:\s++%s){1,4})(?=\s++(?!final\b)\w++\s*+(?:[:{]|final\b))" % _CALL,
        # API_EXPORT int name(
        rb"(?:^[ \t]*+|\b(?:static|inline|extern|explicit|constexpr) )((?:%s\s++){1,4})"
        rb"(?=[\w:]++(?:[ \t*&]++[A-Za-z_]|<))" % _CALL,
        # int API_CALL name(
        rb"^(?:(?:static|extern|const|unsigned) ){0,3}+\w++[ *]++(%s)(?= ++\w++\()" % _MACRO,
        # T* lib_nonnull name
        rb"\* ([a-z]++_[a-z_]++)(?=\s++(?!(?:and|or)\b)[A-Za-z_])",
        # void name() LOCKS_EXCLUDED(mutex);
        rb"(?:\)|\b(?:const|noexcept|override))((?:\s++%s){1,4})(?=\s*+[{:])" % _CALL,
        rb"(?:\)|\b(?:const|noexcept|override)|[a-z]_)((?:\s++%s){1,4})(?=\s*+;)" % _CALL,
        # int name GUARDED_BY(mutex) = 0;
        rb"[\w>*] [a-z]\w*+(\s++%s\([\w.>-]++\))(?=\s*+[;=])" % _MACRO,
    )
)
_OBJC_ENUM = re.compile(rb"typedef\s++(?:NS|CF)_\w*(?:ENUM|OPTIONS)\s*+\([^(),]{0,80}+,\s*+(\w++)\s*+\)")
# These take only expressions, so without the `!` they read as calls.
_RUST_CALLS = re.compile(
    rb"\b((?:debug_)?assert(?:_eq|_ne)?|format|e?print(?:ln)?|write(?:ln)?|panic|dbg|ready)!(?=\()"
)
_RUST_ITEMS = re.compile(
    rb"^(?=[^\n{]{6})[ \t]*+[\w:]++![ \t]*+(?=\{(?:\s*+(?://.*+|#!?\[[^\]]{0,400}+\])){0,200}+\s*+"
    rb"(?:pub|fn|async|unsafe|impl|struct|enum|trait|type|mod|use|const|static|macro_rules|\w++! \{)(?!\w))",
    re.MULTILINE,
)


def without_conditionals(source: bytes) -> bytes:
    return blank(source, _conditionals(_code(source))) if b"#if" in source else source


def without_c_macros(source: bytes) -> bytes:
    code = _code(source)
    hidden = _conditionals(code)
    code = blank(code, [directive.span() for directive in _DIRECTIVE.finditer(code)])
    hidden += [match.span(1) for pattern in _ANNOTATIONS for match in pattern.finditer(code)]
    return blank(source, hidden)


def without_objc_macros(source: bytes) -> bytes:
    def as_enum(macro: re.Match[bytes]) -> bytes:
        start, end = (edge - macro.start() for edge in macro.span(1))
        return b"enum" + blank(macro[0], [(0, start), (end, len(macro[0]))])[4:]

    return without_c_macros(_OBJC_ENUM.sub(as_enum, source))


def open_rust_macros(source: bytes) -> bytes:
    """A macro's arguments are bare tokens to the grammar; an `extern` block holds items and adds no name."""
    return _RUST_ITEMS.sub(lambda call: b"extern".ljust(len(call[0])), _RUST_CALLS.sub(rb"\1 ", source))


def _code(source: bytes) -> bytes:
    comments, strings = comments_and_strings(source, "c")
    return blank(source, comments + strings)


def _conditionals(code: bytes) -> list[Span]:
    """The `#if` lines, so that all branches are read in a row, and each later branch that would unbalance brackets."""
    hidden = []
    open_branches: list[tuple[int, int] | None] = []
    depth = position = 0
    for directive in _DIRECTIVE.finditer(code):
        word = directive[1]
        if not word.startswith((b"if", b"el", b"endif")):
            continue
        between = code[position : directive.start()]
        depth += between.count(b"{") + between.count(b"(") - between.count(b"}") - between.count(b")")
        position = directive.end()
        hidden.append(directive.span())
        if word.startswith(b"if"):
            open_branches.append(None)
        elif open_branches:
            branch = open_branches.pop()
            if branch and branch[1] != depth and len(open_branches) < 32:
                hidden.append((branch[0], directive.start()))
                depth = branch[1]
            if word != b"endif":
                open_branches.append((position, depth))
    return hidden
