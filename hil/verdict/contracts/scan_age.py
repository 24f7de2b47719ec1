import numpy as np

from hil.arrays import Floats, Records
from hil.verdict.per_decision import PerDecision


class ScanAge(PerDecision):
    """How old the scan is when the agent is shown it."""

    @staticmethod
    def of(decisions: Records) -> Floats:
        return np.asarray(decisions["scan_age"])
