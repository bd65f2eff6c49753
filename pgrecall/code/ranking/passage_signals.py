"""Evidence for one query in the passages of the likeliest files: a value per passage for each named signal.

Postings know nothing finer than a window, so this reads the text. docs/ranking.md describes the signals.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pgrecall.code.exact.texts import DefinitionLines
from pgrecall.code.ranking.passage_text import PassageText
from pgrecall.code.ranking.passages import Flags
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.prepared import SHAPE, TYPICAL_WORDS, PreparedFile, Vocabulary
from pgrecall.code.ranking.query import Query
from pgrecall.code.ranking.values import literal_rows, section_row, setting_row
from pgrecall.search.scoring import Floats, Integers, Signals, best_first, idf, relative, saturate, to_shares
from pgrecall.search.terms import whole_term, word_terms, words

_SHORTEST_PASTED_LINE = 16
_LEADS = 30
"""How many passages pass some of their evidence on to what they use."""
Rows = tuple[Integers, Floats]
"""Some rows, and a value for each."""


@dataclass(frozen=True, eq=False)
class ReadFile:
    project: str
    path: str
    is_source: bool
    is_config: bool
    file: PreparedFile
    closeness: Floats
    """By window, how much nearer in meaning it is than the file's others."""
    frames: Sequence[int]
    """Its lines in the query's stack trace, innermost first."""


@dataclass(frozen=True)
class PassageTable:
    """The passages of all the sources, in order."""

    sources: Sequence[ReadFile]
    text: PassageText
    signals: Signals
    has_phrase: Flags
    matches: Flags
    """Whether any of its lines holds a part of the query."""
    term_weights: Mapping[str, float]
    relevance: Floats
    """For each row, how much of the query it holds."""
    sets_value: int | None
    """The passage of source that assigns the value which the query asks for."""
    configures: int | None
    """The section of config that is named for the thing whose settings the query asks for."""

    @property
    def source_of(self) -> Integers:
        return self.text.source_of

    def symbol(self, passage: int) -> DefinitionLines | None:
        source = int(self.source_of[passage])
        return self.sources[source].file.symbols[int(passage - self.text.first_passage[source])]

    def lines_of(self, passage: int) -> tuple[Integers, Floats, Flags]:
        """Their numbers, their relevance, and whether each is a comment."""
        source = self.source_of[passage]
        file, first_row = self.sources[source].file, self.text.first_row_of_file[source]
        rows = np.flatnonzero(file.passage_of_row == int(passage - self.text.first_passage[source]))
        return rows + 1, self.relevance[rows + first_row], file.is_comment[rows]


def weigh_passages(
    query: Query, term_weights: Mapping[str, float], sources: Sequence[ReadFile], vocabulary: Vocabulary
) -> PassageTable:
    """Each source must have a passage."""
    terms = [term for term, weight in term_weights.items() if weight]
    text = PassageText([source.file for source in sources], vocabulary, terms)
    source_of, in_name, in_parent = text.source_of, text.in_name, text.in_parent

    weights = np.array([term_weights[term] for term in terms], float)
    # The title's terms count by rarity alone, however often the rest of an issue repeats them.
    in_title = [(term in query.title_terms or term in query.compounds) / query.terms.get(term, 1) for term in terms]
    whole, title = to_shares(weights), to_shares(weights * np.array(in_title, float))
    in_path = np.array([[term in own for term in terms] for own in (_terms_in(s.path) for s in sources)], bool)
    in_place = in_name | in_parent | in_path[source_of]
    in_code, in_comments = text.counts()
    strength = saturate(in_code + in_comments, (text.code_words + text.comment_words)[:, None] / TYPICAL_WORDS)
    held = (strength > 0) | in_name
    holders = np.add.reduceat(held, text.first_passage, dtype=np.intp)
    rarity_in_file = idf(holders, np.bincount(source_of)[:, None])
    line_title, is_opening = text.in_line @ title, text.first_row[text.passage_of_row[text.rows]] == text.rows

    signals: Signals = {
        "text": relative(strength @ whole),
        "code": relative(saturate(in_code, text.code_words[:, None] / TYPICAL_WORDS) @ whole),
        "distinctive": relative((strength * rarity_in_file[source_of]) @ whole),
        "stretch": relative(text.best(text.rows, text.in_stretch() @ whole)),
        "title_held": (held | in_place) @ title,
        "title_in_code": ((in_code > 0) | in_place) @ title,
        "opening": text.best(text.rows, line_title * is_opening),
        "name": in_name @ title,
        "name_in_text": relative(in_name @ whole),
        "parent": in_parent @ title,
        "parent_in_text": relative(in_parent @ whole),
        "closeness": np.concatenate([source.closeness.take(source.file.windows, mode="clip") for source in sources]),
        **dict(zip(SHAPE, np.concatenate([source.file.shape for source in sources], axis=1), strict=True)),
    }
    signals |= _name_signals(query, text, terms, signals["name"])
    if query.prose_terms:
        in_prose = np.array([query.prose_terms.get(term, 0) / query.terms.get(term, 1) for term in terms], float)
        signals["prose"] = relative(strength @ (weights * in_prose * idf(holders.sum(axis=0), text.passages)))
        signals["named_in_title"] = text.by_word({name.text: 1 for name in query.names if name.in_title})[text.name]
    identifiers = {
        name.text: term_weights.get(whole_term(name.text), 0) for name in query.names if name.looks_like_code
    }
    signals["identifiers"] = relative(text.total_of_words(identifiers))
    is_named = signals["name_match"] + signals["qualified"] + signals["named"] / 2
    signals["used_by_match"] = _used_by(text, relative(signals["text"] * signals["title_held"]) ** 2)
    signals["used_by_named"] = _used_by(text, relative(is_named))

    pairs, triples = _shared_runs(query, text)
    literals = literal_rows(query, text, title)
    setting = setting_row(query, text, [*literals], [source.is_source for source in sources]) if literals else None
    section = section_row(query, text, [each.path.count("/") if each.is_config else None for each in sources])
    by_row = {
        "word_pairs": (pairs, 0.2),
        "word_triples": (triples, 0.2),
        "pasted_line": (_pasted_lines(query, text), 0.5),
        "frame": (_frames(sources, text), 1),
        "sets_value": (_as_rows(literals), 1),
    }
    signals |= {name: text.best(*found) for name, (found, _) in by_row.items()}
    phrases = _phrase_rows(query, text)
    relevance = np.zeros(len(text.passage_of_row))
    relevance[text.rows] = line_title + relative(text.in_line @ whole) / 2
    for (rows, values), weight in (*by_row.values(), (phrases, 10)):
        relevance[rows] += weight * values
    relevance[[row for row in (setting, section) if row is not None]] += 10
    relevant = np.flatnonzero(relevance > 0)
    matches = text.best(relevant, relevance[relevant]) > 0
    promoted = (None if row is None else int(text.passage_of_row[row]) for row in (setting, section))
    return PassageTable(sources, text, signals, text.best(*phrases) > 0, matches, term_weights, relevance, *promoted)


