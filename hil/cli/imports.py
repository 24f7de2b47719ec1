"""Spares the garbage collector its passes over numba, scipy and hil, which cost a third of a short command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting() -> Iterator[None]:
    """What exists after this block is never collected, not even at exit.

    Load no user's code in it or before it: a file that an agent left open would not be flushed.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
