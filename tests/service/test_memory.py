"""What requests leave allocated. The application runs in this process, with the garbage collector off."""

import asyncio
import gc
import json
import shutil
import tracemalloc
from collections import Counter
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pasbr.common.cache import BoundedCache
from pasbr.service.api.app import create_app
from pasbr.service.settings import ServiceSettings

MIB = 2**20


class Application:
    def __init__(self, home):
        self.app = create_app(ServiceSettings(home=home, admin_key="key", device="cpu", store_timeout=10))

    async def start(self):
        self.events, self.answers = asyncio.Queue(), asyncio.Queue()
        scope = {"type": "lifespan", "state": {}}
        self.lifespan = asyncio.create_task(self.app(scope, self.events.get, self.answers.put))
        await self.tell("startup")

    async def tell(self, event):
        self.events.put_nowait({"type": f"lifespan.{event}"})
        assert (await self.answers.get())["type"] == f"lifespan.{event}.complete"

    async def status(self, method, target, body=b""):
        path, _, query = target.partition("?")
        scope = {"type": "http", "http_version": "1.1", "method": method, "path": path, "root_path": ""}
        scope |= {"raw_path": path.encode(), "query_string": query.encode()}
        scope |= {"headers": [(b"authorization", b"Bearer key")]}
        messages, sent = asyncio.Queue(), asyncio.Queue()
        messages.put_nowait({"type": "http.request", "body": body})
        await self.app(scope, messages.get, sent.put)
        return sent.get_nowait()["status"]


@pytest.fixture(scope="module")
def running(demo_home, tmp_path_factory):
    application = Application(shutil.copytree(demo_home, tmp_path_factory.mktemp("memory") / "home"))
    thresholds = gc.get_threshold()
    with asyncio.Runner() as runner:
        runner.run(application.start())
        yield lambda *requests: runner.run(together(application, requests))
        runner.run(application.tell("shutdown"))
    gc.unfreeze()  # a worker tunes its process
    gc.set_threshold(*thresholds)


async def together(application, requests):
    return await asyncio.gather(*(application.status(*request) for request in requests))


@contextmanager
def allocations():
    """Gives a function that says how many bytes are still allocated, and how many were at most."""
    gc.disable()
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()
        gc.enable()


def body(**fields):
    return json.dumps(fields, separators=(",", ":")).encode()


def names(seed=0):
    return [f"{seed}-{number}".ljust(256, "x") for number in range(1000)]


NUMBERS = [1.5] * 10_000
REFUSED = {
    "numbers": ("POST", "/recommendations", body(items=NUMBERS)),
    "a field's validator": ("POST", "/recommendations", body(items=names(), tag="a|b")),
    "the model's validator": ("POST", "/recommendations", body(items=names(), min_price=2, max_price=1)),
    "the path": ("POST", "/sessions/null/rank", body(items=names())),
    "the query": ("GET", "/items/x/similar?" + "&".join(f"a{number}=" for number in range(500))),
    "a click": ("POST", "/sessions/s/click", body(item_id=NUMBERS, price=True)),
    "the demo": ("POST", "/demo/insights", body(items=NUMBERS)),
    "events": ("POST", "/events", body(events=NUMBERS)),
    "edits": ("PATCH", "/items", body(items=NUMBERS)),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_refused_request_is_freed_at_once(running, kind):
    running(REFUSED[kind])
    with allocations() as allocated:
        for _ in range(8):
            assert running(REFUSED[kind]) == [422]
        assert allocated()[0] < MIB / 2


@pytest.mark.parametrize(
    "entries", [[{}] * 10_000, [{"tags": [1.5] * 64}] * 300, [{f"a{n}": 1 for n in range(10_000)}]], ids=len
)
def test_validation_stops_at_the_first_bad_entry(running, entries):
    request = "PATCH", "/items", body(items=entries)
    running(request)
    with allocations() as allocated:
        assert running(request) == [422]
        assert allocated()[1] < 3 * MIB


def test_the_filter_cache_is_bounded_in_bytes(running):
    requests = [("POST", "/recommendations", body(items=[], category=names(seed))) for seed in range(60)]
    with allocations() as allocated:
        for request in requests:
            assert running(request) == [200]
        assert allocated()[1] < 12 * MIB


def test_the_query_cache_is_bounded_in_bytes(running):
    tags = {"tag": [f"t{n}" for n in range(55)], "exclude_tag": [f"e{n}" for n in range(30)]}
    path = "/sessions/s/recommendations?k=1&"
    requests = [("GET", path + urlencode(tags | {"placement": n}, doseq=True)) for n in range(600)]
    with allocations() as allocated:
        for request in requests:
            assert running(request) == [200]
        assert allocated()[0] < 5 * MIB


def test_large_requests_wait_only_up_to_a_bound_and_small_ones_still_pass(running):
    large = "POST", "/sessions/s/rank", body(items=["x"], exclude=names(), category=names())
    *statuses, small = running(*[large] * 100, ("GET", "/sessions/s/recommendations"))
    counts = Counter(statuses)
    assert (set(counts), small) == ({200, 503}, 200) and counts[200] * len(large[2]) < 32 * MIB
    assert running(large) == [200]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 3000))))
def test_a_cache_holds_its_bound_or_one_entry(entries):
    cache = BoundedCache(2000)
    for key, size in entries:
        cache.put(key, size, size)
        assert cache[key] == size and (sum(cache.values()) <= 2000 or len(cache) == 1)
