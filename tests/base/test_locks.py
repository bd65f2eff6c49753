import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgrecall.base.locks import Busy, is_locked, locked


def test_threads_of_one_process_exclude_each_other(tmp_path):
    lock, counter = tmp_path / "new folder" / "lock", tmp_path / "counter"
    counter.write_text("0")

    def count(_):
        with locked(lock):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(count, range(40)))
        with locked(lock) as waited:
            assert not waited and is_locked(lock) and threads.submit(is_locked, lock).result()
    assert counter.read_text() == "40" and not is_locked(lock)


def test_another_process_holds_a_lock_until_it_dies(tmp_path):
    script = "import pathlib, pgrecall.base.locks as locks\nwith locks.locked(pathlib.Path('lock')): print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], cwd=tmp_path, **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(Busy, match="Another sync is still"), locked(tmp_path / "lock", 0.01, holder="another sync"):
            pass
        holder.kill()
    assert not is_locked(tmp_path / "lock")
