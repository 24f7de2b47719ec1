"""Gazebo's server, stepped from outside."""

import base64
import queue
from array import array
from contextlib import suppress
from pathlib import Path
from typing import Any

from gz import math as maths
from gz import sim, transport
from gz.msgs.contacts_pb2 import Contacts
from gz.msgs.empty_pb2 import Empty
from gz.msgs.laserscan_pb2 import LaserScan

from . import BODY, CONTACT, PING, PONG, ROBOT, SCAN, WHEELS

Rows = list[list[float]]

# A plugin that fails to load only logs, so silence is the one sign of it.
_PATIENCE = 60.0
_WARM_UP_STEPS = 10
# Contacts hold a body up only while it sinks in, so the robot is set down that little into the floor.
_SINK = 1e-5
# Gazebo moves a body by the difference to its new pose, which keeps rounding errors of the old one. A few steps
# level and clear of everything wipe them, so that an episode does not depend on the one before.
_ALOFT = [0.0, 0.0, 1024.0, 0.0, 0.0, 0.0]
_RESET_STEPS = 6
_OFF = [0.0] * 4


class Lockstep:
    def __init__(self, world: Path, steps_per_scan: int, movers: list[str]) -> None:
        self._steps_per_scan, self._mover_names = steps_per_scan, movers
        self._scans: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._pongs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._contacts: list[Any] = []
        self._node = transport.Node()
        self._node.subscribe(LaserScan, SCAN, self._scans.put)
        self._node.subscribe(Contacts, CONTACT, self._contacts.append)
        self._node.subscribe(Empty, PONG, self._pongs.put)
        self._ping = self._node.advertise(PING, Empty)
        self._ecm: Any = None
        self._steps, self._step_size = 0, 0.0
        self._fixture = sim.TestFixture(str(world))
        self._fixture.on_pre_update(self._before_step)
        self._fixture.finalize()
        self._server = self._fixture.server()
        self._poses: Rows = [_ALOFT]
        self._motors: Rows = []
        self._places: list[Rows] = []
        self._track: Rows = []
        self._warm_up()

    def _warm_up(self) -> None:
        """The renderer starts on a thread of its own. Always the same number of steps, however long that takes."""
        awake = False
        for step in range(_WARM_UP_STEPS):
            self._run([_OFF], [[]])
            if self._ecm is None:
                raise RuntimeError("it could not load the world")
            with suppress(queue.Empty):
                awake = awake or bool(self._scans.get(timeout=_PATIENCE / 2 ** (_WARM_UP_STEPS - step)))
        if not awake:
            raise RuntimeError(f"no scan came within {_PATIENCE:g} s")

    def _find(self, ecm: Any) -> None:
        world = sim.World(sim.world_entity(ecm))
        self._robot = sim.Model(world.model_by_name(ecm, ROBOT))
        self._body = sim.Link(self._robot.link_by_name(ecm, BODY))
        self._body.enable_velocity_checks(ecm, True)
        axles = [self._robot.joint_by_name(ecm, f"{name}_axle") for name in WHEELS]
        self._joints = [sim.Joint(each) for each in axles if each != sim.K_NULL_ENTITY]
        for joint in self._joints:
            joint.enable_velocity_check(ecm, True)
        self._movers = [sim.Model(world.model_by_name(ecm, name)) for name in self._mover_names]
        loose = [each for each in world.models(ecm) if not sim.Model(each).static(ecm)]
        # Whether the world has things of its own that move, which a reset would not put back.
        self.restless = len(loose) > 1 or world.actor_count(ecm) > 0
        self._ecm = ecm

    def _before_step(self, info: Any, ecm: Any) -> None:
        if self._ecm is None:
            self._find(ecm)
            self._step_size = info.dt.total_seconds()
        step = len(self._track)
        self._track.append(self._state())
        if step < len(self._poses):
            self._robot.set_world_pose_cmd(ecm, maths.Pose3d(*self._poses[step]))
            self._body.set_linear_velocity(ecm, maths.Vector3d())
            self._body.set_angular_velocity(ecm, maths.Vector3d())
            for joint in self._joints:
                joint.reset_position(ecm, [0])
                joint.reset_velocity(ecm, [0])
        motors = self._motors[step]
        for joint, rate in zip(self._joints, motors, strict=False):
            joint.set_velocity(ecm, [rate])
        if not self._joints:
            self._body.set_linear_velocity(ecm, maths.Vector3d(*motors[:3]))
            self._body.set_angular_velocity(ecm, maths.Vector3d(0, 0, motors[3]))
        for mover, (x, y) in zip(self._movers, self._places[step], strict=False):
            mover.set_world_pose_cmd(ecm, maths.Pose3d(x, y, 0, 0, 0, 0))

    def _state(self) -> list[float]:
        ecm, body = self._ecm, self._body
        pose = body.world_pose(ecm)
        velocity = pose.rot().rotate_vector_reverse(body.world_linear_velocity(ecm))
        rates = [(joint.velocity(ecm) or [0.0])[0] for joint in self._joints]
        turn = body.world_angular_velocity(ecm).z()
        return [pose.x(), pose.y(), pose.yaw(), pose.z(), velocity.x(), turn, velocity.z(), *rates]

    def reset(self, pose: list[float], movers: Rows) -> dict[str, Any]:
        """Set the robot down, and wait for the next scan that is sure to be from there."""
        count = -(self._steps + _RESET_STEPS) % self._steps_per_scan + _RESET_STEPS
        x, y, yaw, height = [*pose, -_SINK][:4]
        self._poses = [_ALOFT] * (count - 2) + [[x, y, height, 0, 0, yaw]]
        answer = self.drive([_OFF] * count, [movers] * count, count - 2)
        self._poses = []
        return answer | {"track": answer["track"][-1:]}

    def drive(self, motors: Rows, movers: list[Rows], heeded_from: int = 0) -> dict[str, Any]:
        first = self._steps
        self._run(motors, movers)
        answer: dict[str, Any] = {"track": [*self._track[1:], self._state()], "contact": None}
        if self._steps % self._steps_per_scan == 0:
            scan = self._receive(self._scans, "scan")
            while self._step_of(scan) < self._steps:
                scan = self._receive(self._scans, "scan")
            answer["scan"] = base64.b64encode(array("f", scan.ranges)).decode()
        self._flush()
        for message in reversed(self._contacts):
            if (step := self._step_of(message) - first - 1) >= heeded_from:
                pair = message.contact[0].collision1.name, message.contact[0].collision2.name
                answer["contact"] = [step, next((name for name in pair if ROBOT not in name), "")]
        self._contacts.clear()
        return answer

    def _run(self, motors: Rows, movers: list[Rows]) -> None:
        self._motors, self._places, self._track = motors, movers, []
        if not self._server.run(True, len(motors), False):
            raise RuntimeError("its server stopped")
        self._steps += len(motors)

    def _flush(self) -> None:
        """No contact means no message. One queue delivers all topics, so an echo arrives after any there is."""
        self._ping.publish(Empty())
        self._receive(self._pongs, "echo")

    def _receive(self, messages: "queue.SimpleQueue[Any]", what: str) -> Any:
        try:
            return messages.get(timeout=_PATIENCE)
        except queue.Empty:
            raise RuntimeError(f"no {what} came within {_PATIENCE:g} s") from None

    def _step_of(self, message: Any) -> int:
        stamp = message.header.stamp
        return round(float(stamp.sec + stamp.nsec * 1e-9) / self._step_size)
