import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pasbr.model.archive import Archive, open_archive
from pasbr.model.edits import read_edits
from pasbr.model.errors import PasbrError
from pasbr.model.home import Home
from pasbr.model.log_copies import LogCopies, visitor_keys
from pasbr.service.archiving import archiver, spare_time
from pasbr.service.archiving.archiver import bring_home_up_to_date, open_archiver
from pasbr.service.archiving.forgetting import forget
from pasbr.service.archiving.served_from import as_served, note_store
from pasbr.service.clicks import NewClick
from pasbr.service.schemas import ClickRequest
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores.redis import RedisStore
from pasbr.service.stores.sqlite import SqliteStore
from support.processes import RedisServer


@pytest.fixture
def settings(tmp_path, store):
    folder = tmp_path / "it's [a] home"
    (folder / "models").mkdir(parents=True)
    return ServiceSettings(home=folder, store_timeout=30, **store)


def on_store(settings, work):
    async def run():
        async with open_archiver(settings) as opened:
            return await work(opened.store)

    return asyncio.run(run())


def click(settings, session_id, item_ids, **fields):
    clicks = [NewClick.of(session_id, ClickRequest(item_id=item_id, **fields)) for item_id in item_ids]
    on_store(settings, lambda store: store.exchange(clicks, []))


def archived(settings, columns="session_id, item_id"):
    with open_archive(Home(settings.home)) as archive:
        return archive.query(f"SELECT {columns} FROM clicks ORDER BY session_id, batch, place").fetchall()


def waiting(settings):
    return on_store(settings, lambda store: store.oldest_clicks(64_000))[0]


def test_clicks_move_in_order_and_only_with_consent(settings, monkeypatch):
    monkeypatch.setattr(archiver, "CLICKS_AT_ONCE", 128)
    items = ["007", "7", "7", 'a"b\n\u0000é', *"abcde"]
    click(settings, "s", items, price=3, category="made-up")
    click(settings, "private", ["x"], train=False)
    bring_home_up_to_date(settings)
    assert archived(settings) == [("s", item) for item in items]
    assert "made-up" not in str(archived(settings, "*"))
    assert not waiting(settings)


@pytest.mark.parametrize("step", ["writing", "dropping"])
def test_a_click_is_archived_once_wherever_the_archiver_dies(settings, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    click(settings, "a", "xx")
    bring_home_up_to_date(settings)
    click(settings, "b", "xxy")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if step == "writing":
            patch.setattr("pasbr.model.files.flush", die)
        patch.setattr(RedisStore, "drop_clicks", die)
        patch.setattr(SqliteStore, "drop_clicks", die)
        bring_home_up_to_date(settings)
    assert len(archived(settings)) == {"writing": 2, "dropping": 5}[step]
    click(settings, "b", "x")
    bring_home_up_to_date(settings)
    assert archived(settings) == [("a", "x"), ("a", "x"), *(("b", item) for item in "xxyx")]
    assert not waiting(settings)


def test_replicas_that_archive_while_clicks_arrive_keep_each_once(settings, monkeypatch):
    monkeypatch.setattr("pasbr.model.archive.FULL_BYTES", 1)

    def replica(number):
        for turn in range(3):
            click(settings, f"s{number}", [f"{turn}-{place}" for place in range(50)])
            bring_home_up_to_date(settings)

    waiting(settings)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(replica, range(3)))
    assert archived(settings) == [
        (f"s{n}", f"{t}-{p}") for n in range(3) for t in range(3) for p in range(50)
    ]


@pytest.mark.parametrize("is_starved", [False, True])
def test_archiving_in_spare_time_keeps_each_click_once(settings, monkeypatch, is_starved):
    write, threads = Archive._write, []

    def noted(archive, *arguments):
        threads.append(threading.current_thread().name.partition("_")[0])
        if is_starved and threads[-1] == "spare-time":
            archive.query("SELECT sum(hash(range)) FROM range(1000000000000)")
        return write(archive, *arguments)

    async def drain():
        async with open_archiver(settings) as opened:
            await opened.drain(politely=True)

    monkeypatch.setattr(Archive, "_write", noted)
    monkeypatch.setattr(spare_time, "PATIENCE_SECONDS", 2 if is_starved else 600)
    click(settings, "s", ["a", "b"])
    asyncio.run(drain())
    assert threads[-1] == ("MainThread" if is_starved else "spare-time")
    assert archived(settings) == [("s", "a"), ("s", "b")] and not waiting(settings)


