"""`strategy=context`: items by how the patterns that a session begins go on, and by their communities."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ....data.catalogue import LiveCatalogue
from ....service.schemas.requests import Options, Strategy
from ....service.stores.clicks import Click
from ...contexts.lifts import Lifts
from ...contexts.matching import Evidence, Matcher, Matches
from ...contexts.steps import elements_of, lengths_of, written
from ...contexts.stored import Contexts
from ..insights import MAX_REASONS
from ..rules import Selection, rounded
from ..session_input import interests
from .popularity import Popular

MAX_NAMED = 5
PICKS_TO_NAME = 20


class ContextAnswer(NamedTuple):
    strategy: Strategy
    fields: dict[str, Any]  # for the reply
    because: list[list[dict[str, Any]]]


class ContextRanker:
    def __init__(self, contexts: Contexts, catalogue: LiveCatalogue, popular: Popular) -> None:
        self._catalogue, self._popular, self._table = catalogue, popular, contexts.patterns
        self._matcher, self._lifts = Matcher(contexts), Lifts(contexts)

    def fill(self, selection: Selection, options: Options, clicks: Sequence[Click]) -> ContextAnswer:
        """From patterns and communities, then from what the segments favour, then from what is popular."""
        segments = self._lifts.known(options.context) if options.context else []
        if options.strategy == "popular":
            clicks = ()
        evidence = self._matcher.evidence(self._match(clicks))
        for segment in segments:
            evidence = self._lifts.applied(segment, evidence)
        _offer(selection, *evidence.ranking())
        answer = ContextAnswer(
            "context" if selection.picks else "popular",
            {"contexts": self._begun(selection, evidence)},
            self._reasons(selection, evidence) if options.explain else [],
        )
        if options.context:
            answer.fields["segments"] = [self._lifts.names[segment] for segment in segments]
        if segments and selection.missing:
            with _scored_below(selection):
                _offer(selection, *self._lifts.favourites(tuple(segments)))
        if selection.missing:
            with _scored_below(selection):
                # Following the clicks' categories scores the whole catalogue: too dear for the tail of a list.
                self._popular.fill(selection, () if selection.picks else clicks)
        return answer

    def describe(self, clicks: Sequence[Click]) -> list[dict[str, Any]]:
        """The patterns that a session has begun, then the longest and heaviest of those that it holds whole."""
        matches = self._match(clicks)
        evidence = self._matcher.evidence(matches)
        selection = Selection(self._catalogue, Options(exclude_seen="all"), clicks)
        _offer(selection, *evidence.ranking())
        lengths = dict(zip(matches, lengths_of(self._table.steps[list(matches)]).tolist(), strict=True))
        whole = sorted(
            (each for each in matches if lengths[each] > 1), key=lambda each: (-lengths[each], each)
        )
        return self._begun(selection, evidence) + [
            self._named(pattern, None) for pattern in whole[:MAX_NAMED]
        ]

    def _match(self, clicks: Sequence[Click]) -> Matches:
        rows = self._catalogue.rows
        recent = interests(clicks)[-self._matcher.max_clicks :]
        return self._matcher.match([rows.get(click.item_id, -1) for click in recent])

    def _begun(self, selection: Selection, evidence: Evidence) -> list[dict[str, Any]]:
        """The pattern that counts most for each of the first picks, so no item that a filter left out is named."""
        count = len(evidence.patterns)
        rows = [pick[0] for pick in selection.picks[:PICKS_TO_NAME]]
        if not count or not rows:
            return []
        amounts = (evidence.items[:count] == np.array(rows)[:, None]) * evidence.amounts[:count]
        best = amounts.argmax(axis=1)
        found = zip(rows, evidence.items[best].tolist(), evidence.patterns[best].tolist(), strict=True)
        supported = [(pattern, row) for row, item, pattern in found if item == row]
        return [self._named(pattern, row) for pattern, row in supported[:MAX_NAMED]]

    def _named(self, pattern: int, next_row: int | None) -> dict[str, Any]:
        ids, titles = self._catalogue.ids, self._catalogue.columns["title"]
        elements, community = (
            elements_of(self._table.steps[pattern].tolist()),
            self._table.community.item(pattern),
        )
        return {
            "id": pattern,
            "name": written([titles[row] or ids[row] for row in element] for element in elements),
            "elements": [[ids[row] for row in element] for element in elements],
            "next_item_id": None if next_row is None else ids[next_row],
            "community": community if community >= 0 else None,
        }

    def _reasons(self, selection: Selection, evidence: Evidence) -> list[list[dict[str, Any]]]:
        """For each pick, the clicks in the beginnings that it continues. A beginning's clicks share alike."""
        ids, reasons = self._catalogue.ids, []
        for row, _, _ in selection.picks:
            places = np.flatnonzero(evidence.items[: len(evidence.beginnings)] == row)
            pulls: defaultdict[int, float] = defaultdict(float)
            beginnings = self._table.steps[evidence.beginnings[places]].tolist()
            for steps, amount in zip(beginnings, evidence.amounts[places].tolist(), strict=True):
                clicked = [item for element in elements_of(steps) for item in element]
                for item in clicked:
                    pulls[item] += amount / len(clicked)
            total, strongest = sum(pulls.values()), sorted(pulls, key=pulls.__getitem__, reverse=True)
            shares = ((item, round(pulls[item] / total, 3)) for item in strongest[:MAX_REASONS])
            reasons.append([{"item_id": ids[item], "weight": share} for item, share in shares if share])
        return reasons


def _offer(selection: Selection, rows: np.ndarray, amounts: np.ndarray) -> None:
    """Most replies are full after a few rows, and the rest are never made into lists."""
    passing = selection.eligible.mask[rows].nonzero()[0]
    size = 2 * selection.missing
    while len(passing) and selection.missing:
        some, passing = passing[:size], passing[size:]
        selection.offer(
            zip(rows[some].tolist(), rounded(np.log(amounts[some])), [0.0] * len(some), strict=True)
        )
        size *= 4


@contextmanager
def _scored_below(selection: Selection) -> Iterator[None]:
    """A fallback has a scale of its own, and a reply's scores must still fall."""
    picks, count = selection.picks, len(selection.picks)
    yield
    if 0 < count < len(picks):
        shift = picks[count - 1][1] - 1 - picks[count][1]
        picks[count:] = [(row, round(score + shift, 4), fit) for row, score, fit in picks[count:]]
