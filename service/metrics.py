"""Prometheus metrics, summed over the workers. No label takes its values from a request."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest, multiprocess
from prometheus_client import Counter as CounterMetric
from prometheus_client.parser import text_string_to_metric_families

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
SUMMARIZED_COUNTERS = ("fallbacks", "unknown_item_clicks", "store_errors")

_request_seconds = Histogram(
    "pasbr_request_seconds",
    "The time from a request's arrival to its reply.",
    ["route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1),
)
batch_size = Histogram(
    "pasbr_batch_size", "Requests that were answered together.", buckets=(1, 2, 4, 8, 16, 32, 64, 128)
)
fallbacks = CounterMetric("pasbr_fallbacks", "Replies of popular items.")
degraded = CounterMetric(
    "pasbr_degraded_replies", "Replies made without the session, since the store failed."
)
unknown_items = CounterMetric("pasbr_unknown_item_clicks", "Clicks on items that the catalogue lacks.")
store_errors = CounterMetric("pasbr_store_errors", "Store round trips that failed.")


@cache
def request_seconds(route: str, status: int) -> Histogram:
    return _request_seconds.labels(route, status)


def exposition(gauges: Iterable[Metric] = ()) -> bytes:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    given: Any = SimpleNamespace(collect=lambda: gauges)
    return generate_latest(registry) + generate_latest(given)


def _percentile_ms(buckets: Counter[float], share: float) -> float | None:
    """The upper bound of the histogram bucket that holds this percentile; None beyond the last bucket."""
    bound = min(bound for bound, count in buckets.items() if count >= share * buckets[math.inf])
    return 1000 * bound if bound < math.inf else None


def summarize(exposition: str) -> dict[str, Any]:
    """Counts and latency percentiles for each route, from the Prometheus text format."""
    buckets: defaultdict[str, Counter[float]] = defaultdict(Counter)
    seconds: defaultdict[str, float] = defaultdict(float)
    by_status: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for family in text_string_to_metric_families(exposition):
        for sample in family.samples:
            route = sample.labels.get("route", "")
            if sample.name == "pasbr_request_seconds_bucket":
                buckets[route][float(sample.labels["le"])] += int(sample.value)
            elif sample.name == "pasbr_request_seconds_sum":
                seconds[route] += sample.value
            elif sample.name == "pasbr_request_seconds_count":
                by_status[route, sample.labels["status"][0]] += int(sample.value)
            else:
                totals[sample.name] += int(sample.value)
    routes = [
        {
            "route": route,
            "requests": counts[math.inf],
            "refused": by_status[route, "4"],
            "failed": by_status[route, "5"],
            "mean_ms": round(1000 * seconds[route] / counts[math.inf], 3),
            "p50_ms": _percentile_ms(counts, 0.5),
            "p99_ms": _percentile_ms(counts, 0.99),
        }
        for route, counts in sorted(buckets.items())
        if counts[math.inf]
    ]
    return {"routes": routes} | {name: totals[f"pasbr_{name}_total"] for name in SUMMARIZED_COUNTERS}
