import subprocess

import pytest

from tests.support.repositories import commit, write

PRICES = "def net(price):\n    return price\n\n\ndef tax(price):\n    return price / 5\n"
CART = """\
from shop.prices import net, tax


class Cart:
    def total(self):
        return net(1)

    def duty(self):
        return tax(1)

    def __len__(self):
        return 0


def pay(cart: Cart):
    return cart.total()
"""
FILES = {
    "shop/prices.py": PRICES,
    "shop/cart.py": CART,
    "tests/conftest.py": "import pytest\nfrom shop.cart import Cart\n@pytest.fixture\ndef cart():\n    return Cart()\n",
    "tests/test_cart.py": "from shop.cart import pay\n\n\ndef test_pay():\n    pay(None)\n\n\n"
    "def test_duty(cart):\n    cart.duty()\n",
    "README.md": "# Shop\n",
}


@pytest.fixture
def shop(cli):
    commit(cli.cwd, FILES)
    cli.run("index")
    return cli


def git(shop, *arguments):
    subprocess.run(["git", "-C", shop.cwd, *arguments], check=True, capture_output=True)


def edit(shop, path, old, new):
    (shop.cwd / path).write_text((shop.cwd / path).read_text().replace(old, new))


def summary(shop, *arguments):
    found = shop.json("impact", *arguments)
    return (
        [(each["symbol"], each["state"]) for each in found["changed"]],
        [(each["caller"], each["depth"]) for each in found["callers"]],
        [each["symbol"] for each in found["tests"]],
    )


NET = [("net", "changed")], [("Cart.total", 1), ("pay", 2)], ["test_pay"]
NOTHING = [], [], []


def test_an_edit_names_its_function_its_callers_its_tests_and_its_memory_and_nothing_of_its_neighbour(shop):
    shop.run("memory", "save", "Net prices are in cents.", "--cite", "shop/prices.py:net")
    shop.run("memory", "save", "The rate is a fifth.", "--cite", "shop/prices.py:tax")
    assert summary(shop) == NOTHING and shop.run("impact").stdout == "No uncommitted changes.\n"
    edit(shop, "shop/prices.py", "return price\n", "return price + 1\n")
    edit(shop, "shop/prices.py", "price / 5", "price/5  # a fifth")
    assert summary(shop) == NET
    assert [each["content"] for each in shop.json("impact")["memories"]] == ["Net prices are in cents."]
    assert shop.run("impact").stdout.splitlines()[:10] == [
        "Changed: 1 definition in 1 file",
        "shop/prices.py: net",
        "Callers: 2",
        "Depth 1:",
        "shop/cart.py: 6 in Cart.total",
        "Depth 2:",
        "shop/cart.py: 16 in pay",
        "Tests that reach them, nearest first: 1 in 1 file",
        "tests/test_cart.py: test_pay",
        "Remembered about this code:",
    ]


def test_what_is_staged_a_commit_and_a_range(shop):
    edit(shop, "shop/prices.py", "return price\n", "return price + 1\n")
    assert summary(shop, "--staged") == NOTHING
    git(shop, "add", ".")
    assert summary(shop, "--staged") == NET
    git(shop, "commit", "-m", "Add one")
    commit(shop.cwd, {"README.md": "# The shop\n"})
    assert summary(shop, "HEAD~") == NET
    assert summary(shop, "HEAD") == NOTHING
    assert shop.json("impact", "HEAD")["other_files"] == [{"path": "README.md", "state": "changed"}]
    assert summary(shop, "HEAD~2..")[1:] == summary(shop, "HEAD~2...HEAD")[1:] == NET[1:]
    assert ("Cart", "added") in summary(shop, "HEAD~2")[0]
    for bad in ("nope", "HEAD..nope", "--output=x", "HEAD:README.md", "a\nb", "HEAD@{99}"):
        assert "is no commit here" in shop.run("impact", "--", bad, status=1).stderr
    shop.run("impact", "HEAD", "--staged", status=2)


def test_a_removed_definition_leaves_its_callers_and_its_memory(shop):
    shop.run("memory", "save", "The rate is a fifth.", "--cite", "shop/prices.py:tax")
    (shop.cwd / "shop/prices.py").write_text(PRICES.partition("\n\n\n")[0] + "\n")
    (shop.cwd / "shop/new.py").write_text("class Fresh:\n    def one(self): ...\ndef broken(:\n")
    changed, callers, tests = summary(shop)
    assert changed[:2] == [("tax", "removed"), ("Fresh", "added")] and ("Fresh.one", "added") not in changed
    assert (callers, tests) == ([(None, 1), ("Cart.duty", 1)], ["test_duty"])
    assert len(shop.json("impact")["memories"]) == 1


