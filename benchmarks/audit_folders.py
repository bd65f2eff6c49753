"""Conflicts in five real memory folders, with others planted there, cross-validated by folder. It needs no database."""

import argparse
import csv
import json
import random
import subprocess
import tarfile
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from pgrecall.audit.inventory import folder_items
from pgrecall.audit.pairing.meanings import Meanings
from pgrecall.audit.pairing.neighbours import neighbouring
from pgrecall.audit.records import AuditItem
from pgrecall.base.progress import SILENT
from pgrecall.statements import opposition
from pgrecall.statements.claims import Claim
from pgrecall.statements.clashes import Signs
from pgrecall.statements.opposition import UNKNOWN, Bearing, oppositions, weigh
from pgrecall.statements.relations import ruling_on
from pgrecall.statements.subjects import are_apart
from pgrecall.statements.words import word_set

from .audit_plants import ghost_sets, written_pairs
from .datasets import Corpus
from .workspace import Workspace

IN_REPOSITORIES = {
    "acmp": Corpus("A-H-911/acmp", "111a0a9c2a49b8433fd6bd5d0c116b4e919a8cdb"),
    "stockerly": Corpus("0x0wRangler/stockerly", "4655035376f45517de6dc79501aae21a77ce1ddc"),
    "ai-mms": Corpus("5mehulhelp5/ai-mms", "d1f93438b2600f5099fc365e8fccde808030ebdd"),
}
PLANTS: dict[str, list[list[str]]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
KINDS = word_set("bias denial polarity number rivals ruled.alone brief_notes")
AGAINST = word_set("denial.narrower number.other_unit both_negate listing other_names long_notes figures length logged")
"""These may only be negative, and the rest but for `KINDS` only positive, so that each keeps its name's meaning."""
SHRINKAGE = 0.4
COSTS = {"conflict": 8.0, "real": 40.0, "agreeing": 2.0, "distinct": 12.0, "dissimilar": 0.8}
"""Of one mistake, by the kind of pair."""
_THEN = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass
class Trial:
    """Two notes, or a plant and the note that it is about: what speaks for a conflict between their sentences."""

    source: str
    kind: str
    signs: list[Signs] = field(default_factory=list)
    texts: list[tuple[str, str]] = field(default_factory=list)
    is_ruled: bool = False
    name: str = ""

    def add(self, newer: Claim, older: Claim, bearing: Bearing) -> "Trial":
        if not are_apart(newer, older):
            ruled, is_settled = ruling_on(newer, older, bearing)
            self.is_ruled |= is_settled
            found = list(oppositions(newer, older, bearing, ruled is not None))
            self.signs += found
            self.texts += [(older.text, newer.text)] * len(found)
        return self

    def score(self, weights: Mapping[str, float]) -> float:
        return 99 if self.is_ruled else max((weigh(signs, weights) for signs in self.signs), default=-99)


def memory_folders(workspace: Workspace, data: Path) -> dict[str, Path]:
    folders = {name: data / "memory" / "claude-folders" / name / "memory" for name in PLANTS}
    for name, corpus in IN_REPOSITORIES.items():
        folders[name] = workspace.work / "memory-folders" / name
        command = ["git", "-C", str(workspace.clone(corpus)), "archive", f"{corpus.revision}:.claude/memory"]
        with tarfile.open(fileobj=BytesIO(subprocess.check_output(command))) as archive:
            archive.extractall(folders[name], filter="data")
    return folders


def _note(name: str, text: str) -> AuditItem:
    return AuditItem(name, "", text, "project", _THEN + timedelta(1))


def _trials(
    items: Sequence[AuditItem], meanings: Meanings, planted: Iterable[str] = ()
) -> Iterator[tuple[str, str, tuple[Claim, Claim, Bearing]]]:
    """Each pair of sentences, with its notes' names. A planted text is its own name, and then only those are asked."""
    sentences = {claim.text: text for text in planted for claim in _note("", text).claims}
    focus = [not sentences or any(claim.text in sentences for claim in item.claims) for item in items]
    for older, newer, bearing in neighbouring(items, meanings, focus):
        one, other = [sentences.get(side.claim.text) or items[side.owner].label for side in (older, newer)]
        yield one, other, (newer.claim, older.claim, bearing)


def _hidden(items: Sequence[AuditItem], texts: Sequence[str], avoided: Sequence[str], seed: str) -> list[AuditItem]:
    """Each text as a paragraph in the middle of a long note, but not of the one that it should avoid."""
    chance, changed = random.Random(seed), list(items)
    for text, name in zip(texts, avoided, strict=True):
        hosts = [
            n for n, item in enumerate(changed) if not item.is_brief and item.label != name and len(item.claims) < 300
        ]
        host = changed[place := chance.choice(hosts)]
        ends = [
            at
            for at in range(len(host.text))
            if host.text.startswith("\n\n", at) and host.text.count("```", 0, at) % 2 == 0
        ]
        at = chance.choice(ends or [len(host.text)])
        changed[place] = replace(host, text=f"{host.text[:at]}\n\n{text}\n\n{host.text[at:]}")
    return changed


def folder_trials(name: str, items: Sequence[AuditItem], meanings: Meanings) -> Iterator[Trial]:
    real: dict[tuple[str, str], Trial] = defaultdict(lambda: Trial(name, "real"))
    for one, other, pair in _trials(items, meanings):
        real[one, other].add(*pair)
    yield from real.values()
    targets = [f"{row[0]}.md" for row in PLANTS[name]]
    for kind, column in (("conflict", 1), ("agreeing", 2)):
        texts = [row[column] for row in PLANTS[name]]
        worlds = {"as a file": [*items, *(_note(f"plant {number}", text) for number, text in enumerate(texts))]}
        if len(items) > 1:
            worlds["inside a file"] = _hidden(items, texts, targets, name)
        for placing, world in worlds.items():
            trials = {text: Trial(name, kind, name=f"{placing}: {text}") for text in texts}
            for one, other, pair in _trials(world, meanings, texts):
                plant, met = (one, other) if one in trials else (other, one)
                if plant in trials and met not in trials and (kind == "agreeing" or met == targets[texts.index(plant)]):
                    trials[plant].add(*pair)
            yield from trials.values()


def invented_trials(hosts: Sequence[AuditItem], meanings: Meanings) -> Iterator[Trial]:
    """Pairs of which both sides are planted: as two notes, and inside two long ones."""
    plants = [plant for part in ("tuned", "fitted") for plant in written_pairs(part, _THEN)]
    for older, newer in zip(plants[::2], plants[1::2], strict=True):
        kind, texts = "conflict" if older.label == "conflicts" else "distinct", [older.text, newer.text]
        two = random.Random(older.text).sample(list(hosts), 2)
        hidden = [item for host, text in zip(two, texts, strict=True) for item in _hidden([host], [text], [""], text)]
        for world in ([_note(text, text) for text in texts], hidden):
            trial = Trial("invented", kind, name=" | ".join(texts))
            for one, other, pair in _trials(world, meanings, texts):
                if {one, other} == set(texts):
                    trial.add(*pair)
            yield trial


def public_trials(data: Path, meanings: Meanings) -> Iterator[Trial]:
    for plants in ghost_sets(data, _THEN):
        items = [_note(str(number), plant.text) for number, plant in enumerate(plants)]
        trials = {}
        for (a, one), (b, other) in combinations(enumerate(plants), 2):
            is_conflict = one.label == "conflicts" and one.group == other.group
            trials[a, b] = Trial("Ghost", "conflict" if is_conflict else "distinct", name=f"{one.text} | {other.text}")
        for older, newer, bearing in neighbouring(items, meanings, [True] * len(items)):
            trials[older.owner, newer.owner].add(newer.claim, older.claim, bearing)
        yield from (trial for trial in trials.values() if trial.signs or trial.kind == "conflict")
    with next((data / "memory" / "pairs").glob("stsb-*.csv")).open(encoding="utf-8") as file:
        dissimilar = [(first, second) for first, second, score in csv.reader(file) if float(score) <= 3]
    for first, second in dissimilar:
        yield Trial("STS", "dissimilar", name=f"{first} | {second}").add(Claim(second), Claim(first), UNKNOWN)


def fit(trials: Sequence[Trial]) -> dict[str, float]:
    """Logistic regression, in which a trial scores as its best pair of clauses does."""
    used = [trial for trial in trials if trial.signs and not trial.is_ruled]
    names = sorted({name for trial in used for signs in trial.signs for name in signs})
    rows = np.array([[signs.get(name, 0) for name in names] for trial in used for signs in trial.signs], float)
    owners = np.repeat(np.arange(len(used)), [len(trial.signs) for trial in used])
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    sides = np.array([1 if trial.kind == "conflict" else -1 for trial in used])
    costs, is_shrunk = np.array([COSTS[trial.kind] for trial in used]), np.array([name != "bias" for name in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = rows @ weights
        shares = np.exp(4 * (scores - np.maximum.reduceat(scores, starts)[owners]))
        totals = np.add.reduceat(shares, starts)
        margins = sides * (np.maximum.reduceat(scores, starts) + np.log(totals) / 4)
        slopes = -costs * sides / (1 + np.exp(np.minimum(margins, 50)))
        shrunk = weights * is_shrunk
        gradient = rows.T @ ((slopes / totals)[owners] * shares) + SHRINKAGE * shrunk
        return costs @ np.logaddexp(0, -margins) + SHRINKAGE / 2 * shrunk @ shrunk, gradient

    bounds = [(None, None) if name in KINDS else (None, 0) if name in AGAINST else (0, None) for name in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(weight), 2) for name, weight in zip(names, found, strict=True)}


def show(
    trials: Sequence[Trial], weights: Mapping[str, Mapping[str, float]], sizes: Mapping[str, int], explain: bool
) -> None:
    """`weights` are by source."""
    flagged = {id(trial) for trial in trials if trial.score(weights[trial.source]) > 0}
    for source in (*sizes, "all five", "invented", "Ghost", "STS"):
        own = [trial for trial in trials if trial.source == source or (source == "all five" and trial.source in sizes)]
        counts = {kind: [id(trial) in flagged for trial in own if trial.kind == kind] for kind in COSTS}
        memories = sizes.get(source, sum(sizes.values()))
        shares = (
            f"{kind} {sum(each)}/{memories if kind == 'real' else len(each)}" for kind, each in counts.items() if each
        )
        if own:
            print(f"  {source:<13} reported: {', '.join(shares)}")
    for trial in trials if explain else ():
        if (id(trial) in flagged) != (trial.kind == "conflict") and trial.source != "STS":
            scores = [weigh(signs, weights[trial.source]) for signs in trial.signs]
            best = " | ".join(text[:170] for text in trial.texts[int(np.argmax(scores))]) if scores else trial.name
            print(f"    {trial.source} {trial.kind} {trial.score(weights[trial.source]):.1f} {trial.name[:6]}: {best}")


def gather(workspace: Workspace, data: Path, has_vectors: bool) -> tuple[list[Trial], dict[str, int]]:
    settings = replace(workspace.settings("audit-folders"), embedder="local" if has_vectors else "none")
    meanings, folders = Meanings(None, settings, SILENT), memory_folders(workspace, data)
    items = {name: folder_items(folder, name, settings, _THEN)[0] for name, folder in folders.items()}
    items = {name: [replace(item, written_at=_THEN) for item in found] for name, found in items.items()}
    trials = [trial for name in items for trial in folder_trials(name, items[name], meanings)]
    hosts = [item for name in ("stockerly", "ai-mms") for item in items[name] if not item.is_brief]
    trials += [*invented_trials(hosts, meanings), *public_trials(data, meanings)]
    meanings.save()
    return trials, {name: len(found) for name, found in items.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit_folders", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder with memory/{claude-folders,pairs,staleness}"
    )
    parser.add_argument("--fit", action="store_true", help="write the weights, fitted on everything, into the source")
    parser.add_argument("--explain", action="store_true", help="list the mistakes")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    trials, sizes = gather(workspace, arguments.data, has_vectors=True)
    fitted = fit(trials)
    shipped = {trial.source: fitted for trial in trials}
    held_out = shipped | {name: fit([trial for trial in trials if trial.source != name]) for name in sizes}
    for kind, judged in (("vectors", trials), ("words alone", gather(workspace, arguments.data, has_vectors=False)[0])):
        print(f"With {kind}, each folder by weights that were fitted without it:")
        show(judged, held_out, sizes, arguments.explain)
        print(f"With {kind}, by the weights that were fitted on everything:")
        show([trial for trial in judged if trial.source in sizes], shipped, sizes, False)
    if arguments.fit:
        Path(opposition.__file__).with_suffix(".json").write_text(json.dumps(fitted, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
