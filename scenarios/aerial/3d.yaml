# The same, for a quadrotor that climbs.
extends: 2d.yaml
robot: quadrotor
training_task:
  waypoints: [&any [[-4.2, 4.2], [-4.2, 4.2], [1, 4]], *any, *any, *any, *any, *any, *any]
