"""Time and peak memory of reading a generated log, beside a bare DuckDB read and sort of the same file.

    python benchmarks/reading.py [--events 5000000 50000000] [--shuffled]

Each read runs in a process of its own. The largest log needs about 12 GB in the temporary folder.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pasbr.cli.options import reporter
from pasbr.common.database import connect
from pasbr.data.log import Log
from pasbr.data.readers import read_log

ITEMS = 100_000

# A thousand sessions of about five events are under way at any moment, as in a real log.
EVENTS = f"""
    SELECT
        strftime(make_timestamp(1700000000000000 + n * 50000), '%Y-%m-%dT%H:%M:%S.%gZ') AS timestamp,
        printf('%016x', hash(visit)) AS session_id,
        hash(visit, 1) % 3000000 AS user_id,
        CASE hash(n, 2) % 20 WHEN 0 THEN 'purchase' WHEN 1 THEN 'cart' ELSE 'view' END AS event_type,
        'sku' || item AS item_id,
        printf('%.2f', 1 + item % 20000 / 100) AS price,
        'category ' || item % 300 AS category
    FROM (
        SELECT n, n // 5000 * 1000 + hash(n) % 1000 AS visit, hash(n, 3) % {ITEMS} AS item
        FROM range($count) _(n)
    )"""


def generate(path: Path, count: int, shuffled: bool) -> None:
    query = EVENTS + (" ORDER BY hash(n, 4)" if shuffled else "")
    with connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.execute(f"COPY ({query}) TO $path (FORMAT csv)", {"count": count, "path": str(path)})


def bare(path: Path) -> None:
    """DuckDB with its defaults, so with as much memory as it likes."""
    with connect(temp_directory=str(path.with_name("spill"))) as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("CREATE TABLE log AS FROM read_csv(?) ORDER BY session_id, timestamp", [str(path)])


def ours(path: Path, count: int) -> Log:
    log = read_log([path], visitor_keys=True, reporter=reporter)
    if len(log.sessions.items) != count:
        raise SystemExit(f"Read {len(log.sessions.items):,} of {count:,} events.")
    return log


def take_first_step(log: Log) -> None:
    """What `pasbr train` does between reading and its first step."""
    import torch

    from pasbr.home.registry import Home
    from pasbr.model.network.trained import TrainingItems
    from pasbr.training.fit.runs import split_newest
    from pasbr.training.fit.trainer import Trainer
    from pasbr.training.kept_log import keep_log
    from pasbr.training.settings import settings_for

    with tempfile.TemporaryDirectory() as folder:
        keep_log(Home(Path(folder)), log)
    items = TrainingItems(log.items)
    settings = settings_for("default", log.sessions.sample_count, items.vocabulary.scale.has_prices, {})
    next(Trainer(split_newest(log.sessions)[0], items, settings, torch.device("cpu")).epoch())


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float  # resident memory
    first_step_peak_gb: float


def _peak_gb() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def _measure(work: Callable[..., Log | None], *arguments: object) -> Measured:
    start, cpu_start = time.perf_counter(), time.process_time()
    log = work(*arguments)
    figures = time.perf_counter() - start, time.process_time() - cpu_start, _peak_gb()
    if log:
        take_first_step(log)
    return Measured(*figures, _peak_gb())


def measure(work: Callable[..., Log | None], *arguments: object) -> Measured:
    """Runs `work` in a fresh process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--events", type=int, nargs="+", default=[5_000_000, 50_000_000])
    parser.add_argument("--shuffled", action="store_true", help="rows in random order, not in time order")
    options = parser.parse_args()
    print(
        "| Events | File | Bare DuckDB | Its peak | pasbr | Ratio | CPU ratio | A million | Peak | To the first step |"
    )
    print("|---" * 10 + "|", flush=True)
    for count in options.events:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.csv")
            measure(generate, path, count, options.shuffled)
            file_gb = path.stat().st_size / 1e9
            base, read = measure(bare, path), measure(ours, path, count)
        print(
            f"| {count:,} | {file_gb:.2f} GB | {base.seconds:.1f} s | {base.peak_gb:.1f} GB "
            f"| {read.seconds:.1f} s | {read.seconds / base.seconds:.2f} | {read.cpu_seconds / base.cpu_seconds:.2f} "
            f"| {read.seconds / count * 1e6:.2f} s | {read.peak_gb:.2f} GB | {read.first_step_peak_gb:.2f} GB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
