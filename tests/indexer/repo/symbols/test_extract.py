import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.code.symbols import Structure
from pgrecall.indexer.repo.symbols.extract import extract
from pgrecall.indexer.repo.symbols.trees import GRAMMARS
from tests.indexer.repo.symbols.samples import SAMPLES

every_language = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.language)


def outline(text, language, **options):
    symbols = extract(text, language, **options).symbols
    return ", ".join(f"{each.kind} {each.qualified_name} {each.start_line}-{each.end_line}" for each in symbols)


def area(text, language, **options):
    return next(each for each in extract(text, language, **options).symbols if each.name.lower() == "area")


def test_every_grammar_has_a_sample():
    assert set(GRAMMARS) - {"tsx", "terraform"} <= {sample.language for sample in SAMPLES}


@every_language
def test_finds_definitions_docs_imports_and_references(sample):
    structure = extract(sample.text, sample.language)
    function = area(sample.text, sample.language)
    assert outline(sample.text, sample.language) == sample.outline
    assert function.doc == "Measures it."
    assert function.name in function.signature
    assert "42" not in function.signature
    assert structure.imports == tuple(sample.imports.split())
    assert set(sample.references.split()) <= set(structure.references)
    assert structure.references["scale"] == [sample.text[: sample.text.index("scale")].count("\n") + 1]
    assert function.start_line not in structure.references.get(function.name, [])


@every_language
def test_digest_follows_code_but_not_layout_or_comments(sample):
    def digest(old, new):
        assert old in sample.text
        return area(sample.text.replace(old, new), sample.language).digest

    original = digest("42", "42")
    call = next(line for line in sample.text.split("\n") if "42" in line)
    assert len(original) == 8
    assert digest("42", "  42") == original
    assert digest("Measures", "Weighs") == original
    assert digest(call, f"{call} {sample.comment and sample.comment + ' why'}\n") == original
    assert len({original, digest("42", "43"), digest("a b", "a  b"), digest("scale", "scales")}) == 4


@every_language
def test_patterns_stand_in_for_any_grammar(sample):
    by_grammar, by_pattern = (area(sample.text, sample.language, use_grammar=each) for each in (True, False))
    assert by_pattern.start_line == by_grammar.start_line
    assert by_pattern.doc == "Measures it."
    assert "hidden" not in outline(sample.text, sample.language, use_grammar=False)


@pytest.mark.parametrize(
    ("language", "before", "after", "same"),
    [
        ("python", "def area(a, b): g('x', [1])", 'def area(\n  a,\n  b,\n):\n  g("x", [1,])', True),
        ("javascript", "function area(a) { g({ b: 'x' }) }", 'function area(a,){\n g({b: "x",})\n}', True),
        ("python", "def area(): return a and b, c", "def area():\n  return (\n    (a\n    and b),\n    c,\n  )", True),
        ("python", "def area():\n  for (a, b) in c: d = e", "def area():\n  for a, b in c: d = (e)", True),
        ("python", "def area():\n  with a, b: c", "def area():\n  with (\n    a,\n    b,\n  ): c", True),
        ("typescript", "function area() { f((a) => a); g(); }", "function area() {\n f(a => a)\n g()\n}", True),
        ("typescript", "function area() { return a && b || c }", "function area() { return ((a && b) || c) }", True),
        ("typescript", "type area = A | B", "type area =\n  | A\n  | B;", True),
        ("python", "def area(): return (a + b) * c", "def area(): return a + b * c", False),
        ("python", "def area(): return not (a and b)", "def area(): return not a and b", False),
        ("python", "def area(): g((a, b))", "def area(): g(a, b)", False),
        ("python", "def area(): return (a,)", "def area(): return (a)", False),
        ("javascript", "function area() { a && (b || c) }", "function area() { a && b || c }", False),
        ("javascript", "function area() { (await a).b }", "function area() { await a.b }", False),
        ("javascript", "function area() { if (a); b() }", "function area() { if (a) b() }", False),
        ("javascript", "function area() { g('a;') }", "function area() { g('a ') }", False),
        ("python", "def area():\n  if a:\n    b()\n    c()", "def area():\n  if a:\n    b()\n  c()", False),
        ("python", "def area(): g((1,), 2)", "def area(): g((1), 2)", False),
        ("python", "def area(): return not a", "def area(): return nota", False),
        ("python", "def area(): g('# a')", "def area(): g('# b')", False),
        ("python", "def area(): g('(a,)')", "def area(): g('(a)')", False),
        ("python", "@a\ndef area(): pass", "@b\ndef area(): pass", False),
        ("javascript", "const area = 1", "let area = 1", False),
        ("c", "int area() { g('a'); }", 'int area() { g("a"); }', False),
    ],
)
def test_digest_tells_formatting_from_meaning(language, before, after, same):
    assert (area(before, language).digest == area(after, language).digest) is same


