"""The routes that orchestrators and monitors call. They need no key."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from ...observability.gauges import read_gauges
from ...observability.metrics import exposition
from ...responses import JsonReply
from ...schemas.replies import Health, Readiness
from .base import CurrentWorker

router = APIRouter(tags=["operations"])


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


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(worker: CurrentWorker) -> Response:
    """Prometheus metrics, summed over the workers."""
    gauges = await read_gauges(worker)
    return Response(await asyncio.to_thread(exposition, gauges), media_type=CONTENT_TYPE_LATEST)
