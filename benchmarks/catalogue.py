"""What a large live catalogue costs: import time, memory, a worker's start, and the bytes that one price writes.

It uses only the command line and HTTP, so `--pasbr` can name another release's executable. Give that option several
times to compare releases in one run.
"""

import argparse
import csv
import os
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import httpx
import psutil
from rich.console import Console
from rich.table import Table

from .speed.processes import ADMIN_KEY, PASBR, Server, _running, redis_server

WORKERS = 2
SETTLED_SECONDS = 5  # without a write to the home's edits


def write_items(path: Path, count: int) -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 9))) for _ in range(5000)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item_id", "price", "category", "title", "image", "url"])
        for number in range(count):
            item_id, title = f"SKU-{number:08}", rng.choices(words, k=7)
            image = f"https://cdn.shop.example/images/{rng.getrandbits(128):032x}/800x800.jpg"
            url = f"https://shop.example/products/{'-'.join(title[:4])}/{item_id}"
            price = round(rng.lognormvariate(3, 1), 2)
            writer.writerow([item_id, price, rng.choice(words[:500]), " ".join(title), image, url])


def edit_files(home: Path) -> set[tuple[Path, int, int]]:
    """Each file of catalogue edits, with its time and size."""
    while True:
        try:
            paths = [*home.glob("catalogue/*"), *home.glob("*catalogue-edits*")]
            return {(path, (status := path.stat()).st_mtime_ns, status.st_size) for path in paths}
        except FileNotFoundError:
            continue


def cpu_seconds(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (server.process, *server.workers()))


def settle(server: Server, home: Path) -> None:
    """Wait until the service has written its edits and is idle."""
    while True:
        files, busy = edit_files(home), cpu_seconds(server)
        time.sleep(SETTLED_SECONDS)
        if edit_files(home) <= files and cpu_seconds(server) - busy < 0.15 * SETTLED_SECONDS:
            return


def memory(process: psutil.Process) -> str:
    info = process.memory_full_info()
    return f"{info.rss / 1e6:,.0f} / {info.pss / 1e6:,.0f}"


def peak(process: psutil.Process) -> str:
    status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
    return f"{int(status.partition('VmHWM:')[2].split()[0]) * 1024 / 1e6:,.0f}"


def measure(pasbr: str, items: Path, home: Path, redis: str | None) -> dict[str, str]:
    def run(*arguments: object) -> None:
        command = [pasbr, *map(str, arguments), "--home", home]
        subprocess.run(
            command, env=os.environ | {"PASBR_ADMIN_KEY": ADMIN_KEY}, check=True, capture_output=True
        )

    run("demo", "--train-only", "--device", "cpu")
    serve = [pasbr, "serve", "--home", home, "--device", "cpu", "--workers", WORKERS]
    serve += ["--redis", redis] if redis else []
    figures = {}
    with _running(serve, "Serving on", PASBR_ADMIN_KEY=ADMIN_KEY) as server:
        start, busy = time.perf_counter(), cpu_seconds(server)
        run("items", "import", items, "--url", server.url)
        figures["Import, s"] = f"{time.perf_counter() - start:.1f}"
        settle(server, home)
        figures["Import, the service's CPU s"] = f"{cpu_seconds(server) - busy:.1f}"
        figures["Workers, RSS / PSS MB"] = ", ".join(map(memory, server.workers()))
        figures["Supervisor, RSS / PSS MB"] = memory(server.process)

        before, headers = edit_files(home), {"Authorization": f"Bearer {ADMIN_KEY}"}
        change = {"items": [{"item_id": "SKU-00000000", "price": 1.23}]}
        httpx.patch(f"{server.url}/items", json=change, headers=headers, timeout=60).raise_for_status()
        settle(server, home)
        figures["One price, bytes written"] = f"{sum(size for *_, size in edit_files(home) - before):,}"
        figures["Supervisor, peak RSS MB"] = peak(server.process)
    with _running(serve, "Serving on", PASBR_ADMIN_KEY=ADMIN_KEY) as server:
        figures["Next start, s"] = f"{server.start_seconds:.1f}"
        figures["Next start, a worker's CPU s"] = f"{sum(server.workers()[0].cpu_times()[:2]):.1f}"
        settle(server, home)
        figures["Workers after it, RSS / PSS MB"] = ", ".join(map(memory, server.workers()))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=400_000)
    parser.add_argument("--pasbr", action="append", help="An executable; by default, this installation's.")
    parser.add_argument("--store", choices=["redis", "sqlite"], default="redis")
    parser.add_argument("--home", type=Path, help="A demo home to copy, in place of training one.")
    arguments = parser.parse_args()
    executables, results = arguments.pasbr or [PASBR], []
    with tempfile.TemporaryDirectory() as folder:
        write_items(items := Path(folder) / "items.csv", arguments.items)
        for number, pasbr in enumerate(executables):
            home = Path(folder) / f"home-{number}"
            if arguments.home:
                shutil.copytree(arguments.home, home)
            with redis_server() if arguments.store == "redis" else nullcontext() as redis:
                results.append(measure(pasbr, items, home, redis))
    table = Table(f"{arguments.items:,} items, {arguments.store}", *executables)
    for name in results[0]:
        table.add_row(name, *(figures[name] for figures in results))
    Console().print(table)


if __name__ == "__main__":
    main()
