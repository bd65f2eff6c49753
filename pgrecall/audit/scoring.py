"""From findings to four scores, one weighted score and an action. A model may propose the scores, but not the sum."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from pgrecall.audit.records import ACTIONS, PERSONAL_TYPES, Action, AuditFinding, AuditItem, Scores, Verdict
from pgrecall.config import Settings
from pgrecall.errors import SettingError


class Level(IntEnum):
    HARD = 0
    """The only kind on which deletion is recommended without a model."""
    DOUBT = 1
    SUPPORT = 2
    REMARK = 3


@dataclass(frozen=True)
class Effect:
    level: Level
    at_most: Scores = Scores(5, 5, 5, None)  # noqa: RUF009 - a tuple
    at_least: Scores = Scores(1, 1, 1, None)  # noqa: RUF009
    protects: bool = False
    """The memory is never recommended for deletion."""


_VOID = Effect(Level.HARD, Scores(2, 1, 5, 1))
_NEEDLESS = Effect(Level.HARD, Scores(1, 2, 5, 3))
_OUTDATED = Effect(Level.DOUBT, Scores(4, 2, 5, 2))
_PASSING = Effect(Level.DOUBT, Scores(3, 2, 5, None))
_SLIGHT = Effect(Level.DOUBT, Scores(2, 3.5, 5, None))
_REMARK = Effect(Level.REMARK)
_PROTECTED = Effect(Level.REMARK, protects=True)

EFFECTS = {
    "subject_gone": _VOID,
    "lapsed": _VOID,
    "expired": _VOID,
    "superseded": _VOID,
    "only_secret": _NEEDLESS,
    "copy": _NEEDLESS,
    "code_gone": _OUTDATED,
    "code_removed": _OUTDATED,
    "code_undefined": _OUTDATED,
    "code_missing": _OUTDATED,
    "code_changed": _OUTDATED,
    "code_moved": _OUTDATED,
    "conflict": _OUTDATED,
    "replaced": _OUTDATED,
    "user_disagrees": _OUTDATED,
    "date_passed": _OUTDATED,
    "momentary": _PASSING,
    "old_state": _PASSING,
    "secret": _PASSING,
    "duplicate": _SLIGHT,
    "thin": _SLIGHT,
    "minor": _SLIGHT,
    "user_never_said": Effect(Level.DOUBT, Scores(3.5, 4, 1, None)),
    "unreadable": Effect(Level.DOUBT, protects=True),
    "bad_frontmatter": Effect(Level.DOUBT, _SLIGHT.at_most, protects=True),
    "model_flag": Effect(Level.DOUBT, Scores(1, 2, 5, None)),
    "user_said": Effect(Level.SUPPORT, at_least=Scores(1, 1, 5, 4.5)),
    "code_intact": Effect(Level.SUPPORT, at_least=Scores(1, 1, 1, 4)),
    "model_reason": _REMARK,
    "model_failed": _REMARK,
    "old": Effect(Level.REMARK, Scores(5, 3.5, 5, None)),
    "agent_said": Effect(Level.REMARK, Scores(5, 5, 2, None)),
    "replaces": _REMARK,
    "repeated": _REMARK,
    "citation_moved": _REMARK,
    "no_frontmatter": _PROTECTED,
    "index_notes": _PROTECTED,
    "pinned": _PROTECTED,
    "unlisted": _REMARK,
}
"""The gravest first, which is how a memory's reasons are listed."""
_RANKS = {kind: rank for rank, kind in enumerate(EFFECTS)}


@dataclass(frozen=True)
class Opinion:
    """A model's view of one memory."""

    scores: Scores
    reason: str
    is_flagged: bool
    """It is not the kind of thing to store."""
    saw_all: bool = True


