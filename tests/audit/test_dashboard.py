"""In a real Chromium."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pgrecall.audit.dashboard import demo_report, write_dashboard
from pgrecall.audit.records import AuditFinding, AuditItem, Pair, Report
from pgrecall.audit.scoring import Scale, conclude
from pgrecall.audit.wording import wording_in
from pgrecall.config import Settings
from pgrecall.memory.records import utc_now
from tests.support.agent import eventually
from tests.support.in_process import InProcess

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
            page.on(event, lambda what: events.append(what) if getattr(what, "url", "") != page.url else None)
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
    page.get_by_role("button", name="Delete").press("Enter")
    expect(rows).to_have_count(report.counts["delete"])
    page.keyboard.press("/")
    page.keyboard.type("TAX rounds")
    expect(rows).to_have_count(1)
    for _ in range(5):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(rows.locator(".dimension")).to_have_text(["Importance2", "Recency1", "Credibility3", "Accuracy1"])
    expect(rows.locator(".evidence")).to_contain_text("removed in 4f9c2e71ab")
    page.get_by_label("Project").select_option("site")
    expect(page.get_by_text("No memory matches.")).to_be_visible()
    older, newer = (side.bounding_box() for side in page.locator(".conflict").first.locator(".side").all())
    assert older["y"] == newer["y"] and older["x"] < newer["x"]
    page.get_by_role("button", name="no_mocks.md").click()
    expect(rows.locator(".evidence")).to_contain_text("The user said it")


def test_it_is_dark_on_request_and_fits_a_phone_in_chinese(show):
    page = show(demo("zh"), "zh", color_scheme="dark", viewport={"width": 340, "height": 700})
    page.locator(".memory summary").first.click()
    expect(page.locator(".body")).to_contain_text("重要性")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    page.locator("#theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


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
    expect(page.locator("pre")).to_have_text(odd.text)
    assert page.title() == "Memory audit" and page.locator("img, i, code b").count() == 0
    expect(page.locator(".memory")).to_have_count(100)
    page.locator("#more-memories").click()
    expect(page.locator(".memory")).to_have_count(200)
    page.get_by_role("searchbox").fill("number 4999")
    expect(page.get_by_role("status")).to_have_text("1 of 5,001")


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
