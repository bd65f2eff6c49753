"""The service trusts the system's notifications only as far as they prove that nothing has changed."""

import errno
import mmap
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pgrecall.base.progress import SILENT
from pgrecall.indexer.service import events, lookout
from pgrecall.indexer.service.serving import Service
from pgrecall.indexer.service.upkeep import MOST_KEEPERS
from pgrecall.ops.requests import Call, MatchLines
from tests.support.agent import eventually
from tests.support.repositories import commit, git, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every stamp is compared")
FILES = {"src/a.py": "is_alpaca", "src/deep/b.py": "is_bison", "lib/quiet.py": "", ".gitignore": "*.log\nbuild/\n"}


class Served:
    def __init__(self, service, app, looked_at):
        self._service, self._looked_at, self.root = service, looked_at, app.cwd
        self._environ = app.using(PGRECALL_WATCH="true").environ

    def lines(self):
        call = Call(MatchLines("is_"), str(self.root), self._environ, as_json=True)
        fields = self._service.carry_out(call, SILENT).fields
        assert fields["notes"] == []
        return {match["path"]: match["text"] for match in fields["matches"]}

    def looks_at_every_file(self):
        eventually(lambda: not self._service.is_busy)
        self._looked_at.clear()
        self.lines()
        return any(path.endswith("quiet.py") for path in self._looked_at)

    def settle(self):
        eventually(lambda: not self.looks_at_every_file())


@pytest.fixture
def served(cli, tmp_path, monkeypatch):
    app, looked_at, lstat = cli.at(commit(tmp_path / "work/app", FILES)), [], os.lstat
    app.run("index")
    monkeypatch.setattr(lookout, "FEW_PATHS", 0)
    monkeypatch.setattr(events, "_LOCAL", {events._file_system(tmp_path)})
    monkeypatch.setattr(os, "lstat", lambda path, **how: looked_at.append(os.fsdecode(path)) or lstat(path, **how))
    with closing(Service(app.settings.data_dir)) as service:
        yield Served(service, app, looked_at)
        eventually(lambda: not service.is_busy)


def test_each_change_is_in_the_very_next_answer_and_then_nothing_is_looked_at(served, tmp_path, home):
    root = served.root

    def through_a_map():
        with (root / "src/a.py").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[3:8] = b"heron"

    def replace_a_folder():
        write(tmp_path, {"other/b.py": "is_ibis"})
        shutil.rmtree(root / "core/deep")
        (tmp_path / "other").rename(root / "core/deep")

    def switch():
        git(root, "switch", "--create", "side")
        commit(root, {"lib/side.py": "is_side"})

    def swap_the_folder_above():
        root.parent.rename(tmp_path / "before")
        shutil.copytree(tmp_path / "before", root.parent)

    def write_through_a_new_link():
        os.link(root / "core/a.py", root / "g.py")
        (root / "g.py").write_text("is_newt")

    def ignore_through_a_link(name):
        link = write(home / ".config/git", {}) / "ignore"
        link.unlink(missing_ok=True)
        link.symlink_to(write(tmp_path, {name: name}) / name)

    def writing(path, text):
        return lambda: write(root, {path: text}), {path: text}

    steps = [
        writing("src/a.py", "is_camel"),
        (through_a_map, {"src/a.py": "is_heron"}),
        (
            lambda: (root / "src").rename(root / "core"),
            {"src/a.py": None, "src/deep/b.py": None, "core/a.py": "is_heron", "core/deep/b.py": "is_bison"},
        ),
        writing("core/deep/b.py", "is_dingo"),
        (replace_a_folder, {"core/deep/b.py": "is_ibis"}),
        writing("core/deep/b.py", "is_egret"),
        (lambda: (root / "bare/inner").mkdir(parents=True), {}),
        writing("bare/inner/c.py", "is_ferret"),
        (lambda: write(root, {"bare/.gitignore": "c.py"}), {"bare/inner/c.py": None}),
        (lambda: write(root, {"bare/.gitignore": "d.py"}), {"bare/inner/c.py": "is_ferret"}),
        (lambda: write(root, {".git/info/exclude": "c.py"}), {"bare/inner/c.py": None}),
        (lambda: write(root, {"build/e.py": "is_goat"}), {}),
        (lambda: git(root, "add", "--force", "build/e.py"), {"build/e.py": "is_goat"}),
        (lambda: commit(root, {}), {}),
        (switch, {"lib/side.py": "is_side"}),
        (lambda: git(root, "switch", "main"), {"lib/side.py": None}),
        (swap_the_folder_above, {}),
        writing("core/a.py", "is_koala"),
        (lambda: os.link(write(tmp_path, {"far.py": "is_lemur"}) / "far.py", root / "f.py"), {"f.py": "is_lemur"}),
        (lambda: (tmp_path / "far.py").write_text("is_moose"), {"f.py": "is_moose"}),
        (write_through_a_new_link, {"core/a.py": "is_newt", "g.py": "is_newt"}),
        (lambda: ignore_through_a_link("g.py"), {"g.py": None}),
        (lambda: ignore_through_a_link("f.py"), {"g.py": "is_newt", "f.py": None}),
        (lambda: git(root, "config", "include.path", "later"), {}),
        (lambda: git(root, "config", "--file", ".git/later", "core.excludesFile", os.devnull), {"f.py": "is_moose"}),
    ]
    expected = served.lines()
    for number, (change, difference) in enumerate(steps):
        served.settle()
        change()
        expected = {path: text for path, text in (expected | difference).items() if text}
        assert served.lines() == expected, number


def test_an_edit_whose_event_an_overflow_has_dropped_is_found(served, monkeypatch):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 100_000:
        pytest.skip("the system's queue is too long to fill")
    write(served.root, {"0.log": "", "1.log": ""})
    served.settle()
    with monkeypatch.context() as patch:
        patch.setattr(events._KernelQueue, "_drain", lambda self: None)
        for number in range(room + 1):
            os.utime(f"{served.root}/{number % 2}.log")
        write(served.root, {"src/a.py": "is_camel"})
    assert served.lines()["src/a.py"] == "is_camel"
    served.settle()


@pytest.mark.parametrize("obstacle", ["no watches left", "a network drive"])
def test_without_proof_every_file_is_compared(served, monkeypatch, obstacle):
    from inotify_simple import INotify

    def add_some(queue, path, mask, add=INotify.add_watch):
        if "deep" in path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return add(queue, path, mask)

    if obstacle == "a network drive":
        monkeypatch.setattr(events, "_file_system", lambda folder: "nfs4")
    else:
        monkeypatch.setattr(INotify, "add_watch", add_some)
    monkeypatch.setattr(events._KernelQueue, "_drain", lambda self: None)
    for word in ("is_camel", "is_dingo"):
        assert all(served.looks_at_every_file() for _ in range(3))
        write(served.root, {"src/deep/b.py": word})
        assert served.lines()["src/deep/b.py"] == word


def test_only_the_folders_used_last_are_remembered(cli, tmp_path):
    with closing(Service(cli.settings.data_dir)) as service:
        folders = [tmp_path / str(number) for number in range(MOST_KEEPERS + 1)]
        first, *others = (service.keeper(cli.settings, folder, None) for folder in folders)
        service.tidy()
        assert [service.keeper(cli.settings, folder, None) for folder in folders[1:]] == others
        assert service.keeper(cli.settings, folders[0], None) is not first
