"""Finding a definition in an old version of a file, which no index holds, by keywords and indentation."""

import re
from functools import lru_cache

from pgrecall.code.languages import category_of, language_of
from pgrecall.memory.citations.indexed_code import without_layout
from pgrecall.search.terms import words

LONGEST_COMPARED = 120
"""Lines. A note that names a longer class is rarely about all that is in it, so only its first line is compared."""
_TYPES = "class|struct|interface|enum|trait|module|object|record|impl"
_KEYWORDS = rf"{_TYPES}|def|function\*?|func|fn|fun|sub|type|const|let|var|val|static|#\s*define"
_NOT_TYPES = r"(?!(?:return|await|yield|new|else|raise|throw|if|elif|while|for|with|assert|not|case|in|and|or)\b)"
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_HASH_COMMENTS = re.compile(rf"""[rR]?\"\"\"[\s\S]*?\"\"\"|[rR]?'''[\s\S]*?'''|({_STRING})|#.*""")
_SLASH_COMMENTS = re.compile(rf"({_STRING})|/\*[\s\S]*?\*/|//.*")
_HASH_LANGUAGES = ("python", "ruby", "bash", "shell", "perl", "elixir", "r")


@lru_cache(maxsize=20_000)
def is_code(path: str) -> bool:
    """Or configuration. A changelog names what has gone, so prose is no sign that a thing exists."""
    language = language_of(path)
    return not (language and category_of(language) == "docs") and not re.match(r"(?i)(.*/)?(changes|news)$", path)


@lru_cache(maxsize=4_096)
def _defining(name: str) -> re.Pattern[str]:
    word = rf"{re.escape(name)}\b"
    forms = (
        rf"[ \t]*(?:[a-z]+(?:\(\w+\))? )*?(?:{_KEYWORDS})[ \t]+(?:\([^()]*\) *|self\.)?{word}",
        rf"{word}[ \t]*(?::[^=]+)?=(?!=)",
        # A method or a function in the style of C.
        rf"[ \t]*{_NOT_TYPES}(?:[\w<>\[\],*&:?]+[ \t]+){{0,6}}[*&]?(?:\w+::)?{word}\([^()]*\)[^;=()]*\{{",
    )
    return re.compile("|".join(forms))


def defines(line: str, name: str) -> bool:
    return name in line and bool(_defining(name).match(line[:500]))


@lru_cache(maxsize=8_192)
def bodies(path: str, text: str, name: str) -> list[str]:
    """The code of each definition of the name."""
    lines = _code_lines(path, text)
    found = []
    for start in (number for number, line in enumerate(lines) if defines(line, name)):
        depth, end = _indentation(lines[start]), start + 1
        while end < len(lines) and (_indentation(lines[end]) > depth or _continues(lines[end], depth)):
            end += 1
        is_large_type = end - start > LONGEST_COMPARED and re.search(rf"\b(?:{_TYPES})\b", lines[start])
        found.append("\n".join(lines[start : start + 1 if is_large_type else end]))
    return found


def new_name(path: str, before: str, after: str, name: str) -> str | None:
    """The name under which the same definition stands in the file's next version."""
    fresh = set(words(after)) - set(words(before))
    for body in bodies(path, before, name):
        opening = re.escape(body.partition(name)[0])
        for other in fresh.intersection(re.findall(rf"^{opening}(\w+)", after, re.MULTILINE)):
            if without_layout(body.replace(name, other)) in map(without_layout, bodies(path, after, other)):
                return other
    return None


@lru_cache(maxsize=256)
def _code_lines(path: str, text: str) -> list[str]:
    comments = _HASH_COMMENTS if language_of(path) in _HASH_LANGUAGES else _SLASH_COMMENTS
    return [line for line in comments.sub(lambda match: match[1] or "", text).split("\n") if line.strip()]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _continues(line: str, depth: int) -> bool:
    return _indentation(line) == depth and line.lstrip()[0] in ")]}{"
