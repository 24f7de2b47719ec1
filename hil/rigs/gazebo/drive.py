"""A robot's motor controller: it ramps to each command, and tells the wheels what to do in each physics step."""

import math

from hil.rigs.gazebo.pace import Pace
from hil.state import INSTANT
from hil.world.motion import ramp
from hil.world.robot import Robot


class Drive:
    """A command may change inside a step. The wheels then get the step's mean, so no delay is rounded."""

    def __init__(self, robot: Robot, pace: Pace) -> None:
        self._robot, self._step = robot, pace.step
        self._rolled = robot.wheel_radius * pace.gazebo_step
        self.time, self.steps = 0.0, 0
        self.linear = self.angular = 0.0
        # What has been commanded since the last whole step.
        self.length = self.turn = 0.0
        # The velocity over the last whole step.
        self._mean = 0.0, 0.0

    def follow(self, linear: float, angular: float, until: float) -> list[tuple[float, float]]:
        """The left and right wheels' rates for each step that is complete by `until`."""
        wheels = []
        for _ in range(math.floor((until + INSTANT) / self._step) - self.steps):
            self.steps += 1
            self._ramp(linear, angular, self.steps * self._step)
            spread = self.turn * self._robot.track / 2
            wheels.append(((self.length - spread) / self._rolled, (self.length + spread) / self._rolled))
            self._mean = self.length / self._step, self.turn / self._step
            self.length = self.turn = 0.0
        self._ramp(linear, angular, until)
        return wheels

    @property
    def lead(self) -> tuple[float, float]:
        """How far the velocity has ramped beyond the mean of the last whole step."""
        return self.linear - self._mean[0], self.angular - self._mean[1]

    def _ramp(self, linear: float, angular: float, until: float) -> None:
        duration, self.time = max(until - self.time, 0.0), until
        self.linear, length = ramp(self.linear, linear, self._robot.max_acceleration, duration)
        self.angular, turn = ramp(self.angular, angular, self._robot.max_angular_acceleration, duration)
        self.length += length
        self.turn += turn
