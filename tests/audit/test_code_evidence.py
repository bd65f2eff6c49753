import pytest

from tests.support.repositories import git, write

BILLING = '''\
def refund_payment(order):
    """Gives it back."""
    return order.total * 0.9


def charge_card(order):
    return gateway.charge(order, "EUR")


def legacy_tax(order):
    return order.total * 0.2


def post_entry(entry):
    return [entry]


def round_cents(amount):
    return round(amount, 2)
'''
LATER = '''\
def refund_payment(order):
    return order.total * 0.8


def charge_card( order ):
    """Now with a docstring."""
    # and a comment
    return gateway.charge(
        order,
        'EUR',
    )


def book_entry(entry):
    return [entry]
'''
CART = "export class Cart {\n  addItem(item) {\n    this.items.push(item)\n  }\n}\n"
ON_SENT = "def on_sent():\n    pass\n"
MAIL = "def send_receipt(order):\n    return mail(order.email, 'Thanks for your order')\n"


@pytest.fixture
def changed(shop):
    files = {"shop/billing.py": BILLING, "shop/mail.py": MAIL, "web/cart.js": CART, "tools/seed.sh": "echo seed\n"}
    files["shop/hooks.py"] = ON_SENT.replace("sent", "paid") + ON_SENT
    shop.commit(files | {"shop/fax.py": "def send_fax():\n    pass\n"}, days_ago=90)
    shop.commit({"shop/fax.py": None}, days_ago=60)
    moved = {"shop/mail.py": None, "shop/notify/mail.py": MAIL, "shop/money.py": BILLING[BILLING.index("def round") :]}
    edits = {"web/cart.js": CART.replace("push", "unshift"), "CHANGES.md": "legacy_tax is gone\n"}
    edits["shop/hooks.py"] = ON_SENT
    shop.commit({"shop/billing.py": LATER, "tools/seed.sh": None} | moved | edits, days_ago=10)
    return shop


NOTES = {
    "`legacy_tax` in shop/billing.py adds a fifth.": ("delete", "subject_gone", "code_removed"),
    "`on_paid` is a stub.": ("delete", "subject_gone", "code_removed"),
    "Run tools/seed.sh to fill the database.": ("delete", "subject_gone", "code_removed"),
    "`refund_payment` keeps a tenth.": ("review", "code_changed"),
    "`Cart.addItem` appends at the end.": ("review", "code_changed"),
    "`post_entry` wraps its argument.": ("review", "code_moved"),
    "Receipts come from shop/mail.py.": ("review", "code_moved"),
    "`round_cents` in shop/billing.py keeps two places.": ("review", "code_moved"),
    "Call `legacy_tax` before `charge_card`.": ("review", "code_removed"),
    "Faxes go out through `send_fax`.": ("review", "code_removed"),
    "`charge_card` bills in euros.": ("keep", "code_intact"),
    "shop/fax.py was removed, since nobody used it.": ("keep",),
    "`requests.Session` and conf/site_local.py belong to the host.": ("keep",),
}


@pytest.mark.parametrize("is_indexed", [True, False])
def test_history_tells_what_became_of_the_code_that_a_file_names(changed, is_indexed):
    for number, text in enumerate(NOTES):
        changed.note(f"{number}.md", text)
    changed.note("lesson.md", "Check totals twice, as `legacy_tax` taught us.", "feedback")
    changed.note("fresh.md", "The fee in `refund_payment` surprises customers.", days_ago=2)
    if is_indexed:
        changed.cli.run("index")
    verdicts = changed.verdicts()
    assert {text: verdicts[f"{number}.md"] for number, text in enumerate(NOTES)} == NOTES
    assert (verdicts["lesson.md"], verdicts["fresh.md"]) == (("review", "code_removed"), ("keep", "code_intact"))


def test_reasons_name_the_commit_and_the_new_place(changed):
    changed.note("a.md", "`legacy_tax` adds a fifth, and `post_entry` mails shop/mail.py.")
    reasons = " ".join(changed.report()["memories"][0]["reasons"])
    assert f"legacy_tax is gone: removed in {git(changed.root, 'rev-parse', 'HEAD')[:10]}" in reasons
    assert "now shop/billing.py:book_entry" in reasons and "now shop/notify/mail.py" in reasons


def test_an_edit_in_the_same_sitting_counts_only_if_it_takes_out_what_the_memory_says(shop):
    shop.commit({"a.py": "def load_rows():\n    return read(limit=50)\n"}, days_ago=40)
    shop.note("old.md", "`load_rows` stops at 50.", days_ago=30.01)
    shop.note("new.md", "Big tables make `load_rows` slow.", days_ago=30.01)
    shop.commit({"a.py": "def load_rows():\n    return read()\n"}, days_ago=30)
    assert shop.verdicts() == {"old.md": ("review", "code_changed"), "new.md": ("keep", "code_intact")}


