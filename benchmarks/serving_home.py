"""A service on a Redis of its own, with the live model of any home. That home is only read."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pasbr.common.row_files import whole
from pasbr.home.registry import Home

from .speed.processes import Server, pasbr_server, redis_server
from .speed.shops import Shop

SESSIONS, MEAN_CLICKS = 2000, 5


def add_home_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("home", type=Path, help="A home with a model, such as one trained on Diginetica.")


@contextmanager
def served(home: Path) -> Iterator[tuple[Server, str, Shop]]:
    """The server, its Redis's URL, and sessions of items drawn by popularity."""
    bundle, random = Home(home).open(), np.random.default_rng(0)
    ids, weights = bundle.items.ids, whole(bundle.tables["popularity"]).astype(float)
    lengths = random.geometric(1 / MEAN_CLICKS, SESSIONS)
    rows = random.choice(len(ids), lengths.sum(), p=weights / weights.sum())
    sessions = [[ids[row] for row in some] for some in np.split(rows, lengths.cumsum()[:-1])]
    with tempfile.TemporaryDirectory() as folder, redis_server() as redis_url:
        copy = Home(Path(folder))
        shutil.copytree(bundle.path, copy.models / bundle.path.name)
        copy.promote(bundle.path.name)
        with pasbr_server(copy.path, redis_url) as server:
            yield server, redis_url, Shop(copy.path, sessions)
