"""Segments and the journal."""

import json
import math
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.data.edits import Edits
from pasbr.home import edits
from pasbr.home.edits import add_edits, add_to_journal, current_segments, expire_removed_items, journal_files
from pasbr.home.registry import Home
from support.edits import batches, newest, stored_edits


def sizes(home):
    return {path: path.stat().st_size for path in home.path.glob("catalogue/*.edits")}


@settings(max_examples=25)
@given(batches, st.randoms())
def test_the_home_has_the_newest_writes_after_every_step_whatever_the_clock(some, rng):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        home = Home(Path(folder))
        patch.setattr(time, "time_ns", lambda: rng.randrange(1, 100))
        patch.setattr(edits, "SUPERSEDED_SECONDS", -1)
        for number, writes in enumerate(some):
            if rng.random() < 0.3:
                add_to_journal(home, Edits.of(writes))
            else:
                add_edits(home, [Edits.of(writes)])
                assert not journal_files(home)
            if rng.random() < 0.5:
                edits.remove_superseded(home)
                assert len(sizes(home)) == len(current_segments(home))
            assert stored_edits(home) == newest(some[: number + 1])


def test_a_changed_price_writes_little_and_segments_stay_few(tmp_path):
    home, changes = Home(tmp_path), 100
    add_edits(home, [Edits.of({f"item{n}": {"title": ("x" * 100, 5.0)} for n in range(5000)})])
    whole = sizes(home)
    for number in range(changes):
        add_edits(home, [Edits.of({f"item{number}": {"price": (number, 6.0)}})])
        assert len(current_segments(home)) <= 2 + math.log2(changes)
    # Superseded segments are still there, for the workers that have them mapped.
    edits.remove_superseded(home)
    written = [size for path, size in sizes(home).items() if path not in whole]
    assert len(written) == changes and max(written) < 5000
    assert current_segments(home)[0].path in whole


def test_the_files_of_format_1_are_read_and_then_migrated(tmp_path):
    home, expected = Home(tmp_path), {"a": {"price": (2, 20.0), "tags": (["x"], 10.0)}}
    (tmp_path / "recent-edits").mkdir()
    for name, edit in {
        "catalogue-edits.json": {"price": [1, 10.0], "tags": [["x"], 10.0]},
        "recent-edits/20-ab.json": {"price": [2, 20.0]},
    }.items():
        (tmp_path / name).write_text(json.dumps({"format_version": 1, "edits": {"a": edit}}))
    assert stored_edits(home) == expected
    edits.migrate_edits(home)
    assert stored_edits(home) == expected and not list(tmp_path.rglob("*.json"))


def test_removed_items_expire_and_none_comes_back_or_loses_a_live_edit(home):
    home = Home(home)
    items = home.open().items
    (trained, relisted), day = items.ids[:2], 86400
    before_file, after_file, cutoff = (items.file_time + days * day for days in (-1, 1, 5))
    deleted = {"listed": (False, after_file), "title": ("Gone", before_file)}
    kept = {
        "on sale": {"listed": (True, before_file), "title": ("Kept", before_file)},
        "deleted lately": deleted | {"listed": (False, cutoff + 1)},
        relisted: {"listed": (False, before_file), "price": (5, after_file)},
    }
    add_edits(home, [Edits.of({trained: deleted, "added": deleted} | kept)])
    expire_removed_items(home, cutoff)
    assert stored_edits(home) == kept | {trained: {"listed": (False, after_file)}}

    del kept["deleted lately"]
    for days in 2, 4:  # the second has nothing to drop, and so no worker has to load again
        expire_removed_items(home, cutoff + days * day)
        assert stored_edits(home) == kept | {trained: {"listed": (False, after_file)}}
        assert [segment.generation for segment in current_segments(home)] == [2]
