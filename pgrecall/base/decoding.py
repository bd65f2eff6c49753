"""Bytes to text that Postgres can store, with the line numbers an editor would show. Decoding never fails."""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple

from pgrecall.base.text import one_line

DEFAULT_ENCODING = "windows-1252"
_MOST_NAMED = 10
_SAMPLE = 8192
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32), 127])
_BINARY_STARTS = (b"\x7fELF", b"\x89PNG", b"\xff\xd8\xff", b"PK\x03\x04", b"\x1f\x8b", b"%PDF-", b"\0asm")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Decoded(NamedTuple):
    text: str
    may_be_garbled: bool
    """The bytes were neither Unicode nor valid in an encoding that the user chose."""


def decode(data: bytes, encoding: str | None = None) -> str:
    return read_text(data, encoding).text


def read_text(data: bytes, encoding: str | None = None) -> Decoded:
    """`encoding` is the setting, for bytes that are neither UTF-8 nor marked with a BOM."""
    if data.isascii():  # the same in every encoding allowed, and bs4 takes 70 ms to import
        return Decoded(normalised(data.decode()), False)
    import logging

    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # its warning names no file
    read = UnicodeDammit(data, user_encodings=["utf-8", encoding or DEFAULT_ENCODING])
    text = read.unicode_markup or ""
    is_as_told = read.original_encoding in ("utf-8", encoding, read.detector.sniffed_encoding)
    return Decoded(normalised(text), bool(text) and (read.contains_replacement_characters or not is_as_told))


def garbled_note(names: Sequence[str], encoding: str | None) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    what = f"Neither Unicode nor {encoding}" if encoding else "Not Unicode"
    return (
        f"{what}, so perhaps misread: {one_line(', '.join(names[:_MOST_NAMED]))}{more}. Set `encoding` in "
        ".pgrecall/config.toml, or PGRECALL_ENCODING, to the right one (such as gbk or windows-1252), or save as UTF-8."
    )


def normalised(text: str) -> str:
    """With `\\n` line ends, and without NUL or lone surrogates."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\ufffd") if text.isascii() else _UNSTORABLE.sub("\ufffd", text)


def looks_binary(data: bytes) -> bool:
    """Judged by the share of control characters, so that source with a stray NUL is still text."""
    if data.startswith(_BINARY_STARTS):
        return True
    if wide := data.startswith(_WIDE_MARKS):
        sample = decode(data)[:_SAMPLE].replace("\ufffd", "\0").encode()
    else:
        # An installer script has a text head and a binary payload.
        sample = data if b"\0" in data else data[:_SAMPLE]
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if controls <= max(2, len(sample) // 25):
        return False
    # Real binaries are either not UTF-8 or largely zeros. What is left is source that quotes control characters.
    return wide or 4 * controls > len(sample) or 50 * sample.decode(errors="replace").count("\ufffd") > len(sample)
