from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest

from pasbr.service.metrics import summarize


def test_statuses_are_added_up_and_percentiles_are_bucket_bounds():
    registry = CollectorRegistry()
    seconds = Histogram(
        "pasbr_request_seconds", "", ["route", "status"], buckets=(0.001, 0.01), registry=registry
    )
    for status, duration, count in ((200, 0.0005, 40), (422, 0.005, 58), (503, 2.0, 2)):
        for _ in range(count):
            seconds.labels("click", status).observe(duration)
    seconds.labels("rank", 200)
    Counter("pasbr_fallbacks", "", registry=registry).inc(3)
    click = {"route": "click", "requests": 100, "refused": 58, "failed": 2}
    assert summarize(generate_latest(registry).decode()) == {
        "routes": [click | {"mean_ms": 43.1, "p50_ms": 10, "p99_ms": None}],
        "fallbacks": 3,
        "unknown_item_clicks": 0,
        "store_errors": 0,
    }
