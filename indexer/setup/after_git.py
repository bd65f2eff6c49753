"""What the git hooks run. As with a search, running it is no consent to send a folder's text anywhere."""

from contextlib import suppress
from pathlib import Path

from pgrecall.base.locks import Busy
from pgrecall.config import Settings, load_settings
from pgrecall.db.connect import connect
from pgrecall.db.database import Database
from pgrecall.db.embedded.server import has_database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import drop_replaced, locate
from pgrecall.projects.models import can_embed_unasked

from ..pipeline.binding import IndexChoice
from ..pipeline.run import IndexRun
from ..service.updating import start_embedding, start_reading_commits
from .edits.files import LeftAlone
from .git_hooks import GitHooks


def checkouts_in(db: Database, settings: Settings, root: Path) -> list[Checkout]:
    """Several, if folders of the work tree are projects of their own."""
    machine = machine_id(settings.data_dir)
    found = find_checkouts(db, machine, everything=True)
    return drop_replaced(db, machine, [each for each in found if each.folder and git.find_root(each.folder) == root])


def update_work_tree(settings: Settings, folder: Path, in_background: bool) -> list[str]:
    """Returns what the user should know."""
    hooks = GitHooks.of(folder)
    root = hooks.root
    with suppress(LeftAlone):  # `doctor` reports it
        hooks.repair()
    if not has_database(settings):
        return ["Nothing was indexed, since there is no database yet. Run `pgrecall init` or `pgrecall index` once."]
    with connect(settings) as db:
        runs = [
            IndexRun(db, load_settings(checkout.folder, settings.env_file), checkout)
            for checkout in checkouts_in(db, settings, root)
        ]
        if not runs:
            if settings.database_url:
                return [f"{root} is not indexed. To put its text in {db.label}, run `pgrecall index` there."]
            if new_folder := locate(db, settings, root).folder:
                runs = [IndexRun.start(db, settings, IndexChoice(new_folder, exact=False, by_user=False))]
        for run in runs:
            run.update_keywords()
            run.publish()
            start_reading_commits(db, run)
        for run in runs:
            _embed(run, in_background)
    return [run.tally.embedder_error for run in runs if run.tally.embedder_error]


def _embed(run: IndexRun, in_background: bool) -> None:
    if run.checkout.model is None:
        run.choose_model()
    if not can_embed_unasked(run.settings, run.checkout):
        return
    if in_background:
        start_embedding(run)
    else:
        with suppress(Busy):
            run.update_vectors(wait=0)