def test_a_full_redis_can_be_drained(tmp_path):
    with RedisServer(tmp_path) as server:
        settings = ServiceSettings(home=tmp_path, redis=server.url, store_timeout=30)
        click(settings, "s", "abc")
        server.client.config_set("maxmemory", 1)
        with pytest.raises(PasbrError, match="OutOfMemory"):
            click(settings, "s", "d")
        bring_home_up_to_date(settings)
        assert len(archived(settings)) == 3 and not waiting(settings)


def test_retention_goes_by_our_clock(settings, monkeypatch):
    now = time.time()
    for session_id, days in ("old", 91), ("young", 89):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now - days * 86400)
            click(settings, session_id, "a", timestamp="2999-01-01T00:00:00Z" if days > 90 else 0)
    bring_home_up_to_date(settings)
    assert archived(settings) == [("young", "a")]


def test_the_snapshot_of_edits_keeps_the_newest_of_each_field(settings):
    for edit in {"price": (1, 10.0), "title": ("A", 10.0)}, {"price": (2, 20.0)}:
        on_store(settings, lambda store, edit=edit: store.write_edits({"x": edit}))
        bring_home_up_to_date(settings)
    assert read_edits(Home(settings.home)) == {"x": {"price": [2, 20.0], "title": ["A", 10.0]}}


def test_forgetting_a_user_erases_their_sessions_everywhere(settings):
    copies = LogCopies(Home(settings.home))
    arrays = {
        "offsets": np.array([0, 2, 3, 5]),
        "event.items": np.arange(5),
        "event.session_keys": visitor_keys(["old", "old", "other", "first-visit", "first-visit"]),
        "event.user_keys": visitor_keys(["", "ann-secret", "bob", "", ""]),
        "session.users": np.array([0, 1, -1]),
    }
    copies.write("log", arrays)
    click(settings, "first-visit", "a")
    click(settings, "first-visit", "b", user_id="ann-secret")
    click(settings, "other", "a", user_id="bob")
    bring_home_up_to_date(settings)
    click(settings, "second-visit", "c", user_id="ann-secret")

    assert forget(settings, None, "ann-secret") == (3, 4)
    assert archived(settings) == [("other", "a")]
    sessions = on_store(settings, lambda store: store.exchange([], ["first-visit", "second-visit", "other"]))[
        1
    ]
    assert list(map(bool, sessions)) == [False, False, True]
    left = copies.read("log")
    assert [left[key].tolist() for key in ("offsets", "event.items", "session.users")] == [[0, 1], [2], [1]]
    for path in filter(lambda path: path.is_file(), settings.home.rglob("*")):
        assert b"ann-secret" not in path.read_bytes() and b"-visit" not in path.read_bytes(), path

    assert forget(settings, "other", None) == (1, 1)
    assert archived(settings) == []


def test_forgetting_refuses_to_miss_a_store(tmp_path):
    with pytest.raises(PasbrError, match="not a pasbr home"):
        forget(ServiceSettings(home=tmp_path), "s", None)
    (tmp_path / "models").mkdir()
    note_store(ServiceSettings(home=tmp_path, redis="redis://127.0.0.1"))
    with pytest.raises(PasbrError, match="--redis"):
        forget(ServiceSettings(home=tmp_path), "s", None)


def test_a_command_keeps_clicks_for_as_long_as_the_service_does(tmp_path):
    note_store(ServiceSettings(home=tmp_path, retention_days=365))
    assert as_served(ServiceSettings(home=tmp_path)).retention_days == 365
    assert as_served(ServiceSettings(home=tmp_path, retention_days=7)).retention_days == 7


def test_an_archive_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "clicks-20300101-000000-000000.v2.parquet").touch()
    with pytest.raises(PasbrError, match="format 2"):
        Archive(tmp_path, None).files()
