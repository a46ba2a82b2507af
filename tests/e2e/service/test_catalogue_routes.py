import csv
import io
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pytest

from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import Edits
from pasbr.home.registry import Home
from pasbr.service.schemas.replies import Items
from support.processes import eventually, free_port, ids, pasbr


def on_every_worker(service, check):
    """New connections are spread over the workers, so twelve in a row have met both."""

    def on_a_new_connection():
        with service.client() as client:
            return check(client)

    eventually(lambda: all(on_a_new_connection() for _ in range(12)))


def test_an_unavailable_item_appears_on_no_route_and_no_worker(service, session, by_category):
    first, second = by_category["fitness"][:2]
    service.click(session, first)
    target = ids(service.recommend(session))[0]
    routes = [
        ("GET", f"/sessions/{session}/recommendations?k=500", None),
        ("GET", "/sessions/nobody/recommendations?k=500&exclude_seen=none&category=fitness", None),
        ("POST", f"/sessions/{session}-2/click?k=500&exclude_seen=none", {"item_id": target}),
        ("POST", "/recommendations", {"items": [target], "exclude_seen": "none"}),
        ("POST", f"/sessions/{session}/rank", {"items": [target, second]}),
        ("GET", f"/items/{first}/similar?k=500", None),
    ]

    def showing(client):
        return [f'"{target}"' in client.request(method, url, json=body).text for method, url, body in routes]

    service.edit({"item_id": target, "group": None})
    on_every_worker(service, lambda client: all(showing(client)))
    service.edit({"item_id": target, "available": False})
    on_every_worker(service, lambda client: not any(showing(client)))


def test_tripling_a_price_lowers_its_rank_for_a_thrifty_session(service, session, by_category):
    by_price = by_category["camping"]
    service.click(session, *by_price[:3])

    def ranking():
        return ids(service.shopper.post(f"/sessions/{session}/rank", json={"items": by_price[3:]}).json())

    best = ranking()[0]
    service.edit({"item_id": best, "price": 3 * service.admin.get(f"/items/{best}").json()["price"]})
    eventually(lambda: ranking().index(best) > 0)


@pytest.mark.parametrize("item_id", ["a/b", "x/similar", "a b", "é", "007", "50%2F"])
def test_a_new_item_is_recommended_and_counts_as_a_click(service, session, by_category, item_id):
    path = f"/items/{quote(item_id, safe='')}"
    assert service.edit({"item_id": item_id, "category": "audio", "price": 60}) == {"added": 1, "updated": 0}
    assert service.admin.get(path).json()["item_id"] == item_id
    service.click(session, by_category["audio"][12])
    on_every_worker(
        service, lambda c: item_id in ids(c.get(f"/sessions/{session}/recommendations?k=50").json())
    )
    assert service.click(f"{session}-2", item_id)["known_item"]
    reply = service.recommend(f"{session}-2")
    assert (reply["strategy"], reply["items"][0]["category"]) == ("pasbr", "audio")
    assert ids(service.shopper.get(f"{path}/similar").json()) == ids(reply)
    assert service.admin.delete(path).status_code == 200
    assert service.admin.get(path).status_code == 404
    on_every_worker(
        service, lambda c: item_id not in ids(c.get(f"/sessions/{session}/recommendations?k=500").json())
    )


def test_the_fallback_stays_in_a_new_category_and_near_its_price(service, session):
    prices = {"kite-seen": 20, "kite-dear": 150, "kite-near": 22}
    service.edit(
        *({"item_id": item_id, "category": "kites", "price": price} for item_id, price in prices.items())
    )
    service.click(session, "kite-seen")
    eventually(lambda: ids(service.recommend(session, k=2)) == ["kite-near", "kite-dear"])
    assert service.recommend(session)["strategy"] == "popular"


def test_blank_search_fields_leave_the_catalogue_whole(service):
    assert service.admin.get("/items?q=&category=").json() == service.admin.get("/items").json()


def test_an_edit_changes_the_fields_given_and_a_bad_batch_changes_nothing(service, by_category):
    item_id = by_category["tools"][0]
    before = service.admin.get(f"/items/{item_id}").json()
    refused = service.admin.patch(
        "/items", json={"items": [{"item_id": item_id, "price": 1}, {"item_id": "x", "price": -1}]}
    )
    assert (refused.status_code, refused.json()["detail"].split(":")[0]) == (422, "items[1].price")
    assert service.admin.get(f"/items/{item_id}").json() == before
    service.edit(
        {"item_id": item_id, "title": "Zebra <b>Saw</b>", "tags": ["a"]}, {"item_id": item_id, "price": None}
    )
    found = Items.model_validate(
        service.admin.get("/items", params={"q": "zEBRA", "category": "tools"}).json()
    )
    assert [item.model_dump() for item in found.items] == [
        before | {"title": "Zebra <b>Saw</b>", "tags": ["a"], "price": None}
    ]


