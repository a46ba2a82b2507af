import json

import pytest

from pasbr.common.errors import PasbrError
from pasbr.home.registry import KEPT_VERSIONS, Home
from pasbr.model.bundle import ENCODER_FILE, MANIFEST_FILE
from support.processes import pasbr
from support.versions import copy_version


def test_rollbacks_walk_back_and_never_return_to_what_was_rolled_back(home):
    home = Home(home)
    first, (second, third, fourth) = home.live_version(), (copy_version(home) for _ in range(3))
    home.promote(second)
    home.promote(third)
    assert home.roll_back() == second
    home.promote(fourth)
    assert [home.roll_back(), home.roll_back()] == [second, first]
    with pytest.raises(PasbrError, match="no earlier"):
        home.roll_back()
    home.promote(third)
    home.promote(third)
    assert home.roll_back() == first == home.live_version()


def test_an_empty_version_is_not_taken_for_the_live_one(home):
    """A script's unset variable gives one."""
    home = Home(home)
    live = home.live_version()
    for change in (home.promote, lambda version: home.start_experiment(version, 0.1)):
        with pytest.raises(PasbrError, match="no model"):
            change("")
    assert (home.live_version(), home.releases().experiment) == (live, None)


def test_pruning_spares_the_live_version_its_predecessor_and_the_experiment(home):
    home = Home(home)
    versions = [home.live_version(), *(copy_version(home) for _ in range(KEPT_VERSIONS + 4))]
    home.promote(versions[1])
    home.promote(versions[2])
    home.start_experiment(versions[3], 0.5)
    assert home.prune() == [versions[0], versions[4]]
    assert home.versions() == versions[1:4] + versions[5:]
    assert home.roll_back() == versions[1]


def test_the_command_line_shows_roles_and_refuses_mistakes(home):
    first, second, broken = Home(home).live_version(), copy_version(Home(home)), copy_version(Home(home))
    (home / "models" / broken / MANIFEST_FILE).write_text("{")
    pasbr("models", "promote", second, home=home)
    pasbr("models", "pin", home=home)
    listing = {
        each["version"]: each for each in json.loads(pasbr("models", "list", "--json", home=home).stdout)
    }
    assert [version for version, each in listing.items() if each["live"]] == [second]
    assert listing[second]["pinned"] and listing[first]["predecessor"] and not listing[broken]["readable"]
    assert second in pasbr("models", "list", home=home).stdout
    assert "damaged" in pasbr("models", "promote", broken, home=home, check=False).stderr

    (home / "models" / first / ENCODER_FILE).write_text("")
    with pytest.raises(PasbrError, match="damaged"):
        Home(home).roll_back()
    for version, share, cause in (
        (second, 0.1, "live one"),
        ("popular", 10, "between"),
        ("..", 0.1, "no model"),
    ):
        with pytest.raises(PasbrError, match=cause):
            Home(home).start_experiment(version, share)
    assert Home(home).live_version() == second
