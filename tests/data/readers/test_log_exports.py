"""Order exports and trackers' logs."""

import csv
import io
import json

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.events import visitor_keys
from pasbr.data.readers import read_log


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def json_cells(records):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(name for record in records for name in record)))
    writer.writeheader()
    for record in records:
        writer.writerow({k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in record.items()})
    return out.getvalue()


FORMS = pytest.mark.parametrize("form", [json_lines, json_cells])


def test_shopify_orders(exports, read):
    result = read(exports / "shopify-orders.csv", items=exports / "shopify-products.csv")
    assert result.sessions == [["JUG-L", "wool-sock"], ["0042"]]
    assert (result.dropped, result.lines("cancelled")) == ({"cancelled": 4}, [4, 5, 6])
    assert (result.summary["types"]["purchase"], result.log.quantities.tolist()) == (3, [1, 2, 1])
    assert (result.summary["platform"], result.summary["unused_columns"]) == ("Shopify orders", ["Total"])
    assert read(exports / "shopify-orders.csv").dropped == {"no_item": 1, "cancelled": 4}


def test_woocommerce_orders(exports, read):
    result = read(exports / "woocommerce-orders.csv")
    assert (result.sessions, result.dropped) == ([["jug-s", "12"], ["sock"]], {"cancelled": 2})
    assert result.field("price") == {"jug-s": 9.5, "12": 18, "sock": 5}
    assert result.field("title")["jug-s"] == "Jug: small"
    log = read_log(
        [exports / "woocommerce-orders.csv"], items=exports / "woocommerce-products.csv", visitor_keys=True
    )
    assert log.summary["catalogue"]["unlisted"] == 0
    assert log.user_keys.tolist() == visitor_keys(["7", "7", "cy@shop.example"]).tolist()
    assert visitor_keys(["ann@shop.example"])[0] in log.other_user_keys[0]


def track(second, event, **properties):
    time = f"2025-03-14T10:00:{second:02}Z"
    return {"type": "track", "event": event, "anonymousId": "v", "timestamp": time, "properties": properties}


A, B = {"product_id": "1", "sku": "a", "name": "Jug", "price": 9}, {"product_id": "2", "sku": "b", "price": 4}
SEGMENT = [
    {"type": "page", "anonymousId": "v", "timestamp": "2025-03-14T10:00:00Z", "properties": {"name": "Home"}},
    track(1, "Product List Viewed", category="Deals", products=[A, B]),
    track(2, "Product Clicked", **A),
    track(3, "Product Viewed", **A, products=[B]),
    track(4, "Product Clicked", **B),
    track(5, "Product Removed", **B),
    track(6, "Order Completed", order_id="T1", price=99, products=[A | {"quantity": 2}, B]),
]


@FORMS
def test_segment_has_single_products_and_lists(read, form):
    result = read(form(SEGMENT))
    assert (result.sessions, result.log.types.tolist()) == ([["1", "2", "1", "2"]], [0, 0, 2, 2])
    assert result.dropped == {"not_interest": 4, "same_click": 1}
    assert (result.field("price"), result.field("title")["1"]) == ({"1": 9, "2": 4}, "Jug")
    assert result.log.quantities.tolist() == [1, 1, 2, 1]


def test_a_tracker_s_item_is_the_id_that_the_items_file_knows(read):
    assert read(json_lines(SEGMENT), items="sku\na\nb\n").sessions == [["a", "b", "a", "b"]]
    assert read(json_lines(SEGMENT), item="properties.sku").sessions == [["a", "b", "a", "b"]]


def test_any_log_may_mix_single_items_and_lists(read):
    records = [
        {"session": 1, "item_id": "a"},
        {"session": 1, "recommended": [{"item_id": "x"}], "items": [{"sku": "b"}, {"sku": "c"}]},
    ]
    assert read(json_lines(records)).sessions == [["a", "b", "c"]]


def ga4(second, name, *items, currency="EUR"):
    parameters = [
        {"key": "ga_session_id", "value": {"int_value": 1700000000, "string_value": None}},
        {"key": "currency", "value": {"string_value": currency}},
    ]
    return {
        "event_timestamp": (1_700_000_000 + second) * 10**6,
        "event_name": name,
        "user_pseudo_id": "1.1",
        "event_params": parameters,
        "items": list(items),
    }


JUG = {"item_id": "a", "price": 10, "price_in_usd": 11, "item_category": "Home", "item_category2": "Pots"}
KITE = {
    "item_id": "b",
    "price": 3000,
    "price_in_usd": 20,
    "item_category": "Toys",
    "item_category2": "(not set)",
}


@FORMS
def test_google_analytics_counts_a_click_once(read, form):
    events = [ga4(0, "click"), ga4(1, "select_item", JUG), ga4(2, "view_item", JUG), ga4(3, "view_item", JUG)]
    result = read(form(events))
    assert (result.sessions, result.dropped) == ([["a", "a"]], {"not_interest": 1, "same_click": 1})
    assert (result.field("price"), result.field("category")) == ({"a": 10}, {"a": "Home > Pots"})


