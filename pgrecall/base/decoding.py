"""Bytes to text that Postgres can store, with the line numbers an editor would show. Decoding never fails."""

import codecs
import re

_SAMPLE = 8192
# UTF-32LE comes first: its mark starts with UTF-16LE's.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARATION = re.compile(rb"(?:coding[:=]|charset[ =])[ \t]*[\"']?([A-Za-z][\w.-]{1,30})")
# Files that declare one of these are usually written in its superset.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "iso8859-1": "cp1252"}
_ASCII_PROBE = b"\\u0041 +AEE- \n"
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_ESCAPED_AS_1252 = {0xDC00 + byte: character for byte, character in _WINDOWS_1252.items()}
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32), 127])
_BINARY_STARTS = (b"\x7fELF", b"\x89PNG", b"\xff\xd8\xff", b"PK\x03\x04", b"\x1f\x8b", b"%PDF-", b"\0asm")


def decode(data: bytes) -> str:
    """The text, with `\\n` line ends and without NUL or lone surrogates."""
    wide = _wide_encoding(data)
    text = data.decode(wide, "replace") if wide else _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\ufffd")


def looks_binary(data: bytes) -> bool:
    """Judged by the share of control characters, so that source with a stray NUL is still text."""
    if data.startswith(_BINARY_STARTS):
        return True
    if wide := _wide_encoding(data):
        sample = data[:_SAMPLE].decode(wide, "replace").replace("\ufffd", "\0").encode()
    else:
        # An installer script has a text head and a binary payload.
        sample = data if b"\0" in data else data[:_SAMPLE]
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if controls <= max(2, len(sample) // 25):
        return False
    # Real binaries are either not UTF-8 or largely zeros. What is left is source that quotes control characters.
    return (
        bool(wide) or 4 * controls > len(sample) or 50 * sample.decode(errors="replace").count("\ufffd") > len(sample)
    )


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            return encoding
    sample = data[:_SAMPLE]
    if b"\0" not in sample or (sample.count(0) == 1 and len(sample) > 2):
        return None
    # With no mark, the zero high bytes of ASCII characters give away the width and the byte order.
    for encoding, low, high in (("utf-32-le", 0, 2), ("utf-32-be", 3, 1)):
        if len(data) % 4 == 0 and not any(sample[3 - low :: 4]) and _mostly_zero(sample[high::4], sample[low::4], 0.9):
            return encoding
    for encoding, low, high in (("utf-16-le", 0, 1), ("utf-16-be", 1, 0)):
        keeps_lines = b"\n" not in sample or "\n".encode(encoding) in sample
        if keeps_lines and _mostly_zero(sample[high::2], sample[low::2], 0.1):
            return encoding
    return None


def _mostly_zero(high: bytes, low: bytes, share: float) -> bool:
    return high.count(0) > max(share * len(high), 3 * low.count(0))


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    if (declared := _decode_declared(data)) is not None:
        return declared
    # Valid sequences are rare by chance, so when they outnumber the bad bytes this is damaged UTF-8.
    valid = data.decode("utf-8", "ignore")
    sequences = len(valid) - len(valid.encode("ascii", "ignore"))
    if 2 * sequences >= len(data) - len(valid.encode()):
        return data.decode("utf-8", "surrogateescape").translate(_ESCAPED_AS_1252)
    return data.decode("latin-1").translate(_WINDOWS_1252)


def _decode_declared(data: bytes) -> str | None:
    if not (match := _DECLARATION.search(data, 0, 1024)):
        return None
    try:
        name = codecs.lookup(match[1].decode()).name
        # The probe rules out codecs that aren't character sets, which could add lines or surrogates.
        if name in ("utf-8", "utf-8-sig", "ascii") or _ASCII_PROBE.decode(name) != _ASCII_PROBE.decode():
            return None
        return data.decode(_SUPERSETS.get(name, name), "replace")
    except (LookupError, UnicodeError):
        return None
