"""Search quality, cross-validated by repository, beside semble. --write-weights also refits the shipped ranker."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pgrecall.base.text import budget_for, cost
from pgrecall.code.ranking.model import WEIGHTS_FILE, Model
from pgrecall.code.ranking.query import KINDS, parse_query
from pgrecall.code.results import SearchRequest, render_reply
from pgrecall.code.search import search_code
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.summaries import summarise
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Weights
from pgrecall.search.terms import content_words, word_terms, words

from .datasets import SETS, Case, load_cases, sample_of
from .fitting import FOLDS, Sample, fit, fold_of
from .indexes import index_all
from .peer import Semble
from .samples import Recorder, weights_for, with_added_lines
from .scoring import (
    Answers,
    Shown,
    has_every_file,
    has_every_function,
    ndcg_by_query,
    ndcg_by_repository,
    shows_a_line,
    within_budget,
)
from .workspace import Workspace

OURS, KEYWORDS = "pgrecall", "keywords alone"
STAGES = ("files", "passages", "reread", "tied")
FAULTS = ("report", "issue")
"""Only for these kinds do a file's passages improve on its first score."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds code-search/ and issue-localisation/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--semble", nargs="*", choices=SETS, default=SETS, help="the sets to run semble on")
    parser.add_argument("--write-weights", action="store_true", help="fit on all the data and update weights.json")
    parser.add_argument("--most-issues", type=int, default=1_000, help="a seeded sample of so many a repository")
    parser.add_argument("--indexed", action="store_true", help="leave out the commits that no earlier run has indexed")
    Workspace.add_arguments(parser)
    Semble.add_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    settings = workspace.settings("quality")
    cases = [case for name in arguments.sets for case in _cases(arguments, workspace, name)]
    repositories = [case.corpus.github for name in ("questions", "issues") for case in load_cases(arguments.data, name)]
    folds = {repository: fold_of(repository, repositories) for repository in set(repositories)}

    with connect(settings) as db:
        checkouts = index_all(db, settings, workspace, [case.corpus for case in cases], arguments.indexed)
        # Each commit's file list is then read once a pass.
        cases = sorted((case for case in cases if case.corpus in checkouts), key=lambda case: checkouts[case.corpus].id)
        *models, shipped = _fit_models([Recorder(db, settings, case, checkouts[case.corpus]) for case in cases], folds)
        if arguments.write_weights:
            WEIGHTS_FILE.write_text(
                json.dumps({kind: {s: getattr(m, s) for s in STAGES} for kind, m in shipped.items()}, indent=2) + "\n"
            )

        answers: dict[str, dict[Case, list[Shown]]] = defaultdict(dict)
        sizes: dict[str, list[int]] = defaultdict(list)
        unshared = []
        for case in cases:
            checkout, unseen = checkouts[case.corpus], models[folds[case.corpus.github]]
            unseen = {kind: replace(model, files=weights_for(case, model.files)) for kind, model in unseen.items()}
            for system, searched in ((OURS, checkout), (KEYWORDS, replace(checkout, model=None))):
                results = search_code(db, settings, [searched], SearchRequest(case.query), models=unseen)
                answers[system][case] = [Shown(case.corpus.prefix + h.path, h.start_line, h.text) for h in results.hits]
                sizes[case.set] += [cost(render_reply(results))] if system == OURS else []
            if case.set == "questions" and _shares_no_word(db, checkout, case):
                unshared.append(case)

    semble = Semble(workspace, arguments.semble_model)
    if compared := [case for case in cases if case.set in arguments.semble]:
        answers[semble.label] = semble.hits(compared)
    figures = _figures({name: [case for case in cases if case.set == name] for name in SETS}, unshared, answers)
    report = {"figures": figures, "reply bytes": {name: round(fmean(each)) for name, each in sizes.items()}}
    (workspace.work / "quality.json").write_text(json.dumps(report, indent=2))
    for measure, by_system in figures.items():
        print(f"{measure:58}", "  ".join(f"{system} {value:.3f}" for system, value in by_system.items()))
    print("mean default reply, in bytes:", report["reply bytes"])


def _cases(arguments: argparse.Namespace, workspace: Workspace, name: str) -> list[Case]:
    cases = load_cases(arguments.data, name)
    if name == "commits":
        return [with_added_lines(case, workspace.clone(case.corpus)) for case in cases]
    return sample_of(cases, arguments.most_issues) if name in ("issues", "titles") else cases


