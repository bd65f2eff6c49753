import codecs
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.base.decoding import decode, looks_binary

SOURCE = "# 计算总价 \U0001f600\ndef café():\n    return 1\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unicode_reads_the_same_however_it_was_saved(encoding, mark, line_end):
    data = (mark + SOURCE.replace("\n", line_end)).encode(encoding)
    assert decode(data) == SOURCE
    assert not looks_binary(data)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# déjà vu, señor\n", "latin-1"),
        ("price = '5 €'  # “net”\n", "cp1252"),
        ("# -*- coding: gbk -*-\n# 计算总价\n", "gbk"),
        ("#!/usr/bin/ruby\n# encoding: Shift_JIS\n# 合計を表示\n", "shift_jis"),
        ('<?xml version="1.0" encoding="windows-1251"?>\n<a>привет</a>', "cp1251"),
        ("# coding: gbk\n# 计算, saved again as UTF-8\n", "utf-8"),
        ("# coding: utf-8\n# é\n", "latin-1"),
        ("# coding: nonsense\n# é\n", "latin-1"),
        ("# coding: unicode_escape\n'é\\n\\ud800'", "latin-1"),
        ("# coding: base64\n# é\n", "latin-1"),
        ("# coding: utf-16\n# é\n", "latin-1"),
    ],
)
def test_legacy_encodings_and_wrong_declarations(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_stray_byte_does_not_garble_the_rest():
    assert decode(SOURCE.encode() + b"# caf\xe9") == SOURCE + "# café"


def test_only_line_ends_end_lines():
    text = "a\x0cb\u2028c\x85d\n"
    assert decode(text.encode()) == text


@pytest.mark.parametrize("data", [b"", b"x=1\0\n", b"a = '\0'\nb = 2\n" * 3, b"\x1b[1mred\x1b[0m\n" * 9])
def test_source_with_a_few_control_characters_is_text(data):
    assert not looks_binary(data)
    assert decode(data) == data.decode().replace("\0", "\ufffd")


@pytest.mark.parametrize(
    "data",
    [
        random.Random(1).randbytes(2000),
        bytes(range(256)),
        bytes(100),
        b"\x01\0\x02\0\x03\0" * 50,
        b"\x89PNG\r\n",
        b"#!/bin/sh\n" + b"echo installing\n" * 600 + random.Random(2).randbytes(50_000),
    ],
    ids=["random", "every byte", "zeros", "small integers", "png", "installer"],
)
def test_binaries_are_recognised(data):
    assert looks_binary(data)


@given(st.sampled_from([b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE, b"# coding: utf-7\n+2AA-"]), st.binary())
def test_any_bytes_give_storable_text(start, data):
    stored = decode(start + data).encode()
    assert b"\0" not in stored
    assert b"\r" not in stored
