"""A data set: a folder with `train.csv.gz`, `test.csv.gz` and `items.csv`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pasbr.data.log import Log, Sessions
from pasbr.data.readers import read_log
from pasbr.model.network.trained import TrainingItems


@dataclass(frozen=True)
class DataSet:
    folder: Path

    @cached_property
    def train(self) -> Log:
        return read_log([self.folder / "train.csv.gz"], items=self.folder / "items.csv")

    @cached_property
    def test(self) -> Log:
        return read_log([self.folder / "test.csv.gz"])

    @cached_property
    def items(self) -> TrainingItems:
        return TrainingItems(self.train.items)

    @cached_property
    def bare_items(self) -> TrainingItems:
        """Without prices and categories, so that a click on an item unseen in training is left out."""
        items = self.train.items
        fields = {name: values for name, values in items.fields.items() if name not in ("price", "category")}
        return TrainingItems(replace(items, fields=fields))

    @cached_property
    def test_sessions(self) -> Sessions:
        """The test sessions in the training items' rows. Other items share the row after the last."""
        items = self.train.items
        rows = np.array([items.rows.get(item, len(items)) for item in self.test.items.ids], np.int32)
        return Sessions(rows[self.test.sessions.items], self.test.sessions.offsets)
