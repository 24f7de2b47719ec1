description: Fly a tour of seven waypoints in an empty room, in 3D
extends: aerial/3d.yaml
agent: aerial_tour_3d_room1-sac
task:
  kind: waypoints
  waypoints: [[1, 1, 2.5], [0, 2, 3], [-2, 2, 2], [-2, -2, 2.5], [0, -2, 2], [1, -1, 3], [0, 0, 2.5]]
  radius: 0.5 m
contracts:
  time: {at_most: 72 s}
  waypoints_reached: {at_least: 95%}
