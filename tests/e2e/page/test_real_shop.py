"""The page behind the admin key: the operator's view, and the storefront of a shop that is not the demo."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pasbr.data.edits import Edits
from pasbr.home.registry import Home
from pasbr.model.bundle import ITEMS_FILE, REPORT_FILE, Bundle, Verdict
from support.processes import ADMIN_KEY, eventually, ids
from support.versions import copy_version

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
REPORT = (
    "<style>h1 { color: rgb(1, 2, 3) }</style><h1>Figures</h1><script>document.body.append('ran')</script>"
)


def editable_copy(bundle, folder, items):
    shutil.copytree(bundle.path, folder)
    Edits.of_table(items).save(folder / ITEMS_FILE)
    return Bundle(folder, bundle.manifest)


@pytest.fixture(scope="module")
def versions(service, tmp_path_factory):
    """The demo's, and that of a real shop which has nothing but item ids and which failed the gate."""
    home = Home(service.home)
    demo = home.open()
    items = replace(demo.items, fields={}, file_fields=(), times=None)
    bare = editable_copy(demo, tmp_path_factory.mktemp("bare") / "bundle", items)
    (bare.path / REPORT_FILE).write_text(REPORT)
    gate = Verdict(passed=False, reasons=["It is <i>worse</i>."])
    return demo.manifest.version, copy_version(home, bare, demo=False, gate=gate)


def promote(service, version):
    service.admin.post(f"/models/{version}/promote").raise_for_status()
    eventually(lambda: live(service) == version)


def live(service):
    return service.shopper.get("/health/ready").json()["model_version"]


def unlock(page, key=ADMIN_KEY):
    expect(page.get_by_label("Admin key")).to_be_focused()
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def clicks_sent(page):
    return [request.post_data_json for request in page.sent if "/click" in request.url]


def test_the_operator_sees_traffic_and_results_and_changes_the_live_model(page, service, versions):
    demo, real = versions
    Home(service.home).start_experiment("popular", 0.5)
    promote(service, demo)  # which has the worker follow the home at once
    for number in range(20):
        reply = service.recommend(f"s{number}", placement=MARKUP)
        service.click(f"s{number}", ids(reply)[0], recommendation_id=reply["recommendation_id"])
    Home(service.home).stop_experiment()
    service.shopper.post("/sessions/s0/click", json={})

    page.goto(f"{service.url}/#operator")
    unlock(page, "wrong é€")
    expect(page.get_by_text("That is not this service's admin key.")).to_be_visible()
    unlock(page)
    clicks = page.get_by_role("row").filter(has_text="Clicks").get_by_role("cell")
    (counted,) = (each for each in service.admin.get("/traffic").json()["routes"] if each["route"] == "click")
    assert counted["requests"] >= 21 and counted["refused"] == 1
    expect(clicks).to_contain_text([str(counted["requests"]), "1", "0"])
    arms = page.locator(".results tbody tr").filter(has_text=MARKUP)
    expect(arms.get_by_role("rowheader")).to_have_text([demo, "popular"])
    expect(arms.first).to_contain_text("100.00%")
    assert sum(map(int, arms.locator("td:nth-child(3)").all_text_contents())) == 20
    heaviest = service.admin.get("/contexts").json()["communities"][0]["patterns"][0]
    expect(page.locator(".contexts .pattern").first).to_have_text(
        " → ".join(title for (title,) in heaviest["titles"])
    )

    row = page.locator(".models tr").filter(has_text=real)
    expect(row).to_contain_text("failedIt is <i>worse</i>.")
    row.get_by_role("button", name="Report").click()
    report = page.frame_locator("dialog iframe").frame_locator("iframe")
    expect(report.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    assert report.locator("body").inner_text() == "Figures"
    assert report.locator("body").evaluate("() => origin") == "null"
    page.get_by_role("button", name="Close").click()

    row.get_by_role("button", name="Promote").click()
    expect(page.locator("dialog")).to_contain_text("It failed the gate.")
    assert live(service) == demo
    page.locator("dialog").get_by_role("button", name="Promote").click()
    expect(page.get_by_text(f"Model {real} is live.")).to_be_focused()
    expect(page.locator("#shop-kind")).to_contain_text("Live shop")
    assert live(service) == real
    row.get_by_role("button", name="Roll back").click()
    page.locator("dialog").get_by_role("button", name="Roll back").click()
    expect(row).to_contain_text("rolled back")
    assert live(service) == demo

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    assert not any(ADMIN_KEY in request.url for request in page.sent)
    page.get_by_role("button", name="Lock").click()
    expect(page.get_by_label("Admin key")).to_be_visible()
    assert service.admin.get("/models/nothing/report").status_code == 404


def test_a_real_model_closes_the_demo_and_needs_no_title_price_or_category(page, service, versions):
    demo, real = versions
    promote(service, demo)
    page.goto(service.url)
    page.locator(".catalogue .face").first.click()
    expect(page.locator(".legend li")).to_have_count(1)
    page.go_back()
    expect(page.locator(".recently-viewed .product")).to_have_count(1)
    expect(page.locator(".trending .product")).to_have_count(4)
    promote(service, real)
    page.locator(".catalogue .face").last.click()
    unlock(page)
    for path in ("shop", "items"):
        assert service.shopper.get(f"/demo/{path}").status_code == 404
    assert service.shopper.post("/demo/insights", json={"items": []}).status_code == 404

    popular = ids(service.admin.get("/storefront/items?limit=24").json())
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".catalogue .name")).to_have_text(popular)
    page.locator(".catalogue .face").first.click()
    expect(page.locator(".because").first).to_have_text(f"Because of {popular[0]} 100%")
    expect(page.locator(".price, .category, .chips, .weight, .tolerance, header .primary")).to_have_count(0)
    page.get_by_role("button", name="Add to cart").click()
    page.get_by_role("button", name="In the cart").click()
    expect(page.locator(".with-cart .product")).to_have_count(4)
    expect(page.locator("[name=visitor], .cart .primary")).to_have_count(0)  # no customers, and no orders
    assert not {"null", "undefined", "NaN", "false"} & set(page.locator("main").inner_text().split())
    expect(page.get_by_label("Multigraph").get_by_role("img")).to_have_accessible_name("A to A")
    assert [click["train"] for click in clicks_sent(page)] == [True, False, False, False]


