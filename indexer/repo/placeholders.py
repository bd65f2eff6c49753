"""Telling a template of a secret file from one that has been filled in. In doubt, it has been."""

import re
from collections.abc import Iterator

_PLACEHOLDER = re.compile(
    r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|<%.{0,500}?%>|\$\{[^{}]{1,200}\}|\$\([\w.]+\)"
    r"|(?<![\w$])\$[A-Z][A-Z_]+\b|<[A-Za-z][A-Za-z _-]{1,60}>|\b(?i:change_?me|replace_?me)\b",
    re.DOTALL,
)
_BUILT_IN_VALUE = re.compile(r"""\A\{\{-?\s*["'][^"']|\bdefault[ (]+["'][^"']|\A\$\{\w+:?[-=][^}]|\|\| *["'][^"']""")
"""A placeholder that spells out its value, or the one to fall back on."""
_MARK = "\0"
_NO_VALUE = re.compile(r"""\[[\w. -]+\]|[\s"'\[\]{}-]*+(?:[\w./ -]++["']?\s*+[:=])?[\s"'|>\[\]{}+-]*+""")
_MANIFEST = re.compile(r"^kind:", re.MULTILINE)
_PAYLOAD = re.compile(r"""(?:data|stringData)["']?\s*:""")
_LONGEST_TEMPLATE = 64 << 10


def holds_only_placeholders(text: str) -> bool:
    if len(text) > _LONGEST_TEMPLATE:
        return False
    text = _PLACEHOLDER.sub(lambda found: "value" if _BUILT_IN_VALUE.search(found[0]) else _MARK, text)
    lines = [
        line for line in text.split("\n") if line.strip(f" \t{_MARK}") and not line.lstrip().startswith(("#", ";"))
    ]
    values = _payload(lines) if _MANIFEST.search(text) else lines
    pieces = (piece.strip() for line in values for piece in line.partition(" #")[0].split(","))
    return _MARK in text and all(_MARK in piece or _NO_VALUE.fullmatch(piece) for piece in pieces)


def _payload(lines: list[str]) -> Iterator[str]:
    """Of a Kubernetes manifest, whose other fields are only names and labels."""
    opened_at = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if opened_at is None or indent <= opened_at:
            opened_at = indent if _PAYLOAD.search(line) and not line.lstrip().startswith("metadata") else None
        if opened_at is not None:
            yield line
