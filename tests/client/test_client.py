"""Both clients, against a running service."""

import asyncio
import inspect
import pickle
import secrets
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from pasbr.client import AsyncClient, Client, RefusedError, UnreachableError, calls, inputs, replies
from pasbr.home.registry import Home
from support.processes import ADMIN_KEY, Service, free_port, ids
from support.versions import copy_version


@pytest.fixture(scope="module")
def service(demo_home, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("client") / "home")
    with Service(home, api_key="shopper-key") as running:
        yield running


class Awaiting:
    """An async client that a blocking test can call."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._runner.run(method(*args, **kwargs))


@pytest.fixture(scope="module", params=["blocking", "async"])
def connect(request, service):
    def options(url=service.url, key=ADMIN_KEY, **more):
        return {"url": url, "key": key, "trust_env": False, "timeout": 60} | more

    if request.param == "blocking":
        yield lambda **more: Client(**options(**more))
        return
    with asyncio.Runner() as runner:
        yield lambda **more: Awaiting(runner, AsyncClient(**options(**more)))


@pytest.fixture(scope="module")
def client(connect):
    return connect()


@pytest.fixture
def session():
    return secrets.token_hex(8)


def picked(reply):
    return [item.item_id for item in reply.items]


def test_a_shoppers_calls_give_what_the_routes_give(connect, client, service, session):
    shopper, (tent, other, *_) = (
        connect(key="shopper-key\n"),
        picked(client.items("tent", category="camping")),
    )
    assert shopper.recommendations(session).strategy == "popular"
    when = datetime(2025, 3, 1, 12, tzinfo=UTC)
    assert shopper.click(session, tent, timestamp=when, user_id=None).recommendations is None
    receipt = shopper.click(session, other, type="cart", recommend={"explain": True})
    assert (receipt.length, len(receipt.recommendations.items)) == (2, 20)
    assert receipt.recommendations.items[0].because[0].item_id in (tent, other)

    query = "k=5&category=snacks&category=coffee+%26+tea&max_price=9.5"
    expected = ids(service.admin.get(f"/sessions/{session}/recommendations?{query}").json())
    options = {"k": 5, "category": ("snacks", "coffee & tea"), "max_price": Decimal("9.5"), "min_price": None}
    assert picked(shopper.recommendations(session, **options)) == expected
    # A list of items is read as views, which rank otherwise than the session's cart.
    viewed = service.admin.post("/recommendations", json=options | {"items": [tent, other], "max_price": 9.5})
    assert picked(shopper.recommendations_for([tent, other], **options)) == ids(viewed.json())
    assert picked(shopper.rank(session, [7, *reversed(expected)])) == [*expected, "7"]
    assert picked(shopper.similar(tent, k=4)) == ids(service.admin.get(f"/items/{tent}/similar?k=4").json())

    described = client.session(session)
    assert (described.clicks[0].timestamp, described.clicks[1].type) == (when, "cart")
    assert shopper.delete_session(session).deleted and client.session(session).length == 0
    events = ({"session_id": session, "item_id": tent, "event_id": name} for name in ("a", "a", None))
    assert client.send_events(events) == replies.EventsReceipt(accepted=2, duplicates=1)


@settings(max_examples=15)
@given(item_id=st.text(st.characters(codec="utf-8"), min_size=1, max_size=8))
@example(item_id="..")
@example(item_id="a/b?c=%2F#é")
def test_any_id_reaches_its_own_item(client, item_id):
    assert client.edit_items([{"item_id": item_id, "price": Decimal("1.10"), "title": "T"}]).added == 1
    assert client.edit_items([{"item_id": item_id, "title": None}]).updated == 1
    item = client.item(item_id)
    assert (item.item_id, item.price, item.title) == (item_id, 1.1, None)
    assert client.delete_item(item_id).deleted


def test_versions_are_listed_promoted_and_rolled_back(client, service):
    first, second = client.ready().model_version, copy_version(Home(service.home))
    assert client.promote(second).version == client.ready().model_version == second
    assert [model.version for model in client.models() if model.live] == [second]
    assert client.rollback().version == first
    placement = secrets.token_hex(4)
    client.recommendations("s", placement=placement)
    assert [row.replies for row in client.results(days=2) if row.placement == placement] == [1]


def test_failures_name_their_cause(connect, client):
    with pytest.raises(RefusedError, match="422 invalid_request: k: ") as refused:
        client.recommendations("s", k=0)
    assert pickle.loads(pickle.dumps(refused.value)).code == "invalid_request"
    with pytest.raises(RefusedError, match="maxprice"):
        client.recommendations("s", maxprice=3)
    with pytest.raises(RefusedError, match="admin key"):
        connect(key="shopper-key").models()
    with pytest.raises(TypeError, match="NoneType"):
        client.click(None, "A13")
    with pytest.raises(UnreachableError, match="ConnectError"):
        connect(url=f"http://127.0.0.1:{free_port()}", retries=0).ready()
    proxy = httpx.MockTransport(
        lambda request: httpx.Response(403 if "models" in request.url.path else 200, text="<p>")
    )
    with pytest.raises(UnreachableError, match="Check the URL"):
        connect(transport=proxy).ready()
    with pytest.raises(RefusedError, match="403 http_error: Forbidden"):
        connect(transport=proxy).models()


def test_a_click_whose_reply_is_lost_is_sent_again_and_counted_once(connect, service, session):
    attempts = []

    def lose_the_first_reply(request):
        attempts.append(service.admin.send(request))
        if len(attempts) == 1:
            raise httpx.ReadError("lost", request=request)
        return httpx.Response(attempts[-1].status_code, content=attempts[-1].content)

    receipt = connect(transport=httpx.MockTransport(lose_the_first_reply)).click(session, "A13")
    assert (len(attempts), receipt.length, receipt.duplicate) == (2, 1, True)


@pytest.mark.parametrize(
    ("method", "status", "expected"), [("ready", 503, 3), ("ready", 500, 1), ("rollback", 503, 1)]
)
def test_only_what_is_safe_and_may_pass_is_retried(connect, method, status, expected):
    attempts = []

    def refuse(request):
        attempts.append(request.url.path)
        return httpx.Response(status, headers={"Retry-After": "0"}, json={"code": "busy", "detail": "Later."})

    with pytest.raises(RefusedError, match="Later"):
        getattr(connect(url="http://127.0.0.1/prefix", transport=httpx.MockTransport(refuse)), method)()
    assert len(attempts) == expected and attempts[0].startswith("/prefix/")


def test_the_types_keep_up_with_the_schema(service):
    schemas = service.shopper.get("/openapi.json").json()["components"]["schemas"]
    fields = {name: set(schema.get("properties", ())) for name, schema in schemas.items()}
    for name, model in inspect.getmembers(replies, lambda each: each in BaseModel.__subclasses__()):
        declared = set(model.model_fields)
        keeps_unknown_fields = model.model_config.get("extra") == "allow"
        assert declared <= fields[name] if keeps_unknown_fields else declared == fields[name], name
    assert {"items", *inputs.ItemsOptions.__annotations__} == fields["RecommendationsRequest"]
    assert set(inputs.Event.__annotations__) == fields["Event"]
    assert set(inputs.ItemEdit.__annotations__) <= fields["ItemEdit"]
    for name, call in inspect.getmembers(calls, inspect.isfunction):
        if call.__module__ == calls.__name__ and not name.startswith("_"):
            assert getattr(Client, name).__doc__ == getattr(AsyncClient, name).__doc__ == call.__doc__


def test_the_schema_names_real_items_only_to_those_with_the_key(service):
    def example(client):
        return client.get("/openapi.json").json()["components"]["schemas"]["ItemsRequest"]["examples"][0][
            "items"
        ]

    assert service.admin.get(f"/items/{example(service.admin)[0]['item_id']}").json()["available"]
    assert example(service.shopper) == []


def test_it_imports_none_of_the_heavy_libraries():
    code = "import sys, pasbr.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx" in loaded and not {"torch", "numpy", "fastapi", "pasbr.service"} & set(loaded)
