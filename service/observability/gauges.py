"""The metrics that describe a state. They are read when asked for, so none outlives a model or a worker."""

import asyncio
import shutil
import time
from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily

from ..errors import StoreUnavailableError
from ..worker import Worker


def _gauge(name: str, meaning: str, value: float, **labels: str) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"pasbr_{name}", meaning, labels=list(labels))
    gauge.add_metric(list(labels.values()), value)
    return gauge


async def read_gauges(worker: Worker) -> list[GaugeMetricFamily]:
    """The archive's lag comes from the store, so that it shows however the archiver has stalled."""
    status = None
    if not worker.breaker.error:
        with suppress(StoreUnavailableError):
            status = await worker.store.status()
    manifest, now = worker.recommender.manifest, time.time()
    demo = str(manifest.demo).lower()
    disk = await asyncio.to_thread(shutil.disk_usage, worker.home.path)
    gauges = [
        _gauge("model_info", "The live model.", 1, version=manifest.version, demo=demo),
        _gauge("model_age_seconds", "Since the live model was trained.", now - manifest.created.timestamp()),
        _gauge("home_free_bytes", "Free space on the home's disk.", disk.free),
        _gauge("store_up", "Whether the store answers.", status is not None),
    ]
    if status:
        lag = max(0, now - status.oldest_click) if status.oldest_click else 0
        gauges += [
            _gauge(
                "archive_waiting_clicks", "Clicks in the store that are not archived yet.", status.waiting
            ),
            _gauge("archive_lag_seconds", "The age of the oldest of them.", lag),
        ]
        if status.fullness is not None:
            gauges.append(_gauge("store_memory_ratio", "Redis's memory over its maxmemory.", status.fullness))
    return gauges
