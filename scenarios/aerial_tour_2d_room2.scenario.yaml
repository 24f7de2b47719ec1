description: Fly a tour of seven waypoints in a room with four cylinders, in 2D
extends: aerial/2d_room2.yaml
agent: aerial_tour_2d_room2-sac
task:
  kind: waypoints
  waypoints: [[3.6, 2.6], [0, 2.5], [-3.6, 2.6], [-2, 0], [-2.6, -3.6], [3.6, -2.6], [0, 0]]
  radius: 0.5 m
contracts:
  time: {at_most: 150 s}
  waypoints_reached: {at_least: 95%}
