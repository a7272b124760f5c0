"""The dashboard in real Chromium. With PBG_SCREENSHOTS set to a folder, each page is saved there."""

import json
import os
import re
import shutil
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import graphiti
import inputs
from box import json_lines
from claude import DECISION, conversation
from support import ROOT, stand_in

PAGES = {
    "Overview": "last hour",
    "Search": "Releases",
    "Conversations": "claude --resume tax",
    "Injected": "Because it is pinned",
    "Review": "never said",
    "By Claude": DECISION,
    "Graph": "ParcelHop",
    "Timeline": "2026-01-10 to 2026-06-01",
    "Conflicts": "Fridays",
    "Health": "wrote",
}
# An open page looks for changes every few seconds, and the machine may be busy.
expect.set_options(timeout=30_000)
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
    window = {"viewport": {"width": 1180, "height": 720}, "timezone_id": "America/Los_Angeles"}
    with box.serving() as (url, _), browser.new_context(**window) as context:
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


def change(page, button, text=None, quoting=""):
    page.get_by_role("button", name=button, exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(quoting)
    if text:
        dialog.locator("textarea, input").fill(text)
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_have_count(0)


def talk(box, session, turns, began=None, branch="main"):
    """Stores a conversation in which the user and Claude take turns."""
    began = began or datetime.now(UTC) - timedelta(hours=1)
    rows = (
        inputs.record(session, n, box.project, began + timedelta(seconds=n), text) | {"gitBranch": branch}
        for n, text in enumerate(turns)
    )
    transcript = box.write(f"../.claude/projects/-shop/{session}.jsonl", json_lines(rows))
    box.ok("hook", "session-end", stdin=box.payload(session_id=session, transcript_path=str(transcript)))
    box.ok("sync")


def link_spokes(box, hub, spokes):
    facts = ({"source_node_name": hub, "edge_name": "SUPPLIES", "target_node_name": spoke} for spoke in spokes)
    calls = (
        {"name": "add_triplet", "arguments": fact | {"fact": f"{hub} supplies {fact['target_node_name']}."}}
        for fact in facts
    )
    messages = ({"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": call} for n, call in enumerate(calls))
    answers = box.ok("mcp", stdin=json_lines(messages)).splitlines()
    assert not any(json.loads(answer)["result"].get("isError") for answer in answers), answers[0]


def test_each_empty_page_says_what_to_do(page):
    for title in PAGES:
        expect(visit(page, title).locator(".empty")).to_be_visible()
    assert "token" not in page.url


@pytest.mark.parametrize(("scheme", "width"), [("light", 1180), ("dark", 1180), ("light", 360)])
def test_each_page_shows_its_content_and_fits_the_window(filled, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 720})
    for title, content in PAGES.items():
        expect(visit(page, title)).to_contain_text(content)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("PBG_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{title}-{scheme}-{width}.png")


def test_the_overview_follows_new_writes(box, page):
    expect(page.get_by_text("Nothing is stored yet")).to_be_visible()
    box.ok("remember", "The courier loses parcels.")
    expect(page.get_by_role("link", name="The courier loses parcels.")).to_be_visible()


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
    for button, text, group, shown in [
        ("Move", "fleet", "fleet", "fleet"),
        ("Pin", None, "initial_ingest", "Pinned everywhere"),
        ("Unpin", None, "fleet", "· fleet"),
    ]:
        change(page, button, text)
        expect(page.get_by_role("main")).to_contain_text(shown)
        expect(page.get_by_role("main")).not_to_contain_text("initial_ingest")
        assert [(one["text"], one["group_id"]) for one in box.recall("Tuesdays")] == [
            ("Releases go out on Tuesdays.", group)
        ]
    change(page, "Forget")
    assert [one["text"] for one in box.recall("Releases") if "Tuesdays" in one["text"]] == []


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
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Tuesdays.*the old text holds again.*Mondays"))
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


def test_an_idle_connection_gets_no_answer_but_to_its_request(box):
    with box.serving() as (url, _), socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as idle:
        idle.settimeout(17)
        with pytest.raises(TimeoutError):
            idle.recv(100)
        idle.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert idle.recv(100).startswith(b"HTTP/1.1 200")


