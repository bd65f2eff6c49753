"""Evidence for one query in the passages of the likeliest files: a value per passage for each named signal.

Postings know nothing finer than a window, so this reads the text. docs/ranking.md describes the signals.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from pgrecall.code.fields import WINDOW_STRIDE
from pgrecall.code.ranking.passage_text import Flags, PassageText, terms_of
from pgrecall.code.ranking.passages import CodePassage
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import Query
from pgrecall.code.symbols import TYPE_KINDS, VALUE_KINDS
from pgrecall.search.scoring import Floats, Integers, Signals, idf, relative, saturate, to_shares
from pgrecall.search.terms import STOP_WORDS, piece_terms, whole_term, words

_TYPICAL_WORDS = 100
_SHORTEST_PASTED_LINE = 16
_IMPORT = re.compile(r"\s*+(?:import|from \S+ import|(?:pub )?use|using|require|#include|package|alias)\b")
_LITERAL = re.compile(r"[=:,]\s*+(?:[^\"'\n]{0,80}?\b\d|[\"']|true|false)|\bv?\d+\.\d", re.IGNORECASE)
_KEY = re.compile(r"\[++([^\]]{1,100})\]++\s*$|[\s-]*+\"?([\w./-]{1,100}+)\"?:(?!:)")
_CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct", "init", "new"})


@dataclass(frozen=True, eq=False)
class ReadFile:
    """What was read of one file."""

    project: str
    path: str
    lines: dict[int, str]
    passages: list[CodePassage]
    closeness: Mapping[int, float]
    """By window, how much nearer in meaning it is than the file's others."""
    frames: Sequence[int]
    """Its lines in the query's stack trace, innermost first."""


@dataclass(frozen=True)
class PassageTable:
    """The passages of all the sources, in order."""

    sources: Sequence[ReadFile]
    passages: list[CodePassage]
    source_of: Integers
    signals: Signals
    has_phrase: Flags
    term_weights: Mapping[str, float]
    first_row: Integers
    """Where each passage's lines start in the next two."""
    relevance: Floats
    """For each line, how much of the query it holds."""
    is_comment: Flags

    def lines_of(self, passage: int) -> dict[int, tuple[float, bool]]:
        """By number: its relevance, and whether it is a comment."""
        numbers = list(chain.from_iterable(self.passages[passage].runs))
        rows = slice(self.first_row[passage], self.first_row[passage] + len(numbers))
        values = zip(self.relevance[rows].tolist(), self.is_comment[rows].tolist(), strict=True)
        return dict(zip(numbers, values, strict=True))


