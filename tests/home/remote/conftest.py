import secrets

import pytest

from pasbr.home import open_home
from pasbr.service.settings import ServiceSettings
from support.object_stores import FolderServer, SeaweedServer, use_only


@pytest.fixture(scope="session")
def seaweed_server(tmp_path_factory):
    server = SeaweedServer(tmp_path_factory.mktemp("seaweed"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_only(server, monkeypatch)
        server.__enter__()
    yield server
    server.__exit__()


@pytest.fixture
def seaweed(seaweed_server, monkeypatch):
    use_only(seaweed_server, monkeypatch)
    return seaweed_server


@pytest.fixture(params=["file", pytest.param("s3", marks=pytest.mark.slow)])
def server(request, tmp_path):
    if request.param == "s3":
        yield request.getfixturevalue("seaweed")
    else:
        with FolderServer(tmp_path / "storage") as folder:
            yield folder


@pytest.fixture
def url(server):
    return server.new_url()


@pytest.fixture
def machine(url, tmp_path):
    """Gives the home of one more machine, whose disk is empty."""
    return lambda: open_home(tmp_path / f"machine-{secrets.token_hex(4)}", url)


@pytest.fixture
def first(home, url):
    """The machine whose demo home has moved into the storage."""
    return open_home(home, url)


@pytest.fixture
def shared(url, redis_server):
    """The settings that all replicas have in common."""
    return {"storage": url, "redis": redis_server.url, "redis_prefix": secrets.token_hex(4)}


@pytest.fixture
def settings_of(shared):
    return lambda home, **more: ServiceSettings(home=home.path, store_timeout=30, **shared | more)