def test_injected_gives_each_line_with_its_prompt_and_reason(box, page):
    rule, prompt = "Checkout calls Avalara for every invoice line.", "does checkout call Avalara for each invoice line?"
    note = box.json("remember", rule)["id"]
    assert note in box.hook("user-prompt", session_id="asking", prompt=prompt)
    talk(box, "asking", [prompt, "Yes, it does."], datetime.now(UTC))
    main = visit(page, "Injected")
    expect(main.get_by_role("heading", level=2).first).to_have_text(prompt)
    expect(main.get_by_role("blockquote")).to_have_text(prompt)
    expect(main.get_by_role("article")).to_contain_text(f"{rule}Because it bears on the prompt: checkout")
    change(page, "Unhelpful", quoting=rule)
    expect(main.locator(".tag")).to_have_text("unhelpful")
    assert box.hook("user-prompt", prompt=prompt) == ""
    change(page, "Helpful")
    assert note in box.hook("user-prompt", prompt=prompt)


def test_injected_counts_all_that_was_said(box, page):
    box.ok("remember", "--pin", "Never run a migration without a backup.")
    for number in range(310):
        box.hook("session-start", source="startup", session_id=f"talk-{number}")
    main = visit(page, "Injected")
    expect(main).to_contain_text(f"310 conversations310 lines in {box.json('status')['told']['characters']:,} char")
    page.goto(f"{page.origin}/#/injected?session=talk-0")
    expect(main).to_contain_text("talk-0")
    expect(main.get_by_role("article")).to_contain_text("Never run a migration")


def test_a_long_conversation_is_whole_and_a_turn_is_among_its_neighbours(box, page):
    talk(box, "long", [f"Parcel number {n} went to depot{n} by road." for n in range(400)])
    page.goto(f"{page.origin}/#/search?q=depot350")
    page.get_by_role("article").first.get_by_role("link").click()
    turns, marked = page.locator(".passages > li"), page.locator(".passages > [aria-current]")
    expect(turns).to_contain_text([f"depot{n}" for n in range(347, 354)])
    expect(marked).to_contain_text("depot350")
    page.get_by_role("link", name="Read all of it").click()
    expect(turns).to_have_count(400)
    expect(marked).to_contain_text("depot350")
    expect(marked).to_be_in_viewport()
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Unhelpful", "Move", "Forget"])


def test_a_turn_is_quoted_pinned_and_forgotten_and_the_search_stays(box, page):
    turn = "Couriers collect at four, never later."
    talk(box, "pickup", ["Help me with the shipping page.", "Certainly.", turn, "Couriers are noted."])
    page.goto(f"{page.origin}/#/search?q=couriers&group=shop")
    page.get_by_role("article").filter(has_text=turn).get_by_role("link").click()
    change(page, "Pin", quoting=turn)
    expect(page.get_by_role("heading", level=1).locator(".tag")).to_have_text("Pinned")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    expect(page.locator("section", has_text="Distilled into").get_by_role("link")).to_have_text(turn)
    assert turn in box.hook("session-start", source="startup")
    page.reload()
    change(page, "Forget", quoting=turn)
    expect(page.get_by_role("main")).to_contain_text("Certainly.")
    page.get_by_role("link", name="← Search").click()
    expect(page.get_by_label("Words")).to_have_value("couriers")
    expect(page.get_by_label("Group")).to_have_value("shop")
    expect(page.get_by_role("main")).not_to_contain_text(turn)
    assert turn not in box.hook("session-start", source="startup")
    expect(visit(page, "Overview")).to_contain_text("A passage of Help me with the shipping page")


def test_a_pin_can_be_for_one_project(box, page):
    page.goto(f"{page.origin}/#/memory?id={box.json('remember', 'Releases go out on Mondays.')['id']}")
    page.get_by_role("button", name="Pin").click()
    page.get_by_label("Where").select_option("shop")
    page.get_by_role("dialog").get_by_role("button", name="Pin").click()
    expect(page.get_by_role("main")).to_contain_text("pinned only in shop")
    expect(visit(page, "Search").locator(".tag")).to_have_text("Pinned")
    assert "Mondays" in box.hook("session-start", source="startup")
    assert "Mondays" not in box.hook("session-start", source="startup", cwd=str(box.checkout("other")))


