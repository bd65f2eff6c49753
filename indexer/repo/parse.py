"""All that is derived from one file's text. Secrets are redacted first, so nothing derived can hold one."""

from dataclasses import dataclass

import numpy as np
import orjson

from pgrecall.base.redaction import redact
from pgrecall.code.symbols import TYPE_KINDS, Structure
from pgrecall.search.postings import Entries, TermArray

from .description import leading_comment
from .symbols.extract import extract
from .terms import FileTerms
from .windows import cut_windows, write_cards


@dataclass(frozen=True)
class Parsed:
    rows: bytes
    """JSON, as `pgrecall.add_contents` takes it. The indexer passes it on unread."""
    terms: TermArray
    entries: Entries


def parse(text: str, language: str, component: str = "", use_grammar: bool = True) -> Parsed:
    text = redact(text)
    windows = cut_windows(text)
    structure = extract(text, language, component, use_grammar=use_grammar)
    description = leading_comment(text, language) or _main_type_doc(structure)
    cards = write_cards(windows, structure.symbols, description)
    terms = FileTerms(windows, structure, description)
    rows = {
        "lines": windows[-1].end_line if windows else 0,
        "description": description,
        "imports": structure.imports,
        "refs": structure.references,
        "window_lengths": np.array(terms.window_lengths, "<u2").tobytes().hex(),
        "windows": [(w.start_line, w.end_line, card, w.text) for w, card in zip(windows, cards, strict=True)],
        "symbols": [
            (s.start_line, s.end_line, s.name, s.kind, s.parent, s.signature, s.doc, s.digest.hex())
            for s in structure.symbols
        ],
    }
    return Parsed(orjson.dumps(rows), *terms.arrays())


def _main_type_doc(structure: Structure) -> str:
    """Where a file is one class, as in Java or C#, that class's comment describes it."""
    symbols = structure.symbols
    types = [s for s in symbols if s.kind in TYPE_KINDS and s.doc]
    main = max(types, key=lambda s: s.end_line - s.start_line, default=None)
    is_whole_file = main and sum(main.start_line <= s.start_line <= main.end_line for s in symbols) > 0.7 * len(symbols)
    return main.doc if main and is_whole_file else ""
