"""`scope`: a request that names a product, or links to it, gets that product's tools."""

import numpy as np

from graphify_core.index.postings import Channel
from graphify_core.index.query import Role
from graphify_core.search.stage import Stage
from graphify_core.search.stages.text import best_first
from graphify_core.search.table import ScoreTable

SURE = 0.75  # the certainty from which a product's best tool goes first
_LEAD = 0.5  # by this many points
_CANDIDATES = 15


class NamedScope(Stage):
    """Makes a named scope's tools candidates, and puts the best of them ahead of all others.

    The `server_named` feature of `module_match` rewards the rest.
    """

    name = "scope"

    def retrieve(self, table: ScoreTable) -> None:
        """Add the tools of each named scope that match its clause best, however poorly."""
        query = table.query
        for number, scopes in enumerate(query.scopes):
            if scopes:
                scores = table.index.postings.text_scores(query.retrieval_weights(number))
                for scope in scopes:
                    table.retrieve(
                        best_first((scores + 1) * scope.members, _CANDIDATES), _CANDIDATES
                    )

    def score(self, table: ScoreTable) -> None:
        """Lift the best tool of the scopes that a clause surely names."""
        for number, scopes in enumerate(table.query.scopes):
            sure = [scope for scope in scopes if scope.certainty >= SURE]
            if not sure:
                continue
            match, scores = table.match, table.scores_on(number)
            inside = np.logical_or.reduce([scope.members for scope in sure])[match.tool_ids]
            if all(scope.is_modifier for scope in sure):
                # "The postgres pod" is no request to Postgres, unless its tools share another word.
                inside &= match.overlap[Role.WORD, Channel.PRESENT, number] > 1
            if inside.any() and not inside[scores.argmax()]:
                best = int(np.where(inside, scores, -np.inf).argmax())
                lift = (scores.max() - scores[best] + _LEAD) * min(table.weight(self.name), 1.0)
                table.add(self.name, best, lift)
