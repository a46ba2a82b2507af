"""What a retraining takes over from the live version: its settings, and which of them the user chose."""

import math
from dataclasses import replace

import numpy as np

from ...data.log import Sessions
from ...home.registry import Home
from ...model.bundle import Bundle
from ...model.network.trained import TrainedModel
from ..fit.centring import is_dense, uncentred
from ..fit.head import WEIGHTS
from ..kept_log import read_kept_log
from ..settings import FitConfig, Settings, for_density, settings_for

# What every model had whose manifest does not name the chosen keys, unless the user set it.
FIXED_PRICE_EMPHASIS = 1.5
# Erasing visitors from a log's copy moves what the rules give for it a little.
RULE_TOLERANCE = 0.02


def _began_with_prices(home: Home, live: Bundle) -> bool:
    """Whether the `pasbr train` that the live version descends from had any."""
    assert live.manifest.lineage is not None
    for manifest in home.manifests():
        lineage = manifest.lineage
        if lineage and lineage.parent is None and lineage.logged == live.manifest.lineage.logged:
            return home.open(manifest.version).catalogue.scale.has_prices
    return "price" in live.catalogue.items.file_fields


def _inferred(recorded: Settings, preset: str, logged: Sessions, had_prices: bool) -> Settings:
    """A key counts as chosen where its value is not what the rules give for the log."""
    ruled = settings_for(preset, logged.sample_count, had_prices, {})
    if recorded.model.architecture == "default" and logged.sample_count:
        ruled = for_density(ruled, logged.sample_count / np.count_nonzero(np.bincount(logged.items)))
    expected, chosen = ruled.values | {"price_emphasis": FIXED_PRICE_EMPHASIS}, set()
    for key, value in recorded.values.items():
        if isinstance(value, float):
            # A fit gives any two decimals. A multiple of 0.05 may well be a person's, and so it stays.
            is_fitted = key in WEIGHTS and key != "price_emphasis" and value == round(value, 2)
            is_ruled = math.isclose(value, expected[key], rel_tol=RULE_TOLERANCE)
            if not is_ruled and not (is_fitted and round(100 * value) % 5):
                chosen.add(key)
        elif value != expected[key]:
            chosen.add(key)
    return replace(recorded, chosen=frozenset(chosen)).adapted({"price_emphasis": ruled.model.price_emphasis})


def inherited(home: Home, live: Bundle, model: TrainedModel) -> tuple[TrainedModel, Settings]:
    """`model`, which is the live one, as it was before centring; and its settings."""
    manifest = live.manifest
    fit = FitConfig(
        **{key: value for key, value in manifest.training.items() if key in FitConfig.model_fields}
    )
    settings, is_centred = Settings(manifest.model, fit, frozenset(manifest.chosen or ())), manifest.centred
    if manifest.chosen is None:
        assert manifest.lineage is not None
        logged = read_kept_log(home, manifest.lineage.log, live.catalogue.items).sessions
        settings = _inferred(settings, manifest.training["preset"], logged, _began_with_prices(home, live))
        is_centred = is_dense(model, logged)
    return uncentred(model) if is_centred else model, settings
