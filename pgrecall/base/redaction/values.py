"""Telling a secret from the other things that follow a secret's name: stand-ins, labels, schemes and plain English."""

import re
from collections.abc import Sequence
from itertools import pairwise

from .labels import SECRET_WORDS, words_of

_TEMPLATE = re.compile(
    r"^(?:\$\w+|\$[(.].*|\$env:\w+|%\w+%.*|%\(?\w*\)?[sr%]|<.*|\[.*\]|\W+|(.)\1+|[A-Z]+(?:_[A-Z]+)+|:[a-z_]+"
    r"|~?\.{0,2}/[a-z._/-]+|[a-z]+(?:\|[a-z_:,\d]+)+|\w+://.*|__\w+__|[~^]?\d+\.\d+\.\d+)$"
    r"|\\\(|\$\{|\{\{|\{%|#\{|\{[\w.\[\]()'\"!:]{0,60}\}|\.\.\.|…|\*\*\*|REDACTED|^-----"
    r"|(?i:xxxx|^(?:your|insert|enter|replace)(?![a-z]{0,3}\d)|change[_ -]?(?:me|this|it$)|placeholder|[_ -]here$)"
)
_STAND_INS = SECRET_WORDS.union(
    words_of(
        "api access auth private my the a new old current confirm user x test example sample dummy fake todo none null "
        "nil undefined true false yes no on off required optional include omit inherit str string bytes text any bool "
        "boolean int number object unknown never self this value input"
    )
)
# One of these makes a stock value of words that would otherwise be a weak password, as in `not-so-secret`.
_NOT_FOR_REAL = (
    "dev|devel|develop|development|test|tests|testing|local|localhost|debug|demo|dummy|fake|mock|stub|example|sample"
    "|insecure|unsafe|default|temp|temporary|tmp|ci|not|unused|unset|empty|foo|bar|baz|tbd|fixme|staging"
)
_FILLERS = (
    "so|very|really|real|super|top|for|only|just|in|is|it|do|use|used|change|prod|production|secure|safe|unit|mode|env"
    "|app|django|flask|rails|jwt|session|signing|client|db|some|purposes|" + "|".join(sorted(_STAND_INS))
)
_STOCK_VALUE = re.compile(
    rf"(?:(?:{_FILLERS})[_. -]?){{0,4}}(?:{_NOT_FOR_REAL})(?:[_. -]?(?:{_NOT_FOR_REAL}|{_FILLERS})){{0,7}}"
    r"(?:[_-]\d{1,5})?",
    re.I,
)
_SCHEME = re.compile(
    r"(?:(?:argon2(?:id|i|d)?|[bs]?crypt|yescrypt|pbkdf2|s?sha\d{0,3}|md[45]|blake[23][bs]?|scram|hmac|cram|aes\d{0,3}"
    r"|[hrep]s(?:256|384|512)|rsa|ecdsa|ed25519|x25519|x509|pkcs\d{0,2}|chacha20|poly1305|base(?:32|58|64)(?:url)?|utf"
    r"|uuid(?:v?\d)?|oauth\d?|oidc|saml2?|jwt|totp|ldap|kerberos|ntlm(?:v2)?|gssapi|plain(?:text)?|cleartext|hashed"
    r"|encrypted|unsalted|salted|caching|mysql_native|apr1|phpass)"
    r"(?:[_:/-]?(?:\d|128|16|224|256|32|384|512|2048|4096|gcm|cbc|plus|password|encoded|hash))*[_:/+-]?){1,4}",
    re.I,
)
# What a translation file gives for each name. These are closed classes, where passwords that are words are not.
_TRANSLATIONS = {
    "pass": r"passwort|kennwort|wachtwoord|wagwoord|lösenord|adgangskode|kodeord|passord|salasan|lykilorð|jelsz[óa]"
    r"|contraseña|contrasenya|contrasinal|pasahitz|\b(?:mot|phrase) (?:de passe|secrète)|palavra.(?:passe|chave)"
    r"|\b(?:senha|clave|parol[aăe]?|parool|has[łl]o|heslo|geslo|lozinka|zaporka|[şs]ifre|şifrə|sandi|kata laluan)\b"
    r"|slaptažod|fjalëkalim|nenosiri|nywila|cyfrinair|pasfhocal|pasvorto|mật khẩu|парол|лозинка|құпия ?сөз|нууц үг"
    r"|κωδικ|συνθηματικ|סיסמ|كلمة (?:ال)?(?:مرور|سر)|رمز|گذرواژه|کلمه عبور|پاس ?ورڈ|पासवर्ड|कूटशब्द|পাসওয়ার্ড|ਪਾਸਵਰਡ|પાસવર્ડ"
    r"|கடவுச்சொல்|పాస్.?వర్డ్|సంకేతపదం|ಪಾಸ್.?ವರ್ಡ್|ಗುಪ್ತಪದ|പാസ്.{0,2}വേ|รหัสผ่าน|ពាក្យសម្ងាត់|စကားဝှက်|პაროლ|գաղտնաբառ|የይለፍ ቃል"
    r"|密[码碼]|口令|パスワード|パスフレーズ|暗証番号|비밀 ?번호|암호|패스워드",
    "secret": r"geheim|\b(?:secreto|segredo|segreto|sekret|hemlighet|rahasia|gizli)\b|bí mật|секрет|سر|गुप्त"
    r"|[秘机機]密|密[钥鑰]|シークレット|비밀|시크릿",
    "key": r"schlüssel|sleutel|nyckel|nøgle|nøkkel|anahtar|\b(?:cl[ée]|clave|chave|chiave|klucz|klíč|kunci|khóa)\b"
    r"|ключ|κλειδί|מפתח|مفتاح|کلید|कुंजी|คีย์|[密私金秘][钥鑰]|キー|鍵|키",
    "token": r"(?:zugriffs|zugangs|toegangs|åtkomst)token|\b(?:jeton|ficha)\b|токен|رمز|टोकन|令牌|權杖|トークン|토큰",
}
_NO_LABEL = re.compile(r"[\d_@#$%^&+=]")
_JOINED_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++)\d{0,3}+[_.:/-]){2,}+[A-Za-z]*+\d{0,3}")
_CAMEL_CASE = re.compile(r"(?:[A-Z]?[a-z]{2,14}+(?![a-z])\d{0,4}+)++")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_TECHNICAL = re.compile(
    # A call, a path, a file, an attribute, an address, a version, a date, a measure, a ticket or a numbered field.
    r"[\w.]*[(\[<{].*|[\w.~-]*(?:/[\w.{}<>-]*)+|[\w-]+(?:\.[A-Za-z_][\w-]*)+|[\w.+-]+@[\w-]+(?:\.[a-z]+)+|:?\w+:.*"
    r"|v?\d+(?:[.:/-]\d+)+\w*|\d+\+?-?(?:[a-z]{1,2}|(?:bit|byte|char|character|digit|word|hour|day|minute)s?)(?:-\w+)?"
    r"|[A-Z]+-\d+|#\d+|_*[a-z]+\d*(?:_[a-z]+\d*)+|[A-Z]+\d*(?:_[A-Z\d]+)+|\w*(?:password|[a-z]Password|key|token)\d"
    r"|[A-Za-z\d]+-(?:[a-z]{2,}ed|specific|only|style)|[a-z]+(?:[A-Z][a-z]+)+\d|(?:Ctrl|Cmd|Alt|Shift)\+.+"
    r"|[a-z]+-v\d+|[*&@-]+[A-Za-z_-]+\**|\w+=.+|\w+&\w+=.*|.*(?:\]\(|%\}).*"
)
_PLAIN_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?:['’-][a-z]+)*")
_ENGLISH = re.compile(
    r".*(?:[a-z]{2}ed|ing|ly|[ai]ble|ive|ous|ful|less|[ai]tion|ment|[ae]nt|[ao]ry|ical|onal|ific|n['’]t)|"
    + "|".join(
        words_of(
            "a an the this that these those it its is are was were be been and or but nor not no if when then than so "
            "as at by for from in into of on to with without via per over under up down out off here there where what "
            "which who how why also too now still just again always never yet ever only both either same other else "
            "can may must will would should could has have had do does you we they mine yours ours theirs one all any "
            "some each above below inside elsewhere instead option options flag flags argument arguments arg args "
            "parameter param switch header headers field scheme prompt prompts takes sets works gives reads needs "
            "overrides accepts requires uses set reset unset sent kept lost known unknown given shown hidden taken "
            "chosen written stolen broken forgotten gone read left made built held found put done wrong right correct "
            "incorrect valid invalid empty blank weak strong short long good bad fine ok okay safe unsafe secure "
            "insecure simple complex common unique random numeric alphanumeric public plain clear raw stale fresh "
            "ready enough due part static dynamic fake real null similar equal obsolete temporary lowercase uppercase "
            "ascii unicode open free easy hard better worse last first next case vault stdin env "
            "global local central manual internal external normal critical special general personal private standard"
        )
    )
)


def is_template(value: str) -> bool:
    """A variable, a format field or a blank to fill in."""
    return bool(_TEMPLATE.search(value))


def is_placeholder(value: str, name_words: Sequence[str] = ()) -> bool:
    """Whether a value is a template, a stock value, a scheme, a label in some language or the name over again."""
    if is_template(value) or (len(value) <= 60 and (_STOCK_VALUE.fullmatch(value) or _SCHEME.fullmatch(value))):
        return True
    if _is_translation(value, "".join(name_words)):
        return True
    words = words_of(value)
    if " " in value and (not value.islower() or not SECRET_WORDS.isdisjoint(words) or "%" in value):
        return not any(map(looks_random, value.split()))
    return bool(re.fullmatch(r"[A-Za-z_./:= -]+", value)) and _STAND_INS.union(name_words).issuperset(words)


def _is_translation(value: str, name: str) -> bool:
    words = (pattern for english, pattern in _TRANSLATIONS.items() if english in name)
    return not _NO_LABEL.search(value) and any(re.search(pattern, value.lower()) for pattern in words)


def looks_random(value: str) -> bool:
    """Words keep to one kind of character for a while; keys keep switching between digits and the two cases."""
    if len(value) < 16 or " " in value or not value.isascii() or _JOINED_WORDS.fullmatch(value):
        return False
    kinds = [(c.isdigit(), c.isupper()) for c in value[:200] if c.isalnum()]
    # A capital before a small letter is how words start, and so doesn't count.
    switches = sum(a != b and (a, b) != ((False, True), (False, False)) for a, b in pairwise(kinds))
    return switches >= max(4, len(kinds) / (5 if any(digit for digit, _ in kinds) else 4.2))


def looks_generated(value: str) -> bool:
    """Laxer than `looks_random`, which misses one random token in a hundred: for where a token is expected."""
    runs = (run for run in _LONG_RUN.findall(value) if not run.isdigit() and not _CAMEL_CASE.fullmatch(run))
    is_unbroken = any(not run.isalpha() or (len(run) >= 20 and not (run.islower() or run.isupper())) for run in runs)
    return is_unbroken or bool(_UUID.fullmatch(value)) or (looks_random(value) and not is_technical(value))


def looks_made_up(value: str) -> bool:
    """Whether it is shaped like a password or a token, and like nothing else that a sentence or a command holds."""
    if len(value) < 6 or " " in value or is_placeholder(value):
        return False
    if is_technical(value):
        return looks_random(value) and not re.search(r"[(\[<{]|^[./~]|\.[a-z]{2,4}$", value)
    is_mixed = re.search("[A-Za-z]", value) and re.search(r"\d|[!@#$%^&*+?~].", value)
    return bool(is_mixed) or looks_generated(value)


def is_unmistakable(value: str) -> bool:
    """For where a name such as `shop2` is as likely."""
    return looks_generated(value) or (looks_made_up(value) and not value.islower())


def is_technical(value: str) -> bool:
    return bool(_TECHNICAL.fullmatch(value))


def is_plain_word(value: str) -> bool:
    return bool(_PLAIN_WORD.fullmatch(value))


def is_english(value: str) -> bool:
    """Whether a word says something about a secret, as `required` or `option` does, rather than being one."""
    return is_plain_word(value) and bool(_ENGLISH.fullmatch(value.lower().rpartition("-")[2]))
