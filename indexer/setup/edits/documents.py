"""Reading and changing one value of a JSON or TOML text. What can't be understood raises ValueError."""

import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias

from .jsonc import JsonText

Keys: TypeAlias = Sequence[str | int]


class EditableText(Protocol):
    value: Any

    def put(self, keys: Keys, value: object) -> str: ...

    def drop(self, keys: Keys) -> str: ...


class TomlText:
    def __init__(self, text: str) -> None:
        self._text = text
        try:
            self.value: Any = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None

    def put(self, keys: Keys, value: object) -> str:
        return self._changed(keys, lambda table: table.__setitem__(keys[-1], value))

    def drop(self, keys: Keys) -> str:
        return self._changed(keys, lambda table: table.__delitem__(keys[-1]))

    def _changed(self, keys: Keys, change: Callable[[Any], None]) -> str:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        try:
            edited, expected = tomlkit.parse(self._text), tomllib.loads(self._text)
            for table in (edited, expected):
                change(_descend(table, keys[:-1]))
            text = tomlkit.dumps(edited)
            # Around dotted keys and inline tables, tomlkit can write something that means something else.
            if _filled(tomllib.loads(text)) == _filled(expected):
                return text
        except (TOMLKitError, ValueError):
            pass
        raise ValueError(f"`{keys[0]}` is written in a form that can't be extended; use [{keys[0]}.NAME] tables")


SYNTAXES: dict[str, Callable[[str], EditableText]] = {
    "json": JsonText,  # comments are kept in both; a trailing comma is an error in this one
    "jsonc": partial(JsonText, trailing_commas=True),
    "toml": TomlText,
}


def look_up(syntax: str, text: str, keys: Keys) -> Any:
    """None if it is not there."""
    depth, value = reach(SYNTAXES[syntax](text).value, keys)
    return value if depth == len(keys) else None


def reach(value: Any, keys: Sequence[Any]) -> tuple[int, Any]:
    """How many of the keys lead somewhere, and what is there."""
    for depth, key in enumerate(keys):
        kind, noun = (dict, "an object") if isinstance(key, str) else (list, "a list")
        if not isinstance(value, kind):
            raise ValueError(f"`{'.'.join(map(str, keys[:depth]))}` is not {noun}" if depth else f"it is not {noun}")
        if key not in (value if isinstance(value, dict) else range(len(value))):
            return depth, value
        value = value[key]
    return len(keys), value


def assign(syntax: str, text: str, keys: Keys, value: Any) -> str:
    """The text with the fewest changes that put `value` under `keys`. None removes what is there."""
    document = SYNTAXES[syntax](text)
    depth, found = reach(document.value, keys)
    if depth < len(keys):
        return text if value is None else document.put(keys[: depth + 1], _nested(keys[depth + 1 :], value))
    if value is None:
        return document.drop(keys)
    if isinstance(found, dict) and isinstance(value, dict):
        for key in value | found:
            if found.get(key) != value.get(key):
                text = assign(syntax, text, (*keys, key), value.get(key))
        return text
    return text if found == value else document.put(keys, value)


def _nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value} if isinstance(key, str) else [value]
    return value


def _descend(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table[key]
    return table


def _filled(value: Any) -> Any:
    """Without empty tables, which go when their last [sub.table] does."""
    if not isinstance(value, dict):
        return repr(value)  # so that nan equals nan
    return {key: inner for key, item in value.items() if (inner := _filled(item))}
