import os
import secrets
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from support.processes import RedisServer, pasbr

# Test processes run side by side, and their threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        marker = item.get_closest_marker("slow_with")
        if marker and any(value in marker.args for value in item.callspec.params.values()):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    """A home trained on the synthetic shop, whose files are in `shop/`. Tests share it, so only read it.

    PASBR_TEST_HOME names a folder that keeps it between runs.
    """
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    home = Path(os.environ.get("PASBR_TEST_HOME") or shared / "demo")
    with FileLock(shared / "demo.lock"):
        pasbr("demo", "--train-only", "--home", home, "--device", "cpu")
    return home


@pytest.fixture
def home(demo_home, tmp_path):
    """A copy of the demo home, to change. It has never been served, so it is a shop of its own."""
    return shutil.copytree(demo_home, tmp_path / "home", ignore=shutil.ignore_patterns("served-from.json"))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


def _store_settings(request):
    if request.param == "sqlite":
        return {}
    return {"redis": request.getfixturevalue("redis_server").url, "redis_prefix": secrets.token_hex(4)}


# The settings of an empty store of each kind: for one test, and for all the tests of a file.
store = pytest.fixture(_store_settings, params=["sqlite", "redis"], name="store")
module_store = pytest.fixture(
    _store_settings, params=["sqlite", "redis"], name="module_store", scope="module"
)
