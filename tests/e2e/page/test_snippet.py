"""The browser snippet, on a shop's own pages."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pasbr.client.tokens import sign_user
from support.processes import ADMIN_KEY, eventually, ids

KEY, USER_KEY = "shopper-key", "a-secret-of-the-shops-own-server"
MANUAL = (Path(__file__).parents[3] / "docs" / "snippet.md").read_text(encoding="utf-8")
LOADER = re.search(r"<script data-service.*?>(.*?)</script>", MANUAL, re.DOTALL)[1]
MARKUP = '<img src=x onerror="window.ran=1">'


@pytest.fixture(scope="module")
def service_settings(website):
    return {"cors_origins": website.url, "api_key": KEY, "user_key": USER_KEY}


@pytest.fixture(scope="module")
def tents(service):
    return ids(service.admin.get("/items?q=tent").json())


@pytest.fixture
def write_page(service, website):
    """With a plain script tag."""

    def write(name, attributes, options="k=3"):
        (website.folder / name).write_text(
            f'<!doctype html><script src="{service.url}/pasbr.js" {attributes}></script>'
            f'<div data-pasbr="product-page" data-options="{options}">Our own picks</div>'
        )
        return f"{website.url}/{name}"

    return write


@pytest.fixture
def shop_page(network, website, request):
    """With the manual's loader. Each test has a folder of its own, so that no browser has a page cached."""
    folder = website.folder / re.sub(r"\W", "-", request.node.name)
    folder.mkdir()

    def write(name, attributes="", body=None, options="k=3"):
        body = body or f'<div data-pasbr="product-page" data-options="{options}">Our own picks</div>'
        (folder / f"{name}.html").write_text(
            '<!doctype html><meta charset="utf-8"><script>'
            "faults = []; restored = 0; onerror = onunhandledrejection = (fault) => faults.push(String(fault));"
            "onpageshow = (event) => restored += event.persisted</script>"
            f'<script data-service="{network.url}" data-key="{KEY}" {attributes}>{LOADER}</script>{body}',
            encoding="utf-8",
        )
        return f"{website.url}/{folder.name}/{name}.html"

    return write


def shown(tab):
    return tab.each(".pasbr-item", "each.dataset.item")


def cards(page):
    return page.locator(".pasbr-item").evaluate_all("cards => cards.map(card => card.dataset.item)")


def stored(service, session):
    return [
        (each["item_id"], each["type"]) for each in service.admin.get(f"/sessions/{session}").json()["clicks"]
    ]


def clicks_sent(page):
    bodies = [request.post_data_json for request in page.sent if "/click" in request.url]
    return [{name: value for name, value in body.items() if name != "event_id"} for body in bodies]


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


@pytest.mark.parametrize("is_cached", [True, False])
def test_back_and_forward_are_views_and_a_reload_is_none(tab, service, network, shop_page, tents, is_cached):
    a, b = tents[0], ids(service.admin.get("/items?category=snacks").json())[0]
    # Each browser keeps a page with one of these out of its back/forward cache.
    blockers = "onunload = () => {}; peer = new RTCPeerConnection()"
    script = "" if is_cached else f"<script>{blockers}</script>"
    body = f'<a id="next" href="b.html">Next</a><div data-pasbr="p" data-options="k=3"></div>{script}'
    shop_page("b", f'data-item="{b}"', body)

    def expect_views(*items, requests):
        eventually(lambda: len(network.asked("/recommendations")) == requests)
        session = tab.js("pasbr.sessionId()")
        assert stored(service, session) == [(item, "view") for item in items]
        ranking = ids(service.admin.get(f"/sessions/{session}/recommendations?k=3").json())
        eventually(lambda: shown(tab) == ranking)

    tab.open(shop_page("a", f'data-item="{a}"', body))
    expect_views(a, requests=1)
    tab.click("#next")
    expect_views(a, b, requests=2)
    for count, way in enumerate(("back", "forward", "back"), 3):
        tab.go(f"history.{way}()")
        expect_views(*(a, b, a, b, a)[:count], requests=count)
    assert tab.js("restored") == (2 if is_cached else 0)
    tab.go("location.reload()")
    expect_views(a, b, a, b, a, requests=6)
    tab.js("pasbr.reset()")
    tab.go("location.reload()")
    expect_views(a, requests=7)


