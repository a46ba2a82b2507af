"""Processes that are killed, or told to stop, in the middle of their work."""

import os
import signal
import socket
import subprocess
from collections import defaultdict

import pytest

from pasbr.home.registry import Home
from support.faults import Shoppers, archived, stored, workers
from support.processes import PASBR, Service, environment, eventually, pasbr


@pytest.mark.slow_with("redis")
def test_no_kill_loses_or_doubles_an_acknowledged_click(home, store):
    # So often that the service is killed in the middle of archiving.
    with Service(home, workers=2, archive_seconds=0.01, **store) as service:
        with Shoppers(service) as shoppers:
            shoppers.go_on()
            killed = workers(service)
            for worker in killed:
                worker.kill()
            eventually(lambda: len(set(workers(service)) - set(killed)) == 2)
            shoppers.go_on()
            service.kill()
            service.start()
            shoppers.go_on()
        assert shoppers.failures
        sessions = defaultdict(list)
        for session_id, item_id in shoppers.acknowledged:
            sessions[session_id].append(item_id)
        for session_id, clicked in sessions.items():
            assert stored(service, session_id)[: len(clicked)] == clicked
    counts = archived(home)
    assert set(counts) >= set(shoppers.acknowledged) and set(counts.values()) == {1}


def test_sigterm_finishes_the_requests_that_have_begun_and_archives_them(home):
    service, body = Service(home, archive_seconds=3600).start(), b'{"item_id": "last"}'
    address = "127.0.0.1", service.settings["port"]

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    with socket.create_connection(address, timeout=60) as begun:
        head = b"POST /sessions/s/click HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
        begun.sendall(head % len(body))
        assert b"100 Continue" in begun.recv(4096)
        service.process.terminate()
        eventually(refuses_connections)
        begun.sendall(body)
        assert begun.recv(4096).startswith(b"HTTP/1.1 200")
    assert service.process.wait(60) == 0
    assert archived(home) == {("s", "last"): 1}


@pytest.mark.slow
@pytest.mark.parametrize("sign", ["checkpoints/*/*", "models/.2*/*"], ids=["fitting", "export"])
def test_a_killed_training_leaves_the_live_model_whole(home, item_ids, sign):
    live, shop = Home(home).live_version(), home / "shop"
    log = next(path for path in shop.iterdir() if path.name != "items.csv")
    command = ["train", log, "--items", shop / "items.csv", "--set", "epochs=2", "--promote", "--home", home]
    with Service(home) as service:
        training = subprocess.Popen([PASBR, *command], env=environment(device="cpu"), start_new_session=True)
        eventually(lambda: training.poll() is not None or any(home.glob(sign)), seconds=600)
        assert training.poll() is None
        os.killpg(training.pid, signal.SIGKILL)
        training.wait()
        assert Home(home).versions() == [live] == [Home(home).open().manifest.version]
        service.click("s", item_ids[0])
        assert service.recommend("s")["model_version"] == live
        if sign.startswith("models"):
            pasbr(*command, device="cpu")
            eventually(lambda: service.recommend("s")["model_version"] != live)
            assert not any(home.glob(sign))
