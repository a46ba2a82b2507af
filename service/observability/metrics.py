"""Prometheus metrics, summed over the workers. No label takes its values from a request."""

from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest, multiprocess

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_request_seconds = Histogram(
    "pasbr_request_seconds",
    "The time from a request's arrival to its reply.",
    ["route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1),
)
batch_size = Histogram(
    "pasbr_batch_size", "Requests that were answered together.", buckets=(1, 2, 4, 8, 16, 32, 64, 128)
)
fallbacks = Counter("pasbr_fallbacks", "Replies of popular items.")
degraded = Counter("pasbr_degraded_replies", "Replies made without the session, since the store failed.")
unknown_items = Counter("pasbr_unknown_item_clicks", "Clicks on items that the catalogue lacks.")
store_errors = Counter("pasbr_store_errors", "Store round trips that failed.")


@cache
def request_seconds(route: str, status: int) -> Histogram:
    return _request_seconds.labels(route, status)


def exposition(gauges: Iterable[Metric] = ()) -> bytes:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    given: Any = SimpleNamespace(collect=lambda: gauges)
    return generate_latest(registry) + generate_latest(given)
