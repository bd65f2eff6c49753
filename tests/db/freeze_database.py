"""`make freeze-database` writes this version's database to releases/. It runs under pytest for the scratch HOME."""

import re
from pathlib import Path

from pgrecall import __version__
from tests.support.databases import every_row
from tests.support.history import History, user
from tests.support.records import fill

RELEASES = Path(__file__).with_name("releases")
EMPTY_AT_REST = {"stale_vector_indexes", "embedding_leases"}
_TEXT_COLUMNS = """
    SELECT attrelid::regclass::text, attname, atttypid::regtype::text
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relnamespace = 'pgrecall'::regnamespace AND relkind = 'r' AND attgenerated = ''
      AND atttypid IN ('text'::regtype, 'text[]'::regtype, 'jsonb'::regtype)
"""


def add_histories(app):
    """Records in the states that only use brings about."""
    old = app.json("memory", "save", "The pool holds 40 tonnes")["id"]
    new = app.json("memory", "save", "The pool holds 90 tonnes", "--supersedes", old)["id"]
    app.run("memory", "pin", new)
    app.run("memory", "forget", app.json("memory", "save", "The penguin is on loan")["id"])
    app.run("memory", "search", "pool")  # which embeds them
    History(Path(app.variables["HOME"])).claude("regretted", user("Never mind"), cwd=app.cwd)
    app.run("sessions", "sync")
    app.run("sessions", "forget", "regretted", "--yes")
    (app.cwd / "draft.py").write_text("first = 1\n")
    app.run("index")
    (app.cwd / "draft.py").write_text("second = 2\n")
    app.run("index")


def replace_everywhere(app, old, new):
    for table, column, kind in app.sql(_TEXT_COLUMNS):
        text = f'"{column}"::text'
        change = f'UPDATE {table} SET "{column}" = replace({text}, %s, %s)::{kind} WHERE strpos({text}, %s) > 0'
        app.sql(change, old, new, old)


def test_freeze(cli, mistral, tmp_path):
    app = fill(cli, mistral, tmp_path / "app")
    add_histories(app)
    replace_everywhere(app, str(tmp_path), "/example")
    replace_everywhere(app, re.sub(r"[^A-Za-z0-9]", "-", str(tmp_path)), "-example")
    rows = every_row(app)
    assert "pytest" not in str(rows), "a path of this machine is left"
    assert {table for table in rows if not rows[table]} <= EMPTY_AT_REST, "add its kind of record to `fill`"
    RELEASES.mkdir(exist_ok=True)
    app.run("db", "backup", RELEASES / f"{__version__}.zip", "--replace")
