"""The heaviest contexts in their communities, in the shop's own words: for the listing, report and page."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...common.arrays import ranks_in_groups
from ...data.items import ItemTable
from .steps import elements_of, is_subsequence, items_of, lengths_of, written
from .stored import Contexts

COMMUNITY_ITEMS = 6
# A longer pattern is shown with a listed one if this share of that one's frequency goes on to it, in
# this many sequences or in all of that one's.
FOLLOWING, FOLLOWERS = 0.25, 10


def outline(contexts: Contexts, items: ItemTable | None, communities: int, patterns: int) -> dict[str, Any]:
    """The `communities` heaviest of the lowest level with those above them, and the `patterns` heaviest of each.

    Without `items` to name them, it gives their rows.
    """
    titles = items.column("title") if items else []

    def named(rows: Iterable[int]) -> list[Any]:
        return [{"item_id": items.ids[row], "title": titles[row]} if items else row for row in rows]

    table, forest = contexts.patterns, contexts.communities
    listed = _listed(contexts, communities, patterns)
    elements = {number: elements_of(table.steps[number].tolist()) for number in listed}
    parents = _parents(elements)
    shown: dict[int, None] = {}
    for number in listed:
        community = int(table.community[number])
        while community >= 0:
            shown[community], community = None, int(forest.parents[community])
    return {
        "summary": contexts.summary,
        "segments": contexts.segment_names,
        "communities": [
            {
                "id": number,
                "parent": _or_none(forest.parents[number]),
                "items": named(
                    forest.items[forest.offsets[number] : forest.offsets[number + 1]][:COMMUNITY_ITEMS]
                ),
            }
            for number in shown
        ],
        "patterns": [
            {
                "id": number,
                "elements": [named(element) for element in elements[number]],
                "frequency": float(f"{table.frequency[number]:.4g}"),
                "weight": float(f"{table.weight[number]:.4g}"),
                "sequences": int(table.sequences[number]),
                "community": _or_none(table.community[number]),
                "parents": parents[number],
            }
            for number in listed
        ],
    }


def _or_none(number: np.integer) -> int | None:
    return int(number) if number >= 0 else None


def _listed(contexts: Contexts, communities: int, patterns: int) -> list[int]:
    """Heaviest first. Patterns that come back to an item serve recommendations, but name no mission."""
    table, links = contexts.patterns, contexts.continuations
    items = np.sort(items_of(table.steps), axis=1)
    repeats = ((items[:, 1:] == items[:, :-1]) & (items[:, 1:] >= 0)).any(axis=1)
    numbers = np.flatnonzero(~repeats & (lengths_of(table.steps) > 1))
    numbers = numbers[ranks_in_groups(table.community[numbers], -numbers) < patterns]
    _, homes = np.unique(table.community[numbers], return_inverse=True)
    # An item's further patterns count less and less, or a few bestsellers would fill the list.
    holders, columns = np.nonzero(items[numbers] >= 0)
    staleness = np.zeros(len(numbers))
    np.maximum.at(staleness, holders, ranks_in_groups(items[numbers][holders, columns], -holders))
    interest = np.bincount(homes, table.weight[numbers] / (1 + staleness))
    heaviest = np.argsort(-interest, kind="stable")[:communities]
    listed = numbers[np.isin(homes, heaviest)].tolist()
    for number in listed:  # which grows, so that a mission is shown to its end
        longer = links.patterns[links.offsets[number] : links.offsets[number + 1]]
        longer = longer[~repeats[longer] & (table.frequency[longer] >= FOLLOWING * table.frequency[number])]
        longer = longer[table.sequences[longer] >= min(FOLLOWERS, table.sequences[number])]
        listed += longer[:1].tolist()
    return sorted(set(listed))


def _parents(elements: dict[int, Any]) -> dict[int, list[int]]:
    """For each pattern, the others that are subsequences of it; the longest first, then the heaviest."""
    rows = {number: [row for element in each for row in element] for number, each in elements.items()}
    by_ends = defaultdict(list)
    for number, each in rows.items():
        by_ends[each[0], each[-1]].append(number)
    return {
        number: sorted(
            (
                other
                for place, first in enumerate(each)
                for last in each[place + 1 :]
                for other in by_ends.get((first, last), ())
                if other != number and is_subsequence(elements[other], elements[number])
            ),
            key=lambda other: (-len(rows[other]), other),
        )
        for number, each in rows.items()
    }


def as_trees(document: dict[str, Any]) -> list[dict[str, Any]]:
    """An outline's top communities, each with its `children` and `patterns`; a pattern has its `longer` ones."""
    communities = {each["id"]: each | {"children": [], "patterns": []} for each in document["communities"]}
    patterns = {each["id"]: each | {"longer": []} for each in document["patterns"]}
    tops = []
    for community in communities.values():
        (tops if community["parent"] is None else communities[community["parent"]]["children"]).append(
            community
        )
    loose = {"items": [], "children": [], "patterns": []}
    for pattern in patterns.values():
        parents = (patterns[each] for each in pattern["parents"])
        parent = next((each for each in parents if each["community"] == pattern["community"]), None)
        (parent["longer"] if parent else communities.get(pattern["community"], loose)["patterns"]).append(
            pattern
        )
    return [_without_lone_links(top) for top in tops] + ([loose] if loose["patterns"] else [])


def _without_lone_links(community: dict[str, Any]) -> dict[str, Any]:
    children = [_without_lone_links(child) for child in community["children"]]
    if len(children) == 1:
        return children[0]
    # Its own commonest items would often be those of one child, and repeat that child's name.
    leading = {child["items"][0]["item_id"]: child["items"][0] for child in children}
    items = leading | {item["item_id"]: item for item in community["items"]}
    return community | {"children": children, "items": list(items.values())}


def label(item: dict[str, Any]) -> str:
    return item["title"] or item["item_id"]


def community_label(community: dict[str, Any]) -> str:
    return ", ".join(map(label, community["items"][:4])) or "Outside any community"


def pattern_label(pattern: dict[str, Any]) -> str:
    return written(map(label, element) for element in pattern["elements"])
