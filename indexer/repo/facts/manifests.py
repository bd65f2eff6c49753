"""Where a package.json, a tsconfig.json, a go.mod or a Cargo.toml says that modules are. A broken one says nothing."""

import json
import re
from collections.abc import Iterator
from typing import Any

_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENT = re.compile(rf"{_STRING}|//.*|/\*(?s:.)*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")
_GO_MODULE = re.compile(r'^module\s++"?([^\s"]++)', re.MULTILINE)
_CRATE = re.compile(r'^\[(?:package|lib)\]\n(?:[^\[\n].*+\n|\n)*?name *= *"([\w-]++)"', re.MULTILINE)
_DEEPEST_CONDITION = 5


def read_manifest(text: str) -> dict[str, Any]:
    if module := _GO_MODULE.search(text):
        return {"name": module[1]}
    if crates := _CRATE.findall(text):
        return {"name": crates[-1].replace("-", "_")}
    try:
        given = _table(json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).encode(errors="replace")))
    except (ValueError, RecursionError):
        return {}
    options, exports = _table(given.get("compilerOptions")), given.get("exports")
    if not any(key.startswith(".") for key in _table(exports)):
        exports = {".": exports}
    entries = _routes(exports)
    entries["."] = [*_strings([entries.get("."), *map(given.get, ("source", "types", "module", "main"))])]
    return {
        "name": next(_strings(given.get("name")), ""),
        "exports": entries,
        "imports": _routes(given.get("imports")),
        "extends": [*_strings(given.get("extends"))],
        "references": [*_strings(given.get("references"))],
        "base": next(_strings(options.get("baseUrl")), None),
        "paths": _routes(options.get("paths")),
    }


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _routes(value: object) -> dict[str, list[str]]:
    return {_storable(pattern): [*_strings(targets)] for pattern, targets in _table(value).items()}


def _strings(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield _storable(value)
    elif isinstance(value, list | dict) and depth < _DEEPEST_CONDITION:
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each, depth + 1)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
