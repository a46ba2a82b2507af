"""The GPU benchmarks: the PyTorch engine on large catalogues, and a training epoch."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from pasbr.data.filters import Filter
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.model.engines import Device, open_engine
from pasbr.model.engines.protocol import FIRST_CANDIDATES
from pasbr.model.network.cuda_graphs import CudaGraphRunner
from pasbr.model.network.devices import choose_device
from pasbr.model.ranking.session_input import EncoderInput
from pasbr.model.ranking.signals.neighbours import session_neighbours
from pasbr.service.recommender import Recommender

from .catalogue_sizes import requests_for, share_of_exact_top
from .output import print_table
from .shops import Shop, grown_shop, trained_shop
from .training import default_trainer

BATCH = 256


def _median_seconds(calls: list[Callable[[], object]]) -> float:
    for call in calls * (CudaGraphRunner.EAGER_CALLS + 1):  # until every shape has its CUDA graph
        call()
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def engine_row(shop: Shop, device: Device, batches: int) -> tuple[object, ...]:
    bundle = Home(shop.home).open()
    engine = open_engine(bundle, device, "torch")
    recommender = Recommender(bundle, engine)
    pipeline, asked = recommender.pipeline, requests_for(shop.sessions)
    catalogue, neighbours = pipeline.catalogue, bundle.tables["neighbours"]

    def through_the_engine(inputs: EncoderInput) -> None:
        encoding, own = engine.encode(inputs.keys, inputs.items), inputs.rows
        rows, _ = pipeline.index.search(encoding, [catalogue.eligible(Filter())] * len(own), FIRST_CANDIDATES)
        near = session_neighbours(neighbours, inputs.recent).rows
        engine.products(encoding.vector[:, None], np.hstack([own, near, rows]))

    def engine_seconds(size: int) -> float:
        parts = (
            pipeline.batch(asked[first : first + size]).inputs for first in range(0, size * batches, size)
        )
        return _median_seconds([partial(through_the_engine, part) for part in parts])

    whole: list[Callable[[], object]] = [
        partial(recommender.recommend, asked[first : first + BATCH])
        for first in range(0, BATCH * batches, BATCH)
    ]
    figures = BATCH / engine_seconds(BATCH), 1000 * engine_seconds(1), BATCH / _median_seconds(whole)
    return len(catalogue), *figures, f"{share_of_exact_top(shop, device, 'torch'):.2%}"


def epoch_rows(data: Path, device: Device, epochs: int) -> Iterator[tuple[object, ...]]:
    trainer = default_trainer(read_log([data / "train.csv.gz"], items=data / "items.csv"), device)
    for epoch in range(1, epochs + 1):
        start = time.perf_counter()
        samples = sum(trainer.epoch())  # it ends by reading the loss, which waits for the device
        yield epoch, time.perf_counter() - start, samples / (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.gpu", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv.gz, test.csv.gz and items.csv")
    parser.add_argument("--work", type=Path, default=Path("build/speed"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--batches", type=int, default=20, help="to time, of each size")
    parser.add_argument("--epochs", type=int, default=2, help="the first includes capturing the CUDA graphs")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries the benchmark out"
    )
    arguments = parser.parse_args()
    choose_device(arguments.device)
    arguments.work.mkdir(parents=True, exist_ok=True)
    trained = trained_shop(arguments.data, arguments.work)
    shops = (grown_shop(trained, size, arguments.work) for size in arguments.sizes)
    print_table(
        "The PyTorch engine",
        (
            "Items",
            "Engine, a second",
            "Engine alone, ms",
            "With rules and replies, a second",
            "Of the exact top 20",
        ),
        (engine_row(shop, arguments.device, arguments.batches) for shop in shops),
    )
    print_table(
        "Training",
        ("Epoch", "Seconds", "Samples a second"),
        epoch_rows(arguments.data, arguments.device, arguments.epochs),
    )
