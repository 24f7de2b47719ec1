from typing import Literal

import numpy as np

from hil.arrays import Floats
from hil.chance import Chance
from hil.settings import Settings
from hil.tasks.referee import Referee, Stage
from hil.tasks.targets import TargetReferee
from hil.tasks.task import Task
from hil.units import LengthSpan, Size


class Target(Settings):
    at: tuple[LengthSpan, LengthSpan]
    radius: Size = 0.15


class Goal(Task):
    """Reach one place."""

    kind: Literal["goal"]
    goal: Target

    def targets(self, chance: Chance, attempt: int) -> Floats:
        at = [chance.value(f"task.goal.at.{axis}", span, attempt) for axis, span in enumerate(self.goal.at)]
        return np.column_stack([*at, np.full(len(chance), self.goal.radius)])[:, None]

    def referee(self, stage: Stage) -> Referee:
        return TargetReferee(self, stage, 1)
