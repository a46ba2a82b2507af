"""Two replicas of the service on Sentinel and on Cluster, through a failover."""

import re
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pasbr.service.settings import ServiceSettings
from support.faults import Shoppers, archived, frozen, metric, post_click, setup_mistake, stored
from support.processes import Service, eventually, ids, pasbr
from support.stores import on_store

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sentinel", "cluster"])
def group(request, tmp_path):
    from support.redis_groups import ClusterGroup, SentinelGroup  # `make test` does not install trustme

    with {"sentinel": SentinelGroup, "cluster": ClusterGroup}[request.param](tmp_path / "redis") as group:
        yield group.form()


@contextmanager
def killed(server):
    server.stop()
    yield


def wait_for_replica(group):
    """Replication is asynchronous, so only the clicks that have reached the replica are safe."""
    written = group.primary.client.info("replication")["master_repl_offset"]
    eventually(lambda: group.replica.client.info("replication")["slave_repl_offset"] >= written)


@pytest.mark.parametrize("fault", [killed, frozen])
def test_replicas_share_sessions_and_edits_and_follow_a_failover(home, group, item_ids, fault):
    settings = {"redis": group.url, "store_timeout": None, "read_timeout": None, "archive_seconds": 1}
    sessions, (sold_out, clicked) = [f"s{number}" for number in range(40)], item_ids[:2]
    with Service(home, **settings) as one, Service(home, **settings) as other:

        def knows_every_session(service):
            return all(service.recommend(session)["strategy"] == "pasbr" for session in sessions)

        one.edit({"item_id": sold_out, "available": False})
        for session in sessions:
            one.click(session, clicked, event_id="e")
        assert other.click("s0", clicked, event_id="e")["duplicate"]
        eventually(lambda: knows_every_session(other) and sold_out not in ids(other.recommend("new")))
        assert metric(other, "store_up") == 1
        with Shoppers(one, other, name="early", event_ids=False) as early:
            for _ in range(10):
                early.go_on(20)
                group.primary.client.client_kill_filter(_type="normal")
        assert not early.failures
        wait_for_replica(group)
        with fault(group.primary):
            eventually(lambda: any(other.recommend(session)["degraded"] for session in sessions))
            with Shoppers(one, other, count=16) as shoppers:
                eventually(lambda: group.replica.client.info("replication")["role"] == "master", seconds=120)
                for service in (one, other):
                    eventually(lambda service=service: knows_every_session(service))
                shoppers.go_on(200)
            assert shoppers.failures
            assert all(other.click(session, clicked, event_id="e")["duplicate"] for session in sessions)
            assert stored(one, "s1") == [clicked] and sold_out not in ids(one.recommend("new"))
            eventually(lambda: metric(one, "archive_waiting_clicks") == 0)
            pasbr("forget", "--session", "s1", home=home, redis=group.url)
            assert stored(other, "s1") == []
    counts = archived(home)
    assert counts >= Counter(
        early.acknowledged + shoppers.acknowledged + [(name, clicked) for name in sessions if name != "s1"]
    )
    assert set(counts.values()) == {1}
    assert "-secret" not in one.log.read_text() + other.log.read_text()


def test_the_primary_rewrites_its_append_only_file_for_an_erasure(group, tmp_path):
    def state():
        return group.primary.client.info("persistence")

    group.primary.client.config_set("appendonly", "yes")
    before = eventually(
        lambda: (now := state())["aof_rewrites"] and not now["aof_rewrite_in_progress"] and now
    )
    settings = ServiceSettings(home=tmp_path, redis=group.url, store_timeout=30)
    assert on_store(settings, lambda store: store.scrub())
    assert state()["aof_rewrites"] == before["aof_rewrites"] + 1


def test_sessions_keep_their_first_arms(group, tmp_path):
    settings = ServiceSettings(home=tmp_path, redis=group.url, store_timeout=30)
    offers = [(key, key % 2 == 0) for key in range(50)]
    found = on_store(
        settings, lambda store: store.keep_first_arms([*offers, *((key, True) for key, _ in offers)])
    )
    assert found == [None] * 50 + [arm for _, arm in offers]


def test_mistakes_in_passwords_and_certificates_are_named(group):
    def complaint(url):
        return setup_mistake(url, "-secret")

    single = group.address("rediss", [group.primary])
    assert "password" in complaint(group.url.replace("w0rd", "word"))
    for url in (single, group.url):
        assert "certificate" in complaint(re.sub(r"ssl_ca_certs=[^&]*&?", "", url))
    if "sentinel_password" in group.url:
        assert "sentinel_password" in complaint(group.url.replace("s3ntinel", "sentinel"))
    else:
        assert "redis+cluster://" in complaint(single)


@pytest.mark.parametrize("group", ["cluster"], indirect=True)
def test_a_migrating_slot_holds_up_only_its_own_clicks(home, group, item_ids):
    from support.redis_groups import PASSWORD

    source, target = group.primary.client, group.servers[0].client
    first, second = item_ids[:2]
    shards = {f"s{n}": zlib.crc32(f"s{n}".encode()) % 64 for n in range(400)}
    with Service(home, redis=group.url, store_timeout=None) as service, ThreadPoolExecutor(16) as pool:
        for session in list(shards)[:200]:
            service.click(session, first)
        key = next(source.scan_iter("*:session:*"))
        slot, moved = source.cluster("KEYSLOT", key), key.decode().rpartition(":")[2]
        affected = [session for session, shard in shards.items() if shard == shards[moved]]
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))

        def migrate(*keys):
            source.migrate("127.0.0.1", group.servers[0].port, keys, 0, 5000, auth=PASSWORD)

        migrate(key)
        assert not any(reply["degraded"] for reply in pool.map(service.recommend, affected * 20))
        assert stored(service, moved) == [first]
        replies = pool.map(lambda session: post_click(service, session, second, event_id="e"), shards)
        refused = {session for session, reply in zip(shards, replies, strict=True) if not reply.is_success}
        assert moved in refused and refused <= set(affected)

        migrate(*source.cluster("GETKEYSINSLOT", slot, 1000))
        for server in group.servers[:3]:
            server.client.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        for session in refused:
            service.click(session, second, event_id="e")
        assert stored(service, moved) == [first, second]
        assert "until it is back" not in service.log.read_text()
    assert set(archived(home).values()) == {1} and len(archived(home)) == 600
