"""A watch list that is carried over is the one that a walk of the tree would give."""

import shutil
import time

from pgrecall.indexer.pipeline.file_list import stored_files
from pgrecall.indexer.service.watch_list import watch_list
from pgrecall.projects.identity import locate
from tests.support.repositories import commit, write

FILES = {"src/a.py": "a = 1\n", "lib/b.py": "b = 1\n", ".gitignore": "build/\n", "build/out/c.py": ""}
CHANGES = {
    "an edit": (lambda folder: write(folder, {"src/a.py": "a = 2\n"}), True),
    "a new file": (lambda folder: write(folder, {"src/new.py": b"\0\1\2" * 99}), True),
    "an empty folder": (lambda folder: (folder / "src/empty").mkdir(), False),
    "a deleted folder": (lambda folder: shutil.rmtree(folder / "lib"), False),
    "an edited rule": (lambda folder: write(folder, {".gitignore": "out/\n"}), False),
    "a new rule file": (lambda folder: write(folder, {"src/.pgrecallignore": "x\n"}), False),
}


def test_the_tree_is_walked_again_only_when_folders_or_rules_change(cli, tmp_path):
    app = cli.at(commit(tmp_path / "app", FILES))

    def lists(earlier):
        app.run("index")
        with app.connect() as db:
            checkout = locate(db, app.settings, app.cwd).checkout
            arguments = stored_files(db, checkout), checkout, time.time_ns()
        carried = watch_list(*arguments, earlier)
        assert carried == watch_list(*arguments, earlier, earlier and earlier.changed())
        return carried, watch_list(*arguments)

    earlier, _ = lists(None)
    assert earlier.tree.folders.keys() == {"", "src", "lib"}
    for name, (change, is_kept) in CHANGES.items():
        change(app.cwd)
        carried, walked = lists(earlier)
        assert (carried, carried.tree.folders is earlier.tree.folders) == (walked, is_kept), name
        earlier = carried