def test_an_uncommitted_removal_is_no_ground_for_deletion_and_runs_no_program_of_the_repository(shop):
    shop.commit({"a.py": BILLING, ".gitattributes": "*.py diff=spy filter=spy\n"}, days_ago=40)
    for key in ("diff.spy.textconv", "diff.spy.command", "diff.external", "filter.spy.clean"):
        git(shop.root, "config", key, f"touch '{shop.home}/ran'; cat")
    write(shop.root, {"a.py": LATER})
    shop.note("a.md", "`legacy_tax` adds a fifth.")
    assert shop.verdicts() == {"a.md": ("review", "code_gone")}
    assert not (shop.home / "ran").exists()


def test_stored_memories_are_checked_by_their_citations(shop):
    shop.commit({"shop/billing.py": BILLING}, days_ago=5)
    cited = {name: f"shop/billing.py:{name}" for name in ("refund_payment", "charge_card", "legacy_tax")}
    texts = dict(zip(cited, ("A tenth is kept back.", "Cards are billed in euros.", "Tax is a fifth."), strict=True))
    ids = [shop.cli.json("memory", "save", texts[name], "--cite", cited[name])["id"] for name in cited]
    shop.cli.sql("UPDATE pgrecall.memories SET affirmed_at = now() - interval '3 days'")
    shop.commit({"shop/billing.py": LATER}, days_ago=1)
    verdicts = shop.verdicts()
    expected = [("review", "code_changed"), ("keep", "code_intact"), ("delete", "subject_gone", "code_removed")]
    assert [verdicts[memory_id] for memory_id in ids] == expected


