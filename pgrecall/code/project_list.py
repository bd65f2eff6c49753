"""How a project appears in a list."""

from collections.abc import Sequence

from pgrecall.base.text import fit_lines, one_line, plural
from pgrecall.code.checkouts import Checkout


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
