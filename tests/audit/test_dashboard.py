"""In a real Chromium."""

import os
import re
import shlex
import shutil
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pgrecall.audit.dashboard import demo_report, write_dashboard
from pgrecall.audit.records import AuditFinding, AuditItem, IndexUse, Pair, Report
from pgrecall.audit.scoring import Scale, conclude
from pgrecall.audit.wording import wording_in
from pgrecall.config import Settings
from pgrecall.memory.records import utc_now
from tests.support.agent import eventually
from tests.support.in_process import InProcess
from tests.support.repositories import write

MARKUP = "</script><!--<script><img src=x.png onerror=document.title='ran'> `<b>bold</b>` {{ 7*7 }} {days} &amp;"
SETTINGS = Settings(None, None)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        assert os.environ.get("CI") != "true", "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and afterwards checks that the page complained of nothing and fetched nothing."""
    events, pages = [], []

    def opened(report, language="en", **options):
        pages.append(page := browser.new_page(**options))
        page.goto(write_dashboard(report, wording_in(language), SETTINGS, tmp_path / "page.html").as_uri())
        for event in ("console", "pageerror", "request"):
            page.on(
                event,
                lambda what: (
                    events.append(what) if not getattr(what, "url", "").endswith(("page.html", "blank")) else None
                ),
            )
        page.reload()
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == []


def demo(language="en"):
    return demo_report(SETTINGS, wording_in(language), utc_now())


