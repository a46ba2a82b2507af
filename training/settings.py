"""How a model is trained: the two presets, the rules that fit them to a log, and the user's `--set`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ..common.errors import PasbrError
from ..data.log import Sessions
from ..data.orders import PURCHASE, orders_of
from ..model.config import ModelConfig
from ..model.ranking.order_tables import MIN_ORDERS
from ..model.ranking.strategies import LINEAR_SIGNALS


class FitConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: int = Field(default=6, ge=1, le=1000)
    batch_size: int = Field(default=1024, ge=1, le=65536)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.1, ge=0, le=10)
    item_weight_decay: float = Field(default=0.3, ge=0, le=10)  # for the ID embeddings
    negatives: int = Field(default=2048, ge=0)  # 0 is the full softmax
    recency: float = Field(default=2.0, ge=0)  # how strongly newer samples come last in an epoch
    smoothed_start: float = Field(default=1.0, ge=0)  # the length of the co-visit part of a starting vector
    shrinkage: float = Field(default=2.0, ge=0)  # an item's ID embedding counts half at this many sessions
    neighbour_pull: float = Field(
        default=0.0, ge=0, le=10
    )  # of co-visited items on a rare one, after training


# Each linear signal's key for `--set`.
SIGNAL_KEYS = {signal: signal.weight.setting or signal.name for signal in LINEAR_SIGNALS}
_HEAD_FIELDS: dict[str, Any] = {
    key: (float, Field(default=signal.weight.default, ge=signal.weight.low, le=10))
    for signal, key in SIGNAL_KEYS.items()
}
HeadConfig = create_model("HeadConfig", __config__=FitConfig.model_config, **_HEAD_FIELDS)


@dataclass(frozen=True)
class Settings:
    model: ModelConfig
    fit: FitConfig
    head: BaseModel = field(default_factory=HeadConfig)
    chosen: frozenset[str] = field(default=frozenset(), compare=False)  # the keys that the user set

    @property
    def values(self) -> dict[str, Any]:
        return self.model.model_dump() | self.fit.model_dump() | self.head.model_dump()

    @property
    def weights(self) -> dict[str, float]:
        """The linear head's, by signal name."""
        return {signal.name: getattr(self.head, key) for signal, key in SIGNAL_KEYS.items()}

    def adapted(self, changes: Mapping[str, Any]) -> "Settings":
        """With the changes that a rule or validation asks for, but for keys that the user set."""
        free = {key: value for key, value in changes.items() if key not in self.chosen}
        return replace(self.changed(free), chosen=self.chosen)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        values = self.values
        if unknown := sorted(changes.keys() - values.keys()):
            raise PasbrError(f"There is no setting {unknown[0]!r}. These exist: {', '.join(sorted(values))}.")
        values |= changes
        try:
            model, fit, head = (
                kind.model_validate({key: values[key] for key in kind.model_fields})
                for kind in (ModelConfig, FitConfig, HeadConfig)
            )
            return Settings(cast(ModelConfig, model), cast(FitConfig, fit), head, self.chosen.union(changes))
        except ValidationError as error:
            problem = error.errors()[0]
            raise PasbrError(f"Setting {problem['loc'][0]}={problem['input']}: {problem['msg']}.") from error


PRESETS = {
    "default": Settings(ModelConfig(), FitConfig()),
    "paper": Settings(
        ModelConfig(
            architecture="paper",
            width=32,
            layers=2,
            dropout=0.2,
            item_dropout=0,
            price_fit=False,
            learned_head=False,
        ),
        FitConfig(
            epochs=6,
            batch_size=512,
            learning_rate=2e-3,
            weight_decay=0,
            item_weight_decay=0,
            negatives=0,
            recency=0,
            smoothed_start=0,
            shrinkage=0,
        ),
        HeadConfig(**dict.fromkeys(_HEAD_FIELDS, 0)),
    ),
}

# Items with few samples are soon known by heart; those with many need no such care, and want larger steps.
DENSITIES = (3, 15, 30, 300)  # samples for each item
BY_DENSITY = {
    "epochs": (2, 6, 6, 6),
    "item_dropout": (0.3, 0.3, 0.25, 0.05),
    "dropout": (0.2, 0.2, 0.15, 0.1),
    "neighbour_pull": (0.0, 1.0, 0.5, 0.0),
    "learning_rate": (3e-3, 3e-3, 3e-3, 7e-3),
}
# A log of orders needs one of these in views and carts, before a network has enough to learn from.
MIN_CLICKS, MIN_CLICK_SHARE = 50_000, 0.25


def settings_for(preset: str, samples: int, has_prices: bool, changes: Mapping[str, Any]) -> Settings:
    """The preset, fitted to the size of the log, under the user's changes."""
    return for_log(PRESETS[preset].changed(changes), preset, samples, has_prices)


def for_log(settings: Settings, preset: str, samples: int, has_prices: bool) -> Settings:
    fitted: dict[str, Any] = {"price_fit": has_prices and PRESETS[preset].model.price_fit}
    if preset == "default":
        # A small log still needs a few hundred steps.
        fitted["batch_size"] = min(1024, max(32, 2 ** (samples // 300).bit_length()))
    return settings.adapted(fitted)


def for_density(settings: Settings, samples_per_item: float) -> Settings:
    """The default's settings for a log with so many samples for each item that is clicked in it."""
    place = np.log(samples_per_item), np.log(DENSITIES)
    fitted = {key: round(float(np.interp(*place, values)), 4) for key, values in BY_DENSITY.items()}
    return settings.adapted(fitted | {"epochs": round(fitted["epochs"])})


def _is_mostly_orders(sessions: Sessions) -> bool:
    if sessions.types is None:
        return False
    clicks, orders = np.count_nonzero(sessions.types != PURCHASE), orders_of(sessions)
    has_orders = np.count_nonzero(orders.lengths > 1) >= MIN_ORDERS
    return bool(has_orders and clicks < min(MIN_CLICKS, MIN_CLICK_SHARE * len(sessions.items)))


def for_sessions(settings: Settings, sessions: Sessions) -> Settings:
    if settings.model.architecture != "default" or not sessions.sample_count:
        return settings
    settings = settings.adapted({"orders_only": settings.model.learned_head and _is_mostly_orders(sessions)})
    return for_density(settings, sessions.sample_count / np.count_nonzero(np.bincount(sessions.items)))
