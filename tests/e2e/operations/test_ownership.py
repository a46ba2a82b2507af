"""A Redis belongs to one home, and a home remembers each store that may hold its visitors."""

import shutil
import time
from collections import Counter

import pytest

from pasbr.common.errors import PasbrError
from pasbr.service.maintenance.forgetting import forget
from pasbr.service.maintenance.ownership import bring_home_up_to_date
from pasbr.service.settings import ServiceSettings
from support.faults import archived, post_click, stored
from support.processes import Service, eventually, free_port, pasbr
from support.stores import claim, click, open_sessions, waiting


def refusal(*arguments, **settings):
    result = pasbr(*arguments, check=False, port=free_port(), **settings)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.slow
def test_no_other_home_takes_a_shops_clicks_and_a_backup_is_still_restored(
    home, own_redis, tmp_path, item_ids
):
    backup, second_shop = tmp_path / "backup", shutil.copytree(home, tmp_path / "second")
    redis, item = own_redis.url, item_ids[0]
    with Service(home, redis=redis, archive_seconds=3600) as service:
        service.click("erased", item)
        service.click("early", item)
        pasbr("backup", backup, home=home, redis=redis)
        plain_copy = shutil.copytree(home, tmp_path / "copy")
        service.click("late", item)

        for copy in (backup, plain_copy):
            assert "is a copy" in pasbr("forget", "--session", "erased", home=copy, redis=redis).stderr
            pasbr("models", "results", home=copy, redis=redis)
            assert archived(copy) == Counter([("early", item)])
        pasbr("forget", "--session", "erased", home=backup)
        assert "Another home is being served" in refusal("serve", home=backup, redis=redis)
        for command in (["serve"], ["retrain"], ["forget", "--session", "late"]):
            assert "another shop" in refusal(*command, home=second_shop, redis=redis)
        assert not archived(second_shop) and stored(service, "erased") == [item]
        service.click("last", item)
        service.kill()

    assert "another shop" in refusal("serve", home=second_shop, redis=redis)
    with Service(backup, redis=redis) as restored:
        assert stored(restored, "last") == [item]
    assert archived(backup) == Counter((name, item) for name in ("early", "late", "last"))
    with Service(second_shop, redis=redis, take_over=True) as service:
        service.click("new", item)


def test_a_service_that_started_during_an_outage_leaves_another_shops_redis_alone(home, own_redis, tmp_path):
    (tmp_path / "first" / "models").mkdir(parents=True)
    first = claim(ServiceSettings(home=tmp_path / "first", redis=own_redis.url, store_timeout=30))
    click(first, "s", "ab")
    own_redis.stop()
    with Service(home, redis=own_redis.url, archive_seconds=0.1) as second:
        own_redis.start()
        eventually(lambda: "another shop" in post_click(second, "s", "c").text)
    assert waiting(first) == 2 and not archived(home)


@pytest.fixture
def served(tmp_path, own_redis):
    """A home that was served from Redis, with one click waiting there. No service runs."""
    (tmp_path / "home" / "models").mkdir(parents=True)
    settings = claim(ServiceSettings(home=tmp_path / "home", redis=own_redis.url, store_timeout=30))
    own_redis.client.delete("pasbr:{catalogue}:served")
    click(settings, "s", "a")
    return settings


def test_forget_needs_every_store_that_the_home_was_served_from(served, own_redis):
    without_redis = claim(ServiceSettings(home=served.home))
    click(without_redis, "s", "b")
    other_database = claim(ServiceSettings(home=served.home, redis=f"{own_redis.url}/1"))
    click(other_database, "s", "c")
    for urls, complaint in (
        ([], "Add --redis"),
        ([own_redis.url], f"served from {own_redis.url}/1,"),
        ([f"{own_redis.url}/2"], "database number"),
        ([f"{own_redis.url}/2"], "database number"),
    ):
        with pytest.raises(PasbrError, match=complaint):
            forget(without_redis, "s", None, redis_urls=urls)

    renamed = own_redis.url.replace("127.0.0.1", "localhost")
    assert forget(without_redis, "s", None, redis_urls=[renamed, f"{own_redis.url}/1"]).served_clicks == 3
    assert not any(map(open_sessions, (served, without_redis, other_database))) and not archived(served.home)


def test_a_former_redis_is_needed_until_it_is_drained_or_declared_gone(served, monkeypatch):
    moved_on, later = claim(ServiceSettings(home=served.home)), time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(PasbrError, match="--store-gone"):
        forget(moved_on, "other", None)
    bring_home_up_to_date(served)
    assert forget(moved_on, "s", None).served_clicks == 1

    claim(served)
    forget(moved_on, "s", None, store_gone=True)
    forget(moved_on, "s", None)


def test_an_emptied_redis_is_still_the_homes_own(served, own_redis):
    own_redis.client.flushall()
    click(served, "s", "b")
    assert forget(served, "s", None).served_clicks == 1 and not open_sessions(served)


def test_forget_leaves_nothing_in_the_append_only_file(served, own_redis, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.glob("appendonlydir/*"))

    own_redis.client.config_set("rdbcompression", "no")
    click(served, "leaving-visitor", "ab", user_id="leaving-user")
    click(served, "staying-visitor", "a")
    eventually(lambda: b"leaving-user" in on_disk())
    # A slow rewrite that began before the erasure still has the visitor.
    own_redis.client.config_set("rdb-key-save-delay", 200_000)
    own_redis.client.bgrewriteaof()
    assert forget(served, None, "leaving-user").is_scrubbed
    assert b"leaving" not in on_disk() and b"staying-visitor" in on_disk()

    own_redis.client.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
    result = pasbr("forget", "--session", "staying-visitor", home=served.home, redis=own_redis.url)
    assert "BGREWRITEAOF" in result.stderr and open_sessions(served) == {"s"}


def test_a_home_that_was_moved_erases_its_visitor_and_takes_no_other_click(served, tmp_path):
    click(served, "other", "b")
    moved = served.model_copy(update={"home": shutil.copytree(served.home, tmp_path / "new-disk")})
    assert forget(moved, "s", None).served_clicks == 1
    assert open_sessions(served) == {"other"} and waiting(served) == 1
    bring_home_up_to_date(claim(moved))
    assert archived(moved.home) == Counter([("other", "b")]) and not waiting(served)
