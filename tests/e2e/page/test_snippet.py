"""The browser snippet, on a shop's own pages."""

import re

import pytest
from playwright.sync_api import expect

from support.processes import ids

KEY = "shopper-key"
MARKUP = '<img src=x onerror="window.ran=1">'


@pytest.fixture(scope="module")
def service_settings(website):
    return {"cors_origins": website.url, "api_key": KEY}


@pytest.fixture(scope="module")
def tents(service):
    return ids(service.admin.get("/items?q=tent").json())


@pytest.fixture
def write_page(service, website):
    def write(name, attributes, options="k=3"):
        (website.folder / name).write_text(
            f'<!doctype html><script src="{service.url}/pasbr.js" {attributes}></script>'
            f'<div data-pasbr="product-page" data-options="{options}">Our own picks</div>'
        )
        return f"{website.url}/{name}"

    return write


def cards(page):
    return page.locator(".pasbr-item").evaluate_all("cards => cards.map(card => card.dataset.item)")


def stored(service, session):
    return [
        (each["item_id"], each["type"]) for each in service.admin.get(f"/sessions/{session}").json()["clicks"]
    ]


def clicks_sent(page):
    return [request.post_data_json for request in page.sent if "/click" in request.url]


def test_a_session_goes_from_page_to_page_and_credits_its_recommendations(page, service, tents, write_page):
    def ranking():
        return ids(service.admin.get(f"/sessions/{session}/recommendations?k=3").json())

    followed = ids(service.admin.post("/recommendations", json={"items": tents[:1]}).json())[0]
    write_page("next.html", f'data-key="{KEY}" data-item="{followed}"')
    service.edit({"item_id": followed, "url": "/next.html", "image": "photo.svg", "price": 20})
    with page.expect_response("**/recommendations?*") as shown:
        page.goto(
            write_page("first.html", f'data-key="{KEY}" data-item="{tents[0]}" data-currency="GBP"', "k=500")
        )
    reply, session = shown.value.json(), page.evaluate("pasbr.sessionId()")
    assert re.fullmatch("[0-9a-f]{32}", session) and reply["strategy"] == "pasbr"
    expect(page.locator("a.pasbr-item .pasbr-price")).to_have_text("£20.00")
    expect(page.locator("a.pasbr-item img")).to_have_attribute("src", re.compile("^http.*/photo.svg$"))
    assert cards(page) == ids(reply)

    page.locator("a.pasbr-item").click()
    expect(page.locator(".pasbr-item")).to_have_count(3)
    assert cards(page) == ranking()
    assert clicks_sent(page)[1] == {
        "item_id": followed,
        "recommendation_id": reply["recommendation_id"],
        "train": True,
    }

    without_url = cards(page)[0]
    page.locator("button.pasbr-item").first.click()
    expect(page.locator(f"[data-item='{without_url}'].pasbr-item")).to_have_count(0)
    assert page.evaluate("id => pasbr.click(id, {type: 'cart'})", without_url)["length"] == 4
    assert stored(service, session) == [
        (tents[0], "view"),
        (followed, "view"),
        (without_url, "view"),
        (without_url, "cart"),
    ]

    page.evaluate("() => { const now = Date.now(); Date.now = () => now + 31 * 60000 }")
    later = page.evaluate("pasbr.sessionId()")
    assert len({session, later, page.evaluate("pasbr.reset(), pasbr.sessionId()")}) == 3


def test_text_stays_text_without_consent_and_without_storage(page, service, tents, write_page):
    service.edit(
        {
            "item_id": "odd",
            "title": MARKUP,
            "category": "odd",
            "url": "javascript:window.ran=1",
            "image": "data:,",
        }
    )
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('refused') }})"
    )
    page.goto(
        write_page("odd.html", f'data-key="{KEY}" data-item="{tents[0]}" data-train="false"', "category=odd")
    )
    expect(page.locator("button.pasbr-item")).to_have_text(MARKUP)
    expect(page.locator("a, img")).to_have_count(0)
    assert clicks_sent(page) == [{"item_id": tents[0], "train": False}]
    assert stored(service, page.evaluate("pasbr.sessionId()")) == [(tents[0], "view")]


def test_a_card_shows_the_brand_and_the_price_before_a_sale(page, service, write_page):
    service.edit({"item_id": "reduced", "brand": "Acme", "price": 9, "regular_price": 12})
    page.goto(write_page("sale.html", f'data-key="{KEY}"', "brand=Acme"))
    expect(page.locator(".pasbr-item")).to_have_text("Acme reduced 12.00 9.00")
    expect(page.locator("s.pasbr-regular-price")).to_have_text("12.00")


def test_a_refusal_leaves_the_shops_own_content(page, write_page):
    warnings = []
    page.on("console", lambda message: message.type == "warning" and warnings.append(message.text))
    page.goto(write_page("keyless.html", ""))
    assert page.evaluate("pasbr.recommend({k: 1})") is None
    assert "needs the shopper key" in warnings[0]
    expect(page.locator("[data-pasbr]")).to_have_text("Our own picks")


def test_a_shopper_key_closes_the_demos_storefront_too(page, service):
    page.goto(service.url)
    expect(page.get_by_label("Admin key")).to_be_visible()
