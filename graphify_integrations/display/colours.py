"""The colour of each signal in an HTML page. A label beside the colour always names the signal."""

from collections.abc import Iterator, Sequence
from itertools import count

# These signals have the same colour in every page.
_FIXED = {
    "seed": "#7fb0f2",
    "action_match": "#f4b04f",
    "resource_match": "#62c79f",
    "module_match": "#c3cd5c",
    "shape_match": "#ec93bd",
    "contract_match": "#ad97ee",
    "graph": "#4fc3d6",
    "graph_expansion": "#b6c2d3",
    "learning": "#f2dd63",
    "history": "#cba07e",
    "context": "#a5df8a",
    "clause": "#f5c8ad",
    "embedding": "#d9b3f0",
    "enrichment": "#f7a8a0",
    "scope": "#8fd0f5",
    "deprecation": "#ee8173",
    "exact_name": "#a3e5df",
}
# Steps of the golden angle never return to a hue, and keep neighbouring hues far apart.
_GOLDEN_ANGLE = 137.508


def colours_for(signals: Sequence[str]) -> dict[str, str]:
    """Return a different CSS colour for each signal, whatever its name."""
    spare = _spare_colours(signals)
    return {signal: _FIXED.get(signal) or next(spare) for signal in signals}


def _spare_colours(signals: Sequence[str]) -> Iterator[str]:
    """Yield the fixed colours that these signals leave unused, and then new ones without end."""
    yield from (colour for signal, colour in reversed(_FIXED.items()) if signal not in signals)
    for step in count():
        yield f"hsl({step * _GOLDEN_ANGLE % 360:.1f} 85% 62%)"