def test_a_removed_definition_is_followed_under_its_other_names(cli):
    files = {
        "fmt.ts": "export function date() {}\nexport default function money() {}\nexport const kept = 1;\n",
        "index.ts": "export { date as pretty } from './fmt';\n",
        "other.ts": "export const x = 1;\n",
        "app.ts": "import { pretty as p } from './index';\nimport cash from './fmt';\nimport o from './other';\n"
        "function a() { p() }\nfunction b() { cash() }\nfunction c() { o() }\n",
        "make.sql": "CREATE PROC CloseMonth AS SELECT 1\n",
        "run.sql": "CREATE PROC nightly AS\n  EXEC closemonth\n",
    }
    commit(cli.cwd, files)
    write(cli.cwd, {"fmt.ts": "export const kept = 1;\n"})
    edit(cli, "make.sql", "1", "2")
    assert {caller for caller, _ in summary(cli)[1]} == {None, "a", "b", "nightly"}
    for target in ("CLOSEMONTH", "dbo.closeMonth", "make.sql:closemonth"):
        found = cli.json("symbol", target)
        assert ([d["name"] for d in found["definitions"]], found["total_references"]) == (["CloseMonth"], 1)


def test_definitions_that_share_a_line_have_their_own_calls(cli):
    source = "function one() { return 1 }\nfunction two() {}\n"
    source += (
        "class K { n = 0; a() { one() } b() { two() } }\nconst s = make(() => ({ c: () => one(), d: () => two() }));\n"
    )
    commit(cli.cwd, {"k.ts": source})
    edit(cli, "k.ts", "return 1", "return 2")
    assert [each["caller"] for each in cli.json("symbol", "one")["references"]] == ["K.a", "s.c"]
    assert summary(cli)[1] == [("K.a", 1), ("s.c", 1)]
    for caller, called in {"K.a": ["one"], "d": ["two"], "K": ["one", "two"]}.items():
        assert sorted(each["name"] for each in cli.json("symbol", caller, "--calls")["calls"]) == called


def test_the_text_names_what_is_near_and_counts_the_rest(cli):
    chain = "def f0():\n    return 1\n" + "".join(f"def f{n + 1}(): f{n}()\ndef g{n + 1}(): f{n}()\n" for n in range(6))
    tests = "from chain import *\n" + "".join(f"def test_{n}(): f{n // 2}()\n" for n in range(8))
    commit(cli.cwd, {"chain.py": chain} | {f"tests/test_{name}.py": tests for name in "abcdefg"})
    edit(cli, "chain.py", "return 1", "return 2")
    brief, deep = cli.run("impact").stdout, cli.run("impact", "--depth", 6).stdout
    assert "in g2\n… 8 more at depths 3-6; use offset 4\n" in brief and "in g6\n" in deep
    assert "test_5; +2 more\nAlso in: tests/test_f.py, tests/test_g.py\nUse depth 6" in brief
    assert deep.count("test_7") == 7 and "depth 6" not in deep
    assert "in g6" in cli.run("impact", "--offset", 4).stdout
    assert "test_2" not in cli.run("impact", "--depth", 1).stdout
    assert [*map(len, summary(cli))] == [1, 12, 56]


def test_a_method_stands_without_its_class_and_one_that_runs_unnamed_is_reached_through_that(shop):
    edit(shop, "shop/cart.py", "return 0", "return 1")
    assert summary(shop) == ([("Cart.__len__", "changed")], [("cart", 1)], ["test_duty"])


def test_a_new_definition_that_nothing_reaches_gets_the_tests_named_after_its_file(shop):
    edit(shop, "shop/cart.py", "def pay(", "def refund(): ...\ndef pay(")
    assert shop.run("impact").stdout.splitlines()[-1] == "tests/test_cart.py: named after a file with new code"


def test_a_folder_with_no_history_gets_a_clear_error(cli):
    (cli.cwd / "a.py").write_text("a = 1\n")
    cli.run("index")
    assert "git" in cli.run("impact", status=1).stderr


def test_other_languages_and_their_kinds_of_test(cli):
    files = {
        "go.mod": "module shop\n",
        "cart.go": "package shop\ntype Cart struct{}\nfunc (c Cart) Total() int { return 1 }\n",
        "cart_test.go": "package shop\nfunc TestTotal() { Cart{}.Total() }\nfunc TestOther() { _ = Cart{} }\n",
        "store.ts": "export function make() {\n  function add() { return 1 }\n  return { add };\n}\n",
        "store.test.ts": "import { make } from './store';\ndescribe('store', () => {\n"
        "  it('adds', () => { make().add(); });\n"
        "  it('is edited', () => { return 1 });\n  it('idles', () => {});\n});\n",
        "lib.rs": "fn half() -> u8 { return 1 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n"
        "    #[test]\n    fn halves() { half(); }\n}\n",
        "Pad.java": "class Pad {\n  int to(int n) { return 1; }\n  int to(String s) { return 0; }\n}\n",
        "PadTest.java": "class PadTest {\n  @Test void number() { new Pad().to(3); }\n"
        '  @Test void text() { new Pad().to(""); }\n}\n',
    }
    commit(cli.cwd, files)
    for path in files:
        edit(cli, path, "return 1", "return 2")
    changed, _, tests = summary(cli)
    assert {name for name, _ in changed} == {"Cart.Total", "make", "make.add", "is edited", "half", "Pad.to"}
    assert set(tests) == {"TestTotal", "adds", "is edited", "tests.halves", "PadTest.number"}