def test_lists_repeat_their_option_and_what_is_undefined_is_left_out(tab, service, network, shop_page, tents):
    tab.open(shop_page("options", 'data-train="false"', "<p>No widget</p>"))
    options = (
        "{k: 500, exclude_tag: ['sugar', 'caffeine'], brand: undefined, max_price: null, tag: [undefined]}"
    )
    found = ids(tab.js(f"pasbr.recommend({options})"))
    tags = {item["item_id"]: item["tags"] for item in service.admin.get("/items?limit=9999").json()["items"]}
    assert {"sugar", "caffeine"} <= {tag for each in tags.values() for tag in each}
    assert found and not {"sugar", "caffeine"} & {tag for item in found for tag in tags[item]}
    assert network.requests[-1].query == {"k": ["500"], "exclude_tag": ["sugar", "caffeine"], "key": [KEY]}
    for options in ("'k=2'", "new URLSearchParams({k: 2})", "[['k', 2]]"):
        assert len(tab.js(f"pasbr.recommend({options})")["items"]) == 2
    tab.js(f"pasbr.click('{tents[0]}', {{train: undefined, quantity: null}})")
    assert network.requests[-1].body == {"item_id": tents[0], "train": False}
    assert (
        tab.js("Promise.all([pasbr.click('a', {price: 1n}), pasbr.recommend({k: Symbol()})])") == [None] * 2
    )


@pytest.mark.parametrize("fault", ["cut", "hang"])
def test_our_failure_never_breaks_the_shop(tab, service, network, shop_page, tents, fault):
    buy = f"pasbr.click('{tents[1]}', {{type: 'cart'}}); pasbr.sessionId(); pasbr.render(); this.innerText = 'Bought'"
    body = f'<button onclick="{buy}">Buy</button><div data-pasbr="p">Our own picks</div>'
    getattr(network, fault)()
    tab.open(shop_page("down", f'data-item="{tents[0]}"', body))
    assert tab.js("document.readyState") == "complete"
    tab.js("pasbr.train = false")
    tab.click("button")
    assert (tab.text("button"), tab.text("[data-pasbr]")) == ("Bought", "Our own picks")
    if fault == "cut":
        assert tab.js("pasbr.recommend({k: 1})") is None
    else:
        network.mend()
        tab.wait_for(".pasbr-item")
        eventually(lambda: len(network.asked("/click")) == 2)
        assert {(each.body["item_id"], each.body["train"]) for each in network.asked("/click")} == {
            (tents[0], False),
            (tents[1], False),
        }
        network.cut()
        before = shown(tab)
        assert tab.js("Promise.all([pasbr.click('a'), pasbr.render()])")[0] is None and shown(tab) == before
        network.hang()  # now with the script in the browser's cache
        tab.open(shop_page("cached", f'data-item="{tents[0]}"', body))
        assert tab.js("pasbr.ready.then(Boolean)") and len(network.asked("/pasbr.js")) == 1
    assert tab.js("faults") == []


