"""`pasbr retrain`."""

import os
from functools import partial
from typing import Annotated

import typer

from .options import DEFAULT_HOME, Device, HomeFolder, StorageUrl, reporter, stderr, tune_allocator
from .serve import RedisUrl
from .train import Promote

NICENESS = 15


def give_way() -> None:
    """For a process that shares its cores with a service: shoppers come first, and idle threads do not spin."""
    os.nice(NICENESS)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # read when PyTorch is first imported


def retrain(
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Keep running, and retrain this often, as in 6h.")
    ] = None,
    redis: RedisUrl = None,
    promote: Promote = False,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Train the live model further on the clicks served so far, and promote it if it passes the gate."""
    from ..home import open_home
    from ..service.maintenance.archiver import expire
    from ..service.maintenance.background import following
    from ..service.maintenance.ownership import bring_home_up_to_date, remember_retention
    from ..service.settings import load_settings
    from ..training.retraining.schedule import parse_interval, repeat, retrain_once

    settings = load_settings(home=home, storage=storage, redis=redis)
    opened = open_home(home, storage)
    tune_allocator(opened.open().manifest.training["preset"])
    remember_retention(opened, settings)

    def drain() -> None:
        for store in bring_home_up_to_date(settings).missing:
            stderr.print(f"Without --redis for {store}, only the clicks archived from there so far count.")
        expire(opened)

    run = partial(retrain_once, opened, drain, device, reporter, promote=promote)
    if every is None:
        run()
    else:
        give_way()
        with following(opened, settings, serving=False):
            repeat(run, parse_interval(every), reporter)
