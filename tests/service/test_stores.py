"""The contract that both stores keep."""

import asyncio
import sqlite3

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.edits import Edits
from pasbr.data.events import parse_session
from pasbr.service.schemas.requests import ClickRequest
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores import open_store
from pasbr.service.stores.clicks import MAX_SESSION_BYTES, MAX_SESSION_LENGTH, NewClick
from pasbr.service.stores.sqlite import CHECKPOINT_BYTES
from support.edits import writes_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def connect(store, tmp_path):
    """Opens one more connection to the same store, as another worker would."""
    opened = []

    def connect(**settings):
        opened.append(open_store(ServiceSettings(home=tmp_path, store_timeout=10, **store, **settings)))
        return opened[-1]

    yield connect
    for each in opened:
        await each.close()


def click(session_id, item_id, **fields):
    return NewClick.of(session_id, ClickRequest(item_id=item_id, **fields))


async def items_of(store, *session_ids):
    _, sessions = await store.exchange([], session_ids)
    return [[each.item_id for each in parse_session(session)] for session in sessions]


async def test_sessions_keep_their_own_clicks_in_order(connect):
    odd = 'é\n",[\\\x00'
    appended, _ = await connect().exchange(
        [click("a", "007"), click("b", odd), click("a", "7", price=2.5)], []
    )
    assert [len(parse_session(each.session)) for each in appended] == [1, 1, 2]
    assert parse_session(appended[2].session)[1].price == 2.5
    assert await items_of(connect(), "b", "nobody", "a", "b") == [[odd], [], ["007", "7"], [odd]]


async def test_an_event_id_counts_once_in_a_session_whichever_worker_gets_it(connect):
    results = await asyncio.gather(
        *(connect().exchange([click("a", "x", event_id="e1")], []) for _ in range(6))
    )
    assert sorted(appended[0].duplicate for appended, _ in results) == [False] + [True] * 5
    # Neither another session's event id, a prefix of one, nor an item that looks like one is a repeat.
    others = [
        click("b", "x", event_id="e1"),
        click("a", '\n["e2",', event_id="e"),
        click("a", "y", event_id="e2"),
    ]
    appended, _ = await connect().exchange(others, [])
    assert not any(each.duplicate for each in appended)


async def test_a_session_keeps_its_newest_clicks(connect):
    store = connect()
    for first in range(0, MAX_SESSION_LENGTH + 100, 100):
        await store.exchange([click("a", str(number)) for number in range(first, first + 100)], [])
    assert await items_of(store, "a") == [[str(number) for number in range(100, MAX_SESSION_LENGTH + 100)]]


async def test_a_session_is_bounded_in_bytes_too(connect):
    store, wide = connect(), "\x00" * 250  # six bytes each, in JSON
    for number in range(240):
        item_id = f"{wide}{number}"
        (result,), _ = await store.exchange([click("a", item_id, event_id=item_id, category=wide)], [])
    assert MAX_SESSION_BYTES - 5000 < len(result.session) <= MAX_SESSION_BYTES
    assert parse_session(result.session)[-1].item_id == item_id


async def test_a_session_expires_unless_a_click_renews_it(connect):
    brief, lasting = connect(session_ttl=0.05), connect()
    await lasting.exchange([click("gone", "x")], [])
    await brief.exchange([click("gone", "y"), click("renewed", "x")], [])
    await lasting.exchange([click("renewed", "y")], [])
    await asyncio.sleep(0.1)
    gone, renewed = await items_of(lasting, "gone", "renewed")
    assert (gone, renewed[-1]) == ([], "y")
    await lasting.maintain()
    await lasting.exchange([click("gone", "z")], [])
    assert await items_of(lasting, "gone", "renewed") == [["z"], renewed]


async def test_a_deleted_session_starts_afresh(connect):
    store = connect()
    await store.exchange([click("a", "x", event_id="e"), click("b", "x")], [])
    await store.delete_session("a")
    await store.exchange([click("a", "y", event_id="e")], [])
    assert await items_of(store, "a", "b") == [["y"], ["x"]]


def batch(number):
    return {f"item{number}": {"price": (0.1 + number, 5.0), "title": ("é/\x00", 6.0)}}


async def test_edits_come_in_order_and_in_pages(connect):
    writer, reader = connect(), connect()
    for number in range(3):
        await writer.append_edits(Edits.of(batch(number)))
    first = await reader.edits_after(None, 2)
    second = await reader.edits_after(list(first)[-1], 2)
    assert [writes_of([each]) for each in (first | second).values()] == [batch(0), batch(1), batch(2)]
    assert await reader.edits_after(list(second)[-1], 2) == {}


async def test_only_edits_that_are_both_copied_and_old_are_trimmed(connect, monkeypatch):
    store = connect()
    for number in range(40):
        await store.append_edits(Edits.of(batch(number)))
    positions = list(await store.edits_after(None, 50))
    assert await store.copied_up_to() is None
    await store.mark_copied(positions[-2])
    assert await connect().copied_up_to() == positions[-2]
    assert list(await store.edits_after(None, 50)) == positions

    monkeypatch.setattr(f"pasbr.service.stores.{store.kind}.EDIT_LOG_SECONDS", 0)
    await store.mark_copied(positions[-2])
    assert list(await store.edits_after(None, 50)) == positions[-1:]
    await store.mark_copied(positions[-1])
    await store.append_edits(Edits.of(batch(40)))
    assert writes_of((await store.edits_after(await store.copied_up_to(), 50)).values()) == batch(40)


async def test_a_store_of_a_later_format_is_refused(connect, store, tmp_path, request):
    await connect().check_format()
    if store:
        request.getfixturevalue("redis_server").client.set(f"{store['redis_prefix']}:format", 99)
    else:
        sqlite3.connect(tmp_path / "store.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(PasbrError, match="format 99"):
        await connect().check_format()


async def test_the_embedded_stores_journal_shrinks_back_and_loses_nothing(tmp_path):
    store, journal = open_store(ServiceSettings(home=tmp_path)), tmp_path / "store.sqlite-wal"
    count = 0
    for _ in range(2):
        while journal.stat().st_size <= CHECKPOINT_BYTES:
            await store.exchange([click(f"s{count}", "item")], [])
            count += 1
        await store.maintain()
        assert journal.stat().st_size <= CHECKPOINT_BYTES
    _, sessions = await store.exchange([], [f"s{number}" for number in range(count)])
    assert all(sessions) and (await store.status())[0] == count
    await store.close()


async def test_a_session_keeps_its_first_arm_whichever_worker_asks(connect):
    assert await connect().keep_first_arms([(1, True), (2**64 - 1, False), (1, False)]) == [None, None, True]
    assert await connect().keep_first_arms([(2**64 - 1, True), (1, False), (3, True)]) == [False, True, None]
