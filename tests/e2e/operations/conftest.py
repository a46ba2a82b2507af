import pytest

from pasbr.common.row_files import whole
from pasbr.home.registry import Home
from support.processes import RedisServer


@pytest.fixture(scope="session")
def item_ids(demo_home):
    """The demo shop's items, the most popular first."""
    bundle = Home(demo_home).open()
    return [bundle.items.ids[row] for row in (-whole(bundle.tables["popularity"])).argsort(kind="stable")]


@pytest.fixture
def own_redis(tmp_path):
    """A Redis to break. It keeps its data through a kill, as it does under compose."""
    with RedisServer(tmp_path, "--appendonly", "yes") as server:
        yield server