def test_the_demos_token_opens_only_its_made_up_customers_and_only_while_it_is_live(service, versions):
    def status(user):
        return service.shopper.get("/sessions/s/recommendations", params=user).status_code

    promote(service, versions[0])
    customer = service.shopper.get("/demo/shop").json()["customers"][0]
    assert status(customer) == 200
    for change in ({"user_id": "17850"}, {"user_id": f"{customer['user_id']}.0"}, {"user_token": ""}):
        assert status(customer | change) == 401
    promote(service, versions[1])
    assert status(customer) == 401
    assert service.click("s", "any", **customer)["verified"] is False
    assert service.admin.get("/storefront/shop").json()["customers"] == []


def test_a_retrained_demo_does_not_open_the_edits_that_it_took_in(service, versions, tmp_path):
    home = Home(service.home)
    demo = home.open(versions[0])
    items = demo.items
    edited = replace(items, fields=items.fields | {"title": ["Secret", *items.fields["title"][1:]]})
    lineage = demo.manifest.lineage.model_copy(update={"parent": versions[0]})
    promote(service, copy_version(home, editable_copy(demo, tmp_path / "bundle", edited), lineage=lineage))
    assert ids(service.admin.get("/storefront/items?q=secret").json()) == items.ids[:1]
    assert set(ids(service.shopper.get("/demo/items?limit=9999").json())) == set(items.ids[1:])


def test_catalogue_text_stays_text_and_only_web_addresses_are_used(page, service, versions, website):
    promote(service, versions[1])
    odd = {"title": MARKUP, "category": MARKUP, "tags": [MARKUP], "price": 0}
    first, second = ids(service.admin.get("/storefront/items?limit=2").json())
    service.edit(
        {
            "item_id": "a/b <i>",
            "url": " java\tscript:window.ran=1",
            "image": "data:image/svg+xml,<svg/>",
            **odd,
        },
        {"item_id": second, "url": f"{website.url}/p", "image": f"{website.url}/photo.svg", **odd},
        {"item_id": first, "image": f"{website.url}/missing.png", **odd, "title": "W" * 2000},
    )
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(service.url)
    unlock(page)
    # A chip shows the lowest level of a path, which is what follows the last ">".
    page.get_by_role("group", name="Categories").get_by_role("button", name="bold</b").click()
    expect(page.locator(".catalogue .name")).to_have_text(["W" * 2000, MARKUP, MARKUP])
    for place in range(3):
        page.locator(".catalogue .face").nth(place).click()
        expect(page.locator(".product-page .name")).to_have_text(MARKUP if place else "W" * 2000)
        page.get_by_role("button", name="Add to cart").click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.go_back()
    expect(page.locator(".catalogue .clicked")).to_have_count(3)
    expect(page.locator(".legend bdi")).to_have_text(["W" * 2000, MARKUP, MARKUP])  # the new one by its title
    expect(page.locator(".catalogue img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".catalogue .tile")).to_have_count(2)
    page.locator(".to-cart").click()
    expect(page.locator(".cart .name")).to_have_text(["W" * 2000, MARKUP, MARKUP])
    assert page.locator("main a").evaluate_all("links => [...new Set(links.map(a => a.href))]") == [
        f"{website.url}/p"
    ]
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_categories_have_short_names_and_a_small_one_gives_way_in_the_play(page, service, versions):
    promote(service, versions[0])
    small = "camping > 2053013555631882655"
    service.edit(
        *({"item_id": f"few-{price}", "category": small, "price": price} for price in (0, 10, 20, 30))
    )
    page.goto(f"{service.url}/#operator")
    unlock(page)
    page.get_by_role("link", name="Storefront").click()
    page.get_by_role("group", name="Categories").get_by_role("button", name="camping …82655").click()
    expect(page.locator(".catalogue .category")).to_have_text(["camping …82655"] * 4)
    page.get_by_role("button", name="Play a thrifty and a lavish shopper").click()
    expect(page.locator("dialog > .note")).to_contain_text(
        "camping …82655 has too few prices to tell two budgets apart. Click 3 of 3 in camping."
    )
    thrifty, lavish = map(float, page.locator(".mean").all_text_contents())
    assert thrifty < lavish
