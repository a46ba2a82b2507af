"""The ways in which the report divides the samples."""

import numpy as np
from numpy.typing import NDArray

from ..evaluation.ranking import Samples

Masks = dict[str, NDArray[np.bool_]]

# Each range's label and its least value.
LENGTHS = {"1": 1, "2": 2, "3–4": 3, "5–9": 5, "10+": 10}
TARGET_CLICKS = {"0": 0, "1–4": 1, "5–19": 5, "20–99": 20, "100+": 100}


def _in_ranges(values: np.ndarray, ranges: dict[str, int]) -> Masks:
    numbers = np.digitize(values, list(ranges.values()))
    return {label: numbers == number for number, label in enumerate(ranges, 1)}


def group_masks(samples: Samples, clicks: np.ndarray) -> dict[str, Masks]:
    """`clicks` counts each item in the sessions that the model was trained on."""
    return {
        "length": _in_ranges(samples.lengths, LENGTHS),
        "repeat": {"New": ~samples.is_repeat, "Repeat": samples.is_repeat},
        "target_clicks": _in_ranges(clicks[samples.targets], TARGET_CLICKS),
    }
