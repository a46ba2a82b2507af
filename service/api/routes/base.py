"""What the routes of one audience have in common: their key, their body limit and their errors."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from ...errors import error_reply
from ...schemas.replies import Error
from ...schemas.requests import ItemIdInPath, SessionIdInPath
from ...worker import Worker
from ..access import Access
from ..bodies import MAX_ADMIN_BODY, MAX_SHOPPER_BODY, read_json


async def _worker(request: Request) -> Worker:
    return request.app.state.worker


CurrentWorker = Annotated[Worker, Depends(_worker)]
SessionPath = Annotated[
    SessionIdInPath,
    Path(description="A secret that the shop draws at random, of 16 characters or more.", examples=["s1"]),
]
ItemPath = Annotated[ItemIdInPath, Path(description="Percent-encoded.", examples=["A13"])]


class ParsedRequest(Request):
    """Hands FastAPI a body that is parsed already."""

    def __init__(self, request: Request, document: Any) -> None:
        super().__init__(request.scope)
        self._headers = Headers({"content-type": "application/json"})
        self._body, self._json = b"parsed", document


def _router(
    tag: str, require: Callable[[Access, Any], None], body_limit: int, scheme: HTTPBearer
) -> APIRouter:
    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                try:
                    require(request.app.state.access, request.scope)  # before a byte of the body is read
                    if self.body_field:
                        document = await read_json(request.scope, request.receive, body_limit)
                        request = ParsedRequest(request, document)
                    return await handle(request)
                except Exception as error:
                    return error_reply(error)

            return guarded

    failures = {"4XX": "The request is at fault; nothing changed.", 503: "Try again after `Retry-After`."}
    # JSON also on a route that otherwise answers with a page.
    schema = {"$ref": "#/components/schemas/Error"}
    error = {"model": Error, "content": {"application/json": {"schema": schema}}}
    return APIRouter(
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(scheme)],  # for the schema alone
        responses={status: error | {"description": text} for status, text in failures.items()},
    )


def shopper_router() -> APIRouter:
    scheme = HTTPBearer(
        scheme_name="shopper key", description="Only if PASBR_API_KEY is set.", auto_error=False
    )
    return _router("shopper", Access.require_shopper, MAX_SHOPPER_BODY, scheme)


def admin_router() -> APIRouter:
    scheme = HTTPBearer(scheme_name="admin key", auto_error=False)
    return _router("admin", Access.require_admin, MAX_ADMIN_BODY, scheme)
