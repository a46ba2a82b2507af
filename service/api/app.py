"""The ASGI application that each worker runs: its routes, and the dispatcher in front of them."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import metrics
from ..settings import ServiceSettings
from ..worker import Worker
from .access import Access
from .messages import error_reply
from .routes import contexts, examples, items, models, operations, page, rules, sessions, shopper, storefront
from .routing import FastShopperRoute, Handler

ROUTERS = (
    shopper.fast_router,
    sessions.router,
    items.router,
    models.router,
    rules.router,
    contexts.router,
    operations.admin_router,
    storefront.router,
    operations.router,
    page.router,
    examples.router,
    storefront.demo_router,
)


class Dispatcher:
    """ASGI middleware that times every request, calls a `FastShopperRoute` directly and leaves others to FastAPI."""

    def __init__(self, api: FastAPI, routers: Iterable[APIRouter]) -> None:
        self._api = api
        self._fast_routes: defaultdict[str, list[tuple[FastShopperRoute, Handler]]] = defaultdict(list)
        for route in (route for router in routers for route in router.routes):
            if isinstance(route, FastShopperRoute):
                for method in route.methods or ():
                    self._fast_routes[method].append((route, route.get_route_handler()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        start = time.perf_counter()
        # Undecoded, so that `%2F` in an id is not taken for a slash.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        for route, handle in self._fast_routes.get(scope["method"], ()):
            if match := route.path_regex.match(path):
                scope["app"], scope["path_params"] = self._api, match.groupdict()
                reply = await handle(Request(scope, receive))
                name, status = route.name, reply.status_code
                await send({"type": "http.response.start", "status": status, "headers": reply.raw_headers})
                await send({"type": "http.response.body", "body": reply.body})
                break
        else:
            name, status = await self._through_fastapi(scope, receive, send)
        metrics.request_seconds(name, status).observe(time.perf_counter() - start)

    async def _through_fastapi(self, scope: Scope, receive: Receive, send: Send) -> tuple[str, int]:
        """Returns the route's name and the reply's status."""
        status = 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        await self._api(scope, receive, noting_status)
        return getattr(scope.get("endpoint"), "__name__", "other"), status


async def _routing_error(_: Request, error: Exception) -> Response:
    return error_reply(error)


def create_app(settings: ServiceSettings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[None]:
        api.state["access"] = Access(settings)
        api.state["worker"] = worker = Worker(settings)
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
        openapi_url=None,  # `examples` serves it
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _routing_error},
    )
    for router in ROUTERS:
        api.include_router(router)
    dispatcher = Dispatcher(api, ROUTERS)
    if not settings.cors_origins:
        return dispatcher
    return CORSMiddleware(
        dispatcher,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["*"],  # tracing libraries add their own to a page's requests
        expose_headers=["Retry-After"],
    )
