"""Every CPU benchmark. Needs wrk and redis-server on PATH, the `benchmarks` extra, and a quiet machine."""

import argparse
from pathlib import Path

from . import serving
from .catalogue_sizes import catalogue_sizes
from .neighbours import neighbours
from .shops import trained_shop
from .training import training

OVER_HTTP = {
    "side-by-side": serving.side_by_side,
    "routes": serving.routes,
    "latency": serving.latency,
    "neighbours": neighbours,
    "feed": serving.feed,
    "catalogue-sizes": catalogue_sizes,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv.gz, test.csv.gz and items.csv")
    parser.add_argument(
        "--only", nargs="+", choices=[*OVER_HTTP, "training"], default=[*OVER_HTTP, "training"]
    )
    parser.add_argument("--work", type=Path, default=Path("build/speed"), help="for the models and the plots")
    parser.add_argument("--seconds", type=int, default=10, help="for each measurement")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        if name == "training":
            training(arguments.data, arguments.work)
        else:
            OVER_HTTP[name](trained_shop(arguments.data, arguments.work), arguments.work, arguments.seconds)
