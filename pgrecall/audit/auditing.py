"""Making a report: gather the evidence, let a model add its view if there is one, and conclude."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pgrecall.audit.evidence.code import code_findings, has_mentions
from pgrecall.audit.evidence.history import CodeHistory
from pgrecall.audit.evidence.text import age_findings, text_findings
from pgrecall.audit.evidence.transcripts import transcript_findings
from pgrecall.audit.inventory import Inventory, take_inventory, without_secrets
from pgrecall.audit.judge import SEVERITIES, Judge, Question, about_item, about_pair, most_pairs
from pgrecall.audit.pairs import Meanings, find_pairs, pair_findings
from pgrecall.audit.records import AuditFinding, AuditItem, AuditShelf, Pair, Report, Verdict, digest
from pgrecall.audit.scoring import Scale, conclude, is_settled, worst_first
from pgrecall.audit.wording import Wording, wording_for
from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import storable
from pgrecall.errors import DatabaseUnavailable, InputError, PgrecallError
from pgrecall.gate import allow_chat, chat_question, may_chat
from pgrecall.memory.citations.indexed_code import IndexedCode
from pgrecall.memory.files.claude_files import TYPES
from pgrecall.memory.files.note_files import split_frontmatter
from pgrecall.memory.inputs import LONGEST_TEXT, one_of
from pgrecall.memory.records import CATEGORIES
from pgrecall.projects import git
from pgrecall.projects.context import Context
from pgrecall.providers.chat_models import chosen_model


@dataclass(frozen=True)
class Spending:
    """What a report may ask of a chat model. By default it only reuses the answers that it has."""

    may_call: bool = False
    confirm: Callable[[str], bool] | None = None
    """Puts a question to the user, for a key that has not been allowed yet."""


FREE = Spending()


def audit(context: Context, spending: Spending = FREE, progress: Progress = SILENT) -> Report:
    progress.stage("Reading memories")
    return report_on(context, take_inventory(context), spending, progress)


def score_text(context: Context, text: str, kind: str, spending: Spending, progress: Progress = SILENT) -> Report:
    """As if it were saved now in the caller's project. Nothing is stored."""
    if not (text := storable(text).strip()) or len(text) > LONGEST_TEXT:
        raise InputError(f"The text has {len(text):,} characters. Give from 1 to {LONGEST_TEXT:,}.")
    kind = one_of(kind, "type", (*TYPES, *CATEGORIES)) if kind.strip() else ""
    document = split_frontmatter(text.lstrip("\ufeff").replace("\r\n", "\n"))
    inventory = take_inventory(context)
    shelf = inventory.shelves[0] if inventory.subject and inventory.shelves else AuditShelf("", [], folder=context.cwd)
    shelf = replace(shelf, label=shelf.label or context.cwd.name)
    item = AuditItem(digest(text), shelf.label, document.body, kind or document.text("type").lower(), context.now)
    item = without_secrets(replace(item, description=document.text("description")))
    return _Audit(context, progress).of_newcomer(item, shelf, spending)


def report_on(context: Context, inventory: Inventory, spending: Spending = FREE, progress: Progress = SILENT) -> Report:
    return _Audit(context, progress).of(inventory, spending)


