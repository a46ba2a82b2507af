import asyncio
import io
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import numpy as np
import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.events import visitor_keys
from pasbr.home import archive as archive_module
from pasbr.home import open_home
from pasbr.home.archive import open_archive
from pasbr.home.edits import current_segments
from pasbr.home.impressions import read_impressions
from pasbr.home.remote import archive as remote_archive
from pasbr.home.remote import lease
from pasbr.home.training_logs import TrainingLogs
from pasbr.service.experiments.impressions import ImpressionCounter
from pasbr.service.maintenance.archiver import Archiver, expire
from pasbr.service.maintenance.backup import back_up
from pasbr.service.maintenance.forgetting import forget
from pasbr.service.maintenance.ownership import bring_home_up_to_date, with_remembered_prefix
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores.redis import RedisStore
from support.edits import stored_edits
from support.stores import claim, click, edit, on_store, waiting
from support.versions import copy_version


@pytest.fixture
def settings_of(settings_of, first):
    """Of machines whose storage has been served from its Redis."""
    claim(settings_of(first))
    return settings_of


def archived(home):
    with open_archive(home) as archive:
        return archive.query("SELECT session_id, item_id FROM clicks ORDER BY 1, batch, place").fetchall()


def sessions_on_disk(*paths):
    return {row[0] for path in paths for row in duckdb.read_parquet(str(path))["session_id"].fetchall()}


def cached_sessions(home):
    return sessions_on_disk(*home.path.glob("events/*.parquet"))


def stored_sessions(home, scratch):
    """In any object, whether the index names it or not."""
    found = set()
    for name in home.objects.files("archive/objects"):
        if name.endswith(".parquet"):
            home.objects.download(f"archive/objects/{name}", scratch / "object.parquet")
            found |= sessions_on_disk(scratch / "object.parquet")
    return found


class Killed(BaseException):
    pass


def kill_at(patch, objects, step):
    """A process that dies before or after one of its writes, and so makes no further one."""
    steps = itertools.count()

    def point():
        if next(steps) >= step:
            raise Killed

    def mortal(method):
        def call(*arguments):
            point()
            result = method(*arguments)
            point()
            return result

        return call

    for name in ("swap", "upload", "delete"):
        patch.setattr(type(objects), name, mortal(getattr(type(objects), name)))
    drop_clicks = RedisStore.drop_clicks
    patch.setattr(RedisStore, "drop_clicks", lambda *arguments: point() or drop_clicks(*arguments))
    patch.setattr(lease, "LEASE_SECONDS", 0.05)
    patch.setattr(lease, "RENEWALS", 0.0001)


@pytest.mark.slow
def test_each_click_is_archived_once_wherever_a_replica_is_killed(machine, settings_of, monkeypatch):
    survivor, expected = machine(), []
    for step in itertools.count():
        victim, was_killed = machine(), False
        click(settings_of(victim), f"s{step:02}", "ab")
        with monkeypatch.context() as patch:
            kill_at(patch, victim.objects, step)
            try:
                bring_home_up_to_date(settings_of(victim))
            except Killed:
                was_killed = True
        click(settings_of(survivor), f"s{step:02}", "c")
        expected += [(f"s{step:02}", item) for item in "abc"]
        # In turn, its disk is gone with it, or it starts again on that disk.
        bring_home_up_to_date(settings_of(victim if step % 4 < 2 else survivor))
        if not was_killed:
            break
    assert step > 12
    assert archived(machine()) == expected
    assert waiting(settings_of(survivor)) == 0


