import csv
import secrets
import shutil

import pytest

from support.processes import Service


@pytest.fixture(scope="module")
def service(demo_home, module_store, tmp_path_factory):
    """The demo shop on two workers, once on each store. The tests of a file share it."""
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("service") / "home")
    with Service(home, workers=2, **module_store) as running:
        yield running


@pytest.fixture
def session():
    return secrets.token_hex(8)


@pytest.fixture(scope="session")
def by_category(demo_home):
    """Each category's item ids, from the cheapest to the dearest."""
    with (demo_home / "shop" / "items.csv").open(encoding="utf-8") as file:
        items = sorted(csv.DictReader(file), key=lambda item: float(item["price"]))
    found = {}
    for item in items:
        found.setdefault(item["category"], []).append(item["item_id"])
    return found
