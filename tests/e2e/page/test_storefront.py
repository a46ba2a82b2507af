"""The demo's storefront in a browser, without any key."""

import re
from urllib.parse import urlsplit

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from pasbr.model.network.graphs import build_graphs
from support.browsers import WIDTHS
from support.processes import eventually, ids


def shown(page, part):
    return page.locator(f"{part} .product").evaluate_all("rows => rows.map(row => row.dataset.item)")


def open_shop(page, service):
    """Returns the id of the page's session."""
    with page.expect_request("**/sessions/*/recommendations?*") as asked:
        page.goto(service.url)
    expect(page.locator(".recommendations .product")).to_have_count(8)
    expect(page.locator(".catalogue .product")).to_have_count(12)
    return urlsplit(asked.value.url).path.split("/")[2]


def on_sale(service, **params):
    return service.shopper.get("/demo/items", params={"limit": 12} | params).json()


def expect_ranking(page, service, session, **options):
    eventually(lambda: shown(page, ".recommendations") == ids(service.recommend(session, k=8, **options)))


def test_clicks_move_the_recommendations_and_the_drawings(page, service):
    session = open_shop(page, service)
    page.get_by_role("button", name="camping", exact=True).click()
    eventually(lambda: shown(page, ".catalogue") == ids(on_sale(service, category="camping")))
    first, second = on_sale(service, category="camping")["items"][:2]
    for place in (0, 1, 0):
        page.locator(".catalogue .face").nth(place).click()
        page.go_back()

    expect(page.get_by_label("Multigraph").get_by_role("img")).to_have_accessible_name("A to B, B to A")
    stored = service.admin.get(f"/sessions/{session}").json()
    assert [click["item_id"] for click in stored["clicks"]] == [
        each["item_id"] for each in (first, second, first)
    ]
    expect_ranking(page, service, session)
    strongest = service.recommend(session, explain=True)["items"][0]["because"][0]["item_id"]
    title = {each["item_id"]: each["title"] for each in (first, second)}[strongest]
    expect(page.locator(".because").first).to_contain_text(f"Because of {title}")
    prices = [item["price"] for item in on_sale(service, category="camping", limit=500)["items"]]
    (tolerance,) = stored["price_tolerance"]
    expect(page.locator(".tolerance figcaption")).to_have_text(f"campingaround {tolerance['price']:.2f}")
    expect(page.locator(".tolerance .ends span")).to_have_text([f"{min(prices):.2f}", f"{max(prices):.2f}"])
    assert stored["contexts"]
    expect(page.locator(".insights .pattern")).to_have_text([each["name"] for each in stored["contexts"][:4]])

    with page.expect_request("**/recommendations?price_weight=0&*"):
        page.get_by_label("Price weight").fill("0")
    expect(page.locator(".weight output")).to_have_text("off")
    expect_ranking(page, service, session, price_weight=0)
    page.get_by_text("Filters").click()
    page.get_by_role("combobox", name="Category", exact=True).select_option("snacks")
    page.get_by_label("Highest price").fill("5")
    page.keyboard.press("Tab")
    expect_ranking(page, service, session, price_weight=0, category="snacks", max_price=5)
    page.get_by_label("Lowest price").fill("9")
    page.keyboard.press("Tab")
    expect(page.get_by_text("The lowest price is above the highest.")).to_be_visible()

    page.get_by_role("button", name="New session").click()
    expect(page.get_by_text("Popular products, until the first click.")).to_be_visible()
    expect(page.locator(".tolerance")).to_have_count(0)
    assert not any("authorization" in request.headers for request in page.sent)


