"""What workers note of their replies: counts, and the sessions of experiments. Each file has one writer and one day."""

import base64
import re
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..common.files import Document, read_document, write_document
from .registry import Home

FORMAT_VERSION = 2  # 2 added `Arm.live_version` and `Counts.key`
FOLDER, PATTERN = "results", "[0-9]*-*.json"
# The folder holds files of other kinds too.
COUNTS_NAME, SESSIONS_NAME = re.compile(r"\d+-\w+\.json"), re.compile(r"\d+-\w+-sessions-\d+\.json")
DAY_SECONDS = 86400

# A session in an experiment: a hash of its id, the second in which it entered, the hash bucket of the user or
# session that its arm was drawn for, and whether that is the experiment's arm.
ENROLMENT = np.dtype([("key", "<u8"), ("time", "<u4"), ("bucket", "<u2"), ("in_experiment", "?")])
pack_enrolment = struct.Struct("<QIH?").pack


class Arm(NamedTuple):
    experiment: str | None  # when it started, if the session was drawn in one
    version: str
    placement: str | None
    live_version: str | None = None  # in an experiment, so that both arms' rows end when another goes live


class Counts(NamedTuple):
    tag: str  # with which the ids of these replies start
    replies: list[int]  # for each hash bucket of sessions
    key: str | None = None  # with which those ids are signed; format 1 signed none


def _write(home: Home, name: str, document: Document) -> None:
    (home.path / FOLDER).mkdir(exist_ok=True)
    write_document(home.path / FOLDER / name, FORMAT_VERSION, document)


def _end_of_day(name: str) -> float:
    return (int(name.partition("-")[0]) + 1) * DAY_SECONDS


def _read(home: Home, names: re.Pattern[str], since: float) -> Iterator[Document]:
    home.refresh("results")
    for path in (home.path / FOLDER).glob(PATTERN):
        if names.fullmatch(path.name) and _end_of_day(path.name) > since:
            yield read_document(path, FORMAT_VERSION)


def write_impressions(home: Home, day: int, worker: str, arms: Mapping[Arm, Counts]) -> None:
    rows = [[*arm[:3], *counts, arm.live_version] for arm, counts in arms.items()]
    _write(home, f"{day}-{worker}.json", {"arms": rows})


def read_impressions(home: Home, since: float) -> Iterator[tuple[Arm, Counts]]:
    for document in _read(home, COUNTS_NAME, since):
        for experiment, version, placement, tag, replies, *added in document.get("arms", ()):
            key, live_version = added or (None, None)
            yield Arm(experiment, version, placement, live_version), Counts(tag, replies, key)


def write_enrolments(
    home: Home, day: int, worker: str, part: int, entries: Iterable[tuple[str, bytes]]
) -> None:
    """Each entry is an experiment's name and a packed `ENROLMENT`."""
    packed: defaultdict[str, bytearray] = defaultdict(bytearray)
    for experiment, record in entries:
        packed[experiment] += record
    sessions = {experiment: base64.b64encode(records).decode() for experiment, records in packed.items()}
    _write(home, f"{day}-{worker}-sessions-{part}.json", {"sessions": sessions})


def read_enrolments(home: Home, experiment: str, since: float) -> np.ndarray:
    """Each session of an experiment once, as it first entered, in the order of their keys."""
    # A day's last file may hold the first second of the next.
    documents = _read(home, SESSIONS_NAME, since - DAY_SECONDS)
    packed = b"".join(base64.b64decode(each.get("sessions", {}).get(experiment, "")) for each in documents)
    records = np.frombuffer(packed, ENROLMENT)
    records = records[np.argsort(records["time"], kind="stable")]
    return records[np.unique(records["key"], return_index=True)[1]]


def expire_impressions(home: Home, cutoff: float) -> None:
    """A day goes once its first clicks have, or its rates would sink."""
    first_kept = min(cutoff, time.time() - 2 * DAY_SECONDS) + DAY_SECONDS
    home.delete_results(lambda name: _end_of_day(name) < first_kept)
