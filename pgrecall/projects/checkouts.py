"""A checkout is one folder's list of files, as last indexed. Every search sees exactly one per project."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pgrecall.base.locks import locked
from pgrecall.base.text import fit_lines, one_line, plural
from pgrecall.base.whole_files import write_private
from pgrecall.db.database import Database, Row
from pgrecall.errors import NotFound, SettingError
from pgrecall.providers.embedder import ModelSpec, Prefixes

REMOVED = "The project was removed in the meantime. Run `pgrecall index` to index it again."


@dataclass(frozen=True)
class IndexOptions:
    """What `index` was told, kept for later runs in the same folder."""

    subfolder: str = ""
    """Where the checkout lies inside its git repository."""
    extensions: tuple[str, ...] = ()
    max_file_size: int | None = None
    force_include: tuple[str, ...] = ()


@dataclass(frozen=True)
class Checkout:
    id: int
    project_id: int
    project: str
    generation: int
    published: bool
    folder: Path | None
    """None unless the checkout is on this machine."""
    options: IndexOptions
    send_to: str | None
    """The remote embedder that the user has allowed this folder's text to go to."""
    repository: str | None
    """A `Repository`, as text."""
    recipe: str
    fingerprint: bytes | None
    version: int
    complete: bool
    files: int
    windows: int
    embedded: int
    commit_sha: str | None
    bound_at: datetime
    indexed_at: datetime
    model_id: int | None
    model: ModelSpec | None
    machine: str = ""

    @property
    def keys(self) -> dict[str, int]:
        """The two parameters that most queries take."""
        return {"project": self.project_id, "checkout": self.id}

    @property
    def pending(self) -> int:
        return max(self.windows - self.embedded, 0) if self.model else 0

    @property
    def caveats(self) -> list[str]:
        if self.complete:
            return []
        return [f"Partial results: the first index of {self.project} is unfinished, with {self.files:,} files so far."]

    @property
    def label(self) -> str:
        if self.published:
            return f"{self.project}, published commit {(self.commit_sha or '')[:10]}"
        return f"{self.project}, {self.folder or 'as indexed on another machine'}"


def machine_id(data_dir: Path) -> str:
    """Random, because host names repeat across a team and change with the network. A restore may replace it."""
    path = os.path.join(data_dir, "machine-id")
    try:
        if not os.path.exists(path):
            with locked(data_dir / "machine-id.lock"):
                if not os.path.exists(path):
                    write_private(Path(path), os.urandom(16).hex().encode())
        with open(path, "rb", buffering=0) as file:
            return file.read().decode().strip()
    except OSError as error:
        raise SettingError(
            f"Can't use the data folder {data_dir}: {error.strerror}. Set PGRECALL_HOME to a folder you can write to."
        ) from None


def find_checkouts(
    db: Database,
    machine: str,
    *,
    folders: Iterable[Path] = (),
    project: str | None = None,
    checkout_id: int | None = None,
    everything: bool = False,
) -> list[Checkout]:
    # One that is asked for by its id is being looked at again, for what others have done to it.
    rows = (db.steady if checkout_id is None else db.rows)(
        "checkouts.find",
        machine=machine,
        folders=[str(folder) for folder in folders],
        project=project,
        id=checkout_id,
        all=everything,
    )
    return [_checkout(row, machine) for row in rows]


def reload(db: Database, machine: str, checkout_id: int) -> Checkout:
    found = find_checkouts(db, machine, checkout_id=checkout_id)
    if not found:
        raise NotFound(REMOVED)
    return found[0]


def _checkout(row: Row, this_machine: str) -> Checkout:
    checkout_id, project_id, project, generation, published, machine, folder, stored, *state = row[:-5]
    model_id, provider, model_name, dimensions, prefixes = row[-5:]
    options = IndexOptions(
        stored.get("subfolder", ""),
        tuple(stored.get("extensions", ())),
        stored.get("max_file_size"),
        tuple(stored.get("force_include", ())),
    )
    here = Path(folder) if machine == this_machine else None
    model = ModelSpec(provider, model_name, dimensions or None, Prefixes(*prefixes)) if model_id else None
    fields: Row = (checkout_id, project_id, project, generation, published, here, options, *state)
    fields += (model_id, model, machine)
    return Checkout(*fields)


def project_as_json(checkout: Checkout) -> dict[str, object]:
    return {
        "name": checkout.project,
        "path": checkout.folder and str(checkout.folder),
        "published": checkout.published,
        "complete": checkout.complete,
        "files": checkout.files,
        "windows": checkout.windows,
        "pending": checkout.pending,
        "embedder": checkout.model and checkout.model.provider,
        "model": checkout.model and checkout.model.name,
        "dimensions": checkout.model and checkout.model.dimensions,
        "indexed_at": checkout.indexed_at.isoformat(timespec="seconds"),
    }


def render_projects(checkouts: Sequence[Checkout], budget: int | None = None) -> str:
    lines = [one_line(_describe(checkout)) for checkout in checkouts]
    if budget:
        names = [one_line(checkout.project) for checkout in checkouts]
        lines = lines if fit_lines(lines, budget, "") == lines else fit_lines(names, budget, "… {} more projects")
    return "\n".join(lines) or "No project is indexed yet. Run `pgrecall index` in a repository."


def _describe(checkout: Checkout) -> str:
    facts = [
        plural(checkout.files, "file"),
        checkout.model.provider + " vectors" if checkout.model else "keywords only",
    ]
    if checkout.pending:
        facts.append(f"{checkout.pending:,} pending")
    if not checkout.complete:
        facts.append("first index unfinished")
    return f"{checkout.label}: {', '.join(facts)}"
