"""An experiment whose sums can be checked by hand, on one service or on two replicas."""

import secrets

from .processes import eventually, ids

PRICES = {"tent": 100, "tent-xl": 120, "gas": 2.5, "free": None}


def stock(service):
    """Four items in a category of their own, of which the tents are variants of one product."""
    groups = {"tent": "tents", "tent-xl": "tents"}
    service.edit(
        *(
            {"item_id": item, "price": price, "category": "worked", "group": groups.get(item)}
            for item, price in PRICES.items()
        )
    )


def start(service, version, share=0.5):
    service.admin.put("/models/experiment", json={"version": version, "share": share}).raise_for_status()


def enrol(service, each, **options):
    """New sessions, until each arm has `each` or more."""
    sessions = {"live": [], "experiment": []}
    while min(map(len, sessions.values())) < each:
        session = secrets.token_hex(8)
        sessions[service.recommend(session, k=1, **options)["arm"]].append(session)
    return sessions


def buy(service, session, *items, **fields):
    service.click(session, *items, type="purchase", **fields)


def send_orders(service, *lines):
    """Each line is a session, an order id, an item and further fields."""
    events = [
        {"session_id": session, "order_id": order, "item_id": item, "type": "purchase", **fields}
        for session, order, item, fields in lines
    ]
    service.admin.post("/events", json=events).raise_for_status()


def sums(service):
    arms = service.admin.get("/models/experiment").json()["arms"]
    return {arm["arm"]: (arm["sessions"], arm["orders"], arm["revenue"]) for arm in arms}


def work_through(one, two):
    """Shoppers and the shop's server use both services in turn. Returns the report."""
    stock(one)
    start(one, "external")
    eventually(lambda: two.admin.get("/traffic").json()["experiment"])
    eventually(lambda: two.admin.get("/items/gas").is_success)
    sessions = enrol(one, 3)
    (a, b, *_), (x, y, *_) = sessions.values()
    # A session that began as a guest's keeps its arm under a user of either arm, and is counted once.
    for user in range(8):
        for arm, session in (("live", a), ("experiment", x)):
            path = f"/sessions/{session}/recommendations?user_id={user}"
            assert two.admin.get(path).json()["arm"] == arm
    sizes = {arm: len(each) for arm, each in sessions.items()}

    def wait_for(live, experiment):
        expected = {"live": (sizes["live"], *live), "experiment": (sizes["experiment"], *experiment)}
        eventually(lambda: sums(one) == expected)

    shown = one.recommend(a, category="worked", exclude="tent-xl", placement="cart")
    assert "tent" in ids(shown)
    two.click(a, "tent", recommendation_id=shown["recommendation_id"])
    buy(one, a, "tent-xl", order_id="1", price=1)  # 120: the catalogue's, and not the shopper's
    buy(two, a, "gas", "gas", order_id="1", quantity=4)  # 10: a repeated line counts once
    buy(one, a, "gas", order_id="2")  # 2.5
    buy(two, b, "gas", "free")  # 2.5: without ids, they are one order
    buy(one, x, "tent", order_id="1")  # 100: another session's order, and credited to no reply
    buy(one, "in-no-arm", "tent")
    one.edit({"item_id": "tent", "price": 80})
    eventually(lambda: two.admin.get("/items/tent").json()["price"] == 80)
    buy(two, y, "tent")  # 80
    wait_for(live=(3, 135), experiment=(2, 180))
    report = one.admin.get("/models/experiment").json()
    assert report["arms"][0] == {
        "arm": "live",
        "sessions": sizes["live"],
        "orders": 3,
        "revenue": 135,
        "conversion": round(200 / sizes["live"], 4),
        "revenue_per_session": round(135 / sizes["live"], 4),
        "order_value": 45,
    }
    assert report["warnings"] == ["Order lines without a price count as 0, and there are 1 of them."]

    def placement():
        rows = two.admin.get("/models/results").json()
        return [
            (row["clicked"], row["converted"], row["revenue"]) for row in rows if row["placement"] == "cart"
        ]

    eventually(lambda: placement() == [(1, 1, 120)])

    # From here on only the shop's server is believed, also about a session that is gone.
    one.shopper.delete(f"/sessions/{a}").raise_for_status()
    for service in (one, two):
        send_orders(service, (a, "1", "tent-xl", {"price": 99.5}), (x, "1", "gas", {"quantity": 2}))
    wait_for(live=(1, 99.5), experiment=(1, 5))
    eventually(lambda: placement() == [(1, 1, 99.5)])

    assert two.admin.delete("/models/experiment").json()["running"] is False
    eventually(lambda: not one.admin.get("/traffic").json()["experiment"])
    assert one.recommend(x)["arm"] == "live"
    started = {"timestamp": report["started"]}
    send_orders(one, (y, "too late", "tent", {}), (y, "told late", "gas", started))
    wait_for(live=(1, 99.5), experiment=(2, 7.5))
    return one.admin.get("/models/experiment").json()
