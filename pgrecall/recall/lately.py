"""What the hooks have said lately, for a person who wants to see them at work or to correct them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pgrecall.base.text import shorten
from pgrecall.code.commits import SHORT_SHA
from pgrecall.memory.records import SHORT_ID
from pgrecall.projects.context import Context
from pgrecall.recall.journal import lately

MOST_SHOWN = 8
_OCCASIONS = {"prompt": "on a prompt", "file": "on a file", "failure": "on an error"}
_TO_CORRECT = {"memory": "`pgrecall memory edit|forget ID`", "session": "`pgrecall sessions forget ID`"}


def recalled_lately(context: Context) -> list[dict[str, Any]]:
    """Latest first, without what has been forgotten since."""
    if not (entries := lately(context.settings.data_dir, project := context.project(), MOST_SHOWN)):
        return []
    rows = context.db.rows("recall.titles", ids=[each["id"] for each in entries], project=project, short=SHORT_SHA)
    titles = {(source, known_as): " ".join(title.split()) for source, known_as, title in rows}
    return [
        {"source": each["source"], "id": each["id"], "occasion": each["occasion"], "title": title}
        | {"when": datetime.fromtimestamp(each["at"], UTC).isoformat(timespec="seconds")}
        for each in entries
        if (title := titles.get((each["source"], each["id"]))) is not None
    ]


def recalled_lines(recalled: Sequence[dict[str, Any]], is_on: bool) -> list[str]:
    lines = [] if is_on else ["off (PGRECALL_RECALL=false)."]
    for each in recalled:
        when, known_as = datetime.fromisoformat(each["when"]).astimezone(), each["id"]
        what = f"{each['source']} {known_as[:SHORT_ID] if each['source'] == 'memory' else known_as}"
        lines.append(f'{when:%Y-%m-%d %H:%M} {_OCCASIONS[each["occasion"]]}, {what}: "{shorten(each["title"], 80)}"')
    ways = [way for source, way in _TO_CORRECT.items() if any(each["source"] == source for each in recalled)]
    return (lines + [f"to correct one, run {' or '.join(ways)}."] * bool(ways)) or ["nothing here lately."]