@dataclass(frozen=True)
class Scale:
    weights: tuple[float, float, float, float]
    keep_above: float
    delete_below: float

    @classmethod
    def of(cls, s: Settings) -> "Scale":
        weights = s.audit_weight_importance, s.audit_weight_recency, s.audit_weight_credibility, s.audit_weight_accuracy
        if not any(weights[:3]):
            raise SettingError("The audit's weights for importance, recency and credibility are all 0. Raise one.")
        if s.audit_delete_below > s.audit_keep_above:
            raise SettingError("PGRECALL_AUDIT_DELETE_BELOW is above PGRECALL_AUDIT_KEEP_ABOVE. Lower it.")
        return cls(weights, s.audit_keep_above, s.audit_delete_below)

    def weigh(self, scores: Scores) -> float:
        """An accuracy that can't be judged leaves its weight to the other three."""
        known = [(score, weight) for score, weight in zip(scores, self.weights, strict=True) if score is not None]
        return round(sum(score * weight for score, weight in known) / sum(weight for _, weight in known), 2)

    def action(self, score: float) -> Action:
        return "keep" if score > self.keep_above else "review" if score >= self.delete_below else "delete"


def is_settled(findings: Sequence[AuditFinding]) -> bool:
    """Whether a model's view could change nothing."""
    return any(EFFECTS[f.kind].level is Level.HARD or f.kind == "unreadable" for f in findings)


def conclude(
    item: AuditItem, findings: Sequence[AuditFinding], scale: Scale, opinion: Opinion | None = None
) -> Verdict:
    if any(finding.kind == "unreadable" for finding in findings):
        return Verdict(item, "review", None, None, [finding for finding in findings if finding.kind == "unreadable"])
    if opinion:
        said = AuditFinding("model_flag" if opinion.is_flagged else "model_reason", {"reason": opinion.reason})
        findings = [*findings, said]
    findings = sorted(findings, key=lambda finding: _RANKS[finding.kind])
    effects = [EFFECTS[finding.kind] for finding in findings]
    scores = _bounded(opinion.scores if opinion else _presumed(item), tuple(effects))
    score = scale.weigh(scores)
    action = scale.action(score)
    if action == "delete" and not _may_delete(item, effects, scale, opinion):
        action = "review"
    return Verdict(item, action, score, scores, findings, opinion is not None)


def worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda v: (ACTIONS.index(v.action), v.score or 0, v.item.project or "", v.item.label))


def _may_delete(item: AuditItem, effects: Sequence[Effect], scale: Scale, opinion: Opinion | None) -> bool:
    if any(effect.protects for effect in effects):
        return False
    if any(effect.level is Level.HARD for effect in effects):
        return True
    # Doubts that only add up to a low score are no ground, with a model or without.
    is_condemned = opinion and (opinion.is_flagged or scale.action(scale.weigh(opinion.scores)) == "delete")
    return bool(is_condemned and opinion and opinion.saw_all and item.type != "user")


def _presumed(item: AuditItem) -> Scores:
    """What a memory scores while nothing speaks for or against it."""
    if item.memory:
        importance = 5 if item.pinned else round(min(3.25 + 1.5 * item.memory.importance, 5), 1)
    else:
        importance = 4.5 if item.type in PERSONAL_TYPES else 4
    return Scores(importance, 4.5, 3, None)


@lru_cache(maxsize=1_024)
def _bounded(scores: Scores, effects: tuple[Effect, ...]) -> Scores:
    """Evidence against a memory outranks evidence for it, and both outrank a guess."""
    for effect in effects:
        scores = _each(max, scores, effect.at_least)
    for effect in effects:
        scores = _each(min, scores, effect.at_most)
    return scores


def _each(choose: Callable[[list[float]], float], scores: Scores, bounds: Scores) -> Scores:
    known = ([value for value in pair if value is not None] for pair in zip(scores, bounds, strict=True))
    importance, recency, credibility, accuracy = known
    return Scores(choose(importance), choose(recency), choose(credibility), choose(accuracy) if accuracy else None)
