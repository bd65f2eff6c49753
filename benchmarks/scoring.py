"""The quality measures, applied alike to both tools' hits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log2
from statistics import fmean

from pgrecall.code.results import numbered

from .datasets import Case, Target


@dataclass(frozen=True)
class Shown:
    path: str
    start_line: int
    text: str

    @property
    def end_line(self) -> int:
        return self.start_line + self.text.count("\n")

    def overlaps(self, target: Target) -> bool:
        return self.path == target.path and any(self.start_line <= b and a <= self.end_line for a, b in target.lines)


Answers = Mapping[Case, list[Shown]]


def ndcg(hits: Sequence[Shown], targets: Sequence[Target], depth: int = 10) -> float:
    """Each target counts once, at the first hit on its path that overlaps its lines, if it has any."""
    ranks = set()
    for target in targets:
        found = (
            at
            for at, hit in enumerate(hits[:depth])
            if (hit.overlaps(target) if target.lines else hit.path == target.path)
        )
        ranks.add(next(found, None))
    ideal = sum(1 / log2(rank + 2) for rank in range(min(len(targets), depth)))
    return sum(1 / log2(rank + 2) for rank in ranks if rank is not None) / ideal


def ndcg_by_query(cases: Sequence[Case], answers: Answers) -> float:
    """A commit's lines serve only to fit passages: it is scored on its files."""
    return fmean(
        ndcg(answers[case], [Target(t.path) for t in case.targets] if case.set == "commits" else case.targets)
        for case in cases
    )


def ndcg_by_repository(cases: Sequence[Case], answers: Answers) -> float:
    repositories = {case.corpus.github for case in cases}
    return fmean(ndcg_by_query([c for c in cases if c.corpus.github == name], answers) for name in repositories)


def has_every_file(hits: Sequence[Shown], targets: Sequence[Target], files: int = 5) -> bool:
    first = list(dict.fromkeys(hit.path for hit in hits))[:files]
    return all(target.path in first for target in targets)


def has_every_function(hits: Sequence[Shown], targets: Sequence[Target], depth: int = 10) -> bool:
    """A hit of over 80 lines counts only if it lies inside the function."""

    def finds(hit: Shown, path: str, first: int, last: int) -> bool:
        is_precise = hit.end_line - hit.start_line < 80 or first <= hit.start_line <= hit.end_line <= last
        return is_precise and hit.overlaps(Target(path, ((first, last),)))

    return all(any(finds(hit, t.path, *span) for hit in hits[:depth]) for t in targets for span in t.functions)


def shows_a_line(hits: Sequence[Shown], targets: Sequence[Target]) -> bool:
    return any(hit.overlaps(target) for hit in hits for target in targets)


def within_budget(hits: Sequence[Shown], characters: int, lines_each: int | None) -> list[Shown]:
    """What fits when another tool's hits are printed the way ours are."""
    kept = []
    for hit in hits:
        characters -= len(f"{hit.path}:{hit.start_line}-{hit.start_line}\n\n")
        lines = []
        for number, line in enumerate(hit.text.split("\n")[:lines_each], hit.start_line):
            characters -= len(numbered(number, line)) + 1
            if characters >= 0:
                lines.append(line)
        if lines:
            kept.append(Shown(hit.path, hit.start_line, "\n".join(lines)))
    return kept
