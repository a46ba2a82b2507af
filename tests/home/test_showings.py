from collections import Counter

from pasbr.home.registry import Home
from pasbr.home.showings import Showings


def test_workers_add_up_their_showings_beside_a_damaged_file(tmp_path):
    one, two = Showings(Home(tmp_path)), Showings(Home(tmp_path))
    assert one.exchange(Counter(a=2)) == {"a": 2}
    (tmp_path / "results" / "1-gone-trials.json").write_text("{")
    assert two.exchange(Counter(a=1, b=1)) == one.exchange(Counter()) == {"a": 3, "b": 1}
    assert one.exchange(Counter()) is None
    assert Showings(Home(tmp_path)).exchange(Counter()) == {"a": 3, "b": 1}
