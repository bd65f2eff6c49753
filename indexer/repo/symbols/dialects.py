"""What definitions, imports and references look like where there is no grammar.

Definition patterns are matched against the start of one line, without its indentation, comments and strings, and cut
to a fixed length. They capture `name`, and may capture `owner` and a `keyword` that decides the kind.
"""

from dataclasses import dataclass

KEYWORDS = {
    word: kind
    for kind, words in {
        "class": "class object record contract actor mixin",
        "interface": "interface protocol service defprotocol",
        "struct": "struct union message input table defrecord defstruct",
        "enum": "enum error",
        "trait": "trait",
        "type": "type typealias newtype data scalar view index domain sequence deftype opaque typep "
        "policy rule synonym",
        "module": "module defmodule defimpl library schema package",
        "macro": "macro macro_rules! defmacro defmacrop defguard defguardp define",
        "function": "def defp defdelegate defn defn- defun defmulti defmethod fn fun func function sub proc procedure "
        "rpc trigger event aggregate callback macrocallback",
        "constant": "const",
        "variable": "var val let static defonce defvar",
    }.items()
    for word in words.split()
}

NOT_NAMES = frozenset(
    """
    if else elif elsif elseif unless for foreach while until do switch case cond when match try catch rescue except
    finally return throw raise yield await new delete sizeof typeof defined and or not in is of as with then end let
    where def defp fn fun func function import module class instance data type newtype deriving qualified forall
    hiding struct enum union const var super this self true false null nil goto using assert begin values
    """.split()  # noqa: SIM905
)

_MODIFIERS = (
    r"(?:(?:pub(?:\(\w+\))?|public|private|protected|internal|export|default|static(?! [A-Z_]+:)|final|abstract|sealed"
    r"|open|override|async|unsafe|extern|inline|local|partial|data|case|mutable|suspend|implicit|declare|typedef"
    r"|const(?= fn)|enum(?= class)|@\w++) ++)*"
)
_NAME = r"(?:(?P<owner>[\w.]+)(?:<[^()]*>)?\??(?:\.|::?))?(?P<name>[A-Za-z_$][\w$]*+[?!]?)"
_KEYWORD_FUNCTION = (
    "function",
    rf"{_MODIFIERS}(?P<keyword>macro|macro_rules!|def|fn|fun|func|function|sub|proc|procedure)\*? ++(?:<[^(]*?> )?"
    rf"{_NAME}",
)
# In `struct user *u`, `object value = ...` and `type Name,` the keyword only uses a type.
_KEYWORD_TYPE = (
    "class",
    rf"{_MODIFIERS}(?P<keyword>class|object|record|contract|actor|mixin|interface|protocol|trait|module|struct|union"
    rf"|enum|type|typealias) ++(?!this\b){_NAME}"
    r"(?! *+[*&,;)\[]| as | (?!extends|implements|with|on|where|final|is\b)\w++ *+[(;=,)\[])",
)
_CONSTANT = (
    "variable",
    rf"{_MODIFIERS}(?P<keyword>const|var|val|let|final) ++(?:[\w<>?]++ (?=\w++ *=))?(?P<name>\w++) *[:=]",
)
_GENERAL = (
    ("function", r"func \((?:\w++ )?\*?(?P<owner>\w++)[^()]*+\) (?P<name>\w++)(?=\()"),
    ("struct", r"type (?P<name>\w++) (?P<keyword>struct|interface)\b"),
    ("", r"impl(?:<[^{]*?>)? (?:[^{]*? for )?(?P<owner>\w++)"),
    ("", rf"{_MODIFIERS}extension (?P<owner>[\w.]++)"),
    ("macro", r"# *define +(?P<name>\w++)"),
    (
        "function",
        rf"{_MODIFIERS}(?:(?:const|let|var) )?{_NAME} *(?:=|<-) *(?:async )?(?:function\b|(?:\([^()]*+\)|\w++) *=>)",
    ),
    _KEYWORD_FUNCTION,
    ("class", rf"{_MODIFIERS}(?P<keyword>class|trait|object) (?P<name>[A-Z]\w*+)\["),
    _KEYWORD_TYPE,
    _CONSTANT,
    # A C-like function has a type before its name, or else a brace after its parameters.
    (
        "function",
        r"(?!(?:return|else|new|throw|await|yield|case|if|not|and|or|in|for|while|with|assert|raise|print)\b)"
        rf"(?!\[|\w++: |companion )(?:[\w:.\[\]?]++(?:<[^()=]*>)?[ *&]++){{1,6}}{_NAME}(?:<[^()]*>)?\(",
    ),
    ("function", rf"{_NAME} ?\([^()]*+\)(?: async|: [^{{(]++)? *\{{"),
    ("variable", r"(?P<name>[A-Z][A-Z0-9_]++) *(?::[^=]*+|<-|:)?=(?!=)"),
)
_IMPORTS = (
    r"from ++(?P<module>[\w.]++) ++import ++(?P<names>\w[\w, ]*+)",
    r"(?:import|export|\})[^\n'\"]{0,200}? from ['\"](?P<module>[^'\"\n]++)",
    r"(?:# *+)?(?:import|include|require|require_relative|export|part|source|library)[ (]++"
    r"['\"<](?P<module>[^'\">\n]++)",
    r"(?:import|use|using|require|open|include|library)[ (]++(?:static )?(?P<module>\w++(?:(?:[.\\/]|::)\w++)*+)",
)
_CALLS_AND_TYPES = r"(?<![\w$])(?:[A-Za-z_$][\w$]*+[?!]?(?=\()|[A-Z]++[a-z]\w*+)"
# Where application is only juxtaposition, any word could be a call; the shortest are nearly always parameters.
_ANY_WORD = r"(?<![\w'])(?:[A-Z][\w']++|[a-z_][\w']{3,}+)"
_LISP_NAME = r"[^\s()\[\]{}]++"
_TITLE = r"""(?P<name>"(?:[^"\\]|\\.)++"|'(?:[^'\\]|\\.)++')"""
_QUOTED, _IN_QUOTES = r"[\"`\[]", r"[^\"`\]]++"
_DART_MODIFIERS = r"(?:(?:@\w++|static|external|abstract|late|final|const|var|factory|covariant) )*+"
_DART_TYPE = r"(?:[\w.]++(?:<[^=]*?>)?|\([^()]*+\))\??(?: Function\([^()]*+\)\??)?"
_OPERATOR = r"(?<=\()[^\w\s()]++(?=\))"


