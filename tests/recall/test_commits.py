"""Commits are read as the history changes, and `why` finds the right ones."""

from pgrecall.indexer.repo.commits import read_commits
from tests.recall.conftest import BILLING
from tests.support.agent import eventually
from tests.support.databases import member, readable_by
from tests.support.history import agent, call, stored_text, user
from tests.support.repositories import git

SECRET = "Madeup-pw-42"


def test_why_gives_what_changed_that_definition_and_no_other(shop):
    def change(old, new, message, day):
        return shop.commit(message, {"billing.py": (shop.folder / "billing.py").read_text().replace(old, new)}, day)

    start = git(shop.folder, "rev-parse", "HEAD")[:10]
    invoice = change(
        "100",
        "119",
        "Add VAT\n\nInvoices must show gross amounts.\n\nSigned-off-by: A <a@b.c>\nco-authored-by: B",
        "2026-02-01",
    )
    quote = change("90", "80", "Discount quotes", "2026-02-02")
    fee = change("LATE_FEE = 5", "LATE_FEE = 7", "Raise the fee", "2026-02-03")
    added = change("def round_refund", "def audit():\n    pass\n\n\ndef round_refund", "Add audit", "2026-02-04")
    git(shop.folder, "mv", "billing.py", "money.py")
    moved = shop.commit("Rename the module", {}, "2026-02-05")

    latest, _ = found = shop.evidence("why", "Invoice.total")
    assert [piece["id"] for piece in found] == [invoice, start]
    assert latest["text"] == "Add VAT. Invoices must show gross amounts." and latest["when"].startswith("2026-02-01")
    assert shop.ids("why", "money.py:14") == shop.ids("why", "money.py:Quote.total") == [quote, start]
    assert (shop.ids("why", "LATE_FEE"), shop.ids("why", "audit")) == ([fee, start], [added])
    assert shop.ids("why", "money.py") == shop.ids("why", "money.py:2") == [moved, added, fee, quote, invoice, start]
    assert "Closest: money.py" in shop.cli.error("why", "mony.py")
    assert "Closest: round_refund" in shop.cli.error("why", "round_refunds_")


def test_a_commit_that_sweeps_through_many_definitions_explains_only_those_that_it_adds_or_names(shop):
    def modules(hint):
        return {f"m{m}.py": "".join(f"def step_{m}_{n}(x{hint}):\n    pass\n" for n in range(6)) for m in range(5)}

    added = shop.commit("Add the steps", modules(""))
    hinted = shop.commit("Annotate everything\n\nOnly step_0_0 was hard.", modules(": int"), "2026-02-02")
    assert shop.ids("why", "step_1_1") == shop.ids("why", "m1.py") == [added]
    assert shop.ids("why", "step_0_0") == [hinted, added] and shop.ids("recall", "Fix `step_1_1`") == []


def test_why_joins_memories_and_conversations(shop):
    memory = shop.cli.json("memory", "save", "Totals are in cents", "--cite", "billing.py:Invoice.total")["id"]
    shop.cli.run("memory", "save", "Banks round to even", "--cite", "billing.py:round_refund")
    shop.chat("named", user("Why is Invoice.total so slow?"), agent("It must query the ledger, because of audits."))
    shop.chat("other", user("What is the total of the tests?"), agent("Forty, and they all pass."))
    edit = call("Edit", file_path=str(shop.folder / "billing.py"), old_string="def send(self):", new_string="")
    shop.chat("edited", user("Customers must never get paper letters."), edit, agent("Done."), day="2026-03-02")
    about_total = [(piece["source"], piece["id"]) for piece in shop.evidence("why", "Invoice.total")]
    assert about_total[:2] == [("memory", memory), ("session", "named")] and len(about_total) == 3
    assert "never get paper letters" in shop.cli.run("why", "Invoice.send").stdout
    assert "edited" in shop.ids("why", "billing.py")


