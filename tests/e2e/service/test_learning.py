"""Live counts, customers' histories and rules, on two replicas that share a Redis and a storage, and no folder."""

import os
import secrets
import shutil
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pasbr.client import sign_user
from pasbr.home import open_home
from pasbr.model.ranking.exploration import SHOWINGS
from pasbr.service.maintenance.backup import back_up
from pasbr.service.maintenance.forgetting import forget
from pasbr.service.settings import load_settings
from support.processes import Service, eventually, ids
from support.versions import copy_version

USER_KEY = "a-key-that-only-the-shop-has"


@pytest.fixture(scope="module")
def shop(demo_home, redis_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    shared = {
        "storage": f"file://{folder}/storage",
        "redis": redis_server.url,
        "redis_prefix": secrets.token_hex(4),
    }
    shutil.copytree(demo_home, folder / "job", ignore=shutil.ignore_patterns("served-from.json"))
    home = open_home(folder / "job", shared["storage"])
    with ExitStack() as stack:
        replicas = []
        for name in ("one", "two"):
            (folder / name).mkdir()
            options = {"archive_seconds": 0.3, "live_counts": True, "user_key": USER_KEY} | shared
            replicas.append(stack.enter_context(Service(folder / name, **options)))
        settings = load_settings(home=home.path, **shared)
        yield SimpleNamespace(one=replicas[0], two=replicas[1], home=home, settings=settings)


def on_both(shop, check):
    for replica in (shop.one, shop.two):
        eventually(lambda replica=replica: check(replica), seconds=30)


def similar(replica, item_id, **params):
    return replica.shopper.get(f"/items/{item_id}/similar", params={"k": 10, "explore": 0} | params).json()


def burst(replica, name, *item_ids, count=60, **fields):
    events = [
        {"session_id": f"{name}-{n}", "item_id": item, **fields} for n in range(count) for item in item_ids
    ]
    assert replica.admin.post("/events", json=events).status_code == 200


def test_clicks_change_lists_without_a_training_until_they_are_forgotten_pinned_or_rolled_back(shop):
    one, two = shop.one, shop.two
    anchor = ids(one.recommend("nobody", k=1))[0]
    one.edit(*({"item_id": name} for name in ("kite", "unasked", "erased")))
    frozen = similar(one, anchor)["items"]
    burst(one, "no-consent", anchor, "unasked", train=False)
    burst(one, "theirs", anchor, "erased", user_id="to-be-forgotten")
    burst(two, "burst", anchor, "kite")
    on_both(shop, lambda replica: {"kite", "erased"} <= {*ids(similar(replica, anchor))})
    assert "unasked" not in ids(similar(one, anchor))
    assert "kite" in ids(one.recommend("nobody", strategy="trending", k=3))

    forget(shop.settings, None, "to-be-forgotten")
    on_both(shop, lambda replica: {"kite", "erased"} & {*ids(similar(replica, anchor))} == {"kite"})

    counted, second = ids(similar(two, anchor)), copy_version(shop.home)
    two.stop()
    shop.home.promote(second)
    two.start()
    on_both(
        shop,
        lambda replica: (
            (reply := similar(replica, anchor))["model_version"] == second and ids(reply) == counted
        ),
    )

    shop.home.pin(True)
    on_both(shop, lambda replica: similar(replica, anchor)["items"] == frozen)
    shop.home.pin(False)
    on_both(shop, lambda replica: ids(similar(replica, anchor)) == counted)
    for path in (one.home / ".derived").glob("counts-*"):
        os.utime(path, (0, time.time() - 3600))
    eventually(lambda: similar(one, anchor)["items"] == frozen)

    first = shop.home.roll_back()
    burst(one, "later", "erased", "unasked")
    on_both(shop, lambda replica: "unasked" in ids(replica.recommend("nobody", strategy="trending", k=3)))
    reply = similar(two, anchor)
    assert reply["model_version"] == first and "kite" not in ids(reply)


def test_a_new_item_is_marked_while_it_is_tried_and_then_stops(shop):
    item = shop.one.recommend("nobody", k=30)["items"][-1]
    shop.one.edit({"item_id": "untried", "category": item["category"], "price": 1e5})

    def explored(explore=1):
        return [
            each["item_id"]
            for each in similar(shop.one, item["item_id"], k=20, explore=explore)["items"]
            if each.get("explored")
        ]

    assert eventually(explored) == ["untried"] and not explored(explore=0)
    assert sum(len(explored()) for _ in range(SHOWINGS + 20)) == SHOWINGS - 1
    eventually(
        lambda: any(
            path.read_text().count(f'"untried":{SHOWINGS}')
            for path in shop.one.home.glob("results/*-trials.json")
        )
    )


def test_only_a_verified_user_has_a_history_and_forget_erases_it(shop):
    one, token = shop.one, sign_user("u1", USER_KEY)
    bought, viewed, forged, unasked = ids(one.recommend("nobody", k=4, min_price=1, max_price=1000))
    visit = secrets.token_hex(8)
    one.click(
        secrets.token_hex(8), forged, type="purchase", user_id="u1", user_token=sign_user("u2", USER_KEY)
    )
    one.click(visit, unasked, type="purchase", user_id="u1", user_token=token, train=False)
    one.click(visit, bought, type="purchase", user_id="u1", user_token=token)
    one.click(visit, viewed, user_id="u1", user_token=token)

    def own(replica, strategy, **user):
        return ids(replica.recommend("a-session-without-clicks", strategy=strategy, **user))

    user = {"user_id": "u1", "user_token": token}
    on_both(shop, lambda replica: own(replica, "recently_viewed", **user) == [viewed, bought])
    assert own(one, "buy_again", **user) == [bought] and own(one, "pasbr", **user) != own(one, "pasbr")
    assert not own(one, "buy_again") and not ids(
        one.recommend(visit, strategy="buy_again", exclude_seen="none")
    )
    assert one.shopper.get("/sessions/s/recommendations?strategy=buy_again&user_id=u1").status_code == 401

    forget(shop.settings, None, "u1")
    on_both(shop, lambda replica: not own(replica, "recently_viewed", **user))


def test_rules_reach_every_replica_and_a_backup(shop, tmp_path):
    one = shop.one
    anchor, item = ids(one.recommend("nobody", k=200))[::199]
    rule = {"action": "pin", "position": 1, "items": {"item_id": [item]}}
    preview = one.admin.post(
        "/rules/spring%20sale/preview", json={"rule": rule, "items": [anchor], "k": 3}
    ).json()
    assert preview["after"][0]["rule"] == "spring sale" and preview["after"][1] == preview["before"][0]
    assert one.admin.get("/rules").json() == [] and one.shopper.put("/rules/a", json=rule).status_code == 401

    assert one.admin.put("/rules/spring%20sale", json=rule).json() == rule | {"name": "spring sale"}
    assert one.admin.get(f"/items/{anchor}/similar").json()["items"][0]["rule"] == "spring sale"
    on_both(shop, lambda replica: ids(similar(replica, anchor))[0] == item)
    assert "rule" not in similar(one, anchor)["items"][0]
    stored = shop.two.admin.get("/rules/spring%20sale").json()
    assert shop.two.admin.put("/rules/spring%20sale", json=stored).json() == stored
    back_up(shop.settings, tmp_path / "backup")
    assert "spring sale" in (tmp_path / "backup/models/rules.json").read_text()

    bad = [
        {"position": None},
        {"weight": 2},
        {"action": "boost"},
        {"items": {}},
        {"items": {"colour": ["red"]}},
    ]
    bad += [{"when": {"tag": []}}, {"position": 0}, {"from": "2027-02-02T00:00:00Z", "until": "2027-01-01"}]
    assert {one.admin.put("/rules/bad", json=rule | each).status_code for each in bad} == {422}
    assert [shop.two.admin.delete("/rules/spring%20sale").status_code for _ in range(2)] == [200, 404]
    on_both(shop, lambda replica: ids(similar(replica, anchor))[0] != item)
