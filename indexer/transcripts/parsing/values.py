"""Taking values out of other programs' JSON, where any field may be missing or of another type."""

import json
import re
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import unquote

import orjson

Json = dict[str, Any]

MAX_TEXT_DEPTH = 32
_SURROGATE = re.compile("[\ud800-\udfff]")
_MEDIA = frozenset({"image", "input_image", "image_url", "imageUrl", "audio", "document", "encrypted_content"})
_OPAQUE = frozenset({"type", "signature", "encrypted_content", "inlineData", "image_url", "blob", "Image", "_meta"})
_BASE64 = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/]{1000,}={0,2}")


def parse(data: bytes | str) -> Any:
    """Raises ValueError for what isn't JSON, or is nested more than about a thousand deep."""
    try:
        return orjson.loads(data)
    except ValueError:
        pass
    # orjson refuses a BOM, stray bytes, and half an emoji, which JavaScript writes when it cuts a string.
    text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        value = json.loads(text.replace("\0", "").lstrip("\ufeff"), strict=False)
        return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("nested too deep") from None


def unpacked(value: Any) -> Any:
    """The object or list inside a string of JSON. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return parse(value)
        except ValueError:
            pass
    return value


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def identifier(value: Any) -> str:
    return str(value) if type(value) is int else string(value)


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[Json]:
    return [item for item in sequence(value) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def blocks_of(content: Any) -> list[Json]:
    """A message's content as a list of blocks, whether it is text, one block or several."""
    items = content if type(content) is list else [content]
    if len(items) == 1 and type(items[0]) is dict:
        return items
    return [
        item if isinstance(item, dict) else {"type": "text", "text": item}
        for item in items
        if isinstance(item, (str, dict))
    ]


def text_of(value: Any, depth: int = MAX_TEXT_DEPTH) -> str:
    """The words in a tool's arguments or result, a value a line, without images and signatures."""
    if isinstance(value, str):
        return "" if len(value) > 1000 and _BASE64.fullmatch(value) else value
    if isinstance(value, dict):
        kind = string(value.get("type"))
        if kind in _MEDIA:
            return ""
        if isinstance(text := value.get("text"), str) and (kind or len(value) == 1):
            return text
        value = value.values() if _OPAQUE.isdisjoint(value) else [v for key, v in value.items() if key not in _OPAQUE]
    elif not isinstance(value, list):
        return ""
    return "\n".join([text for item in value if (text := text_of(item, depth - 1))]) if depth else ""


def moment(value: Any, zone: tzinfo | None = UTC) -> datetime | None:
    """From seconds or milliseconds since 1970, or ISO 8601. `zone` is for a time without one, and None is local."""
    try:
        if isinstance(value, str) and not value.isdigit():
            time = datetime.fromisoformat(value)
            if time.tzinfo is not UTC:
                time = (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
        elif isinstance(value, str | int | float):
            time = datetime.fromtimestamp(number / 1000 if (number := float(value)) > 1e11 else number, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    # Zero stands for "unknown", and some fields count from the program's launch.
    return time if 2000 <= time.year < 2200 else None


def local_path(value: Any) -> str:
    """The path in a URI, such as `file:///c%3A/shop` or `vscode-remote://host/shop`. A path stays as it is."""
    if not (uri := re.fullmatch(r"[a-z][a-z+.-]+://[^/]*(.*)", string(value))):
        return string(value)
    path = unquote(uri[1])
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path
