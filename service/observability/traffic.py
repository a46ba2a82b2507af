"""The Prometheus metrics, boiled down for people."""

import math
from collections import Counter, defaultdict
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

COUNTERS = ("fallbacks", "unknown_item_clicks", "store_errors")


def _milliseconds_within(buckets: Counter[float], share: float) -> float | None:
    """The lowest bucket bound that this share of the requests kept to; None if it is past the last one."""
    bound = min(bound for bound, count in buckets.items() if count >= share * buckets[math.inf])
    return 1000 * bound if bound < math.inf else None


def summarize(exposition: str) -> dict[str, Any]:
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
            "p50_ms": _milliseconds_within(counts, 0.5),
            "p99_ms": _milliseconds_within(counts, 0.99),
        }
        for route, counts in sorted(buckets.items())
        if counts[math.inf]
    ]
    return {"routes": routes} | {name: totals[f"pasbr_{name}_total"] for name in COUNTERS}
