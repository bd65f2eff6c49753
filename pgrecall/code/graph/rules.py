"""How names work in each language: one row each. The queries in the indexer's `facts/queries` say the rest."""

import builtins
import io
import re
import sys
from dataclasses import dataclass, field, replace
from typing import Literal


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Rules:
    family: str
    """Languages of one family can use each other's definitions."""
    modules: Literal["dotted", "script", "folder", "package", "crate", "file"] = "file"
    """What an import names: `a.b` for a/b.py; a path, as for a bundler; a folder; a package; Rust's; a path's end."""
    visible: Literal["file", "scripts", "folder", "package", "everywhere"] = "everywhere"
    """Where a top-level name can be used with no import. `scripts`: anywhere, if its file exports nothing."""
    bare_members: Literal["never", "body", "always"] = "never"
    """Where a member can be used with no receiver. `body`: in the class's own statements, but not in its methods."""
    import_binds: Literal["first", "last", "nothing"] = "nothing"
    """Which part of its name an imported module goes by."""
    explicit_exports: bool = False
    typed: bool = False
    """Whether every receiver has a declared type, so that what an outside library gives is not the project's."""
    overloads: bool = False
    """Whether arguments choose among functions of one name, which a field may have too."""
    names_apart: bool = False
    """Whether a type, a field and a method may all have one name, and are told apart by how they are used."""
    bare_calls: bool = False
    """Whether naming a method is enough to call it."""
    templates: bool = False
    """Whether a bare name may be a member of what the file exports."""
    structural: bool = False
    """Whether having an interface's methods is enough to implement it."""
    keeps_arguments: bool = False
    """For overloads, generics and the parameters of callbacks."""
    fixtures: bool = False
    """Whether a test's parameter is what the fixture of its name gives, as in pytest."""
    any_case: bool = False
    """Whether `Total` and `TOTAL` are one name. Facts then have names in lower case, and labels as they are written."""
    builtins: frozenset[str] = frozenset()
    standard_modules: frozenset[str] = frozenset()
    untyped: frozenset[str] = frozenset()
    """The types that say nothing."""
    wrappers: frozenset[str] = frozenset()
    """Generics that have the members of their first argument."""
    unions: frozenset[str] = frozenset()
    common_members: frozenset[str] = frozenset()
    """Those of the standard library. On an unknown receiver, they are not taken for the project's."""
    results: dict[str, str] = field(default_factory=dict)
    """The type that an outside method of this name returns."""

    def spelt(self, name: str) -> str:
        """As the facts have it."""
        return name.lower() if self.any_case else name


COMMON_MEMBERS = _words(
    """add append apply bind call cancel clear clone close commit compare concat connect contains copy count create data
    debug decode delete done each emit encode end entries equals error execute exists extend fetch fill filter find
    first flush format get has hash id index info init insert items iter join keys kind last len length list load lock
    log map match max merge message min name new next open parse path pop print push put read reduce release remove
    replace reset resolve reverse run search send set size slice sort split start status stop string sum test text then
    trim type unlock update value values wait warn write toString hashCode forEach indexOf isEmpty startsWith
    endsWith"""
)
COMMON_NAMES = _words(
    """Array Boolean Class Data Date Dictionary Double Enum Enumerable Error Exception File Float Function Hash IO Int
    Integer Kernel List Map Module NilClass Number Numeric Object Option Optional Range Regexp Result Set String Symbol
    Time URL Window NULL assert bool free malloc memcpy memset printf puts size_t strlen uint8_t uint32_t uint64_t"""
)
"""Built into many languages. A file that adds to one of these, or stands in for it, is not what its users use."""
ELEMENT_METHODS = _words(
    """get getOrDefault getFirst getLast pop popleft poll peek take shift at find findLast first last next remove
    setdefault orElse orElseThrow orElseGet unwrap expect result current"""
)
"""Of outside containers: those that give an element. Next, those that give a container of the same elements."""
CONTAINER_METHODS = _words(
    """filter slice splice concat sort sorted toSorted reverse reversed toReversed copy clone values iterator stream
    toList subList distinct limit skip findFirst findAny iter list set frozenset tuple from asList"""
)

