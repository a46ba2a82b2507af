"""Training and serving beside another release, in one run. Needs wrk and redis-server, and a quiet machine."""

import argparse
import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from . import traffic
from .load import peak
from .output import print_table
from .processes import PASBR, pasbr_server, redis_server, run_pasbr
from .shops import Shop, prefixes_of

ROUNDS, SECONDS = 3, 3


def _training_seconds(program: str, data: Path, home: Path, *options: str) -> float:
    shutil.rmtree(home, ignore_errors=True)
    start = time.perf_counter()
    run_pasbr(
        "train",
        data / "train.csv.gz",
        "--items",
        data / "items.csv",
        "--home",
        home,
        *options,
        program=program,
    )
    return time.perf_counter() - start


def compare(other: str, data: Path, work: Path) -> None:
    runs = {
        "The other release": (other, work / "other"),
        "This one, `--set learned_head=false`": (PASBR, work / "linear", "--set", "learned_head=false"),
        "This one": (PASBR, work / "default"),
    }
    trained = [_training_seconds(program, data, *rest) for program, *rest in runs.values()]
    sessions = prefixes_of(data / "test.csv.gz")
    with ExitStack() as running:
        servers = []
        for program, home, *_ in runs.values():
            shop, redis = Shop(home, sessions), running.enter_context(redis_server())
            servers.append(running.enter_context(pasbr_server(home, redis, program=program)))
            traffic.store_sessions(servers[-1], shop)
        requests = traffic.recommendations(Shop(work, sessions))
        # In turns, so that a slow minute of the machine falls on all alike.
        rounds = [
            [(peak(each, requests, SECONDS).rate, peak(each, requests, 1, 1).p50) for each in servers]
            for _ in range(ROUNDS)
        ]
    rates, alone = (
        [median(own[number][part] for own in rounds) for number in range(len(runs))] for part in (0, 1)
    )
    header = "", "Training, s", "× the other", "A second", "× the other", "Alone, p50 ms"
    columns = (
        runs,
        trained,
        [each / trained[0] for each in trained],
        rates,
        [each / rates[0] for each in rates],
        alone,
    )
    print_table(data.name, header, zip(*columns, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.releases", description=__doc__)
    parser.add_argument("other", help="the other release's `pasbr` executable")
    parser.add_argument(
        "data", type=Path, nargs="+", help="folders with train.csv.gz, test.csv.gz and items.csv"
    )
    parser.add_argument("--work", type=Path, default=Path("build/releases"))
    arguments = parser.parse_args()
    for folder in arguments.data:
        compare(arguments.other, folder, arguments.work / folder.name)
