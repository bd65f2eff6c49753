"""Secrets on a command line: after an option that is named for one, after a client's own short flag, or by position."""

import re
from collections.abc import Iterator

from .cues import Cue
from .labels import PASSWORD_WORDS, SECRET_WORDS, Label, Span, words_of
from .values import (
    is_english,
    is_placeholder,
    is_plain_word,
    is_technical,
    is_template,
    is_unmistakable,
    looks_generated,
    looks_made_up,
)
from .web import cookies

# The programs, their flag, and what in its argument comes before the password.
_CLIENTS = tuple(
    (re.compile(programs), flags, re.compile(user))
    for programs, flags, user in (
        (r"sshpass|login|mongo\w*|cqlsh|cypher-shell|beeline|couchbase-cli|rabbitmqadmin|twine|mycli|nuget", "p", ""),
        (r"(?:redis|valkey|keydb)-(?:cli|benchmark)", "a", ""),
        (r"sqlcmd|bcp|[iot]sql|mssql-cli|sqsh|mosquitto_\w+|ipmitool|zip|unzip", "P", ""),
        (r"ldap[a-z]+|vsql", "w", ""),
        (r"ssh-keygen", "NP", ""),
        (r"openssl", "k", ""),
        (r"curl", "uU", "[^:]*:"),
        (r"https?|xh", "a", "[^:]*:"),
        (r"lftp", "u", "[^,]*,"),
        (r"smbclient|rpcclient", "U", "[^%]*%"),
    )
)
# To these a password is one word with its flag. After a space comes the name of a database or an archive.
_ATTACHING = re.compile(r"mysql\w*|mariadb[\w-]*|mydumper|7z[az]?|rar|unrar")
_OTHER_PROGRAMS = frozenset({"ssh", "scp", "sftp", "rsync", "mkdir", "cp", "find", "run", "ps", "pytest"})
_FLAG = re.compile(r"-(?:(?<=[\s\"']-)[pPabkuUwN]|(?<=\s-)-(?:proxy-)?user(?=[ =]))")
_FLAG_CUE = Cue(r"(?:[^!-~]|[\"'?])-[pPabkuUwN]|--(?:proxy-)?user")
_ARGUMENT = re.compile(
    r"(?P<gap>\\?[\"'], ?(?=\\?[\"'])|=|[ \t]{1,40}+(?:\\\r?\n[ \t]{0,80}+)?|)"
    r"(?:(?P<quote>\\?[\"'])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,4096}+)(?P=quote)"
    r"|(?P<bare>[^\s\"'`\\|<>;&-](?:[^\s\"'`\\;&]|[;&](?=\w)){0,4096}+))"
)
_COMMAND_BREAK = re.compile(r"\n|\\n|\||&&|; |\. ")
_COMMAND_WORD = re.compile(r"[^\s\"'`,()\[\]\\]+")
_PORTS = re.compile(r"[\d.:-]+:\d+(?:/\w+)?")
_SWITCHES = frozenset({"no", "ask", "prompt", "skip", "show", "use", "with", "reset", "generate", "print", "require"})
_SPOKEN_OF = re.compile(r"(?:\b(?:the|a|an|use|using|pass|with|without|or|and|of|add|takes|but) |[`\[])\Z", re.I)
_PIPED = re.compile(r"\b(?:echo|printf)(?: -n| ['\"]?%s['\"]?)? ([\"']?)([^\s\"'|]{1,200})\1 ?\|[^|]*\Z")
_ORACLE_LOGIN = re.compile(r"qlplus(?<=sqlplus)(?: -\w+){0,3} [\"']?\w{1,60}/([^\s@\"']{1,200})")
_ORACLE_CUE = Cue("sqlplus")
_WORD = r" [^\s|;&-]\S{0,200}+"
_OPTIONS = r"(?: -[\w=-]{1,40}+(?: \d{1,3}(?= ))?){0,6}"
_HAS_FLAG = rf"(?={_OPTIONS} -[A-Za-z]{{0,4}}%s)"
# The program, what lies between it and the secret, and whether a plain word there is as likely to be something else.
_POSITIONS = tuple(
    (Cue(program), re.compile(rf"{program}{between}(?=[ =])"), is_doubtful)
    for program, between, is_doubtful in (
        ("htpasswd", rf"{_HAS_FLAG % 'b'}(?>{_HAS_FLAG % 'n'}{_OPTIONS}+|{_OPTIONS}+{_WORD}){_WORD}", False),
        ("rabbitmqctl", rf" (?:add_user|change_password){_WORD}", False),
        ("ConvertTo-SecureString", r"(?: -String)?+(?= \\?[\"'])", False),
        ("vault ", rf"(?:login|operator unseal){_OPTIONS}+(?! \w+=\w)", True),
        ("net user", _WORD, True),
        ("secret set", rf"{_WORD} (?:--body|-b)", True),
        ("(?i:config set) ", "(?i:requirepass|masterauth)", False),
    )
)
_COMMAND_END = re.compile(r"[ \t]{0,8}(?:[\r\n;&|`\"'\\>]|\Z)")
_ONE_TIME_CODE = re.compile(r"--(?:[a-z]{1,12}-)?(?:t?otp|pin|(?:otp|mfa|2fa|token|auth)-code)(?=[ =\"'\\])")
_CODE_CUE = Cue(r"-(?:t?otp|pin|code)")
# Redis's command, with or without a user. In small letters it is one only after the client's name or prompt.
_AUTH = re.compile(
    r"(?:(?P<client>(?:redis|valkey|keydb)-cli(?: [^\s|;&]{1,80}+){0,10}? |(?::\d{4,5}(?:\[\d+\])?|redis)> )(?i:auth)"
    r"|(?<![\w-])AUTH)\"?(?P<user> \"?[a-z][\w.-]{0,40}+\"?(?= ))?(?= )"
)
_AUTH_CUE = Cue(r'AUTH"? |-cli |> (?i:auth)')
_CHPASSWD_CUE = Cue("chpasswd")
_PIPED_LOGIN = re.compile(r"echo [\"']?[\w.-]{1,60}+:([^\s\"'|]{1,200}+)[\"']? ?\| ?(?:sudo )?chpasswd")


