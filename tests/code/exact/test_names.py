"""A query that is just a name."""

from tests.support.repositories import write

LOOKALIKES = {
    f"src/upload_{number}.py": f'def filename_{number}(secure):\n    """Is the filename secure?"""\n    return secure\n'
    for number in range(12)
}
FILES = LOOKALIKES | {
    "docs/uploads.md": "# Uploads\n\n" + "Prose.\n" * 90 + "Pass it through `secure_filename` first.\n",
    "deploy/env.yaml": "name: web\nSHOP_RUN_PORT: 8000\nheader: X-Shop-Id\nmanager: pnpm\n",
    "src/run.py": "def shop_run(port):\n    return port, MY_SHOP_RUN_PORTS\n",
    "src/prices.py": "class Till:\n    def round_price(self, cents):\n        n = cents // 5\n        return n * 5\n",
    "src/cart.py": "def total(till):\n" + "    till.round_price(1)\n" * 30,
    "src/uses.py": '"""See prices.py and Till.round_price."""\n',
}


def shown(cli, query, *options):
    found = cli.json("search", query, *options)
    return [(hit["path"], hit["symbol"], hit["text"]) for hit in found["hits"]], " ".join(found["notes"])


def test_the_lines_that_hold_a_name_come_first_in_any_kind_of_file(cli):
    write(cli.cwd, FILES)
    cli.run("index")
    holders = {"secure_filename": "docs/uploads.md", "`secure_filename()`": "docs/uploads.md"}
    holders |= dict.fromkeys(("SHOP_RUN_PORT", "X-Shop-Id", "pnpm"), "deploy/env.yaml")
    for name, path in holders.items():
        hits, _ = shown(cli, name)
        assert [(found, name.strip("`()") in text) for found, _, text in hits] == [(path, True)], name
    # Filters apply, and other spellings and files' names are still found.
    assert "docs/uploads.md" not in cli.paths("secure_filename", "--include", "src/")
    assert cli.paths("roundPrice")[0] == cli.paths("prices.py")[0] == "src/prices.py"


def test_the_definition_leads_a_short_reply_that_counts_the_other_uses(cli):
    write(cli.cwd, FILES)
    cli.run("index")
    definition = ("src/prices.py", "Till.round_price", FILES["src/prices.py"].partition("\n")[2].rstrip())
    hits, notes = shown(cli, "round_price")
    assert hits[0] == definition and {hit[:2] for hit in hits[1:]} == {("src/cart.py", "total"), ("src/uses.py", None)}
    assert len(hits) == 10 and "22 more lines in 1 file" in notes
    assert shown(cli, "Till.round_price")[0][0] == shown(cli, "Till::round_price")[0][0] == definition
    assert len(shown(cli, "round_price", "--limit", 40)[0]) == 32
    assert len(cli.run("search", "round_price", "--max-tokens", 100).stdout) <= 400


def test_a_word_typed_without_its_accents_leads_with_the_file_that_has_it(cli):
    write(cli.cwd, {"Tag.svelte": "<b>x</b>\n", "docs/n.md": "Set APP_PORT.\nConfiguración de la contraseña; Ёлка\n"})
    cli.run("index")
    for word in ("contrasena", "елка"):
        hits, notes = shown(cli, word, "--limit", 1)
        assert (hits[0][0], notes) == ("docs/n.md", "")


def test_a_name_is_found_behind_any_number_of_files_with_its_other_spellings(cli):
    write(cli.cwd, {f"src/a{number}.py": f"use(retryCount, retryCount, {number})\n" for number in range(40)})
    write(cli.cwd, {"docs/z.md": "Set RETRY_COUNT.\n"})
    cli.run("index")
    assert cli.paths("RETRY_COUNT") == ["docs/z.md"]
