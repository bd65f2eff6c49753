"""What a person can do about a memory or a pair: the exact commands, with their undo, and which side to prefer."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pgrecall.audit.records import AuditFinding, AuditItem, Pair, Report, Verdict
from pgrecall.base.text import is_plain, shell_word
from pgrecall.memory.files.claude_files import INDEX

_ID = 12
_OUTDATED_CODE = ("code_changed", "code_moved", "code_gone", "code_removed", "code_undefined", "code_missing")


class Remedy(NamedTuple):
    key: str
    """What it does, as a key of the catalogues' `page`."""
    command: str
    undo: str = ""
    preview: str = ""


class Remedies:
    def __init__(self, report: Report) -> None:
        self._verdicts = {verdict.item.id: verdict for verdict in report.verdicts}
        self._namesakes = Counter((verdict.item.project, verdict.item.label) for verdict in report.verdicts)

    def for_memory(self, verdict: Verdict) -> list[Remedy]:
        item, kinds = verdict.item, {finding.kind for finding in verdict.findings}
        if item.path:
            mending = [_edit(item)]
        else:
            memory, where = item.id[:_ID], _project(item)
            may_confirm = not kinds.isdisjoint(("code_changed", "code_gone", "code_removed", "old"))
            mending = [Remedy("do_confirm", f"pgrecall memory confirm {memory}{where}")] * may_confirm
            if not (item.memory and item.memory.decision):
                mending.append(Remedy("do_reword", f'pgrecall memory edit {memory}{where} --content "NEW TEXT"'))
        removal = self._removal(item)
        return [*removal, *mending] if verdict.action == "delete" else [*mending, *removal]

    def for_keeping(self, kept: AuditItem, other: AuditItem) -> list[Remedy]:
        """A long note is not removed for one sentence."""
        if other.path and (not other.is_brief or other.label == INDEX):
            return [_edit(other)._replace(key="do_edit_other")]
        if not other.is_brief and not (other.memory and other.memory.decision):
            return [
                Remedy(
                    "do_reword_other", f'pgrecall memory edit {other.id[:_ID]}{_project(other)} --content "NEW TEXT"'
                )
            ]
        if not (kept.path or other.path) and kept.project in (other.project, None):
            command = f"pgrecall memory edit {kept.id[:_ID]} --supersedes {other.id[:_ID]}{_project(other)}"
            return [Remedy("do_supersede", command, f"pgrecall memory restore {other.id[:_ID]}{_project(other)}")]
        if not other.path:
            forget, restore = (
                f"pgrecall memory {verb} {other.id[:_ID]}{_project(other)}" for verb in ("forget", "restore")
            )
            return [Remedy("do_remove_other" if other.project else "do_remove_global", forget, restore)]
        return [
            each._replace(key="do_remove_other") if each.key == "do_remove" else each for each in self._removal(other)
        ]

    def _removal(self, item: AuditItem) -> list[Remedy]:
        if item.label == INDEX or not item.fingerprint:
            return []
        is_clear = is_plain(item.label) and item.label[0] != "-" and self._namesakes[item.project, item.label] < 2
        name = shell_word(item.label) if item.path and is_clear else item.id[:_ID]
        preview = f"pgrecall audit cleanup {name}{_project(item) or ' --all'}"
        removal = Remedy("do_remove", f"{preview} --apply", "pgrecall audit restore", preview)
        on_pin = (f"pgrecall memory {verb} {item.id[:_ID]}{_project(item)}" for verb in ("unpin", "pin"))
        return [Remedy("do_unpin", *on_pin), removal] if item.pinned else [removal]

    def preferred(self, pair: Pair) -> tuple[int, str]:
        """0 for the older and 1 for the newer, and the reason as a key of the catalogues' `page`."""
        sides = pair.older, pair.newer
        kinds = [[finding.kind for finding in self._findings(item)] for item in sides]
        tests: dict[str, Sequence[bool]] = {
            "because_pinned": [item.pinned for item in sides],
            "because_repeated": ["repeated" in found and pair.kind == "duplicate" for found in kinds],
            "because_overruled": ["user_disagrees" not in found for found in kinds],
            "because_said": ["user_said" in found for found in kinds],
            "because_code": [not set(found).intersection(_OUTDATED_CODE) for found in kinds],
            "because_local": [item.project is not None for item in sides],
        }
        decisive = ((int(newer), reason) for reason, (older, newer) in tests.items() if older != newer)
        return next(decisive, (1, "because_newer"))

    def _findings(self, item: AuditItem) -> Sequence[AuditFinding]:
        return self._verdicts[item.id].findings if item.id in self._verdicts else item.findings


def _project(item: AuditItem) -> str:
    return f" --project{'=' if item.project[0] == '-' else ' '}{shell_word(item.project)}" if item.project else ""


def _edit(item: AuditItem) -> Remedy:
    """Agents are served the import of a file that has one."""
    again = f" && pgrecall memory import {shell_word(str(item.folder))}" if item.memory else ""
    return Remedy("do_edit", f"${{EDITOR:-vi}} {shell_word(str(item.path))}{again}")
