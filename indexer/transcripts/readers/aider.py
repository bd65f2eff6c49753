"""Aider: one Markdown file for a repository, with every session in it."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import IO, Literal

from ..parsing.draft import PROMPT, SessionDraft
from ..parsing.files import MAX_DOCUMENT, as_text, lines_in, modified, open_log
from ..parsing.logs import fingerprint
from ..parsing.own_calls import runs_only_pgrecall
from ..parsing.tools import touch
from ..parsing.values import moment
from ..records import Batch
from ..sources import Reading, Unreadable, digest

_Speaker = Literal["user", "agent", "tool"]

_HEADER = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*")
_OWN_ENDING = "  "
_FENCE = re.compile(r"\s*(?:```|</?source>\s*$)")
_QUESTION = re.compile(r"/(?:ask|code|architect|context|help)\s+(.+)", re.DOTALL)
_SHELL = re.compile(r"(?:!|/run\s|/test\s)(.*)", re.DOTALL)
_LAUNCH = re.compile(r"(?!Added )(?:.*[/\\])?(?:aider(?:\.exe)?|__main__\.py|main\.py)(?: .*)?")
_MODEL = re.compile(r"^(?:Main model|Models?): (\S+)", re.MULTILINE)
_FILE = re.compile(r"^(?:Applied edit to (.+)|Added (.+) to the chat\.?)$", re.MULTILINE)
_LONGEST_OUTPUT = 200


def read(reading: Reading) -> Iterator[Batch]:
    """The file only grows, so reading resumes at its last header."""
    path = reading.source.path
    with open_log(path) as file:
        start, starts = _resume(file, reading.place)
        last = start, starts.copy()
        for offset, header, lines in _sessions(file, start):
            last = offset, starts.copy()
            starts[header] += 1
            name = [digest(path)[:8], re.sub(r"\D", "", header) or "start", str(starts[header])]
            draft = SessionDraft(reading.source.agent, "-".join(name).removesuffix("-1"), folder=os.path.dirname(path))
            draft.include(moment(header, zone=None) or modified(path))
            yield from _read_session(draft, lines)
        reading.place = json.dumps([last[0], fingerprint(file, last[0]), last[1]])


def _resume(file: IO[bytes], place: str) -> tuple[int, Counter[str]]:
    offset, check, starts = json.loads(place or "[0, null, {}]")
    if check is not None and fingerprint(file, offset) == check:
        return offset, Counter(starts)
    if file.seekable():
        file.seek(0)
    return 0, Counter()


def _sessions(file: IO[bytes], offset: int) -> Iterator[tuple[int, str, list[str]]]:
    start, header, lines = offset, "", list[str]()
    for data, size in lines_in(file):
        if found := _HEADER.fullmatch(line := as_text(data)):
            if header or lines:
                yield start, header, lines
            start, header, lines = offset, found[1], []
        elif offset - start > MAX_DOCUMENT:
            raise Unreadable(f"has a session that is over the limit of {MAX_DOCUMENT >> 20} MB")
        else:
            lines.append(line)
        offset += size
    yield start, header, lines


def _read_session(draft: SessionDraft, lines: list[str]) -> Iterator[Batch]:
    own = next((line for line in lines if line.startswith(("> ", "#### "))), "")
    attributed = _by_endings(lines) if own.endswith(_OWN_ENDING) else _by_prefixes(lines)
    said = [(who, "\n".join(line for _, line in run).strip()) for who, run in groupby(attributed, lambda pair: pair[0])]
    said = [(who, text) for who, text in said if text and text != "<blank>"]
    if all(who == "tool" for who, _ in said):
        return
    prompt = ""
    for position, (who, text) in enumerate(said):
        draft.begin_at(draft.started, position)
        if who == "tool":
            _add_output(draft, text, prompt)
        elif who == "agent":
            draft.add("agent", text)
            prompt = ""
        elif not ((question := _QUESTION.fullmatch(prompt)) and question[1].strip() == text):
            if draft.title_grade < PROMPT and (question := _QUESTION.fullmatch(text)):
                draft.entitle(question[1].partition("\n")[0], PROMPT)
            draft.add("user", prompt := text)
        yield from draft.overflow()
    yield from draft.flush()


def _add_output(draft: SessionDraft, text: str, prompt: str) -> None:
    if (command := _SHELL.fullmatch(prompt)) and runs_only_pgrecall(command[1]):
        return
    if not draft.count:
        # Aider starts by echoing its command line, keys and all.
        text = "\n".join(line for line in text.split("\n") if not _LAUNCH.fullmatch(line))
    if model := _MODEL.search(text):
        draft.model = model[1]
    files = (touch(edited or added, bool(edited), draft.folder) for edited, added in _FILE.findall(text))
    draft.add("tool", text, tuple(dict.fromkeys(files)))


def _by_endings(lines: list[str]) -> Iterator[tuple[_Speaker, str]]:
    """Aider ends its own lines with two spaces, which an answer's headings and quotations lack."""
    output_end = -1
    for number, line in enumerate(lines):
        if number <= output_end:
            yield "tool", line.rstrip()
        elif line.startswith("#### ") and line.endswith(_OWN_ENDING):
            yield "user", line[5:].rstrip()
        elif line.startswith("> ") and (output_end := _end_of_output(lines, number)) >= number:
            yield "tool", line[2:].rstrip()
        else:
            yield "agent", line


def _end_of_output(lines: list[str], first: int) -> int:
    """Output of several lines may have the prefix only on its first, and the ending only on its last."""
    follows_aider = lines[first - 1].endswith(_OWN_ENDING) if first else True
    for number in range(first, min(first + _LONGEST_OUTPUT, len(lines))):
        line = lines[number]
        if number > first and (line.startswith(("> ", "#### ")) or not (line or follows_aider)):
            break
        if line.endswith(_OWN_ENDING):
            return number
    return -1


def _by_prefixes(lines: list[str]) -> Iterator[tuple[_Speaker, str]]:
    """For a file whose trailing spaces an editor stripped."""
    fenced = introduced = False
    for line in lines:
        who: _Speaker = "agent"
        if _FENCE.match(line):
            fenced = not fenced
        elif line.startswith(("> Tokens: ", "> Applied edit to ")):
            who, fenced = "tool", False  # the answer left a fence open
        elif not fenced and f"{line} ".startswith("> "):
            who = "tool"
        elif not fenced and not introduced and f"{line} ".startswith("#### "):
            who = "user"
        if line.strip():
            introduced = who == "agent" and line.rstrip().endswith(":")  # a heading of the answer may follow
        yield who, line if who == "agent" else line.partition(" ")[2].rstrip()
