"""The copies of training logs in the home, so that retraining does not depend on where a log was."""

import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from ..common.errors import PasbrError
from ..common.files import replacing, require_format
from .registry import Home

FORMAT_VERSION = 2  # 2 added `event.other_user_keys` and `event.customer_keys`


class DamagedCopyError(PasbrError):
    """A log's copy cannot be read."""


class TrainingLogs:
    """A copy is named arrays: `offsets`, `event.*` with a value per event, `session.*` with one per session.

    Session and user ids are hashed by `visitor_keys`.
    `event.items` are rows of the catalogue that was trained with. Retraining only ever appends to that.
    """

    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.path / "logs"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder / ".lock", is_singleton=True), self._home.locked("logs"):
            yield

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.npz"

    def names(self) -> list[str]:
        with self._home.locked("logs"):
            return sorted(path.stem for path in self._folder.glob("*.npz"))

    def write(self, name: str, arrays: Mapping[str, Any]) -> None:
        with self._lock(), replacing(self._path(name)) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)

    def read(self, name: str, *, if_it_has: str | None = None) -> dict[str, np.ndarray]:
        """Nothing for a copy that lacks the array `if_it_has`."""
        try:
            with self._home.locked("logs"), np.load(self._path(name)) as file:
                if if_it_has and if_it_has not in file:
                    return {}
                arrays = dict(file)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise DamagedCopyError(
                f"The copy of a training log, {self._path(name)}, is missing or damaged. "
                "Restore it, or delete it and run `pasbr train` again."
            ) from error
        require_format(self._path(name), int(arrays.pop("format_version")), FORMAT_VERSION)
        return arrays

    def keep_only(self, names: Collection[str]) -> None:
        with self._lock():
            for name in set(self.names()) - set(names):
                self._path(name).unlink()

    def _readable(self, damaged: set[str]) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        for name in self.names():
            try:
                yield name, self.read(name)
            except DamagedCopyError:
                damaged.add(str(self._path(name)))

    def sessions_of(self, user_keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """The keys of the sessions in which one of these users appears."""
        found = [np.zeros(0, np.uint64)]
        for _, arrays in self._readable(set()):
            if "event.session_keys" in arrays:
                found.append(arrays["event.session_keys"][_has_user(arrays, user_keys)])
        return np.setdiff1d(np.concatenate(found), np.zeros(1, np.uint64))  # 0 is no session

    def erase(
        self, session_keys: NDArray[np.uint64], user_keys: NDArray[np.uint64], *, drop_damaged: bool
    ) -> tuple[int, list[str]]:
        """Remove these sessions, and every session in which one of the users appears.

        Returns the number of their events, and the copies that could not be read.
        """
        erased, damaged = 0, set()
        with self._lock():
            for draft in self._folder.glob(".*.draft"):
                draft.unlink()
            for name, arrays in self._readable(damaged):
                lengths = np.diff(arrays["offsets"])
                session_of = np.repeat(np.arange(len(lengths)), lengths)
                is_match = _has_user(arrays, user_keys)
                if "event.session_keys" in arrays:
                    is_match |= np.isin(arrays["event.session_keys"], session_keys)
                if is_match.any():
                    stays = np.ones(len(lengths), bool)
                    stays[session_of[is_match]] = False
                    masks: dict[str, Any] = {"event": stays[session_of], "session": stays}
                    for key in arrays:
                        if (kind := key.partition(".")[0]) in masks:
                            arrays[key] = arrays[key][masks[kind]]
                    self.write(name, arrays | {"offsets": np.r_[0, lengths[stays].cumsum()]})
                    erased += int(lengths[~stays].sum())
            while drop_damaged and damaged:
                Path(damaged.pop()).unlink()
        return erased, sorted(damaged)


def _has_user(arrays: Mapping[str, np.ndarray], user_keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """For each event, whether any of the log's user columns names one of these users."""
    found = np.zeros(len(arrays["event.items"]), bool)
    if "event.user_keys" in arrays:
        found |= np.isin(arrays["event.user_keys"], user_keys)
    if "event.other_user_keys" in arrays:
        found |= np.isin(arrays["event.other_user_keys"], user_keys).any(axis=1)
    return found
