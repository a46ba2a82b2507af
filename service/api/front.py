"""The door that every request comes through. It times them, and takes the two busy routes past FastAPI.

FastAPI's routing and dependency solving would cost a recommendation a third of its time. The shortcut checks a
request with the same models and calls the same endpoints, so the OpenAPI schema holds for it.
"""

import re
import time
from typing import Any, get_origin
from urllib.parse import parse_qs

from fastapi import FastAPI, Request
from pydantic import BaseModel
from starlette.types import Message, Receive, Scope, Send

from ...common.cache import BoundedCache
from ..errors import error_reply
from ..observability import metrics
from ..responses import JsonReply
from ..schemas.requests import ClickOptions, ClickRequest, QueryOptions, SessionIdInPath
from .bodies import MAX_SHOPPER_BODY, read_json
from .request_sizes import parsed_bytes
from .routes import shopper

BUSY_PATH = re.compile(r"/sessions/([^/]+)/(click|recommendations)")
BUSY_METHODS = {"click": "POST", "recommendations": "GET"}
MAX_CACHED_QUERY, QUERY_CACHE_BYTES = 1024, 4 * 2**20
OPTIONS_BYTES = 2500  # with every default, and a filter


class SessionPath(BaseModel):
    session_id: SessionIdInPath


def _parse_query(model: type[QueryOptions], query: bytes) -> Any:
    values = parse_qs(query.decode("latin-1"), keep_blank_values=True)
    lists = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}
    return model.model_validate({name: each if name in lists else each[-1] for name, each in values.items()})


# A shop's pages send the same few queries over and over.
_parsed_queries = BoundedCache[tuple[type[QueryOptions], bytes], Any](QUERY_CACHE_BYTES)


def _options(model: type[QueryOptions], query: bytes) -> Any:
    options = _parsed_queries.get((model, query))
    if options is None:
        options = _parse_query(model, query)
        if len(query) <= MAX_CACHED_QUERY:
            _parsed_queries.put((model, query), options, OPTIONS_BYTES + parsed_bytes(query, b"&"))
    return options


class Front:
    def __init__(self, api: FastAPI) -> None:
        self._api = api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        start = time.perf_counter()
        # Undecoded, so that `%2F` in an id is not taken for a slash.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        busy = BUSY_PATH.fullmatch(path)
        if busy and scope["method"] == BUSY_METHODS[busy[2]]:
            reply = await self._shortcut(scope, receive, *busy.groups())
            await send(
                {"type": "http.response.start", "status": reply.status_code, "headers": reply.raw_headers}
            )
            await send({"type": "http.response.body", "body": reply.body})
            route, status = busy[2], reply.status_code
        else:
            route, status = await self._through_fastapi(scope, receive, send)
        metrics.request_seconds(route, status).observe(time.perf_counter() - start)

    async def _shortcut(self, scope: Scope, receive: Receive, segment: str, route: str) -> JsonReply:
        state, query = self._api.state, scope["query_string"]
        scope["app"] = self._api
        request = Request(scope)
        try:
            state.access.require_shopper(scope)
            session_id = SessionPath(session_id=segment).session_id
            if route == "recommendations":
                options = _options(QueryOptions, query)
                return await shopper.recommendations(request, state.worker, session_id, options)
            body = ClickRequest.model_validate(await read_json(scope, receive, MAX_SHOPPER_BODY))
            return await shopper.click(request, state.worker, session_id, _options(ClickOptions, query), body)
        except Exception as error:
            return error_reply(error)

    async def _through_fastapi(self, scope: Scope, receive: Receive, send: Send) -> tuple[str, int]:
        status = 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        await self._api(scope, receive, noting_status)
        return getattr(scope.get("endpoint"), "__name__", "other"), status