@pytest.mark.slow
def test_no_edit_is_lost_wherever_a_replica_is_killed(machine, settings_of, monkeypatch):
    monkeypatch.setattr("pasbr.service.stores.redis.EDIT_LOG_SECONDS", 0)
    survivor, expected = machine(), {}
    for step in itertools.count():
        victim, writes = machine(), {f"item{step}": {"price": (step, 5.0)}}
        edit(settings_of(victim), writes)
        expected |= writes
        with monkeypatch.context() as patch, suppress(Killed):
            kill_at(patch, victim.objects, step)
            bring_home_up_to_date(settings_of(victim))
            break
        bring_home_up_to_date(settings_of(victim if step % 4 < 2 else survivor))
    assert step > 12 and stored_edits(last := machine()) == expected
    assert len(last.objects.files("catalogue/objects")) == len(current_segments(last)) < 6


def test_edits_do_not_wait_for_the_archive(machine, settings_of):
    writer, reader = machine(), machine()
    edit(settings_of(writer), writes := {"a": {"price": (3.0, 5.0)}})
    with open_archive(machine()):
        on_store(settings_of(writer), lambda store: Archiver(writer, store).copy_edits())
        reader.refresh("catalogue")
    assert stored_edits(reader) == writes


def test_replicas_that_archive_at_once_neither_lose_nor_repeat(machine, settings_of, monkeypatch):
    monkeypatch.setattr(archive_module, "FULL_BYTES", 1)

    def replica(name):
        settings = settings_of(machine())
        for item in "ab":
            click(settings, name, item)
            bring_home_up_to_date(settings)

    with ThreadPoolExecutor() as pool:
        list(pool.map(replica, "xyz"))
    assert archived(machine()) == list(itertools.product("xyz", "ab"))


def test_a_replica_holds_only_the_files_that_it_needs(machine, settings_of, monkeypatch):
    monkeypatch.setattr(archive_module, "FULL_BYTES", 1)
    old, new = machine(), machine()
    for name, home in zip("abcd", (old, old, old, new), strict=True):
        click(settings_of(home), name, "x")
        bring_home_up_to_date(settings_of(home))
    assert cached_sessions(new) == {"c", "d"}
    monkeypatch.setattr(remote_archive, "UNUSED_SECONDS", -60)
    new.archive.trim()
    assert cached_sessions(new) == {"d"}
    assert archived(new) == [(name, "x") for name in "abcd"]


def test_forgetting_reaches_every_object_and_every_cache(first, machine, settings_of, tmp_path):
    arrays = {
        "offsets": np.array([0, 1, 2]),
        "event.items": np.arange(2),
        "event.session_keys": visitor_keys(["gone", "stays"]),
    }
    TrainingLogs(first).write("log", arrays)
    click(settings_of(first), "gone", "ab", user_id="ann")
    click(settings_of(first), "stays", "a")
    bring_home_up_to_date(settings_of(first))
    # As if a replica had been killed between an upload and its commit.
    first.objects.upload(next(first.path.glob("events/*.parquet")), "archive/objects/stray.parquet")
    first.objects.upload(first.path / "logs/log.npz", "logs/objects/stray-log.npz")
    click(settings_of(first), "gone", "c")

    assert forget(settings_of(machine()), None, "ann") == (3, 1, False, True)
    assert stored_sessions(first, tmp_path) == {"stays"}
    (name,) = (name for name in first.objects.files() if name.endswith("-log.npz"))
    kept = np.load(io.BytesIO(first.objects.read(name)))["event.session_keys"]
    assert kept.tolist() == visitor_keys(["stays"]).tolist()
    assert "gone" in cached_sessions(first)
    first.refresh()
    assert "gone" not in cached_sessions(first)
    assert not (first.path / "logs/log.npz").exists()
    assert archived(first) == [("stays", "a")]


def test_forgetting_in_the_wrong_place_is_refused(server, tmp_path):
    with pytest.raises(PasbrError, match="holds no pasbr home"):
        forget(ServiceSettings(home=tmp_path / "empty", storage=server.new_url()), "s", None)


