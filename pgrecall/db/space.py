"""How much room the database has, what text and vectors will take of it, and giving back what has been deleted."""

import shutil
from dataclasses import dataclass

from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import PgrecallError

FREE_PLAN = 500 * 10**6
"""Past this, Supabase makes a free project read-only, for all that uses it."""
_PAGE, _ROW_OVERHEAD, _NEIGHBOURS, _LOOKUP = 8_168, 72, 260, 420
"""In bytes. The last is for a vector's link to its window, and the B-trees over both."""
_TEXT_GROWTH, _FILE_OVERHEAD = 3.5, 1_000
"""Stored and indexed, a character of Flask takes 4.0 bytes, one of Django 3.4, and one of a transcript 2.6."""
ALWAYS_EXACT = 20_000
"""Windows. For so few, the build would add a tenth to a first index, and spare a search little."""


@dataclass(frozen=True)
class Room:
    used: int
    """By the whole server, as Supabase counts it."""
    indexed_models: list[int]
    """Those that have an HNSW index."""
    limit: int | None = None
    limit_is: str = ""
    """The words that lead up to the figure."""
    way_out: str = ""

    def holds(self, size: int) -> bool:
        return not self.limit or self.used + size <= self.limit

    def require(self, size: int, subject: str, advice: str, kind: type[PgrecallError] = PgrecallError) -> None:
        """`subject` leads up to the size, and `advice` is the way to need less."""
        if self.limit and not self.holds(size):
            raise kind(
                f"{subject} {megabytes(size)}, the database holds {megabytes(self.used)}, and {self.limit_is} "
                f"{megabytes(self.limit)}. {advice}, `pgrecall remove` a project, or {self.way_out}."
            )


def room_in(db: Database, settings: Settings) -> Room:
    ((used, indexed, is_supabase),) = db.rows("database.space_used")
    larger = "on a larger plan, set PGRECALL_DATABASE_LIMIT to its size"
    if settings.database_limit:
        return Room(used, indexed, settings.database_limit, "PGRECALL_DATABASE_LIMIT is", "raise that limit")
    if not settings.database_url:
        return Room(
            used, indexed, used + shutil.disk_usage(settings.data_dir).free, "the disk is full at", "free some of it"
        )
    if is_supabase and used < FREE_PLAN:  # one that takes writes beyond it is on another plan
        return Room(used, indexed, FREE_PLAN, "Supabase's free plan turns read-only at", larger)
    return Room(used, indexed)


def needs_vector_index(db: Database, settings: Settings, windows: int) -> bool:
    """HNSW holds a second copy of every vector. All that a small database can hold is searched quickly without it."""
    if windows <= ALWAYS_EXACT:
        return False
    limit = room_in(db, settings).limit if settings.database_url else None
    return limit is None or limit > FREE_PLAN


def may_have_quota(settings: Settings) -> bool:
    """A full disk only fails the write that meets it. A quota lets that through, and then stops all others."""
    return bool(settings.database_url or settings.database_limit)


def text_bytes(characters: int, files: int) -> int:
    return int(_TEXT_GROWTH * characters) + _FILE_OVERHEAD * files


def vector_bytes(dimensions: int) -> int:
    return _LOOKUP + _share_of_page(2 * dimensions + _ROW_OVERHEAD)


def index_bytes(dimensions: int) -> int:
    return _share_of_page(2 * dimensions + _NEIGHBOURS)


def _share_of_page(size: int) -> int:
    """A row never spans pages, so wide ones leave part of each empty."""
    return 8_192 // max(_PAGE // size, 1)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e6 else "under 1 MB"


def shrink_tables(db: Database) -> None:
    """A delete leaves its space to later rows, and a quota goes on counting it. Others wait while a table is copied."""
    for (statement,) in db.rows("database.shrinking_statements"):
        with db.transaction():
            db.rows("database.lift_statement_timeout")
            db.rows("vectors.reserve_memory")
            db.execute(statement)
