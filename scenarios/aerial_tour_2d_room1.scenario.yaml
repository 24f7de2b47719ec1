description: Fly a tour of seven waypoints in an empty room, in 2D
extends: aerial/2d.yaml
agent: aerial_tour_2d_room1-sac
task:
  kind: waypoints
  waypoints: [[2, 2], [0, 3], [-2, 2], [-2, -2], [0, -3], [2, -2], [0, 0]]
  radius: 0.5 m
contracts:
  time: {at_most: 95 s}
  waypoints_reached: {at_least: 95%}
