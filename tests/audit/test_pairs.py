"""A save, a consolidation and the audit judge a pair alike, and a file is one memory with its import."""

from pathlib import Path

import pytest

from tests.statements.subjects import ABOUT_ONE_THING, ABOUT_TWO_THINGS
from tests.support.repositories import write

APART = [
    ("Skip the upload when `!ready` in the sync job", "Skip the upload when `ready` in the sync job"),
    ("The nightly export to the warehouse ✅", "The nightly export to the warehouse ❌"),
    ("The team plan costs $20 a month", "The team plan costs €20 a month"),
    ("The attachment limit is 10 Mb", "The attachment limit is 10 MB"),
    ("The sensor board draws 5 mW", "The sensor board draws 5 MW"),
    ("Der Cache wird beim Start des Servers geleert", "Der Cache wird beim Start des Servers nicht geleert"),
    ("Сервер очищает кэш при каждом запуске приложения", "Сервер не очищает кэш при каждом запуске приложения"),
    ("Always run migrations before deploy", "Never deploy without migrations"),
    ("Always validate input", "Don't forget to validate the input of forms"),
]
CONFLICTING = [
    ("Run tests with tox", "Don't use tox"),
    ("使用共享账号登录生产环境的服务器", "避免使用共享账号登录生产环境的服务器"),
    ("Indent all the HTML templates of the admin pages with tabs", "Avoid tabs"),
    ("Session cookies expire after 31 days.", "The session cookie lifetime is 7 days."),
    ("The logo is blue. The API listens on port 8080.", "Mind the proxy. The API listens on port 9090."),
]
SAME = ("Always sign release tags", "Sign release tags")
FROZEN = "Merges are frozen until 2021-03-05."


def served(shop):
    return sorted(memory["content"] for memory in shop.cli.json("memory", "list", "-n", 99)["memories"])


def test_a_save_a_consolidation_and_the_audit_judge_a_pair_alike(shop):
    pairs, at_save = [*APART, *CONFLICTING, ("Lint with ruff", "Don't use pylint"), SAME], set()
    for text in (text for pair in pairs for text in pair):
        saved = shop.cli.json("memory", "save", text)
        assert saved["outcome"] == "created"
        at_save |= {(other["content"], text) for other in saved["conflicts"]}
    texts = {memory["id"]: memory["content"] for memory in shop.cli.json("memory", "list", "-n", 99)["memories"]}
    for embedder in ("none", "local"):
        report = shop.report(PGRECALL_EMBEDDER=embedder)
        in_audit = {(texts[pair["older"]["id"]], texts[pair["newer"]["id"]]) for pair in report["conflicts"]}
        assert in_audit == at_save == set(CONFLICTING) and not report["counts"]["delete"]
    shop.cli.run("reflect", "--tier", "local", "--apply")
    assert served(shop) == sorted(text for pair in pairs for text in pair if text != SAME[1])


def test_a_restatement_strengthens_the_memory_with_its_own_unit(shop):
    ids = [shop.cli.json("memory", "save", f"The limit is 10 {unit}")["id"] for unit in ("Mb", "MB", "MB.", "Mb!")]
    assert ids[0] == ids[3] != ids[1] == ids[2]
    assert shop.cli.json("memory", "save", "the limit is 10 mb")["outcome"] == "strengthened"


def test_only_a_true_copy_is_deleted(shop):
    notes = {"bits": "The limit is 10 Mb.", "bytes": "The limit is 10 MB.", "again": "The limit is 10 MB"}
    for name, text in notes.items():
        shop.note(f"{name}.md", text)
    for name, password in (("first", "x9Kq2LmZ7pw4"), ("second", "Tr4vv81Qzk0e")):
        shop.note(f"{name}.md", f"Run the slow integration suite against postgres://app:{password}@db/shop at night.")
    verdicts = shop.verdicts()
    assert {name: found for name, found in verdicts.items() if found[0] == "delete"} == {"again.md": ("delete", "copy")}


@pytest.fixture
def imported(shop):
    shop.note("freeze.md", FROZEN, "project", days_ago=9_000)
    shop.note("old.md", "The API listens on port 8080.")
    shop.note("new.md", "The API listens on port 9090.", "feedback", days_ago=3)
    write(shop.folder, {"MEMORY.md": "- [Freeze](freeze.md)\n\n## Notes\nPrices are stored as cents.\n"})
    shop.cli.run("memory", "import", shop.folder)
    return shop


