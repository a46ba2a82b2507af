"""S3's passing failures are outlasted, and lasting ones are reported."""

import os
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from pasbr.common.objects.errors import StorageUnavailableError
from pasbr.common.objects.stores import open_objects
from pasbr.home.remote.lease import Entry, leased, read_index
from support.processes import Service, eventually, pasbr
from support.s3_proxy import CODES, S3Proxy, failing, one_write_a_second

pytestmark = pytest.mark.slow


@pytest.fixture
def server(seaweed):
    return seaweed


@pytest.fixture(autouse=True)
def proxy(seaweed, monkeypatch):
    from s3fs import S3FileSystem

    # A file system that was made before keeps its server.
    S3FileSystem.clear_instance_cache()
    with S3Proxy(seaweed.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy
    S3FileSystem.clear_instance_cache()


def is_write(request):
    return request.command == "PUT"


def add_file(objects, name):
    with leased(objects, "part") as lease:
        lease.write(files=lease.index.files | {name: Entry(key=name, sha256="")})


@pytest.mark.parametrize(
    ("fault", "times"), [(500, 3), (503, 3), (429, 1), ("dropped", 3), ("reply lost", 3), ("cut short", 3)]
)
def test_every_operation_outlasts_a_passing_fault(proxy, url, tmp_path, fault, times):
    objects, content = open_objects(url), os.urandom(500_000)
    (tmp_path / "sent").write_bytes(content)
    proxy.fault = failing(fault, times)
    objects.upload(tmp_path / "sent", "folder/key")
    assert list(objects.files("folder")) == ["key"]
    assert objects.read("folder/key") == content
    objects.download("folder/key", tmp_path / "fetched")
    assert (tmp_path / "fetched").read_bytes() == content
    objects.swap("folder/key", b"new", objects.tag("folder/key"))
    assert objects.read("folder/key") == b"new"
    objects.delete(["folder/key"])
    assert objects.tag("folder/key") is None
    assert proxy.seen[fault] >= 8


@pytest.mark.parametrize("fault", [500, 429, "dropped"])
def test_a_lasting_fault_is_reported_after_seven_attempts(proxy, url, fault):
    proxy.fault = lambda request: fault
    with pytest.raises(StorageUnavailableError, match=CODES.get(fault, "ConnectionClosedError")):
        open_objects(url).swap("key", b"", None)
    # The HTTP client itself repeats a request once if its connection closes.
    assert proxy.seen[fault] in ((7,) if fault in CODES else (7, 14))


def test_a_server_that_hangs_is_waited_for_three_times(proxy, url):
    proxy.fault = lambda request: "hung"
    with pytest.raises(StorageUnavailableError, match="ReadTimeoutError"):
        open_objects(url).read("key")
    assert proxy.seen["hung"] == 3


def test_a_refusal_is_not_repeated(proxy, url):
    proxy.fault = lambda request: 403
    with pytest.raises(StorageUnavailableError, match="AccessDenied"):
        open_objects(url).read("key")
    assert proxy.seen.total() == 1


def test_writes_that_landed_without_a_reply_count_once(proxy, url):
    objects = open_objects(url)
    proxy.fault = failing("reply lost", 1, only=is_write)
    for name in "ab":
        add_file(objects, name)
    index = read_index(objects, "part")
    # Taking the lease, the change and the release are one revision each.
    assert (list(index.files), index.holder, index.revision) == (["a", "b"], None, 6)
    assert proxy.seen["reply lost"] == 6


def test_a_write_that_was_given_up_on_is_not_undone_if_it_landed(proxy, url):
    objects = open_objects(url)
    with leased(objects, "part") as lease:
        fates = iter(["reply lost"])
        proxy.fault = lambda request: next(fates, 403)
        with pytest.raises(StorageUnavailableError):
            lease.write(files={"a": Entry(key="a", sha256="")})
        proxy.fault = lambda request: None
    index = read_index(objects, "part")
    assert (list(index.files), index.holder) == (["a"], None)


def test_machines_take_turns_at_one_write_a_second(proxy, url):
    objects = open_objects(url)
    proxy.fault = one_write_a_second()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: add_file(objects, name), "abcd"))
    index = read_index(objects, "part")
    assert (sorted(index.files), index.holder) == (list("abcd"), None)
    assert proxy.seen[429]


def test_a_machine_that_others_crowd_out_waits_and_one_that_is_always_throttled_fails(
    proxy, url, monkeypatch
):
    monkeypatch.setattr("pasbr.common.objects.retries.ATTEMPTS", 1)
    objects = open_objects(url)
    swap = objects.swap

    def after_another(*arguments):
        monkeypatch.setattr(objects, "swap", swap)
        add_file(objects, "theirs")
        fates = iter([429])
        proxy.fault = lambda request: next(fates, None)
        return swap(*arguments)

    monkeypatch.setattr(objects, "swap", after_another)
    add_file(objects, "ours")
    assert list(read_index(objects, "part").files) == ["theirs", "ours"]
    proxy.fault = lambda request: 429 if is_write(request) else None
    with pytest.raises(StorageUnavailableError, match="TooManyRequests"):
        add_file(objects, "never")


@pytest.mark.parametrize("fault", [lambda: failing(503, 1), one_write_a_second], ids=["503", "R2"])
def test_a_replica_starts_and_a_visitor_is_forgotten(proxy, first, shared, tmp_path, fault):
    item, session = first.open().items.ids[0], secrets.token_hex(16)
    proxy.fault = fault()
    (tmp_path / "replica").mkdir()
    with Service(tmp_path / "replica", **shared) as service:
        service.click(session, item)
    eventually(lambda: first.refresh() or first.archive.spans())
    pasbr("forget", "--session", session, home=tmp_path / "job", **shared)
    first.refresh()
    assert not first.archive.spans()
    assert proxy.seen[503] + proxy.seen[429] and "stalled" not in service.log.read_text()
