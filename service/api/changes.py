"""Changing the home from a route, without holding up shoppers."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from anyio import to_process

from ...common.errors import PasbrError
from ...common.objects.errors import StorageUnavailableError
from ..errors import ConflictError, ServiceError, StoreUnavailableError
from ..worker import Worker

Result = TypeVar("Result")


@contextmanager
def refused_as(kind: type[ServiceError]) -> Iterator[None]:
    try:
        yield
    except StorageUnavailableError as error:
        raise StoreUnavailableError(str(error)) from error
    except PasbrError as error:
        raise kind(str(error)) from error


async def change_home(worker: Worker, change: Callable[..., Result], *arguments: Any) -> Result:
    """`change` gets the service's settings, and then the arguments."""
    # Object storage is left to a process of its own, so that shoppers do not wait for its libraries.
    run = to_process.run_sync if worker.settings.storage else asyncio.to_thread
    with refused_as(ConflictError):
        return await run(change, worker.settings, *arguments)