@pytest.mark.parametrize(
    ("language", "text", "signature"),
    [
        ("python", "@cached\ndef area(\n  a,  # why\n  b={},\n) -> int:\n  pass", "def area(a, b={}) -> int"),
        ("c", "static int\narea(void)\n{\n}", "static int area(void)"),
        ("java", "class A {\n@Tag(1)\nint area() { return 1; } }", "int area()"),
        ("typescript", "export const area = (a: A): B => {\n}", "export const area = (a: A): B =>"),
        ("haskell", "area\n  :: A\n  -> B\narea = f", "area :: A -> B"),
    ],
)
def test_signature_is_the_head_on_one_line(language, text, signature):
    assert area(text, language).signature == signature


def test_long_signatures_and_docs_are_cut():
    symbol = area(f"def area({'parameter, ' * 99}):\n  '''{'word ' * 99}'''", "python")
    assert 150 < len(symbol.signature) <= 200
    assert 250 < len(symbol.doc) <= 300


def test_a_comment_about_something_else_is_no_doc():
    text = "package a\nvar x = 1 // about x\nfunc a() {}\n// a heading\n\nfunc b() {}\n"
    assert [symbol.doc for symbol in extract(text, "go").symbols] == ["", "", ""]


@pytest.mark.parametrize("use_grammar", [True, False])
def test_only_newlines_count_as_line_ends(use_grammar):
    text = "# é\u2028\x0c\x85 日本\ndef größe():\n    pass\n"
    assert outline(text, "python", use_grammar=use_grammar) == "function größe 2-3"


def test_content_decides_between_sibling_grammars():
    assert "Icon" in extract("const View = (p: P) => <div><Icon /></div>", "typescript").references
    assert outline("class A {\n public:\n  int f();\n};", "c") == "class A 1-4, method A.f 3-3"
    assert outline("/* a::b */\nint new(int class);", "c") == "function new 2-2"


def test_a_specialised_template_keeps_its_bare_name():
    assert outline("template <>\nvoid Tree::add<Tree::kBack>(int n) {}", "cpp") == "method Tree.add 2-2"


def test_definitions_survive_a_parse_error():
    text = "class A {\n    fun a() {\n        if (( {\n    }\n    fun b() {\n    }\n}\n"
    assert {"A", "A.a", "A.b"} <= {symbol.qualified_name for symbol in extract(text, "kotlin").symbols}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("protobuf", "service S {\n  rpc Get(A) returns (B);\n}\n", "interface S 1-3, method S.Get 2-2"),
        ("graphql", "type Query {\n  user(id: ID): User\n}\n", "struct Query 1-3, method Query.user 2-2"),
        ("terraform", 'resource "bucket" "logs" {\n  a = 1\n}\n', "variable bucket.logs 1-3"),
        ("make", "CC := cc\n.PHONY: all\nall: a\n\tX=1 go\n", "constant CC 1-1, function all 3-4"),
        (
            "markdown",
            "---\na: b\n---\n# Top\n```sh\n# no\n```\n## [C#](url) ##\ntext\n\nNext\n====\n",
            "section Top 4-9, section Top.C# 8-9, section Next 11-12",
        ),
        ("rst", "===\nTop\n===\n\nSub\n===\n\n::\n\n  no\n  --\n", "section Top 2-11, section Top.Sub 5-11"),
        ("text", "# no\n\nTitle\n~~~~~\nwords\n", "section Title 3-5"),
    ],
)
def test_outlines_of_schemas_and_documents(language, text, expected):
    assert outline(text, language) == expected


@pytest.mark.parametrize("language", ["json", "yaml", "toml", "html", "css", "xml"])
def test_data_has_no_structure(language):
    assert extract("class A {\n}\nf(x)\n", language) == Structure()


@pytest.mark.parametrize("use_grammar", [True, False])
def test_deep_nesting_is_cut_off(use_grammar):
    text = "".join(f"{' ' * depth}function f() {{\n" for depth in range(1500)) + "}" * 1500
    assert len(extract(text, "javascript", use_grammar=use_grammar).symbols) == 32


@given(st.sampled_from(SAMPLES), st.sampled_from([None, "markdown", "rst"]), st.booleans(), st.data())
def test_damaged_files_give_well_formed_symbols(sample, language, use_grammar, data):
    start, end = (data.draw(st.integers(0, len(sample.text))) for _ in range(2))
    text = sample.text[:start] + data.draw(st.text("\n \"'`(){}#/*-=é\ud800", max_size=6)) + sample.text[end:]
    lines = text.split("\n")
    for symbol in extract(text, language or sample.language, use_grammar=use_grammar).symbols:
        assert 1 <= symbol.start_line <= symbol.end_line <= len(lines)
        assert "\n" not in symbol.name + symbol.signature + symbol.doc


def test_a_docstring_that_is_the_whole_body_is_within_the_definitions_lines():
    (symbol,) = extract('def refund(payment):\n    """Give it\n    back."""\n\n# Next.\n', "python").symbols
    assert (symbol.start_line, symbol.end_line) == (1, 3)


def test_a_chained_assignment_defines_siblings():
    symbols = extract("class A:\n    a = b = c = 1\n", "python").symbols
    assert [symbol.qualified_name for symbol in symbols] == ["A", "A.a", "A.b", "A.c"]
