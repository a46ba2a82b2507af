"""The two clients. They differ only in how they wait."""

import time
from collections.abc import Callable, Coroutine
from inspect import Parameter, Signature, signature
from typing import Any, Concatenate, ParamSpec, Self

import anyio
import httpx

from . import calls
from .exchange import Call, Reply

Arguments = ParamSpec("Arguments")


def _document(method: Any, describe: Callable[..., Call[Any]]) -> None:
    """For `help`. Type checkers read the same from `describe`."""
    described = signature(describe)
    parameters = [Parameter("self", Parameter.POSITIONAL_ONLY), *described.parameters.values()]
    method.__signature__ = Signature(parameters, return_annotation=described.return_annotation.__args__[0])
    method.__name__, method.__doc__ = describe.__name__, describe.__doc__


def _blocking(
    describe: Callable[Arguments, Call[Reply]],
) -> Callable[Concatenate["Client", Arguments], Reply]:
    def method(client: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Reply:
        return client._send(describe(*args, **kwargs))

    _document(method, describe)
    return method


def _awaited(
    describe: Callable[Arguments, Call[Reply]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Reply]]:
    async def method(client: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Reply:
        return await client._send(describe(*args, **kwargs))

    _document(method, describe)
    return method


def _authorize(http: httpx.Client | httpx.AsyncClient, key: str | None) -> None:
    if key:
        http.headers["Authorization"] = f"Bearer {key.strip()}"  # a key file ends in a line break


class Client:
    """Keeps its connections open, so make one and share it between threads.

    `key` is the shopper key or the admin key. Further options go to `httpx.Client`.
    """

    def __init__(self, url: str, key: str | None = None, *, retries: int = 2, **options: Any) -> None:
        self._http, self._retries = httpx.Client(base_url=url, **options), retries
        _authorize(self._http, key)

    def _send(self, call: Call[Reply]) -> Reply:
        request, attempt = call.request(self._http), 0
        while True:
            try:
                outcome = self._http.send(request)
            except httpx.RequestError as error:
                outcome = error
            if attempt >= self._retries or (pause := call.pause(outcome, attempt)) is None:
                return call.read(outcome)
            time.sleep(pause)
            attempt += 1

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    click = _blocking(calls.click)
    recommendations = _blocking(calls.recommendations)
    recommendations_for = _blocking(calls.recommendations_for)
    rank = _blocking(calls.rank)
    similar = _blocking(calls.similar)
    bought_together = _blocking(calls.bought_together)
    delete_session = _blocking(calls.delete_session)
    ready = _blocking(calls.ready)
    session = _blocking(calls.session)
    send_events = _blocking(calls.send_events)
    edit_items = _blocking(calls.edit_items)
    items = _blocking(calls.items)
    item = _blocking(calls.item)
    delete_item = _blocking(calls.delete_item)
    rules = _blocking(calls.rules)
    rule = _blocking(calls.rule)
    put_rule = _blocking(calls.put_rule)
    delete_rule = _blocking(calls.delete_rule)
    preview_rule = _blocking(calls.preview_rule)
    models = _blocking(calls.models)
    promote = _blocking(calls.promote)
    rollback = _blocking(calls.rollback)
    results = _blocking(calls.results)
    start_experiment = _blocking(calls.start_experiment)
    stop_experiment = _blocking(calls.stop_experiment)
    verdict = _blocking(calls.verdict)


class AsyncClient:
    """`Client`, with methods to await. Further options go to `httpx.AsyncClient`."""

    def __init__(self, url: str, key: str | None = None, *, retries: int = 2, **options: Any) -> None:
        self._http, self._retries = httpx.AsyncClient(base_url=url, **options), retries
        _authorize(self._http, key)

    async def _send(self, call: Call[Reply]) -> Reply:
        request, attempt = call.request(self._http), 0
        while True:
            try:
                outcome = await self._http.send(request)
            except httpx.RequestError as error:
                outcome = error
            if attempt >= self._retries or (pause := call.pause(outcome, attempt)) is None:
                return call.read(outcome)
            await anyio.sleep(pause)
            attempt += 1

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    click = _awaited(calls.click)
    recommendations = _awaited(calls.recommendations)
    recommendations_for = _awaited(calls.recommendations_for)
    rank = _awaited(calls.rank)
    similar = _awaited(calls.similar)
    bought_together = _awaited(calls.bought_together)
    delete_session = _awaited(calls.delete_session)
    ready = _awaited(calls.ready)
    session = _awaited(calls.session)
    send_events = _awaited(calls.send_events)
    edit_items = _awaited(calls.edit_items)
    items = _awaited(calls.items)
    item = _awaited(calls.item)
    delete_item = _awaited(calls.delete_item)
    rules = _awaited(calls.rules)
    rule = _awaited(calls.rule)
    put_rule = _awaited(calls.put_rule)
    delete_rule = _awaited(calls.delete_rule)
    preview_rule = _awaited(calls.preview_rule)
    models = _awaited(calls.models)
    promote = _awaited(calls.promote)
    rollback = _awaited(calls.rollback)
    results = _awaited(calls.results)
    start_experiment = _awaited(calls.start_experiment)
    stop_experiment = _awaited(calls.stop_experiment)
    verdict = _awaited(calls.verdict)
