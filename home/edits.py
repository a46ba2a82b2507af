"""The shop's live edits of its catalogue, as a log-structured merge tree of immutable files.

A *segment* holds the edits that were copied from the store in some range of time. The *journal* has a file for each
batch since then, so that an acknowledged edit outlives a Redis that dies before the next copy.
"""

import secrets
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from ..common.errors import PasbrError
from ..common.files import read_document, replacing
from ..data.edits import ID, Edits
from ..data.items import LISTED
from ..data.merging import MergedEdits
from .registry import Home

FOLDER, JOURNAL_FOLDER = "catalogue", "recent-edits"
SEGMENT_PATTERN = "[0-9]*.edits"
FORMAT_1_FILE = "catalogue-edits.json"
# A write takes in the newest segment while that is at most this many times its own size.
GROWTH = 2
# A worker on another machine may still have a superseded segment mapped, and NFS would pull it away.
SUPERSEDED_SECONDS = 60
DAY_SECONDS = 86400


class Segment(NamedTuple):
    first: int  # nanoseconds since the epoch
    last: int
    generation: int  # rises when edits are dropped, which a running catalogue cannot follow
    path: Path

    def supersedes(self, other: "Segment") -> bool:
        return self != other and self.first <= other.first and other.last <= self.last


def _all_segments(home: Home) -> list[Segment]:
    names = ((path, *path.stem.split("-")) for path in (home.path / FOLDER).glob(SEGMENT_PATTERN))
    return [Segment(int(first), int(last), int(generation), path) for path, first, last, generation in names]


def current_segments(home: Home) -> list[Segment]:
    """Oldest first."""
    current: list[Segment] = []
    for segment in sorted(_all_segments(home), key=lambda each: (each.first, -each.last)):
        if not (current and current[-1].supersedes(segment)):
            current.append(segment)
    return current


def journal_files(home: Home) -> list[Path]:
    """Oldest first."""
    return sorted((home.path / JOURNAL_FOLDER).glob("[0-9]*"))


def add_to_journal(home: Home, edits: Edits) -> None:
    (home.path / JOURNAL_FOLDER).mkdir(exist_ok=True)
    with replacing(home.path / JOURNAL_FOLDER / f"{time.time_ns()}-{secrets.token_hex(4)}.edits") as draft:
        edits.save(draft)


def _open(path: Path) -> Edits:
    if path.suffix == ".json":
        return Edits.of(read_document(path, 1).get("edits", {}))
    return Edits.open(path) if path.parent.name == FOLDER else Edits.from_bytes(path.read_bytes(), path)


class EditFiles(NamedTuple):
    generation: int
    files: dict[Path, Edits | None]  # oldest first; None for one that was skipped


def open_edit_files(home: Home, *, skip: Container[Path] = (), segments_only: bool = False) -> EditFiles:
    """Every edit that the home has, without a lock. Segments are mapped into memory."""
    while True:
        # A file goes only once a segment has its edits, so the segments are listed last.
        with suppress(FileNotFoundError):
            others = [] if segments_only else [*home.path.glob(FORMAT_1_FILE), *journal_files(home)]
            recent = {path: None if path in skip else _open(path) for path in others}
            segments = current_segments(home)
            files = {each.path: None if each.path in skip else _open(each.path) for each in segments}
            return EditFiles(segments[-1].generation if segments else 0, files | recent)


def read_edits(home: Home) -> list[Edits]:
    return [edits for edits in open_edit_files(home).files.values() if edits]


class SegmentWriter:
    def __init__(self, home: Home, commit: Callable[[], None] | None) -> None:
        """`commit` sends the folder's changes to the object storage of which it is a cache."""
        self._home, self._commit = home, commit

    def add(self, batches: Sequence[Edits]) -> None:
        """Store these edits and the journal's durably.

        By the logarithmic method: sizes more than halve from each segment to the next, so that there are few, and an
        edit is rewritten a logarithmic number of times.
        """
        journal = journal_files(self._home)
        edits = MergedEdits([*batches, *map(_open, journal)]).packed()
        if edits:
            segments, absorbed, size = current_segments(self._home), [], edits.size_in_bytes()
            for segment in reversed(segments):
                if (older := segment.path.stat().st_size) > GROWTH * size:
                    break
                absorbed, size = [segment, *absorbed], size + older
            if absorbed:
                edits = MergedEdits([*(_open(each.path) for each in absorbed), edits]).packed()
            self._write(edits, absorbed)
        for path in journal:
            path.unlink(missing_ok=True)

    def replace_all(self, edits: Edits) -> None:
        self._write(edits, current_segments(self._home), is_new_generation=True)

    def _write(self, edits: Edits, absorbed: Sequence[Segment], *, is_new_generation: bool = False) -> None:
        last, generation = time.time_ns(), int(is_new_generation)
        for newest in current_segments(self._home)[-1:]:
            last, generation = max(last, newest.last + 1), generation + newest.generation
        name = f"{absorbed[0].first if absorbed else last}-{last}-{generation}.edits"
        with replacing(self._home.path / FOLDER / name, ".draft") as draft:
            edits.save(draft)
        if self._commit:
            for segment in absorbed:  # a cache is one machine's, where a mapping outlives its file
                segment.path.unlink()
            self._commit()


