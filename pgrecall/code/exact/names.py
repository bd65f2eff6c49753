"""A query that is just a name: its definition comes first, then the lines that hold it, in whatever kind of file.

The ranking only says which files matter most. Its own hits stay where the name may be a plain word or a file's name.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, zip_longest

import numpy as np

from pgrecall.base.text import cost, framing, plural, shorten, total_cost
from pgrecall.code import fields
from pgrecall.code.exact.patterns import FileText, Pattern
from pgrecall.code.exact.texts import DefinitionLines, Texts, around_match, innermost
from pgrecall.code.filters import allowed_files
from pgrecall.code.paths import paths_of
from pgrecall.code.results import Hit, Results, SearchRequest, render_hits
from pgrecall.code.snapshot import Postings, snapshot_of
from pgrecall.code.symbols import TITLE_KINDS, VALUE_KINDS
from pgrecall.db.database import Database
from pgrecall.db.together import together
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.freshness import changed_notes
from pgrecall.search.terms import LONGEST_WORD, plain, term_id, word_terms, words

FILES_READ = 30
"""Of those whose terms suggest the name. With no more than this, the reply can count every line."""
SHARE_OF_BUDGET, DEFINITION_SHARE = 0.45, 0.25
_USUAL_LIMIT, _SMALLEST_REPLY = 10, 1_200
_USES_KEPT = 3
"""Places for uses, however many definitions there are."""
_CONTEXT_LINES, _WITH_CONTEXT = 2, 3
_ROOM_FOR_NOTES = 150
_SEPARATOR = r"\.|::|#|->|\\"
_NAME = re.compile(rf"`?([-$@]{{0,2}}\w++(?:(?:-|{_SEPARATOR})\w++)*+[?!]?)(?:\(\))?`?")


def bare_name(query: str) -> str | None:
    found = _NAME.fullmatch(query.strip()) if len(query) <= 3 * LONGEST_WORD else None
    return found[1] if found and any(map(word_terms, words(found[1]))) else None


@dataclass(eq=False)
class _File:
    texts: Texts
    number: int
    defines: bool
    order: tuple[float, ...]
    lines: list[str] = field(default_factory=list)
    holding: dict[int, int] = field(default_factory=dict)
    """The lines that hold the name, each with its column."""
    spans: list[DefinitionLines] = field(default_factory=list)
    shown: set[int] = field(default_factory=set)

    @property
    def path(self) -> str:
        return self.texts.snapshot.paths[self.number]

    @property
    def is_aside(self) -> bool:
        return bool(paths_of(self.texts.snapshot).is_aside[self.number])

    def hit(self, first: int, last: int, symbol: DefinitionLines | None) -> Hit:
        text = "\n".join(around_match(self.lines[n - 1], self.holding.get(n, 0))[0] for n in range(first, last + 1))
        name, whole = symbol and shorten(symbol.shown_name, 100), symbol and (symbol.start_line, symbol.end_line)
        return Hit(self.texts.checkout.project, self.path, first, last, name, 0, text, whole)


class _BareName:
    def __init__(self, text: str) -> None:
        self.text = text
        *qualifiers, self.last = re.split(_SEPARATOR, text)
        self.parent = qualifiers[-1] if qualifiers else None
        self.defined_as = f"{self.parent}.{self.last}" if self.parent else text
        self.terms = [*{term for word in words(text) for term in word_terms(word)[-1:]}]
        self.is_plain_word = text.isalpha() and (len(text) == 1 or not any(map(str.isupper, text[1:])))
        self.whole = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)" if text[0] not in "$@" else rf"{re.escape(text)}\b")

    def is_defined_by(self, span: DefinitionLines) -> bool:
        if span.kind in TITLE_KINDS:
            return False
        return span.name == self.text or (span.name, (span.parent or "").rpartition(".")[2]) == (self.last, self.parent)

    def is_title_of(self, hit: Hit) -> bool:
        """The hit's file has this name; or it defines the last part, under a module's or a subclass's name."""
        file = hit.path.rpartition("/")[2]
        defines_last = self.parent and (hit.symbol or "").rpartition(".")[2] == self.last
        return bool(self.text in (file, file.rpartition(".")[0]) or defines_last)