def test_credit_goes_to_the_links_that_were_followed(tab, service, network, shop_page):
    links = {name: shop_page(name, f'data-item="{name}"', "<p>A product</p>") for name in ("l1", "l2", "l3")}
    service.edit(*({"item_id": name, "category": "linked", "url": url} for name, url in links.items()))
    body = '<div data-pasbr="p" data-options="category=linked&exclude_seen=none"></div>'
    body += f'<a id="own" href="{links["l3"]}">L3</a>'
    listing = shop_page("list", "", body)

    def credits(count):
        eventually(lambda: len(network.asked("/click")) == count)
        return [each.body.get("recommendation_id") for each in network.asked("/click")]

    def open_menu():
        tab.click("[data-item=l3]", "right")
        tab.press("Escape")

    tab.open(listing)
    tab.wait_for(".pasbr-item")
    reply = network.asked("/recommendations")[0].reply.json()["recommendation_id"]
    network.hang()  # so that both are followed before either page can send its view
    tab.click("[data-item=l1]", "middle")
    tab.click("[data-item=l2]", "middle")
    network.mend()
    assert credits(2) == [reply, reply]

    open_menu()
    tab.js(f"void open('{links['l3']}', '_blank', 'noopener')")  # as the menu's "Open in new tab" does
    assert credits(3)[-1] == reply
    open_menu()
    tab.click("#own", "middle")
    assert credits(4)[-1] is None
    open_menu()
    tab.go(f"location.assign('{links['l3']}')")
    assert credits(5)[-1] is None


def test_prices_suit_their_currency(tab, service, shop_page):
    service.edit({"item_id": "priced", "category": "priced", "price": 1200, "regular_price": 1299.5})
    expected = {"JPY": ["¥1,300", "¥1,200"], "eur": ["€1,299.50", "€1,200.00"], "€": ["€1,299.50", "€1,200"]}
    for number, (currency, prices) in enumerate(expected.items()):
        tab.open(shop_page(number, f'data-currency="{currency}"', options="category=priced"))
        tab.wait_for(".pasbr-item")
        assert [each.removeprefix("JP") for each in tab.each("[class$=price]")] == prices


def test_a_refreshed_widget_keeps_the_keyboard(tab, shop_page):
    tab.open(shop_page("keys", options="k=3&category=snacks"))
    tab.wait_for(".pasbr-item")
    tab.js("document.querySelectorAll('.pasbr-item')[1].focus()")
    pressed = shown(tab)[1]
    tab.js("pasbr.render()")
    assert tab.js("document.activeElement.dataset.item") == pressed
    tab.press("Enter")
    eventually(lambda: pressed not in shown(tab))
    assert tab.js("document.activeElement.dataset.item") == shown(tab)[1]


def test_a_widget_without_items_returns_to_the_shops_own_content(tab, shop_page):
    body = """<script>fallbacks = 0; addEventListener("pasbr:fallback", () => fallbacks++)</script>
        <div data-pasbr="p">Our own picks</div>"""
    tab.open(shop_page("own", "", body))
    tab.wait_for("[data-pasbr-state=filled] .pasbr-item")
    tab.each("[data-pasbr]", "each.dataset.options = 'category=nothing'")
    tab.js("pasbr.render().then(pasbr.render)")
    assert (tab.text("[data-pasbr-state=fallback]"), tab.js("fallbacks")) == ("Our own picks", 1)


def test_a_widget_can_be_about_an_item(tab, service, network, shop_page, tents):
    body = f"""<div id="similar" data-pasbr="like" data-for="{tents[1]}" data-options="k=2"></div>
        <div data-pasbr="basket" data-for="a/b ?" data-options="strategy=bought_together">Ours</div>"""
    tab.open(shop_page("about", f'data-item="{tents[0]}"', body))
    eventually(lambda: len(tab.each("[data-pasbr-state]")) == 2)
    common = {"session_id": [tab.js("pasbr.sessionId()")], "key": [KEY]}
    (similar,) = network.asked(f"/items/{tents[1]}/similar")
    assert similar.query == {"k": ["2"], "placement": ["like"], **common}
    assert tab.each("#similar .pasbr-item", "each.dataset.item") == ids(similar.reply.json()) != []
    (together,) = network.asked("/items/a%2Fb%20%3F/bought-together")
    assert together.query == {"k": ["8"], "placement": ["basket"], **common}
    assert tab.text("[data-pasbr=basket]") == "Ours"


def test_a_widget_shows_what_is_bought_with_an_item(tab, service, shop_page):
    (tent,) = ids(service.admin.get("/items?q=dome tent").json())
    body = f'<div data-pasbr="with" data-for="{tent}" data-options="strategy=bought_together&k=3"></div>'
    tab.open(shop_page("together", body=body))
    tab.wait_for(".pasbr-item")
    reply = service.admin.get(f"/items/{tent}/bought-together?k=3").json()
    assert reply["strategy"] == "bought_together" and shown(tab) == ids(reply)
    assert "Tent Pegs" in tab.text(".pasbr-title")


