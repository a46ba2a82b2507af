"""From a log to stored contexts, and from clicks to what they continue with."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.common.errors import PasbrError
from pasbr.data.log import Dimension
from pasbr.model.contexts.lifts import Lifts
from pasbr.model.contexts.matching import Matcher
from pasbr.model.contexts.steps import elements_of
from pasbr.model.contexts.stored import DOCUMENT_FILE, Contexts
from pasbr.training.contexts import mine_into
from pasbr.training.contexts.limits import Limits
from pasbr.training.contexts.mining import mine
from support.sequences import LETTERS, log_of, written


def rows(clicks):
    return [LETTERS.index(letter) for letter in clicks]


def offered(contexts, clicks, *segments):
    """The items that were not clicked, best first."""
    matcher, lifts = Matcher(contexts), Lifts(contexts)
    evidence = matcher.evidence(matcher.match(rows(clicks)))
    for segment in lifts.known(segments):
        evidence = lifts.applied(segment, evidence)
    return "".join(LETTERS[row] for row in evidence.ranking()[0] if LETTERS[row] not in clicks)


def among_noise(mission, seed, copies=30):
    random = Random(seed)
    sessions = [" ".join(random.choices(LETTERS, k=random.randint(1, 5))) for _ in range(300)]
    sessions += [mission] * copies
    random.shuffle(sessions)
    return log_of(*sessions)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_mission_is_mined_and_continued_step_by_step(seed):
    contexts = mine(among_noise("q d m b", seed))
    assert "q d m b" in map(written, contexts.patterns.steps[:40])
    assert [offered(contexts, clicks)[0] for clicks in ("q", "qd", "qdm")] == ["d", "m", "b"]


@pytest.mark.parametrize(("clicks", "expected"), [("b", "ac"), ("c", "ab"), ("ca", "b"), ("cba", "z")])
def test_any_part_of_an_order_in_any_order_is_a_beginning(clicks, expected):
    contexts = mine(among_noise("(a b c) z", seed=0, copies=60))
    assert set(expected) <= set(offered(contexts, clicks)[: len(expected) + 1])
    matched = {written(contexts.patterns.steps[each]) for each in Matcher(contexts).match(rows(clicks))}
    assert ("(a b c)" in matched) == (clicks == "cba")


def test_what_came_before_the_last_click_decides_between_two_missions():
    contexts = mine(log_of(*["a m x", "b m y"] * 20))
    assert (offered(contexts, "am")[0], offered(contexts, "bm")[0]) == ("x", "y")


def contains(clicks, elements):
    """Whether each element's items are all clicked, in any order, after those of the element before."""
    for element in elements:
        if not set(element) <= set(clicks):
            return False
        clicks = clicks[max(map(clicks.index, element)) + 1 :]
    return True


an_order = st.sets(st.sampled_from("abcd"), min_size=1, max_size=3).map(
    lambda each: f"({' '.join(sorted(each))})"
)


