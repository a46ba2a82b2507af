"""The time and the peak memory of every stage together, each log in a fresh process."""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from pasbr.data.items import ItemTable
from pasbr.data.log import Log, Sessions
from pasbr.data.readers import read_log
from pasbr.demo.shop import write_demo_shop
from pasbr.training.contexts import mine_into, report_section

from .common import RETAIL, parser_for, print_table, read_set

EVENTS, ITEMS, SESSION_LENGTH = 50_000_000, 100_000, 10


def generated_log() -> Log:
    """Each session browses near one item, and a few items start most sessions."""
    random, sessions = np.random.default_rng(0), EVENTS // SESSION_LENGTH
    items = random.integers(30, size=EVENTS, dtype=np.int32)
    items += ((ITEMS - 30) * random.random(sessions) ** 4).astype(np.int32).repeat(SESSION_LENGTH)
    table = ItemTable([str(row) for row in range(ITEMS)], {})
    times = np.arange(1.7e9, 1.7e9 + EVENTS)
    return Log(Sessions(items, np.arange(sessions + 1) * SESSION_LENGTH), table, times=times)


def measure(data: Path, name: str) -> list[object]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if name == "demo":
            clicks, items = write_demo_shop(folder)
            log = read_log([clicks], items=items)
        else:
            log = generated_log() if name == "generated" else read_set(data, name)
        wall, cpu = time.perf_counter(), time.process_time()
        summary = mine_into(folder, log)
        report_section(folder, log.items)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        size = sum(path.stat().st_size for path in folder.glob("contexts.*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    counts = len(log.sessions.items), summary["patterns"], summary["communities"]
    return [name, *(f"{count:,}" for count in counts), cpu, wall, peak / 1e9, size / 1e6]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--sets", nargs="+", default=["demo", "eshop-clothing", RETAIL, "diginetica", "generated"]
    )
    options = parser.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as process:
        print_table(
            [
                "Log",
                "Events",
                "Patterns",
                "Communities",
                "CPU s",
                "Wall s",
                "Peak GB, with the log",
                "Stored MB",
            ],
            (process.submit(measure, options.data, name).result() for name in options.sets),
        )


if __name__ == "__main__":
    main()
