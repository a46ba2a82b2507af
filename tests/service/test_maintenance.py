import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.events import visitor_keys
from pasbr.data.readers import read_log
from pasbr.home.archive import Archive, open_archive
from pasbr.home.registry import Home
from pasbr.home.training_logs import TrainingLogs
from pasbr.service.errors import StoreUnavailableError
from pasbr.service.experiments.rates import current_results
from pasbr.service.maintenance import archiver
from pasbr.service.maintenance.forgetting import forget
from pasbr.service.maintenance.ownership import bring_home_up_to_date
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores.redis import RedisStore
from pasbr.service.stores.sqlite import SqliteStore
from pasbr.training.kept_log import keep_log
from support.edits import stored_edits
from support.processes import RedisServer
from support.stores import claim, click, edit, logged_edits, on_store, open_sessions, waiting


@pytest.fixture
def settings(tmp_path, store):
    folder = tmp_path / "it's [a] home"
    (folder / "models").mkdir(parents=True)
    return claim(ServiceSettings(home=folder, store_timeout=30, **store))


def archived(settings, columns="session_id, item_id"):
    with open_archive(Home(settings.home)) as archive:
        return archive.query(f"SELECT {columns} FROM clicks ORDER BY session_id, batch, place").fetchall()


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
            patch.setattr("pasbr.common.files.flush", die)
        patch.setattr(RedisStore, "drop_clicks", die)
        patch.setattr(SqliteStore, "drop_clicks", die)
        bring_home_up_to_date(settings)
    assert len(archived(settings)) == {"writing": 2, "dropping": 5}[step]
    click(settings, "b", "x")
    bring_home_up_to_date(settings)
    assert archived(settings) == [("a", "x"), ("a", "x"), *(("b", item) for item in "xxyx")]
    assert not waiting(settings)


def test_replicas_that_archive_while_clicks_arrive_keep_each_once(settings, monkeypatch):
    monkeypatch.setattr("pasbr.home.archive.FULL_BYTES", 1)

    def replica(number):
        for number_of_pass in range(3):
            click(settings, f"s{number}", [f"{number_of_pass}-{index}" for index in range(50)])
            bring_home_up_to_date(settings)

    waiting(settings)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(replica, range(3)))
    assert archived(settings) == [
        (f"s{n}", f"{t}-{p}") for n in range(3) for t in range(3) for p in range(50)
    ]


def test_a_full_redis_can_be_drained(tmp_path):
    with RedisServer(tmp_path) as server:
        (tmp_path / "models").mkdir()
        settings = claim(ServiceSettings(home=tmp_path, redis=server.url, store_timeout=30))
        click(settings, "s", "abc")
        edit(settings, writes := {"x": {"price": (1, 10.0)}})
        server.client.config_set("maxmemory", 1)
        with pytest.raises(StoreUnavailableError, match="OutOfMemory"):
            click(settings, "s", "d")
        bring_home_up_to_date(settings)
        assert len(archived(settings)) == 3 and not waiting(settings)
        assert stored_edits(Home(tmp_path)) == writes and not logged_edits(settings)


def test_retention_goes_by_our_clock(settings, monkeypatch):
    now = time.time()
    for session_id, days in ("old", 91), ("young", 89):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now - days * 86400)
            click(settings, session_id, "a", timestamp="2999-01-01T00:00:00Z" if days > 90 else 0)
    bring_home_up_to_date(settings)
    archiver.expire(Home(settings.home))
    assert archived(settings) == [("young", "a")]


def test_the_home_gets_the_newest_edit_of_each_field_and_each_batch_once(settings, monkeypatch):
    monkeypatch.setattr(archiver, "EDIT_BYTES_AT_ONCE", 1)
    edit(settings, {"x": {"price": (2, 20.0)}})
    bring_home_up_to_date(settings)
    for number in range(20):
        edit(settings, {"x": {"price": (number, 10.0), "title": (str(number), 10.0 + number)}})
    bring_home_up_to_date(settings)
    assert stored_edits(Home(settings.home)) == {"x": {"price": (2, 20.0), "title": ("19", 29.0)}}
    files = set(settings.home.glob("catalogue/*"))
    bring_home_up_to_date(settings)
    assert set(settings.home.glob("catalogue/*")) == files


def test_a_restored_home_takes_the_edits_that_its_predecessor_marked_as_copied(settings):
    edit(settings, writes := {"x": {"price": (2, 20.0)}})
    bring_home_up_to_date(settings)
    shutil.rmtree(settings.home / "catalogue")
    home = Home(settings.home)
    on_store(settings, lambda store: archiver.Archiver(home, store, recopies=True).copy_edits())
    assert stored_edits(home) == writes


def write_format_1_edits(settings, redis, writes):
    documents = {
        item: json.dumps({field: json.dumps(write) for field, write in fields.items()})
        for item, fields in writes.items()
    }
    if settings.redis:
        prefix = f"{settings.redis_prefix}:{{catalogue}}"
        redis.hset(f"{prefix}:edits", mapping=documents)
        redis.zadd(f"{prefix}:changes", {item: number for number, item in enumerate(documents)})
    else:
        with closing(sqlite3.connect(settings.home / "store.sqlite")) as database, database:
            database.execute("CREATE TABLE edits (number INTEGER PRIMARY KEY, item_id TEXT, edit TEXT)")
            database.executemany("INSERT INTO edits (item_id, edit) VALUES (?, ?)", documents.items())


