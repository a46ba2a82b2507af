"""A real service on the demo shop, whose log has gained a mission that depends on the country."""

import csv
import json
import shutil
from collections import Counter
from random import Random
from typing import NamedTuple

import pytest

from pasbr.data.events import views
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.model.bundle import MANIFEST_FILE, Bundle, seal
from pasbr.model.contexts.stored import ARRAYS_FILE, DOCUMENT_FILE
from pasbr.model.engines import open_engine
from pasbr.model.ranking.request import Options
from pasbr.service.recommender import Recommender
from pasbr.service.schemas.replies import Recommendations, Session
from pasbr.service.shopper_request import ShopperRequest
from pasbr.training.contexts import mine_into
from support.processes import RedisServer, Service, eventually, ids, pasbr

CONTEXT = {"strategy": "context"}


class Shop(NamedTuple):
    home: object
    items: dict
    mission: list  # its last item is sugary
    french: str  # what follows its first item in France
    sugary: set


@pytest.fixture(scope="module")
def shop(demo_home, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("contexts") / "home")
    with (home / "shop" / "items.csv").open(encoding="utf-8") as file:
        items = {item["item_id"]: item for item in csv.DictReader(file)}
    sugary = {item_id for item_id, item in items.items() if "sugar" in item["tags"].split("|")}

    def one(kind):
        return min(item_id for item_id, item in items.items() if item["title"].endswith(kind))

    mission, french = [one("Drill"), one("Kettle"), one("Tent"), one("Fudge")], one("Spade")
    with (home / "shop" / "clicks.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    rows, random = [[*row, "Spain"] for row in rows], Random(0)
    for number, (country, clicks) in enumerate(
        [("Spain", mission)] * 120 + [("France", [mission[0], french])] * 30
    ):
        day = f"2025-03-{random.randint(1, 30):02}"
        rows += [
            [f"p{number}", f"{day}T10:0{n}:00Z", item, "view", "", "", country]
            for n, item in enumerate(clicks)
        ]
    with (home / "planted.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*header, "Country"], *rows])

    log = read_log([home / "planted.csv"], items=home / "shop" / "items.csv", dimensions=["Country"])
    bundle = Home(home).open()
    assert log.items.ids == bundle.items.ids
    (bundle.path / MANIFEST_FILE).unlink()
    mine_into(bundle.path, log)
    seal(bundle.path, bundle.manifest)
    return Shop(home, items, mission, french, sugary)


@pytest.fixture(scope="module")
def service(shop):
    with Service(shop.home) as running:
        yield running


def ask(service, *items, **options):
    response = service.shopper.post("/recommendations", json={"items": items} | options)
    assert response.status_code == 200, response.text
    Recommendations.model_validate(response.json())
    return response.json()


def test_a_session_that_begins_the_mission_is_offered_its_continuation_first(service, shop):
    for done in (1, 2, 3):
        service.click("begins", shop.mission[done - 1])
        reply = service.recommend("begins", **CONTEXT)
        assert (reply["strategy"], ids(reply)[0]) == ("context", shop.mission[done])
        first = reply["contexts"][0]
        assert first["next_item_id"] == shop.mission[done]
        assert first["elements"][-2:] == [[shop.mission[done - 1]], [shop.mission[done]]]
        assert first["name"] == " → ".join(shop.items[item]["title"] for (item,) in first["elements"])
    assert "contexts" not in service.recommend("begins")


def test_the_shop_sees_the_contexts_that_a_session_has_begun_and_completed(service, shop):
    service.click("seen", *shop.mission[:3])
    contexts = Session.model_validate(service.admin.get("/sessions/seen").json()).contexts
    assert contexts[0].next_item_id == shop.mission[3]
    completed = [each.elements for each in contexts if each.next_item_id is None]
    assert completed[0] == [[item] for item in shop.mission[:3]]
    assert service.admin.get("/sessions/nobody").json()["contexts"] == []


def test_a_further_dimension_changes_the_answer_and_an_unknown_one_backs_off(service, shop):
    service.click("country", shop.mission[0])
    french = service.recommend("country", context=["Country:France", "month:3"], **CONTEXT)
    assert (ids(french)[0], french["segments"]) == (shop.french, ["Country:France", "month:3"])
    assert ids(service.recommend("country", context="Country:France"))[0] == shop.french
    unknown = service.recommend("country", context=["Country:Narnia", "Mood:good"], **CONTEXT)
    assert (unknown["items"], unknown["segments"]) == (service.recommend("country", **CONTEXT)["items"], [])
    empty = service.recommend("nobody", context="Country:France", **CONTEXT)
    assert (empty["strategy"], set(ids(empty)[:2])) == ("popular", {shop.mission[0], shop.french})


@pytest.mark.parametrize("value", ["France", ":France", "Country:"])
def test_a_malformed_dimension_is_refused(service, value):
    response = service.shopper.get("/sessions/s/recommendations", params={"context": value})
    assert response.status_code == 422
    assert "NAME:VALUE" in response.json()["detail"]


def test_a_long_reply_backs_off_to_every_eligible_item_with_falling_scores(service, shop):
    for options in ({}, {"context": "Country:France"}):
        reply = ask(service, shop.mission[0], k=500, exclude_seen="none", **CONTEXT, **options)
        scores = [item["score"] for item in reply["items"]]
        assert scores == sorted(scores, reverse=True)
        assert (
            len(set(ids(reply))) == len(scores) == len({it["group"] or key for key, it in shop.items.items()})
        )


def test_a_session_that_matches_nothing_gets_popular_items(service):
    reply = ask(service, "unknown", **CONTEXT)
    assert (reply["strategy"], reply["contexts"]) == ("popular", [])
    assert ids(reply) == ids(ask(service, strategy="popular"))


def test_every_filter_holds(service, shop):
    def found(**options):
        reply = ask(service, shop.mission[0], **CONTEXT, **options)
        assert reply["items"]
        assert {each["next_item_id"] for each in reply["contexts"]} <= set(ids(reply))
        return [shop.items[item_id] for item_id in ids(reply)]

    category = shop.items[shop.mission[2]]["category"]
    assert found(category=category)[0]["item_id"] == shop.mission[2]
    assert {item["category"] for item in found(category=category)} == {category}
    assert found(exclude=shop.mission[1:2])[0]["item_id"] != shop.mission[1]
    assert all(item["item_id"] in shop.sugary for item in found(tag="sugar"))
    assert all(20 <= float(item["price"]) <= 40 for item in found(min_price=20, max_price=40))
    assert max(Counter(item["category"] for item in found(max_per_category=2)).values()) == 2


def test_live_edits_hold_and_a_new_item_can_be_clicked(service, shop):
    service.edit(
        {"item_id": shop.mission[1], "available": False}, {"item_id": "brand-new", "available": False}
    )
    reply = ask(service, shop.mission[0], "brand-new", **CONTEXT)
    service.edit({"item_id": shop.mission[1], "available": True})
    assert reply["strategy"] == "context"
    assert shop.mission[1] not in json.dumps([reply["items"], reply["contexts"]])


def test_explain_names_the_clicks_that_began_the_patterns(service, shop):
    because = ask(service, *shop.mission[:2], explain=True, **CONTEXT)["items"][0]["because"]
    assert [reason["item_id"] for reason in because] == [shop.mission[1], shop.mission[0]]
    assert sum(reason["weight"] for reason in because) == pytest.approx(1, abs=0.01)


def replies_of_every_route(service, shop, session, clicks, options):
    post, everything = service.shopper.post, list(shop.items)
    yield service.recommend(session, **options)
    yield post("/recommendations", json={"items": clicks} | options).json()
    yield post(f"/sessions/{session}/rank", json={"items": everything} | options).json()
    yield service.shopper.get(f"/items/{shop.mission[2]}/similar", params=options).json()
    if clicks:
        receipt = post(f"/sessions/{session}/click", params=options, json={"item_id": clicks[-1]})
        yield receipt.json()["recommendations"]


@pytest.mark.parametrize("strategy", ["pasbr", "context", "popular"])
@pytest.mark.parametrize(
    "more", [{}, {"context": "Country:Spain"}, {"explain": True, "max_per_category": 90}]
)
def test_no_strategy_route_or_fallback_gives_a_sugary_item(service, shop, strategy, more):
    for number, clicks in enumerate([shop.mission[:3], ["unknown"], []]):
        session, options = f"sugar-{number}", {"k": 500, "strategy": strategy} | more
        if clicks:
            service.click(session, *clicks)
        for reply in replies_of_every_route(service, shop, session, clicks, options):
            assert shop.sugary & set(ids(reply))
        for reply in replies_of_every_route(
            service, shop, session, clicks, options | {"exclude_tag": "sugar"}
        ):
            text = json.dumps(reply)
            assert ids(reply) and not any(f'"{item_id}"' in text for item_id in shop.sugary)


def test_a_stated_constraint_outlives_the_store_and_is_never_stored_or_logged(shop, tmp_path):
    home = shutil.copytree(shop.home, tmp_path / "home", ignore=shutil.ignore_patterns("*.log"))
    stated = {"exclude_tag": ["sugar", "a-private-matter"], "k": 500}
    with RedisServer(tmp_path, "--rdbcompression", "no") as store, Service(home, redis=store.url) as service:
        for strategy in ("pasbr", "context"):
            query = stated | {"strategy": strategy}
            receipt = service.shopper.post(
                "/sessions/s1/click", params=query, json={"item_id": shop.mission[2]}
            )
            assert receipt.json()["recommendations"]["strategy"] == strategy
        store.client.save()
        store.stop()
        eventually(lambda: service.recommend("s1")["degraded"])
        for more in ({}, CONTEXT, {"context": "Country:Spain"}):
            reply = service.recommend("s1", **stated, **more)
            assert reply["degraded"] and ids(reply) and not shop.sugary & set(ids(reply))
        assert "a-private-matter" not in service.shopper.get("/metrics").text
    assert shop.mission[2].encode() in (tmp_path / "dump.rdb").read_bytes()
    assert not any(b"a-private-matter" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_command_lists_the_mission(shop):
    document = json.loads(pasbr("contexts", "--json", home=shop.home).stdout)
    listed = [
        [item["item_id"] for element in each["elements"] for item in element] for each in document["patterns"]
    ]
    assert shop.mission in listed
    assert {each["community"] for each in document["patterns"]} <= {
        each["id"] for each in document["communities"]
    }
    assert "Country:France" in document["segments"]
    text = " ".join(pasbr("contexts", home=shop.home).stdout.split())
    assert " → ".join(shop.items[item]["title"] for item in shop.mission[:2]) in text


def test_a_model_without_contexts_serves_popular_items_and_the_command_says_why(shop, tmp_path):
    home = shutil.copytree(shop.home / "models", tmp_path / "models").parent
    bundle = Home(home).open()
    for name in (DOCUMENT_FILE, ARRAYS_FILE, MANIFEST_FILE):
        (bundle.path / name).unlink()
    seal(bundle.path, bundle.manifest)
    bundle = Bundle.open(bundle.path)
    recommender = Recommender(bundle, open_engine(bundle, "cpu", "onnx"))
    request = ShopperRequest(Options(context=["month:3"]), views(shop.mission[:1]))
    (reply,) = recommender.recommend([request])
    assert (reply["strategy"], len(reply["items"]), reply["contexts"]) == ("popular", 20, [])
    assert "has no contexts" in pasbr("contexts", home=home, check=False).stderr
