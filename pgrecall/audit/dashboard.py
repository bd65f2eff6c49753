"""The report as one HTML file that loads nothing. Memories reach the page as JSON, and enter it only as text nodes."""

import tomllib
from base64 import b64encode
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from pgrecall.audit.pairs import pair_findings
from pgrecall.audit.records import AuditFinding, AuditItem, Pair, Report, Verdict, audit_folder
from pgrecall.audit.rendering import basis, conflict_summary, index_lines, needs_care
from pgrecall.audit.scoring import EFFECTS, Scale, conclude, worst_first
from pgrecall.audit.wording import Wording, asset
from pgrecall.base.processes import module_command, start_detached
from pgrecall.base.text import printable, shorten
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.errors import InputError

LONGEST_TEXT = 20_000


def write_dashboard(report: Report, say: Wording, settings: Settings, output: Path | None = None) -> Path:
    path = (output or audit_folder(settings) / ("demo.html" if report.is_demo else "dashboard.html")).absolute()
    if path.exists() and not path.is_file():
        raise InputError(f"Can't write {path}, which is not a regular file. Give another with --output.")
    try:
        if output and path.exists() and not _is_replaceable(path):
            raise InputError(f"{path} is not an earlier dashboard, so it was left as it is. Give another --output.")
        write_private(path, render_dashboard(report, say).encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Give another file with --output.") from None
    return path


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(300)
    return not start or b"""content="default-src &#39;none&#39;; style-src &#39;sha256-""" in start


def open_in_browser(path: Path) -> None:
    # In a process of its own: a browser may print, or stay in the foreground, and the server's stdout is its protocol.
    start_detached(module_command("webbrowser", "-t", path.as_uri()))


def render_dashboard(report: Report, say: Wording) -> str:
    style, script = asset("dashboard.css"), asset("dashboard.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    warnings = [line for index in report.indexes if needs_care(index) for line in index_lines(index, say)]
    return environment.from_string(asset("dashboard.html")).render(
        report=report,
        say=say,
        tone="keep" if report.health >= 80 else "review" if report.health >= 60 else "delete",
        basis=f"{basis(report, say)} {conflict_summary(report, say)}",
        notes=[*report.notes, *warnings],
        policy=policy,
        style=style,
        script=script,
        data=_data(report, say),
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _data(report: Report, say: Wording) -> dict[str, Any]:
    def side(item: AuditItem, text: str) -> dict[str, Any]:
        return {"id": item.id, "name": item.label, "days": item.age(report.at), "text": printable(text)}

    conflicts = [
        {
            "project": pair.older.project or "global",
            "severity": pair.severity,
            "why": say.conflict(pair),
            "sides": [side(pair.older, pair.older_text), side(pair.newer, pair.newer_text)],
        }
        for pair in report.conflicts
    ]
    return {
        "texts": say.tables["page"],
        "memories": [_row(v, report, say) for v in report.verdicts],
        "conflicts": conflicts,
    }


def _row(verdict: Verdict, report: Report, say: Wording) -> dict[str, Any]:
    item = verdict.item
    return {
        "id": item.id,
        "name": item.label,
        "path": str(item.path or ""),
        "project": item.project or "global",
        "type": item.type,
        "days": item.age(report.at),
        "action": verdict.action,
        "score": verdict.score,
        "scores": verdict.scores,
        "gist": printable(shorten(item.claims[0].text, 200)) if item.claims else "",
        "text": printable(shorten(f"{item.description}\n\n{item.text}".strip(), LONGEST_TEXT)),
        "evidence": [[EFFECTS[f.kind].level.name.lower(), printable(say.finding(f))] for f in verdict.findings],
    }


def demo_report(settings: Settings, say: Wording, now: datetime) -> Report:
    """On invented memories. Their evidence is invented too; their scores are computed."""
    example = tomllib.loads(asset("demo.toml"))
    items, findings = {}, {}
    for name, row in example["memories"].items():
        folder = Path("example", row["project"], "memory")
        written = now - timedelta(row["days"])
        items[name] = AuditItem(
            name, row["project"], row[say.language], row["type"], written, path=folder / name, folder=folder
        )
        given = ({"quote": row[say.language], **found} for found in row.get("evidence", ()))
        findings[name] = [AuditFinding(found["kind"], found) for found in given]
    pairs = []
    for row in example["pairs"]:
        older, newer = items[row["older"]], items[row["newer"]]
        pairs.append(Pair(row["kind"], older, newer, older.text, newer.text, severity=row["severity"]))
        for item, finding in pair_findings(pairs[-1]):
            findings[item.id].append(finding)
    verdicts = worst_first(conclude(item, findings[name], Scale.of(settings)) for name, item in items.items())
    conflicts, duplicates = [p for p in pairs if p.is_conflict], [p for p in pairs if not p.is_conflict]
    return Report(now, None, verdicts, conflicts, duplicates, is_demo=True)
