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
    (
        "sql",
        "CREATE PROC dbo.close_month AS\nSELECT 1\nGO\nEXEC dbo.close_month\n"
        "CREATE OR ALTER PROCEDURE [dbo].[roll_year] AS SELECT 1\nCREATE POLICY own_rows ON notes USING (true);\n"
        'create policy "Owners may read" on notes;\nCREATE DEFINER=`a`@`%` FUNCTION `f`() RETURN 1;\n',
        "function close_month 1-2, function roll_year 5-5, type own_rows 6-6, type Owners may read 7-7, function f 8-8",
    ),
    ("sql", "GO\nIF 1 = 1\nBEGIN\n  CREATE TABLE [dbo].[a] (b int)\nEND\n", "struct a 4-4"),
    (
        "ruby",
        "class A\n  scope :overdue, -> { a }\n  has_many :lines, through: :b\n  define_method(:c) { 1 }\nend\n",
        "class A 1-5, method A.overdue 2-2, variable A.lines 3-3, method A.c 4-4",
    ),
    (
        "powershell",
        "function global:Get-A { }\nDescribe 'Get-A' {\n  It \"runs\" { Get-A }\n}\n",
        "function Get-A 1-1, suite Get-A 2-4, test Get-A.runs 3-3",
    ),
    (
        "c",
        "typedef NS_ENUM(int, Mode) { On };\n@interface Lamp : NSObject\n@property (copy) NSString *name;\n"
        "+ (id)lampWith:(int)a watts:(int)b;\n@end\n",
        "enum Mode 1-1, constant Mode.On 1-1, class Lamp 2-5, variable Lamp.name 3-3, method Lamp.lampWith 4-4",
    ),
    (
        "matlab",
        "function out = smooth_wave(x)\nout = x';\nend\n\nfunction [a, b] = split\na = 1;\n",
        "function smooth_wave 1-3, function split 5-6",
    ),
    (
        "matlab",
        "classdef (Sealed) A < B\n  methods\n    function v = get.size(o)\n    end\n  end\nend\n",
        "class A 1-6, method A.size 3-4",
    ),
    (
        "dart",
        "final class Cart {\n  final Map<A, B> lines = {};\n  const Cart(this.a);\n  Cart.empty() : a = 1;\n"
        "  factory Cart.of(a) => f(a);\n  int get total => 1;\n  set tip(int a) {\n    g(a);\n  }\n}\n"
        "extension Pretty on String {\n  String get loud => a;\n}\nvoid main() {\n  test('adds', () {\n  });\n}\n",
        "class Cart 1-10, variable Cart.lines 2-2, method Cart.Cart 3-3, method Cart.empty 4-4, method Cart.of 5-5, "
        "method Cart.total 6-6, method Cart.tip 7-9, class Pretty 11-13, method Pretty.loud 12-12, "
        "function main 14-17, test adds 15-16",
    ),
    (
        "terraform",
        'locals {\n  region = "eu"\n  tags = {\n    a = 1\n  }\n}\nvariable "size" {}\nmodule "net" {}\n',
        "variable region 2-2, variable tags 3-5, variable size 7-7, module net 8-8",
    ),
    (
        "elixir",
        'defmodule A do\n  describe "b/1" do\n    test "adds", c do\n    end\n  end\nend\n',
        "module A 1-6, suite b/1 2-5, test b/1.adds 3-4",
    ),
    ("zig", 'test "adds up" {\n    const a = 1;\n}\n', "test adds up 1-3"),
]


@pytest.mark.parametrize(("language", "text", "expected"), CASES, ids=[case[0] for case in CASES])
def test_outline(language, text, expected):
    assert outline(text, language) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("sql", "CREATE PROC dbo.shut AS SELECT 1\nGO\nEXEC dbo.shut\nexecute [shut];\n", {"shut": [3, 4]}),
        ("ruby", "before_save :stamp, if: :due?\nputs :stamp\n", {"stamp": [1], "due?": [1]}),
        ("powershell", "function Get-Disk {}\nGet-Disk -Name c\n'Get-Disk'\n", {"Get-Disk": [2]}),
        ("objc", "@implementation A\n- (void)on {\n  [self on];\n}\n@end\n", {"on": [3]}),
        ("matlab", "function y = f(x)\ny = f(x) + 1;\ng(@f)\n", {"f": [2, 3]}),
        ("dart", "int get total => 1;\nvar a = b.total;\n", {"total": [2]}),
        ("terraform", 'locals {\n  a = 1\n  b = "${local.a}"\n}\n', {"a": [3]}),
    ],
)
def test_uses_that_only_one_language_has(language, text, expected):
    references = extract(text, language).references
    assert {name: references.get(name) for name in expected} == expected


def test_an_implementation_takes_the_doc_of_its_overloads_and_changes_with_them():
    function = area(OVERLOADS, "typescript")
    assert (function.doc, function.signature) == ("Measures it.", "export function area(a: any)")
    assert area(OVERLOADS.replace("Ball", "Cone"), "typescript").digest != function.digest
    assert "area" not in extract(OVERLOADS, "typescript").references


def test_a_class_that_titles_a_suite_is_used_there():
    assert "Invoice" in extract("describe Invoice do\nend\n", "ruby").references
