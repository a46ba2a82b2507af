"""The requests of each route's row, and the sessions and edits behind them."""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx
from redis import Redis

from pasbr.home import derived

from .load import request
from .processes import ADMIN_KEY, Server
from .shops import Shop

EDITS_A_SECOND, ITEMS_AN_EDIT = 10, 10


def admin_client(server: Server) -> httpx.Client:
    headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
    return httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False)


def store_sessions(server: Server, shop: Shop, name: str = "s") -> None:
    events = [
        {"session_id": f"{name}{number}", "item_id": item_id}
        for number, session in enumerate(shop.sessions)
        for item_id in session
    ]
    with admin_client(server) as client:
        for first in range(0, len(events), 10_000):
            client.post("/events", json={"events": events[first : first + 10_000]}).raise_for_status()


def store_plain_sessions(redis_url: str, shop: Shop) -> None:
    with Redis.from_url(redis_url).pipeline(transaction=False) as pipeline:
        for number, session in enumerate(shop.sessions):
            pipeline.rpush(f"plain:s{number}", *session)
        pipeline.execute()


def recommendations(shop: Shop, queries: Sequence[str] = ("",), name: str = "s") -> list[bytes]:
    return [
        request("GET", f"/sessions/{name}{number}/recommendations?k=20{queries[number % len(queries)]}")
        for number in range(len(shop.sessions))
    ]


def clicks(shop: Shop, name: str, query: str = "") -> list[bytes]:
    """New sessions, several hundred at a time, click by click; enough that none is sent twice in a run."""
    timed = [
        (lap * len(shop.sessions) + number + 100 * step, f"{name}{lap}-{number}", item_id)
        for lap in range(4)
        for number, session in enumerate(shop.sessions)
        for step, item_id in enumerate(session)
    ]
    return [
        request("POST", f"/sessions/{id_}/click{query}", {"item_id": item}) for _, id_, item in sorted(timed)
    ]


def filter_queries(server: Server) -> list[str]:
    """Sixty different filters, from ones that pass most of the shop to ones that pass a handful of items."""
    with admin_client(server) as client:
        categories = [item["category"] for item in client.get("/items?limit=10000").json()["items"][::500]]
    return [
        query
        for number, category in enumerate(categories)
        for query in (
            f"&exclude_tag=sugar&max_price={40 + 10 * number}",
            f"&category={category}",
            f"&tag=sale&min_price={number}&exclude_seen=all",
        )
    ]


def _edits(shop: Shop, chance: random.Random) -> dict[str, object]:
    item_ids = [chance.choice(chance.choice(shop.sessions)) for _ in range(ITEMS_AN_EDIT)]
    prices = (round(chance.lognormvariate(3.5, 1), 2) for _ in item_ids)
    return {"items": [{"item_id": id_, "price": price} for id_, price in zip(item_ids, prices, strict=True)]}


@contextmanager
def editing(server: Server, shop: Shop) -> Iterator[None]:
    """Reprices items that sessions have clicked, for as long as the block runs."""
    stop, chance, client = threading.Event(), random.Random(0), admin_client(server)

    def edit() -> None:
        while not stop.wait(1 / EDITS_A_SECOND):
            client.patch("/items", json=_edits(shop, chance)).raise_for_status()

    thread = threading.Thread(target=edit)
    thread.start()
    yield
    was_editing = thread.is_alive()
    stop.set()
    thread.join()
    client.close()
    if not was_editing:
        raise SystemExit("An edit failed.")


@contextmanager
def steering(server: Server, shop: Shop) -> Iterator[None]:
    """A hundred rules: boosts, exclusions and pins; half for all sessions, and half after a click in some category."""
    with admin_client(server) as client:
        items, chance = client.get("/items?limit=10000").json()["items"], random.Random(0)
        actions = [{"action": "boost", "weight": each} for each in (0.3, 1.5, 2, 3, 3, 10)]
        actions += [{"action": "exclude"}] * 3 + [{"action": "pin", "position": 3}]
        for number in range(100):
            item, other, rule = *chance.sample(items, 2), actions[number % 10]
            is_one = rule["action"] == "pin" and number < 90
            rule = rule | {
                "items": {"item_id": item["item_id"]} if is_one else {"category": item["category"]}
            }
            rule |= {"when": {"category": other["category"]}} if number >= 50 else {}
            client.put(f"/rules/{number}", json=rule).raise_for_status()
        time.sleep(1)
        yield
        for number in range(100):
            client.delete(f"/rules/{number}").raise_for_status()
        time.sleep(1)


def wait_for_live_counts(home: Path) -> None:
    while not any(home.glob(f"{derived.FOLDER}/counts-*")):
        time.sleep(0.2)
    time.sleep(1)


def other_routes(shop: Shop) -> dict[str, list[bytes]]:
    """In an order where no row changes what a later one reads."""
    chance, numbered = random.Random(0), list(enumerate(shop.sessions))
    items = [session[-1] for session in shop.sessions]
    return {
        "Recommendations, `explain=true`": recommendations(shop, ["&explain=true"]),
        "Recommendations, `max_per_category=3`": recommendations(shop, ["&max_per_category=3"]),
        "Recommendations, `strategy=context`": recommendations(shop, ["&strategy=context"]),
        "Recommendations, `k=500`": [each.replace(b"k=20", b"k=500") for each in recommendations(shop)],
        "Recommendations, `strategy=trending`": recommendations(shop, ["&strategy=trending"]),
        "Recommendations, `strategy=bought_together`": recommendations(shop, ["&strategy=bought_together"]),
        "Recommendations, `strategy=recently_viewed`": recommendations(shop, ["&strategy=recently_viewed"]),
        "Recommendations, unknown session": recommendations(shop, name="unknown"),
        "Click": clicks(shop, "c"),
        "`POST /recommendations`": [
            request("POST", "/recommendations", {"items": each}) for each in shop.sessions
        ],
        "Rank 50 items": [
            request("POST", f"/sessions/s{number}/rank", {"items": chance.sample(items, 50)})
            for number, _ in numbered
        ],
        "Similar": [request("GET", f"/items/{item_id}/similar") for item_id in items],
        "`GET /sessions/{id}`": [
            request("GET", f"/sessions/s{number}", admin=True) for number, _ in numbered
        ],
        "`GET /items/{id}`": [request("GET", f"/items/{item_id}", admin=True) for item_id in items],
        "`GET /items?q=`": [request("GET", f"/items?q={item_id}", admin=True) for item_id in items],
        "`POST /events`, 10 clicks": [
            request("POST", "/events", [{"session_id": f"e{number}", "item_id": item}] * 10, admin=True)
            for number, item in enumerate(items)
        ],
        "`PATCH /items`, 10 items": [
            request("PATCH", "/items", _edits(shop, chance), admin=True) for _ in items
        ],
        "`DELETE /sessions/{id}`": [request("DELETE", f"/sessions/s{n}") for n, _ in numbered],
    }