@pytest.mark.parametrize("currencies", [("EUR", "JPY"), (None, None)])
def test_google_analytics_with_local_currencies(read, currencies):
    log = json_lines(
        [ga4(1, "view_item", JUG, currency=currencies[0]), ga4(2, "view_item", KITE, currency=currencies[1])]
    )
    assert read(log).field("price") == {"a": 11, "b": 20}
    assert read(log, items="id,price\na,10\nb,\n").field("price") == {"a": 10, "b": None}


def test_currencies_side_by_side(read):
    log = "session,item,price,currency\n1,a,20,EUR\n1,b,450,SEK\n1,a,220,SEK\n"
    with pytest.raises(PasbrError, match=r"EUR, SEK.*only_currency=EUR"):
        read(log)
    assert read(log, only_currency="EUR").field("price") == {"a": 20, "b": None}


def test_a_damaged_json_cell_keeps_its_line(read):
    lines = json_cells([ga4(n, "purchase", JUG, KITE | {"price": 18}) for n in range(9)]).splitlines()
    lines[3], lines[5] = lines[3].replace('}]"', '"').replace('""EUR""}', '""EUR""}}]'), "too,short"
    assert read("\n".join(lines) + "\n").lines("malformed") == [4, 6]
    with pytest.raises(PasbrError, match="not valid JSON"):
        read("session,items\n1,[{'item_id': 'a'}]\n")


@FORMS
def test_amplitude_s_events_outside_a_session_go_by_device(read, form):
    rows = [("d1", 5, 0, "a"), ("d2", 5, 1, "b"), ("d1", 5, 50, "c"), ("d3", -1, 2, "d"), ("d3", -1, 3, "e")]
    rows += [("d4", -1, 4, "f"), ("d3", -1, 55, "g")]
    records = [
        {
            "event_type": "Viewed Product",
            "event_time": f"2025-03-14 10:{minute:02}:00",
            "device_id": device,
            "session_id": session,
            "event_properties": {"Product ID": item},
        }
        for device, session, minute, item in rows
    ]
    assert read(form(records)).sessions == [["b"], ["d", "e"], ["f"], ["a", "c"], ["g"]]


@FORMS
def test_snowplow_s_events(read, form):
    def event(second, action, *ids):
        schema = "com_snowplowanalytics_snowplow_ecommerce"
        return {
            "event": "unstruct" if action else "page_view",
            "domain_sessionid": "s",
            "user_id": "NULL",
            "derived_tstamp": f"2025-03-14 10:00:0{second}",
            f"unstruct_event_{schema}_snowplow_ecommerce_action_1_0_2": action and {"type": action},
            f"contexts_{schema}_product_1_0_0": [
                {"id": id, "price": "9.5", "category": "NULL"} for id in ids
            ],
            f"contexts_{schema}_transaction_1": [{"transaction_id": "T"}] if action == "transaction" else [],
        }

    events = [event(0, None), event(1, "list_view", "a", "b"), event(2, "product_view", "a")]
    result = read(form([*events, event(3, "remove_from_cart", "c"), event(4, "transaction", "a", "b")]))
    assert (result.sessions, result.log.types.tolist()) == ([["a", "a", "b"]], [0, 2, 2])
    assert (result.dropped, result.log.baskets.tolist()) == ({"not_interest": 4}, [-1, 0, 0])
    assert (result.field("price")["a"], result.field("category")["a"]) == (9.5, None)


def test_placeholders_in_any_log(read):
    log = "session,item,category\n-1,a,x\n1,NULL,x\n" + "1,b,NULL\n" * 6
    result = read(log)
    assert (result.dropped, result.field("category")) == ({"no_item": 1, "no_session": 1}, {"b": None})
    assert "no_item" not in read(log, items="id\nNULL\n").dropped


def test_a_type_column_is_known_by_its_values(read):
    result = read("session,item,badge,what\n1,a,sale,view\n1,b,,impression\n1,c,new,add_to_cart\n")
    assert (result.sessions, result.summary["columns"]["type"]) == ([["a", "c"]], "what")


def test_a_column_of_pages_is_no_type(read):
    assert read("session,item,source\n1,a,search\n1,b,detail\n1,c,cart\n").sessions == [["a", "b", "c"]]


def test_a_file_for_each_type_of_event(read):
    assert read(json_lines(SEGMENT[3:4]), json_lines(SEGMENT[-1:])).sessions == [["1", "1", "2"]]


def test_pages_without_an_item_are_no_fault(read):
    result = read("session,page_url,item\n1,/,\n1,/sale,\n1,/p/a,a\n")
    assert (result.sessions, result.dropped) == ([["a"]], {"not_interest": 2})


def test_a_last_row_of_the_brand_total(read):
    assert read("brand,session,item\nShell,1,a\nTotal,1,b\n").sessions == [["a", "b"]]
