"""Clients that hang up, send too much, or come in too great a number."""

import json
import resource
import selectors
import shutil
import socket
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest

from pasbr.service.api.connections import MAX_HEAD
from pasbr.service.api.messages import MAX_ADMIN_BODY, MAX_SHOPPER_BODY
from pasbr.service.batching import MAX_WAITING
from pasbr.service.worker import MAX_BATCH
from support.faults import frozen, post_click, stored
from support.processes import ADMIN_KEY, RedisServer, Service


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def service(demo_home, redis, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("clients") / "home")
    with Service(home, redis=redis.url, store_timeout=120, read_timeout=120) as running:
        yield running


def send(service, method, target, body=""):
    connection = socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60)
    connection.sendall(f"{method} {target} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return connection


def reply_to(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read()), response.headers


def hang_up(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def test_clients_that_hang_up_never_shift_a_reply_to_another_session(service, redis, item_ids):
    def ask(number):
        return send(service, "GET", f"/sessions/own{number}/recommendations?explain=true")

    def click(number):
        body = json.dumps({"item_id": item_ids[number]})
        return send(service, "POST", f"/sessions/own{number}/click?k=5&explain=true", body)

    def assert_own(reply, number):
        assert reply["session_id"] == f"own{number}"
        assert {why["item_id"] for item in reply["items"] for why in item["because"]} == {item_ids[number]}

    for number in range(60):
        service.click(f"own{number}", item_ids[number])
    with frozen(redis):  # so that they hang up while their batch is at the store
        sent = [(number, kind(number)) for number in range(60) for kind in (ask, click)]
        half_sent = socket.create_connection(("127.0.0.1", service.settings["port"]))
        half_sent.sendall(b"POST /sessions/own1/click HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")
        service.shopper.get("/health/live")
        for connection in [half_sent, *(connection for number, connection in sent if number % 3 == 0)]:
            hang_up(connection)
        service.shopper.get("/health/live")
    for number, connection in sent:
        if number % 3:
            _, reply, _ = reply_to(connection)
            assert_own(reply.get("recommendations", reply), number)
    with ThreadPoolExecutor(4) as pool:
        hanging_up = pool.map(lambda number: hang_up(click(number % 60)), range(300))
        for number in range(60):
            assert_own(service.recommend(f"own{number}", explain=True), number)
        list(hanging_up)
    assert all(set(stored(service, f"own{number}")) == {item_ids[number]} for number in range(60))


def test_one_bad_request_never_fails_its_batch(service, redis, item_ids):
    service.click("unreadable", "x")
    service.click("unwritable", "x")
    redis.client.set(*redis.client.keys("*:session:unreadable"), "\n[not json")
    (key,) = redis.client.keys("*:session:unwritable")
    redis.client.pipeline().delete(key).rpush(key, "x").execute()
    names = ["first", "before", "unreadable", "unwritable", "after"]
    body = json.dumps({"item_id": item_ids[0]})
    with frozen(redis):
        clicks = [send(service, "POST", f"/sessions/{name}/click?k=1", body) for name in names]
        reads = [send(service, "GET", f"/sessions/{name}/recommendations") for name in names]
        service.shopper.get("/health/live")
    assert [reply_to(each)[0] for each in clicks] == [200, 200, 500, 503, 200]
    assert [reply_to(each)[0] for each in reads] == [200, 200, 500, 200, 200]
    assert "unreadable" not in service.log.read_text() and "JSONDecodeError" in service.log.read_text()


def test_the_queue_is_bounded_and_the_excess_is_refused_without_waiting(service, redis):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    room, excess = MAX_WAITING + MAX_BATCH["cpu"], 100
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        with frozen(redis):
            for number in range(room + excess):
                connection = send(service, "POST", f"/sessions/crowd{number}/click", '{"item_id": "x"}')
                selector.register(stack.enter_context(connection), selectors.EVENT_READ)
            refused = 0
            while refused < excess:
                ready = selector.select(60)
                assert ready
                for key, _ in ready:
                    status, reply, headers = reply_to(selector.unregister(key.fileobj).fileobj)
                    assert (status, reply["code"], headers["retry-after"]) == (503, "overloaded", "1")
                    refused += 1
        statuses = Counter(reply_to(key.fileobj)[0] for key in list(selector.get_map().values()))
    assert statuses.keys() <= {200, 503} and statuses[200] == len(redis.client.keys("*:session:crowd*")) > 0
    assert post_click(service, "later", "x").status_code == 200


@pytest.mark.parametrize(
    ("request_line", "limit"),
    [
        ("POST /sessions/s/click", MAX_SHOPPER_BODY),
        ("POST /recommendations", MAX_SHOPPER_BODY),
        ("PATCH /items", MAX_ADMIN_BODY),
    ],
)
def test_a_body_that_is_too_large_is_refused_before_it_is_sent(service, request_line, limit):
    connection = socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60)
    head = (
        f"{request_line} HTTP/1.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {limit + 1}\r\n\r\n"
    )
    connection.sendall(head.encode())
    status, reply, _ = reply_to(connection)
    assert (status, reply["code"]) == (413, "too_large")


def test_each_limit_is_refused_by_name(service):
    def refusal(path, **arguments):
        response = service.shopper.post(path, **arguments)
        return f"{response.status_code} {response.json()['detail']}"

    assert refusal("/recommendations", content=iter([b" " * MAX_SHOPPER_BODY, b"{}"])).startswith("413")
    assert "400 The body is not JSON: recursion" in refusal("/recommendations", content="[" * 10_000)
    assert "422 The body has more than 64" in refusal("/recommendations", json=dict.fromkeys(range(9999)))
    assert "at most 1000" in refusal("/recommendations", json={"items": ["x"] * 1001})
    assert "at most 256" in refusal("/sessions/s/click", json={"item_id": "x" * 257})
    assert "1 to 128" in refusal(f"/sessions/{'s' * 129}/click", json={"item_id": "x"})
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"GET /health/live HTTP/1.1\r\nCookie: " + b"x" * (MAX_HEAD + 1))
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_reply_without_a_body_is_sent_and_its_connection_serves_on(service):
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as connection:
        for method, path in (("HEAD", "/openapi.json"), ("GET", "/health/live")):
            connection.sendall(f"{method} {path} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
            reply = HTTPResponse(connection, method=method)
            reply.begin()
            assert (reply.status, bool(reply.read())) == (200, method == "GET")
