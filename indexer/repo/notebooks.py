"""A Jupyter notebook as one script: its cells' source, without their outputs."""

import json

from pgrecall.base.decoding import normalised


def notebook_source(text: str) -> str | None:
    """None when the text is not a notebook."""
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    match notebook:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]}:
            if all(isinstance(cell, dict) for cell in cells):
                return "".join(f"# %% cell {number}\n{_cell(cell)}" for number, cell in enumerate(cells, 1))
    return None


def _cell(cell: dict[str, object]) -> str:
    source = cell.get("source") or cell.get("input") or ""  # `input` is format 3's name
    joined = "".join(map(str, source)) if isinstance(source, list) else str(source)
    # JSON escapes can spell NUL, CR and lone surrogates.
    text = normalised(joined).rstrip("\n")
    marker = "" if cell.get("cell_type") == "code" else "# "
    return "".join(f"{marker}{line}".rstrip() + "\n" for line in text.split("\n")) if text else ""
