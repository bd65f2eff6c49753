"""What counts as a definition, beyond each language's plain functions and types."""

import pytest

from pgrecall.indexer.repo.symbols.extract import extract
from tests.indexer.repo.symbols.test_extract import area, outline

OVERLOADS = """\
/** Measures it. */
export function area(a: Box): number;
export function area(a: Ball): number
export function area(a: any) {
  return 1
}
"""
SPEC = """\
describe('Cart', () => {
  function fill() {}
  it('doesn\\'t round 0.5', () => {
    const listener = () => ({ next() {} })
  })
  describe.each([1])(`with %i items`, function () {
    test.skip("totals", { retry: 1 }, async () => {})
  })
})
context.on('exit', () => {})
"""
RSPEC = """\
RSpec.describe Billing::Invoice do
  context "when overdue" do
    it("adds a fee") { check }
    it { is_expected.to be_late }
  end
end
"""
CASES = [
    ("typescript", OVERLOADS, "function area 4-6"),
    ("typescript", "declare function f(a: A): B\ndeclare function f(): B\n", "function f 1-1, function f 2-2"),
    (
        "typescript",
        "class A {\n  f(a: X): Y\n  f(a) {}\n}\ninterface B {\n  f(): Y\n}\n",
        "class A 1-4, method A.f 3-3, interface B 5-7, method B.f 6-6",
    ),
    ("python", "@t.overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): pass\n", "function f 5-5"),
    ("c", "static int f(void);\nint g(void);\nstatic int f(void) {}\n", "function g 2-2, function f 3-3"),
    (
        "typescript",
        SPEC,
        "suite Cart 1-9, function fill 2-2, test Cart.doesn't round 0.5 3-5, suite Cart.with %i items 6-8, "
        "test Cart.with %i items.totals 7-7",
    ),
    (
        "ruby",
        RSPEC,
        "suite Billing::Invoice 1-6, suite Billing::Invoice.when overdue 2-5, "
        "test Billing::Invoice.when overdue.adds a fee 3-3",
    ),
    ("lua", "describe('a', function()\n  it('b c', function() end)\nend)\n", "suite a 1-3, test a.b c 2-2"),
    ("php", "<?php\nit('b c', function () {});\n", "test b c 2-2"),
    ("scala", 'class A extends Suite {\n  test("b c") {\n  }\n}\n', "class A 1-4, test b c 2-3"),
    (
        "javascript",
        "const useCart = create((set) => ({\n  addItem: (x) => set(x),\n  ui: { 'open': async () => 1, size: 2 },\n}))",
        "constant useCart 1-4, method useCart.addItem 2-2, method useCart.open 3-3",
    ),
    (
        "typescript",
        "function f() {\n  return { a: () => 1 }\n}\nuse({ b: () => 1 })\nexport default { c: () => 1 } satisfies C\n",
        "function f 1-3, method f.a 2-2, method b 4-4, method c 5-5",
    ),
    (
        "javascript",
        "export const { a, b: c, d = e, f: { g }, ...h } = x\nexport const [i, , [j]] = y\nconst { k } = require('k')\n"
        "const { l } = z\nfunction m() { const { n } = z }\n",
        ", ".join(f"constant {name} 1-1" for name in "acdgh")
        + ", constant i 2-2, constant j 2-2, constant l 4-4, function m 5-5",
    ),
]


@pytest.mark.parametrize(("language", "text", "expected"), CASES, ids=[case[0] for case in CASES])
def test_outline(language, text, expected):
    assert outline(text, language) == expected


def test_an_implementation_takes_the_doc_of_its_overloads_and_changes_with_them():
    function = area(OVERLOADS, "typescript")
    assert (function.doc, function.signature) == ("Measures it.", "export function area(a: any)")
    assert area(OVERLOADS.replace("Ball", "Cone"), "typescript").digest != function.digest
    assert "area" not in extract(OVERLOADS, "typescript").references


def test_a_class_that_titles_a_suite_is_used_there():
    assert "Invoice" in extract("describe Invoice do\nend\n", "ruby").references