def test_as_of_fills_the_page_however_many_have_ended(box, page):
    days = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(83)]
    box.load(
        {"name": f"Order {n}", "episode_body": f"Order {n} was late.", "reference_time": day.isoformat()}
        for n, day in enumerate(days)
    )
    for ended in box.episodes()[:22]:
        box.ok("expire", ended["id"], "--at", "2025-06-01")
    page.goto(f"{page.origin}/#/search?as_of=2025-12-31")
    expect(page.get_by_role("article")).to_have_count(50)
    page.get_by_role("link", name="Show more").click()
    expect(page.get_by_role("article")).to_have_count(61)
    expect(page.get_by_role("link", name="Show more")).to_have_count(0)


def test_days_are_those_of_the_readers_clock(box, page):
    box.ok("remember", "Written in the evening.", "--at", "2026-03-02T04:30:00Z")
    box.ok("remember", "Dated by its day alone.", "--at", "2026-02-10")
    for query, days in [
        ("as_of=2026-03-01", ["2026-03-01", "2026-02-10"]),
        ("until=2026-02-28", ["2026-02-10"]),
        ("since=2026-03-01&until=2026-03-01", ["2026-03-01"]),
    ]:
        page.goto(f"{page.origin}/#/search?{query}")
        expect(page.get_by_role("article")).to_have_text([re.compile(day) for day in days])


def test_the_graph_says_what_it_leaves_out_and_keeps_its_choice(box, page):
    link_spokes(box, "Central Warehouse", [f"Depot{n}" for n in range(120)])
    main = visit(page, "Graph")
    expect(main).to_contain_text("Showing 25 of 121")
    main.get_by_role("link", name="Show more").click()
    expect(main).to_contain_text("Showing 50 of 121")
    main.get_by_role("button", name="Central Warehouse").click()
    fact = main.get_by_role("link", name="Central Warehouse supplies Depot119.")
    expect(fact).to_be_in_viewport()
    fact.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Depot119")
    page.go_back()
    expect(main.get_by_role("heading", name="Central Warehouse")).to_be_visible()
    expect(main).to_contain_text("Showing 121 of 121")


@pytest.mark.parametrize("title", ["Graph", "Timeline"])
def test_part_of_a_name_finds_its_entity(box, page, title):
    link_spokes(box, "Central Warehouse", ["Northern Warehouse", "ParcelHop"])
    main = visit(page, title)
    main.get_by_role("searchbox").press_sequentially("wareh\n")
    expect(main.get_by_role("heading", name="Central Warehouse")).to_be_visible()
    main.get_by_role("link", name="Northern Warehouse", exact=True).click()
    expect(main.get_by_role("heading", name="Northern Warehouse")).to_be_visible()
    assert "try Central Warehouse, or Northern Warehouse" in box.run("entity", "wareh").stderr


def test_health_shows_a_distiller_that_has_failed_once(box, page):
    with stand_in(lambda request: (401, {}, {"error": {"message": "the key is revoked"}})) as model:
        box.env |= {"PB_GRAPHITI_LLM": "anthropic", "ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": model.url}
        box.ok("hook", "session-end", stdin=conversation(box, "tax"))
        assert box.run("sync").returncode == 1
        with box.serving() as (url, token), page.context.browser.new_page() as own:
            own.goto(f"{url}/#token={token}")
            expect(visit(own, "Health").locator(".problems")).to_contain_text(re.compile("1 job.*the key is revoked"))
    assert [job["attempts"] for job in box.json("status")["failing_jobs"]] == [1]


@pytest.mark.parametrize("name", ["timeline", "search?q=courier", "injected", "review"])
def test_an_open_page_follows_changes(box, page, name):
    page.goto(f"{page.origin}/#/{name}")
    expect(page.locator(".empty")).to_be_visible()
    expect(page.get_by_label("Group")).to_be_visible()
    box.ok("remember", "--pin", "The courier loses parcels.")
    box.hook("session-start", source="startup")
    expect(page.get_by_role("main")).to_contain_text("The courier loses parcels.")


