"""Evidence as text and JSON. It is other people's words from another day, and is shown as that."""

from pgrecall.base.text import inert, inert_line, shorten
from pgrecall.memory.records import SHORT_ID
from pgrecall.recall.passages import Evidence

HEADING_ROOM = 110
"""What a piece takes beside its text."""


def render_piece(piece: Evidence) -> str:
    """Indented, so that no line of it can pass for another piece."""
    shown_id = piece.id[:SHORT_ID] if piece.source == "memory" else shorten(piece.id, 60)
    facts = [shorten(piece.detail, 100), "partly amended since" * piece.is_amended]
    about = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
    heading = inert_line(f"{piece.when.astimezone():%Y-%m-%d} {piece.source} {shown_id}{about}:")
    return "\n  ".join([heading, *inert(piece.text).split("\n")])


def evidence_as_json(piece: Evidence) -> dict[str, object]:
    about = {"detail": piece.detail, "turns": list(piece.turns), "amended": piece.is_amended}
    return {"source": piece.source, "id": piece.id, "when": piece.when.isoformat(), "text": piece.text, **about}
