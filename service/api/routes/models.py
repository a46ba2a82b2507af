"""The admin routes about model versions."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_process
from fastapi import Query, Response
from fastapi.responses import FileResponse, HTMLResponse

from ....home import open_home
from ....home.registry import CONTROLS, list_versions
from ....model.bundle import REPORT_FILE
from ...errors import ConflictError, NotFoundError, StoreUnavailableError
from ...schemas.replies import (
    ExperimentReport,
    ExperimentState,
    LiveVersion,
    ModelVersion,
    OnlineResult,
)
from ...schemas.requests import ExperimentRequest, RollbackRequest
from ...settings import ServiceSettings
from ..changes import change_home, refused_as
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, router_of

router = router_of(AdminRoute)

Result = TypeVar("Result")

NO_SUCH_VERSION = "There is no such model version. GET /models lists them."
_one_at_a_time = CapacityLimiter(1)


def _promote(settings: ServiceSettings, version: str) -> None:
    home = open_home(settings.home, settings.storage)
    if version not in home.versions():
        raise NotFoundError(NO_SUCH_VERSION)
    home.promote(version)


def _roll_back(settings: ServiceSettings, source: str | None, target: str | None) -> str:
    return open_home(settings.home, settings.storage).roll_back(source, target)


def _start_experiment(settings: ServiceSettings, version: str, share: float) -> None:
    home = open_home(settings.home, settings.storage)
    if version not in (*CONTROLS, *home.versions()):
        raise NotFoundError(NO_SUCH_VERSION)
    home.start_experiment(version, share)


def _stop_experiment(settings: ServiceSettings) -> None:
    open_home(settings.home, settings.storage).stop_experiment()


async def _change_releases(worker: CurrentWorker, change: Callable[..., Result], *arguments: Any) -> Result:
    result = await change_home(worker, change, *arguments)
    await worker.follow_releases()
    return result


async def _analyse(worker: CurrentWorker, analysis: Callable[..., Any], *arguments: Any) -> JsonReply:
    await worker.save_results()
    with refused_as(StoreUnavailableError):
        # In a process of its own, so that shoppers do not wait for it.
        return JsonReply(
            await to_process.run_sync(analysis, worker.settings, *arguments, limiter=_one_at_a_time)
        )


def _now_live(worker: CurrentWorker, version: str) -> JsonReply:
    reply = {"version": version, "live": True}
    served = worker.recommender.manifest.version
    return JsonReply(reply if served == version else reply | {"still_serving": served})


def _experiment_state(worker: CurrentWorker) -> JsonReply:
    releases = worker.home.releases()
    latest = releases.experiment or releases.last_experiment
    return JsonReply(
        {"running": bool(releases.experiment), **(latest.model_dump(mode="json") if latest else {})}
    )


@router.get("/models", response_model=list[ModelVersion])
async def list_models(worker: CurrentWorker) -> JsonReply:
    """Every version, oldest first, with its role and what the gate said of it."""
    with refused_as(ConflictError):
        return JsonReply(await asyncio.to_thread(list_versions, worker.home))


@router.post("/models/{version}/promote", response_model=LiveVersion)
async def promote_model(worker: CurrentWorker, version: str) -> JsonReply:
    """Make a version live, whatever the gate said. A damaged one is refused with 409."""
    await _change_releases(worker, _promote, version)
    return _now_live(worker, version)


@router.post("/models/rollback", response_model=LiveVersion)
async def roll_back_model(worker: CurrentWorker, body: RollbackRequest | None = None) -> JsonReply:
    """Return to the version that was live before this one; 409 if there is none, or if `from` is not live."""
    expected = (body.source, body.target) if body else (None, None)
    return _now_live(worker, await _change_releases(worker, _roll_back, *expected))


def _results(settings: ServiceSettings, days: int | None) -> list[dict[str, Any]]:
    from ...experiments.rates import current_results  # and DuckDB with it, which a worker does without

    return current_results(settings, days)


@router.get("/models/results", response_model=list[OnlineResult])
async def model_results(
    worker: CurrentWorker,
    days: Annotated[int | None, Query(ge=1, le=36500, description="The last calendar days, in UTC.")] = None,
) -> JsonReply:
    """Click-through, conversion and revenue for each experiment, placement and version."""
    return await _analyse(worker, _results, days)


def _report(settings: ServiceSettings) -> dict[str, Any]:
    from ...experiments.verdict import current_report  # likewise

    return current_report(settings)


@router.get("/models/experiment", response_model=ExperimentReport)
async def experiment_verdict(worker: CurrentWorker) -> JsonReply:
    """The running or last experiment: each arm's revenue, and a verdict that stays valid however often you look."""
    return await _analyse(worker, _report)


@router.put("/models/experiment", response_model=ExperimentState)
async def start_experiment(worker: CurrentWorker, body: ExperimentRequest) -> JsonReply:
    """Start an experiment, which ends the one that is running. 409 for the live version or a damaged one."""
    await _change_releases(worker, _start_experiment, body.version, body.share)
    return _experiment_state(worker)


@router.delete("/models/experiment", response_model=ExperimentState)
async def stop_experiment(worker: CurrentWorker) -> JsonReply:
    """End the experiment, if one is running. Its verdict stays until the next starts."""
    await _change_releases(worker, _stop_experiment)
    return _experiment_state(worker)


@router.get("/models/{version}/report", response_class=HTMLResponse)
async def model_report(worker: CurrentWorker, version: str) -> Response:
    """A version's training report, as one HTML file."""
    path = worker.home.models / version / REPORT_FILE
    if version not in worker.home.versions() or not path.is_file():
        raise NotFoundError("There is no report of such a model version. GET /models lists the versions.")
    return FileResponse(path, headers={"Cache-Control": "no-store", "Content-Security-Policy": "sandbox"})
