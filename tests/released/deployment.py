"""A stored deployment, run through the `pasbr` command and HTTP alone."""

import json
import tarfile
from pathlib import Path

from support.processes import Service, pasbr

ARCHIVE = Path(__file__).with_name("deployments.tar.xz")
KINDS = "sqlite", "redis", "bucket"
REDIS_PREFIX = "tea-shop"
CENTURY_DAYS = 36500  # so that nothing expires, whenever the tests run


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")


def dump_redis(client):
    """The commands that make every key again, on any version of Redis."""
    commands = []
    for key in sorted(client.scan_iter()):
        kind = client.type(key)
        if kind == b"string":
            commands.append(["SET", key, client.get(key)])
        elif kind == b"hash":
            commands += [["HSET", key, *pair] for pair in client.hgetall(key).items()]
        elif kind == b"zset":
            members = client.zrange(key, 0, -1, withscores=True)
            commands += [["ZADD", key, int(score), member] for member, score in members]
        else:
            commands += [["XADD", key, entry, *fields.popitem()] for entry, fields in client.xrange(key)]
        if (milliseconds := client.pttl(key)) > 0:
            commands.append(["PEXPIRE", key, milliseconds])
    return json.dumps(commands, default=bytes.decode, indent=0)


def load_redis(client, dump):
    client.flushall()
    for command in json.loads(dump):
        client.execute_command(*command)


class Deployment:
    """A folder with `home/`, and by its kind also `redis.json` and `bucket/`. It has the Redis to itself."""

    def __init__(self, folder, redis_server=None):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.settings = {}
        if folder.name != "sqlite":
            self.settings["redis"] = redis_server.url
        if folder.name == "bucket":
            self.settings["storage"] = (folder / "bucket").as_uri()
        if (dump := folder / "redis.json").exists():
            load_redis(redis_server.client, dump.read_text(encoding="utf-8"))

    def run(self, *arguments, **settings):
        """A command, which must take the retention and the key prefix from the home."""
        return pasbr(*arguments, home=self.home, device="cpu", **self.settings, **settings)

    def report(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def service(self, **settings):
        if "redis" in self.settings:
            settings["redis_prefix"] = REDIS_PREFIX
        return Service(self.home, retention_days=CENTURY_DAYS, **self.settings, **settings)


def ask(service, request):
    """The reply to a request, which is a path and, for a POST, a body."""
    path, body = request
    response = service.admin.request("GET" if body is None else "POST", path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def live_version(service):
    return ask(service, ["/recommendations", {"items": []}])["model_version"]


def exported_items(deployment, service):
    key = service.settings["admin_key"]
    return deployment.run("items", "export", "--url", service.url, admin_key=key).stdout