def test_following_changes_keeps_what_is_typed_ticked_and_opened(box, page):
    box.ok("remember", "The courier loses parcels. " + "Nobody at the depot can say why that is. " * 20 + "The end.")
    main = visit(page, "Search")
    main.locator("summary").click()
    page.get_by_label("Words").fill("half a wo")
    box.ok("remember", "Refunds take a week.")
    expect(main.get_by_role("article")).to_have_count(2)
    expect(page.get_by_label("Words")).to_be_focused()
    expect(page.get_by_label("Words")).to_have_value("half a wo")
    expect(main.get_by_text("The end.")).to_be_visible()
    visit(page, "Review").get_by_label("Refunds take a week.").check()
    box.ok("remember", "Invoices go out nightly.")
    expect(main).to_contain_text("1 of 3 selected")


def test_a_result_shows_its_span_first(box, page):
    box.ok("remember", "Shipping notes. " + "Nothing much happened on this day. " * 14 + "The zebra escaped at noon.")
    page.goto(f"{page.origin}/#/search?q=zebra")
    expect(page.locator("summary")).to_contain_text("The zebra escaped")
    expect(page.locator("details > p")).to_be_hidden()
    page.locator("summary").click()
    expect(page.locator("details > p")).to_be_visible()
    assert len(page.locator("summary").text_content()) < len(page.locator("details > p").text_content())


def test_conversations_are_listed_by_date_and_branch(box, page):
    for session, day, branch in [("labels", 3, "fix-labels"), ("refunds", 20, "main")]:
        turns = [
            f"Make the {session} page load faster for the support team.",
            f"The {session} query now uses an index.",
        ]
        talk(box, session, turns, datetime(2026, 3, day, 20, tzinfo=UTC), branch)
    main = visit(page, "Conversations")
    expect(main.get_by_role("heading", level=2)).to_have_text(["Friday, 2026-03-20", "Tuesday, 2026-03-03"])
    main.get_by_role("link", name="fix-labels").click()
    expect(main.get_by_role("article")).to_have_text([re.compile("Make the labels.*index.*claude --resume labels")])
    page.goto(f"{page.origin}/#/conversations?since=2026-03-10")
    expect(main.get_by_role("article")).to_have_text([re.compile("refunds")])


def test_several_memories_are_reviewed_at_once(box, page):
    texts = [
        "Releases go out on Mondays.",
        "Sessions last 30 minutes.",
        "Refunds take a week.",
        "Solr needs more heap.",
    ]
    for text in texts:
        box.ok("remember", text, "--category", "quirk")
    box.ok("remember", "Orders go to Navision.", "--category", "decision")
    box.ok("remember", "The old shop ran on Perl.", "--category", "quirk", "--at", "2020-01-01")
    page.goto(f"{page.origin}/#/review?since=2025-01-01")
    page.get_by_label("Category").select_option("quirk")
    main = page.get_by_role("main")

    def tick(*names):
        expect(main).to_contain_text("0 of")
        for name in names:
            main.get_by_label(name).check()

    def listed(field, value):
        return sorted(one["name"] for one in box.episodes() if one[field] == value)

    expect(main).to_contain_text("0 of 4 selected")
    expect(main.get_by_role("button", name="Forget")).to_be_disabled()
    tick(*texts[:3])
    main.get_by_role("button", name="Correct").click()
    page.get_by_role("dialog").get_by_label(texts[0]).fill("Releases go out on Tuesdays.")
    page.get_by_role("dialog").get_by_label(texts[1]).fill("Sessions last 45 minutes.")
    page.get_by_role("dialog").get_by_role("button", name="Correct").click()
    expect(main).to_contain_text("0 of 6 selected")
    assert listed("state", "superseded") == texts[:2]
    tick(*texts[2:])
    change(page, "Unhelpful")
    assert listed("unhelpful", True) == texts[2:]
    tick(*texts[2:])
    change(page, "Archive")
    assert listed("state", "archived") == texts[2:]
    page.get_by_label("State").select_option("archived")
    expect(main).to_contain_text("0 of 2 selected")
    tick("Select all")
    change(page, "Forget", quoting=texts[3])
    expect(main).to_contain_text("Nothing to review")
    assert len(box.episodes()) == 6


