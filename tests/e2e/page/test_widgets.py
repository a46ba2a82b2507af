"""The storefront's product page, cart and returning customers, with the widgets that each shows."""

import pytest

from support.browsers import WIDTHS
from support.processes import eventually, ids


def shown(tab, part):
    return tab.each(f"{part} .product", "each.dataset.item")


def expect_shelf(tab, name, reply):
    assert ids(reply)
    eventually(lambda: shown(tab, f".shelf.{name}") == ids(reply))


def open_product(tab, service, words):
    (item,) = service.shopper.get("/demo/items", params={"q": words}).json()["items"]
    tab.click(".to-catalogue")
    tab.each(".search input", f"(each.value = '{words}', each.dispatchEvent(new Event('input')))")
    eventually(lambda: shown(tab, ".catalogue") == [item["item_id"]])
    tab.click(".catalogue .face")
    tab.wait_for(".shelf.bought-together .product")
    return item


def test_from_a_product_page_through_the_cart_to_an_order(tab, service, network):
    tab.open(network.url)
    expect_shelf(tab, "trending", service.recommend("nobody", strategy="trending", k=4))
    assert not tab.each(".buy-again") and not tab.text(".recently-viewed .grid")

    tent = open_product(tab, service, "dome tent")
    for route in ("bought-together", "similar"):
        expect_shelf(tab, route, service.shopper.get(f"/items/{tent['item_id']}/{route}?k=4").json())
    together = tab.each(".bought-together .name")
    assert together[0].endswith("Tent Pegs") and not any(name.endswith("Tent") for name in together)
    tab.click(".product-page button")
    keyboard = open_product(tab, service, "backlit keyboard")
    expect_shelf(tab, "recently-viewed", {"items": [tent]})
    tab.click(".product-page button")
    tab.click(".to-cart")
    assert tab.text(".cart footer .price") == f"{tent['price'] + keyboard['price']:.2f}"
    tab.wait_for(".with-cart .product")
    assert all(words in tab.text(".with-cart .name") for words in ("Tent Pegs", "Mouse"))

    tab.click(".cart .product:last-child .remove")
    alone = {"items": [tent["item_id"]], "strategy": "bought_together", "k": 4}
    expect_shelf(tab, "with-cart", service.shopper.post("/recommendations", json=alone).json())
    pegs, credit = shown(tab, ".with-cart")[0], network.asked("/recommendations")
    tab.click(".with-cart .face")
    tab.click(".product-page button")
    tab.go("history.back()")
    eventually(lambda: shown(tab, ".cart") == [tent["item_id"], pegs])
    tab.click(".cart .primary")
    assert "The order is placed." in tab.text(".cart") and tab.text(".to-cart").strip() == "Cart"

    eventually(lambda: len(network.asked("/click")) == 9)
    sent = [each.body for each in network.asked("/click")]
    assert [each["type"] for each in sent] == (
        ["view", "cart"] * 2 + ["remove_from_cart", "view", "cart"] + ["purchase"] * 2
    )
    assert sent[5]["recommendation_id"] in {each.reply.json()["recommendation_id"] for each in credit}
    assert sent[7]["order_id"] == sent[8]["order_id"] and not any("user_id" in each for each in sent)


def test_a_returning_customer_gets_a_first_page_and_their_staples(tab, service, network):
    customer = service.shopper.get("/demo/shop").json()["customers"][0]
    eventually(lambda: ids(service.recommend("nobody", strategy="buy_again", **customer)))
    tab.open(network.url)
    tab.wait_for(".recommendations .product")
    guests = shown(tab, ".recommendations")
    tab.choose("visitor", "1")
    for strategy in ("buy_again", "recently_viewed"):
        reply = service.recommend("nobody", strategy=strategy, k=4, **customer)
        expect_shelf(tab, strategy.replace("_", "-"), reply)
    assert shown(tab, ".recommendations") == ids(service.recommend("nobody", k=8, **customer)) != guests
    assert "first page" in tab.text(".recommendations > .note")
    assert all(" " in name for name in tab.each("summary .because bdi"))  # titles, and not ids

    tab.click(".buy-again .face")
    tab.wait_for(".legend li")
    assert network.asked("/click")[-1].reply.json()["verified"]
    tab.choose("visitor", "0")
    eventually(lambda: shown(tab, ".recommendations") == guests)
    assert not tab.each(".buy-again, .product-page")


@pytest.mark.slow
def test_a_customers_order_joins_their_history(tab, service, network):
    customer = service.shopper.get("/demo/shop").json()["customers"][1]
    tab.open(network.url)
    tab.wait_for(".recommendations .product")
    tab.choose("visitor", "2")
    item = open_product(tab, service, "valve amplifier")
    for selector in (".product-page button", ".to-cart", ".cart .primary"):
        tab.click(selector)
    eventually(lambda: item["item_id"] in ids(service.recommend("nobody", strategy="buy_again", **customer)))


@pytest.mark.slow
def test_the_product_page_and_the_cart_fit_every_width(tab, service, network):
    tab.open(network.url)
    open_product(tab, service, "ultralight winter sleeping mat")
    for selector in (".product-page button", ".to-cart"):
        tab.click(selector)
        tab.wait_for(".shelf .product")
        for width in (*WIDTHS.values(), 759, 760, 1179, 1180):
            tab.resize(width)
            assert tab.js("document.documentElement.scrollWidth") <= width
            assert not any(
                tab.each(".pages .panel, .shelf header", "each.scrollWidth > each.offsetWidth + 1")
            )


@pytest.mark.slow
def test_an_item_on_trial_is_marked(tab, service, network):
    def trial_after(item_id):
        reply = service.shopper.post("/recommendations", json={"items": [item_id], "k": 8}).json()
        return any(item.get("explored") for item in reply["items"])

    service.edit({"item_id": "new-1", "title": "Garden Kneeler", "category": "garden", "price": 20})
    garden = ids(service.shopper.get("/demo/items?category=garden&limit=12").json())
    clicked = eventually(lambda: next(filter(trial_after, garden), None))
    tab.open(network.url)
    open_product(tab, service, clicked)
    tab.wait_for(".recommendations .explored")
    assert tab.each(".recommendations .explored", "each.closest('.product').dataset.item") == ["new-1"]
