"""What a reply costs a worker by `strategy=context` and by the default, without HTTP or a store."""

import argparse
import time
from pathlib import Path

import numpy as np

from pasbr.data.events import Event, views
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking.request import Options
from pasbr.service.recommender import Recommender
from pasbr.service.shopper_request import ShopperRequest

from .common import print_table

PREFIXES, ROUNDS = 1_024, 3


def prefixes(path: Path) -> list[list[Event]]:
    log = read_log([path])
    items, offsets = log.sessions.items, log.sessions.offsets
    ends = np.random.default_rng(0).integers(len(items), size=PREFIXES)
    starts = offsets[offsets.searchsorted(ends, side="right") - 1]
    return [
        views(log.items.ids[row] for row in items[start : end + 1])
        for start, end in zip(starts, ends, strict=True)
    ]


def microseconds(
    recommender: Recommender, sessions: list[list[Event]], options: Options, batch: int
) -> float:
    requests = [ShopperRequest(options, events) for events in sessions]
    start = time.process_time()
    for first in range(0, len(requests), batch):
        recommender.recommend(requests[first : first + batch])
    return 1e6 * (time.process_time() - start) / len(requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="with a live model")
    parser.add_argument("log", type=Path, help="whose sessions are asked about")
    options = parser.parse_args()
    bundle, sessions = Home(options.home).open(), prefixes(options.log)
    recommender = Recommender(bundle, open_engine(bundle, "cpu", "onnx"))
    recommender.pipeline.warm_up()
    rows = []
    for batch in (1, 32):
        rounds = [
            [
                microseconds(recommender, sessions, asked, batch)
                for asked in (Options(), Options(strategy="context"))
            ]
            for _ in range(ROUNDS)
        ]
        default, context = np.median(rounds, axis=0)
        rows.append([batch, round(default), round(context), default / context])
    print_table(["Batch", "Default, CPU µs", "Context, CPU µs", "Context's rate over the default's"], rows)


if __name__ == "__main__":
    main()
