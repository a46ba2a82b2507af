"""Retraining against training from scratch, with the last tenth of a log fed in as served clicks.

python -m benchmarks.retraining DATA WORK

DATA has train.csv.gz, test.csv.gz and items.csv. WORK keeps the two trained homes, so a second run is short.
"""

import argparse
import csv
import json
import resource
import shutil
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import httpx

from pasbr.data.log import Log
from pasbr.data.readers import read_log
from pasbr.home.registry import Home

from .speed.output import print_table
from .speed.processes import ADMIN_KEY, PASBR, pasbr_server, run_pasbr

EVENTS_AT_ONCE = 5_000
TIMES_FILE = "training-seconds.json"


def _timed(*arguments: object) -> dict[str, float]:
    """Of a whole command, from its start to its exit."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run_pasbr(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"wall": time.perf_counter() - start, "cpu": sum(after[:2]) - sum(before[:2])}


def _events(log: Log, first: int, end: int) -> list[tuple[str, str]]:
    sessions = log.sessions.between(first, end)
    return [
        (f"s{number}", log.items.ids[row])
        for number, (start, stop) in enumerate(pairwise(sessions.offsets), first)
        for row in sessions.items[start:stop]
    ]


def _trained(home: Path, log_file: Path, items: Path) -> dict[str, float]:
    """The times of training this home, now or earlier. Empty where something else trained it."""
    if not Home(home).live_version():
        times = _timed("train", log_file, "--items", items, "--home", home)
        (home / TIMES_FILE).write_text(json.dumps(times))
    return json.loads((home / TIMES_FILE).read_text()) if (home / TIMES_FILE).exists() else {}


def _serve_clicks(home: Path, events: list[tuple[str, str]]) -> None:
    with pasbr_server(home, None) as server:
        for first in range(0, len(events), EVENTS_AT_ONCE):
            body = [{"session_id": s, "item_id": item} for s, item in events[first : first + EVENTS_AT_ONCE]]
            headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
            httpx.post(f"{server.url}/events", json=body, headers=headers, timeout=120).raise_for_status()


def _scores(home: Path, test: Path) -> tuple[str, str]:
    result = json.loads(subprocess.check_output([PASBR, "evaluate", test, "--json", "--home", home]))
    return f"{result['hr@20']:.2f}", f"{result['mrr@20']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--earlier", type=Path, help="a home that is trained on the first nine tenths")
    parser.add_argument("--scratch", type=Path, help="a home that is trained on the whole log")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    earlier, scratch = arguments.earlier or work / "earlier", arguments.scratch or work / "scratch"

    log = read_log([data / "train.csv.gz"])
    cut = len(log.sessions) * 9 // 10
    work.mkdir(parents=True, exist_ok=True)
    with (work / "earlier.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("session_id", "item_id"), *_events(log, 0, cut)])
    times = {earlier: _trained(earlier, work / "earlier.csv", data / "items.csv")}

    retrained = work / "retrained"
    shutil.rmtree(retrained, ignore_errors=True)
    shutil.copytree(earlier, retrained)
    _serve_clicks(retrained, _events(log, cut, len(log.sessions)))
    times[retrained] = _timed("retrain", "--home", retrained)
    times[scratch] = _trained(scratch, data / "train.csv.gz", data / "items.csv")

    def row(name: str, home: Path) -> list[object]:
        cells: list[object] = [name, *_scores(home, data / "test.csv.gz")]
        for clock in ("cpu", "wall"):
            own, whole = times[home].get(clock), times[scratch].get(clock)
            cells += [own or "not timed", f"{own / whole:.0%}" if own and whole else ""]
        return cells

    names = {
        "The first nine tenths": earlier,
        "Retrained on the last tenth": retrained,
        "From scratch": scratch,
    }
    header = "Model", "HR@20", "MRR@20", "CPU, s", "Of scratch", "Wall, s", "Of scratch"
    print_table(f"Retraining on {data.name}", header, [row(name, home) for name, home in names.items()])


if __name__ == "__main__":
    main()