def _fit_models(recorders: Sequence[Recorder], folds: Mapping[str, int]) -> list[dict[str, Model]]:
    """One without each fold, and last one on all. Each stage learns from what the one before gives when unseen."""

    def fit_each(samples: Sequence[Sample]) -> list[dict[str, dict[str, float]]]:
        return [fit([sample for sample in samples if folds[sample.repository] != fold]) for fold in range(FOLDS + 1)]

    def unseen(weights: Sequence[Mapping[str, Weights]], case: Case) -> Weights:
        return weights[folds[case.corpus.github]][parse_query(case.query).kind]

    files = fit_each([recorder.files() for recorder in recorders])
    samples, reads = [], []
    for recorder in recorders:
        if read := recorder.reading(unseen(files, recorder.case)):
            samples += read.passage_samples()
            reads += [read] * (read.query.kind in FAULTS)  # each takes megabytes
    passages = fit_each(samples)
    reread = fit_each([read.reread_sample(unseen(passages, read.case)) for read in reads])
    reread = [{kind: {"first_pass": 1.0} for kind in KINDS} | {kind: fold[kind] for kind in FAULTS} for fold in reread]
    stages = zip(files, passages, reread, strict=True)
    models = [{kind: Model(*(stage[kind] for stage in fold)) for kind in KINDS} for fold in stages]
    tied = fit_each(
        [each for read in reads for each in read.tied_samples(models[folds[read.case.corpus.github]][read.query.kind])]
    )
    # Only an issue is long enough to be worth the time of that pass.
    return [
        fold | {"issue": replace(fold["issue"], tied=more["issue"])} for fold, more in zip(models, tied, strict=True)
    ]


def _shares_no_word(db: Database, checkout: Checkout, case: Case) -> bool:
    path = case.targets[0].path.removeprefix(case.corpus.prefix)
    if snapshot_of(db, checkout).file_at(path) is None:
        return False
    own = " ".join([path, *(definition.name for definition in summarise(db, checkout, path).outline)])
    asked = {term for word in content_words(case.query) for term in word_terms(word)}
    return asked.isdisjoint(term for word in words(own) for term in word_terms(word))


def _figures(
    sets: Mapping[str, list[Case]], unshared: list[Case], answers: Mapping[str, Answers]
) -> dict[str, dict[str, float]]:
    measures: list[tuple[str, list[Case], Callable[[Sequence[Case], Answers], float]]] = [
        ("NDCG@10, questions", sets["questions"], ndcg_by_repository),
        ("NDCG@10, questions, whole repositories", sets["questions-whole"], ndcg_by_repository),
        ("NDCG@10, commit subjects", sets["commits"], ndcg_by_repository),
        ("NDCG@10, questions sharing no word", unshared, ndcg_by_query),
        ("Line in 3 hits, config, docs and tests", [c for c in sets["lines"] if c.topic != "value"], _early_line),
        ("Line in 3 hits, values in source", [c for c in sets["lines"] if c.topic == "value"], _early_line),
        ("File Acc@5, issues", sets["issues"], _file_accuracy),
        ("Function Acc@10, issues", [c for c in sets["issues"] if any(t.functions for t in c.targets)], _functions),
        ("Line recall, issues", sets["issues"], _line_recall),
    ]
    return {
        f"{name} ({len(cases)})": {system: measure(cases, hits) for system, hits in answers.items() if cases[0] in hits}
        for name, cases, measure in measures
        if cases
    }


def _file_accuracy(cases: Sequence[Case], answers: Answers) -> float:
    return fmean(has_every_file(answers[case], case.targets) for case in cases)


def _functions(cases: Sequence[Case], answers: Answers) -> float:
    return fmean(has_every_function(answers[case], case.targets) for case in cases)


def _early_line(cases: Sequence[Case], answers: Answers) -> float:
    return fmean(shows_a_line(answers[case][:3], case.targets) for case in cases)


def _line_recall(cases: Sequence[Case], answers: Answers) -> float:
    """In a reply of the default size. A tool gets the better of whole hits and ten lines a hit."""
    budget = budget_for(SearchRequest.max_tokens)
    return max(
        fmean(shows_a_line(within_budget(answers[case], budget, lines), case.targets) for case in cases)
        for lines in (None, 10)
    )


if __name__ == "__main__":
    main()
