import csv
import json
import math
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import pytest

from pasbr.service.schemas.replies import ClickReceipt, Recommendations, Session
from support.processes import ids, pasbr


def stateless(service, items, **options):
    return service.shopper.post("/recommendations", json={"items": items, **options}).json()


def test_a_click_is_acknowledged_and_shapes_the_next_reply(service, session, by_category):
    assert service.recommend(session)["strategy"] == "popular"
    receipt = service.click(session, *by_category["camping"][:2])
    assert receipt == {"session_id": session, "length": 2, "known_item": True, "duplicate": False}
    response = service.shopper.get(f"/sessions/{session}/recommendations")
    assert response.headers["cache-control"] == "no-store"
    reply = Recommendations.model_validate(response.json())
    assert (reply.strategy, reply.degraded, len({item.item_id for item in reply.items})) == (
        "pasbr",
        False,
        20,
    )
    assert [item.score for item in reply.items] == sorted((item.score for item in reply.items), reverse=True)
    assert reply.items[0].category == "camping" and reply.items[0].title


def test_every_route_gives_the_same_reply(service, session, by_category):
    clicked = by_category["audio"][3:6]
    service.click(session, *clicked[:2])
    options = {"k": 7, "max_price": 90, "exclude_tag": ["sugar"], "max_per_category": 4}
    response = service.shopper.post(
        f"/sessions/{session}/click", params=options, json={"item_id": clicked[2]}
    )
    with_click = ClickReceipt.model_validate(response.json()).recommendations.model_dump()
    assert (
        ids(with_click)
        == ids(service.recommend(session, **options))
        == ids(stateless(service, clicked, **options))
    )
    similar = service.shopper.get(f"/items/{clicked[0]}/similar", params=options).json()
    assert ids(similar) == ids(stateless(service, clicked[:1], **options))


def test_concurrent_sessions_each_get_their_own_reply(service, by_category):
    def visit(number):
        session, clicked = (
            f"busy-{number}",
            list(by_category.values())[number % len(by_category)][number % 7 :][:3],
        )
        service.click(session, *clicked)
        assert service.shopper.get(f"/sessions/{session}/recommendations?k=0").status_code == 422
        return session, clicked, service.recommend(session, k=5)

    with ThreadPoolExecutor(16) as pool:
        for session, clicked, reply in list(pool.map(visit, range(48))):
            assert (reply["session_id"], ids(reply)) == (session, ids(stateless(service, clicked, k=5)))


def test_exclude_seen(service, session, by_category):
    ungrouped = [
        item for item in by_category["snacks"] if not service.admin.get(f"/items/{item}").json()["group"]
    ]
    viewed, in_cart, put_back, bought, last = ungrouped[:5]
    service.click(session, viewed)
    service.click(session, in_cart, put_back, type="cart")
    service.click(session, bought, type="purchase")
    service.click(session, last)
    service.click(session, put_back, type="remove_from_cart")
    shown = {
        mode: set(ids(service.recommend(session, k=500, exclude_seen=mode)))
        for mode in ("none", "auto", "all")
    }
    assert shown["none"] >= set(ungrouped[:5])
    assert set(ungrouped) - shown["auto"] == {in_cart, bought, last}
    assert set(ungrouped) - shown["all"] == set(ungrouped[:5])


def test_a_beacon_and_a_form_post_are_read_as_json_and_counted_once(service, session):
    for content_type, duplicate in [
        ("text/plain;charset=UTF-8", False),
        ("application/x-www-form-urlencoded", True),
    ]:
        with service.client(headers={"content-type": content_type}) as fresh_connection:
            receipt = fresh_connection.post(
                f"/sessions/{session}/click", content='{"item_id": 7, "event_id": "e"}'
            )
            assert fresh_connection.post("/recommendations", content='{"items": []}').status_code == 200
        assert receipt.json() == {
            "session_id": session,
            "length": 1,
            "known_item": False,
            "duplicate": duplicate,
        }


def test_many_events_at_once_then_a_fresh_start(service, session, by_category):
    events = [{"session_id": session, "item_id": item, "event_id": item} for item in by_category["tools"][:3]]
    assert service.admin.post("/events", json={"events": [*events, {"item_id": "x"}]}).status_code == 422
    assert service.admin.post("/events", json={"events": events * 2}).json() == {
        "accepted": 3,
        "duplicates": 3,
    }
    described = service.admin.get(f"/sessions/{session}").json()
    assert [click["item_id"] for click in described["clicks"]] == by_category["tools"][:3]
    assert service.shopper.delete(f"/sessions/{session}").status_code == 200
    assert service.click(session, "x")["length"] == 1


