"""Batch inference: a list for each item or user, from the service's own recommender and with no service running.

Processes rank chunks of ids side by side. Only a few chunks are under way at a time, and they are written in order.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from ..common.errors import PasbrError
from ..common.memory import collect_garbage_rarely, reuse_freed_memory
from ..common.progress import SILENT, Reporter
from ..data.catalogue import Catalogue
from ..data.edits import ID
from ..data.list_files import ListFile
from ..data.readers.users import Users
from ..home.edits import open_edit_files
from ..home.registry import Home
from ..model.engines import choose_engine
from ..model.ranking.request import Options, given_events
from .cores import usable_cores
from .loading import Loader, servable_version
from .maintenance.counting import LiveCounter
from .maintenance.histories import HistoryIndexer
from .settings import ServiceSettings
from .shopper_request import ShopperRequest

BATCH_SIZE = {"cpu": 64, "cuda": 256}
CHUNK_SIZE = 256
CHUNKS_AHEAD = 4  # for each process
LISTS_FOR_A_PROCESS = 5_000  # fewer are ranked before another has loaded the model


class Task(NamedTuple):
    settings: ServiceSettings
    version: str
    source: Literal["items", "users"]
    options: Options
    out: ListFile


class Chunk(NamedTuple):
    encoded: bytes
    sources: int
    empty: int
    without_history: int


@dataclass
class Written:
    version: str
    sources: int = 0
    empty: int = 0  # lists, which have no row in the file
    without_history: int = 0  # users, who get what a guest would


class ChunkRanker:
    def __init__(self, task: Task) -> None:
        settings, home = task.settings, Home(task.settings.home)
        device, engine = choose_engine(settings.device, settings.engine)
        loader = Loader(home, device, engine, settings.model_copy(update={"explore": False}))
        if (recommender := asyncio.run(loader.load(task.version))) is None:
            raise PasbrError(f"Model {task.version} could not be loaded, so nothing was written.")
        asyncio.run(recommender.follow_files(home))
        self._task, self._recommender, self._batch_size = task, recommender, BATCH_SIZE[device]

    def _request(self, source_id: str) -> ShopperRequest:
        """What a customer's new session asks, or a product page."""
        options = self._task.options
        if self._task.source == "users":
            return ShopperRequest(options, user_id=source_id)
        options = options.model_copy(update={"exclude": [*options.exclude, source_id]})
        return ShopperRequest(options, given_events([source_id], options))

    def rank(self, ids: Sequence[str]) -> Chunk:
        requests = list(map(self._request, ids))
        lists = [
            reply["items"]
            for first in range(0, len(ids), self._batch_size)
            for reply in self._recommender.recommend(requests[first : first + self._batch_size])
        ]
        rows = (
            (source_id, position, item["item_id"], item["score"])
            for source_id, items in zip(ids, lists, strict=True)
            for position, item in enumerate(items, 1)
        )
        without_history = sum(bool(each.user_id) and not each.history for each in requests)
        return Chunk(self._task.out.encode(rows), len(ids), lists.count([]), without_history)


_ranker: ChunkRanker | None = None  # of a child process


def _start_child() -> None:
    def follow_parent() -> None:
        """Or the children of a killed command would wait for work for ever."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops them
    threading.Thread(target=follow_parent, daemon=True).start()
    reuse_freed_memory(megabytes=64)
    collect_garbage_rarely()


def _rank_in_child(task: Task, ids: Sequence[str]) -> Chunk:
    global _ranker
    _ranker = _ranker or ChunkRanker(task)
    return _ranker.rank(ids)


def _ranked(task: Task, ids: Iterator[str], processes: int) -> Generator[Chunk, None, None]:
    chunks = iter(lambda: list(islice(ids, CHUNK_SIZE)), [])
    if processes == 1:
        yield from map(ChunkRanker(task).rank, chunks)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_child)
    waiting = deque[Future[Chunk]]()
    try:
        for chunk in chunks:
            waiting.append(pool.submit(_rank_in_child, task, chunk))
            if len(waiting) >= CHUNKS_AHEAD * processes:
                yield waiting.popleft().result()
        yield from map(Future.result, waiting)
    except BrokenProcessPool as error:
        raise PasbrError(
            "A ranking process was killed, so nothing was written. If memory ran out, give fewer --workers."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _listed_items(home: Home, version: str) -> list[str]:
    """Also those out of stock, which still have a page."""
    edits = filter(None, open_edit_files(home).files.values())
    catalogue = Catalogue(home.open(version).packed_items, edits)
    return catalogue.values(ID, np.flatnonzero(catalogue.listed))


def _processes(settings: ServiceSettings, lists: int) -> int:
    if settings.workers:
        return settings.workers
    is_gpu = choose_engine(settings.device, settings.engine)[0] == "cuda"
    return 1 if is_gpu else max(1, min(usable_cores(), lists // LISTS_FOR_A_PROCESS))


def write_lists(
    home: Home,
    settings: ServiceSettings,
    options: Options,
    out: ListFile,
    users: Users | None = None,
    reporter: Reporter = SILENT,
) -> Written:
    """For these users, or else for every listed item. The home should be up to date with its stores."""
    with out.writing() as write:
        with reporter.task("Counting clicks"):
            version = servable_version(home)
            if settings.live_counts:
                LiveCounter(home).count()
            if users:
                HistoryIndexer(home).index()
        ids, written = users or _listed_items(home, version), Written(version)
        options = options.model_copy(update={"explore": False})
        task = Task(settings, version, "users" if users else "items", options, out)
        with (
            reporter.task(
                f"Ranking for {len(ids):,} {task.source}", lambda: written.sources / max(len(ids), 1)
            ),
            closing(_ranked(task, iter(ids), _processes(settings, len(ids)))) as chunks,
        ):
            for chunk in chunks:
                write(chunk.encoded)
                written.sources += chunk.sources
                written.empty += chunk.empty
                written.without_history += chunk.without_history
    return written
