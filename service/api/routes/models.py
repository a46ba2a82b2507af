"""The admin routes about model versions."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from anyio import CapacityLimiter, to_process
from fastapi import Query, Response
from fastapi.responses import FileResponse, HTMLResponse

from ....common.errors import PasbrError
from ....common.objects.errors import StorageUnavailableError
from ....home import open_home
from ....home.registry import list_versions
from ....model.bundle import REPORT_FILE
from ...errors import ConflictError, NotFoundError, ServiceError, StoreUnavailableError
from ...schemas.replies import LiveVersion, MinedContexts, ModelVersion, OnlineResult
from ...settings import ServiceSettings
from ...storefront import Storefront
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, router_of

router = router_of(AdminRoute)

_one_at_a_time = CapacityLimiter(1)


@contextmanager
def _refused_as(kind: type[ServiceError]) -> Iterator[None]:
    try:
        yield
    except StorageUnavailableError as error:
        raise StoreUnavailableError(str(error)) from error
    except PasbrError as error:
        raise kind(str(error)) from error


def _make_live(settings: ServiceSettings, version: str | None) -> str | None:
    """Promote a version, or with None roll back. Returns None if there is no such version."""
    home = open_home(settings.home, settings.storage)
    if version is None:
        return home.roll_back()
    if version not in home.versions():
        return None
    home.promote(version)
    return version


async def _change_live(worker: CurrentWorker, version: str | None) -> JsonReply:
    # Object storage is left to a process of its own, so that shoppers do not wait for its libraries.
    run = to_process.run_sync if worker.settings.storage else asyncio.to_thread
    with _refused_as(ConflictError):
        live = await run(_make_live, worker.settings, version)
    if live is None:
        raise NotFoundError("There is no such model version. GET /models lists them.")
    await worker.follow_releases()
    return JsonReply({"version": live, "live": True})


@router.get("/models", response_model=list[ModelVersion])
async def list_models(worker: CurrentWorker) -> JsonReply:
    """Every version, oldest first, with its role and what the gate said of it."""
    with _refused_as(ConflictError):
        return JsonReply(await asyncio.to_thread(list_versions, worker.home))


@router.post("/models/{version}/promote", response_model=LiveVersion)
async def promote_model(worker: CurrentWorker, version: str) -> JsonReply:
    """Make a version live, whatever the gate said. A damaged one is refused with 409."""
    return await _change_live(worker, version)


@router.post("/models/rollback", response_model=LiveVersion)
async def roll_back_model(worker: CurrentWorker) -> JsonReply:
    """Return to the version that was live before this one; 409 if there is none."""
    return await _change_live(worker, None)


def _results(settings: ServiceSettings, days: int | None) -> list[dict[str, Any]]:
    from ...experiments.rates import current_results  # and DuckDB with it, which a worker does without

    return current_results(settings, days)


@router.get("/models/results", response_model=list[OnlineResult])
async def model_results(
    worker: CurrentWorker,
    days: Annotated[int | None, Query(ge=1, le=36500, description="The last calendar days, in UTC.")] = None,
) -> JsonReply:
    """Click-through and conversion for each experiment, placement and version."""
    await worker.impressions.save()
    with _refused_as(StoreUnavailableError):
        # In a process of its own, so that shoppers do not wait for it.
        return JsonReply(await to_process.run_sync(_results, worker.settings, days, limiter=_one_at_a_time))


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
