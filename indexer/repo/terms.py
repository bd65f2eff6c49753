"""One file's posting entries, in every field."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from pgrecall.code import fields
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS, Structure, Symbol
from pgrecall.search.postings import ENTRY, LARGEST, Entries, TermArray
from pgrecall.search.terms import Memo, TermIds, content_words, pieces, rare_term_id, whole_term, words

from .windows import Window

_SOURCE_SUFFIX = re.compile(r"\.(?:[ch](?:pp|c|h|xx)?|[cm]?[jt]sx?|rb|php|sh|bash|lua|zig|dart|vue|svelte|proto)$")
_body_ids, _name_ids, _doc_ids = TermIds(fields.BODY), TermIds(fields.NAME), TermIds(fields.DOC)
_reference_ids = Memo(partial(rare_term_id, fields.REFERENCE))


class FileTerms:
    def __init__(self, windows: Sequence[Window], structure: Structure, description: str) -> None:
        self._terms: list[int] = []
        self._values: list[int] = []
        # One unit for each run of entries, and where the run ends.
        self._units: list[int] = []
        self._ends: list[int] = []
        self.window_lengths: list[int] = []

        for number, window in enumerate(windows):
            counts = _count(_body_ids, words(window.text))
            self.window_lengths.append(min(counts.total(), LARGEST))
            self._add(counts, number, counts.values())
        self._add_doc(description, fields.FILE_DESCRIPTION, 0)
        for number, symbol in enumerate(structure.symbols[: fields.FILE_DESCRIPTION]):
            self._add_symbol(symbol, number, fields.window_of(symbol.start_line, len(windows)))
        references = structure.references
        self._add(map(_reference_ids.__getitem__, references), 0, map(len, references.values()))
        imported = {rare_term_id(fields.IMPORT, stem) for name in structure.imports for stem in _imported_stems(name)}
        self._add(imported, 0, [1] * len(imported))

    def arrays(self) -> tuple[TermArray, Entries]:
        """The entries' documents are left for the writer to fill in."""
        entries = np.zeros(len(self._terms), ENTRY)
        entries["unit"] = np.repeat(np.minimum(self._units, LARGEST), np.diff(self._ends, prepend=0))
        entries["value"] = np.minimum(np.fromiter(self._values, np.int64, len(entries)), LARGEST)
        return np.fromiter(self._terms, np.int64, len(entries)), entries

    def _add(self, terms: Iterable[int], unit: int, values: Iterable[int]) -> None:
        self._terms += terms
        self._units.append(unit)
        self._ends.append(len(self._terms))
        self._values += values

    def _add_symbol(self, symbol: Symbol, number: int, window: int) -> None:
        terms, length = set[int](), 0
        for word in words(symbol.name):
            terms.update(_name_ids[word])
            length += len(pieces(word))
        self._add(terms, number, [fields.placed(window, length)] * len(terms))
        self._add_doc(symbol.doc, number, window)
        if symbol.kind not in TITLE_KINDS:
            names = [symbol.name]
            if symbol.parent:
                names.append(f"{symbol.parent.rpartition('.')[2]}.{symbol.name}")
            flags = (
                fields.IS_TYPE * (symbol.kind in TYPE_KINDS)
                | fields.IS_TOP_LEVEL * (not symbol.parent)
                | fields.IS_VALUE * (symbol.kind in VALUE_KINDS)
            )
            ids = [rare_term_id(fields.DEFINITION, name) for name in names]
            self._add(ids, number, [fields.placed(window, flags)] * len(ids))

    def _add_doc(self, doc: str, unit: int, window: int) -> None:
        if doc:
            counts = _count(_doc_ids, content_words(doc))
            self._add(counts, unit, [fields.placed(window, count) for count in counts.values()])


def _count(ids: TermIds, found: list[str]) -> Counter[int]:
    return Counter(chain.from_iterable(map(ids.__getitem__, found)))


@lru_cache(maxsize=10_000)
def _imported_stems(name: str) -> list[str]:
    """The last two parts, since `a.b.c` may be the module c, or the name c in the module b."""
    return [whole_term(part) for part in re.findall(r"\w+", _SOURCE_SUFFIX.sub("", name).replace("-", ""))[-2:]]
