"""A chat model's scores for memories, and its rulings on possible conflicts. Each is paid for once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from math import ceil
from typing import Any

from pgrecall.audit.records import AuditFinding, AuditItem, Pair, Scores, audit_folder, digest
from pgrecall.audit.scoring import Opinion
from pgrecall.audit.wording import Wording, asset, wording_in
from pgrecall.base.progress import Progress
from pgrecall.base.text import clip, cost, shorten, storable
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.config import Settings
from pgrecall.gate import Chat, estimate
from pgrecall.providers.chat_models import ChatModel, Usage
from pgrecall.providers.chat_replies import LateReply, LlmError, LlmUnavailable

LONGEST_TEXT = 1_400
"""Of one memory, in bytes. Ten of them and their reply fit a context of 8,000 tokens."""
MEMORIES_PER_PAIR_CALL = 25
CONCURRENT_CALLS = 4
MOST_CACHED = 50_000
SEVERITIES = ("high", "medium", "low")
_PASSING_EVIDENCE = ("old", "old_state")
"""Their text changes by the day, and so would the cache's key."""

Answer = dict[str, Any]


def _checked_scores(entry: Mapping[str, Any]) -> Answer:
    scores = {name: entry[name] for name in Scores._fields[:3]} | {"accuracy": entry["accuracy"] or None}
    given: list[Any] = [score for name, score in scores.items() if name != "accuracy" or score is not None]
    if not all(type(score) in (int, float) and 1 <= score <= 5 for score in given) or type(entry["store"]) is not bool:
        raise ValueError
    return {"scores": list(scores.values()), "store": entry["store"], "reason": _reason(entry)}


def _checked_ruling(entry: Mapping[str, Any]) -> Answer:
    if type(entry["conflict"]) is not bool:
        raise ValueError
    severity = entry.get("severity") if entry.get("severity") in SEVERITIES else "medium"
    return {"conflict": entry["conflict"], "severity": severity, "reason": _reason(entry) if entry["conflict"] else ""}


def _reason(entry: Mapping[str, Any]) -> str:
    return shorten(" ".join(storable(entry["reason"]).split()), 300)


@dataclass(frozen=True)
class _Errand:
    key: str
    """The list's name in the request and in the reply, and the prompt's in assets/."""
    batch: int
    reply_tokens: int
    """For each entry."""
    checked: Callable[[Mapping[str, Any]], Answer]


_SCORING, _RULING = _Errand("memories", 10, 110, _checked_scores), _Errand("pairs", 15, 70, _checked_ruling)


@dataclass(frozen=True)
class Question:
    job: _Errand
    data: Mapping[str, object]


def about_item(item: AuditItem, findings: Sequence[AuditFinding]) -> Question:
    english = wording_in("en")
    evidence = [f.kind.replace("_", " ") if f.kind in _PASSING_EVIDENCE else english.finding(f) for f in findings]
    data = {"type": item.type, "text": clip(_whole(item), LONGEST_TEXT), "evidence": clip(" ".join(evidence), 400)}
    return Question(_SCORING, data)


def about_pair(pair: Pair) -> Question:
    return Question(_RULING, {"older": clip(pair.older_text, 500), "newer": clip(pair.newer_text, 500)})


def most_pairs(memories: int) -> int:
    """How many possible conflicts the model is asked about."""
    return ceil(memories / MEMORIES_PER_PAIR_CALL) * _RULING.batch if memories > 1 else 0


def in_batches(questions: Sequence[Question]) -> list[list[Question]]:
    by_job = {job: [question for question in questions if question.job is job] for job in (_SCORING, _RULING)}
    return [qs[start : start + job.batch] for job, qs in by_job.items() for start in range(0, len(qs), job.batch)]


def _whole(item: AuditItem) -> str:
    return f"{item.description}\n\n{item.text}".strip()


class Judge:
    def __init__(self, settings: Settings, model: ChatModel, say: Wording) -> None:
        self.model, self.calls = model, 0
        self._settings, self._say = settings, say
        self._prompts = {
            job.key: asset(f"{job.key}.prompt").replace("{language}", say("model.language"))
            for job in (_SCORING, _RULING)
        }
        self._recipe = digest(self._prompts, model.endpoint.origin, model.name)
        self._path = audit_folder(settings) / "answers.json"
        self._answers: dict[str, Answer] = read_json(self._path)
        self._failures: dict[str, str] = {}

    def answer(self, question: Question) -> Answer | None:
        return self._answers.get(self._key(question))

    def failure(self, question: Question) -> str | None:
        return self._failures.get(self._key(question))

    def opinion(self, item: AuditItem, question: Question) -> Opinion | None:
        if not (answer := self.answer(question)):
            return None
        saw_all = cost(_whole(item)) <= LONGEST_TEXT
        return Opinion(Scores(*answer["scores"]), answer["reason"], not answer["store"], saw_all)

    def batches(self, questions: Sequence[Question]) -> list[list[Question]]:
        """Of those that have no answer yet."""
        return in_batches([*{self._key(q): q for q in questions if not self.answer(q)}.values()])

    def usage(self, batches: Sequence[Sequence[Question]]) -> Usage:
        return sum((estimate(*self._request(batch)) for batch in batches), Usage())

    def ask(self, batches: Sequence[Sequence[Question]], progress: Progress) -> None:
        """The first call goes alone, so that a bad key or a silent server is met only once."""
        progress.stage(f"Asking {self.model}", len(batches), "calls")
        halted: list[LlmError] = []

        def call(batch: Sequence[Question]) -> Mapping[str, Any] | LlmError:
            if halted:
                return halted[0]
            try:
                chat = Chat(self._settings, self.model)
                instructions, data, tokens = self._request(batch)
                sent.append(batch)
                return chat.ask_json(instructions, data, 2 * tokens)
            except LlmError as error:
                halted.extend([error] if isinstance(error, LlmUnavailable | LateReply) else [])
                return error

        sent: list[Sequence[Question]] = []
        threads = ThreadPoolExecutor(CONCURRENT_CALLS)
        try:
            for wave in (batches[:1], batches[1:]):
                running = {threads.submit(call, batch): batch for batch in wave}
                for done in as_completed(running):
                    self._record(running[done], done.result())
                    progress.advance()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        self.calls += len(sent)

    def _request(self, batch: Sequence[Question]) -> tuple[str, object, int]:
        job = batch[0].job
        entries = [{"id": number, **question.data} for number, question in enumerate(batch, 1)]
        return self._prompts[job.key], {job.key: entries}, job.reply_tokens * len(batch) + 20

    def _record(self, batch: Sequence[Question], reply: Mapping[str, Any] | LlmError) -> None:
        job, fresh = batch[0].job, {}
        listed = None if isinstance(reply, LlmError) else reply.get(job.key)
        entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
        for number, question in enumerate(batch, 1):
            try:
                # Two entries for one id are as useless as none.
                (entry,) = (entry for entry in entries if str(entry.get("id")) == str(number))
                fresh[self._key(question)] = job.checked(entry)
            except (KeyError, TypeError, ValueError):
                why = str(reply) if isinstance(reply, LlmError) else self._say("model.wrong_shape")
                self._failures[self._key(question)] = why
        if fresh:
            self._answers = read_json(self._path) | self._answers | fresh
            write_json(self._path, dict(list(self._answers.items())[-MOST_CACHED:]))

    def _key(self, question: Question) -> str:
        return digest(self._recipe, question.data)
