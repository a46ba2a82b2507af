"""What a shopper's latency loses to a retraining on the same cores, and to a client that asks for the most."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import traffic
from .load import Load, at_rate, peak
from .output import print_table
from .processes import PASBR, pasbr_server, redis_server
from .shops import Shop

RATE = 500
GREEDY = b"k=500&max_per_category=1&explain=true"


def neighbours(shop: Shop, work: Path, seconds: int) -> None:
    home, requests, loads = (
        shop.fresh_home(work / "neighbours"),
        traffic.recommendations(shop),
        dict[str, Load](),
    )
    shutil.copytree(shop.home / "logs", home / "logs")
    with redis_server() as redis, pasbr_server(home, redis) as server, ThreadPoolExecutor(1) as other:
        traffic.store_sessions(server, shop)
        traffic.wait_for_live_counts(home)
        peak(server, requests, 1)
        loads["Nothing"] = at_rate(server, requests, RATE, seconds)
        greedy = other.submit(peak, server, [each.replace(b"k=20", GREEDY) for each in requests], seconds, 1)
        loads[f"One client that asks for `{GREEDY.decode()}`"] = at_rate(server, requests, RATE, seconds)
        greedy.result()
        command = [PASBR, "retrain", "--every", "1h", "--home", home, "--redis", redis]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as retraining:
            time.sleep(15)  # until it trains
            loads["`pasbr retrain --every`"] = at_rate(server, requests, RATE, seconds)
            retraining.kill()
    usual = loads["Nothing"]
    print_table(
        f"{RATE} recommendations a second, beside other work",
        ("Beside", "p50 ms", "× usual", "p99 ms", "× usual"),
        (
            (name, each.p50, each.p50 / usual.p50, each.p99, each.p99 / usual.p99)
            for name, each in loads.items()
        ),
    )
