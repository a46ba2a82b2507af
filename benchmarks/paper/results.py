"""Finished runs, a file each, so that a command picks up where it stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pasbr.common.errors import PasbrError

FORMAT_VERSION = 1


class Result(NamedTuple):
    ranks: np.ndarray  # of each test sample's target
    epochs: int = 0
    epoch_seconds: float = 0.0  # CPU time


def remembered(path: Path, compute: Callable[[], Result]) -> Result:
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted run leaves no result.
        unfinished = path.with_name(f"unfinished-{path.name}")
        np.savez_compressed(unfinished, format_version=FORMAT_VERSION, **result._asdict())
        unfinished.replace(path)
    with np.load(path) as stored:
        if stored["format_version"] != FORMAT_VERSION:
            raise PasbrError(f"{path} was written by another release. Delete it to run it again.")
        return Result(stored["ranks"], int(stored["epochs"]), float(stored["epoch_seconds"]))
