"""Making a report: gather the evidence, let a model add its view if there is one, and conclude."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from pgrecall.audit.gathering import gather
from pgrecall.audit.inventory import Inventory, take_inventory, without_secrets
from pgrecall.audit.judge import SEVERITIES, Judge, Question, about_item, about_pair, most_pairs
from pgrecall.audit.keeping import kept, state_of
from pgrecall.audit.pairing.meanings import Meanings
from pgrecall.audit.pairing.pairs import find_pairs, pair_findings
from pgrecall.audit.records import AuditFinding, AuditItem, AuditShelf, Pair, Report, Verdict, digest
from pgrecall.audit.scoring import Scale, conclude, is_settled, worst_first
from pgrecall.audit.wording import Wording, wording_for
from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import shorten, storable
from pgrecall.errors import UsageError
from pgrecall.gate import allow_chat, chat_question, may_chat
from pgrecall.memory.files.claude_files import TYPES
from pgrecall.memory.files.note_files import split_frontmatter
from pgrecall.memory.inputs import LONGEST_TEXT, one_of
from pgrecall.memory.records import CATEGORIES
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
        raise UsageError(f"The text has {len(text):,} characters. Give from 1 to {LONGEST_TEXT:,}.")
    kind = one_of(kind, "type", (*TYPES, *CATEGORIES)) if kind.strip() else ""
    document = split_frontmatter(text.lstrip("\ufeff").replace("\r\n", "\n"))
    inventory = take_inventory(context)
    shelf = inventory.shelves[0] if inventory.subject and inventory.shelves else AuditShelf("", [], folder=context.cwd)
    around = [*(other for other in inventory.shelves if not other.label and other is not shelf), *inventory.backdrop]
    shelf = replace(shelf, label=shelf.label or context.cwd.name)
    item = AuditItem(digest(text), shelf.label, document.body, kind or document.text("type").lower(), context.now)
    item = without_secrets(replace(item, description=document.text("description")))
    return _Audit(context, progress).of_newcomer(item, shelf, [i for s in around for i in s.items], spending)


def report_on(context: Context, inventory: Inventory, spending: Spending = FREE, progress: Progress = SILENT) -> Report:
    return _Audit(context, progress).of(inventory, spending)


class _Audit:
    def __init__(self, context: Context, progress: Progress) -> None:
        self._caller, self._progress = context, progress
        self._say: Wording = wording_for(context.settings)
        self._scale = Scale.of(context.settings)
        self._meanings = Meanings(context.db, context.settings, progress)
        self._gaps: list[str] = []
        model = chosen_model(context.settings)
        self._judge = Judge(context.settings, model, self._say) if model else None

    def of(self, inventory: Inventory, spending: Spending) -> Report:
        findings: dict[str, list[AuditFinding]] = {}
        for shelf in inventory.shelves:
            self._progress.stage(f"Checking {shelf.label or 'the global memories'}")
            findings |= self._gathered(shelf)

        def current(shelves: Iterable[AuditShelf]) -> list[AuditItem]:
            """What is about to go needs no reconciling, and must not be the reason why its twin goes."""
            items = (item for shelf in shelves for item in shelf.items)
            return [item for item in items if not is_settled(findings.get(item.id, item.findings))]

        def read_too(shelf: AuditShelf) -> list[AuditShelf]:
            """By the agents that read it. The project that was asked for stands around any other that is audited."""
            is_around = shelf is inventory.shelves[0] and shelf.label == inventory.subject
            others = [other for other in inventory.shelves if other is not shelf and (is_around or not other.label)]
            return [*others, *inventory.backdrop] if shelf.label else []

        pairs = [
            pair
            for shelf in inventory.shelves
            for pair in self._pairs(shelf, current([shelf]), current(read_too(shelf)))
        ]
        report = self._concluded(inventory.items, findings, pairs, spending)
        indexes = [index for shelf in inventory.shelves for index in shelf.indexes]
        return replace(report, subject=inventory.subject, indexes=indexes, looked_in=inventory.looked_in)

    def of_newcomer(
        self, item: AuditItem, shelf: AuditShelf, others: Sequence[AuditItem], spending: Spending
    ) -> Report:
        findings = self._gathered(replace(shelf, items=[item]), is_kept=False)
        own, others = ([each for each in items if not is_settled(each.findings)] for items in (shelf.items, others))
        return self._concluded([item], findings, find_pairs([*own, item], self._meanings, others, item), spending)

    def _gathered(self, shelf: AuditShelf, is_kept: bool = True) -> dict[str, list[AuditFinding]]:
        found = gather(self._caller, shelf, self._say, is_kept)
        self._gaps += found.gaps
        return found.findings

    def _pairs(self, shelf: AuditShelf, items: Sequence[AuditItem], others: Sequence[AuditItem]) -> list[Pair]:
        def find() -> tuple[list[Sequence[object]], bool]:
            found = find_pairs(items, self._meanings, others)
            rows = (
                (p.kind, p.older.id, p.newer.id, p.older_text, p.newer_text, p.closeness, "", p.severity) for p in found
            )
            return [row for row in rows if self._judge or row[0] != "near"], not self._meanings.failure

        if not items:
            return []
        sources = state_of(items), state_of(others), self._meanings.is_off, bool(self._judge)
        by_id = {item.id: item for item in (*items, *others)}
        rows = kept(self._caller, shelf, "pairs", sources, find)
        return [Pair(kind, by_id[older], by_id[newer], *rest) for kind, older, newer, *rest in rows]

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
        unread = [item.label for item in items if any(finding.kind == "unreadable" for finding in item.findings)]
        if unread:
            self._gaps.append(self._say("notes.unreadable", names=shorten(", ".join(unread), 200)))
        self._caller.notes[:0] = self._gaps
        return replace(report, notes=list(dict.fromkeys(self._caller.notes)), is_partial=bool(self._gaps))

    def _note_meanings(self) -> None:
        self._meanings.save()
        if failure := self._meanings.failure:
            self._gaps.append(self._say("notes.words_only", problem=failure))
        elif self._meanings.is_off:
            self._caller.notes.append(self._say("notes.words_only", problem="PGRECALL_EMBEDDER=none"))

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
