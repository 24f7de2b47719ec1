"""Array types, and the compiler for the loops over them. The first axis is the episode."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ranges = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

ALL = slice(None)

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and keep the result on disk."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def wrap(angle: Floats) -> Floats:
    """The same direction in (-π, π]."""
    return np.pi - (np.pi - angle) % (2 * np.pi)


def rows_where(flags: Flags) -> Ints | slice:
    """The rows that are set. A slice where that is all of them, which spares copies."""
    rows = flags.nonzero()[0]
    return ALL if len(rows) == len(flags) else rows


def doubled(table: NDArray[Any], fill: float = 0) -> NDArray[Any]:
    """A copy with twice the room on its second axis."""
    return np.concatenate([table, np.full_like(table, fill) if fill else np.zeros_like(table)], axis=1)
