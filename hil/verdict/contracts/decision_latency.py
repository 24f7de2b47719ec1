from collections.abc import Sequence

import numpy as np

from hil.arrays import Floats, Ints
from hil.episode import Episode
from hil.verdict.amount import Amount


class DecisionLatency(Amount):
    """The agent's own compute time, over all timed decisions of the run."""

    dimension = "time"
    open_loop = True
    timed = True

    statistic: str = "p99"

    def samples(self, name: str, episodes: Sequence[Episode]) -> tuple[Floats, Ints]:
        owners = np.repeat([episode.index for episode in episodes], [len(each.latencies) for each in episodes])
        return np.concatenate([episode.latencies for episode in episodes], dtype=float), owners
