"""The server's entry points: `serve` checks what the workers need, starts them and replaces any that dies."""

import asyncio
import logging.config
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from ..common.errors import PasbrError
from ..common.files import scratch_folder
from ..common.memory import collect_garbage_rarely, reuse_freed_memory
from ..home.edits import read_edits
from ..home.registry import Home
from ..home.rules import read_rules
from ..model.engines import choose_engine
from ..model.engines.guarded import cuda_error_handlers
from .api.connections import BoundedProtocol
from .cores import usable_cores
from .loading import servable_version
from .logs import LOG_CONFIG
from .metrics import FOLDER_VARIABLE
from .settings import ServiceSettings, ensure_admin_key

logger = logging.getLogger("pasbr")

START_SECONDS, DRAIN_SECONDS = 600, 20
# uvicorn gives up at once on an application that fails to start. It would retry any other early death for ever.
MAX_FAILED_STARTS = 3


def _bind(host: str, port: int, reuse_port: bool) -> socket.socket:
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, reuse_port)
    try:
        bound.bind((host, port))
    except OSError as error:
        raise PasbrError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    return bound


class WorkerSocket:
    """Unpickles in each worker as its own SO_REUSEPORT socket, so that Linux spreads the connections evenly.

    On one shared socket, a burst of keep-alive connections can all land on one worker.
    """

    def __init__(self, host: str, port: int) -> None:
        self._address = host, port

    def __reduce__(self) -> tuple[Callable[..., socket.socket], tuple[Any, ...]]:
        return _bind, (*self._address, True)


def check_address(settings: ServiceSettings) -> None:
    _bind(settings.host, settings.port, reuse_port=False).close()


def _allow_many_connections() -> None:
    """At the usual limit of 1,024 open files, an overload would end in dropped connections and not in 503s."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower limit than the one that it states
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class Supervisor(Multiprocess):
    """uvicorn's process supervisor, which also waits for each worker to start and reports one that cannot."""

    def __init__(self, config: uvicorn.Config, sockets: list[Any], on_ready: Callable[[], None]) -> None:
        super().__init__(config, sockets)
        self._on_ready = on_ready
        self._failed_starts = 0
        self._failure: str | None = None

    def run(self) -> None:
        """Serve until a signal asks to stop. Raises `PasbrError` if it ends for want of a worker."""
        super().run()
        if self._failure:
            raise PasbrError(self._failure)

    def init_processes(self) -> None:
        super().init_processes()
        if all(map(self._wait_for_start, self.processes)):
            self._on_ready()
        else:
            self._give_up("A worker did not start.")

    def keep_subprocess_alive(self) -> None:
        if self.should_exit.is_set():
            return
        before = list(self.processes)
        super().keep_subprocess_alive()
        if replacements := [process for process in self.processes if process not in before]:
            failed = [process for process in replacements if not self._wait_for_start(process)]
            self._failed_starts = self._failed_starts + 1 if failed else 0
            for process in failed:
                process.kill()
                process.join()
        if self.should_exit.is_set() or self._failed_starts >= MAX_FAILED_STARTS:
            self._give_up("A worker died, and its replacement did not start. The log above says why.")

    def _is_asked_to_stop(self) -> bool:
        return signal.SIGINT in self.signal_queue or signal.SIGTERM in self.signal_queue

    def _wait_for_start(self, process: Process) -> bool:
        # With our copy of its end open, a worker that dies during a health check would be waited for.
        process.child_conn.close()
        deadline = time.monotonic() + START_SECONDS
        while not process.wait_until_ready(1):
            if process.exitcode is not None or self._is_asked_to_stop() or time.monotonic() > deadline:
                return False
        return True

    def _give_up(self, reason: str) -> None:
        if not self._is_asked_to_stop():
            self._failure = reason
        self.should_exit.set()


def _end_worker(cuda_error: str) -> None:
    """Only a new process gets a working GPU again. This one closes its port at once, so the probes fail."""
    cuda_error_handlers.clear()  # the requests that are under way will fail too
    logger.error("The GPU failed, so this worker stops and is replaced: %s", cuda_error)
    signal.alarm(DRAIN_SECONDS + 5)  # which kills it, should the driver hang on the way out
    os.kill(os.getpid(), signal.SIGTERM)


def _start_worker(settings: ServiceSettings) -> Any:
    """The entry point of a worker process. Returns its ASGI application."""
    from .api.app import create_app

    reuse_freed_memory(megabytes=64)
    collect_garbage_rarely()
    cuda_error_handlers.append(_end_worker)
    return create_app(settings)


def run_workers(
    factory: Callable[[], Any],
    host: str,
    port: int,
    workers: int,
    on_ready: Callable[[], None],
    protocol: type[asyncio.Protocol] = BoundedProtocol,
) -> None:
    """Serve an ASGI application until a signal ends it, replacing any worker that dies.

    Raises `PasbrError` if a worker, or the replacement of one, cannot start.
    """
    config = uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        lifespan="on",
        http=protocol,
        ws="none",
        log_config=LOG_CONFIG,
        log_level="warning",
        access_log=False,  # it would hold session ids and filters
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than the usual proxies keep a connection idle
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=60,
    )
    sockets: list[Any] = [WorkerSocket(host, port) if sys.platform == "linux" else _bind(host, port, False)]
    Supervisor(config, sockets, on_ready).run()


def serve(settings: ServiceSettings, on_ready: Callable[[], None]) -> None:
    # Workers import this file too, and have no use for DuckDB.
    from .maintenance.background import archiving, following, prepare_replica
    from .maintenance.backup import remove_unfinished_backups
    from .maintenance.ownership import claim_store

    logging.config.dictConfig(LOG_CONFIG)
    collect_garbage_rarely()
    home = prepare_replica(settings)
    for check in (servable_version, Home.releases, read_edits, read_rules):
        check(Home(settings.home))  # as a worker sees it
    device, engine = choose_engine(settings.device, settings.engine)
    check_address(settings)
    ensure_admin_key(settings)
    settings = asyncio.run(claim_store(home, settings))
    remove_unfinished_backups(home)
    _allow_many_connections()
    settled = settings.model_copy(update={"device": device, "engine": engine})
    workers = settings.workers or (1 if device == "cuda" else usable_cores())
    # Workers map their metrics' files into memory, and would crash on one whose disk is full.
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with (
        scratch_folder("pasbr-metrics-", in_memory) as folder,
        archiving(home, settings),
        following(home, settings, serving=True),
    ):
        # Workers inherit these. Each has a core to itself, so its libraries should not start threads.
        os.environ.update({FOLDER_VARIABLE: str(folder), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        run_workers(partial(_start_worker, settled), settings.host, settings.port, workers, on_ready)