class _Audit:
    def __init__(self, context: Context, progress: Progress) -> None:
        self._caller, self._progress = context, progress
        self._say: Wording = wording_for(context.settings)
        self._scale = Scale.of(context.settings)
        self._meanings = Meanings(context.db, context.settings, progress)
        model = chosen_model(context.settings)
        self._judge = Judge(context.settings, model, self._say) if model else None

    def of(self, inventory: Inventory, spending: Spending) -> Report:
        findings: dict[str, list[AuditFinding]] = {}
        pairs: list[Pair] = []
        for shelf in inventory.shelves:
            self._progress.stage(f"Checking {shelf.label or 'the global memories'}")
            findings |= _findings_on(self._caller, shelf, self._say)
            # What is about to go needs no reconciling, and must not be the reason why its twin goes.
            pairs += find_pairs([item for item in shelf.items if not is_settled(findings[item.id])], self._meanings)
        report = self._concluded(inventory.items, findings, pairs, spending)
        indexes = [index for shelf in inventory.shelves for index in shelf.indexes]
        return replace(report, subject=inventory.subject, indexes=indexes)

    def of_newcomer(self, item: AuditItem, shelf: AuditShelf, spending: Spending) -> Report:
        findings = _findings_on(self._caller, replace(shelf, items=[item]), self._say)
        current = [other for other in shelf.items if not is_settled(other.findings)]
        pairs = [pair for pair in find_pairs([*current, item], self._meanings) if item in (pair.older, pair.newer)]
        return self._concluded([item], findings, pairs, spending)

    def _concluded(
        self,
        items: Sequence[AuditItem],
        findings: dict[str, list[AuditFinding]],
        pairs: Sequence[Pair],
        spending: Spending,
    ) -> Report:
        self._note_meanings()
        judge, duplicates = self._judge, [pair for pair in pairs if pair.kind == "duplicate"]
        questions = {i.id: about_item(i, findings[i.id]) for i in items if judge and not is_settled(findings[i.id])}
        doubtful = sorted((p for p in pairs if p.kind != "duplicate"), key=lambda p: (not p.is_conflict, -p.closeness))
        asked = doubtful[: most_pairs(max(len(items), 2))] if judge else []
        if judge:
            self._consult(judge, [*questions.values(), *map(about_pair, asked)], spending)
        conflicts = [pair for pair in (*map(self._ruled, asked), *doubtful[len(asked) :]) if pair.is_conflict]
        for item, finding in (found for pair in (*conflicts, *duplicates) for found in pair_findings(pair)):
            findings.get(item.id, []).append(finding)
        verdicts = worst_first(self._verdict(item, findings[item.id], questions.get(item.id)) for item in items)
        conflicts.sort(key=lambda pair: SEVERITIES.index(pair.severity))
        report = Report(self._caller.now, None, verdicts, conflicts, duplicates)
        if judge:
            failures = [why for q in (*questions.values(), *map(about_pair, asked)) if (why := judge.failure(q))]
            self._caller.notes += [self._say("notes.model_failed", problem=why) for why in dict.fromkeys(failures)]
            is_used = judge.calls or any(verdict.by_model for verdict in verdicts)
            unjudged = sum(not judge.answer(about_pair(pair)) for pair in asked) if is_used else 0
            report = replace(
                report, model=str(judge.model) if is_used else None, calls=judge.calls, unjudged_pairs=unjudged
            )
        return replace(report, notes=list(dict.fromkeys(self._caller.notes)))

    def _note_meanings(self) -> None:
        meanings, notes = self._meanings, self._caller.notes
        meanings.save()
        if meanings.is_off or meanings.failure:
            notes.append(self._say("notes.words_only", problem=meanings.failure or "PGRECALL_EMBEDDER=none"))
        elif meanings.missing:
            notes.append(self._say("notes.vectors_pending", sentences=meanings.missing))

    def _consult(self, judge: Judge, questions: Sequence[Question], spending: Spending) -> None:
        if not (batches := judge.batches(questions)):
            return
        settings, model, usage = self._caller.settings, judge.model, judge.usage(batches)
        may_ask_user = spending.may_call and spending.confirm and not may_chat(settings, model)
        if may_ask_user and spending.confirm and spending.confirm(chat_question(model, usage)):
            allow_chat(settings, model)
        if spending.may_call and may_chat(settings, model):
            judge.ask(batches, self._progress)
        else:
            key = "notes.model_not_asked" if may_chat(settings, model) else "notes.model_not_allowed"
            self._caller.notes.append(self._say(key, model=model, name=model.provider.name, cost=model.describe(usage)))

    def _ruled(self, pair: Pair) -> Pair:
        """Without a ruling, what the rules found stands."""
        if not (ruling := self._judge and self._judge.answer(about_pair(pair))):
            return pair
        if not ruling["conflict"]:
            return replace(pair, kind="near")
        kind = pair.kind if pair.is_conflict else "judged"
        return replace(pair, kind=kind, reason=ruling["reason"], severity=ruling["severity"])

    def _verdict(self, item: AuditItem, findings: Sequence[AuditFinding], asked: Question | None) -> Verdict:
        if not (self._judge and asked):
            return conclude(item, findings, self._scale)
        failed = [AuditFinding("model_failed", {"problem": why})] if (why := self._judge.failure(asked)) else []
        return conclude(item, [*findings, *failed], self._scale, self._judge.opinion(item, asked))


def _findings_on(context: Context, shelf: AuditShelf, say: Wording) -> dict[str, list[AuditFinding]]:
    """All that is known without a chat model, by the memory's id. What could not be checked is noted."""
    found = {item.id: [*item.findings, *text_findings(item, context.now)] for item in shelf.items}
    for item, findings in _code_findings(context, shelf, say):
        found[item.id] += findings
    for item, finding in transcript_findings(context.db, context.settings, shelf):
        found[item.id].append(finding)
    for item in shelf.items:
        # Code that is still as it was says more than a date does.
        if not (item.pinned or any(finding.kind == "code_intact" for finding in found[item.id])):
            found[item.id] += age_findings(item, context.settings, context.now)
    return found


def _code_findings(context: Context, shelf: AuditShelf, say: Wording) -> Iterator[tuple[AuditItem, list[AuditFinding]]]:
    if not shelf.label or not (items := [item for item in shelf.items if has_mentions(item)]):
        return
    code = _index(context, shelf, say)
    folder = (code and code.checkout.folder) or shelf.folder
    root = git.find_root(folder) if folder and os.path.isdir(folder) else None
    history = (
        CodeHistory(root, min(item.written_at for item in items), context.now, context.settings.encoding)
        if root
        else None
    )
    if not history:
        context.notes.append(say("notes.no_history" if code else "notes.no_code", project=shelf.label))
    try:
        found = code_findings(items, code, history)
    except git.GitError as error:
        context.notes.append(f"{say('notes.no_history', project=shelf.label)} {error}")
        found = code_findings(items, code, None)
    if history and history.cut_after is not None:
        context.notes.append(say("notes.history_cut", project=shelf.label, commits=history.cut_after))
    yield from zip(items, found, strict=True)


def _index(context: Context, shelf: AuditShelf, say: Wording) -> IndexedCode | None:
    """An audit is no reason to index a repository."""
    try:
        if shelf.project and context.is_indexed(shelf.project):
            return IndexedCode(context.db, context.checkout(shelf.project))
    except DatabaseUnavailable:
        raise
    except PgrecallError as error:
        context.notes.append(f"{say('notes.no_index', project=shelf.label)} {error}")
    return None
