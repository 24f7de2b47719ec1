import numpy as np

from hil.arrays import Floats, Records
from hil.verdict.per_decision import PerDecision


class ScanToCommand(PerDecision):
    """From when a scan was taken until the agent has answered it."""

    timed = True

    @staticmethod
    def of(decisions: Records) -> Floats:
        return np.asarray(decisions["scan_age"] + decisions["latency"])
