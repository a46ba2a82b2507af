"""The routes for orchestrators and monitors. Only `/traffic`, which the operator's page reads, needs a key."""

import asyncio
import shutil
import time
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from prometheus_client.core import GaugeMetricFamily

from ...errors import StoreUnavailableError
from ...metrics import exposition, summarize
from ...schemas.replies import Health, Readiness, Traffic
from ...worker import Worker
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, router_of

router = APIRouter(tags=["operations"])
admin_router = router_of(AdminRoute)


@router.get("/health/live", response_model=Health)
async def live() -> JsonReply:
    """The worker answers."""
    return JsonReply({"status": "ok"})


@router.get("/health/ready", response_model=Readiness)
async def ready(worker: CurrentWorker) -> JsonReply:
    """A model is loaded and warm, whatever the store's state."""
    manifest = worker.recommender.manifest
    return JsonReply(
        {
            "status": "ok",
            "model_version": manifest.version,
            "demo": manifest.demo,
            "engine": worker.engine,
            "device": worker.device,
            "store": worker.store.kind,
            "store_available": worker.breaker.error is None,
        }
    )


def _gauge(name: str, meaning: str, value: float, **labels: str) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"pasbr_{name}", meaning, labels=list(labels))
    gauge.add_metric(list(labels.values()), value)
    return gauge


async def _read_gauges(worker: Worker) -> list[GaugeMetricFamily]:
    """Read the gauges at each scrape, so that none outlives a model or a worker.

    The archive's lag comes from the store, so that it shows however the archiver has stalled.
    """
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
    if running := worker.experiment:
        meaning = "The share of sessions that the running experiment gets."
        gauges.append(_gauge("experiment_share", meaning, running.share, version=running.version))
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


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(worker: CurrentWorker) -> Response:
    """Prometheus metrics, summed over the workers."""
    gauges = await _read_gauges(worker)
    return Response(await asyncio.to_thread(exposition, gauges), media_type=CONTENT_TYPE_LATEST)


@admin_router.get("/traffic", response_model=Traffic)
async def traffic(worker: CurrentWorker) -> JsonReply:
    """Requests and their latency for each route, over all workers since the service started."""
    totals, experiment = await asyncio.to_thread(lambda: summarize(exposition().decode())), worker.experiment
    return JsonReply(totals | {"experiment": experiment and experiment.model_dump(mode="json")})
