"""Array types, and the two operations that variable-length runs in one flat array need."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]


def starts_of(lengths: Ints) -> Ints:
    """Return where each run starts, when runs of these lengths lie end to end."""
    starts: Ints = lengths.cumsum() - lengths
    return starts


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the positions in some runs: `[3, 4, 9]` for starts `[3, 9]`, lengths `[2, 1]`."""
    offsets = (starts - starts_of(lengths)).repeat(lengths)
    return offsets + np.arange(len(offsets))
