"""Whether the files and names that memories mention have changed or gone.

A citation records how the code was, so the index alone can check it. For a mere mention the repository's history must
show that the thing was once there: a name that it never had may belong to a library, and proves nothing.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgrecall.audit.evidence.history import History
from pgrecall.audit.evidence.names import Fate, Mention, NameFates
from pgrecall.audit.records import PERSONAL_TYPES, Finding, Item
from pgrecall.base.text import shorten
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.citing import folder_mentions, name_mentions, path_mentions
from pgrecall.memory.citations.indexed_code import IndexedCode

_CITATION_KINDS = {"intact": "code_intact", "moved": "citation_moved", "changed": "code_changed", "gone": "code_gone"}
_GONE = ("code_gone", "code_removed")
_LESSONS = (*PERSONAL_TYPES, "decision", "convention")
"""They outlive the code that prompted them."""


def has_mentions(item: Item) -> bool:
    text = f"{item.description}\n{item.text}"
    return bool((item.memory and item.memory.citations) or "/" in text or path_mentions(text) or name_mentions(text))


def code_findings(items: Sequence[Item], code: IndexedCode | None, history: History | None) -> list[list[Finding]]:
    """For each item. Raises GitError."""
    checked = [
        [check_citation(code, c) for c in item.memory.citations] if code and item.memory else [] for item in items
    ]
    if history is None:
        return [_summed_up(i, [_cited(i, check) for check in checks]) for i, checks in zip(items, checked, strict=True)]
    # An import cites the code as it was at the import. Only history knows how it was when the file was written.
    checked = [
        [check for check in checks if not item.path or check.citation.explicit or check.state != "intact"]
        for item, checks in zip(items, checked, strict=True)
    ]
    mentioned = [_mentions(item, checks, history) for item, checks in zip(items, checked, strict=True)]
    lost = {_word(check.citation.symbol) for checks in checked for check in checks if check.state == "gone"} - {""}
    names = NameFates(code, history, [m for mentions in mentioned for m in mentions if not m.is_path], lost)

    def fates(item: Item, checks: Sequence[Check], mentions: Sequence[Mention]) -> Iterator[Fate | None]:
        files = [path for mention in mentions if mention.is_path for path in history.files_ending(mention.name)]
        yield from (_traced(item, check, history, names) or _cited(item, check) for check in checks)
        yield from (_file_fate(m, history) if m.is_path else names.of(m, files) for m in mentions)

    return [_summed_up(each[0], [*filter(None, fates(*each))]) for each in zip(items, checked, mentioned, strict=True)]


def _word(symbol: str | None) -> str:
    return (symbol or "").rpartition(".")[2]


def _cited(item: Item, check: Check) -> Fate:
    cited = check.citation
    # A citation follows its code, but the text doesn't.
    moves = (cited.path, check.path or ""), (_word(cited.symbol), _word(check.symbol))
    misleads = check.state == "moved" and any(old != new and old in item.text for old, new in moves)
    kind = "code_moved" if misleads else _CITATION_KINDS[check.state]
    return Fate(kind, str(cited), not cited.symbol, {"place": check.place} if check.place else {})


def _traced(item: Item, check: Check, history: History, names: NameFates) -> Fate | None:
    """Gone from the index is no proof: the checkout may be on another branch, or the code moved and edited."""
    if check.state != "gone" or not item.claims:
        return None
    word = _word(check.citation.symbol)
    mention = Mention(item, item.claims[0], word or check.citation.path, not word)
    if homes := names.definers(word):
        fate: Fate | None = mention.fate("code_moved", place=", ".join(sorted(homes)[:3]))
    else:
        fate = names.lost(mention) if word else _file_fate(mention, history)
    return replace(fate, name=str(check.citation)) if fate and fate.kind != "code_intact" else None


def _mentions(item: Item, checks: Sequence[Check], history: History) -> list[Mention]:
    """Those that no citation covers, each with the first sentence that has it."""
    cited = [check.citation for check in checks]
    found: dict[str, Mention] = {}
    for claim in (claim for claim in item.claims if claim.role != "why"):
        text = claim.text.replace(f"{history.root}/", "")
        paths = [p for p in path_mentions(text) if "/" in p or history.files_ending(p) or history.departures_of(p)]
        for path in (*paths, *folder_mentions(text)):
            if ".." not in path and not any(f"/{citation.path}".endswith(f"/{path}") for citation in cited):
                found.setdefault(path, Mention(item, claim, path, True))
        for name in (name for name in name_mentions(text) if name not in paths and len(_word(name)) > 2):
            if all(_word(citation.symbol) != _word(name) for citation in cited):
                found.setdefault(name, Mention(item, claim, name, False))
    return list(found.values())


def _file_fate(mention: Mention, history: History) -> Fate | None:
    name = mention.name
    if history.has(name):
        return mention.fate("code_intact")
    if not (departures := history.departures_of(name)) or mention.knows_of(last := departures[0]):
        return None
    places = [place for change in departures if (place := history.present_path(change))]
    if not (places or last.commit) and len(namesakes := history.files_ending(posixpath.basename(name))) == 1:
        places = namesakes  # git sees a move that is not staged as a deletion
    if places and name.endswith("/"):
        return mention.fate("code_moved", place=posixpath.commonpath(map(posixpath.dirname, places)) + "/")
    if places:
        return mention.fate("code_moved", place=places[0])
    return mention.gone(last, is_certain="/" in name or last.path == name)  # a bare `config.json` may be anybody's


def _summed_up(item: Item, fates: Sequence[Fate]) -> list[Finding]:
    findings = [Finding(fate.kind, {"name": fate.name, **fate.details}) for fate in fates if fate.kind != "code_intact"]
    if fates and not findings:
        return [Finding("code_intact", {"names": shorten(", ".join(fate.name for fate in fates), 160)})]
    # The file that held a lost function may well remain.
    has_name_gone = any(fate.is_proof and not fate.is_path for fate in fates)
    survivors = [
        f for f in fates if f.kind not in _GONE and not (has_name_gone and f.is_path and f.kind == "code_intact")
    ]
    if any(fate.is_proof for fate in fates) and item.is_brief and not survivors and item.type not in _LESSONS:
        findings.insert(0, Finding("subject_gone"))
    return findings
