"""Shapes, maps, robots, ray casting and kinematics."""
