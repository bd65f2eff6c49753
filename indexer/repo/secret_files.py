"""Files that hold secrets, by their names. Under some names a template is told from one that has been filled in."""

import re
from collections.abc import Iterator

from pgrecall.code.languages import TEMPLATE_SUFFIXES

_SECRET_EXTENSIONS = frozenset("env envrc pem key p8 p12 pfx jks keystore ppk kdbx keytab tfstate tfvars ovpn".split())  # noqa: SIM905
_SECRET_NAME = re.compile(
    r"\.env(?:[._-].*)|\.envrc\..*|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?(?:\.(?:bak|old|txt))?"
    r"|[._]netrc|\.(?:pgpass|npmrc|pypirc|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf|vault-token)|kubeconfig"
    r"|\.?(?:credentials|secrets?)(?:(?:\.\w+)?\.(?:xml|txt|csv))?"
    r"|(?:client_secret|service[_-]?account).*\.json|application_default_credentials\.json|terraform\.tfstate\..*"
)
# A chart or a deployment often keeps a template under such a name, so the content decides.
_SECRET_OR_TEMPLATE = re.compile(r"\.?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|properties|conf|cfg)")
_SECRET_PATHS = (".docker/config.json", ".kube/config")
_EXAMPLE_WORDS = TEMPLATE_SUFFIXES - {"in", "tp"}

_PLACEHOLDER = re.compile(
    r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|<%.{0,500}?%>|\$\{[^{}]{1,200}\}|\$\([\w.]+\)"
    r"|(?<![\w$])\$[A-Z][A-Z_]+\b|<[A-Za-z][A-Za-z _-]{1,60}>|\b(?i:change_?me|replace_?me)\b",
    re.DOTALL,
)
_BUILT_IN_VALUE = re.compile(r"""\A\{\{-?\s*["'][^"']|\bdefault[ (]+["'][^"']|\A\$\{\w+:?[-=][^}]|\|\| *["'][^"']""")
"""A placeholder that spells out its value, or the one to fall back on."""
_MARK = "\0"
_NO_VALUE = re.compile(r"""\[[\w. -]+\]|[\s"'\[\]{}-]*+(?:[\w./ -]++["']?\s*+[:=])?[\s"'|>\[\]{}+-]*+""")
_MANIFEST = re.compile(r"^kind:", re.MULTILINE)
_PAYLOAD = re.compile(r"""(?:data|stringData)["']?\s*:""")
_LONGEST_TEMPLATE = 64 << 10


def is_secret(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    is_named_so = bool((dot and extension in _SECRET_EXTENSIONS) or _SECRET_NAME.fullmatch(name))
    return (is_named_so and not _is_example(name)) or path.endswith(_SECRET_PATHS)


def may_hold_secrets(path: str, text: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return bool(_SECRET_OR_TEMPLATE.fullmatch(name)) and not _is_example(name) and not _holds_only_placeholders(text)


def _is_example(name: str) -> bool:
    return not _EXAMPLE_WORDS.isdisjoint(re.split("[._-]", name))


def _holds_only_placeholders(text: str) -> bool:
    """In doubt, it holds more."""
    if len(text) > _LONGEST_TEMPLATE:
        return False
    text = _PLACEHOLDER.sub(lambda found: "value" if _BUILT_IN_VALUE.search(found[0]) else _MARK, text)
    lines = [
        line for line in text.split("\n") if line.strip(f" \t{_MARK}") and not line.lstrip().startswith(("#", ";"))
    ]
    values = _payload(lines) if _MANIFEST.search(text) else lines
    pieces = (piece.strip() for line in values for piece in line.partition(" #")[0].split(","))
    return _MARK in text and all(_MARK in piece or _NO_VALUE.fullmatch(piece) for piece in pieces)


def _payload(lines: list[str]) -> Iterator[str]:
    """Of a Kubernetes manifest, whose other fields are only names and labels."""
    opened_at = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if opened_at is None or indent <= opened_at:
            opened_at = indent if _PAYLOAD.search(line) and not line.lstrip().startswith("metadata") else None
        if opened_at is not None:
            yield line