def test_a_history_with_a_missing_file_is_read_without_it(changed):
    blob = git(changed.root, "rev-parse", "HEAD~2:shop/fax.py")
    (changed.root / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    changed.note("a.md", "`legacy_tax` adds a fifth.")
    report = changed.report()
    assert report["counts"]["delete"] == 1 and "lacks old versions of shop/fax.py" in report["notes"][0]


def test_a_removal_proves_nothing_until_its_branch_is_merged(shop):
    shop.commit({"shop/mail.py": MAIL, "shop/fax.py": "def send_fax():\n    pass\n"}, days_ago=90)
    git(shop.root, "branch", "-M", "main")
    shop.note("fax.md", "`send_fax` in shop/fax.py retries three times.")
    git(shop.root, "switch", "-c", "try-without-fax")
    shop.commit({"shop/fax.py": None}, days_ago=2)
    assert shop.verdicts()["fax.md"][:2] == ("review", "code_removed")
    git(shop.root, "branch", "-f", "main")
    assert shop.verdicts()["fax.md"][:2] == ("delete", "subject_gone")


def actions_for(shop, texts):
    for number, text in enumerate(texts):
        shop.note(f"{number}.md", text)
    verdicts = shop.verdicts()
    return {text: verdicts[f"{number}.md"][0] for number, text in enumerate(texts)}


def test_only_what_the_project_defined_is_reported_as_removed(shop):
    sync = (
        "import httpx\n\n\nclass RetryLater(Exception):\n    pass\n\n\nclass PoolTimeout(Exception):\n    pass\n\n\n"
        "def pull():\n    print('mirror is incremental')  # see dry_run\n"
        "    try:\n        fetch(max_retries=3)\n    except httpx.ReadTimeout:\n        pass\n"
    )
    shop.commit({"sync.py": sync}, days_ago=90)
    shop.commit({"sync.py": "def pull():\n    fetch()\n"}, days_ago=10)
    notes = {
        "The mirror is incremental(it copies only new files).": "keep",
        "A slow mirror raises `httpx.ReadTimeout`.": "keep",
        "A full pool raises `httpx.PoolTimeout`.": "keep",
        "Pass `max_retries` and `dry_run` to the client.": "keep",
        "Raise `RetryLater` to back off.": "delete",
    }
    assert actions_for(shop, notes) == notes


def test_a_method_of_a_librarys_class_is_not_the_projects_to_remove(shop):
    base = "class Base:\n    def get_queryset(self):\n        pass\n"
    shop.commit({"base.py": base, "views.py": "class OrderView(Base):\n    pass\n"}, days_ago=90)
    shop.commit({"base.py": "class Base:\n    pass\n"}, days_ago=10)
    shop.note("library.md", "Django calls `ListView.get_queryset` lazily.")
    shop.note("inherited.md", "`OrderView.get_queryset` hides drafts.")
    assert shop.verdicts() == {"library.md": ("keep",), "inherited.md": ("delete", "subject_gone", "code_removed")}


def test_only_the_clause_around_a_missing_path_can_excuse_it(shop):
    shop.commit({"lib/net.ts": "export const port = 1\n"}, days_ago=90)
    notes = {
        "The repository layer is in `lib/orders.ts`.": "review",
        "Coupons are validated in `lib/coupons.ts`, not in the browser.": "review",
        "New orders are priced by `lib/pricing.ts`.": "review",
        "`lib/audit.ts` writes the trail.": "review",
        "Settings are read from `config/settings.yaml`.": "review",
        "折扣在lib/discount.ts里计算，不在前端。": "review",
        "Add a new `lib/routes.ts` for each feature.": "keep",
        "The build writes the table to `lib/table.ts`.": "keep",
        "`lib/client.ts` is generated at install time.": "keep",
        "Each step is a file `lib/NNN.ts`.": "keep",
        "`lib/common.ts` is off limits.": "keep",
        "Lege keine `lib/hilfe.ts` an.": "keep",
        "The parser is in the tooling repo, `lib/parse.ts`.": "keep",
    }
    assert actions_for(shop, notes) == notes


def test_a_long_notes_findings_are_said_once_and_only_of_what_it_means(shop):
    code = "def add_tax():\n    return 1\n\n\ndef add_fee():\n    return 1\n\n\ndef api():\n    return 1\n"
    shop.commit({"tax.py": code, "web/forms/contact.html": "<form>\n"}, days_ago=90)
    shop.commit({"tax.py": code.replace("1", "2"), "web/forms/contact.html": None}, days_ago=10)
    form = "The form is web/forms/contact.html. Edit forms/contact.html with care."
    shop.note("long.md", f"Call `add_tax` first. Then call `add_fee`. Restart the `api` container. {form}")
    assert shop.verdicts()["long.md"] == ("review", "code_removed", "code_changed", "code_changed")
    assert "The code of add_tax, add_fee has changed since this was written." in shop.cli.run("audit", "report").stdout


def test_a_path_that_no_commit_held_is_reviewed_and_a_shallow_history_is_named(shop, new_shop, tmp_path):
    files = {"src/tax.py": BILLING, "docs/index.md": "# Shop\n", ".gitignore": "src/local_*.py\nbuild/\n"}
    shop.commit(files, days_ago=90)
    shop.commit({"src/tax.py": LATER}, days_ago=10)
    missing = ["Discounts are computed in `src/discounts.py`.", "The rollback steps are in docs/rollback.md."]
    sound = [
        *(
            "Keys are read from `src/local_keys.py`.",
            "The bundle is `build/app.js`.",
            "Vendors sit in `../ops/list.py`.",
        ),
        *("Hosts are in /etc/shop/hosts.py.", "Don't create `src/utils.py`.", "See example.com/src/api.py for prices."),
    ]
    for number, text in enumerate(missing + sound):
        shop.note(f"{number}.md", text)
    report, verdicts = shop.report(), shop.verdicts()
    assert [verdicts[f"{n}.md"] for n in range(8)] == [("review", "code_missing")] * 2 + [("keep",)] * 6
    assert report["complete"]

    git(tmp_path, "clone", "-q", "--depth=1", shop.root.as_uri(), "shallow")
    shallow = new_shop("shallow")
    shallow.note("tax.md", "`legacy_tax` adds a fifth.")
    text = shallow.cli.run("audit", "report", "--verbose").stdout
    assert "history is shallow" in text and "Nothing speaks against" not in text and not shallow.report()["complete"]


def test_a_second_report_reuses_the_first_until_a_memory_or_the_code_changes(shop, monkeypatch):
    shop.commit({"a.py": BILLING}, days_ago=40)
    shop.note("tax.md", "`legacy_tax` adds a fifth.")
    shop.note("old.md", "The API listens on port 8080.")
    shop.note("new.md", "The API listens on port 9090.", days_ago=3)
    first = shop.report()
    with monkeypatch.context() as patch:
        patch.delattr("pgrecall.audit.records.claims_in")
        assert shop.report() == first and len(first["conflicts"]) == 1
    shop.note("new.md", "The logo is blue.", days_ago=3)
    assert shop.report()["conflicts"] == []
    write(shop.root, {"a.py": LATER})
    assert shop.verdicts()["tax.md"] == ("review", "code_gone")
