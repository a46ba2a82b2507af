"""Test sessions clicked through a running service, beside `pasbr evaluate --live` on the same model."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pasbr.client import Client

from .accuracy import figures, next_clicks, read_clicks, reciprocal
from .speed.output import print_table
from .speed.processes import PASBR, pasbr_server

SHOPPERS = 4
OPTIONS = {"k": 20, "exclude_seen": "none", "explore": False}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.live_service", description=__doc__)
    parser.add_argument("test", type=Path, help="a test.csv.gz")
    parser.add_argument("home", type=Path, help="one that is trained on its train.csv.gz; a copy is served")
    given = parser.parse_args()
    sessions = read_clicks(given.test)
    os.environ["PASBR_ARCHIVE_SECONDS"] = "0.5"  # since days of clicks arrive in minutes
    with (
        tempfile.TemporaryDirectory() as folder,
        pasbr_server(shutil.copytree(given.home, Path(folder) / "home"), None) as server,
        Client(server.url) as client,
        ThreadPoolExecutor(SHOPPERS) as shoppers,
    ):

        def shop(number: int) -> list[list[str]]:
            receipts = [client.click(f"{number:016}", item, recommend=OPTIONS) for item in sessions[number]]
            return [[item.item_id for item in each.recommendations.items] for each in receipts[:-1]]

        lists = [found for own in shoppers.map(shop, range(len(sessions))) for found in own]
    live = json.loads(
        subprocess.check_output([PASBR, "evaluate", given.test, "--live", "--json", "--home", given.home])
    )
    rows = [
        ("Frozen", "{hr@20:.2f} / {mrr@20:.2f}".format_map(live["frozen"])),
        ("`evaluate --live`", "{hr@20:.2f} / {mrr@20:.2f}".format_map(live)),
        ("Over HTTP", figures(lists, next_clicks(sessions), reciprocal)),
    ]
    print_table(given.test.parent.name, ("", "HR@20 / MRR@20"), rows)


if __name__ == "__main__":
    main()
