"""A store that is stopped, frozen, emptied, full, locked or slow."""

import asyncio
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from pasbr.data.edits import Edits
from pasbr.home.archive import open_archive
from pasbr.home.edits import (
    add_edits,
    add_to_journal,
    current_segments,
    expire_removed_items,
    writing_segments,
)
from pasbr.home.registry import Home
from pasbr.service.maintenance.archiver import Archiver
from pasbr.service.schemas.requests import ClickRequest
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores.clicks import NewClick
from support.edits import stored_edits
from support.faults import Shoppers, archived, frozen, metric, post_click, stored, workers
from support.processes import RedisServer, Service, eventually, ids
from support.stores import edit, on_store

DEFAULT_TIMEOUTS = {"store_timeout": None, "read_timeout": None}


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def assert_refused(response):
    assert (response.status_code, response.json()["code"]) == (503, "store_unavailable")
    assert response.headers["retry-after"] == "1"


def test_a_stopped_or_frozen_redis_degrades_reads_refuses_clicks_and_recovers(home, own_redis, item_ids):
    sold_out, bargain, first, second = item_ids[:4]
    with Service(home, redis=own_redis.url, **DEFAULT_TIMEOUTS) as service:
        service.edit({"item_id": sold_out, "available": False}, {"item_id": bargain, "price": 0.01})
        for outage in (stopped, frozen):
            session = outage.__name__
            service.click(session, first)
            with outage(own_redis):
                reply = service.recommend(session, k=500)
                assert (reply["strategy"], reply["degraded"]) == ("popular", True)
                assert bargain in ids(reply) and sold_out not in ids(reply)
                for _ in range(2):
                    assert_refused(post_click(service, session, second, event_id="e"))
                assert ids(service.recommend(session, max_price=0.02)) == [bargain]
                stateless = service.shopper.post("/recommendations", json={"items": [first]}).json()
                assert (stateless["strategy"], stateless["degraded"]) == ("pasbr", False)
                assert service.shopper.get("/health/ready").json()["store_available"] is False
                assert metric(service, "store_up") == 0
            eventually(lambda session=session: post_click(service, session, second, event_id="e").is_success)
            eventually(lambda session=session: service.recommend(session)["strategy"] == "pasbr")
            assert stored(service, session) == [first, second]
        assert metric(service, "degraded_replies_total") >= 4
    assert archived(home) == Counter(
        (name, item) for name in ("stopped", "frozen") for item in (first, second)
    )
    assert service.log.read_text().count("The store is back") == 2


def test_a_short_stall_is_no_outage(home, own_redis, item_ids):
    with Service(home, redis=own_redis.url, store_timeout=60, read_timeout=None) as service:
        service.click("s", item_ids[0])
        with ThreadPoolExecutor(1) as pool:
            with frozen(own_redis):
                click = pool.submit(post_click, service, "s", item_ids[1])
                assert all(service.recommend("s")["degraded"] for _ in range(3))
                assert not click.done()
            assert click.result().json()["length"] == 2
        eventually(lambda: service.recommend("s")["strategy"] == "pasbr")
        assert metric(service, "store_errors_total") == 0


def test_a_worker_that_was_busy_does_not_blame_the_store(tmp_path, redis_server):
    async def work(store):
        await store.check_format()
        asyncio.get_running_loop().call_soon(time.sleep, 0.7)
        return await store.exchange([NewClick.of("s", ClickRequest(item_id="x"))], [])

    settings = ServiceSettings(home=tmp_path, redis=redis_server.url, redis_prefix="busy", store_timeout=0.5)
    appended, _ = on_store(settings, work)
    assert b'"x"' in appended[0].session


@pytest.mark.slow
def test_edits_outlive_a_redis_that_comes_back_empty(home, tmp_path, item_ids):
    early, late = item_ids[:2]

    def offered(service):
        return {early, late} & set(ids(service.recommend("s")))

    with RedisServer(tmp_path) as redis, Service(home, redis=redis.url) as taker:
        taker.edit({"item_id": early, "available": False})
        eventually(lambda: early in stored_edits(Home(home)))
        with Service(home, redis=redis.url) as follower:
            assert offered(follower) == {late}
            # Neither the other replica nor the segments can learn of this edit from Redis.
            with writing_segments(Home(home)), frozen(follower):
                taker.edit({"item_id": late, "available": False})
                redis.stop()
                taker.kill()
            eventually(lambda: not offered(follower))
            taker.start()
            assert not offered(taker) and taker.recommend("s")["degraded"]
            eventually(lambda: not any(home.glob("recent-edits/*")))
            redis.start()
            for service in (taker, follower):
                eventually(lambda service=service: not service.recommend("s")["degraded"])
                assert not offered(service)
            assert stored_edits(Home(home)).keys() == {early, late}


@pytest.mark.slow
def test_an_outage_does_not_bring_back_an_older_edit(home, own_redis, item_ids):
    item, settings = item_ids[0], {"redis": own_redis.url, **DEFAULT_TIMEOUTS}
    # The lock keeps the journal from being folded into a segment.
    with Service(home, **settings) as one, Service(home, **settings) as other, writing_segments(Home(home)):
        one.edit({"item_id": item, "available": True}, {"item_id": item_ids[1], "price": 1})
        # As on a replica with a disk of its own, the first knows the later edit from Redis alone.
        (earlier,) = home.glob("recent-edits/*")
        other.edit({"item_id": item, "available": False})
        for path in set(home.glob("recent-edits/*")) - {earlier}:
            path.unlink()
        eventually(lambda: item not in ids(one.recommend("s")))
        with frozen(own_redis):
            # This one shows when the journal has been read.
            add_to_journal(Home(home), Edits.of({item_ids[1]: {"price": (2, time.time())}}))
            eventually(lambda: "until it is back" in one.log.read_text())
            eventually(lambda: one.admin.get(f"/items/{item_ids[1]}").json()["price"] == 2)
        eventually(lambda: "The store is back" in one.log.read_text())
        assert item not in ids(one.recommend("s"))


