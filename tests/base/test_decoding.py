import codecs
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.base import setting_values
from pgrecall.base.decoding import decode, looks_binary, read_text

SOURCE = "# 计算总价 \U0001f600\ndef café():\n    return 1\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8", ""), *((name, "\ufeff") for name in ["utf-8", *WIDE])])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unicode_reads_the_same_however_it_was_saved_and_whatever_the_setting(encoding, mark, line_end):
    data = (mark + SOURCE.replace("\n", line_end)).encode(encoding)
    assert read_text(data) == read_text(data, "gbk") == (SOURCE, False)
    assert not looks_binary(data)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# déjà vu, señor\n", "latin-1"),
        ("price = '5 €'  # “net”\n", "Windows-1252"),
        ("# 计算总价\n", "GBK"),
        ("# 合計を表示\n", "Shift-JIS"),
        ("<a>привет</a>", "windows-1251"),
        ("# 합계\n", "cp949"),
    ],
)
def test_a_legacy_encoding_is_in_doubt_until_it_is_set(text, encoding):
    assert read_text(text.encode(encoding)).may_be_garbled
    assert read_text(text.encode(encoding), setting_values.encoding(encoding)) == (text, False)


def test_the_default_is_windows_1252_and_a_file_that_does_not_fit_the_setting_is_in_doubt():
    assert read_text("“5 €”".encode("cp1252")) == ("“5 €”", True)
    assert read_text(b"caf\xe9\n", "gbk") == ("café\n", True)
    assert read_text(codecs.BOM_UTF8 + b"caf\xe9\x81").may_be_garbled


@pytest.mark.parametrize("name", ["nonsense", "utf-16", "utf-7", "unicode_escape", "base64", "idna\0", "cp037", 5])
def test_the_setting_takes_only_character_sets_that_extend_ascii(name):
    with pytest.raises(ValueError, match="such as gbk"):
        setting_values.encoding(name)


def test_the_library_prints_nothing(caplog):
    assert (decode(codecs.BOM_UTF8), decode(b"\x81")) == ("", "\ufffd")
    assert not caplog.records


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


@given(
    st.sampled_from([b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE, b"<?xml encoding='unicode_escape'?>\\ud800\x81"]),
    st.binary(),
)
def test_any_bytes_give_storable_text(start, data):
    stored = decode(start + data).encode()
    assert b"\0" not in stored
    assert b"\r" not in stored
