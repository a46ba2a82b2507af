"""Pins: the best of a rule's items takes a fixed position. Its place is reserved before the list is filled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from .batch import Query
from .strategies import READINGS

SPARE = 3  # for those that an earlier pin has taken, or whose group it has


def _may_add(query: Query) -> bool:
    """The caller's items and a visitor's own are only ever reordered."""
    return query.request.among is None and READINGS.get(query.options.strategy) != "whole"


def _pins(query: Query) -> list[tuple[int, int]]:
    """Each rule with its position, where the list is long enough."""
    steering = query.index.steering
    if steering is None or query.steering is None:
        return []
    positions = ((rule, steering.rules[rule].position or 1) for rule in query.steering.pins)
    return [(rule, position) for rule, position in positions if position <= query.options.k]


def reserve_pins(queries: Sequence[Query], rank: Callable[[Sequence[Query]], None]) -> None:
    """`rank` fills the lists of queries."""
    choices: list[tuple[Query, int, int, Query | list[int]]] = []
    for query in filter(_may_add, queries):
        for rule, position in _pins(query):
            assert query.index.steering is not None
            eligible = query.index.steering.named_by(query.rules.eligible, rule)
            if eligible.count > 1:
                options = query.options.model_copy(update={"k": SPARE, "explain": False})
                own = Query(
                    replace(query.request, options=options),
                    query.index,
                    READINGS.get(options.strategy, "both"),
                )
                own.rules.restrict(eligible)
                choices.append((query, rule, position, own))
            else:
                choices.append((query, rule, position, eligible.rows.tolist()))
    rank([own for *_, own in choices if isinstance(own, Query)])
    for query, rule, position, own in choices:
        rows = [row for row, _, _ in own.rules.picks] if isinstance(own, Query) else own
        if query.rules.missing and (row := next(filter(query.rules.allows, rows), None)) is not None:
            query.rules.reserve(row)
            query.pinned[row] = rule, position


def place_pins(query: Query) -> None:
    """Of two pins for one position, the later takes the next. A pin has its neighbour's score."""
    steering, picks = query.index.steering, query.rules.picks
    if steering and not _may_add(query):
        for rule, position in _pins(query):
            free = (row for row, _, _ in picks if row not in query.pinned and steering.names_row(rule, row))
            if (row := next(free, None)) is not None:
                query.pinned[row] = rule, position
    if not query.pinned:
        return
    reasons = dict(zip((row for row, _, _ in picks), query.because, strict=False))
    fits, index = {row: fit for row, _, fit in picks}, -1
    placed = [pick for pick in picks if pick[0] not in query.pinned]
    for row, (_, position) in query.pinned.items():
        index = min(max(position - 1, index + 1), len(placed))
        neighbours = placed[max(0, index - 1) : index + 1]
        placed.insert(index, (row, neighbours[0][1] if neighbours else 0.0, fits.get(row, 0.0)))
    picks[:], query.because = placed, [reasons.get(row, []) for row, _, _ in placed]


def moved_by(query: Query, row: int) -> str | None:
    """The name of the rule that pinned an item, or else of its strongest boost."""
    steering = query.index.steering
    if steering is None or query.steering is None:
        return None
    return (
        steering.names[query.pinned[row][0]]
        if row in query.pinned
        else steering.strongest_boost(query.steering, row)
    )
