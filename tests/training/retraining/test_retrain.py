import threading
import time

import numpy as np
import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.edits import Edits
from pasbr.home.edits import add_edits
from pasbr.service.maintenance.ownership import bring_home_up_to_date
from pasbr.service.settings import ServiceSettings
from pasbr.training import pipeline
from pasbr.training.fit import epochs
from pasbr.training.fit.epochs import Checkpoints
from pasbr.training.lock import training_lock
from pasbr.training.retraining import schedule
from pasbr.training.retraining.schedule import parse_interval, repeat
from pasbr.training.retraining.window import WINDOW_SECONDS
from support.processes import eventually
from support.versions import copy_version


def interrupt_at_save(patch, number):
    """Every step saves a checkpoint, and the run ends just after this one."""
    save, saves = Checkpoints.save, iter(range(number))

    def saving(*arguments):
        save(*arguments)
        if next(saves, None) is None:
            raise KeyboardInterrupt

    patch.setattr(epochs, "CHECKPOINT_SECONDS", 0)
    patch.setattr(Checkpoints, "save", saving)


def test_it_follows_a_change_of_taste_and_then_has_nothing_to_do(small_shop):
    home, first = small_shop.home, small_shop.home.live_version()
    small_shop.click([("one-click", "i1")])
    assert small_shop.retrain() == []
    # The very newest sessions, which the gate holds out, are the only ones to have this item.
    small_shop.click(small_shop.rows(400, seed=1, stride=7))
    bring_home_up_to_date(ServiceSettings(home=home.path))
    small_shop.click([(f"last-{number}", item) for number in range(5) for item in ("i1", "newest")])
    (new,) = small_shop.retrain()
    assert home.live_version() == new.version and new.lineage.parent == first
    assert new.gate.figures["candidate"]["hr@20"] > new.gate.figures["live"]["hr@20"] + 10
    bundle = home.open()
    assert bundle.id_embeddings[bundle.items.rows["newest"]].any()
    assert small_shop.retrain() == []
    home.roll_back()
    assert small_shop.retrain() == [] and home.live_version() == first


def test_an_item_that_was_deleted_long_ago_leaves_the_model(small_shop):
    home, long_ago = small_shop.home, time.time() - 2 * WINDOW_SECONDS
    add_edits(home, [Edits.of({item: {"listed": (True, long_ago)} for item in ("gone", "kept")})])
    small_shop.click([(f"fan-{number}", item) for number in range(60) for item in ("i1", "kept")])
    small_shop.retrain()
    before = home.open()
    add_edits(home, [Edits.of({"gone": {"listed": (False, long_ago + 1)}})])
    small_shop.click(small_shop.rows(20, seed=1))
    (new,) = small_shop.retrain()
    after = home.open()
    assert (before.items.ids[120:], after.items.ids[120:]) == (["gone", "kept"], ["kept"])
    assert after.manifest.version == new.version and new.data["new_items"] == 0
    assert (
        after.id_embeddings[120].any() and after.tables["neighbours"][after.items.rows["i1"], 0]["row"] == 120
    )


def test_scrambled_clicks_are_not_promoted(small_shop):
    good, random = small_shop.home.live_version(), np.random.default_rng(0)
    small_shop.click([(f"bot-{number // 4}", f"i{random.integers(120)}") for number in range(2400)])
    with pytest.raises(PasbrError, match="popularity"):
        small_shop.retrain()
    assert small_shop.home.live_version() == good and small_shop.retrain() == []


def test_a_version_that_went_live_meanwhile_is_not_replaced(small_shop, monkeypatch):
    home, write = small_shop.home, pipeline.write_version
    chosen = copy_version(home)
    monkeypatch.setattr(
        pipeline, "write_version", lambda *arguments: home.promote(chosen) or write(*arguments)
    )
    small_shop.click(small_shop.rows(20, seed=1))
    (new,) = small_shop.retrain()
    assert new.gate.passed and home.live_version() == chosen


def test_a_second_run_waits_for_the_first(small_shop):
    second = threading.Thread(target=small_shop.retrain)
    with training_lock(small_shop.home, small_shop.reporter):
        second.start()
        eventually(lambda: "Waiting" in small_shop.output.getvalue())
        assert "Nothing new" not in small_shop.output.getvalue()
    second.join()
    assert "Nothing new" in small_shop.output.getvalue()


def test_interrupted_training_ends_with_the_very_same_weights(small_shop, monkeypatch):
    whole = small_shop.home.open().manifest
    for number in 30, 60:  # inside an epoch of the validation run, and then of the final run
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            interrupt_at_save(patch, number)
            small_shop.train(small_shop.rows())
    resumed = small_shop.home.open(small_shop.train(small_shop.rows()).version).manifest
    assert "Final run: resuming" in small_shop.output.getvalue()
    assert small_shop.output.getvalue().count("Validation run, epoch 1 ") == 1
    assert resumed.metrics == whole.metrics
    for name in "network.safetensors", "id-embeddings.npy":
        assert resumed.files[name] == whole.files[name]
    assert not small_shop.home.checkpoints("train").exists()


def test_an_interrupted_retraining_resumes_and_then_takes_the_clicks_since(small_shop, monkeypatch):
    small_shop.click(small_shop.rows(20, seed=1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at_save(patch, 10)
        small_shop.retrain()
    small_shop.click(small_shop.rows(7, seed=2))
    assert [manifest.data["new_sessions"] for manifest in small_shop.retrain()] == [20, 7]
    assert small_shop.output.getvalue().count("resuming") == 1


def test_a_schedule_outlives_a_failed_round(small_shop, monkeypatch):
    outcomes, waits = iter([PasbrError("Redis is down."), OSError("Disk full."), KeyboardInterrupt]), []

    def fail():
        raise next(outcomes)

    monkeypatch.setattr(schedule.time, "sleep", waits.append)
    with pytest.raises(KeyboardInterrupt):
        repeat(fail, parse_interval("6h"), small_shop.reporter)
    assert len(waits) == 2 and "Redis is down." in small_shop.output.getvalue()
    assert [parse_interval(text) for text in ("90s", "1.5m", "6h", "1d")] == [90, 90, 21600, 86400]
    for text in "6", "0h", "-1h", "soon":
        with pytest.raises(PasbrError, match="--every"):
            parse_interval(text)
