"""`pasbr retrain`: a training run that starts from the live model's weights and settings."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ...data.log import Log, Sessions
from ...home.registry import Home
from ...model.bundle import Bundle, Lineage, Manifest
from ...model.network.trained import TrainedModel, TrainingItems
from ..fit.finishing import needs_centring, uncentred
from ..fit.warm_start import WarmFitting, grown
from ..gate.champion import Champion
from ..gate.rules import records_of
from ..kept_log import read_kept_log
from ..settings import PRESETS, SIGNAL_KEYS, FitConfig, HeadConfig, Settings, for_density, settings_for
from .planning import COMMAND, Plan

# What every model had whose manifest does not name the chosen keys, unless the user set it.
FORMAT_1_DEFAULTS = {"price_emphasis": 1.5, "learned_head": False}
# Erasing visitors from a log's copy moves what the rules give for it a little.
RULE_TOLERANCE = 0.02


def _began_with_prices(home: Home, live: Bundle) -> bool:
    """Whether the `pasbr train` that the live version descends from had any."""
    assert live.manifest.lineage is not None
    for manifest in home.manifests():
        lineage = manifest.lineage
        if lineage and lineage.parent is None and lineage.logged == live.manifest.lineage.logged:
            return home.open(manifest.version).vocabulary.scale.has_prices
    items = live.packed_items
    return "price" in items.times and bool((items.times["price"] == items.file_time).any())


def _inferred(recorded: Settings, preset: str, logged: Sessions, had_prices: bool) -> Settings:
    """A key counts as chosen where its value is not what the rules give for the log."""
    ruled = settings_for(preset, logged.sample_count, had_prices, {})
    if recorded.model.architecture == "default" and logged.sample_count:
        ruled = for_density(ruled, logged.sample_count / np.count_nonzero(np.bincount(logged.items)))
    expected, chosen = ruled.values | FORMAT_1_DEFAULTS, set()
    for key, value in recorded.values.items():
        if isinstance(value, float):
            # A fit gives any two decimals. A multiple of 0.05 may well be a person's, and so it stays.
            is_fitted = key in SIGNAL_KEYS.values() and value == round(value, 2)
            is_ruled = math.isclose(value, expected[key], rel_tol=RULE_TOLERANCE)
            if not is_ruled and not (is_fitted and round(100 * value) % 5):
                chosen.add(key)
        elif value != expected[key]:
            chosen.add(key)
    return replace(recorded, chosen=frozenset(chosen)).adapted({"price_emphasis": ruled.model.price_emphasis})


def _inherited(home: Home, live: Bundle, model: TrainedModel) -> tuple[TrainedModel, Settings]:
    """`model`, which is the live one, as it was before centring; and its settings."""
    manifest = live.manifest
    fit = FitConfig(
        **{key: value for key, value in manifest.training.items() if key in FitConfig.model_fields}
    )
    weights = {
        key: manifest.head[signal.name] for signal, key in SIGNAL_KEYS.items() if signal.name in manifest.head
    }
    settings = Settings(manifest.model, fit, HeadConfig(**weights), frozenset(manifest.chosen or ()))
    is_centred = manifest.centred
    if manifest.chosen is None:  # as in format 1
        assert manifest.lineage is not None
        logged = read_kept_log(home, manifest.lineage.log, live.items).sessions
        settings = _inferred(settings, manifest.training["preset"], logged, _began_with_prices(home, live))
        is_centred = needs_centring(model, logged)
    settings = settings.adapted({"learned_head": PRESETS[manifest.training["preset"]].model.learned_head})
    return uncentred(model) if is_centred else model, settings


class FromLive:
    command = COMMAND

    def __init__(self, home: Home, plan: Plan) -> None:
        self._plan, self._model, parent = plan, TrainedModel.load(plan.live), plan.live.manifest
        self.live: Manifest | None = parent
        self.log, self.preset, self.demo = plan.window.log, parent.training["preset"], parent.demo
        self._start, self.settings = _inherited(home, plan.live, self._model)
        # Counted among the sessions that are learned from.
        self._first_new, self._first_unseen = (
            int(np.count_nonzero(self.log.sessions.lengths[:first] > 1))
            for first in (plan.window.first_new, plan.window.first_unseen)
        )
        # A warm start only adjusts a model. Once a log has doubled, a new one gains more than it costs.
        earlier = plan.lineage.restarted_with
        self._has_doubled = earlier is not None and self.log.sessions.sample_count > 2 * earlier
        self._starts_afresh = self._has_doubled or not self._model.is_trained.any()

    def fitting(
        self, sessions: Sessions, items: TrainingItems, settings: Settings, device: torch.device
    ) -> WarmFitting:
        torch.manual_seed(settings.fit.seed)  # for the weights of new categories
        # A model of orders has no trained network, but its heads carry on.
        if settings.model.orders_only and self._model.config.orders_only:
            self._starts_afresh = self._has_doubled
        start = grown(self._start, items, settings.model)
        return WarmFitting(
            sessions,
            items,
            settings,
            device,
            start=start,
            first_new=self._first_new,
            first_unseen=self._first_unseen,
            starts_afresh=self._starts_afresh,
        )

    def identity(self) -> Any:
        """The summary's count of events changes when a visitor is forgotten or a click expires."""
        return self._plan.lineage.model_dump(), self.log.summary

    def champion(self, learned: Log, items: TrainingItems, held_out: int) -> Champion:
        sessions, plan = learned.sessions, self._plan
        known, new = sessions.between(0, self._first_new), sessions.between(self._first_new, len(sessions))
        return Champion(
            plan.live.manifest.version,
            self._model,
            plan.lineage.records,
            Log(known, learned.items),
            np.arange(len(sessions) - held_out, len(sessions)) >= self._first_unseen,
            known,
            new,
            plan.lineage.records_ignore_groups,
            hands_on_head=bool(self._model.head) and not self._starts_afresh,
        )

    def lineage(self, metrics: dict[str, Any]) -> Lineage:
        lineage = self._plan.lineage
        if not self._starts_afresh:
            return lineage
        records = records_of(metrics) or lineage.records
        changes = {"restarted_with": self.log.sessions.sample_count, "records": records}
        return lineage.model_copy(update=changes)
