"""The referee of `goal` and `waypoints`: reach some discs in order."""

import math

import numpy as np

from hil.arrays import Floats, Ints, Ranges, Records, kernel
from hil.observation import Batch
from hil.state import Outcome
from hil.tasks.referee import Referee, Stage, conclude, point_at
from hil.tasks.task import Task
from hil.world.solids import nearest_on_segment


class TargetReferee(Referee):
    """State and reward are those of task 1 in Dal Nevo's thesis."""

    feature_names = ("goal_distance", "heading_error", "v_cos", "v_sin", "turn_rate", "obstacle_distance")

    def __init__(self, task: Task, stage: Stage, count: int) -> None:
        super().__init__(task, stage)
        self.targets = np.zeros((len(self.state), count, 3))
        centres = [shape.centre for shape in stage.geometry.static]
        self._centres = np.reshape(centres, (-1, 2))

    def reset(self, slots: Ints, targets: Floats) -> None:
        super().reset(slots, targets)
        self.targets[slots] = targets
        route = np.concatenate([self.marks["last"][slots, None], targets[..., :2]], axis=1)
        length = np.linalg.norm(np.diff(route, axis=1), axis=2).sum(axis=1)
        self.marks["length"][slots] = self.marks["remaining"][slots] = length

    def judge(self) -> None:
        _judge(*self.watched, self.targets)

    def aim(self, seen: Floats) -> None:
        _aim(seen, self.marks, self.targets)

    def features(self, obs: Batch) -> Floats:
        return _features(obs.pose, obs.velocity, obs.goal, self._centres)

    def rewards(self, before: Records) -> Floats:
        outcome = self.state["outcome"]
        rewards = np.where(before["remaining"] - self.marks["remaining"] > 0.01, 2.0, -1.0)
        rewards[self.marks["cursor"] > before["cursor"]] = 100
        rewards[(outcome == Outcome.COLLISION) | (outcome == Outcome.INTERVENTION)] = -25
        rewards[outcome == Outcome.OUT_OF_AREA] = -50
        return rewards


@kernel
def _judge(state: Records, ranges: Ranges, marks: Records, rules: Floats, sampled: Ints, targets: Floats) -> None:
    count = targets.shape[1]
    for slot in range(len(state)):
        row, mark, own = state[slot], marks[slot], targets[slot]
        x, y, from_x, from_y = row.pose[0], row.pose[1], mark.last[0], mark.last[1]
        # The whole move counts, so a fast robot cannot step over a target.
        while mark.cursor < count:
            square, share = nearest_on_segment(own[mark.cursor, 0], own[mark.cursor, 1], from_x, from_y, x, y)
            if square > own[mark.cursor, 2] ** 2:
                break
            mark.cursor += 1
            from_x, from_y = from_x + share * (x - from_x), from_y + share * (y - from_y)
        mark.last[0], mark.last[1] = x, y
        mark.remaining = 0.0
        for target in range(mark.cursor, count):
            mark.remaining += math.hypot(own[target, 0] - x, own[target, 1] - y)
            x, y = own[target, 0], own[target, 1]
        mark.progress = max(1 - mark.remaining / max(mark.length, 1e-9), 0.0)
        arrived = Outcome.SUCCESS.value if mark.cursor == count else 0
        conclude(row, ranges[slot], rules, sampled, arrived, Outcome.TIMEOUT.value)


@kernel
def _aim(seen: Floats, marks: Records, targets: Floats) -> None:
    for slot in range(len(seen)):
        target = min(marks[slot].cursor, targets.shape[1] - 1)
        point_at(seen[slot], targets[slot, target, 0], targets[slot, target, 1])


@kernel
def _features(pose: Floats, velocity: Floats, goal: Floats, centres: Floats) -> Floats:
    out = np.empty((len(pose), 6))
    for row in range(len(pose)):
        error, speed = -goal[row, 1], velocity[row, 0]
        obstacle = math.inf if len(centres) else 0.0
        for centre in range(len(centres)):
            obstacle = min(obstacle, math.hypot(centres[centre, 0] - pose[row, 0], centres[centre, 1] - pose[row, 1]))
        out[row, 0], out[row, 1] = goal[row, 0], error
        out[row, 2], out[row, 3] = speed * math.cos(error), speed * math.sin(error)
        out[row, 4], out[row, 5] = velocity[row, 1], obstacle
    return out
