"""What the git hooks run. As with a search, running it is no consent to send a folder's text anywhere."""

from contextlib import suppress
from pathlib import Path

from pgrecall.base.locks import Busy
from pgrecall.config import Settings, load_settings
from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout, find_checkouts, machine_id
from pgrecall.projects.identity import drop_replaced, locate
from pgrecall.projects.models import can_embed_unasked

from ..pipeline.binding import Request
from ..pipeline.run import IndexRun


def checkouts_in(db: Database, settings: Settings, root: Path) -> list[Checkout]:
    """Several, if folders of the work tree are projects of their own."""
    machine = machine_id(settings.data_dir)
    found = find_checkouts(db, machine, everything=True)
    return drop_replaced(db, machine, [each for each in found if each.folder and git.find_root(each.folder) == root])


def update_work_tree(db: Database, settings: Settings, root: Path) -> None:
    runs = [
        IndexRun(db, load_settings(checkout.folder, settings.env_file), checkout)
        for checkout in checkouts_in(db, settings, root)
    ]
    if not runs and (target := locate(db, settings, root)).folder:
        runs = [IndexRun.start(db, settings, Request(target.folder, exact=False, by_user=False))]
    for run in runs:
        run.update_keywords()
        run.publish()
    for run in runs:
        if run.checkout.model is None:
            run.choose_model()
        if can_embed_unasked(run.settings, run.checkout):
            with suppress(Busy):
                run.update_vectors(wait=0)