def test_definitions_are_named_in_other_languages_and_with_a_repositorys_own_diff_rules(shop):
    files = {
        "a.ts": "export class Cart {\n  add(item) {\n    if (item) {\n      OLD;\n    }\n  }\n  drop() {}\n}\n",
        "b.go": "package b\n\nfunc (s *Store) Put(\n\tkey string,\n) error {\n\treturn OLD\n}\n\nfunc Get() {}\n",
        "C.cs": "class Till\n{\n    public int Open()\n    {\n        return OLD;\n    }\n}\n",
        "d é.py": "class A:\r\n    def f(\r\n        self,\r\n    ):\r\n\r\n# note\r\n        return OLD\r\n",
        "notes.md": "# OLD\n",
    }
    marker = shop.folder / "ran"
    shop.commit("Add", files | {".gitattributes": "*.py diff=python\n*.ts diff=own\n"})
    shop.commit("Change", {name: text.replace("OLD", "NEW") for name, text in files.items()})
    for key in ("diff.own.textconv", "diff.own.command", "diff.external"):
        git(shop.folder, "config", key, f"touch {marker}")
    (commit,) = read_commits(shop.folder, [git(shop.folder, "rev-parse", "HEAD")], "", frozenset())
    innermost = {name for name in commit.definitions if "." in name.partition(":")[2]}
    assert innermost == {"a.ts:Cart.add", "b.go:Store.Put", "C.cs:Till.Open", "d é.py:A.f"}
    assert sorted(commit.paths) == sorted(files) and not marker.exists()


def test_a_rewritten_commit_goes_and_a_secret_is_never_stored(shop):
    shop.commit(f"Charge more\n\nStaging login is admin, password: {SECRET}", {"billing.py": BILLING + "X = 1\n"})
    assert "Charge more" in shop.cli.run("why", "X").stdout and SECRET not in stored_text(shop.cli)
    git(shop.folder, "commit", "--amend", "-m", "Charge less")
    assert [piece["text"] for piece in shop.evidence("why", "X")] == ["Charge less"]
    assert "Charge more" not in stored_text(shop.cli)

    shop.cli.sql("UPDATE pgrecall.commits SET message = %s WHERE message = 'Charge less'", f"password: {SECRET}")
    shop.cli.run("db", "redact", "--apply")
    assert SECRET not in stored_text(shop.cli) and shop.cli.count("commits") == 2
    shop.cli.run("memory", "save", "This keeps the project")
    shop.cli.run("remove", "shop")
    assert shop.cli.count("commits") == 0


def test_a_shallow_clone_blames_nothing_on_its_last_commit_until_it_is_deepened(shop, tmp_path):
    wanted = shop.commit("Add VAT", {"billing.py": BILLING.replace("100", "119")})
    shop.commit("Write a guide", {"guide.md": "# Guide\n"})
    git(tmp_path, "clone", "--depth=1", f"file://{shop.folder}", "shallow")
    clone = shop.cli.at(tmp_path / "shallow")
    found = clone.json("why", "Invoice.total")
    assert found["evidence"] == [] and "shallow" in found["notes"][0]
    git(clone.cwd, "fetch", "--unshallow")
    assert clone.json("why", "Invoice.total")["evidence"][0]["id"] == wanted
    assert [piece["text"] for piece in clone.json("why", "guide.md")["evidence"]] == ["Write a guide"]


def test_older_commits_follow_in_the_background_up_to_a_limit(shop, monkeypatch):
    for number in range(4):
        shop.commit(f"Step {number}", {"steps.py": f"STEP = {number}\n"})
    alone = shop.cli.using(PGRECALL_WATCH="false")
    monkeypatch.setattr("pgrecall.indexer.service.updating.FEW_COMMITS", 2)
    assert "3 of them still to be read" in alone.json("why", "steps.py")["notes"][0]
    eventually(lambda: "history of 5 commits" in alone.json("status")["code"])
    monkeypatch.setattr("pgrecall.indexer.repo.commits.MOST_COMMITS", 3)
    shop.commit("Step 4", {"steps.py": "STEP = 4\n"})
    assert len(alone.json("why", "steps.py")["evidence"]) == alone.count("commits") == 3


def test_a_members_commits_and_conversations_reach_nobody_else(shop, tmp_path):
    git(shop.folder, "remote", "add", "origin", "https://example.invalid/team/shop.git")
    git(tmp_path, "clone", shop.folder, "bobs")
    git(tmp_path / "bobs", "remote", "set-url", "origin", "https://example.invalid/team/shop.git")
    git(shop.folder, "switch", "--create", "unpushed")
    shop.commit("Drop the walrus tariff\n\nThe walrus tariff must end, because the zoo treaty has lapsed.", {})
    shop.chat("hers", user("Never mention the walrus tariff to the zoo."), agent("Understood, I will keep it quiet."))
    alice = member(shop.cli, "alice").at(shop.folder)
    bob = member(shop.cli, "bob").at(tmp_path / "bobs").using(CLAUDE_CONFIG_DIR=tmp_path / "none")
    for person in (alice, bob):
        person.run("index")
    asked = ("recall", "What became of the walrus tariff for the zoo?")
    assert {piece["source"] for piece in alice.json(*asked)["evidence"]} == {"commit", "session"}
    assert bob.json(*asked)["evidence"] == [] and "walrus" not in str(readable_by(bob))