def test_rank_returns_every_item_that_passes_with_unknown_ones_last(service, session, by_category):
    service.click(session, *by_category["camping"][:2])
    offered = ["stranger", *by_category["camping"], by_category["audio"][0], "stranger"]

    def rank(**options):
        return service.shopper.post(f"/sessions/{session}/rank", json={"items": offered, **options}).json()

    ranked = rank()
    assert sorted(ids(ranked)) == sorted(set(offered)) and ids(ranked)[-1] == "stranger"
    scores = {item["item_id"]: item["score"] for item in ranked["items"]}
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    for item in service.recommend(session, category="camping")["items"]:
        assert scores[item["item_id"]] == pytest.approx(item["score"], abs=1e-3)
    assert ids(rank(category=["audio"])) == by_category["audio"][:1]


def test_reasons_name_the_click_of_the_same_kind(service, session, by_category):
    clicks = {"camping": by_category["camping"][5], "audio": by_category["audio"][5]}
    service.click(session, *clicks.values())
    for category, clicked in clicks.items():
        items = service.recommend(session, category=category, explain=True, k=5)["items"]
        assert [item["because"][0]["item_id"] for item in items] == [clicked] * 5
        assert sum(reason["weight"] for reason in items[0]["because"]) == pytest.approx(1, abs=0.01)


def test_what_the_shopper_saw_informs_that_session_alone(service, session, by_category):
    service.click(session, "not-in-the-catalogue")
    assert service.recommend(session)["strategy"] == "popular"
    service.click(session, "not-in-the-catalogue", category="camping", price=100)
    reply = service.recommend(session, k=3)
    assert (reply["strategy"], reply["items"][0]["category"]) == ("pasbr", "camping")
    before = service.admin.get(f"/items/{by_category['tools'][0]}").json()
    service.click(session, by_category["tools"][0], price=9999)
    tolerances = {
        each["category"]: each for each in service.admin.get(f"/sessions/{session}").json()["price_tolerance"]
    }
    assert tolerances["tools"]["price_rank"] > 0.8
    assert service.admin.get(f"/items/{by_category['tools'][0]}").json() == before
    assert service.admin.get("/items/not-in-the-catalogue").status_code == 404


def median_rank(service, session, by_price, category, **options):
    top = ids(service.recommend(session, k=10, category=category, **options))
    return median(by_price.index(item) / len(by_price) for item in top)


def test_thrifty_and_lavish_shoppers_get_prices_far_apart(service, session, by_category):
    for number, (category, by_price) in enumerate(by_category.items()):
        thrifty, lavish = f"{session}-{number}-thrifty", f"{session}-{number}-lavish"
        service.click(thrifty, *by_price[1:4])
        service.click(lavish, *by_price[-4:-1])
        assert (
            median_rank(service, lavish, by_price, category)
            - median_rank(service, thrifty, by_price, category)
            >= 0.4
        )


def test_one_visitor_is_thrifty_in_one_category_and_lavish_in_another(service, session, by_category):
    service.click(session, *by_category["camping"][1:4], *by_category["audio"][-4:-1])
    camping, audio = (median_rank(service, session, by_category[name], name) for name in ("camping", "audio"))
    assert audio - camping >= 0.4
    described = Session.model_validate(service.admin.get(f"/sessions/{session}").json())
    assert described.intent[0].category == "audio"
    for tolerance in described.price_tolerance:
        prices = [click.price for click in described.clicks if click.category == tolerance.category]
        assert tolerance.min_price <= median(prices) <= tolerance.max_price
    assert {each.category: each.price_rank > 0.5 for each in described.price_tolerance} == {
        "camping": False,
        "audio": True,
    }


def test_price_weight_scales_price_fit_and_nothing_else(service, session, by_category):
    service.click(session, *by_category["camping"][1:4])
    off, usual, double = (
        {item["item_id"]: item for item in service.recommend(session, k=500, price_weight=weight)["items"]}
        for weight in (0, 1, 2)
    )
    assert min(item["price_fit"] for item in usual.values()) < -0.5
    for item_id in off.keys() & usual.keys() & double.keys():
        fit = usual[item_id]["price_fit"]
        assert (off[item_id]["price_fit"], double[item_id]["price_fit"]) == (
            0,
            pytest.approx(2 * fit, abs=1e-3),
        )
        assert fit <= 0 and usual[item_id]["score"] == pytest.approx(off[item_id]["score"] + fit, abs=1e-3)


