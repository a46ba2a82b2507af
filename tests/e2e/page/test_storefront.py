"""The demo's storefront in Chromium, without any key."""

import re
from urllib.parse import urlsplit

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from pasbr.model.network.graphs import build_graphs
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
