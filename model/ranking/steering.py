"""Merchandising rules, compiled against a catalogue.

Items are dictionary-encoded by the set of rules that name them, and a set of rules is a bit mask. So a request
costs a few look-ups, however many rules there are.
"""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from math import inf, log
from typing import NamedTuple

import numpy as np

from ...common.arrays import resized
from ...common.cache import BoundedCache
from ...data.catalogue import Catalogue
from ...data.filters import Eligible, Filter, eligible_bytes
from ...data.merchandising import ItemSelector, Rule

CACHE_BYTES = 48 * 2**20
TIER_WIDTH = log(3.5)  # boosts this close to each other share a search; the first tier needs none


class _Matches:
    """For each row, which of some selectors it matches."""

    def __init__(self, catalogue: Catalogue, selectors: Sequence[ItemSelector | None]) -> None:
        self._catalogue, self._selectors = catalogue, selectors
        self.codes, self.masks, self._code_of = np.zeros(0, np.int32), [0], {0: 0}

    def _matching(self, selector: ItemSelector, rows: np.ndarray) -> np.ndarray:
        catalogue = self._catalogue
        if selector.item_id:
            named = catalogue.rows(selector.item_id)
            rows = rows[np.isin(rows, named)]
        if selector.category:
            rows = rows[catalogue.categories.within_any(selector.category, rows)]
        if selector.brand:
            rows = rows[catalogue.brands.having_any(selector.brand, rows)]
        return rows[catalogue.tags.having_any(selector.tag, rows)] if selector.tag else rows

    def _code(self, mask: int) -> int:
        if mask not in self._code_of:
            self._code_of[mask] = len(self.masks)
            self.masks.append(mask)
        return self._code_of[mask]

    def refresh(self, rows: np.ndarray) -> None:
        if len(self.codes) != self._catalogue.capacity:
            self.codes = resized(self.codes, [self._catalogue.capacity])
        self.codes[rows] = 0
        for number, selector in enumerate(self._selectors):
            if selector and len(found := self._matching(selector, rows)):
                codes = self.codes[found]
                before, after = np.flatnonzero(np.bincount(codes)), np.zeros(len(self.masks), np.int32)
                after[before] = [self._code(self.masks[code] | 1 << number) for code in before.tolist()]
                self.codes[found] = after[codes]


class Effect(NamedTuple):
    """What the rules that apply to a request do. Rules are bit masks, or their numbers."""

    boosts: int
    excludes: int
    pins: list[int]  # by position, and then by name
    offsets: np.ndarray  # by an item's code: the log of the product of its weights
    tiers: list[tuple[int, float]]  # each one that has items, with its highest offset


def _numbers(mask: int) -> list[int]:
    return [number for number, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]


def _tiers(offsets: np.ndarray) -> np.ndarray:
    return np.ceil(offsets.clip(min=0) / TIER_WIDTH)


