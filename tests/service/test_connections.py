"""What real clients put on the wire: offers to upgrade, preflights, and uploads that stall."""

import json
import secrets
import select
import shutil
import socket
import subprocess
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from pasbr.service.api.connections import BoundedProtocol
from pasbr.service.server import Supervisor
from support.processes import Service

SHOP = "https://shop.example"
H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"
BODY = b'{"item_id": "x"}'
JAVA_CLIENT = """
import java.net.URI;
import java.net.http.*;

class Click {
    public static void main(String[] urls) throws Exception {
        var client = HttpClient.newHttpClient();
        for (var url : urls) {
            var body = HttpRequest.BodyPublishers.ofString("{\\"item_id\\": \\"x\\"}");
            var request = HttpRequest.newBuilder(URI.create(url)).POST(body).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""


@pytest.fixture(scope="module")
def service(demo_home, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("connections") / "home")
    with Service(home, cors_origins=SHOP) as running:
        yield running
    assert '"level":"error"' not in running.log.read_text()


@pytest.fixture
def session():
    return secrets.token_hex(8)


@pytest.mark.parametrize(
    ("subclass", "names"),
    [
        (
            BoundedProtocol,
            "_should_upgrade _unset_keepalive_if_required on_response_complete send_400_response",
        ),
        (Supervisor, "init_processes keep_subprocess_alive"),
    ],
)
def test_uvicorn_still_has_the_internals_that_we_use(subclass, names):
    """An override of a method that uvicorn has renamed would silently never run."""
    assert set(names.split()) <= set(dir(subclass.__base__))


def connect(service):
    connection = socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def click(session, headers=H2C, chunked=False):
    head = f"POST /sessions/{session}/click HTTP/1.1\r\nHost: localhost\r\n{headers}".encode()
    if chunked:
        return head + b"Transfer-Encoding: chunked\r\n\r\n6\r\n%b\r\na\r\n%b\r\n0\r\n\r\n" % (
            BODY[:6],
            BODY[6:],
        )
    return head + b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


def reply(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_to_upgrade_is_ignored_wherever_the_packets_end(service, session, chunked):
    request = click(session, chunked=chunked)
    with connect(service) as connection:
        for length, cut in enumerate(range(1, len(request) + 1), 1):
            connection.sendall(request[:cut])
            service.shopper.get("/health/live")  # by now, the one worker has read the first part
            connection.sendall(request[cut:])
            status, receipt = reply(connection)
            assert (status, receipt.get("length")) == (200, length)


def test_pipelined_offers_are_each_served_once(service, session):
    last = click(session, "Connection: close, upgrade\r\nUpgrade: websocket\r\n")
    with connect(service) as connection:
        connection.sendall((click(session) + click(session, "") + click(session, chunked=True)) * 400 + last)
        assert connection.makefile("rb").read().count(b"HTTP/1.1 200 OK") == 1201


def test_an_offer_may_wait_for_100_continue(service, session):
    with connect(service) as connection:
        connection.sendall(click(session, H2C + "Expect: 100-continue\r\n").removesuffix(BODY))
        assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
        connection.sendall(BODY)
        assert reply(connection)[0] == 200


def test_a_tunnel_is_refused(service):
    with connect(service) as connection:
        connection.sendall(b"CONNECT / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert reply(connection)[0] == 400


@pytest.mark.parametrize("program", ["curl", pytest.param("java", marks=pytest.mark.slow)])
def test_clients_that_offer_http2(service, session, tmp_path, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH.")
    (source := tmp_path / "Click.java").write_text(JAVA_CLIENT)
    options = {"curl": ["-s", "--noproxy", "*", "--http2", "-w", "\n", "-d", BODY], "java": [source]}
    urls = [f"{service.url}/sessions/{session}/click"] * 2
    output = subprocess.check_output([program, *options[program], *urls], timeout=120)
    assert [json.loads(line).get("length") for line in output.splitlines()] == [1, 2]


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_a_preflight_may_name_any_header_but_only_a_listed_origin(service, method):
    names = "authorization,baggage,content-type,sentry-trace,traceparent"
    asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": names}
    allowed, other = (
        service.shopper.options("/sessions/s/click", headers=asked | {"Origin": origin})
        for origin in (SHOP, "https://other.example")
    )
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, SHOP)
    assert allowed.headers["access-control-allow-headers"] == names
    assert other.status_code == 400 and "access-control-allow-origin" not in other.headers


@pytest.mark.parametrize(
    ("unfinished", "count"),
    [
        (b"Content-Length: 524000\r\n\r\n" + b" " * 500_000, 160),
        (b"a:b\r\n" * 40_000, 12),
        (b"Transfer-Encoding: chunked\r\n\r\n0\r\n" + b"a:b\r\n" * 40_000, 12),
    ],
    ids=["body", "headers", "trailers"],
)
def test_stalled_uploads_give_way_to_new_ones(service, unfinished, count):
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(service)) for _ in range(count)]
        for connection in stalled:
            connection.sendall(b"POST /recommendations HTTP/1.1\r\nHost: localhost\r\n" + unfinished)
            service.shopper.get("/health/live")
        status, error = reply(stalled[0])
        assert (status, error["code"]) == (503, "overloaded")
        assert service.shopper.post("/recommendations", json={"items": ["x" * 256] * 1000}).status_code == 200
        assert not select.select(stalled[-1:], [], [], 0)[0]


def test_a_client_that_never_reads_cannot_queue_requests_without_end(service):
    with connect(service) as connection, pytest.raises(ConnectionError):
        for _ in range(200):
            connection.sendall(b"GET /health/live HTTP/1.1\r\n\r\n" * 5000)
    assert service.shopper.get("/health/live").status_code == 200