def test_a_file_and_its_import_are_counted_judged_removed_and_restored_together(imported):
    cli, before, report = imported.cli, served(imported), imported.report()
    assert cli.json("audit")["total"] == len(report["memories"]) == len(before) == 4 and len(report["conflicts"]) == 1
    assert "(1)" in cli.run("audit", "cleanup").stdout
    assert cli.json("audit", "cleanup", "--apply")["removed"] == [str(imported.folder / "freeze.md")]
    assert len(served(imported)) == 3 and "frozen" not in cli.run("context").stdout
    assert cli.json("audit", "restore", "--list")["cleanups"][0]["count"] == 1
    assert cli.json("audit", "restore")["restored"] == [str(imported.folder / "freeze.md")]
    assert served(imported) == before and imported.verdicts()["freeze.md"][0] == "delete"


def test_what_is_done_to_either_half_protects_both(imported):
    cli = imported.cli
    stored = next(row["id"] for row in imported.report()["memories"] if row["action"] == "delete")
    cli.run("audit", "cleanup", stored[:8])
    cli.run("memory", "pin", stored)
    assert cli.json("audit", "cleanup", "--apply")["removed"] == [] and imported.verdicts()["freeze.md"][0] == "review"
    cli.run("memory", "unpin", stored)
    cli.run("memory", "edit", stored, f"{FROZEN} Hotfixes always need two reviewers.")
    cli.run("audit", "cleanup")
    assert cli.json("audit", "cleanup", "--apply")["removed"] == [str(imported.folder / "freeze.md")]
    assert len(served(imported)) == 4


def test_of_two_copies_the_imported_one_stays(shop):
    shop.note("first.md", "Deploys use blue-green.")
    shop.cli.run("memory", "import", shop.folder)
    shop.note("second.md", "Deploys use blue-green.", days_ago=1)
    assert [shop.verdicts()[name][0] for name in ("first.md", "second.md")] == ["keep", "delete"]


def test_an_import_does_not_hide_that_the_code_changed_before_it(shop):
    shop.commit({"tax.py": "def add_tax(price):\n    return price * 1.2\n"}, days_ago=60)
    shop.note("tax.md", "`add_tax` in tax.py adds 20 percent.")
    shop.commit({"tax.py": "def add_tax(price):\n    return price * 1.1\n"}, days_ago=5)
    shop.cli.run("index")
    shop.cli.run("memory", "import", shop.folder)
    assert shop.verdicts() == {"tax.md": ("review", "code_changed")}


def test_a_global_memory_conflicts_with_a_projects_and_is_never_its_copy(shop):
    for text in ("Always squash commits", "Sign release tags"):
        shop.cli.run("memory", "save", text, "--global")
    assert shop.cli.json("memory", "save", "Never squash commits")["conflicts"]
    shop.cli.run("memory", "save", "Sign release tags")
    for scope in ((), ("--all",), ("-p", "my_shop.v2")):
        report = shop.report(*scope)
        assert [(pair["older"]["text"], pair["project"]) for pair in report["conflicts"]] == [
            ("Always squash commits", "my_shop.v2")
        ]
        assert not (report["duplicates"] or report["counts"]["delete"])


def test_statements_are_read_with_their_subjects_in_brief_notes_and_inside_long_ones(shop):
    filler = "\n\n".join(f"{place} has its own runbook." for place in ("Billing", "Search", "Shipping", "Support"))
    for kind, pairs in (("same", ABOUT_ONE_THING), ("apart", ABOUT_TWO_THINGS)):
        for number, pair in enumerate(pairs):
            for side, text in enumerate(pair):
                shop.note(f"{kind}-{number}-{side}.md", f"{filler}\n\n{text}" if number % 2 else text)
    for embedder in ("none", "local"):
        conflicts = shop.report(PGRECALL_EMBEDDER=embedder)["conflicts"]
        found = {frozenset(Path(pair[side]["path"]).stem for side in ("older", "newer")) for pair in conflicts}
        assert found == {frozenset((f"same-{n}-0", f"same-{n}-1")) for n in range(len(ABOUT_ONE_THING))}
