"""Hot swaps under load: failed requests, the time that a swap takes, and the workers' memory.

python -m benchmarks.swaps HOME

The live model of HOME is copied, and HOME is left as it is.
"""

import argparse
import http.client
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from pasbr.common.row_files import whole
from pasbr.home.registry import Home
from pasbr.model.bundle import Bundle

from .speed.output import print_table
from .speed.processes import Server, pasbr_server, redis_server
from .speed.shops import write_copy

# Enough that every worker gets some.
CONNECTIONS = 12
SWAP_LIMIT_SECONDS = 60


def _marked_copy(bundle: Bundle, home: Home, version: str) -> None:
    """Every item's title is the version, so that a reply which mixed two versions would show it."""
    items = bundle.items
    marked = replace(items, fields=items.fields | {"title": [version] * len(items)}, times=None)
    write_copy(bundle, home, version, marked, np.arange(len(items)))


class Shopper(threading.Thread):
    """Clicks and asks for recommendations at even intervals, on one connection."""

    def __init__(self, server: Server, number: int, item_ids: list[str], interval: float) -> None:
        super().__init__(daemon=True)
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
        self._number, self._item_ids, self._interval = number, item_ids, interval
        self.version: str | None = None
        self.latencies: list[float] = []
        self.failures: list[str] = []
        self.stop = threading.Event()

    def _ask(self, session: int, length: int, item_id: str) -> None:
        target = f"/sessions/s{self._number}-{session}/click?k=20"
        self._connection.request("POST", target, orjson.dumps({"item_id": item_id}))
        reply = orjson.loads(self._connection.getresponse().read())
        shown = reply["recommendations"]
        self.version = shown["model_version"]
        titles = [item["title"] for item in shown["items"]]
        if reply["length"] != length or shown["strategy"] != "pasbr" or titles != [self.version] * 20:
            raise ValueError(reply)

    def run(self) -> None:
        random = np.random.default_rng(self._number)
        due = time.perf_counter() + random.random() * self._interval
        while not self.stop.wait(max(0.0, due - time.perf_counter())):
            session, clicks = divmod(len(self.latencies), 8)
            try:
                self._ask(session, clicks + 1, self._item_ids[random.integers(len(self._item_ids))])
            except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
                self.failures.append(repr(error))
                self._connection.close()
            self.latencies.append(time.perf_counter() - due)
            due += self._interval


def _swap(home: Home, version: str, shoppers: list[Shopper]) -> float:
    """The seconds until every connection is answered by the version."""
    start = time.perf_counter()
    home.promote(version)
    while any(shopper.version != version for shopper in shoppers):
        if time.perf_counter() - start > SWAP_LIMIT_SECONDS:
            raise SystemExit(f"The service did not swap to {version}.")
        time.sleep(0.02)
    return time.perf_counter() - start


def _taken(shoppers: list[Shopper], marks: list[int]) -> list[float]:
    """Milliseconds at p50, p99 and worst, since each shopper's mark."""
    latencies = np.concatenate(
        [shopper.latencies[mark:] for shopper, mark in zip(shoppers, marks, strict=True)]
    )
    return (1000 * np.percentile(latencies, [50, 99, 100])).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--swaps", type=int, default=200)
    parser.add_argument("--rate", type=float, default=200, help="requests a second")
    arguments = parser.parse_args()
    bundle, versions = Home(arguments.home).open(), ("1", "2")
    learned = np.flatnonzero(whole(bundle.id_embeddings).any(axis=1))
    item_ids = [bundle.items.ids[row] for row in learned]

    with tempfile.TemporaryDirectory() as folder, redis_server() as redis:
        home = Home(Path(folder))
        for version in versions:
            _marked_copy(bundle, home, version)
        home.promote(versions[0])
        with pasbr_server(home.path, redis) as server:
            shoppers = [
                Shopper(server, n, item_ids, CONNECTIONS / arguments.rate) for n in range(CONNECTIONS)
            ]
            for shopper in shoppers:
                shopper.start()
            time.sleep(10)
            calm, marks = _taken(shoppers, [0] * CONNECTIONS), [len(each.latencies) for each in shoppers]
            workers, seconds, megabytes = server.workers(), [], []
            used = sum(sum(worker.cpu_times()[:2]) for worker in workers)
            for number in range(1, arguments.swaps + 1):
                seconds.append(_swap(home, versions[number % 2], shoppers))
                megabytes.append(max(worker.memory_info().rss for worker in workers) / 2**20)
            used = sum(sum(worker.cpu_times()[:2]) for worker in workers) - used
            for shopper in shoppers:
                shopper.stop.set()
                shopper.join()

    failures = [failure for shopper in shoppers for failure in shopper.failures]
    print_table(
        f"{arguments.swaps} swaps of {len(bundle.items):,} items, on {len(workers)} workers",
        (
            "Requests",
            "Failed",
            "Median swap, s",
            "Slowest swap, s",
            "A worker's CPU per swap, requests included, s",
        ),
        [
            (
                sum(len(shopper.latencies) for shopper in shoppers),
                len(failures),
                float(np.median(seconds)),
                max(seconds),
                used / len(workers) / arguments.swaps,
            )
        ],
    )
    rows = [("No swaps", *calm), ("One swap after another", *_taken(shoppers, marks))]
    print_table("Latency in ms, from when a request was due", ("", "p50", "p99", "Worst"), rows)
    parts = np.array_split(np.arange(arguments.swaps), min(8, arguments.swaps))
    rows = [(f"{part[0] + 1}–{part[-1] + 1}", max(megabytes[part[0] : part[-1] + 1])) for part in parts]
    print_table("The largest worker's resident memory", ("Swaps", "Peak, MiB"), rows)
    if failures:
        raise SystemExit(f"Requests failed, such as: {failures[0]}")


if __name__ == "__main__":
    main()
