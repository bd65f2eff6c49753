"""How a client or a hook starts one of our programs, so that it finds the same settings and data as this process."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pgrecall.base.environment import absolute_path, environment
from pgrecall.errors import NotFound

COMMAND, SERVER = "pgrecall", "pgrecall-mcp"
_FOLDERS = ("PGRECALL_HOME", "PGRECALL_CACHE_DIR", "PGRECALL_POSTGRES_BIN")
_PLATFORM_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")
PASSED_ON = (*_FOLDERS, *_PLATFORM_FOLDERS, "PGRECALL_ISOLATED")
"""Only what says where things are. A key or a URL never goes into another program's file."""
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Launch:
    program: str
    env_file: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def current(cls, name: str, env_file: Path | None) -> Self:
        return cls(_installed(name), os.path.abspath(env_file) if env_file else None, variables_in_force())

    @classmethod
    def of_entry(cls, entry: Any) -> Self | None:
        """From a client's registration. None if that starts no program."""
        match entry:
            case {"command": str(program)}:
                arguments, variables = entry.get("args"), entry.get("env")
            case {"command": [str(program), *arguments]}:
                variables = entry.get("environment")
            case _:
                return None
        env_file = _env_file([str(word) for word in arguments]) if isinstance(arguments, list) else None
        return cls(program, env_file, _passed_on(variables if isinstance(variables, dict) else {}))

    @classmethod
    def of_shell(cls, command: str, *ending: str) -> Self | None:
        """From a line of shell, if all that it does is run `pgrecall` with these last words."""
        try:
            words = shlex.split(command)
        except ValueError:
            return None
        variables = {}
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            variables[assignment[1]], words = assignment[2], words[1:]
        options = words[1 : -len(ending)]
        if tuple(words[1:][-len(ending) :]) != ending or (options and not options[0].startswith("--env-file")):
            return None
        launch = cls(words[0], _env_file(options), _passed_on(variables))
        return launch if launch.runs(COMMAND) else None

    @property
    def arguments(self) -> list[str]:
        return ["--env-file", self.env_file] if self.env_file else []

    def shell(self, *arguments: str) -> str:
        assignments = [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
        return " ".join([*assignments, shlex.join([self.program, *self.arguments, *arguments])])

    def runs(self, name: str) -> bool:
        return Path(self.program).stem == name

    def fault(self) -> str | None:
        """Why it can't start, judged without starting it."""
        program = shutil.which(os.path.expanduser(os.path.expandvars(self.program)))
        if not program:
            return f"{self.program} {'is not executable' if os.path.exists(self.program) else 'does not exist'}"
        with open(program, "rb") as file:
            # The second form is how installers write a path that is long or has a space.
            script = re.match(rb"""#!(?:/bin/sh\n'''exec' ["']([^"'\n]+)|(/\S+))""", file.read(4096))
        if script and not os.path.exists(interpreter := os.fsdecode(script[1] or script[2])):
            return f"{self.program} needs {interpreter}, which does not exist"
        if self.env_file and not os.path.isfile(self.env_file):
            return f"its settings file {self.env_file} does not exist"
        return None


def variables_in_force() -> dict[str, str]:
    given = {name: value for name in PASSED_ON if (value := environment().get(name, "").strip())}
    return {
        name: str(absolute_path(value)) if name in _FOLDERS else value
        for name, value in given.items()
        if not (name in _PLATFORM_FOLDERS and "PGRECALL_HOME" in given)
    }


def _installed(name: str) -> str:
    """Links are not followed: the one on PATH is likelier to outlive an upgrade than its target."""
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    folders = [os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"), user_scripts]
    for folder in filter(None, folders):
        if found := shutil.which(os.path.join(folder, name)):
            return Path(os.path.abspath(found)).as_posix()
    raise NotFound(f"The program {name} is not installed beside this one. Install pgrecall again.")


def _env_file(arguments: Sequence[str]) -> str | None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return words[words.index("--env-file") + 1] if "--env-file" in words[:-1] else None


def _passed_on(variables: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in variables.items() if name in PASSED_ON}