def test_a_damaged_object_stops_nothing_else(first, machine, settings_of, monkeypatch, tmp_path):
    monkeypatch.setattr(archive_module, "FULL_BYTES", 1)
    for name in "ab":
        click(settings_of(first), name, "x")
        bring_home_up_to_date(settings_of(first))
    first.refresh()
    key = first.archive.files[list(first.archive.spans())[-1]].key
    (tmp_path / "part").write_bytes(first.objects.read(key)[:100])
    first.objects.upload(tmp_path / "part", key)

    other = machine()
    for name in "cd":
        click(settings_of(other), name, "x")
    with pytest.raises(PasbrError, match=f"{key}.*--drop-damaged"):
        forget(settings_of(other), "c", None)
    expire(other)
    assert archived(other) == [("a", "x"), ("d", "x")]
    forget(settings_of(other), "c", None, drop_damaged=True)
    assert stored_sessions(other, tmp_path) == {"a", "d"}


def test_a_file_that_rots_in_a_cache_is_fetched_again(first, machine, settings_of):
    click(settings_of(first), "a", "x")
    bring_home_up_to_date(settings_of(first))
    (path,) = first.path.glob("events/*.parquet")
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert archived(first) == archived(machine()) == [("a", "x")]


def test_a_command_on_an_empty_disk_learns_how_the_home_is_served(first, settings_of, shared, url, tmp_path):
    bare = ServiceSettings(home=tmp_path / "empty", storage=url)
    with pytest.raises(PasbrError, match="Add --redis"):
        forget(bare, "s", None)
    assert with_remembered_prefix(bare).redis_prefix == shared["redis_prefix"]


def count_a_reply(home):
    counter = ImpressionCounter(home)
    counter.count({"recommendation_id": "0" * 32, "session_id": "s"}, None, "v", None)
    asyncio.run(counter.save())
    home.impressions.push()


def test_retention_reaches_every_object_and_every_cache(machine, settings_of, monkeypatch, tmp_path):
    monkeypatch.setattr(archive_module, "FULL_BYTES", 1)
    writer, reader, long_ago = machine(), machine(), time.time() - 50 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: long_ago)
        click(settings_of(writer), "old", "a")
        counter = ImpressionCounter(writer)
    counter.count({"recommendation_id": "0" * 32, "session_id": "s"}, None, "old", None)
    asyncio.run(counter.save())
    count_a_reply(writer)
    for name in ("new", "newer"):
        click(settings_of(writer), name, "a")
        bring_home_up_to_date(settings_of(writer))
    assert stored_sessions(writer, tmp_path) == cached_sessions(writer) == {"old", "new", "newer"}
    assert {arm.version for arm, _ in read_impressions(reader, 0)} == {"old", "v"}

    stale = machine()
    claim(settings_of(machine(), retention_days=30))
    expire(stale)
    writer.refresh()
    assert stored_sessions(writer, tmp_path) == {"new", "newer"}
    assert "old" not in cached_sessions(writer)
    assert {arm.version for arm, _ in read_impressions(reader, 0)} == {"v"}


def test_a_backup_is_a_whole_home_that_moves_into_another_storage(
    first, machine, settings_of, server, tmp_path
):
    spare = copy_version(first, demo=False)
    count_a_reply(first)
    click(settings_of(first), "s", "ab")
    edit(settings_of(first), {"a": {"price": (3.0, 1.0)}})
    bring_home_up_to_date(settings_of(first))
    back_up(settings_of(machine()), tmp_path / "backup")

    url = server.new_url()
    open_home(tmp_path / "backup", url)
    restored = open_home(tmp_path / "restored", url)
    assert restored.live_version() == first.live_version()
    assert restored.open(spare).manifest.version == spare
    assert archived(restored) == [("s", "a"), ("s", "b")]
    assert stored_edits(restored) == {"a": {"price": (3.0, 1.0)}}
    assert TrainingLogs(restored).names() == [first.open().manifest.lineage.log]
    assert [sum(counts.replies) for _, counts in read_impressions(restored, 0)] == [1]
