import csv
import io
import shutil

import numpy as np
import pytest
import torch
from rich.console import Console

from pasbr.cli.output.progress import TerminalReporter
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.service.maintenance.ownership import bring_home_up_to_date
from pasbr.service.schemas.requests import ClickRequest
from pasbr.service.settings import ServiceSettings
from pasbr.service.stores.clicks import NewClick
from pasbr.training import publishing
from pasbr.training.from_scratch import train_version
from pasbr.training.retraining.schedule import retrain_once
from support.stores import on_store

ITEMS = 120
SETTINGS = {"epochs": 3, "width": 16, "layers": 1, "batch_size": 64, "learning_rate": 0.02}


class SmallShop:
    """Its shoppers move a few steps at a time along a ring of items. It trains in a second or two."""

    def __init__(self, folder):
        self.folder, self.home, self.output = folder, Home(folder / "home"), io.StringIO()
        self.reporter = TerminalReporter(Console(file=self.output, width=1000))

    @staticmethod
    def rows(count=500, seed=0, stride=1):
        random = np.random.default_rng(seed)
        steps = stride * random.integers(1, 4, (count, 4))
        walks = (random.integers(ITEMS, size=(count, 1)) + steps.cumsum(axis=1)) % ITEMS
        return [(f"s{seed}-{number}", f"i{item}") for number, walk in enumerate(walks) for item in walk]

    def train(self, rows, promote=False, items=None, **changes):
        """`items` are the rows of an items file, with its header."""
        path = self.folder / "log.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("session_id", "item_id"), *rows])
        if items:
            with (self.folder / "items.csv").open("w", newline="") as file:
                csv.writer(file).writerows(items)
        log = read_log([path], items=items and self.folder / "items.csv", visitor_keys=True)
        path.unlink()
        options = {"device": torch.device("cpu"), "reporter": self.reporter, "promote": promote}
        return train_version(log, self.home, preset="default", changes=SETTINGS | changes, **options)

    def click(self, rows, trusted=True, **fields):
        requests = ((session, ClickRequest(item_id=item, **fields)) for session, item in rows)
        clicks = [NewClick.of(session, request, trusted=trusted) for session, request in requests]
        on_store(ServiceSettings(home=self.home.path), lambda store: store.exchange(clicks, []))

    def retrain(self):
        """The versions that it adds."""
        before, settings = self.home.versions(), ServiceSettings(home=self.home.path)
        retrain_once(self.home, lambda: bring_home_up_to_date(settings), "cpu", self.reporter, promote=False)
        return [manifest for manifest in self.home.manifests() if manifest.version not in before]


@pytest.fixture(scope="session")
def trained_small_shop(tmp_path_factory):
    shop = SmallShop(tmp_path_factory.mktemp("small"))
    shop.train(shop.rows())
    return shop


@pytest.fixture
def small_shop(trained_small_shop, tmp_path, monkeypatch):
    """With a live model. An export takes most of a training here, so later versions go without one."""
    shutil.copytree(trained_small_shop.home.path, tmp_path / "home")
    monkeypatch.setattr(publishing, "export_onnx", lambda *_: None)
    monkeypatch.setattr(publishing, "faults", lambda *_: [])
    return SmallShop(tmp_path)
