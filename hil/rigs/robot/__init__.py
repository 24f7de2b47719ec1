"""A real robot over ROS, or a stand-in for one."""

from hil.rigs.robot.rig import LiveRobot

__all__ = ["LiveRobot"]