def test_a_change_of_several_is_made_to_all_or_none(box):
    note, pin = box.json("remember", "Refunds take a week.")["id"], box.json("remember", "--pin", "Be brief.")["id"]
    with box.serving() as (url, token):
        headers = {"Authorization": f"Bearer {token}"}
        for action, other in [("unhelpful", pin), ("forget", "nosuchid00")]:
            sent = httpx.post(f"{url}/api/{action}", json={"ids": [note, other]}, headers=headers, trust_env=False)
            assert sent.status_code == 400 and other in sent.json()["error"]
    assert [one["unhelpful"] for one in box.episodes()] == [False, False]


def test_a_correction_reaches_graphiti_and_a_failing_delivery_shows(box, browser, tmp_path):
    def held():
        box.ok("sync")
        server.settle()
        box.ok("sync")
        return server.rows("shop", "MATCH (e:Episodic) RETURN e.content")

    with graphiti.running(tmp_path) as server:
        box.env["GRAPHITI_URL"] = server.url
        note = box.json("remember", "Checkout calls Avalara for every invoice line.")["id"]
        assert held() == [["Checkout calls Avalara for every invoice line."]]
        with box.serving() as (url, token), browser.new_page() as page:
            page.goto(f"{url}/#token={token}")
            expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
            page.goto(f"{url}/#/memory?id={note}")
            change(page, "Correct", "Checkout calls Vertex for every invoice line.")
            assert held() == [["Checkout calls Vertex for every invoice line."]]
            expect(page.get_by_role("main")).to_contain_text(f"{server.url}: listed")

            server.kill()
            change(page, "Correct", "Checkout calls Sovos for every invoice line.")
            assert box.run("sync").returncode == 1
            problems = visit(page, "Health").locator(".problems")
            expect(problems).to_contain_text(f"Delivery to {server.url} fails")
            server.start()
            assert held() == [["Checkout calls Sovos for every invoice line."]]
            expect(problems).to_have_count(0)


def test_hundreds_are_offered_for_forgetting_at_once(box, page):
    box.load({"name": f"Aisle {n}", "episode_body": f"Aisle {n} keeps crate{n}."} for n in range(800))
    page.goto(f"{page.origin}/#/review?limit=800")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("Forget these 800")


@pytest.mark.parametrize("name", ["search?q=gate&", "review?"])
def test_a_bare_date_is_within_its_own_day_west_of_utc(box, page, name):
    box.ok("remember", "Pallets leave from gate nine.", "--at", "2026-03-02")
    page.goto(f"{page.origin}/#/{name}since=2026-03-02&until=2026-03-02")
    expect(page.get_by_role("main")).to_contain_text("gate nine")


def test_health_shows_the_cap_as_it_is_now(box, page):
    box.ok("hook", "session-end", stdin=conversation(box, "tax"))
    box.write("../.pb-graphiti/config.toml", "[llm]\ndaily_calls = 0\n")
    expect(visit(page, "Health").locator(".problems")).to_contain_text("Today's cap is reached")


def test_injected_stays_with_its_conversation(box, page):
    box.ok("remember", "--pin", "Pallets leave from gate nine.")
    box.hook("session-start", source="startup", session_id="first")
    main = visit(page, "Injected")
    box.hook("session-start", source="startup", session_id="second")
    expect(main).to_contain_text("2 conversations")
    expect(main.locator("section.card").first).to_contain_text(re.compile("running conversation in shop.*first"))


def test_conversations_suggest_branches_and_name_their_folder(box, page):
    talk(box, "cards", ["Add gift cards to the checkout.", "They are added."], branch="feat/Gift-Cards")
    main = visit(page, "Conversations")
    expect(main.locator("datalist option")).to_have_attribute("value", "feat/Gift-Cards")
    expect(main).to_contain_text(str(box.project))


def test_the_graph_tells_twins_apart_and_is_empty_before_its_facts(box, page):
    for group in ("shop", "blog"):
        box.ok("link", "Storefront", "ships with", f"Courier of {group}", "--group-id", group)
    expect(visit(page, "Graph").get_by_role("button", name="Storefront (blog)")).to_be_visible()
    page.goto(f"{page.origin}/#/graph?as_of=2020-01-01")
    expect(page.get_by_role("main")).to_contain_text("Nothing was known yet")