def test_the_list_is_searched_filtered_and_opened_by_keyboard(show):
    page, report = show(demo()), demo()
    rows = page.locator(".memory")
    expect(page.get_by_role("img", name=f"Health: {report.health} out of 100")).to_be_visible()
    expect(page.get_by_role("note")).to_contain_text("Example data")
    expect(page.locator(".duplicate")).to_contain_text("use_pnpm.md")
    page.locator(".count.delete").press("Enter")
    expect(rows).to_have_count(report.counts["delete"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(rows.first.locator(".dimension")).to_have_text(
        ["Importance2/5", "Recency1/5", "Credibility3/5", "Accuracy1/5"]
    )
    expect(rows.first).to_contain_text(f"removed in 4f9c2e71ab on {report.at.astimezone() - timedelta(33):%Y-%m-%d}")
    page.keyboard.press("/")
    page.keyboard.type("TAX rounds")
    expect(rows).to_have_count(1)
    page.get_by_label("Project", exact=True).select_option("example-site")
    expect(page.get_by_text("No memory matches.")).to_be_visible()


def test_cards_and_conflicts_follow_the_filters_which_outlast_leaving_the_page(show):
    page = show(demo(), viewport={"width": 1000, "height": 500})
    page.get_by_label("Project", exact=True).select_option("example-site")
    expect(page.locator(".count b")).to_have_text(["3", "2", "0"])
    expect(page.locator("#conflicts-section")).to_be_hidden()
    page.locator(".count.review").click()
    expect(page.locator(".memory").first).to_be_in_viewport()
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(".memory")).to_have_count(2)
    expect(page.get_by_label("Project", exact=True)).to_have_value("example-site")
    page.get_by_role("button", name="Clear filters").click()
    expect(page.locator(".memory")).to_have_count(len(demo().verdicts))
    expect(page.locator(".conflict")).to_have_count(2)


def test_it_keeps_its_theme_and_fits_a_phone_in_chinese(show):
    page = show(demo("zh"), "zh", color_scheme="dark", viewport={"width": 340, "height": 700})
    page.locator(".memory summary").first.click()
    expect(page.locator(".body")).to_contain_text("重要性")
    expect(page.locator(".facts").first).to_contain_text("参考")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert min(each.bounding_box()["height"] for each in page.locator("button:visible, summary:visible").all()) >= 44
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_the_commands_on_the_page_lead_to_the_result_and_back(browser, shop, new_shop):
    def opened():
        page.goto(Path(outside.json("audit", "dashboard", "--no-open")["path"]).as_uri())

    def commands_in(part):
        expect(part.locator(".command").first).to_be_visible()
        return [shlex.split(text)[1:] for text in part.locator(".remedy").first.locator("code").all_text_contents()]

    page, outside = browser.new_page(), shop.cli.at(shop.home)
    opened()
    expect(page.locator(".empty")).to_contain_text(re.compile(r"\.claude/projects.*--demo", re.DOTALL))
    expect(page.locator("#health")).to_have_count(0)

    frozen = [
        each.note("a freeze.md", "Frozen until 2021-03-05.", days_ago=9_000) for each in (shop, new_shop("a blog"))
    ]
    write(shop.folder, {"long.md": f"---\nname: Heron\ntags: [ibis]\n---\n{'Words go on. ' * 2_300}Kestrel"})
    texts = ["Always mock the database", "Never mock the database", "Prices are cents"]
    ids = [shop.cli.json("memory", "save", text)["id"][:8] for text in texts]
    shop.cli.run("memory", "pin", ids[0])
    opened()
    for word in ("heron", "ibis", "kestrel"):
        page.get_by_role("searchbox").fill(word)
        expect(page.locator(".memory .facts")).to_have_text([re.compile("long.md")])
    page.get_by_role("searchbox").fill("fact")
    page.get_by_label("Order").select_option(label="Newest first")
    expect(page.locator(".gist")).to_have_text(texts[::-1])

    expect(page.locator(".advice")).to_have_text(f"Suggestion: keep {ids[0]}, because it is pinned.")
    for side, kept in zip(page.locator(".side").all(), texts, strict=False):
        keep, undo = commands_in(side)
        outside.run(*keep)
        assert [m["content"] for m in shop.cli.json("context")["memories"] if "mock" in m["content"]] == [kept]
        outside.run(*undo)

    page.get_by_role("searchbox").fill("freeze blog")
    page.locator(".memory summary").click()
    preview, apply, undo = commands_in(page.locator(".memory"))
    for command, remaining in ((preview, [True, True]), (apply, [True, False]), (undo, [True, True])):
        outside.run(*command)
        assert [path.exists() for path in frozen] == remaining
    page.close()


def test_memory_text_stays_text_and_a_long_list_is_drawn_a_page_at_a_time(show):
    now, scale = utc_now(), Scale.of(SETTINGS)
    odd = AuditItem("odd", MARKUP, f"{MARKUP}\n\nMore.", MARKUP, now, path=Path("m", "<i>.md"), folder=Path("m"))
    verdicts = [conclude(odd, [AuditFinding("momentary", {"quote": MARKUP})], scale)]
    verdicts += [
        conclude(AuditItem(f"{n:032x}", "shop", f"Fact number {n}.", "fact", now), [], scale) for n in range(5_000)
    ]
    page = show(
        Report(now, MARKUP, verdicts, [Pair("judged", odd, odd, MARKUP, MARKUP, reason=MARKUP)], notes=[MARKUP])
    )
    page.locator(".memory summary").first.click()
    expect(page.locator(".memory pre")).to_have_text(odd.text)
    assert page.title() == "Memory audit" and page.locator("img, i, code b").count() == 0
    expect(page.locator(".memory")).to_have_count(100)
    page.locator("#more-memories").click()
    expect(page.locator(".memory")).to_have_count(200)
    page.get_by_role("searchbox").fill("number 4999")
    expect(page.get_by_role("status")).to_have_text("1 of 5,001")


def test_a_finding_quotes_its_sentence_and_a_full_index_does_not_hide_the_summary(show):
    text = "Orders are queued. Each has an id. `add_tax` rounds up. Refunds are manual."
    item = AuditItem("a" * 32, "shop", text, "reference", utc_now())
    finding = AuditFinding("code_changed", {"name": "Cart.add_tax", "place": "cart.py"})
    index = IndexUse(Path("memory/MEMORY.md"), 190, 900, ())
    report = Report(utc_now(), "shop", [conclude(item, [finding], Scale.of(SETTINGS))], [], [], indexes=[index])
    page = show(report)
    expect(page.get_by_text("is nearly full")).to_be_hidden()
    page.get_by_text("MEMORY.md needs care").click()
    expect(page.get_by_text("is nearly full")).to_be_visible()
    page.locator(".memory summary").click()
    expect(page.locator(".evidence q")).to_have_text("add_tax rounds up.")


def test_the_command_opens_the_page_unless_told_not_to(tmp_path):
    stub, opened = tmp_path / "browser", tmp_path / "opened"
    stub.write_text(f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'a').write(sys.argv[1])\n")
    stub.chmod(0o755)
    cli = InProcess(tmp_path).using(BROWSER=stub, PGRECALL_HOME=tmp_path / "home")
    cli.run("audit", "dashboard", "--demo", "--no-open", "--output", "quiet.html")
    path = cli.json("audit", "dashboard", "--demo")["path"]
    assert eventually(lambda: opened.exists() and opened.read_text()) == Path(path).as_uri()
    assert "Can't write" in cli.error("audit", "dashboard", "--demo", "--output", "quiet.html/x.html")
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in cli.error("audit", "dashboard", "--demo", "--output", "pipe")
    cli.run("audit", "dashboard", "--demo", "--no-open", "--output", "quiet.html")
    (tmp_path / "index.html").write_text("<!doctype html>mine")
    assert "not an earlier dashboard" in cli.error("audit", "dashboard", "--demo", "--output", "index.html")
    assert (tmp_path / "quiet.html").exists() and (tmp_path / "index.html").read_text() == "<!doctype html>mine"
