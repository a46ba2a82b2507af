"""The admin routes that the operator's view reads beside those about model versions."""

import asyncio

from fastapi import Response
from fastapi.responses import FileResponse, HTMLResponse

from ....model.bundle import REPORT_FILE
from ...catalogue.storefront import Storefront
from ...errors import NotFoundError
from ...observability.metrics import exposition
from ...observability.traffic import summarize
from ...responses import JsonReply
from ...schemas.page import MinedContexts, Traffic
from .base import CurrentWorker, admin_router

router = admin_router()


@router.get("/traffic", response_model=Traffic)
async def traffic() -> JsonReply:
    """Requests and their latency for each route, over all workers since the service started."""
    return JsonReply(await asyncio.to_thread(lambda: summarize(exposition().decode())))


@router.get("/contexts", response_model=MinedContexts)
async def mined_contexts(worker: CurrentWorker) -> JsonReply:
    """The live model's heaviest patterns, by community. `pasbr contexts` lists more."""
    return JsonReply(await Storefront.whole(worker.recommender).heaviest_contexts())


@router.get("/models/{version}/report", response_class=HTMLResponse)
async def model_report(worker: CurrentWorker, version: str) -> Response:
    """A version's training report, as one HTML file."""
    path = worker.home.models / version / REPORT_FILE
    if version not in worker.home.versions() or not path.is_file():
        raise NotFoundError("There is no report of such a model version. GET /models lists the versions.")
    return FileResponse(path, headers={"Cache-Control": "no-store", "Content-Security-Policy": "sandbox"})
