from hil.arrays import Floats
from hil.episode import Traces
from hil.tasks.task import Task
from hil.verdict.amount import Amount


class Clearance(Amount):
    """The least gap in an episode between the footprint and an obstacle."""

    dimension = "length"

    @staticmethod
    def measure(traces: Traces, task: Task) -> Floats:
        return traces.last("clearance")
