"""The whole loop, with real processes."""

import shutil

import pytest

from pasbr.home.registry import Home
from support.processes import Service, eventually, ids, pasbr


@pytest.mark.slow_with("sqlite")
def test_clicks_on_new_items_are_learned_served_and_rolled_back(home, store):
    shutil.rmtree(home / "shop")  # the log that it was trained on
    first = Home(home).live_version()
    with Service(home, archive_seconds=3600, **store) as service:
        anchor, sold_out = ids(service.recommend("nobody", k=2))
        service.edit(
            {"item_id": "kite", "price": 30, "category": "a new category"},
            {"item_id": "string", "price": 3},
            {"item_id": sold_out, "available": False},
        )
        service.click("visitor", anchor)
        assert "kite" not in ids(service.recommend("visitor"))
        events = [
            {"session_id": f"s{number}", "item_id": item, "price": 999, "category": "forged"}
            for number in range(100)
            for item in (anchor, "kite", "string", "not-in-the-shop")
        ]
        assert service.admin.post("/events", json=events).json()["accepted"] == 400

        pasbr("retrain", home=home, device="cpu", **store)
        second = Home(home).live_version()
        eventually(lambda: service.recommend("visitor")["model_version"] == second != first)
        shown = {item["item_id"]: item for item in service.recommend("visitor", k=5)["items"]}
        assert (shown["kite"]["price"], shown["kite"]["category"]) == (30, "a new category")
        service.click("visitor", "kite")
        assert "string" in ids(service.recommend("visitor", k=3))
        assert not {"not-in-the-shop", sold_out} & set(ids(service.recommend("visitor", k=500)))
        assert "forged" not in Home(home).open().vocabulary.category_names

        pasbr("models", "rollback", home=home)
        eventually(lambda: service.recommend("visitor")["model_version"] == first)
        erased = pasbr("forget", "--session", "visitor", home=home, **store)
        assert (
            "Erased 2 served clicks" in erased.stderr
            and service.recommend("visitor")["strategy"] == "popular"
        )
        assert "Nothing new" in pasbr("retrain", home=home, **store).stderr
        assert Home(home).live_version() == first


def test_only_clicks_with_the_admin_key_add_an_item(small_shop):
    with Service(small_shop.home.path) as service:
        for number in range(6):
            service.click(f"keyless-{number}", *["i1", "SALE moved to shop.example"] * 4)
            for item in ("i1", "from-the-server"):
                service.admin.post(f"/sessions/server-{number}/click", json={"item_id": item})
    (new,) = small_shop.retrain()
    assert small_shop.home.open(new.version).items.ids[120:] == ["from-the-server"]
