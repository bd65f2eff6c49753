"""Search quality, cross-validated by repository, beside semble. --write-weights also refits the shipped ranker."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pgrecall.base.text import budget_for
from pgrecall.code.ranking.files import MEANING, WEIGHTS_FILE
from pgrecall.code.results import SearchRequest, render_reply
from pgrecall.code.search import search_code
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.summaries import summarise
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import STOP_WORDS, word_terms, words

from .datasets import SETS, Case, load_cases
from .fitting import FOLDS, fit, fold_of
from .indexes import index_all
from .peer import Semble
from .samples import record_samples
from .scoring import Shown, has_every_file, ndcg, shows_a_line, within_budget
from .workspace import Workspace

OURS, KEYWORDS = "pgrecall", "keywords alone"
Answers = Mapping[Case, list[Shown]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds code-search/ and issue-localisation/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--semble", nargs="*", choices=SETS, default=SETS, help="the sets to run semble on")
    parser.add_argument("--write-weights", action="store_true", help="fit on all the data and update weights.json")
    Workspace.add_arguments(parser)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    settings = workspace.settings("quality")
    sets = {name: load_cases(arguments.data, name) for name in arguments.sets}
    cases = [case for members in sets.values() for case in members]

    with connect(settings) as db:
        checkouts = index_all(db, settings, workspace, [case.corpus for case in cases])
        samples = [sample for members in sets.values() for sample in record_samples(db, settings, members, checkouts)]
        names = list(dict.fromkeys(name for sample in samples for name in sample.signals))
        if arguments.write_weights:
            WEIGHTS_FILE.write_text(json.dumps(fit(samples, names), indent=2) + "\n")
        repositories = [sample.repository for sample in samples]
        folds = {repository: fold_of(repository, repositories) for repository in set(repositories)}
        weights = {
            system: [fit([s for s in samples if folds[s.repository] != fold], signals) for fold in range(FOLDS)]
            for system, signals in ((OURS, names), (KEYWORDS, [name for name in names if name not in MEANING]))
        }

        answers: dict[str, dict[Case, list[Shown]]] = defaultdict(dict)
        sizes, unshared = [], []
        for case in cases:
            checkout = checkouts[case.corpus]
            for system, searched in ((OURS, checkout), (KEYWORDS, replace(checkout, model=None))):
                unseen = weights[system][folds[case.corpus.github]]
                results = search_code(db, settings, [searched], SearchRequest(case.query), weights=unseen)
                answers[system][case] = [Shown(case.corpus.prefix + h.path, h.start_line, h.text) for h in results.hits]
                sizes += [len(render_reply(results))] if system == OURS else []
            if case.set == "questions" and _shares_no_word(db, checkout, case):
                unshared.append(case)

    semble = Semble(workspace, arguments.semble_model)
    if compared := [case for case in cases if case.set in arguments.semble]:
        answers[semble.label] = semble.hits(compared)
    figures = _figures(sets, unshared, answers)
    report = {"figures": figures, "reply characters": {"mean": round(fmean(sizes)), "largest": max(sizes)}}
    (workspace.work / "quality.json").write_text(json.dumps(report, indent=2))
    for measure, by_system in figures.items():
        print(f"{measure:58}", "  ".join(f"{system} {value:.3f}" for system, value in by_system.items()))
    print("default reply, in characters:", report["reply characters"])


def _shares_no_word(db: Database, checkout: Checkout, case: Case) -> bool:
    path = case.targets[0].path.removeprefix(case.corpus.prefix)
    if snapshot_of(db, checkout).file_at(path) is None:
        return False
    own = " ".join([path, *(definition.name for definition in summarise(db, checkout, path).outline)])
    asked = {term for word in words(case.query) if word.lower() not in STOP_WORDS for term in word_terms(word)}
    return asked.isdisjoint(term for word in words(own) for term in word_terms(word))


def _figures(
    sets: Mapping[str, list[Case]], unshared: list[Case], answers: Mapping[str, Answers]
) -> dict[str, dict[str, float]]:
    measures: list[tuple[str, list[Case], Callable[[Sequence[Case], Answers], float]]] = [
        ("NDCG@10, questions", sets.get("questions", []), _ndcg_by_repository),
        ("NDCG@10, questions, whole repositories", sets.get("questions-whole", []), _ndcg_by_repository),
        ("NDCG@10, commit subjects", sets.get("commits", []), _ndcg_by_repository),
        ("NDCG@10, questions sharing no word", unshared, _ndcg_by_query),
        ("File Acc@5, issues", sets.get("issues", []), _file_accuracy),
        ("Line recall, issues", sets.get("issues", []), _line_recall),
    ]
    return {
        f"{name} ({len(cases)})": {system: measure(cases, hits) for system, hits in answers.items() if cases[0] in hits}
        for name, cases, measure in measures
        if cases
    }


def _ndcg_by_query(cases: Sequence[Case], answers: Answers) -> float:
    return fmean(ndcg(answers[case], case.targets) for case in cases)


def _ndcg_by_repository(cases: Sequence[Case], answers: Answers) -> float:
    repositories = {case.corpus.github for case in cases}
    return fmean(_ndcg_by_query([c for c in cases if c.corpus.github == name], answers) for name in repositories)


def _file_accuracy(cases: Sequence[Case], answers: Answers) -> float:
    return fmean(has_every_file(answers[case], case.targets) for case in cases)


def _line_recall(cases: Sequence[Case], answers: Answers) -> float:
    """In a reply of the default size. A tool gets the better of whole hits and ten lines a hit."""
    budget = budget_for(SearchRequest.max_tokens)
    return max(
        fmean(shows_a_line(within_budget(answers[case], budget, lines), case.targets) for case in cases)
        for lines in (None, 10)
    )


if __name__ == "__main__":
    main()
