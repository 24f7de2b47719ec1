"""Contracts on a time that each decision has, whose statistic is taken over all decisions of a run."""

from collections.abc import Sequence

import numpy as np

from hil.arrays import Floats, Ints, Records
from hil.episode import Episode
from hil.verdict.amount import Amount


class PerDecision(Amount):
    dimension = "time"
    open_loop = True

    statistic: str = "p99"

    @staticmethod
    def of(decisions: Records) -> Floats:
        raise NotImplementedError

    def samples(self, name: str, episodes: Sequence[Episode]) -> tuple[Floats, Ints]:
        """An episode whose trace was dropped counts as not measured."""
        parts = [np.full(1, np.nan) if each.trace is None else self.of(each.trace[: each.steps]) for each in episodes]
        return np.concatenate(parts, dtype=float), np.repeat([each.index for each in episodes], list(map(len, parts)))