def name_first(
    db: Database,
    checkouts: Sequence[Checkout],
    request: SearchRequest,
    text: str,
    rank: Callable[[], Results],
    is_respelled: bool = False,
) -> Results:
    """What `rank` gives as it is, if no file holds the name, even with other accents."""
    name, wanted = _BareName(text), max(FILES_READ, request.limit)

    def read_likeliest() -> tuple[list[_File], list[_File]]:
        distinct = {checkout.id: checkout for checkout in checkouts}.values()
        found = [file for checkout in distinct for file in _candidates(db, checkout, request, name)]
        found.sort(key=lambda file: (not file.defines, file.order))
        return found, _read(found[:wanted], name, wanted)

    ranked, likeliest = together(db, rank, read_likeliest)
    candidates, files = likeliest
    ranks = {place: rank for rank, place in enumerate(dict.fromkeys((hit.project, hit.path) for hit in ranked.hits))}
    for file in candidates:
        file.order = (ranks.get((file.texts.checkout.project, file.path), len(ranks)), *file.order)
    titled = [hit for hit in ranked.hits if name.is_title_of(hit)][:1]
    holding = [hit for hit in ranked.hits if text in hit.text]
    is_subject = name.is_plain_word and not any(file.defines for file in candidates)
    if is_subject and holding:
        return replace(ranked, hits=_reordered([*holding[:1], *titled, *holding, *ranked.hits], ranked.hits))

    # Of a common name, the files that rank best need not be those that have it most.
    files += _read([file for file in candidates[wanted:] if file.order[0] < len(ranks)], name, wanted)
    files.sort(key=lambda file: file.order)
    is_complete = len(candidates) <= wanted
    if not files and not is_complete:
        files = _read(candidates[wanted:], name, wanted)
    if not files:
        spelling = None if is_respelled else _with_other_accents(candidates[:FILES_READ], text)
        return name_first(db, checkouts, request, spelling, lambda: ranked, is_respelled=True) if spelling else ranked

    # What the ranking left out is no longer what is missing.
    notes = [note for note in ranked.notes if "did not fit" not in note and not note.startswith("Weak matches")]
    room = ranked.budget - total_cost(framing(ranked.searched, notes, ranked.budget)) - _ROOM_FOR_NOTES
    short = max(int(ranked.budget * SHARE_OF_BUDGET) - (ranked.budget - room), _SMALLEST_REPLY)
    reply = _NameReply(
        ranked, files, request.limit, room if is_subject or request.limit > _USUAL_LIMIT else min(room, short)
    )
    definitions = _definitions(files, name)
    is_module = titled and titled == ranked.hits[:1] and not name.parent
    if definitions and is_module and (definitions[0][1].kind in VALUE_KINDS or definitions[0][0].is_aside):
        # A variable that is named after a module mostly stands for it, and an example's namesake matters less.
        reply.add_titled(titled[0], is_holding=titled == holding[:1])
    if definitions:
        reply.add_definitions(definitions, int(ranked.budget * DEFINITION_SHARE))
    reply.add_ranked([] if definitions and name.parent else titled)
    reply.add_uses(_WITH_CONTEXT if is_subject else request.limit, has_context=not definitions)
    if is_subject or name.parent:  # a member is mostly used without its parent's name
        reply.add_ranked([hit for hit in ranked.hits if is_subject or name.last in hit.text])
    if not reply.hits:
        return ranked
    notes += reply.notes(name, is_complete)
    return replace(ranked, hits=_scored(reply.hits), notes=list(dict.fromkeys(notes)))


