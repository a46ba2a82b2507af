"""The operator's, the analyst's and the merchandiser's jobs, in a page that stays open while the service changes."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from pasbr.home.registry import Home
from support.browsers import WIDTHS
from support.experiments import enrol, send_orders, start
from support.processes import ADMIN_KEY, RedisServer, Service, eventually, ids
from support.versions import copy_version

BRAND = "<b>Smith, Jones</b>"


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def service(demo_home, redis, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("operator") / "home")
    with Service(home, redis=redis.url) as running:
        yield running


@pytest.fixture
def view(page, service):
    page.goto(f"{service.url}/#operator")
    page.get_by_label("Admin key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(page.locator(".models tbody tr").first).to_be_visible()
    return page


def press(page, name, confirmation=None):
    page.locator("main").get_by_role("button", name=name).click()
    page.locator("dialog").get_by_role("button", name=confirmation or name).click()


def served(service):
    return service.shopper.get("/health/ready").json()["model_version"]


def test_an_analyst_starts_an_experiment_reads_its_verdict_and_stops_it(view, service):
    panel = view.get_by_role("region", name="Experiment", exact=True)
    expect(panel).to_contain_text("No experiment has run yet.")
    panel.get_by_label("Compare the live model with").select_option("external")
    press(view, "Start an experiment", "Start")
    expect(view.locator(".notice")).to_contain_text("50% of sessions get your own recommender")
    expect(panel).to_contain_text("It is too early to tell")

    live = enrol(service, 40)["live"]
    reply = service.recommend(live[0], placement="cart")
    service.click(live[0], item := ids(reply)[0], recommendation_id=reply["recommendation_id"])
    send_orders(service, *((session, "1", item, {"price": 10}) for session in live))
    for name in ("Experiment", "Results by placement"):
        view.get_by_role("region", name=name, exact=True).get_by_role("button", name="Refresh").click()
    expect(panel).to_contain_text("The live model leads the external arm by 10.00 a session.")
    expect(panel.locator("tbody tr").first.get_by_role("cell")).to_have_text(
        [str(len(live)), str(len(live)), "100.00%", f"{10 * len(live):,.2f}", "10.00", "10.00"]
    )
    expect(view.locator(".results tr").filter(has_text="cart").get_by_role("cell").last).to_have_text("10.00")

    press(view, "Stop the experiment", "Stop")
    expect(view.locator(".notice")).to_be_hidden()
    expect(panel.get_by_role("heading")).to_have_text("Experiment ended")
    expect(panel).to_contain_text("The live model wins")


def test_no_figure_or_button_is_off_the_screen_at_any_width(tab, service):
    start(service, "popular")
    enrol(service, 2, placement="w" * 64)
    tab.open(f"{service.url}/#operator")
    tab.wait_for(".sign-in input")
    tab.each(".sign-in input", f"each.value = '{ADMIN_KEY}'")
    tab.click(".sign-in button")
    for part in (".experiment tbody", ".results tbody", ".communities li"):
        tab.wait_for(part)
    for width in (960, *reversed(WIDTHS.values())):
        tab.resize(width)
        assert set(tab.each("html, .scroll", "each.scrollWidth - each.clientWidth")) == {0}, width
    tab.click(".experiment .tools button:nth-child(2)")
    tab.click("dialog .primary")
    eventually(lambda: tab.text(".experiment h2") == "Experiment ended")


def test_a_rollback_does_what_its_dialog_says_or_nothing_and_says_what_shoppers_get(view, service, redis):
    home = Home(service.home)
    first, second, third = home.live_version(), copy_version(home), copy_version(home)
    live_row = view.locator(".models tr").filter(has=view.get_by_text("live", exact=True))
    home.promote(second)
    expect(live_row).to_contain_text(second)
    view.get_by_role("button", name="Roll back").click()
    expect(view.locator("dialog")).to_contain_text(first)
    home.promote(third)
    view.locator("dialog").get_by_role("button", name="Roll back").click()
    expect(view.locator("#problem")).to_contain_text("Nothing was rolled back")
    expect(live_row).to_contain_text(third)
    view.get_by_role("button", name="Dismiss").click()

    redis.stop()
    expect(view.locator(".traffic")).to_contain_text("which is down")
    press(view, "Roll back")
    status = view.locator(".models").get_by_role("status")
    expect(status).to_have_text(
        f"Shoppers still get model {third}. Model {second} takes over once the store is back."
    )
    expect(live_row).to_contain_text(third)
    assert service.admin.post(f"/models/{second}/promote").json()["still_serving"] == served(service) == third
    redis.start()
    expect(status).to_have_text(f"Model {second} is live.")
    assert served(service) == second


def test_wrong_paths_show_and_an_outage_s_message_goes_with_it(view, service):
    service.shopper.post("/session/s1/click", json={"item_id": "a"})
    row = view.get_by_role("row").filter(has_text="Unknown paths")
    expect(row.get_by_role("cell")).to_contain_text(["1", "1", "0"])

    view.context.set_offline(True)
    view.locator(".results").get_by_role("button", name="Refresh").click()
    expect(view.get_by_text("The service does not answer")).to_have_count(2)
    view.context.set_offline(False)
    expect(view.get_by_text("The service does not answer")).to_have_count(0)


def test_contexts_are_named_after_their_items(view, service):
    community = view.locator(".communities section").first
    title = community.locator("bdi").first.inner_text()
    expect(community.locator("li b").first).to_have_text(re.compile(r"^[\d,]+ shoppers$"))
    assert (
        community.get_by_role("heading").inner_text().split(", ")[0] in community.locator("ul").inner_text()
    )
    items = service.admin.get("/items", params={"q": title}).json()["items"]
    service.edit(*({"item_id": item["item_id"], "title": None, "brand": "Acme"} for item in items))
    labels = {f"Acme {item['category']} ({item['item_id']})" for item in items}
    assert service.admin.get("/contexts").json()["communities"][0]["patterns"][0]["titles"][0][0] in labels
    service.edit(*({name: item[name] for name in ("item_id", "title", "brand")} for item in items))


def test_the_examples_in_the_api_s_page_work_and_add_no_item(page, service):
    before = service.admin.get("/items?limit=10000").json()
    page.goto(f"{service.url}/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container").filter(has_text="admin key").get_by_role("textbox").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    page.locator(".close-modal").click()
    replies = {}
    for name in ("click", "similar", "edit_items"):
        operation = page.locator(f".opblock[id$='-{name}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response(lambda response: response.request.resource_type == "fetch") as reply:
            operation.get_by_role("button", name="Execute").click()
        assert reply.value.ok, name
        replies[name] = reply.value.json()
    assert replies["click"]["known_item"] and replies["edit_items"] == {"added": 0, "updated": 1}
    assert service.admin.get("/items?limit=10000").json() == before


@pytest.fixture
def rules(view, service):
    """The section "Rules". Its rules go with the test."""
    yield view.get_by_role("region", name="Rules", exact=True)
    for rule in service.admin.get("/rules").json():
        service.admin.delete(f"/rules/{rule['name'].replace('/', '%2F')}")


def field(page, label):
    return page.locator("dialog").get_by_label(label, exact=True).first


def save(page):
    page.get_by_role("button", name="Save the rule").click()


def shown(page, name):
    return page.get_by_role("list", name=name).locator("bdi")


def test_a_merchandiser_previews_saves_edits_and_deletes_a_rule(page, rules, service):
    rare = ids(service.admin.get("/storefront/items?limit=10000").json())[-1]
    service.edit({"item_id": rare, "brand": BRAND, "title": "<i>Rare</i>"})
    before = service.recommend("guest", k=10)
    titles = [item["title"] for item in before["items"]]
    expect(rules).to_contain_text("There is no rule yet.")

    rules.get_by_role("button", name="Add a rule").click()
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
    expect(rules.get_by_role("cell").first).to_have_text(f"Pin brand {BRAND} at position 2")
    assert ids(service.recommend("guest", k=10))[1] == rare

    rules.get_by_role("button", name="Edit spring/sale").click()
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
    expect(rules.get_by_role("rowheader")).to_have_text("spring/sale scheduled")
    (rule,) = service.admin.get("/rules").json()
    assert (rule["action"], rule["weight"], rule["placements"]) == ("boost", 0.25, ["cart"])
    assert rule["items"] == {"brand": [BRAND]} and "position" not in rule

    rules.get_by_role("button", name="Delete spring/sale").click()
    page.locator("dialog").get_by_role("button", name="Delete").click()
    expect(rules).to_contain_text("There is no rule yet.")
    assert service.admin.get("/rules").json() == []


@pytest.mark.slow
def test_the_form_keeps_a_rule_as_it_was_survives_an_outage_and_fits_a_phone(page, rules, service):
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
    rules.get_by_role("button", name="Refresh").click()
    rules.get_by_role("button", name="Edit").click()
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
    expect(rules.get_by_role("status")).to_contain_text("is saved")
    assert service.admin.get("/rules").json() == [stored]

    rules.get_by_role("button", name="Add a rule").click()
    field(page, "Name").fill(name)
    field(page, "Tags").fill("gift")
    save(page)
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("another rule has it")
    assert service.admin.get("/rules").json() == [stored]
