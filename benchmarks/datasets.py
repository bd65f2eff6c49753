"""The labelled queries, read from a data folder."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETS = ("questions", "questions-whole", "lines", "commits", "issues", "titles")
"""`lines` are questions whose answer is a line of config, docs or tests, or a value. `titles` are the issues' own."""
LINE_QUESTIONS = Path(__file__).with_name("line_questions.jsonl")
"""Model-labelled. Any one of a question's answers is right."""
Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Target:
    path: str
    lines: Ranges = ()
    functions: Ranges = ()


@dataclass(frozen=True)
class Corpus:
    """The files that a query is searched in."""

    github: str
    revision: str
    subfolder: str = ""

    @property
    def repository(self) -> str:
        return self.github.replace("/", "__")

    @property
    def prefix(self) -> str:
        return f"{self.subfolder}/" if self.subfolder else ""


@dataclass(frozen=True)
class Case:
    id: str
    set: str
    corpus: Corpus
    query: str
    targets: tuple[Target, ...]
    topic: str = ""


def load_cases(data: Path, name: str) -> list[Case]:
    if name in ("issues", "titles"):
        return [_issue(row, name) for row in _rows(data / "issue-localisation" / "issues.jsonl")]
    repositories = {row["name"]: row for row in json.loads((data / "code-search" / "repos.json").read_text("utf-8"))}
    if name == "lines":
        return [_line_question(row, repositories[row["repo"]]) for row in _rows(LINE_QUESTIONS)]
    cases = []
    for row in _rows(data / "code-search" / ("commit-subjects.jsonl" if name == "commits" else "questions.jsonl")):
        repository = repositories[row["repo"]]
        whole = name == "questions-whole" or repository["source_root"] == "."
        corpus = Corpus(repository["github"], repository["revision"], "" if whole else repository["source_root"])
        targets = tuple(
            Target(target["path"], ((target["start_line"], target["end_line"]),) if "start_line" in target else ())
            for target in row["relevant"] + row["secondary"]
        )
        cases.append(Case(row["id"], name, corpus, row["query"], targets))
    return cases


def _issue(row: dict[str, Any], name: str) -> Case:
    targets = tuple(
        Target(path, *(tuple(map(tuple, row[key].get(path, ()))) for key in ("gold_lines", "gold_functions")))
        for path in row["gold_files"]
    )
    query = row["query"] if name == "issues" else row["query"].strip().partition("\n")[0]
    return Case(row["id"], name, Corpus(row["github"], row["base_commit"]), query, targets)


def _line_question(row: dict[str, Any], repository: dict[str, Any]) -> Case:
    targets = tuple(Target(path, tuple(map(tuple, lines))) for path, lines in row["answers"].items())
    corpus = Corpus(repository["github"], repository["revision"])
    return Case(row["query"], "lines", corpus, row["query"], targets, row["topic"])


def sample_of(cases: list[Case], most: int) -> list[Case]:
    """A seeded draw of at most so many from each repository."""
    by_repository = defaultdict(list)
    for case in cases:
        by_repository[case.corpus.github].append(case)
    for members in by_repository.values():
        random.Random(0).shuffle(members)
    return [case for members in by_repository.values() for case in members[:most]]


def _rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]