def test_the_later_edit_wins_though_another_replicas_clock_is_ahead(home, store, item_ids):
    item, settings = item_ids[0], ServiceSettings(home=home, store_timeout=30, **store)
    with Service(home, **store) as service:
        edit(settings, {item: {"price": (1, time.time() + 3600)}})
        service.edit({"item_id": item, "price": 2})
        assert service.admin.get(f"/items/{item}").json()["price"] == 2
    assert stored_edits(Home(home))[item]["price"][0] == 2


def test_a_redis_that_was_set_back_has_its_new_edits_copied_whatever_its_clock(tmp_path, own_redis):
    async def work(store):
        archiver = Archiver(Home(tmp_path), store)
        await store.append_edits(Edits.of({"a": {"price": (1, 20.0)}}))
        await archiver.copy_edits()
        position = await store.copied_up_to()
        own_redis.client.flushall()
        batch = Edits.of({"b": {"price": (3, 30.0)}}).to_bytes()
        own_redis.client.xadd("pasbr:{catalogue}:edit-log", {"edits": batch}, id="5-0")
        await store.mark_copied(position)  # by a replica that read the log just before
        await archiver.copy_edits()

    on_store(ServiceSettings(home=tmp_path, redis=own_redis.url, store_timeout=30), work)
    assert stored_edits(Home(tmp_path)) == {"a": {"price": (1, 20.0)}, "b": {"price": (3, 30.0)}}


def test_a_running_service_lets_go_of_the_items_that_expire(home):
    long_ago, folder = time.time() - 100 * 86400, Home(home)
    add_edits(folder, [Edits.of({"old": {"title": ("Old", long_ago), "listed": (False, long_ago)}})])
    with Service(home, retention_days=365) as service:
        (worker,), (superseded,) = workers(service), current_segments(folder)

        def is_mapped():
            return any(superseded.path.name in each.path for each in worker.memory_maps())

        assert is_mapped()
        expire_removed_items(folder, time.time() - 90 * 86400)
        eventually(lambda: not is_mapped())
        service.edit({"item_id": "old", "price": 1})
        assert service.admin.get("/items/old").json()["title"] is None


def test_a_stalled_archiver_shows_and_the_redis_that_it_fills_is_read_and_drained(home, own_redis, item_ids):
    with Service(home, redis=own_redis.url, archive_seconds=0.1) as service:
        service.click("reader", item_ids[0])
        eventually(lambda: metric(service, "archive_waiting_clicks") == 0)
        with open_archive(Home(home)):
            events = [{"session_id": f"s{n % 50}", "item_id": "x", "user_id": "u" * 256} for n in range(5000)]
            assert service.admin.post("/events", json=events).status_code == 200
            own_redis.client.config_set("maxmemory", own_redis.client.info()["used_memory"] - 600_000)
            for _ in range(3):
                assert_refused(response := post_click(service, "reader", item_ids[1]))
                assert "Redis is full" in response.json()["detail"]
                assert service.recommend("reader")["strategy"] == "pasbr"
            assert metric(service, "archive_waiting_clicks") == 5000
            assert metric(service, "archive_lag_seconds") > 0 and metric(service, "store_memory_ratio") > 1
        eventually(lambda: metric(service, "archive_waiting_clicks") == 0)
        assert service.click("reader", item_ids[1])["length"] == 2
        assert metric(service, "degraded_replies_total") == 0
    assert archived(home).total() == 5002
    log = service.log.read_text()
    assert "Redis is full" in log and "until it is back" not in log


def test_connections_that_redis_closes_fail_no_request_and_double_no_click(home, own_redis):
    with Service(home, redis=own_redis.url) as service:
        service.click("idle", "x")
        for _ in range(5):
            assert own_redis.client.client_kill_filter(_type="normal")
            assert not service.recommend("idle")["degraded"]
        with Shoppers(service, event_ids=False) as shoppers:
            for _ in range(20):
                shoppers.go_on(10)
                own_redis.client.client_kill_filter(_type="normal")
        assert not shoppers.failures
    assert archived(home) == Counter([("idle", "x"), *shoppers.acknowledged])


def test_a_locked_sqlite_refuses_clicks_and_is_still_read(home, item_ids):
    with Service(home, store_timeout=None) as service:
        service.click("s", item_ids[0])
        with (
            closing(sqlite3.connect(home / "store.sqlite", timeout=60)) as writer,
            ThreadPoolExecutor(1) as pool,
        ):
            writer.execute("BEGIN IMMEDIATE")
            click = pool.submit(post_click, service, "s", item_ids[1])
            while not click.done():
                assert service.recommend("s")["strategy"] == "pasbr"
            assert_refused(click.result())
            assert service.recommend("s")["strategy"] == "pasbr"
        assert service.click("s", item_ids[1])["length"] == 2
