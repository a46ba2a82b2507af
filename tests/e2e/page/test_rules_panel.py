"""The merchandiser's job, on the operator's page."""

import pytest
from playwright.sync_api import expect

from support.browsers import WIDTHS
from support.processes import ADMIN_KEY, ids

BRAND = "<b>Smith, Jones</b>"


@pytest.fixture
def panel(page, service):
    page.goto(f"{service.url}/#operator")
    page.get_by_label("Admin key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    yield page.get_by_role("region", name="Rules", exact=True)
    for rule in service.admin.get("/rules").json():
        service.admin.delete(f"/rules/{rule['name'].replace('/', '%2F')}")


def field(page, label):
    return page.locator("dialog").get_by_label(label, exact=True).first


def save(page):
    page.get_by_role("button", name="Save the rule").click()


def shown(page, name):
    return page.get_by_role("list", name=name).locator("bdi")


def test_a_merchandiser_previews_saves_edits_and_deletes_a_rule(page, panel, service):
    rare = ids(service.admin.get("/storefront/items?limit=10000").json())[-1]
    service.edit({"item_id": rare, "brand": BRAND, "title": "<i>Rare</i>"})
    before = service.recommend("guest", k=10)
    titles = [item["title"] for item in before["items"]]
    expect(panel).to_contain_text("There is no rule yet.")

    panel.get_by_role("button", name="Add a rule").click()
    field(page, "Name").fill("spring/sale")
    page.get_by_role("combobox", name="Action").select_option("pin")
    field(page, "Position").fill("2")
    save(page)
    alert = page.locator("dialog").get_by_role("alert")
    expect(alert).to_have_text("items: needs item_id, category, brand or tag.")
    field(page, "Brands").fill(BRAND)
    page.keyboard.press("Enter")
    expect(shown(page, "Before")).to_have_text(titles)
    expect(shown(page, "After")).to_have_text([titles[0], "<i>Rare</i>", *titles[1:-1]])
    assert service.admin.get("/rules").json() == []

    save(page)
    expect(panel.get_by_role("cell").first).to_have_text(f"Pin brand {BRAND} at position 2")
    assert ids(service.recommend("guest", k=10))[1] == rare

    panel.get_by_role("button", name="Edit spring/sale").click()
    page.get_by_role("combobox", name="Action").select_option("bury")
    field(page, "Times less likely").fill("4")
    page.get_by_text("Only in some placements").click()
    field(page, "Placements").fill("cart")  # without Enter
    field(page, "From").fill("2090-03-08T00:00")
    field(page, "Until").fill("2090-03-01T00:00")
    save(page)
    expect(alert).to_have_text("until should be after from.")
    expect(field(page, "Until")).to_be_focused()
    field(page, "Until").fill("2090-03-15T00:00")
    save(page)
    expect(panel.get_by_role("rowheader")).to_have_text("spring/sale scheduled")
    (rule,) = service.admin.get("/rules").json()
    assert (rule["action"], rule["weight"], rule["placements"]) == ("boost", 0.25, ["cart"])
    assert rule["items"] == {"brand": [BRAND]} and "position" not in rule

    panel.get_by_role("button", name="Delete spring/sale").click()
    page.locator("dialog").get_by_role("button", name="Delete").click()
    expect(panel).to_contain_text("There is no rule yet.")
    assert service.admin.get("/rules").json() == []


@pytest.mark.slow
def test_the_form_keeps_a_rule_as_it_was_survives_an_outage_and_fits_a_phone(page, panel, service):
    first, second, *_ = ids(service.recommend("guest"))
    name = "w" * 100
    rule = {
        "action": "boost",
        "weight": 0.3,
        "items": {"item_id": [second, "x" * 100]},
        "when": {"item_id": [first]},
        "placements": ["cart", "mail"],
        "from": "2020-01-01T10:00:30+02:00",
    }
    stored = service.admin.put(f"/rules/{name}", json=rule).json()
    panel.get_by_role("button", name="Refresh").click()
    panel.get_by_role("button", name="Edit").click()
    expect(page.locator("dialog")).to_contain_text("(not in the catalogue)")
    expect(shown(page, "After")).to_have_count(10)
    for width in (960, *reversed(WIDTHS.values())):
        page.set_viewport_size({"width": width, "height": 740})
        overflows = "all => all.map(each => each.scrollWidth - each.clientWidth)"
        assert set(page.locator("html, .scroll, dialog").evaluate_all(overflows)) == {0}, width
        expect(page.get_by_role("button", name="Save the rule")).to_be_in_viewport()

    page.context.set_offline(True)
    save(page)
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("The service does not answer")
    page.context.set_offline(False)
    save(page)
    expect(panel.get_by_role("status")).to_contain_text("is saved")
    assert service.admin.get("/rules").json() == [stored]

    panel.get_by_role("button", name="Add a rule").click()
    field(page, "Name").fill(name)
    field(page, "Tags").fill("gift")
    save(page)
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("another rule has it")
    assert service.admin.get("/rules").json() == [stored]
