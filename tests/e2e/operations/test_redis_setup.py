"""Mistakes in reaching Redis are named, and no password is shown."""

import re
import traceback

import pytest

from pasbr.common.errors import PasbrError
from pasbr.service.stores.redis_clients import connect
from pasbr.service.stores.redis_mistakes import NEEDED_COMMANDS
from support.faults import metric, setup_mistake
from support.processes import RedisServer, Service, free_port, pasbr

SECRET = "hunter2"


def mistake(url):
    return setup_mistake(url, SECRET)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:{0}/{0}@127.0.0.1",
        "redis://:1/{0}@127.0.0.1",
        "redis://:1?{0}=@127.0.0.1",
        "redis://:1#{0}@127.0.0.1",
        "redis://127.0.0.1:{0}",
        "http://:{0}@127.0.0.1",
        "redis://:{0}@127.0.0.1?ssl_ca_certs=ca.pem",
        "redis+sentinel://:{0}@127.0.0.1",
        "redis+cluster://:{0}@127.0.0.1/3",
        "redis+cluster://:{0}@",
    ],
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(PasbrError, match="--redis takes a URL") as caught:
        connect(url.format(SECRET), timeout=1)  # which sends nothing
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_redis_that_would_not_work_stops_the_start(home, tmp_path):
    with RedisServer(tmp_path) as server:
        address = f"127.0.0.1:{server.port}"
        assert "not a cluster" in mistake(f"redis+cluster://{address}")
        assert "ssl_ca_certs" in mistake(f"rediss://{address}?ssl_ca_certs={tmp_path}/missing.pem")
        server.client.config_set("maxmemory", 2**30, "maxmemory-policy", "allkeys-lru")
        assert "noeviction" in mistake(f"redis://{address}")
        server.client.config_set("requirepass", "another")
        assert "password" in mistake(f"redis://{address}")
        url = f"redis://:{SECRET}@{address}"
        result = pasbr("serve", home=home, port=free_port(), admin_key="key", redis=url, check=False)
        assert result.returncode == 1 and "password" in result.stderr and SECRET not in result.stderr


def test_a_redis_that_would_fail_every_write_stops_the_start(own_redis):
    assert "no database" in mistake(f"{own_redis.url}/99")
    url = f"redis://shop:{SECRET}@127.0.0.1:{own_redis.port}"
    for command in re.findall(r"[A-Z]{3,}", NEEDED_COMMANDS):
        rules = "reset", "on", f">{SECRET}", "~pasbr:*", "+@all", f"-{command}"
        own_redis.client.execute_command("ACL", "SETUSER", "shop", *rules)
        assert NEEDED_COMMANDS in mistake(url), command
    own_redis.client.replicaof("127.0.0.1", free_port())
    assert "read-only replica" in mistake(own_redis.url)


def test_the_listed_commands_are_all_that_is_needed(home, own_redis, item_ids):
    allowed = (f"+{command}" for command in re.findall(r"[A-Z]{3,}", NEEDED_COMMANDS))
    own_redis.client.execute_command("ACL", "SETUSER", "shop", "on", f">{SECRET}", "~pasbr:*", *allowed)
    url = f"redis://shop:{SECRET}@127.0.0.1:{own_redis.port}"
    with Service(home, redis=url) as service:
        for price in (1, 2):
            service.edit({"item_id": item_ids[0], "price": price})
        service.click("s", item_ids[0], user_id="ann")
        assert service.recommend("s")["strategy"] == "pasbr" and metric(service, "store_up") == 1
        assert "Erased 1 served" in pasbr("forget", "--user", "ann", home=home, redis=url).stderr
    assert "stalled" not in service.log.read_text()
    assert SECRET not in (home / "served-from.json").read_text()
