"""Which files count as source, configuration or documentation, and what their language is called.

The rows name the languages that ranking or parsing tells apart. Any other type that Pygments or `identify` knows as
text is source too, and goes by its extension.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

from pgrecall.errors import UsageError, did_you_mean

Category = Literal["code", "config", "docs"]
DATA_LANGUAGES = frozenset({"json", "yaml", "toml", "html", "css", "xml", "ini", "csv"})
"""They define and use no names."""


class Language(NamedTuple):
    """One row. The last four fields are lists of lower-case words, separated by spaces."""

    name: str
    category: Category
    extensions: str
    files: str = ""
    interpreters: str = ""
    aliases: str = ""


LANGUAGES = (
    Language("python", "code", "py pyi pyw wsgi", "sconstruct sconscript", "python pypy uv", "python3"),
    Language("javascript", "code", "js jsx mjs cjs", "jakefile", "node nodejs bun zx", "ecmascript node.js"),
    Language("typescript", "code", "ts tsx mts cts", interpreters="deno ts-node tsx"),
    Language("go", "code", "go", aliases="golang"),
    Language("rust", "code", "rs", interpreters="rust-script"),
    Language("java", "code", "java", interpreters="java"),
    Language("c", "code", "c h"),
    Language("cpp", "code", "cpp cc cxx c++ hpp hh hxx h++ ipp tpp inl inc ino cppm ixx cu cuh"),
    Language("csharp", "code", "cs csx", aliases="c#"),
    Language(
        "ruby",
        "code",
        "rb rake gemspec ru podspec rbi rbs jbuilder builder",
        "gemfile rakefile guardfile podfile vagrantfile brewfile fastfile capfile",
        "ruby jruby",
    ),
    Language("php", "code", "php phtml module install theme", interpreters="php"),
    Language(
        "bash",
        "code",
        "sh bash zsh ksh bats",
        ".bashrc .bash_profile .zshrc .profile pkgbuild",
        "sh bash zsh ksh dash ash bats",
        "shell",
    ),
    Language("kotlin", "code", "kt kts", interpreters="kotlin"),
    Language("swift", "code", "swift", interpreters="swift"),
    Language("scala", "code", "scala sc sbt", interpreters="scala"),
    Language("lua", "code", "lua luau rockspec", ".luacheckrc", "lua luajit"),
    Language("elixir", "code", "ex exs", interpreters="elixir"),
    Language("haskell", "code", "hs lhs hsc hs-boot", interpreters="runhaskell runghc stack"),
    Language("zig", "code", "zig zon"),
    Language("sql", "code", "sql psql pgsql ddl pkb pks"),
    Language("notebook", "code", "ipynb", aliases="jupyter"),
    Language("ada", "code", "adb ads"),
    Language("apex", "code", "trigger"),
    Language("assembly", "code", "asm s"),
    Language("awk", "code", "awk", interpreters="awk gawk"),
    Language("batch", "code", "bat cmd"),
    Language("clojure", "code", "clj cljs cljc edn", interpreters="bb"),
    Language("cobol", "code", "cob cbl"),
    Language("coffeescript", "code", "coffee"),
    Language("crystal", "code", "cr"),
    Language("cython", "code", "pyx pxd pxi"),
    Language("dart", "code", "dart"),
    Language("diff", "code", "diff patch"),
    Language("elm", "code", "elm"),
    Language("erlang", "code", "erl hrl", interpreters="escript"),
    Language("fish", "code", "fish", interpreters="fish"),
    Language("fortran", "code", "f f77 f90 f95 f03 f08"),
    Language("fsharp", "code", "fs fsi fsx", aliases="f#"),
    Language("gdscript", "code", "gd"),
    Language("gherkin", "code", "feature"),
    Language("gleam", "code", "gleam"),
    Language("grammar", "code", "y yy l g4 peg pest lark ebnf"),
    Language("graphql", "code", "graphql gql graphqls"),
    Language("groovy", "code", "groovy gradle", "jenkinsfile", "groovy"),
    Language("julia", "code", "jl", interpreters="julia"),
    Language("lisp", "code", "lisp el scm rkt", interpreters="sbcl guile racket"),
    Language("m4", "code", "m4 ac"),
    Language("matlab", "code", "", aliases="octave"),
    Language("nim", "code", "nim nims"),
    Language("objc", "code", "m mm", aliases="objective-c"),
    Language("ocaml", "code", "ml mli", interpreters="ocaml"),
    Language("pascal", "code", "pas dpr"),
    Language("perl", "code", "pl pm t cgi", interpreters="perl"),
    Language("powershell", "code", "ps1 psm1 psd1", interpreters="pwsh"),
    Language("prisma", "code", "prisma"),
    Language("protobuf", "code", "proto"),
    Language("r", "code", "r", interpreters="rscript"),
    Language("razor", "code", "razor cshtml", aliases="blazor"),
    Language("shader", "code", "glsl hlsl wgsl vert frag metal"),
    Language("solidity", "code", "sol"),
    Language("tcl", "code", "tcl", interpreters="tclsh expect"),
    Language("thrift", "code", "thrift"),
    Language("verilog", "code", "v sv svh"),
    Language("vhdl", "code", "vhd vhdl"),
    Language("vim", "code", "vim", ".vimrc"),
    Language("visualbasic", "code", "vb vbs bas"),
    Language("html", "code", "html htm xhtml"),
    Language("css", "code", "css scss sass less styl"),
    Language("vue", "code", "vue"),
    Language("svelte", "code", "svelte"),
    Language("astro", "code", "astro"),
    Language(
        "template",
        "code",
        "j2 jinja jinja2 njk twig liquid hbs handlebars mustache ejs erb erubis haml slim pug eex heex leex tmpl tpl "
        "gotmpl templ mako jsp ftl vm tt xsl xslt stub py-tpl",
    ),
    Language("json", "config", "json jsonc json5 jsonnet libsonnet", ".babelrc .eslintrc .prettierrc .swcrc"),
    Language("yaml", "config", "yaml yml cff", ".clang-format .clang-tidy"),
    Language("toml", "config", "toml", "pipfile"),
    Language("xml", "config", "xml xsd xaml plist csproj fsproj vbproj props targets nuspec config"),
    Language(
        "ini",
        "config",
        "ini cfg conf cnf properties service timer",
        ".editorconfig .gitmodules .gitconfig .flake8 .coveragerc .pylintrc pylintrc .htaccess",
    ),
    Language("dotenv", "config", "env"),
    Language("dockerfile", "config", "dockerfile", "dockerfile containerfile", aliases="docker"),
    Language("make", "config", "mk mak am", "makefile gnumakefile justfile", "make just"),
    Language("cmake", "config", "cmake", "cmakelists.txt"),
    Language("starlark", "config", "bzl bazel star", "tiltfile"),
    Language("terraform", "config", "tf hcl"),
    Language("bicep", "config", "bicep bicepparam"),
    Language("nix", "config", "nix"),
    Language("ignore", "config", "gitignore dockerignore", ".gitattributes codeowners"),
    Language(
        "manifest",
        "config",
        "cabal spec def rc",
        "go.mod go.work manifest.in requirements.in procfile meson.build cabal.project .tool-versions .nvmrc",
    ),
    Language("markdown", "docs", "md markdown mdx mdc rmd qmd livemd cheatmd ronn", ".cursorrules"),
    Language("rst", "docs", "rst", aliases="restructuredtext"),
    Language("asciidoc", "docs", "adoc asciidoc"),
    Language("diagram", "docs", "dot mmd puml"),
    Language("latex", "docs", "tex sty"),
    Language("text", "docs", "txt text org rdoc pod topic"),
)

_BY_EXTENSION = {word: row.name for row in LANGUAGES for word in row.extensions.split()}
_BY_FILE = {word: row.name for row in LANGUAGES for word in row.files.split()}
_BY_INTERPRETER = {word: row.name for row in LANGUAGES for word in row.interpreters.split()}
_BY_ALIAS = {word: row.name for row in LANGUAGES for word in (row.name, *row.aliases.split())}
_CATEGORIES = {row.name: row.category for row in LANGUAGES}
# `config.h.in` and `.env.example` are written in the language of the name that they wrap.
TEMPLATE_SUFFIXES = frozenset({"example", "sample", "template", "dist", "in", "tp"})
# `README.win32`, `Dockerfile.dev`, `.env.test`
_BY_PREFIX = {
    "readme": "text",
    "dockerfile": "dockerfile",
    "containerfile": "dockerfile",
    "makefile": "make",
    ".env": "dotenv",
}

# Text to a highlighter, but data, output or mail to a reader of code.
_NOT_SOURCE = re.compile(
    r"[ct]sv|jsonl|ndjson|geojson|gpx|kml|wkt|svg|e?ps|map|pot?|xlf|xliff|crt|pem|eml|mhtml|ics|ldif|rss|aux|toc|gcode"
    r"|.*(?:objdump|session|console)|(?:pypy|weechat)?log"
)
_MATLAB = re.compile(r"^[ \t]*+(?:%|function\b|classdef\b|end\s*$)", re.MULTILINE)
_OBJC = re.compile(r"^[ \t]*+(?:# *(?:import|include)|@(?:interface|implementation|import))\b", re.MULTILINE)


@cache
def _other_source_types() -> frozenset[str]:
    from identify.extensions import EXTENSIONS
    from pygments.lexers import get_all_lexers

    patterns = (pattern for _, _, patterns, _ in get_all_lexers(plugins=False) for pattern in patterns)
    listed = {pattern[2:].lower() for pattern in patterns if re.fullmatch(r"\*\.[\w+-]+", pattern)}
    listed.update(extension for extension, tags in EXTENSIONS.items() if "text" in tags)
    return frozenset(extension for extension in listed if not _NOT_SOURCE.fullmatch(extension))


def _listed_language(extension: str) -> str | None:
    return _BY_ALIAS.get(extension, extension) if extension in _other_source_types() else None


def language_of(path: str) -> str | None:
    """The language of a posix path, by its name alone; None for data and unknown types."""
    name = path.rpartition("/")[2].lower()
    while True:
        stem, dot, extension = name.rpartition(".")
        if language := _BY_FILE.get(name) or (dot and _BY_EXTENSION.get(extension)):
            return language
        if dot and not stem and extension.endswith("ignore"):
            return "ignore"
        if extension not in TEMPLATE_SUFFIXES:
            return _BY_PREFIX.get(stem) or (_listed_language(extension) if stem else None)
        if stem and "." not in stem:
            return _BY_FILE.get(stem, "text")
        name = stem


def language_in(named: str, text: str) -> str:
    """`.m` is both Objective-C's and MATLAB's."""
    return "matlab" if named == "objc" and _MATLAB.search(text) and not _OBJC.search(text) else named


def component_name(path: str) -> str:
    """What a file defines by being there: `PriceTag` for price-tag.vue, and for PriceTag/index.vue."""
    if not path.endswith((".vue", ".svelte", ".razor")):
        return ""
    *folders, file = path.split("/")
    stem = file.partition(".")[0]
    name = pascal_case(folders[-1] if stem == "index" and folders else stem)
    return name if name.isidentifier() else ""


def pascal_case(name: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in name.split("-"))


def language_of_shebang(first_line: str) -> str | None:
    if not first_line.startswith("#!"):
        return None
    for word in first_line[2:256].lower().split():
        program = word.rpartition("/")[2]
        if program != "env" and not word.startswith("-") and "=" not in word:
            return _BY_INTERPRETER.get(re.sub(r"[\d.]*(?:\.exe)?$", "", program))
    return None


def category_of(language: str) -> Category:
    return _CATEGORIES.get(language, "code")


def resolve_language(name: str) -> str:
    """The language that a user means by a name, an alias or an extension."""
    word = name.strip().lower().lstrip("*.")
    for table in (_BY_ALIAS, _BY_EXTENSION, _BY_FILE, _BY_INTERPRETER):
        if word in table:
            return table[word]
    if listed := _listed_language(word):
        return listed
    hint = did_you_mean(word, _BY_ALIAS)
    raise UsageError(f"Unknown language {name!r}.{hint} Use a name such as python, or an extension such as ts.")
