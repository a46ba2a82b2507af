"""Real `pasbr` and Redis processes, on free ports of this machine."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import redis

PASBR = str(Path(sys.executable).with_name("pasbr"))
ADMIN_KEY = "admin-key-for-tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true result of `check`, for which a failed connection counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if result := check():
                return result
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)


def environment(**settings):
    """This process's, without the developer's own PASBR_ settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PASBR_")}
    return kept | {
        f"PASBR_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


def pasbr(*arguments, check=True, **settings):
    command = [PASBR, *map(str, arguments)]
    result = subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=600)
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result


class RedisServer:
    def __init__(self, folder, *options):
        if not shutil.which("redis-server"):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("redis-server is not on PATH.")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._command = ["redis-server", *address, "--dir", str(folder), "--save", "", *options]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self.client.ping)
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class Service:
    """`pasbr serve`. Keyword arguments are its settings; `shopper` and `admin` are clients for it."""

    command = (PASBR, "serve")

    def __init__(self, home, **settings):
        self.home = home
        self.settings = {"home": home, "port": free_port(), "workers": 1, "device": "cpu"}
        # A busy test machine is not an outage.
        self.settings |= {"admin_key": ADMIN_KEY, "store_timeout": 10, "read_timeout": 10}
        # One test's clicks must not change another's lists.
        self.settings |= {"live_counts": False} | settings
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.log = home / f"service-{self.settings['port']}.log"
        self.shopper = self.client()
        self.admin = self.client(headers={"Authorization": f"Bearer {ADMIN_KEY}"})

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, **options)

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command,
                env=environment(**self.settings),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(
            lambda: self.process.poll() is not None or "Serving on" in self.log.read_text(), seconds=180
        )
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        """The service and all its workers, with no warning."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def click(self, session_id, *item_ids, **fields):
        """Click the items in order, and return the last receipt."""
        for item_id in item_ids:
            response = self.shopper.post(f"/sessions/{session_id}/click", json={"item_id": item_id, **fields})
            assert response.status_code == 200, response.text
        return response.json()

    def recommend(self, session_id, **params):
        response = self.shopper.get(f"/sessions/{session_id}/recommendations", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def edit(self, *items):
        response = self.admin.patch("/items", json={"items": items})
        assert response.status_code == 200, response.text
        return response.json()


def ids(reply):
    return [item["item_id"] for item in reply["items"]]