def _candidates(db: Database, checkout: Checkout, request: SearchRequest, name: _BareName) -> Iterator[_File]:
    """The files that define it, or that have all its terms. Other spellings share those, so the text decides."""
    snapshot = snapshot_of(db, checkout)
    defined_as = [*{name.defined_as, name.text}]
    ids = [*(term_id(fields.BODY, t) for t in name.terms), *(term_id(fields.DEFINITION, t) for t in defined_as)]
    postings = Postings(db, snapshot, ids)
    found = (postings.matches(fields.BODY, [term]) for term in name.terms)
    counts = np.min([np.bincount(each.slot, each.value, snapshot.slots) for each in found], axis=0)
    defines = np.isin(snapshot.slot_of_file, postings.matches(fields.DEFINITION, defined_as).slot)
    counts, paths, texts = counts[snapshot.slot_of_file], paths_of(snapshot), Texts(db, checkout, snapshot)
    for file in np.flatnonzero(allowed_files(snapshot, request, checkout.folder) & (defines | (counts > 0))).tolist():
        yield _File(texts, file, bool(defines[file]), (int(paths.is_aside[file]), -float(counts[file])))


def _with_other_accents(candidates: Sequence[_File], text: str) -> str | None:
    bare = plain(text.casefold())
    for texts in dict.fromkeys(file.texts for file in candidates):
        for _, read in texts.read([file.number for file in candidates if file.texts is texts], None):
            if not (text.isascii() and read.data.isascii()):
                others = (word for word in dict.fromkeys(words(read.data.decode())) if not (word + text).isascii())
                if spelling := next((word for word in others if plain(word.casefold()) == bare), None):
                    return spelling
    return None


def _read(candidates: Sequence[_File], name: _BareName, wanted: int) -> list[_File]:
    """Those that do hold it, with their lines and outlines."""
    pattern, last_part, found = Pattern(name.text), Pattern(name.last), set()
    for texts in dict.fromkeys(file.texts for file in candidates):
        files, holders = {file.number: file for file in candidates if file.texts is texts}, {}
        read: Iterable[tuple[int, FileText]] = texts.read([*files], last_part)
        outlines: dict[int, list[DefinitionLines]] = {}
        if len(files) <= wanted and not texts.are_kept(files):  # whole outlines can share the text's round trip
            whole = {number: [1, int(texts.snapshot.lines[number]) + 1] for number in files}
            read, outlines = together(texts.db, partial(list, read), partial(texts.outlines, whole))
        for number, text in read:
            file = files[number]
            file.holding = {n: at.start() for n, line, _ in pattern.lines(text.data) if (at := name.whole.search(line))}
            if file.holding or file.defines:
                file.lines = text.data.decode().split("\n")
                holders[number] = [*file.holding, *(n for n, *_ in last_part.lines(text.data) if file.defines)] or [1]
                if len(holders) == wanted:
                    break
        outlines = outlines or texts.outlines(holders)
        for number in holders:
            files[number].spans = outlines[number]
            found.add(files[number])
    return sorted((file for file in candidates if file in found), key=lambda file: file.order)


def _definitions(files: Sequence[_File], name: _BareName) -> list[tuple[_File, DefinitionLines]]:
    """Of overloads, the longest is the implementation, and stands for them all."""
    found: dict[tuple[_File, str | None], DefinitionLines] = {}
    for file in files:
        for span in sorted(
            filter(name.is_defined_by, file.spans), key=lambda s: (s.start_line - s.end_line, -s.start_line)
        ):
            found.setdefault((file, span.parent), span)
    pairs = [(file, span) for (file, _), span in found.items()]
    return sorted(pairs, key=lambda pair: (pair[0].order, pair[1].kind in VALUE_KINDS, bool(pair[1].parent)))


