"""How each language writes comments and strings, for the readers that have no parse tree.

Every pattern is linear: one that has begun either runs to its closer or to the end, or can't begin again inside itself.
"""

import re
from dataclasses import dataclass
from functools import cache

Span = tuple[int, int]


def _between(opener: str, closer: str) -> str:
    return rf"{opener}(?s:.*?)(?:{closer}|\Z)"


_SLASHES = ("//.*", _between(r"/\*", r"\*/"))
_HASH = r"(?<![^\s;,])#.*"
_DOUBLE = r'"(?:[^"\\\n]++|\\(?s:.))*+"?'
_SINGLE = r"(?<![\w\\])'(?:[^'\\\n]++|\\.)*+'"
_CHARACTER = r"(?<![\w'])'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_TRIPLE = (_between('"""', '"""'), _between("'''", "'''"))
_BACKTICK = _between("`", "`")


@dataclass(frozen=True)
class Syntax:
    comments: tuple[str, ...]
    strings: tuple[str, ...] = (*_TRIPLE, _DOUBLE, _SINGLE)


_ROWS = {
    "c cpp objc objective-c csharp java kotlin scala swift rust": Syntax(_SLASHES, (_TRIPLE[0], _DOUBLE, _CHARACTER)),
    "javascript typescript go": Syntax(_SLASHES, (_BACKTICK, _DOUBLE, _SINGLE)),
    "dart groovy protobuf solidity css scss less": Syntax(_SLASHES),
    "php": Syntax((*_SLASHES, r"#(?!\[).*")),
    "python notebook": Syntax(
        ("#.*", _between(r'^[ \t]*+[rRuU]?"""', '"""'), _between(r"^[ \t]*+[rRuU]?'''", "'''")),
        (*_TRIPLE, _DOUBLE, rf"[rbfu]{{0,2}}{_SINGLE}"),
    ),
    "ruby perl": Syntax((_HASH, _between(r"^=[a-z]", r"^=(?:cut|end)\b"))),
    "bash r make cmake dockerfile yaml toml": Syntax((_HASH,)),
    "powershell": Syntax((_between("<#", "#>"), _HASH)),
    "graphql": Syntax((_HASH, _TRIPLE[0])),
    "julia": Syntax((_between("#=", "=#"), _HASH, _between('^"""', '"""')), (_TRIPLE[0], _DOUBLE, _CHARACTER)),
    "elixir": Syntax(
        (_HASH, rf"@(?:module|type)?doc (?:~[sS])?(?:{'|'.join(_TRIPLE)}|{_DOUBLE})"),
        (r"(?<!\w)\?\\?\S", *_TRIPLE, _DOUBLE, _SINGLE),
    ),
    "matlab": Syntax((_between(r"^[ \t]*+%\{", r"%\}"), "%.*"), (r'"[^"\n]*+"?', r"(?<![\w)\]}.'])'[^'\n]*+'")),
    "erlang": Syntax(("%.*",), (r"\$\\?.", _DOUBLE, _SINGLE)),
    "haskell elm purescript": Syntax((r"--(?![>|<*]\S).*", _between(r"\{-", r"-\}")), (_DOUBLE, _CHARACTER)),
    "lua": Syntax((_between(r"--\[=*+\[", r"\]=*+\]"), "--.*"), (_between(r"\[\[", r"\]\]"), _DOUBLE, _SINGLE)),
    "sql": Syntax(("--.*", _SLASHES[1]), (r"'[^']*+'?",)),
    "ocaml fsharp": Syntax((_between(r"\(\*(?!\))", r"\*\)"), "//.*"), (_DOUBLE, _CHARACTER)),
    "clojure lisp scheme racket elisp": Syntax((";.*",), (r"\\.", r'"(?:[^"\\]++|\\(?s:.))*+"?')),
    "zig": Syntax(("//.*",), (r"\\\\.*", _DOUBLE, _CHARACTER)),
    "html xml vue svelte": Syntax((_between("<!--", "-->"), *_SLASHES)),
    "ini": Syntax((_HASH, "^;.*")),
}
_SYNTAX = {language: syntax for languages, syntax in _ROWS.items() for language in languages.split()}
_UNKNOWN = Syntax((*_SLASHES, _HASH, r"^[ \t]*+(?:--|;;|%) .*"))


@cache
def comment_pattern(language: str) -> re.Pattern[str]:
    """Matches one comment. Docstrings count as comments."""
    return re.compile("|".join(_SYNTAX.get(language, _UNKNOWN).comments), re.MULTILINE)


@cache
def _token_pattern(language: str) -> re.Pattern[bytes]:
    strings = "|".join(_SYNTAX.get(language, _UNKNOWN).strings)
    return re.compile(f"(?P<comment>{comment_pattern(language).pattern})|{strings}".encode(), re.MULTILINE)


def comments_and_strings(source: bytes, language: str) -> tuple[list[Span], list[Span]]:
    comments: list[Span] = []
    strings: list[Span] = []
    for token in _token_pattern(language).finditer(source):
        (comments if token.lastgroup else strings).append(token.span())
    return comments, strings


_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blank(source: bytes, spans: list[Span]) -> bytes:
    """Overwrite the spans with spaces, keeping every offset and line."""
    result = bytearray(source)
    for start, end in spans:
        result[start:end] = source[start:end].translate(_SPACES)
    return bytes(result)
