"""The kinds of route. Each checks its key before it reads a body, and replies to any failure in one shape."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar, get_type_hints

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import create_model
from starlette.types import Scope

from ..schemas.replies import Error
from ..schemas.requests import ItemIdInPath, SessionIdInPath
from ..worker import Worker
from .access import Access
from .messages import MAX_ADMIN_BODY, MAX_SHOPPER_BODY, error_reply, read_json, read_query

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def _worker(request: Request) -> Worker:
    return request.app.state["worker"]


CurrentWorker = Annotated[Worker, Depends(_worker)]
SessionPath = Annotated[
    SessionIdInPath,
    Path(
        description="A secret that the shop draws at random, of 16 characters or more.",
        openapi_examples={"A short one, to try": {"value": "s1"}},
    ),
]
ItemPath = Annotated[
    ItemIdInPath, Path(description="Percent-encoded.", openapi_examples={"An item": {"value": "A13"}})
]
# Without an example, which one click in `/docs` would carry out.
ItemToDeletePath = Annotated[ItemIdInPath, Path(description="Percent-encoded.")]


class ParsedRequest(Request):
    """Hands FastAPI a JSON body that is parsed already."""

    def __init__(self, request: Request, document: Any) -> None:
        super().__init__({**request.scope, "headers": [(b"content-type", b"application/json")]})
        self._document = document

    async def body(self) -> bytes:
        return b"parsed"  # FastAPI calls `json` only if this is not empty

    async def json(self) -> Any:
        return self._document


class GuardedRoute(APIRoute):
    """A FastAPI route behind a key and a limit on its body."""

    audience: ClassVar[str]
    scheme: ClassVar[HTTPBearer]  # for the OpenAPI schema alone
    body_limit: ClassVar[int]

    def authorize(self, access: Access, scope: Scope) -> None:
        raise NotImplementedError

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                self.authorize(request.app.state["access"], request.scope)
                if self.body_field:
                    document = await read_json(
                        request.scope,
                        request.receive,
                        self.body_limit,
                        is_required=self.body_field.field_info.is_required(),
                    )
                    request = ParsedRequest(request, document)
                return await handle(request)
            except Exception as error:
                return error_reply(error)

        return guarded


class AdminRoute(GuardedRoute):
    audience, body_limit = "admin", MAX_ADMIN_BODY
    scheme = HTTPBearer(scheme_name="admin key", auto_error=False)

    def authorize(self, access: Access, scope: Scope) -> None:
        access.require_admin(scope)


class ShopperRoute(GuardedRoute):
    audience, body_limit = "shopper", MAX_SHOPPER_BODY
    scheme = HTTPBearer(
        scheme_name="shopper key", description="Only if PASBR_API_KEY is set.", auto_error=False
    )

    def authorize(self, access: Access, scope: Scope) -> None:
        access.require_shopper(scope)


class FastShopperRoute(ShopperRoute):
    """A shopper route that validates its own arguments, and that `Dispatcher` calls without FastAPI's routing.

    FastAPI's routing and dependency solving would cost a recommendation a third of its time. FastAPI still reads
    the endpoint's signature for the OpenAPI schema. The endpoint takes `request`, `worker` and its path's
    parameters, and may take the pydantic models `options`, for its query, and `body`.
    """

    def get_route_handler(self) -> Handler:
        endpoint, types = self.endpoint, get_type_hints(self.endpoint)
        if types.keys() - {"options", "body", "return"} != {"request", "worker", *self.param_convertors}:
            raise TypeError(f"{self.name} does not have the parameters of a {type(self).__name__}.")
        annotated = get_type_hints(endpoint, include_extras=True)
        path_fields: dict[str, Any] = {name: (annotated[name], ...) for name in self.param_convertors}
        path_model = create_model("Path", **path_fields)
        query_model, body_model = types.get("options"), types.get("body")

        async def handle(request: Request) -> Response:
            scope = request.scope
            state = scope["app"].state
            try:
                self.authorize(state["access"], scope)
                arguments = vars(path_model.model_validate(scope["path_params"]))
                if body_model:
                    document = await read_json(scope, request.receive, self.body_limit)
                    # `from_attributes` gives FastAPI's own message for a body that is no object.
                    arguments["body"] = body_model.model_validate(document, from_attributes=True)
                if query_model:
                    arguments["options"] = read_query(query_model, scope["query_string"])
                return await endpoint(request=request, worker=state["worker"], **arguments)
            except Exception as error:
                return error_reply(error)

        return handle


def router_of(kind: type[GuardedRoute]) -> APIRouter:
    failures = {"4XX": "The request is at fault; nothing changed.", 503: "Try again after `Retry-After`."}
    # JSON also on a route that otherwise replies with a page.
    schema = {"$ref": "#/components/schemas/Error"}
    error = {"model": Error, "content": {"application/json": {"schema": schema}}}
    return APIRouter(
        tags=[kind.audience],
        route_class=kind,
        dependencies=[Depends(kind.scheme)],
        responses={status: error | {"description": text} for status, text in failures.items()},
    )