@contextmanager
def writing_segments(home: Home) -> Iterator[SegmentWriter]:
    """Under a lock of its own, so that edits never wait for the archive."""
    (home.path / FOLDER).mkdir(parents=True, exist_ok=True)
    with FileLock(home.path / FOLDER / ".lock"), home.locked("catalogue") as mirror:
        yield SegmentWriter(home, mirror.commit if mirror else None)


def add_edits(home: Home, batches: Sequence[Edits] = ()) -> None:
    """Store these edits and the journal's, if there are any."""
    if batches or journal_files(home):
        with writing_segments(home) as writer:
            writer.add(batches)


def remove_superseded(home: Home) -> None:
    segments, cutoff = _all_segments(home), time.time() - SUPERSEDED_SECONDS
    with suppress(FileNotFoundError):  # another replica is at it
        settled = [segment for segment in segments if segment.path.stat().st_mtime < cutoff]
        for segment in settled:
            if any(other.supersedes(segment) for other in settled):
                segment.path.unlink()


def migrate_edits(home: Home) -> None:
    """Turn format 1's JSON file into a segment. On object storage it is a part of the archive."""
    if (path := home.path / FORMAT_1_FILE).exists():
        with home.locked("archive"):
            add_edits(home, [_open(path)])
            path.unlink(missing_ok=True)


def _removed_before(merged: MergedEdits, cutoff: float) -> dict[str, float]:
    """The items that were deleted and last edited before `cutoff`, with the time of their deletion."""
    rows = np.arange(len(merged))
    for field in merged.fields:
        rows = rows[merged.times(field, rows) < cutoff]
    rows = rows[np.array([listed is False for listed in merged.values(LISTED, rows)], bool)]
    return dict(zip(merged.values(ID, rows), merged.times(LISTED, rows).tolist(), strict=True))


def expire_removed_items(home: Home, cutoff: float) -> None:
    """Drop the fields of items that were deleted before `cutoff`, and their tombstones if no version has the item.

    This rewrites every segment and has the workers load their models again, so it goes by whole days.
    """
    cutoff -= cutoff % DAY_SECONDS
    done = home.path / FOLDER / f".expired-{cutoff:.0f}"
    if done.exists() or not current_segments(home):
        return
    if removed := _removed_before(MergedEdits(read_edits(home)), cutoff):
        item_ids, deleted_at = list(removed), np.array(list(removed.values()))
        listed_at = np.zeros(len(removed))  # by any version; 0 where none has the item
        for version in home.versions():
            try:
                items = MergedEdits([home.open(version).packed_items])
            except PasbrError:  # it may yet be restored, and need any of the tombstones
                return
            listed_at = np.maximum(listed_at, items.times(LISTED, items.index.find(item_ids)))
        # A later items file has brought the others back.
        gone = {item_ids[index]: listed_at[index] > 0 for index in np.flatnonzero(listed_at <= deleted_at)}
        with writing_segments(home) as writer:
            _drop(writer, MergedEdits(read_edits(home)), gone, cutoff)
    for earlier in done.parent.glob(".expired-*"):
        earlier.unlink(missing_ok=True)
    done.touch()


def _drop(
    writer: SegmentWriter, merged: MergedEdits, needs_tombstone: dict[str, bool], cutoff: float
) -> None:
    removed = {
        item: when for item, when in _removed_before(merged, cutoff).items() if item in needs_tombstone
    }
    rows = merged.index.find(list(removed))
    tombstones = {item: {LISTED: (False, when)} for item, when in removed.items() if needs_tombstone[item]}
    cells = sum(np.count_nonzero(merged.times(field, rows)) for field in merged.fields)
    if cells > len(tombstones):
        others = merged.packed(np.setdiff1d(np.arange(len(merged)), rows))
        writer.replace_all(MergedEdits([others, Edits.of(tombstones)]).packed())
