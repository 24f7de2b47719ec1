"""One slot's episode: requests for its worker, and the answers turned into its state.

Each `begin_` is followed by its `end_`, and other slots may begin in between.
"""

import base64
import math
from typing import Any

import numpy as np

from hil.arrays import Floats, Ranges
from hil.errors import InputError
from hil.rigs.gazebo.connection import Connection
from hil.rigs.gazebo.drive import Drive
from hil.rigs.gazebo.pace import Pace
from hil.rigs.protocol import Setup
from hil.state import INSTANT, Outcome
from hil.world.motion import arc


class Slot:
    def __init__(self, setup: Setup, pace: Pace, row: Any, ranges: Ranges, patience: float) -> None:
        self._robot, self._geometry, self._pace = setup.robot, setup.geometry, pace
        self._row, self._ranges, self._patience = row, ranges, patience
        # What Gazebo's contact sensor says ended the episode.
        self.touched = ""

    def begin_reset(self, worker: Connection, pose: Floats, placement: Floats) -> None:
        self._worker, self._placement = worker, placement
        self._drive, self.touched = Drive(self._robot, self._pace), ""
        self._odometry: tuple[float, float, float] = tuple(pose.tolist())
        worker.send({"pose": self._odometry, "movers": self._movers(np.zeros(1))[0]}, self._patience)

    def end_reset(self) -> None:
        answer, row = self._worker.receive(), self._row
        self._last = answer["track"][0]
        if answer["contact"]:
            x, y, _ = self._odometry
            raise InputError(f'the robot touches "{answer["contact"][1]}" at its start, ({x:.3g}, {y:.3g}).')
        for name in row.dtype.names:
            row[name] = 0
        row["pose"], row["odom_pose"] = self._last[:3], self._odometry
        row["clearance"] = self._gaps([self._last], np.zeros(1))[0]
        self._distance = 0.0
        self._take(answer["scan"])

    def begin_advance(self, linear: float, angular: float, until: float) -> None:
        due = int(self._row["scans"]) / self._pace.scan_rate
        first = self._drive.steps
        wheels = self._drive.follow(linear, angular, due if due < until - INSTANT else until)
        self._times: Floats = np.arange(first + 1, self._drive.steps + 1, dtype=np.float64) * self._pace.step
        if wheels:
            self._worker.send({"wheels": wheels, "movers": self._movers(self._times)}, self._patience)

    def end_advance(self) -> None:
        row, drive, times = self._row, self._drive, self._times
        answer = self._worker.receive() if len(times) else {"track": [], "contact": None}
        track = answer["track"]
        gaps = self._gaps(track, times)
        # A contact is noticed in the step after the one that made it.
        count, self.touched = answer["contact"] or (len(track), "")
        overlaps = (gaps[:count] <= 0).nonzero()[0]
        count = int(overlaps[0]) + 1 if len(overlaps) else count
        for state in track[:count]:
            self._distance += math.hypot(state[0] - self._last[0], state[1] - self._last[1])
            self._odometry = arc(*self._odometry, *self._rolled(state, self._pace.gazebo_step))
            self._last = state
        if answer["contact"] or len(overlaps):
            self._report(max(times[0] + (count - 1) * self._pace.step, row["time"]), 0.0, 0.0, (0.0, 0.0))
            row["clearance"], row["outcome"] = 0.0, Outcome.COLLISION
            return
        self._report(drive.time, drive.length, drive.turn, drive.lead)
        row["clearance"] = gaps.min(initial=row["clearance"])
        if "scan" in answer:
            self._take(answer["scan"])

    def _report(self, time: float, length: float, turn: float, lead: tuple[float, float]) -> None:
        """Gazebo's last step, carried on by what has been commanded of the next."""
        row, last = self._row, self._last
        scale = self._pace.gazebo_step / self._pace.step
        row["time"], row["distance"] = time, self._distance + abs(length)
        row["pose"], row["odom_pose"] = arc(last[0], last[1], last[2], length, turn), arc(*self._odometry, length, turn)
        linear, angular = self._rolled(last, scale)
        row["velocity"] = last[3] * scale + lead[0], last[4] * scale + lead[1]
        row["odom_velocity"] = linear + lead[0], angular + lead[1]

    def _rolled(self, state: list[float], seconds: float) -> tuple[float, float]:
        """The length and the turn that the wheels make in a time."""
        left, right = (rate * self._robot.wheel_radius * seconds for rate in state[5:])
        return (left + right) / 2, (right - left) / self._robot.track

    def _movers(self, times: Floats) -> list[Any]:
        return list(self._geometry.positions(self._placement[None].repeat(len(times), 0), times).tolist())

    def _gaps(self, track: list[list[float]], times: Floats) -> Floats:
        if self._geometry.incomplete:
            return np.full(len(times), np.nan)
        points, placements = np.reshape(track, (-1, 7)), self._placement[None].repeat(len(times), 0)
        return self._geometry.distances(points, placements, times) - self._robot.radius

    def _take(self, scan: str) -> None:
        lidar, row = self._robot.lidar, self._row
        ranges = np.frombuffer(base64.b64decode(scan), np.float32)
        self._ranges[:] = np.where(ranges <= lidar.range_max, np.maximum(ranges, lidar.range_min), np.inf)
        row["scan_time"] = row["time"]
        row["scans"] += 1
