from typing import Literal

import numpy as np
from pydantic import Field

from hil.arrays import Floats
from hil.chance import Chance
from hil.tasks.referee import Referee, Stage
from hil.tasks.targets import TargetReferee
from hil.tasks.task import Task
from hil.units import LengthSpan, Size


class Waypoints(Task):
    """Come within `radius` of several places, in order."""

    kind: Literal["waypoints"]
    waypoints: tuple[tuple[LengthSpan, LengthSpan], ...] = Field(min_length=1, max_length=10_000)
    radius: Size = 0.15

    def targets(self, chance: Chance, attempt: int) -> Floats:
        targets = np.full((len(chance), len(self.waypoints), 3), self.radius)
        for index, point in enumerate(self.waypoints):
            for axis, span in enumerate(point):
                targets[:, index, axis] = chance.value(f"task.waypoints.{index}.{axis}", span, attempt)
        return targets

    def referee(self, stage: Stage) -> Referee:
        return TargetReferee(self, stage, len(self.waypoints))
