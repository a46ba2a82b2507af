"""Memory over a million requests, what Redis and the archive spend on each, and memory under large requests.

python -m benchmarks.soak HOME
"""

import argparse
import itertools
import json
import os
import random
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
from redis import Redis

from pasbr.data.items import MAX_NAME_LENGTH
from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.model.ranking.request import MAX_K, MAX_LIST_LENGTH
from pasbr.service.api.messages import MAX_SHOPPER_BODY

from .serving_home import add_home_argument, served
from .speed.load import peak, request
from .speed.output import print_table
from .speed.processes import Server
from .speed.shops import Shop
from .speed.traffic import editing

ROUND_SECONDS, MAX_ROUNDS, ROWS = 5, 200, 10
SESSION_TTL = 20  # so that sessions expire many times over, as they do in a day
LARGE_CONNECTIONS = 16


def _json(**fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()


def _names() -> list[str]:
    return [secrets.token_hex(MAX_NAME_LENGTH // 2) for _ in range(MAX_LIST_LENGTH)]


def large_requests(shop: Shop) -> dict[str, Callable[[], tuple[str, str, bytes]]]:
    """By kind, what makes a method, a target and a body. Valid ones differ each time, so that caches fill."""
    room, clicks = MAX_SHOPPER_BODY - 100, shop.sessions[0]
    numbers, objects = _json(items=[1.5] * (room // 4)), _json(item_id=[{}] * (room // 3))
    parameters, session = "&".join(f"a{n}=" for n in range(8000)), f"/sessions/{secrets.token_hex(16)}"
    ask = "POST", "/recommendations"
    return {
        "Refused: numbers for ids": lambda: (*ask, numbers),
        "Refused: a click of empty objects": lambda: ("POST", f"{session}/click", objects),
        "Refused: prices out of order": lambda: (*ask, _json(items=_names(), min_price=2, max_price=1)),
        "Refused: unknown parameters": lambda: ("GET", f"/items/x/similar?{parameters}", b""),
        "Refused: not JSON": lambda: (*ask, numbers[:-1]),
        "Refused: too large": lambda: (*ask, numbers * 2),
        "Largest filter": lambda: (*ask, _json(items=clicks, category=_names(), exclude=_names())),
        "Largest reply": lambda: (*ask, _json(items=clicks, k=MAX_K, explain=True)),
        "Largest `/rank`": lambda: ("POST", f"{session}/rank", _json(items=_names(), exclude=_names())),
    }


def _workers_megabytes(server: Server) -> str:
    return " / ".join(f"{each.memory_info().rss / 1e6:.1f}" for each in server.workers())


def soak_large(server: Server, shop: Shop, count: int) -> Iterator[list[object]]:
    yield ["Before", "", _workers_megabytes(server)]
    with (
        httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor(LARGE_CONNECTIONS) as pool,
    ):

        def send(make: Callable[[], tuple[str, str, bytes]], _: int) -> int:
            method, target, body = make()
            return client.request(method, target, content=body).status_code

        for kind, make in large_requests(shop).items():
            statuses = Counter(pool.map(partial(send, make), range(count)))
            replies = ", ".join(f"{times} × {status}" for status, times in sorted(statuses.items()))
            yield [kind, replies, _workers_megabytes(server)]


def visits(shop: Shop, chance: random.Random) -> list[bytes]:
    """New sessions, with a recommendation after each click. One in ten has a filter of its own."""
    timed = []
    for number, session in enumerate(shop.sessions * 2):
        path = f"/sessions/{secrets.token_hex(16)}"
        query = f"?max_price={chance.uniform(20, 200):.4f}&placement=p{number}" if number % 10 == 0 else ""
        for step, item_id in enumerate(session):
            click = {"item_id": item_id, "event_id": secrets.token_hex(8)}
            timed.append((number + 100 * step, request("POST", f"{path}/click", click)))
            timed.append((number + 100 * step + 50, request("GET", f"{path}/recommendations{query}")))
    return [each for _, each in sorted(timed)]


def soak(server: Server, redis: Redis, shop: Shop, total: int) -> Iterator[list[object]]:
    chance, done, next_row = random.Random(0), 0, total // ROWS
    for _ in range(MAX_ROUNDS):
        done += round(peak(server, visits(shop, chance), ROUND_SECONDS).rate * ROUND_SECONDS)
        if done >= next_row:
            next_row = (done * ROWS // total + 1) * total // ROWS
            workers = _workers_megabytes(server)
            yield [done, workers, server.process.memory_info().rss / 1e6, redis.info()["used_memory"] / 1e6]
        if done >= total:
            return


def costs(server: Server, redis: Redis, shop: Shop, archiver_seconds: float) -> dict[str, float]:
    sessions = list(itertools.islice(redis.scan_iter("*:session:*", count=1000), 1000))
    session_bytes = sum(redis.memory_usage(key) or 0 for key in sessions) / len(sessions)
    with open_archive(Home(shop.home)) as archive:
        count, files = archive.query("SELECT count(*) FROM clicks").fetchall()[0][0], archive.files()
        # The archiver waits for its lock, so these stay in the log.
        peak(server, visits(shop, random.Random(1)), 1)
        logs = redis.keys("*:log")
        log_bytes = sum(redis.memory_usage(key, samples=0) for key in logs) / sum(map(redis.xlen, logs))
    return {
        "Redis's bytes a session": session_bytes,
        "Redis's bytes a click that waits for the archive": log_bytes,
        "The archiver's µs a click": 1e6 * archiver_seconds / count,
        "The archive's bytes a click": sum(path.stat().st_size for path in files) / count,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_home_argument(parser)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--large", type=int, default=1000, help="Refused and largest requests, of each kind.")
    arguments = parser.parse_args()
    os.environ["PASBR_SESSION_TTL"] = str(SESSION_TTL)
    with served(arguments.home) as (server, redis_url, shop), Redis.from_url(redis_url) as redis:
        before = sum(server.process.cpu_times()[:2])
        with editing(server, shop):
            header = ["Requests", "Workers, MB", "Supervisor, MB", "Redis, MB"]
            print_table("Resident memory", header, soak(server, redis, shop, arguments.requests))
        state = redis.info("all")
        pairs = state["cmdstat_xadd"]["calls"]
        spent = {
            "Redis's µs a click with its recommendation": 1e6
            * (state["used_cpu_user"] + state["used_cpu_sys"])
            / pairs
        }
        time.sleep(12)  # for the last archiving
        spent |= costs(server, redis, shop, sum(server.process.cpu_times()[:2]) - before)
        print_table("Costs", ["", "Measured"], spent.items())
        header = ["Requests", "Replies", "Workers afterwards, MB"]
        print_table("Refused and largest requests", header, soak_large(server, shop, arguments.large))


if __name__ == "__main__":
    main()