@dataclass(frozen=True)
class LanguagePatterns:
    definitions: tuple[tuple[str, str], ...] = _GENERAL
    """(kind, pattern); the first that matches wins."""
    imports: tuple[str, ...] = _IMPORTS
    references: str = _CALLS_AND_TYPES
    """Its `name`, or else all that it matches."""
    continuation: str = r"[{}\])]|(?:end|rescue|ensure|catch|after|else|where|begin)\b|(?:public|private|protected):"
    """A line that belongs to the one before it, though it is not indented further."""
    containers: str = r"(?:namespace|extern|if|else|unless)\b|#"
    """A block that is no definition, but may hold some."""
    clauses: bool = False
    """Whether neighbouring definitions of one name are one definition."""
    docstring: str = ""
    """How a doc begins, where it stands first inside the body."""


_ROWS = {
    "python": LanguagePatterns(
        (
            ("function", r"(?:async )?(?P<keyword>def|class) +(?P<name>\w++)"),
            ("variable", r"(?P<name>\w++) *(?::[^=]++)?=(?!=)"),
        ),
        continuation=r"[}\])]",
        docstring="[rRuU]?[\"']",
    ),
    "elixir": LanguagePatterns(
        (
            ("module", r"(?P<keyword>defmodule|defprotocol|defimpl)[ (](?:(?P<owner>[\w.]+)\.)?(?P<name>\w++)"),
            (
                "function",
                r"(?P<keyword>defp?|defmacrop?|defguardp?|defdelegate)[ (]++(?!unquote\b)(?P<name>\w++[?!]?)",
            ),
            ("suite", rf"describe {_TITLE}"),
            ("test", rf"(?:test|property) {_TITLE}"),
            ("type", r"@(?P<keyword>typep?|opaque|callback|macrocallback) (?P<name>\w++[?!]?)"),
            (
                "constant",
                r"@(?!(?:spec|impl|\w*doc|behaviour|derive|compile|deprecated|dialyzer|enforce_keys|\w*tag|before_compile"
                r"|after_compile|optional_callbacks)\b)(?P<name>\w++) ",
            ),
        ),
        (r"(?:alias|import|require|use) ++(?P<module>\w++(?:\.\w++)*+)(?:\.\{(?P<names>[\w\s.,]*+))?",),
        rf"{_CALLS_AND_TYPES}|(?<=\|> )[a-z_]\w*+[?!]?(?!\.)|(?<=&)[a-z_]\w*+[?!]?(?=/)",
        clauses=True,
        docstring="@moduledoc",
    ),
    "haskell elm purescript": LanguagePatterns(
        (
            ("", r"instance\b(?:.*=>)? *[\w.]++ \(?(?:\w++\.)*+(?P<owner>[A-Z]\w*+)"),
            ("interface", r"class\b(?:.*=>)? *(?P<name>[A-Z][\w']*+)"),
            ("type", r"(?:data|newtype|type) ++(?!instance|role)(?:family |alias )?(?P<name>[A-Z][\w']*+)"),
            (
                "function",
                rf"(?:pattern |\()?(?P<name>(?<=pattern )\w++|[a-z_][\w']*+|{_OPERATOR})\)?(?:, *\w++)* *::? ",
            ),
            ("function", r"[\w']++ ++`?(?P<name>(?<=`)\w++|(?!(?:=|\||::|->|<-) )[-!$%&*+./<=>?^|~]++(?= ))`? .*= "),
            ("function", r"(?!infix|foreign|default )(?P<name>[a-z_][\w']*+)(?: |$)"),
        ),
        (r"import ++(?:safe ++)?(?:qualified ++)?(?:\"[\w-]++\" ++)?(?P<module>[\w.]++)",),
        _ANY_WORD,
        continuation=r"[}\])]|#",
        clauses=True,
    ),
    "zig": LanguagePatterns(
        (
            (
                "function",
                r"(?:(?:pub|export|extern|inline|noinline) ++)*+fn (?P<name>\w++)",
            ),
            ("test", rf"test {_TITLE}"),
            (
                "struct",
                r"(?:pub )?const (?P<name>\w++)(?:: type)? = (?:packed |extern )?"
                r"(?P<keyword>struct|enum|union|opaque|error) *[({]",
            ),
            (
                "variable",
                r"(?:(?:pub|export|extern|threadlocal) )*+(?P<keyword>const|var) (?P<name>\w++)"
                r"(?! = (?:@import|std\.[\w.]++;))",
            ),
        ),
        (r"[^\n@]*+@(?:import|cInclude)\(\"(?P<module>[^\"\n]++)",),
        rf"(?<!@){_CALLS_AND_TYPES}",
    ),
    "sql": LanguagePatterns(
        tuple(
            (
                "struct",
                r"(?i)create +(?:(?:or +replace|or +alter|unique|materialized|temp\w*|unlogged|global|local|foreign"
                r"|virtual|recursive|constraint|event|public|(?:non)?clustered|(?:non)?editionable|sql +security +\w+"
                r"|(?:definer|algorithm) *= *\S+) +)*"
                r"(?P<keyword>table|view|index|function|aggregate|procedure|proc|trigger|event|policy|rule|type|domain"
                r"|sequence|synonym|schema|package) +(?:body +|concurrently +)?(?:if +not +exists +)?"
                rf"(?:(?:\w++|{_QUOTED}{_IN_QUOTES}.)\.)*+{name}",
            )
            for name in (rf"{_QUOTED}(?P<name>{_IN_QUOTES})", r"(?!on\b)(?P<name>\w++)")
        ),
        (),
        r"(?i)(?<!\w)\w++(?=[\]\"`]?\()|\b(?:from|join|into|update|references|table|exec|execute|call|perform|on"
        r"|(?:drop|alter) \w++)\s++(?:if exists )?(?:[\w\[\]\"`]++\.)*+[\[\"`]?"
        r"(?!(?:if|function|procedure|table|delete|update|conflict|set|cascade)\b)(?P<name>\w++)|(?<=\.)\w++(?!\.)",
        continuation=r"(?i)(?!(?:create|alter|drop|grant|revoke|comment|insert|commit|go|do)\b|/ *$)",
        containers="",
    ),
    "dart": LanguagePatterns(
        (
            ("suite", rf"group\({_TITLE}"),
            ("test", rf"test(?:Widgets)?\({_TITLE}"),
            ("", r"extension on (?P<owner>\w++)"),
            ("class", r"extension (?:type (?:const )?)?(?P<name>\w++)"),
            (
                "class",
                r"(?:(?:abstract|base|final|interface|sealed|mixin(?= class)) )*+(?P<keyword>class|mixin|enum) "
                r"(?P<name>\w++)",
            ),
            ("type", r"typedef (?P<name>\w++)(?:<[^=]*>)? ="),
            ("function", r"(?:(?:const|factory|external) )*+_?[A-Z]\w*+\.(?P<name>\w++)\("),
            ("function", rf"{_DART_MODIFIERS}(?:{_DART_TYPE} )?[gs]et (?P<name>\w++)"),
            ("function", rf"{_DART_MODIFIERS}(?:{_DART_TYPE} )?(?!Function\b)(?P<name>\w++)(?:<[^()]*>)?\("),
            (
                "variable",
                rf"(?!(?:part|library) ){_DART_MODIFIERS}(?:{_DART_TYPE} )?(?<= )(?P<name>\w++) *(?:=(?!>)|;)",
            ),
        ),
        references=rf"{_CALLS_AND_TYPES}|(?<=[\w)!?]\.)[a-z_]\w*+",
    ),
    "matlab": LanguagePatterns(
        (
            ("class", r"classdef\b *(?:\([^()]*+\) *)?(?P<name>\w++)"),
            ("function", r"function\b *(?:(?:\[[^\]]*+\]|\w++) *= *)?(?:[gs]et\.)?(?P<name>\w++)"),
        ),
        (r"import ++(?P<module>\w++(?:\.\w++)*+)",),
        r"(?<!\w)[A-Za-z]\w*+(?=\()|(?<=@)\w++|(?<=< )\w++",
        continuation=r"(?!(?:function|classdef|methods)\b)",
        containers=r"methods\b",
        docstring="%",
    ),
    "erlang": LanguagePatterns(
        (
            ("type", r"-(?P<keyword>record|define|type|opaque)[ (]++(?P<name>\w++)"),
            ("function", r"(?P<name>[a-z]\w*+)\("),
        ),
        (r"-(?:import|include|include_lib|behaviou?r)\(\"?(?P<module>[\w./]++)",),
        r"(?<![\w-])[a-z]\w*+(?=[(:{])",
        clauses=True,
    ),
    "ocaml fsharp": LanguagePatterns(
        (
            ("module", r"module (?:type |rec )?(?P<name>\w++)"),
            ("type", r"(?:type|exception) (?:nonrec )?(?:'\w++ |\([^()]*+\) )?(?P<name>\w++)"),
            ("variable", r"let (?P<name>\w[\w']*+) *(?::[^=]*+)?=(?! *fun)"),
            (
                "function",
                r"(?:let|and|val|external|member) (?:(?:rec|inline|private) )*+(?:\w++\.)?(?P<name>\w[\w']*+)",
            ),
        ),
        references=_ANY_WORD,
    ),
    "clojure lisp scheme racket elisp": LanguagePatterns(
        (
            (
                "variable",
                rf"\((?:def|defonce|defvar|defcustom|defconst|define) (?:\^\S++ )*+(?!\()(?P<name>{_LISP_NAME})",
            ),
            ("function", rf"\(define \((?P<name>{_LISP_NAME})"),
            ("function", rf"\((?P<keyword>def[\w-]++) (?:\^\S++ )*+(?P<name>{_LISP_NAME})"),
        ),
        (r"(?:\(:?require ++'?\[?|\[(?=[\w.-]++ :(?:as|refer)))(?P<module>[\w.-]++)",),
        r"(?<=[(/])[A-Za-z][\w*?!<>-]*+(?![./])",
        docstring='"',
    ),
    "julia": LanguagePatterns(
        (
            ("type", r"(?:abstract|primitive) type (?P<name>\w++)"),
            _KEYWORD_FUNCTION,
            _KEYWORD_TYPE,
            _CONSTANT,
            ("function", rf"{_NAME}\([^=]*\) *(?:where [^=]++)?=(?!=)"),
        ),
    ),
    "r": LanguagePatterns(
        (("function", r"(?P<name>[\w.]++) *(?:<-|=) *function\b"), ("variable", r"(?P<name>[\w.]++) *<-"))
    ),
    "protobuf thrift": LanguagePatterns(
        (("struct", r"(?P<keyword>message|struct|enum|service|rpc) ++(?P<name>\w++)(?= *+[({]| *$| extends)"),)
    ),
    "graphql": LanguagePatterns(
        (
            ("struct", r"(?:extend )?type (?P<name>\w++)"),
            ("type", r"(?:extend )?(?P<keyword>input|interface|enum|union|scalar) (?P<name>\w++)"),
            ("function", r"(?:query|mutation|subscription|fragment) (?P<name>\w++)"),
            ("function", r"(?P<name>\w++)\((?:.*\):|$)"),
        )
    ),
    "make": LanguagePatterns(
        (
            ("macro", r"define (?P<name>[\w.-]++)"),
            ("variable", r"(?:export |override )?(?P<name>\w++) *(?:\?|::?)?="),
            ("function", r"(?P<name>\w[\w./-]*+)(?: [\w./ -]*+)?:(?!=)"),
        ),
        (r"-?include ++(?P<module>\S++)",),
        r"(?<=\$[({])\w++",
        continuation="endef",
    ),
    "cmake": LanguagePatterns(
        (("function", r"(?i)(?P<keyword>function|macro) ?\((?P<name>\w++)"),), continuation=r"(?i)end|\)"
    ),
    # These two are for what their grammars can't parse.
    "objc": LanguagePatterns((("function", r"[-+] *\([^()]*+\) *(?P<name>\w++)"), *_GENERAL)),
    "powershell": LanguagePatterns(
        (("function", r"(?i)(?P<keyword>function|class|enum) (?:\w++:)?(?P<name>[\w-]++)"),)
    ),
}
DIALECTS = {language: dialect for languages, dialect in _ROWS.items() for language in languages.split()}
