"""The one ranker: candidates, signals, edges, and one sort."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

import numpy as np

from graphify_core.analysis.request import ParsedQuery
from graphify_core.index.edges import Network
from graphify_core.index.index import Index
from graphify_core.index.postings import Floats
from graphify_core.index.query import ExpandedQuery, Match
from graphify_core.search.boost import Boost, Booster
from graphify_core.search.candidates import candidates
from graphify_core.search.conversation import resolve
from graphify_core.search.expansion import Expansion
from graphify_core.search.options import SearchRequest
from graphify_core.search.sheet import LINE, Sheet
from graphify_core.search.signals.scoring import SIGNALS, signal_points, weight_table
from graphify_core.search.signals.weights import Weights

_SIGNAL_LINES = [LINE[key] for key in SIGNALS]
_NAME_LEAD = 2.0  # how far a tool that the request names stands above all the others
_SHORTLIST = 60
_BOOSTED = 20  # the most tools that one booster adds to it
_ALREADY_CALLED = 0.7
_MOST_SUPPORT = 1.0
_CLAUSE_LIFT = 0.7  # the share of its gap to the top that a clause's best tool makes up


@dataclass(frozen=True, slots=True)
class Scored:
    """A filled sheet, and what it was filled from.

    Attributes:
        request: The request as it was typed.
        sheet: The points of every candidate.
        match: The request, with any subject from earlier turns, beside the candidates.
        clause_of: The clause that each of those candidates answers best.
        called: The rows of the tools already called.
        boosts: What the embedding and learning signals found.
    """

    request: ParsedQuery
    sheet: Sheet
    match: Match
    clause_of: list[int]
    called: frozenset[int]
    boosts: Sequence[Boost]


@dataclass(frozen=True)
class Ranker:
    """Scores requests against one catalog. It holds no state, so threads can share it.

    Attributes:
        index: The catalog's terms and facts.
        network: Its edges.
        scales: The user's multiplier for a signal; 1 where there is none.
        boosters: The signals that look at the whole catalog, by key.
        weights: The weight of each feature.
        unlearned: The ranker that promotions were laid over to make this one, if any were.
    """

    index: Index
    network: Network
    scales: Mapping[str, float]
    boosters: Mapping[str, Booster]
    weights: Weights
    unlearned: "Ranker | None" = None

    def score(self, search: SearchRequest, also: Sequence[int] = ()) -> Scored:
        """Fill the sheet for a search. Rows in `also` are scored even if nothing reaches them."""
        index = self.index
        allowed = self._allowed(search)
        request = index.parse(search.query)
        called = [row for name in search.history for row in index.named(name)]
        own = ExpandedQuery(request, index)
        resolved = resolve(own, search.context, [index.tools[row] for row in called[-1:]])
        query = ExpandedQuery(resolved, index) if resolved else own
        boosts = {key: booster(query) for key, booster in self.boosters.items()}
        named = list(filter(allowed, self._named(request))) if allowed else self._named(request)

        rows = candidates(query, max(_SHORTLIST, search.top_k), allowed)
        for boost in boosts.values():
            rows.update(islice(filter(allowed, boost.rows) if allowed else boost.rows, _BOOSTED))
        sheet = Sheet(sorted(rows.union(named, also)))
        match = Match(query, np.array(sheet.rows, dtype=np.int64))
        if not sheet.rows:
            return Scored(request, sheet, match, [], frozenset(), list(boosts.values()))

        totals = self._add_signals(sheet, match, own)
        for key, boost in boosts.items():
            sheet.add(key, slice(None), boost.points(match.rows) * self._scale(key))
        if repeats := [sheet.columns[row] for row in set(called) if row in sheet.columns]:
            sheet.add("history", repeats, -_ALREADY_CALLED * self._scale("history"))

        clause_of = totals.argmax(axis=0).tolist()
        expansion = Expansion(sheet, match, clause_of, self.network, allowed or (lambda _: True))
        expansion.support(_MOST_SUPPORT * self._scale("graph"))
        leaders = self._lift_clause_leaders(sheet, totals)
        if named:
            leaders = self._lift_named(sheet, [sheet.columns[row] for row in named])
        expansion.expand(leaders, self._scale("graph_expansion"))
        return Scored(request, sheet, match, clause_of, frozenset(called), list(boosts.values()))

    @cached_property
    def _table(self) -> Floats:
        scales: Floats = np.array([[self._scale(key)] for key in SIGNALS])
        return weight_table(self.weights) * scales

    def _scale(self, key: str) -> float:
        return self.scales.get(key, 1.0)

    def _allowed(self, search: SearchRequest) -> Callable[[int], bool] | None:
        allow, tools = search.allow, self.index.tools
        return cache(lambda row: bool(allow(tools[row]))) if allow else None

    def _named(self, request: ParsedQuery) -> list[int]:
        whole = self.index.named(request.text.strip())
        return whole or list({row for name in request.names for row in self.index.named(name)})

    def _points(self, match: Match) -> tuple[Floats, Floats]:
        """Return each signal's points for a tool's best clause, and the totals by clause."""
        points = signal_points(match, self._table)
        totals = points.sum(axis=0)
        if len(totals) == 1:
            return points[:, 0], totals
        return points[:, totals.argmax(axis=0), np.arange(len(match.rows))], totals

    def _add_signals(self, sheet: Sheet, match: Match, own: ExpandedQuery) -> Floats:
        points, totals = self._points(match)
        if match.query is not own:
            # The signals show what this turn earns alone; `context` is what earlier turns add.
            alone, _ = self._points(Match(own, match.rows))
            gain = points.sum(axis=0) - alone.sum(axis=0)
            sheet.add("context", slice(None), gain * self._scale("context"))
            points = alone
        sheet.fill(_SIGNAL_LINES, points)
        return totals

    def _lift_clause_leaders(self, sheet: Sheet, totals: Floats) -> list[int]:
        """Move the best tool for each clause towards the top, so that every clause is served."""
        if len(totals) == 1:
            return []
        scores = sheet.scores()
        leaders = list(set((totals + (scores - totals.max(axis=0))).argmax(axis=1).tolist()))
        share = min(_CLAUSE_LIFT * self._scale("clause"), 0.99)
        sheet.add("clause", leaders, (scores.max() - scores[leaders]) * share)
        return leaders

    def _lift_named(self, sheet: Sheet, named: list[int]) -> list[int]:
        scores = sheet.scores()
        others = np.delete(scores, named).max(initial=0.0)
        sheet.add("exact_name", named, max(others - scores[named].min(), 0.0) + _NAME_LEAD)
        return named
