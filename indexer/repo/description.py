"""A file's description in its own words: its leading comment or docstring, or a document's opening."""

import re
from collections.abc import Iterator
from itertools import groupby

from .symbols.headings import DOCUMENTS, headings, prose_lines, without_links
from .symbols.prose import one_line, paragraphs
from .symbols.syntax import comment_pattern

MAX_LENGTH = 500
_HEAD = 20_000

# What may stand before the description.
_PREAMBLE = re.compile(
    r"#!.*|<\?php|<\?xml.*|<!(?i:doctype).*|<script\b.*|---$|[\"']use \w++[\"'];?|declare ?\(.*|\{-#(?s:.*?)(?:#-\}|\Z)"
    r"|#[ \t]*+(?:pragma|ifndef|define \w++$|(?:end)?region|nullable).*|@file:.*|defmodule .*|defprotocol .*"
    r"|set -\w.*|use (?:strict|warnings);|from __future__ .*|(?:syntax|edition) = .*",
    re.MULTILINE,
)
# These document the next item, never the file.
_ITEM_DOCS = {"rust": ("/// ",), "zig": ("/// ",), "elixir": ("@doc", "@typedoc")}
_LEGAL = re.compile(
    r"copyright\b(?: ?[:(©]| +(?:\d|by\b|notice|holder|owner|and licen))|^copyright\b|©|\(c\) ?\d{4}|rights reserved"
    r"|spdx-|licen[sc]ed (?:under|to)|(?:under|of) the .{0,40}licen[sc]e|^licen[sc]e(?: ?:|$)|/licen[sc]es?\b"
    r"|^(?:[\w.-]++ ){0,3}licen[sc]ed?(?: \(\w+\))?\.?$|licen[sc]e(?:\.\w+)? file|(?-i:LICEN[SC]E|COPYING)"
    r"|\b(?:mit|bsd|apache|gpl|public)\S{0,12} licen|permission is hereby|permission to use|permission notice"
    r"|redistributions? (?:and use|of source|in binary)|warrant(?:y|ies)|free software|\bas is[\"'”]|in no event"
    r"|this file is part of|may be used to endorse|you may opt to use|public domain|do not edit",
    re.IGNORECASE,
)
# Header fields, a line that only repeats the file's name, and a label over the imports.
_FIELD = re.compile(
    r"(?:module|maintainer|stability|portability|authors?|e-?mail|date|version|file(?:name)?|created) *:"
    r"|(?:created by|written by|todo|fixme)\b|[\w/+-]++\.\w++$|(?:\w++ )?(?:dependencies|imports|includes)\.?$",
    re.IGNORECASE,
)
_BANNER = re.compile(r"[_/\\|]{2}.*[_/\\|]{2}.*[_/\\|]{2}")
_NOT_PROSE = re.compile(r"\s*+(?:\.\. |:[\w -]++:(?: |$)|[|<]|\[!\[|!\[|\[[^\]]*+\]: |import |\{[%{]|[-=~^*#+]{3})")


def leading_comment(text: str, language: str) -> str:
    """At most 500 characters, on one line; empty if the file doesn't describe itself."""
    text = text[:_HEAD].removeprefix("\ufeff")
    if language in DOCUMENTS:
        return one_line(_opening(text, language), MAX_LENGTH)
    for comment in _leading_comments(text, language):
        kept = [line for paragraph in paragraphs(comment) for line in _description(paragraph)]
        if kept:
            return one_line(" ".join(kept), MAX_LENGTH)
    return ""


def _leading_comments(text: str, language: str) -> Iterator[str]:
    """Each block comment, docstring and run of line comments before the first code."""
    pattern = comment_pattern(language)
    run: list[str] = []
    while True:
        # Cutting the text lets patterns that want the start of a line match after indentation.
        rest, text = text, text.lstrip()
        next_line = rest.count("\n", 0, len(rest) - len(text)) == 1
        preamble = _PREAMBLE.match(text)
        comment = None if preamble else pattern.match(text)
        if run and not (comment and next_line and _same_run(run[-1], comment[0])):
            yield "\n".join(run)
            run = []
        token = preamble or comment
        if not token or text.startswith(_ITEM_DOCS.get(language, ())):
            break
        if comment:
            run.append(comment[0])
        text = text[token.end() :]
    if run:
        yield "\n".join(run)


def _same_run(previous: str, comment: str) -> bool:
    return all("\n" not in each and each.startswith(("//", "#", "--", ";", "%")) for each in (previous, comment))


def _description(paragraph: list[str]) -> list[str]:
    """What is left of a paragraph without legal text, banners and header fields."""
    if described := [field[1] for line in paragraph if (field := re.match(r"Description *: *(.+)", line))]:
        return described
    lines = [line for line in paragraph if not _FIELD.match(line)]
    if not _LEGAL.search(" ".join(lines)) and not any(_LEGAL.search(line) for line in lines):
        return [line for line in lines if re.search(r"[^\W\d_]", line) and not _BANNER.search(line[:120])]
    # `name - what it does` often stands right above the copyright line.
    if len(lines) > 1 and re.match(r"\S+ -+ \w", lines[0]) and not _LEGAL.search(lines[0]):
        return lines[:1]
    return []


def _opening(text: str, language: str) -> str:
    lines = prose_lines(text, language)
    found = list(headings(lines, language))
    for heading in found:
        lines[heading.index] = ""
        if lines[heading.index + 1 : heading.index + 2] and not re.search(r"[^\W_]", lines[heading.index + 1]):
            lines[heading.index + 1] = ""
    title = found[0].title if found else ""
    for filled, group in groupby(lines, key=lambda line: bool(line.strip())):
        block = list(group)
        if filled and not block[0][0].isspace() and not _NOT_PROSE.match(block[0]):
            paragraph = without_links(" ".join(line.lstrip("> ") for line in block)).strip()
            if paragraph and not _LEGAL.search(paragraph):
                return f"{title.rstrip('.:')}: {paragraph}" if title else paragraph
    return title
