"""Git hooks that keep the index current, beside whatever hooks a repository has.

A hook gets three lines that are the same on every machine, since it may be committed or serve every repository. They
start a script in the git directory, which knows this machine's paths. In a clone without that script they do nothing.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pgrecall.errors import InputError
from pgrecall.projects import git

from .edits import files
from .edits.ledger import backups_folder
from .launch import Launch

HOOKS = ("post-commit", "post-merge", "post-checkout", "post-rewrite")
RUN = ("hooks", "run")
_CALL = b"""\
# pgrecall: update the code index in the background. `pgrecall hooks remove` takes these lines out.
(sh "$(git rev-parse --git-common-dir)/pgrecall-hook" &) </dev/null >/dev/null 2>&1
# end of pgrecall
"""
_OUR_LINES = re.compile(rb"^# pgrecall: update the code index.*\n(?:.*\n)*?# end of pgrecall\r?\n", re.MULTILINE)
_NEW_HOOK = b"#!/bin/sh\n# Made by pgrecall.\n"
_KEPT = ".pgrecall-kept"
_HAND_OVER = f"""\
kept="$(cd "$(dirname "$0")" && pwd -P){_KEPT}/$(basename "$0")"
[ ! -x "$kept" ] || exec "$kept" "$@"
""".encode()
# A second line that opens with a quote is the mark of a script in two languages.
_SHELL = re.compile(rb"""#![ \t]*\S*/(?:env[ \t]+(?:-S[ \t]*)?)?(?:ba|da|z|k|a)?sh(?:[ \t\r].*)?\n(?!['"])""")


