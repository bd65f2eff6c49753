"""Whether the files and names that memories mention have changed or gone.

A citation records how the code was, so the index alone can check it. For a mere mention the repository's history must
show that the thing was once there: a name that it never had may belong to a library, and proves nothing.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgrecall.audit.evidence.definitions import ReadSymbols, Versions, has_definitions
from pgrecall.audit.evidence.history import CodeHistory
from pgrecall.audit.evidence.mentions import Fate, Mention
from pgrecall.audit.evidence.names import NameFates
from pgrecall.audit.records import PERSONAL_TYPES, AuditFinding, AuditItem
from pgrecall.base.text import shorten
from pgrecall.code.languages import language_of
from pgrecall.memory.citations.checks import Check, check_citation
from pgrecall.memory.citations.citing import folder_mentions, name_mentions, path_mentions
from pgrecall.memory.citations.explaining import explained
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.statements.lapses import speaks_of_the_past

_CITATION_KINDS = {"intact": "code_intact", "moved": "citation_moved", "changed": "code_changed", "gone": "code_gone"}
_GONE = ("code_gone", "code_removed")
_LESSONS = (*PERSONAL_TYPES, "decision", "convention")
"""They outlive the code that prompted them."""
_PLACE = "\0"
"""Stands for the path in its sentence."""
_CLAUSE_END = re.compile(r"[;；，]|\s[—–]\s|,\s(?=not|never|and|but|so|which|because)|\s(?:because|so that)\s")
_NEED_NOT_EXIST = re.compile(
    r"\b(?:no|not|never|dont|avoid|instead of|rather than|forbid\w*|ban(?:ned)?|off.limits|nicht|kein\w*|pas|nunca|не"
    r"|não|will|would|should|plan(?:s|ned)?|todo|if|e\.g|example|such as|like|their|upstream)\b"
    r"|n't|不|别|禁|创建|新建|生成|例如|仓库"
    r"|\b(?:repo|repository|library|package|plugin|framework)(?:'s|:|,|\s(?:at|in|under|has)\b|\s?\(|\s\0)"
    r"|\b(?:creat\w*|add|generat\w*|writ(?:es?|ten)|outputs?)\b[^\0.]*\0|\bnew\W+(?:\w+\W+)?\0"
    r"|\0\W*(?:is |are )?(?:creat|generat)ed",
    re.IGNORECASE,
)
"""The clause around a path may warn against the file, plan or make it, give it as an example, or place it elsewhere."""
_PLACEHOLDER = re.compile(r"([NXY])\1\1|\b(?:foo|xxx|path/to)\b")
MOST_EXPLAINED = 200
"""Changed citations, each of which takes a few runs of git."""


def has_mentions(item: AuditItem) -> bool:
    text = f"{item.description}\n{item.text}"
    return bool((item.memory and item.memory.citations) or "/" in text or path_mentions(text) or name_mentions(text))


def code_findings(
    items: Sequence[AuditItem], code: IndexedCode | None, history: CodeHistory | None, read: ReadSymbols
) -> list[list[AuditFinding]]:
    """For each item. Raises GitError."""
    checked = _checked(items, code)
    if history is None:
        return [_summed_up(i, [_cited(i, check) for check in checks]) for i, checks in zip(items, checked, strict=True)]
    # An import cites the code as it was at the import. Only history knows how it was when the file was written.
    checked = [
        [check for check in checks if not item.path or check.citation.explicit or check.state != "intact"]
        for item, checks in zip(items, checked, strict=True)
    ]
    mentioned = [_mentions(item, checks, history) for item, checks in zip(items, checked, strict=True)]
    lost = (_lost(item, check) for item, checks in zip(items, checked, strict=True) for check in checks)
    mentions = [*(mention for found in mentioned for mention in found), *filter(None, lost)]
    names = NameFates(code, history, Versions(history, read), [m for m in mentions if not m.is_path])
    absent = _absent(mentions, code, history)

    def fates(item: AuditItem, checks: Sequence[Check], mentions: Sequence[Mention]) -> Iterator[Fate | None]:
        yield from (_traced(item, check, history, names) or _cited(item, check) for check in checks)
        for mention in mentions:
            if (kind := absent.get(mention.name)) and _is_taken_to_exist(mention, history):
                yield mention.fate(kind)
            else:
                yield _file_fate(mention, history) if mention.is_path else names.of(mention)

    return [_summed_up(each[0], [*filter(None, fates(*each))]) for each in zip(items, checked, mentioned, strict=True)]


def _checked(items: Sequence[AuditItem], code: IndexedCode | None) -> list[list[Check]]:
    if code is None:
        return [[] for _ in items]
    left = iter(range(MOST_EXPLAINED))

    def told(check: Check) -> Check:
        is_wanted = check.state == "changed" and next(left, None) is not None
        return explained(check, code, code.checkout.folder, None) if is_wanted else check

    code.read_ahead(cited.path for item in items if item.memory for cited in item.memory.citations)
    return [[told(check_citation(code, c)) for c in item.memory.citations] if item.memory else [] for item in items]


def _absent(mentions: Sequence[Mention], code: IndexedCode | None, history: CodeHistory) -> dict[str, str]:
    """The kind of finding for each path that is not there, and that no commit which was read took away."""
    paths = {m.name for m in mentions if m.is_path and _is_taken_to_exist(m, history)}
    paths = {p for p in paths if not (history.has(p) or history.departures_of(p) or (code and code.files_ending(p)))}
    if not paths or history.is_shallow:
        return {}
    held = history.ever_held(paths := {path for path in paths if not history.is_ignored(path)})
    return {path: "code_gone" if path in held else "code_missing" for path in paths}


def _is_taken_to_exist(mention: Mention, history: CodeHistory) -> bool:
    """As a file of this repository: in one of its folders, or written as code in a note that says little else."""
    name, claim = mention.name, mention.claim
    folder, _, rest = name.partition("/")
    if not (rest and language_of(name) and rest.rpartition(".")[2].islower()) or "." in folder[1:]:
        return False
    if _PLACEHOLDER.search(name):
        return False
    is_marked = (folder == "src" and has_definitions(name)) or (mention.item.is_brief and f"`{name}`" in claim.text)
    prose = re.sub(r"`[^`]*`|[!-~]*/[!-~]*", lambda code: f" {_PLACE * (name in code[0])} ", claim.text)
    clause = f"{claim.intro} " + next((part for part in _CLAUSE_END.split(prose) if _PLACE in part), prose)
    is_excused = _NEED_NOT_EXIST.search(" ".join(clause.split())) or speaks_of_the_past(f"{claim.intro} {prose}")
    return (is_marked or history.has_folder(folder)) and not is_excused


def _word(symbol: str | None) -> str:
    return (symbol or "").rpartition(".")[2]


def _cited(item: AuditItem, check: Check) -> Fate:
    cited = check.citation
    # A citation follows its code, but the text doesn't.
    moves = (cited.path, check.path or ""), (_word(cited.symbol), _word(check.symbol))
    misleads = check.state == "moved" and any(old != new and old in item.text for old, new in moves)
    kind = "code_moved" if misleads else _CITATION_KINDS[check.state]
    details = {"place": check.place} if check.place else {}
    if change := check.change:
        details |= {"change": change.lines} | ({"commit": change.commit[:10]} if change.commit else {})
    return Fate(kind, str(cited), not cited.symbol, details)


def _lost(item: AuditItem, check: Check) -> Mention | None:
    word = _word(check.citation.symbol)
    return (
        Mention(item, item.claims[0], word or check.citation.path, not word)
        if check.state == "gone" and item.claims
        else None
    )


def _traced(item: AuditItem, check: Check, history: CodeHistory, names: NameFates) -> Fate | None:
    """Gone from the index is no proof: the checkout may be on another branch, or the code moved and edited."""
    if not (mention := _lost(item, check)):
        return None
    word = _word(check.citation.symbol)
    if homes := names.definers(word):
        fate: Fate | None = mention.fate("code_moved", place=", ".join(sorted(homes)[:3]))
    else:
        fate = names.lost(mention) if word else _file_fate(mention, history)
    return replace(fate, name=str(check.citation)) if fate and fate.kind != "code_intact" else None


def _mentions(item: AuditItem, checks: Sequence[Check], history: CodeHistory) -> list[Mention]:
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
    for path in [m.name for m in found.values() if m.is_path]:  # a file that it names in full, and then for short
        if any(other.endswith(f"/{path}") for other in found):
            del found[path]
    files = tuple(path for m in found.values() if m.is_path for path in history.files_ending(m.name))
    return [replace(mention, files=files) for mention in found.values()]


def _file_fate(mention: Mention, history: CodeHistory) -> Fate | None:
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


def _summed_up(item: AuditItem, fates: Sequence[Fate]) -> list[AuditFinding]:
    findings = [
        AuditFinding(fate.kind, {"name": fate.name, **fate.details}) for fate in fates if fate.kind != "code_intact"
    ]
    if fates and not findings:
        return [AuditFinding("code_intact", {"names": shorten(", ".join(fate.name for fate in fates), 160)})]
    # The file that held a lost function may well remain.
    has_name_gone = any(fate.is_proof and not fate.is_path for fate in fates)
    survivors = [
        f for f in fates if f.kind not in _GONE and not (has_name_gone and f.is_path and f.kind == "code_intact")
    ]
    if any(fate.is_proof for fate in fates) and item.is_brief and not survivors and item.type not in _LESSONS:
        findings.insert(0, AuditFinding("subject_gone"))
    return findings
