"""Array types, and a few operations on flat arrays of ids."""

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


def distinct(values: Ints) -> Ints:
    """Return the different values in order. It is several times faster than `np.unique`."""
    ordered = np.sort(values)
    firsts: Ints = ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]
    return firsts