@lru_cache(maxsize=10_000)
def _terms_in(path: str) -> frozenset[str]:
    return frozenset(term for word in words(path) for term in word_terms(word))


def _name_signals(query: Query, text: PassageText, terms: Sequence[str], of_title: Floats) -> Signals:
    as_code = text.by_word({name.text: 1 for name in query.names if name.looks_like_code or name.is_capitalised})
    alone = query.names[-1].text if query.kind == "symbol" and query.names else ""
    qualified = np.zeros(text.passages)
    for parent, _, name in (each.partition(".") for each in query.qualified_names):
        qualified[(text.name == text.vocabulary.get(name, -1)) & (text.parent == text.vocabulary.get(parent, -1))] = 1
    by_title, by_text = (
        np.minimum(text.in_name @ np.array([term in asked for term in terms], float) / text.name_pieces, 1)
        for asked in (query.title_terms, query.terms)
    )
    return {
        "name_covered": by_text,
        "name_match": by_title * of_title,
        "named": as_code[text.name],
        "named_alone": (text.name == (text.vocabulary.get(alone) or -1)).astype(float),
        "qualified": qualified,
        "parent_named": as_code[text.parent],
    }


def _used_by(text: PassageText, lead: Floats) -> Floats:
    """For each passage, the best lead among those whose code uses its name. A name that many define says less."""
    leaders = np.zeros(text.passages, bool)
    leaders[best_first(lead, _LEADS)] = True
    (user, name), (names, name_of, definers) = text.uses(leaders & (lead > 0)), text.names
    best_user = np.zeros(len(names))
    np.maximum.at(best_user, name, lead[user])
    used: Floats = (best_user / np.sqrt(definers))[name_of]
    return used


def _shared_runs(query: Query, text: PassageText) -> tuple[Rows, Rows]:
    """Pairs of words from the title, and triples from the whole query."""
    title = query.text.partition("\n")[0]
    if title == query.text:
        pairs, triples = text.shared_runs(title, (2, 3))
    else:
        (pairs,), (triples,) = text.shared_runs(title, (2,)), text.shared_runs(query.text, (3,))
    (pairs, by_pair), (triples, by_triple) = (np.unique(rows, return_counts=True) for rows in (pairs, triples))
    return (pairs, np.log1p(by_pair)), (triples, np.log1p(by_triple) / 2)


def _as_rows(values: Mapping[int, float]) -> Rows:
    return np.fromiter(values, np.intp, len(values)), np.fromiter(values.values(), float, len(values))


def _pasted_lines(query: Query, text: PassageText) -> Rows:
    """A traceback's arrows and line numbers are left off. A line that occurs in many places says little about each."""
    lines = (line.lstrip("->+0123456789 \t").rstrip() for line in query.text.split("\n")[1:])
    pasted, rows = {line for line in lines if len(line) >= _SHORTEST_PASTED_LINE}, defaultdict(list)
    for file, first in zip(text.files, text.first_row_of_file.tolist(), strict=True) if pasted else ():
        for row, line in enumerate(map(str.strip, file.text.split("\n")), first):
            if line in pasted:
                rows[line].append(row)
    return _as_rows({row: 1 / len(found) for found in rows.values() for row in found})


def _frames(sources: Sequence[ReadFile], text: PassageText) -> Rows:
    values = {}
    for source, first in zip(sources, text.first_row_of_file.tolist(), strict=True):
        for depth, line in reversed(list(enumerate(source.frames, 1))):
            if line <= source.file.rows:
                values[first + line - 1] = 1 / depth
    return _as_rows(values)


def _phrase_rows(query: Query, text: PassageText) -> Rows:
    values = {}
    for pattern in map(phrase_pattern, query.phrases):
        for file, row in zip(text.files, text.first_row_of_file.tolist(), strict=True):
            counted = 0
            for match in re.finditer(pattern, file.text, re.IGNORECASE):
                row, counted = row + file.text.count("\n", counted, match.start()), match.start()
                values[row] = 1.0
    return _as_rows(values)