@dataclass
class _NameReply:
    ranked: Results
    files: Sequence[_File]
    limit: int
    room: int
    hits: list[Hit] = field(default_factory=list)

    def add_definitions(self, definitions: Sequence[tuple[_File, DefinitionLines]], body_room: int) -> None:
        """As much of the first as fits its share, and a line of each other one."""
        (file, span), *others = definitions
        last, body_room = span.start_line, min(body_room, self.room * 2 // 3)
        while last < min(span.end_line, len(file.lines)):
            if (body_room := body_room - cost(around_match(file.lines[last], 0)[0]) - len(str(last)) - 2) < 0:
                break
            last += 1
        self._add_lines(file, span.start_line, span.start_line, last, span)
        for file, span in others[: max(self.limit - 1 - _USES_KEPT, self.limit // 2)]:
            self._add_lines(file, span.start_line, span.start_line, span.start_line, span)

    def add_uses(self, most: int, has_context: bool) -> None:
        """Each file's first before any file's second. A line inside a definition says more than an import does."""

        def in_order(file: _File) -> list[tuple[_File, int]]:
            lines = islice((line for line in file.holding if line not in file.shown), 2 * self.limit)
            return [(file, line) for line in sorted(lines, key=lambda line: not innermost(file.spans, line))]

        unseen_first = sorted(self.files, key=lambda file: bool(file.shown))
        uses = (use for turn in zip_longest(*map(in_order, unseen_first)) for use in turn if use)
        for file, line in islice((use for use in uses if use[1] not in use[0].shown), most):
            reach = _CONTEXT_LINES * (has_context and len(self.hits) < _WITH_CONTEXT)
            self._add_lines(file, line - reach, line, line + reach, innermost(file.spans, line))

    def add_titled(self, hit: Hit, is_holding: bool) -> None:
        """That hit of a file that has the name, or else the file's first line that holds it."""
        own = (file for file in self.files if (file.texts.checkout.project, file.path) == (hit.project, hit.path))
        if is_holding:
            self.add_ranked([hit])
        elif (file := next(own, None)) and (line := next(iter(file.holding), None)) and not file.defines:
            self._add_lines(file, line, line, line, innermost(file.spans, line))

    def add_ranked(self, hits: Sequence[Hit]) -> None:
        for hit in hits:
            beside = (other for other in self.hits if (other.project, other.path) == (hit.project, hit.path))
            if all(o.end_line < hit.start_line or hit.end_line < o.start_line for o in beside) and self._add(hit):
                for file in self.files:
                    if (file.texts.checkout.project, file.path) == (hit.project, hit.path):
                        file.shown.update(range(hit.start_line, hit.end_line + 1))

    def notes(self, name: _BareName, is_complete: bool) -> list[str]:
        notes = []
        unshown = [count for file in self.files if (count := len(file.holding.keys() - file.shown))]
        if unshown:
            more = f"{plural(sum(unshown), 'more line')} in {plural(len(unshown), 'file')}"
            notes.append(f"The name is on {'' if is_complete else 'at least '}{more}; a literal search lists them all.")
        changed = (f.texts.changed([f.number]) for f in self.files if f.shown)
        return notes + changed_notes([path for paths in changed for path in paths])

    def _add_lines(self, file: _File, first: int, anchor: int, last: int, symbol: DefinitionLines | None) -> bool:
        """Of the range, what joins the anchor and is not yet shown; or failing room, the anchor alone."""
        if anchor in file.shown:
            return False
        start = end = anchor
        while start > max(first, 1) and start - 1 not in file.shown:
            start -= 1
        while end < min(last, len(file.lines)) and end + 1 not in file.shown:
            end += 1
        filled = [anchor, *(line for line in range(start, end + 1) if file.lines[line - 1].strip())]
        for start, end in ((min(filled), max(filled)), (anchor, anchor)):
            if self._add(file.hit(start, end, symbol)):
                file.shown.update(range(start, end + 1))
                return True
        return False

    def _add(self, hit: Hit) -> bool:
        price = cost(render_hits(replace(self.ranked, hits=[hit]))) + len("\n\n")
        if len(self.hits) >= self.limit or price > self.room:
            return False
        self.hits.append(hit)
        self.room -= price
        return True


def _reordered(preferred: Sequence[Hit], ranked: Sequence[Hit]) -> list[Hit]:
    """The scores stay where they were, and so in order."""
    return [replace(hit, score=was.score) for hit, was in zip(dict.fromkeys(preferred), ranked, strict=True)]


def _scored(hits: Sequence[Hit]) -> list[Hit]:
    """Every one holds the name, so only its place sets it apart."""
    total = sum(1 / place**2 for place in range(1, len(hits) + 1))
    return [replace(hit, score=float(f"{1 / place**2 / total:.3g}")) for place, hit in enumerate(hits, 1)]
