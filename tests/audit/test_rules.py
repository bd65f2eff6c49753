"""Scores, dates and texts, which need no database."""

from datetime import UTC, datetime, timedelta
from itertools import product
from string import Formatter

import pytest

from pgrecall.audit.evidence.text import text_findings
from pgrecall.audit.records import AuditFinding, AuditItem, Scores
from pgrecall.audit.scoring import EFFECTS, Level, Opinion, Scale, conclude
from pgrecall.audit.wording import wording_for, wording_in
from pgrecall.base.environment import acting_for
from pgrecall.config import Settings
from pgrecall.errors import SettingError
from pgrecall.statements.claims import claims_in
from pgrecall.statements.opposition import Bearing
from pgrecall.statements.relations import relate

NOW = datetime(2026, 6, 1, tzinfo=UTC)
SCALE = Scale.of(Settings(None, None))


def item(text="Deploys use blue-green.", kind="project"):
    return AuditItem("id", "shop", text, kind, NOW - timedelta(100))


def test_the_weights_and_thresholds():
    assert SCALE.weigh(Scores(5, 4, 3, 2)) == 3.85
    assert SCALE.weigh(Scores(5, 4, 2, None)) == round(0.5 * 5 + 0.3125 * 4 + 0.1875 * 2, 2)
    assert [SCALE.action(score) for score in (2.49, 2.5, 3.5, 3.51)] == ["delete", "review", "review", "keep"]
    assert (
        Scale.of(Settings(None, None, audit_weight_importance=60, audit_weight_recency=40)).weigh(Scores(5, 1, 1, 1))
        > 3
    )
    with pytest.raises(SettingError, match="DELETE_BELOW is above"):
        Scale.of(Settings(None, None, audit_delete_below=4))


def test_only_hard_evidence_deletes_and_every_doubt_is_reviewed():
    by_level = {level: [k for k, e in EFFECTS.items() if e.level is level and k != "model_flag"] for level in Level}
    for kind, support, level in product(("user", "project"), ([], by_level[Level.SUPPORT]), (Level.HARD, Level.DOUBT)):
        verdicts = [conclude(item(kind=kind), [*map(AuditFinding, [one, *support])], SCALE) for one in by_level[level]]
        assert {verdict.action for verdict in verdicts} == {"delete" if level is Level.HARD else "review"}
    doubts = [AuditFinding(kind) for kind in ("code_gone", "conflict", "duplicate", "user_never_said")]
    assert conclude(item(), doubts, SCALE).score < 2.5 and conclude(item(), doubts, SCALE).action == "review"
    for protection in ("pinned", "no_frontmatter", "bad_frontmatter", "index_notes"):
        assert conclude(item(), [AuditFinding("copy"), AuditFinding(protection)], SCALE).action == "review"


def test_a_model_may_delete_but_not_what_describes_the_user_or_was_cut_short():
    low = Scores(1, 1, 2, None)
    assert conclude(item(), [], SCALE, Opinion(low, "", False)).action == "delete"
    assert conclude(item(kind="user"), [], SCALE, Opinion(low, "", True)).action == "review"
    assert conclude(item(), [], SCALE, Opinion(low, "", True, saw_all=False)).action == "review"
    assert (
        conclude(item(), [AuditFinding("code_gone")], SCALE, Opinion(Scores(5, 5, 5, 5), "", False)).action == "review"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Merges are frozen until 2026-03-05.", "lapsed"),
        ("Merges are frozen until Thursday, March 5.", "lapsed"),
        ("合并冻结持续到 2026年3月5日。", "lapsed"),
        ("Merges are frozen until 2026-03-05; after that, two approvals.", "date_passed"),
        ("The audit deadline is 1 April 2026.", "date_passed"),
        ("Ship the importer by 2026-04-01.", "date_passed"),
        ("Ship the importer by Friday.", "momentary"),
        ("Currently debugging the login page.", "momentary"),
        ("ok", "thin"),
        ("Merges are frozen until 2027-03-05.", None),
        ("The redesign merged on 2026-04-21.", None),
        ("As of 2026-03-10 the migration is planned but unstaffed.", None),
        ("Rows created before 2024-03-01 have no tenant.", None),
        ("Until 2025-01-01 exports used XML.", None),
        ("The build is due 2026-02-31.", None),
        ("The architecture has a debug mode; see the TODO in the last commit.", None),
    ],
)
def test_dates_and_moments(text, expected):
    assert [finding.kind for finding in text_findings(item(text), NOW)] == ([expected] if expected else [])


def test_a_file_is_read_as_sentences_with_their_roles():
    text = "Use msw, e.g. For HTTP.\nIt is\nfast.\n**Why:** Hooks hid bugs.\n"
    text += "\n## Setup\n- [Docs](a.md) first\n```\nx. Y\n```"
    assert [(claim.role, claim.heading, claim.text) for claim in claims_in(text, "a note")] == [
        ("lead", "", "Use msw, e.g. For HTTP."),
        ("body", "", "It is fast."),
        ("why", "", "Hooks hid bugs."),
        ("body", "Setup", "Docs first"),
    ]


def test_both_languages_have_every_text_with_the_same_fields():
    def fields(language):
        texts = ((t, key, text) for t, table in wording_in(language).tables.items() for key, text in table.items())
        return {
            (table, key): {part[1] for part in Formatter().parse(text)} - {None}
            for table, key, text in texts
            if table != "terms"
        }

    assert fields("en") == fields("zh")
    assert wording_in("en").tables["findings"].keys() == EFFECTS.keys()
    for variables, language in (({}, "zh"), ({"LC_ALL": "en_GB"}, "en")):
        with acting_for({"LANG": "zh_CN.UTF-8", **variables}):
            assert wording_for(Settings(None, None)).language == language


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Python files are formatted with black and checked in CI.", "Python files are linted with ruff in CI."),
        ("Shell scripts in the repo must work in bash.", "The user's interactive shell is zsh."),
    ],
)
def test_tools_that_are_often_used_together_are_no_conflict(older, newer):
    assert relate(newer, older, Bearing(0.65)) is None
