"""The audit's texts, in the user's language. Each language is one file in assets/."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pgrecall.audit.records import AuditFinding, Pair
from pgrecall.base.environment import environment
from pgrecall.config import Settings

LANGUAGES = ("en", "zh")


@dataclass(frozen=True)
class Wording:
    language: str
    tables: Mapping[str, Mapping[str, str]]

    def __call__(self, key: str, **values: object) -> str:
        """`key` is `table.name`."""
        table, _, name = key.partition(".")
        return self.tables[table][name].format_map(values)

    def finding(self, finding: AuditFinding) -> str:
        details = dict(finding.details)
        if problem := details.get("problem"):
            details["problem"] = ": ".join(map(self.term, problem.split(": ")))
        is_placed = finding.kind == "code_changed" and details.get("place") == details["name"]
        text = (
            self("report.all_changed", names=details["name"])
            if is_placed
            else self(f"findings.{finding.kind}", **details)
        )
        if finding.kind == "code_changed" and "commit" in details:
            text += self("report.changed_in", **details)
        return f"{text} {details['change']}" if details.get("change") else text

    def term(self, english: str) -> str:
        """A memory's type, its source or a file's problem. One that the catalogue lacks stays as it is."""
        return self.tables.get("terms", {}).get(english, english)

    def conflict(self, pair: Pair) -> str:
        return pair.reason or self(f"conflicts.{pair.kind}")


def asset(name: str) -> str:
    return (files("pgrecall.audit") / "assets" / name).read_text(encoding="utf-8")


@cache
def wording_in(language: str) -> Wording:
    return Wording(language, tomllib.loads(asset(f"{language}.toml")))


def wording_for(settings: Settings) -> Wording:
    if settings.language != "auto":
        return wording_in(settings.language)
    locale = next(filter(None, map(environment().get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return wording_in("zh" if locale.lower().startswith("zh") else "en")
