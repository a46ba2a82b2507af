"""The ASGI application that each worker runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from ..errors import error_reply
from ..settings import ServiceSettings
from ..worker import Worker
from .access import Access
from .front import Front
from .routes import items, models, operations, overview, page, sessions, shopper, storefront


async def _routing_error(_: Request, error: Exception) -> Response:
    return error_reply(error)


def create_app(settings: ServiceSettings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[None]:
        api.state.access = Access(settings)
        api.state.worker = worker = Worker(settings)
        async with worker.running():
            yield

    api = FastAPI(
        title="pasbr",
        summary="What an anonymous shopper should look at next, at prices that shopper tolerates.",
        version=version("pasbr"),
        lifespan=lifespan,
        # A redirect could send a DELETE to another id.
        redirect_slashes=False,
        docs_url=None,  # FastAPI's loads its files from another site
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _routing_error},
    )
    for module in (shopper, sessions, items, models, overview, storefront, operations, page):
        api.include_router(module.router)
    api.include_router(storefront.demo_router)
    if not settings.cors_origins:
        return Front(api)
    return CORSMiddleware(
        Front(api),
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["*"],  # tracing libraries add their own to a page's requests
        expose_headers=["Retry-After"],
    )
