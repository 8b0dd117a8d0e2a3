"""The keys of `score_breakdown` that the built-in stages write."""

# Every breakdown holds these, even when they are zero.
REQUIRED_SIGNALS = (
    "seed",
    "action_match",
    "resource_match",
    "module_match",
    "shape_match",
    "contract_match",
    "graph",
    "graph_expansion",
    "learning",
    "history",
)
# A breakdown holds these only when they are not zero, as it does the signal of a user's stage.
OPTIONAL_SIGNALS = ("context", "clause", "embedding", "deprecation", "exact_name")
SIGNALS = (*REQUIRED_SIGNALS, *OPTIONAL_SIGNALS)
# The signals that `weights=` can scale. A tool that the request names always leads.
WEIGHTED_SIGNALS = tuple(key for key in SIGNALS if key != "exact_name")

# Points are rounded to this many decimals before sorting, so the evidence shows what was ranked.
DECIMALS = 4