def option_value(label: Label) -> list[Span]:
    """`--token VALUE`, in a shell or in a list of arguments."""
    if not label.spelling.startswith("-"):
        return []
    text, end, spelling, name, before = label
    if before[-1:].isalnum():
        return []
    if name.words[-1] == "stdin" and (piped := _PIPED.search(before)) and not is_placeholder(piped[2]):
        line_start = end - len(spelling) - len(before)
        return [(line_start + piped.start(2), line_start + piped.end(2))]
    names_one = name.is_certain or name.words[-1] in SECRET_WORDS or name.words[-1] in ("auth", "bearer", "creds")
    if not names_one or not (argument := _ARGUMENT.match(text, end)) or not argument["gap"]:
        return []
    start, stop = _value_span(argument)
    if user := re.match(r"[\w.@-]+:(?!/)" if name.words[-1] in ("auth", "creds") else "pass:", text[start:stop]):
        start += user.end()
    value = text[start:stop]
    if not value or is_placeholder(value, name.words) or value.startswith(("$", "-")):
        return []
    if name.words[0] in _SWITCHES:  # what follows is most likely the next argument
        return [(start, stop)] if is_unmistakable(value) else []
    if looks_made_up(value):
        return [(start, stop)]
    is_sure = name.is_certain or name.words[-1] in PASSWORD_WORDS or name.words[-1] == "token" or user
    is_listed = "," in argument["gap"] and not re.search(r"[\"'], ?\\?[\"']\Z", before)  # it may declare the option
    if not is_sure or is_listed or _is_metavariable(value) or SECRET_WORDS.intersection(words_of(value)[-1:]):
        return []
    if argument["quoted"] or argument["gap"] == "=":
        return [(start, stop)]
    is_described = argument["gap"].startswith("  ") or _SPOKEN_OF.search(before) or is_english(value)
    is_reference = is_technical(value) and not re.fullmatch(r"\w+", value)
    return [] if is_described or is_reference else [(start, stop)]


def client_passwords(text: str, cues: set[Cue]) -> Iterator[Span]:
    """The same letter is a port or a path to most programs, so the command decides."""
    covered = 0
    for flag in _FLAG.finditer(text) if _FLAG_CUE in cues else ():
        if flag.start() < covered or not (argument := _ARGUMENT.match(text, flag.end())):
            continue
        before = text[max(0, flag.start() - 400) : flag.start()].replace("\\\r\n", " ").replace("\\\n", " ")
        command = _COMMAND_WORD.findall(_COMMAND_BREAK.split(before)[-1])[-30:]
        start, stop = _value_span(argument)
        if flag[0] == "-b":
            yield from cookies(text, start) if "curl" in command else ()
            continue
        letter = "u" if flag[0].endswith("user") else flag[0][1]
        skipped = _password_offset(command, letter, text[start:stop], bool(argument["gap"]))
        if skipped is not None and _is_given(text[start + skipped : stop]):
            yield start + skipped, stop
            covered = stop
    if _ORACLE_CUE in cues:
        yield from (login.span(1) for login in _ORACLE_LOGIN.finditer(text) if _is_given(login[1]))


