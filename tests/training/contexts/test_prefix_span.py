"""The sequence database and the miner, against the worked example and against brute force."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.model.contexts.steps import elements_of
from pasbr.training.contexts import prefix_span, projection
from pasbr.training.contexts.limits import Limits
from pasbr.training.contexts.prefix_span import frequent_patterns
from pasbr.training.contexts.sequences import weighted_sequences
from support.sequences import LETTERS, log_of, written

SLIDES = log_of("(a2 c5)", "(a1 b4) (b4 c2) (b3 d2)", "(a3) (b1 d2)", times=[0, 10, 10])


def database_of(log, max_events=10_000, max_items=100, caps=None):
    return weighted_sequences(log, max_events, max_items, [] if caps is None else caps)


def as_text(database):
    elements = defaultdict(lambda: defaultdict(str))
    for sequence, element, item in zip(database.sequences, database.elements, database.items, strict=True):
        elements[sequence][element] += LETTERS[item]
    return [" ".join(each.values()) for each in elements.values()]


def mined(log, caps=None, **limits):
    database = database_of(log)
    found = frequent_patterns(database, Limits(**limits), [] if caps is None else caps)
    total = database.time_weights.sum()
    figures = zip(found.support / total, found.mass / total, strict=True)
    return dict(zip(map(written, found.steps), figures, strict=True))


@pytest.mark.parametrize(
    ("pattern", "frequency", "weight"),
    [
        ("a", 1, 0.2819),
        ("b", 6 / 7, 0.3661),
        ("c", 4 / 7, 0.1556),
        ("a b", 6 / 7, 0.3036),
        ("(b d)", 6 / 7, 0.28125),
        ("a (b d)", 6 / 7, 0.2679),
        ("(a c)", 1 / 7, 0.0714),
    ],
)
def test_the_worked_example(pattern, frequency, weight):
    assert mined(SLIDES, support=1)[pattern] == pytest.approx((frequency, weight), abs=5e-5)


def test_a_user_has_one_sequence_and_so_has_each_anonymous_session():
    log = log_of("a b", "c", "(e d d) f", "g", times=[0, 1, 2, 4], users=np.array([7, -1, 7, -1]))
    database = database_of(log)
    assert dict(zip(as_text(database), database.time_weights, strict=True)) == {
        "a b de f": 2.0,
        "c": 1.5,
        "g": 3.0,
    }


def test_without_times_the_order_of_rows_gives_the_time_weights():
    assert database_of(log_of("a", "b c", "d e")).time_weights.tolist() == [1, 2, 3]


def test_an_order_is_one_element_even_with_a_click_among_its_lines():
    log = log_of("a b c")
    log.baskets[:] = [5, -1, 5]
    assert as_text(database_of(log)) == ["ac b"]


def test_cutting_the_log_or_a_sequence_keeps_the_newest_events_and_is_reported():
    caps = []
    database = database_of(log_of("a b", "c d", "e f g h"), max_events=5, max_items=3, caps=caps)
    assert as_text(database) == ["d", "f g h"]
    assert caps == [
        "Only the newest 5 of the log's 8 events were searched for patterns.",
        "Long shopper histories (1 of 2) were cut to their newest 3 events.",
    ]


an_element = st.dictionaries(st.integers(0, 4), st.integers(1, 9), min_size=1, max_size=3)
a_database = st.lists(
    st.tuples(st.integers(0, 4), st.lists(an_element, min_size=1, max_size=4)), min_size=1, max_size=7
)


def brute_force(database, max_items):
    """Every subsequence's Σ t, Σ t · share / N and count of sequences."""
    first, last = min(time for time, _ in database), max(time for time, _ in database)
    sums = defaultdict(lambda: np.zeros(3))
    for time, sequence in database:
        t = 1 + 2 * (time - first) / (last - first) if last > first else 3
        entries = [(place, item) for place, element in enumerate(sequence) for item in sorted(element)]
        patterns = {
            tuple(tuple(item for at, item in chosen if at == place) for place in sorted(dict(chosen)))
            for size in range(1, max_items + 1)
            for chosen in combinations(entries, size)
        }
        for pattern in patterns:
            items = [item for element in pattern for item in element]
            held = sum(element.get(item, 0) for element in sequence for item in set(items))
            share = held / sum(sum(element.values()) for element in sequence)
            sums[pattern] += (t, t * share / len(items), 1)
    return sums


def mine_database(database, limits, caps):
    sessions = (
        " ".join(
            "(" + " ".join(f"{LETTERS[item]}{n}" for item, n in element.items()) + ")" for element in each
        )
        for _, each in database
    )
    found = frequent_patterns(database_of(log_of(*sessions, times=[t for t, _ in database])), limits, caps)
    figures = np.c_[found.support, found.mass, found.sequences]
    patterns = dict(zip(map(elements_of, found.steps.tolist()), figures, strict=True))
    assert len(patterns) == len(found)
    return patterns


@settings(max_examples=150)
@given(a_database, st.sampled_from([0.9, 3.0, 4.0, 6.1]), st.integers(2, 5), st.sampled_from([1, 7, 2**15]))
def test_the_miner_equals_brute_force(database, support, max_items, at_once):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prefix_span, "OCCURRENCES_AT_ONCE", at_once)
        patch.setattr(projection, "ENTRIES_AT_ONCE", at_once)
        found = mine_database(database, Limits(support=support, pattern_items=max_items), [])
    expected = {
        key: sums for key, sums in brute_force(database, max_items).items() if sums[0] > support - 1e-9
    }
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-5)


@settings(max_examples=60)
@given(a_database, st.integers(1, 40))
def test_with_a_cap_on_their_number_it_finds_the_most_frequent(database, most):
    caps = []
    found = mine_database(database, Limits(support=1, pattern_items=4, frequent_patterns=most), caps)
    everything = brute_force(database, 4)
    best = sorted((sums[0] for sums in everything.values()), reverse=True)[:most]
    assert sorted((sums[0] for sums in found.values()), reverse=True) == pytest.approx(best)
    assert all(sums == pytest.approx(everything[key], rel=1e-5) for key, sums in found.items())
    assert any(f"only the {most} most frequent" in sentence for sentence in caps) == (len(everything) > most)


def test_when_time_runs_out_the_most_frequent_have_grown_and_it_is_reported(monkeypatch):
    monkeypatch.setattr(prefix_span, "OCCURRENCES_AT_ONCE", 1)
    caps = []
    found = mined(log_of(*["a b"] * 6, *["c d"] * 2, times=[0] * 8), caps, scanned=5)
    assert found.keys() == {"a", "b", "c", "d", "a b"}
    assert caps == ["To save time, some of the rarer patterns of 2 items or more were not looked for."]


def test_occurrences_are_capped_too():
    caps = []
    assert mined(log_of(*["a b"] * 6, *["c d"] * 2, times=[0] * 8), caps, occurrences=18).keys() == {
        "a",
        "b",
        "a b",
    }
    assert "only the 3 most frequent patterns" in caps[0]