def test_a_phone_and_a_keyboard_are_enough(page, service):
    page.set_viewport_size({"width": 360, "height": 740})
    session = open_shop(page, service)

    def tab_to(locator):
        for _ in range(40):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"The keyboard never reached {locator}.")

    tab_to(page.get_by_label("Search the catalogue"))
    page.keyboard.type("TENT dome")
    expect(page.locator(".catalogue .name")).to_have_text([re.compile("Two-Person Dome Tent")])
    tab_to(page.locator(".catalogue .face"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Ranked by the model after Two-Person Dome Tent.")).to_be_in_viewport()
    expect(page.locator(".product-page h2")).to_be_focused()
    best = page.locator(".recommendations .face").first
    tab_to(best)
    page.keyboard.press("Space")
    expect(page.locator(".legend li")).to_have_count(2)
    expect(best).to_be_focused()
    expect_ranking(page, service, session)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_lavish_shopper_is_shown_dearer_products(page, service):
    open_shop(page, service)
    page.get_by_role("button", name="Play a thrifty and a lavish shopper").click()
    expect(page.get_by_text("Click 3 of 3")).to_be_visible()
    thrifty, lavish = map(float, page.locator(".mean").all_text_contents())
    assert lavish > 2 * thrifty
    assert not any("/click" in request.url for request in page.sent)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)


def start_visit(tab, network, clicks):
    """Returns the id of the page's session."""
    tab.open(network.url)
    tab.wait_for(".recommendations .product")
    for place in range(1, clicks + 1):
        tab.click(f".catalogue .product:nth-child({place}) .face")
        tab.wait_for(f".legend li:nth-child({place})")
        tab.click(".to-catalogue")
    return network.asked("/recommendations")[-1].path.split("/")[2]


def expect_list(tab, service, session, **options):
    ranking = ids(service.recommend(session, k=8, **options))
    eventually(lambda: tab.each(".recommendations .product", "each.dataset.item") == ranking)


def test_nothing_is_covered_or_cut_off_at_any_width(tab, network):
    start_visit(tab, network, clicks=3)
    reasons = network.asked("/click")[-1].reply.json()["recommendations"]["items"][0]["because"]
    tab.resize(WIDTHS["phone"])
    tab.click(".reasons summary")
    eventually(lambda: tab.each(".reasons[open]"))
    shares = tab.each(".reasons[open] .because b")
    assert len(shares) == len(reasons) > 1 and shares[0] == f"{reasons[0]['weight']:.0%}"

    is_on_top = """(each.scrollIntoView({block: "start"}), (({left, right, top}) => [left + 2, right - 2]
        .every((x) => document.elementFromPoint(x, top + 4)?.closest(".insights")))(each.getBoundingClientRect()))"""
    for width in (*WIDTHS.values(), 759, 760, 1179, 1180):
        tab.resize(width)
        assert all(tab.each(".insights section", is_on_top)), width
        assert not any(
            tab.each(".reasons, .reasons *, .panel > .note", "each.scrollWidth > each.offsetWidth + 1")
        )
        assert tab.js("document.documentElement.scrollWidth") <= width


def test_each_control_works_or_says_why_not(tab, service, network):
    session = start_visit(tab, network, clicks=0)
    assert "acts after a click" in tab.text(".weight-note")
    tab.click(".catalogue .face")
    eventually(lambda: not tab.text(".weight-note"))
    for strategy in ("context", "popular"):
        tab.choose("strategy", strategy)
        expect_list(tab, service, session, strategy=strategy)
        eventually(lambda: "only when the model ranks" in tab.text(".weight-note"))
        assert tab.each("[name=price_weight]", "each.disabled") == [True]
    tab.choose("strategy", "")

    tab.choose("max_price", "5")
    for lowest, words, category in (("9", "above the highest", "garden"), ("-1", "from 0", "camping")):
        tab.choose("min_price", lowest)
        tab.choose("category", category)
        expect_list(tab, service, session, category=category)
        assert words in tab.text(".controls > .bad") and "not applied" in tab.text(".controls > .bad")
    tab.choose("min_price", "")
    expect_list(tab, service, session, category="camping", max_price=5)
    assert not tab.text(".controls > .bad")


@pytest.mark.parametrize("width", [WIDTHS["phone"], pytest.param(WIDTHS["tablet"], marks=pytest.mark.slow)])
def test_what_is_out_of_date_says_so_and_catches_up(tab, service, network, width):
    tab.resize(width)
    session = start_visit(tab, network, clicks=1)
    network.cut()
    tab.click(".catalogue .product:nth-child(2) .face")
    tab.wait_for(".recommendations.stale ~ .insights.stale")
    assert "Out of date" in tab.text(".recommendations .stale-notice")
    tab.click(".to-catalogue")
    tab.wait_for(".trending .stale")
    tab.click(".chips [value=camping]")
    tab.wait_for(".catalogue .stale")

    network.mend()
    tab.js("dispatchEvent(new Event('online'))")
    eventually(lambda: not tab.each(".stale") and len(tab.each(".legend li")) == 2)
    assert set(tab.each(".catalogue .category")) == {"camping"} and not tab.text(".stale-notice")
    assert len(service.admin.get(f"/sessions/{session}").json()["clicks"]) == 2
    expect_list(tab, service, session)

    service.shopper.delete(f"/sessions/{session}")  # as its expiry does
    tab.js("dispatchEvent(new Event('focus'))")
    eventually(lambda: "has ended" in tab.text(".recommendations > .note"))
    assert not tab.each(".legend li, .tolerance, .clicked, .because")
    expect_list(tab, service, session)
    assert service.shopper.get("/demo/visits/s1").status_code == 422


@pytest.mark.parametrize("prices", [[0, *range(100, 130)], [0, 0.01, *range(5, 900, 30), 999_999]])
def test_an_outlier_does_not_squeeze_a_tolerance_bar(page, service, prices):
    page.goto(f"{service.url}/#operator")
    tolerance = {"price": prices[15], "min_price": prices[8], "max_price": prices[22], "prices": prices}
    draw = """async (tolerance) => {
        const { toleranceBar } = await import("./page/storefront/tolerance.js");
        const bar = toleranceBar(tolerance, [], { categories: [] });
        return [...bar.querySelectorAll(".item")].map((tick) => parseFloat(tick.getAttribute("x1")));
    }"""
    ticks = page.evaluate(draw, tolerance)
    assert ticks == sorted(ticks) and 0 < ticks[0] < ticks[-1] < 100 and ticks[22] - ticks[8] > 20


def test_the_drawn_graphs_are_the_networks(page, service):
    page.goto(f"{service.url}/#operator")

    @settings(max_examples=25)
    @given(st.lists(st.integers(0, 5), min_size=1, max_size=12))
    def compare(trail):
        drawn = page.evaluate(
            "async trail => (await import('./page/storefront/graphs.js')).sessionGraphs(trail)", trail
        )
        multigraph, shortcuts = (
            [(drawn["nodes"][u], drawn["nodes"][v]) for u, v in drawn[name]]
            for name in ("multigraph", "shortcuts")
        )
        graphs = build_graphs(torch.tensor([trail]))
        keys, links = graphs.node_keys, graphs.shortcuts
        for key, incoming, degree in zip(keys.tolist(), graphs.incoming, graphs.in_degrees, strict=True):
            assert [u for u, v in multigraph if v == key] == keys[incoming[:degree]].tolist()
        pairs = zip(keys[links.sources].tolist(), keys[links.targets].tolist(), strict=True)
        assert sorted(shortcuts) == sorted((u, v) for u, v in pairs if u != v)

    compare()


def test_the_api_documentation_needs_no_other_site(page, service):
    page.goto(f"{service.url}/docs")
    page.get_by_text("/health/live").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"')


def test_the_open_routes_show_nothing_of_a_real_catalogue_or_of_other_visitors(service):
    total, (taken, withdrawn, repriced) = (
        on_sale(service)["total"],
        ids(on_sale(service, category="garden", limit=3)),
    )
    service.edit(
        {"item_id": "secret-1", "title": "Secret", "category": "secret", "price": 7, "tags": ["secret"]},
        {"item_id": taken, "title": "Secret, under a synthetic item's id"},
        {"item_id": withdrawn, "available": False},
        {"item_id": repriced, "price": 12.5},
    )
    service.click("visitor", repriced)
    insights = service.shopper.post(
        "/demo/insights", json={"items": ["secret-1", taken, withdrawn, repriced]}
    )
    assert insights.json()["trail"] == [repriced]
    for reply in (insights, service.shopper.get("/demo/shop"), service.shopper.get("/demo/items?limit=9999")):
        assert reply.is_success and "secret" not in reply.text.lower() and withdrawn not in reply.text
    assert on_sale(service)["total"] == total - 2 and on_sale(service, q="secret")["total"] == 0
    assert on_sale(service, q=repriced)["items"][0]["price"] == 12.5
    assert (
        service.shopper.post("/demo/insights", json={"items": [], "session_id": "visitor"}).status_code == 422
    )
    assert ids(service.admin.get("/storefront/items?q=secret").json()) == [taken, "secret-1"]


def test_files_come_with_a_policy_and_only_from_the_pages_folder(service):
    policy = service.shopper.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script-src 'self';" in policy and "unsafe" not in policy
    for path in ("/page/missing.js", "/page/", "/page/..%2Fkeys.py", "/docs/missing.js"):
        assert service.shopper.get(path).json()["code"] == "not_found"
