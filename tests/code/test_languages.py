import pytest

from pgrecall.code.languages import LANGUAGES, category_of, language_of, language_of_shebang, resolve_language
from pgrecall.errors import InputError


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("src/App.TSX", "typescript"),
        ("lib/url.h", "c"),
        ("lib/config.h.in", "c"),
        ("deploy/Dockerfile.dev", "dockerfile"),
        ("dockerfile.py", "python"),
        ("Makefile", "make"),
        ("CMakeLists.txt", "cmake"),
        ("requirements/base.in", "text"),
        ("notes.txt", "text"),
        (".prettierignore", "ignore"),
        (".env.example", "dotenv"),
        ("bin/go", None),
        ("v1.py/example", None),
        *((name, None) for name in ("de.po", "rows.csv", "logo.svg", "app.js.map", "view.tsx.snap")),
    ],
)
def test_language_by_name(path, language):
    assert language_of(path) == language


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("#!/usr/bin/python3.12 -u", "python"),
        ("#! /bin/sh", "bash"),
        ("#!/usr/bin/env -S DEBUG=1 node --harmony", "javascript"),
        ("#!/usr/bin/env", None),
        ("# python", None),
    ],
)
def test_language_by_shebang(line, language):
    assert language_of_shebang(line) == language


@pytest.mark.parametrize("row", LANGUAGES, ids=lambda row: row.name)
def test_no_row_is_shadowed_by_another(row):
    assert resolve_language(row.name) == row.name
    assert category_of(row.name) == row.category
    names = [*row.files.split(), *(f"a.{extension}" for extension in row.extensions.split())]
    assert [language_of(name) for name in names] == [row.name] * len(names)
    assert all(language_of_shebang(f"#!/bin/{program}") == row.name for program in row.interpreters.split())


def test_a_filter_takes_aliases_and_extensions():
    assert [resolve_language(name) for name in ("TS", "c++", "golang", "*.py", "C#")] == [
        "typescript",
        "cpp",
        "go",
        "python",
        "csharp",
    ]


def test_an_unknown_filter_names_the_closest():
    with pytest.raises(InputError, match="Closest: python"):
        resolve_language("pyhton")
