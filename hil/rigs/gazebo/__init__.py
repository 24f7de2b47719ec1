"""Real Gazebo, in lockstep."""

from hil.rigs.gazebo.rig import Gazebo

__all__ = ["Gazebo"]
