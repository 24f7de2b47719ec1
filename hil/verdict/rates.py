"""What a count of successes proves about a rate. All bounds are one-sided."""

import math

import numpy as np
from scipy.special import betainc, betaincinv, betaln

_MOST_EPISODES = 1_000_000


def lower_bound(hits: int, total: int, confidence: float, sequential: bool = False) -> float:
    """Clopper and Pearson's bound or, if `sequential`, one that holds however often it is looked at."""
    if hits == 0:
        return 0.0
    if not sequential:
        return float(betaincinv(hits, total - hits + 1, 1 - confidence))
    low, high = 0.0, hits / total
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if proves(hits, total, middle, confidence, True) else (low, middle)
    return low


def proves(hits: int, total: int, limit: float, confidence: float, sequential: bool = False) -> bool:
    """Whether the rate is shown to be at least `limit`."""
    if limit <= 0 or limit >= 1 or hits == 0:
        return limit <= 0
    misses = total - hits
    if not sequential:
        return bool(betainc(hits, misses + 1, limit) <= 1 - confidence)
    # The likelihood ratio against `limit`, averaged over all better rates, is a supermartingale at any rate
    # up to `limit`. By Ville's inequality it ever reaches 1/α with a chance of at most α.
    tail = betainc(misses + 1, hits + 1, 1 - limit)
    if tail == 0:
        return False
    evidence = betaln(hits + 1, misses + 1) + math.log(tail) - hits * math.log(limit)
    return bool(evidence - (misses + 1) * math.log1p(-limit) >= -math.log(1 - confidence))


def episodes_to_settle(hits: int, total: int, limit: float, confidence: float) -> int | None:
    """The fewest episodes, fixed in advance, that give a verdict if the rate stays as it is."""
    first = 1
    while first <= _MOST_EPISODES:
        counts = np.arange(first, 4 * first)
        expected = counts * hits / total
        # Rounded against the verdict that is being approached.
        if hits / total > limit:
            good = np.floor(expected + 1e-9)
            settled = (good > 0) & (betainc(good.clip(1), counts - good + 1, limit) <= 1 - confidence)
        else:
            bad = counts - np.ceil(expected - 1e-9)
            settled = (bad > 0) & (betainc(bad.clip(1), counts - bad + 1, 1 - limit) <= 1 - confidence)
        if settled.any():
            return int(counts[settled.argmax()])
        if math.isclose(hits / total, limit):
            break
        first *= 4
    return None