class Steering:
    def __init__(self, catalogue: Catalogue, rules: Mapping[str, Rule]) -> None:
        self._catalogue, self.names = catalogue, sorted(rules)
        self.rules = [rules[name] for name in self.names]
        self._items = _Matches(catalogue, [rule.items for rule in self.rules])
        self._triggers = _Matches(catalogue, [rule.when for rule in self.rules])
        self._always, self._anywhere = (
            self._mask(lambda rule: not rule.when),
            self._mask(lambda rule: not rule.placements),
        )
        self._by_placement: dict[str | None, int] = {}
        for number, rule in enumerate(self.rules):
            for name in rule.placements or ():
                self._by_placement[name] = self._by_placement.get(name, self._anywhere) | 1 << number
        first = dict[str, int]()
        self._same_items = [
            first.setdefault(repr(rule.items), number) for number, rule in enumerate(self.rules)
        ]
        self._current, self._current_until = 0, -inf
        self._effects = BoundedCache[int, Effect](CACHE_BYTES // 4)
        self._eligible = BoundedCache[Hashable, Eligible](CACHE_BYTES)
        self.refresh(np.arange(len(catalogue)))

    def _mask(self, holds: Callable[[Rule], object]) -> int:
        return sum(1 << number for number, rule in enumerate(self.rules) if holds(rule))

    def refresh(self, rows: np.ndarray) -> None:
        self._items.refresh(rows)
        self._triggers.refresh(rows)
        self._effects.clear()
        self._eligible.clear()
        # [codes, rules]
        size = -(-len(self.rules) // 8)
        packed = np.frombuffer(
            b"".join(mask.to_bytes(size, "little") for mask in self._items.masks), np.uint8
        )
        self._members = np.unpackbits(packed.reshape(-1, size), axis=1, bitorder="little").view(bool)

    def _in_force(self) -> int:
        if (now := time.time()) >= self._current_until:
            self._current = self._mask(lambda rule: rule.span[0] <= now < rule.span[1])
            self._current_until = min(
                (end for rule in self.rules for end in rule.span if end > now), default=inf
            )
        return self._current

    def effect(self, triggers: Iterable[str], placement: str | None) -> Effect | None:
        """Of the rules that apply where these are the last click and the cart. None if no rule does."""
        applying, codes, masks = self._always, self._triggers.codes, self._triggers.masks
        for item_id in triggers:
            applying |= masks[codes.item(self._catalogue.row(item_id))]
        if not (applying := applying & self._in_force() & self._by_placement.get(placement, self._anywhere)):
            return None
        if (found := self._effects.get(applying)) is None:
            found = self._effect(applying)
            self._effects.put(applying, found, found.offsets.nbytes + 1024)
        return found

    def _effect(self, applying: int) -> Effect:
        boosts, excludes, pins = (
            [number for number in _numbers(applying) if self.rules[number].action == action]
            for action in ("boost", "exclude", "pin")
        )
        offsets = self._members[:, boosts] @ np.log(
            [self.rules[each].weight or 1 for each in boosts], dtype="f4"
        )
        tiers = _tiers(offsets)
        return Effect(
            sum(1 << each for each in boosts),
            sum(1 << each for each in excludes),
            sorted(pins, key=lambda each: self.rules[each].position or 0),
            offsets,
            [(int(tier), float(offsets[tiers == tier].max())) for tier in np.unique(tiers[tiers > 0])],
        )

    def offsets(self, effects: Sequence[Effect | None], rows: np.ndarray) -> np.ndarray:
        """For `[queries, candidates]` rows."""
        codes, first = self._items.codes.take(rows), effects[0]
        if first and all(each is first for each in effects):
            return first.offsets.take(codes)
        none = np.zeros(rows.shape[1], np.float32)
        return np.array(
            [each.offsets.take(own) if each else none for each, own in zip(effects, codes, strict=True)]
        )

    def _narrowed(self, eligible: Eligible, key: Hashable, passes: Callable[[], np.ndarray]) -> Eligible:
        """`passes` gives a mask by an item's code."""
        if (found := self._eligible.get((eligible, key))) is None:
            found = Eligible(eligible.mask & passes().take(self._items.codes))
            self._eligible.put((eligible, key), found, eligible_bytes(len(found.mask)) + len(found.mask))
        return found

    def without_excluded(self, eligible: Eligible, effect: Effect) -> Eligible:
        rules = effect.excludes
        return (
            self._narrowed(eligible, rules, lambda: self._members[:, _numbers(rules)].sum(axis=1) == 0)
            if rules
            else eligible
        )

    def of_tier(self, eligible: Eligible, effect: Effect | None, tier: int) -> Eligible:
        if effect is None or tier not in dict(effect.tiers):
            return self._narrowed(
                self._catalogue.eligible(Filter()), None, lambda: np.zeros(len(self._members), bool)
            )
        return self._narrowed(eligible, (effect.boosts, tier), lambda: _tiers(effect.offsets) == tier)

    def named_by(self, eligible: Eligible, rule: int) -> Eligible:
        return self._narrowed(eligible, ("rule", self._same_items[rule]), lambda: self._members[:, rule])

    def excluded_ids(self, effect: Effect) -> set[str]:
        """Those that are excluded by their id alone, whether the catalogue has them or not."""
        selectors = (self.rules[number].items for number in _numbers(effect.excludes))
        return {
            item
            for each in selectors
            if not (each.category or each.brand or each.tag)
            for item in each.item_id or ()
        }

    def boosted_rows(self, eligible: Eligible, effect: Effect, count: int) -> np.ndarray:
        """Up to `count` of each tier, the strongest first."""
        tiers = (self.of_tier(eligible, effect, tier).rows[:count] for tier, _ in reversed(effect.tiers))
        return np.concatenate([np.zeros(0, np.intp), *tiers])

    def is_buried(self, effect: Effect, row: int) -> bool:
        return effect.offsets.item(self._items.codes.item(row)) < 0

    def names_row(self, rule: int, row: int) -> bool:
        return self._members.item(self._items.codes.item(row), rule)

    def strongest_boost(self, effect: Effect, row: int) -> str | None:
        own = _numbers(effect.boosts & self._items.masks[self._items.codes.item(row)])
        return self.names[max(own, key=lambda each: abs(log(self.rules[each].weight or 1)))] if own else None