def test_what_ends_later_looks_current_and_a_replaced_pin_is_none(box, page):
    old = box.json("remember", "--pin", "Releases go out on Mondays.", "--at", "2026-01-10")["id"]
    new = box.json("remember", "Releases go out on Tuesdays.", "--at", "2026-06-01", "--supersedes", old)["id"]
    box.ok("remember", "Releases go out on Fridays.", "--at", "2099-01-01", "--supersedes", new)
    expect(visit(page, "Timeline").locator(".ended")).to_have_count(1)
    page.goto(f"{page.origin}/#/memory?id={old}")
    expect(page.get_by_role("heading", level=1).locator(".tag")).to_have_text(["superseded"])


def test_the_timeline_has_one_order(box, page):
    for month in (3, 1, 2):
        box.ok("remember", f"Depot {month} opened.", "--at", f"2026-0{month}-10")
    expect(visit(page, "Timeline")).to_contain_text(re.compile("Depot 3.*Depot 2.*Depot 1"))


def test_a_search_says_when_nothing_holds_its_words(box, page):
    del box.env["PB_GRAPHITI_EMBEDDER"]
    box.ok("remember", "The courier loses parcels.")
    box.ok("sync")
    with box.serving() as (url, _):
        # This server has the model, and another address.
        other = page.context.new_page()
        other.goto(box.json("dashboard", "--no-open", "--port", url.rpartition(":")[2])["url"])
        for words, warnings in [("missing deliveries", 1), ("courier", 0)]:
            other.goto(f"{url}/#/search?q={words}")
            expect(other.get_by_label("Words")).to_have_value(words)
            expect(other.get_by_role("article")).to_have_count(1)
            expect(other.get_by_text("Nothing holds these words")).to_have_count(warnings)


def test_ticks_outlast_an_outage(box, page):
    box.ok("remember", "Pallets leave from gate nine.")
    visit(page, "Review").get_by_label("Select all").check()
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#toast")).to_contain_text("does not answer")
    expect(page.get_by_role("main")).to_contain_text("1 of 1 selected")


def agree(page, *labels):
    for label in labels:
        page.get_by_role("dialog").get_by_role("button", name=label, exact=True).click()


def test_the_brief_is_a_projects_first_page_and_can_be_edited(box, page):
    box.ok("remember", "--category", "decision", f"Tax is rounded per invoice. {MARKUP}")
    page.reload()
    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.locator("main")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Edit").click()
    field = page.get_by_label("The page")
    field.fill(field.input_value().replace("per invoice", "per line"))
    agree(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("Correct")
    assert "per invoice" in box.ok("brief")
    agree(page, "Edit")
    expect(page.locator("main")).to_contain_text("per line")

    page.locator("main li a").click()
    page.get_by_role("button", name="Promote").click()
    agree(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("+- Tax is rounded per line.")
    agree(page, "Promote")
    expect(page.locator("#toast")).to_contain_text("Written")
    assert "per line" in (box.project / "CLAUDE.md").read_text()


def test_rules_are_added_accepted_and_lifted(box, page):
    for session in "abc":
        box.run("hook", "session-end", stdin=conversation(box, session, "and does it need any tests?"))
    box.ok("sync")
    with box.variables(CLAUDECODE="1"):
        box.ok("rule", "add", "Never yarn.", "--command", "yarn")
    page.get_by_role("link", name="Rules", exact=True).click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("The rule").fill("Never npm.")
    page.get_by_label("Commands, one to a line").fill("npm")
    agree(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("no sandbox")
    assert box.json("rule", "list")["rules"] == []
    agree(page, "Add a rule")
    for text, label in [("Never npm.", "Lift"), ("Never yarn.", "Accept"), ("need any tests", "Accept")]:
        button = page.locator("li", has_text=text).get_by_role("button", name=label)
        button.click()
        agree(page, label)
        expect(button).to_have_count(0)
    assert sorted(rule["commands"] for rule in box.json("rule", "list")["rules"]) == [[], [], ["yarn"]]