def test_a_stores_edits_of_format_1_are_migrated_and_only_its_owner_removes_any(
    settings, redis_server, tmp_path, monkeypatch
):
    async def copied_to(folder, store, **options):
        await archiver.Archiver(Home(folder), store, **options).copy_edits()
        return stored_edits(Home(folder))

    for kind in "redis", "sqlite":
        monkeypatch.setattr(f"pasbr.service.stores.{kind}.EDIT_LOG_SECONDS", 0)
    old = {f"é{number}": {"price": (number, 10.0), "tags": (["a,1]"], 11.0)} for number in range(1200)}
    write_format_1_edits(settings, redis_server.client, old)
    edit(settings, new := {"new": {"price": (1, 20.0)}})
    assert on_store(settings, lambda store: copied_to(tmp_path / "copy", store, is_owner=False)) == old | new
    assert on_store(settings, lambda store: copied_to(settings.home, store)) == old | new
    assert on_store(settings, lambda store: copied_to(tmp_path / "late", store, is_owner=False)) == {}


def test_forgetting_a_user_erases_their_sessions_everywhere(settings):
    copies = TrainingLogs(Home(settings.home))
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

    assert forget(settings, None, "ann-secret") == (3, 4, False, True)
    assert archived(settings) == [("other", "a")]
    sessions = on_store(settings, lambda store: store.exchange([], ["first-visit", "second-visit", "other"]))[
        1
    ]
    assert list(map(bool, sessions)) == [False, False, True]
    left = copies.read("log")
    assert [left[key].tolist() for key in ("offsets", "event.items", "session.users")] == [[0, 1], [2], [1]]
    for path in filter(lambda path: path.is_file(), settings.home.rglob("*")):
        assert b"ann-secret" not in path.read_bytes() and b"-visit" not in path.read_bytes(), path

    assert forget(settings, "other", None) == (1, 1, False, True)
    assert archived(settings) == []


def test_forgetting_finds_the_sessions_that_only_a_log_or_the_store_ties_to_the_user(settings):
    log = settings.home / "log.csv"
    log.write_text(
        "session_id,visitor_id,user_id,item_id\n"
        "archived,v9,1042,a\nopen,v9,1042.0,b\nopen,v9,,c\nother,v7,55,a\nother,v7,55,c\n"
    )
    name = keep_log(Home(settings.home), read_log([log], visitor_keys=True))
    for session_id in ("archived", "other"):
        click(settings, session_id, "x")
    click(settings, "open", "x", train=False)
    click(settings, "no-consent", "x", train=False, user_id="1042")
    click(settings, "no-consent", "y", train=False)
    click(settings, "another", "x", train=False, user_id="55")

    assert forget(settings, None, "1042") == (1, 3, False, True)
    assert archived(settings) == [("other", "x")] and open_sessions(settings) == {"other", "another"}
    assert forget(settings, None, "v7") == (1, 2, False, True)
    assert TrainingLogs(Home(settings.home)).read(name)["offsets"].tolist() == [0]


def test_forgetting_in_a_folder_that_is_no_home_is_refused(tmp_path):
    with pytest.raises(PasbrError, match="not a pasbr home"):
        forget(ServiceSettings(home=tmp_path), "s", None)


def test_a_retention_holds_until_the_home_is_given_another(settings, monkeypatch):
    def kept_after_serving(**told):
        claim(settings.model_copy(update=told))
        bring_home_up_to_date(settings)
        archiver.expire(Home(settings.home))
        return [session_id for session_id, _ in archived(settings)]

    now = time.time()
    for days in 50, 200, 400:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now - days * 86400)
            click(settings, f"{days:03}", "a")
    assert kept_after_serving(retention_days=365) == kept_after_serving() == ["050", "200"]
    assert kept_after_serving(retention_days=90) == ["050"]


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("size", [0, 100])
def test_a_truncated_archive_file_stops_nothing_else(settings, monkeypatch, index, size):
    monkeypatch.setattr("pasbr.home.archive.FULL_BYTES", 1)
    home = Home(settings.home)
    for name in "abc":
        click(settings, name, "x")
        bring_home_up_to_date(settings)
    path = sorted(settings.home.glob("events/*.parquet"))[index]
    whole = path.read_bytes()
    path.write_bytes(whole[:size])

    for name in "de":
        click(settings, name, "x")
    assert current_results(settings, None) == []
    archiver.expire(home)
    with pytest.raises(PasbrError, match=f"{path.name}.*--drop-damaged"):
        forget(settings, "d", None)
    assert {name for name, _ in archived(settings)} == set("abce") - {"abc"[index]}

    path.write_bytes(whole)
    assert forget(settings, "e", None, drop_damaged=True).served_clicks == 1
    assert {name for name, _ in archived(settings)} == set("abc")
    assert not list(settings.home.glob("events/*.damaged"))


def test_an_archive_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "clicks-20300101-000000-000000.v99.parquet").touch()
    with pytest.raises(PasbrError, match="format 99"):
        Archive(tmp_path, None).files()