def test_the_service_ranks_as_the_evaluator_does(service, demo_home, tmp_path):
    with (demo_home / "shop" / "clicks.csv").open(encoding="utf-8") as file:
        rows = [(row["session_id"], row["item_id"]) for row in csv.DictReader(file)][-300:]
    with (tmp_path / "test.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("session_id", "item_id"), *rows])
    evaluated = json.loads(pasbr("evaluate", tmp_path / "test.csv", "--json", home=demo_home).stdout)
    ranks, started = [], set()
    for session, item in rows:
        if session in started:
            shown = ids(service.recommend(f"replay-{session}", k=20, exclude_seen="none"))
            ranks.append(shown.index(item) + 1 if item in shown else math.inf)
        started.add(session)
        service.click(f"replay-{session}", item)
    assert evaluated["samples"] == len(ranks)
    assert evaluated["mrr@20"] == pytest.approx(100 * sum(1 / rank for rank in ranks) / len(ranks), abs=0.1)


CLICK = "/sessions/untouched/click"


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "cause"),
    [
        ("POST", CLICK, "", 400, "not JSON"),
        ("POST", CLICK, '{"item_id": NaN}', 400, "not JSON"),
        ("POST", CLICK, '{"item_id": "\\ud800"}', 400, "not JSON"),
        ("POST", CLICK, b'{"item_id": "\xff"}', 400, "not JSON"),
        ("POST", "/recommendations", "[" * 100_000, 400, "recursion"),
        ("POST", "/recommendations", " " * 600_000, 413, "512 KiB"),
        ("POST", CLICK, "[]", 422, "body"),
        ("POST", "/recommendations", "null", 422, "body"),
        ("POST", CLICK, "{}", 422, "item_id"),
        ("POST", CLICK, '{"item_id": true}', 422, "item_id"),
        ("POST", CLICK, '{"item_id": 1.5}', 422, "item_id"),
        ("POST", CLICK, json.dumps({"item_id": "x" * 257}), 422, "256"),
        ("POST", CLICK, '{"item_id": "x", "type": "like"}', 422, "type"),
        ("POST", CLICK, '{"item_id": "x", "price": 1e999}', 422, "price"),
        ("POST", CLICK, '{"item_id": "x", "price": true}', 422, "price"),
        ("POST", CLICK, '{"item_id": "x", "timestamp": 1e30}', 422, "timestamp"),
        ("POST", CLICK, '{"item_id": "x", "timestamp": "0001-01-01T00:00:00+23:00"}', 422, "timestamp"),
        ("POST", CLICK, '{"item_id": "x", "evnt_id": "e"}', 422, "evnt_id"),
        ("POST", CLICK + "?k=501", '{"item_id": "x"}', 422, "500"),
        ("POST", "/sessions/undefined/click", '{"item_id": "x"}', 422, "undefined"),
        ("DELETE", "/sessions/untouched%0A", None, 422, "session_id"),
        ("GET", "/sessions/a%2Fb/recommendations", None, 422, "session_id"),
        ("GET", f"/sessions/{'s' * 129}/recommendations", None, 422, "128"),
        ("GET", "/sessions/s/recommendations?min_price=nan", None, 422, "min_price"),
        (
            "GET",
            "/sessions/s/recommendations?min_price=9&max_price=1",
            None,
            422,
            "query: min_price is above",
        ),
        ("GET", "/sessions/s/recommendations?exclude_tags=sugar", None, 422, "exclude_tags"),
        ("GET", "/items/x/similar?exclude_tags=sugar", None, 422, "exclude_tags"),
        ("GET", "/items/%FF/similar", None, 422, "item_id"),
        ("GET", "/items/nobody/similar", None, 404, "no item"),
        ("POST", "/sessions/s/rank", json.dumps({"items": ["x"] * 1001}), 422, "1000"),
        ("DELETE", "/sessions/untouched/", None, 404, "/docs"),
        ("GET", CLICK, None, 405, "/docs"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_named_and_changes_nothing(service, method, target, body, status, cause):
    response = service.shopper.request(method, target, content=body)
    assert (response.status_code, set(response.json())) == (status, {"code", "detail"})
    assert cause in response.json()["detail"]
    assert service.admin.get("/sessions/untouched").json()["length"] == 0


def test_head_on_a_fast_route_is_checked_as_get_is(service):
    path = "/sessions/s/recommendations"
    assert [service.shopper.head(path, params={"k": k}).status_code for k in (1, 0)] == [200, 422]


def test_rank_takes_the_k_that_its_schema_gives_as_the_default(service, session):
    schema = service.admin.get("/openapi.json").json()["components"]["schemas"]["RankRequest"]
    body = {"items": [f"unknown-{n}" for n in range(600)], "k": schema["properties"]["k"]["default"]}
    assert len(service.admin.post(f"/sessions/{session}/rank", json=body).json()["items"]) == 600
