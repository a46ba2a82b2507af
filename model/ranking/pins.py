"""Pins: the best of a rule's items takes a fixed position. Its place is reserved before the list is filled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...data.filters import Eligible
from .batch import Query
from .strategies import READINGS

SPARE = 2  # beside one for each pin: for those whose group or category an earlier pin has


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
    searches: list[Query] = []
    for query in filter(_may_add, queries):
        pins, found = _pins(query), dict[Eligible, Query | list[int]]()
        for rule, position in pins:
            assert query.index.steering is not None
            if (eligible := query.index.steering.named_by(query.rules.eligible, rule)) not in found:
                found[eligible] = (
                    eligible.rows.tolist() if eligible.count < 2 else _search(query, eligible, len(pins))
                )
            choices.append((query, rule, position, found[eligible]))
        searches += (each for each in found.values() if isinstance(each, Query))
    rank(searches)
    for query, rule, position, own in choices:
        rows = [row for row, _, _ in own.rules.picks] if isinstance(own, Query) else own
        if query.rules.missing and (row := next(filter(query.rules.allows, rows), None)) is not None:
            query.rules.reserve(row)
            query.pinned[row] = rule, position


def _search(query: Query, eligible: Eligible, pins: int) -> Query:
    options = query.options.model_copy(update={"k": pins + SPARE, "explain": False})
    own = Query(replace(query.request, options=options), query.index, READINGS.get(options.strategy, "both"))
    own.rules.restrict(eligible)
    return own


def moves_own_items(query: Query) -> bool:
    """Whether a pin may bring up an item from beyond the list's end, which must then be ranked too."""
    return bool(query.steering and query.steering.pins) and not _may_add(query)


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
    picks[:], query.because = placed, [reasons.get(row, []) for row, _, _ in placed] if reasons else []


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
