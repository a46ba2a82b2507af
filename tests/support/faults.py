"""Load that goes on through a fault, and ways to see what came of it."""

import asyncio
import itertools
import shutil
import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pasbr.common.errors import PasbrError
from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores import open_store

from .processes import eventually


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH.")


def workers(service):
    found = []
    for child in psutil.Process(service.process.pid).children():
        with suppress(psutil.Error):
            found += [child] if "--multiprocessing-fork" in child.cmdline() else []
    return found


@contextmanager
def frozen(server):
    """A Redis, or a service with its workers."""
    processes = [psutil.Process(server.process.pid), *workers(server)]
    for process in processes:
        process.suspend()
    try:
        eventually(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))
        yield
    finally:
        for process in processes:
            process.resume()


def samples(service):
    families = text_string_to_metric_families(service.shopper.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def metric(service, name):
    """The sum of its series, or None if it has none."""
    values = [sample.value for sample in samples(service) if sample.name == f"pasbr_{name}"]
    return sum(values) if values else None


def archived(home):
    """How often the archive holds each session and item."""
    with open_archive(Home(home)) as archive:
        return Counter(archive.query("SELECT session_id, item_id FROM clicks").fetchall())


def stored(service, session_id):
    return [click["item_id"] for click in service.admin.get(f"/sessions/{session_id}").json()["clicks"]]


def post_click(service, session_id, item_id, **fields):
    return service.shopper.post(f"/sessions/{session_id}/click", json={"item_id": item_id, **fields})


class Shoppers:
    """Visitors who each click one new item after another, and send a click again until it is acknowledged."""

    SESSION_LENGTH = 200

    def __init__(self, *services, count=6, name="visitor", event_ids=True):
        self.acknowledged, self.failures = [], []
        self._services, self._count, self._name, self._event_ids = services, count, name, event_ids
        self._stop = threading.Event()

    def _shop(self, visitor):
        with self._services[visitor % len(self._services)].client() as client:
            for number in itertools.count():
                session_id, item_id = (
                    f"{self._name}{visitor}-{number // self.SESSION_LENGTH}",
                    f"item{number}",
                )
                body = {"item_id": item_id, "event_id": item_id if self._event_ids else None}
                while not self._send(client, session_id, body):
                    if self._stop.wait(0.05):
                        return
                self.acknowledged.append((session_id, item_id))
                if self._stop.is_set():
                    return

    def _send(self, client, session_id, body):
        try:
            response = client.post(f"/sessions/{session_id}/click", json=body)
        except httpx.TransportError as error:
            self.failures.append(type(error).__name__)
            return False
        if response.status_code != 200:
            assert response.status_code == 503 and response.headers["retry-after"], response.text
            self.failures.append(response.json()["detail"])
        return response.status_code == 200

    def go_on(self, clicks=60):
        """Wait until this many more are acknowledged."""
        goal = len(self.acknowledged) + clicks
        eventually(lambda: len(self.acknowledged) >= goal, seconds=120)

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self._count)
        self._visitors = [self._pool.submit(self._shop, visitor) for visitor in range(self._count)]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for visitor in self._visitors:
            visitor.result()


def setup_mistake(url, secret):
    """What a service that starts on this Redis would say. It must not show the secret."""

    async def check():
        store = open_store(ServiceSettings(redis=url, store_timeout=30))
        try:
            await store.check_setup()
        finally:
            await store.close()

    with pytest.raises(PasbrError) as caught:
        asyncio.run(check())
    assert secret not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)
