import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from pasbr.common.errors import PasbrError
from pasbr.model.bundle import ENCODER_FILE, ID_EMBEDDINGS_FILE, WEIGHTS_FILE, Bundle
from pasbr.training import publishing
from pasbr.training.gate.soundness import faults
from pasbr.training.kept_log import read_kept_log
from support.versions import copy_version


def shuffled(rows):
    items = np.random.default_rng(0).permutation([item for _, item in rows])
    return [(session, item) for (session, _), item in zip(rows, items, strict=True)]


def renamed(rows):
    names = sorted({item for _, item in rows})
    others = dict(zip(names, np.random.default_rng(0).permutation(names), strict=True))
    return [(session, others[item]) for session, item in rows]


@pytest.mark.parametrize(
    ("make_rows", "changes", "cause"),
    [
        (lambda shop: shuffled(shop.rows()), {}, "does not clearly beat popularity"),
        (lambda shop: shuffled(shop.rows(seed=1)), {}, "does not clearly beat popularity"),
        (lambda shop: renamed(shop.rows()), {}, "the live model's newest sessions"),
        (lambda shop: shop.rows(5, seed=1), {}, "well short"),
        (
            lambda shop: shop.rows(seed=1),
            {"learning_rate": 1e-5, "epochs": 1, "neighbour_weight": 0},
            "more than noise",
        ),
    ],
    ids=["shuffled", "shuffled with other sessions", "ids mixed up", "tiny", "undertrained"],
)
def test_a_worse_model_is_kept_but_not_promoted(small_shop, make_rows, changes, cause):
    good = small_shop.home.live_version()
    with pytest.raises(PasbrError, match=cause):
        small_shop.train(make_rows(small_shop), **changes)
    assert small_shop.home.live_version() == good
    assert [manifest.gate.passed for manifest in small_shop.home.manifests()] == [True, False]


@pytest.mark.parametrize(("log_seed", "seed", "is_compared"), [(0, 0, False), (0, 1, False), (1, 0, True)])
def test_an_equally_good_model_is_promoted(small_shop, log_seed, seed, is_compared):
    manifest = small_shop.train(small_shop.rows(seed=log_seed), seed=seed)
    assert small_shop.home.live_version() == manifest.version
    assert ("live" in manifest.gate.figures) == is_compared


def test_models_are_compared_on_what_shoppers_get_by_default(small_shop):
    """Every page is loaded twice, so 4 of a session's 7 targets are the last click, which `auto` leaves out."""
    new = small_shop.train([row for row in small_shop.rows(seed=1) for _ in range(2)])
    assert new.metrics["validation"]["hr@20"] > 95
    for name in ("candidate", "live"):
        assert new.gate.figures[name]["hr@20"] == pytest.approx(100 * 3 / 7, abs=1)


def test_the_gate_knows_what_is_in_the_cart(small_shop):
    """Each session ends on its first item, which `auto` leaves out once it is in the cart."""
    rows = small_shop.rows(300, seed=1)
    small_shop.click(rows[::4], type="cart")
    small_shop.click([*(row for number, row in enumerate(rows) if number % 4), *rows[::4]])
    (new,) = small_shop.retrain()
    assert new.metrics["validation"]["hr@20"] > 95
    for name in ("candidate", "live"):
        assert new.gate.figures[name]["hr@20"] == pytest.approx(75, abs=1)


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.slow
def test_records_that_ignore_groups_do_not_bar_an_equal_model(small_shop, has_log):
    """Format 1 measured lists with several items of a group, which hold far more targets."""
    home, items = small_shop.home, [("item_id", "group"), *((f"i{n}", n // 3) for n in range(120))]
    ungrouped = home.open().manifest.lineage.records
    grouped = small_shop.train(small_shop.rows(), promote=True, items=items)
    assert grouped.lineage.records["hr@20"].mean < 0.6 * ungrouped["hr@20"].mean
    changes = {"records": ungrouped, "records_ignore_groups": True} | ({} if has_log else {"log": "gone"})
    home.promote(copy_version(home, lineage=grouped.lineage.model_copy(update=changes)))
    assert small_shop.train(small_shop.rows(), items=items).gate.passed
    with pytest.raises(PasbrError, match=r"popularity|well short"):
        small_shop.train(shuffled(small_shop.rows()), items=items)


def test_a_pin_holds_until_it_is_overridden(small_shop):
    home, good = small_shop.home, small_shop.home.live_version()
    home.pin(True)
    assert small_shop.train(small_shop.rows()).gate.passed and home.live_version() == good
    forced = small_shop.train(small_shop.rows(5), promote=True)
    assert not forced.gate.passed and home.live_version() == forced.version


def test_a_small_shops_sound_model_replaces_a_demo(small_shop, monkeypatch):
    home = small_shop.home
    home.promote(copy_version(home, demo=True))
    with monkeypatch.context() as patch, pytest.raises(PasbrError, match="A fault"):
        patch.setattr(publishing, "faults", lambda *_: ["A fault."])
        small_shop.train(small_shop.rows(40))
    assert small_shop.train(small_shop.rows(40)).version == home.live_version()


THREE_CLICKS = [("s", "a"), ("s", "b"), ("s", "c")]


@pytest.mark.parametrize("is_tiny", [True, False], ids=["three clicks", "shuffled"])
def test_a_model_that_has_learned_nothing_does_not_replace_a_demo(small_shop, is_tiny):
    home, demo = small_shop.home, copy_version(small_shop.home, demo=True)
    home.promote(demo)
    with pytest.raises(PasbrError, match="learned nothing"):
        small_shop.train(THREE_CLICKS if is_tiny else shuffled(small_shop.rows()))
    assert home.live_version() == demo
    assert small_shop.train(THREE_CLICKS, promote=True).version == home.live_version()


def test_a_first_model_goes_live_and_is_told_that_it_has_learned_nothing(small_shop):
    shutil.rmtree(small_shop.home.path)
    for rows in THREE_CLICKS, small_shop.rows(5):
        assert small_shop.train(rows).version == small_shop.home.live_version()
    assert small_shop.output.getvalue().count("It has learned nothing") == 2


def test_a_log_that_ends_in_a_burst_must_serve_older_traffic_no_worse(small_shop):
    burst = [(f"burst-{n}", item) for n in range(400) for item in (f"i{n % 3}", *["i60"] * 2)]
    with pytest.raises(PasbrError, match="older sessions"):
        small_shop.train([*small_shop.rows(), *burst], recency=20, epochs=1, trend=10)


def test_bad_weights_and_a_wrong_export_are_found(trained_small_shop, tmp_path):
    live = trained_small_shop.home.open()
    sessions = read_kept_log(trained_small_shop.home, live.manifest.lineage.log, live.items).sessions
    bundle = Bundle(shutil.copytree(live.path, tmp_path / "copy"), live.manifest)
    assert faults(bundle, sessions) == []
    weights = load_file(live.path / WEIGHTS_FILE)
    changed = {key: value * 1.1 if key.startswith("encoder.") else value for key, value in weights.items()}
    save_file({key: np.asarray(value) for key, value in changed.items()}, bundle.path / WEIGHTS_FILE)
    assert faults(bundle, sessions) == [f"Its export {ENCODER_FILE} disagrees with its weights."]
    embeddings = live.id_embeddings.copy()
    embeddings[7, 0] = np.nan
    np.save(bundle.path / ID_EMBEDDINGS_FILE, embeddings)
    assert faults(Bundle(bundle.path, live.manifest), sessions) == ["Some of its weights are not finite."]
