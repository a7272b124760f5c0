"""The dashboard in real Chromium. With PBG_SCREENSHOTS set to a folder, each page is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from claude import DECISION, conversation
from support import ROOT, stand_in

PAGES = ["Overview", "Search", "Graph", "Timeline", "Injected", "By Claude", "Conflicts", "Health"]
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
LINKS = [
    ("Northwind", "Client", "sells through", "Storefront", "Project"),
    ("Storefront", "Project", "ships with", "ParcelHop", "Vendor"),
    ("Storefront", "Project", "takes payment by", "Adyen", "Vendor"),
    ("ParcelHop", "Vendor", "caused", "December label outage", "Incident"),
    ("Ana Silva", "Person", "resolved", "December label outage", "Incident"),
    ("Ana Silva", "Person", "maintains", "Storefront", "Project"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(box, browser):
    """Signed in. Any script error, policy violation or request to elsewhere fails the test."""
    with box.serving() as (url, _), browser.new_context(viewport={"width": 1180, "height": 720}) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.goto(box.json("dashboard", "--no-open", "--port", url.rpartition(":")[2])["url"])
        page.origin = url
        yield page
        assert problems == []


@pytest.fixture
def filled(box):
    box.env["PB_GRAPHITI_LLM"] = "rules"
    box.ok("ingest", "folder", ROOT / "docs")
    box.load(
        {"name": f"Order {n}", "episode_body": f"Order {n} was late.", "source_description": f"{scheme}{n}"}
        for scheme, count in [("mid:", 31), ("slack:support:", 58), ("https://github.com/acme/shop/issues/", 44)]
        for n in range(count)
    )
    for source, source_type, relation, target, target_type in LINKS:
        box.ok("link", source, relation, target, "--source-type", source_type, "--target-type", target_type)
    old = box.json("remember", "Releases go out on Mondays.", "--at", "2026-01-10")["id"]
    rule = box.json("remember", "Releases go out on Tuesdays.", "--at", "2026-06-01", "--supersedes", old)["id"]
    box.ok("remember", "--pin", "Never run a migration without a backup.")
    box.ok("remember", "--group-id", "fleet", "Commit messages say why.")
    box.env["CLAUDECODE"] = "1"
    box.ok("remember", "Releases go out on Fridays.", "--supersedes", rule)
    del box.env["CLAUDECODE"]
    box.ok("hook", "session-end", stdin=conversation(box, "tax"))
    box.ok("sync")
    box.hook("session-start", source="startup")
    box.ok("scheduled", "backup")


def visit(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    return page.get_by_role("main")


def change(page, button, text=None):
    page.get_by_role("button", name=button).click()
    dialog = page.get_by_role("dialog")
    if text:
        dialog.locator("textarea, input").fill(text)
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_have_count(0)


def test_each_empty_page_says_what_to_do(page):
    for title in PAGES:
        expect(visit(page, title).locator(".empty")).to_be_visible()
    assert "token" not in page.url


@pytest.mark.parametrize(("scheme", "width"), [("light", 1180), ("dark", 1180), ("light", 360)])
def test_each_page_shows_its_content_and_fits_the_window(filled, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 720})
    contents = [
        "last hour",
        "Releases",
        "ParcelHop",
        "2026-01-10 to 2026-06-01",
        "characters",
        DECISION,
        "Fridays",
        "wrote",
    ]
    for title, content in zip(PAGES, contents, strict=True):
        expect(visit(page, title)).to_contain_text(content)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("PBG_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{title}-{scheme}-{width}.png")


def test_the_overview_follows_new_writes(box, page):
    expect(page.get_by_text("Nothing is stored yet")).to_be_visible()
    box.ok("remember", "The courier loses parcels.")
    expect(page.get_by_role("link", name="The courier loses parcels.")).to_be_visible(timeout=30_000)


def test_a_memory_is_found_by_keyboard_as_of_a_date(filled, page):
    visit(page, "Overview")
    page.keyboard.press("/")
    expect(page.get_by_label("Words")).to_be_focused()
    page.get_by_label("As of").fill("2026-03-01")
    page.keyboard.press("Escape")
    page.get_by_label("Words").press_sequentially("releases\n")
    expect(page.get_by_role("article")).to_have_count(1)
    page.get_by_role("button", name="Show").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Releases go out on Mondays.superseded")
    expect(page.get_by_role("main")).to_contain_text("Releases go out on Tuesdays.")


def test_a_memory_is_corrected_moved_pinned_and_forgotten(box, page):
    page.goto(f"{page.origin}/#/memory?id={box.json('remember', 'Releases go out on Mondays.')['id']}")
    change(page, "Correct", "Releases go out on Tuesdays.")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Tuesdays")
    for button, text, group in [("Move", "fleet", "fleet"), ("Pin", None, "initial_ingest")]:
        change(page, button, text)
        expect(page.get_by_role("main")).to_contain_text(group)
        assert [(one["text"], one["group_id"]) for one in box.recall("Tuesdays")] == [
            ("Releases go out on Tuesdays.", group)
        ]
    change(page, "Forget")
    assert box.recall("Tuesdays") == []


def test_a_conflict_is_settled(box, filled, page):
    visit(page, "Conflicts").get_by_role("button", name="This one holds").first.click()
    page.get_by_role("dialog").get_by_role("button", name="This one holds").click()
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    assert [one["text"] for one in box.recall("--mode", "keyword", '"releases go out"', "--channel", "manual")] == [
        "Releases go out on Tuesdays."
    ]


def test_the_graph_grows_node_by_node(filled, page):
    page.goto(f"{page.origin}/#/graph?id=Northwind")
    entities = page.locator(".chips button")
    expect(entities).to_have_text(["Northwind", "Storefront"])
    entities.last.click()
    expect(entities).to_have_count(5)
    expect(page.locator("canvas").first).to_be_visible()


def test_stored_text_stays_text_and_only_safe_links_are_links(box, page):
    sources = ["javascript:document.title=1", "data:text/html,x", "https://example.com/ticket"]
    box.load({"name": MARKUP, "episode_body": MARKUP, "source_description": source} for source in sources)
    main = visit(page, "Search")
    expect(main.get_by_role("article")).to_have_count(3)
    assert main.locator("img, script").count() == 0
    assert [link.get_attribute("href") for link in main.locator("a:not([href^='#'])").all()] == sources[2:]
    main.get_by_role("link", name=MARKUP).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert page.title() == "Memory · pbg"


def test_it_needs_the_token_and_another_origin_changes_nothing(box, browser):
    note = box.json("remember", "The courier loses parcels.")["id"]
    other = stand_in(lambda request: (200, {"content-type": "text/html"}, "<p>Another site"))
    with box.serving() as (url, token), other as site, browser.new_page() as page:
        page.goto(url)
        expect(page.get_by_text("This page needs the token")).to_be_visible()
        page.get_by_label("Token").press_sequentially("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("refused")
        page.get_by_label("Token").press_sequentially(f"{token}\n")
        expect(page.get_by_text("The courier loses parcels.")).to_be_visible()
        page.goto(site.url)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = {"method": "POST", "headers": headers, "body": f'{{"id": "{note}"}}'}
        sent = "([url, request]) => fetch(url, request).then(() => true, () => false)"
        assert not page.evaluate(sent, [f"{url}/api/forget", request])
    assert len(box.episodes()) == 1


def test_a_question_names_its_memory_and_does_not_outlive_its_page(box, page):
    old = box.json("remember", "Releases go out on Mondays.")["id"]
    new = box.json("update", old, "Releases go out on Tuesdays.")["id"]
    page.goto(f"{page.origin}/#/memory?id={old}")
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Correct", "Move", "Forget"])
    page.goto(f"{page.origin}/#/memory?id={new}")
    expect(page.get_by_role("button", name="Pin")).to_be_visible()
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("Tuesdays")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_long_list_grows_and_back_returns_to_its_place(filled, page):
    page.goto(f"{page.origin}/#/search?channel=slack")
    page.get_by_role("link", name="Show more").click()
    expect(page.get_by_role("article")).to_have_count(58)
    expect(page.get_by_role("link", name="Show more")).to_have_count(0)
    expect(page.get_by_role("article").nth(49)).to_be_in_viewport()
    page.get_by_role("article").last.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Order")
    page.go_back()
    expect(page.get_by_role("article").nth(57)).to_be_in_viewport()


@pytest.mark.parametrize("name", ["graph", "timeline"])
def test_a_mistyped_entity_can_be_typed_again(page, name):
    page.goto(f"{page.origin}/#/{name}?id=Nrthwind")
    expect(page.get_by_text("no entity called")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("Nrthwind")


def test_a_new_tab_is_signed_in_and_a_name_cannot_reverse_its_label(box, page):
    box.load([{"name": "evil \u202egnp.exe", "episode_body": "Open it.", "source_description": "slack:support:1"}])
    visit(page, "Health")
    tab = page.context.new_page()
    tab.goto(f"{page.origin}/#/search")
    expect(tab.get_by_role("article").get_by_role("heading")).to_have_text("evil gnp.exeexternal")
