"""Tools' arguments: the kinds that they share, and the one rule by which what a model sends is read.

A value is read as the kind that its tool declares, wherever that has one meaning: a number as text, one text or a JSON
list in a text as a list, and a common word as the value that it stands for. Null means "not given", as does
an empty text where no text is declared. Text that is
declared as text is never reinterpreted.
"""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from pgrecall.base.text import MAX_TOKENS, MIN_TOKENS


def _as_text(value: Any) -> Any:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _as_prose(value: Any) -> Any:
    is_several = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return "\n".join(value) if is_several else _as_text(value)


def _as_path(value: Any) -> Any:
    """Editors name a file by its URI."""
    uri = re.fullmatch("file://(?:localhost)?(/.*)", text) if isinstance(text := _as_text(value), str) else None
    return unquote(uri[1]) if uri else text


def _as_list(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):  # some models write Python's quotes
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(value)
                break
    items = value if isinstance(value, list | tuple) else [value]
    return [_as_text(item) for item in items if item not in (None, "")]


def _as_names(value: Any) -> Any:
    """In one text, commas part them. A list's own items are left whole."""
    items = _as_list(value)
    return (
        [name for part in value.split(",") if (name := part.strip())]
        if isinstance(value, str) and items == [value]
        else items
    )


def standing_for(words: Mapping[str, object]) -> BeforeValidator:
    def read(value: Any) -> Any:
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        return words.get(re.sub(r"[\s_-]", "", value.lower()), value) if isinstance(value, str) else value

    return BeforeValidator(read)


def is_given(value: Any, schema: Mapping[str, Any]) -> bool:
    return value is not None and (value != "" or schema.get("type") not in ("integer", "number", "boolean"))


Text = Annotated[str, BeforeValidator(_as_text)]
Prose = Annotated[str, BeforeValidator(_as_prose)]
"""Words for a search or a note, which a model may list."""
Place = Annotated[str, BeforeValidator(_as_path)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
Joined = Annotated[Texts, WithJsonSchema({"type": "string"})]
"""Listed as one text, whose commas its operation reads."""

Project = Annotated[Text, Field(description="Default: the current one.")]
Tokens = Annotated[int, AfterValidator(lambda asked: asked and min(max(asked, MIN_TOKENS), MAX_TOKENS))]
DescribedTokens = Annotated[Tokens, Field(description="Size of the reply. Default 1500.")]

TaskStatus = Annotated[
    Text,
    standing_for(
        dict.fromkeys(("todo", "new", "notstarted", "backlog"), "pending")
        | dict.fromkeys(("inprogress", "doing", "started", "wip"), "active")
        | dict.fromkeys(("onhold", "waiting", "stuck"), "blocked")
        | dict.fromkeys(("completed", "complete", "finished", "closed", "resolved"), "done")
    ),
]
NewTaskStatus = Annotated[TaskStatus, standing_for({"open": "pending"})]
"""In a filter, `open` covers three."""
DecisionStatus = Annotated[Text, standing_for({"accepted": "active", "replaced": "superseded"})]
_LEVELS = (
    ("urgent", "critical", "highest", "veryhigh"),
    ("high",),
    ("medium", "normal"),
    ("low",),
    ("lowest", "minor", "verylow"),
)
Priority = Annotated[int, standing_for({w: n for n, words in enumerate(_LEVELS) for w in (*words, f"p{n}")})]
Importance = Annotated[
    float, standing_for({w: x for x, words in zip((1, 0.8, 0.6, 0.4, 0.2), _LEVELS, strict=True) for w in words})
]
