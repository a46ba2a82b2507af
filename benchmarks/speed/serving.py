"""The service over HTTP: against the baselines, route by route, and under a fixed arrival rate."""

import csv
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from . import traffic
from .load import at_rate, peak, request
from .output import plot, print_table
from .processes import ADMIN_KEY, Server, baseline_server, pasbr_server, redis_server, run_pasbr
from .shops import Shop

SHARES_OF_PEAK = (0.1, 0.25, 0.5, 0.65, 0.8)
FEED_ITEMS = 100_000


def side_by_side(shop: Shop, work: Path, seconds: int) -> None:
    requests = traffic.recommendations(shop)
    with (
        redis_server() as redis,
        pasbr_server(shop.fresh_home(work / "on-redis"), redis) as ours,
        pasbr_server(shop.fresh_home(work / "embedded"), None) as embedded,
        baseline_server("plain", shop.home, redis) as plain,
        baseline_server("empty", shop.home, redis) as empty,
    ):
        traffic.store_sessions(ours, shop)
        traffic.store_sessions(embedded, shop)
        traffic.store_plain_sessions(redis, shop)
        for name in ("on-redis", "embedded"):
            traffic.wait_for_live_counts(work / name)
        servers = {
            "Empty FastAPI route": (empty, [request("GET", "/")]),
            "Plain FastAPI + DGL": (plain, requests),
            "pasbr on Redis": (ours, requests),
            "pasbr on the embedded store": (embedded, requests),
        }
        results = {}
        for name, (server, sent) in servers.items():
            peak(server, sent, 1)  # to warm up
            results[name] = peak(server, sent, seconds), peak(server, sent, seconds, connections=1)
    (ceiling, _), (plain_peak, plain_alone), *_ = results.values()
    print_table(
        "Recommendations, side by side",
        (
            "Server",
            "A second",
            "× plain",
            "Of the empty route",
            "Alone, p50 ms",
            "Of plain's",
            "Workers' shares",
        ),
        (
            (
                name,
                busy.rate,
                busy.rate / plain_peak.rate,
                f"{busy.rate / ceiling.rate:.0%}",
                alone.p50,
                f"{alone.p50 / plain_alone.p50:.0%}",
                busy.worker_shares,
            )
            for name, (busy, alone) in results.items()
        ),
    )


def routes(shop: Shop, work: Path, seconds: int) -> None:
    def rows(server: Server) -> Iterator[tuple[str, float]]:
        plain, filtered = (
            traffic.recommendations(shop),
            traffic.recommendations(shop, traffic.filter_queries(server)),
        )
        peak(server, plain, 1)
        yield "Recommendations", peak(server, plain, seconds).rate
        with traffic.steering(server, shop):
            yield "Recommendations, under 100 rules", peak(server, plain, seconds).rate
        yield "Recommendations, filtered", peak(server, filtered, seconds).rate
        with traffic.editing(server, shop):
            yield "Recommendations, filtered, while prices change", peak(server, filtered, seconds).rate
        for name, requests in traffic.other_routes(shop).items():
            yield name, peak(server, requests, max(2, seconds // 2)).rate

    with redis_server() as redis, pasbr_server(shop.fresh_home(work / "on-redis"), redis) as server:
        traffic.store_sessions(server, shop)
        traffic.wait_for_live_counts(work / "on-redis")
        rates = dict(rows(server))
    relative = ((name, rate, f"{rate / rates['Recommendations']:.0%}") for name, rate in rates.items())
    print_table("Each route, on Redis", ("Request", "A second", "Of the first row"), relative)


def latency(shop: Shop, work: Path, seconds: int) -> None:
    """A click with `?k=20`, which stores it and recommends in one round trip."""
    rows, lines = [], {}
    with redis_server() as redis:
        for store, url in (("Redis", redis), ("Embedded", None)):
            with pasbr_server(shop.fresh_home(work / "latency"), url) as server:
                highest = peak(server, traffic.clicks(shop, "peak", "?k=20"), seconds).rate
                rows.append((store, highest, "100%", "", "", "", "", ""))
                for rate in sorted([2000.0, *(share * highest for share in SHARES_OF_PEAK)]):
                    load = at_rate(server, traffic.clicks(shop, f"at{rate:.0f}-", "?k=20"), rate, seconds)
                    figures = load.p50, load.p90, load.p99, load.worst, load.p99 / load.p50
                    rows.append((store, load.rate, f"{rate / highest:.0%}", *figures))
                    for name in ("p50", "p99"):
                        lines.setdefault(f"{store}, {name}", []).append((load.rate, getattr(load, name)))
    header = ("Store", "A second", "Of its peak", "p50 ms", "p90 ms", "p99 ms", "Worst ms", "p99 / p50")
    print_table("Click and recommend, at a fixed arrival rate", header, rows)
    plot(work / "latency.svg", "Clicks with recommendations, a second", "Milliseconds", lines)


def _write_feed(server: Server, path: Path) -> None:
    """The catalogue with a tenth of its prices changed, and new items up to the feed's size."""
    run_pasbr("items", "export", path, "--url", server.url, PASBR_ADMIN_KEY=ADMIN_KEY)
    with path.open(encoding="utf-8", newline="") as file:
        items = list(csv.DictReader(file))
    for item in items[::10]:
        item["price"] = str(float(item["price"] or 1) * 1.2)
    items += [
        items[number % len(items)] | {"item_id": f"new-{number}"} for number in range(FEED_ITEMS - len(items))
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(items[0]))
        writer.writeheader()
        writer.writerows(items)


def feed(shop: Shop, work: Path, seconds: int) -> None:
    def row(store: str, url: str | None) -> tuple[object, ...]:
        requests, loads, done = traffic.recommendations(shop), [], threading.Event()
        with pasbr_server(shop.fresh_home(work / "feed"), url) as server:
            traffic.store_sessions(server, shop)
            _write_feed(server, work / "feed.csv")

            def shoppers() -> None:
                while not done.is_set():
                    loads.append(at_rate(server, requests, 500, seconds))

            thread, start = threading.Thread(target=shoppers), time.perf_counter()
            thread.start()
            try:
                run_pasbr(
                    "items",
                    "import",
                    work / "feed.csv",
                    "--replace",
                    "--url",
                    server.url,
                    PASBR_ADMIN_KEY=ADMIN_KEY,
                )
                took, was_running = time.perf_counter() - start, thread.is_alive()
            finally:
                done.set()
                thread.join()
            if not was_running:
                raise SystemExit("A shopper's request failed during the import.")
        with pasbr_server(work / "feed", url) as restarted:
            return (
                store,
                took,
                max(each.p99 for each in loads),
                max(each.worst for each in loads),
                restarted.start_seconds,
            )

    with redis_server() as redis:
        print_table(
            f"A feed of {FEED_ITEMS:,} items, beside 500 recommendations a second",
            ("Store", "Import, s", "p99 ms", "Worst ms", "Next start-up, s"),
            (row(store, url) for store, url in (("Redis", redis), ("Embedded", None))),
        )
