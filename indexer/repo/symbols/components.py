"""Vue, Svelte and Razor files, respelt as the TypeScript or C# that they hold, with every line where it was.

Scripts stay as they are. A template gives its expressions, a call for each component's tag, and a function around
whatever its loops and slots bind. So the ordinary grammars, and all that builds on them, need know nothing of markup.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b

from pgrecall.code.languages import pascal_case
from pgrecall.code.symbols import Structure, Symbol

Piece = tuple[int, str]
"""An offset in the file, and the code that stands for what is there."""
HOSTS = {"vue": "typescript", "svelte": "typescript", "razor": "csharp"}

_COMMENT = r"<!--.*?(?:-->|\Z)"
_ATTRIBUTES = r"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+"""
_BLOCKS = rf"{_COMMENT}|<style\b.*?(?:</style|\Z)|<script\b{_ATTRIBUTES}>(?P<script>.*?)(?:</script|\Z)"
_VUE = re.compile(
    rf"{_BLOCKS}|\{{\{{(?P<shown>.*?)(?:\}}\}}|\Z)|</(?P<closed>[\w.-]++)"
    rf"|<(?P<tag>[A-Za-z][\w.-]*+)(?P<attributes>{_ATTRIBUTES})>",
    re.DOTALL,
)
_DIRECTIVE = re.compile(
    r"""(?<!\S)(?P<name>(?:v-|[:@#])[^\s=]++)\s*+=\s*+(?P<quote>["'])(?P<value>.*?)(?P=quote)|"[^"]*+"|'[^']*+'""",
    re.DOTALL,
)
_VUE_LOOP = re.compile(r"\s*+\(?(?P<bound>.{1,300}?)\)?\s(?:in|of)\s", re.DOTALL)
_VOID_TAGS = frozenset("area base br col embed hr img input link meta source track wbr".split())  # noqa: SIM905
_SVELTE = re.compile(
    rf"{_BLOCKS}|<(?P<tag>[A-Za-z][\w.:-]*+)|(?P<end>>)|(?P<code>\{{)"
    r"|\s(?:(?:use|transition|in|out|animate):|(?:bind|class|style):(?=\w++[\s/>]))(?P<directive>\w++)",
    re.DOTALL,
)
_SVELTE_KEYWORD = re.compile(r"\s*+(?:(?P<keyword>[#:@/][a-z]++)(?: if\b)?|\.\.\.)?")
_SVELTE_BINDING = re.compile(r"\s(?:as|then|catch)\s(?!const\b)(?P<bound>[^(]*+)")
_STORE = re.compile(r"(?<![\w.$])\$(?=[A-Za-z])")
_RAZOR = re.compile(
    rf"{_COMMENT}|@\*.*?(?:\*@|\Z)|@@|<(?P<tag>[A-Z][\w.]*+)|@(?:code|functions)\s*+(?P<members>\{{)"
    r"|@inject (?P<field>[^\n]++)|@(?:model|inherits|implements|layout) (?P<type>[^\n]++)"
    r"|@(?:page|using(?! *\()|namespace|attribute|typeparam|rendermode|section|addTagHelper) [^\n]*+"
    r"""|@(?:on\w++|bind[\w:-]*+|ref|key)="(?P<handler>[^"@][^"]*+)|\sOn\w++="(?P<callback>[A-Z]\w*+)(?=")"""
    r"|@(?P<statement>(?:if|foreach|for|while|switch)\s*+\()|@(?P<statements>\{)"
    r"|(?<!\w)@(?P<shown>(?:await )?[\w.]++(?![\w:-]*+=)\(?|\()",
    re.DOTALL,
)
_BRACKET = re.compile(
    r"""[(\[{]|[)\]}]|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`|(?<=\s)//.*|/\*(?s:.*?)(?:\*/|\Z)"""
)


def with_component(structure: Structure, name: str, text: str) -> Structure:
    words = text.split()
    if not words:
        return structure
    digest = blake2b("".join(words).encode(errors="replace"), digest_size=8).digest()
    component = Symbol(name, "class", None, name, "", 1, text.rstrip().count("\n") + 1, digest)
    others = (each for each in structure.symbols if (each.name, each.kind, each.parent) != (name, "class", None))
    return replace(structure, symbols=(component, *others))


def as_code(text: str, language: str, name: str) -> str:
    pieces = _razor(text, name) if language == "razor" else _vue(text) if language == "vue" else _svelte(text)
    parts, position, lines_behind = [], 0, 0
    for offset, code in pieces:
        lines_behind += text.count("\n", position, offset)
        position = max(offset, position)
        parts += ["\n" * lines_behind, code]
        lines_behind = min(lines_behind, 0) - code.count("\n")
    return "".join(parts)


def _binding(names: str) -> str:
    return f"({' '.join(names.split())}) => {{"


def _expression(offset: int, code: str) -> Iterator[Piece]:
    """One whose brackets don't match would take the script with it."""
    if code.strip() and _closer(f"({code})", 0) == len(code) + 1:
        yield offset, f"({code});"