def by_position(text: str, cues: set[Cue]) -> Iterator[Span]:
    """For programs that take one with no flag, and for a one-time code, which is only a number."""
    for cue, lead, is_doubtful in _POSITIONS:
        for found in lead.finditer(text) if cue in cues else ():
            if argument := _ARGUMENT.match(text, found.end()):
                start, stop = _value_span(argument)
                value = text[start:stop]
                is_word = _is_given(value) and not is_english(value) and _COMMAND_END.match(text, stop)
                is_token = looks_generated(value.rpartition(".")[2])  # after any prefix that says its kind
                if (is_word and not is_doubtful) or is_token or looks_made_up(value):
                    yield start, stop
    for found in _ONE_TIME_CODE.finditer(text) if _CODE_CUE in cues else ():
        if (argument := _ARGUMENT.match(text, found.end())) and argument["gap"]:
            value = text[slice(*_value_span(argument))]
            if re.fullmatch(r"\d{4,10}", value) or (looks_made_up(value) and "pin" not in found[0]):
                yield _value_span(argument)
    for found in _AUTH.finditer(text) if _AUTH_CUE in cues else ():
        yield from _after_auth(text, found)
    if _CHPASSWD_CUE in cues:
        yield from (login.span(1) for login in _PIPED_LOGIN.finditer(text) if _is_given(login[1]))


def _after_auth(text: str, command: re.Match[str]) -> list[Span]:
    """What looks like a user may be the password, with a sentence going on after it."""
    for position in (command.end(), command.start("user")) if command["user"] else (command.end(),):
        if argument := _ARGUMENT.match(text, position):
            start, stop = _value_span(argument)
            value = text[start:stop]
            is_alone = not command["user"] and text[max(0, command.start() - 1) : command.start()] in ("", "\n")
            is_word = (command["client"] or is_alone) and not is_english(value) and _COMMAND_END.match(text, stop)
            is_mechanism = re.fullmatch(r"[A-Z][A-Z\d_-]{1,18}", value)  # as in SMTP's AUTH XOAUTH2
            if not is_mechanism and (looks_made_up(value) or (is_word and not is_placeholder(value))):
                return [(start, stop)]
    return []


def _password_offset(command: list[str], letter: str, value: str, is_apart: bool) -> int | None:
    """Where in the flag's argument the password starts, if there is one."""
    if _PORTS.fullmatch(value) and letter == "p":
        return None
    plain_words = 0
    for position, word in reversed(list(enumerate(command))):
        if word.startswith("-"):
            plain_words = 0
            continue
        program = word.rpartition("/")[2].rpartition("=")[2].removesuffix(".exe")
        if letter == "p" and _ATTACHING.fullmatch(program):
            return 0 if not is_apart or is_unmistakable(value) else None
        for programs, flags, user in _CLIENTS:
            if letter in flags and programs.fullmatch(program):
                is_port = value.isdigit() and len(value) <= 5 and letter == "p" and program != "sshpass"
                is_word = is_english(value) if is_apart else is_plain_word(value) and program == "login"
                return None if is_port or is_word or not (login := user.match(value)) else login.end()
        plain_words = plain_words + 1 if word.isalpha() else 0
        if plain_words > 3 or (program in _OTHER_PROGRAMS and (not position or command[position - 1][0] != "-")):
            return None
    # Any other client that is told a user.
    has_user = not {"-u", "-U", "--user", "--username"}.isdisjoint(command)
    return 0 if letter in "pP" and has_user and is_unmistakable(value) else None


def _value_span(argument: re.Match[str]) -> Span:
    if argument["quoted"]:
        return argument.span("quoted")
    return argument.start("bare"), argument.start("bare") + len(argument["bare"].rstrip(".,:)"))


def _is_given(value: str) -> bool:
    is_stand_in = value.lower() in PASSWORD_WORDS or value.startswith("$") or _is_metavariable(value)
    return bool(value) and not is_stand_in and not is_template(value)


def _is_metavariable(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Z_-]{1,15}\]?", value))
