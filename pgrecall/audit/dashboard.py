"""The report as one HTML file that loads nothing. Memories reach the page as JSON, and enter it only as text nodes."""

import re
import tomllib
from base64 import b64encode
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from pgrecall.audit.pairing.pairs import pair_findings
from pgrecall.audit.records import AuditFinding, AuditItem, Pair, Report, Verdict, audit_folder
from pgrecall.audit.remedies import Remedies
from pgrecall.audit.rendering import basis, conflict_summary, index_lines, needs_care
from pgrecall.audit.scoring import EFFECTS, Scale, conclude, worst_first
from pgrecall.audit.wording import Wording, asset
from pgrecall.base.processes import module_command, start_detached
from pgrecall.base.redaction import REDACTED
from pgrecall.base.text import printable, shell_word, shorten
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.errors import InputError
from pgrecall.statements.claims import sentences_in

_WHO_SAID = ("user_said", "user_disagrees", "user_never_said", "agent_said")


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
        again=_again(report),
        basis=f"{basis(report, say)} {conflict_summary(report, say)}",
        warnings=warnings,
        policy=policy,
        style=style,
        script=script,
        data=_data(report, say),
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _again(report: Report) -> str:
    """The command that makes this page anew."""
    is_one = report.subject and all(verdict.item.project in (report.subject, None) for verdict in report.verdicts)
    scope = "--demo" if report.is_demo else f"--project {shell_word(report.subject or '')}" if is_one else "--all"
    return f"pgrecall audit dashboard {scope}"


def _data(report: Report, say: Wording) -> dict[str, Any]:
    remedies, verdicts = Remedies(report), {verdict.item.id: verdict for verdict in report.verdicts}

    def side(item: AuditItem, text: str, other: AuditItem) -> dict[str, Any]:
        findings = verdicts[item.id].findings if item.id in verdicts else ()
        said = [printable(say.finding(finding)) for finding in findings if finding.kind in _WHO_SAID]
        return _facts(item, say) | {
            "quote": printable(text),
            "said": said,
            "remedies": remedies.for_keeping(item, other),
        }

    def both(pair: Pair) -> dict[str, Any]:
        preferred, reason = remedies.preferred(pair)
        sides = [side(pair.older, pair.older_text, pair.newer), side(pair.newer, pair.newer_text, pair.older)]
        severity, why = (pair.severity, say.conflict(pair)) if pair.is_conflict else ("duplicate", say("page.same"))
        return {"severity": severity, "why": why, "sides": sides, "preferred": preferred, "reason": reason}

    return {
        "texts": dict(say.tables["page"])
        | {"no_findings": say(f"report.{'none_found' if report.is_partial else 'no_findings'}")},
        "at": report.at.timestamp(),
        "memories": [_row(verdict, remedies, say) for verdict in report.verdicts],
        "conflicts": [*map(both, report.conflicts)],
        "duplicates": [*map(both, report.duplicates)],
    }


def _facts(item: AuditItem, say: Wording) -> dict[str, Any]:
    memory = item.memory
    source = say.term("file" if item.path or not memory else memory.source)
    return {
        "id": item.id,
        "name": printable(item.label),
        "project": item.project or say.term("global"),
        "type": say.term(item.type),
        "at": item.written_at.timestamp(),
        "when": f"{item.written_at.astimezone():%Y-%m-%d %H:%M:%S}",
        "source": printable(
            " · ".join(filter(None, [source, str(memory.provenance.get("context", "")) if memory else ""]))
        ),
        "pinned": item.pinned,
    }


def _row(verdict: Verdict, remedies: Remedies, say: Wording) -> dict[str, Any]:
    item = verdict.item
    return _facts(item, say) | {
        "path": printable(str(item.path or "")),
        "title": printable(item.title),
        "tags": [*map(printable, dict.fromkeys(item.tags))],
        "action": verdict.action,
        "score": verdict.score,
        "scores": verdict.scores,
        "gist": printable(shorten(item.description or "".join(sentences_in(item.text[:1_000])[:1]), 200)),
        "text": printable(f"{item.description}\n\n{item.text}".strip()),
        "evidence": [
            [EFFECTS[f.kind].level.name.lower(), printable(say.finding(f)), _sentence_behind(f, item)]
            for f in verdict.findings
        ],
        "remedies": remedies.for_memory(verdict),
    }


def _sentence_behind(finding: AuditFinding, item: AuditItem) -> str:
    """In a long note, the one that names the code or holds the secret, and so the one to correct."""
    if item.is_brief or not (name := REDACTED if finding.kind == "secret" else finding.details.get("name")):
        return ""
    for spelling in (name, re.split("[.:]", name)[-1]):
        naming = re.compile(rf"(?<!\w){re.escape(spelling)}(?!\w)")
        if spelling and (claim := next((claim for claim in item.claims if naming.search(claim.text)), None)):
            return printable(claim.text)
    return ""


def demo_report(settings: Settings, say: Wording, now: datetime) -> Report:
    """On invented memories. Their evidence is invented too; their scores are computed."""

    def day(days_ago: re.Match[str]) -> str:
        return f"{now.astimezone() - timedelta(int(days_ago[1])):%Y-%m-%d}"

    example = tomllib.loads(re.sub(r"<(\d+) days ago>", day, asset("demo.toml")))
    items, findings = {}, {}
    for name, row in example["memories"].items():
        folder, text = Path("example", row["project"], "memory"), row[say.language]
        written = now - timedelta(row["days"])
        project = f"example-{row['project']}"  # so that no command from the page reaches a real project
        items[name] = AuditItem(name, project, text, row["type"], written, name, path=folder / name, folder=folder)
        given = ({"quote": text, **found} for found in row.get("evidence", ()))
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