def _closer(text: str, opener: int) -> int:
    """Where the bracket at `opener` closes, or else the text's end."""
    depth = 0
    for token in _BRACKET.finditer(text, opener):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if not depth:
            return token.start()
    return len(text)


def _vue(text: str) -> Iterator[Piece]:
    open_tags: list[tuple[str, str]] = []  # each with the code that ends its scopes
    for token in _VUE.finditer(text):
        if token["script"] is not None:
            yield token.start("script"), "".join(ending for _, ending in open_tags) + token["script"] + ";"
            open_tags.clear()
        elif token["shown"]:
            yield from _expression(token.start("shown"), token["shown"])
        elif closed := token["closed"]:
            while any(tag == closed for tag, _ in open_tags[-50:]):
                tag, ending = open_tags.pop()
                yield token.start(), ending
                if tag == closed:
                    break
        elif tag := token["tag"]:
            bound, uses = _vue_directives(text, *token.span("attributes"))
            is_component = tag[0].isupper() or "-" in tag
            yield token.start(), f"{pascal_case(tag)}();" * is_component + "".join(map(_binding, bound))
            yield from uses
            if tag in _VOID_TAGS or token["attributes"].endswith("/"):
                yield token.end(), "};" * len(bound)
            else:
                open_tags.append((tag, "};" * len(bound)))
    yield 0, "".join(ending for _, ending in open_tags)


def _vue_directives(text: str, start: int, end: int) -> tuple[list[str], list[Piece]]:
    """What a tag binds, and its expressions."""
    bound, uses = [], list[Piece]()
    for directive in _DIRECTIVE.finditer(text, start, end):
        name, value, offset = directive["name"] or "", directive["value"], directive.start("value")
        if name.startswith(("#", "v-slot")):
            bound.append(value)
        elif name == "v-for" and (loop := _VUE_LOOP.match(value)):
            bound.append(loop["bound"])
            uses += _expression(offset + loop.end(), value[loop.end() :])
        elif name.startswith(("@", "v-on:")):
            uses += [(offset, f"{{{value}}};") for _ in _expression(offset, value)]
        elif name:
            uses += _expression(offset, value)
    return bound, uses


def _svelte(text: str) -> Iterator[Piece]:
    position, open_blocks, is_in_tag = 0, 0, False
    while token := _SVELTE.search(text, position):
        position = token.end()
        if token["script"] is not None:
            yield token.start("script"), "};" * open_blocks + token["script"] + ";"
            open_blocks = 0
        elif token["tag"] or token["end"]:
            is_in_tag = bool(token["tag"])
            if token["tag"] and token["tag"][0].isupper():
                yield token.start(), f"{token['tag']}();"
        elif token["directive"] and is_in_tag:
            yield token.start("directive"), f"{token['directive']};"
        elif token["code"]:
            head = _SVELTE_KEYWORD.match(text, position)
            assert head
            position, keyword = _closer(text, token.start()), head["keyword"] or ""
            if not keyword.startswith("/"):
                open_blocks += keyword.startswith("#")
                yield from _svelte_tag(keyword, head.end(), _STORE.sub("", text[head.end() : position]))
            elif open_blocks:
                open_blocks -= 1
                yield token.start(), "};"
    yield 0, "};" * open_blocks


def _svelte_tag(keyword: str, offset: int, code: str) -> Iterator[Piece]:
    if keyword == "#snippet":
        yield offset, f"function {code} {{"
    elif keyword in ("@const", ":then", ":catch"):
        yield offset, f"let {code};" if code.strip() else ""
    elif keyword in ("#each", "#await") and (binding := _SVELTE_BINDING.search(code)):
        yield from _expression(offset, code[: binding.start()])
        yield offset, _binding(binding["bound"])
        yield from _expression(offset + binding.end(), code[binding.end() :])
    else:
        yield from _expression(offset, code)
        yield offset, _binding("") * keyword.startswith("#")


def _razor(text: str, name: str) -> Iterator[Piece]:
    """As its compiler does, this makes one class of the file. A member called `_` is no definition."""
    yield 0, f"partial class {name or '_'} {{"
    position = 0
    while token := _RAZOR.search(text, position):
        position, part = token.end(), token.lastgroup
        if not part:
            continue
        start, code = token.start(part), token[part]
        if code.endswith(("{", "(")):
            end = _closer(text, position - 1) + 1
            if part == "statements" and end <= len(text) and re.search(r"</|/>", text[start:end]):
                continue  # code mixed with markup, whose expressions are marked one by one
            position, code = end, text[start:end]
        if part == "members":
            yield start, code[1:].removesuffix("}")
        elif part in ("field", "type"):
            yield start, f"{code} _;" if part == "type" else f"{code.rstrip('; ')};"
        elif part.startswith("statement"):
            yield start, f"void _() {{ {code} {{}} }}"
        else:
            yield start, f"void _() {{ _ = {f'new {code}()' if part == 'tag' else code.rstrip('.')}; }}"
    yield 0, "}"