_PYTHON = Rules(
    "python",
    modules="dotted",
    visible="file",
    bare_members="body",
    import_binds="first",
    fixtures=True,
    builtins=frozenset(name for name in dir(builtins) if not name.startswith("_")),
    standard_modules=frozenset(sys.stdlib_module_names),
    untyped=_words("Any object"),
    wrappers=_words("Optional Annotated Final ClassVar Type type Awaitable Required NotRequired"),
    unions=_words("Union"),
    common_members=COMMON_MEMBERS.union(
        *map(dir, (str, bytes, list, dict, set, int, type, io.TextIOWrapper, re.Pattern, re.Match, BaseException))
    ),
)
_SCRIPT = Rules(
    "script",
    modules="script",
    visible="scripts",
    explicit_exports=True,
    keeps_arguments=True,
    builtins=_words(
        """Array Boolean Date Error Function JSON Map Math Number Object Promise Proxy Reflect RegExp Set String Symbol
        WeakMap WeakSet console document fetch process require setTimeout clearTimeout setInterval clearInterval
        Awaited NonNullable Omit Partial Pick PromiseLike Readonly ReadonlyArray Record Required ReturnType InstanceType
        Extract Exclude Iterable AsyncIterable"""
    ),
    untyped=_words("any unknown object never"),
    wrappers=_words(
        """Promise PromiseLike Awaited NonNullable Omit Partial Pick Readonly Required InstanceType Extract Exclude"""
    ),
    common_members=COMMON_MEMBERS
    | _words(
        """at abort addEventListener removeEventListener dispatchEvent preventDefault stopPropagation appendChild catch
        finally every some includes findIndex flat flatMap shift unshift splice substring toLowerCase toUpperCase toJSON
        valueOf hasOwnProperty json on once off pipe return throw getAttribute setAttribute querySelector getItem
        setItem removeItem setHeader getHeader getTime focus blur click"""
    ),
)
_JAVA_RESULTS = {
    "String": "toString getName getSimpleName getMessage substring trim toLowerCase toUpperCase format name concat",
    "int": "length size hashCode indexOf lastIndexOf compareTo ordinal intValue parseInt nextInt",
    "long": "longValue parseLong currentTimeMillis nanoTime toMillis getTimeInMillis nextLong",
    "double": "doubleValue parseDouble nextDouble",
    "float": "floatValue parseFloat",
    "char": "charAt charValue",
    "boolean": "equals isEmpty contains containsKey startsWith endsWith booleanValue",
    "Class": "getClass",
}
_BY_NAME = Rules("", common_members=COMMON_MEMBERS)
_C_WRAPPERS = _words("unique_ptr shared_ptr optional make_unique make_shared static_cast dynamic_cast reinterpret_cast")
_C = replace(
    _BY_NAME,
    family="c",
    bare_members="always",
    names_apart=True,
    builtins=_C_WRAPPERS | _words("std boost"),
    untyped=_words("id void"),
    wrappers=_C_WRAPPERS,
)
_CSHARP = Rules(
    "csharp",
    modules="package",
    bare_members="always",
    names_apart=True,
    untyped=_words("object dynamic"),
    wrappers=_words("Task ValueTask Nullable"),
    common_members=frozenset(word[0].upper() + word[1:] for word in COMMON_MEMBERS),
)
_JVM = replace(
    _BY_NAME, family="jvm", modules="package", bare_members="always", names_apart=True, untyped=_words("Any")
)
_RUST_WRAPPERS = _words("Box Rc Arc Pin Cow RefCell Option Result")
RULES = {
    **dict.fromkeys(("python", "notebook"), _PYTHON),
    **dict.fromkeys(("javascript", "typescript", "svelte"), _SCRIPT),
    "vue": replace(_SCRIPT, templates=True),
    **dict.fromkeys(("c", "cpp"), _C),
    "objc": replace(_C, bare_members="never"),
    **dict.fromkeys(("csharp", "razor"), _CSHARP),
    "kotlin": _JVM,
    "scala": replace(_JVM, bare_calls=True),
    "swift": replace(
        _BY_NAME, family="swift", bare_members="always", names_apart=True, untyped=_words("Any AnyObject")
    ),
    "php": replace(_BY_NAME, family="php", modules="package", names_apart=True, untyped=_words("mixed object")),
    "ruby": replace(_BY_NAME, family="ruby", bare_members="always", names_apart=True, bare_calls=True),
    "lua": replace(
        _BY_NAME,
        family="lua",
        explicit_exports=True,
        builtins=_words("coroutine debug io math os package string table utf8 vim"),
    ),
    "rust": replace(
        _BY_NAME,
        family="rust",
        modules="crate",
        import_binds="last",
        names_apart=True,
        builtins=_RUST_WRAPPERS | _words("std core alloc Vec String Some None Ok Err Default Iterator Future drop"),
        wrappers=_RUST_WRAPPERS,
    ),
    **{
        language: replace(_BY_NAME, family=language, any_case=True)
        for language in ("sql", "powershell", "ada", "cobol", "fortran", "pascal", "visualbasic")
    },
    "terraform": Rules("terraform", visible="folder"),
    "go": Rules(
        "go",
        modules="folder",
        visible="folder",
        import_binds="last",
        typed=True,
        structural=True,
        common_members=frozenset(word.title() for word in COMMON_MEMBERS),
    ),
    "java": Rules(
        "jvm",
        modules="package",
        visible="package",
        bare_members="always",
        typed=True,
        overloads=True,
        keeps_arguments=True,
        common_members=COMMON_MEMBERS,
        results={method: result for result, methods in _JAVA_RESULTS.items() for method in methods.split()},
    ),
}
_FAMILIES = {"groovy": "jvm"}


def rules_for(language: str) -> Rules:
    return RULES.get(language) or replace(_BY_NAME, family=_FAMILIES.get(language, language))
