"""A `Log` to and from its copy in the home."""

import hashlib
from typing import Any

import numpy as np
import orjson

from ..data.items import ItemTable
from ..data.log import EVENT_FIELDS, Dimension, Log, Sessions
from ..home.registry import Home
from ..home.training_logs import TrainingLogs


def _as_array(document: Any) -> np.ndarray:
    return np.frombuffer(orjson.dumps(document), np.uint8)


def keep_log(home: Home, log: Log) -> str:
    """Copy the log into the home, and give the copy's name, which follows from its content."""
    arrays = {"offsets": log.sessions.offsets, "event.items": log.sessions.items}
    arrays |= {f"event.{name}": getattr(log, name) for name in (*EVENT_FIELDS, "other_user_keys")}
    arrays |= {f"session.dimension{n}": each.codes for n, each in enumerate(log.dimensions.values())}
    arrays["session.users"] = log.users
    arrays["dimensions"] = _as_array({name: each.values for name, each in log.dimensions.items()})
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}
    digest = hashlib.sha256(orjson.dumps([log.items.ids, list(arrays)]))
    for array in arrays.values():
        digest.update(array.data)
    name = digest.hexdigest()[:16]
    TrainingLogs(home).write(name, arrays)
    return name


def read_kept_log(home: Home, name: str, items: ItemTable) -> Log:
    """`items` is the table of any version that has learned from it."""
    arrays = TrainingLogs(home).read(name)
    dimensions = orjson.loads(arrays["dimensions"].tobytes())
    columns: dict[str, Any] = {field: arrays.get(f"event.{field}") for field in EVENT_FIELDS}
    return Log(
        Sessions(arrays["event.items"], arrays["offsets"]),
        items,
        users=arrays.get("session.users"),
        dimensions={
            dimension: Dimension(values=values, codes=arrays[f"session.dimension{n}"])
            for n, (dimension, values) in enumerate(dimensions.items())
        },
        **columns,
    )