def weigh_passages(query: Query, term_weights: Mapping[str, float], sources: Sequence[ReadFile]) -> PassageTable:
    """There must be a passage."""
    passages = [passage for source in sources for passage in source.passages]
    source_of = np.repeat(np.arange(len(sources)), [len(source.passages) for source in sources])
    terms = {term: column for column, term in enumerate(filter(term_weights.__getitem__, term_weights))}
    lines = [[s.lines[number] for run in passage.runs for number in run] for s in sources for passage in s.passages]
    text = PassageText(passages, lines, terms)
    names, parents = _names(passages, lines)

    weights = np.array([term_weights[term] for term in terms], float)
    # The title's terms count by rarity alone, however often the rest of an issue repeats them.
    in_title = [(term in query.title_terms or term in query.compounds) / query.terms.get(term, 1) for term in terms]
    whole, title = to_shares(weights), to_shares(weights * np.array(in_title, float))
    in_name, in_parent = _terms_in_names(names, terms), _terms_in_names(parents, terms)
    in_path = _terms_in_names([source.path for source in sources], terms)[source_of]
    (in_code, code_words), (in_comments, comment_words) = text.counts(~text.is_comment), text.counts(text.is_comment)
    strength = saturate(in_code + in_comments, (code_words + comment_words)[:, None] / _TYPICAL_WORDS)
    held = (strength > 0) | in_name
    holders = np.stack([held[source_of == source].sum(axis=0) for source in range(len(sources))])
    rarity_in_file = idf(holders, np.bincount(source_of, minlength=len(sources))[:, None])[source_of]
    line_title = text.in_line @ title

    signals: Signals = {
        "text": relative(strength @ whole),
        "code": relative(saturate(in_code, code_words[:, None] / _TYPICAL_WORDS) @ whole),
        "distinctive": relative((strength * rarity_in_file) @ whole),
        "stretch": relative(text.best(text.in_stretch() @ whole)),
        "title_held": (held | in_parent | in_path) @ title,
        "title_in_code": ((in_code > 0) | in_name | in_parent | in_path) @ title,
        "opening": line_title[text.first_row],
        "name": in_name @ title,
        "name_in_text": relative(in_name @ whole),
        "parent": in_parent @ title,
        "parent_in_text": relative(in_parent @ whole),
        "comment_length": np.log1p(comment_words / _TYPICAL_WORDS),
        "closeness": np.array(
            [s.closeness.get(p.runs[0].start // WINDOW_STRIDE, 0.0) for s in sources for p in s.passages]
        ),
    }
    signals |= _name_signals(query, names, parents, signals["name"]) | _shape_signals(passages, text)
    identifiers = {
        name.text: term_weights.get(whole_term(name.text), 0) for name in query.names if name.looks_like_code
    }
    signals["identifiers"] = relative(text.total_of_words(identifiers))
    is_named = signals["name_match"] + signals["qualified"] + signals["named"] / 2
    leads = {
        "used_by_match": relative(signals["text"] * signals["title_held"]) ** 2,
        "used_by_named": relative(is_named),
    }
    signals |= _use_signals(names, text, leads)

    pairs, triples = text.shared_runs(query.text.partition("\n")[0], 2), text.shared_runs(query.text, 3)
    by_row = {
        "word_pairs": np.log1p(pairs),
        "word_triples": np.log1p(triples) / 2,
        "pasted_line": _pasted_lines(query, text.lines),
        "frame": _frames(sources, len(text.lines)),
        "sets_value": _values_set(query, text, in_name, title),
    }
    signals |= {name: text.best(values) for name, values in by_row.items()}
    phrase = _phrase_rows(query, text.lines)
    relevance = line_title + relative(text.in_line @ whole) / 2 + 10 * phrase + by_row["frame"] + by_row["sets_value"]
    relevance += by_row["pasted_line"] / 2 + (by_row["word_pairs"] + by_row["word_triples"]) / 5
    has_phrase = text.best(phrase) > 0
    return PassageTable(
        sources, passages, source_of, signals, has_phrase, term_weights, text.first_row, relevance, text.is_comment
    )


def _names(passages: Sequence[CodePassage], lines: Sequence[list[str]]) -> tuple[list[str], list[str]]:
    """Each passage's name and its parent's. A class is the parent of its later parts; a block has its key's name."""
    names, parents = [], []
    for (symbol, runs), its_lines in zip(passages, lines, strict=True):
        if symbol is None:
            key = _KEY.match(its_lines[0])
            name, parent = (key[1] or key[2]) if key else "", ""
        elif symbol.kind in TYPE_KINDS and symbol.start_line not in runs[0]:
            name, parent = "", symbol.name
        else:
            name, parent = symbol.name, symbol.parent or ""
        names.append(name)
        parents.append(parent)
    return names, parents


@lru_cache(maxsize=50_000)
def _terms_in(name: str) -> tuple[frozenset[str], frozenset[str]]:
    """All of its terms, and those of its pieces."""
    found = words(name)
    pieces = frozenset(term for word in found for term in piece_terms(word))
    return frozenset(term for word in found for term in terms_of(word)), (pieces - STOP_WORDS) or pieces


def _terms_in_names(names: Sequence[str], terms: Mapping[str, int]) -> Flags:
    held, wanted = np.zeros((len(names), len(terms)), bool), frozenset(terms)
    for row, name in enumerate(names):
        for term in _terms_in(name)[0] & wanted:
            held[row, terms[term]] = True
    return held


def _name_signals(query: Query, names: Sequence[str], parents: Sequence[str], of_title: Floats) -> Signals:
    as_code = {name.text for name in query.names if name.looks_like_code or name.is_capitalised}
    qualified, terms = frozenset(query.qualified_names), frozenset(query.terms)
    alone = query.names[-1].text if query.kind == "symbol" and query.names else None

    def row(name: str, parents: str) -> tuple[float, ...]:
        pieces, parent = _terms_in(name)[1], parents.rpartition(".")[2]
        covered = (len(pieces & asked) / (len(pieces) or 1) for asked in (query.title_terms, terms))
        return *covered, name in as_code, name == alone, f"{parent}.{name}" in qualified, parent in as_code

    by_title, *columns = np.array(list(map(row, names, parents)), float).T
    signals = dict(zip(("name_covered", "named", "named_alone", "qualified", "parent_named"), columns, strict=True))
    return signals | {"name_match": by_title * of_title}


def _shape_signals(passages: Sequence[CodePassage], text: PassageText) -> Signals:
    signals: Signals = {
        name: np.zeros(len(passages))
        for name in ("function", "type", "type_part", "value", "constructor", "private", "imports")
    }
    lengths = text.sizes.copy()
    for at, (symbol, runs) in enumerate(passages):
        if symbol is None:
            lines = text.lines[text.first_row[at] : text.first_row[at] + text.sizes[at]]
            signals["imports"][at] = bool(_IMPORT.match(lines[len(lines) // 2]) or "Copyright" in "".join(lines[:3]))
        elif symbol.kind in TYPE_KINDS:
            signals["type" if symbol.start_line in runs[0] else "type_part"][at] = 1
        else:
            # Only a part of a long definition may have been read.
            lengths[at] += max(runs[0].start - symbol.start_line, 0) + max(symbol.end_line - runs[-1][-1], 0)
            if symbol.kind not in ("section", "suite"):
                signals["value" if symbol.kind in VALUE_KINDS else "function"][at] = 1
                signals["constructor"][at] = symbol.name in _CONSTRUCTORS
                signals["private"][at] = symbol.name[0] == "_" != symbol.name[-1]
    only_comment = text.total(text.is_comment) >= np.maximum(text.sizes - 1, 1)
    return signals | {"length": np.log(lengths) / 3, "only_comment": only_comment.astype(float)}


def _use_signals(names: Sequence[str], text: PassageText, leads: Signals) -> Signals:
    """For each passage, the best lead among those whose code uses its name. A name that many define says less."""
    nameless = len(text.vocabulary)
    own = np.array([text.vocabulary.get(name, nameless) for name in names])
    definers = np.bincount(own, minlength=nameless + 1)
    uses = np.flatnonzero((definers[text.word] > 0) & (own[text.passage] != text.word) & ~text.is_comment[text.row])
    signals = {}
    for name, lead in leads.items():
        best_user = np.zeros(nameless + 1)
        np.maximum.at(best_user, text.word[uses], lead[text.passage[uses]])
        signals[name] = best_user[own] / np.sqrt(definers[own])
    return signals


def _pasted_lines(query: Query, lines: Sequence[str]) -> Floats:
    """A traceback's arrows and line numbers are left off. A line that occurs in many places says little about each."""
    pasted = {line.lstrip("->+0123456789 \t").rstrip() for line in query.text.split("\n")[1:]}
    rows = defaultdict(list)
    for row, line in enumerate(map(str.strip, lines) if pasted else ()):
        if line in pasted and len(line) >= _SHORTEST_PASTED_LINE:
            rows[line].append(row)
    values = np.zeros(len(lines))
    for found in rows.values():
        values[found] = 1 / len(found)
    return values


def _frames(sources: Sequence[ReadFile], rows: int) -> Floats:
    values, row = np.zeros(rows), 0
    for source in sources:
        outermost_first = list(enumerate(source.frames, 1))[::-1]
        for run in chain.from_iterable(passage.runs for passage in source.passages):
            for depth, line in outermost_first:
                if line in run:
                    values[row + line - run.start] = 1 / depth
            row += len(run)
    return values


def _values_set(query: Query, text: PassageText, in_name: Flags, title: Floats) -> Floats:
    """For a line that gives a literal value, the share of the query that it and its definition's name hold."""
    values = np.zeros(len(text.lines))
    if query.asks_for_value:
        held = (text.in_line | in_name[text.passage_of_row]) @ title
        for row in np.flatnonzero(text.in_line.any(axis=1) & ~text.is_comment).tolist():
            values[row] = held[row] * bool(_LITERAL.search(text.lines[row][:500]))
    return values


def _phrase_rows(query: Query, lines: Sequence[str]) -> Floats:
    values = np.zeros(len(lines))
    for phrase in query.phrases:
        text, row, counted = "\n".join(lines), 0, 0
        for match in re.finditer(phrase_pattern(phrase), text, re.IGNORECASE):
            row, counted = row + text.count("\n", counted, match.start()), match.start()
            values[row] = 1
    return values
