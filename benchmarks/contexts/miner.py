"""W-PrefixSpan beside PyPI's `prefixspan` (the `benchmarks` extra), on sessions of clicks at the same support."""

import time
from dataclasses import replace

import numpy as np
from prefixspan import PrefixSpan

from pasbr.data.log import Log
from pasbr.model.contexts.steps import items_of
from pasbr.training.contexts.limits import Limits
from pasbr.training.contexts.prefix_span import frequent_patterns
from pasbr.training.contexts.sequences import weighted_sequences

from .common import parser_for, print_table, read_set

UNLIMITED = 2**60
RUNS = ("eshop-clothing:14", "diginetica:2")


def compare(log: Log, support: int) -> list[object]:
    """Ours also builds its database, and works out the weights."""
    limits = Limits(support=support, frequent_patterns=UNLIMITED, occurrences=UNLIMITED, scanned=UNLIMITED)
    start = time.process_time()
    database = weighted_sequences(log, UNLIMITED, UNLIMITED, [])
    ours = frequent_patterns(replace(database, time_weights=np.ones(len(database))), limits, [])
    our_seconds = time.process_time() - start

    miner = PrefixSpan([each.tolist() for each in np.split(log.sessions.items, log.sessions.offsets[1:-1])])
    miner.maxlen = limits.pattern_items
    start = time.process_time()
    theirs = miner.frequent(support)
    their_seconds = time.process_time() - start

    padded = np.array([[*items, *[-1] * (miner.maxlen - len(items)), count] for count, items in theirs])
    found = np.c_[items_of(ours.steps), ours.sequences]
    if not np.array_equal(*(table[np.lexsort(table.T)] for table in (padded, found))):
        raise SystemExit("The two miners found different patterns or counts.")
    return [support, f"{len(ours):,}", their_seconds, our_seconds, their_seconds / our_seconds]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--runs", nargs="+", default=RUNS, metavar="SET:SUPPORT")
    options = parser.parse_args()
    runs = (run.split(":") for run in options.runs)
    print_table(
        ["Data set", "Least sessions", "Patterns", "`prefixspan`, CPU s", "Ours, CPU s", "Ratio"],
        ([name, *compare(read_set(options.data, name), int(support))] for name, support in runs),
    )


if __name__ == "__main__":
    main()