def test_the_newer_of_an_edit_and_the_items_file_wins(demo_home):
    table = Home(demo_home).open().items
    assert "available" not in table.fields
    written = replace(table, file_fields=tuple(table.fields), file_time=100.0, times=None)
    catalogue, rows = Catalogue(Edits.of_table(written)), np.arange(2)
    from_file = catalogue.records(rows)
    edit = {"price": 1.5, "available": False}
    times = dict(zip(table.ids, (99.0, 101.0), strict=False))
    catalogue.apply(Edits.of({item: {f: (v, time) for f, v in edit.items()} for item, time in times.items()}))
    assert catalogue.records(rows) == [from_file[0] | {"available": False}, from_file[1] | edit]


def test_only_an_edit_that_adds_an_item_brings_it_into_a_model_that_lacks_it(demo_home):
    catalogue = Catalogue(Home(demo_home).open().packed_items)
    price = {"price": (1, 2.0)}
    catalogue.apply(Edits.of({"repriced": price, "added": price | {"listed": (True, 2.0)}}))
    assert catalogue.listed[catalogue.rows(["repriced", "added"])].tolist() == [False, True]


@pytest.mark.slow_with("sqlite")
def test_a_feed_replaces_the_catalogue_unless_it_looks_cut_off(service, tmp_path):
    def items(*arguments, **options):
        return pasbr(
            "items", *arguments, "--url", service.url, admin_key=service.settings["admin_key"], **options
        )

    def feed(rows):
        with (tmp_path / "feed.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / "feed.csv"

    def catalogue():
        return {item["item_id"]: item for item in service.admin.get("/items?limit=10000").json()["items"]}

    service.edit({"item_id": "formula", "title": "=1+1", "price": 2, "tags": ["a", "b"]})
    before, rows = catalogue(), list(csv.DictReader(io.StringIO(items("export").stdout)))
    assert rows[-1]["title"] == "'=1+1"
    in_cents = [row | {"price": float(row["price"] or 0) * 100} for row in rows]
    for bad, cause in [(rows[:50], "would remove"), (in_cents, "would reprice")]:
        refused = items("import", feed(bad), "--replace", check=False)
        assert refused.returncode == 1 and cause in refused.stderr
    gone, tonight = rows[0]["item_id"], [*rows[1:], rows[1] | {"item_id": "tonight"}]
    assert "1 items added and 1 changed" in items("import", feed(tonight), "--replace", "--dry-run").stdout
    assert catalogue() == before
    items("import", feed(tonight), "--replace")
    after = catalogue()
    assert after.pop("tonight")["available"] and after == before | {gone: before[gone] | {"available": False}}
    items("import", feed([{"item_id": gone, "price": 5}]), "--replace", "--force")
    assert [item_id for item_id, item in catalogue().items() if item["available"]] == [gone]
    items("import", feed(rows), "--force")


def test_a_feed_command_names_a_wrong_key_or_url(service):
    for url, cause in [
        (service.url, "answered 401"),  # so a key beyond ASCII reaches the service
        (f"http://127.0.0.1:{free_port()}", "See --url"),
        ("http://127.0.0.1:port", "See --url"),
    ]:
        refused = pasbr("items", "export", "--url", url, admin_key="clé", check=False)
        assert refused.returncode == 1 and cause in refused.stderr


def test_brands_and_category_paths_filter_every_route(service, session, by_category):
    seen, tee = by_category["audio"][0], {"category": "Wear > Tops > Tees", "price": 9, "regular_price": 12}
    service.edit(
        {"item_id": "tee", "brand": "Acme", "description": "<p>Soft</p>" + " " * 50_000, **tee},
        {"item_id": "top", "brand": "Zenith", "category": "Wear > Tops"},
        {"item_id": "hat", "brand": "Acme", "category": "Wear > Hats"},
        {"item_id": "cap", "category": "Wearables", "brand": "Acme"},
    )
    assert service.admin.get("/items/tee").json()["description"] == "Soft"
    assert service.admin.get("/items?category=Wear").json()["total"] == 3
    options = {"category": ["Wear"], "exclude_category": ["Wear > Hats"], "brand": ["Acme", "Zenith"]}
    options |= {"exclude_brand": ["Zenith"]}

    def replies(client):
        return [
            client.get(f"/sessions/{session}/recommendations", params=options).json(),
            client.get(f"/items/{seen}/similar", params=options).json(),
            client.post("/recommendations", json={"items": [seen]} | options).json(),
            client.post(f"/sessions/{session}/rank", json={"items": ["top", "tee", "hat"]} | options).json(),
        ]

    on_every_worker(service, lambda client: all(ids(reply) == ["tee"] for reply in replies(client)))
    (shown,) = replies(service.shopper)[0]["items"]
    assert shown.items() >= (tee | {"brand": "Acme"}).items() and "description" not in shown
