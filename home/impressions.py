"""Counts of replies in the home: one file for each worker and day, so that nothing is counted twice."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..common.files import read_document, write_document
from .registry import Home

FORMAT_VERSION = 1
FOLDER, PATTERN = "results", "[0-9]*-*.json"
DAY_SECONDS = 86400


class Arm(NamedTuple):
    experiment: str | None  # when it started, if the session was drawn in one
    version: str
    placement: str | None


class Counts(NamedTuple):
    tag: str  # with which the ids of these replies start
    replies: list[int]  # for each hash bucket of sessions


def write_impressions(home: Home, day: int, worker: str, arms: Mapping[Arm, Counts]) -> None:
    (home.path / FOLDER).mkdir(exist_ok=True)
    rows = [[*arm, *counts] for arm, counts in arms.items()]
    write_document(home.path / FOLDER / f"{day}-{worker}.json", FORMAT_VERSION, {"arms": rows})


def _end_of_day(name: str) -> float:
    return (int(name.partition("-")[0]) + 1) * DAY_SECONDS


def read_impressions(home: Home, since: float) -> Iterator[tuple[Arm, Counts]]:
    home.refresh("results")
    for path in (home.path / FOLDER).glob(PATTERN):
        if _end_of_day(path.name) > since:
            for *arm, tag, replies in read_document(path, FORMAT_VERSION).get("arms", ()):
                yield Arm(*arm), Counts(tag, replies)


def expire_impressions(home: Home, cutoff: float) -> None:
    """A day goes once its first clicks have, or its rates would sink."""
    first_kept = min(cutoff, time.time() - 2 * DAY_SECONDS) + DAY_SECONDS
    home.delete_results(lambda name: _end_of_day(name) < first_kept)
