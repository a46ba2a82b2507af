"""The servers under test, each on a free port of this machine."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

PASBR = str(Path(sys.executable).with_name("pasbr"))
ADMIN_KEY = "benchmark"


def run_pasbr(*arguments: object, program: str = PASBR, **variables: str) -> None:
    subprocess.run(
        [program, *map(str, arguments)], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL
    )


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    start_seconds: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def workers(self) -> list[psutil.Process]:
        return [child for child in self.process.children() if "--multiprocessing-fork" in child.cmdline()]


@contextmanager
def _running(command: list[object], ready: str, **variables: str) -> Iterator[Server]:
    """The command gets `--port`, and must print `ready` once it serves."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = time.perf_counter()
    process = subprocess.Popen(
        [*map(str, command), "--port", str(port)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        said = ""
        while ready not in said:
            line = process.stdout.readline()
            if not line:
                raise SystemExit(f"{command[0]} did not start:\n{said}")
            said += line
        # A server stops for good once its log has filled the pipe.
        threading.Thread(target=process.stdout.read, daemon=True).start()
        yield Server(port, psutil.Process(process.pid), time.perf_counter() - start)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def redis_server() -> Iterator[str]:
    with _running(["redis-server", "--bind", "127.0.0.1", "--save", ""], "Ready to accept") as server:
        yield f"redis://127.0.0.1:{server.port}"


@contextmanager
def pasbr_server(
    home: Path, redis: str | None, device: str = "cpu", program: str = PASBR
) -> Iterator[Server]:
    command = [program, "serve", "--home", home, "--device", device, *(["--redis", redis] if redis else [])]
    with _running(command, "Serving on", PASBR_ADMIN_KEY=ADMIN_KEY) as server:
        yield server


@contextmanager
def baseline_server(kind: str, home: Path, redis: str) -> Iterator[Server]:
    command = [
        sys.executable,
        "-m",
        "benchmarks.speed.baseline_servers",
        kind,
        "--home",
        home,
        "--redis",
        redis,
    ]
    with _running(command, "Serving on", OMP_NUM_THREADS="1") as server:
        yield server
