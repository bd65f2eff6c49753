"""The installed commands, run as a user would run them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgrecall.config import load_settings
from pgrecall.db.connect import connect

BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class Product:
    cwd: Path
    variables: dict = field(default_factory=dict)

    def at(self, cwd):
        return replace(self, cwd=cwd)

    def using(self, **variables):
        return replace(self, variables=self.variables | {name: str(value) for name, value in variables.items()})

    def without_service(self):
        return self.using(PGRECALL_WATCH="false")

    @property
    def environ(self):
        return os.environ | self.variables

    @property
    def settings(self):
        return load_settings(self.cwd, environ=self.environ)

    def connect(self):
        return connect(self.settings)

    def sql(self, statement, *parameters):
        with self.connect() as db:
            cursor = db.connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def count(self, table):
        return self.sql(f"SELECT count(*) FROM pgrecall.{table}")[0][0]

    def run(self, *arguments, status=0, stdin=""):
        command = [BIN / "pgrecall", *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self.cwd, env=self.environ, input=stdin, capture_output=True, encoding="utf-8", timeout=120
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr and "Error: Unexpected" not in result.stderr, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def paths(self, query, *arguments):
        return [hit["path"] for hit in self.json("search", query, *arguments)["hits"]]

    def error(self, *arguments, status=1):
        """The one line of a failure."""
        (line,) = self.run(*arguments, status=status).stderr.splitlines()
        return line