@dataclass(frozen=True)
class GitHooks:
    root: Path
    script: Path
    folder: Path
    by_husky: bool = False
    """Husky 9 writes its own folder anew at each install, and gives the files above that folder to `sh`."""

    @classmethod
    def of(cls, place: Path) -> Self:
        root, common = git.find_root(place), git.common_dir(place)
        if not (root and common):
            raise InputError(f"{place} is not in a git repository. Change to one, or run `git init`.")
        listed = git.run_git(root, "config", "-z", "--type=path", "--get-all", "core.hooksPath").stdout
        configured = os.fsdecode(listed).split("\0")[:-2]  # the last value is run_git's own
        folder = Path(os.path.realpath(root / configured[-1] if configured else common / "hooks"))
        by_husky = folder.name == "_" and (folder.parent.name == ".husky" or os.path.isfile(folder / "h"))
        return cls(root, common / "pgrecall-hook", folder.parent if by_husky else folder, by_husky)

    @property
    def is_installed(self) -> bool:
        return os.path.exists(self.script)

    @property
    def main_work_tree(self) -> Path:
        """Work trees share their hooks, and a linked one may be gone by the time of `uninstall`."""
        return self.script.parent.parent if self.script.parent.name == ".git" else self.root

    @property
    def caveats(self) -> list[str]:
        found = []
        if not self.folder.is_relative_to(self.script.parent):
            sharers = "clones" if self.folder.is_relative_to(self.root) else "repositories"
            effect = "Our lines act only where `pgrecall hooks install` has been run."
            found.append(f"Other {sharers} may share that folder. {effect}")
        if self._uses_lfs():
            found.append(
                "Git LFS accepts only hooks that are all its own, so `git lfs install` and `git lfs update` will fail "
                "here, though hooks that it has already still run. Run `pgrecall hooks remove` before either, and "
                "`pgrecall hooks install` after."
            )
        return found

    def launch(self) -> Launch | None:
        command = os.fsdecode(files.read(self.script) or b"").rpartition("--local-env-vars)\n")[2]
        return Launch.of_shell(command, *RUN)

    def missing(self) -> list[str]:
        return [name for name in HOOKS if not (self._has_our_lines(name) and self._runs(name))]

    def install(self, launch: Launch, dry_run: bool = False) -> bool:
        """Whether that changes anything."""
        if os.path.exists(self.folder) and not os.path.isdir(self.folder):
            raise files.LeftAlone(f"Hooks are off here: their folder is {self.folder}. Unset core.hooksPath.")
        script = Path(__file__).with_name("after_git.sh").read_text("utf-8") + f"{launch.shell(*RUN)}\n"
        mended = [] if dry_run else self.repair()
        missing, is_outdated = self.missing(), files.read(self.script) != os.fsencode(script)
        if not dry_run:
            if is_outdated:
                files.write(self.script, os.fsencode(script), files.EXECUTABLE)
            for name in missing:
                self._add(name)
            self._link_neighbours()
        return bool(missing or mended) or is_outdated

    def repair(self) -> list[str]:
        """The user's hooks that a kill in `_wrap` left aside, with nothing to hand over to them.

        It finishes that work. Moving one back would lose it to an `install` that is still running.
        """
        aside = [name for name in HOOKS if self.is_installed and self._is_kept(name)]
        lost = [name for name in aside if not (self.folder / name).is_symlink() and self._is_bare(name)]
        for name in lost:
            files.write(self.folder / name, _NEW_HOOK + _CALL + _HAND_OVER, files.EXECUTABLE)
        if lost:
            self._link_neighbours()
        return lost

    def remove(self) -> bool:
        self.repair()
        files.remove_drafts(self.script, *(self.folder / name for name in HOOKS))
        present = [name for name in HOOKS if self._has_our_lines(name)]
        for name in present:
            self._take_out(name)
        for link in self._kept.iterdir() if self._kept.is_dir() else ():
            if self._is_neighbour(link):
                link.unlink()
        for folder in (self._kept, self.folder) if present else (self._kept,):
            with suppress(OSError):  # it holds something else
                folder.rmdir()
        was_installed = self.is_installed
        self.script.unlink(missing_ok=True)
        return was_installed or bool(present)

    @property
    def _kept(self) -> Path:
        """For hooks that can't take our lines. Here each keeps its name and its depth, on which it may rely."""
        return self.folder.with_name(self.folder.name + _KEPT)

    def _uses_lfs(self) -> bool:
        attributes = ("--untracked", "-e", "filter=lfs", "--", ":(glob)**/.gitattributes")
        is_named = git.run_git(self.root, "grep", "--quiet", *attributes, accept=(0, 1, 128)).returncode == 0
        return is_named or any(re.search(rb"git[ -]lfs", files.read(self.folder / name) or b"") for name in HOOKS)

    def _is_kept(self, name: str) -> bool:
        return os.path.lexists(self._kept / name) and not self._is_neighbour(self._kept / name)

    def _is_bare(self, name: str) -> bool:
        return files.read(self.folder / name) in (None, _NEW_HOOK + _CALL)

    def _has_our_lines(self, name: str) -> bool:
        path = self.folder / name
        return not path.is_symlink() and bool(_OUR_LINES.search(files.read(path) or b""))

    def _runs(self, name: str) -> bool:
        return self.by_husky or os.access(self.folder / name, os.X_OK)

    def _add(self, name: str) -> None:
        """Our lines go first, since a hook may `exit` or `exec` at any point."""
        path = self.folder / name
        found = None if path.is_symlink() else files.read(path)
        if not os.path.lexists(path):
            files.write(path, _NEW_HOOK + _CALL, files.EXECUTABLE)
        elif self._has_our_lines(name):
            raise files.LeftAlone(f"{path} has been switched off. Make it executable again, or delete it.")
        elif found is not None and self._runs(name) and (at := self._start_of_shell(found)) is not None:
            files.back_up(found, files.backup_place(found, name, backups_folder()))
            files.write(path, found[:at] + _CALL + found[at:])
        elif self.by_husky:
            raise files.LeftAlone(f"{path} is not a plain shell script. Replace it with one that calls it.")
        else:
            self._wrap(path)

    def _start_of_shell(self, script: bytes) -> int | None:
        if script.startswith(b"#!"):
            return shebang.end() if (shebang := _SHELL.match(script)) else None
        return None if b"\0" in script else 0

    def _wrap(self, path: Path) -> None:
        kept = self._kept / path.name
        if self._is_kept(path.name):
            raise files.LeftAlone(f"{path} has replaced an earlier hook, which is at {kept}. Delete one of them.")
        self._kept.mkdir(exist_ok=True)
        path.replace(kept)
        try:
            files.write(path, _NEW_HOOK + _CALL + _HAND_OVER, files.EXECUTABLE)
        except files.LeftAlone:
            kept.replace(path)
            raise

    def _link_neighbours(self) -> None:
        """So that a moved hook finds the files that were beside it."""
        for neighbour in self.folder.iterdir() if self._kept.is_dir() else ():
            with suppress(OSError):  # it is there already, or this system has no links
                (self._kept / neighbour.name).symlink_to(Path("..", self.folder.name, neighbour.name))

    def _is_neighbour(self, path: Path) -> bool:
        return path.is_symlink() and path.readlink() == Path("..", self.folder.name, path.name)

    def _take_out(self, name: str) -> None:
        path, kept = self.folder / name, self._kept / name
        rest = _OUR_LINES.sub(b"", files.read(path) or b"")
        if rest == _NEW_HOOK + _HAND_OVER and self._is_kept(name):
            kept.replace(path)
        elif rest in (_NEW_HOOK, _NEW_HOOK + _HAND_OVER):
            path.unlink()
        else:
            files.write(path, rest)