@settings(max_examples=40)
@given(
    st.lists(st.lists(an_order, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=4),
    st.text("abcdz", max_size=8),
)
def test_a_session_matches_exactly_the_patterns_that_it_contains(sessions, clicks):
    contexts = mine(log_of(*sessions), Limits(support=1, pattern_items=4))
    patterns = map(elements_of, contexts.patterns.steps.tolist())
    expected = {number for number, elements in enumerate(patterns) if contains(rows(clicks), elements)}
    assert Matcher(contexts).match(rows(clicks)).keys() == expected


def test_the_end_of_a_mission_backs_off_to_its_community():
    contexts = mine(log_of(*["a b c", "x y z"] * 20))
    assert set() < set(offered(contexts, "c")) <= {"a", "b"}
    assert offered(contexts, "k") == ""


def test_a_community_backs_off_to_its_parent_and_no_further():
    contexts = mine(log_of(*["a b", "c d", "x y"] * 20))
    forest = contexts.communities._replace(
        parents=np.array([2, -1, -1]),
        offsets=np.array([0, 2, 4, 8]),
        items=np.array(rows("ab" + "xy" + "cdab")),
        shares=np.array([0.5, 0.5, 0.5, 0.5, 0.4, 0.3, 0.2, 0.1]),
    )
    patterns = contexts.patterns._replace(community=np.zeros_like(contexts.patterns.community))
    assert offered(replace(contexts, communities=forest, patterns=patterns), "b") == "acd"


def test_the_heaviest_are_kept_with_their_beginnings_and_the_cut_is_reported():
    contexts = mine(log_of(*["a9 b9 z", "c d z20"] * 5, times=[0] * 10), Limits(contexts=1))
    assert set(map(written, contexts.patterns.steps)) == {"c z", *"abcdz"}
    assert "Of 8 frequent patterns, the strongest 1 were kept" in " ".join(contexts.summary["caps"])


def test_an_item_on_the_rise_goes_before_one_that_was_as_common():
    assert offered(mine(log_of(*["a b"] * 70, *["a c"] * 30)), "a")[:2] == "cb"


def test_a_segment_changes_how_a_pattern_goes_on_and_a_thin_one_backs_off():
    sessions = {"France": ["a x", "b y"] * 30, "Spain": ["a y", "b x"] * 45, "Malta": ["a z"] * 3}
    pairs = [(code, session) for code, each in enumerate(sessions.values()) for session in each]
    Random(0).shuffle(pairs)
    codes, texts = zip(*pairs, strict=True)
    contexts = mine(
        log_of(*texts, dimensions={"Country": Dimension(list(sessions), np.array(codes, np.int32))})
    )
    assert [offered(contexts, clicks)[0] for clicks in "ab"] == ["y", "x"]
    assert [offered(contexts, clicks, "country:FRANCE")[0] for clicks in "ab"] == ["x", "y"]
    assert offered(contexts, "a", "Country:Malta") == offered(contexts, "a")
    assert contexts.segment_names == ["Country:Spain", "Country:France"]
    assert any(
        "Of the values of Country, 2 were kept and 1 left out" in each for each in contexts.summary["caps"]
    )


def test_months_come_from_the_times():
    december, january = 1_733_011_200, 1_735_689_600  # their first seconds
    contexts = mine(log_of(*["a x"] * 40, *["a y"] * 40, times=[december] * 40 + [january] * 40))
    assert [offered(contexts, "a", f"month:{month}")[0] for month in (12, 1, 6)] == ["x", "y", "y"]


def test_a_dimension_that_names_users_leaves_no_name_in_the_bundle(tmp_path):
    users = np.arange(60, dtype=np.int32) % 4
    dimensions = {"Customer": Dimension([f"secret-{user}" for user in range(4)], users)}
    assert mine_into(tmp_path, log_of(*["a b"] * 60, users=users, dimensions=dimensions))["patterns"]
    assert all(b"secret" not in path.read_bytes() for path in tmp_path.iterdir())


def test_one_sequence_alone_makes_no_pattern():
    assert mine(log_of("a b", "c d e c d e")).summary["patterns"] == 0


@pytest.mark.parametrize("sessions", [["a"], ["a b", "c d"], ["a"] * 3, ["a a"] * 4, ["a b", "c d"] * 5])
def test_tiny_logs_are_mined_stored_and_matched(sessions, tmp_path):
    summary = mine_into(tmp_path, log_of(*sessions))
    contexts = Contexts.load(tmp_path)
    assert contexts.summary == json.loads(json.dumps(summary))
    assert offered(contexts, "a") == ("b" if len(sessions) == 10 else "")


def test_the_same_log_gives_the_same_files(tmp_path):
    contents = []
    for _ in range(2):
        mine_into(tmp_path, among_noise("(a b) c", seed=1))
        contents.append({path.name: path.read_bytes() for path in tmp_path.iterdir()})
    assert contents[0] == contents[1]


def test_a_later_format_is_refused(tmp_path):
    mine_into(tmp_path, log_of("a b"))
    (tmp_path / DOCUMENT_FILE).write_text('{"format_version": 99}')
    with pytest.raises(PasbrError, match="contexts of format 99"):
        Contexts.load(tmp_path)
