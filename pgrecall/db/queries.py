"""Named queries, read from sql/queries/*.sql."""

import re
from functools import cache
from pathlib import Path

import pgrecall.sql

# Not importlib.resources: importing it takes a tenth of a no-op `index`.
SQL_FOLDER = Path(pgrecall.sql.__file__).parent


@cache
def _queries_in(file: str) -> dict[str, str]:
    return parse_queries((SQL_FOLDER / "queries" / f"{file}.sql").read_text("utf-8"))


def parse_queries(text: str) -> dict[str, str]:
    parts = re.split(r"^-- name: (\w+)\n(?:--.*\n)*", text, flags=re.M)
    return {name: text.strip() for name, text in zip(parts[1::2], parts[2::2], strict=True)}


def query_text(name: str) -> str:
    """The query called `file.query`."""
    file, query = name.split(".")
    return _queries_in(file)[query]


@cache
def only_reads(name: str) -> bool:
    """It takes no lock and changes no setting either. Any of our functions may write, but for those that search."""
    text, is_search = query_text(name), name.startswith(("search.", "memory_index.similarities"))
    writes = re.search(r"\b(?:INSERT|UPDATE|DELETE|SHARE)\b(?!')|_lock\w*\(|set_config\(", text)
    return text.startswith(("SELECT", "WITH")) and not writes and (is_search or not re.search(r"pgrecall\.\w+\(", text))