def test_a_shop_with_a_user_key_takes_no_demo_token(service):
    (customer, *_) = service.admin.get("/demo/shop").json()["customers"]
    assert service.shopper.get("/demo/shop", params={"key": KEY}).json()["customers"] == []
    assert (
        service.shopper.get("/sessions/s/recommendations", params=customer | {"key": KEY}).status_code == 401
    )


def test_a_customer_is_named_until_the_token_expires_or_they_log_out(tab, network, shop_page, tents):
    def visit(name, token):
        network.requests.clear()
        tab.open(shop_page(name, f'data-item="{tents[0]}" data-user="ann+1" data-user-token="{token}"'))
        tab.wait_for(".pasbr-item")
        (click,) = network.asked("/click")
        lists = [
            (each.query.get("user_id"), each.reply.status_code) for each in network.asked("/recommendations")
        ]
        return click.reply.json().get("verified"), lists

    assert visit("expired", sign_user("ann+1", USER_KEY, seconds=-60)) == (
        False,
        [(["ann+1"], 401), (None, 200)],
    )
    assert visit("valid", sign_user("ann+1", USER_KEY)) == (True, [(["ann+1"], 200)])
    tab.js(f"(pasbr.reset(), pasbr.click('{tents[0]}').then(pasbr.render))")
    assert "user_id" not in network.asked("/click")[-1].body | network.requests[-1].query


def test_an_order_counts_once_from_a_page_or_from_the_manuals_webhook(
    tab, service, network, shop_page, tents
):
    script = f"<script>pasbr.click('{tents[0]}', {{type: 'purchase', order_id: 1001, quantity: 2}})</script>"
    tab.open(shop_page("thanks", "", script))
    eventually(lambda: network.asked("/click"))
    tab.go("location.reload()")
    eventually(lambda: len(network.asked("/click")) == 2)
    assert [each.body["order_id"] for each in network.asked("/click")] == [1001] * 2

    session, recipe = tab.js("pasbr.sessionId()"), {}
    exec(re.search(r"```py\n(.*?)```", MANUAL, re.DOTALL)[1], recipe)
    order = {
        "id": 1002,
        "created_at": "2025-03-01T10:00:00-05:00",
        "note_attributes": [{"name": "pasbr_session", "value": session}],
        "line_items": [{"id": 1, "sku": tents[1], "quantity": 1, "price": "19.90"}, {"id": 2, "sku": None}],
    }
    for _ in range(2):
        recipe["send_order"](order, service.url, ADMIN_KEY)
    assert stored(service, session) == [(tents[0], "purchase"), (tents[1], "purchase")]


def test_the_external_arm_shows_the_shops_present_recommender(tab, service, shop_page, tents):
    body = f"""<script>addEventListener("pasbr:fallback", (e) => e.target.append(e.detail.strategy))</script>
        <div data-pasbr="you">Ours: </div><div data-pasbr="like" data-for="{tents[0]}">Ours: </div>"""
    service.admin.put("/models/experiment", json={"version": "external", "share": 0.5}).raise_for_status()
    try:
        tab.open(shop_page("arms", "", body))
        tab.js("pasbr.ready.then(() => {})")
        seen = set()
        for _ in range(40):  # each new session tosses a coin
            tab.js("(pasbr.reset(), pasbr.render())")
            (arm,) = set(tab.each("[data-pasbr]", "each.dataset.pasbrArm"))
            assert len(shown(tab)) == {"live": 16, "experiment": 0}[arm]
            assert arm == "live" or all(
                each.startswith("Ours: external") for each in tab.each("[data-pasbr]")
            )
            if len(seen := seen | {arm}) == 2:
                break
        assert len(seen) == 2
    finally:
        service.admin.delete("/models/experiment")
